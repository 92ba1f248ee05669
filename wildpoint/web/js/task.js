// The task page from its link to its completion code. In the extension, the person has joined.

import { deliver, sendsItself } from "./delivery.js";
import { readInvitation, secretOf } from "./invitation.js";
import { watchZoom } from "./journal.js";
import {
  askText,
  changeDevice,
  checkedCode,
  handOver,
  join,
  offerDeletion,
  saveFile,
  tellOfDeletion,
} from "./membership.js";
import { isFinished, runTask } from "./run.js";
import { element, show, showFailure } from "./screens.js";
import { changeState, openStore, readState, takesPart } from "./store.js";

const CODE_PARAMETERS = ["participant", "PROLIFIC_PID", "workerId"];
const inExtension = location.protocol.endsWith("-extension:");
const link = new URL(location.href);

/** Open the store of the person whom the link names, and have them join if they have not. */
async function enter() {
  const invitation = link.hash.slice(1);
  let code = CODE_PARAMETERS.map((name) => link.searchParams.get(name)).find(Boolean) ?? "";
  if (!(inExtension || invitation || code)) {
    code = await askText(SETTINGS.terms.study, "Your participant code", checkedCode);
    link.searchParams.set("participant", code);
    history.replaceState(null, "", link);
  }
  // One store for each person and site, since both a computer and a host can be shared.
  const folder = link.pathname.replace(/index\.html$/, "");
  const who = inExtension ? "" : invitation ? secretOf(invitation) : checkedCode(code);
  const name = inExtension ? "wildpoint" : `wildpoint ${folder} ${who}`;
  await new Promise((resolve, reject) => {
    navigator.locks
      .request(name, { signal: AbortSignal.timeout(2000) }, () => {
        resolve(0);
        return new Promise(() => {}); // held until the page closes
      })
      .catch(() => reject(new Error("The task is open in another tab. Go on there, or close it.")));
  });
  openStore(name);
  if ((await readState()).member) return false;
  if (inExtension) throw new Error("First set up the extension, from its button in the toolbar.");
  const { terms, route } = invitation
    ? await readInvitation(invitation)
    : { terms: { ...SETTINGS.terms, code }, route: undefined };
  await join("page", terms, route);
  return true;
}

/** @type {(member: Member, runs: Run[]) => Promise<string>} */
async function showEnd(member, runs) {
  const told = await handOver(member, "data");
  const code = SETTINGS.completionCode || runs[runs.length - 1].id;
  const { redirect } = SETTINGS;
  // A file has yet to be handed in, so only data that was sent leads straight on.
  if (redirect && sendsItself(member) && !(await readState()).problem) location.assign(redirect);
  for (;;) {
    const lines = [told, !redirect && "Your completion code:"];
    const choice = await show(
      "Thank you",
      [...lines, !redirect && element("p", { className: "code" }, code)],
      {
        back: !!redirect && "Finish",
        save: "Save my data",
        again: "Do the tasks again",
        erase: "Delete my data",
      },
    );
    if (choice === "back") location.assign(redirect);
    else if (choice === "save") await saveFile(member);
    else return choice;
  }
}

async function main() {
  if (!isSecureContext) throw new Error("This page needs an address that begins with https.");
  if (!matchMedia("(any-pointer: fine)").matches && navigator.maxTouchPoints) {
    const lines = ["The tasks need a mouse or trackpad. Please open this link on a computer."];
    await show("A touch screen cannot be used", lines, { go: "I do have a mouse or trackpad" });
  }
  watchZoom();
  addEventListener("hashchange", () => location.reload());
  const named = link.searchParams.get("condition");
  const condition = named ? checkedCode(named) : "";
  let knowsDevice = await enter();
  for (;;) {
    const state = await readState();
    const { member } = state;
    if (!member || state.deletedMs) {
      await show("Your data is deleted", member ? await tellOfDeletion(member) : []);
      return;
    }
    const runOf = (/** @type {string} */ task) =>
      state.runs[task]?.condition === condition ? state.runs[task] : undefined;
    const tasks = Object.keys(SETTINGS.tasks);
    const task = tasks.find((one) => !isFinished(runOf(one)));
    if (task && !takesPart(state)) {
      deliver();
      throw new Error("The study has ended, or you have left it.");
    }
    if (task) {
      if (!knowsDevice && !tasks.some(runOf)) member.device = await changeDevice();
      knowsDevice = true;
      if (await runTask(task, member, condition, runOf(task))) continue;
    }
    if (document.fullscreenElement) await document.exitFullscreen();
    let choice;
    if (inExtension) {
      if (!task) await changeState({ runs: {} });
      return location.assign(sendsItself(member) ? "home.html#send" : "home.html");
    }
    if (task) {
      deliver();
      const lines = ["Your progress is saved. Open the same link in this browser to go on."];
      const buttons = { go: "Go on now", save: "Save my data", erase: "Delete my data" };
      choice = await show("You have left the task", lines, buttons);
    } else {
      choice = await showEnd(member, Object.values(state.runs));
    }
    if (choice === "save") await saveFile(member);
    if (choice === "erase") await offerDeletion();
    if (choice === "again") {
      await changeState({ runs: {} });
      knowsDevice = false;
    }
  }
}

main().catch(showFailure);

// The extension's popup, and the same in a tab for whatever needs more room or time.

import { sendsItself } from "./delivery.js";
import { readInvitation } from "./invitation.js";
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
import { element, problemLine, show, showFailure } from "./screens.js";
import { erasePeriod, settle } from "./sessions.js";
import { isRecording, publishStatus } from "./status.js";
import { changeState, openStore, readState, takesPart, transact } from "./store.js";

const isPopup = location.search === "?popup";

async function setUp() {
  const label = "Paste your invitation, or type your participant code";
  const { terms, route } = await askText("Set up wildpoint", label, async (text) =>
    text.length > 40
      ? readInvitation(text)
      : { terms: { ...SETTINGS.terms, code: checkedCode(text) }, route: undefined },
  );
  await join("extension", terms, route);
  return "Pages that were already open are recorded once you reload them.";
}

/** @type {(member: Member) => Promise<string>} */
async function askErasure(member) {
  const fields = [3_600_000, -60_000].map((agoMs) => {
    const local = new Date(Date.now() - agoMs - new Date().getTimezoneOffset() * 60_000);
    return element("input", { type: "datetime-local", value: local.toISOString().slice(0, 16) });
  });
  const labels = ["From", "Until"].map((text, at) => element("label", {}, text, fields[at]));
  const buttons = { keep: "Go back", period: "Delete this period", all: "Delete everything…" };
  for (let problem = ""; ; ) {
    const choice = await show("Delete data", [...labels, problemLine(problem)], buttons);
    if (choice === "all") await offerDeletion();
    if (choice !== "period") return "";
    const [from, until] = fields.map((field) => new Date(field.value).getTime());
    if (from < until) {
      const [fromMs, toMs] = [Math.max(from, member.agreedMs), Math.min(until, Date.now())];
      if (fromMs >= toMs) return "Nothing was recorded in that period.";
      await erasePeriod(fromMs, toMs);
      const rest = member.route
        ? await handOver(member, "request for deletion")
        : "Ask the researcher to delete it from any file that you have given them.";
      return `The period is deleted from this browser. ${rest}`;
    }
    problem = "Give a start, and an end that is later.";
  }
}

/**
 * Do what a button asks, and return what to tell the person.
 * @type {(choice: string, member: Member) => Promise<string>}
 */
async function act(choice, member) {
  if (choice === "pause") {
    await settle();
    await transact((state) => {
      state.paused = !state.paused;
      const gap = { t: Date.now(), gap: "pause", certain: true };
      if (state.open.extension) state.open.extension.gap = gap;
    });
  } else if (choice === "device") {
    await changeDevice();
  } else if (choice === "leave") {
    const lines = ["Recording stops for good. The study keeps the data that it has."];
    if ((await show("Leave the study?", lines, { stay: "Stay", go: "Leave" })) === "stay")
      return "";
    await changeState({ leftMs: Date.now() });
    await publishStatus();
    return handOver(member, "data");
  } else if (choice === "export")
    return `Saved ${await saveFile(member, false)} in your downloads.`;
  else if (choice === "send") return handOver(member, "data");
  else if (choice === "erase") return askErasure(member);
  return "";
}

/** @type {(state: State, told: string) => Promise<string>} */
async function showHome(state, told) {
  const { member, paused, problem, sentMs } = state;
  if (!member || state.deletedMs) {
    const erase = !!member && "About my deleted data";
    return show("Not recording", [told || "wildpoint is not set up."], {
      setUp: "Set it up",
      erase,
    });
  }
  const { failure } = await chrome.storage.local.get("failure");
  const active = takesPart(state);
  const title = isRecording(state) && !failure ? "Recording" : active && paused ? "Paused" : "";
  const lines = [
    `${member.terms.study}. Your code is ${member.terms.code}.`,
    !active && "The study has ended, or you have left it.",
    !!sentMs && `Last sent: ${new Date(sentMs).toLocaleString()}`,
    problemLine(String(failure || problem || "")),
    told && element("p", { role: "status" }, told),
  ];
  return show(title || "Not recording", lines, {
    pause: active && (paused ? "Resume" : "Pause"),
    task: active && "Do the tasks",
    send: !!member.route && (sendsItself(member) ? "Send now" : "Save a file for the study"),
    export: "Export my data",
    erase: "Delete data…",
    device: active && `Change device (${member.device})`,
    leave: active && "Leave the study…",
  });
}

async function home() {
  document.documentElement.classList.toggle("popup", isPopup);
  openStore("wildpoint");
  let [choice, told] = [location.hash.slice(1), ""];
  history.replaceState(null, "", location.pathname + location.search);
  if (!isPopup && !(await readState()).member) choice = "setUp";
  for (;;) {
    const before = await readState();
    const { member } = before;
    if (choice === "task" || (isPopup && choice && choice !== "pause")) {
      const url = choice === "task" ? "index.html" : `home.html#${choice}`;
      if (!isPopup) return location.assign(url);
      await chrome.tabs.create({ url });
      return close();
    }
    if (choice === "setUp" && (!member || before.deletedMs)) {
      if (member) await tellOfDeletion(member); // before a new membership replaces the request
      told = await setUp();
    } else if (member && !before.deletedMs) told = await act(choice, member);
    await publishStatus(String((await chrome.storage.local.get("failure")).failure ?? ""));
    const state = await readState();
    if (choice === "erase" && member && (state.deletedMs || !state.member)) {
      told = state.member ? (await tellOfDeletion(member)).join(" ") : "Your data is deleted.";
    }
    choice = await showHome(state, told);
  }
}

home().catch(showFailure);

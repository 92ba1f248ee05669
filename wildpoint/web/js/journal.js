// Saving what happens during a task, together with how far its run has got.

import { clockStepMs, DOWN, displayScale, hearPointer, wallMs } from "./capture.js";
import { showFailure } from "./screens.js";
import { randomHex, takesPart, transact } from "./store.js";

const SAVE_MS = 1000;

let zoom = 1;

/**
 * Keep `zoom` up to date. Chromium's screen positions ignore the zoom, which gives it away.
 * Firefox hides it from a plain page, where it then counts as part of the display scale.
 */
export function watchZoom() {
  /** @type {PointerEvent | undefined} */
  let from;
  addEventListener("pointermove", (to) => {
    from ??= to;
    if (Math.abs(to.clientX - from.clientX) < 150) return;
    const ratio = (to.screenX - from.screenX) / (to.clientX - from.clientX);
    // Only a clear change counts, since a browser may give whole pixels.
    if (ratio > 0.2 && Math.abs(ratio / zoom - 1) > 0.03) zoom = Math.round(ratio * 100) / 100;
    from = to;
  });
  const startAgain = () => {
    from = undefined;
  };
  addEventListener("resize", startAgain);
  document.documentElement.addEventListener("pointerleave", startAgain); // the window may move
}

/** The display scale, for laying out a step. */
export async function measureScale() {
  if (globalThis.chrome?.tabs) zoom = await chrome.tabs.getZoom();
  else if (document.fullscreenElement) {
    const ratio = screen.width / innerWidth;
    // A side panel narrows the page, but leaves its height alone.
    if (Math.abs(screen.height / innerHeight / ratio - 1) < 0.02) zoom = ratio;
  }
  return displayScale(zoom);
}

export class Journal {
  /** @type {Row[]} */
  rows = [];
  /** @type {OnSample | undefined} */
  onSample;
  /** @type {Sample | undefined} */
  last;
  visit = randomHex(4);
  ended = new AbortController();

  /** @param {string} task @param {Run} run @param {string} device @param {number} scale */
  constructor(task, run, device, scale) {
    this.task = task;
    this.run = run;
    this.device = device;
    this.scale = scale;
    const { signal } = this.ended;
    /** @type {OnSample} */
    const hear = (sample, event) => {
      if (sample.kind === DOWN) sample.target = { reason: "not a control" };
      this.rows.push(sample);
      this.last = sample;
      this.onSample?.(sample, event);
    };
    hearPointer(() => ({ x: 0, y: 0 }), hear, signal);
    this.gap("left the page");
    addEventListener("resize", () => this.gap("display change"), { signal });
    document.documentElement.addEventListener("pointerleave", () => this.gap("left the page"), {
      signal,
    });
    addEventListener("pagehide", () => this.save(), { signal });
    this.timer = setInterval(() => this.save(), SAVE_MS);
  }

  /** @param {string} reason */
  gap(reason) {
    this.rows.push({ t: wallMs(), gap: reason, certain: true });
  }

  /** @type {(...note: Note) => void} */
  note(...note) {
    this.rows.push({ t: note[1], note });
  }

  async save() {
    const times = this.rows.filter((row) => "kind" in row).map((row) => row.t);
    if (times.length) {
      // No other logger's movements in this time may pass for natural ones.
      const { visit, device } = this;
      this.note(Math.min(...times), Math.max(...times), "task", { visit, device });
    }
    const rows = this.rows.splice(0);
    if (!rows.length) return;
    const batch = { logger: "page", scale: this.scale, clockStepMs: clockStepMs(), rows };
    const run = { ...this.run };
    try {
      await transact((state, batches) => {
        if (!takesPart(state)) throw new Error("The study has ended, or you have left it.");
        batches.add(batch);
        state.runs[this.task] = run;
      });
    } catch (error) {
      this.close();
      showFailure(/** @type {Error} */ (error));
    }
  }

  close() {
    this.ended.abort();
    clearInterval(this.timer);
  }
}

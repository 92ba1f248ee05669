// The extension's ear in each frame of each page. It passes rows to the background script.

import {
  BROWSER,
  clockStepMs,
  DOWN,
  displayScale,
  distance,
  hearPointer,
  MOVE,
  UP,
  wallMs,
} from "./capture.js";
import { inPasswordField, keypadUnder, targetOf } from "./controls.js";

const PASS_MS = 500;
const STROKE_MS = 1000;
const FRAME = Math.random(); // tells this frame's rows from those of others

/** @type {Row[]} */
const rows = [];
let [ratio, zoom, scale] = [0, 0, 1]; // the zoom is 0 until the browser has told it for this ratio
let timer = 0;
/** @type {AbortController | undefined} */
let listening;
/** @type {Element | null} */
let keypad = null;
/** @type {{screen: Point, page: Point} | undefined} */
let strokeStart;
let heardMs = 0;

function passOn() {
  clearTimeout(timer);
  timer = 0;
  if (!rows.length) return;
  const batch = {
    logger: "extension",
    frame: FRAME,
    scale,
    clockStepMs: clockStepMs(),
    rows: rows.splice(0),
  };
  // An extension that was removed or updated leaves this script behind, with nobody to tell.
  if (chrome.runtime?.id) chrome.runtime.sendMessage(batch).catch(() => {});
  else listening?.abort();
}

/** @param {Row} row */
function keep(row) {
  rows.push(row);
  timer ||= setTimeout(passOn, PASS_MS);
}

/** @type {(reason: string, certain?: boolean, stampMs?: number) => void} */
function noteGap(reason, certain = false, stampMs = performance.now()) {
  const last = rows.at(-1);
  if (!(last && "gap" in last && last.certain)) keep({ t: wallMs(stampMs), gap: reason, certain });
}

async function followZoom() {
  if (ratio === devicePixelRatio) return;
  passOn();
  const asked = devicePixelRatio;
  [ratio, zoom] = [asked, 0];
  const told = await chrome.runtime.sendMessage("zoom").catch(() => 0);
  if (asked !== devicePixelRatio || !told) ratio = 0;
  else [zoom, scale] = [told, displayScale(told)];
}

/**
 * Firefox's screen positions grow with the zoom, and Chromium's do not.
 * @type {(event: MouseEvent) => Point}
 */
function onScreen({ screenX, screenY }) {
  const unit = devicePixelRatio / (BROWSER === "firefox" ? 1 : zoom || 1);
  return { x: screenX * unit, y: screenY * unit };
}

/** @type {(event: MouseEvent) => Point} */
const inFrame = ({ clientX, clientY }) => ({
  x: clientX * devicePixelRatio,
  y: clientY * devicePixelRatio,
});

/** @type {(event: MouseEvent) => Point} */
function frameOrigin(event) {
  const [screen, page] = [onScreen(event), inFrame(event)];
  return { x: screen.x - page.x, y: screen.y - page.y };
}

/**
 * Whether pinching or a transform has stretched this frame, so that its sizes are not the screen's.
 * @type {(event: MouseEvent) => boolean}
 */
function isStretched(event) {
  const pagePx = strokeStart ? distance(strokeStart.page, inFrame(event)) : 0;
  if (!strokeStart || pagePx < 20) return (visualViewport?.scale ?? 1) !== 1;
  return Math.abs(distance(strokeStart.screen, onScreen(event)) - pagePx) > 3 + 0.03 * pagePx;
}

/** @type {(sample: Point, event: MouseEvent) => boolean} */
function isOnKeypad(sample, event) {
  if (!keypad) return false;
  const [box, origin] = [keypad.getBoundingClientRect(), frameOrigin(event)];
  // One event can bring several samples, on both sides of the keypad's edge.
  const [isSampleOn, isEventOn] = [sample, onScreen(event)].map((point) => {
    const [x, y] = [point.x - origin.x, point.y - origin.y].map((px) => px / devicePixelRatio);
    return box.left <= x && x <= box.right && box.top <= y && y <= box.bottom;
  });
  if (!isSampleOn && !isEventOn) keypad = null;
  return isSampleOn;
}

/** @type {OnSample} */
function onHeard(sample, event) {
  followZoom();
  const unheard =
    (!zoom && "display change") ||
    (inPasswordField() && "password field") ||
    (isOnKeypad(sample, event) && "keypad");
  if (unheard) return noteGap(unheard, true, event.timeStamp);
  if (sample.kind === DOWN) {
    sample.target = isStretched(event)
      ? { reason: "page stretched" }
      : targetOf(event, frameOrigin(event), sample);
  }
  if (sample.kind !== MOVE) strokeStart = undefined;
  else if (!strokeStart || sample.t - heardMs > STROKE_MS) {
    strokeStart = { screen: onScreen(event), page: inFrame(event) };
  }
  heardMs = sample.t;
  keep(sample);
  if (sample.kind === UP) passOn(); // the click may be about to replace the page
}

/** @param {Event} event */
function onLeaving(event) {
  if (!heardMs || !event.isTrusted) return;
  strokeStart = undefined;
  noteGap("left the page", false, event.timeStamp);
  passOn();
}

/** @param {unknown} isRecording */
function listen(isRecording) {
  listening?.abort();
  rows.length = 0;
  if (!isRecording) return;
  listening = new AbortController();
  const { signal } = listening;
  const options = { capture: true, passive: true, signal };
  followZoom();
  hearPointer(frameOrigin, onHeard, signal);
  addEventListener("resize", followZoom, options);
  for (const type of ["pagehide", "pointercancel", "contextmenu", "visibilitychange"]) {
    addEventListener(type, onLeaving, options);
  }
  /** @param {PointerEvent} event */
  const onOut = (event) => {
    const next = /** @type {Element | null} */ (event.relatedTarget);
    if (!next?.matches || next.matches("iframe,frame,embed,object")) onLeaving(event);
  };
  addEventListener("pointerout", onOut, options);
  addEventListener("pointerover", (event) => (keypad = keypadUnder(event) ?? keypad), options);
}

chrome.storage.local.get("recording").then(({ recording }) => listen(recording));
chrome.storage.onChanged.addListener(({ recording }) => recording && listen(recording.newValue));

// Hearing the pointer. The task page and the extension both use this, so their data is alike.

export const [MOVE, DOWN, UP, SCROLL] = [0, 1, 2, 3];
export const BROWSER = /Firefox\//.test(navigator.userAgent)
  ? "firefox"
  : /Chrome\//.test(navigator.userAgent)
    ? "chromium"
    : "other";

const STORED_BUTTONS = [1, 3, 2]; // the store's numbers for the DOM's left, middle and right
const BUTTON_BITS = [1, 4, 2, 8, 16];
const OTHER_BUTTON = 4;
const QUIET_MS = 1000;

let clockOffsetMs = performance.timeOrigin;
let lastStampMs = -Infinity;
let knownStepMs = 0;

/** The step of this browser's clock. Protection against fingerprinting makes it 17 ms or more. */
export function clockStepMs() {
  if (!knownStepMs) {
    let least = Infinity;
    // The least of several, since the system can interrupt any one of them.
    for (let n = 0; n < 5 && least > 2; n++) {
      const from = performance.now();
      let to = from;
      while (to === from) to = performance.now();
      least = Math.min(least, to - from);
    }
    knownStepMs = least > 2 ? Math.round(least) : 1;
  }
  return knownStepMs;
}

/**
 * A time on the page's clock, in ms since 1970. That clock drifts and may stop during sleep, so it
 * is set again when it is off, but never in the middle of a movement.
 */
export function wallMs(stampMs = performance.now()) {
  if (stampMs - lastStampMs > QUIET_MS) {
    const [before, wall, after] = [performance.now(), Date.now() + 0.5, performance.now()];
    const offsetMs = wall - (before + after) / 2;
    if (Math.abs(offsetMs - clockOffsetMs) > 2 + after - before + (knownStepMs || 1)) {
      clockOffsetMs = offsetMs;
    }
  }
  return Math.round((clockOffsetMs + stampMs) * 10) / 10;
}

/** @type {(event: PointerEvent) => number} */
function kindOf({ type, button, buttons }) {
  // After a tap on a Mac's trackpad, `buttons` may already show the release.
  if (type !== "pointermove") return type === "pointerdown" ? DOWN : UP;
  // While one button is held, another one's press or release comes as a pointermove.
  return button < 0 ? MOVE : buttons & BUTTON_BITS[button] ? DOWN : UP;
}

/**
 * Report each move, press, release and wheel step that a mouse or trackpad makes in this frame.
 * @param {(event: MouseEvent) => Point} originOf where the frame's corner is, in device pixels
 * @param {OnSample} onSample
 * @param {AbortSignal} signal
 */
export function hearPointer(originOf, onSample, signal) {
  let last = { x: NaN, y: NaN };

  /** @param {PointerEvent | WheelEvent} event */
  function hear(event) {
    const isPointer = "pointerType" in event;
    if (!event.isTrusted || (isPointer && event.pointerType !== "mouse")) return;
    const kind = isPointer ? kindOf(event) : SCROLL;
    const button =
      kind === DOWN || kind === UP ? (STORED_BUTTONS[event.button] ?? OTHER_BUTTON) : 0;
    const merged = isPointer && kind === MOVE ? (event.getCoalescedEvents?.() ?? []) : [];
    const origin = originOf(event);
    for (const one of merged.length ? merged : [event]) {
      const x = Math.round(origin.x + one.clientX * devicePixelRatio);
      const y = Math.round(origin.y + one.clientY * devicePixelRatio);
      if (kind === MOVE && x === last.x && y === last.y) continue; // made up after a layout
      const t = wallMs(one.timeStamp);
      lastStampMs = one.timeStamp;
      last = { x, y };
      onSample({ t, x, y, kind, button }, event);
    }
  }

  for (const type of /** @type {const} */ (["pointermove", "pointerdown", "pointerup", "wheel"])) {
    addEventListener(type, hear, { capture: true, passive: true, signal });
  }
}

/**
 * The system's display scale: device pixels per logical pixel, without the page's zoom.
 * @param {number} zoom
 */
export function displayScale(zoom) {
  const scale = devicePixelRatio / zoom;
  // Firefox rounds the ratio to 60 over a whole number.
  const usual = Math.round(scale * 4) / 4;
  const rounded = 60 / Math.round(60 / (usual * zoom));
  if (BROWSER === "firefox" && Math.abs(rounded - devicePixelRatio) < 0.001) return usual;
  return Math.round(scale * 100) / 100;
}

/** @type {(a: Point, b: Point) => number} */
export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

// Putting the batches of all frames in time order as sessions, and erasing from those.

import { BROWSER, distance } from "./capture.js";
import { answer, randomHex, transact } from "./store.js";

const PIECE_EVENTS = 10_000;
const PIECE_NOTES = 200;
const SESSION_MS = 3_600_000; // short enough for the agent's clock to keep one offset from ours
const REST_MS = 5000;
// The pointer has only gone from one frame or page to the next, if it is heard this soon or near.
const HANDOVER_MS = 50;
const HANDOVER_PX = 8;

/** Turn the rows up to a time into pieces. Later ones wait for the batches of slower frames. */
export function settle(untilMs = Infinity) {
  return transact(async (state, batches, pieces) => {
    /** @type {Batch[]} */
    const heard = await answer(batches.getAll());
    batches.clear();
    const { member } = state;
    if (!member) return;
    /** @type {[Row, Batch][]} */
    const due = [];
    for (const batch of heard) {
      const later = batch.rows.filter((row) => row.t > untilMs);
      if (later.length) batches.add({ ...batch, rows: later });
      for (const row of batch.rows) {
        const isErased = state.holes.some(([fromMs, toMs]) => fromMs <= row.t && row.t <= toMs);
        if (row.t <= untilMs && row.t >= member.agreedMs && !isErased) due.push([row, batch]);
      }
    }
    /** @type {Piece[]} */
    const made = [];
    for (const [row, batch] of due.sort(([a], [b]) => a.t - b.t)) {
      if ("gap" in row) {
        const session = state.open[batch.logger];
        // If another frame has been heard since, the pointer went there.
        const isUnheard = session?.frame === batch.frame && !session?.gap;
        if (session && (row.certain || isUnheard)) session.gap = row;
        continue;
      }
      const [session, notes] = sessionFor(state, member, row, batch);
      let piece = made.findLast(({ uid }) => uid === session.labels.uid);
      if (!piece || piece.events.length >= PIECE_EVENTS || piece.notes.length >= PIECE_NOTES) {
        piece = { ...session.labels, events: [], notes: [] };
        made.push(piece);
      }
      piece.notes.push(...notes);
      if ("note" in row) piece.notes.push(row.note);
      else addSample(piece, session, row, batch);
    }
    for (const piece of made) pieces.add(piece);
  });
}

/**
 * The session that a row continues or else opens, and the setup note of a new one.
 * @type {(state: State, member: Member, row: Row, batch: Batch) => [OpenSession, Note[]]}
 */
function sessionFor(state, { device, terms }, row, { logger, scale, clockStepMs }) {
  const key = `${device} ${scale} ${clockStepMs}`;
  const open = state.open[logger];
  if (open?.key === key) {
    const sinceMs = row.t - (open.last?.t ?? row.t);
    const isOld = row.t - open.firstMs > SESSION_MS && sinceMs > REST_MS;
    if ("note" in row || (sinceMs >= 0 && !isOld)) return [open, []];
  }
  const uid = randomHex();
  const date = new Date(row.t);
  const label = `${logger}-${date.toISOString().replace(/[-:]|\.\d+/g, "")}-${uid.slice(0, 6)}`;
  const labels = { uid, label, device, context: logger === "page" ? "task" : "natural" };
  state.open[logger] = { labels, key, firstMs: row.t };
  const setup = {
    logger,
    browser: BROWSER,
    scale,
    clock_step_ms: clockStepMs,
    utc_offset_min: -date.getTimezoneOffset(),
    version: SETTINGS.version,
    consent_version: terms.consent_version,
  };
  return [state.open[logger], [[row.t, row.t, "setup", setup]]];
}

/** @type {(piece: Piece, session: OpenSession, sample: Sample, batch: Batch) => void} */
function addSample(piece, session, sample, { frame, scale }) {
  const { last, gap } = session;
  const { t, x, y, kind, button, target } = sample;
  if (!last) {
    piece.notes.push([t, t, "gap", { reason: "cut movement" }]);
  } else if (gap && "gap" in gap) {
    const handedOver = t - gap.t <= HANDOVER_MS || distance(last, sample) <= HANDOVER_PX * scale;
    // It ends on this event, since the movement that this is part of began unseen.
    if (gap.certain || !handedOver) {
      piece.notes.push([Math.min(last.t + 0.1, t), t, "gap", { reason: gap.gap }]);
    }
  }
  piece.events.push([t, x, y, kind, button]);
  if (target) piece.notes.push([t, t, "target", target]);
  session.last = { t, x, y, kind, button };
  session.frame = frame;
  session.gap = undefined;
}

/** @type {(fromMs: number, toMs: number) => Promise<void>} */
export async function erasePeriod(fromMs, toMs) {
  await settle();
  await transact(async (state, _batches, pieces) => {
    /** @type {Map<string, boolean>} whether each session has anything outside the period */
    const remains = new Map();
    /** @type {[IDBValidKey, string][]} */
    const keys = [];
    const marked = new Set();
    const request = pieces.openCursor();
    for (let at = await answer(request); at; at.continue(), at = await answer(request)) {
      const piece = withoutPeriod(at.value, fromMs, toMs);
      remains.set(piece.uid, remains.get(piece.uid) || piece.events.length > 0);
      keys.push([at.key, piece.uid]);
      if (piece === at.value) continue;
      if (!marked.has(piece.uid)) piece.notes.push([fromMs, toMs, "gap", { reason: "forgotten" }]);
      marked.add(piece.uid);
      at.update(piece);
    }
    for (const [key, uid] of keys) if (!remains.get(uid)) pieces.delete(key);
    state.open = {};
    state.holes.push([fromMs, toMs]);
    // The study removes the parcels that touch the period, perhaps before it has read them.
    state.chain = undefined;
  });
}

/** @type {(piece: Piece, fromMs: number, toMs: number) => Piece} */
function withoutPeriod(piece, fromMs, toMs) {
  const events = piece.events.filter(([t]) => t < fromMs || t > toMs);
  const erased = piece.notes.filter(([start, end]) => start <= toMs && end >= fromMs);
  if (events.length === piece.events.length && !erased.length) return piece;
  const notes = piece.notes.filter((note) => !erased.includes(note));
  for (const [start, end, kind, body] of erased) {
    if (kind === "setup") notes.push([toMs, toMs, kind, body]); // it holds for what follows
    if (kind === "gap" && end > toMs) notes.push([Math.max(start, toMs), end, kind, body]);
  }
  return { ...piece, events, notes };
}

/** Delete all that was recorded and stop. The membership stays until the study has been told. */
export function eraseEverything() {
  return transact((state, batches, pieces) => {
    batches.clear();
    pieces.clear();
    Object.assign(state, { open: {}, runs: {}, holes: [], chain: undefined });
    const nowMs = Math.max(Date.now(), state.madeMs ?? 0); // the clock may have been set back
    if (state.member?.route) state.leftMs = state.deletedMs = nowMs;
    else state.member = state.leftMs = undefined;
  });
}

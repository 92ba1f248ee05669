// Reading the invitation that study/invitation.py writes.

import { askServer } from "./delivery.js";
import { deflate } from "./parcels.js";
import { hex } from "./store.js";

const BASE32 = "abcdefghijklmnopqrstuvwxyz234567";
const [HAS_PIN, HAS_DROP] = [1, 4];

/** @type {(bytes: Uint8Array) => number} */
export function crc32(bytes) {
  let crc = ~0;
  for (const byte of bytes) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return ~crc >>> 0;
}

/** @type {(pasted: string) => Uint8Array<ArrayBuffer>} */
function invitationBytes(pasted) {
  const letters = pasted.toLowerCase().replace(/^.*#|[^a-z0-9]/g, "");
  if (!letters.includes("wp1")) {
    throw new Error("That is not an invitation. Paste the long word that begins with wp1.");
  }
  const decoded = [];
  let [bits, nBits] = [0, 0];
  for (const letter of letters.slice(letters.indexOf("wp1") + 3)) {
    [bits, nBits] = [(bits << 5) | (BASE32.indexOf(letter) & 31), nBits + 5];
    if (nBits >= 8) {
      nBits -= 8;
      decoded.push((bits >> nBits) & 255);
    }
  }
  const nBytes = decoded[0] * 256 + decoded[1];
  const bytes = new Uint8Array(decoded.slice(2, 2 + nBytes));
  const body = bytes.slice(0, -4);
  const isWhole = bytes.length === nBytes && nBytes > 4;
  if (!isWhole || crc32(body) !== new DataView(bytes.buffer).getUint32(nBytes - 4)) {
    throw new Error("The invitation is damaged or cut short. Copy all of it again, unchanged.");
  }
  return body;
}

/** @type {(pasted: string) => string} */
export const secretOf = (pasted) => hex(invitationBytes(pasted).slice(1, 17));

/** @type {(pasted: string) => Promise<{terms: Terms, route: Route}>} */
export async function readInvitation(pasted) {
  const body = invitationBytes(pasted);
  const rest = new Blob([body.slice(body[0] & HAS_PIN ? 49 : 17)]);
  /** @type {Route} */
  const route = { secret: secretOf(pasted) };
  let terms;
  if (body[0] & HAS_DROP) {
    const stream = rest.stream().pipeThrough(new DecompressionStream("deflate"));
    const { place, login, ...described } = await new Response(stream).json();
    if (place.startsWith("https://")) Object.assign(route, { drop: place, login });
    terms = described;
  } else {
    route.server = await rest.text();
    terms = await askServer(route, "browser", await deflate("{}"));
  }
  // A link made by somebody else must not be able to divert this study's participants.
  const own = SETTINGS.terms;
  if (own.study_id && terms.study_id !== own.study_id) {
    throw new Error("The invitation is for another study. Ask the researcher for a new one.");
  }
  return { terms: own.study_id ? { ...terms, keys: own.keys } : terms, route };
}

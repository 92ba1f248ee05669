// The recording in IndexedDB: one state, batches as they were heard, and pieces of sessions.

/** @type {Promise<IDBDatabase>} */
let database;

/** @param {string} name */
export function openStore(name) {
  const request = indexedDB.open(name, 1);
  request.onupgradeneeded = () => {
    for (const table of ["state", "batches", "pieces"]) {
      request.result.createObjectStore(table, { autoIncrement: true });
    }
  };
  database = answer(request);
}

/** @type {<T>(request: IDBRequest<T>) => Promise<T>} */
export const answer = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/**
 * Read and change the store, all or nothing. `work` may wait only for the store's own requests.
 * @template T
 * @param {(state: State, batches: IDBObjectStore, pieces: IDBObjectStore) => T} work
 * @returns {Promise<Awaited<T>>}
 */
export async function transact(work) {
  const names = ["state", "batches", "pieces"];
  const transaction = (await database).transaction(names, "readwrite");
  const [states, batches, pieces] = names.map((name) => transaction.objectStore(name));
  const ended = new Promise((resolve) => {
    transaction.oncomplete = () => resolve(true);
    transaction.onabort = () => resolve(false);
  });
  const state = (await answer(states.get(0))) ?? { open: {}, runs: {}, holes: [] };
  let result;
  try {
    result = await work(state, batches, pieces);
  } catch (error) {
    if (!transaction.error) transaction.abort();
    throw error;
  }
  states.put(state, 0);
  if (!(await ended)) throw transaction.error;
  return result;
}

export const readState = () => transact((state) => state);

/** @type {(changes: Partial<State>) => Promise<State>} */
export const changeState = (changes) => transact((state) => Object.assign(state, changes));

/** @type {(state: State) => boolean} */
export const takesPart = ({ member, leftMs }) =>
  !!member && !leftMs && Date.now() <= (member.terms.ends_ms ?? Infinity);

/**
 * Yield the stored pieces after a key, with their own keys, reading a few at a time.
 * @returns {AsyncGenerator<[number, Piece]>}
 */
export async function* piecesAfter(key = 0) {
  for (let from = key; ; ) {
    const range = IDBKeyRange.lowerBound(from, true);
    const [keys, values] = await transact((_state, _batches, pieces) =>
      Promise.all([answer(pieces.getAllKeys(range, 50)), answer(pieces.getAll(range, 50))]),
    );
    if (!keys.length) return;
    for (const [at, piece] of values.entries()) {
      from = Number(keys[at]);
      yield [from, piece];
    }
  }
}

/** @type {(bytes: Uint8Array) => string} */
export const hex = (bytes) =>
  Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");

export const randomHex = (nBytes = 16) => hex(crypto.getRandomValues(new Uint8Array(nBytes)));

// Compares two stages. Rows are matched by their identity and not by their text, so the result is exact.

/**
 * @typedef {object} Row
 * @property {number} node
 * @property {"added" | "removed"} [change]
 */

/**
 * The longest rising sequence among `numbers`, which are distinct.
 * @param {number[]} numbers
 */
function longestRise(numbers) {
  /** @type {number[]} For each length, the least number that a sequence of that length ends in. */
  const ends = [];
  /** @type {Map<number, number | undefined>} */
  const predecessors = new Map();
  for (const number of numbers) {
    let low = 0;
    let high = ends.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (ends[middle] < number) low = middle + 1;
      else high = middle;
    }
    ends[low] = number;
    predecessors.set(number, ends[low - 1]);
  }
  const rise = new Set();
  for (let number = ends.at(-1); number !== undefined; number = predecessors.get(number)) rise.add(number);
  return rise;
}

/**
 * The rows of `stage`, with those that only `base` has among them. A row that has moved is both
 * removed and added.
 * @param {import("./trace.js").Trace} trace
 * @param {import("./trace.js").Stage} base
 * @param {import("./trace.js").Stage} stage
 * @returns {Row[]}
 */
export function compareStages(trace, base, stage) {
  // Blocks are numbered anew in each round, so their labels are known by their text.
  const identity = (/** @type {number} */ node) =>
    trace.kind(node) === "label" ? trace.texts[node] : trace.original(node);
  const places = new Map(base.rows.map((node, place) => [identity(node), place]));
  const oldPlaces = stage.rows.map((node) => places.get(identity(node)) ?? -1);
  const kept = longestRise(oldPlaces.filter((place) => place >= 0));

  /** @type {Row[]} */
  const rows = [];
  let next = 0;
  const addRemoved = () => {
    while (next < base.rows.length && !kept.has(next)) rows.push({ node: base.rows[next++], change: "removed" });
  };
  addRemoved();
  stage.rows.forEach((node, place) => {
    if (!kept.has(oldPlaces[place])) {
      rows.push({ node, change: "added" });
      return;
    }
    rows.push({ node });
    next++;
    addRemoved();
  });
  return rows;
}

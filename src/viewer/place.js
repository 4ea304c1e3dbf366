// What the page shows, and the fragment of the URL that says so:
//
//     #function=power&passes=read,legalize&compare=legalize:read&wide=legalize&at=legalize:57

/**
 * @typedef {object} Place
 * @property {string | null} name That of the function; null for the first.
 * @property {string[] | null} passes Those that have a column; null for the usual ones.
 * @property {Map<string, string>} compare The earlier pass that a column is compared with.
 * @property {Set<string>} wide
 * @property {{pass: string, node: number} | null} at The chosen row.
 */

/**
 * @param {string} fragment
 * @returns {Place}
 */
export function parsePlace(fragment) {
  const fields = new URLSearchParams(fragment.replace(/^#/, ""));
  const list = (/** @type {string} */ key) => fields.get(key)?.split(",").filter(Boolean);
  const pairs = (list("compare") ?? []).map((pair) => pair.split(":"));
  const at = fields.get("at")?.match(/^(.+):(\d+)$/);
  return {
    name: fields.get("function"),
    passes: list("passes") ?? null,
    compare: new Map(pairs.map(([pass, base]) => [pass, base])),
    wide: new Set(list("wide")),
    at: at ? { pass: at[1], node: Number(at[2]) } : null,
  };
}

/** @param {Place} place */
export function formatPlace({ name, passes, compare, wide, at }) {
  const fields = [`function=${encodeURIComponent(name ?? "")}`];
  if (passes) fields.push(`passes=${passes.join(",")}`);
  if (compare.size > 0) fields.push(`compare=${[...compare].map((pair) => pair.join(":")).join(",")}`);
  if (wide.size > 0) fields.push(`wide=${[...wide].join(",")}`);
  if (at) fields.push(`at=${at.pass}:${at.node}`);
  return `#${fields.join("&")}`;
}

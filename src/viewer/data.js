// Unpacks the data that `page.rs` has put into the page.

import { Trace } from "./trace.js";

/**
 * @typedef {object} Index
 * @property {{name: string, bytes: number | null}[]} functions
 * @property {Record<string, string>} jobs What each pass does.
 */

/**
 * The text of the element with this id, once the browser has read all of it.
 * @param {string} id
 */
async function textOf(id) {
  const POLL_MILLISECONDS = 10;
  while (document.readyState === "loading" && !document.getElementById(id)?.nextSibling) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  }
  const text = document.getElementById(id)?.textContent;
  if (!text) throw new Error("the page is incomplete");
  return text;
}

/** @param {string} id */
async function unpack(id) {
  const binary = atob(await textOf(id));
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
  const stream = new Response(bytes).body?.pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

/** @returns {Promise<Index>} */
export function loadIndex() {
  return unpack("index");
}

/** @param {number} index */
export async function loadTrace(index) {
  return new Trace(await unpack(`function-${index}`));
}

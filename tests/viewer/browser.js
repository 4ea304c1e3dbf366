// What the browser tests share. `tests/tools.rs` runs them, and names the programs in the environment.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

export const X86 = "--target=x86_64-linux-gnu";
export const ARM = "--target=aarch64-linux-gnu";
export const FOLDS = "tests/viewer/folds.ll";
export const LAPTOP = { width: 1366, height: 768 };

const folder = mkdtempSync(join(tmpdir(), "legato-viewer-"));
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
const tab = await browser.newPage({ viewport: LAPTOP });
let pageCount = 0;
/** @type {string[]} What a page has thrown, or has asked of anything but a file. */
const problems = [];
tab.on("pageerror", (error) => problems.push(String(error.stack)));
tab.on("request", (request) => {
  if (!request.url().startsWith("file:")) problems.push(request.url());
});

export function assertNoProblems() {
  assert.deepEqual(problems.splice(0), []);
}

export async function close() {
  await browser.close();
  rmSync(folder, { recursive: true });
}

/**
 * What the command prints.
 * @param {string[]} words
 * @param {string | Buffer} [input]
 */
export function legato(words, input) {
  return execFileSync(process.env.LEGATO ?? "legato", words, { input, maxBuffer: Infinity, stdio: "pipe" });
}

/**
 * Writes a temporary file, and gives its path.
 * @param {string} name
 * @param {string | Buffer} contents
 */
export function file(name, contents) {
  writeFileSync(join(folder, name), contents);
  return join(folder, name);
}

/**
 * Opens the page that `legato explain` makes of these arguments.
 * @param {string[]} words
 * @param {{at?: string, input?: string | Buffer}} [options] `at` is the fragment of the URL.
 */
export async function open(words, { at = "", input } = {}) {
  const path = file(`${pageCount++}.html`, legato(["explain", "--html", "-", ...words], input));
  await tab.goto(`${pathToFileURL(path)}#${at}`);
  await tab.waitForSelector(".column, .problem");
  return tab;
}

/**
 * The first row of a column that has `text`.
 * @param {Page} page
 * @param {string} pass
 * @param {string | RegExp} text
 */
export function row(page, pass, text) {
  return page.locator(`[data-pass="${pass}"] .row`, { hasText: text }).first();
}

/**
 * The texts of those rows of a column that match `selector`.
 * @param {Page} page
 * @param {string} pass
 */
export function rows(page, pass, selector = "") {
  return page.locator(`[data-pass="${pass}"] .row${selector} > .text`).allTextContents();
}

/**
 * The passes that have a column.
 * @param {Page} page
 */
export function columns(page) {
  return page.locator(".column h2").allTextContents();
}

/**
 * One side of the chosen instruction's steps, with a line for each entry and ` | ` between its parts.
 * @param {Page} page
 * @param {"backward" | "forward"} side
 */
export async function steps(page, side) {
  const lines = await page.$$eval(`#${side} .entry`, (entries) =>
    entries.map((entry) => {
      const parts = entry.querySelectorAll(".pass, .text, .badge, .detail, .rule, .remark");
      return [...parts].map((part) => part.textContent?.trim()).join(" | ");
    }),
  );
  return lines.join("\n");
}

/**
 * Asserts that `text` has matches for the `patterns`, in their order.
 * @param {string} text
 * @param {RegExp[]} patterns
 */
export function assertInOrder(text, patterns) {
  let rest = text;
  for (const pattern of patterns) {
    const found = pattern.exec(rest);
    assert.ok(found, `${pattern} is missing or out of order in:\n${text}`);
    rest = rest.slice(found.index + found[0].length);
  }
}

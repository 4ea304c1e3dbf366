// Starts the page, and turns keys into the viewer's actions. `body.html` lists the keys.

import { loadIndex } from "./data.js";
import { byId, clamp, element, moveFocus } from "./dom.js";
import { parsePlace } from "./place.js";
import { Viewer } from "./viewer.js";

/** @typedef {import("./column.js").Column} Column */
/** @typedef {Record<string, (() => unknown) | undefined>} Keys */

const RESIZE_PIXELS = 60;

/** @param {number} pixels */
function resizeSteps(pixels) {
  byId("chain").style.height = `${Math.max(0, pixels)}px`;
}

function openHelp() {
  /** @type {HTMLDialogElement} */ (byId("help")).showModal();
}

/**
 * The keys that mean the same wherever the focus is.
 * @param {Viewer} viewer
 * @param {Column} column
 * @returns {Keys}
 */
function commonKeys(viewer, column) {
  /** @type {Keys} */
  const keys = {
    "f": () => viewer.functionPicker.open(),
    "/": () => viewer.functionPicker.open(),
    "?": openHelp,
    "p": () => byId(`pass-${column.stage.name}`).focus(),
    "c": () => viewer.focusSteps(),
    "n": () => column.skipToMark(1),
    "N": () => column.skipToMark(-1),
    "[": () => viewer.shiftPass(column, -1),
    "]": () => viewer.shiftPass(column, 1),
    "d": () => viewer.compare(column, column.base ? "" : column.trace.earlierStages(column.stage).at(0)?.name),
    "w": () => viewer.toggleWide(column),
    "x": () => viewer.togglePass(column.stage.name),
    "+": () => resizeSteps(byId("chain").offsetHeight + RESIZE_PIXELS),
    "-": () => resizeSteps(byId("chain").offsetHeight - RESIZE_PIXELS),
  };
  viewer.operands.forEach(({ row }, index) => {
    keys[index + 1] = () => viewer.follow(row);
  });
  return keys;
}

/**
 * @param {Viewer} viewer
 * @param {Column} column
 * @returns {Keys}
 */
function columnKeys(viewer, column) {
  const chooseRow = (/** @type {number} */ place) => {
    column.focus();
    if (column.rows.length === 0) return;
    column.moveCursor(place);
    viewer.choose(column.rows[column.cursor].node, column.stage.name, false);
  };
  // The choice stays, so that an instruction can be followed through all columns.
  const enterNeighbour = (/** @type {number} */ distance) => {
    const { columns } = viewer;
    columns[clamp(columns.indexOf(column) + distance, 0, columns.length - 1)].focus();
  };
  return {
    ArrowDown: () => chooseRow(column.cursor + 1),
    ArrowUp: () => chooseRow(column.cursor - 1),
    PageDown: () => chooseRow(column.cursor + column.pageRows()),
    PageUp: () => chooseRow(column.cursor - column.pageRows()),
    Home: () => chooseRow(0),
    End: () => chooseRow(column.rows.length - 1),
    Enter: document.activeElement === column.body ? () => chooseRow(column.cursor) : undefined,
    ArrowLeft: () => enterNeighbour(-1),
    ArrowRight: () => enterNeighbour(1),
    Escape: () => viewer.clearChoice(),
  };
}

/**
 * The keys that depend on where the focus is.
 * @param {Viewer} viewer
 * @param {Column} column
 * @returns {Keys}
 */
function localKeys(viewer, column) {
  const passes = byId("passes");
  const chain = byId("chain");
  const Escape = () => column.focus();
  if (passes.contains(document.activeElement)) {
    return { ArrowLeft: () => moveFocus(passes, -1), ArrowRight: () => moveFocus(passes, 1), ArrowDown: Escape, Escape };
  }
  if (chain.contains(document.activeElement)) {
    return {
      ArrowUp: () => moveFocus(chain, -1),
      ArrowDown: () => moveFocus(chain, 1),
      ArrowLeft: () => [...byId("backward").querySelectorAll("button")].at(-1)?.focus(),
      ArrowRight: () => viewer.focusSteps(),
      Escape,
    };
  }
  return columnKeys(viewer, column);
}

/**
 * @param {Viewer} viewer
 * @param {KeyboardEvent} event
 */
function press(viewer, event) {
  // Some keyboards need AltGr, which reads as Ctrl and Alt, or Option for the brackets.
  const isBracket = event.key === "[" || event.key === "]";
  const isBrowsers = event.metaKey || ((event.ctrlKey || event.altKey) && !(isBracket && event.altKey));
  const isTaken = event.target instanceof Element && event.target.closest("dialog, select");
  const column = viewer.activeColumn();
  if (isBrowsers || isTaken || !column) return;
  const action = localKeys(viewer, column)[event.key] ?? commonKeys(viewer, column)[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

function listenToPointer() {
  const divider = byId("divider");
  divider.addEventListener("pointerdown", (event) => {
    event.preventDefault();
    divider.setPointerCapture(event.pointerId);
  });
  divider.addEventListener("pointermove", (event) => {
    if (divider.hasPointerCapture(event.pointerId)) resizeSteps(innerHeight - event.clientY);
  });
  byId("open-help").addEventListener("click", openHelp);
  for (const dialog of document.querySelectorAll("dialog")) {
    // The backdrop counts as the dialog itself.
    dialog.addEventListener("click", ({ target }) => {
      if (target === dialog) dialog.close();
    });
  }
}

async function start() {
  byId("title").textContent = document.title;
  listenToPointer();
  const index = await loadIndex();
  if (index.functions.length === 0) throw new Error("the module defines no function");
  const viewer = new Viewer(index);
  document.addEventListener("keydown", (event) => press(viewer, event));
  addEventListener("hashchange", () => viewer.go(parsePlace(location.hash)));
  await viewer.go(parsePlace(location.hash));
  viewer.activeColumn()?.focus();
}

start().catch((error) => {
  byId("columns").replaceChildren(element("p", "problem", `There is nothing to show: ${error.message}.`));
});

// One column: the function after one pass. A long one makes its rows only as they come into sight.

import { compareStages } from "./compare.js";
import { button, clamp, element, instructionText } from "./dom.js";

/** @typedef {import("./trace.js").Trace} Trace */
/** @typedef {import("./trace.js").Stage} Stage */
/** @typedef {import("./viewer.js").Viewer} Viewer */

const CHUNK_ROWS = 100;
/** Up to so many rows are all made at once, so that the browser's own search finds them. */
const MAX_EAGER_ROWS = 1000;
/** As in the style sheet. A row that wraps is higher. */
const ROW_PIXELS = 17;

/**
 * The parts of a row: its text, what kind of row it is, and its notes or bytes.
 * @param {Trace} trace
 * @param {number} node
 */
export function nodeParts(trace, node) {
  const kind = trace.kind(node);
  const text = instructionText(trace.texts[node]);
  const detail = trace.details[node];
  if (kind === "line") return [element("span", "number", detail), text];
  const parts = [text];
  if (kind !== "instruction" && kind !== "label") parts.push(element("span", "badge", kind));
  if (detail) parts.push(element("span", "detail", detail));
  return parts;
}

/**
 * Says what a folded instruction has become a part of.
 * @param {Trace} trace
 * @param {import("./trace.js").Step} fold
 */
function foldBadge(trace, fold) {
  const mnemonics = [...new Set(fold.outputs.map((op) => trace.texts[op].split(" ")[0]))];
  const shown = mnemonics.slice(0, 2).join(", ") + (mnemonics.length > 2 ? ", …" : "");
  const isFree = fold.rule.startsWith("needs no instruction");
  return element("span", "badge", isFree ? "needs no code" : `folded into ${shown}`);
}

export class Column {
  /**
   * @param {Viewer} viewer
   * @param {Trace} trace
   * @param {Stage} stage
   * @param {Stage | undefined} base The stage that it is compared with.
   */
  constructor(viewer, trace, stage, base) {
    this.viewer = viewer;
    this.trace = trace;
    this.stage = stage;
    this.base = base;
    /** @type {import("./compare.js").Row[]} */
    this.rows = base ? compareStages(trace, base, stage) : stage.rows.map((node) => ({ node }));
    /** @type {Map<number, HTMLElement>} The rows that have been made, by their places. */
    this.made = new Map();
    /** @type {number[]} The places of the marked rows. */
    this.marked = [];
    /** The place of the row that the keys start from. */
    this.cursor = -1;

    this.count = element("span", "count");
    this.widen = button("", "widen", () => viewer.toggleWide(this));
    this.body = element("div", "rows");
    this.body.tabIndex = 0;
    this.body.setAttribute("role", "listbox");
    this.body.setAttribute("aria-label", stage.name);
    this.body.addEventListener("click", (event) => this.click(event));
    this.root = element("section", "column", this.header(), this.body);
    this.root.dataset.pass = stage.name;

    this.observer = new IntersectionObserver((entries) => this.fillVisible(entries), {
      root: this.body,
      rootMargin: "600px",
    });
    this.chunks = Array.from({ length: Math.ceil(this.rows.length / CHUNK_ROWS) }, (_, index) => this.addChunk(index));
    if (this.rows.length <= MAX_EAGER_ROWS) this.chunks.forEach((_, index) => this.fill(index));
  }

  header() {
    const { viewer, stage } = this;
    const tools = element("div", "tools", element("h2", "", stage.name));
    const bases = this.trace.earlierStages(stage);
    if (bases.length > 0) {
      const choice = element("select", "", new Option("compare", ""));
      choice.append(...bases.map(({ name }) => new Option(`vs ${name}`, name, false, name === this.base?.name)));
      choice.title = "Compare with an earlier pass (d)";
      choice.addEventListener("change", () => viewer.compare(this, choice.value));
      tools.append(choice);
    }
    const close = button("", "×", () => viewer.togglePass(stage.name));
    close.title = "Close this column (x)";
    close.setAttribute("aria-label", `Close ${stage.name}`);
    this.widen.title = "Widen this column (w)";
    tools.append(this.widen, close);
    const text = this.summary() + viewer.lesson(stage.name);
    const lesson = element("p", "lesson", this.count, text);
    lesson.title = text;
    return element("header", "", tools, lesson);
  }

  /** How the column differs from its base, or that its pass has done nothing. */
  summary() {
    if (!this.base) return this.stage.hasChanged ? "" : "It changed nothing here. ";
    const count = (/** @type {string} */ change) => this.rows.filter((row) => row.change === change).length;
    return `Since ${this.base.name}: ${count("added")} added, ${count("removed")} removed. `;
  }

  /** @param {number} index */
  addChunk(index) {
    const chunk = element("div", "");
    chunk.style.height = `${Math.min(CHUNK_ROWS, this.rows.length - index * CHUNK_ROWS) * ROW_PIXELS}px`;
    this.body.append(chunk);
    this.observer.observe(chunk);
    return chunk;
  }

  /** @param {IntersectionObserverEntry[]} entries */
  fillVisible(entries) {
    for (const { isIntersecting, target } of entries) {
      if (isIntersecting) this.fill(this.chunks.findIndex((chunk) => chunk === target));
    }
  }

  /** @param {number} index That of a chunk, which need not exist. */
  fill(index) {
    const chunk = this.chunks[index];
    if (!chunk || chunk.hasChildNodes()) return;
    this.observer.unobserve(chunk);
    const end = Math.min((index + 1) * CHUNK_ROWS, this.rows.length);
    for (let place = index * CHUNK_ROWS; place < end; place++) chunk.append(this.makeRow(place));
    chunk.style.height = "";
  }

  /** @param {number} place */
  makeRow(place) {
    const { trace } = this;
    const { node, change } = this.rows[place];
    const row = element("div", `row ${trace.kind(node)} ${change ?? ""}`, ...nodeParts(trace, node));
    const fold = this.stage.form === "mir" ? trace.foldedInto(node) : undefined;
    if (fold) row.append(foldBadge(trace, fold));
    row.id = `${this.stage.name}:${place}`;
    row.setAttribute("role", "option");
    this.made.set(place, row);
    this.paint(place, row);
    return row;
  }

  /**
   * @param {number} place
   * @param {HTMLElement} row
   */
  paint(place, row) {
    const { node } = this.rows[place];
    const isChosen = node === this.viewer.place.at?.node;
    row.classList.toggle("marked", this.viewer.marks.has(node));
    row.classList.toggle("cursor", place === this.cursor);
    if (row.classList.contains("chosen") !== isChosen) {
      row.classList.toggle("chosen", isChosen);
      row.setAttribute("aria-selected", String(isChosen));
    }
  }

  /** @param {MouseEvent} event */
  click({ target }) {
    const row = target instanceof Element && target.closest(".row");
    // A drag that selects text to copy is no choice.
    if (!row || getSelection()?.isCollapsed === false) return;
    this.cursor = Number(row.id.split(":")[1]);
    this.viewer.choose(this.rows[this.cursor].node, this.stage.name);
  }

  /** Shows the viewer's marks, and scrolls to them. */
  mark() {
    const { marks, place } = this.viewer;
    this.marked = [];
    this.rows.forEach(({ node }, index) => {
      if (marks.has(node)) this.marked.push(index);
    });
    if (this.rows[this.cursor]?.node !== place.at?.node) {
      // Constants lie far from their readers, and say least about an instruction.
      const isConstant = (/** @type {number} */ index) => this.trace.isConstant(this.rows[index].node);
      const chosen = this.marked.find((index) => this.rows[index].node === place.at?.node);
      this.cursor = chosen ?? this.marked.find((index) => !isConstant(index)) ?? this.marked[0] ?? this.cursor;
    }
    this.made.forEach((row, index) => this.paint(index, row));
    this.count.textContent = place.at ? `${this.marked.length} marked. ` : "";
    if (this.marked.length > 0) this.reveal();
    else if (this.base && this.cursor < 0) this.moveCursor(this.rows.findIndex((row) => row.change));
  }

  /** @param {number} place */
  moveCursor(place) {
    const previous = this.cursor;
    this.cursor = clamp(place, 0, this.rows.length - 1);
    this.made.get(previous)?.classList.remove("cursor");
    this.reveal();
  }

  /**
   * Moves the cursor to the next row that is marked, or in a comparison has changed.
   * @param {1 | -1} direction
   */
  skipToMark(direction) {
    const { length } = this.rows;
    for (let distance = 1; distance <= length; distance++) {
      const place = (this.cursor + direction * distance + 2 * length) % length;
      const { node, change } = this.rows[place];
      if (this.marked.length > 0 ? this.viewer.marks.has(node) : change) return this.moveCursor(place);
    }
  }

  /** Scrolls to the cursor, unless it is in sight. */
  reveal() {
    const chunk = Math.floor(this.cursor / CHUNK_ROWS);
    for (const index of [chunk - 1, chunk, chunk + 1]) this.fill(index);
    const row = this.made.get(this.cursor);
    if (!row) return;
    row.classList.add("cursor");
    this.body.setAttribute("aria-activedescendant", row.id);
    const { scrollTop, clientHeight } = this.body;
    if (row.offsetTop < scrollTop || row.offsetTop + row.offsetHeight > scrollTop + clientHeight) {
      this.body.scrollTop = row.offsetTop - clientHeight / 4;
    }
  }

  /** How many rows a page holds. */
  pageRows() {
    return Math.max(1, Math.floor(this.body.clientHeight / ROW_PIXELS) - 1);
  }

  focus() {
    this.body.focus({ preventScroll: true });
    this.root.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  remove() {
    this.observer.disconnect();
    this.root.remove();
  }
}

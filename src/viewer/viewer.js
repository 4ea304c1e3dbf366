// Holds the place that the page shows. Each action changes that, and then brings the page up to date.

import { Chain } from "./chain.js";
import { Column } from "./column.js";
import { loadTrace } from "./data.js";
import { byId, counted } from "./dom.js";
import { lessonFor } from "./lessons.js";
import { FunctionPicker, PassPicker } from "./pickers.js";
import { formatPlace, parsePlace } from "./place.js";
import { isNotable } from "./trace.js";

/** @typedef {import("./trace.js").Trace} Trace */

/**
 * The passes that have a column until the user chooses others.
 * @param {Trace} trace
 */
function usualPasses(trace) {
  const first = trace.stages[0].name;
  if (!trace.stage("encode")) return [first, "read", "infer-effects", "discard"];
  // Four columns fit a laptop. `read` would say little beside a source that is IR already.
  const startsAsIr = first === "read" || /^(define |func )/.test(trace.texts[trace.stages[0].rows[0]]);
  return startsAsIr ? [first, "legalize", "select", "encode"] : [first, "read", "legalize", "encode"];
}

export class Viewer {
  /** @param {import("./data.js").Index} index */
  constructor(index) {
    this.jobs = index.jobs;
    // A function with no name is known by its number.
    this.functions = index.functions.map(({ name, bytes }, number) => ({ name: name || `#${number}`, bytes }));
    this.place = parsePlace("");
    /** @type {Trace | undefined} */
    this.trace = undefined;
    /** @type {Set<number>} The chain of the chosen row. */
    this.marks = new Set();
    /** @type {{name: string, row: number}[]} What the chosen row reads. */
    this.operands = [];
    /** @type {Column[]} */
    this.columns = [];
    /** Counts the places asked for, so that one that loads slowly does not replace a later one. */
    this.requests = 0;
    this.passPicker = new PassPicker(this);
    this.functionPicker = new FunctionPicker(this.functions, async (name) => {
      await this.go({ ...this.place, name, at: null });
      this.save(true);
      this.activeColumn()?.focus();
    });
  }

  /**
   * Shows `place`. Whatever in it does not exist is left out.
   * @param {import("./place.js").Place} place
   */
  async go(place) {
    const named = this.functions.findIndex(({ name }) => name === place.name);
    const number = named >= 0 ? named : Math.max(0, this.functions.findIndex(({ bytes }) => bytes !== null));
    const { name } = this.functions[number];
    const request = ++this.requests;
    const trace = this.trace && name === this.place.name ? this.trace : await loadTrace(number);
    if (request !== this.requests) return;
    this.trace = trace;
    const { at } = place;
    this.place = { ...place, name, at: at && at.node < trace.texts.length ? at : null };
    byId("open-functions").textContent = name;
    byId("open-functions").title = `Choose among ${counted(this.functions.length, "function")} (f)`;
    this.showColumns();
    this.showChoice();
  }

  /**
   * Writes the place into the URL.
   * @param {boolean} isNew Whether the browser's Back button is to return to the place before.
   */
  save(isNew) {
    const fragment = formatPlace(this.place);
    if (fragment === location.hash) return;
    if (isNew) history.pushState(null, "", fragment);
    else history.replaceState(null, "", fragment);
  }

  /** @param {string} pass */
  lesson(pass) {
    return lessonFor(pass, this.jobs);
  }

  /** The passes that have a column. Those of another function may be missing from this one. */
  passes() {
    const { trace, place } = this;
    if (!trace) return [];
    return place.passes?.some((pass) => trace.stage(pass)) ? place.passes : usualPasses(trace);
  }

  /** Adds and removes columns. The others stay as they are scrolled. */
  showColumns() {
    const { trace, place } = this;
    if (!trace) return;
    const passes = this.passes();
    const old = this.columns;
    this.columns = trace.stages
      .filter((stage) => passes.includes(stage.name))
      .map((stage) => {
        const wanted = trace.stage(place.compare.get(stage.name) ?? "");
        const base = wanted?.form === stage.form ? wanted : undefined;
        return old.find((it) => it.stage === stage && it.base === base) ?? new Column(this, trace, stage, base);
      });
    for (const column of old) {
      if (!this.columns.includes(column)) column.remove();
    }
    const holder = byId("columns");
    this.columns.forEach((column, index) => {
      if (!column.root.isConnected) holder.insertBefore(column.root, holder.children[index] ?? null);
      const isWide = place.wide.has(column.stage.name);
      column.root.classList.toggle("wide", isWide);
      column.widen.setAttribute("aria-pressed", String(isWide));
    });
    this.passPicker.show(trace.stages, passes);
  }

  /** Shows the chain of the chosen row, in the columns and below them. */
  showChoice() {
    const { trace } = this;
    const { at } = this.place;
    byId("introduction").hidden = at !== null;
    byId("steps").hidden = at === null;
    this.marks = new Set();
    this.operands = [];
    if (trace && at) {
      this.marks = trace.chain(at.node);
      const stages = [trace.stage(at.pass), ...trace.stages];
      const stage = stages.find((it) => it?.rows.includes(at.node));
      if (stage) this.operands = trace.operands(at.node, stage);
      new Chain(trace, at.node, (node) => this.follow(node)).show(this.operands);
    }
    for (const column of this.columns) column.mark();
  }

  /**
   * @param {number} node
   * @param {string} pass The column that it is chosen in.
   */
  choose(node, pass, isNew = true) {
    this.place.at = { pass, node };
    this.showChoice();
    this.save(isNew);
  }

  /**
   * Chooses a node that the steps name, and keeps the focus among them.
   * @param {number} node
   */
  follow(node) {
    const hadFocus = byId("chain").contains(document.activeElement);
    const columns = [this.activeColumn(), ...this.columns];
    const column = columns.find((it) => it?.rows.some((row) => row.node === node)) ?? columns[0];
    this.choose(node, column?.stage.name ?? "read");
    if (hadFocus) this.focusSteps();
  }

  focusSteps() {
    byId("forward").querySelector("button")?.focus();
  }

  clearChoice() {
    this.place.at = null;
    this.showChoice();
    this.save(true);
  }

  /** The column that the keys work on. */
  activeColumn() {
    const focused = this.columns.find((column) => column.root.contains(document.activeElement));
    return focused ?? this.column(this.place.at?.pass) ?? this.columns.at(0);
  }

  /** @param {string | undefined} pass */
  column(pass) {
    return this.columns.find((column) => column.stage.name === pass);
  }

  /**
   * Shows a change to the columns.
   * @param {string} [pass] The column that gets the focus, if one had that.
   */
  rearrange(pass) {
    const hadFocus = byId("columns").contains(document.activeElement);
    this.showColumns();
    for (const column of this.columns) column.mark();
    this.save(false);
    if (hadFocus) (this.column(pass) ?? this.activeColumn())?.focus();
    else this.column(pass)?.root.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  /** @param {string} pass */
  togglePass(pass) {
    const others = this.passes().filter((other) => other !== pass);
    if (this.column(pass) && this.columns.length === 1) return;
    this.place.passes = this.column(pass) ? others : [...others, pass];
    this.rearrange(pass);
  }

  /**
   * Has `column` show the nearest pass in a direction that changes the function, and has no column yet.
   * @param {Column} column
   * @param {1 | -1} direction
   */
  shiftPass(column, direction) {
    const stages = direction > 0 ? column.trace.stages : [...column.trace.stages].reverse();
    const beyond = stages.slice(stages.indexOf(column.stage) + 1);
    const next = beyond.find((stage) => isNotable(stage) && !this.column(stage.name));
    if (!next) return;
    const { name } = column.stage;
    const { compare, wide } = this.place;
    this.place.passes = this.passes().map((pass) => (pass === name ? next.name : pass));
    if (wide.delete(name)) wide.add(next.name);
    const base = column.trace.earlierStages(next).at(0);
    if (compare.delete(name) && base) compare.set(next.name, base.name);
    this.rearrange(next.name);
  }

  /** @param {Column} column */
  toggleWide({ stage }) {
    if (!this.place.wide.delete(stage.name)) this.place.wide.add(stage.name);
    this.rearrange(stage.name);
  }

  /**
   * @param {Column} column
   * @param {string | undefined} base The pass to compare it with, if any.
   */
  compare({ stage }, base) {
    if (base) this.place.compare.set(stage.name, base);
    else this.place.compare.delete(stage.name);
    this.rearrange(stage.name);
  }
}

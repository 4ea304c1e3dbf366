// The steps of the chosen instruction: the path that has led to it, and the tree of what it becomes.

import { nodeParts } from "./column.js";
import { button, byId, element } from "./dom.js";
import { KIND_LESSONS, lessonForRule } from "./lessons.js";
import { isFold, isRevision } from "./trace.js";

/** @typedef {import("./trace.js").Step} Step */

/** A tree with more nodes starts with its branches closed. */
const MAX_OPEN_NODES = 250;
/** So many entries of a list are shown at a time. */
const PAGE_ENTRIES = 60;
/** The rules that say no more than the name of their pass. */
const PLAIN_RULES = ["selected", "encoded", "translated to generic instructions"];

/**
 * Whether `step` is worth no line of its own.
 * @param {Step} step
 */
function isPlain(step) {
  return isRevision(step) || PLAIN_RULES.includes(step.rule);
}

/**
 * Has `add` put each of `items` into `parent`, a page at a time.
 * @template Item
 * @param {HTMLElement} parent
 * @param {Item[]} items
 * @param {(parent: HTMLElement, item: Item) => void} add
 */
function addPaged(parent, items, add) {
  for (const item of items.slice(0, PAGE_ENTRIES)) add(parent, item);
  const rest = items.slice(PAGE_ENTRIES);
  if (rest.length > 0) addClosed(parent, `▸ ${rest.length} more`, (holder) => addPaged(holder, rest, add));
}

/**
 * Adds a button that `fill` replaces when it is pressed.
 * @param {HTMLElement} parent
 * @param {string} label
 * @param {(holder: HTMLElement) => void} fill
 * @param {HTMLElement} [line] Where the button goes, if not on a line of its own.
 */
function addClosed(parent, label, fill, line) {
  const holder = element("div", "");
  const opener = button("more", label, () => {
    opener.remove();
    fill(holder);
    (holder.querySelector("button") ?? line?.querySelector("button"))?.focus({ preventScroll: true });
  });
  (line ?? holder).append(opener);
  parent.append(holder);
}

export class Chain {
  /**
   * @param {import("./trace.js").Trace} trace
   * @param {number} subject
   * @param {(node: number) => void} choose
   */
  constructor(trace, subject, choose) {
    this.trace = trace;
    this.subject = subject;
    this.choose = choose;
    /** @type {Set<number>} The nodes whose steps are in the tree already. */
    this.followed = new Set();
    /** What the subject becomes by itself, and not as a part of another instruction. */
    this.own = new Set([subject]);
    for (const node of this.own) {
      for (const step of trace.stepsFrom(node).filter((it) => !isFold(it))) {
        for (const output of step.outputs) this.own.add(output);
      }
    }
    /** @type {Set<string>} The lessons on rules that have been given. */
    this.taught = new Set();
  }

  /** @param {{name: string, row: number}[]} operands */
  show(operands) {
    const { trace, subject } = this;
    const heading = byId("subject");
    heading.replaceChildren(element("code", "", trace.texts[subject].trim()));
    if (operands.length > 0) heading.append(element("span", "", "Go to the definition of"));
    heading.append(...operands.map(({ name, row }) => button("", name, () => this.choose(row))));
    heading.append(element("span", "", KIND_LESSONS[trace.kind(subject)] ?? ""));

    const backward = byId("backward");
    backward.replaceChildren();
    this.addOrigins(backward);

    const forward = byId("forward");
    forward.replaceChildren();
    this.addNode(forward, subject, false, true);
    if (trace.stepsFrom(subject).length === 0) {
      const isCode = trace.stage("encode")?.rows.includes(subject);
      forward.append(element("div", "remark", isCode ? "This is the finished code." : "No instruction comes from it."));
    }
    forward.scrollTop = 0;

    // A side with nothing to tell leaves its room to the other.
    byId("steps").classList.toggle("at-start", !trace.stepsTo(subject).main);
    byId("steps").classList.toggle("at-end", trace.stepsFrom(subject).length === 0);
    backward.scrollTop = backward.scrollHeight;
  }

  /** @param {number} node */
  nodeButton(node) {
    const made = button(`node ${this.trace.kind(node)}`, "", () => this.choose(node));
    made.append(...nodeParts(this.trace, node));
    made.classList.toggle("chosen", node === this.subject);
    return made;
  }

  /**
   * Adds a line with the pass and the rule of `step`. `node` goes before the rule.
   * @param {HTMLElement} parent
   * @param {Step} step
   * @param {number} [node]
   */
  addRule(parent, step, node) {
    const isMinor = isPlain(step) || (step.action === "lose" && step.outputs.length === 0);
    const line = element("div", isMinor ? "entry minor" : "entry", element("span", "pass", step.pass));
    if (node !== undefined) line.append(this.nodeButton(node));
    line.append(element("span", "rule", step.rule));
    const lesson = lessonForRule(step.rule);
    if (lesson && !this.taught.has(lesson)) {
      this.taught.add(lesson);
      line.append(element("span", "remark", lesson));
    }
    parent.append(line);
    return line;
  }

  /**
   * Adds a line that names `node` after a remark.
   * @param {HTMLElement} parent
   * @param {string} remark
   * @param {number} node
   */
  addMention(parent, remark, node) {
    const named = this.nodeButton(node);
    parent.append(element("div", "entry mention", element("span", "remark", remark), named));
    return named;
  }

  /**
   * Adds what `step` has lost, and the other node that its rule speaks of.
   * @param {HTMLElement} parent
   * @param {Step} step
   */
  addMentions(parent, step) {
    addPaged(parent, this.trace.lostBy(step), (holder, node) => {
      this.addMention(holder, "lost", node).classList.add("gone");
    });
    if (step.see === null) return;
    /** @type {Partial<Record<Step["action"], string>>} */
    const remarks = { fold: "the pattern starts at", lose: "that reader was", remove: "the value comes from" };
    const isFrame = this.trace.kind(step.see) === "label" && step.action === "add";
    this.addMention(parent, remarks[step.action] ?? (isFrame ? "for the" : "it goes before"), step.see);
  }

  /**
   * Adds the steps that have led to the subject, from the first.
   * @param {HTMLElement} parent
   */
  addOrigins(parent) {
    const { trace } = this;
    const path = [];
    /** @type {number | null} */
    let next = this.subject;
    while (next !== null) {
      path.unshift(next);
      next = trace.stepsTo(next).main?.input ?? null;
    }
    for (const node of path) {
      const { main, others } = trace.stepsTo(node);
      if (!main) {
        parent.append(element("div", "entry", this.nodeButton(node)));
      } else if (isPlain(main)) {
        this.addRule(parent, main, node);
      } else {
        this.addOrigin(parent, main, node);
      }
      const unnamed = others.filter((step) => step.action !== "lose");
      addPaged(this.addBranch(parent), unnamed, (holder, step) => {
        if (step.input !== null) this.addRule(holder, step, step.input);
      });
      for (const step of node === this.subject ? [] : trace.stepsFrom(node)) {
        if (step.action === "note") this.addRule(parent, step);
      }
    }
  }

  /**
   * Adds the `step` that has made `node`, with the artifacts that it has made and lost.
   * @param {HTMLElement} parent
   * @param {Step} step
   * @param {number} node
   */
  addOrigin(parent, step, node) {
    this.addRule(parent, step);
    const branch = this.addBranch(parent);
    const artifacts = step.outputs.filter((it) => it !== node && this.trace.kind(it) === "artifact");
    addPaged(branch, artifacts, (holder, artifact) => this.addMention(holder, "made", artifact));
    this.addMentions(branch, step);
    parent.append(element("div", "entry", this.nodeButton(node)));
  }

  /** @param {HTMLElement} parent */
  addBranch(parent) {
    return parent.appendChild(element("div", "branch"));
  }

  /**
   * Adds `node`, and what it becomes.
   * @param {HTMLElement} parent
   * @param {number} node
   * @param {boolean} isHost Whether a fold has led here.
   * @param {boolean} isOpen
   */
  addNode(parent, node, isHost, isOpen) {
    const steps = this.trace.stepsFrom(node, isHost);
    // Where the tree shows the outputs under the step that has made them, a loss needs no branch.
    const isShown = (/** @type {number} */ output) => this.own.has(output);
    const isDeadEnd = steps.length === 1 && ["remove", "lose"].includes(steps[0].action) && steps[0].outputs.every(isShown);
    if (isDeadEnd && node !== this.subject) {
      const line = this.addRule(parent, steps[0], node);
      line.classList.add("minor");
      line.querySelector(".node")?.classList.add("gone");
      const { action, see } = steps[0];
      if (action === "remove" && see !== null) line.append(button("more", "go there", () => this.choose(see)));
      return;
    }
    const line = parent.appendChild(element("div", "entry", this.nodeButton(node)));
    if (isOpen || steps.length === 0) {
      this.addSteps(node === this.subject ? parent : this.addBranch(parent), node, isHost);
    } else {
      addClosed(parent, "▸ follow", (holder) => this.addSteps(this.addBranch(holder), node, isHost), line);
    }
  }

  /**
   * Adds the steps from `node`. While one instruction leads to just one other, nothing is indented.
   * @param {HTMLElement} parent
   * @param {number} node
   * @param {boolean} isHost
   */
  addSteps(parent, node, isHost) {
    if (this.followed.has(node)) return;
    this.followed.add(node);
    const steps = this.trace.stepsFrom(node, isHost);
    const isOpen = this.trace.descendants(node, MAX_OPEN_NODES).size <= MAX_OPEN_NODES;
    const leading = steps.filter((step) => step.outputs.length > 0);
    // What is added for an instruction comes after its own way to the bytes.
    const ordered = [...steps.filter((it) => it.action !== "add"), ...steps.filter((it) => it.action === "add")];
    addPaged(parent, ordered, (holder, step) => this.addStep(holder, step, isHost, isOpen, leading.length === 1));
  }

  /**
   * @param {HTMLElement} parent
   * @param {Step} step
   * @param {boolean} wasHost
   * @param {boolean} isOpen Whether the outputs start with their own steps shown.
   * @param {boolean} isOnly Whether no other step leads on from its input.
   */
  addStep(parent, step, wasHost, isOpen, isOnly) {
    const isHost = wasHost || isFold(step);
    const [first] = step.outputs;
    if (step.outputs.length === 1 && isPlain(step)) {
      this.addRule(parent, step, first);
      this.addSteps(parent, first, isHost);
      return;
    }
    this.addRule(parent, step);
    const branch = this.addBranch(parent);
    if (step.action !== "rewrite") this.addMentions(branch, step);
    const isAlone = isOnly && step.outputs.length === 1;
    addPaged(branch, step.outputs, (holder, output) => {
      // The fate of a constant would push the instruction that reads it out of sight.
      const isAside = step.outputs.length > 1 && this.trace.isConstant(output);
      this.addNode(holder, output, isHost, isAlone || (isOpen && !isAside));
    });
    if (step.action === "rewrite") this.addMentions(branch, step);
  }
}

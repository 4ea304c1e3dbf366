// The history of one function, and the questions that the page asks of it. `trace.rs` describes the data.

import { REGISTER } from "./dom.js";

const KINDS = /** @type {const} */ ([
  "instruction", "artifact", "line", "label", "move", "spill", "reload", "rematerialization",
  "prologue", "epilogue", "padding", "table",
]);
const ACTIONS = /** @type {const} */ (["rewrite", "update", "renumber", "note", "remove", "lose", "fold", "add"]);
const FORMS = /** @type {const} */ (["source", "mir", "machine", "code"]);

/**
 * @typedef {object} Packed
 * @property {number[]} kinds
 * @property {string[]} texts
 * @property {string[]} details
 * @property {{name: string, form: number, runs: number[]}[]} stages
 * @property {string[]} ruleTexts
 * @property {number[]} actions
 * @property {number[]} stepStages
 * @property {number[]} rules
 * @property {(number | null)[]} inputs
 * @property {(number | null)[]} sees
 * @property {number[]} outputCounts
 * @property {number[]} outputs
 */

/**
 * @typedef {object} Stage
 * @property {string} name
 * @property {typeof FORMS[number]} form
 * @property {number[]} rows
 * @property {boolean} hasChanged
 */

/**
 * @typedef {object} Step
 * @property {typeof ACTIONS[number]} action
 * @property {string} pass
 * @property {string} rule
 * @property {number | null} input
 * @property {number[]} outputs
 * @property {number | null} see
 */

/**
 * Undoes the differences between the numbers of nodes.
 * @template {number | null} Entry
 * @param {Entry[]} differences
 */
function accumulate(differences) {
  let sum = 0;
  return /** @type {Entry[]} */ (differences.map((entry) => (entry === null ? null : (sum += entry))));
}

/** @param {Packed} packed */
function unpackStages(packed) {
  /** @type {number[]} */
  let previous = [];
  return packed.stages.map(({ name, form, runs }) => {
    const hasChanged = !(runs.length === 2 && runs[0] === 0 && runs[1] === previous.length);
    if (hasChanged) {
      const rows = [];
      for (let run = 0; run < runs.length; run += 2) {
        const start = runs[run];
        for (let index = 0; index < runs[run + 1]; index++) {
          rows.push(start < 0 ? ~start + index : previous[start + index]);
        }
      }
      previous = rows;
    }
    return { name, form: FORMS[form], rows: previous, hasChanged };
  });
}

/**
 * Whether the output of `step` is the same instruction as its input.
 * @param {Step} step
 */
export function isRevision(step) {
  return step.action === "update" || step.action === "renumber";
}

/**
 * Whether the outputs of `step` were made for another instruction, and do the work of its input too.
 * @param {Step} step
 */
export function isFold(step) {
  return step.action === "fold" || step.action === "lose";
}

/**
 * Whether `stage` differs from the one before in more than the numbers of its registers.
 * @param {Stage} stage
 */
export function isNotable(stage) {
  return stage.hasChanged && !stage.name.startsWith("renumber");
}

export class Trace {
  /** @param {Packed} packed */
  constructor(packed) {
    this.kinds = packed.kinds;
    this.texts = packed.texts;
    this.details = packed.details;
    const stages = unpackStages(packed);
    /** @type {Stage[]} In the order of the pipeline. The data has the source last. */
    this.stages = [...stages.filter((it) => it.form === "source"), ...stages.filter((it) => it.form !== "source")];

    /** @type {(Step[] | undefined)[]} By their input. */
    this.leaving = Array.from({ length: this.texts.length });
    /** @type {(Step[] | undefined)[]} By each of their outputs. */
    this.arriving = Array.from({ length: this.texts.length });
    /** @type {Map<number, Step[]>} The steps that lose a node, by the node whose replacement causes that. */
    this.losses = new Map();
    const inputs = accumulate(packed.inputs);
    const sees = accumulate(packed.sees);
    const outputs = accumulate(packed.outputs);
    let start = 0;
    packed.actions.forEach((action, index) => {
      const own = outputs.slice(start, start + packed.outputCounts[index]);
      start += own.length;
      this.addStep({
        action: ACTIONS[action],
        pass: this.kind(own[0]) === "line" ? "front end" : stages[packed.stepStages[index]].name,
        rule: packed.ruleTexts[packed.rules[index]],
        input: inputs[index],
        outputs: own,
        see: sees[index],
      });
    });
  }

  /** @param {Step} step */
  addStep(step) {
    if (step.input !== null) (this.leaving[step.input] ??= []).push(step);
    for (const output of step.outputs) (this.arriving[output] ??= []).push(step);
    if (step.action === "lose" && step.see !== null) {
      if (!this.losses.has(step.see)) this.losses.set(step.see, []);
      this.losses.get(step.see)?.push(step);
    }
  }

  /** @param {number} node */
  kind(node) {
    return KINDS[this.kinds[node]];
  }

  /** @param {number} node */
  isConstant(node) {
    return / = G_F?CONSTANT /.test(this.texts[node]);
  }

  /** @param {string} name */
  stage(name) {
    return this.stages.find((stage) => stage.name === name);
  }

  /**
   * The stages that `stage` can be compared with, the nearest first.
   * @param {Stage} stage
   */
  earlierStages(stage) {
    const earlier = this.stages.slice(0, this.stages.indexOf(stage));
    return earlier.filter((it) => it.form === stage.form && it.form !== "source" && it.hasChanged).reverse();
  }

  /**
   * The steps that lead on from `node`. What is added for a host is nothing to an instruction that
   * was folded into that.
   * @param {number} node
   * @param {boolean} [isHost]
   */
  stepsFrom(node, isHost = false) {
    const steps = this.leaving[node] ?? [];
    return isHost ? steps.filter((step) => step.action !== "add" || this.kind(step.outputs[0]) === "epilogue") : steps;
  }

  /**
   * The step that has made `node`, and the others that have a share in it.
   * @param {number} node
   * @returns {{main: Step | undefined, others: Step[]}}
   */
  stepsTo(node) {
    const steps = this.arriving[node] ?? [];
    const main = steps.find((step) => !isFold(step));
    return { main, others: steps.filter((step) => step !== main) };
  }

  /**
   * The nodes that `step` has cost their last reader.
   * @param {Step} step
   */
  lostBy(step) {
    if (step.input === null || !["rewrite", "remove"].includes(step.action)) return [];
    return (this.losses.get(step.input) ?? []).map((loss) => /** @type {number} */ (loss.input));
  }

  /**
   * `node` and all that it becomes, up to about `limit` nodes.
   * @param {number} node
   */
  descendants(node, limit = Infinity) {
    /** @type {Map<number, boolean>} Each node, and whether only a fold leads to it. */
    const found = new Map([[node, false]]);
    const pending = [node];
    for (let next = pending.pop(); next !== undefined && found.size <= limit; next = pending.pop()) {
      for (const step of this.stepsFrom(next, found.get(next))) {
        const isHost = found.get(next) || isFold(step);
        for (const output of step.outputs) {
          if (!found.has(output) || (found.get(output) && !isHost)) {
            found.set(output, isHost);
            pending.push(output);
          }
        }
      }
    }
    return new Set(found.keys());
  }

  /**
   * `node`, what it came from and what it becomes; not what else came from the same origin.
   * @param {number} node
   */
  chain(node) {
    const ancestors = new Set([node]);
    for (const next of ancestors) {
      for (const { input } of this.arriving[next] ?? []) {
        if (input !== null) ancestors.add(input);
      }
    }
    return new Set([...ancestors, ...this.descendants(node)]);
  }

  /**
   * The op that does the work of `node`, if that is folded and has no op of its own.
   * @param {number} node
   */
  foldedInto(node) {
    let steps = this.stepsFrom(node);
    for (let revision = steps.find(isRevision); revision; revision = steps.find(isRevision)) {
      steps = this.stepsFrom(revision.outputs[0]);
    }
    if (steps.some((step) => step.action === "rewrite")) return undefined;
    return steps.find((step) => step.action === "fold");
  }

  /**
   * The first node that differs from `node` only in the numbers of its registers.
   * @param {number} node
   * @returns {number}
   */
  original(node) {
    const step = this.arriving[node]?.[0];
    return step?.action === "renumber" && step.input !== null ? this.original(step.input) : node;
  }

  /**
   * The registers that `node` reads, each with the row of `stage` that defines it.
   * @param {number} node
   * @param {Stage} stage
   */
  operands(node, stage) {
    const spelled = (/** @type {number} */ row) => `${this.texts[row]} ${this.details[row]} `;
    const names = [...new Set(spelled(node).match(REGISTER))].slice(0, 9);
    const found = [];
    for (const name of names) {
      // MIR defines a register with its type, and LLVM IR by an assignment. In machine IR, and for a
      // parameter, the first mention defines it.
      const escaped = name.replaceAll(".", "\\.");
      const definition = new RegExp(stage.form === "machine" ? "$^" : `${escaped}(:| =)`);
      const mention = new RegExp(`${escaped}(?![\\d.]|(?<!\\d)\\w)`);
      const row =
        stage.rows.find((it) => definition.test(this.texts[it])) ?? stage.rows.find((it) => mention.test(spelled(it)));
      if (row !== undefined && row !== node) found.push({ name, row });
    }
    return found;
  }
}

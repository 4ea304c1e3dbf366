// What the page tells a learner about passes and rows.

/** @type {Record<string, string>} For other passes, the page has the manual's words. */
const PASS_LESSONS = {
  source: "What the function was compiled from.",
  input: "What the front end has made of the source, and legato has read.",
  read: "Generic instructions on virtual registers of any type. In LLVM, the IRTranslator.",
  renumber: "-O2 works in rounds. Between them, registers and blocks are numbered anew.",
  discard: "The function gets no code. Each call of it has been inlined or removed.",
  "prelegalize-combine": "Simplifies, and merges equal instructions. In LLVM, the PreLegalizerCombiner.",
  legalize: "Leaves only the types and operations that the target has. In LLVM, the Legalizer.",
  "postlegalize-combine": "Simplifies again, to legal results only. In LLVM, the PostLegalizerCombiner.",
  select: "The target's instructions, on new virtual registers. In LLVM, InstructionSelect.",
  allocate: "Physical registers, with the moves, spills and reloads that they take.",
  encode: "The finished code, disassembled from its bytes.",
};

/** The passes that every function gets, and that the page always offers. */
export const MILESTONES = ["source", "input", "read", "legalize", "select", "allocate", "encode"];

/** @type {Record<string, string>} */
export const KIND_LESSONS = {
  artifact: "An artifact only repackages bits. The legalizer removes it once it finds those bits in legal registers.",
  move: "The register allocator has added this copy from one register to another.",
  spill: "A spill saves a value on the stack, so that its register can be used for something else.",
  reload: "A reload brings a spilled value back into a register.",
  rematerialization: "A constant is made again where it is needed, so it takes no place on the stack.",
  prologue: "The prologue builds the function's stack frame.",
  epilogue: "The epilogue undoes the prologue before the function is left.",
};

/** What the actions of the legalizer and a few other rules do, by the words that they start with. */
const RULE_LESSONS = [
  ["widen type", "does it in a larger type, and truncates the result"],
  ["narrow to words", "cuts the operands into pieces that fit registers"],
  ["lower", "spells it out in simpler operations"],
  ["pad to", "adds lanes whose contents do not matter"],
  ["split into", "cuts the vector into shorter ones"],
  ["scalarize", "does it lane by lane"],
  ["bitcast to", "treats the same bits as another type"],
  ["call the library", "leaves it to a function of the runtime"],
  ["custom", "the target has a rewrite of its own"],
  ["combine (", "a pattern has a cheaper equivalent"],
  ["artifact removed: its", "legal registers hold the same bits already"],
];

/** @param {string} rule */
export function lessonForRule(rule) {
  return RULE_LESSONS.find(([start]) => rule.startsWith(start))?.[1];
}

/**
 * @param {string} pass A pass that runs more than once has a number on its earlier runs.
 * @param {Record<string, string>} jobs
 */
export function lessonFor(pass, jobs) {
  const name = pass.replace(/\.\d+$/, "");
  return PASS_LESSONS[name] ?? (jobs[name] ? `${jobs[name]}.` : "");
}

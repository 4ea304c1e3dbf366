//! Says in the builder's words what the verifier and later passes have found.
//!
//! Most misuses are caught at the call that makes them. What depends on control flow is left to the
//! verifier, and looked for again here only if that fails, so a right function pays nothing.

use legato_mir::{self as mir, Diagnostic, Inst, Opcode};

use super::FunctionBuilder;

/// MIR's terms in the messages of passes, and the builder's for the same.
const TERMS: [(&str, &str); 6] = [
    ("a G_UNREACHABLE", "`unreachable`"),
    ("@main", "`main`"),
    ("`musttail` call", "tail call"),
    ("`byval` argument", "struct on the stack"),
    ("the stack slots", "the variables and temporaries"),
    ("`@llvm.", "`"),
];

/// The method that makes an instruction, as far as its opcode tells.
fn method_of(opcode: Opcode) -> &'static str {
    use Opcode::*;
    match opcode {
        Call | Invoke => "call",
        Ret => "ret",
        BrCond => "branch",
        Switch => "switch",
        BrIndirect => "jump_indirect",
        Unreachable => "unreachable",
        LandingPad => "landing_pad",
        InlineAsm => "assembly",
        TargetOp | TargetEffect => "intrinsic",
        StackSave => "stack_save",
        StackRestore => "stack_restore",
        Select => "select",
        Icmp | Fcmp => "compare",
        _ => "operation",
    }
}

/// `message` without MIR's names for opcodes, types and symbols.
pub(crate) fn in_builder_words(message: &str) -> String {
    // The parts in quotes are the front end's own names.
    let mut parts: Vec<String> = message.split('"').map(String::from).collect();
    for part in parts.iter_mut().step_by(2) {
        for (term, translation) in TERMS {
            *part = part.replace(term, translation);
        }
        *part = translate_words(&translate_vectors(part));
    }
    let message = parts.join("\"");
    match message.strip_prefix('@').and_then(|rest| rest.split_once(": ")) {
        Some((symbol, problem)) => format!("{symbol:?}: {problem}"),
        None => message,
    }
}

fn translate_words(text: &str) -> String {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || "_.".contains(c);
    let translate = |piece: &str| {
        let word = piece.trim_end_matches(|c| !is_in_word(c));
        let translation = match Opcode::from_name(word) {
            Some(opcode) => format!("`{}`", method_of(opcode)),
            None if word == "p0" => "ptr".into(),
            None => word.into(),
        };
        translation + &piece[word.len()..]
    };
    text.split_inclusive(|c| !is_in_word(c)).map(translate).collect()
}

/// `<4 x i32>` becomes `<i32; 4>`.
fn translate_vectors(text: &str) -> String {
    let translate = |piece: &str| {
        let (inner, rest) = piece.split_once('>')?;
        let (lanes, lane) = inner.split_once(" x ")?;
        Some(format!("{lane}; {}>{rest}", lanes.parse::<u32>().ok()?))
    };
    let pieces = text.split('<').map(|piece| translate(piece).unwrap_or_else(|| piece.into()));
    pieces.collect::<Vec<_>>().join("<")
}

impl FunctionBuilder<'_> {
    /// What is wrong with a function that the verifier has refused. It moves the location there.
    #[cold]
    pub(super) fn explain(&mut self, refusal: &Diagnostic) -> String {
        let blocks: Vec<mir::Block> = self.func.layout().collect();
        for block in blocks {
            let insts: Vec<Inst> = self.func.insts(block).collect();
            for inst in insts {
                let problem = self.misplaced_value(block, inst).or(self.wrong_edge(block, inst));
                if let Some(problem) = problem {
                    self.module.location = self.func.location_of(inst).source;
                    return problem;
                }
            }
        }
        self.module.location = refusal.location().source;
        in_builder_words(refusal.message())
    }

    /// Tells of an operand of `inst` whose operation may not have run.
    fn misplaced_value(&mut self, block: mir::Block, inst: Inst) -> Option<String> {
        let func = &self.func;
        let (cfg, dominators) = self.module.buffers.analyses.dominators(func);
        if !cfg.is_reachable(block) {
            return None;
        }
        let home = |def: Inst| match func[def].opcode {
            Opcode::Invoke => func.blocks_of(def)[0],
            _ => func.block_of(def).expect("the builder erases nothing"),
        };
        let has_run =
            |&def: &Inst| cfg.is_reachable(home(def)) && dominators.dominates(home(def), block);
        let def =
            func.uses(inst).iter().filter_map(|&reg| func.def(reg)).find(|it| !has_run(it))?;
        let place =
            func.location_of(def).source.map(|at| self.module.program.module.debug.place(at));
        Some(format!(
            "{} uses a value from {}{}, whose operation may not have run; keep it in a variable",
            self.block_name(block),
            self.block_name(home(def)),
            place.map(|place| format!(" at {place}")).unwrap_or_default(),
        ))
    }

    /// Tells of a branch to a landing pad, or of unwinding to another block.
    fn wrong_edge(&self, block: mir::Block, inst: Inst) -> Option<String> {
        let is_pad = |target: &mir::Block| self.func.landing_pad(*target).is_some();
        let targets = self.func.blocks_of(inst);
        let (target, problem) = match self.func[inst].opcode {
            Opcode::Invoke if !is_pad(&targets[1]) => {
                (targets[1], "unwinds to {}, which does not start with `landing_pad`")
            }
            Opcode::Invoke | Opcode::BlockAddr => return None,
            _ => (*targets.iter().find(|it| is_pad(it))?, "branches to {}, which is a landing pad"),
        };
        let problem = problem.replace("{}", &self.block_name(target));
        Some(format!("{} {problem}", self.block_name(block)))
    }
}

//! Follows generic instructions through the passes over MIR.
//!
//! The legalizer, the combiner and some other passes report their steps. The rest is found by comparing
//! the function before and after the pass. For that, each instruction gets a location of its own, whose
//! position is a *tag*: its index, above any offset into a text. A pass copies the location of an
//! instruction to what it makes of that, so a new instruction bears the tag of its parent.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use legato_mir::{
    self as mir, Block, Function, Id, IdVec, Imm, InputLocation, Inst, LocationId, Module, Opcode,
    Position, Reg, text,
};

use super::source::Quotes;
use super::trace::{Action, Form, Kind, Node, Trace};

/// The position that is the tag of the first instruction.
const FIRST_TAG: usize = 1 << 31;

/// The name of the stage between two rounds of `-O2`, for each of the two.
const RENUMBERINGS: [&str; 2] = ["renumber.1", "renumber"];

/// The instruction whose tag `location` is.
pub(super) fn tagged(func: &Function, location: Option<LocationId>) -> Option<Inst> {
    let offset = func.location(location).position.offset()?;
    offset.checked_sub(FIRST_TAG).map(Inst::new)
}

/// What is known of an instruction.
#[derive(Clone, Copy)]
struct Known {
    node: Node,
    /// While this stays the same, so does its text.
    fingerprint: (Opcode, Imm, u64),
    /// Where it was after the last pass; `None` if this pass has made it.
    block: Option<Block>,
    /// The index of the last step that this pass has reported for it.
    step: Option<usize>,
    /// Whether a step has said what became of it.
    has_ended: bool,
}

/// The step that a pass has reported last. What that leaves dead is erased only after the report.
struct LastStep {
    replaced: Inst,
    made: Vec<Inst>,
    /// The instructions whose results are now defined by one that it has made.
    displaced: Vec<Inst>,
}

pub(super) struct Generic<'a> {
    pub module: &'a Module,
    pub trace: Trace,
    pub quotes: Quotes<'a>,
    name: &'a str,
    /// The row with the function's name and parameters.
    pub header: Node,
    known: IdVec<Inst, Option<Known>>,
    /// The known instructions that the last pass has left, and those that this one has made.
    alive: Vec<Inst>,
    /// The latest definition of each register, which the function forgets when it erases that.
    definitions: IdVec<Reg, Option<Inst>>,
    labels: IdVec<Block, Option<Node>>,
    /// How many blocks there were before this pass. What a split leaves in a new one has not moved.
    block_count: usize,
    last_step: Option<LastStep>,
    rounds: usize,
}

impl<'a> Generic<'a> {
    /// Starts with the stage `read`.
    pub fn new(
        module: &'a Module,
        name: &'a str,
        func: &mut Function,
        mut trace: Trace,
        quotes: Quotes<'a>,
    ) -> Self {
        let header = trace.node(Kind::Label, header_text(name, func));
        trace.link(Action::Rewrite, quotes.header, "the function and its parameters", header);
        let mut generic = Generic {
            module,
            trace,
            quotes,
            name,
            header,
            known: IdVec::default(),
            alive: Vec::new(),
            definitions: IdVec::default(),
            labels: IdVec::default(),
            block_count: 0,
            last_step: None,
            rounds: 0,
        };
        generic.end_pass("read", func);
        generic
    }

    pub fn node_of(&self, inst: Inst) -> Option<Node> {
        Some(self.known.get(inst.index()).copied()??.node)
    }

    /// `None` for a block that selection has added.
    pub fn label_of(&self, block: Block) -> Option<Node> {
        *self.labels.get(block.index())?
    }

    /// The instructions that the last pass has left.
    pub fn alive(&self) -> &[Inst] {
        &self.alive
    }

    /// Takes down a step that a pass reports.
    pub fn observe(&mut self, func: &Function, step: mir::Step) {
        self.known.grow(func.inst_count(), None);
        self.find_lost(func, step.replaced);
        let input = match step.replaced {
            Some(inst) => self.node_of(inst).unwrap_or_else(|| self.adopt(func, inst, None)),
            None => self.header,
        };
        let is_new = |&inst: &Inst| self.known[inst].is_none() && func.block_of(inst).is_some();
        let made: Vec<Inst> = step.made.map(Inst::new).filter(is_new).collect();
        let redefined = made.iter().flat_map(|&inst| func.defs(inst));
        let displaced: Vec<Inst> = redefined.filter_map(|&reg| self.definition(reg)).collect();
        let outputs: Vec<Node> = made.iter().map(|&inst| self.add(func, inst)).collect();
        let action = if outputs.is_empty() { Action::Note } else { Action::Rewrite };
        if let Some(known) = step.replaced.and_then(|inst| self.known[inst].as_mut()) {
            known.step = Some(self.trace.step_count());
        }
        self.trace.step(action, Some(input), step.reason).outputs.clone_from(&outputs);

        for (&inst, &node) in made.iter().zip(&outputs) {
            if tagged(func, func[inst].location).is_none()
                && let Some(line) = self.quotes.origin(func.location_of(inst), &mut self.trace)
            {
                self.trace.link(Action::Add, Some(line), "copied from the callee's body", node);
            }
        }
        self.last_step = step.replaced.map(|replaced| LastStep { replaced, made, displaced });
    }

    fn definition(&self, reg: Reg) -> Option<Inst> {
        *self.definitions.get(reg.index())?
    }

    /// Ends the instructions that the last step has left without a reader, apart from `spared`. One
    /// whose operands the step's instructions read directly lives on in those.
    fn find_lost(&mut self, func: &Function, spared: Option<Inst>) {
        let Some(LastStep { replaced, made, displaced }) = self.last_step.take() else { return };
        let cause = self.node_of(replaced);
        let mut readers = None;
        let mut pending = displaced;
        pending.extend(func.uses(replaced).iter().filter_map(|&reg| self.definition(reg)));
        while let Some(inst) = pending.pop() {
            let Some(known) = &mut self.known[inst] else { continue };
            let is_gone = func.block_of(inst).is_none() && func[inst].opcode != Opcode::Copy;
            if !is_gone || Some(inst) == spared || known.step.is_some() || known.has_ended {
                continue;
            }
            known.has_ended = true;
            let node = known.node;
            let readers = readers.get_or_insert_with(|| self.readers(func, &made));
            let reading = func.uses(inst).iter().filter_map(|reg| readers.get(reg));
            let mut outputs: Vec<Node> = reading.flatten().copied().collect();
            outputs.sort_unstable();
            outputs.dedup();
            let rule = if outputs.is_empty() {
                "removed with its last reader"
            } else {
                "folded into the replacement of its reader"
            };
            let step = self.trace.step(Action::Lose, Some(node), rule);
            step.see = cause;
            step.outputs = outputs;
            pending.extend(func.uses(inst).iter().filter_map(|&reg| self.definition(reg)));
        }
    }

    /// The nodes of those of `insts` that read each register, apart from copies and constants.
    fn readers(&self, func: &Function, insts: &[Inst]) -> HashMap<Reg, Vec<Node>> {
        let mut readers: HashMap<Reg, Vec<Node>> = HashMap::default();
        for &inst in insts.iter().filter(|&&inst| func[inst].opcode != Opcode::Copy) {
            for &reg in func.uses(inst).iter().filter(|&&reg| !func.is_rematerializable(reg)) {
                readers.entry(reg).or_default().extend(self.node_of(inst));
            }
        }
        readers
    }

    /// Makes a node for an instruction that has none.
    fn add(&mut self, func: &Function, inst: Inst) -> Node {
        let is_artifact = func[inst].opcode.is_artifact() && func[inst].opcode != Opcode::Copy;
        let kind = if is_artifact { Kind::Artifact } else { Kind::Instruction };
        let node = self.trace.node(kind, self.text_of(func, inst));
        self.remember(func, inst, node);
        node
    }

    fn remember(&mut self, func: &Function, inst: Inst, node: Node) {
        let fingerprint = fingerprint(func, inst);
        self.known[inst] =
            Some(Known { node, fingerprint, block: None, step: None, has_ended: false });
        self.alive.push(inst);
        self.definitions.grow(func.reg_count(), None);
        for &reg in func.defs(inst) {
            self.definitions[reg] = Some(inst);
        }
    }

    fn text_of(&self, func: &Function, inst: Inst) -> String {
        let text = text::display_inst(self.module, func, inst).to_string();
        if !text.contains('\n') {
            return text;
        }
        text.split('\n').map(str::trim).collect::<Vec<_>>().join("; ")
    }

    /// Makes a node for an instruction that no step has reported, and links it to its parent.
    /// `families` has the step of each parent that has children already.
    fn adopt(
        &mut self,
        func: &Function,
        inst: Inst,
        families: Option<&mut HashMap<Node, usize>>,
    ) -> Node {
        let (action, parent, rule) = match tagged(func, func[inst].location) {
            Some(parent) if func.block_of(parent).is_none() => {
                if let Some(known) = &mut self.known[parent] {
                    known.has_ended = true;
                }
                (Action::Rewrite, self.node_of(parent), "replaced")
            }
            Some(parent) => (Action::Add, self.node_of(parent), "the pass adds a copy or a helper"),
            None => match self.quotes.origin(func.location_of(inst), &mut self.trace) {
                Some(line) => (Action::Rewrite, Some(line), "translated to generic instructions"),
                None if func[inst].opcode == Opcode::Phi => {
                    (Action::Add, None, "a phi joins the values that reach its block")
                }
                None => (Action::Add, None, "it has no origin in the source"),
            },
        };
        let node = self.add(func, inst);
        let next = self.trace.step_count();
        let family =
            families.zip(parent).map(|(steps, parent)| *steps.entry(parent).or_insert(next));
        match family {
            Some(step) if step != next => self.trace.step_mut(step).outputs.push(node),
            _ => _ = self.trace.link(action, parent, rule, node),
        }
        if tagged(func, func[inst].location).is_none() {
            self.quotes.link_call(func, func.location_of(inst), node, &mut self.trace);
        }
        node
    }

    /// Finds what `pass` has done without reporting it, and ends its stage.
    pub fn end_pass(&mut self, pass: &'static str, func: &mut Function) {
        self.known.grow(func.inst_count(), None);
        self.find_lost(func, None);
        let mut families = HashMap::default();
        let mut is_laid_out = IdVec::filled(func.block_count(), false);
        for block in func.layout() {
            is_laid_out[block] = true;
            for inst in func.insts(block) {
                if self.known[inst].is_none() {
                    self.adopt(func, inst, Some(&mut families));
                }
            }
        }
        let mut erased = std::mem::take(&mut self.alive);
        erased.retain(|&inst| func.block_of(inst).is_none());
        let mut rows = Vec::new();
        self.list(func, &mut rows, |generic, inst| generic.update(func, inst, &is_laid_out));
        self.end_erased(pass, func, &erased, &is_laid_out);
        self.tag_new(func);
        self.trace.end_stage(pass, Form::Mir, rows);
    }

    /// Adds the function's rows to `rows`. `node_for` gives that of an instruction.
    fn list(
        &mut self,
        func: &Function,
        rows: &mut Vec<Node>,
        mut node_for: impl FnMut(&mut Self, Inst) -> Node,
    ) {
        let text = header_text(self.name, func);
        self.header = self.trace.revise(self.header, text, Action::Update, "its parameters change");
        rows.push(self.header);
        self.labels.grow(func.block_count(), None);
        for block in func.layout() {
            let label = || self.trace.node(Kind::Label, format!("{block:?}:"));
            rows.push(*self.labels[block].get_or_insert_with(label));
            for inst in func.insts(block) {
                rows.push(node_for(self, inst));
            }
        }
    }

    /// The node of an instruction that is still there, which is new if its text has changed.
    fn update(&mut self, func: &Function, inst: Inst, is_laid_out: &IdVec<Block, bool>) -> Node {
        let mut known = self.known[inst].expect("it has been adopted");
        if let (Some(from), Some(to)) = (known.block, func.block_of(inst))
            && from != to
            && is_laid_out[from]
            && to.index() < self.block_count
            && !func[inst].opcode.is_rematerializable()
            && known.step.is_none()
        {
            self.trace.step(Action::Note, Some(known.node), &format!("moved to {to:?}"));
        }
        let fingerprint = fingerprint(func, inst);
        // The attributes of a call lie outside the instruction.
        let is_call = matches!(func[inst].opcode, Opcode::Call | Opcode::Invoke);
        if fingerprint != known.fingerprint || is_call {
            let is_same_opcode = fingerprint.0 == known.fingerprint.0;
            let rule = if is_same_opcode { "its operands change" } else { "its opcode changes" };
            let text = self.text_of(func, inst);
            known.node = self.trace.revise(known.node, text, Action::Update, rule);
        }
        self.known[inst] = Some(Known { fingerprint, step: None, ..known });
        self.alive.push(inst);
        known.node
    }

    /// Gives each of the `erased` instructions a last step, unless it has one.
    fn end_erased(
        &mut self,
        pass: &str,
        func: &Function,
        erased: &[Inst],
        is_laid_out: &IdVec<Block, bool>,
    ) {
        let mut constants = None;
        for &inst in erased {
            let known = self.known[inst].expect("it was alive");
            if known.has_ended {
                continue;
            }
            if let Some(index) = known.step {
                let step = self.trace.step_mut(index);
                if step.action == Action::Note {
                    step.action = Action::Remove;
                }
                continue;
            }
            let opcode = func[inst].opcode;
            let mut see = None;
            if opcode == Opcode::Copy {
                see = func.def(func.uses(inst)[0]).and_then(|def| self.node_of(def));
            } else if opcode.is_rematerializable() && pass.contains("combine") {
                let constants = constants.get_or_insert_with(|| self.constants(func));
                see = constants.get(value_text(self.trace.text(known.node))).copied();
            }
            let has_lost_block = known.block.is_some_and(|block| !is_laid_out[block]);
            let rule = why_removed(pass, func, inst, see.is_some(), has_lost_block);
            self.trace.step(Action::Remove, Some(known.node), &rule).see = see;
        }
    }

    /// The constants that are left, by their type and value.
    fn constants(&self, func: &Function) -> HashMap<String, Node> {
        let constants = self.alive.iter().filter(|&&inst| func[inst].opcode.is_rematerializable());
        let nodes = constants.filter_map(|&inst| self.node_of(inst));
        nodes.map(|node| (value_text(self.trace.text(node)).into(), node)).collect()
    }

    /// Tags the new instructions, and notes where all are for the next pass.
    fn tag_new(&mut self, func: &mut Function) {
        self.block_count = func.block_count();
        for &inst in &self.alive {
            let known = self.known[inst].as_mut().expect("it is alive");
            if known.block.is_none() {
                let position = Position::at(FIRST_TAG + inst.index());
                let tag = func.locations.push(InputLocation { position, ..func.location_of(inst) });
                func.set_location(inst, Some(tag));
            }
            known.block = func.block_of(inst);
        }
    }

    /// Takes up `func` after it has been compacted at the end of a round.
    pub fn renumber(&mut self, func: &mut Function) {
        let mut old = std::mem::replace(&mut self.known, IdVec::filled(func.inst_count(), None));
        let were_alive = std::mem::take(&mut self.alive);
        self.definitions.clear();
        self.labels.clear();
        let mut rows = Vec::new();
        self.list(func, &mut rows, |generic, inst| {
            let original = tagged(func, func[inst].location).and_then(|it| old[it].take());
            let node = original.expect("each instruction has its own tag").node;
            let text = generic.text_of(func, inst);
            let node = generic.trace.revise(node, text, Action::Renumber, "numbered anew");
            generic.remember(func, inst, node);
            node
        });
        for dropped in were_alive.into_iter().filter_map(|inst| old[inst]) {
            self.trace.step(Action::Remove, Some(dropped.node), "removed: its slot is gone");
        }
        self.tag_new(func);
        self.trace.end_stage(RENUMBERINGS[self.rounds], Form::Mir, rows);
        self.rounds += 1;
    }

    /// Says of each instruction that the function gets no code.
    pub fn discard(&mut self) {
        let rule = "the function gets no code: nothing needs it any more";
        for index in 0..self.alive.len() {
            self.trace.step(Action::Remove, self.node_of(self.alive[index]), rule);
        }
        self.trace.end_stage("discard", Form::Mir, Vec::new());
    }
}

fn fingerprint(func: &Function, inst: Inst) -> (Opcode, Imm, u64) {
    let rest = (func.operands(inst), func.blocks_of(inst), func[inst].unlikely);
    (func[inst].opcode, func[inst].imm, FixedState::default().hash_one(rest))
}

fn header_text(name: &str, func: &Function) -> String {
    let param = |&reg: &Reg| format!("{reg:?}: {}", func.ty(reg));
    let params: Vec<String> = func.params.iter().map(param).collect();
    format!("func @{name}({})", params.join(", "))
}

/// The text of an instruction with one result, without the name of that.
fn value_text(text: &str) -> &str {
    text.split_once(':').map_or(text, |(_, rest)| rest)
}

/// Why `pass` has erased `inst` with no word about it. With `has_equal`, another has its value.
fn why_removed(
    pass: &str,
    func: &Function,
    inst: Inst,
    has_equal: bool,
    has_lost_block: bool,
) -> String {
    let rule = match func[inst].opcode {
        Opcode::Copy => {
            return format!("copy removed: its readers now read {:?}", func.uses(inst)[0]);
        }
        _ if has_equal => "removed: an equal constant serves all readers",
        Opcode::Load if pass == "mem2reg" => "removed: its readers get the value that was stored",
        Opcode::Store | Opcode::FrameIndex if pass == "mem2reg" => {
            "removed: the stack slot has become SSA values"
        }
        _ if has_lost_block => "removed with its block",
        opcode if opcode.is_artifact() => "artifact removed: nothing reads it any more",
        _ if func.has_side_effects(inst) => "removed",
        _ => "removed: nothing reads it any more",
    };
    rule.into()
}

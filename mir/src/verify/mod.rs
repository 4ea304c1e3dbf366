//! Decides whether a function is well formed. The back end compiles whatever passes.
//!
//! This file checks what spans instructions: blocks, definitions, dominance and phis. Blocks are
//! visited in reverse postorder, so a definition that dominates a use has been seen before it.
//! Only phis, switches and unreachable code need a second look.

/// Returns a fault with this message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($crate::verify::fault(format_args!($($message)*)));
        }
    };
}

mod abi;
mod immediate;
mod machine;
mod module;
mod shapes;
mod types;

pub use machine::verify_assembly_operands;
pub use module::verify_module;
pub(crate) use module::{check_data, check_symbol};
pub use shapes::Screen;

use crate::cfg::{Analyses, Cfg, Dominators};
use crate::{
    Align, Block, Diagnostic, FrameStyle, Function, Id, IdVec, Inst, Module, Opcode, Position, Reg,
    StackSlot, SymbolData, SymbolKind, Type,
};

/// A frame's slots, and the arguments that a call copies, each stay under this many bytes.
const STACK_LIMIT: u64 = 1 << 30;

/// The outcome of a check that does not know where in the source it is.
type Check = Result<(), Diagnostic>;

#[cold]
#[inline(never)]
fn fault(message: std::fmt::Arguments) -> Diagnostic {
    Diagnostic::new(Position::NONE, message.to_string())
}

#[cold]
fn locate(func: &Function, inst: Inst, fault: Diagnostic) -> Diagnostic {
    func.diagnostic(func[inst].location, format!("{}: {fault}", func[inst].opcode.name()))
}

#[cold]
fn undominated(func: &Function, reg: Reg, index: usize) -> Diagnostic {
    match func.def(reg) {
        Some(_) => {
            fault(format_args!("operand {} is not defined on every path to here", index + 1))
        }
        None => fault(format_args!("operand {} is never defined", index + 1)),
    }
}

#[cold]
fn defined_twice(reg: Reg) -> Diagnostic {
    fault(format_args!("{reg:?} is defined twice"))
}

#[inline]
fn needs_second_look(opcode: Opcode) -> bool {
    use Opcode::{BlockAddr, Invoke, LandingPad, Phi, Switch};
    matches!(opcode, Phi | Switch | Invoke | LandingPad | BlockAddr)
}

/// Checks that the slots of a function fit in a frame.
pub fn check_slots(slots: &[StackSlot]) -> Result<(), Diagnostic> {
    let sizes = slots.iter().map(|slot| u64::from(slot.size) + slot.align.bytes() - 1);
    ensure!(sizes.sum::<u64>() < STACK_LIMIT, "the stack slots take 1 GiB or more");
    for root in slots.iter().filter(|slot| slot.is_root) {
        let is_aligned = (Align::natural(Type::P0)..=Align::STACK).contains(&root.align);
        let holds_words = root.size > 0 && root.size.is_multiple_of(Type::P0.bytes());
        ensure!(
            is_aligned && holds_words,
            "a root holds whole pointers, and is aligned to 8 or 16"
        );
    }
    Ok(())
}

/// How far through the pipeline a function is.
#[derive(Clone, Copy)]
pub enum Stage<'a> {
    /// Input to the back end.
    Generic,
    /// The same, and the verifier lists the [suspects](Verifier::suspects).
    Screened(Screen<'a>),
    /// Between two steps of a pass: types may exceed the limits, and cases need not be constants.
    Intermediate,
    /// Legalized: no `COPY` is left, use counts are true, and each instruction passes the test.
    Legal(&'a dyn Fn(&Function, Inst) -> bool),
}

/// The function under test.
#[derive(Clone, Copy)]
struct Subject<'a> {
    module: &'a Module,
    func: &'a Function,
    /// Whether the function is input to the back end.
    is_input: bool,
    screen: Option<Screen<'a>>,
}

/// Its control flow, once the blocks are known to be sound.
#[derive(Clone, Copy)]
struct Flow<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
}

/// The blocks in which a value can be used: a range of the dominator tree's preorder.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Scope {
    start: u32,
    len: u32,
}

impl Scope {
    /// That of a register whose definition has not been seen. An unreachable block's is another.
    const UNDEFINED: Scope = Scope { start: 0, len: 0 };
    const EVERYWHERE: Scope = Scope { start: 0, len: u32::MAX };

    /// The blocks that `block` dominates, of which it is the first.
    #[inline]
    fn of(dominators: &Dominators, block: Block) -> Scope {
        let subtree = dominators.subtree(block);
        Scope { start: subtree.start, len: subtree.end - subtree.start }
    }

    #[inline]
    fn contains(self, inner: Scope) -> bool {
        inner.start.wrapping_sub(self.start) < self.len
    }
}

/// Checks functions, with buffers that it reuses from one to the next.
#[derive(Debug, Default)]
pub struct Verifier {
    shapes: shapes::Shapes,
    suspects: Vec<Inst>,
    in_layout: IdVec<Block, bool>,
    scopes: IdVec<Reg, Scope>,
    /// The instructions to check once all definitions have been seen.
    postponed: Vec<(Block, Inst)>,
    /// The predecessors that the current phi has not named yet.
    unnamed: IdVec<Block, bool>,
    /// The constants of the current switch, each with its lowest word.
    cases: Vec<(u64, Inst)>,
    use_counts: IdVec<Reg, u32>,
}

impl Verifier {
    /// Finds a fault of `func`, if it has one. A fault of no instruction has no position.
    pub fn verify(&mut self, module: &Module, func: &Function, stage: Stage) -> Check {
        self.verify_with(module, func, stage, &mut Analyses::default())
    }

    /// The same with a cache of analyses, from which the next pass can then take them.
    pub fn verify_with(
        &mut self,
        module: &Module,
        func: &Function,
        stage: Stage,
        analyses: &mut Analyses,
    ) -> Check {
        let screen = match stage {
            Stage::Screened(screen) => Some(screen),
            _ => None,
        };
        let is_input = matches!(stage, Stage::Generic | Stage::Screened(_));
        let subject = &Subject { module, func, is_input, screen };
        self.shapes.begin(subject);
        self.suspects.clear();
        self.check_blocks(func)?;
        self.check_header(subject)?;
        let (cfg, dominators) = analyses.dominators(func);
        let flow = Flow { func, cfg, dominators };
        self.postponed.clear();
        let has_unreachable = cfg.reverse_postorder().len() < func.block_count();
        let unreachable =
            func.layout().take_while(|_| has_unreachable).filter(|&block| !cfg.is_reachable(block));
        for block in cfg.reverse_postorder().iter().copied().chain(unreachable) {
            self.check_block(subject, func, dominators, block)?;
        }
        for index in 0..self.postponed.len() {
            let (block, inst) = self.postponed[index];
            self.check_postponed(flow, block, inst, stage)
                .map_err(|fault| locate(func, inst, fault))?;
        }
        match stage {
            Stage::Legal(is_legal) => self.check_legal(func, is_legal),
            _ => Ok(()),
        }
    }

    /// After [`Stage::Screened`], the instructions that fail the screen or have an unused result, in
    /// any order.
    pub fn suspects(&mut self) -> &mut [Inst] {
        &mut self.suspects
    }

    /// Checks all that the control-flow graph relies on.
    fn check_blocks(&mut self, func: &Function) -> Check {
        ensure!(func.layout().next().is_some(), "a function needs a block");
        self.in_layout.reset(func.block_count(), false);
        self.unnamed.reset(func.block_count(), false);
        for block in func.layout() {
            ensure!(block.index() < func.block_count(), "{block:?} does not exist");
            ensure!(!self.in_layout[block], "{block:?} is laid out twice");
            self.in_layout[block] = true;
        }
        for block in func.layout() {
            let last = func.last_inst(block);
            let last = last.ok_or_else(|| fault(format_args!("{block:?} is empty")))?;
            self.check_terminator(func, last).map_err(|fault| locate(func, last, fault))?;
        }
        Ok(())
    }

    fn check_terminator(&self, func: &Function, inst: Inst) -> Check {
        ensure!(func[inst].opcode.is_terminator(), "the block ends here, without a terminator");
        let has_two = func[inst].opcode != Opcode::Invoke || func.blocks_of(inst).len() == 2;
        ensure!(has_two, "the number of blocks must be 2");
        func.blocks_of(inst).iter().try_for_each(|&target| self.check_target(target))
    }

    fn check_target(&self, block: Block) -> Check {
        ensure!(self.in_layout.get(block.index()) == Some(&true), "{block:?} is not laid out");
        ensure!(block.index() != 0, "nothing may branch to the entry block or take its address");
        Ok(())
    }

    /// Checks the parameters, the stack slots and the labels.
    fn check_header(&mut self, &Subject { module, func, is_input, .. }: &Subject) -> Check {
        abi::check_signature(&func.signature, is_input)?;
        let params = &func.signature.params;
        ensure!(func.params.len() == params.len(), "each parameter needs one register");
        self.scopes.reset(func.reg_count(), Scope::UNDEFINED);
        for (&reg, param) in func.params.iter().zip(params) {
            ensure!(func.ty(reg) == param.ty, "{reg:?} differs from its type in the signature");
            let is_new = self.define(reg, Scope::EVERYWHERE);
            ensure!(is_new, "{reg:?} stands for two parameters");
        }
        for &reg in &func.no_alias {
            let is_pointer = self.scopes[reg] != Scope::UNDEFINED && func.ty(reg) == Type::P0;
            ensure!(is_pointer, "only a parameter that is a pointer can be `no_alias`");
        }
        check_slots(&func.slots)?;
        if is_input && func.frame == Some(FrameStyle::Naked) {
            use Opcode::{
                Constant, GlobalValue, InlineAsm, PtrAdd, TargetEffect, TargetOp, Unreachable,
            };
            let is_bare = |inst: Inst| {
                matches!(
                    func[inst].opcode,
                    InlineAsm
                        | TargetOp
                        | TargetEffect
                        | Constant
                        | GlobalValue
                        | PtrAdd
                        | Unreachable
                )
            };
            ensure!(func.insts(func.entry()).all(is_bare), "a naked function holds only assembly");
        }
        for symbol in func.exceptions.types.iter().chain([&func.exceptions.personality]).flatten() {
            let is_plain = |symbol: &SymbolData| symbol.thread_local.is_none();
            let exists = module.symbols.get(symbol.index()).is_some_and(is_plain);
            ensure!(exists, "{symbol:?} is no personality and no exception type");
        }
        for &(symbol, block) in &func.labels {
            let kind = module.symbols.get(symbol.index()).map(|symbol| &symbol.kind);
            ensure!(kind == Some(&SymbolKind::Label), "{symbol:?} is no label");
            self.check_target(block)?;
        }
        let mut labels: Vec<_> = func.labels.iter().map(|&(symbol, _)| symbol).collect();
        labels.sort_unstable();
        ensure!(labels.is_sorted_by(|a, b| a < b), "a label stands for two blocks");
        Ok(())
    }

    /// Says whether `reg` had no definition yet.
    #[inline]
    fn define(&mut self, reg: Reg, scope: Scope) -> bool {
        std::mem::replace(&mut self.scopes[reg], scope) == Scope::UNDEFINED
    }

    /// `func` is the subject's. As a parameter of its own, it is known not to change meanwhile.
    #[inline(never)]
    fn check_block(
        &mut self,
        subject: &Subject,
        func: &Function,
        dominators: &Dominators,
        block: Block,
    ) -> Check {
        let here = Scope::of(dominators, block);
        let is_reachable = here.len > 0;
        for inst in func.insts(block) {
            let located = |fault| locate(func, inst, fault);
            let data = &func[inst];
            let mut is_cleared = self.shapes.check(subject, func, inst).map_err(located)?;
            if data.opcode.is_terminator() && func.next_inst(inst).is_some() {
                let message =
                    format_args!("a terminator must be the last instruction of its block");
                return Err(located(fault(message)));
            }
            let mut scope = here;
            let mut uses = func.uses(inst);
            if !is_reachable || needs_second_look(data.opcode) {
                self.postponed.push((block, inst));
                if !is_reachable || data.opcode == Opcode::Phi {
                    uses = &[];
                }
                // The results of an invoke exist only where it returns.
                if data.opcode == Opcode::Invoke {
                    scope = Scope::of(dominators, func.blocks_of(inst)[0]);
                }
            }
            if let Some(index) = uses.iter().position(|&reg| !self.scopes[reg].contains(here)) {
                return Err(located(undominated(func, uses[index], index)));
            }
            for &reg in func.defs(inst) {
                if !self.define(reg, scope) || func.def(reg) != Some(inst) {
                    return Err(located(defined_twice(reg)));
                }
                is_cleared &= func.use_count(reg) > 0;
            }
            if !is_cleared && subject.screen.is_some() {
                self.suspects.push(inst);
            }
        }
        Ok(())
    }

    fn check_postponed(&mut self, flow: Flow, block: Block, inst: Inst, stage: Stage) -> Check {
        let func = flow.func;
        for (index, &reg) in func.uses(inst).iter().enumerate() {
            ensure!(self.scopes[reg] != Scope::UNDEFINED, "operand {} is never defined", index + 1);
        }
        match func[inst].opcode {
            Opcode::Phi => self.check_phi(flow, block, inst),
            Opcode::BlockAddr => self.check_target(func.blocks_of(inst)[0]),
            Opcode::Invoke => check_invoke(flow, inst),
            Opcode::LandingPad => check_landing_pad(flow, block),
            Opcode::Switch if !matches!(stage, Stage::Intermediate) => self.check_cases(func, inst),
            _ => Ok(()),
        }
    }

    fn check_phi(&mut self, flow: Flow, block: Block, phi: Inst) -> Check {
        let func = flow.func;
        ensure!(block != func.entry(), "the entry block can have no phi");
        let is_first = func.prev_inst(phi).is_none_or(|prev| func[prev].opcode == Opcode::Phi);
        ensure!(is_first, "phis must come first in their block");
        let sources = func.blocks_of(phi);
        let predecessors = flow.cfg.predecessors(block);
        ensure!(
            sources.len() == predecessors.len(),
            "expected one entry for each predecessor: {}, not {}",
            predecessors.len(),
            sources.len()
        );
        for &predecessor in predecessors {
            self.unnamed[predecessor] = true;
        }
        for (index, (&source, &reg)) in sources.iter().zip(func.uses(phi)).enumerate() {
            let is_expected = self.unnamed.get_mut(source.index()).is_some_and(std::mem::take);
            ensure!(is_expected, "entry {} repeats a block or names no predecessor", index + 1);
            let edge = Scope::of(flow.dominators, source);
            if edge.len > 0 && !self.scopes[reg].contains(edge) {
                return Err(undominated(func, reg, index));
            }
        }
        Ok(())
    }

    fn check_cases(&mut self, func: &Function, switch: Inst) -> Check {
        self.cases.clear();
        for (index, &case) in func.uses(switch).iter().enumerate().skip(1) {
            let constant = func.def_if(case, Opcode::Constant);
            ensure!(constant.is_some(), "case {index} is no G_CONSTANT");
            self.cases.extend(constant.map(|inst| (func.constant_word(inst, 0), inst)));
        }
        let words = func.types(switch)[0].bits().div_ceil(64);
        let high = |inst| (1..words).map(move |index| func.constant_word(inst, index));
        let order = |&(low, case): &(u64, Inst), &(other_low, other): &(u64, Inst)| {
            low.cmp(&other_low).then_with(|| high(case).cmp(high(other)))
        };
        self.cases.sort_unstable_by(order);
        ensure!(self.cases.is_sorted_by(|a, b| order(a, b).is_lt()), "two cases are equal");
        Ok(())
    }

    fn check_legal(
        &mut self,
        func: &Function,
        is_legal: &dyn Fn(&Function, Inst) -> bool,
    ) -> Check {
        self.use_counts.reset(func.reg_count(), 0);
        for inst in func.layout().flat_map(|block| func.insts(block)) {
            if func[inst].opcode == Opcode::Copy || !is_legal(func, inst) {
                let [first, second] = func.types(inst);
                let fault = fault(format_args!("not legal for the types {first} and {second}"));
                return Err(locate(func, inst, fault));
            }
            for &reg in func.uses(inst) {
                self.use_counts[reg] += 1;
            }
        }
        for (reg, &count) in self.use_counts.enumerate() {
            let recorded = func.use_count(reg);
            ensure!(recorded == count, "the use count of {reg:?} is {recorded}, not {count}");
        }
        Ok(())
    }
}

fn check_invoke(flow: Flow, invoke: Inst) -> Check {
    let func = flow.func;
    let normal = func.blocks_of(invoke)[0];
    let unwind = func.blocks_of(invoke)[1];
    let is_own = flow.cfg.predecessors(normal).len() == 1 && func.phis(normal).next().is_none();
    ensure!(is_own, "the block that it returns to can have no phi and no other predecessor");
    ensure!(func.landing_pad(unwind).is_some(), "it must unwind to a G_LANDINGPAD");
    ensure!(func.call(invoke).tail.is_none(), "it cannot be a tail call");
    Ok(())
}

fn check_landing_pad(Flow { func, cfg, .. }: Flow, block: Block) -> Check {
    let unwinds_here = |&source: &Block| {
        let invoke = func.terminator_if(source, Opcode::Invoke);
        invoke.is_some_and(|invoke| func.blocks_of(invoke)[0] != block)
    };
    let is_unwound_to = cfg.predecessors(block).iter().all(unwinds_here);
    ensure!(is_unwound_to && block != func.entry(), "only unwinding may lead here");
    Ok(())
}

//! Machine IR: a function as blocks of the target's own instructions.
//!
//! Selection makes it in SSA form, with virtual registers. Allocation replaces those by physical
//! ones, and adds moves, spills and reloads as instructions like any other. The [late](crate::late)
//! passes then improve it, and it can be [printed](mod@print) after each of these steps.
//!
//! Ops never move. A block lists its ops by index, so a pass changes only that list.

mod operands;
mod print;

use legato_emit::ConstantPool;
use legato_mir::cfg::Analyses;
use legato_mir::{Block, Function, Id, IdVec, List, LocationId, Slot};
use legato_regalloc::{self as regalloc, Clobbers};

pub(crate) use legato_regalloc::Block as MachineBlock;
pub(crate) use operands::VirtualRegister;
pub use print::Names;

use crate::control_flow::ControlFlow;
use crate::debug::Views;
use crate::select::assembly::Statement;
use crate::{Exit, Frame, Register, Role, Target};

legato_mir::id!(
    /// An op of a machine function.
    pub OpId, "op."
);
legato_mir::id!(
    /// What a convention asks of one op.
    pub(crate) ConstraintsId, "constraints."
);

/// An instruction `I` of the target, with what shared code must know of it; or one that all targets have.
#[derive(Clone, Copy)]
// A tag of its own is faster to match than one that hides in the tag of `I`.
#[repr(u8)]
pub(crate) enum Kind<I> {
    Target(I),
    /// Makes a constant or an address from nothing, and so can be rematerialized anywhere.
    Constant(I),
    /// Ends a block with any branch but a plain jump.
    Branch(I),
    Call(I),
    /// A call that ends its block. What it writes is there at the start of both successors, each of
    /// which has no other predecessor.
    Invoke(I),
    /// Defines the parameters that arrive in registers. It takes no code.
    Entry,
    /// Defines a register and leaves it as it is. It takes no code.
    Undefined(Register),
    /// Builds the frame, in a function whose entry does not. It is the first op of its block.
    Prologue,
    Jump,
    /// Leaves the function, by a jump to the callee if it has one.
    Return(Exit),
    /// Ends a block whose end is never reached.
    Unreachable {
        traps: bool,
    },
    /// What a late pass leaves of an op that it removes.
    Removed,
}

#[derive(Clone, Copy)]
pub(crate) struct Op<I> {
    pub kind: Kind<I>,
    pub constraints: Option<ConstraintsId>,
    pub location: Option<LocationId>,
}

/// An operand that a calling convention or inline assembly pins to a physical register.
pub(crate) type Pin = (Register, Role);

/// What an op does to registers beside what its instruction shows to [`Target::visit`].
#[derive(Clone, Copy)]
pub(crate) struct Constraints {
    pub pins: List<Pin>,
    /// Only for a call.
    pub clobbers: Clobbers,
    /// Whether a pin is a vector that is wider than the narrowest register.
    pub reads_wide: bool,
    pub writes_wide: bool,
}

/// What a language's runtime is told of an op.
#[derive(Clone, Copy)]
pub(crate) enum Site {
    /// It may trap with this code.
    Trap(u16),
    /// It is a call, during which these roots are live.
    Safepoint(List<Slot>),
}

#[derive(Clone, Copy)]
pub(crate) struct BlockData {
    /// The block of MIR that it was selected from.
    pub source: Block,
    pub code: List<OpId>,
    /// Where its last op may lead, in the order of the source's terminator.
    pub targets: List<MachineBlock>,
    /// The block whose code lies at its address: itself, unless branch folding has removed it.
    pub destination: MachineBlock,
    /// Whether a hot loop starts here, so that padding before it pays.
    pub is_aligned: bool,
    /// Whether the second of its two targets is the likelier, which should then take no extra jump.
    pub favors_second: bool,
    /// Whether the frame stands at its end. Only shrink-wrapping leaves a block without.
    pub has_frame: bool,
}

pub(crate) struct MachineFunction<T: Target> {
    pub frame: Frame,
    pub blocks: IdVec<MachineBlock, BlockData>,
    /// The blocks that have code, in the order in which they lie in memory. The entry is the first.
    pub layout: Vec<MachineBlock>,
    pub ops: IdVec<OpId, Op<T::Inst>>,
    /// The allocator's view: virtual registers, phis and operands. Its ops are those of `code`, until
    /// [`MachineFunction::is_allocated`].
    pub graph: regalloc::Function,
    pub is_allocated: bool,
    pub assembly: Vec<Statement>,
    pub constants: ConstantPool,
    pub constraints: IdVec<ConstraintsId, Constraints>,
    /// In order of the ops.
    pub sites: Vec<(OpId, Site)>,
    pub views: Views,
    /// The pools of the lists above.
    pub roots: Vec<Slot>,
    pub code: Vec<OpId>,
    pub targets: Vec<MachineBlock>,
    pub pins: Vec<Pin>,
    /// `None` for a block that is never reached.
    pub selected_as: IdVec<Block, Option<MachineBlock>>,
}

impl<T: Target> Default for MachineFunction<T> {
    fn default() -> Self {
        MachineFunction {
            frame: Frame::default(),
            blocks: IdVec::default(),
            layout: Vec::new(),
            ops: IdVec::default(),
            graph: regalloc::Function::default(),
            is_allocated: false,
            assembly: Vec::new(),
            constants: ConstantPool::default(),
            constraints: IdVec::default(),
            sites: Vec::new(),
            views: Views::default(),
            roots: Vec::new(),
            code: Vec::new(),
            targets: Vec::new(),
            pins: Vec::new(),
            selected_as: IdVec::default(),
        }
    }
}

impl<T: Target> MachineFunction<T> {
    /// Takes on the blocks and edges of `func`, with no instructions.
    pub fn reset(&mut self, func: &Function, control_flow: &ControlFlow) {
        self.ops.clear();
        self.is_allocated = false;
        self.assembly.clear();
        self.constants.clear();
        self.constraints.clear();
        self.sites.clear();
        self.views.clear();
        self.roots.clear();
        self.code.clear();
        self.pins.clear();

        let order = &control_flow.order;
        self.selected_as.reset(func.block_count(), None);
        self.layout.clear();
        for (index, &source) in order.iter().enumerate() {
            self.selected_as[source] = Some(MachineBlock::new(index));
            self.layout.push(MachineBlock::new(index));
        }
        let block_of = |source| self.selected_as[source].expect("the block is reachable");
        self.blocks.clear();
        self.targets.clear();
        for (&source, &block) in order.iter().zip(&self.layout) {
            let start = self.targets.len();
            for &target in func.successors(source) {
                self.targets.push(block_of(target));
            }
            self.blocks.push(BlockData {
                source,
                code: List::EMPTY,
                targets: List::since(&self.targets, start),
                destination: block,
                is_aligned: false,
                favors_second: false,
                has_frame: true,
            });
        }
        self.graph.reset(self.blocks.iter().map(|block| &self.targets[block.targets.range()]));
        self.graph.returns_twice = func.returns_twice;
    }

    /// Gives the allocator's view the loops and the frequencies of `func`.
    pub fn set_profile(
        &mut self,
        func: &Function,
        control_flow: &ControlFlow,
        analyses: &mut Analyses,
    ) {
        let block_of = |source| self.selected_as[source].expect("the block is reachable");
        self.graph.set_profile(&control_flow.order, block_of, analyses.frequencies(func));
    }

    #[inline]
    pub fn block_of(&self, source: Block) -> MachineBlock {
        self.selected_as[source].expect("the block is reachable")
    }

    /// The block whose code runs when control goes to `source`.
    #[inline]
    pub fn destination_of(&self, source: Block) -> MachineBlock {
        self.blocks[self.block_of(source)].destination
    }

    #[inline]
    pub fn code_of(&self, block: MachineBlock) -> &[OpId] {
        &self.code[self.blocks[block].code.range()]
    }

    #[inline]
    pub fn targets_of(&self, block: MachineBlock) -> &[MachineBlock] {
        &self.targets[self.blocks[block].targets.range()]
    }

    /// The op that ends `block`.
    #[inline]
    pub fn terminator(&self, block: MachineBlock) -> &Kind<T::Inst> {
        &self.ops[self.code[self.blocks[block].code.range().end - 1]].kind
    }

    pub fn site_of(&self, op: OpId) -> Option<Site> {
        let index = self.sites.binary_search_by_key(&op, |&(op, _)| op).ok()?;
        Some(self.sites[index].1)
    }

    pub fn pins_of(&self, op: &Op<T::Inst>) -> &[Pin] {
        op.constraints.map_or(&[], |id| &self.pins[self.constraints[id].pins.range()])
    }
}

//! A function of machine instructions, with the operands of each listed for the allocator.

use legato_mir::{Block, Callee, Function, Id, IdVec, List, LocationId};
use legato_regalloc::{self as regalloc, Clobbers, OpKind};

use crate::control_flow::ControlFlow;
use crate::select::assembly::Statement;
use crate::{Address, Bank, Frame, Operands, Register, RegisterSet, Role, Target};

#[derive(Clone, Copy)]
pub(crate) enum Kind<I> {
    Target(I),
    /// Makes a constant or an address from nothing, and so can be repeated anywhere.
    Constant(I),
    /// Ends a block with any branch but a plain jump.
    Branch(I),
    Call(I),
    /// A call that ends its block. What it writes is there at the start of both successors, each of
    /// which has no other predecessor.
    Invoke(I),
    /// Defines the parameters that arrive in registers.
    Entry,
    /// Defines a register and leaves it as it is.
    Undefined(Register),
    Jump,
    /// Leaves the function, by a jump to the callee if it has one.
    Return(Option<Callee>),
    /// Ends a block whose end is never reached.
    Unreachable {
        traps: bool,
    },
}

/// An operand that the calling convention gives to an instruction, beside its own.
pub(crate) type Pin = (Register, Role);

#[derive(Clone, Copy)]
pub(crate) struct Op<I> {
    pub kind: Kind<I>,
    pub pins: List<Pin>,
    /// For a call, an index into [`MachineFunction::call_clobbers`].
    pub clobbers: u32,
    pub location: Option<LocationId>,
}

/// A virtual register as selection made it.
#[derive(Clone, Copy)]
pub(crate) struct VirtualRegister {
    /// Itself, or the register that it is an alias of.
    pub value: Register,
    /// How many bytes matter to the instructions that read it.
    pub bytes: u8,
}

pub(crate) struct MachineFunction<T: Target> {
    pub frame: Frame,
    /// The blocks, the virtual registers, and the operands of each op.
    pub graph: regalloc::Function,
    /// The block of MIR that each block stands for.
    pub sources: IdVec<regalloc::Block, Block>,
    /// `None` for a block that is never reached.
    pub blocks: IdVec<Block, Option<regalloc::Block>>,
    pub ops: Vec<Op<T::Inst>>,
    pub call_clobbers: Vec<Clobbers>,
    pub assembly: Vec<Statement>,
}

impl<T: Target> Default for MachineFunction<T> {
    fn default() -> Self {
        MachineFunction {
            frame: Frame::default(),
            graph: regalloc::Function::default(),
            sources: IdVec::default(),
            blocks: IdVec::default(),
            ops: Vec::new(),
            call_clobbers: Vec::new(),
            assembly: Vec::new(),
        }
    }
}

impl<T: Target> MachineFunction<T> {
    /// Takes on the blocks and edges of `func`, with no instructions.
    pub fn reset(&mut self, func: &Function, control_flow: &ControlFlow) {
        self.frame.reset();
        self.frame.callee_saved = T::REGISTERS.preserved;
        self.graph.clear();
        self.graph.returns_twice = func.returns_twice;
        self.ops.clear();
        self.call_clobbers.clear();
        self.assembly.clear();
        self.sources.clear();
        self.blocks.reset(func.block_count(), None);
        for &source in &control_flow.order {
            self.blocks[source] = Some(self.sources.push(source));
        }
        for &source in &control_flow.order {
            let successors = func.successors(source).iter();
            self.graph.add_block(successors.filter_map(|&target| self.blocks[target]));
        }
        for &source in &control_flow.order {
            if let &[first, second] = func.successors(source)
                && first != second
            {
                for (index, target) in [first, second].into_iter().enumerate() {
                    let target = self.block_of(target);
                    self.graph.blocks[target].is_unlikely = func.is_unlikely(source, index);
                }
            }
        }
        self.graph.find_predecessors();
    }

    #[inline]
    pub fn block_of(&self, source: Block) -> regalloc::Block {
        self.blocks[source].expect("the block is reachable")
    }

    /// Lists the operands of all ops. `op_counts` has the number of ops of each block, and `registers`
    /// what selection knows of each virtual register. A value gets the largest class that it is read as.
    pub fn collect_operands(
        &mut self,
        op_counts: &[u32],
        pins: &[Pin],
        registers: &[VirtualRegister],
    ) {
        for index in 0..self.graph.phi_values.len() {
            let VirtualRegister { value, bytes } = registers[self.graph.phi_values[index].index()];
            self.graph.phi_values[index] = value;
            self.graph.widen(value, bytes);
        }
        let mut ops = self.ops.iter();
        for (index, &count) in op_counts.iter().enumerate() {
            for op in ops.by_ref().take(count as usize) {
                let mut collector =
                    Collector { graph: &mut self.graph, registers, clobbered: RegisterSet::EMPTY };
                match op.kind {
                    Kind::Target(mut inst) | Kind::Constant(mut inst) | Kind::Branch(mut inst) => {
                        T::visit(&mut inst, &mut collector)
                    }
                    Kind::Undefined(mut register) => collector.write(&mut register),
                    _ => {}
                }
                for &(mut register, role) in &pins[op.pins.range()] {
                    collector.operand(&mut register, role);
                }
                let clobbered = collector.clobbered;
                let kind = op.kind.for_allocator();
                self.graph.add_op(kind);
                if kind == OpKind::Call {
                    self.graph.set_clobbers(self.call_clobbers[op.clobbers as usize]);
                } else if !clobbered.is_empty() {
                    self.graph.set_clobbers(Clobbers::of(clobbered));
                }
            }
            self.graph.end_block(regalloc::Block::new(index));
        }
    }
}

impl<I> Kind<I> {
    #[inline]
    fn for_allocator(&self) -> OpKind {
        match self {
            Kind::Target(_) => OpKind::Normal,
            Kind::Constant(_) | Kind::Undefined(_) => OpKind::Constant,
            Kind::Branch(_) => OpKind::Branch,
            Kind::Call(_) | Kind::Invoke(_) => OpKind::Call,
            Kind::Entry => OpKind::Entry,
            Kind::Jump => OpKind::Jump,
            Kind::Return(_) => OpKind::Return,
            Kind::Unreachable { .. } => OpKind::Unreachable,
        }
    }
}

struct Collector<'a> {
    graph: &'a mut regalloc::Function,
    registers: &'a [VirtualRegister],
    clobbered: RegisterSet,
}

impl Operands for Collector<'_> {
    #[inline(always)]
    fn operand(&mut self, register: &mut Register, role: Role) {
        if !register.is_virtual() {
            return;
        }
        let VirtualRegister { value, bytes } = self.registers[register.index()];
        self.graph.add_operand(value, role);
        if value.bank() == Bank::Vector && !role.is_output() {
            self.graph.widen(value, bytes);
        }
    }

    #[inline]
    fn read_anywhere(&mut self, register: &mut Register) -> Option<Address> {
        self.operand(register, Role::ReadAnywhere);
        None
    }

    #[inline]
    fn clobber(&mut self, register: Register) {
        self.clobbered = self.clobbered.with(register);
    }
}

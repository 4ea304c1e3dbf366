//! A function of machine instructions, with the operands of each listed for the allocator.

use std::ops::Range;

use legato_mir::{Block, Callee, Function, IdVec, List, Position, Type};
use regalloc2 as ra;

use crate::control_flow::ControlFlow;
use crate::select::assembly::Statement;
use crate::{Address, Frame, Operands, Register, RegisterSet, Role, Target};

#[derive(Clone, Copy)]
pub(crate) enum Kind<I> {
    Target(I),
    /// Makes a constant or an address from nothing, and so can be repeated anywhere.
    Constant(I),
    /// Ends a block with any branch but a plain jump.
    Branch(I),
    /// Destroys the registers that calls do.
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
    pub position: Position,
}

/// A [`Role`], without its physical register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Constraint {
    Read,
    ReadLate,
    Anywhere,
    /// Read, and overwritten by the next operand.
    Tied,
    ReadFrom,
    Write,
    WriteEarly,
    Overwrite,
    WriteTo,
}

impl Constraint {
    /// Whether it is read from a place that the allocator chooses.
    #[inline]
    pub fn is_free_input(self) -> bool {
        use Constraint::*;
        matches!(self, Read | ReadLate | Anywhere | Tied)
    }

    pub fn is_output(self) -> bool {
        use Constraint::*;
        matches!(self, Write | WriteEarly | Overwrite | WriteTo)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Operand {
    pub value: Register,
    pub constraint: Constraint,
    /// Only for [`Constraint::ReadFrom`] and [`Constraint::WriteTo`].
    pub fixed: Register,
}

/// What an op does to registers.
#[derive(Clone, Copy)]
pub(crate) struct Effect {
    pub operands: List<Operand>,
    /// What it destroys beside its outputs.
    pub clobbers: RegisterSet,
    /// Whether it names no physical register and has no late input.
    pub is_plain: bool,
    pub is_call: bool,
    pub is_constant: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct MachineBlock {
    pub source: Block,
    /// Whether the one edge that leads here is known to be hardly ever taken.
    pub is_unlikely: bool,
    pub ops: ra::InstRange,
    pub successors: List<ra::Block>,
    pub predecessors: List<ra::Block>,
    /// The values of its phis.
    pub params: List<Register>,
    /// What its jump gives to its successor's phis.
    pub arguments: List<Register>,
}

pub(crate) struct MachineFunction<T: Target> {
    pub frame: Frame,
    /// In layout order.
    pub blocks: Vec<MachineBlock>,
    pub block_of: IdVec<Block, ra::Block>,
    pub ops: Vec<Op<T::Inst>>,
    /// All virtual registers.
    pub registers: Vec<Register>,
    /// What a call destroys. It spares the registers that are preserved in part, as long as no
    /// value needs more than their low 64 bits.
    pub call_clobbers: RegisterSet,
    /// The vector registers that stand for values of MIR, and whether 64 bits are enough for each.
    pub vector_values: Vec<(Register, bool)>,
    pub values: Vec<Register>,
    pub assembly: Vec<Statement>,
    /// Whether it calls a function such as `setjmp`, which may bring back a value that was dead.
    pub returns_twice: bool,
    /// One for each op.
    pub effects: Vec<Effect>,
    pub operands: Vec<Operand>,
    edges: Vec<ra::Block>,
    /// Each edge as its target and its source.
    reversed_edges: Vec<(ra::Block, ra::Block)>,
}

impl<T: Target> Default for MachineFunction<T> {
    fn default() -> Self {
        MachineFunction {
            frame: Frame::default(),
            blocks: Vec::new(),
            block_of: IdVec::default(),
            ops: Vec::new(),
            registers: Vec::new(),
            call_clobbers: RegisterSet::EMPTY,
            vector_values: Vec::new(),
            values: Vec::new(),
            assembly: Vec::new(),
            returns_twice: false,
            effects: Vec::new(),
            operands: Vec::new(),
            edges: Vec::new(),
            reversed_edges: Vec::new(),
        }
    }
}

impl<T: Target> MachineFunction<T> {
    /// Takes on the blocks and edges of `func`, with no instructions.
    pub fn reset(&mut self, func: &Function, control_flow: &ControlFlow) {
        self.frame.reset();
        self.call_clobbers = T::REGISTERS.clobbered - T::REGISTERS.preserved;
        self.vector_values.clear();
        self.returns_twice = func.returns_twice;
        self.ops.clear();
        self.values.clear();
        self.assembly.clear();
        self.edges.clear();
        self.blocks.clear();
        self.reversed_edges.clear();
        self.block_of.reset(func.block_count(), ra::Block::invalid());
        for (index, &block) in control_flow.order.iter().enumerate() {
            self.block_of[block] = ra::Block::new(index);
        }
        for &source in &control_flow.order {
            let start = self.edges.len();
            self.edges.extend(func.successors(source).iter().map(|&target| self.block_of[target]));
            dedup_tail(&mut self.edges, start);
            let reversed =
                self.edges[start..].iter().map(|&target| (target, self.block_of[source]));
            self.reversed_edges.extend(reversed);
            self.blocks.push(MachineBlock {
                source,
                is_unlikely: false,
                ops: ra::InstRange::new(ra::Inst::new(0), ra::Inst::new(0)),
                successors: List::since(&self.edges, start),
                predecessors: List::EMPTY,
                params: List::EMPTY,
                arguments: List::EMPTY,
            });
        }
        for &source in &control_flow.order {
            if let &[first, second] = func.successors(source)
                && first != second
            {
                for (index, target) in [first, second].into_iter().enumerate() {
                    let is_unlikely = func.is_unlikely(source, index);
                    self.blocks[self.block_of[target].index()].is_unlikely = is_unlikely;
                }
            }
        }
        self.reversed_edges.sort_unstable();
        for edges in self.reversed_edges.chunk_by(|first, second| first.0 == second.0) {
            let sources = edges.iter().map(|&(_, source)| source);
            self.blocks[edges[0].0.index()].predecessors = List::new(&mut self.edges, sources);
        }
    }

    /// Notes that a register of the vector bank holds a value of type `ty`.
    pub fn note_vector(&mut self, register: Register, ty: Type) {
        let is_narrow = ty.bits() <= Type::F64.bits();
        self.vector_values.push((register, is_narrow));
        if !is_narrow {
            self.call_clobbers = T::REGISTERS.clobbered;
        }
    }

    /// Lists the operands of all ops. `aliases` gives the register that stands for each.
    pub fn collect_operands(&mut self, pins: &[Pin], aliases: &[Register]) {
        self.registers.clear();
        let own = |(index, alias): (usize, &Register)| Register::virtual_(alias.bank(), index);
        self.registers.extend(aliases.iter().enumerate().map(own));
        self.effects.clear();
        self.operands.clear();
        for value in &mut self.values {
            *value = aliases[value.index()];
        }
        for (value, _) in &mut self.vector_values {
            *value = aliases[value.index()];
        }
        for op in &self.ops {
            let start = self.operands.len();
            let mut collector = Collector {
                operands: &mut self.operands,
                aliases,
                clobbers: RegisterSet::EMPTY,
                is_plain: true,
            };
            match op.kind {
                Kind::Target(mut inst) | Kind::Constant(mut inst) | Kind::Branch(mut inst) => {
                    T::visit(&mut inst, &mut collector)
                }
                Kind::Call(_) | Kind::Invoke(_) => collector.clobbers = self.call_clobbers,
                Kind::Undefined(mut register) => collector.write(&mut register),
                _ => {}
            }
            for &(mut register, role) in &pins[op.pins.range()] {
                collector.operand(&mut register, role);
            }
            let Collector { clobbers, is_plain, .. } = collector;
            self.effects.push(Effect {
                operands: List::since(&self.operands, start),
                clobbers,
                is_plain: is_plain && clobbers.is_empty(),
                is_call: matches!(op.kind, Kind::Call(_) | Kind::Invoke(_)),
                is_constant: matches!(op.kind, Kind::Constant(_) | Kind::Undefined(_)),
            });
        }
    }

    #[inline]
    pub fn successors(&self, block: ra::Block) -> &[ra::Block] {
        &self.edges[self.blocks[block.index()].successors.range()]
    }

    #[inline]
    pub fn predecessors(&self, block: ra::Block) -> &[ra::Block] {
        &self.edges[self.blocks[block.index()].predecessors.range()]
    }

    #[inline]
    pub fn params(&self, block: ra::Block) -> &[Register] {
        &self.values[self.blocks[block.index()].params.range()]
    }

    #[inline]
    pub fn arguments(&self, block: ra::Block) -> &[Register] {
        &self.values[self.blocks[block.index()].arguments.range()]
    }

    /// Each argument of the jump that ends `block`, with its phi.
    #[inline(always)]
    pub fn phi_moves(&self, block: ra::Block) -> impl Iterator<Item = (Register, Register)> {
        let arguments = self.arguments(block);
        let phis = if arguments.is_empty() { &[] } else { self.params(self.successors(block)[0]) };
        arguments.iter().copied().zip(phis.iter().copied())
    }

    /// Whether `block` has phis or several predecessors. Only jumps lead to such a block.
    #[inline]
    pub fn is_join(&self, block: ra::Block) -> bool {
        let block = &self.blocks[block.index()];
        block.predecessors.len() > 1 || !block.params.is_empty()
    }

    #[inline]
    pub fn ops_of(&self, block: ra::Block) -> Range<usize> {
        let ops = self.blocks[block.index()].ops;
        ops.first().index()..ops.last().index() + 1
    }

    #[inline]
    pub fn terminator(&self, block: ra::Block) -> &Kind<T::Inst> {
        &self.ops[self.blocks[block.index()].ops.last().index()].kind
    }
}

fn dedup_tail(blocks: &mut Vec<ra::Block>, start: usize) {
    blocks[start..].sort_unstable();
    let mut end = start;
    for index in start..blocks.len() {
        if end == start || blocks[end - 1] != blocks[index] {
            blocks[end] = blocks[index];
            end += 1;
        }
    }
    blocks.truncate(end);
}

struct Collector<'a> {
    operands: &'a mut Vec<Operand>,
    aliases: &'a [Register],
    clobbers: RegisterSet,
    is_plain: bool,
}

impl Collector<'_> {
    #[inline(always)]
    fn push(&mut self, register: Register, constraint: Constraint, fixed: Register) {
        self.operands.push(Operand { value: self.aliases[register.index()], constraint, fixed });
    }
}

impl Operands for Collector<'_> {
    #[inline(always)]
    fn operand(&mut self, register: &mut Register, role: Role) {
        if !register.is_virtual() {
            return;
        }
        let (constraint, fixed) = match role {
            Role::Read => (Constraint::Read, *register),
            Role::ReadLate => (Constraint::ReadLate, *register),
            Role::Write => (Constraint::Write, *register),
            Role::WriteEarly => (Constraint::WriteEarly, *register),
            Role::Overwrite => {
                self.operands.last_mut().expect("an input comes first").constraint =
                    Constraint::Tied;
                (Constraint::Overwrite, *register)
            }
            Role::ReadFrom(fixed) => (Constraint::ReadFrom, fixed),
            Role::WriteTo(fixed) => {
                self.clobbers = self.clobbers.without(fixed);
                (Constraint::WriteTo, fixed)
            }
        };
        self.is_plain &= !matches!(role, Role::ReadLate | Role::ReadFrom(_) | Role::WriteTo(_));
        self.push(*register, constraint, fixed);
    }

    #[inline]
    fn read_anywhere(&mut self, register: &mut Register) -> Option<Address> {
        self.push(*register, Constraint::Anywhere, *register);
        None
    }

    #[inline]
    fn clobber(&mut self, register: Register) {
        self.clobbers = self.clobbers.with(register);
    }
}

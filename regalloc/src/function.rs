//! The allocator's input: a control-flow graph of ops, of which only the operands are known.

use std::ops::Range;

use legato_mir::cfg::{Cfg, Frequencies, Loops};
use legato_mir::machine::{Bank, Register, RegisterSet};
use legato_mir::{IdVec, List, Type};

legato_mir::id!(
    /// A block of machine instructions. [`Block::FIRST`] is the entry.
    pub Block, "b"
);

/// A register class: a bank, and how many of a register's low bytes hold the value. Moves, spills
/// and spill slots have that size, which is a power of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Class {
    pub bank: Bank,
    pub bytes: u8,
}

impl Class {
    /// The smallest class that holds `ty`. An integer takes a whole register, since instructions may
    /// rely on how the one that wrote it extended it.
    #[inline]
    pub fn of(ty: Type) -> Class {
        match Bank::of(ty) {
            Bank::Integer => Class::smallest(Bank::Integer),
            bank @ Bank::Vector => {
                let bytes = ty.bytes().next_power_of_two() as u8;
                Class { bank, bytes: bytes.max(Class::smallest(bank).bytes) }
            }
        }
    }

    #[inline]
    pub const fn smallest(bank: Bank) -> Class {
        let ty = match bank {
            Bank::Integer => Type::P0,
            Bank::Vector => Type::F32,
        };
        Class { bank, bytes: ty.bytes() as u8 }
    }

    /// A type that fills the class.
    #[inline]
    pub fn ty(self) -> Type {
        match self.bank {
            Bank::Integer => Type::int(8 * u32::from(self.bytes)),
            Bank::Vector => Type::I8.vector(self.bytes.into()),
        }
    }
}

/// What an op destroys beside its outputs. It does so after it has read its inputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clobbers {
    pub destroyed: RegisterSet,
    /// The registers of which only the low `kept_bytes` survive.
    pub truncated: RegisterSet,
    pub kept_bytes: u8,
}

impl Clobbers {
    pub const NONE: Clobbers = Clobbers::of(RegisterSet::EMPTY);

    pub const fn of(destroyed: RegisterSet) -> Clobbers {
        Clobbers { destroyed, truncated: RegisterSet::EMPTY, kept_bytes: 0 }
    }

    /// The registers in which a value of this size does not survive.
    #[inline]
    pub fn for_size(&self, bytes: u8) -> RegisterSet {
        if bytes > self.kept_bytes { self.destroyed | self.truncated } else { self.destroyed }
    }
}

/// How an op uses a register. It reads its inputs, then writes its outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Read,
    /// Read after an output has been written, so that it shares a register with none.
    ReadLate,
    /// Read from a register or from the value's spill slot.
    ReadAnywhere,
    /// Read from this physical register.
    ReadFrom(Register),
    Write,
    /// Written before an input has been read, so that it shares a register with none.
    WriteEarly,
    /// Written to the register of the operand just before, which is a [`Role::Read`].
    Overwrite,
    /// Written to the register of the operand just before or of the one just after, which commute. Both
    /// are a [`Role::ReadAnywhere`], but the one that is overwritten gets a register.
    OverwriteEither,
    /// Written to this physical register.
    WriteTo(Register),
}

impl Role {
    #[inline]
    pub fn is_output(self) -> bool {
        use Role::*;
        matches!(self, Write | WriteEarly | Overwrite | OverwriteEither | WriteTo(_))
    }
}

/// A [`Role`] without its physical register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    Read,
    ReadLate,
    ReadAnywhere,
    /// The input that an [`Constraint::Overwrite`] replaces.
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
    pub(crate) fn is_free_input(self) -> bool {
        use Constraint::*;
        matches!(self, Read | ReadLate | ReadAnywhere | Tied)
    }

    #[inline]
    pub fn is_output(self) -> bool {
        use Constraint::*;
        matches!(self, Write | WriteEarly | Overwrite | WriteTo)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    /// A virtual register.
    pub value: Register,
    pub constraint: Constraint,
    /// Whether it has [`Role::OverwriteEither`].
    pub(crate) commutes: bool,
    /// The physical register of a [`Constraint::ReadFrom`] or a [`Constraint::WriteTo`], the output of
    /// a [`Constraint::Tied`], or else `value`.
    pub(crate) fixed: Register,
    /// The index of its op.
    pub(crate) op: u32,
}

impl Operand {
    /// The physical register that the operand must be in.
    #[inline]
    pub fn fixed_register(&self) -> Option<Register> {
        matches!(self.constraint, Constraint::ReadFrom | Constraint::WriteTo).then_some(self.fixed)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpKind {
    Normal,
    /// Has one operand, a [`Role::Write`], and gives the same value wherever it is repeated.
    Constant,
    /// If it ends a block, its outputs are there at the start of each successor.
    Call,
    /// The first op. Its outputs are the arguments, which the caller has written.
    Entry,
    /// Ends a block that has one successor, and passes the arguments of that block's phis.
    Jump,
    /// Ends a block that has any other way to its successors.
    Branch,
    /// Ends a block by leaving the function.
    Return,
    /// Ends a block whose end is never reached.
    Unreachable,
}

#[derive(Clone, Copy, Debug)]
pub struct Op {
    pub operands: List<Operand>,
    pub kind: OpKind,
    /// Whether it has no fixed operand, no late input and no clobbers.
    pub(crate) is_simple: bool,
    /// An index into [`Function::clobbers`].
    pub(crate) clobbers: u16,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BlockData {
    /// Its index in the postorder that the loops were found by. A forward edge leads to a lower one.
    pub(crate) postorder_number: u32,
    /// How often it is expected to run, for each run of the function.
    pub(crate) frequency: f32,
    /// The header of the innermost loop that holds it, apart from one that it heads itself.
    pub(crate) enclosing_loop: Option<Block>,
    /// The values that its phis define, in [`Function::phi_values`].
    pub params: List<Register>,
    /// What its jump gives to its successor's phis, in [`Function::phi_values`].
    pub arguments: List<Register>,
    /// Advice that it runs before callee-saved registers are saved, and so had better write none.
    pub is_frameless: bool,
    pub(crate) ops: List<Op>,
    successors: List<Block>,
    first_predecessor: u32,
    predecessor_count: u32,
}

/// A function in SSA form. To build one, [give it its blocks](Function::reset), and then add the ops of
/// each in turn.
///
/// - Every block is reachable, and no edge leads to the entry.
/// - Only an [`OpKind::Jump`] leads to a block with phis or several predecessors, so every edge that
///   may need moves has a place for them.
/// - An op leaves enough allocatable registers, beside its clobbers, for its operands that are not fixed.
#[derive(Default)]
pub struct Function {
    pub blocks: IdVec<Block, BlockData>,
    /// The pool of the blocks' parameters and arguments.
    pub phi_values: Vec<Register>,
    /// Whether it calls a function such as `setjmp`, which may bring back a value that was dead.
    pub returns_twice: bool,
    pub(crate) ops: Vec<Op>,
    pub(crate) operands: Vec<Operand>,
    /// The class of each virtual register.
    classes: Vec<Class>,
    /// For each bank, the size of its largest class.
    widest: [u8; Bank::ALL.len()],
    /// The distinct clobbers of the ops, of which a function has few. The first is [`Clobbers::NONE`].
    pub(crate) clobbers: Vec<Clobbers>,
    edges: Vec<Block>,
    /// Where the op and the block that are being built start.
    first_operand: usize,
    first_op: usize,
    /// Whether the op that is being built has a fixed operand or a late input.
    is_constrained: bool,
}

impl Function {
    /// Starts anew, with blocks that have no ops yet. `targets` has those of each block's branch.
    pub fn reset<'a>(&mut self, targets: impl Iterator<Item = &'a [Block]>) {
        self.clear();
        for targets in targets {
            let start = self.edges.len();
            match *targets {
                [only] => self.edges.push(only),
                [first, second] if first != second => {
                    self.edges.extend([first.min(second), first.max(second)]);
                }
                [] => {}
                _ => {
                    self.edges.extend_from_slice(targets);
                    sort_and_dedup_from(&mut self.edges, start);
                }
            }
            let successors = List::since(&self.edges, start);
            self.blocks.push(BlockData { successors, ..BlockData::default() });
        }
        self.find_predecessors();
    }

    /// Sorts the edges by their targets, by counting.
    fn find_predecessors(&mut self) {
        let edge_count = self.edges.len();
        for &target in &self.edges {
            self.blocks[target].predecessor_count += 1;
        }
        let mut end = edge_count as u32;
        for block in self.blocks.iter_mut() {
            end += block.predecessor_count;
            block.first_predecessor = end;
        }
        self.edges.resize(2 * edge_count, Block::FIRST);
        for source in self.blocks.ids().rev() {
            for index in self.blocks[source].successors.range() {
                let target = &mut self.blocks[self.edges[index]];
                target.first_predecessor -= 1;
                self.edges[target.first_predecessor as usize] = source;
            }
        }
    }

    /// Takes on the loops and the frequencies that [`Allocator`](crate::Allocator) needs. The blocks are
    /// those of the analysed graph in this `order`, and `block_of` is the inverse of that.
    pub fn set_profile(
        &mut self,
        order: &[legato_mir::Block],
        block_of: impl Fn(legato_mir::Block) -> Block,
        (cfg, loops, frequencies): (&Cfg, &Loops, &Frequencies),
    ) {
        for (block, &source) in self.blocks.iter_mut().zip(order) {
            block.postorder_number = cfg.postorder_number(source);
            block.frequency = frequencies.of_block(source);
            block.enclosing_loop = loops.enclosing(source).map(&block_of);
        }
    }

    fn clear(&mut self) {
        self.blocks.clear();
        self.phi_values.clear();
        self.returns_twice = false;
        self.ops.clear();
        self.operands.clear();
        self.classes.clear();
        self.widest = Bank::ALL.map(|bank| Class::smallest(bank).bytes);
        self.clobbers.clear();
        self.clobbers.push(Clobbers::NONE);
        self.edges.clear();
        self.first_operand = 0;
        self.first_op = 0;
        self.is_constrained = false;
    }

    /// A new virtual register.
    #[inline]
    pub fn add_value(&mut self, class: Class) -> Register {
        let value = Register::virtual_(class.bank, self.classes.len());
        self.classes.push(class);
        let widest = &mut self.widest[class.bank as usize];
        *widest = class.bytes.max(*widest);
        value
    }

    /// Adds a virtual register of the smallest class for each of `banks`.
    #[inline]
    pub fn add_smallest_values(&mut self, banks: impl Iterator<Item = Bank>) {
        self.classes.extend(banks.map(Class::smallest));
    }

    /// Makes the class of `value` at least this large.
    #[inline]
    pub fn widen(&mut self, value: Register, bytes: u8) {
        if self.size(value) < bytes {
            self.classes[value.index()].bytes = bytes;
            let widest = &mut self.widest[value.bank() as usize];
            *widest = bytes.max(*widest);
        }
    }

    /// Adds an operand to the op that the next [`Function::add_op`] makes.
    #[inline(always)]
    pub fn add_operand(&mut self, value: Register, role: Role) {
        let (constraint, fixed) = match role {
            Role::Read => (Constraint::Read, value),
            Role::ReadLate => (Constraint::ReadLate, value),
            Role::ReadAnywhere => (Constraint::ReadAnywhere, value),
            Role::ReadFrom(fixed) => (Constraint::ReadFrom, fixed),
            Role::Write => (Constraint::Write, value),
            Role::WriteEarly => (Constraint::WriteEarly, value),
            Role::Overwrite | Role::OverwriteEither => {
                let input = self.operands.last_mut().expect("an input comes first");
                input.constraint = Constraint::Tied;
                input.fixed = value;
                (Constraint::Overwrite, value)
            }
            Role::WriteTo(fixed) => (Constraint::WriteTo, fixed),
        };
        if matches!(role, Role::ReadLate | Role::ReadFrom(_) | Role::WriteTo(_)) {
            self.is_constrained = true;
        }
        let commutes = matches!(role, Role::OverwriteEither);
        self.operands.push(Operand {
            value,
            constraint,
            commutes,
            fixed,
            op: self.ops.len() as u32,
        });
    }

    /// Adds an op that has the operands that were added since the last one.
    #[inline(always)]
    pub fn add_op(&mut self, kind: OpKind) {
        let operands = List::since(&self.operands, self.first_operand);
        self.ops.push(Op { operands, kind, is_simple: !self.is_constrained, clobbers: 0 });
        self.first_operand = self.operands.len();
        self.is_constrained = false;
    }

    /// Gives clobbers to the op that was added last.
    pub fn set_clobbers(&mut self, clobbers: Clobbers) {
        let index = match self.clobbers.iter().position(|&known| known == clobbers) {
            Some(index) => index,
            None => {
                self.clobbers.push(clobbers);
                self.clobbers.len() - 1
            }
        };
        let op = self.ops.last_mut().expect("an op has been added");
        op.clobbers = index.try_into().expect("a function has few distinct clobbers");
        op.is_simple = false;
    }

    /// Gives `block` the ops that were added since the block before it ended.
    #[inline]
    pub fn end_block(&mut self, block: Block) {
        self.blocks[block].ops = List::since(&self.ops, self.first_op);
        self.first_op = self.ops.len();
    }

    #[inline]
    pub fn ops(&self) -> &[Op] {
        &self.ops
    }

    /// The operands of all ops. [`Allocation::places`](crate::Allocation::places) has the same indices.
    #[inline]
    pub fn operands(&self) -> &[Operand] {
        &self.operands
    }

    #[inline]
    pub fn operands_of(&self, op: &Op) -> &[Operand] {
        &self.operands[op.operands.range()]
    }

    #[inline]
    pub fn clobbers_of(&self, op: &Op) -> &Clobbers {
        &self.clobbers[usize::from(op.clobbers)]
    }

    #[inline]
    pub fn value_count(&self) -> usize {
        self.classes.len()
    }

    /// The virtual register with this index.
    #[inline]
    pub(crate) fn value(&self, index: usize) -> Register {
        Register::virtual_(self.classes[index].bank, index)
    }

    /// All virtual registers.
    pub fn values(&self) -> impl Iterator<Item = Register> {
        self.classes.iter().enumerate().map(|(index, class)| Register::virtual_(class.bank, index))
    }

    /// The bytes of the class of `value`.
    #[inline]
    pub fn size(&self, value: Register) -> u8 {
        self.classes[value.index()].bytes
    }

    /// A size that no value of `bank` exceeds.
    #[inline]
    pub(crate) fn widest_size(&self, bank: Bank) -> u8 {
        self.widest[bank as usize]
    }

    /// The distinct successors, in rising order.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        &self.edges[self.blocks[block].successors.range()]
    }

    /// In rising order.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        let block = &self.blocks[block];
        &self.edges[block.first_predecessor as usize..][..block.predecessor_count as usize]
    }

    #[inline]
    pub fn params(&self, block: Block) -> &[Register] {
        &self.phi_values[self.blocks[block].params.range()]
    }

    #[inline]
    pub fn arguments(&self, block: Block) -> &[Register] {
        &self.phi_values[self.blocks[block].arguments.range()]
    }

    /// Each argument of the jump that ends `block`, with its phi.
    #[inline(always)]
    pub(crate) fn phi_moves(&self, block: Block) -> impl Iterator<Item = (Register, Register)> {
        let arguments = self.arguments(block);
        let phis = if arguments.is_empty() { &[] } else { self.params(self.successors(block)[0]) };
        arguments.iter().copied().zip(phis.iter().copied())
    }

    /// Whether `block` has phis or several predecessors.
    #[inline]
    pub fn is_join(&self, block: Block) -> bool {
        let block = &self.blocks[block];
        block.predecessor_count > 1 || !block.params.is_empty()
    }

    /// The indices of the ops of `block`.
    #[inline]
    pub fn ops_of(&self, block: Block) -> Range<usize> {
        self.blocks[block].ops.range()
    }

    /// The kind of the op that ends `block`.
    #[inline]
    pub fn terminator(&self, block: Block) -> OpKind {
        self.ops[self.ops_of(block).end - 1].kind
    }
}

fn sort_and_dedup_from(blocks: &mut Vec<Block>, start: usize) {
    blocks[start..].sort_unstable();
    let mut end = start + 1;
    for index in start + 1..blocks.len() {
        if blocks[end - 1] != blocks[index] {
            blocks[end] = blocks[index];
            end += 1;
        }
    }
    blocks.truncate(end);
}

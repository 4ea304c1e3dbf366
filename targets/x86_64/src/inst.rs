//! Machine instructions. A variant says how registers are read and written, and its [`Op`] says
//! what is done to them.

use iced_x86::Code;
use legato_emit::Constant;
use legato_isel::{Address, Operands, Register, Role};
use legato_mir::{Block, Callee, Symbol};

use crate::op::form::Width;
use crate::op::vector::EncodedOp;
use crate::op::{Condition, Op, Size};
use crate::registers::{RAX, RBX, RCX, RDX, RSP};

/// The encoding says "no index" by naming the stack pointer.
pub const NO_INDEX: Register = RSP;

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
pub enum Memory {
    /// `address + (index << shift)`
    Indexed {
        shift: u8,
        address: Address,
        index: Register,
    },
    /// `offset + (index << shift)`
    Scaled {
        index: Register,
        shift: u8,
        offset: i32,
    },
    /// An offset from a symbol that is near the code.
    Symbol(Symbol, i32),
    /// The symbol's entry in the global offset table.
    Got(Symbol),
    Constant(Constant),
}

impl Memory {
    /// The place `bytes` further on in a variable.
    pub fn plus(self, bytes: i32) -> Memory {
        match self {
            Memory::Indexed { address, index, shift } => {
                Memory::Indexed { address: address.plus(bytes), index, shift }
            }
            Memory::Scaled { index, shift, offset } => {
                Memory::Scaled { index, shift, offset: offset + bytes }
            }
            Memory::Symbol(symbol, offset) => Memory::Symbol(symbol, offset + bytes),
            Memory::Got(_) | Memory::Constant(_) => unreachable!("these are read as a whole"),
        }
    }

    #[inline(always)]
    fn visit(&mut self, operands: &mut impl Operands) {
        match self {
            Memory::Indexed { address, index, .. } => {
                operands.address(address);
                operands.read(index);
            }
            Memory::Scaled { index, .. } => operands.read(index),
            Memory::Symbol(..) | Memory::Got(_) | Memory::Constant(_) => {}
        }
    }
}

impl From<Address> for Memory {
    #[inline]
    fn from(address: Address) -> Self {
        Memory::Indexed { address, index: NO_INDEX, shift: 0 }
    }
}

/// What may stand in the place that the manuals call `r/m`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
pub enum Operand {
    None,
    Register(Register),
    /// A value that may be read from its spill slot. Allocation turns it into one of the others.
    Anywhere(Register),
    Memory(Memory),
}

impl Operand {
    #[inline(always)]
    fn visit(&mut self, operands: &mut impl Operands) {
        match self {
            Operand::None => {}
            Operand::Register(register) => operands.read(register),
            Operand::Anywhere(register) => {
                if let Some(slot) = operands.read_anywhere(register) {
                    *self = slot.into();
                } else if !register.is_virtual() {
                    *self = Operand::Register(*register);
                }
            }
            Operand::Memory(memory) => memory.visit(operands),
        }
    }
}

impl From<Register> for Operand {
    #[inline]
    fn from(register: Register) -> Self {
        Operand::Register(register)
    }
}

impl From<Memory> for Operand {
    #[inline]
    fn from(memory: Memory) -> Self {
        Operand::Memory(memory)
    }
}

impl From<Address> for Operand {
    #[inline]
    fn from(address: Address) -> Self {
        Operand::Memory(address.into())
    }
}

/// An instruction of SSE, AVX or AVX-512. Its operands are `to` and then `sources`, with `rm` at the
/// place that its form has for memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct VectorInst {
    pub op: EncodedOp,
    pub to: Option<Register>,
    /// What `to` starts as.
    pub old: Option<Register>,
    pub sources: [Option<Register>; 2],
    pub rm: Operand,
}

impl VectorInst {
    #[inline]
    pub fn new(op: EncodedOp) -> VectorInst {
        VectorInst { op, to: None, old: None, sources: [None; 2], rm: Operand::None }
    }

    /// In Intel's order.
    #[inline]
    pub fn operands(self) -> impl Iterator<Item = Operand> {
        let form = self.op.form.get();
        let rm_at = usize::from(form.memory_at.unwrap_or(0));
        let mut registers = [self.to, self.sources[0], self.sources[1]].into_iter().flatten();
        (0..form.operand_count()).map(move |index| {
            if index == rm_at && self.rm != Operand::None {
                return self.rm;
            }
            registers.next().map_or(Operand::None, Operand::Register)
        })
    }

    #[inline]
    fn visit(&mut self, operands: &mut impl Operands) {
        if let (Some(to), Some(old)) = (&mut self.to, &mut self.old) {
            operands.tied(to, old);
        }
        for source in self.sources.iter_mut().flatten() {
            operands.read(source);
        }
        self.rm.visit(operands);
        if let (Some(to), None) = (&mut self.to, self.old) {
            operands.write(to);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
// Here and above, a tag of its own is faster to match than one that hides in a field.
#[repr(u8)]
pub enum Inst {
    /// `op to, from`
    Compute {
        op: Op,
        to: Register,
        from: Operand,
    },
    /// `op to, right`, where `to` starts as `left`.
    Modify {
        op: Op,
        to: Register,
        left: Register,
        right: Operand,
    },
    /// `op to, right`, where `to` starts as `left`; or else `swapped to, left`, where it starts as
    /// `right`. Allocation chooses, and makes it a [`Inst::Modify`].
    Commute {
        op: Op,
        swapped: Code,
        to: Register,
        left: Register,
        right: Register,
    },
    /// `op to, to`, whose result does not depend on the register.
    Idiom {
        op: Op,
        to: Register,
    },
    /// `op first, second`, which writes only memory, flags or physical registers.
    Effect {
        op: Op,
        first: Operand,
        second: Option<Register>,
    },
    /// `op left, right`, which writes only flags.
    Compare {
        op: Op,
        left: Register,
        right: Operand,
    },
    /// `op to, left, right`, in a VEX encoding.
    Combine {
        op: Op,
        to: Register,
        left: Register,
        right: Register,
    },
    Vector(VectorInst),
    /// `op to, to, to`, whose result does not depend on the register.
    VectorIdiom {
        op: EncodedOp,
        to: Register,
    },
    /// `op to, place, mask`, where `to` starts as `old`. It faults if two of its vector registers
    /// are the same. Under AVX2 it has a `mask`, and the register that is left of that comes first.
    Gather {
        op: EncodedOp,
        to: Register,
        old: Register,
        mask: Option<[Register; 2]>,
        place: Memory,
    },
    /// `lea`. The flags are lost, since the peephole pass makes it an `add` if the registers allow.
    Sum {
        size: Size,
        to: Register,
        terms: Memory,
    },
    /// Compares `value` with zero. If it `is_recent`, only the zero and sign flags matter, and the
    /// peephole pass removes the test if the instruction before has set those.
    Test {
        size: Size,
        value: Operand,
        is_recent: bool,
    },
    WideConstant {
        to: Register,
        value: [u8; 8],
    },
    /// A shift by `cl`, which takes bits from `fill` if it is a double one.
    Shift {
        op: Op,
        to: Register,
        value: Register,
        fill: Option<Register>,
        count: Register,
    },
    /// `cdq` or `cqo`.
    SpreadSign {
        op: Op,
        to: Register,
        from: Register,
    },
    /// A multiplication into `rdx:rax`; or a division of that pair, whose upper half is `above`.
    Double {
        op: Op,
        results: [Register; 2],
        left: Register,
        above: Option<Register>,
        right: Register,
    },
    /// What `cmov` does, for vector registers.
    MoveIf {
        condition: Condition,
        copy: EncodedOp,
        to: Register,
        no: Register,
        yes: Register,
    },
    /// An operation on these `places` of the x87 unit's stack.
    Stack {
        code: Code,
        places: [Option<u8>; 2],
    },
    BlockAddress {
        to: Register,
        block: Block,
    },
    /// The address of the table for this block's `G_BRJT`.
    TableAddress {
        to: Register,
    },
    /// Goes to a block of that table.
    TableJump {
        target: Register,
    },
    /// Lowers the stack pointer to `bottom`, and touches each page on the way.
    GrowStack {
        bottom: Register,
    },
    /// A locked `op place, value`. If there is a `to`, it gets what `value`'s register then holds.
    Atomic {
        op: Op,
        to: Option<Register>,
        value: Register,
        place: Memory,
    },
    /// `lock cmpxchg place, new`
    CompareExchange {
        size: Size,
        to: Register,
        expected: Register,
        new: Register,
        place: Memory,
    },
    /// `lock cmpxchg16b place`. Each pair has its low word first.
    CompareExchangePair {
        to: [Register; 2],
        expected: [Register; 2],
        new: [Register; 2],
        address: Address,
    },
    ThreadLocal {
        to: Register,
        symbol: Symbol,
    },
    ThreadPointer {
        to: Register,
    },
    /// The address by which Windows' unwinder knows the frame.
    FrameBase {
        to: Register,
    },
    /// `__builtin_setjmp` with the buffer in `rax`, which then says whether this is the second return.
    SetJump,
    /// `__builtin_longjmp` with the buffer in `rax`.
    LongJump,
    Assembly(Option<u32>),
    /// An indirect one finds its address in the register.
    Call(Callee, Register),
    Branch(Condition),
    /// Branches on whether two floats compared as ordered and equal, or on the opposite.
    BranchOnEquality {
        if_equal: bool,
    },
}

impl Inst {
    /// Whether it names a register of over 128 bits.
    #[inline]
    pub fn is_wide(&self) -> bool {
        match self {
            Inst::Vector(VectorInst { op, .. })
            | Inst::VectorIdiom { op, .. }
            | Inst::Gather { op, .. }
            | Inst::MoveIf { copy: op, .. } => op.form.get().width > Width::Xmm,
            _ => false,
        }
    }

    /// Most instructions are of the first few kinds, which are told apart without a jump table.
    #[inline(always)]
    pub fn visit(&mut self, operands: &mut impl Operands) {
        match self {
            Inst::Compute { to, from, .. } => {
                from.visit(operands);
                operands.write(to);
            }
            Inst::Effect { first, second, .. } => {
                first.visit(operands);
                if let Some(second) = second {
                    operands.read(second);
                }
            }
            Inst::Branch(_) => {}
            _ => self.visit_other(operands),
        }
    }

    #[inline(never)]
    fn visit_other(&mut self, operands: &mut impl Operands) {
        match self {
            Inst::Compute { .. } | Inst::Effect { .. } => unreachable!("`visit` has dealt with it"),
            Inst::Modify { to, left, right, .. } => {
                operands.tied(to, left);
                right.visit(operands);
            }
            &mut Inst::Commute { op, swapped, ref mut to, ref mut left, ref mut right } => {
                let left_slot = operands.read_anywhere(left);
                operands.operand(to, Role::OverwriteEither);
                let right_slot = operands.read_anywhere(right);
                if !to.is_virtual() {
                    let (op, right) = if left == to {
                        (op, right_slot.map_or((*right).into(), Operand::from))
                    } else {
                        (
                            Op { code: swapped, ..op },
                            left_slot.map_or((*left).into(), Operand::from),
                        )
                    };
                    *self = Inst::Modify { op, to: *to, left: *to, right };
                }
            }
            Inst::Compare { left, right, .. } => {
                operands.read(left);
                right.visit(operands);
            }
            Inst::Combine { to, left, right, .. } => {
                operands.read(left);
                operands.read(right);
                operands.write(to);
            }
            Inst::Vector(inst) => inst.visit(operands),
            Inst::Gather { to, old, mask, place, .. } => {
                operands.tied(to, old);
                if let Some([spent, mask]) = mask {
                    operands.tied(spent, mask);
                }
                if let Memory::Indexed { address, .. } = place {
                    operands.address(address);
                }
                if let Memory::Indexed { index, .. } | Memory::Scaled { index, .. } = place {
                    operands.operand(index, Role::ReadLate);
                }
            }
            Inst::Sum { to, terms, .. } => {
                terms.visit(operands);
                operands.write(to);
            }
            Inst::Shift { to, value, fill, count, .. } => {
                operands.tied(to, value);
                if let Some(fill) = fill {
                    operands.read(fill);
                }
                operands.operand(count, Role::ReadFrom(RCX));
            }
            Inst::SpreadSign { to, from, .. } => {
                operands.operand(from, Role::ReadFrom(RAX));
                operands.operand(to, Role::WriteTo(RDX));
            }
            Inst::Double { results: [low, high], left, above, right, .. } => {
                operands.operand(left, Role::ReadFrom(RAX));
                if let Some(above) = above {
                    operands.operand(above, Role::ReadFrom(RDX));
                }
                operands.read(right);
                operands.operand(low, Role::WriteTo(RAX));
                operands.operand(high, Role::WriteTo(RDX));
            }
            Inst::MoveIf { to, no, yes, .. } => {
                operands.tied(to, no);
                operands.read(yes);
            }
            Inst::Atomic { to, value, place, .. } => {
                match to {
                    Some(to) => operands.tied(to, value),
                    None => operands.read(value),
                }
                place.visit(operands);
            }
            Inst::CompareExchange { to, expected, new, place, .. } => {
                operands.operand(expected, Role::ReadFrom(RAX));
                operands.read(new);
                place.visit(operands);
                operands.operand(to, Role::WriteTo(RAX));
            }
            Inst::CompareExchangePair { to, expected, new, address } => {
                for (input, fixed) in expected.iter_mut().chain(new).zip([RAX, RDX, RBX, RCX]) {
                    operands.operand(input, Role::ReadFrom(fixed));
                }
                operands.address(address);
                for (output, fixed) in to.iter_mut().zip([RAX, RDX]) {
                    operands.operand(output, Role::WriteTo(fixed));
                }
            }
            Inst::Idiom { to, .. }
            | Inst::VectorIdiom { to, .. }
            | Inst::ThreadLocal { to, .. }
            | Inst::ThreadPointer { to }
            | Inst::FrameBase { to }
            | Inst::WideConstant { to, .. }
            | Inst::BlockAddress { to, .. }
            | Inst::TableAddress { to } => operands.write(to),
            Inst::Test { value, .. } => value.visit(operands),
            Inst::GrowStack { bottom: from } | Inst::TableJump { target: from } => {
                operands.read(from)
            }
            Inst::Stack { .. }
            | Inst::SetJump
            | Inst::LongJump
            | Inst::Assembly(_)
            | Inst::Call(..)
            | Inst::Branch(_)
            | Inst::BranchOnEquality { .. } => {}
        }
    }
}

//! Machine instructions, by the shape of their operands.

use legato_emit::Constant;
use legato_isel::{Address, Operands, Register, Role};
use legato_mir::{Block, Callee, Ordering, Symbol};

use crate::encode::Instruction;
use crate::op::Op;

#[derive(Clone, Copy, PartialEq)]
pub enum Inst {
    /// One instruction whose result depends on its operands alone.
    Compute(Instruction),
    /// Any other one, such as an atomic update, a fence, a trap or an indirect jump.
    Effect(Instruction),
    Load {
        op: Op,
        to: Register,
        place: Place,
    },
    Store {
        op: Op,
        from: Register,
        place: Place,
    },
    Constant {
        to: Register,
        value: i64,
    },
    /// `op` moves the bits there from an integer register.
    FloatConstant {
        op: Op,
        to: Register,
        bits: i64,
    },
    Address {
        to: Register,
        address: Address,
    },
    /// Only a near symbol has an offset.
    Symbol {
        to: Register,
        symbol: Symbol,
        offset: i32,
    },
    BlockAddress {
        to: Register,
        block: Block,
    },
    /// `to` keeps `old` unless the test holds. There is no conditional move, so this branches.
    MoveIf {
        test: Test,
        to: Register,
        old: Register,
        from: Source,
    },
    /// Lowers the stack pointer by at least `size`.
    Allocate {
        size: Register,
    },
    CompareExchange(Exchange),
    ThreadLocal {
        to: Register,
        symbol: Symbol,
    },
    Assembly(Option<u32>),
    /// An indirect one finds its address in the register.
    Call(Callee, Register),
    Branch(Test),
    JumpTable {
        index: Register,
    },
}

/// What a load or a store addresses.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// Any offset will do.
    Offset(Address),
    /// Within a near symbol.
    Global {
        symbol: Symbol,
        offset: i32,
    },
    Pooled(Constant),
}

/// A comparison of two whole registers, as the branch `op` makes it.
#[derive(Clone, Copy, PartialEq)]
pub struct Test {
    pub(crate) op: Op,
    pub(crate) left: Register,
    pub(crate) right: Register,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Register(Register),
    Immediate(i16),
}

/// A compare-exchange of 32 or 64 bits, or of those among 32 that `mask` has. `expected` and `new`
/// then have no other bits.
#[derive(Clone, Copy, PartialEq)]
pub struct Exchange {
    pub(crate) is_wide: bool,
    pub(crate) ordering: Ordering,
    pub(crate) old: Register,
    pub(crate) address: Register,
    pub(crate) expected: Register,
    pub(crate) new: Register,
    pub(crate) mask: Option<Register>,
}

impl Inst {
    #[inline]
    pub(crate) fn visit(&mut self, operands: &mut impl Operands) {
        match self {
            Inst::Compute(instruction) | Inst::Effect(instruction) => {
                operands.read(&mut instruction.rs1);
                operands.read(&mut instruction.rs2);
                operands.read(&mut instruction.rs3);
                operands.write(&mut instruction.rd);
            }
            Inst::Load { to, place, .. } => {
                place.visit(operands);
                operands.write(to);
            }
            Inst::Store { from, place, .. } => {
                place.visit(operands);
                operands.read(from);
            }
            Inst::Address { to, address } => {
                operands.address(address);
                operands.write(to);
            }
            Inst::MoveIf { test, to, old, from } => {
                test.visit(operands);
                if let Source::Register(from) = from {
                    operands.read(from);
                }
                operands.tied(to, old);
            }
            Inst::CompareExchange(Exchange { old, address, expected, new, mask, .. }) => {
                for register in [address, expected, new].into_iter().chain(mask) {
                    operands.read(register);
                }
                operands.operand(old, Role::WriteEarly);
            }
            Inst::Constant { to, .. }
            | Inst::FloatConstant { to, .. }
            | Inst::Symbol { to, .. }
            | Inst::ThreadLocal { to, .. }
            | Inst::BlockAddress { to, .. } => operands.write(to),
            Inst::Allocate { size: from } | Inst::JumpTable { index: from } => operands.read(from),
            Inst::Branch(test) => test.visit(operands),
            Inst::Assembly(_) | Inst::Call(..) => {}
        }
    }
}

impl Place {
    #[inline]
    fn visit(&mut self, operands: &mut impl Operands) {
        if let Place::Offset(address) = self {
            operands.address(address);
        }
    }
}

impl Test {
    pub(crate) fn inverse(self) -> Test {
        Test { op: self.op.inverse(), ..self }
    }

    #[inline]
    fn visit(&mut self, operands: &mut impl Operands) {
        operands.read(&mut self.left);
        operands.read(&mut self.right);
    }
}

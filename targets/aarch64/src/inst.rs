//! Machine instructions, by the shape of their operands.
//!
//! A64 keeps its registers in the same fields of nearly every instruction. So selection settles
//! all other bits at once, as a [`Word`], and encoding only fills in the registers.

pub(crate) use legato_abi::aarch64::{v, x};
use legato_emit::Constant;
use legato_isel::{Address, Bank, Operands, Register, Role};
use legato_mir::{Block, Callee, Symbol, Type};

use crate::encode::{Access, Atomic, Bytes, Direction, Extend, Indexing, Logical, Word};

pub(crate) const SCRATCH: Register = x(16);
pub(crate) const SECOND_SCRATCH: Register = x(17);
pub(crate) const FP: Register = x(29);
pub(crate) const LR: Register = x(30);
/// Each field of an instruction reads number 31 as one of these two.
pub(crate) const SP: Register = x(31);
pub(crate) const ZR: Register = x(31);
/// Stands for a field that an instruction lacks: its number sets no bit.
pub(crate) const ABSENT: Register = v(0);

#[derive(Clone, Copy, PartialEq)]
pub enum Inst {
    /// Writes Rd, and reads Rn, Rm and Ra.
    Compute {
        word: Word,
        to: Register,
        from: [Register; 3],
    },
    /// Also reads Rd, which holds `old`.
    Update {
        word: Word,
        to: Register,
        old: Register,
        from: [Register; 2],
    },
    /// As one of those two, but it reads more than its fields tell: memory, or pinned registers.
    Opaque {
        word: Word,
        to: Register,
        old: Option<Register>,
        from: [Register; 2],
    },
    /// Transfers so many `bytes` to or from `count` consecutive registers, which are pinned.
    Structure {
        word: Word,
        first: Register,
        count: u8,
        bytes: u8,
        base: Register,
    },
    Transfer {
        access: Access,
        value: Register,
        place: Place,
    },
    /// Two neighbouring transfers, the lower first. Only the peephole pass makes this.
    Pair {
        access: Access,
        values: [Register; 2],
        base: Register,
        indexing: Indexing,
        offset: i32,
    },
    Constant {
        to: Register,
        bits: u64,
    },
    Pooled {
        to: Register,
        constant: Constant,
    },
    Address {
        to: Register,
        address: Address,
    },
    /// Moves a pointer within its register, as an earlier access through it may then do.
    Step {
        to: Register,
        old: Register,
        step: i32,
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
    /// Lowers the stack pointer by at least `size`.
    Allocate {
        size: Register,
    },
    StripSignature {
        to: Register,
        from: Register,
    },
    /// A fence, a trap, or another effect whose registers are all pinned.
    Barrier(Word),
    Prefetch {
        word: Word,
        address: Register,
    },
    /// An update has no `expected` value.
    Atomic {
        atomic: Atomic,
        old: Register,
        address: Register,
        value: Register,
        expected: Register,
    },
    ThreadLocal {
        to: Register,
        symbol: Symbol,
    },
    Assembly(Option<u32>),
    /// An indirect one finds its address in the register.
    Call(Callee, Register),
    /// A conditional branch, which may test a register.
    Branch {
        word: Word,
        tested: Register,
    },
    JumpTable {
        index: Register,
    },
}

/// What a load or a store addresses.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// Any offset will do.
    Offset(Address),
    /// A scaled index counts in units of the access's size.
    Indexed { base: Register, index: Register, extend: Extend, is_scaled: bool },
    /// The offset is also added to the base. Only the peephole pass makes this.
    WriteBack { base: Register, indexing: Indexing, offset: i32 },
    /// Within a near symbol, and aligned to the access's size.
    Global { symbol: Symbol, offset: i32 },
    /// A load acquires, and a store releases.
    Ordered(Register),
    /// A store takes its value from this lane.
    Lane { base: Register, lane: u8 },
    /// A load puts its value in every lane.
    AllLanes(Register),
}

impl Inst {
    /// A move between two registers of a bank.
    #[inline]
    pub(crate) fn copy(to: Register, from: Register) -> Inst {
        let (word, first) = match to.bank() {
            Bank::Integer => (Logical::Orr.on(Type::I64), ZR),
            Bank::Vector => (Bytes::Orr.on(Type::I64.vector(2)), from),
        };
        Inst::Compute { word, to, from: [first, from, ABSENT] }
    }

    #[inline]
    pub(crate) fn visit(&mut self, operands: &mut impl Operands) {
        match self {
            Inst::Compute { to, from, .. } => {
                for register in from {
                    operands.read(register);
                }
                operands.write(to);
            }
            Inst::Update { to, old, from, .. } => {
                for register in from {
                    operands.read(register);
                }
                operands.tied(to, old);
            }
            Inst::Opaque { to, old, from, .. } => {
                for register in from {
                    operands.read(register);
                }
                match old {
                    Some(old) => operands.tied(to, old),
                    None => operands.write(to),
                }
            }
            Inst::Structure { base, .. } => operands.read(base),
            Inst::Transfer { access, value, place } => {
                place.visit(operands);
                match access.direction {
                    Direction::Store => operands.read(value),
                    _ => operands.write(value),
                }
            }
            Inst::Pair { access, values, base, .. } => {
                operands.read(base);
                let role =
                    if access.direction == Direction::Store { Role::Read } else { Role::Write };
                for value in values {
                    operands.operand(value, role);
                }
            }
            Inst::Atomic { atomic, old, address, value, expected } => {
                operands.read(address);
                operands.read(value);
                match (atomic.is_single(), atomic.compares()) {
                    (true, true) => operands.tied(old, expected),
                    (true, false) => operands.write(old),
                    (false, _) => {
                        operands.read(expected);
                        operands.operand(old, Role::WriteEarly);
                    }
                }
                for register in atomic.clobbers().iter() {
                    operands.clobber(register);
                }
            }
            Inst::StripSignature { to, from } => {
                operands.read(from);
                operands.write(to);
            }
            Inst::Step { to, old, .. } => operands.tied(to, old),
            Inst::Address { to, address } => {
                operands.address(address);
                operands.write(to);
            }
            Inst::Constant { to, .. }
            | Inst::Pooled { to, .. }
            | Inst::Symbol { to, .. }
            | Inst::ThreadLocal { to, .. }
            | Inst::BlockAddress { to, .. } => operands.write(to),
            Inst::Allocate { size: from }
            | Inst::Branch { tested: from, .. }
            | Inst::JumpTable { index: from } => operands.read(from),
            Inst::Prefetch { address, .. } => operands.read(address),
            Inst::Barrier(_) | Inst::Assembly(_) | Inst::Call(..) => {}
        }
    }
}

impl Place {
    #[inline]
    fn visit(&mut self, operands: &mut impl Operands) {
        match self {
            Place::Offset(address) => operands.address(address),
            Place::Indexed { base, index, .. } => {
                operands.read(base);
                operands.read(index);
            }
            Place::WriteBack { base, .. }
            | Place::Ordered(base)
            | Place::Lane { base, .. }
            | Place::AllLanes(base) => operands.read(base),
            Place::Global { .. } => {}
        }
    }
}

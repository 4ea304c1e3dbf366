//! One instruction of the machine, and its form of 32 bits.

use legato_isel::{Bank, Register};

use crate::op::{Number, Op};
use crate::registers::{ZERO, x};

/// Where the bits of a number lie in an instruction. Each run has the number's lowest bit in it, its
/// length, and its lowest bit in the instruction.
#[derive(Clone, Copy)]
pub(super) struct Scatter(pub &'static [(u32, u32, u32)]);

impl Scatter {
    #[inline]
    pub fn place(self, number: i32) -> u32 {
        let run =
            |&(from, length, to): &(u32, u32, u32)| (number as u32 >> from & ones(length)) << to;
        self.0.iter().map(run).sum()
    }

    pub fn unsigned(self, word: u32) -> i32 {
        let run = |&(from, length, to): &(u32, u32, u32)| (word >> to & ones(length)) << from;
        self.0.iter().map(run).sum::<u32>() as i32
    }

    pub fn signed(self, word: u32) -> i32 {
        let spare = self.unsigned(u32::MAX).leading_zeros();
        self.unsigned(word).unbounded_shl(spare).unbounded_shr(spare)
    }
}

const fn ones(count: u32) -> u32 {
    (1 << count) - 1
}

const SIGNED: Scatter = Scatter(&[(0, 12, 20)]);
const STORE_OFFSET: Scatter = Scatter(&[(0, 5, 7), (5, 7, 25)]);
const AMOUNT: Scatter = Scatter(&[(0, 6, 20)]);
const UPPER: Scatter = Scatter(&[(0, 20, 12)]);
const BRANCH: Scatter = Scatter(&[(1, 4, 8), (5, 6, 25), (11, 1, 7), (12, 1, 31)]);
const JUMP: Scatter = Scatter(&[(1, 10, 21), (11, 1, 20), (12, 8, 12), (20, 1, 31)]);
const ORDERING: Scatter = Scatter(&[(0, 2, 25)]);

impl Number {
    #[inline]
    fn place(self, number: i32) -> u32 {
        match self {
            Number::None => 0,
            Number::Signed => SIGNED.place(number),
            Number::StoreOffset => STORE_OFFSET.place(number),
            Number::Amount => AMOUNT.place(number),
            Number::Upper => UPPER.place(number),
            Number::Branch => BRANCH.place(number),
            Number::Jump => JUMP.place(number),
            Number::Ordering => ORDERING.place(number),
        }
    }

    fn read(self, word: u32) -> i32 {
        match self {
            Number::None => 0,
            Number::Signed => SIGNED.signed(word),
            Number::StoreOffset => STORE_OFFSET.signed(word),
            Number::Amount => AMOUNT.unsigned(word),
            Number::Upper => UPPER.signed(word),
            Number::Branch => BRANCH.signed(word),
            Number::Jump => JUMP.signed(word),
            Number::Ordering => ORDERING.unsigned(word),
        }
    }
}

/// Whether `value` fits in so many bits with its sign.
#[inline]
pub(crate) fn fits_signed(value: i64, bits: u32) -> bool {
    matches!(value >> (bits - 1), 0 | -1)
}

/// Whether `value` fits in the number of an addition, a load or a store.
#[inline]
pub(crate) fn is_immediate(value: i64) -> bool {
    fits_signed(value, 12)
}

/// A register that the instruction lacks is [`ZERO`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub(crate) op: Op,
    pub(crate) rd: Register,
    pub(crate) rs1: Register,
    pub(crate) rs2: Register,
    pub(crate) rs3: Register,
    pub(crate) imm: i32,
}

impl Op {
    #[inline]
    pub(crate) const fn bare(self) -> Instruction {
        Instruction { op: self, rd: ZERO, rs1: ZERO, rs2: ZERO, rs3: ZERO, imm: 0 }
    }

    #[inline]
    pub(crate) const fn unary(self, rd: Register, rs1: Register) -> Instruction {
        Instruction { rd, rs1, ..self.bare() }
    }

    #[inline]
    pub(crate) const fn binary(self, rd: Register, rs1: Register, rs2: Register) -> Instruction {
        Instruction { rd, rs1, rs2, ..self.bare() }
    }

    /// An operation on a register and a number, or a load.
    #[inline]
    pub(crate) const fn immediate(self, rd: Register, rs1: Register, imm: i32) -> Instruction {
        Instruction { rd, rs1, imm, ..self.bare() }
    }

    /// A branch, or a store of `rs2` at an offset from `rs1`.
    #[inline]
    pub(crate) const fn without_result(
        self,
        rs1: Register,
        rs2: Register,
        imm: i32,
    ) -> Instruction {
        Instruction { rs1, rs2, imm, ..self.bare() }
    }
}

impl Instruction {
    /// A move between two registers of a bank.
    #[inline]
    pub(crate) fn copy(to: Register, from: Register) -> Instruction {
        match to.bank() {
            Bank::Integer => Op::Addi.immediate(to, from, 0),
            Bank::Vector => Op::FsgnjD.binary(to, from, from),
        }
    }

    #[inline]
    pub(crate) fn word(self) -> u32 {
        let field = |register: Register, start: u32| u32::from(register.number()) << start;
        let registers =
            field(self.rd, 7) | field(self.rs1, 15) | field(self.rs2, 20) | field(self.rs3, 27);
        self.op.bits() | registers | self.op.form().number.place(self.imm)
    }

    /// The inverse of [`Instruction::word`], but all registers are of the integer bank.
    pub(crate) fn of_word(word: u32) -> Option<Instruction> {
        const MAJOR_OPCODE: u32 = 0x7f;
        let candidates = Op::ALL.iter().filter(|op| (op.bits() ^ word) & MAJOR_OPCODE == 0);
        let read_as = |&op: &Op| {
            let form = op.form();
            let field = |name: &str, start: u32| {
                if form.operands.contains(name) { x((word >> start & 31) as u8) } else { ZERO }
            };
            Instruction {
                op,
                rd: field("d", 7),
                rs1: field("s1", 15),
                rs2: field("s2", 20),
                rs3: field("s3", 27),
                imm: form.number.read(word),
            }
        };
        candidates.map(read_as).find(|instruction| instruction.word() == word)
    }
}

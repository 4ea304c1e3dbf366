//! The forms of 16 bits. Each stands for an instruction of 32 bits whose operands meet some conditions:
//! small numbers, a result in the place of the first operand, or registers among the *popular* eight.

use legato_isel::Register;

use super::instruction::{Instruction, Scatter};
use crate::op::Op::{self, *};
use crate::registers::{RA, SP, ZERO, x};

/// What a form allows for one register of the instruction.
#[derive(Clone, Copy)]
enum Slot {
    Is(Register),
    /// It is the result's register.
    Tied,
    /// Any, in the five bits from this one on.
    Any(u32),
    /// The same without `zero`.
    Nonzero(u32),
    /// One of the numbers 8 to 15, in the three bits from this one on.
    Popular(u32),
}

use Slot::*;

const NONE: Slot = Is(ZERO);

#[derive(Clone, Copy)]
struct Number {
    scatter: Scatter,
    is_signed: bool,
    /// With a zero, some forms mean something else.
    allows_zero: bool,
}

const fn unsigned(runs: &'static [(u32, u32, u32)]) -> Number {
    Number { scatter: Scatter(runs), is_signed: false, allows_zero: true }
}

const fn signed(runs: &'static [(u32, u32, u32)]) -> Number {
    Number { is_signed: true, ..unsigned(runs) }
}

const fn nonzero(number: Number) -> Number {
    Number { allows_zero: false, ..number }
}

const NO_NUMBER: Number = unsigned(&[]);
const SMALL: Number = signed(&[(0, 5, 2), (5, 1, 12)]);
const AMOUNT: Number = nonzero(unsigned(SMALL.scatter.0));
const STACK_STEP: Number =
    nonzero(signed(&[(4, 1, 6), (5, 1, 2), (6, 1, 5), (7, 2, 3), (9, 1, 12)]));
const STACK_ADDRESS: Number = nonzero(unsigned(&[(2, 1, 6), (3, 1, 5), (4, 2, 11), (6, 4, 7)]));
const WORD: Number = unsigned(&[(2, 1, 6), (3, 3, 10), (6, 1, 5)]);
const DOUBLE: Number = unsigned(&[(3, 3, 10), (6, 2, 5)]);
const LOADED_WORD: Number = unsigned(&[(2, 3, 4), (5, 1, 12), (6, 2, 2)]);
const LOADED_DOUBLE: Number = unsigned(&[(3, 2, 5), (5, 1, 12), (6, 3, 2)]);
const STORED_WORD: Number = unsigned(&[(2, 4, 9), (6, 2, 7)]);
const STORED_DOUBLE: Number = unsigned(&[(3, 3, 10), (6, 3, 7)]);
const BRANCH: Number = signed(&[(1, 2, 3), (3, 2, 10), (5, 1, 2), (6, 2, 5), (8, 1, 12)]);
const JUMP: Number = signed(&[
    (1, 3, 3),
    (4, 1, 11),
    (5, 1, 2),
    (6, 1, 7),
    (7, 1, 6),
    (8, 2, 9),
    (10, 1, 8),
    (11, 1, 12),
]);

/// The fixed bits, the slots of `rd`, `rs1` and `rs2`, and the number.
type Form = (u16, [Slot; 3], Number);

macro_rules! forms {
    ($($op:ident: $($form:expr),+;)*) => {
        fn forms(op: Op) -> &'static [Form] {
            match op {
                $($op => const { &[$($form),+] },)*
                _ => &[],
            }
        }

        #[inline]
        fn first_fitting(instruction: Instruction) -> Option<u16> {
            match instruction.op {
                $($op => None$(.or_else(|| encode($form, instruction)))+,)*
                _ => None,
            }
        }
    };
}

const IN_PLACE: [Slot; 3] = [Nonzero(7), Tied, NONE];
const POPULAR_IN_PLACE: [Slot; 3] = [Popular(7), Tied, NONE];
const POPULAR_BINARY: [Slot; 3] = [Popular(7), Tied, Popular(2)];
const POPULAR_LOAD: [Slot; 3] = [Popular(2), Popular(7), NONE];
const POPULAR_STORE: [Slot; 3] = [NONE, Popular(7), Popular(2)];
const STACK_STORE: [Slot; 3] = [NONE, Is(SP), Any(2)];

forms! {
    Addi: (0x4001, [Nonzero(7), Is(ZERO), NONE], SMALL),
        (0x8002, [Nonzero(7), Nonzero(2), NONE], NO_NUMBER),
        (0x0001, IN_PLACE, nonzero(SMALL)),
        (0x6101, [Is(SP), Is(SP), NONE], STACK_STEP),
        (0x0000, [Popular(2), Is(SP), NONE], STACK_ADDRESS),
        (0x0001, [NONE; 3], NO_NUMBER);
    Addiw: (0x2001, IN_PLACE, SMALL);
    // With the stack pointer, these bits are those of an `addi`. No code loads a number there.
    Lui: (0x6001, [Nonzero(7), NONE, NONE], nonzero(SMALL));
    Slli: (0x0002, IN_PLACE, AMOUNT);
    Srli: (0x8001, POPULAR_IN_PLACE, AMOUNT);
    Srai: (0x8401, POPULAR_IN_PLACE, AMOUNT);
    Andi: (0x8801, POPULAR_IN_PLACE, SMALL);
    Add: (0x9002, [Nonzero(7), Tied, Nonzero(2)], NO_NUMBER);
    Sub: (0x8c01, POPULAR_BINARY, NO_NUMBER);
    Xor: (0x8c21, POPULAR_BINARY, NO_NUMBER);
    Or: (0x8c41, POPULAR_BINARY, NO_NUMBER);
    And: (0x8c61, POPULAR_BINARY, NO_NUMBER);
    Subw: (0x9c01, POPULAR_BINARY, NO_NUMBER);
    Addw: (0x9c21, POPULAR_BINARY, NO_NUMBER);
    Lw: (0x4000, POPULAR_LOAD, WORD), (0x4002, [Nonzero(7), Is(SP), NONE], LOADED_WORD);
    Ld: (0x6000, POPULAR_LOAD, DOUBLE), (0x6002, [Nonzero(7), Is(SP), NONE], LOADED_DOUBLE);
    Fld: (0x2000, POPULAR_LOAD, DOUBLE), (0x2002, [Any(7), Is(SP), NONE], LOADED_DOUBLE);
    Sw: (0xc000, POPULAR_STORE, WORD), (0xc002, STACK_STORE, STORED_WORD);
    Sd: (0xe000, POPULAR_STORE, DOUBLE), (0xe002, STACK_STORE, STORED_DOUBLE);
    Fsd: (0xa000, POPULAR_STORE, DOUBLE), (0xa002, STACK_STORE, STORED_DOUBLE);
    Beq: (0xc001, [NONE, Popular(7), Is(ZERO)], BRANCH);
    Bne: (0xe001, [NONE, Popular(7), Is(ZERO)], BRANCH);
    Jal: (0xa001, [NONE; 3], JUMP);
    Jalr: (0x8002, [Is(ZERO), Nonzero(7), NONE], NO_NUMBER), (0x9002, [Is(RA), Nonzero(7), NONE], NO_NUMBER);
    Ebreak: (0x9002, [NONE; 3], NO_NUMBER);
    Unimp: (0x0000, [NONE; 3], NO_NUMBER);
}

impl Number {
    #[inline(always)]
    fn read(self, bits: u32) -> i32 {
        if self.is_signed { self.scatter.signed(bits) } else { self.scatter.unsigned(bits) }
    }
}

/// The bits of `instruction` in this form, if it fits.
#[inline(always)]
fn encode((fixed, slots, number): Form, instruction: Instruction) -> Option<u16> {
    let Instruction { rd, rs1, rs2, imm, .. } = instruction;
    let field = |slot, register: Register| {
        let number = u32::from(register.number());
        match slot {
            Is(only) => (register == only).then_some(0),
            Tied => (register == rd).then_some(0),
            Any(start) => Some(number << start),
            Nonzero(start) => (number != 0).then_some(number << start),
            Popular(start) => (8..16).contains(&number).then(|| (number - 8) << start),
        }
    };
    let registers = field(slots[0], rd)? | field(slots[1], rs1)? | field(slots[2], rs2)?;
    let placed = number.scatter.place(imm);
    let fits = number.read(placed) == imm && (imm != 0 || number.allows_zero);
    fits.then_some(fixed | (registers | placed) as u16)
}

impl Instruction {
    #[inline]
    pub(crate) fn compressed(mut self) -> Option<u16> {
        if matches!(self.op, Add | Addw | And | Or | Xor) && self.rs2 == self.rd {
            std::mem::swap(&mut self.rs1, &mut self.rs2);
        }
        first_fitting(self)
    }

    /// The inverse of [`Instruction::compressed`], but all registers are of the integer bank.
    pub(crate) fn of_compressed(half: u16) -> Option<Instruction> {
        const QUADRANT_AND_FUNCTION: u16 = 0xe003;
        let bits = u32::from(half);
        let read_as = |op: Op, &form: &Form| {
            let (fixed, [rd, rs1, rs2], number) = form;
            if (fixed ^ half) & QUADRANT_AND_FUNCTION != 0 {
                return None;
            }
            let register = |slot| match slot {
                Is(only) => only,
                Any(start) | Nonzero(start) => x((bits >> start & 31) as u8),
                Popular(start) => x(8 + (bits >> start & 7) as u8),
                Tied => unreachable!("the result is not tied to itself"),
            };
            let first = if matches!(rs1, Tied) { rd } else { rs1 };
            let registers = op.binary(register(rd), register(first), register(rs2));
            let instruction = Instruction { imm: number.read(bits), ..registers };
            let is_stack_step = op == Lui && instruction.rd == SP;
            (encode(form, instruction) == Some(half) && !is_stack_step).then_some(instruction)
        };
        Op::ALL.iter().find_map(|&op| forms(op).iter().find_map(|form| read_as(op, form)))
    }
}

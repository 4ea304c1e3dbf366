//! Operations: an encoding of iced-x86, with what it takes to give that encoding its operands.

pub mod family;
pub mod form;
pub mod registers;
pub mod vector;

use iced_x86::Code::{self, *};
use iced_x86::OpKind;
use legato_mir::{IntPredicate, Opcode, Type};

use family::Family;

/// The part of an integer register that an operand names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Size {
    Byte,
    Word,
    Dword,
    Qword,
}

impl Size {
    pub const ALL: [Size; 4] = [Size::Byte, Size::Word, Size::Dword, Size::Qword];

    /// The size of a scalar, or of each lane of a vector.
    #[inline]
    pub fn of(ty: Type) -> Size {
        match ty.element_bits() {
            ..=8 => Size::Byte,
            16 => Size::Word,
            32 => Size::Dword,
            _ => Size::Qword,
        }
    }

    /// The size to work in where the high bits do not matter. It writes a whole register.
    #[inline]
    pub fn whole(ty: Type) -> Size {
        Size::of(ty).max(Size::Dword)
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        8 << self as u32
    }

    #[inline]
    pub const fn bytes(self) -> usize {
        1 << self as u32
    }

    /// The next size up from one below a quadword.
    pub fn doubled(self) -> Size {
        Size::ALL[self as usize + 1]
    }

    /// The choice for this size, among those for a byte, a word, a doubleword and a quadword.
    #[inline]
    pub fn pick<T: Copy>(self, choices: [T; 4]) -> T {
        choices[self as usize]
    }
}

/// The operations that share the encodings of `add`, in the order of their opcodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alu {
    Add,
    Or,
    Adc,
    Sbb,
    And,
    Sub,
    Xor,
    Cmp,
}

impl Alu {
    pub const ALL: [Alu; 8] =
        [Alu::Add, Alu::Or, Alu::Adc, Alu::Sbb, Alu::And, Alu::Sub, Alu::Xor, Alu::Cmp];

    /// The operation for a generic sum, difference or logic instruction.
    #[inline]
    pub fn of(opcode: Opcode) -> Alu {
        match opcode {
            Opcode::Sub => Alu::Sub,
            Opcode::And => Alu::And,
            Opcode::Or => Alu::Or,
            Opcode::Xor => Alu::Xor,
            _ => Alu::Add,
        }
    }
}

/// Shifts and rotates, by their number in the opcode's group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    Rol = 0,
    Ror = 1,
    Shl = 4,
    Shr = 5,
    Sar = 7,
}

impl Shift {
    pub const ALL: [Shift; 5] = [Shift::Rol, Shift::Ror, Shift::Shl, Shift::Shr, Shift::Sar];
}

/// A condition of the flags, in the order of the encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Overflow,
    NoOverflow,
    Below,
    AboveOrEqual,
    Equal,
    NotEqual,
    BelowOrEqual,
    Above,
    Sign,
    NoSign,
    Parity,
    NoParity,
    Less,
    GreaterOrEqual,
    LessOrEqual,
    Greater,
}

impl Condition {
    pub const ALL: [Condition; 16] = {
        use Condition::*;
        [
            Overflow,
            NoOverflow,
            Below,
            AboveOrEqual,
            Equal,
            NotEqual,
            BelowOrEqual,
            Above,
            Sign,
            NoSign,
            Parity,
            NoParity,
            Less,
            GreaterOrEqual,
            LessOrEqual,
            Greater,
        ]
    };

    /// What holds after a `cmp` of operands for which `predicate` does.
    pub fn of(predicate: IntPredicate) -> Condition {
        match predicate {
            IntPredicate::Eq => Condition::Equal,
            IntPredicate::Ne => Condition::NotEqual,
            IntPredicate::Ult => Condition::Below,
            IntPredicate::Ule => Condition::BelowOrEqual,
            IntPredicate::Ugt => Condition::Above,
            IntPredicate::Uge => Condition::AboveOrEqual,
            IntPredicate::Slt => Condition::Less,
            IntPredicate::Sle => Condition::LessOrEqual,
            IntPredicate::Sgt => Condition::Greater,
            IntPredicate::Sge => Condition::GreaterOrEqual,
        }
    }

    pub fn inverse(self) -> Condition {
        use Condition::*;
        match self {
            Overflow => NoOverflow,
            NoOverflow => Overflow,
            Below => AboveOrEqual,
            AboveOrEqual => Below,
            Equal => NotEqual,
            NotEqual => Equal,
            BelowOrEqual => Above,
            Above => BelowOrEqual,
            Sign => NoSign,
            NoSign => Sign,
            Parity => NoParity,
            NoParity => Parity,
            Less => GreaterOrEqual,
            GreaterOrEqual => Less,
            LessOrEqual => Greater,
            Greater => LessOrEqual,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Op {
    pub code: Code,
    /// A shorter code for when the first operand is a part of `rax`.
    pub accumulator: Option<Code>,
    /// The size of the first operand and of the later ones, where they are integer registers.
    pub sizes: [Size; 2],
    /// The kind of the last operand, if that is `immediate`.
    pub immediate_kind: Option<OpKind>,
    pub immediate: i32,
}

/// An operation whose integer registers, if it has any, are of 32 bits.
impl From<Code> for Op {
    #[inline]
    fn from(code: Code) -> Op {
        Op::new(code, Size::Dword)
    }
}

impl Op {
    #[inline]
    pub const fn new(code: Code, size: Size) -> Op {
        Op { code, accumulator: None, sizes: [size; 2], immediate_kind: None, immediate: 0 }
    }

    /// The code for 32 or for 64 bits.
    #[inline]
    pub fn either([dword, qword]: [Code; 2], size: Size) -> Op {
        if size == Size::Qword { Op::new(qword, size) } else { Op::new(dword, Size::Dword) }
    }

    /// The member of `family` that has this size.
    #[inline]
    pub fn sized(family: &Family, size: Size) -> Op {
        Op::new(family.code(size), size)
    }

    #[inline]
    fn with(self, kind: OpKind, immediate: i32) -> Op {
        Op { immediate_kind: Some(kind), immediate, ..self }
    }

    /// With a byte that is a count, a lane or a mode.
    #[inline]
    pub fn with_byte(self, byte: u8) -> Op {
        self.with(OpKind::Immediate8, byte.into())
    }

    /// With an immediate of the operation's size, or of 32 bits if that is less.
    #[inline]
    fn with_full(self, value: i32) -> Op {
        use OpKind::*;
        let kinds = [Immediate8, Immediate16, Immediate32, Immediate32to64];
        self.with(self.sizes[0].pick(kinds), value)
    }

    /// With a byte that is sign-extended to the operation's size.
    #[inline]
    fn with_short(self, value: i32) -> Op {
        use OpKind::*;
        let kinds = [Immediate8, Immediate8to16, Immediate8to32, Immediate8to64];
        self.with(self.sizes[0].pick(kinds), value)
    }

    /// `op r, rm`
    #[inline]
    pub fn alu(alu: Alu, size: Size) -> Op {
        Op::sized(&alu.forms().load, size)
    }

    /// `op rm, r`
    #[inline]
    pub fn alu_in_place(alu: Alu, size: Size) -> Op {
        Op::sized(&alu.forms().store, size)
    }

    /// `op rm, imm`
    #[inline]
    pub fn alu_immediate(alu: Alu, size: Size, value: i32) -> Op {
        let forms = alu.forms();
        if size != Size::Byte && i8::try_from(value).is_ok() {
            return Op::sized(&forms.short_immediate, size).with_short(value);
        }
        let accumulator = Some(forms.accumulator.code(size));
        let op = Op::sized(&forms.immediate, size);
        Op { accumulator, ..op.with_full(value) }
    }

    /// The shortest way to add a constant to `rm`. It leaves no meaningful carry.
    #[inline]
    pub fn increase(size: Size, value: i32) -> Op {
        match value {
            1 => Op::sized(&family::INC, size),
            -1 => Op::sized(&family::DEC, size),
            128 => Op::alu_immediate(Alu::Sub, size, -128),
            _ => Op::alu_immediate(Alu::Add, size, value),
        }
    }

    pub fn not(size: Size) -> Op {
        Op::sized(&family::NOT, size)
    }

    pub fn negate(size: Size) -> Op {
        Op::sized(&family::NEG, size)
    }

    /// `imul r, rm, imm`
    pub fn multiply_immediate(size: Size, value: i32) -> Op {
        match i8::try_from(value) {
            Ok(_) => Op::sized(&family::IMUL_SHORT_IMMEDIATE, size).with_short(value),
            Err(_) => Op::sized(&family::IMUL_IMMEDIATE, size).with_full(value),
        }
    }

    #[inline]
    pub fn test(size: Size) -> Op {
        Op::sized(&family::TEST, size)
    }

    pub fn test_immediate(size: Size, mask: i32) -> Op {
        let accumulator = Some(family::TEST_ACCUMULATOR.code(size));
        Op { accumulator, ..Op::sized(&family::TEST_IMMEDIATE, size).with_full(mask) }
    }

    #[inline]
    pub fn shift(shift: Shift, size: Size, count: u8) -> Op {
        let forms = shift.forms();
        let family = if count == 1 { &forms.by_one } else { &forms.by_immediate };
        Op::sized(family, size).with_byte(count)
    }

    pub fn shift_by_cl(shift: Shift, size: Size) -> Op {
        Op::sized(&shift.forms().by_cl, size)
    }

    pub fn set(condition: Condition) -> Op {
        Op::new(condition.set(), Size::Byte)
    }

    pub fn move_if(condition: Condition, size: Size) -> Op {
        Op::sized(&condition.cmov(), size)
    }

    /// Fills a register with the low `size` of `rm` and zeros.
    #[inline]
    pub fn zero_extend(size: Size) -> Op {
        let code = size.pick([Movzx_r32_rm8, Movzx_r32_rm16, Mov_r32_rm32, Mov_r64_rm64]);
        Op { sizes: [size.max(Size::Dword), size], ..code.into() }
    }

    /// Extends `rm` of the size `from` to a register of 32 or 64 bits.
    pub fn sign_extend(from: Size, to: Size) -> Op {
        let op = match from {
            Size::Byte => Op::sized(&family::MOVSX_BYTE, to),
            Size::Word => Op::sized(&family::MOVSX_WORD, to),
            _ => Op::sized(&family::MOVSXD, to),
        };
        Op { sizes: [to, from], ..op }
    }

    /// `mov r32, imm`
    #[inline]
    pub fn unsigned_constant(value: u32) -> Op {
        Op::from(Mov_r32_imm32).with_full(value as i32)
    }

    /// `mov rm, imm`
    #[inline]
    pub fn constant(size: Size, value: i32) -> Op {
        Op::sized(&family::MOV_IMMEDIATE, size).with_full(value)
    }

    /// Loads an integer whose size is a power of two, and clears the rest of the register.
    #[inline]
    pub fn load(ty: Type) -> Op {
        Op::zero_extend(Size::of(ty))
    }

    /// Stores an integer whose size is a power of two.
    #[inline]
    pub fn store(ty: Type) -> Op {
        Op::sized(&family::MOV_STORE, Size::of(ty))
    }
}

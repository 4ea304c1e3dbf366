//! Operations: an encoding of iced-x86, with what it takes to give that encoding its operands.
//!
//! iced-x86 numbers its codes by opcode and then by operand size, so the members of a family lie at
//! fixed distances from its first.

use iced_x86::Code::{self, *};
use iced_x86::OpKind;
use legato_mir::{IntPredicate, Opcode, Type};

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
        const PAIRS: [[Condition; 2]; 8] = [
            [Overflow, NoOverflow],
            [Below, AboveOrEqual],
            [Equal, NotEqual],
            [BelowOrEqual, Above],
            [Sign, NoSign],
            [Parity, NoParity],
            [Less, GreaterOrEqual],
            [LessOrEqual, Greater],
        ];
        PAIRS.as_flattened()[self as usize ^ 1]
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

#[inline]
fn nth(first: Code, distance: usize) -> Code {
    Code::try_from(first as usize + distance).expect("the family has such a member")
}

/// The first code of each [`Alu`] operation. Four sizes each of `rm, r`, of `r, rm` and of
/// `rax, imm` start there.
pub const ALU: [Code; 8] =
    [Add_rm8_r8, Or_rm8_r8, Adc_rm8_r8, Sbb_rm8_r8, And_rm8_r8, Sub_rm8_r8, Xor_rm8_r8, Cmp_rm8_r8];

impl Op {
    #[inline]
    pub const fn new(code: Code, size: Size) -> Op {
        Op { code, accumulator: None, sizes: [size; 2], immediate_kind: None, immediate: 0 }
    }

    /// The code for 32 or for 64 bits.
    #[inline]
    pub fn either(codes: [Code; 2], size: Size) -> Op {
        Op::new(codes[usize::from(size == Size::Qword)], size.max(Size::Dword))
    }

    /// The member of a family that starts with a code for bytes.
    #[inline]
    pub fn sized(byte: Code, size: Size) -> Op {
        Op::new(nth(byte, size as usize), size)
    }

    /// Operation `number` of a group, which has one opcode for bytes and one for the other sizes.
    #[inline]
    fn grouped([byte, word]: [Code; 2], number: usize, size: Size) -> Op {
        match size {
            Size::Byte => Op::new(nth(byte, number), size),
            _ => Op::new(nth(word, 3 * number + size as usize - 1), size),
        }
    }

    /// A member of a family that has no code for bytes, and so starts with the one for `word`s.
    #[inline]
    pub fn unary(word: Code, size: Size) -> Op {
        Op::new(nth(word, size as usize - 1), size)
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
        self.with(kinds[self.sizes[0] as usize], value)
    }

    /// With a byte that is sign-extended to the operation's size.
    #[inline]
    fn with_short(self, value: i32) -> Op {
        use OpKind::*;
        let kinds = [Immediate8, Immediate8to16, Immediate8to32, Immediate8to64];
        self.with(kinds[self.sizes[0] as usize], value)
    }

    /// `op r, rm`
    #[inline]
    pub fn alu(alu: Alu, size: Size) -> Op {
        Op::sized(nth(ALU[alu as usize], 4), size)
    }

    /// `op rm, r`
    #[inline]
    pub fn alu_in_place(alu: Alu, size: Size) -> Op {
        Op::sized(ALU[alu as usize], size)
    }

    /// `op rm, imm`
    #[inline]
    pub fn alu_immediate(alu: Alu, size: Size, value: i32) -> Op {
        if size != Size::Byte && i8::try_from(value).is_ok() {
            let codes = [Add_rm8_imm8, Add_rm16_imm8];
            return Op::grouped(codes, alu as usize, size).with_short(value);
        }
        let accumulator = Some(nth(ALU[alu as usize], 8 + size as usize));
        let op = Op::grouped([Add_rm8_imm8, Add_rm16_imm16], alu as usize, size);
        Op { accumulator, ..op.with_full(value) }
    }

    /// The shortest way to add a constant to `rm`. It leaves no meaningful carry.
    #[inline]
    pub fn increase(size: Size, value: i32) -> Op {
        match value {
            1 | -1 => Op::grouped([Inc_rm8, Inc_rm16], usize::from(value < 0), size),
            128 => Op::alu_immediate(Alu::Sub, size, -128),
            _ => Op::alu_immediate(Alu::Add, size, value),
        }
    }

    pub fn not(size: Size) -> Op {
        Op::grouped([Not_rm8, Not_rm16], 0, size)
    }

    pub fn negate(size: Size) -> Op {
        Op::grouped([Neg_rm8, Neg_rm16], 0, size)
    }

    /// `imul r, rm, imm`
    pub fn multiply_immediate(size: Size, value: i32) -> Op {
        match i8::try_from(value) {
            Ok(_) => Op::unary(Imul_r16_rm16_imm8, size).with_short(value),
            Err(_) => Op::unary(Imul_r16_rm16_imm16, size).with_full(value),
        }
    }

    #[inline]
    pub fn test(size: Size) -> Op {
        Op::sized(Test_rm8_r8, size)
    }

    pub fn test_immediate(size: Size, mask: i32) -> Op {
        let codes = [Test_rm8_imm8, Test_rm16_imm16, Test_rm32_imm32, Test_rm64_imm32];
        let accumulator = Some(nth(Test_AL_imm8, size as usize));
        Op { accumulator, ..Op::new(codes[size as usize], size).with_full(mask) }
    }

    #[inline]
    pub fn shift(shift: Shift, size: Size, count: u8) -> Op {
        let codes =
            if count == 1 { [Rol_rm8_1, Rol_rm16_1] } else { [Rol_rm8_imm8, Rol_rm16_imm8] };
        Op::grouped(codes, shift as usize, size).with_byte(count)
    }

    pub fn shift_by_cl(shift: Shift, size: Size) -> Op {
        Op::grouped([Rol_rm8_CL, Rol_rm16_CL], shift as usize, size)
    }

    pub fn set(condition: Condition) -> Op {
        Op::new(nth(Seto_rm8, condition as usize), Size::Byte)
    }

    pub fn move_if(condition: Condition, size: Size) -> Op {
        Op::unary(nth(Cmovo_r16_rm16, 3 * condition as usize), size)
    }

    /// Fills a register with the low `size` of `rm` and zeros.
    #[inline]
    pub fn zero_extend(size: Size) -> Op {
        let code = [Movzx_r32_rm8, Movzx_r32_rm16, Mov_r32_rm32, Mov_r64_rm64][size as usize];
        Op { sizes: [size.max(Size::Dword), size], ..code.into() }
    }

    /// Extends `rm` of the size `from` to a register of 32 or 64 bits.
    pub fn sign_extend(from: Size, to: Size) -> Op {
        let op = match from {
            Size::Byte => Op::unary(Movsx_r16_rm8, to),
            Size::Word => Op::unary(Movsx_r16_rm16, to),
            _ => Op::unary(Movsxd_r16_rm16, to),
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
        let codes = [Mov_rm8_imm8, Mov_rm16_imm16, Mov_rm32_imm32, Mov_rm64_imm32];
        Op::new(codes[size as usize], size).with_full(value)
    }

    /// Loads a type whose size is a power of two, and clears the rest of the register.
    #[inline]
    pub fn load(ty: Type) -> Op {
        match ty.bits() {
            _ if !ty.is_vector() && !ty.is_float() => Op::zero_extend(Size::of(ty)),
            32 => Movss_xmm_xmmm32.into(),
            64 => Movsd_xmm_xmmm64.into(),
            _ => Movups_xmm_xmmm128.into(),
        }
    }

    /// Stores a type whose size is a power of two.
    #[inline]
    pub fn store(ty: Type) -> Op {
        match ty.bits() {
            _ if !ty.is_vector() && !ty.is_float() => Op::sized(Mov_rm8_r8, Size::of(ty)),
            32 => Movss_xmmm32_xmm.into(),
            64 => Movsd_xmmm64_xmm.into(),
            _ => Movups_xmmm128_xmm.into(),
        }
    }
}

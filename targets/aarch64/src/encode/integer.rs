//! The instructions on integer registers. A type chooses between their W and X forms.

use legato_mir::Type;

use super::immediate::bit_mask;
use super::word::{Condition, Guard, Word, family, is_wide, register_bits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shift {
    Lsl,
    Lsr,
    Asr,
    /// Only logical instructions can rotate an operand.
    Ror,
}

impl Shift {
    /// The shift by a register, whose value counts modulo the width.
    pub(crate) fn variable(self, ty: Type) -> Word {
        Word(0x1AC0_2000).sized(ty).with(self as u32, 10)
    }
}

/// How the low bits of an operand are extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extend {
    Uxtb = 0,
    Uxth = 1,
    Uxtw = 2,
    Uxtx = 3,
    Sxtb = 4,
    Sxth = 5,
    Sxtw = 6,
}

impl Extend {
    pub(crate) fn new(bits: u32, is_signed: bool) -> Option<Extend> {
        let [unsigned, signed] = match bits {
            8 => [Extend::Uxtb, Extend::Sxtb],
            16 => [Extend::Uxth, Extend::Sxth],
            32 => [Extend::Uxtw, Extend::Sxtw],
            _ => return None,
        };
        Some(if is_signed { signed } else { unsigned })
    }
}

family! {
    /// In the immediate and extended forms, number 31 is the stack pointer: as Rn, and as Rd
    /// unless the flags are set.
    Arithmetic { Add = 0x0000_0000, Adds = 0x2000_0000, Sub = 0x4000_0000, Subs = 0x6000_0000, }
}

impl Arithmetic {
    /// The most that an extended operand can be shifted.
    pub(crate) const MAX_EXTENDED_SHIFT: u32 = 4;

    pub(crate) fn opposite(self) -> Arithmetic {
        use Arithmetic::*;
        match self {
            Add => Sub,
            Adds => Subs,
            Sub => Add,
            Subs => Adds,
        }
    }

    /// A negative value takes the opposite operation, which gives the same flags too.
    #[inline]
    pub(crate) fn immediate(self, ty: Type, value: i64) -> Option<Word> {
        let operation = if value < 0 { self.opposite() } else { self };
        let word = operation.word().with(0x11, 24).sized(ty);
        match value.unsigned_abs() {
            value @ ..0x1000 => Some(word.with(value as u32, 10)),
            value if value & !0xFF_F000 == 0 => Some(word.with(value as u32 >> 12, 10).with(1, 22)),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn on(self, ty: Type) -> Word {
        self.word().with(0x0B, 24).sized(ty)
    }

    pub(crate) fn shifted(self, ty: Type, shift: Shift, amount: u32) -> Word {
        self.on(ty).with(shift as u32, 22).with(amount, 10)
    }

    pub(crate) fn extended(self, ty: Type, extend: Extend, amount: u32) -> Word {
        self.on(ty).with(1, 21).with(extend as u32, 13).with(amount, 10)
    }

    /// `adc` or `sbc`.
    pub(crate) fn with_carry(self, ty: Type) -> Word {
        self.word().with(0x1A, 24).sized(ty)
    }
}

family! {
    /// In the immediate form, number 31 is the stack pointer as Rd, unless the flags are set.
    Logical { And = 0x0000_0000, Orr = 0x2000_0000, Eor = 0x4000_0000, Ands = 0x6000_0000, }
}

impl Logical {
    #[inline]
    pub(crate) fn immediate(self, ty: Type, value: u64) -> Option<Word> {
        let repeated = if is_wide(ty) { value } else { u64::from(value as u32) * 0x1_0000_0001 };
        Some(self.word().with(0x12, 24).sized(ty).with(bit_mask(repeated)?, 10))
    }

    #[inline]
    pub(crate) fn on(self, ty: Type) -> Word {
        self.word().with(0x0A, 24).sized(ty)
    }

    /// An inverted operand makes `bic`, `orn`, `eon` or `bics`.
    pub(crate) fn shifted(self, ty: Type, inverts: bool, shift: Shift, amount: u32) -> Word {
        self.on(ty).with(inverts.into(), 21).with(shift as u32, 22).with(amount, 10)
    }
}

family! {
    /// Instructions with registers alone.
    Plain {
        Rbit = 0x5AC0_0000,
        Clz = 0x5AC0_1000,
        Udiv = 0x1AC0_0800,
        Sdiv = 0x1AC0_0C00,
        Madd = 0x1B00_0000,
        Msub = 0x1B00_8000,
        Smaddl = 0x9B20_0000,
        Smsubl = 0x9B20_8000,
        Umaddl = 0x9BA0_0000,
        Umsubl = 0x9BA0_8000,
        Smulh = 0x9B40_7C00,
        Umulh = 0x9BC0_7C00,
    }
}

impl Plain {
    #[inline]
    pub(crate) fn on(self, ty: Type) -> Word {
        self.word().sized(ty)
    }
}

pub(crate) fn reverse_bytes(ty: Type) -> Word {
    Word(0x5AC0_0800).sized(ty).with(is_wide(ty).into(), 10)
}

/// `extr`: the bits from `start` on of Rn above Rm.
pub(crate) fn extract_from_pair(ty: Type, start: u32) -> Word {
    Word(0x1380_0000).sized(ty).with(is_wide(ty).into(), 22).with(start, 10)
}

family! {
    /// The bits around the field get its sign, stay as they are, or are cleared.
    Bitfield { Sbfm = 0x1300_0000, Bfm = 0x3300_0000, Ubfm = 0x5300_0000, }
}

impl Bitfield {
    pub(crate) fn extending(is_signed: bool) -> Bitfield {
        if is_signed { Bitfield::Sbfm } else { Bitfield::Ubfm }
    }

    /// Moves `width` bits from `start` down to bit 0.
    pub(crate) fn extract(self, ty: Type, start: u32, width: u32) -> Word {
        self.fields(ty, start, start + width - 1)
    }

    /// Moves the low `width` bits up to `start`.
    pub(crate) fn insert(self, ty: Type, start: u32, width: u32) -> Word {
        self.fields(ty, start.wrapping_neg() % register_bits(ty), width - 1)
    }

    fn fields(self, ty: Type, rotation: u32, top: u32) -> Word {
        self.word().sized(ty).with(is_wide(ty).into(), 22).with(rotation, 16).with(top, 10)
    }
}

family! {
    /// Rn if the condition holds, else Rm: as it is, plus one, inverted or negated.
    Choice { Csel = 0x1A80_0000, Csinc = 0x1A80_0400, Csinv = 0x5A80_0000, Csneg = 0x5A80_0400, }
}

impl Choice {
    pub(crate) fn when(self, ty: Type, condition: Condition) -> Word {
        self.word().sized(ty).with(condition as u32, 12)
    }
}

impl Guard {
    /// `ccmp` with a register.
    pub(crate) fn compare(self, ty: Type) -> Word {
        self.apply(Word(0x7A40_0000).sized(ty))
    }

    /// `ccmp` or `ccmn` with a small constant.
    pub(crate) fn compare_with(self, ty: Type, value: i64) -> Option<Word> {
        let word = self.apply(Word(0x3A40_0800).sized(ty)).with((value >= 0).into(), 30);
        (value.unsigned_abs() < 32).then(|| word.with(value.unsigned_abs() as u32, 16))
    }
}

family! {
    /// Sets 16 bits. The others become ones, become zeros, or stay.
    Move { Movn = 0x1280_0000, Movz = 0x5280_0000, Movk = 0x7280_0000, }
}

impl Move {
    /// Sets quarter `index` of the register to that of `value`.
    #[inline]
    pub(super) fn quarter(self, ty: Type, value: u64, index: u32) -> Word {
        let value = if self == Move::Movn { !value } else { value };
        self.word().sized(ty).with(index, 21).with(u32::from((value >> (16 * index)) as u16), 5)
    }
}

family! {
    /// Those from `Nop` on are hints, which a processor without their extension passes over.
    System {
        Brk = 0xD420_0020,
        BrkResumable = 0xD43E_0000,
        DmbIsh = 0xD503_3BBF,
        DmbIshld = 0xD503_39BF,
        Nop = 0xD503_201F,
        BtiC = 0xD503_245F,
        BtiJ = 0xD503_249F,
        Paciasp = 0xD503_233F,
        Autiasp = 0xD503_23BF,
        Autia1716 = 0xD503_219F,
        Xpaclri = 0xD503_20FF,
    }
}

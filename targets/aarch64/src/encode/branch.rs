//! Branches, and the longer forms that they take when their label is out of reach.

use legato_isel::Register;
use legato_mir::Type;

use super::integer::{Arithmetic, Extend, Move, System};
use super::word::{Condition, Word, family, fits_signed};
use crate::inst::{ABSENT, SCRATCH, SECOND_SCRATCH};

family! {
    /// The first two go by an offset, and the others to Rn.
    Jump {
        B = 0x1400_0000,
        Bl = 0x9400_0000,
        Br = 0xD61F_0000,
        Blr = 0xD63F_0000,
        Ret = 0xD65F_0000,
    }
}

pub(super) const ADR: Word = Word(0x1000_0000);
pub(super) const ADRP: Word = Word(0x9000_0000);

impl Condition {
    pub(crate) fn branch(self) -> Word {
        Word(0x5400_0000).with(self as u32, 0)
    }
}

/// `cbz` or `cbnz`, which tests Rd.
pub(crate) fn branch_on_zero(ty: Type, is_zero: bool) -> Word {
    Word(0x3400_0000).sized(ty).with((!is_zero).into(), 24)
}

/// `tbz` or `tbnz`, which tests Rd.
pub(crate) fn branch_on_bit(bit: u32, is_zero: bool) -> Word {
    Word(0x3600_0000).with(bit / 32, 31).with(bit % 32, 19).with((!is_zero).into(), 24)
}

/// These are for conditional branches.
impl Word {
    pub(super) fn inverse(self) -> Word {
        let tests_flags = self.0 & 1 << 30 != 0;
        Word(self.0 ^ if tests_flags { 1 } else { 1 << 24 })
    }

    fn offset_bits(self) -> u32 {
        let tests_bit = self.0 & 1 << 25 != 0;
        if tests_bit { 14 } else { 19 }
    }

    fn with_distance(self, distance: i32) -> Word {
        self.with_signed(distance / 4, self.offset_bits(), 5)
    }
}

#[derive(Clone, Copy)]
pub enum Branch {
    Always,
    If(Word),
    /// Puts the label's address in a register.
    Address(Register),
}

const WORD: u32 = 4;
const FAR_ADDRESS: u32 = 4 * WORD;

impl legato_emit::Branch for Branch {
    #[inline]
    fn size(self, distance: i32) -> u32 {
        match self {
            Branch::Always if fits_signed(distance, 28) => WORD,
            Branch::Always => FAR_ADDRESS + WORD,
            Branch::If(word) if fits_signed(distance, word.offset_bits() + 2) => WORD,
            Branch::If(_) => WORD + Branch::Always.size(distance.saturating_sub(WORD as i32)),
            Branch::Address(_) if fits_signed(distance, 21) => WORD,
            Branch::Address(_) => FAR_ADDRESS,
        }
    }

    fn encode(self, size: u32, distance: i32, out: &mut Vec<u8>) {
        let last = match (self, size) {
            (Branch::Always, WORD) => Jump::B.word().with_signed(distance / 4, 26, 0),
            (Branch::Always, _) => {
                Branch::Address(SCRATCH).encode(FAR_ADDRESS, distance, out);
                Jump::Br.word().registers(ABSENT, [SCRATCH])
            }
            (Branch::If(word), WORD) => word.with_distance(distance),
            // The opposite branch skips an unconditional one, which reaches further.
            (Branch::If(word), _) => {
                out.extend(word.inverse().with_distance(size as i32).bytes());
                Branch::Always.encode(size - WORD, distance - WORD as i32, out);
                return;
            }
            (Branch::Address(to), WORD) => ADR.with_signed(distance / 4, 19, 5).registers(to, []),
            (Branch::Address(to), _) => {
                out.extend(ADR.registers(to, []).bytes());
                for (index, step) in [(0, Move::Movz), (1, Move::Movk)] {
                    let word = step.quarter(Type::I32, distance as u64, index);
                    out.extend(word.registers(SECOND_SCRATCH, []).bytes());
                }
                let add = Arithmetic::Add.extended(Type::I64, Extend::Sxtw, 0);
                add.registers(to, [to, SECOND_SCRATCH])
            }
        };
        out.extend(last.bytes());
    }

    fn pad(size: u32, out: &mut Vec<u8>) {
        for _ in 0..size / WORD {
            out.extend(System::Nop.word().bytes());
        }
    }
}

//! Vectors whose lanes are extended, and the instructions that work on the narrow lanes instead.

use iced_x86::Code::{self, *};
use legato_isel::{Bank, Register};
use legato_mir::Opcode::{self, *};
use legato_mir::Reg;

use super::build::*;
use super::shuffle::{Mask, UNPACK_HIGH, UNPACK_LOW};
use super::vector::{GREATER, shift_by, splat_constant};
use crate::op::Size::{self, Byte, Dword, Qword, Word};
use crate::{Feature, Selector};

/// A 64-bit vector as one half of a register.
#[derive(Clone, Copy, PartialEq)]
struct Half {
    whole: Reg,
    is_upper: bool,
}

/// The value whose register `reg` shares, as far as a few casts go.
fn uncast(s: &Selector, reg: Reg) -> Reg {
    let is_cast = |&def: &_| s.is_free_cast(def);
    let source = |reg| s.func.def(reg).filter(is_cast).map(|def| s.func.uses(def)[0]);
    (0..2).fold(reg, |reg, _| source(reg).unwrap_or(reg))
}

impl Half {
    fn of(s: &Selector, reg: Reg) -> Half {
        let (whole, upper) = (uncast(s, reg), Mask::of(Qword, |_| Some(1)));
        // A byte that the shuffle leaves open may be chosen otherwise for its other users.
        match s.func.def_if(whole, ShuffleVector) {
            Some(shuffle) if upper.lower_half().allows(Mask::of_shuffle(s.func, shuffle)) => {
                Half { whole: uncast(s, s.func.uses(shuffle)[0]), is_upper: true }
            }
            _ => Half { whole, is_upper: false },
        }
    }

    /// Puts a lane of `above`, which lies in the same half, after each lane of this size.
    fn unpack(self, s: &mut Selector, size: Size, [value, above]: [Register; 2]) -> Register {
        let codes = if self.is_upper { UNPACK_HIGH } else { UNPACK_LOW };
        modify(s, codes[size as usize], value, above)
    }
}

/// Doubles the width of the lanes of `narrow`, by a `G_SEXT` or a `G_ZEXT`.
pub fn extend(s: &mut Selector, opcode: Opcode, narrow: Reg) -> Register {
    let (half, size) = (Half::of(s, narrow), Size::of(s.func.ty(narrow)));
    if s.target.features.has(Feature::Sse41) && !half.is_upper {
        let codes = match opcode {
            Sext => [Pmovsxbw_xmm_xmmm64, Pmovsxwd_xmm_xmmm64, Pmovsxdq_xmm_xmmm64],
            _ => [Pmovzxbw_xmm_xmmm64, Pmovzxwd_xmm_xmmm64, Pmovzxdq_xmm_xmmm64],
        };
        let narrow = operand(s, narrow);
        return compute_vector(s, codes[size as usize], narrow);
    }
    let value = s.input(half.whole);
    if opcode == Sext && size < Dword {
        let (doubled, wide) = (half.unpack(s, size, [value; 2]), Size::ALL[size as usize + 1]);
        return shift_by(s, Ashr, wide, doubled, size.bits() as u8);
    }
    let mut above = zero(s, Bank::Vector);
    if opcode == Sext {
        above = modify(s, GREATER[size as usize], above, value);
    }
    half.unpack(s, size, [value, above])
}

fn extended(s: &Selector, reg: Reg, opcode: Opcode) -> Option<Reg> {
    s.func.def_if(reg, opcode).map(|extend| s.func.uses(extend)[0])
}

/// A product of 32-bit lanes that both hold signed words. `pmaddwd` adds the product of the upper
/// words to that of the lower ones, so one factor gets zeros there.
pub fn multiply_words(s: &mut Selector, [left, right]: [Reg; 2]) -> Option<Register> {
    let is_byte = |&words: &Reg| {
        extended(s, Half::of(s, words).whole, Zext)
            .is_some_and(|from| Size::of(s.func.ty(from)) == Byte)
    };
    let words = |reg| extended(s, reg, Sext).or_else(|| extended(s, reg, Zext).filter(is_byte));
    let (left, right_words) = (Half::of(s, words(left)?), words(right));
    let right = match right_words {
        Some(right) => extend(s, Zext, right).into(),
        None if matches!(splat_constant(s, right), Some(0..0x8000)) => packed_operand(s, right),
        None => return None,
    };
    let value = s.input(left.whole);
    let left = left.unpack(s, Word, [value; 2]);
    Some(modify(s, Pmaddwd_xmm_xmmm128, left, right))
}

/// An instruction on two 64-bit vectors whose result, zero-extended, is some wider value.
#[derive(Clone, Copy)]
pub struct Narrow {
    code: Code,
    operands: [Reg; 2],
}

impl Narrow {
    /// Finds a rounded average or the upper half of a product in `reg`.
    pub fn of(s: &Selector, reg: Reg) -> Option<Narrow> {
        let func = s.func;
        let [_, value, amount] =
            func.regs(func.def_if(reg, Lshr).filter(|_| func.ty(reg).is_vector())?);
        let both = |[left, right]: [Reg; 2], opcode, code| {
            Some(Narrow {
                code,
                operands: [extended(s, left, opcode)?, extended(s, right, opcode)?],
            })
        };
        match (Size::of(func.ty(reg)), splat_constant(s, amount)?) {
            (Word, 1) => both(summed_with_one(s, value)?, Zext, Pavgb_xmm_xmmm128),
            (Dword, 1) => both(summed_with_one(s, value)?, Zext, Pavgw_xmm_xmmm128),
            (Dword, 16) => {
                let [_, left, right] = func.regs(func.def_if(value, Mul)?);
                both([left, right], Sext, Pmulhw_xmm_xmmm128)
                    .or_else(|| both([left, right], Zext, Pmulhuw_xmm_xmmm128))
            }
            _ => None,
        }
    }

    pub fn compute(self, s: &mut Selector) -> Register {
        let [left, right] = self.operands.map(|reg| s.input(reg));
        modify(s, self.code, left, right)
    }

    pub fn compute_extended(self, s: &mut Selector) -> Register {
        let size = Size::of(s.func.ty(self.operands[0]));
        let (narrow, empty) = (self.compute(s), zero(s, Bank::Vector));
        modify(s, UNPACK_LOW[size as usize], narrow, empty)
    }

    /// This result, and that of `upper` after it.
    fn compute_beside(self, s: &mut Selector, upper: Narrow) -> Register {
        let [lows, highs] = [self, upper].map(|narrow| narrow.operands.map(|reg| Half::of(s, reg)));
        let are_halves = |(low, high): (&Half, Half)| {
            !low.is_upper && high == Half { whole: low.whole, is_upper: true }
        };
        if self.code == upper.code && lows.iter().zip(highs).all(are_halves) {
            return self.compute(s);
        }
        let [low, high] = [self, upper].map(|narrow| narrow.compute(s));
        modify(s, Punpcklqdq_xmm_xmmm128, low, high)
    }
}

/// The two terms that `sum` adds one to, in any order.
fn summed_with_one(s: &Selector, sum: Reg) -> Option<[Reg; 2]> {
    let terms = |sum| s.func.def_if(sum, Add).map(|add| [0, 1].map(|at| s.func.uses(add)[at]));
    let [left, right] = terms(sum)?;
    let all = match (terms(left), terms(right)) {
        (Some([first, second]), _) => [first, second, right],
        (_, inner) => [left, inner?[0], inner?[1]],
    };
    let one = all.iter().position(|&term| splat_constant(s, term) == Some(1))?;
    Some([[1, 2], [0, 2], [0, 1]][one].map(|at| all[at]))
}

/// Truncates the lanes of two vectors to `size`, if their upper halves need not be cleared first.
pub fn truncate(s: &mut Selector, size: Size, sources: [Reg; 2]) -> Option<Register> {
    let sources = sources.map(|reg| uncast(s, reg));
    let is_twice =
        |reg: Reg| s.func.ty(reg).is_vector() && s.func.ty(reg).element_bits() == 2 * size.bits();
    if !sources.into_iter().all(is_twice) {
        return None;
    }
    match sources.map(|reg| Narrow::of(s, reg)) {
        [Some(only), _] if sources[0] == sources[1] => return Some(only.compute(s)),
        [Some(low), Some(high)] => return Some(low.compute_beside(s, high)),
        _ => {}
    }
    let code = match (size, sources.map(|reg| range(s, reg, size))) {
        (Byte, [Some(Zext), Some(Zext)]) => Packuswb_xmm_xmmm128,
        (Byte, [Some(Sext), Some(Sext)]) => Packsswb_xmm_xmmm128,
        (Word, [Some(Sext), Some(Sext)]) => Packssdw_xmm_xmmm128,
        (Word, [Some(Zext), Some(Zext)]) if s.target.features.has(Feature::Sse41) => {
            Packusdw_xmm_xmmm128
        }
        _ => return None,
    };
    let [low, high] = sources.map(|reg| s.input(reg));
    Some(modify(s, code, low, high))
}

/// The extension from lanes of this size that `reg` is known to equal.
fn range(s: &Selector, reg: Reg, size: Size) -> Option<Opcode> {
    let def = s.func.def(reg)?;
    let constant = |at: usize| splat_constant(s, s.func.uses(def)[at]);
    let bits = i64::from(size.bits());
    match s.func[def].opcode {
        Icmp | Fcmp => Some(Sext),
        Ashr if constant(1)? >= bits => Some(Sext),
        Lshr if constant(1)? >= bits => Some(Zext),
        And | Umin if constant(1)? >> bits == 0 => Some(Zext),
        _ => None,
    }
}

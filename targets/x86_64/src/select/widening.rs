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
fn uncast(selector: &Selector, mut reg: Reg) -> Reg {
    let is_cast = |&def: &_| selector.is_free_cast(def);
    let source = |reg| selector.func.def(reg).filter(is_cast).map(|def| selector.func.uses(def)[0]);
    for _ in 0..2 {
        reg = source(reg).unwrap_or(reg);
    }
    reg
}

impl Half {
    fn of(selector: &Selector, reg: Reg) -> Half {
        let whole = uncast(selector, reg);
        let upper = Mask::of(Qword, |_| Some(1));
        // A byte that the shuffle leaves open may be chosen otherwise for its other users.
        match selector.func.def_if(whole, ShuffleVector) {
            Some(shuffle)
                if upper.lower_half().allows(Mask::of_shuffle(selector.func, shuffle)) =>
            {
                Half { whole: uncast(selector, selector.func.uses(shuffle)[0]), is_upper: true }
            }
            _ => Half { whole, is_upper: false },
        }
    }

    /// Puts a lane of `above`, which lies in the same half, after each lane of this size.
    fn unpack(
        self,
        selector: &mut Selector,
        size: Size,
        [value, above]: [Register; 2],
    ) -> Register {
        let codes = if self.is_upper { UNPACK_HIGH } else { UNPACK_LOW };
        modify(selector, size.pick(codes), value, above)
    }
}

/// Doubles the width of the lanes of `narrow`, by a `G_SEXT` or a `G_ZEXT`.
pub fn extend(selector: &mut Selector, opcode: Opcode, narrow: Reg) -> Register {
    let half = Half::of(selector, narrow);
    let size = Size::of(selector.func.ty(narrow));
    if selector.target.features.has(Feature::Sse41) && !half.is_upper {
        let code = match (opcode, size) {
            (Sext, Byte) => Pmovsxbw_xmm_xmmm64,
            (Sext, Word) => Pmovsxwd_xmm_xmmm64,
            (Sext, _) => Pmovsxdq_xmm_xmmm64,
            (_, Byte) => Pmovzxbw_xmm_xmmm64,
            (_, Word) => Pmovzxwd_xmm_xmmm64,
            (_, _) => Pmovzxdq_xmm_xmmm64,
        };
        let narrow = operand(selector, narrow);
        return compute_vector(selector, code, narrow);
    }
    let value = selector.input(half.whole);
    if opcode == Sext && size < Dword {
        let doubled = half.unpack(selector, size, [value; 2]);
        let wide = if size == Byte { Word } else { Dword };
        return shift_by(selector, Ashr, wide, doubled, size.bits() as u8);
    }
    let mut above = zero(selector, Bank::Vector);
    if opcode == Sext {
        above = modify(selector, size.pick(GREATER), above, value);
    }
    half.unpack(selector, size, [value, above])
}

fn extended(selector: &Selector, reg: Reg, opcode: Opcode) -> Option<Reg> {
    selector.func.def_if(reg, opcode).map(|extend| selector.func.uses(extend)[0])
}

/// A product of 32-bit lanes that both hold signed words. `pmaddwd` adds the product of the upper
/// words to that of the lower ones, so one factor gets zeros there.
pub fn multiply_words(selector: &mut Selector, [left, right]: [Reg; 2]) -> Option<Register> {
    let is_byte = |&words: &Reg| {
        extended(selector, Half::of(selector, words).whole, Zext)
            .is_some_and(|from| Size::of(selector.func.ty(from)) == Byte)
    };
    let words = |reg| {
        extended(selector, reg, Sext).or_else(|| extended(selector, reg, Zext).filter(is_byte))
    };
    let left = Half::of(selector, words(left)?);
    let right_words = words(right);
    let right = match right_words {
        Some(right) => extend(selector, Zext, right).into(),
        None if matches!(splat_constant(selector, right), Some(0..0x8000)) => {
            packed_operand(selector, right)
        }
        None => return None,
    };
    let value = selector.input(left.whole);
    let left = left.unpack(selector, Word, [value; 2]);
    Some(modify(selector, Pmaddwd_xmm_xmmm128, left, right))
}

/// An instruction on two 64-bit vectors whose result, zero-extended, is some wider value.
#[derive(Clone, Copy)]
pub struct Narrow {
    code: Code,
    operands: [Reg; 2],
}

impl Narrow {
    /// Finds a rounded average or the upper half of a product in `reg`.
    pub fn of(selector: &Selector, reg: Reg) -> Option<Narrow> {
        let func = selector.func;
        let [_, value, amount] =
            func.regs(func.def_if(reg, Lshr).filter(|_| func.ty(reg).is_vector())?);
        let both = |[left, right]: [Reg; 2], opcode, code| {
            Some(Narrow {
                code,
                operands: [extended(selector, left, opcode)?, extended(selector, right, opcode)?],
            })
        };
        match (Size::of(func.ty(reg)), splat_constant(selector, amount)?) {
            (Word, 1) => both(summed_with_one(selector, value)?, Zext, Pavgb_xmm_xmmm128),
            (Dword, 1) => both(summed_with_one(selector, value)?, Zext, Pavgw_xmm_xmmm128),
            (Dword, 16) => {
                let [_, left, right] = func.regs(func.def_if(value, Mul)?);
                both([left, right], Sext, Pmulhw_xmm_xmmm128)
                    .or_else(|| both([left, right], Zext, Pmulhuw_xmm_xmmm128))
            }
            _ => None,
        }
    }

    pub fn compute(self, selector: &mut Selector) -> Register {
        let [left, right] = self.operands.map(|reg| selector.input(reg));
        modify(selector, self.code, left, right)
    }

    pub fn compute_extended(self, selector: &mut Selector) -> Register {
        let size = Size::of(selector.func.ty(self.operands[0]));
        let narrow = self.compute(selector);
        let empty = zero(selector, Bank::Vector);
        modify(selector, size.pick(UNPACK_LOW), narrow, empty)
    }

    /// This result, and that of `upper` after it.
    fn compute_beside(self, selector: &mut Selector, upper: Narrow) -> Register {
        let [lows, highs] =
            [self, upper].map(|narrow| narrow.operands.map(|reg| Half::of(selector, reg)));
        let are_halves = |(low, high): (&Half, Half)| {
            !low.is_upper && high == Half { whole: low.whole, is_upper: true }
        };
        if self.code == upper.code && lows.iter().zip(highs).all(are_halves) {
            return self.compute(selector);
        }
        let [low, high] = [self, upper].map(|narrow| narrow.compute(selector));
        modify(selector, Punpcklqdq_xmm_xmmm128, low, high)
    }
}

/// The two terms that `sum` adds one to, in any order.
fn summed_with_one(selector: &Selector, sum: Reg) -> Option<[Reg; 2]> {
    let terms = |sum| {
        selector.func.def_if(sum, Add).map(|add| [0, 1].map(|at| selector.func.uses(add)[at]))
    };
    let [left, right] = terms(sum)?;
    let all = match (terms(left), terms(right)) {
        (Some([first, second]), _) => [first, second, right],
        (_, inner) => [left, inner?[0], inner?[1]],
    };
    let [first, second, third] = all;
    match all.iter().position(|&term| splat_constant(selector, term) == Some(1))? {
        0 => Some([second, third]),
        1 => Some([first, third]),
        _ => Some([first, second]),
    }
}

/// Truncates the lanes of two vectors to `size`, if their upper halves need not be cleared first.
pub fn truncate(selector: &mut Selector, size: Size, sources: [Reg; 2]) -> Option<Register> {
    let sources = sources.map(|reg| uncast(selector, reg));
    let is_twice = |reg: Reg| {
        selector.func.ty(reg).is_vector() && selector.func.ty(reg).element_bits() == 2 * size.bits()
    };
    if !sources.into_iter().all(is_twice) {
        return None;
    }
    match sources.map(|reg| Narrow::of(selector, reg)) {
        [Some(only), _] if sources[0] == sources[1] => return Some(only.compute(selector)),
        [Some(low), Some(high)] => return Some(low.compute_beside(selector, high)),
        _ => {}
    }
    let code = match (size, sources.map(|reg| known_extension(selector, reg, size))) {
        (Byte, [Some(Zext), Some(Zext)]) => Packuswb_xmm_xmmm128,
        (Byte, [Some(Sext), Some(Sext)]) => Packsswb_xmm_xmmm128,
        (Word, [Some(Sext), Some(Sext)]) => Packssdw_xmm_xmmm128,
        (Word, [Some(Zext), Some(Zext)]) if selector.target.features.has(Feature::Sse41) => {
            Packusdw_xmm_xmmm128
        }
        _ => return None,
    };
    let [low, high] = sources.map(|reg| selector.input(reg));
    Some(modify(selector, code, low, high))
}

/// The extension from lanes of this size that `reg` is known to equal.
fn known_extension(selector: &Selector, reg: Reg, size: Size) -> Option<Opcode> {
    let def = selector.func.def(reg)?;
    let constant = |at: usize| splat_constant(selector, selector.func.uses(def)[at]);
    let bits = i64::from(size.bits());
    match selector.func[def].opcode {
        Icmp | Fcmp => Some(Sext),
        Ashr if constant(1)? >= bits => Some(Sext),
        Lshr if constant(1)? >= bits => Some(Zext),
        And | Umin if constant(1)? >> bits == 0 => Some(Zext),
        _ => None,
    }
}

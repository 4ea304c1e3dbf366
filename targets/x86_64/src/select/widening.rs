//! Vectors whose lanes are extended, and the instructions that work on the narrow lanes instead.

use iced_x86::Mnemonic::{self, *};
use legato_isel::Register;
use legato_mir::Opcode::{self, Add, And, Ashr, Lshr, Mul, Sext, ShuffleVector, Umin, Zext};
use legato_mir::{Extension, Reg};

use super::shuffle::{UNPACK_HIGH, UNPACK_LOW};
use super::simd::{Simd, Source};
use super::vector::{GREATER, shift_by, splat_constant};
use crate::op::Size::{self, Byte, Dword, Word};
use crate::op::form::Width;
use crate::{Feature, Selector};

/// A vector as one half of another.
#[derive(Clone, Copy, PartialEq)]
struct Half {
    whole: Reg,
    is_upper: bool,
}

/// The value whose register `reg` shares, as far as a few casts go.
pub fn uncast(selector: &Selector, mut reg: Reg) -> Reg {
    let is_cast = |&def: &_| selector.is_free_cast(def);
    let source = |reg| selector.func.def(reg).filter(is_cast).map(|def| selector.func.uses(def)[0]);
    for _ in 0..2 {
        reg = source(reg).unwrap_or(reg);
    }
    reg
}

impl Half {
    fn of(selector: &Selector, reg: Reg) -> Half {
        let func = selector.func;
        let whole = uncast(selector, reg);
        let bits = func.ty(reg).bits();
        // A lane that the shuffle leaves open may be chosen otherwise for its other users.
        let takes_upper_half = |&shuffle: &_| {
            let count = func.ty(whole).lanes() as i32 / 2;
            func.ty(whole).bits() == 2 * bits
                && func.mask(shuffle).iter().copied().take(count as usize).eq(count..2 * count)
        };
        match func.def_if(whole, ShuffleVector).filter(takes_upper_half) {
            Some(shuffle) => {
                Half { whole: uncast(selector, func.uses(shuffle)[0]), is_upper: true }
            }
            None => Half { whole, is_upper: false },
        }
    }

    /// Puts a lane of `above`, which lies in the same half, after each lane of this size.
    fn unpack(self, simd: &mut Simd, size: Size, [value, above]: [Register; 2]) -> Register {
        let mnemonics = if self.is_upper { UNPACK_HIGH } else { UNPACK_LOW };
        simd.binary(size.pick(mnemonics), value, above)
    }
}

/// The instruction that extends the low lanes of a register.
pub fn extension(opcode: Opcode, from: Size, to: Size) -> Mnemonic {
    let [signed, unsigned] = match (from, to) {
        (Byte, Word) => [Vpmovsxbw, Vpmovzxbw],
        (Byte, Dword) => [Vpmovsxbd, Vpmovzxbd],
        (Byte, _) => [Vpmovsxbq, Vpmovzxbq],
        (Word, Dword) => [Vpmovsxwd, Vpmovzxwd],
        (Word, _) => [Vpmovsxwq, Vpmovzxwq],
        _ => [Vpmovsxdq, Vpmovzxdq],
    };
    if opcode == Sext { signed } else { unsigned }
}

/// Doubles the width of the lanes of `narrow`, by a `G_SEXT` or a `G_ZEXT`.
pub fn extend(simd: &mut Simd, opcode: Opcode, narrow: Reg) -> Register {
    let half = Half::of(simd, narrow);
    let size = Size::of(simd.func.ty(narrow));
    if simd.width > Width::Xmm || simd.has(Feature::Sse41) && !half.is_upper {
        let source = narrowest_source(simd, opcode, narrow);
        let mnemonic = extension(opcode, Size::of(simd.func.ty(source)), size.doubled());
        // A load has to stay apart if the extensions in between have other users.
        let is_private = source == narrow || is_only_extended(simd, narrow, source);
        let source = if is_private { Source::Value(source) } else { simd.input(source).into() };
        return simd.unary(mnemonic, source);
    }
    let value = simd.input(half.whole);
    if opcode == Sext && legato_legalizer::mask_width(simd.func, narrow) >= size.bits() {
        return half.unpack(simd, size, [value; 2]);
    }
    if opcode == Sext && size < Dword {
        let doubled = half.unpack(simd, size, [value; 2]);
        return shift_by(simd, Ashr, size.doubled(), doubled, size.bits() as u8);
    }
    let mut above = simd.zero();
    if opcode == Sext {
        above = simd.binary(size.pick(GREATER), above, value);
    }
    half.unpack(simd, size, [value, above])
}

/// The vector whose low lanes, under this extension, are those of `reg`.
fn narrowest_source(selector: &Selector, opcode: Opcode, reg: Reg) -> Reg {
    let func = selector.func;
    let whole = uncast(selector, reg);
    let covers = func.ty(whole).element() == func.ty(reg).element()
        && func.ty(whole).bits() >= func.ty(reg).bits();
    match extended(selector, whole, opcode) {
        Some(source) if covers && func.ty(whole).is_vector() => {
            narrowest_source(selector, opcode, source)
        }
        _ => reg,
    }
}

/// Whether each value on the way from `reg` back to `source` has one use.
fn is_only_extended(selector: &Selector, mut reg: Reg, source: Reg) -> bool {
    let func = selector.func;
    while reg != source && func.use_count(reg) == 1 {
        reg = func.uses(func.def(reg).expect("it is a cast or an extension"))[0];
    }
    reg == source
}

fn extended(selector: &Selector, reg: Reg, opcode: Opcode) -> Option<Reg> {
    selector.func.def_if(reg, opcode).map(|extend| selector.func.uses(extend)[0])
}

/// A product of 32-bit lanes that both hold signed words. `pmaddwd` adds the product of the upper
/// words to that of the lower ones, so one factor gets zeros there.
pub fn multiply_words(simd: &mut Simd, [left, right]: [Reg; 2]) -> Option<Register> {
    let func = simd.func;
    let is_byte = |&words: &Reg| {
        let whole = Half::of(simd, words).whole;
        let covers = func.ty(whole).bits() >= func.ty(words).bits();
        covers && extended(simd, whole, Zext).is_some_and(|from| Size::of(func.ty(from)) == Byte)
    };
    let words =
        |reg| extended(simd, reg, Sext).or_else(|| extended(simd, reg, Zext).filter(is_byte));
    let left_words = words(left)?;
    let right = match words(right) {
        Some(_) if extended(simd, right, Zext).is_some() => Source::Value(right),
        Some(right_words) => extend(simd, Zext, right_words).into(),
        None if matches!(splat_constant(simd, right), Some(0..0x8000)) => Source::Value(right),
        None => return None,
    };
    if simd.has(Feature::Sse41) {
        return Some(simd.binary(Vpmaddwd, left, right));
    }
    let half = Half::of(simd, left_words);
    let value = simd.input(half.whole);
    let left = half.unpack(simd, Word, [value; 2]);
    Some(simd.binary(Vpmaddwd, left, right))
}

/// An instruction on two vectors whose result, zero-extended, is some value with wider lanes.
#[derive(Clone, Copy)]
pub struct Narrow {
    mnemonic: Mnemonic,
    operands: [Reg; 2],
}

impl Narrow {
    /// Finds a rounded average or the upper half of a product in `reg`.
    pub fn of(selector: &Selector, reg: Reg) -> Option<Narrow> {
        let func = selector.func;
        let [_, value, amount] =
            func.regs(func.def_if(reg, Lshr).filter(|_| func.ty(reg).is_vector())?);
        let both = |[left, right]: [Reg; 2], opcode, mnemonic| {
            let operands = [extended(selector, left, opcode)?, extended(selector, right, opcode)?];
            Some(Narrow { mnemonic, operands })
        };
        match (Size::of(func.ty(reg)), splat_constant(selector, amount)?) {
            (Word, 1) => both(summed_with_one(selector, value)?, Zext, Vpavgb),
            (Dword, 1) => both(summed_with_one(selector, value)?, Zext, Vpavgw),
            (Dword, 16) => {
                let [_, left, right] = func.regs(func.def_if(value, Mul)?);
                both([left, right], Sext, Vpmulhw).or_else(|| both([left, right], Zext, Vpmulhuw))
            }
            _ => None,
        }
    }

    pub fn compute(self, selector: &mut Selector) -> Register {
        let width = Width::of(selector.func.ty(self.operands[0]));
        let [left, right] = self.operands.map(|reg| selector.input(reg));
        Simd::new(selector, width).binary(self.mnemonic, left, right)
    }

    pub fn compute_extended(self, simd: &mut Simd) -> Register {
        let size = Size::of(simd.func.ty(self.operands[0]));
        let narrow = self.compute(simd);
        if simd.has(Feature::Sse41) {
            return simd.unary(extension(Zext, size, size.doubled()), narrow);
        }
        let empty = simd.zero();
        simd.binary(size.pick(UNPACK_LOW), narrow, empty)
    }

    /// This result and that of `upper` after it, if one instruction of this width gives both.
    pub fn compute_beside(self, simd: &mut Simd, upper: Narrow) -> Option<Register> {
        let [lows, highs] =
            [self, upper].map(|narrow| narrow.operands.map(|reg| Half::of(simd, reg)));
        let are_halves = |(low, high): (&Half, Half)| {
            !low.is_upper && high == Half { whole: low.whole, is_upper: true }
        };
        let is_one = self.mnemonic == upper.mnemonic && lows.iter().zip(highs).all(are_halves);
        if !is_one || !simd.offers(self.mnemonic, 3) {
            return None;
        }
        let [left, right] = lows.map(|half| simd.input(half.whole));
        Some(simd.binary(self.mnemonic, left, right))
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

/// The extension from lanes of this size that `reg` is known to equal, in lanes of twice that.
pub fn known_extension(selector: &Selector, reg: Reg, size: Size) -> Option<Extension> {
    let func = selector.func;
    if legato_legalizer::mask_width(func, reg) >= 2 * size.bits() {
        return Some(Extension::Sign);
    }
    let source = uncast(selector, reg);
    let ty = func.ty(source);
    if ty.bits() < func.ty(reg).bits() || ty.element_bits() != 2 * size.bits() {
        return None;
    }
    let def = func.def(source)?;
    let constant = |at: usize| splat_constant(selector, func.uses(def)[at]);
    let bits = i64::from(size.bits());
    match func[def].opcode {
        Ashr if constant(1)? >= bits => Some(Extension::Sign),
        Lshr if constant(1)? >= bits => Some(Extension::Zero),
        And | Umin if constant(1)? >> bits == 0 => Some(Extension::Zero),
        _ => None,
    }
}

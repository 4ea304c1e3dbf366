//! Products of lanes. Those of 64 bits are made from products of their halves, of which many
//! need only the lowest.

use iced_x86::Mnemonic::{self, *};
use legato_isel::Register;
use legato_mir::{Opcode, Reg};

use super::{shift_by, splat_constant, without_bitcast};
use crate::Feature;
use crate::op::Size::{self, Byte, Dword, Qword, Word};
use crate::select::build::commute;
use crate::select::constant::Bytes;
use crate::select::shuffle::{Shuffle, pick_dwords, pick_pairs};
use crate::select::simd::{Simd, Source};
use crate::select::widening;

pub fn select(simd: &mut Simd, size: Size, [left, right]: [Reg; 2]) -> Register {
    match size {
        Byte => bytes(simd, [left, right]),
        Word => simd.binary(Vpmullw, left, right),
        Dword if let Some(product) = widening::multiply_words(simd, [left, right]) => product,
        Dword if simd.has(Feature::Sse41) => simd.binary(Vpmulld, left, right),
        Dword => dwords(simd, [left, right]),
        Qword => qwords(simd, [left, right]),
    }
}

fn bytes(simd: &mut Simd, operands: [Reg; 2]) -> Register {
    let [left, right] = operands.map(|reg| simd.input(reg));
    let even = simd.binary(Vpmullw, left, right);
    let even = simd.binary(Vpand, even, Bytes::repeated(Word, 0x00ff));
    let left = shift_by(simd, Opcode::Lshr, Word, left, 8);
    let right = simd.binary(Vpand, right, Bytes::repeated(Word, 0xff00));
    let odd = simd.binary(Vpmullw, left, right);
    simd.binary(Vpor, even, odd)
}

fn dwords(simd: &mut Simd, operands: [Reg; 2]) -> Register {
    let [left, right] = operands.map(|reg| simd.input(reg));
    let [odd_left, odd_right] = [left, right].map(|all| pick_dwords(simd, all, [1, 1, 3, 3]));
    let even = simd.binary(Vpmuludq, left, right);
    let odd = simd.binary(Vpmuludq, odd_left, odd_right);
    let products = pick_pairs(simd, [even, odd], [0, 2, 0, 2]);
    pick_dwords(simd, products, [0, 2, 1, 3])
}

/// What has the low halves of an operand's lanes.
#[derive(Clone, Copy)]
#[expect(clippy::large_enum_variant, reason = "there are two at a time")]
enum Halves {
    Value(Reg),
    Shuffled(Shuffle),
}

impl Halves {
    fn source(self, simd: &mut Simd) -> Source {
        match self {
            Halves::Value(reg) => reg.into(),
            Halves::Shuffled(shuffle) => shuffle.emit(simd).into(),
        }
    }
}

fn multiply_halves(simd: &mut Simd, mnemonic: Mnemonic, halves: [Halves; 2]) -> Register {
    let ordered = match halves {
        [Halves::Value(left), Halves::Value(right)] => {
            commute(simd, [left, right]).map(Halves::Value)
        }
        // A value may have other users, or be in memory.
        [value @ Halves::Value(reg), shuffled] if !simd.dies_here(reg) => [shuffled, value],
        _ => halves,
    };
    let [left, right] = ordered.map(|halves| halves.source(simd));
    simd.binary(mnemonic, left, right)
}

fn qwords(simd: &mut Simd, operands: [Reg; 2]) -> Register {
    let unsigned = operands.map(|reg| low_halves(simd, reg, Opcode::Zext));
    if let [Some(left), Some(right)] = unsigned {
        return multiply_halves(simd, Vpmuludq, [left, right]);
    }
    if simd.has(Feature::Sse41)
        && let [Some(left), Some(right)] = operands.map(|reg| low_halves(simd, reg, Opcode::Sext))
    {
        return multiply_halves(simd, Vpmuldq, [left, right]);
    }
    if simd.offers(Vpmullq, 3) {
        return simd.binary(Vpmullq, operands[0], operands[1]);
    }

    // An operand that is extended has no upper halves to multiply by.
    let [left, right] = [0, 1].map(|index| {
        let source = unsigned[index].unwrap_or(Halves::Value(operands[index])).source(simd);
        simd.in_register(source)
    });
    let mut crossed = None;
    for (halves, value, other) in [(unsigned[0], left, right), (unsigned[1], right, left)] {
        if halves.is_none() {
            let high = shift_by(simd, Opcode::Lshr, Qword, value, 32);
            let part = simd.binary(Vpmuludq, high, other);
            crossed = Some(crossed.map_or(part, |sum| simd.binary(Vpaddq, sum, part)));
        }
    }
    let low = simd.binary(Vpmuludq, left, right);
    let crossed = crossed.expect("one operand has upper halves");
    let high = shift_by(simd, Opcode::Shl, Qword, crossed, 32);
    simd.binary(Vpaddq, low, high)
}

/// If each lane of `reg` is its low half under this extension, a value with the same low halves.
fn low_halves(simd: &Simd, reg: Reg, extension: Opcode) -> Option<Halves> {
    let func = simd.func;
    let is_signed = extension == Opcode::Sext;
    let lanes_of = |reg| {
        let bytes = Bytes::of(simd, reg)?.0;
        let lane = move |at: usize| i64::from_le_bytes(bytes.as_chunks().0[at]);
        Some((0..func.ty(reg).bytes() as usize / Qword.bytes()).map(lane))
    };
    let fits = |lane: i64| {
        if is_signed { i32::try_from(lane).is_ok() } else { u32::try_from(lane).is_ok() }
    };
    if let Some(mut lanes) = lanes_of(reg) {
        return lanes.all(fits).then_some(Halves::Value(reg));
    }

    let def = func.def(without_bitcast(simd, reg))?;
    let uses = func.uses(def);
    let has_qwords = Size::of(func.types(def)[0]) == Qword;
    let amount = || splat_constant(simd, uses[1]).filter(|_| has_qwords);
    let is_private = func.use_count(reg) == 1
        && simd.foldable(func.defs(def)[0], Opcode::ShuffleVector).is_some();
    let halves = match func[def].opcode {
        Opcode::And if !is_signed && lanes_of(uses[1])?.all(|lane| lane == u32::MAX.into()) => {
            return Some(shared(simd, def, uses[0], reg));
        }
        Opcode::And => lanes_of(uses[1])?.all(|lane| lane >= 0 && fits(lane)),
        Opcode::ShuffleVector if !is_signed && is_private => {
            return Shuffle::of(simd, def).of_low_dwords(simd).map(Halves::Shuffled);
        }
        Opcode::Lshr => amount()? >= 32 + i64::from(is_signed),
        Opcode::Ashr if is_signed && amount()? == 32 => {
            return match func.def_if(uses[0], Opcode::Shl).map(|shift| func.regs(shift)) {
                Some([_, value, up]) if splat_constant(simd, up) == Some(32) => {
                    Some(shared(simd, def, value, reg))
                }
                _ => Some(Halves::Value(reg)),
            };
        }
        Opcode::Ashr => is_signed && amount()? > 32,
        opcode => opcode == extension && has_qwords,
    };
    halves.then_some(Halves::Value(reg))
}

/// The `source` that `extended` is made of by `def`, unless the latter is there anyway.
fn shared(simd: &Simd, def: legato_mir::Inst, source: Reg, extended: Reg) -> Halves {
    let is_kept = simd.is_needed(simd.func.defs(def)[0]) || simd.is_needed(extended);
    Halves::Value(if is_kept { extended } else { source })
}

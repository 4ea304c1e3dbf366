//! Comparisons that give a mask in lanes. Before AVX-512 there are only "equal" and "greater".

use iced_x86::Mnemonic::{self, *};
use legato_isel::Register;
use legato_mir::IntPredicate::{self, *};
use legato_mir::{self as mir, Opcode, Reg};

use super::{mnemonic_for, shift_by, splat_constant};
use crate::Feature;
use crate::op::Size::{self, Dword, Qword, Word};
use crate::op::form::Width;
use crate::op::vector::MaskRegister;
use crate::select::build::commute;
use crate::select::constant::Bytes;
use crate::select::masks;
use crate::select::shuffle::pick_dwords;
use crate::select::simd::{Simd, Source};

const EQUAL: [Mnemonic; 4] = [Vpcmpeqb, Vpcmpeqw, Vpcmpeqd, Vpcmpeqq];
pub const GREATER: [Mnemonic; 4] = [Vpcmpgtb, Vpcmpgtw, Vpcmpgtd, Vpcmpgtq];

pub fn select(simd: &mut Simd, inst: mir::Inst) -> Register {
    let [_, left, right] = simd.func.regs(inst);
    let size = Size::of(simd.func.ty(left));
    if simd.width == Width::Zmm {
        masks::compare(simd, MaskRegister::FIRST, inst);
        return masks::to_lanes(simd, MaskRegister::FIRST, size);
    }
    compare(simd, simd.func[inst].imm.int_predicate(), size, [left, right])
}

fn compare(simd: &mut Simd, predicate: IntPredicate, size: Size, operands: [Reg; 2]) -> Register {
    let [left, right] = operands;
    let has_minimum = simd.offers(mnemonic_for(Opcode::Umin, size), 3);
    match predicate {
        Eq => {
            let [left, right] = commute(simd, operands);
            equal(simd, size, left.into(), right.into())
        }
        Slt if size == Qword
            && !simd.has(Feature::Sse42)
            && splat_constant(simd, right) == Some(0) =>
        {
            let value = simd.input(left);
            let high = pick_dwords(simd, value, [1, 1, 3, 3]);
            shift_by(simd, Opcode::Ashr, Dword, high, 31)
        }
        Sgt | Ugt => greater(simd, predicate == Sgt, size, operands),
        Ule | Uge if has_minimum => {
            let extreme = if predicate == Ule { Opcode::Umin } else { Opcode::Umax };
            let left = simd.input(left);
            let extreme = simd.binary(mnemonic_for(extreme, size), left, right);
            equal(simd, size, extreme.into(), left.into())
        }
        Ule if size == Word => {
            let excess = simd.binary(Vpsubusw, left, right);
            let empty = simd.zero();
            equal(simd, size, excess.into(), empty.into())
        }
        Slt | Ult | Sge | Uge => compare(simd, predicate.swapped(), size, [right, left]),
        Ne | Sle | Ule => {
            let opposite = compare(simd, predicate.inverse(), size, operands);
            let ones = simd.ones();
            simd.binary(Vpxor, opposite, ones)
        }
    }
}

fn equal(simd: &mut Simd, size: Size, left: Source, right: Source) -> Register {
    if size < Qword || simd.has(Feature::Sse41) {
        return simd.binary(size.pick(EQUAL), left, right);
    }
    let halves = simd.binary(Vpcmpeqd, left, right);
    let others = pick_dwords(simd, halves, [1, 0, 3, 2]);
    simd.binary(Vpand, halves, others)
}

/// Flipping the sign bits of unsigned lanes lets them compare as signed ones.
fn greater(simd: &mut Simd, is_signed: bool, size: Size, operands: [Reg; 2]) -> Register {
    let is_native = size < Qword || simd.has(Feature::Sse42);
    let flipped = u64::from(!is_signed) << (size.bits() - 1) | u64::from(!is_native) << 31;
    let flips = Bytes::repeated(size, flipped);
    let [left, right] = operands.map(|reg| match Bytes::of(simd, reg) {
        _ if flipped == 0 => Source::Value(reg),
        Some(bytes) => Bytes::from_fn(|at| bytes.0[at] ^ flips.0[at]).into(),
        None => simd.binary(Vpxor, reg, flips).into(),
    });
    if is_native {
        return simd.binary(size.pick(GREATER), left, right);
    }
    // The upper halves decide, unless they are equal.
    let above = simd.binary(Vpcmpgtd, left, right);
    let same = simd.binary(Vpcmpeqd, left, right);
    let low_above = pick_dwords(simd, above, [0, 0, 2, 2]);
    let by_low = simd.binary(Vpand, same, low_above);
    let by_either = simd.binary(Vpor, by_low, above);
    pick_dwords(simd, by_either, [1, 1, 3, 3])
}

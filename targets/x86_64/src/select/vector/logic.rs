//! Logic on all bits, and the choices between lanes that legalization expresses by it.

use iced_x86::Mnemonic::{self, *};
use legato_isel::Register;
use legato_mir::{self as mir, Opcode, Reg};

use super::{splat_constant, without_bitcast};
use crate::Feature;
use crate::op::Size;
use crate::op::form::Width;
use crate::op::vector::{MaskRegister, Masking, VectorOp};
use crate::select::masks;
use crate::select::simd::{Destination, Simd, Source};

/// The truth tables of the three operands of `vpternlogd`.
const FIRST: u8 = 0xf0;
const SECOND: u8 = 0xcc;
const THIRD: u8 = 0xaa;

pub fn select(simd: &mut Simd, opcode: Opcode, [left, right]: [Reg; 2]) -> Register {
    let orders = [[left, right], [right, left]];
    for operands in orders {
        let special = match opcode {
            Opcode::And => under_mask(simd, operands).or_else(|| and_not(simd, operands)),
            Opcode::Xor => blend(simd, operands),
            _ => None,
        };
        if let Some(result) = special {
            return result;
        }
    }
    if let Some(result) = orders.into_iter().find_map(|operands| ternary(simd, opcode, operands)) {
        return result;
    }
    let mnemonics = match opcode {
        Opcode::And => [Vpand, Vandps],
        Opcode::Or => [Vpor, Vorps],
        _ => [Vpxor, Vxorps],
    };
    simd.binary(for_width(simd, mnemonics), left, right)
}

/// Before AVX2, wide registers have logic only in its form for floats.
fn for_width(simd: &Simd, [integer, float]: [Mnemonic; 2]) -> Mnemonic {
    if simd.width == Width::Xmm || simd.has(Feature::Avx2) { integer } else { float }
}

/// The definition of `reg`, or of what it is a cast of, if that has this opcode and no other user.
fn foldable(simd: &Simd, reg: Reg, opcode: Opcode) -> Option<mir::Inst> {
    let source = simd.foldable(reg, Opcode::Bitcast).map_or(reg, |cast| simd.func.uses(cast)[0]);
    simd.foldable(source, opcode)
}

/// `!value & other`
fn and_not(simd: &mut Simd, [inverse, other]: [Reg; 2]) -> Option<Register> {
    let inversion = simd.func.def_if(without_bitcast(simd, inverse), Opcode::Xor)?;
    let [_, value, ones] = simd.func.regs(inversion);
    if splat_constant(simd, ones) != Some(-1) {
        return None;
    }
    Some(simd.binary(for_width(simd, [Vpandn, Vandnps]), value, other))
}

/// `value & mask`, for a mask that is best kept in a mask register.
fn under_mask(simd: &mut Simd, [value, mask]: [Reg; 2]) -> Option<Register> {
    let mask = without_bitcast(simd, mask);
    if !masks::is_preferred(simd, mask) {
        return None;
    }
    let mnemonic = Size::of(simd.func.ty(mask)).pick(masks::MASKED_MOVE);
    let mask = masks::from_lanes(simd, mask);
    let value = simd.input(value);
    Some(simd.unary(VectorOp::masked(mnemonic, Masking::Zero(mask)), value))
}

/// `no ^ ((yes ^ no) & mask)`
fn blend(simd: &mut Simd, [no, changes]: [Reg; 2]) -> Option<Register> {
    let func = simd.func;
    let [_, left, right] = func.regs(foldable(simd, changes, Opcode::And)?);
    let split = |[differences, mask]: [Reg; 2]| match func.regs(foldable(
        simd,
        differences,
        Opcode::Xor,
    )?) {
        [_, yes, other] | [_, other, yes] if other == no => {
            Some((yes, without_bitcast(simd, mask)))
        }
        _ => None,
    };
    let (yes, mask) = [[left, right], [right, left]].into_iter().find_map(split)?;
    if masks::is_preferred(simd, mask) {
        let size = Size::of(func.ty(mask));
        let mask = masks::from_lanes(simd, mask);
        return Some(blend_by_mask(simd, mask, size, [yes.into(), no.into()]));
    }
    let choice = (Vpternlogd, FIRST & SECOND | !FIRST & THIRD);
    if simd.offers(choice, 3) {
        return Some(simd.accumulate(choice, mask, yes, no));
    }
    let mnemonic = match legato_legalizer::mask_width(func, mask) {
        64.. => Vblendvpd,
        32.. => Vblendvps,
        8.. => Vpblendvb,
        _ => return None,
    };
    // That of SSE wants the mask in `xmm0`, which costs as much as it saves.
    let is_offered = simd.has(Feature::Avx) && simd.offers(mnemonic, 4);
    is_offered
        .then(|| simd.compute(mnemonic, Destination::Vector, &[no.into(), yes.into(), mask.into()]))
}

pub fn blend_by_mask(
    simd: &mut Simd,
    mask: MaskRegister,
    size: Size,
    [yes, no]: [Source; 2],
) -> Register {
    simd.binary(VectorOp::masked(size.pick(masks::MASKED_BLEND), Masking::Keep(mask)), no, yes)
}

/// Two operations as one of AVX-512, which has any function of three bits.
fn ternary(simd: &mut Simd, outer: Opcode, [inner, third]: [Reg; 2]) -> Option<Register> {
    if !simd.has(Feature::Avx512f) || !simd.offers((Vpternlogd, 0), 3) {
        return None;
    }
    let apply = |opcode, left: u8, right: u8| match opcode {
        Opcode::And => left & right,
        Opcode::Or => left | right,
        _ => left ^ right,
    };
    let opcodes = [Opcode::And, Opcode::Or, Opcode::Xor];
    let inner = opcodes.into_iter().find_map(|opcode| foldable(simd, inner, opcode))?;
    let [_, first, second] = simd.func.regs(inner);
    let table = apply(outer, apply(simd.func[inner].opcode, FIRST, SECOND), THIRD);
    Some(simd.accumulate((Vpternlogd, table), first, second, third))
}

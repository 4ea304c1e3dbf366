//! Vectors of `f16`. No register has such a type, so the operations take their bits as integers.

use legato_legalizer::types::{BF16, F16, F32, V4F32, V4I16};
use legato_mir::Opcode::{self, *};
use legato_mir::{FloatPredicate, IntPredicate, Reg, Regs, Type};

use super::{Rewrite, one, piece_of};
use crate::Feature;
use crate::encode::Packed;
use crate::intrinsics::on_halves;

/// Every processor converts `f16` from and to `f32`.
pub(super) fn change_format(rewrite: &mut Rewrite) -> Option<Regs> {
    let [value] = rewrite.operands();
    let from = rewrite.ty(value);
    let to = rewrite.result_type();
    let (name, source, piece) = match (from.element(), to.element()) {
        _ if piece_of(from.with_element(F16)).is_none() => return None,
        (F16, _) => ("aarch64.neon.vcvthf2fp", rewrite.to_int(value), V4F32),
        (F32, F16) => ("aarch64.neon.vcvtfp2hf", value, V4I16),
        (F32, BF16) if rewrite.features.has(Feature::Bf16) => {
            ("legato.aarch64.bfcvtn", value, V4I16)
        }
        _ => return None,
    };
    let pieces = rewrite.split(source, piece.lanes());
    let converted: Regs = pieces.iter().map(|&it| rewrite.compute(name, &[it], piece)).collect();
    let all = rewrite.join(&converted);
    one(if piece == V4F32 { rewrite.convert_float(all, to) } else { rewrite.bitcast(all, to) })
}

/// The instruction for an opcode that needs only one.
fn form_of(opcode: Opcode) -> Option<Packed> {
    match opcode {
        Fma => Some(Packed::Fmla),
        Fptosi | FptosiSat => Some(Packed::Fcvtzs),
        Fptoui | FptouiSat => Some(Packed::Fcvtzu),
        Sitofp => Some(Packed::Scvtf),
        Uitofp => Some(Packed::Ucvtf),
        _ => Packed::of(opcode),
    }
}

#[inline]
pub(super) fn is_arithmetic(opcode: Opcode) -> bool {
    opcode == Fcmp || form_of(opcode).is_some()
}

pub(super) fn arithmetic(rewrite: &mut Rewrite) -> Option<Regs> {
    let inst = rewrite.replaced();
    let opcode = rewrite.func[inst].opcode;
    let types @ [ty, source] = rewrite.func.types(inst);
    let are_short = source.element_bits() == 16 && (ty.element_bits() == 16 || opcode == Fcmp);
    let has_halves = types.iter().any(|ty| ty.element() == F16);
    if !are_short || !has_halves || !rewrite.features.has(Feature::FullFp16) {
        return None;
    }
    piece_of(source)?;
    let uses = Regs::from_slice(rewrite.func.uses(inst));
    let bits = match (opcode, &uses[..]) {
        (Fcmp, &[left, right]) => return compare(rewrite, left, right),
        (Fma, &[left, right, addend]) => match [left, right].map(|it| rewrite.parts(it, Fneg)) {
            [Some([left]), _] => lanewise(rewrite, Packed::Fmls, &[addend, left, right]),
            [_, Some([right])] => lanewise(rewrite, Packed::Fmls, &[addend, left, right]),
            _ => lanewise(rewrite, Packed::Fmla, &[addend, left, right]),
        },
        _ => lanewise(rewrite, form_of(opcode)?, &uses),
    };
    one(rewrite.bitcast(bits, ty))
}

/// Gives the bits of the result.
fn lanewise(rewrite: &mut Rewrite, form: Packed, uses: &[Reg]) -> Reg {
    let ty: Type = rewrite.ty(uses[0]).as_int();
    let piece = piece_of(ty).expect("the caller has asked");
    let split = |&value: &Reg| {
        let bits = rewrite.to_int(value);
        rewrite.split(bits, piece.lanes())
    };
    let operands: Vec<Regs> = uses.iter().map(split).collect();
    let name = on_halves(form);
    let mut results = Regs::new();
    for index in 0..operands[0].len() {
        let pieces: Regs = operands.iter().map(|operand| operand[index]).collect();
        results.push(rewrite.compute(&name, &pieces, piece));
    }
    rewrite.join(&results)
}

fn compare(rewrite: &mut Rewrite, left: Reg, right: Reg) -> Option<Regs> {
    use FloatPredicate::*;
    let predicate = rewrite.imm().float_predicate();
    let is_inverted = predicate.holds(None);
    let ordered = if is_inverted { predicate.inverse() } else { predicate };
    let form = match ordered {
        Oeq => Packed::Fcmeq,
        Ogt | Olt | One => Packed::Fcmgt,
        Oge | Ole | Ord => Packed::Fcmge,
        _ => return None,
    };
    let uses = if matches!(ordered, Olt | Ole) { [right, left] } else { [left, right] };
    let mut mask = lanewise(rewrite, form, &uses);
    if matches!(ordered, One | Ord) {
        let other_way = lanewise(rewrite, form, &[right, left]);
        mask = rewrite.or(mask, other_way);
    }
    let test = if is_inverted { IntPredicate::Sge } else { IntPredicate::Slt };
    one(rewrite.icmp_constant(test, mask, 0))
}

//! Whether any or all lanes of a mask are set. NEON has nothing that gathers a bit from each lane, but
//! finds the greatest or the least lane in one instruction.

use legato_legalizer::types::{I1, I32};
use legato_mir::Opcode::{self, *};
use legato_mir::{Function, Inst, IntPredicate, Reg, Regs, Type};

use super::{Rewrite, one, piece_of};

/// How many definitions are searched for the comparison that a mask comes from.
const DEPTH: usize = 4;

/// The mask whose bits the scalar comparison `inst` looks at.
#[inline]
pub(super) fn compared(func: &Function, inst: Inst) -> Option<Reg> {
    let mask = func.uses(func.def_if(func.uses(inst)[0], Bitcast)?)[0];
    let ty = func.ty(mask);
    (ty.is_vector() && ty.element() == I1).then_some(mask)
}

/// The bits of a mask, compared with none or with all.
pub(super) fn test_bits(rewrite: &mut Rewrite) -> Option<Regs> {
    let [bits, constant] = rewrite.operands();
    let func = &*rewrite.func;
    let mask = compared(func, rewrite.replaced()).filter(|_| func.use_count(bits) == 1)?;
    let is_equal = match rewrite.imm().int_predicate() {
        IntPredicate::Eq => true,
        IntPredicate::Ne => false,
        _ => return None,
    };
    match func.constant(constant)? {
        0 => extreme_is_set(rewrite, ReduceUmax, mask, !is_equal),
        -1 => extreme_is_set(rewrite, ReduceUmin, mask, is_equal),
        _ => None,
    }
}

/// `G_VECREDUCE_OR` or `G_VECREDUCE_AND`.
pub(super) fn reduce(rewrite: &mut Rewrite) -> Option<Regs> {
    let [mask] = rewrite.operands();
    let is_any = rewrite.func[rewrite.replaced()].opcode == ReduceOr;
    if rewrite.result_type() != I1 {
        return None;
    }
    extreme_is_set(rewrite, if is_any { ReduceUmax } else { ReduceUmin }, mask, true)
}

/// Whether the lane that `reduction` finds is as `expected`.
fn extreme_is_set(
    rewrite: &mut Rewrite,
    reduction: Opcode,
    mask: Reg,
    expected: bool,
) -> Option<Regs> {
    let ty = compared_lanes(rewrite.func, mask)?;
    piece_of(ty)?;
    let lanes = rewrite.sext(mask, ty);
    // Words do as well as any wider lanes, and there are no reductions of those.
    let reduced = if ty.element_bits() > 32 { I32.vector(ty.bits() / 32) } else { ty };
    let lanes = rewrite.bitcast(lanes, reduced);
    let extreme = rewrite.cast(reduction, reduced.element(), lanes);
    let predicate = if expected { IntPredicate::Ne } else { IntPredicate::Eq };
    one(rewrite.icmp_constant(predicate, extreme, 0))
}

/// The integers like the lanes whose comparison has made `mask`.
fn compared_lanes(func: &Function, mut mask: Reg) -> Option<Type> {
    for _ in 0..DEPTH {
        let def = func.def(mask)?;
        match func[def].opcode {
            And | Or | Xor | Freeze => mask = func.uses(def)[0],
            Icmp | Fcmp => return Some(func.types(def)[1].as_int()),
            _ => break,
        }
    }
    None
}

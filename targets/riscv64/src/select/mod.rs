//! Chooses machine instructions for legal generic ones, folding in what defines their operands.
//!
//! An `i32` is computed by the instructions that end in `w`, which extend the result's sign. Whatever
//! pattern is chosen, the whole register ends up the same, and [`extension`] relies on that.
//!
//! A function that gives `Option<()>` tries a pattern. It gives `None`, and has emitted nothing, if
//! the pattern does not match.

mod atomic;
mod build;
mod condition;
pub(crate) mod constant;
mod control;
mod extension;
mod field;
pub(crate) mod float;
mod integer;
pub(crate) mod memory;

use legato_isel::Register;
use legato_mir::{Inst, Opcode, Type};

use crate::{Selector, intrinsics};

#[inline]
pub(crate) fn select(selector: &mut Selector, inst: Inst) {
    use Opcode::*;
    match selector.func[inst].opcode {
        Load | SextLoad | ZextLoad => memory::load(selector, inst),
        Store => memory::store(selector, inst),
        CompareExchange => atomic::compare_exchange(selector, inst),
        AtomicExchange | AtomicAdd | AtomicSub | AtomicAnd | AtomicOr | AtomicXor | AtomicSmax
        | AtomicSmin | AtomicUmax | AtomicUmin => atomic::update(selector, inst),
        Fence => atomic::fence(selector, inst),
        TargetOp | TargetEffect => intrinsics::select(selector, inst),
        DynStackAlloc | StackSave | StackRestore => memory::stack(selector, inst),
        BrCond | BrJumpTable | BrIndirect | Trap | CodedTrap | DebugTrap => {
            control::leave(selector, inst)
        }
        _ => {
            let result = selector.func.defs(inst)[0];
            let to = selector.output(result);
            value(selector, inst, to, selector.func.ty(result));
        }
    }
}

/// Selects an instruction that has one result, of type `ty`.
fn value(selector: &mut Selector, inst: Inst, to: Register, ty: Type) {
    use Opcode::*;
    match selector.func[inst].opcode {
        Select => control::choose(selector, inst, to),
        Icmp => condition::compare_integers(selector, inst, to),
        Fcmp => condition::compare_floats(selector, inst, to),
        IsFpclass => float::classify(selector, inst, to),
        Bitcast | Reinterpret => float::reinterpret(selector, inst, to),
        Fptosi | Fptoui | FptosiSat | FptouiSat | Sitofp | Uitofp | Fpext | Fptrunc => {
            float::convert(selector, inst, to)
        }
        PtrAdd => integer::add_to_pointer(selector, inst, to),
        _ if ty.is_float() => float::select(selector, inst, to, ty),
        Sext | Zext | SextInreg => field::extend(selector, inst, to),
        Shl | Lshr | Ashr | Rotl | Rotr => field::shift(selector, inst, to, ty),
        _ => integer::select(selector, inst, to, ty),
    }
}

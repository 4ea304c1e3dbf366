//! Chooses machine instructions for legal generic ones, folding in what defines their operands.
//!
//! An `i32` is computed in a W register, which clears the upper half; [`field::significant_bits`] relies
//! on that. Making a constant or an address never changes the flags.
//!
//! A function that gives `Option<()>` tries a pattern. It gives `None`, and has emitted nothing, if
//! the pattern does not match.

mod arithmetic;
mod build;
mod carry;
mod condition;
mod control;
mod field;
mod float;
mod lanes;
mod logic;
mod memory;
mod operand;
mod pointer;
mod shuffle;
mod simd;
mod structure;
mod target_op;
mod two_steps;
mod vector;
mod width;

use legato_isel::Register;
use legato_mir::{Inst, Opcode, Type};

pub(crate) use lanes::vector_constant;
pub(crate) use memory::{load_exactly, store_exactly};

use crate::Aarch64;

type Selector<'a> = legato_isel::Selector<'a, Aarch64>;

/// The bits of a constant of the scalar `ty`, with zeros above them.
#[inline]
pub(crate) fn unsigned(ty: Type, value: i64) -> u64 {
    value as u64 & u64::MAX >> (64 - ty.bits())
}

#[inline]
pub(crate) fn select(selector: &mut Selector, inst: Inst) {
    use Opcode::*;
    match selector.func[inst].opcode {
        Load | SextLoad | ZextLoad | Store => memory::access(selector, inst),
        CompareExchange | AtomicExchange | AtomicAdd | AtomicSub | AtomicAnd | AtomicOr
        | AtomicXor | AtomicSmax | AtomicSmin | AtomicUmax | AtomicUmin => {
            memory::update(selector, inst)
        }
        Fence => memory::fence(selector, inst),
        Prefetch => memory::prefetch(selector, inst),
        DynStackAlloc | StackSave | StackRestore => memory::stack(selector, inst),
        StripSignature => control::strip_signature(selector, inst),
        Select => control::choose(selector, inst),
        BrCond => control::branch(selector, inst),
        BrJumpTable | BrIndirect | Trap | CodedTrap | DebugTrap => control::jump(selector, inst),
        TargetOp | TargetEffect => target_op::select(selector, inst),
        Uaddo | Usubo | Saddo | Ssubo | Uadde | Usube | Sadde | Ssube => {
            carry::select(selector, inst)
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
        BuildVector => lanes::build(selector, inst, to, ty),
        ExtractLane => lanes::extract(selector, inst, to, ty),
        InsertLane => lanes::insert(selector, inst, to, ty),
        ShuffleVector => shuffle::select(selector, inst, to),
        ReduceFmin | ReduceFmax | ReduceFminimum | ReduceFmaximum => {
            float::reduce(selector, inst, to)
        }
        ReduceAdd | ReduceSmin | ReduceSmax | ReduceUmin | ReduceUmax => {
            lanes::reduce(selector, inst, to)
        }

        Icmp | Fcmp if !ty.is_vector() => control::flag(selector, selector.func.defs(inst)[0], to),
        Fcmp => float::compare_lanes(selector, inst, to),
        Bitcast | Fptosi | Fptoui | FptosiSat | FptouiSat | Sitofp | Uitofp | Fpext | Fptrunc => {
            float::convert(selector, inst, to)
        }
        PtrAdd => pointer::add(selector, inst, to),
        _ if ty.is_float() => float::select(selector, inst, to, ty),
        _ if ty.is_vector() => vector::select(selector, inst, to, ty),
        Sext | Zext | SextInreg => field::extend(selector, inst, to, ty),
        Shl | Lshr | Ashr | Rotr => field::shift(selector, inst, to, ty),
        _ => arithmetic::select(selector, inst, to, ty),
    }
}

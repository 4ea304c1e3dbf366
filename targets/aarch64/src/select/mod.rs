//! Chooses machine instructions for legal generic ones, folding in what defines their operands.
//!
//! An `i32` is computed in a W register, which clears the upper half; [`field::clean_bits`] relies
//! on that. Making a constant or an address never changes the flags.

mod arithmetic;
mod build;
mod carry;
mod condition;
mod control;
mod field;
mod float;
mod lanes;
mod memory;
mod operand;
mod pointer;
mod shuffle;
mod vector;
mod width;

use legato_isel::Register;
use legato_mir::{Inst, Opcode, Type};

pub(crate) use lanes::vector_constant;
pub(crate) use memory::{load_exactly, store_exactly};

use crate::{Aarch64, abi};

type Selector<'a> = legato_isel::Selector<'a, Aarch64>;

/// The bits of a constant of the scalar `ty`, with zeros above them.
#[inline]
pub(crate) fn unsigned(ty: Type, value: i64) -> u64 {
    value as u64 & u64::MAX >> (64 - ty.bits())
}

#[inline]
pub(crate) fn select(s: &mut Selector, inst: Inst) {
    use Opcode::*;
    match s.func[inst].opcode {
        Load | SextLoad | ZextLoad | Store => memory::access(s, inst),
        CompareExchange | AtomicExchange | AtomicAdd | AtomicSub | AtomicAnd | AtomicOr
        | AtomicXor => memory::update(s, inst),
        Fence => memory::fence(s, inst),
        Prefetch => memory::prefetch(s, inst),
        DynStackAlloc | StackSave | StackRestore => memory::stack(s, inst),
        VaStart => abi::va_start(s, s.func.uses(inst)[0]),
        StripSignature => control::strip_signature(s, inst),
        Select => control::choose(s, inst),
        BrCond => control::branch(s, inst),
        BrJumpTable | BrIndirect | Trap | DebugTrap => control::jump(s, inst),
        Uaddo | Usubo | Saddo | Ssubo | Uadde | Usube | Sadde | Ssube => carry::select(s, inst),
        _ => {
            let result = s.func.defs(inst)[0];
            let to = s.output(result);
            value(s, inst, to, s.func.ty(result));
        }
    }
}

/// Selects an instruction that has one result, of type `ty`.
fn value(s: &mut Selector, inst: Inst, to: Register, ty: Type) {
    use Opcode::*;
    match s.func[inst].opcode {
        BuildVector => lanes::build(s, inst, to, ty),
        ExtractLane => lanes::extract(s, inst, to, ty),
        InsertLane => lanes::insert(s, inst, to, ty),
        ShuffleVector => shuffle::select(s, inst, to),
        ReduceFmin | ReduceFmax | ReduceFminimum | ReduceFmaximum => float::reduce(s, inst, to),
        ReduceAdd | ReduceSmin | ReduceSmax | ReduceUmin | ReduceUmax => lanes::reduce(s, inst, to),

        Icmp | Fcmp if !ty.is_vector() => control::flag(s, s.func.defs(inst)[0], to),
        Fcmp => float::compare_lanes(s, inst, to),
        Bitcast | Fptosi | Fptoui | FptosiSat | FptouiSat | Sitofp | Uitofp | Fpext | Fptrunc => {
            float::convert(s, inst, to)
        }
        PtrAdd => pointer::add(s, inst, to),
        _ if ty.is_float() => float::select(s, inst, to, ty),
        _ if ty.is_vector() => vector::select(s, inst, to, ty),
        Sext | Zext | SextInreg => field::extend(s, inst, to, ty),
        Shl | Lshr | Ashr | Rotr => field::shift(s, inst, to, ty),
        _ => arithmetic::select(s, inst, to, ty),
    }
}

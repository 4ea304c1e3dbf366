//! Chooses machine instructions for legal generic ones.
//!
//! A function here emits instructions and gives the register of their result. The flags never live
//! from one generic instruction to the next: whoever needs them makes them.

mod arithmetic;
mod atomic;
mod bits;
pub mod build;
mod carry;
mod condition;
pub mod constant;
mod control;
mod convert;
mod extend;
mod float;
mod lanes;
mod masked;
mod masks;
pub mod memory;
mod shuffle;
mod simd;
mod target_op;
mod vector;
mod widening;
pub mod x87;

use iced_x86::Code::{Int3, Ud2};
use legato_isel::Register;
use legato_mir::Opcode::*;
use legato_mir::{Inst, Type};

use crate::Selector;
use crate::inst::Operand;

/// The commonest opcodes are tested for where the driver has just done so.
#[inline(always)]
pub fn select(selector: &mut Selector, inst: Inst) {
    match selector.func[inst].opcode {
        Load => memory::load(selector, inst),
        Store => memory::store(selector, inst),
        BrCond => control::branch(selector, inst),
        _ => select_other(selector, inst),
    }
}

#[inline(never)]
fn select_other(selector: &mut Selector, inst: Inst) {
    match selector.func[inst].opcode {
        ZextLoad | SextLoad => memory::load(selector, inst),
        MaskedStore => masked::store(selector, inst),
        Scatter => masked::scatter(selector, inst),
        CompareExchange | AtomicExchange | AtomicAdd | AtomicSub | AtomicAnd | AtomicOr
        | AtomicXor => atomic::select(selector, inst),
        Select => control::choose(selector, inst),
        BrJumpTable => control::jump_through_table(selector, inst),
        BrIndirect => control::jump_to_address(selector, inst),
        Trap | CodedTrap => build::effect(selector, Ud2, Operand::None),
        DebugTrap => build::effect(selector, Int3, Operand::None),
        Fence => memory::fence(selector, selector.func[inst].imm.ordering()),
        Prefetch => memory::prefetch(selector, inst),
        StackRestore => memory::restore_stack(selector, inst),
        TargetOp | TargetEffect => target_op::select(selector, inst),
        Uaddo | Usubo | Saddo | Ssubo | Uadde | Usube | Sadde | Ssube | Umulo | Smulo => {
            carry::select(selector, inst);
        }
        _ => {
            let value = value(selector, inst);
            build::define(selector, selector.func.defs(inst)[0], value);
        }
    }
}

/// Selects an instruction that has one result.
fn value(selector: &mut Selector, inst: Inst) -> Register {
    let opcode = selector.func[inst].opcode;
    let [ty, from] = selector.func.types(inst);
    match opcode {
        DynStackAlloc => memory::allocate(selector, inst),
        StackSave => memory::save_stack(selector),
        Icmp | Fcmp if ty == Type::I1 => condition::boolean(selector, inst),
        Bitcast => lanes::change_bank(selector, inst),
        BuildVector => lanes::build(selector, inst),
        ExtractLane => lanes::extract(selector, inst),
        InsertLane => lanes::insert(selector, inst),
        SignBits => masks::sign_bits(selector, inst),
        SpreadBits => masks::spread_bits(selector, inst),
        MaskedLoad => masked::load(selector, inst),
        Gather => masked::gather(selector, inst),
        ShuffleVector => shuffle::select(selector, inst),
        _ if ty.is_float() || from.is_float() => float::select(selector, inst),
        _ if ty.is_vector() => vector::select(selector, inst),
        PtrAdd => arithmetic::add_to_pointer(selector, inst),
        Add | Sub => arithmetic::add(selector, inst),
        And | Or | Xor => arithmetic::logic(selector, inst),
        Mul => arithmetic::multiply(selector, inst),
        Smulh | Umulh | Sdiv | Udiv | Srem | Urem => arithmetic::double(selector, inst),
        Abs => arithmetic::absolute(selector, inst),
        Zext | Sext | SextInreg => extend::select(selector, inst),
        Shl | Lshr | Ashr | Rotl | Rotr => bits::shift(selector, inst),
        Fshl | Fshr => bits::funnel_shift(selector, inst),
        _ => bits::count_or_swap(selector, inst),
    }
}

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
pub mod memory;
mod shuffle;
mod vector;
mod widening;
pub mod x87;

use iced_x86::Code::{Int3, Ud2};
use legato_isel::Register;
use legato_mir::Opcode::*;
use legato_mir::{Inst, Type};

use crate::inst::Operand;
use crate::{Selector, abi};

pub fn select(s: &mut Selector, inst: Inst) {
    match s.func[inst].opcode {
        Store => memory::store(s, inst),
        CompareExchange | AtomicExchange | AtomicAdd | AtomicSub | AtomicAnd | AtomicOr
        | AtomicXor => atomic::select(s, inst),
        Select => control::choose(s, inst),
        BrCond => control::branch(s, inst),
        BrJumpTable => control::jump_through_table(s, inst),
        BrIndirect => control::jump_to_address(s, inst),
        Trap => build::effect(s, Ud2, Operand::None),
        DebugTrap => build::effect(s, Int3, Operand::None),
        Fence => memory::fence(s, s.func[inst].imm.ordering()),
        Prefetch => memory::prefetch(s, inst),
        StackRestore => memory::restore_stack(s, inst),
        VaStart => abi::va_start(s, inst),
        Uaddo | Usubo | Saddo | Ssubo | Uadde | Usube | Sadde | Ssube | Umulo | Smulo => {
            carry::select(s, inst);
        }
        _ => {
            let value = value(s, inst);
            build::define(s, s.func.defs(inst)[0], value);
        }
    }
}

/// Selects an instruction that has one result.
fn value(s: &mut Selector, inst: Inst) -> Register {
    let (opcode, [ty, from]) = (s.func[inst].opcode, s.func.types(inst));
    match opcode {
        Load | ZextLoad | SextLoad => memory::load(s, inst),
        DynStackAlloc => memory::allocate(s, inst),
        StackSave => memory::save_stack(s),
        Icmp | Fcmp if ty == Type::I1 => condition::boolean(s, inst),
        Bitcast => lanes::change_bank(s, inst),
        BuildVector => lanes::build(s, inst),
        ExtractLane => lanes::extract(s, inst),
        InsertLane => lanes::insert(s, inst),
        SignBits => lanes::sign_bits(s, inst),
        ShuffleVector => shuffle::select(s, inst),
        _ if ty.is_float() || from.is_float() => float::select(s, inst),
        _ if ty.is_vector() => vector::select(s, inst),
        PtrAdd => arithmetic::add_to_pointer(s, inst),
        Add | Sub => arithmetic::add(s, inst),
        And | Or | Xor => arithmetic::logic(s, inst),
        Mul => arithmetic::multiply(s, inst),
        Smulh | Umulh | Sdiv | Udiv | Srem | Urem => arithmetic::double(s, inst),
        Abs => arithmetic::absolute(s, inst),
        Zext | Sext | SextInreg => extend::select(s, inst),
        Shl | Lshr | Ashr | Rotl | Rotr => bits::shift(s, inst),
        Fshl | Fshr => bits::funnel_shift(s, inst),
        _ => bits::count_or_swap(s, inst),
    }
}

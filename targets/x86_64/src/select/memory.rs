//! Addressing modes, loads, stores and the stack.

use iced_x86::Code::{Mfence, Prefetchnta_m8, Prefetcht0_m8, Prefetcht1_m8, Prefetcht2_m8};
use iced_x86::Mnemonic::{Vpextrw, Vpinsrw};
use legato_isel::{Address, Bank, Base, Register};
use legato_mir::Opcode::*;
use legato_mir::{self as mir, Function, Ordering, Reg, Type};

use super::build::*;
use super::simd::Simd;
use super::{condition, x87};
use crate::inst::{Inst, Memory, Operand};
use crate::op::form::Width;
use crate::op::{Alu, Op, Shift, Size};
use crate::registers::RSP;
use crate::{Selector, moves};

/// An addend of an index up to this size can be scaled and added to any other offset.
const MAX_ADDEND: u64 = 1 << 20;

/// The addressing mode for `pointer`.
#[inline]
pub fn place(selector: &mut Selector, pointer: Reg) -> Memory {
    match selector.func.def_if(pointer, FrameIndex) {
        Some(def) => Address::from(Base::Slot(selector.func[def].imm.slot())).into(),
        None => computed_place(selector, pointer),
    }
}

#[inline(never)]
fn computed_place(selector: &mut Selector, pointer: Reg) -> Memory {
    let (base, offset) = selector.split_offset(pointer);
    let func = selector.func;
    if let Some(add) = func.def_if(base, PtrAdd) {
        // One register is better than two for a sum that is kept anyway, or that crosses blocks.
        if selector.local_def(base).is_some() && !selector.is_needed(base) {
            return indexed(selector, add).plus(offset);
        }
    } else if let Some(def) = func.def_if(base, GlobalValue)
        && let symbol = func[def].imm.symbol()
        && selector.module.symbols[symbol].is_near()
    {
        return Memory::Symbol(symbol, offset);
    }
    Address { base: selector.base(base), offset }.into()
}

/// The result of a `G_PTR_ADD` as a base and a scaled index.
#[inline(never)]
pub fn indexed(selector: &mut Selector, add: mir::Inst) -> Memory {
    let [_, base, index] = selector.func.regs(add);
    let (mut index, shift) = scaled(selector.func, index).unwrap_or((index, 0));
    let mut address = selector.address(base);
    if let Some((rest, addend)) = selector.func.with_constant(index, Add)
        && addend.unsigned_abs() <= MAX_ADDEND
        && !selector.is_needed(index)
    {
        index = rest;
        address = address.plus((addend << shift) as i32);
    }
    Memory::Indexed { address, index: selector.input(index), shift }
}

/// `reg` as another, shifted left by as much as an addressing mode can.
#[inline]
pub fn scaled(func: &Function, reg: Reg) -> Option<(Reg, u8)> {
    match (func.with_constant(reg, Shl), func.with_constant(reg, Mul)) {
        (Some((index, shift @ 0..=3)), _) => Some((index, shift as u8)),
        (_, Some((index, factor @ (1 | 2 | 4 | 8)))) => Some((index, factor.ilog2() as u8)),
        _ => None,
    }
}

#[inline(never)]
pub fn load(selector: &mut Selector, inst: mir::Inst) {
    let func = selector.func;
    let [result, pointer] = func.regs(inst);
    let stored = func[inst].imm.mem().ty;
    if Bank::of(stored) == Bank::Vector {
        let from = place(selector, pointer);
        let value = load_from(selector, stored, from);
        return define(selector, result, value);
    }
    let op = match func[inst].opcode {
        SextLoad => Op::sign_extend(Size::of(stored), Size::whole(func.ty(result))),
        _ => Op::load(stored),
    };
    let to = selector.output(result);
    let from = place(selector, pointer).into();
    selector.emit(Inst::Compute { op, to, from });
}

/// Reads exactly the bytes of a register type. An integer comes zero-extended from its last byte.
#[inline]
pub fn load_from(selector: &mut Selector, ty: Type, from: Memory) -> Register {
    match ty {
        Type::F16 | Type::BF16 => {
            let mut simd = Simd::xmm(selector);
            let empty = simd.zero();
            simd.binary((Vpinsrw, 0), empty, from)
        }
        Type::F80 => {
            let significand = load_from(selector, Type::F64, from);
            Simd::xmm(selector).binary((Vpinsrw, 4), significand, from.plus(8))
        }
        _ if ty.is_vector() || ty.is_float() => {
            let to = selector.register_for(Width::of(ty).ty());
            selector.emit(moves::load(selector.target.features, to, ty, from));
            to
        }
        _ => compute(selector, Op::load(ty), from),
    }
}

/// Writes exactly the bytes of a register type.
#[inline]
pub fn store_to(selector: &mut Selector, value: Register, ty: Type, to: Memory) {
    let store_word = |selector: &mut Selector, lane, to: Memory| {
        let word = Simd::xmm(selector).integer((Vpextrw, lane), Size::Dword, value);
        effect_with(selector, Op::store(Type::I16), to, word);
    };
    match ty {
        Type::F16 | Type::BF16 => store_word(selector, 0, to),
        Type::F80 => {
            store_to(selector, value, Type::F64, to);
            store_word(selector, 4, to.plus(8));
        }
        _ => selector.emit(moves::store(selector.target.features, value, ty, to)),
    }
}

#[inline(never)]
pub fn store(selector: &mut Selector, inst: mir::Inst) {
    let [value, pointer] = selector.func.regs(inst);
    let mem = selector.func[inst].imm.mem();
    let to = place(selector, pointer);
    if let Some(bits) = storable_constant(selector, value, mem.ty) {
        effect(selector, Op::constant(Size::of(Type::int(mem.ty.bits())), bits), to);
    } else if let Some(flag) = stored_flag(selector, value, mem.ty) {
        let condition = condition::test(selector, flag).to_condition(selector);
        effect(selector, Op::set(condition), to);
    } else if mem.ty == Type::F80 && x87::is_computed(selector, value) {
        x87::store(selector, value, to);
    } else if !mem.is_plain() || update_in_place(selector, inst, to).is_none() {
        let value = selector.input(value);
        match value.bank() {
            Bank::Integer => effect_with(selector, Op::store(mem.ty), to, value),
            Bank::Vector => store_to(selector, value, mem.ty, to),
        }
    }
    if let Some(ordering) = mem.atomic {
        fence(selector, ordering);
    }
}

/// The immediate that stores `value` as a `ty`, if there is one.
#[inline]
fn storable_constant(selector: &Selector, value: Reg, ty: Type) -> Option<i32> {
    let bits = match selector.func.constant(value) {
        Some(bits) => bits,
        None if selector.is_constant(value) => constant_bits(selector, value)? as i64,
        None => return None,
    };
    let spare = 64u32.checked_sub(ty.bits())?;
    (bits << spare >> spare).try_into().ok()
}

/// The comparison whose outcome is the byte `value`, if nothing else needs either.
#[inline]
fn stored_flag(selector: &Selector, value: Reg, ty: Type) -> Option<Reg> {
    let flag = selector.func.uses(selector.foldable(value, Zext).filter(|_| ty == Type::I8)?)[0];
    selector.foldable(flag, Icmp).map(|_| flag)
}

/// Selects a load, an operation and a store to the same place as one instruction.
#[inline]
fn update_in_place(selector: &mut Selector, store: mir::Inst, to: Memory) -> Option<()> {
    let func = selector.func;
    let [value, pointer] = func.regs(store);
    let is_update = |opcode: &mir::Opcode| {
        matches!(opcode, Add | PtrAdd | Sub | And | Or | Xor | Shl | Lshr | Ashr)
    };
    let opcode = func.def_opcode(value).filter(is_update)?;
    let [ty, stored] = func.types(store);
    let operation = selector.foldable(value, opcode).filter(|_| ty == stored && !ty.is_vector())?;
    let is_old =
        |reg| loaded_from(selector, reg).is_some_and(|from| is_same_place(selector, from, pointer));
    let size = Size::of(ty);
    let other = match func.regs(operation) {
        [_, left, right] if is_old(left) => right,
        [_, left, right] if opcode.commutes() && is_old(right) => left,
        [_, left, right] if opcode == Sub && func.constant(left) == Some(0) && is_old(right) => {
            effect(selector, Op::negate(size), to);
            return Some(());
        }
        _ => return None,
    };
    let shift = |shift, count| Op::shift(shift, size, count as u8 % size.bits() as u8);
    let op = match (opcode, immediate(func, other)) {
        (Shl | Lshr | Ashr, None) => return None,
        (Shl, Some(count)) => shift(Shift::Shl, count),
        (Lshr, Some(count)) => shift(Shift::Shr, count),
        (Ashr, Some(count)) => shift(Shift::Sar, count),
        (Add | PtrAdd, Some(step)) => Op::increase(size, step),
        (Xor, Some(-1)) => Op::not(size),
        (_, Some(value)) => Op::alu_immediate(Alu::of(opcode), size, value),
        (_, None) => {
            let other = selector.input(other);
            effect_with(selector, Op::alu_in_place(Alu::of(opcode), size), to, other);
            return Some(());
        }
    };
    effect(selector, op, to);
    Some(())
}

/// Each user of a symbol or a slot may have an instruction of its own for the address.
fn is_same_place(selector: &Selector, first: Reg, second: Reg) -> bool {
    let [(first, offset), (second, other_offset)] =
        [first, second].map(|at| selector.split_offset(at));
    let name = |reg| {
        let def = &selector.func[selector.func.def(reg)?];
        matches!(def.opcode, GlobalValue | FrameIndex).then_some(def.imm)
    };
    offset == other_offset
        && (first == second || name(first).is_some() && name(first) == name(second))
}

/// The processor itself keeps every order but that of a store and a later load.
pub fn fence(selector: &mut Selector, ordering: Ordering) {
    if ordering == Ordering::Sequential {
        effect(selector, Mfence, Operand::None);
    }
}

pub fn save_stack(selector: &mut Selector) -> Register {
    compute(selector, Op::load(Type::P0), RSP)
}

pub fn prefetch(selector: &mut Selector, inst: mir::Inst) {
    let code = match selector.func[inst].imm.int() {
        0 => Prefetchnta_m8,
        1 => Prefetcht2_m8,
        2 => Prefetcht1_m8,
        _ => Prefetcht0_m8,
    };
    let place = place(selector, selector.func.uses(inst)[0]);
    effect(selector, code, place);
}

pub fn restore_stack(selector: &mut Selector, inst: mir::Inst) {
    let saved = selector.input(selector.func.uses(inst)[0]);
    effect_with(selector, Op::store(Type::P0), RSP, saved);
}

pub fn allocate(selector: &mut Selector, inst: mir::Inst) -> Register {
    let size = selector.input(selector.func.uses(inst)[0]);
    let top = save_stack(selector);
    let unaligned = modify(selector, Op::alu(Alu::Sub, Size::Qword), top, size);
    let bottom = update(selector, Op::alu_immediate(Alu::And, Size::Qword, -16), unaligned);
    selector.emit(Inst::GrowStack { bottom });
    sum(selector, Size::Qword, Address::from(Base::Dynamic).into())
}

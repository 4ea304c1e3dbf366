//! Addressing modes, loads, stores and the stack.

use iced_x86::Code::{Mfence, Pextrw_r32_xmm_imm8, Pinsrw_xmm_r32m16_imm8};
use iced_x86::Code::{Prefetchnta_m8, Prefetcht0_m8, Prefetcht1_m8, Prefetcht2_m8};
use legato_isel::{Address, Base, Register};
use legato_mir::Opcode::*;
use legato_mir::{self as mir, Function, Ordering, Reg, Type};

use super::build::*;
use super::{condition, x87};
use crate::Selector;
use crate::abi::RSP;
use crate::inst::{Inst, Memory, Operand};
use crate::op::{Alu, Op, Shift, Size};

/// An addend of an index up to this size can be scaled and added to any other offset.
const MAX_ADDEND: u64 = 1 << 20;

/// The addressing mode for `pointer`.
#[inline]
pub fn place(s: &mut Selector, pointer: Reg) -> Memory {
    let (base, offset) = s.split_offset(pointer);
    match s.local_def(base) {
        // One register is better than two for a sum that is kept anyway, or that crosses blocks.
        Some(add) if s.func[add].opcode == PtrAdd && !s.is_needed(base) => {
            indexed(s, add).plus(offset)
        }
        _ => unindexed(s, base, offset),
    }
}

#[inline]
fn unindexed(s: &mut Selector, base: Reg, offset: i32) -> Memory {
    match s.func.def_if(base, GlobalValue).map(|def| s.func[def].imm.symbol()) {
        Some(symbol) if s.module.symbols[symbol].is_near() => Memory::Symbol(symbol, offset),
        _ => Address { base: s.base(base), offset }.into(),
    }
}

/// The result of a `G_PTR_ADD` as a base and a scaled index.
pub fn indexed(s: &mut Selector, add: mir::Inst) -> Memory {
    let [_, base, index] = s.func.regs(add);
    let (mut index, shift) = scaled(s.func, index).unwrap_or((index, 0));
    let mut address = s.address(base);
    if let Some((rest, addend)) = with_constant(s.func, index, Add)
        && addend.unsigned_abs() <= MAX_ADDEND
        && !s.is_needed(index)
    {
        (index, address) = (rest, address.plus((addend << shift) as i32));
    }
    Memory::Indexed { address, index: s.input(index), shift }
}

/// `reg` as another, shifted left by as much as an addressing mode can.
#[inline]
pub fn scaled(func: &Function, reg: Reg) -> Option<(Reg, u8)> {
    match (with_constant(func, reg, Shl), with_constant(func, reg, Mul)) {
        (Some((index, shift @ 0..=3)), _) => Some((index, shift as u8)),
        (_, Some((index, factor @ (1 | 2 | 4 | 8)))) => Some((index, factor.ilog2() as u8)),
        _ => None,
    }
}

pub fn load(s: &mut Selector, inst: mir::Inst) -> Register {
    let ([_, pointer], [ty, stored]) = (s.func.regs(inst), s.func.types(inst));
    let from = place(s, pointer);
    match s.func[inst].opcode {
        SextLoad => compute(s, Op::sign_extend(Size::of(stored), Size::whole(ty)), from),
        _ => load_from(s, stored, from),
    }
}

/// Reads exactly the bytes of a register type. An integer comes zero-extended from its last byte.
#[inline]
pub fn load_from(s: &mut Selector, ty: Type, from: Memory) -> Register {
    let insert_word = |lane| Op::from(Pinsrw_xmm_r32m16_imm8).with_byte(lane);
    match ty {
        Type::F16 | Type::BF16 => {
            let empty = zero(s, legato_isel::Bank::Vector);
            modify(s, insert_word(0), empty, from)
        }
        Type::F80 => {
            let significand = compute_vector(s, Op::load(Type::F64), from);
            modify(s, insert_word(4), significand, from.plus(8))
        }
        _ if ty.is_vector() || ty.is_float() => compute_vector(s, Op::load(ty), from),
        _ => compute(s, Op::load(ty), from),
    }
}

/// Writes exactly the bytes of a register type.
#[inline]
pub fn store_to(s: &mut Selector, value: Register, ty: Type, to: Memory) {
    let store_word = |s: &mut Selector, lane, to: Memory| {
        let word = compute(s, Op::from(Pextrw_r32_xmm_imm8).with_byte(lane), value);
        effect_with(s, Op::store(Type::I16), to, word);
    };
    match ty {
        Type::F16 | Type::BF16 => store_word(s, 0, to),
        Type::F80 => {
            effect_with(s, Op::store(Type::F64), to, value);
            store_word(s, 4, to.plus(8));
        }
        _ => effect_with(s, Op::store(ty), to, value),
    }
}

pub fn store(s: &mut Selector, inst: mir::Inst) {
    let ([value, pointer], mem) = (s.func.regs(inst), s.func[inst].imm.mem());
    let to = place(s, pointer);
    if let Some(bits) = storable_constant(s, value, mem.ty) {
        effect(s, Op::constant(Size::of(Type::int(mem.ty.bits())), bits), to);
    } else if let Some(flag) = stored_flag(s, value, mem.ty) {
        let condition = condition::test(s, flag).to_condition(s);
        effect(s, Op::set(condition), to);
    } else if mem.ty == Type::F80 && x87::is_computed(s, value) {
        x87::store(s, value, to);
    } else if !mem.is_plain() || update_in_place(s, inst, to).is_none() {
        let value = s.input(value);
        store_to(s, value, mem.ty, to);
    }
    if let Some(ordering) = mem.atomic {
        fence(s, ordering);
    }
}

/// The immediate that stores `value` as a `ty`, if there is one.
#[inline]
fn storable_constant(s: &Selector, value: Reg, ty: Type) -> Option<i32> {
    let spare = 64u32.checked_sub(ty.bits())?;
    ((s.constant_bits(value)? as i64) << spare >> spare).try_into().ok()
}

/// The comparison whose outcome is the byte `value`, if nothing else needs either.
#[inline]
fn stored_flag(s: &Selector, value: Reg, ty: Type) -> Option<Reg> {
    let flag = s.func.uses(s.foldable(value, Zext).filter(|_| ty == Type::I8)?)[0];
    s.foldable(flag, Icmp).map(|_| flag)
}

/// Selects a load, an operation and a store to the same place as one instruction.
#[inline]
fn update_in_place(s: &mut Selector, store: mir::Inst, to: Memory) -> Option<()> {
    let func = s.func;
    let ([value, pointer], [ty, stored]) = (func.regs(store), func.types(store));
    let opcode = func[func.def(value)?].opcode;
    let is_update = matches!(opcode, Add | PtrAdd | Sub | And | Or | Xor | Shl | Lshr | Ashr);
    let operation =
        s.foldable(value, opcode).filter(|_| is_update && ty == stored && !ty.is_vector())?;
    let is_old = |reg| loaded_from(s, reg).is_some_and(|from| is_same_place(s, from, pointer));
    let size = Size::of(ty);
    let other = match func.regs(operation) {
        [_, left, right] if is_old(left) => right,
        [_, left, right] if opcode.commutes() && is_old(right) => left,
        [_, left, right] if opcode == Sub && func.constant(left) == Some(0) && is_old(right) => {
            effect(s, Op::negate(size), to);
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
            let other = s.input(other);
            effect_with(s, Op::alu_in_place(Alu::of(opcode), size), to, other);
            return Some(());
        }
    };
    effect(s, op, to);
    Some(())
}

/// Each user of a symbol or a slot may have an instruction of its own for the address.
fn is_same_place(s: &Selector, first: Reg, second: Reg) -> bool {
    let [(first, offset), (second, other_offset)] = [first, second].map(|at| s.split_offset(at));
    let name = |reg| {
        let def = &s.func[s.func.def(reg)?];
        matches!(def.opcode, GlobalValue | FrameIndex).then_some(def.imm)
    };
    offset == other_offset
        && (first == second || name(first).is_some() && name(first) == name(second))
}

/// The processor itself keeps every order but that of a store and a later load.
pub fn fence(s: &mut Selector, ordering: Ordering) {
    if ordering == Ordering::Sequential {
        effect(s, Mfence, Operand::None);
    }
}

pub fn save_stack(s: &mut Selector) -> Register {
    compute(s, Op::load(Type::P0), RSP)
}

pub fn prefetch(s: &mut Selector, inst: mir::Inst) {
    let codes = [Prefetchnta_m8, Prefetcht2_m8, Prefetcht1_m8, Prefetcht0_m8];
    let place = place(s, s.func.uses(inst)[0]);
    effect(s, codes[s.func[inst].imm.int() as usize], place);
}

pub fn restore_stack(s: &mut Selector, inst: mir::Inst) {
    let saved = s.input(s.func.uses(inst)[0]);
    effect_with(s, Op::store(Type::P0), RSP, saved);
}

pub fn allocate(s: &mut Selector, inst: mir::Inst) -> Register {
    let (size, top) = (s.input(s.func.uses(inst)[0]), save_stack(s));
    let unaligned = modify(s, Op::alu(Alu::Sub, Size::Qword), top, size);
    let bottom = update(s, Op::alu_immediate(Alu::And, Size::Qword, -16), unaligned);
    s.emit(Inst::GrowStack { bottom });
    sum(s, Size::Qword, Address::from(Base::Dynamic).into())
}

//! Loads, stores and the stack pointer.
//!
//! Linux makes an unaligned access work on every processor, so alignment changes nothing here.

use legato_isel::{Address, Bank, Base, Register};
use legato_mir::{Inst, Opcode, Ordering, Reg, Symbol, Type};

use super::build::Build;
use super::extension::Extended;
use super::float;
use crate::encode::{Instruction, is_immediate};
use crate::inst::Place;
use crate::op::Op;
use crate::registers::{SP, ZERO};
use crate::{Selector, as_scalar, inst};

/// The symbol whose address `pointer` is, if code reaches that by a fixed distance. A loop is better off
/// with the address in a register.
pub(super) fn near_symbol(selector: &Selector, pointer: Reg) -> Option<Symbol> {
    let symbol = selector.func[selector.func.def_if(pointer, Opcode::GlobalValue)?].imm.symbol();
    (selector.module.symbols[symbol].is_near() && !selector.hoists_constants()).then_some(symbol)
}

#[inline]
fn place(selector: &mut Selector, pointer: Reg) -> Place {
    let (base, offset) = selector.split_offset(pointer);
    if let Some(symbol) = near_symbol(selector, base) {
        return Place::Global { symbol, offset };
    }
    // A far address that several accesses use is made once.
    if !is_immediate(offset.into()) && selector.func.use_count(pointer) > 1 {
        return Place::Offset(selector.input(pointer).into());
    }
    Place::Offset(Address { base: selector.base(base), offset })
}

fn fence(selector: &mut Selector, op: Op) {
    selector.emit(inst::Inst::Effect(op.bare()));
}

pub(super) fn load(selector: &mut Selector, inst: Inst) {
    let [result, pointer] = selector.func.regs(inst);
    let mem = selector.func[inst].imm.mem();
    let op = match selector.func[inst].opcode {
        Opcode::Load => Op::load(mem.ty),
        opcode => Op::extending_load(mem.ty, opcode == Opcode::SextLoad),
    };
    let to = selector.output(result);
    let place = place(selector, pointer);
    if mem.atomic == Some(Ordering::Sequential) {
        fence(selector, Op::Fence);
    }
    selector.emit(inst::Inst::Load { op, to, place });
    if mem.atomic.is_some_and(|ordering| ordering != Ordering::Relaxed) {
        fence(selector, Op::FenceAcquire);
    }
}

/// Has the load that defines `value` extend it, if that can move here and reads just the bits in question.
pub(super) fn load_extended(
    selector: &mut Selector,
    to: Register,
    value: Reg,
    how: Extended,
) -> Option<()> {
    let load = selector.foldable_load(value, Opcode::Load)?;
    let ty = selector.func[load].imm.mem().ty;
    if ty.bits() != how.bits {
        return None;
    }
    let place = place(selector, selector.func.uses(load)[0]);
    selector.emit(inst::Inst::Load { op: Op::extending_load(ty, how.is_signed), to, place });
    Some(())
}

pub(super) fn store(selector: &mut Selector, inst: Inst) {
    let [value, pointer] = selector.func.regs(inst);
    let mem = selector.func[inst].imm.mem();
    let (from, ty) = match selector.constant_bytes(value).map(i64::from_le_bytes) {
        Some(0) => (ZERO, mem.ty.as_int()),
        _ => (selector.input(value), mem.ty),
    };
    let place = place(selector, pointer);
    if mem.atomic.is_some_and(|ordering| ordering != Ordering::Relaxed) {
        fence(selector, Op::FenceRelease);
    }
    selector.emit(inst::Inst::Store { op: Op::store(ty), from, place });
    // The ABI asks for this one, so that code may be mixed with any that has no fence before a load.
    if mem.atomic == Some(Ordering::Sequential) {
        fence(selector, Op::Fence);
    }
}

pub(crate) fn load_exactly(selector: &mut Selector, to: Register, ty: Type, address: Address) {
    let place = Place::Offset(address);
    if float::is_half(ty) {
        let bits =
            selector.compute(Bank::Integer, |to| inst::Inst::Load { op: Op::Lhu, to, place });
        float::change_bank(selector, to, bits, ty);
    } else {
        selector.emit(inst::Inst::Load { op: Op::load(as_scalar(to, ty)), to, place });
    }
}

pub(crate) fn store_exactly(
    selector: &mut Selector,
    mut from: Register,
    ty: Type,
    address: Address,
) {
    if float::is_half(ty) {
        from = selector.immediate(Op::FmvXW, from, 0);
    }
    let op = Op::store(as_scalar(from, ty));
    selector.emit(inst::Inst::Store { op, from, place: Place::Offset(address) });
}

pub(super) fn stack(selector: &mut Selector, inst: Inst) {
    let first = selector.func.operands(inst)[0];
    let address = match selector.func[inst].opcode {
        Opcode::StackRestore => {
            let from = selector.input(first);
            return selector.emit(inst::Inst::Effect(Instruction::copy(SP, from)));
        }
        Opcode::StackSave => SP.into(),
        _ => {
            let size = selector.input(selector.func.uses(inst)[0]);
            selector.emit(inst::Inst::Allocate { size });
            Base::Dynamic.into()
        }
    };
    let to = selector.output(first);
    selector.emit(inst::Inst::Address { to, address });
}

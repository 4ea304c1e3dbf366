//! Loads and stores of any type as those of register types. No byte outside the access is touched.

use legato_mir::machine::RegisterTypes;
use legato_mir::{Align, Imm, Mem, Opcode, Reg, Regs, Type};
use smallvec::{SmallVec, smallvec};

use crate::types::*;
use crate::{Editor, alignment};

/// What an access of exactly a value's type becomes.
enum Plan {
    /// The same bytes as another type, which may have spare bits.
    As(Type),
    /// Parts in a row, all of one type but for a smaller last one.
    Parts(SmallVec<[Type; 8]>),
}

fn plan(registers: &RegisterTypes, ty: Type) -> Plan {
    let bits = ty.bits();
    if ty.is_vector() {
        plan_vector(registers, ty)
    } else if ty.is_scalar_int() && bits.is_multiple_of(8) {
        Plan::Parts(part_widths(bits, WORD_BITS).map(Type::int).collect())
    } else {
        Plan::As(Type::int(8 * ty.bytes()))
    }
}

fn plan_vector(registers: &RegisterTypes, ty: Type) -> Plan {
    let bits = ty.bits();
    if ty.lanes() == 1 {
        return Plan::As(ty.element());
    }
    if registers.has_lanes_of(ty) {
        let is_one_access = bits.is_power_of_two() && bits < registers.half_vector_bits();
        if bits == F32.bits() {
            // It goes straight to the vector bank.
            return Plan::As(F32);
        } else if bits < F32.bits() || is_one_access {
            return Plan::As(Type::int(bits));
        }
        let widths = part_widths(bits, registers.max_vector_bits());
        return Plan::Parts(widths.map(|bits| ty.vector(bits / ty.element_bits())).collect());
    }
    if registers.has_lanes_of(ty.as_int()) {
        Plan::As(ty.as_int())
    } else if ty.is_float() || RegisterTypes::LANES.contains(&ty.element().as_int()) {
        Plan::Parts(smallvec![ty.element(); ty.lanes() as usize])
    } else {
        Plan::As(Type::int(bits))
    }
}

/// Divides `bits` into the largest power of two that is at most `limit`, and a rest.
fn part_widths(bits: u32, limit: u32) -> impl Iterator<Item = u32> {
    let width = limit.min(1 << bits.ilog2());
    (0..bits).step_by(width as usize).map(move |start| width.min(bits - start))
}

pub(super) fn load(editor: &mut Editor, opcode: Opcode, ty: Type, mem: Mem) -> Reg {
    let [address] = editor.operands();
    if ty != mem.ty || opcode != Opcode::Load {
        let value = editor.load(address, mem);
        return match opcode {
            _ if ty.is_float() => editor.convert_float(value, ty),
            Opcode::SextLoad => editor.sext(value, ty),
            Opcode::ZextLoad => editor.zext(value, ty),
            _ => editor.low_bits(value, ty),
        };
    }
    match plan(editor.registers(), ty) {
        Plan::As(other) => {
            let value = editor.load(address, mem.part(other, 0));
            if ty.is_scalar_int() { editor.low_bits(value, ty) } else { editor.bitcast(value, ty) }
        }
        Plan::Parts(types) => {
            let offsets = (0..).step_by(types[0].bytes() as usize);
            let load = |(&ty, offset): (&Type, u32)| {
                let address = editor.offset(address, offset.into());
                editor.load(address, mem.part(ty, offset))
            };
            let parts: Regs = types.iter().zip(offsets).map(load).collect();
            editor.join(ty, &parts)
        }
    }
}

pub(super) fn store(editor: &mut Editor, mem: Mem) {
    let [value, address] = editor.operands();
    let ty = editor.ty(value);
    let parts: Regs = match plan(editor.registers(), mem.ty) {
        _ if ty != mem.ty && ty.is_float() => smallvec![editor.convert_float(value, mem.ty)],
        _ if ty != mem.ty => smallvec![editor.low_bits(value, mem.ty)],
        Plan::As(other) if ty.is_scalar_int() => smallvec![editor.zext(value, other)],
        Plan::As(other) => smallvec![editor.bitcast(value, other)],
        Plan::Parts(types) => editor.cut(value, &types),
    };
    let offsets = (0..).step_by(editor.ty(parts[0]).bytes() as usize);
    for (part, offset) in parts.into_iter().zip(offsets) {
        let (address, mem) =
            (editor.offset(address, i64::from(offset)), mem.part(editor.ty(part), offset));
        editor.store(part, address, mem);
    }
}

pub(super) fn allocate_aligned(editor: &mut Editor, align: Align) -> Reg {
    let [size] = editor.operands();
    let size = editor.op_constant(Opcode::Add, size, alignment::slack(align));
    let start = editor.value(Opcode::DynStackAlloc, P0, &[size], Imm::Align(Align::STACK));
    alignment::round_up(editor, start, align)
}

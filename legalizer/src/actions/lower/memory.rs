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

/// How to access a `ty` that the target cannot load or store as it is.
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

/// Divides `bits` into parts of the largest power of two that is at most `limit`, and a rest.
fn part_widths(bits: u32, limit: u32) -> impl Iterator<Item = u32> {
    let width = limit.min(1 << bits.ilog2());
    (0..bits).step_by(width as usize).map(move |start| width.min(bits - start))
}

/// A load of any kind whose result is a `ty`. An extending load becomes a plain one and a cast.
pub(super) fn load(editor: &mut Editor, opcode: Opcode, ty: Type, mem: Mem) -> Reg {
    let [address] = editor.operands();
    if ty != mem.ty || opcode != Opcode::Load {
        let value = editor.load(address, mem);
        if ty.is_float() {
            return editor.convert_float(value, ty);
        }
        return match opcode {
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
            let mut parts = Regs::with_capacity(types.len());
            let mut offset = 0;
            for part_type in types {
                let part_address = editor.offset(address, i64::from(offset));
                parts.push(editor.load(part_address, mem.part(part_type, offset)));
                offset += part_type.bytes();
            }
            editor.join(ty, &parts)
        }
    }
}

/// Replaces a store. A truncating store becomes a cast and a plain one.
pub(super) fn store(editor: &mut Editor, mem: Mem) {
    let [value, address] = editor.operands();
    let ty = editor.ty(value);
    let parts: Regs = if ty == mem.ty {
        match plan(editor.registers(), ty) {
            Plan::As(other) if ty.is_scalar_int() => smallvec![editor.zext(value, other)],
            Plan::As(other) => smallvec![editor.bitcast(value, other)],
            Plan::Parts(types) => editor.cut(value, &types),
        }
    } else if ty.is_float() {
        smallvec![editor.convert_float(value, mem.ty)]
    } else {
        smallvec![editor.low_bits(value, mem.ty)]
    };
    let mut offset = 0;
    for part in parts {
        let part_type = editor.ty(part);
        let part_address = editor.offset(address, i64::from(offset));
        editor.store(part, part_address, mem.part(part_type, offset));
        offset += part_type.bytes();
    }
}

/// An over-aligned `G_DYN_STACKALLOC`: allocates more, and rounds the address up.
pub(super) fn allocate_aligned(editor: &mut Editor, align: Align) -> Reg {
    let [size] = editor.operands();
    let size = editor.op_constant(Opcode::Add, size, alignment::slack(align));
    let start = editor.value(Opcode::DynStackAlloc, P0, &[size], Imm::Align(Align::STACK));
    alignment::round_up(editor, start, align)
}

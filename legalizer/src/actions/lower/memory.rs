//! Loads and stores of any type as those of register types. No byte outside the access is touched.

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

fn plan(ty: Type) -> Plan {
    let bits = ty.bits();
    let largest = 1 << bits.ilog2();
    let parts = |size: u32, of_bits: &dyn Fn(u32) -> Type| {
        Plan::Parts(
            (0..bits).step_by(size as usize).map(|start| of_bits(size.min(bits - start))).collect(),
        )
    };
    match ty {
        _ if ty.is_scalar_int() && bits.is_multiple_of(8) => {
            parts(largest.min(WORD_BITS), &Type::int)
        }
        _ if !ty.is_vector() => Plan::As(Type::int(8 * ty.bytes())),
        _ if ty.lanes() == 1 => Plan::As(ty.element()),
        _ if has_register_lanes(ty) => match bits {
            ..32 => Plan::As(Type::int(bits)),
            // It goes straight to the vector bank.
            32 => Plan::As(F32),
            _ => parts(largest.min(VECTOR_BITS), &|bits| ty.vector(bits / ty.element_bits())),
        },
        _ if has_register_lanes(ty.as_int()) => Plan::As(ty.as_int()),
        _ if ty.is_float() => Plan::Parts(smallvec![ty.element(); ty.lanes() as usize]),
        _ => Plan::As(Type::int(bits)),
    }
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
    match plan(ty) {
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
    let parts: Regs = match plan(mem.ty) {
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

//! Moves the bytes of a small struct between its members and the registers that a call passes.
//!
//! `{ u8, u16, i32 }` has three members, and travels as one `i64`. That takes shifts, and no memory.

use legato_mir::{Builder, Imm, Opcode, Reg, Regs, Type};

/// The offset and the type of a scalar or a vector in a struct.
pub(super) type Piece = (u32, Type);

/// The `wanted` pieces of a struct whose `given` pieces are `values`. Padding is arbitrary.
pub(super) fn recut(
    builder: &mut Builder,
    given: &[Piece],
    values: &[Reg],
    wanted: &[Piece],
) -> Regs {
    let piece = |&(start, ty): &Piece| {
        // The values that overlap it, each with its distance in bits from the piece's start.
        let mut parts = Vec::new();
        for (&(offset, part), &value) in given.iter().zip(values) {
            if offset < start + ty.bytes() && start < offset + part.bytes() {
                parts.push((8 * (offset as i32 - start as i32), value));
            }
        }
        gather(builder, ty, &parts)
    };
    wanted.iter().map(piece).collect()
}

fn gather(builder: &mut Builder, ty: Type, parts: &[(i32, Reg)]) -> Reg {
    let Some(&(distance, first)) = parts.first() else { return builder.undef(ty) };
    let part = builder.ty(first);
    let is_float = |ty: Type| ty.is_float() && !ty.is_vector();
    let are_floats = is_float(ty) && is_float(part);
    let are_alike = parts.iter().all(|&(_, other)| builder.ty(other) == part);
    if distance == 0 && part.bits() == ty.bits() {
        reinterpret(builder, first, ty)
    } else if are_floats && part.bits() > ty.bits() {
        // As lanes, floats stay in their own registers.
        let vector = builder.bitcast(first, ty.vector(part.bits() / ty.bits()));
        let index = builder.constant(Type::I64, (distance.unsigned_abs() / ty.bits()).into());
        builder.value(Opcode::ExtractLane, ty, &[vector, index], Imm::None)
    } else if are_floats && are_alike {
        let mut lanes = Regs::from_elem(first, (ty.bits() / part.bits()) as usize);
        for &(distance, value) in parts {
            lanes[distance as usize / part.bits() as usize] = value;
        }
        let vector = builder.build_vector(&lanes);
        builder.bitcast(vector, ty)
    } else {
        gather_bits(builder, ty, parts)
    }
}

fn gather_bits(builder: &mut Builder, ty: Type, parts: &[(i32, Reg)]) -> Reg {
    let mut whole = None;
    for &(distance, mut part) in parts {
        let skipped = (-distance).max(0) as u32;
        let start = distance.max(0) as u32;
        let bits = (builder.ty(part).bits() - skipped).min(ty.bits() - start);
        if bits < builder.ty(part).bits() {
            let inner = if bits == ty.bits() { ty } else { Type::int(bits) };
            part = builder.value(Opcode::Extract, inner, &[part], Imm::Int(skipped.into()));
        }
        if bits == ty.bits() {
            return reinterpret(builder, part, ty);
        }
        let rest = whole.unwrap_or_else(|| builder.undef(ty));
        whole = Some(builder.value(Opcode::Insert, ty, &[rest, part], Imm::Int(start.into())));
    }
    whole.expect("there is a part")
}

/// The same bits as a `ty`.
pub(super) fn reinterpret(builder: &mut Builder, value: Reg, ty: Type) -> Reg {
    match (builder.ty(value), ty) {
        (Type::P0, Type::I64) => builder.cast(Opcode::PtrToInt, ty, value),
        (Type::I64, Type::P0) => builder.cast(Opcode::IntToPtr, ty, value),
        _ => builder.bitcast(value, ty),
    }
}

//! Takes values apart and puts them together as memory would, with the low byte first.

use legato_mir::{Builder, Function, Imm, Inst, Opcode, Reg, Regs, Type};

/// Whether `ty` fills its last byte, so that its bytes can be looked at apart.
#[inline]
pub(crate) fn has_whole_bytes(ty: Type) -> bool {
    ty.bits() == 8 * ty.bytes()
}

/// Whether the type in memory of a load or a store is the low bits of its register.
#[inline]
pub(crate) fn moves_bits(func: &Function, access: Inst) -> bool {
    let [in_register, in_memory] = func.types(access);
    in_register == in_memory || in_register.is_scalar_int()
}

/// The `ty` that lies `offset` bytes into `value`.
pub(crate) fn extract(builder: &mut Builder, value: Reg, offset: u64, ty: Type) -> Reg {
    if builder.ty(value).bits() == ty.bits() {
        return builder.bitcast(value, ty);
    }
    builder.value(Opcode::Extract, ty, &[value], Imm::Int(8 * offset as i64))
}

/// The `ty` that `pieces` make when they lie in a row.
pub(crate) fn concatenate(builder: &mut Builder, pieces: &[Reg], ty: Type) -> Reg {
    if let &[whole] = pieces {
        return builder.bitcast(whole, ty);
    }
    if ty.is_vector() && pieces.iter().all(|&piece| builder.ty(piece).bits() == ty.element_bits()) {
        let lanes: Regs = pieces.iter().map(|&lane| builder.bitcast(lane, ty.element())).collect();
        return builder.build_vector(&lanes);
    }
    let mut whole = builder.undef(ty);
    let mut offset = 0;
    for &piece in pieces {
        whole = builder.value(Opcode::Insert, ty, &[whole, piece], Imm::Int(offset));
        offset += i64::from(builder.ty(piece).bits());
    }
    whole
}

/// A `ty` whose bytes are all `byte`.
pub(crate) fn repeat(builder: &mut Builder, byte: u8, ty: Type) -> Reg {
    let plain = if has_whole_bytes(ty.element()) { ty } else { Type::int(ty.bits()) };
    let value = builder.wide_constant(plain, |_, _| u64::from_le_bytes([byte; 8]));
    builder.bitcast(value, ty)
}

/// What `load` gives when memory holds `loaded`.
pub(crate) fn extend_as(builder: &mut Builder, load: Inst, loaded: Reg) -> Reg {
    let [ty, in_memory] = builder.func.types(load);
    match builder.func[load].opcode {
        _ if ty == in_memory => loaded,
        Opcode::SextLoad => builder.cast(Opcode::Sext, ty, loaded),
        // Zeros will do for arbitrary bits.
        _ => builder.cast(Opcode::Zext, ty, loaded),
    }
}

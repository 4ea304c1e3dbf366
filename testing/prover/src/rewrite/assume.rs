//! Facts about a value, as instructions that make them true.

use legato_mir::known_bits::{KnownBits, low_mask};
use legato_mir::{Builder, Imm, Opcode, Reg};

/// `value` with its bits forced to be as `known` says. A value that agrees with it stays the same.
/// So any such value can come out, and the two are equal only if it does agree.
pub fn with_known_bits(builder: &mut Builder, value: Reg, known: KnownBits) -> Reg {
    let ty = builder.ty(value);
    if known == KnownBits::UNKNOWN {
        return value;
    }
    let known = with_spread_sign(known, ty.element_bits());
    if let Some(number) = known.constant(ty.element_bits()) {
        return builder.constant(ty, number as i64);
    }
    let mut bits = builder.to_int(value);
    if known.sign_copies > 0 {
        let kept = Imm::Int((ty.element_bits() - known.sign_copies).into());
        bits = builder.value(Opcode::SextInreg, ty.as_int(), &[bits], kept);
    }
    if known.zeros != 0 {
        bits = builder.op_constant(Opcode::And, bits, !known.zeros as i64);
    }
    if known.ones != 0 {
        bits = builder.op_constant(Opcode::Or, bits, known.ones as i64);
    }
    builder.bitcast(bits, ty)
}

/// If one copy of the sign is known, all are. Forcing only that one would make it differ from them.
fn with_spread_sign(known: KnownBits, bits: u32) -> KnownBits {
    let signs = low_mask(bits) & !low_mask(bits - known.sign_copies - 1);
    let spread = |mask: u64| if mask & signs == 0 { mask } else { mask | signs };
    KnownBits { zeros: spread(known.zeros), ones: spread(known.ones), ..known }
}

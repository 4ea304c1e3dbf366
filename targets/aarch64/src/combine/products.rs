//! Products whose factors fit in half of their lanes or less, which NEON widens as it multiplies.

use legato_mir::Opcode::*;
use legato_mir::{Extension, Function, Reg, Regs, Type};

use super::{Rewrite, one, piece_of};

/// How many definitions are looked through.
const DEPTH: u32 = 4;

/// Whether each lane of `value` is the extension of its low `bits`, which are fewer than it has.
pub(super) fn fits(func: &Function, value: Reg, bits: u32, extension: Extension) -> bool {
    fits_within(func, value, bits, extension, DEPTH)
}

fn fits_within(func: &Function, value: Reg, bits: u32, extension: Extension, depth: u32) -> bool {
    let Some(def) = func.def(value).filter(|_| depth > 0) else { return false };
    let is_signed = extension == Extension::Sign;
    // A number that is not negative may have so many bits.
    let magnitude = bits - u32::from(is_signed);
    let uses = func.uses(def);
    let width = func.ty(value).element_bits();
    let also = |&reg: &Reg| fits_within(func, reg, bits, extension, depth - 1);
    let is_small = |&reg: &Reg| fits_within(func, reg, magnitude, Extension::Zero, depth - 1);
    let left_by_shift = || {
        let amount = func.unsigned_constant(func.splat(uses[1])?)?;
        u64::from(width).checked_sub(amount).filter(|&left| left > 0)
    };
    match func[def].opcode {
        Constant if is_signed => {
            func.constant(value).is_some_and(|it| matches!(it >> magnitude, 0 | -1))
        }
        Constant => func.unsigned_constant(value).is_some_and(|it| it >> magnitude == 0),
        Zext => func.ty(uses[0]).element_bits() <= magnitude,
        Sext => is_signed && func.ty(uses[0]).element_bits() <= bits,
        Lshr => left_by_shift().is_some_and(|left| left <= magnitude.into()),
        Ashr => is_signed && left_by_shift().is_some_and(|left| left <= bits.into()),
        And => uses.iter().any(is_small),
        Or | Xor => uses.iter().all(also),
        BuildVector => uses.iter().all(also),
        _ => false,
    }
}

/// The low `bits` of each lane of `value`, which [`fits`] in them.
pub(super) fn shorten(rewrite: &mut Rewrite, value: Reg, bits: u32) -> Reg {
    let ty = rewrite.ty(value).with_int(bits);
    let func = &*rewrite.func;
    let def = func.def(value).expect("it fits by its definition");
    let uses = Regs::from_slice(func.uses(def));
    let low_bits = u64::MAX >> (u64::BITS - bits);
    let is_mask = |reg| func.splat(reg).and_then(|it| func.unsigned_constant(it)) == Some(low_bits);
    match func[def].opcode {
        Zext => rewrite.zext(uses[0], ty),
        Sext => rewrite.sext(uses[0], ty),
        And if is_mask(uses[1]) => rewrite.low_bits(uses[0], ty),
        BuildVector if let Some(scalar) = func.splat(value) => {
            let lane = rewrite.low_bits(scalar, ty.element());
            rewrite.splat(ty, lane)
        }
        BuildVector => {
            let lanes: Regs =
                uses.iter().map(|&lane| rewrite.low_bits(lane, ty.element())).collect();
            rewrite.build_vector(&lanes)
        }
        _ => rewrite.low_bits(value, ty),
    }
}

/// The fewest bits that both factors fit in, and how they are extended from those.
fn short_form(func: &Function, ty: Type, factors: [Reg; 2]) -> Option<(u32, Extension)> {
    let widths = [8, 16, 32].into_iter().filter(|&bits| bits < ty.element_bits());
    let mut forms = widths.flat_map(|bits| [(bits, Extension::Zero), (bits, Extension::Sign)]);
    forms.find(|&(bits, extension)| {
        piece_of(ty.with_int(bits)).is_some()
            && factors.iter().all(|&factor| fits(func, factor, bits, extension))
    })
}

pub(super) fn of_short_factors(rewrite: &mut Rewrite) -> Option<Regs> {
    let factors: [Reg; 2] = rewrite.operands();
    let ty = rewrite.result_type();
    let func = &*rewrite.func;
    let opcodes = factors.map(|factor| func.def(factor).map(|def| func[def].opcode));
    let is_extension = |opcode| matches!(opcode, Some(Zext | Sext));
    let is_free = |opcode| is_extension(opcode) || opcode == Some(BuildVector);
    // A product of shorter lanes is one instruction, so no factor is worth narrowing for it.
    let pays = ty.element_bits() == 64
        || opcodes.into_iter().all(is_free) && opcodes.into_iter().any(is_extension);
    if !pays || piece_of(ty).is_none() {
        return None;
    }
    let (bits, extension) = short_form(func, ty, factors)?;

    let piece = piece_of(ty.with_int(bits))?;
    let product = Type::int(2 * bits).vector(64 / bits);
    let [left, right] = factors.map(|factor| {
        let short = shorten(rewrite, factor, bits);
        rewrite.split(short, piece.lanes())
    });
    let mnemonic = if extension == Extension::Sign { "smull" } else { "umull" };
    let mut products = Regs::new();
    for (left, right) in left.into_iter().zip(right) {
        let lower = [left, right].map(|factor| rewrite.split(factor, product.lanes())[0]);
        products.push(rewrite.compute(&format!("aarch64.neon.{mnemonic}"), &lower, product));
        if piece.lanes() > product.lanes() {
            let name = format!("legato.aarch64.{mnemonic}2");
            products.push(rewrite.compute(&name, &[left, right], product));
        }
    }
    let all = rewrite.join(&products);
    one(rewrite.resize(all, ty, extension))
}

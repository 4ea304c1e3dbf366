//! Vectors of integers. A 64-bit vector is the low half of a register, and is worked on as a whole
//! one. Where the processor has no instruction for a lane size, a short sequence stands in.

mod bits;
mod compare;
mod logic;
mod multiply;
mod shift;

use iced_x86::Mnemonic::{self, *};
use legato_isel::Register;
use legato_mir::Opcode::{self, Add, And, Mul, Or, Shl, Sub, Xor, *};
use legato_mir::{self as mir, Reg};

pub use compare::GREATER;
pub use logic::blend_by_mask;
pub use shift::shift_by;

use super::build::*;
use super::simd::Simd;
use super::widening::{self, Narrow};
use crate::op::Size;
use crate::op::form::Width;
use crate::{Feature, Selector};

/// The one instruction for a legal operation on lanes of this size.
fn mnemonic_for(opcode: Opcode, size: Size) -> Mnemonic {
    let from_bytes_up: &[Mnemonic] = match opcode {
        Add => &[Vpaddb, Vpaddw, Vpaddd, Vpaddq],
        Sub => &[Vpsubb, Vpsubw, Vpsubd, Vpsubq],
        UaddSat => &[Vpaddusb, Vpaddusw],
        UsubSat => &[Vpsubusb, Vpsubusw],
        SaddSat => &[Vpaddsb, Vpaddsw],
        SsubSat => &[Vpsubsb, Vpsubsw],
        Smin => &[Vpminsb, Vpminsw, Vpminsd, Vpminsq],
        Smax => &[Vpmaxsb, Vpmaxsw, Vpmaxsd, Vpmaxsq],
        Umin => &[Vpminub, Vpminuw, Vpminud, Vpminuq],
        Umax => &[Vpmaxub, Vpmaxuw, Vpmaxud, Vpmaxuq],
        Abs => &[Vpabsb, Vpabsw, Vpabsd, Vpabsq],
        Smulh => &[Vpmulhw; 2],
        Umulh => &[Vpmulhuw; 2],
        _ => unreachable!("{} is not legal", opcode.name()),
    };
    from_bytes_up[size as usize]
}

pub fn select(selector: &mut Selector, inst: mir::Inst) -> Register {
    let func = selector.func;
    let opcode = func[inst].opcode;
    let result = func.defs(inst)[0];
    let uses = func.uses(inst);
    let size = Size::of(func.ty(uses[0]));
    let simd = &mut Simd::new(selector, Width::of(func.ty(result)));
    let &[left, right] = uses else {
        return match opcode {
            Sext | Zext => widening::extend(simd, opcode, uses[0]),
            Abs => simd.unary(mnemonic_for(opcode, size), uses[0]),
            Fshl | Fshr => shift::funnel(simd, inst),
            _ => bits::select(simd, opcode, uses[0]),
        };
    };
    let [left, right] =
        if opcode.commutes() { commute(simd, [left, right]) } else { [left, right] };
    match opcode {
        Icmp => compare::select(simd, inst),
        Lshr if let Some(narrow) = Narrow::of(simd, result) => narrow.compute_extended(simd),
        Shl | Lshr | Ashr => shift::select(simd, opcode, size, [left, right]),
        Rotl | Rotr => shift::rotate(simd, opcode, size, [left, right]),
        Mul => multiply::select(simd, size, [left, right]),
        And | Or | Xor => logic::select(simd, opcode, [left, right]),
        Umin | Umax if size == Size::Word && !simd.has(Feature::Sse41) => {
            let [left, right] = [left, right].map(|reg| simd.input(reg));
            let excess = simd.binary(Vpsubusw, left, right);
            match opcode {
                Umin => simd.binary(Vpsubw, left, excess),
                _ => simd.binary(Vpaddw, excess, right),
            }
        }
        _ => simd.binary(mnemonic_for(opcode, size), left, right),
    }
}

pub fn splat_constant(selector: &Selector, reg: Reg) -> Option<i64> {
    selector.func.constant(selector.func.splat(reg)?)
}

/// What `reg` is a `G_BITCAST` of, or else itself.
fn without_bitcast(selector: &Selector, reg: Reg) -> Reg {
    selector.func.def_if(reg, Bitcast).map_or(reg, |cast| selector.func.uses(cast)[0])
}

//! Counts and reversals of the bits of each lane.

use iced_x86::Mnemonic::*;
use legato_isel::Register;
use legato_mir::{Opcode, Reg};

use super::shift_by;
use crate::op::Size;
use crate::select::constant::Bytes;
use crate::select::shuffle::{self, Mask};
use crate::select::simd::Simd;

pub fn select(simd: &mut Simd, opcode: Opcode, value: Reg) -> Register {
    let ty = simd.func.ty(value);
    let size = Size::of(ty);
    match opcode {
        Opcode::Bswap => {
            let mask = Mask::of(simd.width, Size::Byte, |byte| Some(byte ^ (size.bytes() - 1)));
            let value = simd.input(value);
            shuffle::of_registers(simd, [value; 2], mask, ty)
        }
        Opcode::Ctpop => count_ones(simd, size, value),
        _ => simd.unary(if size == Size::Dword { Vplzcntd } else { Vplzcntq }, value),
    }
}

/// Without an instruction for it, each nibble is looked up in a table, and the bytes are summed.
fn count_ones(simd: &mut Simd, size: Size, value: Reg) -> Register {
    let native = size.pick([Vpopcntb, Vpopcntw, Vpopcntd, Vpopcntq]);
    if simd.offers(native, 2) {
        return simd.unary(native, value);
    }
    let value = simd.input(value);
    let table = simd.in_register(Bytes::from_fn(|at| (at % 16).count_ones() as u8).into());
    let low = simd.binary(Vpand, value, Bytes::repeated(Size::Byte, 0x0f));
    let high = shift_by(simd, Opcode::Lshr, Size::Byte, value, 4);
    let [low, high] = [low, high].map(|nibbles| simd.binary(Vpshufb, table, nibbles));
    let bytes = simd.binary(Vpaddb, low, high);
    match size {
        Size::Byte => bytes,
        Size::Word => simd.binary(Vpmaddubsw, bytes, Bytes::repeated(Size::Byte, 1)),
        Size::Dword => {
            let words = simd.binary(Vpmaddubsw, bytes, Bytes::repeated(Size::Byte, 1));
            simd.binary(Vpmaddwd, words, Bytes::repeated(Size::Word, 1))
        }
        Size::Qword => {
            let zero = simd.zero();
            simd.binary(Vpsadbw, bytes, zero)
        }
    }
}

//! References to what lies outside the function: addresses, calls and thread-local variables.

use legato_emit::{CallForms, Field, Fixup, Referent, Route};
use legato_isel::Register;
use legato_mir::{Callee, Symbol, TlsModel, libcall, library};

use super::{Instruction, PAIR, WORD, put, put_whole};
use crate::Emitter;
use crate::op::Op;
use crate::registers::{RA, SCRATCH, TP, ZERO};

/// `auipc ra` and `jalr ra`, or `jal ra`.
static CALL: CallForms = CallForms {
    long: (&0x0000_80e7_0000_0097_u64.to_le_bytes(), Field::SplitCall32.via(Route::Call)),
    short: (&0x0000_00ef_u32.to_le_bytes(), Field::Call20.direct()),
    reach: 1 << 20,
};

/// `auipc t1` and `jr t1`, or `j`.
static JUMP: CallForms = CallForms {
    long: (&0x0003_0067_0000_0317_u64.to_le_bytes(), CALL.long.1),
    short: (&0x0000_006f_u32.to_le_bytes(), CALL.short.1),
    ..CALL
};

/// Puts `second`, after an `auipc` to its base register. The two reach `offset` bytes past `referent`.
pub(super) fn put_pair(
    emitter: &mut Emitter,
    second: Instruction,
    fixup: Fixup,
    referent: Referent,
    offset: i32,
) {
    put_whole(emitter, Op::Auipc.immediate(second.rs1, ZERO, 0));
    put_whole(emitter, second);
    emitter.buffer.reloc(PAIR, fixup, referent, offset.into());
}

pub(super) fn address(emitter: &mut Emitter, to: Register, symbol: Symbol, offset: i32) {
    let referent = Referent::Symbol(symbol);
    if emitter.module.symbols[symbol].is_near() {
        put_pair(emitter, Op::Addi.unary(to, to), Field::Split32.direct(), referent, offset);
    } else {
        load_from_got(emitter, to, referent);
    }
}

pub(crate) fn load_from_got(emitter: &mut Emitter, to: Register, referent: Referent) {
    put_pair(emitter, Op::Ld.unary(to, to), Field::Split32.via(Route::Got), referent, 0);
}

/// Leaves the return address in `link`, which is [`ZERO`] for a jump. An indirect callee's address
/// is in `address`.
pub(crate) fn call(emitter: &mut Emitter, callee: Callee, address: Register, link: Register) {
    let referent = match callee {
        Callee::Symbol(symbol) if emitter.module.symbols[symbol].defined => {
            return emitter.buffer.call(if link == ZERO { &JUMP } else { &CALL }, symbol);
        }
        Callee::Symbol(symbol) => Referent::Symbol(symbol),
        Callee::Library(name) => Referent::Library(library::with_long_double(name)),
        Callee::Indirect => return put(emitter, Op::Jalr.unary(link, address)),
    };
    let base = if link == ZERO { SCRATCH } else { link };
    put_pair(emitter, Op::Jalr.unary(link, base), Field::SplitCall32.via(Route::Call), referent, 0);
}

pub(super) fn thread_local(emitter: &mut Emitter, to: Register, symbol: Symbol) {
    let referent = Referent::Symbol(symbol);
    let add = Op::Addi.unary(to, to);
    match emitter.module.symbols[symbol].thread_local {
        Some(TlsModel::LocalExec) => {
            for (step, field) in [(Op::Lui.unary(to, ZERO), Field::High20), (add, Field::Low12)] {
                put_whole(emitter, step);
                emitter.buffer.reloc(WORD, field.via(Route::TlsOffset), referent, 0);
            }
        }
        Some(TlsModel::InitialExec) => {
            let fixup = Field::Split32.via(Route::TlsOffsetInGot);
            put_pair(emitter, Op::Ld.unary(to, to), fixup, referent, 0);
        }
        _ => {
            put_pair(emitter, add, Field::Split32.via(Route::TlsIndex), referent, 0);
            return call(emitter, Callee::Library(libcall("__tls_get_addr")), ZERO, RA);
        }
    }
    put(emitter, Op::Add.binary(to, to, TP));
}

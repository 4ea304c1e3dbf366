//! The addresses of thread-local variables. Linkers rewrite these sequences, so each byte is as
//! the ABI prescribes it.

use legato_emit::{Field, Referent, Route};
use legato_isel::Register;
use legato_mir::{Symbol, TlsModel, libcall};

use crate::Emitter;

pub fn address(emitter: &mut Emitter, to: Register, symbol: Symbol) {
    let variable = Referent::Symbol(symbol);
    let model = emitter.module.symbols[symbol].thread_local;
    if model == Some(TlsModel::Dynamic) {
        let finder = Referent::Library(libcall("__tls_get_addr"));
        // lea rdi, [rip + field]; call field
        put_relative(emitter, &[0x66, 0x48, 0x8d, 0x3d], Route::TlsIndex, variable);
        put_relative(emitter, &[0x66, 0x66, 0x48, super::CALL], Route::Call, finder);
        return;
    }
    thread_pointer(emitter, to);
    let high = to.number() >> 3;
    let low = to.number() & 7;
    if model == Some(TlsModel::LocalExec) {
        // add to, field
        emitter.buffer.put(&[0x48 | high, 0x81, 0xc0 | low, 0, 0, 0, 0]);
        emitter.buffer.reloc(4, Field::Signed32.via(Route::TlsOffset), variable, 0);
    } else {
        // add to, [rip + field]
        put_relative(
            emitter,
            &[0x48 | high << 2, 0x03, low << 3 | 5],
            Route::TlsOffsetInGot,
            variable,
        );
    }
}

/// `mov to, fs:[0]`
pub fn thread_pointer(emitter: &mut Emitter, to: Register) {
    let high = to.number() >> 3;
    let low = to.number() & 7;
    emitter.buffer.put(&[0x64, 0x48 | high << 2, 0x8b, low << 3 | 4, 0x25, 0, 0, 0, 0]);
}

/// Puts an instruction that ends in the distance from its own end.
fn put_relative(emitter: &mut Emitter, start: &[u8], route: Route, referent: Referent) {
    emitter.buffer.put(start);
    emitter.buffer.put(&[0; 4]);
    emitter.buffer.reloc(4, Field::Distance32.via(route), referent, -4);
}

//! The addresses of thread-local variables. Linkers rewrite these sequences, so each byte is as
//! the ABI prescribes it.

use legato_emit::{Field, Referent, Route};
use legato_isel::{Address, Register};
use legato_mir::machine::System;
use legato_mir::{Symbol, TlsModel, Type, libcall};

use crate::Emitter;
use crate::op::Op;

pub fn address(emitter: &mut Emitter, to: Register, symbol: Symbol) {
    match emitter.target.system {
        System::Linux => address_on_linux(emitter, to, symbol),
        System::MinGw | System::Msvc => address_on_windows(emitter, to, symbol),
        System::MacOs => call_descriptor(emitter, symbol),
    }
}

/// Each thread has an array with the block of each executable or DLL, which knows its index there.
fn address_on_windows(emitter: &mut Emitter, to: Register, symbol: Symbol) {
    /// Where the thread's environment block points to that array.
    const BLOCKS: u8 = 0x58;
    let index = Referent::Library(libcall("_tls_index"));
    let high = to.number() >> 3;
    let low = to.number() & 7;
    // mov to32, [rip + field]; shl to, 3; add to, gs:[BLOCKS]
    put_relative(emitter, &[0x40 | high << 2, 0x8b, low << 3 | 5], Route::Direct, index);
    emitter.buffer.put(&[0x48 | high, 0xc1, 0xe0 | low, 3]);
    emitter.buffer.put(&[0x65, 0x48 | high << 2, 0x03, low << 3 | 4, 0x25, BLOCKS, 0, 0, 0]);
    super::put(emitter, Op::load(Type::P0), &[to.into(), Address::from(to).into()]);
    add_offset(emitter, to, symbol);
}

/// On macOS, the first word of a variable's descriptor is a function. It takes the descriptor, and
/// gives the address in `rax`.
fn call_descriptor(emitter: &mut Emitter, symbol: Symbol) {
    // mov rdi, [rip + field]; call [rdi]
    put_relative(emitter, &[0x48, 0x8b, 0x3d], Route::TlsDescriptor, Referent::Symbol(symbol));
    emitter.buffer.put(&[0xff, 0x17]);
}

/// `add to, field`
fn add_offset(emitter: &mut Emitter, to: Register, symbol: Symbol) {
    let high = to.number() >> 3;
    let low = to.number() & 7;
    emitter.buffer.put(&[0x48 | high, 0x81, 0xc0 | low, 0, 0, 0, 0]);
    emitter.buffer.reloc(4, Field::Signed32.via(Route::TlsOffset), Referent::Symbol(symbol), 0);
}

fn address_on_linux(emitter: &mut Emitter, to: Register, symbol: Symbol) {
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
        add_offset(emitter, to, symbol);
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

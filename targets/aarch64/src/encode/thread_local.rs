//! The addresses of thread-local variables, in the sequences that linkers know and rewrite.

use legato_emit::{Field, Referent, Route};
use legato_isel::Register;
use legato_mir::{Symbol, TlsModel, Type};

use super::branch::ADRP;
use super::{
    Access, Arithmetic, Direction, Emitter, Jump, POINTER_OFFSET, Word, put, put_relocated,
};
use crate::inst::{ABSENT, SCRATCH, x};

/// `mrs` from `tpidr_el0`.
const THREAD_POINTER: Word = Word(0xD53B_D040);

pub(super) fn address(emitter: &mut Emitter, to: Register, symbol: Symbol) {
    if emitter.target.is_on_macos() {
        call_descriptor(emitter, to, symbol);
        return;
    }
    let add = Arithmetic::Add.immediate(Type::I64, 0).expect("zero fits").registers(to, [to]);
    let page = ADRP.registers(to, []);
    let load = Access::new(Direction::Load, Type::P0).at_base();
    let model = emitter.module.symbols[symbol].thread_local;
    let (route, steps): (Route, &[(Word, Field)]) = match model {
        Some(TlsModel::LocalExec) => {
            (Route::TlsOffset, &[(add.with(1, 22), Field::High12), (add, Field::Low12)])
        }
        Some(TlsModel::InitialExec) => (
            Route::TlsOffsetInGot,
            &[(page, Field::Page21), (load.registers(to, [to]), POINTER_OFFSET)],
        ),
        _ => (
            Route::TlsDescriptor,
            &[
                (page, Field::Page21),
                (load.registers(x(1), [to]), POINTER_OFFSET),
                (add, Field::Low12),
                (Jump::Blr.word().registers(ABSENT, [x(1)]), Field::Marker),
            ],
        ),
    };
    let starts_at_thread = model == Some(TlsModel::LocalExec);
    if starts_at_thread {
        put(emitter, THREAD_POINTER.registers(to, []));
    }
    for &(word, field) in steps {
        put_relocated(emitter, word, field.via(route), Referent::Symbol(symbol), 0);
    }
    if !starts_at_thread {
        put(emitter, THREAD_POINTER.registers(SCRATCH, []));
        put(emitter, Arithmetic::Add.on(Type::I64).registers(to, [SCRATCH, to]));
    }
}

/// On macOS, the first word of a variable's descriptor is a function. It takes the descriptor in `to`,
/// which is `x0`, and gives the address there.
fn call_descriptor(emitter: &mut Emitter, to: Register, symbol: Symbol) {
    let load = Access::new(Direction::Load, Type::P0).at_base();
    let steps =
        [(ADRP.registers(to, []), Field::Page21), (load.registers(to, [to]), POINTER_OFFSET)];
    for (word, field) in steps {
        put_relocated(emitter, word, field.via(Route::TlsDescriptor), Referent::Symbol(symbol), 0);
    }
    put(emitter, load.registers(SCRATCH, [to]));
    put(emitter, Jump::Blr.word().registers(ABSENT, [SCRATCH]));
}

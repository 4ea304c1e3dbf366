//! The addresses of thread-local variables, in the sequences that linkers know and rewrite.

use legato_emit::object::elf;
use legato_emit::{Referent, RelocationType};
use legato_isel::Register;
use legato_mir::{Symbol, TlsModel, Type};

use super::branch::ADRP;
use super::{Access, Arithmetic, Direction, Emitter, Jump, Word, put, put_relocated};
use crate::inst::{ABSENT, SCRATCH, x};

/// `mrs` from `tpidr_el0`.
const THREAD_POINTER: Word = Word(0xD53B_D040);

pub(super) fn address(e: &mut Emitter, to: Register, symbol: Symbol) {
    let add = Arithmetic::Add.immediate(Type::I64, 0).expect("zero fits").registers(to, [to]);
    let (page, load) = (ADRP.registers(to, []), Access::new(Direction::Load, Type::P0).at_base());
    let model = e.module.symbols[symbol].thread_local;
    let steps: &[(Word, RelocationType)] = match model {
        Some(TlsModel::LocalExec) => &[
            (add.with(1, 22), elf::R_AARCH64_TLSLE_ADD_TPREL_HI12),
            (add, elf::R_AARCH64_TLSLE_ADD_TPREL_LO12_NC),
        ],
        Some(TlsModel::InitialExec) => &[
            (page, elf::R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21),
            (load.registers(to, [to]), elf::R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC),
        ],
        _ => &[
            (page, elf::R_AARCH64_TLSDESC_ADR_PAGE21),
            (load.registers(x(1), [to]), elf::R_AARCH64_TLSDESC_LD64_LO12),
            (add, elf::R_AARCH64_TLSDESC_ADD_LO12),
            (Jump::Blr.word().registers(ABSENT, [x(1)]), elf::R_AARCH64_TLSDESC_CALL),
        ],
    };
    let starts_at_thread = model == Some(TlsModel::LocalExec);
    if starts_at_thread {
        put(e, THREAD_POINTER.registers(to, []));
    }
    steps
        .iter()
        .for_each(|&(word, kind)| put_relocated(e, word, kind, Referent::Symbol(symbol), 0));
    if !starts_at_thread {
        put(e, THREAD_POINTER.registers(SCRATCH, []));
        put(e, Arithmetic::Add.on(Type::I64).registers(to, [SCRATCH, to]));
    }
}

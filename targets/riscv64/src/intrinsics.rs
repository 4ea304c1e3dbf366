//! The table of target operations, and their instructions.

use std::sync::LazyLock;

use legato_isel::{Bank, TargetOpTable, target_ops};
use legato_legalizer::types::*;
use legato_mir as mir;

use crate::inst::Inst;
use crate::op::Op;
use crate::registers::{TP, ZERO};
use crate::{Feature, Selector};

#[derive(Clone, Copy)]
pub(crate) enum Encoding {
    /// One instruction, on the operand if there is one.
    Plain(Op),
    ThreadPointer,
    RoundingMode,
}

pub(crate) static OPERATIONS: LazyLock<TargetOpTable<Feature, Encoding>> = LazyLock::new(|| {
    use Encoding::*;
    TargetOpTable::new(|table| {
        target_ops! { table;
            "get.rounding"      () -> (I32),                Ordered, RoundingMode;
            // Linux keeps a program from reading the count of cycles itself.
            "readcyclecounter"  () -> (I64),                Ordered, Plain(Op::Rdtime);
            "thread.pointer"    () -> (P0),                 Pure,    ThreadPointer;
            "riscv.orc.b"       (t) -> (t) for t in WORDS,  Pure,    Plain(Op::OrcB), needs Feature::Zbb;
        }
    })
});

pub(crate) fn select(selector: &mut Selector, inst: mir::Inst) {
    /// C's `FLT_ROUNDS` for each of the machine's modes, in four bits each.
    const C_MODES: i64 = 0x42301;
    let func = selector.func;
    let to = selector.output(func.defs(inst)[0]);
    let last = match OPERATIONS[func.target_op_row(inst)].encoding {
        Encoding::Plain(op) => {
            op.unary(to, func.uses(inst).first().map_or(ZERO, |&it| selector.input(it)))
        }
        Encoding::ThreadPointer => Op::Addi.unary(to, TP),
        Encoding::RoundingMode => {
            let [mode, start, table, shifted] = [(); 4].map(|()| selector.temporary(Bank::Integer));
            selector.emit(Inst::Effect(Op::Frrm.unary(mode, ZERO)));
            selector.emit(Inst::Compute(Op::Slli.immediate(start, mode, 2)));
            selector.emit(Inst::Constant { to: table, value: C_MODES });
            selector.emit(Inst::Compute(Op::Srl.binary(shifted, table, start)));
            Op::Andi.immediate(to, shifted, 0xf)
        }
    };
    selector.emit(Inst::Effect(last));
}

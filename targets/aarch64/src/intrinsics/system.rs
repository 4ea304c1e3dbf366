//! The state of the processor, exclusive accesses, and the few operations on integer registers.

use legato_isel::{Expansion, Slot, target_ops};
use legato_legalizer::types::*;
use legato_mir::{Opcode, Reg, Regs};

use super::Encoding::{self, *};
use super::{FIRST_PINNED, Registers, Table, fixed, plain};
use crate::encode::{Exclusive, Word};
use crate::features::Feature::Rand;
use crate::inst::{ABSENT, x};

/// These take the number that [`system_register`] gives.
pub(crate) const READ_SYSTEM_REGISTER: &str = "legato.aarch64.mrs";
pub(crate) const WRITE_SYSTEM_REGISTER: &str = "legato.aarch64.msr";

/// The fields op0, op1, CRn, CRm and op2, as `mrs` and `msr` have them from bit 5 on.
const fn number([op0, op1, n, m, op2]: [u32; 5]) -> u32 {
    op0 << 14 | op1 << 11 | n << 7 | m << 3 | op2
}

const FPCR: u32 = number([3, 3, 4, 4, 0]);
const FPSR: u32 = number([3, 3, 4, 4, 1]);
const TPIDR: u32 = number([3, 3, 13, 0, 2]);
const CNTVCT: u32 = number([3, 3, 14, 0, 2]);
const RNDR: u32 = number([3, 3, 2, 4, 0]);
const RNDRRS: u32 = number([3, 3, 2, 4, 1]);

/// The registers that programs may use under Linux, but for those that hold the flags.
const NAMES: [(&str, u32); 21] = [
    ("fpcr", FPCR),
    ("fpsr", FPSR),
    ("tpidr_el0", TPIDR),
    ("tpidrro_el0", number([3, 3, 13, 0, 3])),
    ("cntfrq_el0", number([3, 3, 14, 0, 0])),
    ("cntpct_el0", number([3, 3, 14, 0, 1])),
    ("cntvct_el0", CNTVCT),
    ("pmccntr_el0", number([3, 3, 9, 13, 0])),
    ("ctr_el0", number([3, 3, 0, 0, 1])),
    ("dczid_el0", number([3, 3, 0, 0, 7])),
    ("midr_el1", number([3, 0, 0, 0, 0])),
    ("mpidr_el1", number([3, 0, 0, 0, 5])),
    ("revidr_el1", number([3, 0, 0, 0, 6])),
    ("id_aa64pfr0_el1", number([3, 0, 0, 4, 0])),
    ("id_aa64pfr1_el1", number([3, 0, 0, 4, 1])),
    ("id_aa64isar0_el1", number([3, 0, 0, 6, 0])),
    ("id_aa64isar1_el1", number([3, 0, 0, 6, 1])),
    ("id_aa64isar2_el1", number([3, 0, 0, 6, 2])),
    ("id_aa64mmfr0_el1", number([3, 0, 0, 7, 0])),
    ("id_aa64mmfr1_el1", number([3, 0, 0, 7, 1])),
    ("id_aa64mmfr2_el1", number([3, 0, 0, 7, 2])),
];

/// The least and the greatest value of each field.
const LIMITS: [[u32; 5]; 2] = [[2, 0, 0, 0, 0], [3, 7, 15, 15, 7]];

/// The number of the system register that has this name, or is spelled as `3:3:4:4:0` or `s3_3_c4_c4_0`.
pub(crate) fn system_register(name: &str) -> Option<u32> {
    let name = name.to_ascii_lowercase();
    if let Some(&(_, number)) = NAMES.iter().find(|&&(known, _)| known == name) {
        return Some(number);
    }
    let spelling = match name.strip_prefix('s') {
        Some(rest) => rest.replace("_c", ":").replace('_', ":"),
        None => name,
    };
    let fields: Vec<u32> = spelling.split(':').map(|it| it.parse().ok()).collect::<Option<_>>()?;
    let fields: [u32; 5] = fields.try_into().ok()?;
    let [least, greatest] = LIMITS;
    let fits = |index: usize| (least[index]..=greatest[index]).contains(&fields[index]);
    (0..fields.len()).all(fits).then(|| number(fields))
}

const MRS: Word = Word::new(0xD520_0000);
const MSR: Word = Word::new(0xD500_0000).with(FIRST_PINNED as u32, 0);
const PRFM: Word = Word::new(0xF980_0000).with(FIRST_PINNED as u32, 5);

const REGISTER: Slot = Slot::between(I32, number(LIMITS[0]) as u64, number(LIMITS[1]) as u64);
/// What a barrier orders.
const DOMAIN: Slot = Slot::between(I32, 0, 15);
const HINT: Slot = Slot::between(I32, 0, 127);
const FLAG: Slot = Slot::between(I32, 0, 1);
const CACHE: Slot = Slot::between(I32, 0, 3);
const PREFETCH: Slot = Slot::between(I32, 0, 31);

fn pinned(word: impl Into<Word>) -> Encoding {
    fixed(Registers::Pinned, word)
}

pub(super) fn add(table: &mut Table) {
    target_ops! { table;
        "aarch64.cls"               (I32) -> (I32),         Pure,    plain(0x5AC0_1400);
        "aarch64.cls64"             (I64) -> (I32),         Pure,    plain(0xDAC0_1400);

        "aarch64.isb"               (DOMAIN) -> (),         Ordered, pinned(0xD503_30DF).at(8);
        "aarch64.dmb"               (DOMAIN) -> (),         Ordered, pinned(0xD503_30BF).at(8);
        "aarch64.dsb"               (DOMAIN) -> (),         Ordered, pinned(0xD503_309F).at(8);
        "aarch64.hint"              (HINT) -> (),           Ordered, pinned(0xD503_201F).at(5);
        "aarch64.prefetch"          (P0, FLAG, CACHE, FLAG, FLAG) -> (), Ordered, Expanded(prefetch);
        "legato.aarch64.prfm"       (P0, PREFETCH) -> (),   Ordered, pinned(PRFM).at(0);

        "{READ_SYSTEM_REGISTER}"    (REGISTER) -> (I64),    Ordered, plain(MRS).at(5);
        "{WRITE_SYSTEM_REGISTER}"   (I64, REGISTER) -> (),  Ordered, pinned(MSR).at(5);
        "aarch64.get.fpcr"          () -> (I64),            Ordered, plain(MRS.with(FPCR, 5));
        "aarch64.get.fpsr"          () -> (I64),            Ordered, plain(MRS.with(FPSR, 5));
        "aarch64.set.fpcr"          (I64) -> (),            Ordered, pinned(MSR.with(FPCR, 5));
        "aarch64.set.fpsr"          (I64) -> (),            Ordered, pinned(MSR.with(FPSR, 5));
        "aarch64.rndr"              () -> (I64, I1),        Ordered, Random(MRS.with(RNDR, 5)), needs Rand;
        "aarch64.rndrrs"            () -> (I64, I1),        Ordered, Random(MRS.with(RNDRRS, 5)), needs Rand;
        "readcyclecounter"          () -> (I64),            Ordered, plain(MRS.with(CNTVCT, 5));
        "thread.pointer"            () -> (P0),             Pure,    plain(MRS.with(TPIDR, 5));
        "get.rounding"              () -> (I32),            Ordered, Expanded(rounding_mode);
    }
    exclusives(table);
}

/// The name of a single access ends in its bits, which LLVM IR has in an `elementtype`.
fn exclusives(table: &mut Table) {
    let [first, second, third, fourth] = [0, 1, 2, 3].map(|index| x(FIRST_PINNED + index));
    for (load, store, is_ordered) in [("ld", "st", false), ("lda", "stl", true)] {
        let word = |access: Exclusive, bits: u32| access.of(bits / 8, is_ordered);
        target_ops! { table;
            "aarch64.{load}xr.{bits}"  (P0) -> (I64) for bits in [8, 16, 32, 64],
                Ordered, pinned(word(Exclusive::Ldxr, bits).registers(second, [first]));
            "aarch64.{store}xr.{bits}" (I64, P0) -> (I32) for bits in [8, 16, 32, 64],
                Ordered, pinned(word(Exclusive::Stxr, bits).registers(first, [second, third]));
            "aarch64.{load}xp"  (P0) -> (I64, I64),
                Ordered, pinned(word(Exclusive::Ldxp, 64).registers(second, [first, ABSENT, third]));
            "aarch64.{store}xp" (I64, I64, P0) -> (I32),
                Ordered, pinned(word(Exclusive::Stxp, 64).registers(first, [third, fourth, second]));
        }
    }
    target_ops! { table;
        "aarch64.clrex" () -> (), Ordered, pinned(0xD503_3F5F);
    }
}

fn prefetch(expansion: &mut Expansion) -> Regs {
    let [writes, cache, is_stream, is_data] =
        [1, 2, 3, 4].map(|index| expansion.constant_operand(index).expect("it is an immediate"));
    let operation = writes << 4 | (1 - is_data) << 3 | cache << 1 | is_stream;
    let uses = [expansion.uses[0], expansion.constant(I32, operation as i64)];
    expansion.target_op("legato.aarch64.prfm", &uses, &[])
}

/// C's `FLT_ROUNDS`. Its numbers for the modes are each one more than the processor's, modulo four.
fn rounding_mode(expansion: &mut Expansion) -> Regs {
    /// Where `fpcr` has the mode.
    const FIELD: u32 = 22;
    let control: Reg = expansion.target_op("aarch64.get.fpcr", &[], &[I64])[0];
    let control = expansion.low_bits(control, I32);
    let sum = expansion.op_constant(Opcode::Add, control, 1 << FIELD);
    let shifted = expansion.shift(Opcode::Lshr, sum, FIELD);
    Regs::from_slice(&[expansion.op_constant(Opcode::And, shifted, 0b11)])
}

//! The operations on a list of registers: loads and stores of structures, and look-ups in tables.

use legato_isel::{Expansion, target_ops};
use legato_legalizer::types::*;
use legato_mir::{Align, Mem, Regs, Type};

use super::Encoding::*;
use super::{BYTES, INTEGERS, Table, V1F64, V1I64, V4BF16, V4F16, V8BF16, V8F16, both, lane_of};
use crate::encode::Structure::*;

const FLOATS: [Type; 7] = [V4F16, V8F16, V4BF16, V8BF16, V2F32, V4F32, V2F64];
const SINGLE_LANES: [Type; 2] = [V1I64, V1F64];

pub(super) fn add(table: &mut Table) {
    let several_lanes = || both(INTEGERS, FLOATS);
    let all = || both(several_lanes(), SINGLE_LANES);
    for n in 2..=4 {
        let list = |ty: Type| vec![ty; n as usize];
        target_ops! { table;
            "aarch64.neon.ld1x{n}"   (P0) -> (list(t)) for t in all(),              Ordered, Expanded(load_each);
            "aarch64.neon.st1x{n}"   (list(t), P0) -> () for t in all(),            Ordered, Expanded(store_each);
            "aarch64.neon.ld{n}"     (P0) -> (list(t)) for t in SINGLE_LANES,       Ordered, Expanded(load_each);
            "aarch64.neon.st{n}"     (list(t), P0) -> () for t in SINGLE_LANES,     Ordered, Expanded(store_each);
            "aarch64.neon.ld{n}"     (P0) -> (list(t)) for t in several_lanes(),    Ordered, Structures(Load, n, t);
            "aarch64.neon.st{n}"     (list(t), P0) -> () for t in several_lanes(),  Ordered, Structures(Store, n, t);
            "aarch64.neon.ld{n}r"    (P0) -> (list(t)) for t in all(),              Ordered, Structures(LoadRepeated, n, t);
            "aarch64.neon.ld{n}lane" (list(t), lane_of(t, I64), P0) -> (list(t)) for t in all(), Ordered, Structures(LoadLane, n, t);
            "aarch64.neon.st{n}lane" (list(t), lane_of(t, I64), P0) -> () for t in all(),        Ordered, Structures(StoreLane, n, t);
        }
    }
    for count in 1..=4 {
        let list = vec![V16I8; count as usize];
        target_ops! { table;
            "aarch64.neon.tbl{count}" (list, t) -> (t) for t in BYTES,      Pure, LookUp { count, keeps: false };
            "aarch64.neon.tbx{count}" (t, list, t) -> (t) for t in BYTES,   Pure, LookUp { count, keeps: true };
        }
    }
}

/// Whole vectors that lie one after the other need no consecutive registers.
fn load_each(expansion: &mut Expansion) -> Regs {
    let [start] = expansion.operands();
    let mut values = Regs::new();
    for (index, ty) in (0..).zip(expansion.results.clone()) {
        let address = expansion.offset(start, index * i64::from(ty.bytes()));
        values.push(expansion.load(address, Mem::new(ty, Align::ONE)));
    }
    values
}

fn store_each(expansion: &mut Expansion) -> Regs {
    let mut values = expansion.uses.clone();
    let start = values.pop().expect("the address comes last");
    for (index, value) in (0..).zip(values) {
        let ty = expansion.ty(value);
        let address = expansion.offset(start, index * i64::from(ty.bytes()));
        expansion.store(value, address, Mem::new(ty, Align::ONE));
    }
    Regs::new()
}

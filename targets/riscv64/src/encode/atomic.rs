//! The loop of a compare-exchange.
//!
//! The machine promises progress only to a short loop of simple instructions. So no branch of it is left
//! to relaxation, and all its instructions have one size.

use legato_mir::Ordering;

use super::{Instruction, WORD, put_whole};
use crate::Emitter;
use crate::inst::Exchange;
use crate::op::Op;
use crate::registers::{SCRATCH, ZERO};

const ACQUIRE: i32 = 2;
const RELEASE: i32 = 1;

/// The number of an atomic instruction that both loads and stores.
pub(crate) fn ordering_bits(ordering: Ordering) -> i32 {
    match ordering {
        Ordering::Relaxed => 0,
        Ordering::Acquire => ACQUIRE,
        Ordering::Release => RELEASE,
        Ordering::AcquireRelease | Ordering::Sequential => ACQUIRE | RELEASE,
    }
}

pub(super) fn compare_exchange(emitter: &mut Emitter, exchange: Exchange) {
    let Exchange { is_wide, ordering, old, address, expected, new, mask } = exchange;
    let bits = ordering_bits(ordering);
    let load_bits = if ordering == Ordering::Sequential { bits } else { bits & ACQUIRE };
    let [load, store] = if is_wide { [Op::LrD, Op::ScD] } else { [Op::LrW, Op::ScW] };
    let reserve = load.immediate(old, address, load_bits);
    let store =
        |value| Instruction { imm: bits & RELEASE, ..store.binary(SCRATCH, address, value) };
    // The distance counts instructions.
    let unless_equal =
        |left, right, distance: i32| Op::Bne.without_result(left, right, distance * WORD as i32);
    let code: &[Instruction] = match mask {
        None => {
            &[reserve, unless_equal(old, expected, 3), store(new), unless_equal(SCRATCH, ZERO, -3)]
        }
        Some(mask) => &[
            reserve,
            Op::And.binary(SCRATCH, old, mask),
            unless_equal(SCRATCH, expected, 5),
            Op::Xor.binary(SCRATCH, old, expected),
            Op::Or.binary(SCRATCH, SCRATCH, new),
            store(SCRATCH),
            unless_equal(SCRATCH, ZERO, -6),
        ],
    };
    for &instruction in code {
        put_whole(emitter, instruction);
    }
}

//! Parallel moves, exhaustively.

use std::collections::HashMap;

use crate::allocate::Allocation;
use crate::allocate::shuffle::Shuffle;
use crate::{Bank, Register, RegisterSet};

const REGISTERS: usize = 3;
const SLOTS: usize = 3;
const PLACES: usize = REGISTERS + SLOTS;

fn place(index: usize) -> Register {
    match index.checked_sub(REGISTERS) {
        None => Register::physical(Bank::Integer, index as u8),
        Some(slot) => Register::virtual_(Bank::Integer, slot),
    }
}

/// Each of three registers and three spill slots takes its value from any of them.
#[test]
fn a_sequence_of_moves_does_what_the_parallel_move_does() {
    let free_register = Register::physical(Bank::Integer, REGISTERS as u8);
    let mut shuffle = Shuffle::default();
    shuffle.reset(SLOTS, RegisterSet::range(Bank::Integer, 0, REGISTERS as u8));
    for spare in [RegisterSet::EMPTY, free_register.into()] {
        for number in 0..PLACES.pow(PLACES as u32) {
            let sources: [usize; PLACES] =
                std::array::from_fn(|digit| number / PLACES.pow(digit as u32) % PLACES);
            for (to, &from) in sources.iter().enumerate() {
                shuffle.add(place(to), place(from));
            }
            let mut allocation = Allocation::default();
            shuffle.emit(0, spare, &mut allocation);

            let mut contents: HashMap<usize, usize> =
                (0..PLACES).map(|index| (place(index).ordinal(), index)).collect();
            for edit in &allocation.edits {
                assert!(!edit.to.is_virtual() || !edit.from.is_virtual(), "{sources:?}");
                assert!(edit.to != free_register || !spare.is_empty(), "{sources:?}");
                contents.insert(edit.to.ordinal(), contents[&edit.from.ordinal()]);
            }
            assert_eq!(std::array::from_fn(|index| contents[&place(index).ordinal()]), sources);
        }
    }
}

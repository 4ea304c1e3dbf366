//! Chooses fixed registers for the values that an instruction needs in consecutive ones.
//!
//! Any choice is right, since the allocator moves values to their pins. Few moves are needed if a list
//! gets the same registers wherever it is read and written, and lists that are live together get
//! different ones. So each list takes the place that a later instruction has given it, or else the
//! one that has gone unused for longest.

use std::ops::Range;

use legato_mir::{Reg, Regs};

use super::Selector;
use crate::Target;

/// For each register of a bank, the value that was last placed in it and when.
#[derive(Default)]
pub(super) struct ListPlaces {
    places: Vec<Option<(Reg, u32)>>,
    now: u32,
}

impl ListPlaces {
    pub fn reset(&mut self) {
        self.places.clear();
        self.now = 0;
    }
}

impl<T: Target> Selector<'_, T> {
    /// The number of the first of consecutive registers among `numbers`, for all of `lists`: the
    /// results of an instruction and then its operands, if it has both.
    pub fn place_lists(&mut self, lists: &[Regs], numbers: Range<u8>) -> u8 {
        let ListPlaces { places, now } = &mut self.state.list_places;
        places.resize(places.len().max(numbers.end.into()), None);
        *now += 1;
        let length = lists.iter().map(Regs::len).max().expect("there is a list");
        let merit = |&first: &usize| {
            let window = &places[first..first + length];
            let is_there = |(place, reg): (&Option<(Reg, u32)>, &Reg)| {
                place.is_some_and(|(held, _)| held == *reg)
            };
            let in_place = |list: &Regs| window.iter().zip(list).filter(|&it| is_there(it)).count();
            let last_use = window.iter().flatten().map(|&(_, time)| time).max();
            (lists.iter().map(in_place).sum::<usize>(), std::cmp::Reverse((last_use, first)))
        };
        let starts = usize::from(numbers.start)..=usize::from(numbers.end) - length;
        let first = starts.max_by_key(merit).expect("the list fits");
        for list in lists {
            for (place, &reg) in places[first..].iter_mut().zip(list) {
                *place = Some((reg, *now));
            }
        }
        first as u8
    }
}

//! The tables of traps and of stack maps, which a language's runtime reads.
//!
//! Their sections have names that suit C, so the linker marks their bounds with `__start_` and
//! `__stop_` symbols. Each entry starts with the 32-bit distance from itself to a place in the code.
//!
//! | Section | The place | What follows |
//! | --- | --- | --- |
//! | `legato_traps` | The first instruction that may trap | Their size and the code, in 16 bits each |
//! | `legato_stack_maps` | The return address | A count and so many offsets, in 32 bits each |

use legato_mir::Definition;

use super::{ObjectWriter, Place};
use crate::{Code, Field};

pub(super) const TRAPS: &str = "legato_traps";
pub(super) const STACK_MAPS: &str = "legato_stack_maps";
pub(super) const ENTRY_ALIGN: u64 = 4;

impl<'a> ObjectWriter<'a> {
    /// Adds the entries of a function that lies at `start`.
    pub(super) fn add_runtime_tables(
        &mut self,
        definition: &Definition,
        code: &Code,
        start: Place,
    ) {
        for trap in &code.traps {
            let size = u16::try_from(trap.end - trap.start).expect("one access takes little code");
            let rest = [size.to_le_bytes(), trap.code.to_le_bytes()];
            let place = start.plus(trap.start.into());
            self.add_entry(TRAPS, definition, place, rest.as_flattened());
        }
        for map in &code.stack_maps {
            let count = map.offsets.len() as i32;
            let numbers = [&count].into_iter().chain(&map.offsets);
            let rest: Vec<u8> = numbers.flat_map(|number| number.to_le_bytes()).collect();
            let place = start.plus(map.return_address.into());
            self.add_entry(STACK_MAPS, definition, place, &rest);
        }
    }

    /// Appends the distance to `place` in a function, and then `rest`.
    fn add_entry(&mut self, table: &'static str, function: &Definition, place: Place, rest: &[u8]) {
        let comdat = self.module.symbols[function.symbol].comdat.as_deref();
        let section = self.table_of(table, place.section, comdat);
        let distance = self.append(section, &[0; size_of::<i32>()], ENTRY_ALIGN);
        self.append(section, rest, 1);
        let place = self.name_place(place);
        self.refer(distance, Field::Distance32, place, 0);
    }
}

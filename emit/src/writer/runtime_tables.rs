//! The tables of traps and of stack maps, which a language's runtime reads.
//!
//! Each entry starts with the 32-bit distance from itself to a place in the code.
//!
//! | Table | The place | What follows |
//! | --- | --- | --- |
//! | `legato_traps` | The first instruction that may trap | Their size and the code, in 16 bits each |
//! | `legato_stack_maps` | The return address | A count and so many offsets, in 32 bits each |

use legato_mir::Symbol;

use super::{Flavor, Place, Result, Writer};
use crate::{Code, Field};

pub(crate) const ENTRY_ALIGN: u64 = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum RuntimeTable {
    Traps,
    StackMaps,
}

impl RuntimeTable {
    /// It suits C, so an ELF linker marks the bounds of such a section with `__start_` and `__stop_`
    /// symbols.
    pub const fn name(self) -> &'static str {
        match self {
            RuntimeTable::Traps => "legato_traps",
            RuntimeTable::StackMaps => "legato_stack_maps",
        }
    }
}

impl<'a, F: Flavor<'a>> Writer<'a, F> {
    /// Adds the entries of a function that lies at `start`.
    pub(super) fn add_runtime_tables(
        &mut self,
        function: Symbol,
        code: &Code,
        start: Place,
    ) -> Result<()> {
        for trap in &code.traps {
            let size = u16::try_from(trap.end - trap.start).expect("one access takes little code");
            let rest = [size.to_le_bytes(), trap.code.to_le_bytes()];
            let place = start.plus(trap.start.into());
            self.add_entry(RuntimeTable::Traps, function, place, rest.as_flattened())?;
        }
        for map in &code.stack_maps {
            let count = map.offsets.len() as i32;
            let numbers = [&count].into_iter().chain(&map.offsets);
            let rest: Vec<u8> = numbers.flat_map(|number| number.to_le_bytes()).collect();
            let place = start.plus(map.return_address.into());
            self.add_entry(RuntimeTable::StackMaps, function, place, &rest)?;
        }
        Ok(())
    }

    /// Appends the distance to `place` in a function, and then `rest`.
    fn add_entry(
        &mut self,
        table: RuntimeTable,
        function: Symbol,
        place: Place,
        rest: &[u8],
    ) -> Result<()> {
        let section = F::table_section(self, table, function, place.section)?;
        let distance = self.append_piece(section, &[0; size_of::<i32>()], ENTRY_ALIGN);
        self.append(section, rest, 1);
        // A return address may be the function's end, so it is counted from the function's start.
        let start = self.place_of(function).expect("the function has been added");
        let symbol = self.name_place(start);
        self.refer(
            distance,
            Field::Distance32.direct(),
            symbol,
            (place.offset - start.offset) as i64,
        );
        Ok(())
    }
}

//! Keeps debuggers from showing the bytes of a variable while they lack what the source has stored.

use std::ops::Range;

use legato_mir::cfg::Analyses;
use legato_mir::debug::{Anchor, Area, Change, Content, Piece, Spot, Value, change_memory};
use legato_mir::{Function, Inst, Opcode, Slot};

use crate::alias::{Location, Object};

#[derive(Clone)]
pub(crate) struct AreaBytes {
    area: Area,
    bytes: Range<u32>,
}

impl AreaBytes {
    pub fn slot(slot: Slot) -> AreaBytes {
        AreaBytes::whole(Area::Slot(slot))
    }

    fn whole(area: Area) -> AreaBytes {
        AreaBytes { area, bytes: 0..Piece::END }
    }

    /// So many bytes from `spot` on, if both are known.
    fn exactly(spot: Spot, size: Option<u64>) -> Option<AreaBytes> {
        let start = spot.offset?;
        let end = start.saturating_add(size?.try_into().ok()?);
        Some(AreaBytes { area: spot.area, bytes: start..end })
    }

    fn at_least(spot: Spot, size: Option<u64>) -> AreaBytes {
        AreaBytes::exactly(spot, size).unwrap_or(AreaBytes::whole(spot.area))
    }
}

/// Where a store, a copy or a fill writes, and how many bytes.
fn written_by(func: &Function, inst: Inst) -> Option<(Spot, Option<u64>)> {
    use Opcode::*;
    let (address, size) = match (func[inst].opcode, func.uses(inst)) {
        (Store, &[_, address]) => (address, Some(func[inst].imm.mem().ty.bytes().into())),
        (Memcpy | MemcpyInline | Memmove | Memset | MemsetInline, &[address, _, length]) => {
            (address, func.unsigned_constant(length))
        }
        _ => return None,
    };
    Some((Spot::of(func, address), size))
}

/// From `at` on, these bytes are right, or they are not.
struct Note {
    at: Anchor,
    bytes: AreaBytes,
    is_right: bool,
}

/// Where bytes go wrong and come right again. Of two notes on one place, the later counts.
#[derive(Default)]
pub(crate) struct StaleMemory {
    notes: Vec<Note>,
}

impl StaleMemory {
    pub fn hide(&mut self, at: Anchor, bytes: AreaBytes) {
        self.notes.push(Note { at, bytes, is_right: false });
    }

    pub fn show(&mut self, at: Anchor, bytes: AreaBytes) {
        self.notes.push(Note { at, bytes, is_right: true });
    }

    /// Hides all that may be at `location`.
    pub fn hide_location(&mut self, func: &Function, at: Anchor, location: &Location) {
        let address = &location.address;
        let offset = address.terms.is_empty().then_some(address.offset);
        let spot = Spot::of(func, address.base).plus(offset);
        self.hide(at, AreaBytes::at_least(spot, location.size));
        // Alias analysis sees through phis too.
        let object = match location.object {
            Some(Object::Slot(slot)) => Area::Slot(slot),
            Some(Object::Stack(reg) | Object::Restricted(reg)) => Area::Pointee(reg),
            _ => spot.area,
        };
        if object != spot.area {
            self.hide(at, AreaBytes::whole(object));
        }
    }

    /// Notes that `write` is about to be erased or put off.
    #[inline]
    pub fn lose_write(&mut self, func: &Function, write: Inst) {
        if func.debug.has_values()
            && let Some((spot, size)) = written_by(func, write)
        {
            self.hide(Anchor::after(func, write), AreaBytes::at_least(spot, size));
        }
    }

    /// Applies the notes, where each write that is left makes its bytes right.
    #[inline]
    pub fn apply_with_writes(mut self, func: &mut Function, analyses: &mut Analyses) {
        if self.notes.is_empty() {
            return;
        }
        let noted = self.noted_areas();
        let mut writes = Vec::new();
        for inst in func.layout().flat_map(|block| func.insts(block)) {
            if let Some((spot, size)) = written_by(func, inst)
                && noted.binary_search(&spot.area).is_ok()
                && let Some(bytes) = AreaBytes::exactly(spot, size)
            {
                writes.push(Note { at: Anchor::after(func, inst), bytes, is_right: true });
            }
        }
        self.notes.splice(..0, writes);
        self.apply(func, analyses);
    }

    pub fn apply(self, func: &mut Function, analyses: &mut Analyses) {
        if self.notes.is_empty() {
            return;
        }
        let at = Anchor::start(func.entry());
        let areas = self.noted_areas().into_iter();
        let initial = areas.map(|area| Note { at, bytes: AreaBytes::whole(area), is_right: true });
        let mut changes = Vec::new();
        for Note { at, bytes: AreaBytes { area, bytes }, is_right } in initial.chain(self.notes) {
            let address = func.debug.values.start_of(area);
            let value = func.debug.values.add(Value::Load(address));
            let content = is_right.then_some(Content { value, origin: 0, end: Piece::END });
            changes.push(Change { at, object: area, bytes, content });
        }
        change_memory(func, analyses.cfg(func), &changes);
    }

    /// In order.
    fn noted_areas(&self) -> Vec<Area> {
        let mut areas: Vec<Area> = self.notes.iter().map(|note| note.bytes.area).collect();
        areas.sort_unstable();
        areas.dedup();
        areas
    }
}

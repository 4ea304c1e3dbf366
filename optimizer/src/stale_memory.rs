//! Keeps debuggers from showing the bytes of a variable while they lack what the source has stored.

use std::ops::Range;

use legato_mir::cfg::Analyses;
use legato_mir::debug::{Anchor, Area, Change, Content, Piece, Value, change_memory};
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

    /// What a store, a copy or a fill writes, if its size is a constant.
    fn written_by(func: &Function, inst: Inst) -> Option<AreaBytes> {
        use Opcode::*;
        let (address, size) = match (func[inst].opcode, func.uses(inst)) {
            (Store, &[_, address]) => (address, func[inst].imm.mem().ty.bytes()),
            (Memcpy | MemcpyInline | Memmove | Memset | MemsetInline, &[address, _, length]) => {
                (address, func.unsigned_constant(length)?.try_into().ok()?)
            }
            _ => return None,
        };
        let (area, start) = Area::of(func, address)?;
        Some(AreaBytes { area, bytes: start..start.saturating_add(size) })
    }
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
        let base = location.address.base;
        let place = Area::of(func, base);
        let object = match location.object {
            Some(Object::Slot(slot)) => Area::Slot(slot),
            Some(Object::Stack(reg) | Object::Restricted(reg)) => Area::Pointee(reg),
            _ => place.map_or(Area::Pointee(base), |(area, _)| area),
        };
        let exact = || {
            let (area, start) = place?;
            let start = start.checked_add(location.address.offset.try_into().ok()?)?;
            let end = start.saturating_add(location.size?.try_into().ok()?);
            let is_exact = area == object && location.address.terms.is_empty();
            is_exact.then_some(AreaBytes { area, bytes: start..end })
        };
        self.hide(at, exact().unwrap_or(AreaBytes::whole(object)));
    }

    /// Notes that `write` is about to be erased or put off.
    #[inline]
    pub fn lose_write(&mut self, func: &Function, write: Inst) {
        if func.debug.has_values()
            && let Some(bytes) = AreaBytes::written_by(func, write)
        {
            self.hide(Anchor::after(func, write), bytes);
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
            if let Some(bytes) = AreaBytes::written_by(func, inst)
                && noted.binary_search(&bytes.area).is_ok()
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

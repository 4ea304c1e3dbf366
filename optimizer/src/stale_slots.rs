//! Keeps debuggers from showing the bytes of a slot while they lack what the source has stored.

use std::ops::Range;

use legato_mir::cfg::Analyses;
use legato_mir::debug::{Anchor, Change, Content, Piece, Value, change_slots, slot_address};
use legato_mir::{Function, IdVec, Inst, Opcode, Slot};

#[derive(Clone)]
pub(crate) struct SlotBytes {
    slot: Slot,
    bytes: Range<u32>,
}

impl SlotBytes {
    pub fn whole(slot: Slot) -> SlotBytes {
        SlotBytes { slot, bytes: 0..Piece::END }
    }

    /// What a store, a copy or a fill writes, if that is plainly a part of a slot.
    pub fn written_by(func: &Function, inst: Inst) -> Option<SlotBytes> {
        use Opcode::*;
        let (address, size) = match (func[inst].opcode, func.uses(inst)) {
            (Store, &[_, address]) => (address, func[inst].imm.mem().ty.bytes()),
            (Memcpy | MemcpyInline | Memmove | Memset | MemsetInline, &[address, _, length]) => {
                (address, func.unsigned_constant(length)?.try_into().ok()?)
            }
            _ => return None,
        };
        let (slot, start) = slot_address(func, address)?;
        Some(SlotBytes { slot, bytes: start..start.saturating_add(size) })
    }
}

/// Where the bytes of slots go wrong and come right again. Of two notes on one place, the later counts.
#[derive(Default)]
pub(crate) struct StaleSlots {
    /// Each says whether the bytes are right from there on.
    notes: Vec<(Anchor, SlotBytes, bool)>,
}

impl StaleSlots {
    pub fn hide(&mut self, at: Anchor, bytes: SlotBytes) {
        self.notes.push((at, bytes, false));
    }

    pub fn show(&mut self, at: Anchor, bytes: SlotBytes) {
        self.notes.push((at, bytes, true));
    }

    /// Notes that `write` is about to be erased or put off. `slot` is where it goes, if that is known.
    #[inline]
    pub fn lose_write(&mut self, func: &Function, write: Inst, slot: Option<Slot>) {
        if func.debug.has_values()
            && let Some(bytes) = SlotBytes::written_by(func, write).or(slot.map(SlotBytes::whole))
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
        let is_noted = self.noted_slots(func);
        let mut writes = Vec::new();
        for inst in func.layout().flat_map(|block| func.insts(block)) {
            if let Some(written) = SlotBytes::written_by(func, inst).filter(|it| is_noted[it.slot])
            {
                writes.push((Anchor::after(func, inst), written, true));
            }
        }
        self.notes.splice(..0, writes);
        self.apply(func, analyses);
    }

    pub fn apply(self, func: &mut Function, analyses: &mut Analyses) {
        if self.notes.is_empty() {
            return;
        }
        let is_noted = self.noted_slots(func);
        let start = Anchor::start(func.entry());
        let slots = func.slots.ids().filter(|&slot| is_noted[slot]);
        let initial = slots.map(|slot| (start, SlotBytes::whole(slot), true));
        let mut changes = Vec::new();
        for (at, SlotBytes { slot, bytes }, is_right) in initial.chain(self.notes) {
            let address = func.debug.values.add(Value::Slot(slot));
            let value = func.debug.values.add(Value::Load(address));
            let content = is_right.then_some(Content { value, origin: 0, end: Piece::END });
            changes.push(Change { at, object: slot, bytes, content });
        }
        change_slots(func, analyses.cfg(func), &changes);
    }

    fn noted_slots(&self, func: &Function) -> IdVec<Slot, bool> {
        let mut is_noted = IdVec::filled(func.slots.len(), false);
        for (_, bytes, _) in &self.notes {
            is_noted[bytes.slot] = true;
        }
        is_noted
    }
}

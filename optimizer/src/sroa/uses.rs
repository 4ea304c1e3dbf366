//! Finds the accesses to slots, and the slots whose address is used in any other way.

use legato_mir::{Block, Function, IdVec, Inst, Opcode, Reg, Slot};

use crate::bytes;

/// The bytes of a slot from `start` up to `end`. There is at least one.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub slot: Slot,
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Use {
    Load(Span),
    Store(Span),
    Fill(Span, u8),
    /// A side that is `None` is in no slot that is known.
    Copy {
        to: Option<Span>,
        from: Option<Span>,
    },
    /// The start of a lifetime.
    Start(Slot),
}

/// Where in a slot a register points.
#[derive(Clone, Copy)]
struct Place {
    slot: Slot,
    offset: i64,
    /// How many uses are accesses, or make other places.
    known_uses: u32,
}

pub(super) struct Uses {
    pub accesses: Vec<(Inst, Use)>,
    /// Whether each slot must stay as it is.
    pub is_kept: IdVec<Slot, bool>,
    is_addressed: IdVec<Slot, bool>,
    places: IdVec<Reg, Option<Place>>,
    addresses: Vec<Reg>,
}

impl Uses {
    /// `order` has each block after its dominators.
    pub fn find(func: &Function, order: &[Block]) -> Uses {
        let mut uses = Uses {
            accesses: Vec::new(),
            is_kept: IdVec::filled(func.slots.len(), false),
            is_addressed: IdVec::filled(func.slots.len(), false),
            places: IdVec::filled(func.reg_count(), None),
            addresses: Vec::new(),
        };
        for (slot, data) in func.slots.enumerate() {
            uses.is_kept[slot] = data.is_root;
        }
        for inst in order.iter().flat_map(|&block| func.insts(block)) {
            if let Some(access) = uses.visit(func, inst) {
                uses.accesses.push((inst, access));
            }
        }
        for &address in &uses.addresses {
            let place = uses.places[address].expect("it was noted");
            uses.is_kept[place.slot] |= place.known_uses != func.use_count(address);
        }
        uses
    }

    pub fn unused_slots(&self) -> impl Iterator<Item = Slot> {
        self.is_addressed.ids().filter(|&slot| !self.is_addressed[slot])
    }

    #[inline]
    fn visit(&mut self, func: &Function, inst: Inst) -> Option<Use> {
        use Opcode::*;
        let uses = func.uses(inst);
        match func[inst].opcode {
            FrameIndex => {
                self.add_address(func.defs(inst)[0], func[inst].imm.slot(), 0);
                None
            }
            PtrAdd => {
                let place = self.places[uses[0]].as_mut()?;
                let offset = place.offset.wrapping_add(func.constant(uses[1])?);
                place.known_uses += 1;
                let slot = place.slot;
                self.add_address(func.defs(inst)[0], slot, offset);
                None
            }
            opcode @ (Load | SextLoad | ZextLoad | Store) => {
                let [_, address] = func.regs(inst);
                self.places[address]?;
                let mem = func[inst].imm.mem();
                if !mem.is_plain() || !bytes::moves_bits(func, inst) {
                    return None;
                }
                let span = self.span(func, address, mem.ty.bytes().into())?;
                Some(if opcode == Store { Use::Store(span) } else { Use::Load(span) })
            }
            Memset => {
                let byte = func.constant(uses[1])? as u8;
                Some(Use::Fill(self.span(func, uses[0], func.unsigned_constant(uses[2])?)?, byte))
            }
            Memcpy | Memmove => {
                let size = func.unsigned_constant(uses[2])?;
                let to = self.span(func, uses[0], size);
                let from = self.span(func, uses[1], size);
                to.or(from).map(|_| Use::Copy { to, from })
            }
            LifetimeStart => Some(Use::Start(func[inst].imm.slot())),
            _ => None,
        }
    }

    fn add_address(&mut self, address: Reg, slot: Slot, offset: i64) {
        self.places[address] = Some(Place { slot, offset, known_uses: 0 });
        self.addresses.push(address);
        self.is_addressed[slot] = true;
    }

    /// The `size` bytes at `address`, if they lie in a slot. The use then counts as known.
    fn span(&mut self, func: &Function, address: Reg, size: u64) -> Option<Span> {
        let place = self.places[address].as_mut()?;
        let start = u32::try_from(place.offset).ok()?;
        let end = start.checked_add(u32::try_from(size).ok()?)?;
        if start == end || end > func.slots[place.slot].size {
            return None;
        }
        place.known_uses += 1;
        Some(Span { slot: place.slot, start, end })
    }
}

//! Finds the parts of stack slots that can live in registers.
//!
//! A *cell* is bytes of a slot that are only ever loaded and stored as a whole, at an address that
//! nothing keeps. A slot is promoted only if all its accesses are to cells.

use legato_mir::{Block, Function, IdVec, Imm, Inst, Opcode, Reg, Slot, Type};

/// A load or a store of the cell at `offset` in `slot`.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub slot: Slot,
    pub offset: i64,
    pub ty: Type,
    pub inst: Inst,
    pub block: Block,
    pub is_store: bool,
}

#[derive(Clone, Copy)]
struct Place {
    slot: Slot,
    offset: i64,
    /// How many uses are accesses, or make other known places.
    known_uses: u32,
}

#[derive(Default)]
pub(super) struct Cells {
    /// In order of slots and offsets. Those of a cell in one block are in the block's order.
    pub accesses: Vec<Access>,
    /// Whether each slot stays in memory.
    pub is_kept: IdVec<Slot, bool>,
    /// The instructions that compute addresses in slots, each after its operand.
    addresses: Vec<(Inst, Slot)>,
    places: IdVec<Reg, Option<Place>>,
}

impl Cells {
    /// `order` has each block after its dominators.
    pub fn find(&mut self, func: &Function, order: &[Block]) {
        self.places.reset(func.reg_count(), None);
        self.addresses.clear();
        self.accesses.clear();
        for &block in order {
            func.insts(block).for_each(|inst| self.note(func, block, inst));
        }
        self.is_kept.reset(func.slots.len(), false);
        for &(inst, slot) in &self.addresses {
            let address = func.defs(inst)[0];
            let place = self.places[address].expect("it was noted");
            self.is_kept[slot] |= place.known_uses != func.use_count(address);
        }
        self.accesses.retain(|access| !self.is_kept[access.slot]);
        self.accesses.sort_by_key(|access| (access.slot, access.offset));
        for accesses in self.accesses.chunk_by(|first, second| first.slot == second.slot) {
            let slot = accesses[0].slot;
            self.is_kept[slot] = !are_disjoint(accesses, func.slots[slot].size);
        }
        self.accesses.retain(|access| !self.is_kept[access.slot]);
    }

    /// Erases the addresses in the slots that are not kept.
    pub fn erase_addresses(&self, func: &mut Function) {
        for &(inst, slot) in &self.addresses {
            if !self.is_kept[slot] {
                func.erase(inst);
            }
        }
    }

    #[inline]
    fn note(&mut self, func: &Function, block: Block, inst: Inst) {
        let (slot, offset) = match (func[inst].opcode, func[inst].imm) {
            (Opcode::FrameIndex, imm) => (imm.slot(), 0),
            (Opcode::PtrAdd, _) => {
                let [_, base, step] = func.regs(inst);
                let (Some(place), Some(step)) = (&mut self.places[base], func.constant(step))
                else {
                    return;
                };
                place.known_uses += 1;
                (place.slot, place.offset.wrapping_add(step))
            }
            (Opcode::Load | Opcode::Store, Imm::Mem(mem)) => {
                let [value, address] = func.regs(inst);
                if let Some(Place { slot, offset, known_uses }) = &mut self.places[address]
                    && mem.is_plain()
                    && mem.ty == func.ty(value)
                {
                    *known_uses += 1;
                    let is_store = func[inst].opcode == Opcode::Store;
                    self.accesses.push(Access {
                        slot: *slot,
                        offset: *offset,
                        ty: mem.ty,
                        inst,
                        block,
                        is_store,
                    });
                }
                return;
            }
            _ => return,
        };
        self.places[func.defs(inst)[0]] = Some(Place { slot, offset, known_uses: 0 });
        self.addresses.push((inst, slot));
    }
}

/// Whether the accesses, in order of offset, lie in the slot and touch the same bits or none.
fn are_disjoint(accesses: &[Access], size: u32) -> bool {
    let end = |access: &Access| access.offset.saturating_add(access.ty.bytes().into());
    let agree = |[first, second]: &[Access; 2]| {
        end(first) <= second.offset
            || (first.offset, first.ty.bits()) == (second.offset, second.ty.bits())
    };
    accesses[0].offset >= 0
        && end(&accesses[accesses.len() - 1]) <= size.into()
        && accesses.array_windows().all(agree)
}

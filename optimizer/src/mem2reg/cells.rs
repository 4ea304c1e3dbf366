//! Finds the parts of stack slots that can live in registers.
//!
//! A *cell* is bytes of a slot that are only ever loaded and stored as a whole, at an address that
//! nothing keeps. A slot is promoted only if all its accesses are to cells.

use legato_mir::{Block, Function, IdVec, Inst, Opcode, Reg, Slot, Type};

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

/// Where in a slot a register points.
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
            for inst in func.insts(block) {
                self.visit(func, block, inst);
            }
        }
        self.is_kept.reset(func.slots.len(), false);
        for &(inst, slot) in &self.addresses {
            let address = func.defs(inst)[0];
            let place = self.places[address].expect("it was noted");
            // Any other use lets the address escape.
            self.is_kept[slot] |= place.known_uses != func.use_count(address);
            self.is_kept[slot] |= func.slots[slot].is_root;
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
    fn visit(&mut self, func: &Function, block: Block, inst: Inst) {
        match func[inst].opcode {
            Opcode::FrameIndex => self.add_address(func, inst, func[inst].imm.slot(), 0),
            Opcode::PtrAdd => {
                let [_, base, step] = func.regs(inst);
                if let Some(place) = &mut self.places[base]
                    && let Some(step) = func.constant(step)
                {
                    place.known_uses += 1;
                    let Place { slot, offset, .. } = *place;
                    self.add_address(func, inst, slot, offset.wrapping_add(step));
                }
            }
            opcode @ (Opcode::Load | Opcode::Store) => {
                let [value, address] = func.regs(inst);
                let mem = func[inst].imm.mem();
                if let Some(place) = &mut self.places[address]
                    && mem.is_plain()
                    && mem.ty == func.ty(value)
                {
                    place.known_uses += 1;
                    let Place { slot, offset, .. } = *place;
                    let is_store = opcode == Opcode::Store;
                    self.accesses.push(Access { slot, offset, ty: mem.ty, inst, block, is_store });
                }
            }
            _ => {}
        }
    }

    fn add_address(&mut self, func: &Function, inst: Inst, slot: Slot, offset: i64) {
        self.places[func.defs(inst)[0]] = Some(Place { slot, offset, known_uses: 0 });
        self.addresses.push((inst, slot));
    }
}

/// Whether the accesses, in order of offset, lie in the slot and touch the same bits or none.
fn are_disjoint(accesses: &[Access], size: u32) -> bool {
    let end = |access: &Access| access.offset.saturating_add(access.ty.bytes().into());
    let agree = |[first, second]: &[Access; 2]| {
        end(first) <= second.offset
            || first.offset == second.offset && first.ty.bits() == second.ty.bits()
    };
    accesses[0].offset >= 0
        && end(&accesses[accesses.len() - 1]) <= size.into()
        && accesses.array_windows().all(agree)
}

//! Finds the parts of stack slots that can live in registers.

use legato_mir::{Block, Function, IdVec, Imm, Inst, Opcode, Reg, Slot, Type, id};

id!(
    /// Bytes of a slot that are only ever loaded and stored as a whole, at an address nothing keeps.
    pub(super) Cell, "cell."
);

#[derive(Clone, Copy)]
struct Access {
    slot: Slot,
    offset: i64,
    ty: Type,
    inst: Inst,
}

#[derive(Clone, Copy)]
struct Place {
    slot: Slot,
    offset: i64,
    /// How many uses are accesses, or make other known places.
    tame_uses: u32,
}

#[derive(Default)]
pub(super) struct Cells {
    pub types: IdVec<Cell, Type>,
    /// The cell that each load or store touches.
    pub of_inst: IdVec<Inst, Option<Cell>>,
    /// The instructions that compute addresses of cells, each after its operand.
    pub addresses: Vec<Inst>,
    pub is_kept: IdVec<Slot, bool>,
    places: IdVec<Reg, Option<Place>>,
    accesses: Vec<Access>,
}

impl Cells {
    /// `order` has each block after its dominators.
    pub fn find(&mut self, func: &Function, order: &[Block]) {
        self.places.reset(func.reg_count(), None);
        self.addresses.clear();
        self.accesses.clear();
        order.iter().flat_map(|&block| func.insts(block)).for_each(|inst| self.note(func, inst));
        self.is_kept.reset(func.slots.len(), false);
        let place_of = |inst: Inst| {
            let address = func.defs(inst)[0];
            (self.places[address].expect("it was noted"), func.use_count(address))
        };
        for (place, uses) in self.addresses.iter().map(|&inst| place_of(inst)) {
            self.is_kept[place.slot] |= place.tame_uses != uses;
        }
        self.accesses.retain(|access| !self.is_kept[access.slot]);
        self.accesses.sort_unstable_by_key(|access| (access.slot, access.offset, access.inst));
        self.types.clear();
        self.of_inst.reset(func.inst_count(), None);
        for accesses in self.accesses.chunk_by(|first, second| first.slot == second.slot) {
            let slot = accesses[0].slot;
            self.is_kept[slot] = !are_disjoint(accesses, func.slots[slot].size);
            let cells = accesses.chunk_by(|first, second| first.offset == second.offset);
            for accesses in cells.filter(|_| !self.is_kept[slot]) {
                let cell = self.types.push(accesses[0].ty);
                accesses.iter().for_each(|access| self.of_inst[access.inst] = Some(cell));
            }
        }
        self.addresses.retain(|&inst| !self.is_kept[place_of(inst).0.slot]);
    }

    #[inline]
    fn note(&mut self, func: &Function, inst: Inst) {
        let (slot, offset) = match (func[inst].opcode, func[inst].imm) {
            (Opcode::FrameIndex, imm) => (imm.slot(), 0),
            (Opcode::PtrAdd, _) => {
                let [_, base, step] = func.regs(inst);
                let (Some(place), Some(step)) = (&mut self.places[base], func.constant(step))
                else {
                    return;
                };
                place.tame_uses += 1;
                (place.slot, place.offset.wrapping_add(step))
            }
            (Opcode::Load | Opcode::Store, Imm::Mem(mem)) => {
                let [value, address] = func.regs(inst);
                if let Some(Place { slot, offset, tame_uses }) = &mut self.places[address]
                    && mem.is_plain()
                    && mem.ty == func.ty(value)
                {
                    *tame_uses += 1;
                    self.accesses.push(Access { slot: *slot, offset: *offset, ty: mem.ty, inst });
                }
                return;
            }
            _ => return,
        };
        self.places[func.defs(inst)[0]] = Some(Place { slot, offset, tame_uses: 0 });
        self.addresses.push(inst);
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

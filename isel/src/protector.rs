//! Stack protectors: which functions get one, and which slots it lies next to.
//!
//! The prologue stores a secret above all slots, and each epilogue checks it. The targets do both in
//! scratch registers, so that neither the secret nor its address is ever spilled.
//!
//! A slot is *exposed* if its address is used for anything but accesses at constant offsets within
//! it. Only such a slot can be overrun. Those lie right below the secret, the largest on top, so that
//! an overrun reaches nothing else first.

use legato_mir::{Attribute, Function, IdVec, Imm, Inst, Opcode, Reg, Slot};

/// How many additions of constants an address is followed through.
const MAX_DEPTH: usize = 4;

/// The exposed slots from the smallest up, if the function gets a protector.
#[inline]
pub(crate) fn exposed_slots(func: &Function) -> Option<Vec<Slot>> {
    let attributes = &func.attributes;
    // An exposed slot of this size calls for a protector.
    let least_size =
        if attributes.has(Attribute::ProtectAlways) || attributes.has(Attribute::ProtectSlots) {
            0
        } else if attributes.has(Attribute::ProtectBuffers) {
            Attribute::LEAST_BUFFER
        } else {
            return None;
        };
    let mut is_exposed = IdVec::filled(func.slots.len(), false);
    let mut is_protected = attributes.has(Attribute::ProtectAlways);
    for inst in func.layout().flat_map(|block| func.insts(block)) {
        is_protected |= func[inst].opcode == Opcode::DynStackAlloc;
        for index in 0..func.uses(inst).len() {
            if let Some(slot) = exposed_by(func, inst, index) {
                is_exposed[slot] = true;
                is_protected |= func.slots[slot].size >= least_size;
            }
        }
    }
    if !is_protected {
        return None;
    }
    let mut exposed: Vec<Slot> = func.slots.ids().filter(|&slot| is_exposed[slot]).collect();
    exposed.sort_by_key(|&slot| func.slots[slot].size);
    Some(exposed)
}

/// The slot that use `index` of `inst` exposes.
fn exposed_by(func: &Function, inst: Inst, index: usize) -> Option<Slot> {
    let (slot, offset) = slot_and_offset(func, func.uses(inst)[index])?;
    let is_harmless = match (func[inst].opcode, func[inst].imm) {
        // Its result is judged by its own users.
        (Opcode::PtrAdd, _) => slot_and_offset(func, func.defs(inst)[0]).is_some(),
        (opcode, Imm::Mem(mem)) => {
            let address_index = if opcode == Opcode::Store { 1 } else { 0 };
            let last_offset = i64::from(func.slots[slot].size) - i64::from(mem.ty.bytes());
            index == address_index && (0..=last_offset).contains(&offset)
        }
        _ => false,
    };
    if is_harmless { None } else { Some(slot) }
}

/// `address` as a slot and a constant offset.
fn slot_and_offset(func: &Function, mut address: Reg) -> Option<(Slot, i64)> {
    let mut offset = 0i64;
    for _ in 0..MAX_DEPTH {
        let Some(add) = func.def_if(address, Opcode::PtrAdd) else { break };
        let [_, base, step] = func.regs(add);
        offset = offset.checked_add(func.constant(step)?)?;
        address = base;
    }
    let frame_index = func.def_if(address, Opcode::FrameIndex)?;
    Some((func[frame_index].imm.slot(), offset))
}

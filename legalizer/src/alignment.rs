//! Stack memory that needs more alignment than the stack has.

use legato_mir::debug::{Operator, Value};
use legato_mir::{Align, Builder, Function, Id, Imm, Inst, Opcode, Reg, Type};

/// Turns each over-aligned slot into a larger one with the stack's alignment, whose address is
/// rounded up wherever it is taken.
pub(crate) fn align_slots(func: &mut Function) {
    if func.slots.iter().all(|slot| slot.align <= Align::STACK) {
        return;
    }
    // What an erased `G_FRAME_INDEX` stood for is the slot as it is now.
    func.salvage_values();
    for inst in (0..func.inst_count()).map(Inst::new) {
        if let Imm::Slot(slot) = func[inst].imm
            && func[inst].opcode == Opcode::FrameIndex
            && func.block_of(inst).is_some()
            && func.slots[slot].align > Align::STACK
        {
            let [address] = func.regs(inst);
            let align = func.slots[slot].align;
            let mut builder = Builder::before(func, inst);
            let start = builder.frame_index(slot);
            let aligned = round_up(&mut builder, start, align);
            func.rename_def(aligned, address);
            func.erase(inst);
        }
    }
    for slot in func.slots.ids() {
        let align = func.slots[slot].align;
        if align <= Align::STACK {
            continue;
        }
        func.slots[slot].size += slack(align) as u32;
        func.slots[slot].align = Align::STACK;
        func.debug.values.move_slot(slot, |values| {
            let start = values.add(Value::Slot(slot));
            let padded = values.offset(start, slack(align) as u64);
            let mask = values.add(Value::Constant(align.bytes().wrapping_neg()));
            Value::Binary(Operator::And, padded, mask)
        });
    }
}

/// The most that rounding an address on the stack up to `align` can add.
pub(crate) fn slack(align: Align) -> i64 {
    (align.bytes() - Align::STACK.bytes()) as i64
}

/// Rounds up an address that is aligned as the stack is.
pub(crate) fn round_up(builder: &mut Builder, address: Reg, align: Align) -> Reg {
    let padded = builder.offset(address, slack(align));
    let mask = builder.constant(Type::I64, -(align.bytes() as i64));
    builder.op(Opcode::PtrMask, &[padded, mask])
}

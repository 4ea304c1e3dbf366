//! Stack memory that needs more alignment than the stack has.

use legato_mir::{Align, Builder, Function, Id, Imm, Inst, Opcode, Reg, Type};

/// Turns each over-aligned slot into a larger one with the stack's alignment, whose address is
/// rounded up wherever it is taken.
pub(crate) fn align_slots(func: &mut Function) {
    if func.slots.iter().all(|slot| slot.align <= Align::STACK) {
        return;
    }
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
    for slot in func.slots.iter_mut().filter(|slot| slot.align > Align::STACK) {
        slot.size += slack(slot.align) as u32;
        slot.align = Align::STACK;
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

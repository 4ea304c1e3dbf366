//! Loop-invariant code motion: moves what a loop does not change to the block before it.

use legato_mir::cfg::{Analyses, Dominators};
use legato_mir::debug::relocate;
use legato_mir::{Block, Cursor, Function, Inst, Opcode, Reg, Type};

use crate::sink::movable_result;

/// Hoisting costs a register, so it has to save at least this factor in executions.
const MIN_GAIN: f32 = 2.0;
/// An addressing mode can scale an index by a shift of up to so many bits.
const MAX_FOLDED_SHIFT: i64 = 3;

pub fn hoist_invariants(func: &mut Function, analyses: &mut Analyses) {
    let profile = analyses.profile(func);
    for &block in profile.cfg.reverse_postorder() {
        let Some(header) = profile.loops.header(block) else { continue };
        let Some(preheader) = profile.dominators.immediate(header) else { continue };
        if profile.frequency(block) < MIN_GAIN * profile.frequency(preheader) {
            continue;
        }
        let mut next = func.first_inst(block);
        while let Some(inst) = next {
            next = func.next_inst(inst);
            let is_invariant = |&reg: &Reg| is_available(func, &profile.dominators, reg, preheader);
            if is_worth_hoisting(func, inst) && func.uses(inst).iter().all(is_invariant) {
                let end = func.last_inst(preheader).expect("a block has a terminator");
                func.move_inst(inst, Cursor::Before(end));
                relocate(func, inst, end);
            }
        }
    }
}

#[inline]
fn is_worth_hoisting(func: &Function, inst: Inst) -> bool {
    use Opcode::*;
    match func[inst].opcode {
        // These can trap.
        Sdiv | Udiv | Srem | Urem => false,
        // These fold into their users.
        PtrAdd => false,
        Icmp | Fcmp => func.ty(func.defs(inst)[0]).is_vector(),
        Shl => func.constant(func.uses(inst)[1]).is_none_or(|amount| amount > MAX_FOLDED_SHIFT),
        _ => movable_result(func, inst).is_some_and(|result| func.ty(result) != Type::I1),
    }
}

/// Whether `reg` is defined before the terminator of `block`, on every path.
#[inline]
fn is_available(func: &Function, dominators: &Dominators, reg: Reg, block: Block) -> bool {
    let Some(def) = func.def(reg) else { return true };
    func.block_of(def)
        .is_none_or(|home| dominators.dominates(home, block) && Some(def) != func.last_inst(block))
}

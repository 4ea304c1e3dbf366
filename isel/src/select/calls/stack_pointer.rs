//! Puts the stack pointer back after calls whose callee removes its arguments.
//!
//! The stack pointer is saved rather than lowered by a known amount. An exception may come from a
//! function that the callee has jumped to, with more arguments or fewer, so a landing pad cannot
//! know where the stack pointer is. Restoring it also makes the frame dynamic, so that neither the
//! function's code nor its unwind rules rely on the stack pointer meanwhile.

use legato_abi::Platform;
use legato_mir::{Builder, Call, Cursor, Function, Imm, Inst, Opcode, Type};

use super::is_jump;

/// Each successor of an invoke must have no other predecessor.
#[inline]
pub(crate) fn restore_after_calls(func: &mut Function, platform: &Platform) {
    let pops = |call: &Call| {
        platform.find(call.conv, false).is_ok_and(|convention| convention.popped_bytes.is_some())
    };
    if !func.calls.iter().any(pops) {
        return;
    }
    let is_call = |inst: Inst| matches!(func[inst].opcode, Opcode::Call | Opcode::Invoke);
    let calls: Vec<Inst> = (func.layout().flat_map(|block| func.insts(block)))
        .filter(|&inst| is_call(inst) && pops(func.call(inst)) && !is_jump(func, inst))
        .collect();
    for call in calls {
        let continuations: Vec<Cursor> = match func.next_inst(call) {
            Some(next) => vec![Cursor::Before(next)],
            None => func.blocks_of(call).iter().map(|&block| func.start_of(block)).collect(),
        };
        let mut builder = Builder::before(func, call);
        let saved = builder.value(Opcode::StackSave, Type::P0, &[], Imm::None);
        for cursor in continuations {
            builder.cursor = cursor;
            builder.inst(Opcode::StackRestore, &[], &[saved], Imm::None);
        }
    }
}

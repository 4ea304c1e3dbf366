//! The one check that depends on the machine.

use super::{Check, fault, locate};
use crate::machine::RegisterTypes;
use crate::{Function, Opcode};

/// Checks that each operand of assembly in a verified function fits one register. Assembly names
/// registers, so the legalizer cannot cut its operands into pieces.
pub fn verify_assembly_operands(func: &Function, registers: &RegisterTypes) -> Check {
    if func.assemblies.is_empty() {
        return Ok(());
    }
    let insts = func.layout().flat_map(|block| func.insts(block));
    for inst in insts.filter(|&inst| func[inst].opcode == Opcode::InlineAsm) {
        for &reg in func.operands(inst) {
            let ty = func.ty(reg);
            if !registers.holds(ty) {
                return Err(locate(func, inst, fault(format_args!("no register holds {ty}"))));
            }
        }
    }
    Ok(())
}

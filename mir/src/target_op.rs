//! The operations whose meaning is for the target to say.

use crate::{Function, Inst, Type, id};

/// The operation `a * b + c` of every target, which rounds once if the processor can, and else twice.
pub const MULTIPLY_ADD: &str = "fmuladd";
/// Every target has these too. The lanes that a mask selects lie side by side in memory.
pub const COMPRESSING_STORE: &str = "masked.compressstore";
pub const EXPANDING_LOAD: &str = "masked.expandload";

id!(
    /// An entry of [`Function::target_ops`].
    pub TargetOpSite, "target_op."
);

/// What a `G_TARGET_OP` or a `G_TARGET_EFFECT` does.
///
/// A module is read before its target is known, so this starts as a name alone. Verification for a
/// target then finds the row, and checks the instruction against it.
#[derive(Clone, Debug, PartialEq)]
pub struct TargetOpName {
    /// LLVM's name for the intrinsic, without `llvm.`.
    pub name: String,
    /// Its place in the target's table.
    pub row: Option<usize>,
}

impl Function {
    pub fn add_target_op(&mut self, name: impl Into<String>) -> TargetOpSite {
        self.target_ops.push(TargetOpName { name: name.into(), row: None })
    }

    /// The float type of the three operands and the result of a [`MULTIPLY_ADD`], if it has such.
    pub fn multiply_add_type(&self, inst: Inst) -> Option<Type> {
        let (&[result], uses @ [_, _, _]) = (self.defs(inst), self.uses(inst)) else { return None };
        let ty = self.ty(result);
        (ty.is_float() && uses.iter().all(|&reg| self.ty(reg) == ty)).then_some(ty)
    }

    /// The place in the target's table of what `inst` does.
    pub fn target_op_row(&self, inst: Inst) -> usize {
        self.target_ops[self[inst].imm.target_op()].row.expect("the operation has been looked up")
    }
}

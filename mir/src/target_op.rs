//! The operations that only one target has.

use crate::{Function, Inst, id};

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

    /// The place in the target's table of what `inst` does.
    pub fn target_op_row(&self, inst: Inst) -> usize {
        self.target_ops[self[inst].imm.target_op()].row.expect("the operation has been looked up")
    }
}

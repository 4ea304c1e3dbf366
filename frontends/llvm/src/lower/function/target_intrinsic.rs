//! The intrinsics that only a target can express.

use legato_mir::{COMPRESSING_STORE, EXPANDING_LOAD, Imm, Opcode};

use super::intrinsic::without_types;
use super::{Argument, CallSite, Lowering, Value};
use crate::Result;

/// Those that belong to no one target.
const SHARED: [&str; 7] = [
    COMPRESSING_STORE,
    EXPANDING_LOAD,
    "eh.sjlj.setjmp",
    "eh.sjlj.longjmp",
    "get.rounding",
    "readcyclecounter",
    "thread.pointer",
];

impl Lowering<'_> {
    /// Whether the target has it is for the target to say. The bits of an `elementtype` become the
    /// last part of the name.
    pub(super) fn target_intrinsic(
        &mut self,
        name: &str,
        element_bits: Option<u32>,
        site: &CallSite,
        arguments: &[Argument],
    ) -> Result<Value> {
        let uses = self.argument_regs(arguments);
        let defs = self.new_regs(site.result, site.at)?;
        self.mir.func.returns_twice |= site.attributes.returns_twice || name == "eh.sjlj.setjmp";
        let name = match element_bits {
            Some(bits) => format!("{}.{bits}", without_types(name)),
            None => name.to_owned(),
        };
        let operation = Imm::TargetOp(self.mir.func.add_target_op(name));
        self.mir.inst(Opcode::TargetEffect, &defs, &uses, operation);
        Ok(self.pack(site.result, &defs))
    }

    /// Whether the target may have an intrinsic of this name.
    pub(super) fn is_for_target(&self, name: &str) -> bool {
        name.starts_with(self.module.target.intrinsic_prefix)
            || SHARED.contains(&without_types(name))
    }
}

//! The calls with which a function tells a profiler that it is entered or left.

use legato_mir::{Imm, Opcode, Regs, Type};

use super::Lowering;
use crate::lower::attributes::{Hook, HookArguments};

impl Lowering<'_> {
    pub(super) fn call_entry_hooks(&mut self) {
        for &hook in &self.header.hooks.at_entry {
            self.call_hook(hook);
        }
    }

    /// Comes before each return, and before each tail call that must be a jump.
    #[inline]
    pub(super) fn call_exit_hooks(&mut self) {
        for &hook in &self.header.hooks.at_exit {
            self.call_hook(hook);
        }
    }

    #[cold]
    fn call_hook(&mut self, hook: Hook) {
        let mut arguments = Regs::new();
        if hook.arguments == HookArguments::FunctionAndCaller {
            let function = Imm::Symbol(self.symbol());
            arguments.push(self.mir.value(Opcode::GlobalValue, Type::P0, &[], function));
        }
        if hook.arguments == HookArguments::FunctionAndCaller
            || self.module.target.mcount_takes_return_address
        {
            arguments.extend(self.return_address(0));
        }
        self.mir.libcall(hook.function, &[], &arguments);
    }
}

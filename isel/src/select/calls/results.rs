//! Results: those that a function returns, and those that its calls bring.

use legato_abi::{Convention, Location};
use legato_mir::{Inst, Reg};

use super::Pins;
use crate::machine::Kind;
use crate::{Exit, RegisterSet, Role, Selector, Target};

impl<T: Target> Selector<'_, T> {
    #[inline(never)]
    pub(in crate::select) fn select_return(&mut self, inst: Inst) {
        let values = self.func.uses(inst);
        let types = values.iter().map(|&reg| self.func.ty(reg));
        let assignment = self.convention.assign_results(types);
        let mut pins = Pins::new();
        for (&reg, &location) in values.iter().zip(&assignment.locations).rev() {
            let value = self.passed_on(reg);
            match location {
                Location::Register(register) => pins.push((value, Role::ReadFrom(register))),
                _ => T::push_result(self, value),
            }
        }
        let exit = Exit { callee: None, popped: self.machine.frame.popped as i32 };
        self.push_pinned(Kind::Return(exit), &pins);
    }

    /// Gives the registers that the callee preserves beside these results.
    #[inline]
    pub(super) fn pin_results(
        &mut self,
        call: Inst,
        convention: &Convention,
        pins: &mut Pins,
    ) -> RegisterSet {
        let results = self.func.defs(call);
        let assignment = convention.assign_results(results.iter().map(|&reg| self.func.ty(reg)));
        for (&reg, &location) in results.iter().zip(&assignment.locations) {
            if let Location::Register(register) = location
                && let Some(to) = self.state.registers[reg]
            {
                pins.push((to, Role::WriteTo(register)));
            }
        }
        convention.preserved_beside(&assignment)
    }

    /// A result and a value of the landing pad that arrive in one register are one virtual register.
    pub(super) fn pin_exception(&mut self, invoke: Inst, pins: &mut Pins) {
        let func = self.func;
        let pad = func.landing_pad(func.blocks_of(invoke)[1]).expect("an invoke has a landing pad");
        for (&reg, register) in func.defs(pad).iter().zip(self.target.platform().exception) {
            let Some(to) = self.state.registers[reg] else { continue };
            let role = Role::WriteTo(register);
            match pins.iter().find(|(_, other)| *other == role) {
                Some(&(result, _)) => self.alias(to, result),
                None => pins.push((to, role)),
            }
        }
    }

    /// All conventions of a platform agree on this.
    #[inline]
    pub(in crate::select) fn is_on_float_stack(&self, result: Reg) -> bool {
        self.convention.is_on_float_stack(self.func.ty(result))
    }

    #[inline]
    pub(super) fn pop_results(&mut self, call: Inst) {
        for &reg in self.func.defs(call) {
            if self.is_on_float_stack(reg) {
                let to = self.output(reg);
                T::pop_result(self, to);
            }
        }
    }

    /// Finds the invokes that leave results on the float stack.
    pub(in crate::select) fn find_late_results(&mut self) {
        let func = self.func;
        self.state.late_results.clear();
        if func.exceptions.personality.is_none() {
            return;
        }
        for last in func.layout().filter_map(|block| func.last_inst(block)) {
            if func.defs(last).iter().any(|&reg| self.is_on_float_stack(reg)) {
                self.state.late_results.push((func.blocks_of(last)[0], last));
            }
        }
        self.state.late_results.sort_unstable();
    }

    /// Starts the block with what an invoke cannot do after its call.
    pub(in crate::select) fn take_late_results(&mut self) {
        let late = &self.state.late_results;
        if let Ok(index) = late.binary_search_by_key(&self.block, |&(block, _)| block) {
            let (_, invoke) = late[index];
            self.pop_results(invoke);
            self.flush();
        }
    }
}

//! Traps with codes, the pinned register and the stack limit.

use legato_abi::Location;
use legato_mir::{Attribute, Inst, Opcode, Reg, Type};

use super::{Selector, assign_params};
use crate::frame::StackLimit;
use crate::machine::{Kind, Site};
use crate::{LimitPlace, Target};

impl<T: Target> Selector<'_, T> {
    /// Says that the pending ops may trap with `code`. Those that make constants cannot.
    #[cold]
    pub(super) fn note_trap(&mut self, code: u16) {
        let first = self.machine.sites.len();
        for &op in &self.machine.code[self.pending_start..] {
            if matches!(self.machine.ops[op].kind, Kind::Target(_)) {
                self.machine.sites.push((op, Site::Trap(code)));
            }
        }
        self.machine.sites[first..].sort_unstable_by_key(|&(op, _)| op);
    }

    pub(super) fn select_coded_trap(&mut self, inst: Inst) {
        T::select(self, inst);
        self.note_trap(self.func[inst].imm.int() as u16);
    }

    pub(super) fn select_pinned(&mut self, inst: Inst) {
        if !self.func.attributes.has(Attribute::PinRegister) {
            self.refuse(
                "this uses the pinned register, which neither the options nor the function pin",
            );
        }
        let pinned = self.target.platform().pinned;
        let [value] = self.func.regs(inst);
        if self.func[inst].opcode == Opcode::WritePinned {
            let from = self.input(value);
            self.emit(self.target.copy(pinned, from, Type::P0));
        } else if self.is_needed(value) {
            let to = self.output(value);
            self.emit(self.target.copy(to, pinned, Type::P0));
        }
    }

    /// Leaves the check to the prologue.
    pub(super) fn select_stack_limit(&mut self, inst: Inst) {
        let code = self.func[inst].imm.int() as u16;
        match self.limit_place(self.func.uses(inst)[0]) {
            Some(place) => self.machine.frame.limit = Some(StackLimit { place, code }),
            None => self.refuse(
                "a stack limit must lie within 256 MiB of a global, of the pinned register's value, \
                 or of a pointer that is passed in a register",
            ),
        }
    }

    /// `address` in terms of what there is when the function is entered.
    fn limit_place(&self, address: Reg) -> Option<LimitPlace> {
        let func = self.func;
        let (base, offset) = self.split_offset(address);
        let Some(def) = func.def(base) else {
            let index = func.params.iter().position(|&param| param == base)?;
            return match assign_params(func, self.convention).locations[index] {
                Location::Register(register) => Some(LimitPlace::Register(register, offset)),
                _ => None,
            };
        };
        match func[def].opcode {
            Opcode::ReadPinned => Some(LimitPlace::Register(self.target.platform().pinned, offset)),
            Opcode::GlobalValue => Some(LimitPlace::Global(func[def].imm.symbol(), offset)),
            _ => None,
        }
    }

    fn refuse(&mut self, message: &str) {
        self.error = Some(self.func.diagnostic(self.location, message).unsupported());
    }
}

//! Register allocation, by regalloc2.

use legato_mir::{Diagnostic, Position};
use regalloc2::checker::Checker;
use regalloc2::{Algorithm, Ctx, Edit, MachineEnv, Output, PRegSet, RegallocOptions, VReg};

use crate::machine::{Kind, MachineFunction, from_physical, to_set};
use crate::{Bank, RegisterSet, Settings, Target};

#[derive(Default)]
pub(crate) struct Allocator {
    context: Ctx,
}

impl Allocator {
    pub fn run<T: Target>(
        &mut self,
        machine: &MachineFunction<T>,
        settings: Settings,
    ) -> Result<(), Diagnostic> {
        if machine.register_count >= VReg::MAX {
            let message = format!("the function has more than {} values", VReg::MAX);
            return Err(Diagnostic::new(Position::NONE, message));
        }
        let registers = environment::<T>(machine.frame.has_pointer);
        let algorithm = if settings.optimize { Algorithm::Ion } else { Algorithm::Fastalloc };
        let options =
            RegallocOptions { algorithm, validate_ssa: settings.check, verbose_log: false };
        let output = regalloc2::run_with_ctx(machine, &registers, &options, &mut self.context)
            .expect("selection gives a function that can be allocated");
        if settings.check {
            let mut checker = Checker::new(machine, &registers);
            checker.prepare(output);
            checker.run().expect("the allocation keeps every value");
        }
        Ok(())
    }

    pub fn output(&self) -> &Output {
        &self.context.output
    }
}

fn environment<T: Target>(has_frame_pointer: bool) -> MachineEnv {
    let mut preserved = T::REGISTERS.preserved;
    if has_frame_pointer {
        preserved = preserved.without(T::REGISTERS.frame_pointer);
    }
    let by_class = |registers: RegisterSet| {
        let [integers, vectors] = Bank::ALL.map(|bank| to_set(registers.in_bank(bank)));
        [integers, vectors, PRegSet::empty()]
    };
    MachineEnv {
        preferred_regs_by_class: by_class(T::REGISTERS.volatile),
        non_preferred_regs_by_class: by_class(preserved),
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
}

/// The registers that the function itself may write; its callees look after theirs.
pub(crate) fn written_registers<T: Target>(
    machine: &MachineFunction<T>,
    output: &Output,
) -> RegisterSet {
    let moved = output.edits.iter().map(|(_, Edit::Move { to, .. })| to);
    let allocated = output.allocs.iter().chain(moved).filter_map(|allocation| allocation.as_reg());
    let mut written = allocated.map(from_physical).fold(RegisterSet::EMPTY, RegisterSet::with);
    for (index, op) in machine.ops.iter().enumerate() {
        if !matches!(op.kind, Kind::Call(_) | Kind::Invoke(_)) {
            written = written | machine.clobbers(regalloc2::Inst::new(index));
        }
    }
    written
}

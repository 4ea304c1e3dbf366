//! Proves an allocation with regalloc2's checker, which follows each value through all moves.
//!
//! The checker cannot repeat a definition, so it is told that a constant is written to a slot of its
//! own and loaded from there. One that is made ahead of its definition is written on entry.
//!
//! Nor does it know of registers that a callee keeps only the low half of. So it runs a second time,
//! in which calls destroy those registers and only the values that need both halves are read.

use legato_mir::List;
use regalloc2::checker::Checker;
use regalloc2::{self as ra, PReg, PRegSet, ProgPoint, RegClass, SpillSlot, VReg};

use super::{Allocation, Edit, Home};
use crate::machine::{Constraint, Kind, MachineFunction, Operand};
use crate::{Bank, Register, RegisterSet, Target};

struct Subject<'a, T: Target> {
    machine: &'a MachineFunction<T>,
    operands: Vec<ra::Operand>,
    /// For each op, its part of `operands`.
    lists: Vec<List<ra::Operand>>,
    values: Vec<VReg>,
    call_clobbers: RegisterSet,
}

/// Gives `false`, and proves nothing, if the function has more places than the checker can number.
pub(crate) fn check<T: Target>(machine: &MachineFunction<T>, allocation: &Allocation) -> bool {
    // The slots of constants are numbered after the offsets of spill slots.
    if allocation.spill_bytes as usize + machine.registers.len() > SpillSlot::MAX {
        return false;
    }
    prove(machine, allocation, RegisterSet::EMPTY, |_| true);
    let partly_kept = T::REGISTERS.clobbered & T::REGISTERS.preserved;
    if !(partly_kept & allocation.written).is_empty() {
        let is_wide = wide_values(machine);
        prove(machine, allocation, partly_kept, |value| is_wide[value.index()]);
    }
    true
}

/// For each virtual register, whether it may hold more than 64 bits that matter.
fn wide_values<T: Target>(machine: &MachineFunction<T>) -> Vec<bool> {
    let is_vector = |value: &Register| value.bank() == Bank::Vector;
    let mut is_wide: Vec<bool> = machine.registers.iter().map(is_vector).collect();
    for &(value, _) in &machine.vector_values {
        is_wide[value.index()] = false;
    }
    // Several values may share a register, which then holds the widest.
    for &(value, is_narrow) in &machine.vector_values {
        is_wide[value.index()] |= !is_narrow;
    }
    for (op, effect) in machine.ops.iter().zip(&machine.effects) {
        if let Kind::Undefined(_) = op.kind {
            is_wide[machine.operands[effect.operands.range().start].value.index()] = false;
        }
    }
    is_wide
}

/// Panics unless each read that `is_checked` finds its value, if calls also destroy `call_clobbers`.
fn prove<T: Target>(
    machine: &MachineFunction<T>,
    allocation: &Allocation,
    call_clobbers: RegisterSet,
    is_checked: impl Fn(Register) -> bool,
) {
    let place = |register: Register| match register.is_virtual() {
        false => ra::Allocation::reg(physical(register)),
        true => ra::Allocation::stack(SpillSlot::new(match allocation.home(register) {
            Home::Slot(offset) => offset as usize,
            _ => allocation.spill_bytes as usize + register.index(),
        })),
    };
    let values = machine.values.iter().map(|&value| virtual_(value)).collect();
    let mut subject =
        Subject { machine, operands: Vec::new(), lists: Vec::new(), values, call_clobbers };
    let early = early_constants(allocation);
    let mut output = ra::Output::default();
    let mut edits = allocation.edits.iter().peekable();
    for (op, effect) in machine.effects.iter().enumerate() {
        let mut add = |point: fn(ra::Inst) -> ProgPoint, to, from| {
            let edit = ra::Edit::Move { from: place(from), to: place(to) };
            output.edits.push((point(ra::Inst::new(op)), edit));
        };
        while let Some(edit) = edits.next_if(|edit| edit.op as usize == op) {
            add(ProgPoint::before, edit.to, edit.from);
        }
        let start = output.allocs.len();
        output.inst_alloc_offsets.push(start as u32);
        for at in effect.operands.range() {
            let (operand, given) = (machine.operands[at], allocation.places[at]);
            if effect.is_constant {
                if early.binary_search_by_key(&operand.value.index(), |it| it.index()).is_err() {
                    subject.operands.push(ra::Operand::any_def(virtual_(operand.value)));
                    output.allocs.push(place(operand.value));
                }
                if !given.is_virtual() {
                    add(ProgPoint::after, given, operand.value);
                }
            } else if is_checked(operand.value) || operand.constraint.is_output() {
                let is_tied = operand.constraint == Constraint::Overwrite
                    && is_checked(machine.operands[at - 1].value);
                let tied = is_tied.then(|| output.allocs.len() - start - 1);
                subject.operands.push(convert(operand, tied));
                output.allocs.push(place(given));
            }
        }
        for &value in if op == 0 { &early[..] } else { &[] } {
            subject.operands.push(ra::Operand::any_def(virtual_(value)));
            output.allocs.push(place(value));
        }
        subject.lists.push(List::since(&subject.operands, start));
    }
    let environment = ra::MachineEnv {
        preferred_regs_by_class: [PRegSet::empty(); 3],
        non_preferred_regs_by_class: [PRegSet::empty(); 3],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let mut checker = Checker::new(&subject, &environment);
    checker.prepare(&output);
    checker.run().expect("the allocation keeps every value");
}

/// The constants that have been moved up from an edge, by rising index.
fn early_constants(allocation: &Allocation) -> Vec<Register> {
    let is_early = |edit: &&Edit| {
        edit.from.is_virtual()
            && matches!(allocation.home(edit.from), Home::Definition(op) if op >= edit.op)
    };
    let mut early: Vec<_> =
        allocation.edits.iter().filter(is_early).map(|edit| edit.from).collect();
    early.sort_unstable_by_key(|value| value.index());
    early.dedup();
    early
}

/// `tied` is the index of the input that the operand overwrites.
fn convert(operand: Operand, tied: Option<usize>) -> ra::Operand {
    let value = virtual_(operand.value);
    match operand.constraint {
        Constraint::Read | Constraint::Tied => ra::Operand::reg_use(value),
        Constraint::ReadLate => ra::Operand::reg_use_at_end(value),
        Constraint::Anywhere => ra::Operand::any_use(value),
        Constraint::ReadFrom => ra::Operand::reg_fixed_use(value, physical(operand.fixed)),
        Constraint::Write => ra::Operand::reg_def(value),
        Constraint::WriteEarly => ra::Operand::reg_def_at_start(value),
        Constraint::Overwrite => match tied {
            Some(input) => ra::Operand::reg_reuse_def(value, input),
            None => ra::Operand::reg_def(value),
        },
        Constraint::WriteTo => ra::Operand::reg_fixed_def(value, physical(operand.fixed)),
    }
}

fn class(register: Register) -> RegClass {
    match register.bank() {
        Bank::Integer => RegClass::Int,
        Bank::Vector => RegClass::Float,
    }
}

fn virtual_(register: Register) -> VReg {
    VReg::new(register.index(), class(register))
}

fn physical(register: Register) -> PReg {
    PReg::new(register.number().into(), class(register))
}

impl<T: Target> ra::Function for Subject<'_, T> {
    fn num_insts(&self) -> usize {
        self.machine.ops.len()
    }

    fn num_blocks(&self) -> usize {
        self.machine.blocks.len()
    }

    fn entry_block(&self) -> ra::Block {
        ra::Block::new(0)
    }

    fn block_insns(&self, block: ra::Block) -> ra::InstRange {
        self.machine.blocks[block.index()].ops
    }

    fn block_succs(&self, block: ra::Block) -> &[ra::Block] {
        self.machine.successors(block)
    }

    fn block_preds(&self, block: ra::Block) -> &[ra::Block] {
        self.machine.predecessors(block)
    }

    fn block_params(&self, block: ra::Block) -> &[VReg] {
        &self.values[self.machine.blocks[block.index()].params.range()]
    }

    fn is_ret(&self, op: ra::Inst) -> bool {
        matches!(self.machine.ops[op.index()].kind, Kind::Return(_) | Kind::Unreachable { .. })
    }

    fn is_branch(&self, op: ra::Inst) -> bool {
        matches!(self.machine.ops[op.index()].kind, Kind::Jump | Kind::Branch(_) | Kind::Invoke(_))
    }

    fn branch_blockparams(&self, block: ra::Block, _: ra::Inst, _: usize) -> &[VReg] {
        &self.values[self.machine.blocks[block.index()].arguments.range()]
    }

    fn inst_operands(&self, op: ra::Inst) -> &[ra::Operand] {
        &self.operands[self.lists[op.index()].range()]
    }

    fn inst_clobbers(&self, op: ra::Inst) -> PRegSet {
        let effect = &self.machine.effects[op.index()];
        let further = if effect.is_call { self.call_clobbers } else { RegisterSet::EMPTY };
        (effect.clobbers | further).iter().map(physical).collect()
    }

    fn num_vregs(&self) -> usize {
        self.machine.registers.len()
    }

    fn spillslot_size(&self, _: RegClass) -> usize {
        1
    }
}

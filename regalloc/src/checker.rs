//! Proves an allocation with regalloc2's checker, which follows each value through all moves.
//!
//! That checker cannot rematerialize, so it is told that a constant is written to a slot of its own
//! and loaded from there. One that is made ahead of its definition is written on entry.
//!
//! Nor does it know of sizes, so it runs once for each size that the values have. In the run for `n`
//! bytes, only the values of that size are read, and whatever keeps or copies fewer bytes destroys them.

use legato_mir::machine::{Bank, Register};
use legato_mir::{Id, List};
use regalloc2::checker::Checker;
use regalloc2::{self as ra, PReg, PRegSet, ProgPoint, RegClass, SpillSlot, VReg};

use crate::{Allocation, Block, Constraint, Edit, Function, Home, Op, OpKind, Operand};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CheckError {
    /// The function has more places than the checker can number, so nothing is proved.
    TooLarge,
    /// The allocation is wrong, for this reason.
    Wrong(String),
}

/// Proves that each op finds its inputs, and that [`Allocation::written`] lacks no register.
pub fn check(func: &Function, allocation: &Allocation) -> Result<(), CheckError> {
    // The slots of constants are numbered after the offsets of spill slots.
    if allocation.spill_bytes as usize + func.value_count() > SpillSlot::MAX {
        return Err(CheckError::TooLarge);
    }
    check_written(func, allocation)?;
    check_slots(func, allocation)?;
    let sizes = defined_sizes(func);
    let mut distinct = sizes.clone();
    distinct.sort_unstable();
    distinct.dedup();
    for bytes in distinct {
        Translation::new(func, allocation, &sizes, bytes).prove()?;
    }
    Ok(())
}

fn check_written(func: &Function, allocation: &Allocation) -> Result<(), CheckError> {
    let mut written: Vec<Register> = allocation.edits.iter().map(|edit| edit.to).collect();
    for op in func.ops.iter().filter(|op| op.kind != OpKind::Entry) {
        let outputs = op.operands.range().filter(|&it| func.operands[it].constraint.is_output());
        written.extend(outputs.map(|index| allocation.places[index]));
    }
    written.extend(func.clobbers.iter().flat_map(|clobbers| clobbers.destroyed.iter()));
    match written.iter().find(|&&it| !it.is_virtual() && !allocation.written.contains(it)) {
        Some(register) => Err(CheckError::Wrong(format!("{register:?} is written in secret"))),
        None => Ok(()),
    }
}

/// Slots at different offsets count as different places, so no access may reach into the next one.
fn check_slots(func: &Function, allocation: &Allocation) -> Result<(), CheckError> {
    let mut accesses = Vec::new();
    let mut note = |place: Register, bytes: u8| {
        if place.is_virtual()
            && let Home::Slot(offset) = allocation.home(place)
        {
            accesses.push((offset, u32::from(bytes)));
        }
    };
    for edit in &allocation.edits {
        note(edit.to, edit.bytes);
        note(edit.from, edit.bytes);
    }
    for (operand, &place) in func.operands.iter().zip(&allocation.places) {
        note(place, func.size(operand.value));
    }
    accesses.push((allocation.spill_bytes, 1));
    accesses.sort_unstable();
    for pair in accesses.windows(2) {
        let (offset, bytes) = pair[0];
        let (next, _) = pair[1];
        let overruns = (next > offset && offset + bytes > next) || offset >= allocation.spill_bytes;
        if overruns || offset % bytes != 0 {
            return Err(CheckError::Wrong(format!(
                "{bytes} bytes do not fit the slot at {offset}"
            )));
        }
    }
    Ok(())
}

/// For each value, the bytes that must be kept. A phi has no more than its smallest argument.
fn defined_sizes(func: &Function) -> Vec<u8> {
    let mut sizes: Vec<u8> = func.values().map(|value| func.size(value)).collect();
    let mut has_changed = true;
    while has_changed {
        has_changed = false;
        for (argument, phi) in func.blocks.ids().flat_map(|block| func.phi_moves(block)) {
            if sizes[argument.index()] < sizes[phi.index()] {
                sizes[phi.index()] = sizes[argument.index()];
                has_changed = true;
            }
        }
    }
    sizes
}

/// A register in no bank. It holds a value that nothing reads, and an edit that is too short copies that.
const GARBAGE: PReg = PReg::new(0, RegClass::Vector);

/// The function and its allocation in regalloc2's terms, for the values of one size.
struct Translation<'a> {
    func: &'a Function,
    allocation: &'a Allocation,
    sizes: &'a [u8],
    bytes: u8,
    operands: Vec<ra::Operand>,
    /// For each op, its part of `operands`.
    operand_lists: Vec<List<ra::Operand>>,
    phi_values: Vec<VReg>,
    successors: Vec<Vec<ra::Block>>,
    predecessors: Vec<Vec<ra::Block>>,
    /// The constants that are rematerialized ahead of their definitions, by rising index.
    early_constants: Vec<Register>,
    output: ra::Output,
}

impl<'a> Translation<'a> {
    fn new(func: &'a Function, allocation: &'a Allocation, sizes: &'a [u8], bytes: u8) -> Self {
        let convert = |blocks: &[Block]| -> Vec<ra::Block> {
            blocks.iter().map(|block| ra::Block::new(block.index())).collect()
        };
        Translation {
            func,
            allocation,
            sizes,
            bytes,
            operands: Vec::new(),
            operand_lists: Vec::new(),
            phi_values: func.phi_values.iter().map(|&value| virtual_(value)).collect(),
            successors: func.blocks.ids().map(|block| convert(func.successors(block))).collect(),
            predecessors: func.blocks.ids().map(|it| convert(func.predecessors(it))).collect(),
            early_constants: early_constants(allocation),
            output: ra::Output::default(),
        }
    }

    fn prove(mut self) -> Result<(), CheckError> {
        let mut edits = self.allocation.edits.iter().peekable();
        for (index, op) in self.func.ops.iter().enumerate() {
            let inst = ra::Inst::new(index);
            while let Some(edit) = edits.next_if(|edit| edit.op as usize == index) {
                self.add_edit(inst, edit);
            }
            let start = self.operands.len();
            self.output.inst_alloc_offsets.push(start as u32);
            if op.kind == OpKind::Constant {
                self.add_constant(inst, op);
            } else {
                self.add_operands(op);
            }
            if index == 0 {
                let garbage = VReg::new(self.func.value_count(), GARBAGE.class());
                self.operands.push(ra::Operand::reg_def(garbage));
                self.output.allocs.push(ra::Allocation::reg(GARBAGE));
                for value in self.early_constants.clone() {
                    self.add_operand(ra::Operand::any_def(virtual_(value)), value);
                }
            }
            self.operand_lists.push(List::since(&self.operands, start));
        }
        let environment = ra::MachineEnv {
            preferred_regs_by_class: [PRegSet::empty(); 3],
            non_preferred_regs_by_class: [PRegSet::empty(); 3],
            scratch_by_class: [None; 3],
            fixed_stack_slots: Vec::new(),
        };
        let mut checker = Checker::new(&self, &environment);
        checker.prepare(&self.output);
        checker.run().map_err(|errors| CheckError::Wrong(format!("{errors:?}")))
    }

    fn place(&self, register: Register) -> ra::Allocation {
        if !register.is_virtual() {
            return ra::Allocation::reg(physical(register));
        }
        let slot = match self.allocation.home(register) {
            Home::Slot(offset) => offset as usize,
            _ => self.allocation.spill_bytes as usize + register.index(),
        };
        ra::Allocation::stack(SpillSlot::new(slot))
    }

    fn add_edit(&mut self, inst: ra::Inst, edit: &Edit) {
        let from = if edit.bytes >= self.bytes {
            self.place(edit.from)
        } else {
            ra::Allocation::reg(GARBAGE)
        };
        let to = self.place(edit.to);
        self.output.edits.push((ProgPoint::before(inst), ra::Edit::Move { from, to }));
    }

    fn add_operand(&mut self, operand: ra::Operand, place: Register) {
        self.operands.push(operand);
        self.output.allocs.push(self.place(place));
    }

    fn add_constant(&mut self, inst: ra::Inst, op: &Op) {
        let index = op.operands.range().start;
        let value = self.func.operands[index].value;
        if self.early_constants.binary_search_by_key(&value.index(), |it| it.index()).is_err() {
            self.add_operand(ra::Operand::any_def(virtual_(value)), value);
        }
        if !self.allocation.omits(op) {
            let from = self.place(value);
            let to = self.place(self.allocation.places[index]);
            self.output.edits.push((ProgPoint::after(inst), ra::Edit::Move { from, to }));
        }
    }

    /// Whether the output at `index` may overwrite the input after it, and does.
    fn is_commuted(&self, index: usize) -> bool {
        let places = &self.allocation.places;
        self.func.operands[index].commutes && places[index] == places[index + 1]
    }

    fn add_operands(&mut self, op: &Op) {
        let start = self.operands.len();
        let mut tied_input = None;
        for index in op.operands.range() {
            let mut operand = self.func.operands[index];
            if operand.constraint == Constraint::Tied && self.is_commuted(index + 1) {
                operand.constraint = Constraint::ReadAnywhere;
            }
            if operand.constraint.is_output() || self.sizes[operand.value.index()] == self.bytes {
                let converted = convert(operand, tied_input.take());
                if operand.constraint == Constraint::Tied {
                    tied_input = Some(self.operands.len() - start);
                }
                self.add_operand(converted, self.allocation.places[index]);
            }
        }
    }
}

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

/// `tied_input` is the index of the input that the operand overwrites, if that is being checked.
fn convert(operand: Operand, tied_input: Option<usize>) -> ra::Operand {
    let value = virtual_(operand.value);
    match operand.constraint {
        Constraint::Read | Constraint::Tied => ra::Operand::reg_use(value),
        Constraint::ReadLate => ra::Operand::reg_use_at_end(value),
        Constraint::ReadAnywhere => ra::Operand::any_use(value),
        Constraint::ReadFrom => ra::Operand::reg_fixed_use(value, physical(operand.fixed)),
        Constraint::Write => ra::Operand::reg_def(value),
        Constraint::WriteEarly => ra::Operand::reg_def_at_start(value),
        Constraint::Overwrite => match tied_input {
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

impl ra::Function for Translation<'_> {
    fn num_insts(&self) -> usize {
        self.func.ops.len()
    }

    fn num_blocks(&self) -> usize {
        self.func.blocks.len()
    }

    fn entry_block(&self) -> ra::Block {
        ra::Block::new(0)
    }

    fn block_insns(&self, block: ra::Block) -> ra::InstRange {
        let ops = self.func.ops_of(Block::new(block.index()));
        ra::InstRange::new(ra::Inst::new(ops.start), ra::Inst::new(ops.end))
    }

    fn block_succs(&self, block: ra::Block) -> &[ra::Block] {
        &self.successors[block.index()]
    }

    fn block_preds(&self, block: ra::Block) -> &[ra::Block] {
        &self.predecessors[block.index()]
    }

    fn block_params(&self, block: ra::Block) -> &[VReg] {
        &self.phi_values[self.func.blocks[Block::new(block.index())].params.range()]
    }

    fn is_ret(&self, op: ra::Inst) -> bool {
        matches!(self.func.ops[op.index()].kind, OpKind::Return | OpKind::Unreachable)
    }

    fn is_branch(&self, op: ra::Inst) -> bool {
        match self.func.ops[op.index()].kind {
            OpKind::Jump | OpKind::Branch => true,
            OpKind::Call => {
                let blocks = &self.func.blocks;
                blocks.binary_search_by_key(&(op.index() + 1), |it| it.ops.range().end).is_ok()
            }
            _ => false,
        }
    }

    fn branch_blockparams(&self, block: ra::Block, _: ra::Inst, _: usize) -> &[VReg] {
        &self.phi_values[self.func.blocks[Block::new(block.index())].arguments.range()]
    }

    fn inst_operands(&self, op: ra::Inst) -> &[ra::Operand] {
        &self.operands[self.operand_lists[op.index()].range()]
    }

    fn inst_clobbers(&self, op: ra::Inst) -> PRegSet {
        let op = &self.func.ops[op.index()];
        let mut clobbered = self.func.clobbers_of(op).for_size(self.bytes);
        for operand in self.func.operands_of(op) {
            if operand.constraint == Constraint::WriteTo {
                clobbered = clobbered.without(operand.fixed);
            }
        }
        clobbered.iter().map(physical).collect()
    }

    fn num_vregs(&self) -> usize {
        self.func.value_count() + 1
    }

    fn spillslot_size(&self, _: RegClass) -> usize {
        1
    }
}

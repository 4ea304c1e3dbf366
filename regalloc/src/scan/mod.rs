//! The linear scan: one pass over the ops, which keeps track of the value in each register.
//!
//! | File | Decides |
//! | --- | --- |
//! | `operands` | The registers of an op's operands that are not fixed |
//! | `fixed` | How values make way for fixed operands and clobbers, as at a call |
//! | `joins`, `loops` | What the registers hold where a block begins |
//! | `edges` | The moves that make each edge agree with that, once all blocks are done |
//! | `heuristics` | Which free register a value gets, and which value is evicted |

mod edges;
mod fixed;
mod heuristics;
mod joins;
mod loops;
mod operands;

use legato_mir::List;
use legato_mir::machine::{Bank, Register, RegisterSet};

use crate::allocation::Cause;
use crate::liveness::Liveness;
use crate::order::{Order, OrderedBlock};
use crate::parallel_move::ParallelMove;
use crate::plan::{Input, Plan};
use crate::{Allocation, Edit, Function, OpKind};
use heuristics::Hint;

/// What the scan leaves for later steps, and the memory that it reuses.
#[derive(Default)]
pub(crate) struct Records {
    pub values: Vec<ValueState>,
    /// The values that an op reads straight from their spill slots.
    pub read_from_slots: Vec<Register>,
    /// By rank.
    boundaries: Vec<Boundary>,
    /// The pool of the boundaries' lists.
    assignments: Vec<Assignment>,
    moves: ParallelMove,
    candidates: Vec<loops::Candidate>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct ValueState {
    /// Where the value is at the point that the scan has reached.
    register: Option<Register>,
    hint: Hint,
    /// `None` for a phi that starts in memory, and for the output of an op that ends its block.
    pub definition: Option<Definition>,
    /// The summed frequency of the stores that evictions have asked for.
    pub store_frequency: u32,
}

/// Where a value can be stored as soon as it exists.
#[derive(Clone, Copy)]
pub(crate) struct Definition {
    pub register: Register,
    /// The first op after the definition.
    pub next_op: u32,
}

/// A value in a register.
#[derive(Clone, Copy)]
struct Assignment {
    value: Register,
    register: Register,
    is_dirty: bool,
}

/// What the registers hold at the two ends of a block.
#[derive(Clone, Copy, Default)]
struct Boundary {
    /// Recorded only for a join.
    entry: List<Assignment>,
    exit: List<Assignment>,
    /// [`Scan::loop_registers`] in this block.
    loop_registers: RegisterSet,
}

pub(crate) struct Scan<'a> {
    func: &'a Function,
    order: &'a Order,
    liveness: &'a Liveness,
    plan: &'a Plan,
    pub records: &'a mut Records,
    out: &'a mut Allocation,
    allocatable: RegisterSet,
    caller_saved: RegisterSet,
    shorter_in_place: RegisterSet,
    /// The registers that cost nothing more to write: caller-saved ones, and those in use already.
    paid_for: RegisterSet,
    occupied: RegisterSet,
    /// Among the occupied registers, those whose value is nowhere else.
    dirty: RegisterSet,
    /// The value in each occupied register, by its ordinal.
    occupants: [Register; Register::PHYSICAL_COUNT],
    /// The registers that are occupied at the innermost loop's header, and so again at its back edge.
    loop_registers: RegisterSet,
    /// What the current block had better not write, since its prologue is yet to save them.
    deferred: RegisterSet,
    /// The exit of a block, while the registers are still as that has them.
    latest_exit: Option<List<Assignment>>,
    block: OrderedBlock,
    position: u32,
    /// The op that edits go before.
    op: usize,
}

impl<'a> Scan<'a> {
    pub fn new(
        Input { func, environment, order, liveness }: Input<'a>,
        plan: &'a Plan,
        records: &'a mut Records,
        out: &'a mut Allocation,
    ) -> Self {
        records.values.clear();
        records.values.resize(func.value_count(), ValueState::default());
        records.read_from_slots.clear();
        records.boundaries.clear();
        records.assignments.clear();
        records.moves.reset(func, environment);
        Scan {
            func,
            order,
            liveness,
            plan,
            records,
            allocatable: environment.allocatable,
            caller_saved: environment.caller_saved(),
            shorter_in_place: environment.shorter_in_place,
            paid_for: environment.caller_saved() | out.written,
            out,
            occupied: RegisterSet::EMPTY,
            dirty: RegisterSet::EMPTY,
            occupants: [Register::virtual_(Bank::Integer, 0); _],
            loop_registers: RegisterSet::EMPTY,
            deferred: RegisterSet::EMPTY,
            latest_exit: None,
            block: order.blocks[0],
            position: 0,
            op: 0,
        }
    }

    pub fn assign_registers(&mut self) {
        let func = self.func;
        for (rank, &block) in self.order.blocks.iter().enumerate() {
            let indices = func.ops_of(block.id);
            self.block = block;
            if self.skip_edge() {
                continue;
            }
            self.position = block.start;
            self.op = indices.start;
            let is_frameless = func.blocks[block.id].is_frameless;
            self.deferred = if is_frameless {
                self.allocatable - self.caller_saved
            } else {
                RegisterSet::EMPTY
            };
            let entry = self.enter_block(rank);
            if !is_frameless
                && let [source, ..] = *func.predecessors(block.id)
                && func.blocks[source].is_frameless
            {
                self.move_to_saved_registers();
            }
            for (index, op) in indices.clone().zip(&func.ops[indices]) {
                self.op = index;
                self.position += 1;
                if !op.is_simple {
                    self.allocate_constrained(op);
                } else if op.kind == OpKind::Constant {
                    self.allocate_constant(op);
                } else {
                    self.allocate_operands(op, RegisterSet::EMPTY, RegisterSet::EMPTY);
                }
            }
            self.leave_block(entry);
        }
    }

    #[inline]
    fn state(&self, value: Register) -> &ValueState {
        &self.records.values[value.index()]
    }

    #[inline]
    fn state_mut(&mut self, value: Register) -> &mut ValueState {
        &mut self.records.values[value.index()]
    }

    #[inline]
    fn register_of(&self, value: Register) -> Option<Register> {
        self.state(value).register
    }

    #[inline]
    fn occupant(&self, register: Register) -> Register {
        self.occupants[register.ordinal()]
    }

    /// Whether `value` is needed after the current op.
    #[inline]
    fn stays_live(&self, value: Register) -> bool {
        self.liveness.is_live_after(value, self.position)
    }

    /// Whether an edit can go after the current op, in its block.
    #[inline]
    fn has_next_op(&self) -> bool {
        self.position + 1 < self.block.end
    }

    #[inline]
    fn free_registers(&self, bank: Bank) -> RegisterSet {
        (self.allocatable - self.occupied).in_bank(bank)
    }

    /// Notes that `value` is in `register`.
    #[inline]
    fn assign(&mut self, value: Register, register: Register, is_dirty: bool) {
        self.state_mut(value).register = Some(register);
        self.occupants[register.ordinal()] = value;
        self.occupied = self.occupied.with(register);
        self.paid_for = self.paid_for.with(register);
        self.dirty =
            if is_dirty { self.dirty.with(register) } else { self.dirty.without(register) };
    }

    /// Frees `register` and stores nothing.
    #[inline]
    fn release(&mut self, register: Register) {
        self.state_mut(self.occupant(register)).register = None;
        self.occupied = self.occupied.without(register);
    }

    fn release_all(&mut self) {
        for register in self.occupied.iter() {
            self.release(register);
        }
    }

    /// Notes that the value in `from` is now in the free register `to`.
    #[inline]
    fn reassign(&mut self, from: Register, to: Register) {
        let value = self.occupant(from);
        let is_dirty = self.dirty.contains(from);
        self.release(from);
        self.assign(value, to, is_dirty);
    }

    /// Frees `register`, whose value stays live, and spills that if it is nowhere else.
    fn evict(&mut self, register: Register) {
        let value = self.occupant(register);
        if self.dirty.contains(register) {
            self.spill(value, register);
        }
        self.release(register);
        self.hint(value, register);
    }

    fn spill(&mut self, value: Register, from: Register) {
        let frequency = self.block.frequency;
        let state = self.state_mut(value);
        state.store_frequency = state.store_frequency.saturating_add(frequency);
        let store = Edit::new(self.op, value, from, self.func.size(value));
        self.out.edits.push(Edit { cause: Cause::Eviction, ..store });
    }

    /// Copies `value` to the register `to`, from its own register or else from its home.
    #[inline]
    fn copy(&mut self, value: Register, to: Register) {
        let from = self.register_of(value).unwrap_or(value);
        self.out.edits.push(Edit::new(self.op, to, from, self.func.size(value)));
    }

    /// Emits the pending parallel move. It may use any free register but `in_use` as scratch.
    #[inline]
    fn emit_parallel_move(&mut self, in_use: RegisterSet) {
        let scratch = (self.allocatable & self.paid_for) - self.occupied - in_use;
        self.records.moves.emit(self.op, scratch, &mut self.out.edits);
    }
}

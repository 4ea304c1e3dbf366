//! Register allocation for code in SSA form, in time that grows with the function's size alone.
//!
//! The input is a [`Function`]: blocks of ops, each of which is only a list of operands and the
//! registers that it clobbers. The output is an [`Allocation`]: a place for each operand, and the
//! moves, spills and reloads to insert. Nothing here knows an instruction set or a convention.
//!
//! There are two allocators. [`FastAllocator`] is for `-O0`, and its module describes it. The rest of
//! this page is about [`Allocator`]. They share parallel moves, the layout of slots and the checker.
//!
//! # Algorithm
//!
//! This is a greedy, second-chance linear scan. It builds no interference graph and never takes a
//! decision back. A value that loses its register gets another at its next use, so live ranges are
//! split wherever that is needed.
//!
//! 1. `order` lines the blocks up, dominators first and each loop in one piece, and numbers the ops.
//! 2. `liveness` gives each value its live range, its uses and its coalescing hint.
//! 3. `plan` chooses a register for each value that lives across a join or a call, as advice.
//! 4. `scan` goes through the ops once and keeps track of the value in each register. Where none is
//!    free, it evicts the value with the lowest spill weight. Where edges meet, it decides which
//!    values the block expects in which registers.
//! 5. `spill_slots` lets each phi that lives in memory share a slot with its arguments.
//! 6. `scan::edges` adds a `parallel_move` to each edge whose two ends disagree.
//! 7. `spills` replaces the stores of a value's evictions by one at its definition, if that is cheaper.
//! 8. `cleanup` removes the moves and reloads that nothing reads, and `redundancy` those that change nothing.
//! 9. `spill_slots` lays the slots out. Values that are never live together share one.
//!
//! # Invariants
//!
//! - A live value is in at most one register. That register is *dirty* if it holds the only copy.
//! - Otherwise the value can also be had from its [`Home`]: its spill slot or, for a constant, the op
//!   that defines it. A constant is never stored, but rematerialized.
//! - No value outlives an op in a register that the op clobbers, or of which it keeps fewer bytes than
//!   the value's [`Class`] has.
//! - Heuristics choose only among right answers. [`check`] proves a result without trusting any step.
//!
//! # Example
//!
//! There are two registers, of which calls clobber `r0` and keep `r1`.
//!
//! ```text
//! input            output
//! %0 = load        r1 = load        %0 crosses the call, so it prefers r1
//! %1 = load        r0 = load
//!                  slot0 = r0       %1 crosses it too, and is evicted
//! call             call
//! use %0           use r1           %0 dies, which frees r1
//!                  r0 = slot0       %1 gets its second chance
//! use %1           use r0
//! ```

mod allocation;
mod checker;
mod cleanup;
mod fast;
mod function;
mod liveness;
mod order;
mod parallel_move;
mod plan;
mod redundancy;
mod scan;
mod spill_slots;
mod spills;
mod tracker;

use legato_mir::machine::RegisterSet;

pub use allocation::{Allocation, Edit, Home};
pub use checker::{CheckError, check};
pub use fast::FastAllocator;
pub use function::{
    Block, BlockData, Class, Clobbers, Constraint, Function, Op, OpKind, Operand, Role,
};
pub use tracker::{Holding, Moment, Place, Step, Tracker};

/// The registers that one function has.
#[derive(Clone, Copy, Debug)]
pub struct Environment {
    /// What values may be given. A fixed operand may name other registers too.
    pub allocatable: RegisterSet,
    /// What the function must save if it writes them, so that the first use of each has a cost.
    /// This says nothing of its calls, which each have [`Clobbers`] of their own.
    pub callee_saved: RegisterSet,
    /// What takes longer instructions than the rest, and so is handed out last.
    pub awkward: RegisterSet,
    /// The registers for which an instruction is shorter if its result takes the place of an input.
    pub shorter_in_place: RegisterSet,
}

impl Environment {
    /// The allocatable registers that need no saving.
    #[inline]
    fn caller_saved(self) -> RegisterSet {
        self.allocatable - self.callee_saved
    }
}

/// The optimizing allocator, with the memory that it reuses from one function to the next.
#[derive(Default)]
pub struct Allocator {
    order: order::Order,
    liveness: liveness::Liveness,
    plan: plan::Plan,
    records: scan::Records,
    slots: spill_slots::SpillSlots,
    cleanup: cleanup::Cleanup,
    redundancy: redundancy::Redundancy,
}

impl Allocator {
    /// Allocates `func`, which [has a profile](Function::set_profile), into `out`.
    pub fn run(&mut self, func: &Function, environment: Environment, out: &mut Allocation) {
        let Allocator { order, liveness, plan, records, slots, cleanup, redundancy } = self;
        out.reset(func);
        order.compute(func);
        liveness.compute(func, order);
        let input = plan::Input { func, environment, order, liveness };
        plan.compute(input);
        let mut scan = scan::Scan::new(input, plan, records, out);
        scan.assign_registers();
        slots.coalesce_phis(func, order, liveness, scan.records);
        scan.resolve_edges(slots);
        spills::place(order, liveness, records, out);
        cleanup.run(func, order, out);
        if !func.returns_twice {
            redundancy.run(func, slots, environment.allocatable, out);
        }
        slots.lay_out(func, |value| liveness[value].bounds, &records.read_from_slots, out);
        slots.sort_by_use(&records.read_from_slots, out);
        out.note_written_by_edits();
    }
}

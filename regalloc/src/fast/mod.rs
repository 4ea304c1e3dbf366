//! The allocator of `-O0`, which takes a fraction of the time of the other and makes more moves.
//!
//! It needs no analysis of the control flow and no frequencies. It takes the blocks in the order of the
//! input, and finishes each op and each edge when it comes to it.
//!
//! 1. `intervals` gives each value one interval of ops, a hint, and the chain of its uses.
//! 2. One scan keeps track of the value in each register. Where none is free, it evicts the value
//!    whose next use is furthest away. `operands` and `fixed` deal with ops, and `edges` with blocks.
//!
//! To evict a value is only to forget its register. When one has to be loaded, a store is put right
//! after its definition, which serves every load. So no register is ever dirty.
//!
//! ```text
//! input            output
//! %0 = load        r1 = load        %0 crosses the call, so it prefers r1, which calls keep
//! %1 = load        r0 = load
//!                  slot0 = r0       added last, when %1 is found to be in no register
//! call             call             forgets %1
//! use %0           use r1
//!                  r0 = slot0
//! use %1           use r0
//! ```

mod edges;
mod fixed;
mod intervals;
mod operands;

use legato_mir::machine::{Bank, Register, RegisterSet};
use legato_mir::{Id, IdVec, List};

use crate::liveness::Segment;
use crate::parallel_move::ParallelMove;
use crate::spill_slots::SpillSlots;
use crate::{Allocation, Block, Clobbers, Edit, Environment, Function, OpKind};

/// An index beyond all ops.
const NEVER: u32 = u32::MAX;
/// How many values of a chain of hints are followed to a register.
const HINT_CHAIN: usize = 4;

/// The fast allocator, with the memory that it reuses from one function to the next.
#[derive(Default)]
pub struct FastAllocator {
    values: Vec<Value>,
    blocks: IdVec<Block, BlockState>,
    /// For each operand, and then for each of [`Function::phi_values`], the next op that uses its value.
    next_uses: Vec<u32>,
    /// The indices of the calls, and then [`NEVER`].
    calls: Vec<u32>,
    loops: Vec<intervals::Loop>,
    /// The pool of the blocks' entries.
    assignments: Vec<Assignment>,
    /// The stores after definitions, in the order in which they were found to be needed.
    stores: Vec<Edit>,
    /// The values that an op reads straight from their spill slots.
    read_from_slots: Vec<Register>,
    moves: ParallelMove,
    slots: SpillSlots,
}

#[derive(Clone, Copy)]
#[repr(align(32))]
struct Value {
    /// The op that defines it, or the first of the block whose phi it is.
    start: u32,
    /// The last op that needs it. That is zero for a phi that nothing reads.
    end: u32,
    /// From where the scan is.
    next_use: u32,
    /// A physical register that it had best be in, or a value whose register that is.
    hint: Option<Register>,
    /// Where it is now. This means nothing once the value is dead.
    register: Option<Register>,
    /// Where its definition leaves it. `None` for a phi that starts in memory.
    first_register: Option<Register>,
    origin: Origin,
}

/// How a value can be had when it is in no register.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// It has yet to be stored after its op.
    Op,
    /// It has yet to be stored at the start of its block.
    Phi,
    Slot,
    Constant,
}

#[derive(Clone, Copy, Default)]
struct BlockState {
    /// What the registers hold where it begins, once an edge to it has been scanned.
    entry: Option<List<Assignment>>,
    /// The registers of that list, if it is a join.
    expected: RegisterSet,
    /// For a loop's header, the last op of the loop.
    loop_end: Option<u32>,
    /// The header of the innermost loop that holds it.
    header: Option<Block>,
    /// How many calls come before it.
    earlier_calls: u32,
}

/// A value in a register.
#[derive(Clone, Copy)]
struct Assignment {
    value: Register,
    register: Register,
}

/// The first call from some op on.
#[derive(Clone, Copy)]
struct NextCall<'a> {
    /// Its place among the calls.
    number: usize,
    op: u32,
    clobbers: &'a Clobbers,
}

struct Scan<'a> {
    func: &'a Function,
    values: &'a mut [Value],
    blocks: &'a mut IdVec<Block, BlockState>,
    next_uses: &'a [u32],
    calls: &'a [u32],
    assignments: &'a mut Vec<Assignment>,
    stores: &'a mut Vec<Edit>,
    read_from_slots: &'a mut Vec<Register>,
    moves: &'a mut ParallelMove,
    out: &'a mut Allocation,
    allocatable: RegisterSet,
    caller_saved: RegisterSet,
    occupied: RegisterSet,
    /// The value in each occupied register, by its ordinal.
    occupants: [Register; Register::PHYSICAL_COUNT],
    /// The registers that the innermost loop's header expects something in.
    loop_registers: RegisterSet,
    /// The op that edits go before.
    op: u32,
    next_call: NextCall<'a>,
}

impl FastAllocator {
    /// Allocates `func` into `out`. Each of its blocks must come after one of its predecessors.
    pub fn run(&mut self, func: &Function, environment: Environment, out: &mut Allocation) {
        out.reset(func);
        self.find_intervals(func);
        self.assignments.clear();
        self.read_from_slots.clear();
        self.moves.reset(func, environment);
        let mut scan = Scan {
            func,
            values: &mut self.values,
            blocks: &mut self.blocks,
            next_uses: &self.next_uses,
            calls: &self.calls,
            assignments: &mut self.assignments,
            stores: &mut self.stores,
            read_from_slots: &mut self.read_from_slots,
            moves: &mut self.moves,
            out,
            allocatable: environment.allocatable,
            caller_saved: environment.caller_saved(),
            occupied: RegisterSet::EMPTY,
            occupants: [Register::virtual_(Bank::Integer, 0); _],
            loop_registers: RegisterSet::EMPTY,
            op: 0,
            next_call: NextCall::numbered(func, &self.calls, 0),
        };
        for block in func.blocks.ids() {
            scan.allocate_block(block);
        }
        merge_stores(&mut self.stores, &mut out.edits);
        let bounds = |value: Register| {
            let Value { start, end, .. } = self.values[value.index()];
            Segment { start, end }
        };
        self.slots.lay_out(func, bounds, &self.read_from_slots, out);
        out.note_written_by_edits();
    }
}

/// Moves each of `stores` into `edits`, ahead of the others that go before its op.
fn merge_stores(stores: &mut Vec<Edit>, edits: &mut Vec<Edit>) {
    stores.sort_unstable_by_key(|store| store.op);
    let mut unmoved = edits.len();
    edits.extend_from_slice(stores);
    while let Some(store) = stores.pop() {
        while unmoved > 0 && edits[unmoved - 1].op >= store.op {
            edits[unmoved + stores.len()] = edits[unmoved - 1];
            unmoved -= 1;
        }
        edits[unmoved + stores.len()] = store;
    }
}

impl<'a> NextCall<'a> {
    #[inline]
    fn numbered(func: &'a Function, calls: &[u32], number: usize) -> Self {
        let op = calls[number];
        let call = func.ops.get(op as usize);
        NextCall { number, op, clobbers: call.map_or(&Clobbers::NONE, |it| func.clobbers_of(it)) }
    }
}

impl Scan<'_> {
    #[inline(never)]
    fn allocate_block(&mut self, block: Block) {
        let func = self.func;
        let indices = func.ops_of(block);
        self.enter_block(block, indices.start as u32);
        for (index, op) in indices.clone().zip(&func.ops[indices]) {
            self.op = index as u32;
            if !op.is_simple {
                self.allocate_constrained(op);
            } else if op.kind == OpKind::Constant {
                self.allocate_constant(op);
            } else {
                self.allocate_operands(op, RegisterSet::EMPTY, RegisterSet::EMPTY);
            }
        }
        self.leave_block(block);
    }

    #[inline]
    fn value(&self, value: Register) -> &Value {
        &self.values[value.index()]
    }

    #[inline]
    fn value_mut(&mut self, value: Register) -> &mut Value {
        &mut self.values[value.index()]
    }

    #[inline]
    fn occupant(&self, register: Register) -> Register {
        self.occupants[register.ordinal()]
    }

    /// Notes that `value` is in `register`.
    #[inline]
    fn assign(&mut self, value: Register, register: Register) {
        self.value_mut(value).register = Some(register);
        self.occupants[register.ordinal()] = value;
        self.occupied = self.occupied.with(register);
    }

    /// Forgets the value in `register`.
    #[inline]
    fn evict(&mut self, register: Register) {
        self.value_mut(self.occupant(register)).register = None;
        self.occupied = self.occupied.without(register);
    }

    /// The register of `value`, or else the value itself, which stands for its home.
    #[inline]
    fn source(&mut self, value: Register) -> Register {
        self.value(value).register.unwrap_or_else(|| {
            self.require_home(value);
            value
        })
    }

    /// Has `value` stored after its definition, unless it has a home already.
    fn require_home(&mut self, value: Register) {
        let func = self.func;
        let Value { start, first_register, origin: origin @ (Origin::Op | Origin::Phi), .. } =
            *self.value(value)
        else {
            return;
        };
        self.value_mut(value).origin = Origin::Slot;
        let register = first_register.expect("a value with no home starts in a register");
        let store = |op: usize| Edit::new(op, value, register, func.size(value));
        let start = start as usize;
        if origin == Origin::Phi {
            self.stores.push(store(start));
            return;
        }
        let block = Block::new(func.blocks.partition_point(|block| block.ops.range().end <= start));
        if start + 1 < func.ops_of(block).end {
            self.stores.push(store(start + 1));
        } else {
            let successors = func.successors(block).iter();
            self.stores.extend(successors.map(|&successor| store(func.ops_of(successor).start)));
        }
    }

    /// Copies `value` to the register `to` before the current op.
    #[inline]
    fn copy(&mut self, value: Register, to: Register, from: Register) {
        self.out.edits.push(Edit::new(self.op as usize, to, from, self.func.size(value)));
    }

    /// Emits the pending parallel move. It may use any register but `in_use` as scratch.
    #[inline]
    fn emit_parallel_move(&mut self, in_use: RegisterSet) {
        let paid_for = self.caller_saved | (self.out.written & self.allocatable);
        self.moves.emit(self.op as usize, paid_for - in_use, &mut self.out.edits);
    }

    /// Frees one of `allowed` for `value`.
    #[inline(always)]
    fn take_register(&mut self, value: Register, allowed: RegisterSet) -> Register {
        let allowed = allowed.in_bank(value.bank());
        let mut free = allowed - self.occupied;
        if free.is_empty() {
            return self.evict_furthest(allowed);
        }
        if self.value(value).end > self.next_call.op {
            free = free.narrowed(self.surviving(value, self.next_call.clobbers));
        }
        if let Some(hinted) = self.hinted_register(value)
            && free.contains(hinted)
        {
            return hinted;
        }
        free = free.narrowed(self.caller_saved);
        free = free.narrowed(free - self.loop_registers);
        free.first().expect("a register is free")
    }

    /// The registers in which `value` outlives an op with these clobbers.
    #[inline]
    fn surviving(&self, value: Register, clobbers: &Clobbers) -> RegisterSet {
        (self.allocatable - clobbers.for_size(self.func.size(value))).in_bank(value.bank())
    }

    #[inline]
    fn hinted_register(&self, mut value: Register) -> Option<Register> {
        for _ in 0..HINT_CHAIN {
            value = self.value(value).hint?;
            if !value.is_virtual() {
                return Some(value);
            }
        }
        None
    }

    /// Frees the one of `allowed`, which are all occupied, whose value is needed last.
    #[inline(never)]
    fn evict_furthest(&mut self, allowed: RegisterSet) -> Register {
        let next_use = |&register: &Register| {
            let value = self.value(self.occupant(register));
            value.next_use.min(value.end)
        };
        let victim = allowed.iter().max_by_key(next_use);
        let victim = victim.expect("an op has fewer operands than there are registers");
        self.evict(victim);
        victim
    }
}

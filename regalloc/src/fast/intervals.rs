//! One pass over the operands, which finds all that the scan knows of what lies ahead.
//!
//! A value's interval runs from its definition to its last use, or to the end of the outermost loop
//! that repeats that use and not the definition. A *loop* here is the stretch of ops that a backward
//! edge spans, grown until all such stretches nest. Those hold every cycle, in any order of the blocks.

use legato_mir::machine::Register;

use super::{BlockState, FastAllocator, NEVER, Origin, Value};
use crate::{Block, Function, OpKind};

/// Its first and its last op.
#[derive(Clone, Copy)]
pub(super) struct Loop {
    header: Block,
    start: u32,
    end: u32,
}

/// Takes note of the mentions of values, in the order of the ops.
struct Mentions<'a> {
    /// Until the pass is over, [`Value::next_use`] is the index in `next_uses` of the latest mention.
    values: &'a mut [Value],
    next_uses: &'a mut [u32],
    /// The loops around the current block, from the outermost.
    open_loops: &'a [Loop],
    /// Where the innermost of those starts, or zero.
    loop_start: u32,
}

impl FastAllocator {
    pub(super) fn find_intervals(&mut self, func: &Function) {
        self.find_loops(func);
        self.find_calls(func);
        // The first mention of a value is noted in a spare entry.
        let spare = func.operands.len() + func.phi_values.len();
        self.next_uses.clear();
        self.next_uses.resize(spare + 1, NEVER);
        let unseen = Value {
            start: NEVER,
            end: 0,
            next_use: spare as u32,
            hint: None,
            register: None,
            first_register: None,
            origin: Origin::Op,
        };
        self.values.clear();
        self.values.resize(func.value_count(), unseen);
        self.loops.clear();
        let mut earlier_calls = 0;
        for block in func.blocks.ids() {
            let start = func.ops_of(block).start as u32;
            while self.loops.pop_if(|open| open.end < start).is_some() {}
            while self.calls[earlier_calls] < start {
                earlier_calls += 1;
            }
            let state = &mut self.blocks[block];
            if let Some(end) = state.loop_end {
                self.loops.push(Loop { header: block, start, end });
            }
            let innermost = self.loops.last();
            state.header = innermost.map(|innermost| innermost.header);
            state.earlier_calls = earlier_calls as u32;
            let mut mentions = Mentions {
                values: &mut self.values,
                next_uses: &mut self.next_uses,
                open_loops: &self.loops,
                loop_start: innermost.map_or(0, |innermost| innermost.start),
            };
            mentions.note_block(func, block);
        }
    }

    /// Goes from the last block to the first, so that a loop can swallow those that start within it.
    fn find_loops(&mut self, func: &Function) {
        self.blocks.reset(func.blocks.len(), BlockState::default());
        self.loops.clear();
        for header in func.blocks.ids().rev() {
            let Some(&latch) = func.predecessors(header).last().filter(|&&last| last >= header)
            else {
                continue;
            };
            let mut end = func.ops_of(latch).end as u32 - 1;
            while let Some(inner) = self.loops.pop_if(|inner| inner.start <= end) {
                end = end.max(inner.end);
            }
            self.loops.push(Loop { header, start: func.ops_of(header).start as u32, end });
            self.blocks[header].loop_end = Some(end);
        }
    }

    fn find_calls(&mut self, func: &Function) {
        self.calls.clear();
        for (index, op) in (0..).zip(&func.ops) {
            if op.kind == OpKind::Call {
                self.calls.push(index);
            }
        }
        self.calls.push(NEVER);
    }
}

impl Mentions<'_> {
    #[inline]
    fn note_block(&mut self, func: &Function, block: Block) {
        let data = &func.blocks[block];
        let ops = data.ops.range();
        for index in data.params.range() {
            let phi = &mut self.values[func.phi_values[index].index()];
            phi.start = ops.start as u32;
            phi.next_use = (func.operands.len() + index) as u32;
        }
        let first = func.ops[ops.start].operands.range().start;
        let end = func.ops[ops.end - 1].operands.range().end;
        for (index, operand) in (first..).zip(&func.operands[first..end]) {
            self.note(operand.value, index, operand.op, operand.fixed);
        }
        for (index, (argument, phi)) in data.arguments.range().zip(func.phi_moves(block)) {
            self.note(argument, func.operands.len() + index, ops.end as u32 - 1, phi);
        }
    }

    /// Notes that `op` defines or uses `value`. A `hint` that is the value itself says nothing.
    #[inline(always)]
    fn note(&mut self, value: Register, index: usize, op: u32, hint: Register) {
        let state = &mut self.values[value.index()];
        self.next_uses[state.next_use as usize] = op;
        state.next_use = index as u32;
        state.hint = if hint == value { state.hint } else { Some(hint) };
        state.start = state.start.min(op);
        if state.start >= self.loop_start {
            state.end = state.end.max(op);
        } else if state.end < op {
            let holding_definition = self.open_loops.partition_point(|it| it.start <= state.start);
            state.end = self.open_loops[holding_definition].end;
        }
    }
}

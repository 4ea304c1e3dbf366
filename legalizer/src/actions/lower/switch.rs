//! A switch as a search tree whose leaves are ranges, bit tests and jump tables.
//!
//! The cases are sorted, and neighbours with one target merge into a *run*. Runs are grouped into
//! *clusters*, each of which one test decides. A binary search finds the cluster.
//!
//! ```text
//! cases     1, 2, 3 -> a    100, 102, 104 -> b    200 -> c, 201 -> d, 202 -> e, 204 -> f
//! clusters  a range         a bit test            a jump table
//! ```

use legato_mir::{Attribute, Block, Cursor, Inst, IntPredicate, Opcode, Reg, Regs};

use crate::Editor;
use crate::types::{I1, I64, WORD_BITS, whole_words};

/// Fewer runs than this are not worth a table.
const TABLE_RUNS: usize = 4;
/// A table has at most this many entries for each run.
const TABLE_SPARSITY: u64 = 10;
/// Up to this many clusters are tested one after the other.
const LINEAR_CLUSTERS: usize = 3;

/// The consecutive values from `first` to `last` all go to `target`.
#[derive(Clone, Copy)]
struct Run {
    first: u64,
    last: u64,
    target: Block,
}

/// What all tests of one switch share.
struct Tree {
    /// The value that is switched on, zero-extended to `i32` or `i64`.
    value: Reg,
    default: Block,
    is_default_reachable: bool,
}

/// Replaces a `G_SWITCH`. One on a multiword value becomes a chain of comparisons.
pub(super) fn switch(editor: &mut Editor, inst: Inst) {
    let uses = Regs::from_slice(editor.func.uses(inst));
    let first_of_default = editor.func.first_inst(editor.func.blocks_of(inst)[0]);
    let is_default_reachable =
        first_of_default.is_none_or(|first| editor.func[first].opcode != Opcode::Unreachable);
    let targets = targets_without_phis(editor, inst);
    let value = uses[0];
    let default = targets[0];
    let cases = uses[1..].iter().zip(&targets[1..]);
    let ty = editor.ty(value);
    if ty.bits() > WORD_BITS {
        for (&case, &target) in cases {
            let is_equal = editor.icmp(IntPredicate::Eq, value, case);
            branch_or_continue(editor, is_equal, target);
        }
        editor.br(default);
        return;
    }
    let mut runs = Vec::with_capacity(cases.len());
    for (&case, &target) in cases {
        if target != default {
            let case = editor.known(case).expect("cases are constants");
            runs.push(Run { first: case, last: case, target });
        }
    }
    merge_runs(&mut runs);
    let tree = Tree { value: editor.zext(value, whole_words(ty)), default, is_default_reachable };
    let allows_tables = !editor.func.attributes.has(Attribute::NoJumpTables);
    tree.search(editor, &clusters(&runs, allows_tables));
}

/// The blocks of `inst`. Each that has phis is replaced by a new one that jumps to it, so that any
/// number of tests may lead there.
fn targets_without_phis(editor: &mut Editor, inst: Inst) -> Vec<Block> {
    let block = editor.func.block_of(inst).expect("the switch is not erased yet");
    let mut targets = editor.func.blocks_of(inst).to_vec();
    let mut with_phis: Vec<Block> = targets
        .iter()
        .copied()
        .filter(|&target| editor.func.phis(target).next().is_some())
        .collect();
    with_phis.sort_unstable();
    with_phis.dedup();
    let mut edges = Vec::with_capacity(with_phis.len());
    for &target in &with_phis {
        let edge = editor.func.add_block_after(block);
        editor.func.rename_predecessor(target, block, edge);
        editor.cursor = Cursor::End(edge);
        editor.br(target);
        edges.push(edge);
    }
    for target in &mut targets {
        if let Ok(index) = with_phis.binary_search(target) {
            *target = edges[index];
        }
    }
    editor.cursor = Cursor::End(block);
    targets
}

/// Sorts `runs`, and merges the neighbours that have the same target.
fn merge_runs(runs: &mut Vec<Run>) {
    runs.sort_unstable_by_key(|run| run.first);
    runs.dedup_by(|next, run| {
        let continues = run.target == next.target && run.last + 1 == next.first;
        if continues {
            run.last = next.last;
        }
        continues
    });
}

/// The distance from the first value of the sorted `runs` to their last.
fn span(runs: &[Run]) -> u64 {
    runs[runs.len() - 1].last - runs[0].first
}

/// Each value of `runs`, as its distance from the first, with its target.
fn entries(runs: &[Run]) -> impl Iterator<Item = (u64, Block)> {
    let base = runs[0].first;
    runs.iter()
        .flat_map(move |run| (run.first..=run.last).map(move |value| (value - base, run.target)))
}

/// Whether one test of a bit in a word tells if the value is in one of `runs`.
fn is_bit_set(runs: &[Run]) -> bool {
    span(runs) < WORD_BITS.into() && runs.iter().all(|run| run.target == runs[0].target)
}

/// Whether a jump table for `runs` would not be too sparse.
fn is_dense(runs: &[Run]) -> bool {
    span(runs) < TABLE_SPARSITY * runs.len().max(TABLE_RUNS) as u64
}

/// How many of `runs` can be taken, one by one, while those taken satisfy `fits`.
fn longest_prefix(runs: &[Run], fits: impl Fn(&[Run]) -> bool) -> usize {
    (1..=runs.len()).take_while(|&count| fits(&runs[..count])).count()
}

/// Groups the runs greedily from the left. A cluster of several is a bit set or a table.
fn clusters(mut runs: &[Run], allows_tables: bool) -> Vec<&[Run]> {
    let mut clusters = Vec::new();
    while !runs.is_empty() {
        let table = if allows_tables { longest_prefix(runs, is_dense) } else { 0 };
        let bit_set = longest_prefix(runs, is_bit_set);
        let count = if table >= TABLE_RUNS { table.max(bit_set) } else { bit_set.max(1) };
        let (cluster, rest) = runs.split_at(count);
        clusters.push(cluster);
        runs = rest;
    }
    clusters
}

/// Adds a block right after the current one.
fn next_block(editor: &mut Editor) -> Block {
    let Cursor::End(block) = editor.cursor else { unreachable!("tests are appended to blocks") };
    editor.func.add_block_after(block)
}

/// Branches to `target` if `condition` holds, and goes on in a new block.
fn branch_or_continue(editor: &mut Editor, condition: Reg, target: Block) {
    let next = next_block(editor);
    editor.br_cond(condition, target, next);
    editor.cursor = Cursor::End(next);
}

impl Tree {
    /// Ends the current block with the search among `clusters`.
    fn search(&self, editor: &mut Editor, clusters: &[&[Run]]) {
        match clusters {
            [] => {
                editor.br(self.default);
            }
            [last] => self.test(editor, last, self.is_default_reachable.then_some(self.default)),
            [first, rest @ ..] if clusters.len() <= LINEAR_CLUSTERS => {
                let next = next_block(editor);
                self.test(editor, first, Some(next));
                editor.cursor = Cursor::End(next);
                self.search(editor, rest);
            }
            _ => {
                let (low, high) = clusters.split_at(clusters.len() / 2);
                // With the half that is made first as the first successor, later walks of a large
                // tree go through memory in order.
                let pivot = high[0][0].first;
                let is_low = editor.icmp_constant(IntPredicate::Ult, self.value, pivot as i64);
                let high_block = next_block(editor);
                let low_block = next_block(editor);
                editor.br_cond(is_low, low_block, high_block);
                editor.cursor = Cursor::End(low_block);
                self.search(editor, low);
                editor.cursor = Cursor::End(high_block);
                self.search(editor, high);
            }
        }
    }

    /// Ends the current block with the test of one cluster. `outside` is for values outside its span,
    /// if there can be any.
    fn test(&self, editor: &mut Editor, runs: &[Run], outside: Option<Block>) {
        let Run { first, target, .. } = runs[0];
        // A single value is compared as it is, and needs no offset.
        let offset = if first == 0 || span(runs) == 0 {
            self.value
        } else {
            editor.op_constant(Opcode::Sub, self.value, first as i64)
        };
        if let Some(outside) = outside {
            let is_inside = match span(runs) {
                0 => editor.icmp_constant(IntPredicate::Eq, self.value, first as i64),
                span => editor.icmp_constant(IntPredicate::Ule, offset, span as i64),
            };
            let inside = if runs.len() == 1 { target } else { next_block(editor) };
            editor.br_cond(is_inside, inside, outside);
            if runs.len() == 1 {
                return;
            }
            editor.cursor = Cursor::End(inside);
        }
        if runs.len() == 1 {
            editor.br(target);
        } else if is_bit_set(runs) {
            self.bit_test(editor, runs, offset);
        } else {
            self.jump_table(editor, runs, offset);
        }
    }

    /// Branches on bit `offset` of a constant that has a bit for each value of `runs`.
    fn bit_test(&self, editor: &mut Editor, runs: &[Run], offset: Reg) {
        let mut members = 0;
        for (position, _) in entries(runs) {
            members |= 1 << position;
        }
        let members = editor.constant(I64, members);
        let shifted = editor.lshr(members, offset);
        let is_member = editor.low_bits(shifted, I1);
        editor.br_cond(is_member, runs[0].target, self.default);
    }

    /// Jumps through entry `offset` of a table. The gaps between `runs` lead to the default.
    fn jump_table(&self, editor: &mut Editor, runs: &[Run], offset: Reg) {
        let mut table = vec![self.default; span(runs) as usize + 1];
        for (position, target) in entries(runs) {
            table[position as usize] = target;
        }
        let index = editor.zext(offset, I64);
        editor.with_blocks(Opcode::BrJumpTable, &[], &[index], &table);
    }
}

//! A switch as a search tree whose leaves are ranges, bit tests and jump tables.

use legato_mir::{Attribute, Block, Cursor, Inst, IntPredicate, Opcode, Reg, Regs};

use crate::Editor;
use crate::types::{I64, WORD_BITS, whole_words};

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

struct Tree {
    /// Unsigned, in a word.
    value: Reg,
    default: Block,
    is_default_reachable: bool,
}

pub(super) fn switch(editor: &mut Editor, inst: Inst) {
    let uses = Regs::from_slice(editor.func.uses(inst));
    let is_default_reachable = {
        let first = editor.func.first_inst(editor.func.blocks_of(inst)[0]);
        first.is_none_or(|first| editor.func[first].opcode != Opcode::Unreachable)
    };
    let targets = targets_without_phis(editor, inst);
    let (value, default, cases) =
        (uses[0], targets[0], uses[1..].iter().copied().zip(targets[1..].iter().copied()));
    let ty = editor.ty(value);
    if ty.bits() > WORD_BITS {
        for (case, target) in cases {
            let is_equal = editor.icmp(IntPredicate::Eq, value, case);
            branch_or_continue(editor, is_equal, target);
        }
        editor.br(default);
        return;
    }
    let cases = cases.filter(|&(_, target)| target != default).map(|(case, target)| {
        let value = editor.known(case).expect("cases are constants");
        Run { first: value, last: value, target }
    });
    let runs = merge_runs(cases.collect());
    let tree = Tree { value: editor.zext(value, whole_words(ty)), default, is_default_reachable };
    let has_tables = !editor.func.attributes.has(Attribute::NoJumpTables);
    tree.search(editor, &clusters(&runs, has_tables));
}

/// The blocks of `inst`. Each that has phis is replaced by a new one that jumps to it, so that any
/// number of tests may lead there.
fn targets_without_phis(editor: &mut Editor, inst: Inst) -> Vec<Block> {
    let block = editor.func.block_of(inst).expect("the switch stands");
    let mut targets = editor.func.blocks_of(inst).to_vec();
    let mut with_phis: Vec<Block> = targets
        .iter()
        .copied()
        .filter(|&target| editor.func.phis(target).next().is_some())
        .collect();
    with_phis.sort_unstable();
    with_phis.dedup();
    let add_edge = |&target: &Block| {
        let edge = editor.func.add_block_after(block);
        editor.func.rename_predecessor(target, block, edge);
        editor.cursor = Cursor::End(edge);
        editor.br(target);
        edge
    };
    let edges: Vec<Block> = with_phis.iter().map(add_edge).collect();
    for target in &mut targets {
        *target = with_phis.binary_search(target).map_or(*target, |index| edges[index]);
    }
    editor.cursor = Cursor::End(block);
    targets
}

fn merge_runs(mut runs: Vec<Run>) -> Vec<Run> {
    runs.sort_unstable_by_key(|run| run.first);
    runs.dedup_by(|next, run| {
        let continues = run.target == next.target && run.last + 1 == next.first;
        run.last = if continues { next.last } else { run.last };
        continues
    });
    runs
}

fn span(runs: &[Run]) -> u64 {
    runs[runs.len() - 1].last - runs[0].first
}

/// Whether one test of a bit in a word tells if the value is in one of `runs`.
fn is_bit_set(runs: &[Run]) -> bool {
    span(runs) < WORD_BITS.into() && runs.iter().all(|run| run.target == runs[0].target)
}

/// Groups the runs from the left. A cluster of several is a bit set or a table.
fn clusters(mut runs: &[Run], has_tables: bool) -> Vec<&[Run]> {
    let mut clusters = Vec::new();
    while !runs.is_empty() {
        let longest = |fits: &dyn Fn(&[Run]) -> bool| {
            (1..=runs.len()).take_while(|&count| fits(&runs[..count])).count()
        };
        let dense = longest(&|runs| {
            has_tables && span(runs) < TABLE_SPARSITY * runs.len().max(TABLE_RUNS) as u64
        });
        let bit_set = longest(&is_bit_set);
        let count = if dense >= TABLE_RUNS { dense.max(bit_set) } else { bit_set.max(1) };
        clusters.push(runs.split_off(..count).expect("there are so many"));
    }
    clusters
}

fn next_block(editor: &mut Editor) -> Block {
    let Cursor::End(block) = editor.cursor else { unreachable!("tests are appended to blocks") };
    editor.func.add_block_after(block)
}

fn branch_or_continue(editor: &mut Editor, condition: Reg, target: Block) {
    let next = next_block(editor);
    editor.br_cond(condition, target, next);
    editor.cursor = Cursor::End(next);
}

impl Tree {
    /// Ends the current block.
    fn search(&self, editor: &mut Editor, clusters: &[&[Run]]) {
        match clusters {
            [] => _ = editor.br(self.default),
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
                let is_low =
                    editor.icmp_constant(IntPredicate::Ult, self.value, high[0][0].first as i64);
                let (high_block, low_block) = (next_block(editor), next_block(editor));
                editor.br_cond(is_low, low_block, high_block);
                editor.cursor = Cursor::End(low_block);
                self.search(editor, low);
                editor.cursor = Cursor::End(high_block);
                self.search(editor, high);
            }
        }
    }

    /// Ends the current block. `outside` is for values outside the cluster, if there can be any.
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
        let offsets = runs.iter().flat_map(|run| {
            (run.first - first..=run.last - first).map(|offset| (offset, run.target))
        });
        if runs.len() == 1 {
            editor.br(target);
        } else if is_bit_set(runs) {
            let set = editor.constant(I64, offsets.fold(0, |set, (offset, _)| set | 1 << offset));
            let shifted = editor.lshr(set, offset);
            let is_member = editor.low_bits(shifted, legato_mir::Type::I1);
            editor.br_cond(is_member, target, self.default);
        } else {
            let mut table = vec![self.default; span(runs) as usize + 1];
            offsets.for_each(|(offset, target)| table[offset as usize] = target);
            let index = editor.zext(offset, I64);
            editor.with_blocks(Opcode::BrJumpTable, &[], &[index], &table);
        }
    }
}

//! Tail merging: of the blocks that end in the same code and then go the same way, one keeps that
//! code and the others jump there.
//!
//! ```text
//! b1: mov r0, 1; store r0; jump b3            b1: mov r0, 1; jump b4
//! b2: mov r0, 2; store r0; jump b3    ->      b2: mov r0, 2
//! b3:                                         b4: store r0
//!                                             b3:
//! ```
//!
//! The blocks that jump to one target form a tree of common tails, with the target at its root. Each
//! block in turn goes down that tree for as long as its code matches. Returns have a root of their own.
//!
//! The layout is final by now, so it is known which merges are free: those into a block that falls
//! through, and those that leave nothing of a block. Any other costs a jump, and has to earn it.

use legato_mir::cfg::Profile;
use legato_mir::{Function, IdVec, List};

use super::branch_folding::remove_bypassed_blocks;
use crate::Target;
use crate::machine::{BlockData, Kind, MachineBlock, MachineFunction, Op, OpId};

/// A block is compared with at most so many others that jump to the same place.
const MAX_RIVALS: usize = 32;
/// A merge that costs a jump must save so many instructions,
const MIN_SAVED: usize = 2;
/// and the block must run at most this often for each run of the function.
const HOT: f32 = 1.0;

#[derive(Clone, Copy, Default)]
struct Node {
    /// The first of the blocks that jump here and keep their code, and the next such after this one.
    first_source: Option<MachineBlock>,
    next_source: Option<MachineBlock>,
    /// The block after it in the layout.
    follower: Option<MachineBlock>,
}

#[derive(Default)]
pub(crate) struct TailMerging {
    nodes: IdVec<MachineBlock, Node>,
}

/// No block jumps to the entry, so its node can list those that leave the function.
const EXIT: MachineBlock = MachineBlock::FIRST;

impl TailMerging {
    pub fn run<T: Target>(
        &mut self,
        func: &Function,
        profile: &Profile,
        machine: &mut MachineFunction<T>,
    ) {
        self.nodes.reset(machine.blocks.len(), Node::default());
        for pair in machine.layout.windows(2) {
            self.nodes[pair[0]].follower = Some(pair[1]);
            if jump_target(machine, pair[0]) == Some(pair[1]) {
                self.nodes[pair[1]].first_source = Some(pair[0]);
            }
        }
        let mut has_merged = false;
        for place in (1..machine.layout.len()).rev() {
            let block = machine.layout[place];
            if !self.falls_through(machine, block) {
                has_merged |= self.merge(func, profile, machine, block);
            }
        }
        if has_merged {
            machine.layout.clear();
            let blocks = std::iter::successors(Some(EXIT), |&block| self.nodes[block].follower);
            machine.layout.extend(blocks);
            remove_bypassed_blocks(machine);
        }
    }

    fn falls_through<T: Target>(&self, machine: &MachineFunction<T>, block: MachineBlock) -> bool {
        jump_target(machine, block).is_some_and(|target| self.nodes[block].follower == Some(target))
    }

    /// Takes `block` down the tree of its target. Says whether it has lost any code.
    fn merge<T: Target>(
        &mut self,
        func: &Function,
        profile: &Profile,
        machine: &mut MachineFunction<T>,
        block: MachineBlock,
    ) -> bool {
        let mut target = match machine.terminator(block) {
            Kind::Jump => machine.targets_of(block)[0],
            Kind::Return(_) => EXIT,
            _ => return false,
        };
        let is_hot = profile.frequency(machine.blocks[block].source) > HOT;
        let mut has_merged = false;
        while let Some((rival, common)) = self.find_rival(machine, block, target) {
            let is_whole = common.own_rest == 0;
            let mut saved = common.ops;
            if target == EXIT && machine.blocks[block].has_frame {
                saved += epilogue_length(machine);
            }
            let is_free = is_whole || self.falls_through(machine, rival);
            if !is_free && (is_hot || saved < MIN_SAVED) {
                break;
            }
            if !machine.views.is_empty() {
                merge_views(func, machine, block, rival, common.ops);
            }
            target = if common.rival_rest == 0 && rival != EXIT {
                rival
            } else {
                self.split(machine, rival, common.rival_rest, target)
            };
            end_in_jump(machine, block, common.own_rest, target);
            has_merged = true;
            if is_whole {
                machine.blocks[block].destination = target;
                machine.blocks[target].is_aligned |= machine.blocks[block].is_aligned;
                return true;
            }
        }
        if target != block {
            self.add_source(target, block);
        }
        has_merged
    }

    /// Puts `block` second in the list, since the first may be the one that falls through.
    fn add_source(&mut self, target: MachineBlock, block: MachineBlock) {
        let link = match self.nodes[target].first_source {
            Some(first) => &mut self.nodes[first].next_source,
            None => &mut self.nodes[target].first_source,
        };
        self.nodes[block].next_source = link.replace(block);
    }

    /// The block that also goes to `target` and has the longest tail in common with `block`.
    fn find_rival<T: Target>(
        &self,
        machine: &MachineFunction<T>,
        block: MachineBlock,
        target: MachineBlock,
    ) -> Option<(MachineBlock, Common)> {
        let first = self.nodes[target].first_source;
        let rivals = std::iter::successors(first, |&rival| self.nodes[rival].next_source);
        let mut best: Option<(MachineBlock, Common)> = None;
        for rival in rivals.take(MAX_RIVALS) {
            if let Some(common) = common_tail(machine, block, rival)
                && best.is_none_or(|(_, best)| common.ops > best.ops)
            {
                best = Some((rival, common));
            }
        }
        best
    }

    /// Moves all but the first `kept` ops of `block`, which goes to `target`, to a new block after it.
    fn split<T: Target>(
        &mut self,
        machine: &mut MachineFunction<T>,
        block: MachineBlock,
        kept: usize,
        target: MachineBlock,
    ) -> MachineBlock {
        let data = machine.blocks[block];
        let range = data.code.range();
        let start = machine.code.len();
        machine.code.extend_from_within(range.start + kept..range.end);
        let code = List::since(&machine.code, start);
        let tail = machine.blocks.push(BlockData { code, is_aligned: false, ..data });
        machine.blocks[tail].destination = tail;
        end_in_jump(machine, block, kept, tail);

        let node = self.nodes[block];
        self.nodes.push(Node { first_source: Some(block), ..node });
        self.nodes[block] = Node { next_source: None, follower: Some(tail), ..node };
        // The tail takes the block's place among the sources of the target.
        let mut link = &mut self.nodes[target].first_source;
        while let Some(source) = link.filter(|&source| source != block) {
            link = &mut self.nodes[source].next_source;
        }
        *link = Some(tail);
        tail
    }
}

/// The tail that two blocks have in common.
#[derive(Clone, Copy)]
struct Common {
    /// How many of its ops take code, without the last.
    ops: usize,
    /// How many ops of each block come before it.
    own_rest: usize,
    rival_rest: usize,
}

fn common_tail<T: Target>(
    machine: &MachineFunction<T>,
    block: MachineBlock,
    rival: MachineBlock,
) -> Option<Common> {
    let is_exit = match (machine.terminator(block), machine.terminator(rival)) {
        (Kind::Return(own), Kind::Return(other)) if own != other => return None,
        (kind, _) => matches!(kind, Kind::Return(_)),
    };
    if machine.blocks[block].has_frame != machine.blocks[rival].has_frame {
        return None;
    }
    let [mut own, mut other] =
        [block, rival].map(|it| without_last_op(machine, machine.code_of(it)));
    let mut ops = 0;
    while let (Some(&first), Some(&second)) = (own.last(), other.last())
        && is_same(machine, first, second)
    {
        own = without_last_op(machine, own);
        other = without_last_op(machine, other);
        ops += 1;
    }
    (ops > 0 || is_exit).then_some(Common { ops, own_rest: own.len(), rival_rest: other.len() })
}

/// Tells debuggers that the end of `rival`, and so many ops before it, stand for those of `block` too.
fn merge_views<T: Target>(
    func: &Function,
    machine: &mut MachineFunction<T>,
    block: MachineBlock,
    rival: MachineBlock,
    ops: usize,
) {
    let [own, kept] = [block, rival].map(|it| {
        let code = machine.code_of(it).iter().rev().copied();
        let takes_code = |&op: &OpId| !matches!(machine.ops[op].kind, Kind::Removed);
        code.filter(takes_code).take(ops + 1).collect::<Vec<_>>()
    });
    for (kept, own) in kept.into_iter().zip(own) {
        machine.views.merge(&func.debug, kept, own);
    }
}

/// `code` without its last op, and without those before that which a pass has removed.
#[inline]
fn without_last_op<'a, T: Target>(machine: &MachineFunction<T>, code: &'a [OpId]) -> &'a [OpId] {
    let mut rest = &code[..code.len() - 1];
    while let [earlier @ .., last] = rest
        && matches!(machine.ops[*last].kind, Kind::Removed)
    {
        rest = earlier;
    }
    rest
}

/// Calls stay apart, so that a return address tells which one it was.
#[inline]
fn is_same<T: Target>(machine: &MachineFunction<T>, first: OpId, second: OpId) -> bool {
    let is_equal = match (&machine.ops[first].kind, &machine.ops[second].kind) {
        (Kind::Target(a) | Kind::Constant(a), Kind::Target(b) | Kind::Constant(b)) => a == b,
        _ => false,
    };
    is_equal && machine.site_of(first).is_none() && machine.site_of(second).is_none()
}

#[inline]
fn jump_target<T: Target>(
    machine: &MachineFunction<T>,
    block: MachineBlock,
) -> Option<MachineBlock> {
    matches!(machine.terminator(block), Kind::Jump).then(|| machine.targets_of(block)[0])
}

/// About how many more instructions a return takes than a jump.
fn epilogue_length<T: Target>(machine: &MachineFunction<T>) -> usize {
    usize::from(machine.frame.has_calls) + machine.frame.saved.len() as usize / 2
}

/// Replaces all but the first `kept` ops of `block` by a jump to `target`.
fn end_in_jump<T: Target>(
    machine: &mut MachineFunction<T>,
    block: MachineBlock,
    kept: usize,
    target: MachineBlock,
) {
    let range = machine.blocks[block].code.range();
    let location = machine.ops[machine.code[range.end - 1]].location;
    let jump = machine.ops.push(Op { kind: Kind::Jump, constraints: None, location });
    machine.views.copy(machine.code[range.start + kept], jump);
    machine.code[range.start + kept] = jump;
    machine.blocks[block].code = machine.blocks[block].code.truncated(kept + 1);
    machine.blocks[block].targets = List::new(&mut machine.targets, [target]);
}

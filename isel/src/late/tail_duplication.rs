//! Replaces a jump to a short *tail*, which ends in an indirect branch, by a copy of that tail. It may
//! consist of a few blocks that jump to each other.
//!
//! Each handler of an interpreter then ends in a branch of its own, which is easier to predict. A
//! two-way branch that falls through to neither target ends in a jump too, and gets a copy in its place.

use legato_mir::{Function, List, Opcode};
use smallvec::SmallVec;

use crate::Target;
use crate::control_flow::terminator;
use crate::machine::{BlockData, Kind, MachineBlock, MachineFunction};

/// The most ops that a tail has, and the most blocks.
const SHORT: usize = 16;
const MAX_BLOCKS: usize = 3;

type Tail = SmallVec<[MachineBlock; MAX_BLOCKS]>;

pub(crate) fn duplicate_tails<T: Target>(func: &Function, machine: &mut MachineFunction<T>) {
    let opcode_of = |data: &BlockData| func[terminator(func, data.source)].opcode;
    if !machine.layout.iter().any(|&it| opcode_of(&machine.blocks[it]) == Opcode::BrIndirect) {
        return;
    }
    let layout = std::mem::take(&mut machine.layout);
    for (place, &block) in layout.iter().enumerate() {
        machine.layout.push(block);
        let data = machine.blocks[block];
        let falls_through =
            layout.get(place + 1).is_some_and(|next| machine.targets_of(block).contains(next));
        if falls_through || !data.has_frame {
            continue;
        }
        let edge = match machine.terminator(block) {
            Kind::Jump => 0,
            Kind::Branch(_) if opcode_of(&data) == Opcode::BrCond => data.favors_second.into(),
            _ => continue,
        };
        let Some(tail) = find_tail(func, machine, machine.targets_of(block)[edge]) else {
            continue;
        };
        let receiver = match machine.terminator(block) {
            Kind::Jump => block,
            _ => split_edge(machine, block, edge),
        };
        for part in tail {
            append_copy(machine, receiver, part);
        }
    }
}

/// The blocks of the tail that starts at `first`, if one does.
fn find_tail<T: Target>(
    func: &Function,
    machine: &MachineFunction<T>,
    first: MachineBlock,
) -> Option<Tail> {
    let mut tail = Tail::new();
    let mut block = first;
    let mut length = 0;
    while tail.len() < MAX_BLOCKS {
        tail.push(block);
        length += machine.code_of(block).len() - 1;
        if !matches!(machine.terminator(block), Kind::Jump) {
            let opcode = func[terminator(func, machine.blocks[block].source)].opcode;
            // One that ended in a jump has had its copy already.
            let is_indirect = matches!(opcode, Opcode::BrIndirect | Opcode::Br);
            let may_copy = is_indirect
                && length < SHORT
                && !tail.iter().any(|&part| has_assembly(func, &machine.blocks[part]));
            return may_copy.then_some(tail);
        }
        block = machine.targets_of(block)[0];
    }
    None
}

/// Assembly may define a label, which a copy would define again.
fn has_assembly(func: &Function, block: &BlockData) -> bool {
    func.insts(block.source).any(|inst| func[inst].opcode == Opcode::InlineAsm)
}

/// Puts an empty block on an edge of `block`, and last in the layout.
fn split_edge<T: Target>(
    machine: &mut MachineFunction<T>,
    block: MachineBlock,
    edge: usize,
) -> MachineBlock {
    let at = machine.blocks[block].targets.range().start + edge;
    let target = machine.blocks[machine.targets[at]];
    let middle = machine.blocks.push(BlockData { code: List::EMPTY, is_aligned: false, ..target });
    machine.blocks[middle].destination = middle;
    machine.targets[at] = middle;
    machine.layout.push(middle);
    middle
}

/// Replaces the jump that ends `block`, if it has any code, by that of `tail`.
fn append_copy<T: Target>(
    machine: &mut MachineFunction<T>,
    block: MachineBlock,
    tail: MachineBlock,
) {
    let start = machine.code.len();
    let own = machine.blocks[block].code;
    machine.code.extend_from_within(own.truncated(own.len().saturating_sub(1)).range());
    for index in machine.blocks[tail].code.range() {
        let original = machine.code[index];
        let copy = machine.ops.push(machine.ops[original]);
        machine.sites.extend(machine.site_of(original).map(|site| (copy, site)));
        machine.views.copy(original, copy);
        machine.code.push(copy);
    }
    machine.blocks[block].code = List::since(&machine.code, start);
    machine.blocks[block].targets = machine.blocks[tail].targets;
}

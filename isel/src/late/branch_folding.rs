//! Threads jumps through the blocks that hold nothing else, and removes those blocks.
//!
//! Most of them are split edges on which the allocator has put no move.

use legato_mir::IdVec;

use crate::Target;
use crate::machine::{BlockData, Kind, MachineBlock, MachineFunction};

pub(crate) fn fold_branches<T: Target>(machine: &mut MachineFunction<T>) {
    for block in machine.blocks.ids().skip(1) {
        if let [only] = *machine.code_of(block)
            && let Kind::Jump = machine.ops[only].kind
        {
            // An empty loop leads back to this block, which then stays.
            let target = machine.targets_of(block)[0];
            machine.blocks[block].destination = follow(&mut machine.blocks, target);
        }
    }
    remove_bypassed_blocks(machine);
}

/// Leads all edges to their targets' destinations, and takes the other blocks out of the layout.
pub(super) fn remove_bypassed_blocks<T: Target>(machine: &mut MachineFunction<T>) {
    for block in machine.blocks.ids() {
        machine.blocks[block].destination = follow(&mut machine.blocks, block);
    }
    machine.layout.retain(|&block| machine.blocks[block].destination == block);
    for target in &mut machine.targets {
        *target = machine.blocks[*target].destination;
    }
}

/// The end of the jumps from `block`. The walk halves the chain as it goes.
#[inline]
fn follow(blocks: &mut IdVec<MachineBlock, BlockData>, mut block: MachineBlock) -> MachineBlock {
    while blocks[block].destination != block {
        let further = blocks[blocks[block].destination].destination;
        blocks[block].destination = further;
        block = further;
    }
    block
}

//! Replaces a jump to a short block that ends in an indirect branch by a copy of that block.
//!
//! Each handler of an interpreter then ends in a branch of its own, which is easier to predict.

use legato_mir::{Function, List, Opcode};

use crate::Target;
use crate::control_flow::terminator;
use crate::machine::{Kind, MachineBlock, MachineFunction};

/// The most ops that a copied block has, without the allocator's moves.
const SHORT: usize = 12;

pub(crate) fn duplicate_tails<T: Target>(func: &Function, machine: &mut MachineFunction<T>) {
    for place in 0..machine.layout.len() {
        let block = machine.layout[place];
        let Kind::Jump = machine.terminator(block) else { continue };
        let target = machine.targets_of(block)[0];
        let branch = terminator(func, machine.blocks[target].source);
        let falls_through = machine.layout.get(place + 1) == Some(&target);
        if func[branch].opcode == Opcode::BrIndirect
            && machine.graph.ops_of(target).len() <= SHORT
            && !falls_through
            && machine.blocks[block].has_frame
        {
            append_copy(machine, block, target);
        }
    }
}

/// Replaces the jump that ends `block` by the code of `tail`.
fn append_copy<T: Target>(
    machine: &mut MachineFunction<T>,
    block: MachineBlock,
    tail: MachineBlock,
) {
    let start = machine.code.len();
    machine.code.extend_from_within(machine.blocks[block].code.range());
    machine.code.pop();
    for index in machine.blocks[tail].code.range() {
        let original = machine.code[index];
        let copy = machine.ops.push(machine.ops[original]);
        machine.sites.extend(machine.site_of(original).map(|site| (copy, site)));
        machine.code.push(copy);
    }
    machine.blocks[block].code = List::since(&machine.code, start);
    machine.blocks[block].targets = machine.blocks[tail].targets;
}

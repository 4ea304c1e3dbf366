//! Block placement: the order of blocks in memory, chosen once it is known which of them have code.
//!
//! Edges are taken from the heaviest to the lightest, and each joins two chains of blocks where it
//! can, so that it needs no jump. The chains then keep the order of the source, with cold ones last.

use legato_mir::cfg::Profile;
use legato_mir::{Function, IdVec, Opcode};

use crate::Target;
use crate::control_flow::terminator;
use crate::machine::{MachineBlock, MachineFunction};

/// A jump costs an instruction, and a branch that is taken only some time.
const JUMP_WEIGHT: f32 = 2.5;
/// A chain whose blocks all run less often than this, for each run of the function, goes last.
const COLD: f32 = 1.0 / 1024.0;
/// The start of a loop is aligned if the way round runs at least this often,
const HOT: f32 = 4.0;
/// and in at least this share of the loop's iterations.
const USUAL: f32 = 0.6;

/// A block's place in its chain.
#[derive(Clone, Copy)]
struct Link {
    next: Option<MachineBlock>,
    has_previous: bool,
    /// For the first and the last block of a chain, the other of the two.
    other_end: MachineBlock,
    /// Its index in the finished layout.
    place: u32,
}

#[derive(Clone, Copy)]
struct Edge {
    /// What is saved if `to` follows `from`.
    weight: f32,
    from: MachineBlock,
    to: MachineBlock,
}

#[derive(Default)]
pub(crate) struct Placement {
    links: IdVec<MachineBlock, Link>,
    edges: Vec<Edge>,
    /// The first block of each chain, after whether the chain is cold and its earliest block.
    chains: Vec<(bool, MachineBlock, MachineBlock)>,
}

impl Placement {
    pub fn run<T: Target>(
        &mut self,
        func: &Function,
        profile: &Profile,
        machine: &mut MachineFunction<T>,
    ) {
        self.edges.clear();
        for &block in &machine.layout {
            self.weigh_edges(func, profile, machine, block);
        }
        self.join_chains(machine);
        self.order_chains(profile, machine);
        self.align_loops(profile, machine);
    }

    fn weigh_edges<T: Target>(
        &mut self,
        func: &Function,
        profile: &Profile,
        machine: &MachineFunction<T>,
        from: MachineBlock,
    ) {
        let source = machine.blocks[from].source;
        let opcode = func[terminator(func, source)].opcode;
        if matches!(opcode, Opcode::BrJumpTable | Opcode::BrIndirect) {
            return;
        }
        for (index, &to) in machine.targets_of(from).iter().enumerate() {
            let cost = if opcode == Opcode::Br {
                JUMP_WEIGHT
            } else if profile.dominators.dominates(machine.blocks[to].source, source) {
                // A loop's last branch should go back, and fall through to the exit.
                0.0
            } else {
                1.0
            };
            let weight = cost * profile.edge_frequency(source, index);
            self.edges.push(Edge { weight, from, to });
        }
    }

    fn join_chains<T: Target>(&mut self, machine: &MachineFunction<T>) {
        self.links.clear();
        for block in machine.blocks.ids() {
            self.links.push(Link { next: None, has_previous: false, other_end: block, place: 0 });
        }
        self.edges.sort_by(|first, second| second.weight.total_cmp(&first.weight));
        for &Edge { from, to, .. } in &self.edges {
            let tail = self.links[from];
            let head = self.links[to];
            if tail.next.is_none() && !head.has_previous && tail.other_end != to {
                self.links[from].next = Some(to);
                self.links[to].has_previous = true;
                self.links[tail.other_end].other_end = head.other_end;
                self.links[head.other_end].other_end = tail.other_end;
            }
        }
    }

    fn order_chains<T: Target>(&mut self, profile: &Profile, machine: &mut MachineFunction<T>) {
        let links = &self.links;
        let chain = |first| std::iter::successors(Some(first), |&block| links[block].next);
        self.chains.clear();
        for &first in machine.layout.iter().filter(|&&block| !links[block].has_previous) {
            let is_cold =
                chain(first).all(|it| profile.frequency(machine.blocks[it].source) < COLD);
            let earliest = chain(first).min().unwrap_or(first);
            self.chains.push((is_cold, earliest, first));
        }
        self.chains.sort_unstable();
        machine.layout.clear();
        machine.layout.extend(self.chains.iter().flat_map(|&(_, _, first)| chain(first)));
        for (place, &block) in (0..).zip(&machine.layout) {
            self.links[block].place = place;
        }
    }

    /// Marks the targets of the backward branches that most iterations of a hot loop take.
    fn align_loops<T: Target>(&self, profile: &Profile, machine: &mut MachineFunction<T>) {
        for &Edge { from, to, .. } in &self.edges {
            let source = machine.blocks[from].source;
            let target = machine.blocks[to].source;
            let is_backward = self.links[to].place <= self.links[from].place;
            if is_backward
                && let Some(header) = profile.loops.header(source)
                && profile.loops.header(target) == Some(header)
            {
                let frequency = profile.frequency(source).min(profile.frequency(target));
                machine.blocks[to].is_aligned |=
                    frequency >= HOT.max(USUAL * profile.frequency(header));
            }
        }
    }
}

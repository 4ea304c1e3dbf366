//! Block placement: the order of blocks in memory, chosen once it is known which of them have code.
//!
//! A walk from the entry goes on to the likeliest successor for as long as it can. A block is *ready*
//! when all its predecessors are placed, but for cold ones and back edges, and a join waits for that
//! unless one edge dominates the rest. So the arms of an `if` lie side by side, where branches are
//! short, and only what is known to be rare moves away. When the walk is stuck, it takes the latest
//! ready block of the deepest loop. Cold blocks go last.
//!
//! A loop that would end in a jump is then *rotated*: its last blocks move before its header.
//!
//! ```text
//! head: test; branch exit            jump head
//! body: work; jump head      ->      body: work
//! exit:                              head: test; branch body
//! ```

use std::collections::BinaryHeap;

use legato_mir::cfg::Profile;
use legato_mir::{Block, IdVec};

use crate::Target;
use crate::machine::{Kind, MachineBlock, MachineFunction};

/// An edge is cold if it is taken less than this share of what it would get at even odds.
const COLD: f32 = 1.0 / 512.0;
/// An edge dominates a join if it runs this many times as often as those that the join still awaits.
const DOMINANCE: f32 = 4.0;
/// The start of a loop is aligned if the way round runs at least this often,
const HOT: f32 = 4.0;
/// and in at least this share of the loop's iterations.
const USUAL: f32 = 0.6;
/// Rotation moves at most so many blocks.
const MAX_ROTATED: usize = 16;

#[derive(Clone, Copy, Default)]
struct Node {
    /// Whether a path without cold edges leads to it.
    is_warm: bool,
    is_placed: bool,
    /// The forward edges that it waits for, and their summed frequency.
    awaited: u32,
    awaited_frequency: f32,
    /// The frequency of all forward edges to it.
    entries: f32,
    /// For a header, the source of its heaviest back edge that is a jump.
    latch: Option<MachineBlock>,
    /// Its index in the layout.
    place: u32,
}

#[derive(Clone, Copy)]
struct Edge {
    to: MachineBlock,
    frequency: f32,
    is_forward: bool,
    is_cold: bool,
}

/// The greatest is placed next.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Ready {
    is_warm: bool,
    /// How many loops lie around it, apart from its own.
    depth: u32,
    /// Counts the blocks as they get ready.
    turn: u32,
    block: MachineBlock,
}

#[derive(Default)]
pub(crate) struct Placement {
    nodes: IdVec<MachineBlock, Node>,
    /// With the indices of [`MachineFunction::targets`].
    edges: Vec<Edge>,
    ready: BinaryHeap<Ready>,
    turn: u32,
}

impl Placement {
    pub fn run<T: Target>(&mut self, profile: &Profile, machine: &mut MachineFunction<T>) {
        if machine.layout.len() == 1 {
            return;
        }
        self.weigh_edges(profile, machine);
        machine.layout.clear();
        let mut next = Some(MachineBlock::FIRST);
        while let Some(block) = next {
            self.nodes[block].is_placed = true;
            self.nodes[block].place = machine.layout.len() as u32;
            machine.layout.push(block);
            let data = &mut machine.blocks[block];
            if let [first, second] = self.edges[data.targets.range()] {
                data.favors_second = second.frequency > first.frequency;
            }
            next = self.choose_successor(profile, machine, block).or_else(|| self.take_ready());
        }
        self.rotate_loops(profile, machine);
        self.align_loops(profile, machine);
    }

    fn weigh_edges<T: Target>(&mut self, profile: &Profile, machine: &MachineFunction<T>) {
        self.nodes.reset(machine.blocks.len(), Node::default());
        self.nodes[MachineBlock::FIRST].is_warm = true;
        let unused =
            Edge { to: MachineBlock::FIRST, frequency: 0.0, is_forward: false, is_cold: false };
        self.edges.resize(machine.targets.len(), unused);
        self.turn = 0;
        for &source in profile.cfg.reverse_postorder() {
            let from = machine.block_of(source);
            if machine.blocks[from].destination != from {
                continue;
            }
            let targets = machine.blocks[from].targets;
            let even_share = profile.frequency(source) / targets.len() as f32;
            let terminator = machine.terminator(from);
            for (index, at) in targets.range().enumerate() {
                let to = machine.targets[at];
                let frequency = profile.edge_frequency(source, index);
                let is_forward = !profile.cfg.is_retreating(source, machine.blocks[to].source);
                let unwinds = index == 1 && matches!(terminator, Kind::Invoke(_));
                let is_cold = !self.nodes[from].is_warm || unwinds || frequency < COLD * even_share;
                self.edges[at] = Edge { to, frequency, is_forward, is_cold };
                let node = &mut self.nodes[to];
                if is_forward {
                    node.add_entry(frequency, is_cold);
                } else if matches!(terminator, Kind::Jump) {
                    let runs =
                        |latch: MachineBlock| profile.frequency(machine.blocks[latch].source);
                    if node.latch.is_none_or(|latch| runs(latch) <= frequency) {
                        node.latch = Some(from);
                    }
                }
            }
        }
    }

    /// Notes that `block` is placed, and gives the successor that should follow it.
    fn choose_successor<T: Target>(
        &mut self,
        profile: &Profile,
        machine: &MachineFunction<T>,
        block: MachineBlock,
    ) -> Option<MachineBlock> {
        let edges = machine.blocks[block].targets.range();
        for at in edges.clone().rev() {
            let Edge { to, frequency, is_forward, is_cold } = self.edges[at];
            let node = &mut self.nodes[to];
            if !is_forward || is_cold && node.is_warm {
                continue;
            }
            node.awaited -= 1;
            node.awaited_frequency -= frequency;
            if node.awaited == 0 && !node.is_placed {
                self.turn += 1;
                let depth = depth_around(profile, machine.blocks[to].source);
                self.ready.push(Ready { is_warm: node.is_warm, depth, turn: self.turn, block: to });
            }
        }
        if edges.len() > 2 {
            return None;
        }
        self.skip_placed();
        let rival = self.ready.peek().map(|ready| (ready.is_warm, ready.depth));
        // A loop's last branch should go back, and fall through to the exit.
        let is_latch = self.edges[edges.clone()].iter().any(|edge| !edge.is_forward);
        let mut best: Option<(f32, MachineBlock)> = None;
        for &Edge { to, frequency, is_forward, .. } in &self.edges[edges] {
            let node = &self.nodes[to];
            let is_due = node.awaited == 0 || frequency >= DOMINANCE * node.awaited_frequency;
            let rank = (node.is_warm, depth_around(profile, machine.blocks[to].source));
            if is_forward
                && !node.is_placed
                && is_due
                && (rival.is_none_or(|rival| rank >= rival) || node.is_warm && is_latch)
                && best
                    .is_none_or(|(most, other)| frequency > most || frequency == most && to < other)
            {
                best = Some((frequency, to));
            }
        }
        best.map(|(_, block)| block)
    }

    fn skip_placed(&mut self) {
        while self.ready.peek().is_some_and(|ready| self.nodes[ready.block].is_placed) {
            self.ready.pop();
        }
    }

    fn take_ready(&mut self) -> Option<MachineBlock> {
        self.skip_placed();
        self.ready.pop().map(|ready| ready.block)
    }

    /// Inner loops end first, so each is in its final shape when the one around it has its turn.
    fn rotate_loops<T: Target>(&mut self, profile: &Profile, machine: &mut MachineFunction<T>) {
        // Moving the blocks in between is linear for each loop, but loops nest.
        let mut budget = MAX_ROTATED * machine.layout.len();
        for end in 1..machine.layout.len() {
            let latch = machine.layout[end];
            let &[header] = machine.targets_of(latch) else { continue };
            let node = self.nodes[header];
            let start = node.place as usize;
            let frequency = profile.frequency(machine.blocks[latch].source);
            if node.latch != Some(latch) || start >= end || frequency <= node.entries {
                continue;
            }
            let mut cuts = (start + 1..=end).rev().take(MAX_ROTATED);
            let Some(cut) = cuts.find(|&cut| is_cheap_cut(profile, machine, cut, header)) else {
                continue;
            };
            let Some(rest) = budget.checked_sub(end - start) else { return };
            budget = rest;
            machine.layout[start..=end].rotate_left(cut - start);
            for place in start..=end {
                self.nodes[machine.layout[place]].place = place as u32;
            }
        }
    }

    /// Marks the targets of the backward branches that most iterations of a hot loop take.
    fn align_loops<T: Target>(&self, profile: &Profile, machine: &mut MachineFunction<T>) {
        for &from in &machine.layout {
            let source = machine.blocks[from].source;
            let edges = &self.edges[machine.blocks[from].targets.range()];
            let Some(header) = profile.loops.header(source).filter(|_| edges.len() <= 2) else {
                continue;
            };
            for &Edge { to, .. } in edges {
                let target = machine.blocks[to].source;
                let is_backward = self.nodes[to].place <= self.nodes[from].place;
                if is_backward && profile.loops.header(target) == Some(header) {
                    let frequency = profile.frequency(source).min(profile.frequency(target));
                    machine.blocks[to].is_aligned |=
                        frequency >= HOT.max(USUAL * profile.frequency(header));
                }
            }
        }
    }
}

impl Node {
    /// Counts a forward edge. A warm block does not wait for cold edges.
    fn add_entry(&mut self, frequency: f32, is_cold: bool) {
        self.entries += frequency;
        if !is_cold && !self.is_warm {
            self.is_warm = true;
            self.awaited = 0;
            self.awaited_frequency = 0.0;
        }
        if !is_cold || !self.is_warm {
            self.awaited += 1;
            self.awaited_frequency += frequency;
        }
    }
}

#[inline]
fn depth_around(profile: &Profile, block: Block) -> u32 {
    profile.loops.depth(block) - u32::from(profile.loops.header(block) == Some(block))
}

/// Whether the loop of `header` loses nothing if the block at `place` no longer follows the one before:
/// that does not lead to it, or else leaves the loop by its other edge.
fn is_cheap_cut<T: Target>(
    profile: &Profile,
    machine: &MachineFunction<T>,
    place: usize,
    header: MachineBlock,
) -> bool {
    let [before, block] = [machine.layout[place - 1], machine.layout[place]];
    let source = |block: MachineBlock| machine.blocks[block].source;
    let depth = profile.loops.depth(source(header));
    match *machine.targets_of(before) {
        [first, second] if first == block || second == block => {
            let other = if first == block { second } else { first };
            depth_around(profile, source(other)) < depth
        }
        [only] => only != block,
        _ => true,
    }
}

//! The order in which the allocator walks the blocks, their loops, and how often each runs.
//!
//! Each block comes after its dominators, and the blocks of a loop lie together. A loop is the
//! stretch that an edge goes back over, grown until loops nest, so irreducible ones need no care.
//! A block's entry and each of its ops have a position along this order.

use regalloc2::Block;

use crate::Target;
use crate::machine::{Kind, MachineFunction};

/// The frequency of the entry block.
const ONCE: u32 = 1 << 10;
const HOTTEST: u32 = 1 << 26;
/// How often a loop is taken to repeat.
const TRIPS: u32 = 8;

/// The odds that a branch goes to a block.
#[derive(Clone, Copy, PartialEq)]
enum Odds {
    /// It is marked so, or all ways from it stop the program.
    Cold = 1,
    /// It makes a call, as the slow path of a test tends to.
    Lukewarm = 128,
    Warm = 256,
}

#[derive(Clone, Copy)]
pub(super) struct Stop {
    pub block: Block,
    /// The position of its entry. Those of its ops follow.
    pub start: u32,
    pub end: u32,
    pub frequency: u32,
    /// The innermost loop. Loop 0 is the whole function.
    pub nest: u32,
    odds: Odds,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Loop {
    /// The ranks of its first and last blocks.
    pub header: u32,
    pub last: u32,
    pub start: u32,
    pub end: u32,
    pub parent: u32,
    pub depth: u32,
    exits: u32,
}

#[derive(Clone, Copy, Default)]
struct Node {
    /// When the search came to it and left it, counted from 1.
    entered: u32,
    left: u32,
    /// The header of the innermost cycle around it, or else the entry.
    header: u32,
    /// Itself, or a header further out.
    leader: u32,
    /// The blocks that it heads, with itself; later the next free rank among them.
    span: u32,
}

#[derive(Default)]
pub(super) struct Order {
    /// By rank.
    pub stops: Vec<Stop>,
    pub loops: Vec<Loop>,
    ranks: Vec<u32>,
    nodes: Vec<Node>,
    postorder: Vec<Block>,
    stack: Vec<(Block, usize)>,
}

impl Order {
    pub fn compute<T: Target>(&mut self, machine: &MachineFunction<T>) {
        self.search(machine);
        self.find_cycles(machine);
        self.place(machine);
        self.find_loops(machine);
        self.estimate_frequencies(machine);
    }

    #[inline]
    pub fn rank(&self, block: Block) -> usize {
        self.ranks[block.index()] as usize
    }

    #[inline]
    pub fn stop(&self, block: Block) -> &Stop {
        &self.stops[self.rank(block)]
    }

    fn search<T: Target>(&mut self, machine: &MachineFunction<T>) {
        self.nodes.clear();
        let node = |leader| Node { leader, span: 1, ..Node::default() };
        self.nodes.extend((0..machine.blocks.len() as u32).map(node));
        self.postorder.clear();
        let (entry, mut time) = (Block::new(0), 1);
        self.nodes[0].entered = time;
        self.stack.push((entry, machine.successors(entry).len()));
        while let Some((block, remaining)) = self.stack.last_mut() {
            time += 1;
            if *remaining == 0 {
                self.nodes[block.index()].left = time;
                self.postorder.push(*block);
                self.stack.pop();
                continue;
            }
            *remaining -= 1;
            let next = machine.successors(*block)[*remaining];
            if self.nodes[next.index()].entered == 0 {
                self.nodes[next.index()].entered = time;
                self.stack.push((next, machine.successors(next).len()));
            }
        }
    }

    /// Gives each block to the nearest ancestor in the search that it leads back to.
    fn find_cycles<T: Target>(&mut self, machine: &MachineFunction<T>) {
        let nodes = &mut self.nodes;
        for &header in self.postorder.iter().filter(|&&at| machine.predecessors(at).len() > 1) {
            let Node { entered, left, .. } = nodes[header.index()];
            self.stack.push((header, 0));
            while let Some((block, _)) = self.stack.pop() {
                for source in machine.predecessors(block) {
                    if !(entered..left).contains(&nodes[source.index()].entered) {
                        continue;
                    }
                    let member = leader(nodes, source.index());
                    if member != header.index() {
                        nodes[member].header = header.raw_u32();
                        nodes[member].leader = header.raw_u32();
                        nodes[header.index()].span += nodes[member].span;
                        self.stack.push((Block::new(member), 0));
                    }
                }
            }
        }
    }

    fn place<T: Target>(&mut self, machine: &MachineFunction<T>) {
        let entry = Stop {
            block: Block::new(0),
            start: 0,
            end: 0,
            frequency: 0,
            nest: 0,
            odds: Odds::Warm,
        };
        self.stops.clear();
        self.stops.resize(self.nodes.len(), entry);
        self.ranks.clear();
        self.ranks.resize(self.nodes.len(), 0);
        self.nodes[0].span = 1;
        for &block in self.postorder.iter().rev().skip(1) {
            let Node { header, span, .. } = self.nodes[block.index()];
            let rank = self.nodes[header as usize].span;
            self.nodes[header as usize].span += span;
            self.nodes[block.index()].span = rank + 1;
            self.ranks[block.index()] = rank;
            self.stops[rank as usize].block = block;
        }
        let mut position = 0;
        for stop in &mut self.stops {
            stop.start = position;
            position += 1 + machine.blocks[stop.block.index()].ops.len() as u32;
            stop.end = position;
        }
    }

    fn find_loops<T: Target>(&mut self, machine: &MachineFunction<T>) {
        self.loops.clear();
        for (rank, stop) in self.stops.iter().enumerate().rev() {
            let sources = machine.predecessors(stop.block).iter().map(|&source| self.rank(source));
            let latch = if rank == 0 { Some(self.stops.len() - 1) } else { sources.max() };
            let Some(mut last) = latch.filter(|&last| last >= rank) else { continue };
            while let Some((_, end)) =
                self.stack.pop_if(|(inner, _)| self.ranks[inner.index()] as usize <= last)
            {
                last = last.max(end);
            }
            self.stack.push((stop.block, last));
            let (start, end) = (stop.start, self.stops[last].end);
            let (header, last) = (rank as u32, last as u32);
            self.loops.push(Loop { header, last, start, end, ..Loop::default() });
        }
        self.stack.clear();
        self.loops.reverse();
        let (mut nest, mut next) = (0, 1);
        for (rank, stop) in (0..).zip(&mut self.stops) {
            while self.loops[nest].last < rank {
                nest = self.loops[nest].parent as usize;
            }
            if self.loops.get(next).is_some_and(|next| next.header == rank) {
                self.loops[next].parent = nest as u32;
                self.loops[next].depth = self.loops[nest].depth + 1;
                (nest, next) = (next, next + 1);
            }
            stop.nest = nest as u32;
        }
    }

    /// A branch shares its frequency among its targets, and a loop that of its entry among its exits.
    fn estimate_frequencies<T: Target>(&mut self, machine: &MachineFunction<T>) {
        for rank in (0..self.stops.len()).rev() {
            let Stop { block, nest, .. } = self.stops[rank];
            let last = self.loops[nest as usize].last as usize;
            let successors = machine.successors(block);
            let mut is_cold = !successors.is_empty()
                || matches!(machine.terminator(block), Kind::Unreachable { .. });
            for &target in successors {
                let (rank, is_target_cold) =
                    (self.rank(target), self.stop(target).odds == Odds::Cold);
                is_cold &= is_target_cold;
                self.loops[nest as usize].exits += u32::from(rank > last && !is_target_cold);
            }
            self.stops[rank].odds = if is_cold || machine.blocks[block.index()].is_unlikely {
                Odds::Cold
            } else if machine.effects[machine.ops_of(block)].iter().any(|effect| effect.is_call) {
                Odds::Lukewarm
            } else {
                Odds::Warm
            };
        }
        self.stops[0].frequency = ONCE;
        for rank in 0..self.stops.len() {
            let Stop { block, nest, frequency, .. } = self.stops[rank];
            let nest = self.loops[nest as usize];
            let ceiling = self.stops[nest.header as usize].frequency;
            let frequency = match rank > 0 && nest.header as usize == rank {
                true => frequency.max(1).saturating_mul(TRIPS).min(HOTTEST),
                false => frequency.clamp(1, ceiling),
            };
            self.stops[rank].frequency = frequency;
            self.share(machine.successors(block), rank, nest);
        }
    }

    #[inline]
    fn share(&mut self, targets: &[Block], rank: usize, nest: Loop) {
        let odds = |stop: &Stop| match stop.odds {
            Odds::Lukewarm | Odds::Warm if stop.start >= nest.end => 0,
            odds => odds as u64,
        };
        let total: u64 = targets.iter().map(|&target| odds(self.stop(target))).sum();
        let frequency = self.stops[rank].frequency;
        for &target in targets {
            let share = match odds(self.stop(target)) {
                0 => self.stops[nest.header as usize].frequency / TRIPS / nest.exits,
                _ if targets.len() == 1 => frequency,
                odds => (u64::from(frequency) * odds / total) as u32,
            };
            let target = self.rank(target);
            if target > rank {
                self.stops[target].frequency = self.stops[target].frequency.saturating_add(share);
            }
        }
    }
}

fn leader(nodes: &mut [Node], mut index: usize) -> usize {
    while nodes[index].leader as usize != index {
        nodes[index].leader = nodes[nodes[index].leader as usize].leader;
        index = nodes[index].leader as usize;
    }
    index
}

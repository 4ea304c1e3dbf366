//! The order in which the allocator walks the blocks, their loops, and how often each runs.
//!
//! Each block comes after its dominators, and the blocks of a loop lie together. A loop is the
//! stretch that an edge goes back over, grown until loops nest, so irreducible ones need no care.
//! A block's entry and each of its ops have a position along this order.

use std::ops::Index;

use legato_mir::Id;

use crate::{Block, Function, OpKind};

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
pub(crate) struct OrderedBlock {
    pub id: Block,
    /// The position of its entry. Those of its ops follow.
    pub start: u32,
    pub end: u32,
    pub frequency: u32,
    /// The innermost loop. Loop 0 is the whole function.
    pub innermost_loop: u32,
    odds: Odds,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Loop {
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
pub(crate) struct Order {
    /// By rank.
    pub blocks: Vec<OrderedBlock>,
    pub loops: Vec<Loop>,
    ranks: Vec<u32>,
    nodes: Vec<Node>,
    postorder: Vec<Block>,
    stack: Vec<(Block, usize)>,
}

impl Index<Block> for Order {
    type Output = OrderedBlock;

    #[inline]
    fn index(&self, block: Block) -> &OrderedBlock {
        &self.blocks[self.rank(block)]
    }
}

impl Order {
    pub fn compute(&mut self, func: &Function) {
        self.search(func);
        self.find_cycles(func);
        self.place(func);
        self.find_loops(func);
        self.estimate_frequencies(func);
    }

    #[inline]
    pub fn rank(&self, block: Block) -> usize {
        self.ranks[block.index()] as usize
    }

    #[inline]
    pub fn loop_of(&self, block: &OrderedBlock) -> &Loop {
        &self.loops[block.innermost_loop as usize]
    }

    pub fn position_count(&self) -> usize {
        self.loops[0].end as usize
    }

    fn search(&mut self, func: &Function) {
        self.nodes.clear();
        let node = |leader| Node { leader, span: 1, ..Node::default() };
        self.nodes.extend((0..func.blocks.len() as u32).map(node));
        self.postorder.clear();
        let (entry, mut time) = (Block::new(0), 1);
        self.nodes[0].entered = time;
        self.stack.push((entry, func.successors(entry).len()));
        while let Some((block, remaining)) = self.stack.last_mut() {
            time += 1;
            if *remaining == 0 {
                self.nodes[block.index()].left = time;
                self.postorder.push(*block);
                self.stack.pop();
                continue;
            }
            *remaining -= 1;
            let next = func.successors(*block)[*remaining];
            if self.nodes[next.index()].entered == 0 {
                self.nodes[next.index()].entered = time;
                self.stack.push((next, func.successors(next).len()));
            }
        }
    }

    /// Gives each block to the nearest ancestor in the search that it leads back to.
    fn find_cycles(&mut self, func: &Function) {
        let nodes = &mut self.nodes;
        for &header in self.postorder.iter().filter(|&&at| func.predecessors(at).len() > 1) {
            let Node { entered, left, .. } = nodes[header.index()];
            self.stack.push((header, 0));
            while let Some((block, _)) = self.stack.pop() {
                for source in func.predecessors(block) {
                    if !(entered..left).contains(&nodes[source.index()].entered) {
                        continue;
                    }
                    let member = leader(nodes, source.index());
                    if member != header.index() {
                        nodes[member].header = header.index() as u32;
                        nodes[member].leader = header.index() as u32;
                        nodes[header.index()].span += nodes[member].span;
                        self.stack.push((Block::new(member), 0));
                    }
                }
            }
        }
    }

    fn place(&mut self, func: &Function) {
        let entry = OrderedBlock {
            id: Block::new(0),
            start: 0,
            end: 0,
            frequency: 0,
            innermost_loop: 0,
            odds: Odds::Warm,
        };
        self.blocks.clear();
        self.blocks.resize(self.nodes.len(), entry);
        self.ranks.clear();
        self.ranks.resize(self.nodes.len(), 0);
        self.nodes[0].span = 1;
        for &block in self.postorder.iter().rev().skip(1) {
            let Node { header, span, .. } = self.nodes[block.index()];
            let rank = self.nodes[header as usize].span;
            self.nodes[header as usize].span += span;
            self.nodes[block.index()].span = rank + 1;
            self.ranks[block.index()] = rank;
            self.blocks[rank as usize].id = block;
        }
        let mut position = 0;
        for stop in &mut self.blocks {
            stop.start = position;
            position += 1 + func.ops_of(stop.id).len() as u32;
            stop.end = position;
        }
    }

    fn find_loops(&mut self, func: &Function) {
        self.loops.clear();
        for (rank, stop) in self.blocks.iter().enumerate().rev() {
            let sources = func.predecessors(stop.id).iter().map(|&source| self.rank(source));
            let latch = if rank == 0 { Some(self.blocks.len() - 1) } else { sources.max() };
            let Some(mut last) = latch.filter(|&last| last >= rank) else { continue };
            while let Some((_, end)) =
                self.stack.pop_if(|(inner, _)| self.ranks[inner.index()] as usize <= last)
            {
                last = last.max(end);
            }
            self.stack.push((stop.id, last));
            let (start, end) = (stop.start, self.blocks[last].end);
            let (header, last) = (rank as u32, last as u32);
            self.loops.push(Loop { header, last, start, end, ..Loop::default() });
        }
        self.stack.clear();
        self.loops.reverse();
        let (mut nest, mut next) = (0, 1);
        for (rank, stop) in (0..).zip(&mut self.blocks) {
            while self.loops[nest].last < rank {
                nest = self.loops[nest].parent as usize;
            }
            if self.loops.get(next).is_some_and(|next| next.header == rank) {
                self.loops[next].parent = nest as u32;
                self.loops[next].depth = self.loops[nest].depth + 1;
                (nest, next) = (next, next + 1);
            }
            stop.innermost_loop = nest as u32;
        }
    }

    /// A branch shares its frequency among its targets, and a loop that of its entry among its exits.
    fn estimate_frequencies(&mut self, func: &Function) {
        for rank in (0..self.blocks.len()).rev() {
            let OrderedBlock { id: block, innermost_loop: nest, .. } = self.blocks[rank];
            let last = self.loops[nest as usize].last as usize;
            let successors = func.successors(block);
            let mut is_cold =
                !successors.is_empty() || func.terminator(block) == OpKind::Unreachable;
            for &target in successors {
                let (rank, is_target_cold) = (self.rank(target), self[target].odds == Odds::Cold);
                is_cold &= is_target_cold;
                self.loops[nest as usize].exits += u32::from(rank > last && !is_target_cold);
            }
            self.blocks[rank].odds = if is_cold || func.blocks[block].is_unlikely {
                Odds::Cold
            } else if func.ops[func.ops_of(block)].iter().any(|op| op.kind == OpKind::Call) {
                Odds::Lukewarm
            } else {
                Odds::Warm
            };
        }
        self.blocks[0].frequency = ONCE;
        for rank in 0..self.blocks.len() {
            let OrderedBlock { id: block, innermost_loop: nest, frequency, .. } = self.blocks[rank];
            let nest = self.loops[nest as usize];
            let ceiling = self.blocks[nest.header as usize].frequency;
            let frequency = match rank > 0 && nest.header as usize == rank {
                true => frequency.max(1).saturating_mul(TRIPS).min(HOTTEST),
                false => frequency.clamp(1, ceiling),
            };
            self.blocks[rank].frequency = frequency;
            self.share(func.successors(block), rank, nest);
        }
    }

    #[inline]
    fn share(&mut self, targets: &[Block], rank: usize, nest: Loop) {
        let odds = |stop: &OrderedBlock| match stop.odds {
            Odds::Lukewarm | Odds::Warm if stop.start >= nest.end => 0,
            odds => odds as u64,
        };
        let total: u64 = targets.iter().map(|&target| odds(&self[target])).sum();
        let frequency = self.blocks[rank].frequency;
        for &target in targets {
            let share = match odds(&self[target]) {
                0 => self.blocks[nest.header as usize].frequency / TRIPS / nest.exits,
                _ if targets.len() == 1 => frequency,
                odds => (u64::from(frequency) * odds / total) as u32,
            };
            let target = self.rank(target);
            if target > rank {
                self.blocks[target].frequency = self.blocks[target].frequency.saturating_add(share);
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

//! Follows changes of *objects*, which are variables or slots, through the control flow.
//!
//! An object is cut into *atoms* wherever a change begins or ends. An atom has a content at the start of
//! a block if all edges agree on one. That is solved for one atom after another, over the blocks from
//! its first change to the last that cares, in reverse postorder. Most variables have a small scope, so
//! this is far less than all variables times all blocks.

use std::iter::successors;
use std::ops::Range;

use super::ValueId;
use crate::cfg::Cfg;
use crate::{Block, Function, Id, IdVec, Inst};

/// Nothing is known of an object that would have more atoms.
const MAX_ATOMS: usize = 1024;
/// So many edges are looked at in any function, and so many more for each instruction. Past that, no
/// content reaches beyond its own block.
const MIN_BUDGET: usize = 1 << 22;
const BUDGET_PER_INSTRUCTION: usize = 256;

/// A place between two instructions. It stays when they are erased, but not when they move.
#[derive(Clone, Copy, Debug)]
pub struct Anchor {
    block: Block,
    /// `None` at the start of the block.
    previous: Option<Inst>,
}

impl Anchor {
    pub fn start(block: Block) -> Anchor {
        Anchor { block, previous: None }
    }

    /// The end of what `block` has so far.
    pub fn end(func: &Function, block: Block) -> Anchor {
        Anchor { block, previous: func.last_inst(block) }
    }

    pub fn before(func: &Function, inst: Inst) -> Anchor {
        Anchor { previous: func.prev_inst(inst), ..Anchor::after(func, inst) }
    }

    pub fn after(func: &Function, inst: Inst) -> Anchor {
        Anchor::after_erased(func.block_of(inst).expect("it is not erased"), inst)
    }

    /// The place that `inst` has had in `block`.
    pub fn after_erased(block: Block, inst: Inst) -> Anchor {
        Anchor { block, previous: Some(inst) }
    }
}

/// An object has the bytes of `value`, from its offset `origin` up to `end`. Any others are not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Content {
    pub value: ValueId,
    pub origin: u32,
    pub end: u32,
}

/// From some place on, these bytes of an object have this content, or one that is not known. Of several
/// changes at one place, the last in their list counts.
#[derive(Clone, Debug)]
pub struct Change<Object> {
    pub at: Anchor,
    pub object: Object,
    pub bytes: Range<u32>,
    pub content: Option<Content>,
}

impl<Object> Change<Object> {
    pub fn unknown(at: Anchor, object: Object, bytes: Range<u32>) -> Self {
        Change { at, object, bytes, content: None }
    }
}

/// A change of one atom.
#[derive(Clone, Copy)]
struct Event {
    /// Counts the starts of blocks and the instructions, in reverse postorder.
    time: u32,
    /// The place of its block in that order.
    rank: u32,
    atom: u32,
    content: Option<Content>,
}

/// The contents of all objects at one place, which moves through the function in reverse postorder.
pub(super) struct Flow<Object> {
    /// Where each atom starts. The last of an object only marks the end of the one before it.
    cuts: Vec<u32>,
    atoms: IdVec<Object, Range<u32>>,
    /// In order of time.
    events: Vec<Event>,
    /// For each block by its rank, the atoms that have a content at its start.
    entering: Vec<Vec<(u32, Content)>>,
    /// Each atom's content, and the block in which that holds.
    contents: Vec<(Option<Content>, u32)>,
    rank: u32,
    time: u32,
    next_event: usize,
}

impl<Object: Id + Ord> Flow<Object> {
    /// `last_ranks` has for each object the place in reverse postorder after which it does not matter.
    pub fn new(
        func: &Function,
        cfg: &Cfg,
        changes: &[Change<Object>],
        last_ranks: &IdVec<Object, u32>,
    ) -> Self {
        let mut flow = Flow {
            cuts: Vec::new(),
            atoms: IdVec::filled(last_ranks.len(), 0..0),
            events: Vec::with_capacity(changes.len()),
            entering: vec![Vec::new(); cfg.reverse_postorder().len()],
            contents: Vec::new(),
            rank: 0,
            time: 0,
            next_event: 0,
        };
        flow.cut_objects(changes);
        flow.contents.resize(flow.cuts.len(), (None, 0));
        flow.add_events(func, cfg, changes);
        flow.solve(func, cfg, last_ranks);
        flow
    }

    fn cut_objects(&mut self, changes: &[Change<Object>]) {
        let mut ranges: Vec<_> =
            changes.iter().map(|it| (it.object, it.bytes.start, it.bytes.end)).collect();
        ranges.sort_unstable();
        ranges.dedup();
        let mut cuts = Vec::new();
        for ranges in ranges.chunk_by(|first, second| first.0 == second.0) {
            cuts.clear();
            cuts.extend(ranges.iter().flat_map(|&(_, start, end)| [start, end]));
            cuts.sort_unstable();
            cuts.dedup();
            if cuts.len() <= MAX_ATOMS {
                let first = self.cuts.len() as u32;
                self.cuts.extend(&cuts);
                self.atoms[ranges[0].0] = first..self.cuts.len() as u32 - 1;
            }
        }
    }

    fn add_events(&mut self, func: &Function, cfg: &Cfg, changes: &[Change<Object>]) {
        let mut block_times = IdVec::filled(func.block_count(), None);
        let mut inst_times = IdVec::filled(func.inst_count(), None);
        let mut time = 0;
        for (&block, rank) in cfg.reverse_postorder().iter().zip(0..) {
            time += 1;
            block_times[block] = Some((time, rank));
            for inst in func.insts(block) {
                time += 1;
                inst_times[inst] = Some((time, rank));
            }
        }
        for &Change { at, object, ref bytes, content } in changes {
            let Some(start) = block_times[at.block] else { continue };
            // An erased instruction remembers which came before it.
            let earlier = || successors(at.previous, |&inst| func.prev_inst(inst));
            let place = earlier().find_map(|inst| inst_times[inst]).unwrap_or(start);
            for inst in earlier() {
                if inst_times[inst].is_some() {
                    break;
                }
                inst_times[inst] = Some(place);
            }
            let (time, rank) = place;
            for atom in self.atoms_over(object, bytes.clone()) {
                self.events.push(Event { time, rank, atom, content });
            }
        }
        self.events.sort_by_key(|event| event.time);
    }

    fn solve(&mut self, func: &Function, cfg: &Cfg, last_ranks: &IdVec<Object, u32>) {
        let mut solver = Solver::new(func, cfg);
        let mut by_atom = self.events.clone();
        by_atom.sort_by_key(|event| event.atom);
        let mut chunks = by_atom.chunk_by(|first, second| first.atom == second.atom).peekable();
        for (object, atoms) in self.atoms.enumerate() {
            while let Some(events) = chunks.next_if(|events| atoms.contains(&events[0].atom)) {
                let Some(ranks) = solver.solve(events, last_ranks[object]) else { continue };
                for rank in ranks {
                    if let Some(content) = solver.at_start[rank] {
                        self.entering[rank].push((events[0].atom, content));
                    }
                }
            }
        }
    }

    /// The atoms of `object` that have any of these bytes.
    #[inline]
    fn atoms_over(&self, object: Object, bytes: Range<u32>) -> Range<u32> {
        let Range { start, end } = self.atoms[object];
        if start == end {
            return start..end;
        }
        let cuts = &self.cuts[start as usize..=end as usize];
        let before = cuts[1..].partition_point(|&cut| cut <= bytes.start);
        let begun = cuts[..cuts.len() - 1].partition_point(|&cut| cut < bytes.end);
        start + before as u32..start + begun as u32
    }

    /// Moves to the start of the block with this rank, which is the next.
    pub fn enter(&mut self, rank: usize) {
        self.rank = rank as u32;
        for &(atom, content) in &self.entering[rank] {
            self.contents[atom as usize] = (Some(content), self.rank);
        }
        self.step();
    }

    /// Moves past the next instruction, and says whether anything may have changed.
    #[inline]
    pub fn step(&mut self) -> bool {
        self.time += 1;
        let first = self.next_event;
        while let Some(event) = self.events.get(self.next_event).filter(|it| it.time == self.time) {
            self.contents[event.atom as usize] = (event.content, self.rank);
            self.next_event += 1;
        }
        self.next_event > first
    }

    /// Visits the runs among these bytes of `object` that have one known content.
    #[inline]
    pub fn visit(
        &self,
        object: Object,
        bytes: Range<u32>,
        mut visit: impl FnMut(Range<u32>, Content),
    ) {
        let content_of = |atom: usize| {
            let (content, rank) = self.contents[atom];
            content.filter(|_| rank == self.rank)
        };
        let atoms = self.atoms_over(object, bytes.clone());
        let mut atom = atoms.start as usize;
        while atom < atoms.end as usize {
            let start = self.cuts[atom].max(bytes.start);
            let content = content_of(atom);
            atom += 1;
            while atom < atoms.end as usize && content_of(atom) == content {
                atom += 1;
            }
            if let Some(content) = content.filter(|content| start < content.end) {
                visit(start..self.cuts[atom].min(bytes.end).min(content.end), content);
            }
        }
    }
}

/// Finds the content of one atom at the start of each block. Blocks go by their ranks.
struct Solver {
    /// The predecessors of each block, in rising order.
    sources: Vec<Range<usize>>,
    edges: Vec<usize>,
    at_start: Vec<Option<Content>>,
    at_end: Vec<Option<Content>>,
    budget: usize,
}

impl Solver {
    fn new(func: &Function, cfg: &Cfg) -> Solver {
        let order = cfg.reverse_postorder();
        let rank_of = |&block: &Block| order.len() - 1 - cfg.postorder_number(block) as usize;
        let mut sources = Vec::with_capacity(order.len());
        let mut edges = Vec::new();
        for &block in order {
            let start = edges.len();
            let reached = cfg.predecessors(block).iter().filter(|&&it| cfg.is_reachable(it));
            edges.extend(reached.map(rank_of));
            edges[start..].sort_unstable();
            sources.push(start..edges.len());
        }
        Solver {
            sources,
            edges,
            at_start: vec![None; order.len()],
            at_end: vec![None; order.len()],
            budget: MIN_BUDGET + BUDGET_PER_INSTRUCTION * func.inst_count(),
        }
    }

    /// Gives the ranks for which `at_start` is filled in. `None` past the budget.
    fn solve(&mut self, events: &[Event], last_rank: u32) -> Option<Range<usize>> {
        let first = events[0].rank as usize;
        let mut end = last_rank as usize + 1;
        let mut is_first_round = true;
        loop {
            let mut has_back_edges = false;
            let mut has_changed = is_first_round;
            let mut events = events.iter().peekable();
            let mut rank = first;
            while rank < end {
                let sources = &self.edges[self.sources[rank].clone()];
                self.budget = self.budget.checked_sub(1)?;
                let mut content = match sources.first() {
                    Some(&source) if source >= first && rank > first => self.at_end[source],
                    _ => None,
                };
                if content.is_some() && sources.len() > 1 {
                    self.budget = self.budget.checked_sub(sources.len())?;
                    // A back edge is trusted until it has been seen, so all of its loop must be.
                    let is_seen = |&&source: &&usize| source < rank || !is_first_round;
                    let latest = sources[sources.len() - 1];
                    if sources
                        .iter()
                        .filter(is_seen)
                        .any(|&it| it >= end || self.at_end[it] != content)
                    {
                        content = None;
                    } else if latest >= rank {
                        has_back_edges = true;
                        end = end.max(latest + 1);
                    }
                }
                self.at_start[rank] = content;
                while let Some(event) = events.next_if(|event| event.rank as usize == rank) {
                    content = event.content;
                }
                has_changed |= std::mem::replace(&mut self.at_end[rank], content) != content;
                rank += 1;
            }
            if !has_back_edges || !has_changed {
                return Some(first..end.min(last_rank as usize + 1));
            }
            is_first_round = false;
        }
    }
}

//! Follows changes of *objects*, which are variables or areas of memory, through the control flow.
//!
//! An object is cut into *atoms* wherever a change begins or ends. An atom has a content at the start of
//! a block if all edges agree on one, which the [`Solver`] finds out.

use std::cell::Cell;
use std::iter::successors;
use std::ops::Range;

use foldhash::{HashMap, HashMapExt};

use super::ValueId;
use super::solver::Solver;
use crate::cfg::Cfg;
use crate::{Block, Function, Id, IdVec, Inst, id};

/// Nothing is known of an object that would have more atoms.
const MAX_ATOMS: usize = 1024;
/// Nor of one whose changes cover more than so many on average.
const MAX_ATOMS_PER_CHANGE: usize = 32;

/// A place between two instructions. It stays when they are erased, but not when they move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

id!(
    /// Equal contents have one number.
    pub ContentId, "content."
);

/// A change of one atom.
#[derive(Clone, Copy)]
struct Event {
    /// Counts the starts of blocks and the instructions, in reverse postorder.
    time: u32,
    /// The place of its block in that order.
    rank: u32,
    atom: u32,
    content: Option<ContentId>,
}

/// The contents of all objects at one place, which moves through the function in reverse postorder.
pub(super) struct Flow<Object> {
    pub contents: IdVec<ContentId, Content>,
    /// Where each atom starts. The last of an object only marks the end of the one before it.
    cuts: Vec<u32>,
    atoms: IdVec<Object, Range<u32>>,
    /// In order of time.
    events: Vec<Event>,
    /// The atoms that have a content at the start of a block, as a list for each rank.
    first_entering: Vec<u32>,
    entering: Vec<Entering>,
    /// Each atom's content, and the rank of the block in which that holds.
    current: Vec<(Option<ContentId>, u32)>,
    rank: u32,
    time: u32,
    next_event: usize,
    /// How many atoms [`Flow::visit`] has looked at.
    pub visited: Cell<usize>,
}

#[derive(Clone, Copy)]
struct Entering {
    atom: u32,
    content: ContentId,
    /// The index of the next in the list. One that is out of range ends it.
    next: u32,
}

/// Some atoms in a row that have one content.
pub(super) struct Run {
    pub first_atom: usize,
    pub bytes: Range<u32>,
    pub content: ContentId,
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
            contents: IdVec::with_capacity(changes.len()),
            cuts: Vec::with_capacity(2 * last_ranks.len()),
            atoms: IdVec::filled(last_ranks.len(), 0..0),
            events: Vec::with_capacity(changes.len()),
            first_entering: vec![u32::MAX; cfg.reverse_postorder().len()],
            entering: Vec::new(),
            current: Vec::new(),
            rank: 0,
            time: 0,
            next_event: 0,
            visited: Cell::new(0),
        };
        flow.cut_objects(changes);
        if flow.atoms.iter().any(|atoms| atoms.len() > MAX_ATOMS_PER_CHANGE) {
            flow.drop_costly_objects(changes);
        }
        flow.current = vec![(None, 0); flow.cuts.len()];
        flow.add_events(func, cfg, changes);
        if flow.first_entering.len() > 1 {
            flow.solve(func, cfg, last_ranks);
        }
        flow
    }

    /// One more than the highest number of an atom.
    pub fn atom_count(&self) -> usize {
        self.cuts.len()
    }

    fn cut_objects(&mut self, changes: &[Change<Object>]) {
        // Most objects always change as a whole.
        let mut first_ranges = IdVec::filled(self.atoms.len(), None);
        let mut others = Vec::new();
        for Change { object, bytes, .. } in changes {
            if first_ranges[*object].get_or_insert(bytes) != &bytes {
                others.extend([(*object, bytes.start), (*object, bytes.end)]);
            }
        }
        others.sort_unstable();
        others.dedup();
        let mut others = others.into_iter().peekable();
        let mut cuts = Vec::new();
        for (object, &bytes) in first_ranges.enumerate() {
            let Some(bytes) = bytes else { continue };
            cuts.clear();
            cuts.extend([bytes.start, bytes.end]);
            while let Some((_, cut)) = others.next_if(|&(other, _)| other == object) {
                cuts.push(cut);
            }
            if cuts.len() > 2 {
                cuts.sort_unstable();
                cuts.dedup();
            }
            if cuts.len() <= MAX_ATOMS {
                let first = self.cuts.len() as u32;
                self.cuts.extend_from_slice(&cuts);
                self.atoms[object] = first..self.cuts.len() as u32 - 1;
            }
        }
    }

    #[cold]
    fn drop_costly_objects(&mut self, changes: &[Change<Object>]) {
        let mut covered = IdVec::filled(self.atoms.len(), 0);
        let mut allowed = IdVec::filled(self.atoms.len(), 0);
        for &Change { object, ref bytes, .. } in changes {
            covered[object] += self.atoms_over(object, bytes.clone()).len();
            allowed[object] += MAX_ATOMS_PER_CHANGE;
        }
        for object in covered.ids().filter(|&object| covered[object] > allowed[object]) {
            self.atoms[object] = 0..0;
        }
    }

    fn add_events(&mut self, func: &Function, cfg: &Cfg, changes: &[Change<Object>]) {
        // No time is zero.
        let mut block_times = IdVec::filled(func.block_count(), 0);
        let mut inst_times = IdVec::filled(func.inst_count(), 0);
        let mut time = 0;
        let mut ranks = Vec::with_capacity(func.inst_count() + func.block_count() + 1);
        ranks.push(0);
        for (&block, rank) in cfg.reverse_postorder().iter().zip(0..) {
            time += 1;
            block_times[block] = time;
            for inst in func.insts(block) {
                time += 1;
                inst_times[inst] = time;
            }
            ranks.resize(time as usize + 1, rank);
        }
        let mut known = HashMap::with_capacity(changes.len());
        for &Change { at, object, ref bytes, content } in changes {
            let start @ 1.. = block_times[at.block] else { continue };
            // An erased instruction remembers which came before it.
            let earlier = || successors(at.previous, |&inst| func.prev_inst(inst));
            let time =
                earlier().map(|inst| inst_times[inst]).find(|&time| time != 0).unwrap_or(start);
            for inst in earlier() {
                if inst_times[inst] != 0 {
                    break;
                }
                inst_times[inst] = time;
            }
            let content =
                content.map(|it| *known.entry(it).or_insert_with(|| self.contents.push(it)));
            for atom in self.atoms_over(object, bytes.clone()) {
                self.events.push(Event { time, rank: ranks[time as usize], atom, content });
            }
        }
        self.events.sort_by_key(|event| event.time);
    }

    fn solve(&mut self, func: &Function, cfg: &Cfg, last_ranks: &IdVec<Object, u32>) {
        // The events of each atom form a list, in order of time.
        let mut first_events = vec![u32::MAX; self.cuts.len()];
        let mut next_events = vec![u32::MAX; self.events.len()];
        for (index, event) in self.events.iter().enumerate().rev() {
            next_events[index] =
                std::mem::replace(&mut first_events[event.atom as usize], index as u32);
        }
        let mut solver = Solver::new(func, cfg);
        let mut changes = Vec::new();
        for (object, atoms) in self.atoms.enumerate() {
            for atom in atoms.clone() {
                changes.clear();
                let mut index = first_events[atom as usize] as usize;
                while let Some(event) = self.events.get(index) {
                    changes.push((event.rank, event.content));
                    index = next_events[index] as usize;
                }
                for rank in solver.solve(&changes, last_ranks[object]).unwrap_or_default() {
                    if let Some(content) = solver.at_start(rank) {
                        let next = std::mem::replace(
                            &mut self.first_entering[rank],
                            self.entering.len() as u32,
                        );
                        self.entering.push(Entering { atom, content, next });
                    }
                }
            }
        }
    }

    /// The atoms of `object` that have any of these bytes, or its only one.
    #[inline]
    fn atoms_over(&self, object: Object, bytes: Range<u32>) -> Range<u32> {
        let Range { start, end } = self.atoms[object];
        if end - start <= 1 {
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
        let mut index = self.first_entering[rank];
        while let Some(&Entering { atom, content, next }) = self.entering.get(index as usize) {
            self.current[atom as usize] = (Some(content), self.rank);
            index = next;
        }
        self.step();
    }

    /// Moves past the next instruction, and says whether anything may have changed.
    #[inline]
    pub fn step(&mut self) -> bool {
        self.time += 1;
        let first = self.next_event;
        while let Some(event) = self.events.get(self.next_event).filter(|it| it.time == self.time) {
            self.current[event.atom as usize] = (event.content, self.rank);
            self.next_event += 1;
        }
        self.next_event > first
    }

    /// The atom of an object that has just one.
    #[inline]
    pub fn only_atom(&self, object: Object) -> Option<u32> {
        let Range { start, end } = self.atoms[object];
        (end - start == 1).then_some(start)
    }

    #[inline(always)]
    pub fn content_of(&self, atom: usize) -> Option<ContentId> {
        let (content, rank) = self.current[atom];
        content.filter(|_| rank == self.rank)
    }

    /// Visits the runs among these bytes of `object` that are known.
    #[inline]
    pub fn visit(&self, object: Object, bytes: Range<u32>, mut visit: impl FnMut(Run)) {
        let atoms = self.atoms_over(object, bytes.clone());
        self.visited.update(|count| count + atoms.len());
        let mut atom = atoms.start as usize;
        while atom < atoms.end as usize {
            let first_atom = atom;
            let content = self.content_of(atom);
            atom += 1;
            while atom < atoms.end as usize && self.content_of(atom) == content {
                atom += 1;
            }
            let Some(content) = content else { continue };
            let start = self.cuts[first_atom].max(bytes.start);
            let end = self.cuts[atom].min(bytes.end).min(self.contents[content].end);
            if start < end {
                visit(Run { first_atom, bytes: start..end, content });
            }
        }
    }
}

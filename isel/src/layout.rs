//! The order of blocks in memory, chosen once allocation has shown which of them have code.
//!
//! Edges are taken from the most to the least frequent, and each joins two chains of blocks where it
//! can, so that it needs no jump. The chains then keep the order of the source, with cold ones last.

use legato_mir::cfg::Profile;
use legato_mir::{Function, Id, Opcode};
use legato_regalloc::Block;

use crate::Target;
use crate::machine::MachineFunction;

/// A jump costs an instruction, and a branch that is taken only some time.
const JUMP_WEIGHT: f32 = 2.5;
/// A chain whose blocks all run less often than this, for each run of the function, goes last.
const COLD: f32 = 1.0 / 1024.0;
/// The start of a loop is aligned if it runs at least this often.
const HOT: f32 = 4.0;

#[derive(Clone, Copy)]
struct Link {
    next: Option<Block>,
    has_previous: bool,
    /// For the first and the last block of a chain, the other of the two.
    other_end: Block,
    place: u32,
}

#[derive(Default)]
pub(crate) struct Layout {
    /// Each block that has code, and whether a hot loop starts there.
    pub order: Vec<(Block, bool)>,
    links: Vec<Link>,
    edges: Vec<(f32, Block, Block)>,
}

impl Layout {
    /// `destinations` has, for each block, itself or the one that it only leads to.
    pub fn arrange<T: Target>(
        &mut self,
        func: &Function,
        machine: &MachineFunction<T>,
        destinations: &[Block],
        profile: Option<&Profile>,
    ) {
        let kept = (0..destinations.len())
            .map(Block::new)
            .filter(|block| destinations[block.index()] == *block);
        self.order.clear();
        let Some(profile) = profile else {
            return self.order.extend(kept.map(|block| (block, false)));
        };
        self.edges.clear();
        kept.clone()
            .for_each(|block| self.weigh_edges(func, machine, destinations, profile, block));
        self.join_chains(destinations.len());

        let frequency = |block: Block| profile.frequency(machine.sources[block]);
        let links = &self.links;
        let chain =
            |first: Block| std::iter::successors(Some(first), |block| links[block.index()].next);
        let mut firsts: Vec<Block> =
            kept.filter(|block| !links[block.index()].has_previous).collect();
        firsts.sort_by_cached_key(|&first| {
            (chain(first).all(|block| frequency(block) < COLD), chain(first).min())
        });
        self.order.extend(firsts.into_iter().flat_map(chain).map(|block| (block, false)));
        for (place, &(block, _)) in (0..).zip(&self.order) {
            self.links[block.index()].place = place;
        }
        for &(_, from, to) in &self.edges {
            let [from_place, to_place] = [from, to].map(|block| self.links[block.index()].place);
            let [from, to] = [from, to].map(|block| machine.sources[block]);
            let is_round =
                to_place <= from_place && profile.loops.header(from) == profile.loops.header(to);
            let header = profile.loops.header(from).filter(|_| is_round);
            // Only a way round that most iterations take is worth the padding.
            let is_usual = |header| {
                profile.frequency(from).min(profile.frequency(to))
                    >= HOT.max(0.6 * profile.frequency(header))
            };
            self.order[to_place as usize].1 |= header.is_some_and(is_usual);
        }
    }

    fn weigh_edges<T: Target>(
        &mut self,
        func: &Function,
        machine: &MachineFunction<T>,
        destinations: &[Block],
        profile: &Profile,
        block: Block,
    ) {
        let source = machine.sources[block];
        let opcode = func.last_inst(source).map(|last| func[last].opcode);
        if matches!(opcode, Some(Opcode::BrJumpTable | Opcode::BrIndirect)) {
            return;
        }
        for (index, &successor) in func.successors(source).iter().enumerate() {
            let target = destinations[machine.block_of(successor).index()];
            let weight = match opcode {
                Some(Opcode::Br) => JUMP_WEIGHT,
                // A loop's last branch goes back, and its exit follows.
                _ if profile.dominators.dominates(machine.sources[target], source) => 0.0,
                _ => 1.0,
            };
            self.edges.push((weight * profile.edge_frequency(source, index), block, target));
        }
    }

    fn join_chains(&mut self, count: usize) {
        self.links.clear();
        self.links.extend((0..count).map(|index| Link {
            next: None,
            has_previous: false,
            other_end: Block::new(index),
            place: 0,
        }));
        self.edges.sort_by(|first, second| second.0.total_cmp(&first.0));
        for &(_, from, to) in &self.edges {
            let [tail, head] = [from, to].map(|block| self.links[block.index()]);
            if tail.next.is_none() && !head.has_previous && tail.other_end != to {
                self.links[from.index()].next = Some(to);
                self.links[to.index()].has_previous = true;
                self.links[tail.other_end.index()].other_end = head.other_end;
                self.links[head.other_end.index()].other_end = tail.other_end;
            }
        }
    }
}

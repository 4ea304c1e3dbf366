//! Natural loops: those whose header dominates them.

use super::{Cfg, Dominators};
use crate::{Block, IdVec};

#[derive(Clone, Copy, Debug, Default)]
struct Place {
    /// The header of the innermost loop that holds the block. A header is its own.
    header: Option<Block>,
    /// For a header, that of the loop around its own.
    outer: Option<Block>,
    /// While loops are found, a header further out, as far as is known.
    shortcut: Option<Block>,
    depth: u32,
}

#[derive(Debug, Default)]
pub struct Loops {
    places: IdVec<Block, Place>,
    work: Vec<Block>,
}

impl Loops {
    pub fn compute(&mut self, cfg: &Cfg, dominators: &Dominators) {
        self.places.reset(cfg.numbers.len(), Place::default());
        // Inner loops come first, and an outer one steps over each as a whole.
        for &header in cfg.reverse_postorder().iter().rev() {
            self.work.extend(
                cfg.predecessors(header)
                    .iter()
                    .filter(|&&latch| dominators.dominates(header, latch)),
            );
            self.places[header].header = (!self.work.is_empty()).then_some(header);
            while let Some(block) = self.work.pop() {
                let block = self.outermost(block);
                if block != header && cfg.is_reachable(block) {
                    let place = &mut self.places[block];
                    *if place.header.is_some() { &mut place.outer } else { &mut place.header } =
                        Some(header);
                    place.shortcut = Some(header);
                    self.work.extend(cfg.predecessors(block));
                }
            }
        }
        for &block in cfg.reverse_postorder() {
            let Place { header, outer, .. } = self.places[block];
            let around = if header == Some(block) { outer } else { header };
            self.places[block].depth = around.map_or(0, |around| self.places[around].depth)
                + u32::from(header == Some(block));
        }
    }

    /// The walk halves the chain as it goes.
    fn outermost(&mut self, mut block: Block) -> Block {
        while let Some(next) = self.places[block].shortcut {
            let further = self.places[next].shortcut.unwrap_or(next);
            self.places[block].shortcut = Some(further);
            block = further;
        }
        block
    }

    /// The header of the innermost loop that holds `block`.
    #[inline]
    pub fn header(&self, block: Block) -> Option<Block> {
        self.places[block].header
    }

    /// The header of the loop around that of `header`.
    pub fn outer(&self, header: Block) -> Option<Block> {
        self.places[header].outer
    }

    /// How many loops hold `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.places[block].depth
    }

    /// Whether the edge leaves the innermost loop of `from`.
    pub fn is_exit(&self, from: Block, to: Block) -> bool {
        let entered = if self.header(to) == Some(to) && self.header(from) != Some(to) {
            self.outer(to)
        } else {
            self.header(to)
        };
        entered != self.header(from)
    }
}

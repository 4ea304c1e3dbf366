//! The instructions of each block that bear on memory, for passes that walk from one to the next.

use std::hash::BuildHasher;
use std::ops::Range;

use legato_mir::{Block, Function, IdVec, Inst, List, Opcode, Reg};

use crate::alias::{Aliases, Location};

pub(crate) struct Access {
    pub inst: Inst,
    /// What a plain store, a copy or a fill writes. A pass may also note what a plain load reads.
    pub location: Option<Location>,
}

pub(crate) struct Accesses {
    pub all: Vec<Access>,
    of_blocks: IdVec<Block, List<Access>>,
}

impl Accesses {
    pub fn find(func: &Function, aliases: &Aliases, blocks: &[Block]) -> Accesses {
        let mut all = Vec::with_capacity(func.inst_count() / 2);
        let mut of_blocks = IdVec::filled(func.block_count(), List::EMPTY);
        for &block in blocks {
            let start = all.len();
            for inst in func.insts(block).filter(|&inst| is_access(func, inst)) {
                all.push(Access { inst, location: written(func, aliases, inst) });
            }
            of_blocks[block] = List::since(&all, start);
        }
        Accesses { all, of_blocks }
    }

    /// Where those of `block` lie in `all`.
    #[inline]
    pub fn of(&self, block: Block) -> Range<usize> {
        self.of_blocks[block].range()
    }
}

#[inline]
pub(crate) fn is_access(func: &Function, inst: Inst) -> bool {
    let opcode = func[inst].opcode;
    let is_branch = matches!(opcode, Opcode::Br | Opcode::BrCond | Opcode::Switch);
    opcode.is_load() || opcode.has_side_effects() && !is_branch
}

/// What `inst` writes, if it does nothing else.
pub(crate) fn written(func: &Function, aliases: &Aliases, inst: Inst) -> Option<Location> {
    match func[inst].opcode {
        Opcode::Store if func[inst].imm.mem().is_plain() => Some(aliases.accessed(func, inst)),
        Opcode::Memcpy | Opcode::Memmove | Opcode::Memset => Some(aliases.block_at(func, inst, 0)),
        _ => None,
    }
}

/// Counts accesses by the place that they touch, roughly. It spares a pass the walk from an access that
/// has no partner anywhere.
pub(crate) struct Census(Vec<u8>);

impl Census {
    const GRANULE: i64 = 8;
    const MAX_GRANULES: u64 = 32;

    pub fn new(accesses: &Accesses) -> Census {
        Census(vec![0; (16 * accesses.all.len()).next_power_of_two()])
    }

    pub fn add(&mut self, location: &Location) {
        let granules = location.size.unwrap_or(0).div_ceil(Self::GRANULE as u64);
        for granule in 0..granules.min(Self::MAX_GRANULES) {
            let index = self.index(location, granule as i64);
            self.0[index] = self.0[index].saturating_add(1);
        }
    }

    /// How many accesses may hold the start of `location`.
    pub fn count(&self, location: &Location) -> u8 {
        self.0[self.index(location, 0)]
    }

    #[inline]
    fn index(&self, location: &Location, granule: i64) -> usize {
        let address = &location.address;
        let key =
            (address.base, &address.terms, address.offset.div_euclid(Self::GRANULE) + granule);
        foldhash::fast::FixedState::default().hash_one(key) as usize & (self.0.len() - 1)
    }
}

/// Whether the result of `load` is at once compared with `earlier`, which a load of the same place gave.
/// That makes sense only as a poll, so the two loads must both stay.
pub(crate) fn watches_for_change(func: &Function, load: Inst, earlier: Reg) -> bool {
    use Opcode::*;
    const HORIZON: usize = 8;
    let uncast = |reg: Reg| {
        let reg = func.through_copies(reg);
        let is_cast = |&def: &Inst| matches!(func[def].opcode, Trunc | Zext | Sext | Extract);
        func.def(reg).filter(is_cast).map_or(reg, |cast| func.through_copies(func.uses(cast)[0]))
    };
    let pair = [func.defs(load)[0], uncast(earlier)];
    let later = std::iter::successors(func.next_inst(load), |&inst| func.next_inst(inst));
    later.take(HORIZON).any(|inst| {
        matches!(func[inst].opcode, Icmp | Fcmp | Sub | Fsub | Xor)
            && pair.iter().all(|&value| func.uses(inst).iter().any(|&reg| uncast(reg) == value))
    })
}

//! Keeps the time and the memory of promotion in proportion to the function.

/// The steps that all cells share, for each instruction of the function.
const SHARED_PER_INSTRUCTION: usize = 16;
/// Further shared steps, so that a function of ordinary size never runs out.
const SHARED_BASE: usize = 1 << 18;
/// The steps that a cell has to itself, for each of its loads and stores. Cheap cells are thus
/// promoted even after costly ones have spent all that is shared.
const OWN_PER_ACCESS: usize = 16;

/// A step is a look at a block or an edge.
pub(super) struct Budget {
    own: usize,
    shared: usize,
}

impl Budget {
    pub fn new(inst_count: usize) -> Budget {
        Budget { own: 0, shared: SHARED_BASE + SHARED_PER_INSTRUCTION * inst_count }
    }

    pub fn start_cell(&mut self, access_count: usize) {
        self.own = OWN_PER_ACCESS * access_count;
    }

    /// `None` if there are not so many steps left.
    #[inline]
    pub fn spend(&mut self, steps: usize) -> Option<()> {
        let from_own = steps.min(self.own);
        self.shared = self.shared.checked_sub(steps - from_own)?;
        self.own -= from_own;
        Some(())
    }
}

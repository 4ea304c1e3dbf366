//! Names each state of a function's control flow, so that cached analyses cannot go stale.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Function;

const UNASSIGNED: u64 = 0;

static NEXT: AtomicU64 = AtomicU64::new(UNASSIGNED + 1);

/// An edit only clears the number, which is cheap. A new one is drawn when it is next asked for.
#[derive(Debug, Default)]
pub(super) struct CfgId(AtomicU64);

impl CfgId {
    #[inline]
    pub fn invalidate(&mut self) {
        *self.0.get_mut() = UNASSIGNED;
    }
}

impl Clone for CfgId {
    fn clone(&self) -> Self {
        CfgId(AtomicU64::new(self.0.load(Relaxed)))
    }
}

impl Function {
    /// Two calls give the same number only if the functions have the same blocks, layout and edges.
    pub fn cfg_id(&self) -> u64 {
        let mut id = self.cfg_id.0.load(Relaxed);
        if id == UNASSIGNED {
            // Threads that race here draw different numbers for one graph, which does no harm.
            id = NEXT.fetch_add(1, Relaxed);
            self.cfg_id.0.store(id, Relaxed);
        }
        id
    }
}

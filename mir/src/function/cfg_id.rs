//! Names each state of a function's control flow, so that cached analyses cannot go stale.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Function;

/// Two of these are equal only if they are of one function, with the same blocks, layout and edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CfgId {
    function: u64,
    edits: u64,
}

/// The [`CfgId`] that a function has now. A clone is another function, and may be edited otherwise.
#[derive(Debug)]
pub(super) struct CurrentCfg(CfgId);

impl CurrentCfg {
    #[inline]
    pub fn invalidate(&mut self) {
        self.0.edits += 1;
    }
}

impl Default for CurrentCfg {
    fn default() -> Self {
        static FUNCTIONS: AtomicU64 = AtomicU64::new(0);
        CurrentCfg(CfgId { function: FUNCTIONS.fetch_add(1, Relaxed), edits: 0 })
    }
}

impl Clone for CurrentCfg {
    fn clone(&self) -> Self {
        CurrentCfg::default()
    }

    fn clone_from(&mut self, _: &Self) {
        self.invalidate();
    }
}

impl Function {
    #[inline]
    pub fn cfg_id(&self) -> CfgId {
        self.cfg_id.0
    }
}

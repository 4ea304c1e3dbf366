//! The cache of analyses, which passes share.

use super::{Cfg, Dominators, Frequencies, Loops, Profile};
use crate::Function;
use crate::function::CfgId;

/// Which parts of the cache are valid. Each needs the graph.
#[derive(Clone, Copy, Debug, Default)]
struct Computed {
    dominators: bool,
    loops: bool,
    frequencies: bool,
}

/// The control-flow analyses of one function at a time, each computed when it is first asked for.
///
/// A result is kept for as long as the function's [`Function::cfg_id`] stays the same. Every edit
/// of blocks or terminators changes that, so no pass has to say what it invalidates.
#[derive(Debug, Default)]
pub struct Analyses {
    /// What the graph is of, if there is one.
    cfg_id: Option<CfgId>,
    computed: Computed,
    results: Profile,
}

impl Analyses {
    #[inline]
    pub fn cfg(&mut self, func: &Function) -> &Cfg {
        if self.cfg_id != Some(func.cfg_id()) {
            self.results.cfg.compute(func);
            self.cfg_id = Some(func.cfg_id());
            self.computed = Computed::default();
        }
        &self.results.cfg
    }

    pub fn dominators(&mut self, func: &Function) -> (&Cfg, &Dominators) {
        self.cfg(func);
        if !self.computed.dominators {
            self.results.dominators.compute(&self.results.cfg);
            self.computed.dominators = true;
        }
        (&self.results.cfg, &self.results.dominators)
    }

    pub fn loops(&mut self, func: &Function) -> (&Cfg, &Loops) {
        self.cfg(func);
        if !self.computed.loops {
            self.results.loops.compute(&self.results.cfg);
            self.computed.loops = true;
        }
        (&self.results.cfg, &self.results.loops)
    }

    /// Frequencies are not guessed again when only a branch's condition changes.
    pub fn frequencies(&mut self, func: &Function) -> (&Cfg, &Loops, &Frequencies) {
        self.loops(func);
        let Profile { cfg, loops, frequencies, .. } = &mut self.results;
        if !self.computed.frequencies {
            frequencies.compute(func, cfg, loops);
            self.computed.frequencies = true;
        }
        (cfg, loops, frequencies)
    }

    /// All analyses.
    pub fn profile(&mut self, func: &Function) -> &Profile {
        self.dominators(func);
        self.frequencies(func);
        &self.results
    }
}

//! The cache of analyses, which passes share.

use super::{Cfg, Dominators, Profile};
use crate::Function;

/// How much of the cache is valid. Each analysis needs those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
enum Computed {
    #[default]
    Nothing,
    Cfg,
    Dominators,
    Profile,
}

/// The control-flow analyses of one function at a time, each computed when it is first asked for.
///
/// A result is kept for as long as the function's [`Function::cfg_id`] stays the same. Every edit
/// of blocks or terminators changes that, so no pass has to say what it invalidates.
#[derive(Debug, Default)]
pub struct Analyses {
    cfg_id: u64,
    computed: Computed,
    results: Profile,
}

impl Analyses {
    pub fn cfg(&mut self, func: &Function) -> &Cfg {
        let cfg_id = func.cfg_id();
        if self.cfg_id != cfg_id || self.computed == Computed::Nothing {
            self.results.cfg.compute(func);
            self.cfg_id = cfg_id;
            self.computed = Computed::Cfg;
        }
        &self.results.cfg
    }

    pub fn dominators(&mut self, func: &Function) -> (&Cfg, &Dominators) {
        self.cfg(func);
        if self.computed < Computed::Dominators {
            self.results.dominators.compute(&self.results.cfg);
            self.computed = Computed::Dominators;
        }
        (&self.results.cfg, &self.results.dominators)
    }

    /// All analyses. Frequencies are not guessed again when only a branch's condition changes.
    pub fn profile(&mut self, func: &Function) -> &Profile {
        self.dominators(func);
        if self.computed < Computed::Profile {
            self.results.compute_loops_and_frequencies(func);
            self.computed = Computed::Profile;
        }
        &self.results
    }
}

//! What the passes of `-O2` are given besides the function.

use legato_mir::cfg::Analyses;
use legato_mir::machine::RegisterTypes;
use legato_mir::{Function, Inst, Observer, Step, Symbol};

use crate::{Globals, Legality, Mem2Reg};

pub struct Context<'a, 'o> {
    /// That of the function.
    pub symbol: Symbol,
    pub globals: &'a Globals<'a>,
    pub machine: Machine<'a>,
    pub analyses: &'a mut Analyses,
    /// Passes that make slots of their own end by promoting them.
    pub mem2reg: &'a mut Mem2Reg,
    pub steps: Steps<'o>,
}

/// What cost models know of the target.
#[derive(Clone, Copy)]
pub struct Machine<'a> {
    pub registers: &'a RegisterTypes,
    pub is_legal: Legality<'a>,
}

/// Tells `legato explain` what a pass does.
pub struct Steps<'o>(pub Option<Observer<'o>>);

impl Steps<'_> {
    /// The instructions from index `first_made` on have taken the place of `inst`.
    #[inline]
    pub(crate) fn replaced(&mut self, func: &Function, inst: Inst, why: &str, first_made: usize) {
        if let Some(observer) = &mut self.0 {
            let made = first_made..func.inst_count();
            observer(func, Step { replaced: Some(inst), reason: why, made, rule: None });
        }
    }

    /// `inst` has been moved, changed in place or removed.
    #[inline]
    pub(crate) fn note(&mut self, func: &Function, inst: Inst, why: &str) {
        self.replaced(func, inst, why, func.inst_count());
    }
}

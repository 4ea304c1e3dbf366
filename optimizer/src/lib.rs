//! The optimizations that no target knows of.
//!
//! Before legalization, stack slots become values and the rules rewrite freely. After it, the same
//! rules tidy what it has made, as far as the result is legal, and instructions move to their best
//! blocks.

mod branches;
mod dead;
mod editor;
mod facts;
mod motion;
mod promote;
mod rewrite;
mod rules;
mod slots;
mod stores;

use legato_mir::cfg::{Profile, Pruner};
use legato_mir::{Function, Inst, Observer};

pub use promote::Promoter;
pub use rules::RULES;

type Legality<'a> = &'a dyn Fn(&Function, Inst) -> bool;

struct Stage<'a, 'b> {
    /// `None` before legalization.
    is_legal: Option<Legality<'a>>,
    observer: Option<Observer<'b>>,
}

/// The memory that the optimizations reuse from function to function.
#[derive(Default)]
pub struct Combiner {
    pruner: Pruner,
    profile: Profile,
    promoter: Promoter,
    rewriter: rewrite::Rewriter,
    sweeper: dead::Sweeper,
    mover: motion::Mover,
}

impl Combiner {
    /// For a verified function. `splits_conditions` says that the target cannot chain comparisons.
    pub fn before_legalizing(
        &mut self,
        func: &mut Function,
        splits_conditions: bool,
        observer: Option<Observer>,
    ) {
        self.pruner.remove_unreachable_blocks(func);
        if !func.returns_twice {
            self.promoter.run(func);
        }
        let Profile { cfg, dominators, .. } = &mut self.profile;
        cfg.compute(func);
        dominators.compute(cfg);
        let blocks = cfg.reverse_postorder();
        if !func.slots.is_empty() {
            slots::share(func, blocks);
        }
        self.rewriter.run(func, dominators, &mut Stage { is_legal: None, observer });
        stores::join(func, blocks);
        if branches::fold(func, blocks) | branches::thread_flags(func, blocks) {
            self.pruner.remove_unreachable_blocks(func);
        }
        if splits_conditions {
            branches::split_conditions(func, blocks);
        }
    }

    /// For a legal function, which stays so.
    pub fn after_legalizing(
        &mut self,
        func: &mut Function,
        is_legal: Legality,
        observer: Option<Observer>,
    ) {
        self.profile.compute(func);
        self.rewriter.run(
            func,
            &self.profile.dominators,
            &mut Stage { is_legal: Some(is_legal), observer },
        );
        self.sweeper.run(func);
        motion::hoist(func, &self.profile);
        self.mover.sink(func, &self.profile);
        branches::share_edges(func, &self.profile.cfg);
    }
}

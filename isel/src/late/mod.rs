//! The passes over machine IR between register allocation and encoding, in their order.

mod rewrite;

mod branch_folding;

mod placement;

mod tail_duplication;

mod peephole;

pub(crate) use branch_folding::fold_branches;
pub(crate) use peephole::run_peephole;
pub use peephole::{BlockCode, OpView};
pub(crate) use placement::Placement;
pub(crate) use rewrite::Rewriter;
pub(crate) use tail_duplication::duplicate_tails;

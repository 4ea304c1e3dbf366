//! The passes over machine IR between register allocation and encoding.
//!
//! They run in this order: [`rewrite`], [`upper_bits`], [`branch_folding`], [`placement`],
//! [`tail_duplication`] and [`peephole`].

mod branch_folding;
mod peephole;
mod placement;
mod rewrite;
mod tail_duplication;
mod upper_bits;

pub(crate) use branch_folding::fold_branches;
pub(crate) use peephole::run_peephole;
pub use peephole::{BlockCode, OpView};
pub(crate) use placement::Placement;
pub(crate) use rewrite::Rewriter;
pub(crate) use tail_duplication::duplicate_tails;
pub(crate) use upper_bits::clear_upper_bits;

//! The passes over machine IR between register allocation and encoding.
//!
//! They run in this order: [`rewrite`], [`shrink_wrap`], [`upper_bits`], [`branch_folding`],
//! [`placement`], [`tail_duplication`], [`peephole`] and [`tail_merging`].

mod branch_folding;
mod peephole;
mod placement;
mod rewrite;
mod shrink_wrap;
mod tail_duplication;
mod tail_merging;
mod upper_bits;

pub(crate) use branch_folding::fold_branches;
pub(crate) use peephole::run_peephole;
pub use peephole::{BlockCode, OpView};
pub(crate) use placement::Placement;
pub(crate) use rewrite::Rewriter;
pub(crate) use shrink_wrap::ShrinkWrap;
pub(crate) use tail_duplication::duplicate_tails;
pub(crate) use tail_merging::TailMerging;
pub(crate) use upper_bits::clear_upper_bits;

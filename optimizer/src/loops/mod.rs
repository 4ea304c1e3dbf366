//! The passes over loops, and the analyses that they share.
//!
//! A pass sees loops in *canonical form*, which [`nest`] makes for it and tidies up after it:
//!
//! - One *preheader* enters the loop and leads nowhere else, and one *latch* goes back to the header.
//! - Its constants are defined outside it.
//! - If the pass asks for that, the loop is *closed*: outside it, its values are read only by phis on
//!   the edges that leave it. The pass may then copy or replace it, and look no further than those.
//!
//! Loops of one *height*, the number of levels of loops inside, have no block in common. So the
//! analyses are computed once for each height, however many of its loops change. Irreducible loops, and
//! those that cannot be given this form, are left alone.
//!
//! MIR has no flags that rule out wrapping. [`induction`] says how the passes do without.

mod canonical;
mod copy;
mod delete;
mod expand;
mod fast_path;
mod full_unroll;
mod hoist;
mod induction;
mod inner;
mod memory;
mod nest;
mod promote;
mod range;
mod rotate;
mod strength;
mod unroll;
mod unswitch;
mod vectorize;
mod widen;

pub(crate) use canonical::innermost_blocks;
pub use delete::delete_loops;
pub use full_unroll::unroll_constant_loops;
pub use hoist::hoist_from_loops;
pub use inner::optimize_inner_loops;
pub(crate) use nest::is_large;
pub use nest::{has_loops, is_worth_revisiting};
pub use rotate::rotate_loops;
pub use unswitch::unswitch_loops;
pub use widen::widen_counters;

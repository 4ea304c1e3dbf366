//! The optimizations that are the same for every target, with a module for each pass.
//!
//! A pass is a function, or a struct with a `run` method if it keeps memory from one function to
//! the next. It takes a verified function with no unreachable code, and leaves one. Their order is
//! in the pass list of the `legato` crate.

mod alias;
mod combine;
mod context;
mod dce;
mod edges;
mod globals;
mod jump_threading;
mod licm;
mod loops;
mod mem2reg;
mod merge_edges;
mod merge_stores;
mod simplify_cfg;
mod sink;
mod split_conditions;
mod ssa;
mod stack_coloring;

pub use combine::{Combiner, Legality, RULES};
pub use context::{Context, Machine, Steps};
pub use dce::Dce;
pub use globals::{Globals, is_final};
pub use jump_threading::thread_jumps;
pub use licm::hoist_invariants;
pub use loops::*;
pub use mem2reg::Mem2Reg;
pub use merge_edges::merge_edges;
pub use merge_stores::merge_stores;
pub use simplify_cfg::simplify_cfg;
pub use sink::Sink;
pub use split_conditions::split_conditions;
pub use stack_coloring::{color_all_stack_slots, color_stack_slots};

//! The optimizations that are the same for every target, with a module for each pass.
//!
//! A pass is a function, or a struct with a `run` method if it keeps memory from one function to
//! the next. It takes a verified function with no unreachable code, and leaves one. Their order is
//! in the pass list of the `legato` crate.

mod accesses;
mod alias;
mod bytes;
mod clean_cfg;
mod combine;
mod constant_data;
mod context;
mod dce;
mod dead_stores;
mod delay_steps;
mod early_returns;
mod edges;
mod forward_copies;
mod globals;
mod gvn;
mod if_conversion;
mod inline;
mod interprocedural;
mod jump_threading;
mod library_calls;
mod licm;
mod loops;
mod mem2reg;
mod merge_edges;
mod merge_stores;
mod merge_tests;
mod ranges;
mod simplify_cfg;
mod sink;
mod split_conditions;
mod sroa;
mod ssa;
mod stack_coloring;
mod stale_memory;
mod tail_calls;

pub use clean_cfg::clean_cfg;
pub use combine::{Combiner, KnownBitsAnalysis, Legality, combiner_rules};
pub use context::{Context, Machine, Steps};
pub use dce::Dce;
pub use dead_stores::remove_dead_stores;
pub use delay_steps::delay_steps;
pub use early_returns::split_early_returns;
pub use forward_copies::forward_copies;
pub use globals::{Globals, is_final};
pub use gvn::number_values;
pub use if_conversion::convert_ifs;
pub use inline::Inliner;
pub use interprocedural::{
    CallGraph, Callees, Liveness, Publisher, References, Usage, infer_effects,
};
pub use jump_threading::thread_jumps;
pub use library_calls::expand_library_calls;
pub use licm::hoist_invariants;
pub use loops::*;
pub use mem2reg::Mem2Reg;
pub use merge_edges::merge_edges;
pub use merge_stores::merge_stores;
pub use merge_tests::merge_tests;
pub use ranges::{Interval, Order, Range, propagate_ranges};
pub use simplify_cfg::simplify_cfg;
pub use sink::Sink;
pub use split_conditions::split_conditions;
pub use sroa::split_aggregates;
pub use stack_coloring::{color_all_stack_slots, color_stack_slots};
pub use tail_calls::{eliminate_tail_recursion, mark_tail_calls};

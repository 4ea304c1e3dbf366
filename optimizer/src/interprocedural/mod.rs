//! What `-O2` knows of the module as a whole.
//!
//! | After round | Is known | Module |
//! | --- | --- | --- |
//! | Prepare | What each body refers to | [`references`] |
//! | | How each symbol is used, and which are used from outside | [`usage`] |
//! | | An order of the functions, callees first | [`call_graph`] |
//! | Optimize, function by function | Its body, for inlining, and what a call of it may do | [`callees`], [`effects`] |
//! | Optimize | Which definitions are still needed | [`liveness`] |

mod call_graph;
pub(crate) mod callees;
mod effects;
mod liveness;
mod references;
mod usage;

pub use call_graph::CallGraph;
pub use callees::{Callees, Publisher};
pub use effects::infer_effects;
pub use liveness::Liveness;
pub use references::References;
pub use usage::Usage;

//! What a debugger is told: source lines, scopes, variables and their types.
//!
//! The [`Location`] of each instruction is in [`Function::locations`](crate::Function::locations).
//!
//! # The values of variables
//!
//! No instruction describes a variable, and no variable counts as a use, so debug information cannot
//! change the code. Instead each location has a [`State`]: what all variables in scope hold at that
//! point of the *source*, as [expressions](Value) over registers.
//!
//! ```text
//! int b = a + 1;
//! f(b);              %1 = G_ADD %0, 1      a = %0
//! a = 7;             G_CALL @f(%1)         a = %0, b = %1
//! g();               G_CALL @g()           a = 7,  b = %1
//! ```
//!
//! Whatever a pass makes of an instruction inherits its location, and so its state. A block may then
//! be merged, bypassed or removed with no assignment to get lost, and what a debugger shows always
//! belongs to the line that it shows. Whether a register's value is still around is settled after
//! register allocation. A register whose definition is erased is [salvaged](Values::salvage).
//!
//! That leaves four things which a pass has to report:
//!
//! | The pass | Calls |
//! | --- | --- |
//! | Makes an instruction run earlier, or where it might not have | [`relocate`] |
//! | Makes it run later | [`postpone`] |
//! | Copies or bypasses a definition | [`rename`] for the copy, and [`confine`] for the original |
//! | Leaves memory without what the source has stored there | [`change_memory`] |

mod area;
mod assign;
mod entity;
mod flow;
mod function;
mod module;
mod rename;
mod salvage;
mod solver;
mod states;
mod value;

pub use area::{Area, Spot};
pub use assign::{assign_variables, change_memory};
pub use entity::*;
pub use flow::{Anchor, Change, Content, ContentId};
pub use function::*;
pub use module::*;
pub use rename::{confine, postpone, relocate, rename};
pub use value::{Operator, Value, ValueId, Values};

//! Target operations: the instructions, such as SSE's and NEON's, that no generic opcode stands for.
//!
//! MIR names one by a string, since a module is read before its target is known. Each target has a
//! [`TargetOpTable`], which [`crate::target_ops!`] fills with a row for each signature.
//! [`bind_target_ops`] looks the names of a function up, checks the types and the constants against
//! their rows, and gives each instruction the opcode that its effects call for:
//!
//! ```text
//! %sum:_(<8 x i16>) = G_TARGET_EFFECT "x86.sse2.pavg.w", %a, %b     ; as it is read
//! %sum:_(<8 x i16>) = G_TARGET_OP "x86.sse2.pavg.w", %a, %b         ; when it is bound
//! ```
//!
//! From then on the optimizer treats it as any other instruction, and the target's selection finds
//! the encoding in the same row. Two hooks may change an instruction as it is bound:
//!
//! | Hook | Does |
//! | --- | --- |
//! | [`expand_target_op`](crate::Target::expand_target_op) | Replaces it by generic instructions, and by other rows |
//! | [`carrier`](crate::Target::carrier) | Casts the values that no register holds, such as masks, to types that one does |

mod bind;
mod generic;
mod table;

pub(crate) use bind::check_bound;
pub use bind::{Expansion, bind_target_ops};
pub use table::{Allowed, Effect, Offer, Several, Slot, TargetOp, TargetOpRow, TargetOpTable};

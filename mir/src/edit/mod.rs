//! What passes and front ends change a function with.
//!
//! A [`Builder`] inserts instructions exactly as it is told. An [`Editor`] is a builder for what
//! replaces one instruction. A pass reports each such replacement to an [`Observer`] as a [`Step`].

mod builder;
mod casts;
mod editor;

use std::ops::Range;
use std::panic::Location;

pub use builder::{Builder, Cursor};
pub use casts::Cast;
pub use editor::Editor;

use crate::known_bits::KnownBits;
use crate::{Function, Inst, Reg};

/// One replacement, reported while both the old and the new instructions can be read.
pub struct Step<'a> {
    /// `None` stands for the function's parameters.
    pub replaced: Option<Inst>,
    /// Which rule applied, in words.
    pub reason: &'a str,
    /// The indices of the instructions that took its place.
    pub made: Range<usize>,
    /// `None` where no rule has replaced anything, as when dead code is removed.
    pub rule: Option<AppliedRule<'a>>,
}

/// What the prover needs to know of the rule that took a step.
#[derive(Clone, Copy)]
pub struct AppliedRule<'a> {
    pub name: &'static str,
    /// The entry of a table of rules, where the name alone does not tell which it is.
    pub stated_at: Option<&'static Location<'static>>,
    /// A place in the code that built the replacement.
    pub built_at: Option<&'static Location<'static>>,
    /// What the rule took for granted of each register.
    pub known_bits: Option<&'a dyn Fn(Reg) -> KnownBits>,
}

impl AppliedRule<'_> {
    pub fn named(name: &'static str) -> Self {
        AppliedRule { name, stated_at: None, built_at: None, known_bits: None }
    }
}

/// Is told of each step that a pass takes.
pub type Observer<'a> = &'a mut dyn FnMut(&Function, Step);

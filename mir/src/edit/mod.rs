//! What passes and front ends change a function with.
//!
//! A [`Builder`] inserts instructions exactly as it is told. An [`Editor`] is a builder for what
//! replaces one instruction. A pass reports each such replacement to an [`Observer`] as a [`Step`].

mod builder;
mod casts;
mod editor;

use std::ops::Range;

pub use builder::{Builder, Cursor};
pub use casts::Cast;
pub use editor::Editor;

use crate::{Function, Inst};

/// One replacement, reported while both the old and the new instructions can be read.
pub struct Step<'a> {
    /// `None` stands for the function's parameters.
    pub replaced: Option<Inst>,
    /// Which rule applied, in words.
    pub reason: &'a str,
    /// The indices of the instructions that took its place.
    pub made: Range<usize>,
}

/// Is told of each step that a pass takes.
pub type Observer<'a> = &'a mut dyn FnMut(&Function, Step);

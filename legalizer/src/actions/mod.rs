//! The steps that rules choose from. Each replaces one instruction by well-typed others.

pub(crate) mod calls;
pub(crate) mod extended;
mod libcall;
pub(crate) mod lower;
pub(crate) mod masks;
mod narrow;
mod piecewise;
mod widen;

use std::fmt;

use legato_mir::{Inst, Type};

use crate::Editor;
use piecewise::{Conversion, piecewise};

/// What the legalizer does with an instruction, like GlobalISel's `LegalizeAction`.
#[derive(Clone, Copy)]
pub enum Action {
    /// Leaves it for the target to select.
    Legal,
    /// Gives the type with this index another element, which is wider unless it is a shift's
    /// amount or a comparison's result.
    Widen(usize, Type),
    /// Cuts a wide integer into words.
    Narrow,
    /// Pads to so many lanes with arbitrary ones.
    MoreElements(u32),
    /// Cuts into vectors of so many lanes, and one for the rest.
    FewerElements(u32),
    /// Does the operation lane by lane.
    Scalarize,
    /// Works on integers as wide as the elements.
    Bitcast,
    /// Expresses the operation by simpler ones.
    Lower,
    /// Calls the runtime library.
    Libcall,
    /// Has the function build the replacement.
    Custom(fn(&mut Editor, Inst)),
}

impl Action {
    /// Builds the replacement of `inst`, before which `editor` stands.
    pub(crate) fn apply(self, editor: &mut Editor, inst: Inst) {
        let mut on_vectors =
            |conversion| piecewise(editor, inst, |_, ty| ty.is_vector().then_some(conversion));
        match self {
            Action::Legal => unreachable!("a legal instruction stays"),
            Action::MoreElements(lanes) => on_vectors(Conversion::Pad(lanes)),
            Action::FewerElements(lanes) => on_vectors(Conversion::Split(lanes)),
            Action::Scalarize => on_vectors(Conversion::Lanes),
            Action::Bitcast => {
                piecewise(editor, inst, |_, ty| (!ty.is_int()).then_some(Conversion::ToInt))
            }
            Action::Widen(index, element) => widen::widen(editor, inst, index, element),
            Action::Narrow => narrow::narrow(editor, inst),
            Action::Lower => lower::lower(editor, inst),
            Action::Libcall => libcall::libcall(editor, inst),
            Action::Custom(edit) => edit(editor, inst),
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Action::Legal => f.write_str("legal"),
            Action::Widen(index, element) => write!(f, "widen type {index} to {element}"),
            Action::Narrow => f.write_str("narrow to words"),
            Action::MoreElements(lanes) => write!(f, "pad to {lanes} lanes"),
            Action::FewerElements(lanes) => write!(f, "split into {lanes} lanes"),
            Action::Scalarize => f.write_str("scalarize"),
            Action::Bitcast => f.write_str("bitcast to integers"),
            Action::Lower => f.write_str("lower"),
            Action::Libcall => f.write_str("call the library"),
            Action::Custom(_) => f.write_str("custom"),
        }
    }
}

//! The phases that the passes are grouped in, which is all that the API fixes about them.

use super::passes::PASSES;

/// A phase of compilation. Each consists of the single passes that [`Pass::parts`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Pass {
    /// Reads the source into MIR.
    Read,
    /// Checks the input.
    Verify,
    /// Turns stack slots into values, and simplifies. It runs only when optimizing.
    Combine,
    /// Rewrites what the target has no instruction for.
    Legalize,
    /// Simplifies again, and moves instructions to their best blocks. It runs only when optimizing.
    Tidy,
    /// Lowers calls and chooses machine instructions.
    Select,
    /// Allocates registers.
    Allocate,
    /// Lays out the frame and encodes.
    Encode,
    /// Writes the output for the whole module.
    Write,
}

impl Pass {
    /// All phases, in the order in which they run.
    pub const ALL: &[Pass] = &[
        Pass::Read,
        Pass::Verify,
        Pass::Combine,
        Pass::Legalize,
        Pass::Tidy,
        Pass::Select,
        Pass::Allocate,
        Pass::Encode,
        Pass::Write,
    ];

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Pass::Read => "read",
            Pass::Verify => "verify",
            Pass::Combine => "combine",
            Pass::Legalize => "legalize",
            Pass::Tidy => "tidy",
            Pass::Select => "select",
            Pass::Allocate => "allocate",
            Pass::Encode => "encode",
            Pass::Write => "write",
        }
    }

    /// The names of the single passes that this phase runs on each function, in order.
    ///
    /// They are for [`Emit::After`](crate::Emit::After), and may change between versions.
    pub fn parts(self) -> impl Iterator<Item = &'static str> {
        PASSES.iter().filter(move |pass| pass.phase == self).map(|pass| pass.name)
    }
}

//! Why a step of legalization was taken, as `legato explain` says it.

use std::ops::Range;
use std::path::Path;

use legato_mir::Inst;

use crate::{Action, Rule};

#[derive(Clone, Copy)]
pub(crate) enum Reason<'a> {
    Rule(&'a Rule, Action),
    /// A return or, with no instruction, the parameters were cut into registers.
    Signature,
    /// A cast was folded into the definition of its source.
    Fold,
    /// The operands of a wide operation are extensions of narrower values.
    Extended,
    /// The artifact combiner found the bits.
    Artifact,
    Dead,
}

impl Reason<'_> {
    #[cold]
    pub fn describe(self, replaced: Option<Inst>, made: &Range<usize>) -> String {
        match self {
            Reason::Rule(rule, action) => {
                let file = Path::new(rule.place.file()).file_name().unwrap_or_default().display();
                format!("{action} ({} in {file}:{})", rule.name, rule.place.line())
            }
            Reason::Signature if replaced.is_none() => "parameters arrive in registers".into(),
            Reason::Signature => "results leave in registers".into(),
            Reason::Fold => "fold into the source".into(),
            Reason::Extended => "the operands need fewer bits".into(),
            Reason::Artifact if made.is_empty() => "artifact removed".into(),
            Reason::Artifact => "artifact removed: its bits are found".into(),
            Reason::Dead => "unused".into(),
        }
    }
}

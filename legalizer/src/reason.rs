//! Why a step of legalization was taken, as `legato explain` says it.

use std::ops::Range;
use std::panic::Location;
use std::path::Path;

use legato_mir::{AppliedRule, Inst};

use crate::{Action, Rule};

#[derive(Clone, Copy)]
pub(crate) enum Reason<'a> {
    Rule(&'a Rule, Action),
    /// A return or, with no instruction, the parameters were cut into registers.
    Signature,
    /// A cast was folded into the definition of its source.
    Fold,
    /// A mask stayed in the lanes or the integer that it comes from.
    Mask,
    /// The operands of a wide operation are extensions of narrower values.
    Extended,
    /// The artifact combiner found the bits.
    Artifact,
    Dead,
}

/// The names of the rules that the legalizer applies by itself, which no table of [`Rule`]s lists.
pub fn built_in_rules() -> impl Iterator<Item = &'static str> {
    use Reason::*;
    [Signature, Fold, Mask, Extended, Artifact].into_iter().filter_map(Reason::name)
}

impl Reason<'_> {
    fn name(self) -> Option<&'static str> {
        Some(match self {
            Reason::Rule(rule, _) => rule.name,
            Reason::Signature => "split_signature",
            Reason::Fold => "fold_cast",
            Reason::Mask => "keep_mask_shape",
            Reason::Extended => "extended_operands",
            Reason::Artifact => "rebuild_artifact",
            Reason::Dead => return None,
        })
    }

    #[cold]
    pub fn rule(self, built_at: Option<&'static Location>) -> Option<AppliedRule<'static>> {
        let stated_at = if let Reason::Rule(rule, _) = self { Some(rule.place) } else { None };
        Some(AppliedRule { stated_at, built_at, ..AppliedRule::named(self.name()?) })
    }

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
            Reason::Mask => "the mask keeps the shape of its source".into(),
            Reason::Extended => "the operands need fewer bits".into(),
            Reason::Artifact if made.is_empty() => "artifact removed".into(),
            Reason::Artifact => "artifact removed: its bits are found".into(),
            Reason::Dead => "unused".into(),
        }
    }
}

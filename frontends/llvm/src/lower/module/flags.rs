//! What the module's flags ask of all its functions.

use legato_mir::llvm::LlvmTarget;
use legato_mir::{Align, Attribute, Attributes, Position, Protection};

use super::ModuleLowering;
use crate::treatment::{Kind, is_off};
use crate::{Result, unsupported};

/// The bytes from which on the medium code model puts a variable far away, unless a flag says.
const LARGE_DATA_THRESHOLD: u64 = 1 << 16;

#[derive(Default)]
pub(super) struct Flags {
    pub attributes: Attributes,
    /// Whether a function that is only ever called by its name needs no mark at its entry.
    pub marks_only_taken_entries: bool,
    pub is_position_independent: bool,
    /// `SemanticInterposition`
    pub allows_interposition: bool,
    /// Where the kernel's code model is asked for.
    pub kernel_model: Option<Position>,
    /// Where the medium code model is asked for.
    medium_model: Option<Position>,
    large_data_threshold: Option<u64>,
}

impl ModuleLowering {
    /// One of `!llvm.module.flags`. A `value` that is a number is in decimal.
    pub fn add_flag(&mut self, name: &str, value: &str, at: Position) -> Result<()> {
        if !Kind::ModuleFlag.is_honoured(name, Some(value), at, &mut self.module.warnings)? {
            return Ok(());
        }
        let refusal = || Kind::ModuleFlag.value_refusal(name, value, at);
        let flags = &mut self.flags;
        let mut protect = |protection| {
            if !self.module.protections.contains(&protection) {
                self.module.protections.push(protection);
            }
        };
        // A value of 2 says that each function has attributes of its own.
        let is_for_all = value != "2";
        match (name, value) {
            ("Large Data Threshold", _) => flags.large_data_threshold = value.parse().ok(),
            _ if is_off(value) => {}
            ("Dwarf Version", "2" | "3" | "4" | "5") => {
                self.module.debug.version = value.parse().ok()
            }
            ("Dwarf Version", _) => {}
            ("PIE Level", _) => self.module.is_executable = true,
            ("PIC Level", _) => flags.is_position_independent = true,
            ("SemanticInterposition", _) => flags.allows_interposition = true,
            ("Code Model", "1") | ("stack-protector-guard", "tls") | ("target-abi", "lp64d") => {}
            ("Code Model", "2") => flags.kernel_model = Some(at),
            ("Code Model", "3") => flags.medium_model = Some(at),
            ("Code Model", _) => return Err(unsupported(at, "the large code model")),
            ("stack-protector-guard", "global") => flags.attributes.insert(Attribute::GlobalGuard),
            ("override-stack-alignment", _) => {
                let align = value.parse().ok().and_then(Align::new);
                flags.attributes.realign = Some(align.ok_or_else(refusal)?);
            }
            ("cf-protection-return" | "guarded-control-stack", _) => {
                protect(Protection::ShadowStack);
            }
            ("cf-protection-branch" | "branch-target-enforcement", _) => {
                protect(Protection::BranchTargets);
                flags.marks_only_taken_entries = name == "cf-protection-branch";
                if is_for_all {
                    flags.attributes.insert(Attribute::MarkEntry);
                    flags.attributes.insert(Attribute::MarkBlocks);
                }
            }
            ("sign-return-address", _) => {
                protect(Protection::SignedReturns);
                if is_for_all {
                    flags.attributes.insert(Attribute::SignReturn);
                }
            }
            ("sign-return-address-all", "2") => {}
            ("sign-return-address-all", _) => flags.attributes.insert(Attribute::SignAlways),
            _ => return Err(refusal()),
        }
        Ok(())
    }

    /// The medium code model is the small one, as long as no variable is large.
    pub(super) fn check_code_model(&self, target: &LlvmTarget) -> Result<()> {
        let threshold = self.flags.large_data_threshold.unwrap_or(LARGE_DATA_THRESHOLD);
        if let Some(at) = self.flags.medium_model
            && target.has_far_data
            && self.module.data.iter().any(|data| data.size > threshold)
        {
            return Err(unsupported(at, "the medium code model with large data"));
        }
        Ok(())
    }
}

//! Metadata at the top level, and what the module's flags ask of all its functions.

use legato_mir::{Align, Attribute, Attributes, Protection};

use super::Top;
use crate::lexer::Lexer;
use crate::metadata::{node, tuple};
use crate::treatment::{Kind, is_off};
use crate::{Result, error, unsupported};

#[derive(Default)]
pub(super) struct Flags {
    pub attributes: Attributes,
    /// Whether a function that is only ever called by its name needs no mark at its entry.
    pub marks_only_taken_entries: bool,
    /// Where the kernel's code model is asked for.
    pub kernel_model: Option<usize>,
    /// Where the medium code model is asked for.
    medium_model: Option<usize>,
    large_data_threshold: Option<u64>,
}

/// The bytes from which on the medium code model puts a variable far away, unless a flag says.
const LARGE_DATA_THRESHOLD: u64 = 1 << 16;

impl<'a> Top<'a> {
    /// Reads `!7 = ...` or `!name = ...`.
    #[inline]
    pub(super) fn metadata(&mut self) -> Result<()> {
        let mut inside = self.lexer;
        if !inside.ahead(1).is_ascii_digit() {
            self.named_metadata()?;
        } else if let Some(number) = tuple(&mut inside) {
            self.note_tuple(number, inside);
        }
        self.lexer.skip_metadata_definition()
    }

    fn note_tuple(&mut self, number: u64, mut inside: Lexer<'a>) {
        let start = inside.at();
        if inside.window() == Some(b"i32") {
            self.numeric_tuples.insert(number, start);
        } else if self.weights.note(number, inside).is_none()
            && inside.eat(b'!')
            && inside.string().is_ok()
            && inside.peek() == b'}'
        {
            self.lone_strings.insert(number, start);
        }
    }

    fn named_metadata(&mut self) -> Result<()> {
        let at = self.lexer.at();
        let mut inside = self.lexer;
        inside.expect(b'!')?;
        let name = inside.word();
        let is_list = b"=!{".iter().all(|&byte| inside.eat(byte));
        if is_list
            && inside.peek() != b'}'
            && Kind::Metadata.is_honoured(name, None, at, &mut self.module.warnings)?
            && name == "llvm.module.flags"
        {
            self.flag_lists.push(inside);
        }
        Ok(())
    }

    /// Takes `!7` or `!{...}`, and gives a lexer at the first member of that tuple, an `i32`.
    pub(super) fn numeric_tuple(&self, lexer: &mut Lexer<'a>) -> Result<Lexer<'a>> {
        let mut inside = *lexer;
        let at = lexer.at();
        lexer.skip_metadata()?;
        match node(&mut inside).map(|number| self.numeric_tuples.get(&number)) {
            Some(Some(&start)) => inside.seek(start),
            Some(None) => return Err(error(at, "expected a tuple that starts with an `i32`")),
            None => b"!{".iter().try_for_each(|&byte| inside.expect(byte))?,
        }
        Ok(inside)
    }

    pub(super) fn read_flags(&mut self) -> Result<Flags> {
        let mut flags = Flags::default();
        for mut list in std::mem::take(&mut self.flag_lists) {
            let mut is_first = true;
            while list.has_item(std::mem::take(&mut is_first), b'}')? {
                let flag = self.numeric_tuple(&mut list)?;
                self.read_flag(flag, &mut flags)?;
            }
        }
        let threshold = flags.large_data_threshold.unwrap_or(LARGE_DATA_THRESHOLD);
        if let Some(at) = flags.medium_model
            && self.module.data.iter().any(|data| data.size > threshold)
        {
            return Err(unsupported(at, "the medium code model with large data"));
        }
        Ok(flags)
    }

    /// Reads `i32 behaviour, !"name", value`.
    fn read_flag(&mut self, mut lexer: Lexer<'a>, flags: &mut Flags) -> Result<()> {
        lexer.expect_word("i32")?;
        lexer.number()?;
        lexer.expect(b',')?;
        let at = lexer.at();
        lexer.expect(b'!')?;
        let name = lexer.string()?;
        lexer.expect(b',')?;
        let value = if lexer.eat(b'!') {
            lexer.string().unwrap_or_default()
        } else {
            lexer.word();
            lexer.word()
        };
        if !Kind::ModuleFlag.is_honoured(name, Some(value), at, &mut self.module.warnings)? {
            return Ok(());
        }
        let refusal = || Kind::ModuleFlag.value_refusal(name, value, at);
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
            ("PIE Level", _) => self.module.is_executable = true,
            ("Code Model", "1") | ("stack-protector-guard", "tls") => {}
            ("Code Model", "2") => flags.kernel_model = Some(at),
            ("Code Model", "3") => flags.medium_model = Some(at),
            ("Code Model", _) => return Err(unsupported(at, "the large code model")),
            ("stack-protector-guard", "global") => flags.attributes.insert(Attribute::GlobalGuard),
            ("override-stack-alignment", _) => {
                let align = value.parse().ok().and_then(Align::new);
                flags.attributes.realign = Some(align.ok_or_else(refusal)?);
            }
            ("cf-protection-return" | "guarded-control-stack", _) => {
                protect(Protection::ShadowStack)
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
}

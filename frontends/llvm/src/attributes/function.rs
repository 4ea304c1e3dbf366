//! The attributes of functions, calls and globals, and of the groups that they share.

use legato_mir::{Align, Attribute, Attributes, Diagnostic, FrameStyle};

use super::string_attribute;
use crate::lexer::{Lexer, Name};
use crate::treatment::{Kind, Treatment, is_off};
use crate::{Result, error};

/// The step in which all code probes its stack.
const PAGE: u32 = 4096;

#[rustfmt::skip]
const CPUS_WITHOUT_AVX: [&str; 23] = [
    "x86-64", "x86-64-v2", "generic", "amdfam10", "athlon-fx", "athlon64", "atom", "barcelona",
    "bonnell", "btver1", "core2", "corei7", "goldmont", "goldmont-plus", "k8", "nehalem", "nocona",
    "opteron", "penryn", "silvermont", "slm", "tremont", "westmere",
];

/// What a list of attributes asks for.
#[derive(Clone, Default, PartialEq)]
pub struct OfFunction<'a> {
    pub attributes: Attributes,
    pub frame: Option<FrameStyle>,
    pub target_features: Option<&'a str>,
    pub target_cpu: Option<&'a str>,
    pub protects_small_buffers: bool,
    /// Whether the function's calls of `bcmp` stay calls.
    pub spares_builtins: bool,
    /// The text of `dontcall-error` or `dontcall-warn`, and whether it is an error.
    pub on_call: Option<(&'a str, bool)>,
    pub sections: Sections<'a>,
    pub call: OfCall<'a>,
}

/// What matters to a call, whether it is said of the call or of its callee.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct OfCall<'a> {
    pub returns_twice: bool,
    pub is_no_builtin: bool,
    /// `nocf_check`: the callee's entry has no mark.
    pub is_untracked: bool,
    /// What a trap calls.
    pub trap_function: Option<&'a str>,
}

/// The section for a definition of each kind that names none.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Sections<'a> {
    pub code: Option<&'a str>,
    pub zeros: Option<&'a str>,
    pub data: Option<&'a str>,
    pub constants: Option<&'a str>,
    pub relocated_constants: Option<&'a str>,
}

impl<'a> OfCall<'a> {
    pub fn add(&mut self, other: &OfCall<'a>) {
        self.returns_twice |= other.returns_twice;
        self.is_no_builtin |= other.is_no_builtin;
        self.is_untracked |= other.is_untracked;
        self.trap_function = self.trap_function.or(other.trap_function);
    }
}

impl<'a> Sections<'a> {
    fn add(&mut self, other: &Sections<'a>) {
        self.code = self.code.or(other.code);
        self.zeros = self.zeros.or(other.zeros);
        self.data = self.data.or(other.data);
        self.constants = self.constants.or(other.constants);
        self.relocated_constants = self.relocated_constants.or(other.relocated_constants);
    }
}

/// Reads attributes up to the first word that is none, and shows `group` each `#7` among them.
///
/// An unknown word may start whatever follows the list, so it ends the list.
#[inline]
pub fn of_function<'a>(
    lexer: &mut Lexer<'a>,
    found: &mut Option<Box<OfFunction<'a>>>,
    warnings: &mut Vec<Diagnostic>,
    mut group: impl FnMut(Name<'a>),
) -> Result<()> {
    loop {
        match lexer.peek() {
            b'#' if lexer.ahead(1).is_ascii_digit() => group(lexer.name(b'#')?),
            b'"' if !lexer.is_at_label() => found.get_or_insert_default().read(lexer, warnings)?,
            b'a'..=b'z' if is_known_word(lexer) => {
                found.get_or_insert_default().read(lexer, warnings)?
            }
            _ => return Ok(()),
        }
    }
}

#[inline]
fn is_known_word(lexer: &Lexer) -> bool {
    let word = lexer.peek_word();
    let is_known = Kind::FunctionAttribute.exact_treatment(word).is_some();
    (is_known || word.starts_with("sanitize_")) && !lexer.is_at_label()
}

/// Reads `word`, `word(...)` or `word=7`.
fn word_attribute<'a>(lexer: &mut Lexer<'a>) -> Result<(&'a str, Option<&'a str>)> {
    if !lexer.peek().is_ascii_alphabetic() {
        return Err(lexer.expected("an attribute or `}`"));
    }
    let word = lexer.word();
    if lexer.eat(b'=') {
        return Ok((word, Some(lexer.word())));
    }
    let mut inside = *lexer;
    lexer.skip_parentheses()?;
    Ok((word, inside.eat(b'(').then(|| inside.word())))
}

impl<'a> OfFunction<'a> {
    /// Takes on what `other` asks for too.
    pub fn add(&mut self, other: &OfFunction<'a>) {
        self.attributes = self.attributes.union(other.attributes);
        if self.frame.is_none() || other.frame == Some(FrameStyle::Naked) {
            self.frame = other.frame;
        }
        self.target_features = self.target_features.or(other.target_features);
        self.target_cpu = self.target_cpu.or(other.target_cpu);
        self.protects_small_buffers |= other.protects_small_buffers;
        self.spares_builtins |= other.spares_builtins;
        self.on_call = self.on_call.or(other.on_call);
        self.sections.add(&other.sections);
        self.call.add(&other.call);
    }

    /// Whether an x86-64 function may use AVX. rustc names a processor, but not its features.
    pub fn has_avx(&self) -> bool {
        let features = self.target_features.unwrap_or_default();
        let is_turned_off = || features.split(',').any(|item| item == "-avx");
        let lacks_avx = |cpu: &str| CPUS_WITHOUT_AVX.contains(&cpu.trim_end_matches("-sse3"));
        features.contains("+avx")
            || self.target_cpu.is_some_and(|cpu| !lacks_avx(cpu) && !is_turned_off())
    }

    /// Reads one attribute.
    pub fn read(&mut self, lexer: &mut Lexer<'a>, warnings: &mut Vec<Diagnostic>) -> Result<()> {
        let at = lexer.at();
        let (name, value) =
            if lexer.peek() == b'"' { string_attribute(lexer)? } else { word_attribute(lexer)? };
        if !Kind::FunctionAttribute.is_honoured(name, value, at, warnings)? {
            return Ok(());
        }
        let value = value.unwrap_or_default();
        if name == "target-features" {
            return self.read_features(value, at, warnings);
        }
        self.honour(name, value)
            .ok_or_else(|| Kind::FunctionAttribute.value_refusal(name, value, at))
    }

    /// `None` if the value cannot be honoured.
    fn honour(&mut self, name: &str, value: &'a str) -> Option<()> {
        use Attribute::*;
        let mut ask = |attributes: &[Attribute]| {
            attributes.iter().for_each(|&attribute| self.attributes.insert(attribute));
        };
        let section = Some(value).filter(|name| !name.is_empty());
        match (name, value) {
            ("dontcall-error", _) => self.on_call = Some((value, true)),
            ("dontcall-warn", _) => self.on_call = self.on_call.or(Some((value, false))),
            ("target-cpu", _) => self.target_cpu = Some(value),
            ("trap-func-name", _) => self.call.trap_function = section,
            ("implicit-section-name", _) => self.sections.code = section,
            ("bss-section", _) => self.sections.zeros = section,
            ("data-section", _) => self.sections.data = section,
            ("rodata-section", _) => self.sections.constants = section,
            ("relro-section", _) => self.sections.relocated_constants = section,
            ("warn-stack-size", _) => self.attributes.frame_limit = Some(value.parse().ok()?),
            ("stack-protector-buffer-size", _) => {
                self.protects_small_buffers = value.parse::<u32>().ok()? < Attribute::LEAST_BUFFER;
            }
            ("stack-probe-size", _) if value.parse::<u32>().ok()? < PAGE => return None,
            _ if is_off(value) => {}

            ("naked", _) => self.frame = Some(FrameStyle::Naked),
            ("frame-pointer", "all") | ("no-frame-pointer-elim", _) => {
                self.frame.get_or_insert(FrameStyle::Linked);
            }
            ("frame-pointer", "non-leaf" | "non-leaf-no-reserve" | "reserved")
            | ("no-frame-pointer-elim-non-leaf", _) => {
                self.frame.get_or_insert(FrameStyle::NonLeaf);
            }
            ("stackrealign", _) => self.realign(Align::STACK),
            ("alignstack", _) => self.realign(Align::new(value.parse().ok()?)?),
            ("noredzone", _) => ask(&[NoRedZone]),
            ("ssp", _) => ask(&[ProtectBuffers]),
            ("sspstrong", _) => ask(&[ProtectSlots]),
            ("sspreq", _) => ask(&[ProtectAlways]),
            ("branch-target-enforcement", _) => ask(&[MarkEntry, MarkBlocks]),
            ("nocf_check", _) => self.call.is_untracked = true,
            ("sign-return-address", "non-leaf") => ask(&[SignReturn]),
            ("sign-return-address", "all") => ask(&[SignAlways]),
            ("sign-return-address-key", "a_key") => {}
            ("zero-call-used-regs", "used-gpr-arg" | "used-gpr" | "all-gpr-arg" | "all-gpr") => {
                ask(&[ZeroIntegers]);
            }
            ("zero-call-used-regs", "used-arg" | "used" | "all-arg") => {
                ask(&[ZeroIntegers, ZeroVectors]);
            }
            ("frame-pointer" | "sign-return-address" | "sign-return-address-key", _)
            | ("zero-call-used-regs", _) => return None,
            ("no_caller_saved_registers", _) => ask(&[SaveAll, NoImplicitFloat, NoTailCalls]),
            ("disable-tail-calls", _) => ask(&[NoTailCalls]),
            ("no-jump-tables", _) => ask(&[NoJumpTables]),
            ("noimplicitfloat", _) => ask(&[NoImplicitFloat]),
            ("use-soft-float", _) => ask(&[NoImplicitFloat, NoVectorRegisters]),
            ("no-builtins" | "no-builtin-bcmp", _) => self.spares_builtins = true,
            ("nobuiltin", _) => self.call.is_no_builtin = true,
            ("returns_twice", _) => self.call.returns_twice = true,
            // All code does what the others ask.
            _ => {}
        }
        Some(())
    }

    fn realign(&mut self, align: Align) {
        self.attributes.realign = self.attributes.realign.max(Some(align));
    }

    /// The target reads the features that it can use from the list itself.
    fn read_features(
        &mut self,
        list: &'a str,
        at: usize,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<()> {
        self.target_features = Some(list);
        let mut items = list.split(',').filter(|item| !item.is_empty());
        while let Some(item) = items.next() {
            let Some(name) = item.strip_prefix(['+', '-']) else {
                return Err(error(at, format!("the target feature `{item}` needs a `+` or a `-`")));
            };
            let is_known = |name| Kind::Feature.exact_treatment(name).is_some();
            if is_known(name) && !is_known(item) {
                continue;
            }
            let Some(treatment) = Kind::Feature.treatment(item) else {
                let opposite = format!("{}{name}", if item.starts_with('+') { '-' } else { '+' });
                if Kind::Feature.treatment(&opposite).is_none() {
                    warnings.push(Kind::Feature.warning(item, at));
                }
                continue;
            };
            let is_overridden = items.clone().any(|later| later.get(1..) == Some(name));
            match (treatment, item) {
                _ if is_overridden => {}
                (Treatment::Refused, _) => return Err(Kind::Feature.refusal(item, at)),
                (_, "-x87") => self.attributes.insert(Attribute::NoX87),
                (_, "+reserve-lr-for-ra") => {}
                _ if let Some(number) = item.strip_prefix("+reserve-x") => {
                    let number: u32 = number.parse().expect("the table has only numbers here");
                    self.attributes.reserved |= 1 << number;
                }
                _ => {
                    self.attributes.insert(Attribute::NoImplicitFloat);
                    self.attributes.insert(Attribute::NoVectorRegisters);
                }
            }
        }
        Ok(())
    }
}

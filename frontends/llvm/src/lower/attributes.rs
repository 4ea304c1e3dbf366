//! What attributes ask for. [`crate::treatment`] says which of them get here.

use std::borrow::Cow;
use std::sync::Arc;

use legato_mir::llvm::LlvmTarget;
use legato_mir::{
    Abi, Align, Attribute, Attributes, CallDiagnostic, Diagnostic, Extension, FrameStyle, Libcall,
    Passing, Position,
};

use super::hints::Hints;
use super::types::Measures;
use crate::treatment::{Kind, Treatment, is_off};
use crate::{Result, error, unsupported};

/// The step in which all code probes its stack.
const PAGE: u32 = 4096;

/// The number of a list of attributes that functions, globals and calls share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct AttributeGroup(pub u64);

/// The attributes of a parameter, an argument or a result.
#[derive(Default)]
pub struct ValueAttributes {
    pub extension: Extension,
    pub passing: Passing,
    /// `align`
    pub pointee_align: Option<Align>,
    /// `alignstack`
    pub stack_align: Align,
    /// That of the type in `byval`.
    natural_align: Option<Align>,
}

impl ValueAttributes {
    /// `byval` of a type with these measures.
    pub fn pass_by_value(&mut self, copy: Measures, at: Position) -> Result<()> {
        let size = i32::try_from(copy.size)
            .map_err(|_| error(at, "a `byval` argument must be smaller than 2 GiB"))?;
        self.passing = Passing::ByValue(size as u32);
        self.natural_align = Some(copy.align);
        Ok(())
    }

    #[inline]
    pub fn abi(&self) -> Abi {
        let align = match self.natural_align {
            Some(natural) => self.stack_align.max(self.pointee_align.unwrap_or(natural)),
            None => self.stack_align,
        };
        Abi { extension: self.extension, passing: self.passing, align, ..Abi::default() }
    }
}

/// What a list of attributes on a function, a global or a call asks for.
#[derive(Clone, Default)]
pub struct FunctionAttributes {
    pub(super) attributes: Attributes,
    pub(super) frame: Option<FrameStyle>,
    pub(super) target_features: Option<Arc<str>>,
    pub(super) target_cpu: Option<Arc<str>>,
    /// The features that take registers away, until the target is known.
    restrictions: Vec<(String, Position)>,
    pub(super) protects_small_buffers: bool,
    /// Whether the function's calls of `bcmp` stay calls.
    pub(super) no_builtins: bool,
    /// `dontcall-error` or `dontcall-warn`
    pub(super) on_call: Option<CallDiagnostic>,
    pub(super) sections: Sections,
    pub(super) hooks: Hooks,
    pub call: CallAttributes,
    pub hints: Hints,
}

/// What matters to a call, whether it is said of the call or of its callee.
#[derive(Clone, Default, PartialEq)]
pub struct CallAttributes {
    pub(super) returns_twice: bool,
    pub(super) no_builtin: bool,
    /// `nocf_check`: the callee's entry is not marked as a target of indirect calls.
    pub(super) is_untracked: bool,
    /// `cold`: the call is hardly ever made.
    pub(super) is_cold: bool,
    /// What a trap calls.
    pub(super) trap_function: Option<Arc<str>>,
    /// Those of the call alone.
    pub hints: Hints,
}

/// The section for a definition of each kind that names none.
#[derive(Clone, Default)]
pub(super) struct Sections {
    pub code: Option<Arc<str>>,
    pub zeros: Option<Arc<str>>,
    pub data: Option<Arc<str>>,
    pub constants: Option<Arc<str>>,
    pub relocated_constants: Option<Arc<str>>,
}

/// The functions of a profiler that a function calls.
#[derive(Clone, Default)]
pub(super) struct Hooks {
    pub at_entry: Vec<Hook>,
    pub at_exit: Vec<Hook>,
}

#[derive(Clone, Copy)]
pub(super) struct Hook {
    pub function: Libcall,
    pub arguments: HookArguments,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum HookArguments {
    /// See [`LlvmTarget::mcount_takes_return_address`].
    AsMcount,
    /// The function's own address, and its return address.
    FunctionAndCaller,
}

impl Hook {
    /// `None` if it is not known what the function takes.
    fn named(name: &str) -> Option<Hook> {
        // This byte only says that the name is the symbol's.
        let name = name.strip_prefix('\u{1}').unwrap_or(name);
        let arguments = match name {
            "mcount" | "_mcount" | "__mcount" => HookArguments::AsMcount,
            "__cyg_profile_func_enter" | "__cyg_profile_func_exit" => {
                HookArguments::FunctionAndCaller
            }
            _ => return None,
        };
        Some(Hook { function: Libcall::from(name).ok()?, arguments })
    }
}

/// Gives `setting` the other value, unless it has one already.
fn inherit<T: Clone>(setting: &mut Option<T>, other: &Option<T>) {
    if setting.is_none() {
        setting.clone_from(other);
    }
}

impl CallAttributes {
    pub fn merge(&mut self, other: &CallAttributes) {
        self.returns_twice |= other.returns_twice;
        self.no_builtin |= other.no_builtin;
        self.is_untracked |= other.is_untracked;
        self.is_cold |= other.is_cold;
        inherit(&mut self.trap_function, &other.trap_function);
        self.hints.merge(other.hints);
    }
}

impl Sections {
    fn merge(&mut self, other: &Sections) {
        inherit(&mut self.code, &other.code);
        inherit(&mut self.zeros, &other.zeros);
        inherit(&mut self.data, &other.data);
        inherit(&mut self.constants, &other.constants);
        inherit(&mut self.relocated_constants, &other.relocated_constants);
    }
}

impl FunctionAttributes {
    /// Takes on what `other` asks for too.
    pub(super) fn merge(&mut self, other: &FunctionAttributes) {
        self.attributes = self.attributes.union(other.attributes);
        if self.frame.is_none() || other.frame == Some(FrameStyle::Naked) {
            self.frame = other.frame;
        }
        inherit(&mut self.target_features, &other.target_features);
        inherit(&mut self.target_cpu, &other.target_cpu);
        self.protects_small_buffers |= other.protects_small_buffers;
        self.no_builtins |= other.no_builtins;
        inherit(&mut self.on_call, &other.on_call);
        self.sections.merge(&other.sections);
        self.hooks.at_entry.extend(&other.hooks.at_entry);
        self.hooks.at_exit.extend(&other.hooks.at_exit);
        self.call.merge(&other.call);
        self.hints.merge(other.hints);
    }

    /// Adds one attribute, or refuses it.
    pub fn add(
        &mut self,
        name: &str,
        value: Option<&[u8]>,
        at: Position,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<()> {
        let value = value.map(String::from_utf8_lossy);
        self.hints.add(name, value.as_deref().unwrap_or_default());
        self.call.is_cold |= name == "cold";
        if !Kind::FunctionAttribute.is_honoured(name, value.as_deref(), at, warnings)? {
            return Ok(());
        }
        let value = match value {
            None => "",
            Some(Cow::Borrowed(value)) => value,
            Some(Cow::Owned(_)) => {
                return Err(error(at, format!("the value of `{name}` is not UTF-8")));
            }
        };
        if name == "target-features" {
            return self.add_features(value, at, warnings);
        }
        self.honour(name, value)
            .ok_or_else(|| Kind::FunctionAttribute.value_refusal(name, value, at))
    }

    /// `None` if the value cannot be honoured.
    fn honour(&mut self, name: &str, value: &str) -> Option<()> {
        use Attribute::*;
        let named = || if value.is_empty() { None } else { Some(Arc::from(value)) };
        let diagnostic = |is_error| CallDiagnostic { is_error, message: value.to_owned() };
        match (name, value) {
            ("dontcall-error", _) => self.on_call = Some(diagnostic(true)),
            ("dontcall-warn", _) => inherit(&mut self.on_call, &Some(diagnostic(false))),
            ("target-cpu", _) => self.target_cpu = Some(value.into()),
            ("trap-func-name", _) => self.call.trap_function = named(),
            ("implicit-section-name", _) => self.sections.code = named(),
            ("bss-section", _) => self.sections.zeros = named(),
            ("data-section", _) => self.sections.data = named(),
            ("rodata-section", _) => self.sections.constants = named(),
            ("relro-section", _) => self.sections.relocated_constants = named(),
            ("instrument-function-entry" | "instrument-function-entry-inlined", _) => {
                self.hooks.at_entry.push(Hook::named(value)?);
            }
            ("instrument-function-exit" | "instrument-function-exit-inlined", _) => {
                self.hooks.at_exit.push(Hook::named(value)?);
            }
            ("warn-stack-size", _) => self.attributes.frame_limit = Some(value.parse().ok()?),
            ("stack-protector-buffer-size", _) => {
                self.protects_small_buffers = value.parse::<u32>().ok()? < Attribute::LEAST_BUFFER;
            }
            ("stack-probe-size", _) if value.parse::<u32>().ok()? < PAGE => return None,

            // The attributes from here on are switches.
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
            ("noredzone", _) => self.demand(&[NoRedZone]),
            ("ssp", _) => self.demand(&[ProtectBuffers]),
            ("sspstrong", _) => self.demand(&[ProtectSlots]),
            ("sspreq", _) => self.demand(&[ProtectAlways]),
            ("branch-target-enforcement", _) => self.demand(&[MarkEntry, MarkBlocks]),
            ("nocf_check", _) => self.call.is_untracked = true,
            ("sign-return-address", "non-leaf") => self.demand(&[SignReturn]),
            ("sign-return-address", "all") => self.demand(&[SignAlways]),
            ("sign-return-address-key", "a_key") => {}
            ("zero-call-used-regs", "used-gpr-arg" | "used-gpr" | "all-gpr-arg" | "all-gpr") => {
                self.demand(&[ZeroIntegers]);
            }
            ("zero-call-used-regs", "used-arg" | "used" | "all-arg") => {
                self.demand(&[ZeroIntegers, ZeroVectors]);
            }
            ("frame-pointer" | "sign-return-address" | "sign-return-address-key", _)
            | ("zero-call-used-regs", _) => return None,
            ("no_caller_saved_registers", _) => {
                self.demand(&[SaveAll, NoImplicitFloat, NoTailCalls]);
            }
            ("disable-tail-calls", _) => self.demand(&[NoTailCalls]),
            ("no-jump-tables", _) => self.demand(&[NoJumpTables]),
            ("noimplicitfloat", _) => self.demand(&[NoImplicitFloat]),
            ("use-soft-float", _) => self.demand(&[NoImplicitFloat, NoVectorRegisters]),
            ("no-builtins" | "no-builtin-bcmp", _) => self.no_builtins = true,
            ("nobuiltin" | "strictfp", _) => self.call.no_builtin = true,
            ("returns_twice", _) => self.call.returns_twice = true,
            // All code does what the others ask.
            _ => {}
        }
        Some(())
    }

    fn demand(&mut self, attributes: &[Attribute]) {
        for &attribute in attributes {
            self.attributes.insert(attribute);
        }
    }

    fn realign(&mut self, align: Align) {
        self.attributes.realign = self.attributes.realign.max(Some(align));
    }

    /// Checks a list such as `+a,-b`. The target later looks in it for the instructions that it
    /// may use; only the features that forbid something need more.
    fn add_features(
        &mut self,
        list: &str,
        at: Position,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<()> {
        self.target_features = Some(list.into());
        let is_listed = |name| Kind::Feature.exact_treatment(name).is_some();
        let mut features = list.split(',').filter(|feature| !feature.is_empty());
        while let Some(feature) = features.next() {
            let Some(name) = feature.strip_prefix(['+', '-']) else {
                let message = format!("the target feature `{feature}` needs a `+` or a `-`");
                return Err(error(at, message));
            };
            // The table has a feature with its sign only where it forbids something.
            if is_listed(name) && !is_listed(feature) {
                continue;
            }
            let Some(treatment) = Kind::Feature.treatment(feature) else {
                let opposite_sign = if feature.starts_with('+') { '-' } else { '+' };
                if Kind::Feature.treatment(&format!("{opposite_sign}{name}")).is_none() {
                    warnings.push(Kind::Feature.warning(feature, at));
                }
                continue;
            };
            let is_overridden = features.clone().any(|later| later.get(1..) == Some(name));
            if is_overridden {
                continue;
            }
            if treatment == Treatment::Refused {
                return Err(Kind::Feature.refusal(feature, at));
            }
            self.restrictions.push((feature.to_owned(), at));
        }
        Ok(())
    }

    /// Has the target say what the features that forbid something mean.
    pub(super) fn apply_restrictions(&mut self, target: &LlvmTarget) -> Result<()> {
        for (feature, at) in self.restrictions.drain(..) {
            let refusal = || unsupported(at, format_args!("another target's feature `{feature}`"));
            let demands = (target.restriction)(&feature).ok_or_else(refusal)?;
            self.attributes = self.attributes.union(demands);
        }
        Ok(())
    }
}

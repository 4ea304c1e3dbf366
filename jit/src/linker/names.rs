//! The table of names, and the rules for a name that is defined twice.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash, Hasher};
use std::num::NonZeroU64;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use legato_mir::{Linkage, Module, Passing, Signature, Symbol, SymbolKind};

use crate::error::{Error, Result};
use crate::graph::Node;
use crate::memory::Entry;
use crate::plan::{Export, Kind, original};
use crate::runtime::Startup;
use crate::unit::Unit;

#[derive(Default)]
pub(super) struct Names {
    pub held: HashMap<Arc<str>, Held>,
    /// The units that have earlier bodies of each function, which may still be running.
    pub superseded: HashMap<Arc<str>, Vec<Arc<Unit>>>,
    /// The unit whose strong definition has given each weak variable its value.
    pub initializers: HashMap<Arc<str>, Arc<Unit>>,
    /// The units that have yet to be started, by their numbers.
    pub waiting: BTreeMap<u64, (Arc<Unit>, Startup)>,
    pub next_number: u64,
    /// Whether there may be a unit that debuggers have not been told of.
    pub has_undescribed_units: bool,
}

/// The definition that a name stands for.
pub(super) struct Held {
    pub unit: Arc<Unit>,
    pub node: Node,
    pub body: usize,
    pub size: u32,
    /// What all callers go through, if the function can be replaced.
    pub entry: Option<Entry>,
    pub ty: SymbolType,
    pub strength: Strength,
    /// Whether no caller relies on what this body does.
    pub is_redefinable: bool,
    /// Whether the operations of a C program may call it as the library function of its name.
    pub is_builtin: bool,
    /// How many definitions that are in use refer to it.
    pub users: u32,
}

impl Held {
    /// What code that names it gets.
    pub fn address(&self) -> usize {
        self.entry.as_ref().map_or(self.body, Entry::address)
    }

    /// Whether its address is a multiple of `align`, in each thread.
    fn is_aligned(&self, align: u64) -> bool {
        let known = match (self.ty.kind, &self.unit.runtime) {
            (Kind::ThreadLocal, Some(runtime)) => runtime.thread_locals[&self.body].align(),
            _ => self.address(),
        };
        (known as u64).is_multiple_of(align)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Strength {
    Strong,
    Weak,
    /// Weak, and any other definition means the same.
    Equivalent,
}

impl Strength {
    pub fn of(linkage: Linkage, is_odr: bool) -> Strength {
        match linkage {
            Linkage::Weak | Linkage::Common if is_odr => Strength::Equivalent,
            Linkage::Weak | Linkage::Common => Strength::Weak,
            _ => Strength::Strong,
        }
    }
}

/// What all modules must agree on about a name. Signatures are kept as hashes, to save memory.
#[derive(Clone, Copy)]
pub(super) struct SymbolType {
    pub kind: Kind,
    /// Of the signature in MIR.
    lowered: Option<NonZeroU64>,
    /// Of the one in the terms of the front end, if it has told.
    source: Option<NonZeroU64>,
}

impl SymbolType {
    pub fn of_kind(kind: Kind) -> SymbolType {
        SymbolType { kind, lowered: None, source: None }
    }

    pub fn of(module: &Module, symbol: Symbol, source: Option<u64>) -> SymbolType {
        let lowered = match &original(module, symbol).kind {
            SymbolKind::Function(signature) => NonZeroU64::new(fingerprint(signature)),
            _ => None,
        };
        SymbolType {
            kind: Kind::of(module, symbol),
            lowered,
            source: source.and_then(NonZeroU64::new),
        }
    }

    /// This, with the signatures of `other` where it has none.
    pub fn completed_by(self, other: SymbolType) -> SymbolType {
        SymbolType {
            kind: self.kind,
            lowered: self.lowered.or(other.lowered),
            source: self.source.or(other.source),
        }
    }

    /// Refuses a module that takes `name` for this, where the linker has `held`.
    pub fn check(self, name: &str, held: SymbolType) -> Result<()> {
        let is_same_kind = match (self.kind, held.kind) {
            (Kind::Untyped, other) | (other, Kind::Untyped) => other != Kind::ThreadLocal,
            (new, old) => new == old,
        };
        if !is_same_kind {
            let new = noun(self.kind);
            let old = noun(held.kind);
            return Err(Error::Conflict(format!(
                "{name:?} is {new} here, but {old} in the engine"
            )));
        }
        let differ =
            |new: Option<NonZeroU64>, old| new.zip(old).is_some_and(|(new, old)| new != old);
        if differ(self.lowered, held.lowered) || differ(self.source, held.source) {
            let message = format!("{name:?} has another signature here than in the engine");
            return Err(Error::Conflict(message));
        }
        Ok(())
    }
}

fn noun(kind: Kind) -> &'static str {
    match kind {
        Kind::Function => "a function",
        Kind::Data => "a global",
        Kind::ThreadLocal => "a thread-local variable",
        Kind::Untyped => "a symbol of assembly",
    }
}

/// It leaves out the attributes in which front ends differ for one and the same C function.
fn fingerprint(signature: &Signature) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    hasher.write_u8(signature.conv as u8);
    signature.variadic.hash(&mut hasher);
    for list in [&signature.params, &signature.results] {
        hasher.write_usize(list.len());
        for param in list {
            param.ty.hash(&mut hasher);
            std::mem::discriminant(&param.abi.passing).hash(&mut hasher);
            if let Passing::ByValue(size) = param.abi.passing {
                hasher.write_u32(size);
            }
        }
    }
    hasher.finish()
}

/// What becomes of a definition.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    /// No other module sees it.
    Local,
    /// It is the first of its name.
    New,
    /// It takes the place of the function that is held.
    Replaces,
    /// The variable that is held stays where it is, since code refers to it, but gets this one's value.
    Initializes,
    /// The one that is held stays, and is strong from now on.
    Confirms,
    /// The one that is held stays.
    Loses,
}

/// Whether a namesake at another address can stand for a definition.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mobility {
    /// Yes, and its bytes mean the same there.
    Free,
    /// Yes, but its bytes cannot be copied there.
    Relative,
    /// No, since its module also finds it by an alias or in a section.
    Pinned,
}

/// A definition of a name that is held already.
pub(super) struct Rival<'a> {
    pub export: &'a Export<'a>,
    pub strength: Strength,
    pub is_in_comdat: bool,
    pub mobility: Mobility,
}

impl Rival<'_> {
    /// What a linker would do. If the module `may_replace` functions, it does that too.
    pub fn fate(&self, held: &Held, may_replace: bool) -> Result<Fate> {
        let Export { name, size, align, needs_entry, has_prefix, .. } = *self.export;
        let conflict = |problem: &str| Err(Error::Conflict(format!("{name:?} {problem}")));
        let is_function = held.ty.kind == Kind::Function;
        let is_variable = matches!(held.ty.kind, Kind::Data | Kind::ThreadLocal);
        let is_redefinition = may_replace && held.is_redefinable && needs_entry;
        let is_larger = is_variable && size > held.size.into() && held.size < u32::MAX;
        let is_aligned = held.is_aligned(align);
        let more_aligned =
            || conflict("is more aligned here than in the engine: add this definition first");
        let replace = || if is_aligned { Ok(Fate::Replaces) } else { more_aligned() };

        let is_weak = self.strength != Strength::Strong;
        if is_weak || self.is_in_comdat {
            let is_held_weak = held.strength != Strength::Strong;
            if is_redefinition && (!is_weak || is_held_weak) {
                return replace();
            }
            if is_held_weak && is_larger {
                return conflict(
                    "is larger here than in the engine: add the largest definition first",
                );
            }
            if is_held_weak && is_variable && !is_aligned {
                return more_aligned();
            }
            return Ok(Fate::Loses);
        }

        let fits = !is_larger && is_aligned && self.mobility != Mobility::Pinned;
        let can_initialize = self.mobility == Mobility::Free && held.unit.is_variable(held.body);
        match held.strength {
            Strength::Strong if is_redefinition => replace(),
            Strength::Strong | Strength::Equivalent if may_replace && is_function => conflict(
                "cannot be redefined: that takes an engine with redefinition, \
                 and a function that has no prefix and is not written in assembly",
            ),
            Strength::Strong if may_replace => conflict("is defined already, and is no function"),
            Strength::Strong => conflict("is defined already"),
            Strength::Equivalent if fits => Ok(Fate::Confirms),
            Strength::Weak if held.entry.is_some() && !has_prefix => replace(),
            Strength::Weak if fits && can_initialize => Ok(Fate::Initializes),
            Strength::Weak | Strength::Equivalent => {
                conflict("has a weak definition that cannot give way: add the strong one first")
            }
        }
    }
}

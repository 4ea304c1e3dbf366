//! What attributes promise and advise an optimizer. One that is not understood says nothing.

use legato_mir::{Effects, Inlining, Reach};

/// Those of a function or a call.
#[derive(Clone, Copy, PartialEq)]
pub struct Hints {
    effects: Effects,
    will_return: bool,
    never_synchronizes: bool,
    pub inlining: Inlining,
    /// Whether some function of the C library is not to be recognized by its name.
    pub limits_builtins: bool,
}

impl Default for Hints {
    fn default() -> Self {
        Hints {
            effects: Effects::UNKNOWN,
            will_return: false,
            never_synchronizes: false,
            inlining: Inlining::Auto,
            limits_builtins: false,
        }
    }
}

/// The attributes of a parameter that matter.
#[derive(Clone, Copy, Default)]
pub struct ParameterHints {
    pub no_alias: bool,
    pub is_uncaptured: bool,
}

/// Of two pieces of advice, the one with the higher number holds.
fn precedence(inlining: Inlining) -> u8 {
    match inlining {
        Inlining::Auto => 0,
        Inlining::Preferred => 1,
        Inlining::Avoided => 2,
        Inlining::Always => 3,
        Inlining::Never => 4,
    }
}

impl Hints {
    pub(super) fn add(&mut self, name: &str, value: &str) {
        match name {
            "alwaysinline" => self.advise(Inlining::Always),
            "inlinehint" => self.advise(Inlining::Preferred),
            "cold" | "minsize" => self.advise(Inlining::Avoided),
            "noinline" | "optnone" | "noduplicate" => self.advise(Inlining::Never),
            "noreturn" => self.effects.never_returns = true,
            "nounwind" => self.effects.never_unwinds = true,
            "willreturn" => self.will_return = true,
            "nosync" => self.never_synchronizes = true,
            "memory" => self.limit_memory(value),
            "readnone" => self.limit_memory("none"),
            "readonly" => self.limit_memory("read"),
            "argmemonly" => self.limit_memory("argmem: readwrite"),
            _ => self.limits_builtins |= name.starts_with("no-builtin"),
        }
    }

    fn advise(&mut self, inlining: Inlining) {
        self.inlining = std::cmp::max_by_key(self.inlining, inlining, |&it| precedence(it));
    }

    /// `list` is such as `read, argmem: readwrite`.
    fn limit_memory(&mut self, list: &str) {
        let mut reads = Reach::Nothing;
        let mut writes = Reach::Nothing;
        for item in list.split(',') {
            let (place, access) = item.split_once(':').unwrap_or(("", item));
            let reach = if place.trim() == "argmem" { Reach::Arguments } else { Reach::Anything };
            let access = access.trim();
            if !matches!(access, "none" | "write") {
                reads = reads.max(reach);
            }
            if !matches!(access, "none" | "read") {
                writes = writes.max(reach);
            }
        }
        self.effects = self.effects.and(Effects { reads, writes, ..Effects::UNKNOWN });
    }

    /// The result is `noalias`.
    pub fn allocate(&mut self) {
        self.effects.allocates = true;
    }

    pub fn merge(&mut self, other: Hints) {
        self.effects = self.effects.and(other.effects);
        self.will_return |= other.will_return;
        self.never_synchronizes |= other.never_synchronizes;
        self.limits_builtins |= other.limits_builtins;
        self.advise(other.inlining);
    }

    pub(super) fn effects(&self) -> Effects {
        let mut effects = self.effects;
        effects.always_returns =
            self.will_return && effects.never_unwinds && !effects.never_returns;
        // An atomic operation on an argument lets the stores of other threads be seen.
        if effects.writes == Reach::Arguments && !self.never_synchronizes {
            return Effects { reads: Reach::Anything, writes: Reach::Anything, ..effects };
        }
        effects
    }
}

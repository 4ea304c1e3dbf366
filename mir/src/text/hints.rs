//! Parses and prints the hints that only `-O2` looks at.

use std::fmt::{self, Display, Formatter, from_fn};

use super::Parsed;
use super::lexer::Lexer;
use super::print_module::Commas;
use crate::{AccessPath, AliasTypes, Effects, Id, IdVec, Inlining, Module, Reach};

const TYPE_PREFIX: &str = "alias_type.";
const TAG_PREFIX: &str = "alias_tag.";

impl Lexer<'_> {
    /// Reads a line that is a hint about the whole module, if one comes next.
    pub fn module_hint(&mut self, module: &mut Module) -> Parsed<bool> {
        let AliasTypes { types, tags } = &mut module.alias_types;
        if self.eat("race_free")? {
            module.is_race_free = true;
        } else if self.eat("no_interposition")? {
            module.has_no_interposition = true;
        } else if self.token.text.starts_with(TYPE_PREFIX) {
            let name = self.token;
            self.expect(&format!("{TYPE_PREFIX}{}", types.len()))?;
            self.expect("=")?;
            let mut members: Vec<(u64, _)> = Vec::new();
            self.arguments(|lexer| {
                let offset = lexer.integer()?;
                lexer.expect(":")?;
                members.push((offset, lexer.entry(TYPE_PREFIX, types)?));
                Ok(())
            })?;
            if !members.is_sorted_by_key(|&(offset, _)| offset) {
                return Err(name.error("the members are not in order of their offsets"));
            }
            types.push(members);
        } else if self.token.text.starts_with(TAG_PREFIX) {
            self.expect(&format!("{TAG_PREFIX}{}", tags.len()))?;
            self.expect("=")?;
            let base = self.entry(TYPE_PREFIX, types)?;
            self.expect(",")?;
            let offset = self.integer()?;
            self.expect(",")?;
            tags.push(AccessPath { base, offset, scalar: self.entry(TYPE_PREFIX, types)? });
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    pub fn alias_tag(&mut self, module: &Module) -> Parsed<crate::AliasTag> {
        self.entry(TAG_PREFIX, &module.alias_types.tags)
    }

    /// The name of an entry that `table` has already.
    fn entry<I: Id, T>(&mut self, prefix: &str, table: &IdVec<I, T>) -> Parsed<I> {
        let token = self.advance()?;
        let index = token.text.strip_prefix(prefix).and_then(|digits| digits.parse().ok());
        let index = index.filter(|&index| index < table.len());
        index.map(I::new).ok_or_else(|| token.unexpected(format!("an earlier `{prefix}N`")))
    }

    /// `inline(always)`
    pub fn inlining(&mut self) -> Parsed<Inlining> {
        self.applied("inline", |lexer| {
            let inlining = lexer.keyword(Inlining::from_name)?;
            inlining.ok_or_else(|| lexer.token.unexpected("a word such as `always` or `never`"))
        })
    }

    /// `effects(reads(arguments), writes(nothing), always_returns, uncaptured(0, 1))`
    pub fn effects(&mut self) -> Parsed<Effects> {
        let mut effects = Effects::UNKNOWN;
        self.applied("effects", |lexer| lexer.commas(|lexer| lexer.effect(&mut effects)))?;
        Ok(effects)
    }

    fn effect(&mut self, effects: &mut Effects) -> Parsed<()> {
        let token = self.token;
        let reach = |lexer: &mut Self| {
            let reach = lexer.keyword(Reach::from_name)?;
            reach.ok_or_else(|| lexer.token.unexpected("`nothing`, `arguments` or `anything`"))
        };
        match token.text {
            "reads" => effects.reads = self.applied("reads", reach)?,
            "writes" => effects.writes = self.applied("writes", reach)?,
            "uncaptured" => {
                for index in self.applied("uncaptured", |lexer| lexer.list(Self::integer))? {
                    let bit = 1u16.checked_shl(index);
                    effects.uncaptured |= bit.ok_or_else(|| token.error("an index is over 15"))?;
                }
            }
            _ if self.eat("always_returns")? => effects.always_returns = true,
            _ if self.eat("never_returns")? => effects.never_returns = true,
            _ if self.eat("never_unwinds")? => effects.never_unwinds = true,
            _ if self.eat("allocates")? => effects.allocates = true,
            _ => return Err(token.unexpected("an effect such as `reads(nothing)`")),
        }
        Ok(())
    }
}

pub(super) fn write_module_hints(f: &mut Formatter, module: &Module) -> fmt::Result {
    if module.is_race_free {
        writeln!(f, "race_free")?;
    }
    if module.has_no_interposition {
        writeln!(f, "no_interposition")?;
    }
    for (ty, members) in module.alias_types.types.enumerate() {
        write!(f, "{ty:?} = (")?;
        let mut list = Commas::new(f);
        for (offset, member) in members {
            list.item(format_args!("{offset}: {member:?}"))?;
        }
        writeln!(f, ")")?;
    }
    for (tag, AccessPath { base, offset, scalar }) in module.alias_types.tags.enumerate() {
        writeln!(f, "{tag:?} = {base:?}, {offset}, {scalar:?}")?;
    }
    Ok(())
}

/// Nothing for the default, and else the hint and a space.
pub(super) fn inlining(inlining: Inlining) -> impl Display {
    from_fn(move |f| match inlining {
        Inlining::Auto => Ok(()),
        _ => write!(f, "inline({}) ", inlining.name()),
    })
}

/// Nothing for the default, and else the hint and a space.
pub(super) fn effects(effects: Effects) -> impl Display {
    from_fn(move |f| {
        if effects == Effects::UNKNOWN {
            return Ok(());
        }
        f.write_str("effects(")?;
        let mut list = Commas::new(f);
        for (verb, reach) in [("reads", effects.reads), ("writes", effects.writes)] {
            if reach != Reach::Anything {
                list.item(format_args!("{verb}({})", reach.name()))?;
            }
        }
        let words = [
            effects.always_returns.then_some("always_returns"),
            effects.never_returns.then_some("never_returns"),
            effects.never_unwinds.then_some("never_unwinds"),
            effects.allocates.then_some("allocates"),
        ];
        words.into_iter().flatten().try_for_each(|word| list.item(word))?;
        if effects.uncaptured != 0 {
            let indices = (0..u16::BITS as usize).filter(|&index| !effects.may_capture(index));
            let indices: Vec<String> = indices.map(|index| index.to_string()).collect();
            list.item(format_args!("uncaptured({})", indices.join(", ")))?;
        }
        f.write_str(") ")
    })
}

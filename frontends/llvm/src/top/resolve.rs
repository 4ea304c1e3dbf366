//! Gives functions and globals what their attributes ask for, once all groups have been read.

use foldhash::{HashMap, HashSet};
use legato_mir::{Attribute, CallDiagnostic, Data, Diagnostic, Linkage, Position, Symbol};
use memchr::memchr_iter;

use super::flags::Flags;
use super::{Top, object_name};
use crate::attributes::{OfCall, OfFunction, Sections};
use crate::lexer::{Lexer, Name, unescape};
use crate::{Result, error, literal, unsupported};

/// The attributes that a function or a global has, as they are written.
#[derive(Default)]
pub(super) struct Stated<'a> {
    pub own: Option<Box<OfFunction<'a>>>,
    pub groups: smallvec::SmallVec<[Name<'a>; 1]>,
    /// Where its `!func_sanitize` node is named.
    pub sanitizer_type: Option<usize>,
}

impl<'a> Top<'a> {
    fn attributes_of(&self, symbol: Symbol) -> OfFunction<'a> {
        let stated = &self.mentions[symbol].attributes;
        let mut all = stated.own.as_deref().cloned().unwrap_or_default();
        for group in stated.groups.iter().filter_map(|name| self.attribute_groups.get(name)) {
            all.add(group);
        }
        all
    }

    pub(super) fn resolve_functions(&mut self, flags: &Flags) -> Result<()> {
        let taken = flags.marks_only_taken_entries.then(|| self.taken_addresses());
        let is_x86_64 = !self.module.triple.as_ref().is_some_and(|it| it.starts_with("aarch64"));
        for index in 0..self.extents.len() {
            let symbol = self.module.functions[index].symbol;
            let asked = self.attributes_of(symbol);
            let mut attributes = asked.attributes.union(flags.attributes);
            if asked.protects_small_buffers && attributes.has(Attribute::ProtectBuffers) {
                attributes.insert(Attribute::ProtectSlots);
            }
            if let Some(at) = flags.kernel_model
                && attributes.asks_for_protector()
                && !attributes.has(Attribute::GlobalGuard)
            {
                return Err(unsupported(at, "a stack protector in the kernel's segment"));
            }
            let is_local = self.module.symbols[symbol].linkage.is_local();
            if asked.call.is_untracked
                || is_local && taken.as_ref().is_some_and(|it| !it.contains(&symbol))
            {
                attributes.remove(Attribute::MarkEntry);
            }
            let extent = &mut self.extents[index];
            extent.attributes = attributes;
            extent.frame = asked.frame;
            extent.spares_builtins = asked.spares_builtins;
            extent.has_avx = is_x86_64 && asked.has_avx();

            let prefix = self.sanitizer_prefix(symbol)?;
            let definition = &mut self.module.functions[index];
            definition.prefix = prefix;
            definition.features = asked.target_features.unwrap_or_default().to_owned();
            if let (None, Some(name)) = (&definition.section, asked.sections.code) {
                definition.section = Some(object_name(name, self.mentions[symbol].at)?);
            }
        }
        if let Some(at) = self.jumps_unchecked.filter(|_| !self.module.protections.is_empty()) {
            self.module.protections.clear();
            let message = "`__builtin_setjmp` and `__builtin_longjmp` bypass control-flow \
                protection, so the object is not marked as fit for it";
            self.module.warnings.push(Diagnostic::new(Position::at(at), message));
        }
        Ok(())
    }

    /// The symbols that the text names anywhere but before a list of arguments.
    fn taken_addresses(&self) -> HashSet<Symbol> {
        let text = self.lexer.text();
        let taken = |at| {
            let mut lexer = Lexer::new(text, at);
            let name = lexer.name(b'@').ok().filter(|_| lexer.peek() != b'(')?;
            self.globals.get(&name).copied()
        };
        memchr_iter(b'@', text.as_bytes()).filter_map(taken).collect()
    }

    /// The bytes of `!{i32 signature, i32 type}`.
    fn sanitizer_prefix(&self, function: Symbol) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let Some(at) = self.mentions[function].attributes.sanitizer_type else { return Ok(bytes) };
        let mut inside = self.numeric_tuple(&mut Lexer::new(self.lexer.text(), at))?;
        while inside.has_item(bytes.is_empty(), b'}')? {
            inside.expect_word("i32")?;
            let word =
                literal::small_integer(&mut inside).ok_or_else(|| inside.expected("a number"))?;
            bytes.extend((word as u32).to_le_bytes());
        }
        Ok(bytes)
    }

    pub(super) fn resolve_sections(&mut self) -> Result<()> {
        for index in 0..self.module.data.len() {
            let data = &self.module.data[index];
            let stated = &self.mentions[data.symbol].attributes;
            let symbol = &self.module.symbols[data.symbol];
            let is_placed = data.section.is_some()
                || symbol.thread_local.is_some()
                || symbol.linkage == Linkage::Common;
            if is_placed || stated.own.is_none() && stated.groups.is_empty() {
                continue;
            }
            if let Some(name) = section_for(data, &self.attributes_of(data.symbol).sections) {
                let at = self.mentions[data.symbol].at;
                self.module.data[index].section = Some(object_name(name, at)?);
            }
        }
        Ok(())
    }

    /// Gives the functions that matter to their callers.
    pub(super) fn resolve_callees(&mut self) -> Result<HashMap<Symbol, OfCall<'a>>> {
        let mut callees = HashMap::default();
        for symbol in self.mentions.ids() {
            let stated = &self.mentions[symbol].attributes;
            let groups = stated.groups.iter().filter_map(|name| self.attribute_groups.get(name));
            for list in groups.chain(stated.own.as_deref()) {
                if list.call != OfCall::default() {
                    callees.entry(symbol).or_insert(list.call).add(&list.call);
                }
                if let Some((text, is_error)) = list.on_call {
                    let mut bytes = Vec::new();
                    unescape(text, &mut bytes);
                    let message = String::from_utf8(bytes).map_err(|_| {
                        error(self.mentions[symbol].at, "its `dontcall` message is not UTF-8")
                    })?;
                    self.module.symbols[symbol].on_call =
                        Some(Box::new(CallDiagnostic { is_error, message }));
                }
            }
        }
        Ok(callees)
    }
}

fn section_for<'a>(data: &Data, sections: &Sections<'a>) -> Option<&'a str> {
    match (data.mutable, data.relocs.is_empty()) {
        (true, true) if data.bytes.is_empty() => sections.zeros,
        (true, _) => sections.data,
        (false, true) => sections.constants,
        (false, false) => sections.relocated_constants,
    }
}

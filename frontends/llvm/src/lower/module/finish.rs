//! What can be settled only once the whole top level is known.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use legato_mir::llvm::LlvmTarget;
use legato_mir::{
    Attribute, Data, Diagnostic, FrameStyle, Inlining, Linkage, Symbol, SymbolKind, TlsModel,
};

use super::{LoweredModule, ModuleLowering};
use crate::lower::attributes::{CallAttributes, Sections};
use crate::lower::builtins::Builtin;
use crate::lower::{object_name, signature};
use crate::{MAX_DEPTH, Result, error, unsupported};

impl ModuleLowering {
    /// Every symbol must have been declared by now.
    pub fn finish(mut self, target: &'static LlvmTarget) -> Result<LoweredModule> {
        self.check_code_model(target)?;
        self.apply_restrictions(target)?;
        self.settle_signatures(target);
        for index in 0..self.functions.len() {
            self.settle_function(index, target)?;
        }
        self.settle_protections();
        self.settle_data_sections()?;
        self.settle_aliases()?;
        self.settle_comdats();
        if self.module.is_executable {
            self.relax_thread_locals();
        }
        let callees = self.settle_callees();
        let builtins = if self.reads_hints { self.settle_hints() } else { HashMap::default() };
        let groups = self.attribute_groups.into_iter().map(|(group, list)| (group, list.call));
        Ok(LoweredModule {
            module: self.module,
            reads_hints: self.reads_hints,
            builtins,
            target,
            types: Arc::new(self.types),
            functions: self.functions,
            callees,
            call_groups: groups.filter(|(_, call)| *call != CallAttributes::default()).collect(),
            described_globals: self.described_globals,
            listed: self.listed,
            marks_only_taken_entries: self.flags.marks_only_taken_entries,
            by_name: OnceLock::new(),
        })
    }

    fn apply_restrictions(&mut self, target: &LlvmTarget) -> Result<()> {
        let own = self.symbols.iter_mut().filter_map(|state| state.attributes.own.as_deref_mut());
        let lists = self.attribute_groups.values_mut().chain(own);
        // The groups are in no order, and the same error must be given each time.
        let errors = lists.filter_map(|list| list.apply_restrictions(target).err());
        errors.min_by_key(Diagnostic::position).map_or(Ok(()), Err)
    }

    fn settle_signatures(&mut self, target: &LlvmTarget) {
        for symbol in self.module.symbols.iter_mut() {
            let SymbolKind::Function(signature) = &mut symbol.kind else { continue };
            for param in &mut signature.params {
                param.abi.like_llvm =
                    signature::is_passed_like_llvm(target, param.ty, signature.variadic);
            }
            let count = signature.results.len();
            for result in &mut signature.results {
                result.abi.like_llvm = signature::is_returned_like_llvm(target, result.ty, count);
            }
        }
    }

    fn settle_function(&mut self, index: usize, target: &LlvmTarget) -> Result<()> {
        let symbol = self.module.functions[index].symbol;
        let asked = self.symbols[symbol].attributes.merged(&self.attribute_groups);
        let mut attributes = asked.attributes.union(self.flags.attributes);
        if asked.protects_small_buffers && attributes.has(Attribute::ProtectBuffers) {
            attributes.insert(Attribute::ProtectSlots);
        }
        if let Some(at) = self.flags.kernel_model
            && attributes.asks_for_protector()
            && !attributes.has(Attribute::GlobalGuard)
        {
            return Err(unsupported(at, "a stack protector in the kernel's segment"));
        }
        if asked.call.is_untracked {
            attributes.remove(Attribute::MarkEntry);
        }

        let header = &mut self.functions[index];
        header.attributes = attributes;
        header.frame = asked.frame;
        let has_hooks = !asked.hooks.at_entry.is_empty() || !asked.hooks.at_exit.is_empty();
        // A naked function has no frame to call from.
        if has_hooks && asked.frame != Some(FrameStyle::Naked) {
            header.hooks = asked.hooks.clone();
        }
        header.no_builtins = asked.no_builtins;
        header.limits_builtins = asked.hints.limits_builtins;

        let definition = &mut self.module.functions[index];
        let cpu = asked.target_cpu.as_deref().filter(|name| !name.is_empty());
        let implied = cpu.map_or(Some(""), target.cpu_features).unwrap_or_else(|| {
            let message = format!(
                "the processor {:?} is unknown, so only `target-features` count",
                cpu.unwrap_or_default()
            );
            if self.module.warnings.iter().all(|warning| warning.message() != message) {
                self.module.warnings.push(Diagnostic::new(definition.position, message));
            }
            ""
        });
        definition.features = match asked.target_features.as_deref().unwrap_or_default() {
            listed if implied.is_empty() => listed.to_owned(),
            "" => implied.to_owned(),
            listed => [implied, ",", listed].concat(),
        };
        if self.reads_hints {
            // A hook tells the function and its caller by their frames.
            definition.inlining = if has_hooks { Inlining::Never } else { asked.hints.inlining };
        }
        if definition.section.is_none()
            && let Some(name) = &asked.sections.code
        {
            definition.section = Some(object_name(name.as_bytes(), definition.position)?);
        }
        Ok(())
    }

    /// Gives the functions of the C library that the module declares.
    fn settle_hints(&mut self) -> HashMap<Symbol, Builtin> {
        self.module.is_race_free = true;
        let is_library = self.flags.is_position_independent && !self.module.is_executable;
        self.module.has_no_interposition = !is_library && !self.flags.allows_interposition;
        let mut builtins = HashMap::default();
        for symbol in self.module.symbols.ids() {
            let data = &self.module.symbols[symbol];
            let SymbolKind::Function(signature) = &data.kind else { continue };
            let asked = self.symbols[symbol].attributes.merged(&self.attribute_groups);
            let is_plain = data.linkage == Linkage::External && data.on_call.is_none();
            if !data.defined && is_plain && !asked.call.no_builtin {
                builtins.extend(Builtin::of(&data.name, signature).map(|it| (symbol, it)));
            }
            self.module.symbols[symbol].effects = data.effects.and(asked.hints.effects());
        }
        for list in self.attribute_groups.values_mut() {
            list.call.hints = list.hints;
        }
        builtins
    }

    fn settle_protections(&mut self) {
        if let Some(at) = self.unprotected_jump
            && !self.module.protections.is_empty()
        {
            self.module.protections.clear();
            let message = "`__builtin_setjmp` and `__builtin_longjmp` bypass control-flow \
                protection, so the object is not marked as fit for it";
            self.module.warnings.push(Diagnostic::new(at, message));
        }
    }

    fn settle_data_sections(&mut self) -> Result<()> {
        for index in 0..self.module.data.len() {
            let data = &self.module.data[index];
            let state = &self.symbols[data.symbol];
            let symbol = &self.module.symbols[data.symbol];
            let is_placed = data.section.is_some()
                || symbol.thread_local.is_some()
                || symbol.linkage == Linkage::Common;
            let has_attributes =
                state.attributes.own.is_some() || !state.attributes.groups.is_empty();
            if is_placed || !has_attributes {
                continue;
            }
            let asked = state.attributes.merged(&self.attribute_groups);
            if let Some(name) = section_for(data, &asked.sections) {
                self.module.data[index].section = Some(object_name(name.as_bytes(), state.at)?);
            }
        }
        Ok(())
    }

    /// Makes each alias name a function or a global, and never another alias.
    fn settle_aliases(&mut self) -> Result<()> {
        let symbols = &mut self.module.symbols;
        for (alias, state) in self.symbols.enumerate() {
            let SymbolKind::Alias { mut target, mut offset } = symbols[alias].kind else {
                continue;
            };
            let mut links = 0;
            while let SymbolKind::Alias { target: next, offset: further } = symbols[target].kind {
                links += 1;
                if links > MAX_DEPTH {
                    return Err(error(state.at, "this chain of aliases is circular or too long"));
                }
                target = next;
                offset = offset.wrapping_add(further);
            }
            if !symbols[target].defined {
                let message = "an alias must name something that the module defines";
                return Err(error(state.at, message));
            }
            symbols[alias].kind = match symbols[target].kind {
                SymbolKind::Ifunc { resolver } if offset == 0 => SymbolKind::Ifunc { resolver },
                _ => SymbolKind::Alias { target, offset },
            };
        }
        for ifunc in symbols.ids() {
            if let SymbolKind::Ifunc { resolver } = symbols[ifunc].kind
                && let SymbolKind::Alias { target, offset: 0 } = symbols[resolver].kind
            {
                symbols[ifunc].kind = SymbolKind::Ifunc { resolver: target };
            }
        }
        Ok(())
    }

    /// The entry of a constructor is kept or dropped with the global that it is for.
    fn settle_comdats(&mut self) {
        let symbols = &mut self.module.symbols;
        // In LLVM's objects, such a group keeps a record of coverage alive as long as its counters.
        for data in self.module.data.iter().filter(|data| data.section.is_some()) {
            let symbol = &mut symbols[data.symbol];
            let is_grouped = |name: &String| self.unshared_comdats.contains(name);
            symbol.retained |= symbol.comdat.as_ref().is_some_and(is_grouped);
        }
        for symbol in symbols.iter_mut() {
            symbol.comdat.take_if(|name| self.unshared_comdats.contains(name));
            if let Some(&selection) = symbol.comdat.as_ref().and_then(|it| self.selections.get(it))
            {
                symbol.selection = selection;
            }
        }
        for &(entry, key) in &self.keyed_entries {
            symbols[entry].comdat = symbols[key].comdat.clone();
        }
    }

    /// In an executable, thread-local variables are easier to find.
    fn relax_thread_locals(&mut self) {
        for symbol in self.module.symbols.iter_mut() {
            symbol.thread_local = match symbol.thread_local {
                None => None,
                Some(TlsModel::LocalExec) => Some(TlsModel::LocalExec),
                Some(_) if symbol.is_near() => Some(TlsModel::LocalExec),
                Some(_) => Some(TlsModel::InitialExec),
            };
        }
    }

    /// Gives the functions whose attributes matter to their callers.
    fn settle_callees(&mut self) -> HashMap<Symbol, CallAttributes> {
        let mut callees: HashMap<Symbol, CallAttributes> = HashMap::default();
        for (symbol, state) in self.symbols.enumerate() {
            let stated = &state.attributes;
            let groups = stated.groups.iter().filter_map(|group| self.attribute_groups.get(group));
            for list in groups.chain(stated.own.as_deref()) {
                if list.call != CallAttributes::default() {
                    callees.entry(symbol).or_default().merge(&list.call);
                }
                if let Some(on_call) = &list.on_call {
                    self.module.symbols[symbol].on_call = Some(Box::new(on_call.clone()));
                }
            }
        }
        callees
    }
}

fn section_for<'s>(data: &Data, sections: &'s Sections) -> Option<&'s str> {
    let is_relocated = !data.relocs.is_empty();
    match (data.mutable, is_relocated) {
        (true, false) if data.bytes.is_empty() => sections.zeros.as_deref(),
        (true, _) => sections.data.as_deref(),
        (false, false) => sections.constants.as_deref(),
        (false, true) => sections.relocated_constants.as_deref(),
    }
}

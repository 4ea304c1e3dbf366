//! Symbols that stand for others, and those that are left without a definition.

use legato_mir::{self as mir, Callee, Function, Id, IdVec, Imm, Inst, SymbolData, SymbolKind};

use super::{Attribute, ModuleBuilder, Outcome, Symbol};

impl ModuleBuilder {
    /// Defines a declared symbol as another name for the place `offset` bytes into `target`, a
    /// function or a global that this module defines.
    pub fn define_alias(&mut self, alias: Symbol, target: Symbol, offset: i64) {
        self.attempt((), |module| {
            let target = module.symbol(target)?;
            module.define_as(alias, SymbolKind::Alias { target, offset })
        });
    }

    /// Defines a declared function as an *ifunc*: the function whose address `resolver` returns when
    /// the program is loaded. This module defines the resolver.
    pub fn define_ifunc(&mut self, function: Symbol, resolver: Symbol) {
        self.attempt((), |module| {
            module.signature(module.symbol(function)?)?;
            let resolver = module.symbol(resolver)?;
            module.define_as(function, SymbolKind::Ifunc { resolver })
        });
    }

    fn define_as(&mut self, symbol: Symbol, kind: SymbolKind) -> Outcome<()> {
        let symbol = self.symbol(symbol)?;
        self.mark_defined(symbol)?;
        self.program.module.symbols[symbol].kind = kind;
        Ok(())
    }

    /// Takes back the definition of a function or a label.
    pub(super) fn abandon(&mut self, symbol: mir::Symbol) {
        self.program.module.symbols[symbol].defined = false;
        self.abandoned.push(symbol);
    }

    /// Checks the symbols that have no definition, and would so become imports.
    pub(super) fn check_undefined(&mut self) -> Outcome<()> {
        if self.abandoned.is_empty() && !self.is_strict {
            return Ok(());
        }
        let symbols = &self.program.module.symbols;
        let mut is_missing = IdVec::default();
        is_missing.extend(symbols.iter().map(|symbol| !symbol.defined));
        for (symbol, attribute) in &self.attributes {
            is_missing[*symbol] &=
                !matches!(attribute, Attribute::Imported | Attribute::DllImport | Attribute::Weak);
        }
        self.forget_abandoned(&mut is_missing)?;
        let missing = is_missing.enumerate().filter(|&(_, &is_missing)| is_missing);
        let names: Vec<String> = missing.map(|(it, _)| format!("{:?}", self.name(it))).collect();
        match &names[..] {
            _ if !self.is_strict => Ok(()),
            [] => Ok(()),
            [only] => Err(format!("{only} is neither defined nor marked as imported")),
            _ => Err(format!("{} are neither defined nor marked as imported", names.join(", "))),
        }
    }

    /// Makes plain declarations of the abandoned symbols that are still missing. Nothing may use
    /// them, or it would be linked with a namesake from elsewhere.
    fn forget_abandoned(&mut self, is_missing: &mut IdVec<mir::Symbol, bool>) -> Outcome<()> {
        let mut is_gone = IdVec::filled(is_missing.len(), false);
        for &symbol in &self.abandoned {
            is_gone[symbol] |= std::mem::take(&mut is_missing[symbol]);
        }
        if let Some((user, used)) = self.uses().find(|&(_, used)| is_gone[used]) {
            let is_label = self.program.module.symbols[used].kind == SymbolKind::Label;
            let used = if is_label { "a label".into() } else { format!("{:?}", self.name(used)) };
            return Err(format!("{:?} uses {used}, which was abandoned", self.name(user)));
        }
        self.attributes.retain(|&(symbol, _)| !is_gone[symbol]);
        for &symbol in self.abandoned.iter().filter(|&&symbol| is_gone[symbol]) {
            let data = &mut self.program.module.symbols[symbol];
            let kind = if data.kind == SymbolKind::Label { &SymbolKind::Data } else { &data.kind };
            *data = SymbolData::external(data.name.clone(), kind.clone());
        }
        Ok(())
    }

    /// Each definition, with each symbol that it refers to.
    fn uses(&self) -> impl Iterator<Item = (mir::Symbol, mir::Symbol)> {
        let mir::Program { module, bodies } = &self.program;
        let in_data = module
            .data
            .iter()
            .flat_map(|data| data.relocs.iter().map(|reloc| (data.symbol, reloc.symbol)));
        let in_code =
            module.functions.iter().zip(bodies).flat_map(|(definition, body)| {
                symbols_in(body).map(|used| (definition.symbol, used))
            });
        in_data.chain(in_code)
    }
}

fn symbols_in(func: &Function) -> impl Iterator<Item = mir::Symbol> {
    let addresses = (0..func.inst_count()).filter_map(|index| match func[Inst::new(index)].imm {
        Imm::Symbol(symbol) => Some(symbol),
        _ => None,
    });
    let callees = func.calls.iter().filter_map(|call| match call.callee {
        Callee::Symbol(symbol) => Some(symbol),
        _ => None,
    });
    let for_unwinder = func.exceptions.types.iter().chain([&func.exceptions.personality]);
    addresses.chain(callees).chain(for_unwinder.flatten().copied())
}

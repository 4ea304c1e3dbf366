//! The headers of globals, aliases and functions.

use legato_mir::{
    Align, Attributes, Data, Definition, Linkage, Param, Position, Signature, Symbol, SymbolKind,
    TlsModel, Type, Visibility,
};

use super::initializer::Image;
use super::resolve::Stated;
use super::{Mention, Top, object_name};
use crate::attributes::Site;
use crate::lexer::Name;
use crate::metadata::Attachments;
use crate::types::Ty;
use crate::{Extent, Result, attributes, error, signature, unsupported};

/// The keywords before the type of a global or of a function's result.
struct Prefix {
    linkage: Linkage,
    visibility: Visibility,
    dso_local: bool,
    thread_local: Option<TlsModel>,
    has_unnamed_address: bool,
    /// Whether the linkage is one that takes no initializer.
    is_external: bool,
    /// Whether the definition is only a copy, for optimizers, of one in another module.
    is_copy: bool,
}

/// What follows an initializer or a parameter list.
#[derive(Default)]
struct Placement<'a> {
    align: Option<Align>,
    section: Option<String>,
    /// Empty for the comdat that is named as the symbol is.
    comdat: Option<String>,
    personality: Option<Symbol>,
    attachments: Attachments,
    attributes: Stated<'a>,
}

impl<'a> Top<'a> {
    pub(super) fn global(&mut self) -> Result<()> {
        let at = self.lexer.at();
        let name = self.lexer.name(b'@')?;
        self.lexer.expect(b'=')?;
        let prefix = self.prefix()?;
        if let Name::Text(special) = name
            && special.starts_with("llvm.")
        {
            self.special_global(special, at)?;
            return self.global_placement().map(drop);
        }
        let symbol = self.declare(name, at)?;
        match self.lexer.peek_word() {
            "global" | "constant" => self.variable(symbol, prefix),
            "alias" => self.alias(symbol, prefix),
            "ifunc" => self.ifunc(symbol, prefix),
            _ => Err(self.lexer.expected("`global`, `constant` or `alias`")),
        }
    }

    fn ifunc(&mut self, symbol: Symbol, prefix: Prefix) -> Result<()> {
        self.lexer.word();
        self.types.parse(&mut self.lexer)?;
        self.lexer.skip_parentheses()?;
        self.lexer.expect(b',')?;
        self.types.expect(&mut self.lexer, Ty::Value(Type::P0))?;
        let (kind, placement) =
            (SymbolKind::Ifunc { resolver: self.reference()? }, self.global_placement()?);
        self.describe(symbol, kind, &prefix, &placement, true);
        Ok(())
    }

    fn variable(&mut self, symbol: Symbol, prefix: Prefix) -> Result<()> {
        let mutable = self.lexer.word() == "global";
        let (mut image, mut ty) = (Image::new(symbol), Ty::Opaque);
        if prefix.is_external {
            self.types.parse(&mut self.lexer)?;
        } else {
            ty = self.types.parse_sized(&mut self.lexer)?;
            self.initializer(&mut image, ty, 0, 0)?;
        }
        let placement = self.global_placement()?;
        let defined = !prefix.is_external && !prefix.is_copy;
        self.describe(symbol, SymbolKind::Data, &prefix, &placement, defined);
        if defined {
            self.described.extend(placement.attachments.debug.map(|at| (symbol, at)));
            self.mentions[symbol].attributes = placement.attributes;
            let measures = self.types.measures(ty);
            let align = placement.align.unwrap_or(measures.align);
            self.module.symbols[symbol].align = align;
            // LLVM gives large data the alignment that x86-64's ABI promises to users of arrays.
            let is_large = placement.align.is_none()
                && (measures.size > 16 || measures.size == 16 && placement.section.is_none());
            let align = if is_large { align.max(Align::STACK) } else { align };
            self.module.data.push(Data {
                symbol,
                size: measures.size,
                align,
                mutable,
                section: placement.section,
                bytes: image.bytes,
                relocs: image.relocs,
            });
        }
        Ok(())
    }

    fn alias(&mut self, symbol: Symbol, prefix: Prefix) -> Result<()> {
        self.lexer.word();
        self.types.parse(&mut self.lexer)?;
        self.lexer.skip_parentheses()?;
        self.lexer.expect(b',')?;
        let at = self.lexer.at();
        // LLVM writes no type before an expression here.
        if !matches!(self.lexer.peek_word(), "getelementptr" | "bitcast" | "inttoptr") {
            self.types.parse_value(&mut self.lexer)?;
        }
        let address = self.expression(Type::P0, 0)?;
        let target = address.plus.ok_or_else(|| error(at, "an alias must name a symbol"))?;
        let placement = self.global_placement()?;
        let kind = SymbolKind::Alias { target, offset: address.offset };
        self.describe(symbol, kind, &prefix, &placement, true);
        Ok(())
    }

    pub(super) fn function(&mut self, has_body: bool) -> Result<()> {
        while self.lexer.peek() == b'!' {
            Attachments::default().read_one(&mut self.lexer, &mut self.module.warnings)?;
        }
        let prefix = self.prefix()?;
        let conv = attributes::convention(&mut self.lexer)?;
        let result_abi = attributes::of_value(
            &mut self.lexer,
            &mut self.types,
            Site::Result,
            &mut self.module.warnings,
        )?;
        let result = self.types.parse(&mut self.lexer)?;
        let at = self.lexer.at();
        let name = self.lexer.name(b'@')?;
        let params = self.lexer.at();
        let variadic = signature::parameters(
            &mut self.lexer,
            &mut self.types,
            &mut self.parameters,
            &mut self.module.warnings,
        )?;
        let placement = self.function_placement(has_body)?;
        // A call's own text says all that there is to know of an intrinsic.
        if !has_body && matches!(name, Name::Text(text) if text.starts_with("llvm.")) {
            if matches!(name, Name::Text("llvm.eh.sjlj.setjmp" | "llvm.eh.sjlj.longjmp")) {
                self.jumps_unchecked = Some(at);
            }
            return Ok(());
        }

        let leaves = self.types.leaves(result, at)?;
        let result_of = |&(ty, _): &(Type, _)| Param {
            ty,
            abi: signature::result_abi(result_abi, ty, leaves.len()),
        };
        let results = leaves.iter().map(result_of).collect();
        let mut signature = Signature { params: Vec::new(), results, variadic, conv };
        for param in &self.parameters {
            signature.params.extend(signature::flatten(
                &self.types,
                param.ty,
                param.abi,
                param.at,
            )?);
        }
        for param in &mut signature.params {
            param.abi.like_llvm = signature::is_odd_vector(param.ty) && !variadic;
        }
        let (symbol, defined) = (self.declare(name, at)?, has_body && !prefix.is_copy);
        self.describe(symbol, SymbolKind::Function(signature), &prefix, &placement, defined);
        let sanitizer_type = placement.attachments.sanitizer_type;
        self.mentions[symbol].attributes = Stated { sanitizer_type, ..placement.attributes };
        if has_body {
            let mut inside = self.lexer;
            inside.expect(b'{')?;
            let body = inside.at()..self.lexer.skip_body()?;
            if defined {
                self.extents.push(Extent {
                    result,
                    params,
                    frame: None,
                    attributes: Attributes::default(),
                    spares_builtins: false,
                    has_avx: false,
                    personality: placement.personality,
                    subprogram: placement.attachments.debug,
                    body,
                });
                let plain =
                    Definition::new(symbol, placement.align.unwrap_or_default(), Position::at(at));
                self.module.functions.push(Definition { section: placement.section, ..plain });
            }
        }
        Ok(())
    }

    fn declare(&mut self, name: Name<'a>, at: usize) -> Result<Symbol> {
        let symbol = self.symbol(name, at)?;
        if self.mentions[symbol].is_declared {
            return Err(error(at, format!("`@{name}` is declared twice")));
        }
        self.mentions[symbol] = Mention::new(name, at, true);
        Ok(symbol)
    }

    fn describe(
        &mut self,
        symbol: Symbol,
        kind: SymbolKind,
        prefix: &Prefix,
        placement: &Placement,
        defined: bool,
    ) {
        let data = &mut self.module.symbols[symbol];
        let comdat = placement.comdat.as_ref().filter(|_| defined);
        data.comdat = comdat.map(|name| if name.is_empty() { &data.name } else { name }.clone());
        (data.linkage, data.thread_local) = (prefix.linkage, prefix.thread_local);
        data.mergeable = prefix.has_unnamed_address && defined && kind == SymbolKind::Data;
        (data.kind, data.defined) = (kind, defined);
        (data.visibility, data.dso_local) = (prefix.visibility, prefix.dso_local);
    }

    fn prefix(&mut self) -> Result<Prefix> {
        let mut prefix = Prefix {
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dso_local: false,
            thread_local: None,
            has_unnamed_address: false,
            is_external: false,
            is_copy: false,
        };
        loop {
            attributes::address_space(&mut self.lexer)?;
            match self.lexer.peek_word() {
                "private" => prefix.linkage = Linkage::Private,
                "internal" => prefix.linkage = Linkage::Internal,
                "common" => prefix.linkage = Linkage::Common,
                "weak" | "weak_odr" | "linkonce" | "linkonce_odr" => prefix.linkage = Linkage::Weak,
                "external" => prefix.is_external = true,
                "extern_weak" => (prefix.linkage, prefix.is_external) = (Linkage::Weak, true),
                "available_externally" => prefix.is_copy = true,
                "dso_local" => prefix.dso_local = true,
                "hidden" => prefix.visibility = Visibility::Hidden,
                "protected" => prefix.visibility = Visibility::Protected,
                "appending" | "default" | "dso_preemptable" | "externally_initialized" => {}
                "unnamed_addr" => prefix.has_unnamed_address = true,
                "local_unnamed_addr" => {}
                "thread_local" => {
                    prefix.thread_local = Some(self.thread_local_model()?);
                    continue;
                }
                word @ ("dllimport" | "dllexport") => {
                    return Err(unsupported(self.lexer.at(), format_args!("`{word}`")));
                }
                _ => return Ok(prefix),
            }
            self.lexer.word();
        }
    }

    fn thread_local_model(&mut self) -> Result<TlsModel> {
        self.lexer.word();
        if !self.lexer.eat(b'(') {
            return Ok(TlsModel::Dynamic);
        }
        let model = self.lexer.keyword(|word| match word {
            "localdynamic" => Some(TlsModel::Dynamic),
            "initialexec" => Some(TlsModel::InitialExec),
            "localexec" => Some(TlsModel::LocalExec),
            _ => None,
        });
        let model = model.ok_or_else(|| self.lexer.expected("a model of thread-local storage"))?;
        self.lexer.expect(b')').map(|()| model)
    }

    fn global_placement(&mut self) -> Result<Placement<'a>> {
        let mut placement = Placement::default();
        while self.lexer.eat_operand_comma() {
            if !self.placement_item(&mut placement)? {
                return Err(self.lexer.expected("`align`, `section` or `comdat`"));
            }
        }
        placement.attachments = Attachments::read(&mut self.lexer, &mut self.module.warnings)?;
        self.attributes(&mut placement.attributes)?;
        Ok(placement)
    }

    fn attributes(&mut self, Stated { own, groups, .. }: &mut Stated<'a>) -> Result<()> {
        attributes::of_function(&mut self.lexer, own, &mut self.module.warnings, |name| {
            groups.push(name)
        })
    }

    fn function_placement(&mut self, has_body: bool) -> Result<Placement<'a>> {
        let mut placement = Placement::default();
        loop {
            self.attributes(&mut placement.attributes)?;
            match self.lexer.peek_word() {
                "" if has_body && self.lexer.peek() == b'!' => {
                    placement.attachments.read_one(&mut self.lexer, &mut self.module.warnings)?;
                }
                "unnamed_addr" | "local_unnamed_addr" => drop(self.lexer.word()),
                "personality" => {
                    self.lexer.word();
                    self.types.parse_value(&mut self.lexer)?;
                    placement.personality = self.expression(Type::P0, 0)?.plus;
                }
                word @ ("gc" | "prefix" | "prologue") => {
                    return Err(unsupported(
                        self.lexer.at(),
                        format_args!("`{word}` on a function"),
                    ));
                }
                _ if attributes::address_space(&mut self.lexer)? => {}
                _ if self.placement_item(&mut placement)? => {}
                // Only the body can end the attributes of a definition.
                word if has_body && !word.is_empty() => {
                    let own = placement.attributes.own.get_or_insert_default();
                    own.read(&mut self.lexer, &mut self.module.warnings)?;
                }
                _ => return Ok(placement),
            }
        }
    }

    fn placement_item(&mut self, placement: &mut Placement) -> Result<bool> {
        let at = self.lexer.at();
        match self.lexer.word() {
            "align" => placement.align = Some(self.lexer.alignment()?),
            "section" => placement.section = Some(object_name(self.lexer.string()?, at)?),
            "comdat" if self.lexer.eat(b'(') => {
                placement.comdat = Some(self.comdat_name()?);
                self.lexer.expect(b')')?;
            }
            "comdat" => placement.comdat = Some(String::new()),
            "code_model" if matches!(self.lexer.string()?, "tiny" | "small" | "kernel") => {}
            "code_model" => return Err(unsupported(at, "a variable with a larger code model")),
            word @ ("partition" | "sanitize_memtag") => {
                return Err(unsupported(at, format_args!("`{word}`")));
            }
            "no_sanitize_address" | "no_sanitize_hwaddress" | "sanitize_address_dyninit" => {}
            _ => {
                self.lexer.seek(at);
                return Ok(false);
            }
        }
        Ok(true)
    }
}

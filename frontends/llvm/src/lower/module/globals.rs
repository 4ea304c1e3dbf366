//! Variables, aliases and the headers of functions.

use legato_mir::{
    Abi, Align, Attributes, CallConv, Data, Definition, DllStorage, Linkage, Param, Position,
    Signature, Symbol, SymbolKind, TlsModel, Type, Visibility,
};
use smallvec::SmallVec;

use super::{FunctionHeader, Image, ModuleLowering, StatedAttributes, Sum, SymbolState};
use crate::lower::hints::ParameterHints;
use crate::lower::metadata::NodeId;
use crate::lower::signature::{self, Parameter};
use crate::lower::types::Ty;
use crate::{Result, error, unsupported};

/// On every target, LLVM gives this alignment to a variable of at least as many bytes that states
/// none, and other code may rely on that.
const LARGE_DATA_ALIGN: Align = Align::STACK;

/// What any kind of global states besides its type and its contents.
pub struct Header {
    pub at: Position,
    pub linkage: Linkage,
    /// Whether the linkage is one that a declaration can have.
    pub is_external: bool,
    pub visibility: Visibility,
    pub dll_storage: Option<DllStorage>,
    pub dso_local: bool,
    pub thread_local: Option<TlsModel>,
    pub unnamed_addr: bool,
    /// Whether the definition is only a copy, for optimizers, of one in another module.
    pub available_externally: bool,
    /// Whether the linkage ends in `_odr`.
    pub is_odr: bool,
    /// Whether it starts with `linkonce`.
    pub is_discardable: bool,
    /// `externally_initialized`
    pub is_used: bool,
    pub align: Option<Align>,
    pub section: Option<String>,
    /// Empty for the comdat that is named as the symbol is.
    pub comdat: Option<String>,
    pub personality: Option<Symbol>,
    /// Its `!dbg` nodes. A variable has several if an optimizer has merged equal ones.
    pub debug: SmallVec<[NodeId; 2]>,
    pub attributes: StatedAttributes,
}

impl Header {
    /// That of a global which states nothing.
    pub fn new(at: Position) -> Header {
        Header {
            at,
            linkage: Linkage::External,
            is_external: false,
            visibility: Visibility::Default,
            dll_storage: None,
            dso_local: false,
            thread_local: None,
            unnamed_addr: false,
            available_externally: false,
            is_odr: false,
            is_discardable: false,
            is_used: false,
            align: None,
            section: None,
            comdat: None,
            personality: None,
            debug: SmallVec::new(),
            attributes: StatedAttributes::default(),
        }
    }

    /// Takes in a linkage or another keyword that stands before the type, if `word` is one.
    pub fn add_keyword(&mut self, word: &str) -> bool {
        match word {
            "private" => self.linkage = Linkage::Private,
            "internal" => self.linkage = Linkage::Internal,
            "common" => self.linkage = Linkage::Common,
            "weak" | "weak_odr" | "linkonce" | "linkonce_odr" => {
                self.linkage = Linkage::Weak;
                self.is_odr = word.ends_with("_odr");
                self.is_discardable = word.starts_with("linkonce");
            }
            "externally_initialized" => self.is_used = true,
            "external" => self.is_external = true,
            "extern_weak" => {
                self.linkage = Linkage::Weak;
                self.is_external = true;
            }
            "available_externally" => self.available_externally = true,
            "dso_local" => self.dso_local = true,
            "hidden" => self.visibility = Visibility::Hidden,
            "protected" => self.visibility = Visibility::Protected,
            "unnamed_addr" => self.unnamed_addr = true,
            "appending" | "default" | "dso_preemptable" | "local_unnamed_addr" => {}
            "dllimport" | "dllexport" => self.dll_storage = DllStorage::from_name(word),
            _ => return false,
        }
        true
    }
}

/// Refuses the `code_model` of a variable, unless all code can reach that as it does any other.
pub fn check_code_model(name: &str, at: Position) -> Result<()> {
    if !matches!(name, "tiny" | "small" | "kernel") {
        return Err(unsupported(at, "a variable with a larger code model"));
    }
    Ok(())
}

pub struct FunctionType<'a> {
    pub conv: CallConv,
    pub result: Ty,
    pub result_abi: Abi,
    pub parameters: &'a [Parameter],
    pub variadic: bool,
}

impl ModuleLowering {
    pub fn declare_variable(&mut self, symbol: Symbol, header: Header) {
        self.describe(symbol, SymbolKind::Data, &header, false);
    }

    /// Defines the variable that `image` is of.
    pub fn define_variable(&mut self, image: Image, ty: Ty, mutable: bool, header: Header) {
        let symbol = image.symbol;
        if header.available_externally {
            self.declare_variable(symbol, header);
            return;
        }
        self.describe(symbol, SymbolKind::Data, &header, true);
        self.symbols[symbol].attributes = header.attributes;
        for &node in &header.debug {
            self.described_globals.push((symbol, node));
        }
        let measures = self.types.measures(ty);
        let promised = header.align.unwrap_or(measures.align);
        self.module.symbols[symbol].align = promised;
        let threshold = LARGE_DATA_ALIGN.bytes();
        let is_large =
            measures.size > threshold || measures.size == threshold && header.section.is_none();
        let is_raised = is_large && header.align.is_none();
        self.module.data.push(Data {
            symbol,
            size: measures.size,
            align: if is_raised { promised.max(LARGE_DATA_ALIGN) } else { promised },
            mutable,
            section: header.section,
            bytes: image.bytes,
            relocs: image.relocs,
        });
    }

    /// `at` is where the `address` stands.
    pub fn define_alias(
        &mut self,
        symbol: Symbol,
        address: Sum,
        at: Position,
        header: Header,
    ) -> Result<()> {
        let target = address.plus.ok_or_else(|| error(at, "an alias must name a symbol"))?;
        self.describe(symbol, SymbolKind::Alias { target, offset: address.offset }, &header, true);
        Ok(())
    }

    pub fn define_ifunc(&mut self, symbol: Symbol, resolver: Symbol, header: Header) {
        self.describe(symbol, SymbolKind::Ifunc { resolver }, &header, true);
    }

    /// Tells whether a body is to be lowered. Bodies are numbered in the order of these calls.
    pub fn add_function(
        &mut self,
        symbol: Symbol,
        ty: &FunctionType,
        has_body: bool,
        header: Header,
    ) -> Result<bool> {
        let results = self.types.leaves(ty.result, header.at)?;
        let mut signature = Signature {
            params: Vec::with_capacity(ty.parameters.len()),
            results: results.iter().map(|leaf| Param { ty: leaf.ty, abi: ty.result_abi }).collect(),
            variadic: ty.variadic,
            conv: ty.conv,
        };
        for parameter in ty.parameters {
            match parameter.ty {
                Ty::Value(ty) => signature.params.push(Param { ty, abi: parameter.abi }),
                _ => signature.params.extend(signature::flatten(&self.types, parameter)?),
            }
        }
        let is_defined = has_body && !header.available_externally;
        self.describe(symbol, SymbolKind::Function(signature), &header, is_defined);
        self.symbols[symbol].attributes = header.attributes;
        let is_copy = has_body && header.available_externally && self.reads_hints;
        self.module.symbols[symbol].is_odr |= is_copy;
        if is_defined || is_copy {
            self.functions.push(FunctionHeader {
                result: ty.result,
                personality: header.personality,
                subprogram: header.debug.first().copied(),
                frame: None,
                attributes: Attributes::default(),
                hooks: Default::default(),
                no_builtins: false,
                limits_builtins: false,
                no_alias: Vec::new(),
            });
            let plain = Definition::new(symbol, header.align.unwrap_or_default(), header.at);
            self.module.functions.push(Definition { section: header.section, ..plain });
        }
        Ok(is_defined || is_copy)
    }

    /// The hints on the parameters and the result of the function that has just been added.
    pub fn add_value_hints(
        &mut self,
        symbol: Symbol,
        parameters: &[Parameter],
        hints: &[ParameterHints],
        allocates: bool,
    ) {
        let has_body = self.module.functions.last().is_some_and(|it| it.symbol == symbol);
        let mut header = self.functions.last_mut().filter(|_| has_body);
        let effects = &mut self.module.symbols[symbol].effects;
        effects.allocates = allocates;
        let mut index = 0;
        for (parameter, hints) in parameters.iter().zip(hints) {
            if parameter.ty == Ty::Value(Type::P0) {
                effects.uncaptured |= u16::from(hints.is_uncaptured).unbounded_shl(index as u32);
                if let Some(header) = header.as_mut().filter(|_| hints.no_alias) {
                    header.no_alias.push(index);
                }
            }
            index += self.types.measures(parameter.ty).leaves as usize;
        }
    }

    /// An intrinsic gets no symbol: each call of it says all that there is to know.
    pub fn declare_intrinsic(&mut self, name: &str, at: Position) {
        if matches!(name, "eh.sjlj.setjmp" | "eh.sjlj.longjmp") {
            self.unprotected_jump = Some(at);
        }
    }

    /// Puts the members of its `!func_sanitize` tuple before the body with this number.
    pub fn set_sanitizer_type(&mut self, body: usize, words: &[u32]) {
        let bytes = words.iter().flat_map(|word| word.to_le_bytes());
        self.module.functions[body].prefix = bytes.collect();
    }

    fn describe(&mut self, symbol: Symbol, kind: SymbolKind, header: &Header, defined: bool) {
        self.symbols[symbol] =
            SymbolState { at: header.at, is_declared: true, ..SymbolState::default() };
        let data = &mut self.module.symbols[symbol];
        data.comdat = match &header.comdat {
            Some(name) if defined && name.is_empty() => Some(data.name.clone()),
            Some(name) if defined => Some(name.clone()),
            _ => None,
        };
        data.linkage = header.linkage;
        data.visibility = header.visibility;
        data.dll_storage = header.dll_storage;
        data.dso_local = header.dso_local;
        data.thread_local = header.thread_local;
        data.mergeable = header.unnamed_addr && defined && kind == SymbolKind::Data;
        // The JIT links by this at every level.
        data.is_odr = header.is_odr && defined;
        if self.reads_hints && defined {
            data.is_discardable = header.is_discardable;
            data.is_used |= header.is_used;
        }
        data.kind = kind;
        data.defined = defined;
    }
}

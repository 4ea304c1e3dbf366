//! Variables, aliases and the headers of functions.

use legato_mir::{Linkage, Position, Symbol, SymbolKind, TlsModel, Type, Visibility};

use super::ModuleReader;
use crate::bitcode::codes::{self, module as code};
use crate::bitcode::container::{Block, Operands, bytes_of};
use crate::bitcode::metadata::Owner;
use crate::bitcode::outline::has_body;
use crate::bitcode::values::Slot;
use crate::bitcode::{Body, convention, damaged, stated_alignment};
use crate::lower::hints::ParameterHints;
use crate::lower::module::{FunctionType, Header, Image, SpecialGlobal, check_code_model};
use crate::lower::object_name;
use crate::lower::signature::Parameter;
use crate::lower::types::{Ty, check_address_space};
use crate::{Result, unsupported};

/// Where the record of one kind of global has the operands that several kinds share.
struct Layout {
    align: Option<usize>,
    section: Option<usize>,
    visibility: usize,
    thread_local: Option<usize>,
    unnamed_addr: Option<usize>,
    dll_storage: Option<usize>,
    comdat: Option<usize>,
    attributes: Option<usize>,
    dso_local: usize,
    partition_length: usize,
}

/// In every kind.
const TYPE: usize = 2;
const LINKAGE: usize = 5;

const VARIABLE: Layout = Layout {
    align: Some(6),
    section: Some(7),
    visibility: 8,
    thread_local: Some(9),
    unnamed_addr: Some(10),
    dll_storage: Some(12),
    comdat: Some(13),
    attributes: Some(14),
    dso_local: 15,
    partition_length: 17,
};

const FUNCTION: Layout = Layout {
    align: Some(7),
    section: Some(8),
    visibility: 9,
    thread_local: None,
    unnamed_addr: Some(11),
    dll_storage: Some(13),
    comdat: Some(14),
    attributes: Some(6),
    dso_local: 17,
    partition_length: 20,
};

const IFUNC: Layout = Layout {
    align: None,
    section: None,
    visibility: 6,
    thread_local: None,
    unnamed_addr: None,
    dll_storage: None,
    comdat: None,
    attributes: None,
    dso_local: 7,
    partition_length: 9,
};

const ALIAS: Layout = Layout {
    dll_storage: Some(7),
    thread_local: Some(8),
    unnamed_addr: Some(9),
    dso_local: 10,
    partition_length: 12,
    ..IFUNC
};

fn layout(code: u32) -> &'static Layout {
    match code {
        code::VARIABLE => &VARIABLE,
        code::FUNCTION => &FUNCTION,
        code::ALIAS => &ALIAS,
        _ => &IFUNC,
    }
}

/// The number of a global's list of attributes.
pub fn attribute_list(code: u32, record: Operands) -> u64 {
    layout(code).attributes.map_or(0, |index| record.get(index))
}

impl ModuleReader<'_, '_> {
    pub(super) fn read_globals(&mut self) -> Result<()> {
        let outline = self.outline;
        let mut bodies = outline.bodies().enumerate();
        for (number, (code, record)) in outline.globals().enumerate() {
            let at = record.at;
            let mut header = self.header(code, record)?;
            header.debug = self.descriptions.remove(&(number as u64)).unwrap_or_default();
            match (self.values[number], code) {
                (Slot::Global(symbol), code::VARIABLE) => self.variable(symbol, record, header)?,
                (Slot::Global(symbol), code::FUNCTION) => {
                    let missing = || damaged(at, "a function's body is missing");
                    let body = has_body(code, record).then(|| bodies.next().ok_or_else(missing));
                    self.function(symbol, record, header, body.transpose()?)?;
                }
                (Slot::Global(symbol), _) => self.alias(symbol, code, record, header)?,
                (Slot::Intrinsic(index), _) => {
                    self.types.function(record.get(TYPE), at)?;
                    self.lower.declare_intrinsic(self.intrinsics[index as usize], at);
                }
                _ => self.special_global(record)?,
            }
        }
        if let Some((_, body)) = bodies.next() {
            return Err(damaged(body.position(), "a body belongs to no function"));
        }
        self.check_labels()
    }

    fn header(&mut self, code: u32, mut record: Operands) -> Result<Header> {
        let at = record.at;
        let layout = layout(code);
        let whole = record;
        let get = |index: Option<usize>| index.map_or(0, |index| whole.get(index));
        let undefined = |what: &str| damaged(at, format_args!("a global has an unknown {what}"));
        let mut header = Header::new(at);

        let linkage = record.take_array::<{ LINKAGE + 1 }>()?[LINKAGE];
        header.add_keyword(codes::linkage(linkage).ok_or_else(|| undefined("linkage"))?);
        header.visibility = match whole.get(layout.visibility) {
            0 => Visibility::Default,
            1 => Visibility::Hidden,
            2 => Visibility::Protected,
            _ => return Err(undefined("visibility")),
        };
        header.thread_local = match get(layout.thread_local) {
            0 => None,
            1 | 2 => Some(TlsModel::Dynamic),
            3 => Some(TlsModel::InitialExec),
            4 => Some(TlsModel::LocalExec),
            _ => return Err(undefined("model of thread-local storage")),
        };
        // Text leaves out a `dso_local` that follows from the rest.
        let may_be_null = header.is_external && header.linkage == Linkage::Weak;
        let is_implied =
            header.linkage.is_local() || header.visibility != Visibility::Default && !may_be_null;
        header.dso_local = whole.get(layout.dso_local) != 0 && !is_implied;
        header.unnamed_addr = get(layout.unnamed_addr) == 1;
        match get(layout.dll_storage) {
            0 => {}
            1 => _ = header.add_keyword("dllimport"),
            _ => _ = header.add_keyword("dllexport"),
        }
        if whole.get(layout.partition_length) != 0 {
            return Err(unsupported(at, "`partition`"));
        }
        header.align = stated_alignment(get(layout.align), at)?;
        if let Some(index) = get(layout.section).checked_sub(1) {
            let name = self.sections.get(index as usize).ok_or_else(|| undefined("section"))?;
            self.budget.spend(name.len(), at)?;
            header.section = Some(object_name(&bytes_of(name), at)?);
        }
        if let Some(index) = get(layout.comdat).checked_sub(1) {
            let name = self.comdats.get(index as usize).ok_or_else(|| undefined("comdat"))?;
            self.budget.spend(name.len(), at)?;
            header.comdat = Some(name.clone());
        }
        header.attributes.groups.extend(self.attributes.get(get(layout.attributes), at)?.function);
        Ok(header)
    }

    fn variable(&mut self, symbol: Symbol, record: Operands, mut header: Header) -> Result<()> {
        const FLAGS: usize = 3;
        const IS_EXTERNALLY_INITIALIZED: usize = 11;
        const SANITIZERS: usize = 18;
        const CODE_MODEL: usize = 19;
        const MEMORY_TAGS: u64 = 1 << 2;

        let at = record.at;
        let is_constant = record.get(FLAGS) & 1 != 0;
        check_address_space(record.get(FLAGS) >> 2, at)?;
        header.is_used = record.get(IS_EXTERNALLY_INITIALIZED) != 0;
        if record.get(SANITIZERS) & MEMORY_TAGS != 0 {
            return Err(unsupported(at, "`sanitize_memtag`"));
        }
        if let Some(model) = record.get(CODE_MODEL).checked_sub(1) {
            let name = ["tiny", "small", "kernel"].get(model as usize).unwrap_or(&"large");
            check_code_model(name, at)?;
        }
        let Some(initializer) = initializer_of(record) else {
            self.types.get(record.get(TYPE), at)?;
            self.lower.declare_variable(symbol, header);
            return Ok(());
        };
        let ty = self.types.sized(record.get(TYPE), at)?;
        let image = self.image(Image::new(symbol), initializer, ty, at)?;
        self.lower.define_variable(image, ty, !is_constant, header);
        Ok(())
    }

    /// A variable whose name starts with `llvm.`
    fn special_global(&mut self, record: Operands) -> Result<()> {
        let at = record.at;
        let ty = self.types.sized(record.get(TYPE), at)?;
        if self.lower.types.measures(ty).size == 0 {
            return Ok(());
        }
        let name = String::from_utf8_lossy(self.outline.name(record)?);
        let special = SpecialGlobal::from_name(&name, at)?;
        let Some(list) = initializer_of(record) else { return Ok(()) };
        let empty = Image::new(Symbol::FIRST);
        match special {
            SpecialGlobal::Ignored => Ok(()),
            SpecialGlobal::Routines(kind) => self.routines(list, ty, &kind, at),
            SpecialGlobal::CompilerUsed => {
                self.image(empty, list, ty, at).map(|list| self.lower.keep(&list))
            }
            SpecialGlobal::Used => {
                self.image(empty, list, ty, at).map(|list| self.lower.retain(&list))
            }
        }
    }

    /// An alias or an ifunc.
    fn alias(&mut self, symbol: Symbol, code: u32, record: Operands, header: Header) -> Result<()> {
        const ADDRESS_SPACE: usize = 3;
        const TARGET: usize = 4;
        let at = record.at;
        check_address_space(record.get(ADDRESS_SPACE), at)?;
        let address = self.expression(record.get(TARGET), Type::P0, 0, at)?;
        if code == code::ALIAS {
            return self.lower.define_alias(symbol, address, at, header);
        }
        let resolver = address.as_symbol();
        let resolver = resolver.ok_or_else(|| unsupported(at, "an expression as a resolver"))?;
        self.lower.define_ifunc(symbol, resolver, header);
        Ok(())
    }

    /// The `body` comes with its index among all in the file.
    fn function(
        &mut self,
        symbol: Symbol,
        record: Operands,
        mut header: Header,
        body: Option<(usize, Block)>,
    ) -> Result<()> {
        const CONVENTION: usize = 3;
        const PERSONALITY: usize = 16;
        const ADDRESS_SPACE: usize = 18;
        const REFUSED: [(usize, &str); 3] = [(10, "gc"), (12, "prologue"), (15, "prefix")];

        let at = record.at;
        if let Some((_, word)) = REFUSED.iter().find(|&&(index, _)| record.get(index) != 0) {
            return Err(unsupported(at, format_args!("`{word}` on a function")));
        }
        check_address_space(record.get(ADDRESS_SPACE), at)?;
        if let Some(personality) = record.get(PERSONALITY).checked_sub(1) {
            header.personality = self.expression(personality, Type::P0, 0, at)?.plus;
        }
        let stated = self.types.function(record.get(TYPE), at)?;
        let list = self.attributes.get(attribute_list(code::FUNCTION, record), at)?;
        let registers = |&ty: &Ty| 1 + self.lower.types.measures(ty).leaves.min(1 << 10) as usize;
        self.budget
            .spend(stated.parameters.iter().chain([&stated.result]).map(registers).sum(), at)?;

        let plain = |&ty| Parameter { ty, abi: Default::default(), at };
        let mut parameters: Vec<Parameter> = stated.parameters.iter().map(plain).collect();
        let count = parameters.len();
        let groups = list.parameters.iter().take_while(|&&(index, _)| index < count);
        for &(index, group) in groups.clone() {
            parameters[index].abi = group.abi;
        }
        let ty = FunctionType {
            conv: convention(record.get(CONVENTION), at)?,
            result: stated.result,
            result_abi: list.result.abi,
            parameters: &parameters,
            variadic: stated.variadic,
        };
        let is_defined = self.lower.add_function(symbol, &ty, body.is_some(), header)?;
        if self.lower.reads_hints {
            let mut hints = vec![ParameterHints::default(); count];
            for &(index, group) in groups {
                hints[index] = group.hints;
            }
            self.lower.add_value_hints(symbol, &parameters, &hints, list.result.hints.no_alias);
        }
        if let Some((index, block)) = body.filter(|_| is_defined) {
            self.bodies.push(Body { block, owner: Owner::body(index), ty: record.get(TYPE) });
        }
        Ok(())
    }

    fn check_labels(&self) -> Result<()> {
        let symbols = &self.lower.module.symbols;
        let has_blocks = |&symbol: &Symbol| {
            symbols[symbol].defined && matches!(symbols[symbol].kind, SymbolKind::Function(_))
        };
        match self.labels.keys().filter(|symbol| !has_blocks(symbol)).min() {
            Some(&symbol) => {
                let message = format!("`@{}` has no blocks in this module", symbols[symbol].name);
                Err(crate::error(Position::NONE, message))
            }
            None => Ok(()),
        }
    }
}

/// The number of a variable's initializer.
fn initializer_of(record: Operands) -> Option<u64> {
    record.get(4).checked_sub(1)
}

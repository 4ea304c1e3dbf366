//! The contents of globals.

use legato_mir::{self as mir, Align, DataReloc, Linkage, Origin, SymbolKind};

use super::access::alignment;
use super::{ModuleBuilder, Outcome, Symbol, Type};

/// What a global holds when the program starts. It is read-only and aligned to 16 by default.
///
/// ```
/// # use legato::{Data, ModuleBuilder, Target};
/// let mut module = ModuleBuilder::new(Target::Aarch64);
/// let counter = module.declare_data("counter");
/// let table = module.declare_data("table");
/// module.define_data(counter, Data::new(7u64.to_le_bytes()).mutable());
/// module.define_data(table, Data::zeros(16).with_address(8, counter));
/// module.finish()?;
/// # Ok::<(), legato::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Data {
    bytes: Vec<u8>,
    size: u64,
    align: u64,
    is_mutable: bool,
    addresses: Vec<Address>,
    ty: Option<Type>,
}

#[derive(Clone, Copy, Debug)]
struct Address {
    offset: u64,
    symbol: Symbol,
    addend: i64,
    origin: Origin,
}

impl Data {
    /// These bytes.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Data {
        let bytes = bytes.into();
        Data { size: bytes.len() as u64, bytes, ..Data::zeros(0) }
    }

    /// So many zeros, which take no memory here.
    pub fn zeros(size: u64) -> Data {
        Data {
            bytes: Vec::new(),
            size,
            align: Align::STACK.bytes(),
            is_mutable: false,
            addresses: Vec::new(),
            ty: None,
        }
    }

    /// Lets the program write to it.
    pub fn mutable(self) -> Data {
        Data { is_mutable: true, ..self }
    }

    /// Aligns it to a power of two.
    pub fn aligned(self, bytes: u64) -> Data {
        Data { align: bytes, ..self }
    }

    /// Lets a debugger show it as a value of this type, which is no larger than the data. Without a
    /// type, or if the module has no source [`file`](ModuleBuilder::file), a debugger knows only the
    /// global's name and address.
    pub fn with_type(self, ty: Type) -> Data {
        Data { ty: Some(ty), ..self }
    }

    /// Puts the address of `symbol` in the eight zero bytes at `offset`.
    pub fn with_address(self, offset: u64, symbol: Symbol) -> Data {
        self.with_address_plus(offset, symbol, 0)
    }

    /// The same for the address that lies `addend` bytes past `symbol`.
    pub fn with_address_plus(mut self, offset: u64, symbol: Symbol, addend: i64) -> Data {
        self.addresses.push(Address { offset, symbol, addend, origin: Origin::Zero });
        self
    }

    /// Puts in the four zero bytes at `offset` the signed distance from them to the address that lies
    /// `addend` bytes past `symbol`. The module defines that symbol, so the loader changes nothing.
    pub fn with_relative_address(mut self, offset: u64, symbol: Symbol, addend: i64) -> Data {
        self.addresses.push(Address {
            offset,
            symbol,
            addend,
            origin: Origin::Itself(legato_mir::Type::I32),
        });
        self
    }
}

impl ModuleBuilder {
    /// Gives a declared global its contents.
    pub fn define_data(&mut self, global: Symbol, data: Data) {
        self.attempt((), |module| module.add_data(module.symbol(global)?, data));
    }

    pub(super) fn add_data(&mut self, symbol: mir::Symbol, mut data: Data) -> Outcome<()> {
        self.mark_defined(symbol)?;
        let align = alignment(data.align)?;
        self.program.module.symbols[symbol].align = align;
        if let Some(ty) = data.ty {
            self.describe_global(symbol, ty, data.size)?;
        }
        data.addresses.sort_by_key(|address| address.offset);
        let reloc = |&Address { offset, symbol, addend, origin }| {
            Ok(DataReloc { offset, symbol: self.shared_symbol(symbol)?, addend, origin })
        };
        let relocs = data.addresses.iter().map(reloc).collect::<Outcome<_>>()?;
        let Data { bytes, size, is_mutable: mutable, .. } = data;
        self.program.module.data.push(mir::Data {
            symbol,
            size,
            align,
            mutable,
            section: None,
            bytes,
            relocs,
        });
        Ok(())
    }

    /// An import may lie further away than four bytes can say.
    pub(super) fn check_relative_addresses(&self) -> Outcome<()> {
        let module = &self.program.module;
        for data in &module.data {
            let mut relative =
                data.relocs.iter().filter(|reloc| matches!(reloc.origin, Origin::Itself(_)));
            if let Some(reloc) = relative.find(|reloc| !module.symbols[reloc.symbol].defined) {
                let [holder, import] = [data.symbol, reloc.symbol].map(|it| self.name(it));
                return Err(format!("{holder:?} holds the distance to the import {import:?}"));
            }
        }
        Ok(())
    }

    /// A private constant with these bytes and a zero after them.
    pub(super) fn string(&mut self, bytes: &[u8]) -> Outcome<mir::Symbol> {
        if let Some(&known) = self.strings.get(bytes) {
            return Ok(known);
        }
        let name = self.unused_name(".Lstring", self.strings.len());
        let symbol = self.declare_symbol(&name, SymbolKind::Data, None)?;
        self.add_data(symbol, Data::new([bytes, &[0]].concat()).aligned(1))?;
        self.program.module.symbols[symbol].linkage = Linkage::Private;
        self.strings.insert(bytes.into(), symbol);
        Ok(symbol)
    }
}

//! What a module tells the linker: constructors, retained symbols, comdats, and where its
//! thread-local variables can lie.

use legato_mir::{Align, Data, DataReloc, Origin, Symbol, SymbolKind, TlsModel, Type};

use super::initializer::Image;
use super::{Mention, Top};
use crate::lexer::Name;
use crate::types::Ty;
use crate::{Result, error, unsupported};

/// The priority of a constructor that asks for none.
const DEFAULT_PRIORITY: i64 = 65_535;

impl<'a> Top<'a> {
    /// Reads a global whose name starts with `llvm.`, up to the end of its initializer.
    pub(super) fn special_global(&mut self, name: &'a str, at: usize) -> Result<()> {
        self.lexer.word();
        let ty = self.types.parse_sized(&mut self.lexer)?;
        match name {
            _ if self.types.measures(ty).size == 0 => self.lexer.skip_item(),
            "llvm.compiler.used" | "llvm.global.annotations" => self.lexer.skip_item(),
            "llvm.global_ctors" => self.routines(ty, ".init_array", Name::Text(name)),
            "llvm.global_dtors" => self.routines(ty, ".fini_array", Name::Text(name)),
            "llvm.used" => {
                let mut image = Image::new(Symbol::FIRST);
                self.initializer(&mut image, ty, 0, 0)?;
                image
                    .relocs
                    .iter()
                    .for_each(|reloc| self.module.symbols[reloc.symbol].retained = true);
                Ok(())
            }
            _ => Err(unsupported(at, format_args!("`@{name}`"))),
        }
    }

    /// Each entry has a priority, a function, and the global that it is for, if any.
    fn routines(&mut self, ty: Ty, section: &str, name: Name<'a>) -> Result<()> {
        let mut entries = self.types.open_aggregate(&mut self.lexer, ty)?;
        while let Some(entry) = entries.next(&mut self.lexer, &mut self.types)? {
            let (at, mut values) = (self.lexer.at(), Vec::new());
            let mut fields = self.types.open_aggregate(&mut self.lexer, entry.ty)?;
            while fields.next(&mut self.lexer, &mut self.types)?.is_some() {
                values.push(
                    self.expression(if values.is_empty() { Type::I32 } else { Type::P0 }, 0)?,
                );
            }
            let [priority, routine, ref key @ ..] = values[..] else {
                return Err(error(at, "expected a priority and a function"));
            };
            let Some(routine) = routine.plus else { continue };
            let spelling = format!("{name}.{}", self.mentions.len());
            let symbol = self.add_symbol(spelling, Mention::new(name, at, true));
            self.module.symbols[symbol].kind = SymbolKind::Data;
            self.followers.extend(key.first().and_then(|key| Some([symbol, key.plus?])));
            self.module.data.push(Data {
                symbol,
                size: Type::P0.bytes().into(),
                align: Align::natural(Type::P0),
                mutable: true,
                section: Some(match priority.offset {
                    DEFAULT_PRIORITY => section.to_owned(),
                    priority => format!("{section}.{priority:05}"),
                }),
                bytes: Vec::new(),
                relocs: vec![DataReloc {
                    offset: 0,
                    symbol: routine,
                    addend: 0,
                    origin: Origin::Zero,
                }],
            });
        }
        Ok(())
    }

    pub(super) fn resolve_comdats(&mut self) {
        let symbols = &mut self.module.symbols;
        for symbol in symbols.iter_mut() {
            symbol.comdat.take_if(|name| self.unshared.contains(name));
        }
        for &[follower, leader] in &self.followers {
            symbols[follower].comdat = symbols[leader].comdat.clone();
        }
    }

    /// In an executable, variables are easier to find.
    pub(super) fn relax_thread_locals(&mut self) {
        for symbol in self.module.symbols.iter_mut().filter(|symbol| symbol.thread_local.is_some())
        {
            let is_here = symbol.is_near() || symbol.thread_local == Some(TlsModel::LocalExec);
            symbol.thread_local =
                Some(if is_here { TlsModel::LocalExec } else { TlsModel::InitialExec });
        }
    }
}

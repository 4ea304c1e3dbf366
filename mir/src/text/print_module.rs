//! Prints a module's symbols and data, and the names and signatures that functions use too.

use std::fmt::{self, Display, Formatter, from_fn};

use super::hints;
use super::lexer::is_name_byte;
use super::print_function::print_definition;
use crate::{
    Abi, Align, CallConv, Data, Extension, Group, Linkage, Module, Origin, Param, Passing, Program,
    Signature, Symbol, SymbolKind, Visibility,
};

/// The shortest run of zeros in data that prints as `zero(n)`.
const ZERO_RUN: usize = 16;

/// The whole program: [`print_globals`], then each function, with blank lines between them.
pub fn print(program: &Program) -> String {
    let module = &program.module;
    let mut text = print_globals(module);
    for (definition, body) in module.functions.iter().zip(&program.bodies) {
        if !text.is_empty() {
            text.push('\n');
        }
        text += &print_definition(module, definition.symbol, Some(definition), body);
    }
    text
}

/// All of a module but its function definitions.
pub fn print_globals(module: &Module) -> String {
    from_fn(|f| write_globals(f, module)).to_string()
}

fn write_globals(f: &mut Formatter, module: &Module) -> fmt::Result {
    if let Some(triple) = &module.triple {
        writeln!(f, "target {}", quoted(triple.as_bytes()))?;
    }
    if module.is_executable {
        writeln!(f, "executable")?;
    }
    hints::write_module_hints(f, module)?;
    for protection in &module.protections {
        writeln!(f, "protection {}", protection.name())?;
    }
    for line in module.assembly.lines() {
        writeln!(f, "assembly {}", quoted(line.as_bytes()))?;
    }
    for option in &module.linker_options {
        writeln!(f, "linker_option {}", quoted(option.as_bytes()))?;
    }
    for (id, symbol) in module.symbols.enumerate() {
        let header = header(module, id, None, None);
        match &symbol.kind {
            _ if symbol.name.is_empty() => {}
            SymbolKind::Function(_) | SymbolKind::Data if symbol.defined => {}
            SymbolKind::Function(to) => writeln!(f, "declare {header}{}", signature(to, false))?,
            SymbolKind::Data => writeln!(f, "declare {header}")?,
            SymbolKind::Label => writeln!(f, "label {header}")?,
            &SymbolKind::Ifunc { resolver } => {
                writeln!(f, "ifunc {header} = {}", symbol_name(module, resolver))?;
            }
            &SymbolKind::Alias { target, offset } => {
                writeln!(f, "alias {header} = {}", address(module, target, offset))?;
            }
        }
    }
    for data in &module.data {
        let keyword = if data.mutable { "global" } else { "const" };
        let implied =
            data.relocs.iter().map(|reloc| Align::natural(reloc.ty())).fold(Align::ONE, Align::max);
        let align = Some(data.align).filter(|&align| align != implied);
        write!(f, "{keyword} {} = ", header(module, data.symbol, align, data.section.as_deref()))?;
        write_initializer(f, module, data)?;
        writeln!(f)?;
    }
    Ok(())
}

fn write_initializer(f: &mut Formatter, module: &Module, data: &Data) -> fmt::Result {
    if data.size == 0 {
        return f.write_str("zero(0)");
    }
    let mut list = Commas::new(f);
    let mut start = 0;
    for reloc in &data.relocs {
        write_bytes(&mut list, &data.bytes, start, reloc.offset)?;
        let prefix = match reloc.origin {
            Origin::Zero => String::new(),
            Origin::Itself(crate::Type::I32) => "relative ".into(),
            Origin::Itself(ty) => format!("relative({ty}) "),
            Origin::Label(base, ty) => format!("from({ty} {}) ", symbol_name(module, base)),
        };
        list.item(format_args!("{prefix}{}", address(module, reloc.symbol, reloc.addend)))?;
        start = reloc.offset + u64::from(reloc.ty().bytes());
    }
    write_bytes(&mut list, &data.bytes, start, data.size)
}

/// Writes from `start` to `end` of data that begins with `bytes` and goes on with zeros.
fn write_bytes(list: &mut Commas, bytes: &[u8], mut start: u64, end: u64) -> fmt::Result {
    let clamp = |offset: u64| offset.min(bytes.len() as u64) as usize;
    while start < end {
        let rest = &bytes[clamp(start)..clamp(end)];
        let zeros = rest.iter().position(|&byte| byte != 0);
        if zeros.is_none_or(|zeros| zeros >= ZERO_RUN) {
            let zeros = zeros.map_or(end - start, |zeros| zeros as u64);
            list.item(format_args!("zero({zeros})"))?;
            start += zeros;
            continue;
        }
        // The text must not depend on how many of the final zeros `bytes` happens to hold.
        let run = rest.windows(ZERO_RUN).position(|window| window == [0; ZERO_RUN]);
        let mut piece = rest[..run.unwrap_or(rest.len())].to_vec();
        piece.truncate(piece.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
        if end - start < (piece.len() + ZERO_RUN) as u64 {
            piece.resize((end - start) as usize, 0);
        }
        list.item(format_args!("c{}", quoted(&piece)))?;
        start += piece.len() as u64;
    }
    Ok(())
}

/// Writes items with commas between them.
pub(super) struct Commas<'a, 'f> {
    f: &'a mut Formatter<'f>,
    separator: &'static str,
}

impl<'a, 'f> Commas<'a, 'f> {
    pub fn new(f: &'a mut Formatter<'f>) -> Self {
        Commas { f, separator: "" }
    }

    /// A list that starts with a space, unless it stays empty.
    pub fn after_word(f: &'a mut Formatter<'f>) -> Self {
        Commas { f, separator: " " }
    }

    pub fn item(&mut self, item: impl Display) -> fmt::Result {
        write!(self.f, "{}{item}", std::mem::replace(&mut self.separator, ", "))
    }
}

pub(super) fn quoted(bytes: &[u8]) -> impl Display {
    from_fn(move |f| {
        f.write_str("\"")?;
        for &byte in bytes {
            match byte {
                b' '..=b'~' if !matches!(byte, b'"' | b'\\') => char::from(byte).fmt(f)?,
                _ => write!(f, "\\{byte:02X}")?,
            }
        }
        f.write_str("\"")
    })
}

/// `text` after its sigil, in quotes if it needs them.
pub(super) fn name(sigil: char, text: &str) -> impl Display {
    from_fn(move |f| {
        if text.bytes().all(is_name_byte) {
            write!(f, "{sigil}{text}")
        } else {
            write!(f, "{sigil}{}", quoted(text.as_bytes()))
        }
    })
}

pub(super) fn symbol_name(module: &Module, symbol: Symbol) -> impl Display {
    name('@', &module.symbols[symbol].name)
}

fn address(module: &Module, symbol: Symbol, offset: i64) -> impl Display {
    from_fn(move |f| {
        symbol_name(module, symbol).fmt(f)?;
        match offset {
            0 => Ok(()),
            1.. => write!(f, " + {offset}"),
            _ => write!(f, " - {}", offset.unsigned_abs()),
        }
    })
}

/// A symbol's properties and name.
pub(super) fn header(
    module: &Module,
    id: Symbol,
    align: Option<Align>,
    section: Option<&str>,
) -> impl Display {
    let symbol = &module.symbols[id];
    from_fn(move |f| {
        let words = [
            (symbol.linkage != Linkage::External).then(|| symbol.linkage.name()),
            (symbol.visibility != Visibility::Default).then(|| symbol.visibility.name()),
            symbol.dll_storage.map(|storage| storage.name()),
            symbol.is_verbatim.then_some("verbatim"),
            symbol.dso_local.then_some("dso_local"),
            symbol.retained.then_some("retained"),
            symbol.mergeable.then_some("mergeable"),
            symbol.no_builtin.then_some("no_builtin"),
            symbol.is_odr.then_some("odr"),
            symbol.is_discardable.then_some("discardable"),
            symbol.is_used.then_some("used"),
        ];
        words.into_iter().flatten().try_for_each(|word| write!(f, "{word} "))?;
        hints::effects(symbol.effects).fmt(f)?;
        if let Some(model) = symbol.thread_local {
            write!(f, "thread_local({}) ", model.name())?;
        }
        if let Some(on_call) = &symbol.on_call {
            let word = if on_call.is_error { "call_error" } else { "call_warning" };
            write!(f, "{word}({}) ", quoted(on_call.message.as_bytes()))?;
        }
        if let Some(comdat) = &symbol.comdat {
            write!(f, "comdat({}) ", quoted(comdat.as_bytes()))?;
        }
        if symbol.selection != crate::Selection::Any {
            write!(f, "selection({}) ", symbol.selection.name())?;
        }
        if let Some(align) = align {
            write!(f, "align({}) ", align.bytes())?;
        }
        if let Some(section) = section {
            write!(f, "section({}) ", quoted(section.as_bytes()))?;
        }
        symbol_name(module, id).fmt(f)
    })
}

/// Each attribute, after a space.
pub(super) fn attributes(abi: Abi) -> impl Display {
    from_fn(move |f| {
        f.write_str(match abi.extension {
            Extension::Any => "",
            Extension::Sign => " signext",
            Extension::Zero => " zeroext",
        })?;
        if abi.like_llvm {
            f.write_str(" llvm")?;
        }
        if abi.promoted {
            f.write_str(" promoted")?;
        }
        match abi.passing {
            Passing::Direct => {}
            Passing::ByValue(size) => write!(f, " byval({size})")?,
            Passing::StructReturn => f.write_str(" sret")?,
        }
        match abi.group {
            Group::None => {}
            Group::Split(count) => write!(f, " split({count})")?,
            Group::Array(count) => write!(f, " array({count})")?,
        }
        if abi.align != Align::ONE {
            write!(f, " align({})", abi.align.bytes())?;
        }
        Ok(())
    })
}

/// `(params) -> results`. With names, the parameters are `%0`, `%1` and so on.
pub(super) fn signature(signature: &Signature, with_names: bool) -> impl Display {
    let param = |param: Param| from_fn(move |f| write!(f, "{}{}", param.ty, attributes(param.abi)));
    from_fn(move |f| {
        f.write_str("(")?;
        let mut list = Commas::new(f);
        for (index, &each) in signature.params.iter().enumerate() {
            if with_names {
                list.item(format_args!("%{index}: {}", param(each)))?;
            } else {
                list.item(param(each))?;
            }
        }
        if signature.variadic {
            list.item("...")?;
        }
        match signature.results[..] {
            [] => f.write_str(")")?,
            [only] => write!(f, ") -> {}", param(only))?,
            ref results => {
                f.write_str(") -> (")?;
                let mut list = Commas::new(f);
                results.iter().try_for_each(|&each| list.item(param(each)))?;
                f.write_str(")")?;
            }
        }
        if signature.conv != CallConv::C {
            write!(f, " {}", signature.conv.name())?;
        }
        Ok(())
    })
}

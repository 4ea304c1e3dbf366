//! A function's body: blocks and statements, each turned into MIR as it is read.
//!
//! One LLVM block becomes one MIR block. An instruction that only renames or regroups values emits
//! nothing: its name is bound to registers that exist already.

mod aggregate;
mod arithmetic;
mod assembly;
mod atomic;
mod call;
mod constants;
mod control;
mod debug;
mod exceptions;
mod expansions;
mod intrinsic;
pub(crate) mod libm;
mod locals;
mod memory;
mod operand;
mod registers;
mod shuffles;
mod wide_vectors;

use std::sync::Arc;

use legato_mir::{
    Block, Builder, Cursor, Diagnostic, Function, Imm, InputLocation, List, Opcode, Position, Reg,
    Symbol, SymbolKind, Tail,
};

use crate::debug::Scopes;
use crate::lexer::Lexer;
use crate::signature::{self, Parameter};
use crate::types::{Ty, TypeTable};
use crate::{Result, Source, attributes, error, unsupported};
use constants::Constants;
use control::Phis;
use locals::Locals;

/// The memory that one thread reuses from body to body.
#[derive(Default)]
pub struct Scratch<'a> {
    /// The table that `types` began as a copy of.
    origin: Option<Arc<TypeTable<'a>>>,
    /// Bodies name types that the top level never does, so each thread has a table to add to.
    types: TypeTable<'a>,
    locals: Locals<'a>,
    phis: Phis,
    constants: Constants,
    parameters: Vec<Parameter<'a>>,
}

/// What an instruction gives, or a name stands for.
#[derive(Clone, Copy)]
enum Value {
    Void,
    Reg(Reg),
    /// Its registers are in [`Locals::members`].
    Aggregate(Ty, List<Reg>),
}

impl Value {
    /// The register of a value that is known to be a scalar or a vector.
    fn register(self) -> Reg {
        let Value::Reg(reg) = self else { unreachable!("the value's type was checked") };
        reg
    }
}

struct Body<'a, 's> {
    source: &'s Source<'a>,
    lexer: Lexer<'a>,
    mir: Builder<'s>,
    types: &'s mut TypeTable<'a>,
    locals: &'s mut Locals<'a>,
    phis: &'s mut Phis,
    constants: &'s mut Constants,
    /// `None` unless debug information is wanted, and the function has some.
    scopes: Option<Scopes<'a, 's>>,
    symbol: Symbol,
    result: Ty,
    block: Block,
    /// How many constants enclose the cursor.
    depth: u32,
    /// Whether a lifetime starts at an address that is not plainly a slot's.
    hides_lifetime: bool,
    /// Whether calls of `bcmp` stay calls.
    spares_builtins: bool,
}

pub fn read<'a>(
    source: &Source<'a>,
    index: usize,
    function: &mut Function,
    scratch: &mut Scratch<'a>,
) -> Result<()> {
    let Scratch { origin, types, locals, phis, constants, parameters } = scratch;
    if !origin.as_ref().is_some_and(|origin| Arc::ptr_eq(origin, &source.types)) {
        *types = TypeTable::clone(&source.types);
        *origin = Some(Arc::clone(&source.types));
    }
    let extent = &source.extents[index];
    let mut lexer = Lexer::new(&source.text[..extent.body.end], extent.params);
    function.clear();
    signature::parameters(&mut lexer, types, parameters, &mut function.warnings)?;
    lexer.seek(extent.body.start);
    locals.reset(extent.body.end - extent.params);
    phis.clear();
    *constants = Constants::default();
    function.frame = extent.frame;
    function.attributes = extent.attributes;
    function.exceptions.personality = extent.personality;
    let described = source.debug.as_ref().zip(extent.subprogram);
    let scopes = described.and_then(|(index, at)| Scopes::new(index, at, &mut function.debug));
    let block = function.add_block();
    let mir = Builder::new(function, Cursor::End(block));
    let (symbol, result) = (source.module.functions[index].symbol, extent.result);
    let mut body = Body {
        source,
        lexer,
        mir,
        types,
        locals,
        phis,
        constants,
        scopes,
        symbol,
        result,
        block,
        depth: 0,
        hides_lifetime: false,
        spares_builtins: extent.spares_builtins,
    };
    body.bind_parameters(parameters)?;
    body.blocks()?;
    if body.hides_lifetime {
        body.drop_lifetimes();
    }
    if extent.has_avx {
        body.warn_of_wide_vectors(source.module.functions[index].position);
    }
    body.finish()
}

impl<'a> Body<'a, '_> {
    fn bind_parameters(&mut self, parameters: &[Parameter<'a>]) -> Result<()> {
        if let SymbolKind::Function(signature) = &self.source.module.symbols[self.symbol].kind {
            for &param in &signature.params {
                self.mir.func.add_param(param);
            }
            self.mir.func.signature.results.extend_from_slice(&signature.results);
            self.mir.func.signature.variadic = signature.variadic;
            self.mir.func.signature.conv = signature.conv;
        }
        let mut next = 0;
        for parameter in parameters {
            let count = self.types.measures(parameter.ty).leaves as usize;
            let value = self.locals.pack(parameter.ty, &self.mir.func.params[next..][..count]);
            self.bind(parameter.name, value, parameter.at)?;
            next += count;
        }
        Ok(())
    }

    fn blocks(&mut self) -> Result<()> {
        let mut entry = Some(self.block);
        loop {
            let at = self.lexer.at();
            let label = self.lexer.label();
            self.block = self.bind_block(label, entry.take(), at)?;
            self.mir.cursor = Cursor::End(self.block);
            while !self.statement()? {}
            if self.lexer.peek() == b'}' {
                return Ok(());
            }
        }
    }

    /// Reads one statement, and tells whether it ends its block.
    fn statement(&mut self) -> Result<bool> {
        let at = self.lexer.at();
        let source = self.mir.func.locations.last().and_then(|latest| latest.source);
        let location = InputLocation { position: Position::at(at), source };
        self.mir.location = Some(self.mir.func.locations.push(location));
        let mut name = None;
        if self.lexer.peek() == b'%' {
            name = Some(self.lexer.name(b'%')?);
            self.lexer.expect(b'=')?;
        } else if self.lexer.window() == Some(b"#dbg_") {
            return self.debug_record().map(|()| false);
        }
        let (value, ends_block) = self.instruction()?;
        if self.lexer.peek() == b',' {
            self.attachments()?;
        }
        match (name, value) {
            (None, Value::Void) => {}
            (Some(name), Value::Void) => {
                return Err(error(at, format!("`%{name}` names an instruction with no result")));
            }
            _ => self.bind(name, value, at)?,
        }
        Ok(ends_block)
    }

    fn instruction(&mut self) -> Result<(Value, bool)> {
        // Most statements start in one of these ways, and one comparison is cheaper than a word.
        let value = match self.lexer.peek() {
            b'l' if self.lexer.eat_phrase(b"load ") => self.load(),
            b's' if self.lexer.eat_phrase(b"store ") => self.store(),
            b'b' if self.lexer.eat_phrase(b"br ") => return ends_block(self.branch()),
            b'g' if self.lexer.eat_phrase(b"getelementptr ") => {
                attributes::skip_flags(&mut self.lexer).and_then(|()| self.element_address())
            }
            _ => return self.any_instruction(),
        };
        Ok((value?, false))
    }

    #[inline(never)]
    fn any_instruction(&mut self) -> Result<(Value, bool)> {
        let at = self.lexer.at();
        let word = self.lexer.word();
        let value = match word {
            _ if self.lexer.peek() == b':' => return Err(missing_terminator(at)),
            "load" => self.load()?,
            "store" => self.store()?,
            "br" => return ends_block(self.branch()),
            "call" => self.call(None)?,
            "phi" => self.phi()?,
            "alloca" => self.alloca()?,
            "tail" | "musttail" | "notail" => {
                self.lexer.expect_word("call")?;
                self.call(Tail::from_name(word))?
            }
            "invoke" => return Ok((self.invoke()?, true)),
            "callbr" => return Ok((self.branching_assembly()?, true)),
            "landingpad" => self.landing_pad()?,
            "resume" => return ends_block(self.resume()),
            "atomicrmw" => self.atomic_update()?,
            "cmpxchg" => self.compare_exchange()?,
            "ret" => return ends_block(self.ret()),
            "switch" => return ends_block(self.switch()),
            "indirectbr" => return ends_block(self.indirect_branch()),
            "unreachable" => {
                self.effect(Opcode::Unreachable, &[]);
                return ends_block(Ok(()));
            }
            "fence" => self.fence()?,
            "va_arg" => self.next_argument()?,
            _ => match arithmetic::Operation::from_name(word) {
                Some(operation) => self.operation(operation, false)?,
                None => return Err(self.unknown_instruction(word, at)),
            },
        };
        Ok((value, false))
    }

    #[cold]
    fn unknown_instruction(&mut self, word: &str, at: usize) -> Diagnostic {
        self.lexer.seek(at);
        match word {
            "catchswitch" | "catchpad" | "catchret" | "cleanuppad" | "cleanupret" => {
                unsupported(at, format!("Windows' exception handling (`{word}`)"))
            }
            "addrspacecast" => unsupported(at, format!("`{word}`")),
            "" if self.lexer.peek() == b'}' || self.lexer.is_at_label() => missing_terminator(at),
            _ => self.lexer.expected("an instruction"),
        }
    }

    fn finish(&mut self) -> Result<()> {
        self.fill_phis()?;
        for label in self.source.labels.get(&self.symbol).into_iter().flatten() {
            let block = self.block_named(label.block, label.at)?;
            self.mir.func.labels.push((label.symbol, block));
        }
        self.settle_names()
    }

    fn effect(&mut self, opcode: Opcode, uses: &[Reg]) -> Value {
        self.mir.inst(opcode, &[], uses, Imm::None);
        Value::Void
    }

    /// The integers in `value`, truncated or extended to `bits` bits.
    fn resize(&mut self, value: Reg, bits: u32, extension: Opcode) -> Reg {
        let ty = self.mir.ty(value);
        match ty.element_bits().cmp(&bits) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Less => self.mir.cast(extension, ty.with_int(bits), value),
            std::cmp::Ordering::Greater => self.mir.cast(Opcode::Trunc, ty.with_int(bits), value),
        }
    }

    /// The symbol of the `@name` at the cursor.
    fn global(&mut self) -> Result<Symbol> {
        let at = self.lexer.at();
        let name = self.lexer.name(b'@')?;
        let symbol = self.source.globals.get(&name).copied();
        symbol.ok_or_else(|| error(at, format!("`@{name}` is not declared")))
    }
}

fn ends_block(terminator: Result<()>) -> Result<(Value, bool)> {
    terminator.map(|()| (Value::Void, true))
}

fn missing_terminator(at: usize) -> Diagnostic {
    error(at, "the block before this must end with `br`, `ret` or another terminator")
}

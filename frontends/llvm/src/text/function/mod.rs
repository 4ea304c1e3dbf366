//! A function's body: blocks and statements, each lowered as soon as it is read.

mod call;
mod control;
mod debug;
mod locals;
mod memory;
mod operand;
mod operation;
mod phi;

use legato_mir::{Block, Diagnostic, Function, Position, Symbol, Tail};

use super::attributes::{Parameters, skip_flags};
use super::lexer::Lexer;
use super::metadata::TextMetadata;
use super::types::NamedTypes;
use super::{Parser, Source};
use crate::lower::debug::scopes::Scopes;
use crate::lower::function::{Argument, Lowering, Memory, Value};
use crate::{Result, error, unsupported};
use locals::Locals;
use operation::Operation;
use phi::Phis;

/// The memory that one thread reuses from body to body.
#[derive(Default)]
pub struct Scratch<'a> {
    lowering: Memory,
    named_types: NamedTypes<'a>,
    locals: Locals<'a>,
    phis: Phis,
    parameters: Parameters<'a>,
    arguments: Vec<Argument>,
}

struct BodyReader<'a, 's> {
    source: &'s Source<'a>,
    lexer: Lexer<'a>,
    lower: Lowering<'s>,
    named_types: &'s mut NamedTypes<'a>,
    locals: &'s mut Locals<'a>,
    phis: &'s mut Phis,
    /// Those of the latest call.
    arguments: &'s mut Vec<Argument>,
    /// `None` unless debug information is wanted, and the function has some.
    scopes: Option<Scopes<'s, TextMetadata<'a>>>,
    /// Whether the current block has had its terminator.
    has_ended_block: bool,
    /// How many constants enclose the cursor.
    depth: u32,
}

pub fn read<'a>(
    source: &Source<'a>,
    index: usize,
    function: &mut Function,
    scratch: &mut Scratch<'a>,
) -> Result<()> {
    if scratch.lowering.attach(&source.lowered) {
        scratch.named_types = source.named_types.clone();
    }
    let extent = &source.extents[index];
    scratch.locals.reset(extent.body.end - extent.parameters);
    scratch.phis.clear();
    let mut lower = Lowering::new(&source.lowered, index, function, &mut scratch.lowering);
    let scopes = source.debug.as_ref().and_then(|debug| lower.scopes(debug));
    let mut reader = BodyReader {
        source,
        lexer: Lexer::new(&source.text[..extent.body.end], extent.parameters),
        lower,
        named_types: &mut scratch.named_types,
        locals: &mut scratch.locals,
        phis: &mut scratch.phis,
        arguments: &mut scratch.arguments,
        scopes,
        has_ended_block: false,
        depth: 0,
    };
    reader.parameters(&mut scratch.parameters)?;
    reader.lexer.seek(extent.body.start);
    reader.blocks()?;
    reader.finish()
}

impl<'a> BodyReader<'a, '_> {
    #[inline]
    fn parser(&mut self) -> Parser<'a, '_> {
        let (types, warnings) = self.lower.types_and_warnings();
        Parser { lexer: &mut self.lexer, types, named_types: self.named_types, warnings }
    }

    fn parameters(&mut self, parameters: &mut Parameters<'a>) -> Result<()> {
        self.parser().parameters(parameters)?;
        for (parameter, &name) in parameters.list.iter().zip(&parameters.names) {
            let value = self.lower.parameter(parameter.ty);
            self.bind(name, value, parameter.at)?;
        }
        Ok(())
    }

    fn blocks(&mut self) -> Result<()> {
        let mut entry: Option<Block> = Some(self.lower.entry());
        loop {
            let at = self.lexer.position();
            let label = self.lexer.label();
            let is_entry = entry.is_some();
            let block = self.bind_block(label, entry.take(), at)?;
            if is_entry {
                self.lower.start_entry();
            } else {
                self.lower.start_block(block);
            }
            self.has_ended_block = false;
            while !self.has_ended_block {
                self.statement()?;
            }
            if self.lexer.peek() == b'}' {
                return Ok(());
            }
        }
    }

    #[inline(always)]
    fn statement(&mut self) -> Result<()> {
        let at = self.lexer.position();
        self.lower.start_instruction(at);
        let mut name = None;
        if self.lexer.peek() == b'%' {
            name = Some(self.lexer.result_name()?);
        } else if self.lexer.window() == Some(b"#dbg_") {
            return self.debug_record();
        }
        let value = self.instruction()?;
        if self.lexer.peek() == b',' {
            self.attachments()?;
        }
        match (name, value) {
            (None, Value::Void) => Ok(()),
            (Some(name), Value::Void) => {
                Err(error(at, format!("`%{name}` names an instruction with no result")))
            }
            _ => self.bind(name, value, at),
        }
    }

    /// Most statements start in one of these ways, and one comparison is cheaper than a word.
    #[inline(always)]
    fn instruction(&mut self) -> Result<Value> {
        let lexer = &mut self.lexer;
        match lexer.peek() {
            b'l' if lexer.eat_phrase(b"load ") => self.load(),
            b's' if lexer.eat_phrase(b"store ") => self.store(),
            b'b' if lexer.eat_phrase(b"br ") => self.terminator(Self::branch),
            b'a' if lexer.eat_phrase(b"alloca ") => self.alloca(),
            b'i' if lexer.eat_phrase(b"icmp ") => self.icmp(false).map(Value::Reg),
            b'p' if lexer.eat_phrase(b"phi ") => self.phi(),
            b'c' if lexer.eat_phrase(b"call ") => self.call(None),
            b't' if lexer.eat_phrase(b"tail call ") => self.call(Some(Tail::Allowed)),
            b'g' if lexer.eat_phrase(b"getelementptr ") => {
                lexer.eat_phrase(b"inbounds nuw ");
                skip_flags(lexer)?;
                self.element_address().map(Value::Reg)
            }
            _ => self.any_instruction(),
        }
    }

    #[inline(never)]
    fn any_instruction(&mut self) -> Result<Value> {
        let before = self.lexer;
        let word = self.lexer.word();
        if self.lexer.peek() == b':' {
            return Err(missing_terminator(before.position()));
        }
        if let Some(operation) = Operation::from_name(word) {
            return self.operation(operation, false);
        }
        match word {
            "load" => self.load(),
            "store" => self.store(),
            "alloca" => self.alloca(),
            "atomicrmw" => self.atomic_rmw(),
            "cmpxchg" => self.cmpxchg(),
            "fence" => self.fence(),
            "va_arg" => self.va_arg(),
            "phi" => self.phi(),
            "landingpad" => self.landing_pad(),
            "call" => self.call(None),
            "tail" | "musttail" | "notail" => {
                self.lexer.expect_word("call")?;
                if word == "notail" {
                    self.lower.forbid_tail_calls();
                }
                self.call(Tail::from_name(word))
            }
            "invoke" => self.invoke(),
            "callbr" => self.callbr(),
            "br" => self.terminator(Self::branch),
            "ret" => self.terminator(Self::ret),
            "switch" => self.terminator(Self::switch),
            "indirectbr" => self.terminator(Self::indirect_branch),
            "resume" => self.terminator(Self::resume),
            "unreachable" => self.terminator(Self::unreachable),
            _ => Err(unknown_instruction(word, before)),
        }
    }

    /// Reads a terminator that has no result.
    #[inline]
    fn terminator(&mut self, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<Value> {
        self.has_ended_block = true;
        read(self)?;
        Ok(Value::Void)
    }

    fn finish(mut self) -> Result<()> {
        self.complete_phis()?;
        for label in self.source.labels.get(&self.lower.symbol()).into_iter().flatten() {
            let block = self.block_named(label.block, label.at)?;
            self.lower.label_block(label.symbol, block);
        }
        self.locals.check_all_defined()?;
        if let Some(scopes) = self.scopes {
            self.lower.finish_variables(scopes);
        }
        self.lower.finish();
        Ok(())
    }

    /// The symbol of the `@name` at the cursor.
    fn global(&mut self) -> Result<Symbol> {
        let at = self.lexer.position();
        let name = self.lexer.name(b'@')?;
        let symbol = self.source.globals.get(&name).copied();
        symbol.ok_or_else(|| error(at, format!("`@{name}` is not declared")))
    }
}

/// `lexer` stands before the `word`.
#[cold]
fn unknown_instruction(word: &str, lexer: Lexer) -> Diagnostic {
    let at = lexer.position();
    match word {
        "catchswitch" | "catchpad" | "catchret" | "cleanuppad" | "cleanupret" => {
            Lowering::funclet_refusal(word, at)
        }
        "addrspacecast" => unsupported(at, format!("`{word}`")),
        "" if lexer.peek() == b'}' || lexer.is_at_label() => missing_terminator(at),
        _ => lexer.expected("an instruction"),
    }
}

fn missing_terminator(at: Position) -> Diagnostic {
    error(at, "the block before this must end with `br`, `ret` or another terminator")
}

//! The attachments and the debug records of a body.

use legato_mir::Type;

use super::BodyReader;
use crate::Result;
use crate::lower::debug::expression::{Expression, item_named};
use crate::lower::function::{DebugOperand, DebugOperands, DebugRecord, RecordKind, Value};
use crate::lower::metadata::NodeId;
use crate::text::lexer::{Lexer, Name};
use crate::text::literal;
use crate::text::metadata::{Attachments, node_id};

impl<'a> BodyReader<'a, '_> {
    /// Reads the attachments of the statement that has just been read.
    #[inline]
    pub(super) fn attachments(&mut self) -> Result<()> {
        let attachments = Attachments::read(&mut self.lexer, self.lower.warnings())?;
        let Some(scopes) = &mut self.scopes else { return Ok(()) };
        if let Some(location) = attachments.debug.and_then(|node| scopes.read(node)) {
            self.lower.locate(scopes, location);
        }
        if let Some(id) = attachments.assignment {
            self.lower.identify_store(scopes, id);
        }
        Ok(())
    }

    /// `#dbg_kind(...)`
    #[inline(never)]
    pub(super) fn debug_record(&mut self) -> Result<()> {
        self.lexer.advance(1);
        let kind = self.lexer.word();
        let list = self.lexer;
        if self.scopes.is_some()
            && let Some(kind) = kind.strip_prefix("dbg_")
            && let Some(record) = self.record(kind)
        {
            let location = self.lexer.eat(b',').then(|| self.node()).flatten();
            self.add_record(record, location);
            if self.lexer.eat(b')') {
                return Ok(());
            }
        }
        self.lexer = list;
        self.lexer.skip_parentheses()
    }

    /// Up to LLVM 18, the records were calls of intrinsics. `call` stands at the name of any callee.
    pub(super) fn debug_intrinsic(&mut self, mut call: Lexer<'a>) -> Result<()> {
        let Name::Text(name) = call.name(b'@')? else { return Ok(()) };
        let Some(kind) = name.strip_prefix("llvm.dbg.") else { return Ok(()) };
        let resumed = std::mem::replace(&mut self.lexer, call);
        let record = self.record(kind);
        self.lexer = resumed;
        call.skip_parentheses()?;
        while call.eat(b'#') {
            call.word();
        }
        if let Some(record) = record
            && call.eat(b',')
            && call.eat_word("!dbg")
        {
            self.add_record(record, node_id(&call));
        }
        Ok(())
    }

    fn add_record(&mut self, record: DebugRecord, location: Option<NodeId>) {
        if let Some(scopes) = &mut self.scopes
            && let Some(place) = location.and_then(|node| scopes.read(node))
        {
            self.lower.debug_record(scopes, DebugRecord { inlined_at: place.inlined_at, ..record });
        }
    }

    /// Reads a record from its parenthesis up to its location. `None` if it is of no use.
    fn record(&mut self, kind: &str) -> Option<DebugRecord> {
        if !matches!(kind, "value" | "declare" | "assign") || !self.lexer.eat(b'(') {
            return None;
        }
        self.lexer.eat_phrase(b"metadata ");
        let operands = self.debug_operands()?;
        self.next_operand()?;
        let variable = self.node()?;
        self.next_operand()?;
        let expression = self.expression()?;
        let kind = match kind {
            "value" => RecordKind::Value,
            "declare" => RecordKind::Declare,
            _ => {
                self.next_operand()?;
                let id = self.node()?;
                self.next_operand()?;
                let address = self.debug_operand()?;
                self.next_operand()?;
                RecordKind::Assign { id, address, expression: self.expression()? }
            }
        };
        Some(DebugRecord { kind, operands, variable, expression, inlined_at: None })
    }

    #[inline]
    fn next_operand(&mut self) -> Option<()> {
        self.lexer.comma().ok()?;
        if self.lexer.peek() != b'!' {
            self.lexer.eat_word("metadata");
        }
        Some(())
    }

    #[inline]
    fn node(&mut self) -> Option<NodeId> {
        let id = node_id(&self.lexer)?;
        self.lexer.skip_metadata().ok()?;
        Some(id)
    }

    fn expression(&mut self) -> Option<Expression> {
        if self.lexer.eat_before(b"!DIExpression(),") {
            return Some(Expression::empty());
        }
        if !self.lexer.eat_phrase(b"!DIExpression(") {
            let id = self.node()?;
            return Some(self.scopes.as_ref()?.expression(id));
        }
        let mut items = smallvec::SmallVec::<[u64; 16]>::new();
        while self.lexer.has_item(items.is_empty(), b')').ok()? {
            items.push(item_named(self.lexer.word()));
        }
        Some(Expression::parse(items.into_iter()))
    }

    /// One operand, or a `!DIArgList` of them.
    fn debug_operands(&mut self) -> Option<DebugOperands> {
        let mut operands = DebugOperands::new();
        if self.lexer.peek() == b'!' && self.lexer.eat_word("!DIArgList") && self.lexer.eat(b'(') {
            while self.lexer.has_item(operands.is_empty(), b')').ok()? {
                operands.push(self.debug_operand()?);
            }
        } else {
            operands.push(self.debug_operand()?);
        }
        Some(operands)
    }

    /// A type and a value.
    fn debug_operand(&mut self) -> Option<DebugOperand> {
        let start = self.lexer;
        if let Some(operand) =
            self.known_operand().filter(|_| matches!(self.lexer.peek(), b',' | b')'))
        {
            return Some(operand);
        }
        self.lexer = start;
        self.lexer.skip_to_separator(b')').ok()?;
        Some(DebugOperand::Unknown)
    }

    fn known_operand(&mut self) -> Option<DebugOperand> {
        let ty = self.value_type().ok()?;
        match self.lexer.peek() {
            b'%' => match self.locals.defined_value(self.lexer.name(b'%').ok()?)? {
                Value::Reg(reg) => Some(DebugOperand::Reg(reg)),
                _ => None,
            },
            b'@' if ty == Type::P0 => self.global().ok().map(DebugOperand::Global),
            _ if self.lexer.eat_word("poison") || self.lexer.eat_word("undef") => {
                Some(DebugOperand::Unknown)
            }
            _ if ty.is_vector() => None,
            _ => Some(DebugOperand::literal(ty, &literal::scalar(&mut self.lexer, ty).ok()?)),
        }
    }
}

//! Recursive descent, with precedence climbing for operators.

use std::cell::Cell;

use legato::{BinaryOp, Comparison};
use num_bigint::BigInt;

use super::lexer::{Kind, Token, tokens};
use super::syntax::*;
use super::{MAX_DEPTH, Result, Span};

const KEYWORDS: [&str; 18] = [
    "as", "break", "continue", "else", "extern", "false", "fn", "for", "if", "in", "let", "null",
    "return", "sizeof", "struct", "true", "var", "while",
];
/// No literal of 65,536 bits is longer, even in binary with separators.
const LONGEST_NUMBER: usize = 100_000;

pub fn parse(text: &str) -> Result<Program<'_>> {
    let mut parser = Parser::new(text)?;
    let mut program = Program::default();
    while parser.peek().kind != Kind::End {
        parser.item(&mut program)?;
    }
    Ok(program)
}

/// Items and statements in any order. The last statement needs no `;`.
pub fn parse_entry(text: &str) -> Result<Entry<'_>> {
    let mut parser = Parser::new(text)?;
    let mut entry = Entry::default();
    while parser.peek().kind != Kind::End {
        let start = parser.peek().span;
        let statement = match parser.peek().text {
            "struct" | "fn" | "extern" => {
                parser.item(&mut entry.program)?;
                continue;
            }
            "{" | "if" | "while" | "for" => parser.statement()?,
            _ => match (parser.simple_statement()?, parser.peek().kind) {
                (Statement::Expr(shown), Kind::End) => {
                    entry.shown = Some(shown);
                    break;
                }
                (statement, Kind::End) => statement,
                (statement, _) => {
                    parser.expect(";")?;
                    statement
                }
            },
        };
        entry.statements.push((statement, parser.since(start)));
    }
    Ok(entry)
}

/// An operator with its precedence. Higher binds tighter.
fn operator(text: &str) -> Option<(Operator, u8)> {
    use Operator::*;
    Some(match text {
        "||" => (LogicalOr, 1),
        "&&" => (LogicalAnd, 2),
        "==" => (Compare(Comparison::Eq), 3),
        "!=" => (Compare(Comparison::Ne), 3),
        "<" => (Compare(Comparison::Lt), 3),
        "<=" => (Compare(Comparison::Le), 3),
        ">" => (Compare(Comparison::Gt), 3),
        ">=" => (Compare(Comparison::Ge), 3),
        "|" => (Arithmetic(BinaryOp::Or), 4),
        "^" => (Arithmetic(BinaryOp::Xor), 5),
        "&" => (Arithmetic(BinaryOp::And), 6),
        "<<" => (Arithmetic(BinaryOp::Shl), 7),
        ">>" => (Arithmetic(BinaryOp::Shr), 7),
        "+" => (Arithmetic(BinaryOp::Add), 8),
        "-" => (Arithmetic(BinaryOp::Sub), 8),
        "*" => (Arithmetic(BinaryOp::Mul), 9),
        "/" => (Arithmetic(BinaryOp::Div), 9),
        "%" => (Arithmetic(BinaryOp::Rem), 9),
        _ => return None,
    })
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
    /// How many constructs enclose the next token.
    depth: u32,
    /// The greatest depth within the construct that is being parsed.
    deepest: u32,
    /// In the head of an `if` or a loop, a brace opens the body and no struct.
    allows_struct: bool,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Result<Self> {
        Ok(Parser { tokens: tokens(text)?, next: 0, depth: 0, deepest: 0, allows_struct: true })
    }

    fn peek(&self) -> Token<'a> {
        self.tokens[self.next]
    }

    fn advance(&mut self) -> Token<'a> {
        self.next += 1;
        self.tokens[self.next - 1]
    }

    /// From `start` to the last token that was taken.
    fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.next - 1].span)
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_there = self.peek().text == text;
        if is_there {
            self.next += 1;
        }
        is_there
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { self.unexpected(&format!("`{text}`")) }
    }

    fn unexpected<T>(&self, expected: &str) -> Result<T> {
        let Token { kind, text, span } = self.peek();
        let found =
            if kind == Kind::End { "the end of the file".into() } else { format!("`{text}`") };
        span.labelled(format!("expected {expected}, found {found}"), format!("expected {expected}"))
    }

    /// Notes that all that has been parsed at this level lies a level deeper.
    fn descend(&mut self) -> Result<()> {
        self.deepest += 1;
        if self.deepest > MAX_DEPTH {
            self.peek().span.error(format!("this is nested more than {MAX_DEPTH} levels deep"))
        } else {
            Ok(())
        }
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let beside = std::mem::replace(&mut self.deepest, self.depth);
        self.depth += 1;
        let result = self.descend().and_then(|()| parse(self));
        self.depth -= 1;
        self.deepest = self.deepest.max(beside);
        result
    }

    /// Items between commas, up to and with `close`.
    fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") && self.peek().text != close {
                return self.unexpected(&format!("`,` or `{close}`"));
            }
        }
        Ok(items)
    }

    fn name(&mut self) -> Result<Name<'a>> {
        if self.peek().kind != Kind::Word || KEYWORDS.contains(&self.peek().text) {
            return self.unexpected("a name");
        }
        let Token { text, span, .. } = self.advance();
        Ok(Name { text, span })
    }

    fn typed_name(&mut self) -> Result<(Name<'a>, TypeName<'a>)> {
        let name = self.name()?;
        self.expect(":")?;
        Ok((name, self.type_name()?))
    }

    fn integer(&mut self) -> Result<BigInt> {
        if self.peek().kind != Kind::Int {
            return self.unexpected("an integer");
        }
        let Token { text, span, .. } = self.advance();
        let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)]
            .into_iter()
            .find_map(|(prefix, radix)| Some((text.strip_prefix(prefix)?, radix)));
        let (digits, radix) = prefixed.unwrap_or((text, 10));
        if digits.len() <= LONGEST_NUMBER
            && let Some(value) = BigInt::parse_bytes(digits.as_bytes(), radix)
        {
            return Ok(value);
        }
        span.error("invalid integer")
    }

    fn length(&mut self) -> Result<u32> {
        let span = self.peek().span;
        self.integer()?.try_into().or_else(|_| span.error("this length is too large"))
    }

    fn type_name(&mut self) -> Result<TypeName<'a>> {
        let start = self.peek().span;
        let inner = |parser: &mut Self| parser.nested(Self::type_name).map(Box::new);
        if self.eat("*") {
            Ok(TypeName::Pointer(inner(self)?))
        } else if self.eat("[") {
            let element = inner(self)?;
            self.expect(";")?;
            let length = self.length()?;
            self.expect("]")?;
            Ok(TypeName::Array(element, length))
        } else if self.eat("<") {
            let lanes = self.length()?;
            self.expect("x")?;
            let element = inner(self)?;
            self.expect(">")?;
            Ok(TypeName::Vector(element, lanes, self.since(start)))
        } else {
            self.name().map(TypeName::Named).or_else(|_| self.unexpected("a type"))
        }
    }

    fn item(&mut self, program: &mut Program<'a>) -> Result<()> {
        let start = self.peek().span;
        if self.eat("struct") {
            let name = self.name()?;
            self.expect("{")?;
            let fields = self.list("}", Parser::typed_name)?;
            program.structs.push(Struct { name, span: self.since(start), fields });
        } else {
            program.functions.push(self.function()?);
        }
        Ok(())
    }

    fn function(&mut self) -> Result<Function<'a>> {
        let is_extern = self.eat("extern");
        if !self.eat("fn") {
            let expected = if is_extern { "`fn`" } else { "`fn`, `extern fn` or `struct`" };
            return self.unexpected(expected);
        }
        let name = self.name()?;
        let mut params = Vec::new();
        let mut is_variadic = false;
        self.expect("(")?;
        self.list(")", |parser| {
            if is_variadic {
                return parser.unexpected("`)`");
            }
            if is_extern && parser.eat("...") {
                is_variadic = true;
            } else {
                params.push(parser.typed_name()?);
            }
            Ok(())
        })?;
        let result = if self.eat("->") { Some(self.type_name()?) } else { None };
        let body = if is_extern {
            self.expect(";")?;
            None
        } else {
            Some(self.block()?)
        };
        Ok(Function { name, params, is_variadic, result, body })
    }

    fn block(&mut self) -> Result<Block<'a>> {
        self.expect("{")?;
        let mut statements = Vec::new();
        while self.peek().text != "}" && self.peek().kind != Kind::End {
            let start = self.peek().span;
            statements.push((self.nested(Self::statement)?, self.since(start)));
        }
        let end = self.peek().span;
        self.expect("}")?;
        Ok(Block { statements, end })
    }

    fn statement(&mut self) -> Result<Statement<'a>> {
        if self.peek().text == "{" {
            self.block().map(Statement::Block)
        } else if self.eat("if") {
            let mut arms = vec![(self.head()?, self.block()?)];
            while self.eat("else") {
                if !self.eat("if") {
                    return Ok(Statement::If { arms, otherwise: Some(self.block()?) });
                }
                arms.push((self.head()?, self.block()?));
            }
            Ok(Statement::If { arms, otherwise: None })
        } else if self.eat("while") {
            Ok(Statement::While { condition: self.head()?, body: self.block()? })
        } else if self.eat("for") {
            let name = self.name()?;
            self.expect("in")?;
            let start = self.head()?;
            self.expect("..")?;
            Ok(Statement::For { name, start, end: self.head()?, body: self.block()? })
        } else {
            let statement = self.simple_statement()?;
            self.expect(";")?;
            Ok(statement)
        }
    }

    fn simple_statement(&mut self) -> Result<Statement<'a>> {
        let is_mutable = self.eat("var");
        if is_mutable || self.eat("let") {
            let name = self.name()?;
            let ty = if self.eat(":") { Some(self.type_name()?) } else { None };
            self.expect("=")?;
            Ok(Statement::Let { name, is_mutable, ty, value: self.expression()? })
        } else if self.eat("break") {
            Ok(Statement::Break)
        } else if self.eat("continue") {
            Ok(Statement::Continue)
        } else if self.eat("return") {
            let value = if self.peek().text == ";" { None } else { Some(self.expression()?) };
            Ok(Statement::Return(value))
        } else {
            let place = self.expression()?;
            let op = match self.peek().text.strip_suffix('=').map(|text| (text, operator(text))) {
                Some(("", _)) => None,
                Some((_, Some((Operator::Arithmetic(op), _)))) => Some(op),
                _ => return Ok(Statement::Expr(place)),
            };
            self.advance();
            Ok(Statement::Assign { place, op, value: self.expression()? })
        }
    }

    fn expression(&mut self) -> Result<Expr<'a>> {
        self.whole_expression(true)
    }

    /// An expression before a block.
    fn head(&mut self) -> Result<Expr<'a>> {
        self.whole_expression(false)
    }

    fn whole_expression(&mut self, allows_struct: bool) -> Result<Expr<'a>> {
        let outer = std::mem::replace(&mut self.allows_struct, allows_struct);
        let result = self.nested(|parser| parser.binary(0));
        self.allows_struct = outer;
        result
    }

    fn node(&self, start: Span, kind: ExprKind<'a>) -> Expr<'a> {
        Expr { kind, span: self.since(start), ty: Cell::default() }
    }

    /// Operators that bind tighter than `floor`. A chain of them counts as one level.
    fn binary(&mut self, floor: u8) -> Result<Expr<'a>> {
        let mut left = self.unary()?;
        while self.eat("as") {
            self.descend()?;
            let ty = self.type_name()?;
            left = self.node(left.span, ExprKind::Cast(Box::new(left), ty));
        }
        while let Some((op, precedence)) = operator(self.peek().text)
            && precedence > floor
        {
            self.advance();
            let right = self.nested(|parser| parser.binary(precedence))?;
            let start = left.span;
            let kind = ExprKind::Binary(op, LeftOperand(Box::new(left)), Box::new(right));
            left = self.node(start, kind);
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expr<'a>> {
        let make = match self.peek().text {
            "-" => ExprKind::Negate,
            "!" => ExprKind::Not,
            "&" => ExprKind::AddressOf,
            "*" => ExprKind::Dereference,
            _ => return self.postfix(),
        };
        let Token { text, span, .. } = self.advance();
        let operand = self.nested(Self::unary)?;
        // The most negative literal has no positive one.
        let kind = match operand.kind {
            ExprKind::Int(value) if text == "-" => ExprKind::Int(-value),
            _ => make(Box::new(operand)),
        };
        Ok(self.node(span, kind))
    }

    fn postfix(&mut self) -> Result<Expr<'a>> {
        let start = self.peek().span;
        let mut kind = self.primary()?;
        loop {
            let base = self.node(start, kind);
            kind = if self.eat(".") {
                ExprKind::Field(Box::new(base), self.name()?)
            } else if self.eat("[") {
                let index = self.expression()?;
                self.expect("]")?;
                ExprKind::Index(Box::new(base), Box::new(index))
            } else {
                return Ok(base);
            };
            self.descend()?;
        }
    }

    fn primary(&mut self) -> Result<ExprKind<'a>> {
        let token = self.peek();
        match token.kind {
            Kind::Int => self.integer().map(ExprKind::Int),
            Kind::Float => match self.advance().text.replace('_', "").parse() {
                Ok(value) => Ok(ExprKind::Float(value)),
                Err(_) => token.span.error("invalid float"),
            },
            Kind::String => self.advance().unescaped().map(ExprKind::String),
            Kind::Character => match self.advance().unescaped()?[..] {
                [byte] => Ok(ExprKind::Int(byte.into())),
                _ => token.span.error("a character literal holds one byte"),
            },
            _ if self.eat("true") || self.eat("false") => Ok(ExprKind::Bool(token.text == "true")),
            _ if self.eat("null") => Ok(ExprKind::Null),
            _ if self.eat("sizeof") => {
                self.expect("(")?;
                let ty = self.type_name()?;
                self.expect(")")?;
                Ok(ExprKind::SizeOf(ty, Cell::default()))
            }
            _ if self.eat("(") => {
                let inner = self.expression()?;
                self.expect(")")?;
                Ok(inner.kind)
            }
            _ if self.eat("[") => self.array(),
            _ => self.named(),
        }
    }

    fn array(&mut self) -> Result<ExprKind<'a>> {
        let first = self.expression()?;
        if self.eat(";") {
            let length = self.length()?;
            self.expect("]")?;
            return Ok(ExprKind::Repeat(Box::new(first), length));
        }
        if !self.eat(",") && self.peek().text != "]" {
            return self.unexpected("`,`, `;` or `]`");
        }
        let mut elements = vec![first];
        elements.extend(self.list("]", Self::expression)?);
        Ok(ExprKind::Array(elements))
    }

    fn named(&mut self) -> Result<ExprKind<'a>> {
        let name = self.name().or_else(|_| self.unexpected("an expression"))?;
        if self.eat("(") {
            Ok(ExprKind::Call(name, self.list(")", Self::expression)?))
        } else if self.allows_struct && self.eat("{") {
            let field = |parser: &mut Self| {
                let name = parser.name()?;
                let value = if parser.eat(":") {
                    parser.expression()?
                } else {
                    parser.node(name.span, ExprKind::Variable(name.text))
                };
                Ok((name, value))
            };
            Ok(ExprKind::Struct(name, self.list("}", field)?))
        } else {
            Ok(ExprKind::Variable(name.text))
        }
    }
}

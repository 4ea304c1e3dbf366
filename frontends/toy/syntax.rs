//! The tree of a program.

use std::cell::Cell;
use std::mem::replace;

use legato::{BinaryOp, Comparison};
use num_bigint::BigInt;

use super::Span;
use super::types::Ty;

#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a str,
    pub span: Span,
}

#[derive(Default)]
pub struct Program<'a> {
    pub structs: Vec<Struct<'a>>,
    pub functions: Vec<Function<'a>>,
}

/// What a REPL reads at once.
#[derive(Default)]
pub struct Entry<'a> {
    pub program: Program<'a>,
    pub statements: Vec<(Statement<'a>, Span)>,
    /// An expression at the end that has no `;`.
    pub shown: Option<Expr<'a>>,
}

pub struct Struct<'a> {
    pub name: Name<'a>,
    pub span: Span,
    pub fields: Vec<(Name<'a>, TypeName<'a>)>,
}

pub struct Function<'a> {
    pub name: Name<'a>,
    pub params: Vec<(Name<'a>, TypeName<'a>)>,
    pub is_variadic: bool,
    pub result: Option<TypeName<'a>>,
    /// `None` for an `extern` function.
    pub body: Option<Block<'a>>,
}

/// A type as it is written.
pub enum TypeName<'a> {
    Named(Name<'a>),
    Pointer(Box<TypeName<'a>>),
    Array(Box<TypeName<'a>>, u32),
    Vector(Box<TypeName<'a>>, u32, Span),
}

pub struct Block<'a> {
    pub statements: Vec<(Statement<'a>, Span)>,
    /// The closing brace.
    pub end: Span,
}

pub enum Statement<'a> {
    Let { name: Name<'a>, is_mutable: bool, ty: Option<TypeName<'a>>, value: Expr<'a> },
    Assign { place: Expr<'a>, op: Option<BinaryOp>, value: Expr<'a> },
    If { arms: Vec<(Expr<'a>, Block<'a>)>, otherwise: Option<Block<'a>> },
    While { condition: Expr<'a>, body: Block<'a> },
    For { name: Name<'a>, start: Expr<'a>, end: Expr<'a>, body: Block<'a> },
    Block(Block<'a>),
    Break,
    Continue,
    Return(Option<Expr<'a>>),
    Expr(Expr<'a>),
}

pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub span: Span,
    /// The checker fills this in.
    pub ty: Cell<Ty>,
}

type Operand<'a> = Box<Expr<'a>>;

/// A chain such as `a + b + c` leans to the left, and may be of any length. So nothing recurses
/// into this operand, not even dropping it.
pub struct LeftOperand<'a>(pub Operand<'a>);

impl Drop for LeftOperand<'_> {
    fn drop(&mut self) {
        let mut kind = replace(&mut self.0.kind, ExprKind::Null);
        while let ExprKind::Binary(_, mut left, _) = kind {
            kind = replace(&mut left.0.kind, ExprKind::Null);
        }
    }
}

/// One operator of a chain.
pub struct Link<'e, 'a> {
    pub op: Operator,
    pub left: &'e Expr<'a>,
    pub right: &'e Expr<'a>,
    /// The chain up to and with `right`.
    pub whole: &'e Expr<'a>,
}

pub enum ExprKind<'a> {
    Int(BigInt),
    Float(f64),
    Bool(bool),
    String(Vec<u8>),
    Null,
    Variable(&'a str),
    Negate(Operand<'a>),
    Not(Operand<'a>),
    AddressOf(Operand<'a>),
    Dereference(Operand<'a>),
    Binary(Operator, LeftOperand<'a>, Operand<'a>),
    Cast(Operand<'a>, TypeName<'a>),
    /// The checker notes which type is named.
    SizeOf(TypeName<'a>, Cell<Ty>),
    Call(Name<'a>, Vec<Expr<'a>>),
    Field(Operand<'a>, Name<'a>),
    Index(Operand<'a>, Operand<'a>),
    Array(Vec<Expr<'a>>),
    Repeat(Operand<'a>, u32),
    Struct(Name<'a>, Vec<(Name<'a>, Expr<'a>)>),
}

#[derive(Clone, Copy)]
pub enum Operator {
    Arithmetic(BinaryOp),
    Compare(Comparison),
    LogicalAnd,
    LogicalOr,
}

impl Operator {
    /// Whether the right operand is evaluated only if the left one does not decide.
    pub fn is_short_circuit(self) -> bool {
        matches!(self, Operator::LogicalAnd | Operator::LogicalOr)
    }
}

impl<'a> Expr<'a> {
    /// The first operand of the chain of operators that pass `test`, and the links from there on.
    pub fn chain(&self, test: impl Fn(Operator) -> bool) -> (&Self, Vec<Link<'_, 'a>>) {
        let mut links = Vec::new();
        let mut whole = self;
        while let ExprKind::Binary(op, LeftOperand(left), right) = &whole.kind
            && test(*op)
        {
            links.push(Link { op: *op, left, right, whole });
            whole = left;
        }
        links.reverse();
        (whole, links)
    }

    pub fn is_always_true(&self) -> bool {
        matches!(self.kind, ExprKind::Bool(true))
    }
}

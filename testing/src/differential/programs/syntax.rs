//! The tree of a random program, which is written as C++ or given to the builder.
//!
//! Integers wrap, expressions have no effects, and nothing converts by itself.

use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Signed(u32),
    Unsigned(u32),
    Float(u32),
}

impl Scalar {
    pub fn bits(self) -> u32 {
        let (Scalar::Signed(bits) | Scalar::Unsigned(bits) | Scalar::Float(bits)) = self;
        bits
    }

    /// `number` in the range of this integer type.
    pub(super) fn wrap(self, number: i128) -> i128 {
        let spare = i128::BITS - self.bits();
        match self {
            Scalar::Unsigned(_) => ((number as u128) << spare >> spare) as i128,
            _ => number << spare >> spare,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Scalar(Scalar),
    Array(Rc<Type>, u32),
    /// An index into [`Program::structs`].
    Struct(usize),
    /// It points to at least so many elements.
    Pointer(Rc<Type>, u32),
}

impl Type {
    pub const I32: Type = Type::Scalar(Scalar::Signed(32));
    pub const U8: Type = Type::Scalar(Scalar::Unsigned(8));
    pub const U64: Type = Type::Scalar(Scalar::Unsigned(64));

    pub(super) fn as_integer(&self) -> Option<Scalar> {
        match *self {
            Type::Scalar(scalar @ (Scalar::Signed(_) | Scalar::Unsigned(_))) => Some(scalar),
            _ => None,
        }
    }

    /// The type and the number of the elements that an array holds or a pointer leads to.
    pub fn elements(&self) -> Option<(&Type, u32)> {
        match self {
            Type::Array(element, length) | Type::Pointer(element, length) => {
                Some((element, *length))
            }
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Predicate {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// An index into [`Program::variables`].
pub type Variable = usize;

#[derive(Clone, Debug)]
pub struct Expr {
    pub ty: Type,
    pub kind: Rc<Kind>,
}

/// The first four are places. A condition is an `i32` that is 0 or 1.
#[derive(Debug)]
pub enum Kind {
    Variable(Variable),
    Field(Expr, usize),
    /// Of an array or through a pointer.
    Element(Expr, Expr),
    /// What lies so many bytes into the elements of an array or a pointer, whatever their type.
    Punned(Expr, Expr),
    /// A float is a quarter of the number.
    Constant(i128),
    Address(Expr),
    /// A struct or an array from its members.
    Compose(Vec<Expr>),
    Convert(Expr),
    Binary(Operator, Expr, Expr),
    Compare(Predicate, Expr, Expr),
    /// These three evaluate only what matters.
    Both(Expr, Expr),
    Either(Expr, Expr),
    Choice(Expr, Expr, Expr),
}

impl Expr {
    pub(super) fn new(ty: Type, kind: Kind) -> Expr {
        Expr { ty, kind: Rc::new(kind) }
    }

    pub(super) fn constant(ty: &Type, number: i128) -> Expr {
        let number = ty.as_integer().map_or(number, |integer| integer.wrap(number));
        Expr::new(ty.clone(), Kind::Constant(number))
    }

    pub(super) fn convert(self, ty: &Type) -> Expr {
        if self.ty == *ty { self } else { Expr::new(ty.clone(), Kind::Convert(self)) }
    }

    pub(super) fn binary(self, operator: Operator, right: Expr) -> Expr {
        Expr::new(self.ty.clone(), Kind::Binary(operator, self, right))
    }

    pub(super) fn with_number(self, operator: Operator, number: i128) -> Expr {
        let right = Expr::constant(&self.ty, number);
        self.binary(operator, right)
    }

    pub(super) fn compare(self, predicate: Predicate, right: Expr) -> Expr {
        Expr::new(Type::I32, Kind::Compare(predicate, self, right))
    }

    pub(super) fn compare_number(self, predicate: Predicate, number: i128) -> Expr {
        let right = Expr::constant(&self.ty, number);
        self.compare(predicate, right)
    }

    pub(super) fn choose(self, yes: Expr, no: Expr) -> Expr {
        Expr::new(yes.ty.clone(), Kind::Choice(self, yes, no))
    }

    pub(super) fn element(self, index: Expr) -> Expr {
        let (element, _) = self.ty.elements().expect("it is an array or a pointer");
        Expr::new(element.clone(), Kind::Element(self, index))
    }

    /// The address of this place, where `length` elements start.
    pub(super) fn address(self, length: u32) -> Expr {
        Expr::new(Type::Pointer(Rc::new(self.ty.clone()), length), Kind::Address(self))
    }
}

pub type Block = Vec<Statement>;

#[derive(Debug)]
pub enum Statement {
    /// Without a value, the next statements fill it.
    Declare(Variable, Option<Expr>),
    Assign(Expr, Expr),
    /// Sets each byte of a place to zero.
    Clear(Expr),
    /// These two start at places, and have a length in bytes.
    Copy {
        to: Expr,
        from: Expr,
        length: Expr,
        may_overlap: bool,
    },
    Fill {
        to: Expr,
        byte: Expr,
        length: Expr,
    },
    If(Expr, Block, Block),
    /// The last case is the default.
    Switch(Expr, Vec<Case>),
    Loop {
        condition: Expr,
        tests_first: bool,
        body: Block,
        step: Block,
    },
    Break,
    Continue,
    Return(Option<Expr>),
    /// Declares the variable that gets the result.
    Call {
        result: Option<Variable>,
        callee: Callee,
        arguments: Vec<Expr>,
    },
    /// Hands a `u64` to the outside world.
    Observe(Expr),
    /// Ends the program, as a failed check does.
    Stop,
    Throw,
    /// The second block runs if the first throws.
    Try(Block, Block),
    /// Observes the number when its block is left in any way.
    Cleanup(u32),
}

#[derive(Debug)]
pub struct Case {
    pub value: i128,
    pub body: Block,
    pub falls_through: bool,
}

/// Indices into [`Program::functions`].
#[derive(Debug)]
pub enum Callee {
    Direct(usize),
    /// A pointer to the first if the condition holds, and else to the second.
    Chosen(Expr, usize, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    External,
    Internal,
    Weak,
    /// C++'s `inline`.
    LinkOnce,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inlining {
    Auto,
    Always,
    Never,
}

#[derive(Debug)]
pub struct Function {
    pub params: Vec<Param>,
    pub result: Option<Type>,
    pub linkage: Linkage,
    pub inlining: Inlining,
    pub body: Block,
}

#[derive(Clone, Copy, Debug)]
pub struct Param {
    pub variable: Variable,
    pub is_restrict: bool,
}

#[derive(Debug)]
pub struct Global {
    pub variable: Variable,
    /// The integers that it starts with. Without any, it is all zeros.
    pub numbers: Vec<i128>,
    pub is_constant: bool,
    pub is_internal: bool,
}

#[derive(Debug, Default)]
pub struct Program {
    /// The fields of each. They hold only earlier structs.
    pub structs: Vec<Vec<Type>>,
    /// The types of the globals, parameters and locals.
    pub variables: Vec<Type>,
    pub globals: Vec<Global>,
    /// The last one is the entry. It takes a `u64`.
    pub functions: Vec<Function>,
}

//! A `DIExpression`: how a variable follows from the operands of a debug record.

use std::ops::Range;

use legato_mir::Type;
use legato_mir::debug::{Operator, Piece, Value, ValueId, Values};
use smallvec::SmallVec;

pub const DEREF: u64 = 0x06;
const CONSTU: u64 = 0x10;
const CONSTS: u64 = 0x11;
const AND: u64 = 0x1a;
const DIV: u64 = 0x1b;
const MINUS: u64 = 0x1c;
const MOD: u64 = 0x1d;
const MUL: u64 = 0x1e;
const NOT: u64 = 0x20;
const OR: u64 = 0x21;
const PLUS: u64 = 0x22;
const PLUS_UCONST: u64 = 0x23;
const SHL: u64 = 0x24;
const SHR: u64 = 0x25;
const SHRA: u64 = 0x26;
const XOR: u64 = 0x27;
const EQ: u64 = 0x29;
const NE: u64 = 0x2e;
const LIT0: u64 = 0x30;
const DEREF_SIZE: u64 = 0x94;
const STACK_VALUE: u64 = 0x9f;
const FRAGMENT: u64 = 0x1000;
const CONVERT: u64 = 0x1001;
const ARG: u64 = 0x1005;
/// The encoding that a conversion names.
const SIGNED: u64 = 0x05;

/// The number of an item, from its text. That of an unknown one is no operation's.
pub fn item_named(word: &str) -> u64 {
    match word.strip_prefix("DW_OP_") {
        Some("deref") => DEREF,
        Some("constu") => CONSTU,
        Some("consts") => CONSTS,
        Some("and") => AND,
        Some("div") => DIV,
        Some("minus") => MINUS,
        Some("mod") => MOD,
        Some("mul") => MUL,
        Some("not") => NOT,
        Some("or") => OR,
        Some("plus") => PLUS,
        Some("plus_uconst") => PLUS_UCONST,
        Some("shl") => SHL,
        Some("shr") => SHR,
        Some("shra") => SHRA,
        Some("xor") => XOR,
        Some("eq") => EQ,
        Some("ne") => NE,
        Some("lit0") => LIT0,
        Some("deref_size") => DEREF_SIZE,
        Some("stack_value") => STACK_VALUE,
        Some("LLVM_fragment") => FRAGMENT,
        Some("LLVM_convert") => CONVERT,
        Some("LLVM_arg") => ARG,
        _ if word == "DW_ATE_signed" => SIGNED,
        _ => word.parse().unwrap_or(0),
    }
}

/// An expression, taken apart.
pub struct Expression {
    /// Each with its arguments; `None` if they are not understood.
    operations: Option<SmallVec<[[u64; 3]; 4]>>,
    /// Whether they give the value itself, and not its address.
    is_stack_value: bool,
    /// The part of the variable that it is about.
    pub bytes: Range<u32>,
}

/// An entry of the stack.
#[derive(Clone, Copy)]
pub struct Term {
    pub value: ValueId,
    /// `None` for a number of the expression's own, which takes the type of the other operand.
    pub ty: Option<Type>,
}

impl Expression {
    pub fn empty() -> Expression {
        Expression {
            operations: Some(SmallVec::new()),
            is_stack_value: false,
            bytes: 0..Piece::END,
        }
    }

    /// One that says nothing is known of the variable.
    pub fn unknown() -> Expression {
        Expression { operations: None, ..Expression::empty() }
    }

    pub fn parse(items: impl Iterator<Item = u64>) -> Expression {
        Expression::try_parse(items).unwrap_or_else(Expression::unknown)
    }

    fn try_parse(mut items: impl Iterator<Item = u64>) -> Option<Expression> {
        let mut expression = Expression::empty();
        for _ in 0..Values::MAX_STEPS {
            let Some(code) = items.next() else { return Some(expression) };
            let operation = match code {
                STACK_VALUE => {
                    expression.is_stack_value = true;
                    continue;
                }
                FRAGMENT => {
                    let first_bit = items.next()?;
                    let end_bit = first_bit.checked_add(items.next()?)?;
                    let start = u32::try_from(first_bit / 8).ok()?;
                    expression.bytes = start..u32::try_from(end_bit.div_ceil(8)).ok()?;
                    if first_bit % 8 != 0 || end_bit % 8 != 0 {
                        expression.operations = None;
                    }
                    return (items.next().is_none() && first_bit < end_bit).then_some(expression);
                }
                CONVERT => [code, items.next()?, items.next()?],
                CONSTU | CONSTS | PLUS_UCONST | DEREF_SIZE | ARG => [code, items.next()?, 0],
                DEREF | AND | DIV | MINUS | MOD | MUL | NOT | OR | PLUS => [code, 0, 0],
                SHL | SHR | SHRA | XOR | EQ | NE | LIT0 => [code, 0, 0],
                _ => return None,
            };
            expression.operations.as_mut()?.push(operation);
        }
        None
    }

    /// The same part of the variable, with the operations of `other`.
    pub fn with_operations_of(&self, other: Expression) -> Expression {
        Expression { bytes: self.bytes.clone(), ..other }
    }

    /// The value of a `#dbg_value` with these operands, and how many bytes it has.
    pub fn value(&self, values: &mut Values, operands: &[Term]) -> Option<(ValueId, u32)> {
        let operations = self.operations.as_ref()?;
        let last = operations.last().map(|&[code, ..]| code);
        // Any other would give an address, which not even LLVM's own passes agree on.
        if !self.is_stack_value && !matches!(last, None | Some(DEREF | ARG)) {
            return None;
        }
        let result = self.evaluate(values, operands)?;
        if last == Some(DEREF) {
            return Some((result.value, Piece::END));
        }
        Some(values.padded(result.value, result.ty.unwrap_or(Type::I64)))
    }

    /// What lies at the address that a `#dbg_declare` with this operand gives.
    pub fn memory(&self, values: &mut Values, operand: Term) -> Option<ValueId> {
        let address = self.evaluate(values, &[operand]).filter(|_| !self.is_stack_value)?;
        (address.ty == Some(Type::P0)).then(|| values.add(Value::Load(address.value)))
    }

    fn evaluate(&self, values: &mut Values, operands: &[Term]) -> Option<Term> {
        let operations = self.operations.as_ref()?;
        let mut machine = Machine { values, stack: SmallVec::new(), is_signed: false };
        if !operations.iter().any(|&[code, ..]| code == ARG) {
            machine.stack.push(*operands.first()?);
        }
        for &operation in operations {
            let result = machine.run(operation, operands)?;
            machine.stack.push(result);
        }
        machine.stack.pop()
    }
}

/// LLVM writes the operations of an instruction that it has removed, and means them in that one's type.
struct Machine<'a> {
    values: &'a mut Values,
    stack: SmallVec<[Term; 4]>,
    /// Conversions come in pairs, of which the first says how the second extends.
    is_signed: bool,
}

impl Machine<'_> {
    fn run(&mut self, [code, first, second]: [u64; 3], operands: &[Term]) -> Option<Term> {
        match code {
            ARG => operands.get(first as usize).copied(),
            CONSTU | CONSTS => Some(self.number(first)),
            LIT0 => Some(self.number(0)),
            DEREF => {
                let address = self.pop_word()?;
                Some(Term {
                    value: self.values.add(Value::Load(address.value)),
                    ty: Some(Type::P0),
                })
            }
            CONVERT => {
                let source = self.stack.pop()?;
                let ty = Type::checked_int(first)
                    .filter(|&ty| ty.bits() <= bits_of(source).max(u64::BITS))?;
                let was_signed = std::mem::replace(&mut self.is_signed, second == SIGNED);
                let value = if ty.bits() > bits_of(source) {
                    self.extended(source, was_signed)
                } else {
                    source.value
                };
                Some(Term { value, ty: Some(ty) })
            }
            PLUS_UCONST => {
                let right = self.number(first);
                self.binary(PLUS, right)
            }
            NOT => {
                let right = self.number(u64::MAX);
                self.binary(XOR, right)
            }
            _ => {
                let right = self.pop_word()?;
                self.binary(code, right)
            }
        }
    }

    fn binary(&mut self, code: u64, right: Term) -> Option<Term> {
        let left = self.pop_word()?;
        let operator = match code {
            PLUS => Operator::Add,
            MINUS => Operator::Sub,
            MUL => Operator::Mul,
            AND => Operator::And,
            OR => Operator::Or,
            XOR => Operator::Xor,
            SHL => Operator::Shl,
            SHR => Operator::Lshr,
            SHRA => Operator::Ashr,
            EQ => Operator::Equal,
            NE => Operator::NotEqual,
            _ => return None,
        };
        let ty = left.ty.or(right.ty);
        let [left, mut right] = [left, right].map(|term| Term { ty: term.ty.or(ty), ..term });
        if bits_of(left) != bits_of(right) {
            // An index is narrower than its pointer.
            right.value = self.extended(right, true);
            left.ty.filter(|&ty| ty == Type::P0)?;
        }
        let (left, right, ty) = match code {
            SHL => (left.value, self.extended(right, false), ty),
            SHR | SHRA => (self.extended(left, code == SHRA), self.extended(right, false), ty),
            EQ | NE => (self.extended(left, false), self.extended(right, false), Some(Type::I1)),
            _ => (left.value, right.value, ty),
        };
        Some(Term { value: self.values.add(Value::Binary(operator, left, right)), ty })
    }

    fn pop_word(&mut self) -> Option<Term> {
        self.stack
            .pop()
            .filter(|&term| bits_of(term) <= u64::BITS && !term.ty.is_some_and(Type::is_vector))
    }

    fn number(&mut self, number: u64) -> Term {
        Term { value: self.values.add(Value::Constant(number)), ty: None }
    }

    fn extended(&mut self, term: Term, is_signed: bool) -> ValueId {
        self.values.extend(term.value, bits_of(term), is_signed)
    }
}

fn bits_of(term: Term) -> u32 {
    term.ty.map_or(u64::BITS, Type::bits)
}

//! Writes a formula in the theory of integers, where products and quotients are cheap.
//!
//! A term of `w` bits is a number from 0 to 2^w - 1.

use std::collections::HashMap;
use std::fmt::Write;

use legato_mir::semantics::BitVector;
use num_bigint::BigUint;

use super::term::{Op, Sort, Term, all_ones};

/// `None` if the formula has no product or quotient, or an operation that is not simple on numbers.
pub(super) fn encode(formula: &Term) -> Option<String> {
    let terms = formula.post_order();
    if !terms.iter().any(|term| matches!(term.op(), Op::Mul | Op::Div | Op::Rem)) {
        return None;
    }
    let mut encoder = Encoder::default();
    for term in terms {
        let number = encoder.translate(&term)?;
        let number = encoder.define(number);
        encoder.numbers.insert(term, number);
    }
    Some(format!("{}(assert (= {} 1))(check-sat)", encoder.text, encoder.numbers[formula].text))
}

/// An expression whose value is not negative.
#[derive(Clone)]
struct Number {
    text: String,
    max: BigUint,
}

#[derive(Default)]
struct Encoder {
    text: String,
    numbers: HashMap<Term, Number>,
    names: usize,
}

fn power(exponent: u32) -> BigUint {
    BigUint::from(1u8) << exponent
}

impl Encoder {
    fn name(&mut self) -> String {
        self.names += 1;
        format!("n{}", self.names)
    }

    fn define(&mut self, Number { text, max }: Number) -> Number {
        let name = self.name();
        _ = write!(self.text, "(define-fun {name} () Int {text})");
        Number { text: name, max }
    }

    fn unknown(&mut self, width: u32) -> Number {
        let name = self.name();
        let max = all_ones(width);
        _ = write!(self.text, "(declare-const {name} Int)(assert (<= 0 {name} {max}))");
        Number { text: name, max }
    }

    fn translate(&mut self, term: &Term) -> Option<Number> {
        let Sort::Bits(width) = term.sort() else { return None };
        let operands: Vec<Number> =
            term.operands().iter().map(|it| self.numbers[it].clone()).collect();
        let any = |text: String| Number { text, max: all_ones(width) };
        Some(match (term.op(), &operands[..]) {
            (Op::Variable(_), _) => self.unknown(width),
            (Op::Constant(bits), _) => Number { text: bits.to_string(), max: bits.clone() },
            (Op::Concat, pieces) => concat(term.operands(), pieces),
            (Op::Extract(offset), [whole]) => wrap(shift_right(whole, *offset), width),
            (Op::Repeat, [bit]) => any(format!("(* {} {})", all_ones(width), bit.text)),
            (Op::Not, [inverse]) => any(format!("(- {} {})", all_ones(width), inverse.text)),
            (Op::Select, [condition, yes, no]) => Number {
                text: format!("(ite (= {} 1) {} {})", condition.text, yes.text, no.text),
                max: yes.max.clone().max(no.max.clone()),
            },
            (_, [left, right]) => binary(term, left, right)?,
            _ => return None,
        })
    }
}

fn concat(terms: &[Term], pieces: &[Number]) -> Number {
    let mut sum = Number { text: "(+".into(), max: BigUint::ZERO };
    let mut offset = 0;
    for (term, piece) in terms.iter().zip(pieces) {
        _ = write!(sum.text, " (* {} {})", power(offset), piece.text);
        sum.max += &piece.max << offset;
        offset += term.width();
    }
    sum.text.push(')');
    sum
}

fn shift_right(number: &Number, amount: u32) -> Number {
    Number { text: format!("(div {} {})", number.text, power(amount)), max: &number.max >> amount }
}

/// The low `width` bits.
fn wrap(number: Number, width: u32) -> Number {
    if number.max.bits() <= width.into() {
        return number;
    }
    Number { text: format!("(mod {} {})", number.text, power(width)), max: all_ones(width) }
}

fn binary(term: &Term, left: &Number, right: &Number) -> Option<Number> {
    let width = term.width();
    let (a, b) = (&left.text, &right.text);
    let ones = all_ones(width);
    let number = |text: String, max: BigUint| Number { text, max };
    Some(match term.op() {
        Op::Add => wrap(number(format!("(+ {a} {b})"), &left.max + &right.max), width),
        Op::Mul => wrap(number(format!("(* {a} {b})"), &left.max * &right.max), width),
        Op::Sub => number(format!("(+ (- {a} {b}) (ite (< {a} {b}) {} 0))", power(width)), ones),
        // As in the theory of bit vectors, a quotient by zero is all ones.
        Op::Div => number(format!("(ite (= {b} 0) {ones} (div {a} {b}))"), ones),
        Op::Rem => number(format!("(ite (= {b} 0) {a} (mod {a} {b}))"), left.max.clone()),
        Op::Equal => number(format!("(ite (= {a} {b}) 1 0)"), ones),
        Op::Below => number(format!("(ite (< {a} {b}) 1 0)"), ones),
        op @ (Op::And | Op::Or | Op::Xor) => {
            // These are simple if all bits of one operand are the same.
            let is_uniform = |operand: &Term| width == 1 || *operand.op() == Op::Repeat;
            let uniform = term.operands().iter().position(is_uniform)?;
            let (mask, value) = if uniform == 0 { (a, b) } else { (b, a) };
            let (if_clear, if_set) = match op {
                Op::And => ("0".into(), value.clone()),
                Op::Or => (value.clone(), ones.to_string()),
                _ => (value.clone(), format!("(- {ones} {value})")),
            };
            number(format!("(ite (= {mask} 0) {if_clear} {if_set})"), ones)
        }
        _ => return None,
    })
}

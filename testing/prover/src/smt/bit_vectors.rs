//! Writes a formula in SMT-LIB's theories of bit vectors and floats.

use std::collections::HashMap;
use std::fmt::Write;

use legato_mir::Float;
use legato_mir::semantics::BitVector;

use super::term::{Op, Sort, Term};

/// Commands that ask whether a formula can hold.
pub(super) struct Query {
    pub text: String,
    pub names: HashMap<Term, String>,
}

/// Whether the circuit of this operation is large and hard to reason about.
pub(super) fn is_hard(term: &Term) -> bool {
    match term.op() {
        Op::Mul | Op::Div | Op::Rem => true,
        Op::Float(function) => function.starts_with("fp."),
        _ => false,
    }
}

/// Terms are numbered in the order of their first use, so formulas that differ only in their
/// variables get the same text. A term for which `is_opaque` holds may have any value.
pub(super) fn encode(formula: &Term, is_opaque: impl Fn(&Term) -> bool) -> String {
    encode_with(formula, &[], is_opaque).text
}

/// The same with names for `others` too, so that their values can be asked for.
pub(super) fn encode_with(
    formula: &Term,
    others: &[Term],
    is_opaque: impl Fn(&Term) -> bool,
) -> Query {
    let mut text = String::from("(set-logic QF_UFBVFP)");
    _ = write!(text, "(declare-fun memory ((_ BitVec 32) (_ BitVec 64)) (_ BitVec 8))");
    let mut names: HashMap<Term, String> = HashMap::new();
    let roots = [formula].into_iter().chain(others);
    for term in roots.flat_map(|root| root.post_order_within(|term| !is_opaque(term))) {
        if names.contains_key(&term) {
            continue;
        }
        let name = format!("t{}", names.len());
        let sort = sort(term.sort());
        if term.as_variable().is_some() || is_opaque(&term) {
            _ = write!(text, "(declare-const {name} {sort})");
        } else if *term.op() == Op::FloatBits {
            // The theory converts only from bits, so these are any that give the float.
            let float = &term.operands()[0];
            let Sort::Float(format) = float.sort() else { unreachable!("it encodes a float") };
            _ = write!(text, "(declare-const {name} {sort})");
            _ = write!(text, "(assert (= ({} {name}) {}))", to_float(format), names[float]);
        } else {
            _ = write!(text, "(define-fun {name} () {sort} {})", definition(&term, &names));
        }
        names.insert(term, name);
    }
    _ = write!(text, "(assert (= {} #b1))(check-sat)", names[formula]);
    Query { text, names }
}

/// The function that converts bits, or with a rounding mode a number, to `format`.
pub fn to_float(format: Float) -> String {
    format!("(_ to_fp {} {})", format.exponent_bits(), format.precision())
}

fn sort(sort: Sort) -> String {
    match sort {
        Sort::Bits(width) => format!("(_ BitVec {width})"),
        Sort::Float(format) => {
            format!("(_ FloatingPoint {} {})", format.exponent_bits(), format.precision())
        }
    }
}

fn definition(term: &Term, names: &HashMap<Term, String>) -> String {
    let name = |index: usize| &names[&term.operands()[index]];
    let apply = |function: &str| {
        let operands: Vec<&str> = term.operands().iter().map(|it| names[it].as_str()).collect();
        format!("({function} {})", operands.join(" "))
    };
    let test = |predicate: &str| format!("(ite {} #b1 #b0)", apply(predicate));
    match term.op() {
        Op::Constant(bits) => format!("(_ bv{bits} {})", term.width()),
        Op::Byte(fences) => apply(&format!("memory (_ bv{fences} 32)")),
        Op::Concat => {
            let pieces: Vec<&str> = term.operands().iter().rev().map(|it| &*names[it]).collect();
            format!("(concat {})", pieces.join(" "))
        }
        Op::Extract(offset) => {
            apply(&format!("(_ extract {} {offset})", offset + term.width() - 1))
        }
        Op::Repeat => apply(&format!("(_ sign_extend {})", term.width() - 1)),
        Op::Not => apply("bvnot"),
        Op::And => apply("bvand"),
        Op::Or => apply("bvor"),
        Op::Xor => apply("bvxor"),
        Op::Add => apply("bvadd"),
        Op::Sub => apply("bvsub"),
        Op::Mul => apply("bvmul"),
        Op::Div => apply("bvudiv"),
        Op::Rem => apply("bvurem"),
        Op::Shl => apply("bvshl"),
        Op::Lshr => apply("bvlshr"),
        Op::Ashr => apply("bvashr"),
        Op::Equal => test("="),
        Op::Below => test("bvult"),
        Op::Select => format!("(ite (= {} #b1) {} {})", name(0), name(1), name(2)),
        Op::Float(function) => apply(function),
        Op::FloatTest(predicate) => test(predicate),
        Op::Encoding => name(0).clone(),
        Op::Variable(_) | Op::FloatBits => unreachable!("it is declared, not defined"),
    }
}

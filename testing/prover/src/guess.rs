//! Guesses the arbitrary bits under which the first side of a rewrite does what the second does.
//!
//! They are what the second side has chosen in the same place or for the same operation, or else
//! what it has where they land in a result. A bad guess can fail a proof, and never makes a wrong one.

use std::collections::{HashMap, HashSet};

use legato_mir::semantics::BitVector;
use legato_mir::{Opcode, Reg};

use crate::meaning::{Cause, Choices};
use crate::smt::{Op, Term, Variable};

/// An opcode, its operands, and the width of what it leaves open.
type Operation = (u8, Vec<Term>, u32);

/// The second side's choices, which are variables.
#[derive(Default)]
pub struct Given {
    count: usize,
    by_place: HashMap<(Reg, u32, u32), Term>,
    by_operation: HashMap<Operation, Vec<Term>>,
    /// The high bits of a `G_ANYEXT`, by its operand. Extensions of one value often have different
    /// jobs, so these are a last resort.
    by_extended: HashMap<Term, Term>,
}

impl Choices for Given {
    fn choose(&mut self, cause: Cause, width: u32) -> Term {
        let choice = Term::variable(Variable::Given(self.count), width);
        self.count += 1;
        if let Some((reg, lane)) = cause.place {
            self.by_place.insert((reg, lane, width), choice.clone());
        }
        match cause.operation {
            Some((Opcode::Anyext, operands)) => {
                self.by_extended.entry(operands[0].clone()).or_insert(choice.clone());
            }
            Some((opcode, operands)) => {
                self.by_operation
                    .entry((opcode as u8, operands, width))
                    .or_default()
                    .push(choice.clone());
            }
            None => {}
        }
        choice
    }
}

/// The first side's choices.
#[derive(Default)]
pub struct Guess<'a> {
    /// The choices to repeat.
    given: Option<&'a Given>,
    /// Values for the others, by their number. Without any, they are left open as variables.
    values: Option<HashMap<usize, Term>>,
    /// For each operation, how often it has been done before. Equal ones are paired in their order.
    repeated: HashMap<Operation, usize>,
    count: usize,
    pub has_open_choices: bool,
}

impl<'a> Guess<'a> {
    pub fn new(given: Option<&'a Given>, values: Option<HashMap<usize, Term>>) -> Self {
        Guess { given, values, ..Guess::default() }
    }

    fn repeat(&mut self, cause: Cause, width: u32) -> Option<Term> {
        let given = self.given?;
        let in_place = cause.place.and_then(|(reg, lane)| given.by_place.get(&(reg, lane, width)));
        let alike = cause.operation.and_then(|(opcode, operands)| {
            let operation = (opcode as u8, operands, width);
            let choices = given.by_operation.get(&operation)?;
            let earlier =
                self.repeated.entry(operation).and_modify(|count| *count += 1).or_default();
            choices.get(*earlier).or(choices.last())
        });
        in_place.or(alike).cloned()
    }

    fn last_resort(&self, cause: &Cause, width: u32) -> Option<Term> {
        let Some((Opcode::Anyext, operands)) = &cause.operation else { return None };
        Some(self.given?.by_extended.get(&operands[0])?.resize(width))
    }
}

impl Choices for Guess<'_> {
    fn choose(&mut self, cause: Cause, width: u32) -> Term {
        let index = self.count;
        self.count += 1;
        let value = self.values.as_ref().and_then(|values| values.get(&index)).cloned();
        if let Some(choice) = value.or_else(|| self.repeat(cause.clone(), width)) {
            return choice;
        }
        if self.values.is_some() {
            return self.last_resort(&cause, width).unwrap_or_else(|| Term::number(0, width));
        }
        self.has_open_choices = true;
        Term::variable(Variable::Chosen(index), width)
    }
}

/// Where the first side's open choices land in what it leaves behind, and what the second has there.
#[derive(Default)]
pub struct Landings {
    /// A choice, an offset into it, and the bits for that place.
    found: Vec<(Term, u32, Term)>,
    seen: HashSet<(Term, u32, u32)>,
}

impl Landings {
    /// Tries to make the bits of `term` from `offset` on be `wanted`.
    pub fn find(&mut self, term: &Term, offset: u32, wanted: &Term) {
        if !self.seen.insert((term.clone(), offset, wanted.width())) {
            return;
        }
        match (term.op(), term.operands()) {
            (Op::Variable(Variable::Chosen(_)), _) => {
                self.found.push((term.clone(), offset, wanted.clone()));
            }
            (Op::Extract(start), [whole]) => self.find(whole, start + offset, wanted),
            (Op::Not, [inverse]) => self.find(inverse, offset, &wanted.not()),
            (Op::Encoding, [bits, ..]) => self.find(bits, offset, wanted),
            (Op::Select, [_, first, second]) | (Op::And | Op::Or, [first, second]) => {
                self.find(first, offset, wanted);
                self.find(second, offset, wanted);
            }
            (Op::Concat, pieces) => {
                let mut piece_start = 0;
                for piece in pieces {
                    let start = offset.max(piece_start);
                    let end = (offset + wanted.width()).min(piece_start + piece.width());
                    if start < end {
                        self.find(
                            piece,
                            start - piece_start,
                            &wanted.extract(start - offset, end - start),
                        );
                    }
                    piece_start += piece.width();
                }
            }
            _ => {}
        }
    }

    /// Where bits land twice, the first place decides.
    pub fn values(self) -> HashMap<usize, Term> {
        let mut values = HashMap::new();
        for (choice, offset, bits) in self.found.into_iter().rev() {
            let Some(Variable::Chosen(index)) = choice.as_variable() else { continue };
            let value = values.entry(index).or_insert_with(|| choice.constant(0));
            *value = value.insert(&bits, offset);
        }
        values
    }
}

//! Fills in the formulas of pieces with the places that their virtual registers have at one moment.

use foldhash::HashMap;
use legato_emit::{Operation, PlacedPiece, VariablePlace};
use legato_mir::List;
use legato_mir::debug::Piece;
use legato_regalloc::{Holding, Place};

use super::formulas::{Formula, Formulas, frame_address};
use super::{Shown, ShownId, Views};
use crate::{Address, Bank, Base, Frame, Register, RegisterSet, Target};

/// A piece, or a part of one, with the formula for it.
#[derive(Clone, Copy)]
pub(super) struct Term {
    pub piece: Piece,
    formula: Formula,
    /// Whether it is a value as it stands, and no constant.
    pub is_plain: bool,
    /// Whether it lies in the upper bits of a vector register.
    pub is_wide: bool,
    /// The index of the one virtual register that it reads, or of a place that never changes. `None` if
    /// it reads several.
    input: Option<u32>,
    /// Where that was when the term was last placed, and the result.
    latest: Option<(Option<Place>, Option<ShownId>)>,
}

pub(super) struct Terms<'a, T: Target> {
    pub formulas: Formulas<'a, T>,
    frame: &'a Frame,
    pub all: Vec<Term>,
    pub has_wide: bool,
    /// The best place of each virtual register, and last one that is always `None`.
    places: Vec<Option<Place>>,
    /// The registers that have one.
    placed: Vec<Register>,
    /// Equal expressions share a list, so that places can be compared.
    expressions: HashMap<Box<[Operation]>, List<Operation>>,
    operations: Vec<Operation>,
}

impl<'a, T: Target> Terms<'a, T> {
    pub fn new(formulas: Formulas<'a, T>, frame: &'a Frame) -> Self {
        Terms {
            places: vec![None; formulas.value_count() + 1],
            all: Vec::with_capacity(formulas.piece_count()),
            formulas,
            frame,
            has_wide: false,
            placed: Vec::new(),
            expressions: HashMap::default(),
            operations: Vec::new(),
        }
    }

    /// Adds a term for each part of `piece` that has a formula.
    pub fn add(&mut self, piece: Piece) -> List<Term> {
        let first = self.all.len();
        let segments = self.formulas.of(piece.value, piece.end - piece.start);
        let fixed = self.places.len() as u32 - 1;
        for segment in &self.formulas.segments[segments.range()] {
            let piece = Piece {
                start: piece.start + segment.start,
                end: piece.start + segment.end,
                ..piece
            };
            let mut term = Term {
                piece,
                formula: segment.formula,
                is_plain: true,
                is_wide: false,
                input: Some(fixed),
                latest: None,
            };
            match segment.formula {
                Formula::Constant(_) => term.is_plain = false,
                Formula::Register { value, offset } => {
                    let end = segment.end - segment.start + u32::from(offset);
                    term.is_wide =
                        value.bank() == Bank::Vector && end > T::REGISTERS.vector_bytes.into();
                    term.input = Some(value.index() as u32);
                }
                Formula::Memory(list) | Formula::Computed(list) => {
                    for operation in &self.formulas.operations[list.range()] {
                        match operation {
                            Operation::Register(value) => {
                                term.input =
                                    (term.input == Some(fixed)).then_some(value.index() as u32);
                            }
                            Operation::Binary(_) => term.is_plain = false,
                            _ => {}
                        }
                    }
                }
            }
            self.has_wide |= term.is_wide;
            self.all.push(term);
        }
        List::since(&self.all, first)
    }

    /// Of several places, the one that is likely to last longest is best.
    pub fn choose_places(&mut self, holdings: &[Holding]) {
        for value in self.placed.drain(..) {
            self.places[value.index()] = None;
        }
        let callee_saved = self.frame.callee_saved;
        let rank = |place| match place {
            Place::Spill(_) => 2,
            Place::Register(register) => u8::from(callee_saved.contains(register)),
        };
        for holding in holdings {
            let best = &mut self.places[holding.value.index()];
            if best.is_none_or(|best| rank(best) < rank(holding.place)) {
                *best = Some(holding.place);
                self.placed.push(holding.value);
            }
        }
    }

    /// Where the term with this index is now, if anywhere.
    #[inline(always)]
    pub fn place(&mut self, index: usize, views: &mut Views) -> Option<ShownId> {
        let term = &self.all[index];
        let place = term.input.map(|input| self.places[input as usize]);
        match term.latest {
            Some((latest, shown)) if place == Some(latest) => shown,
            _ => self.place_anew(index, place.flatten(), views),
        }
    }

    #[inline(never)]
    fn place_anew(
        &mut self,
        index: usize,
        input: Option<Place>,
        views: &mut Views,
    ) -> Option<ShownId> {
        let Term { piece, formula, latest, .. } = self.all[index];
        let previous = latest.and_then(|(_, shown)| shown);
        let shown = self.fill(piece, formula, views).map(|shown| {
            previous
                .filter(|&id| views.shown[id] == shown)
                .unwrap_or_else(|| views.shown.push(shown))
        });
        self.all[index].latest = Some((input, shown));
        shown
    }

    fn fill(&mut self, piece: Piece, formula: Formula, views: &mut Views) -> Option<Shown> {
        let mut registers = RegisterSet::EMPTY;
        let mut reads_spills = false;
        let place = match formula {
            Formula::Constant(number) => VariablePlace::Constant(number),
            Formula::Register { value, offset } => match self.places[value.index()]? {
                Place::Register(register) => {
                    registers = register.into();
                    VariablePlace::Register { register, offset }
                }
                Place::Spill(spill) => {
                    reads_spills = true;
                    self.operations.clear();
                    self.operations.push(self.spill_address(spill + u32::from(offset)));
                    self.in_memory(&mut registers, views)
                }
            },
            Formula::Memory(list) => {
                reads_spills = self.fill_in(list)?;
                self.in_memory(&mut registers, views)
            }
            Formula::Computed(list) => {
                reads_spills = self.fill_in(list)?;
                VariablePlace::Computed(self.expression(&mut registers, views))
            }
        };
        let piece =
            PlacedPiece { variable: piece.variable, start: piece.start, end: piece.end, place };
        Some(Shown { piece, registers, reads_spills })
    }

    /// Copies a formula to `operations`, with the place of each value. Says whether any is spilled.
    fn fill_in(&mut self, formula: List<Operation>) -> Option<bool> {
        let mut reads_spills = false;
        self.operations.clear();
        for &operation in &self.formulas.operations[formula.range()] {
            let Operation::Register(value) = operation else {
                self.operations.push(operation);
                continue;
            };
            match self.places[value.index()]? {
                Place::Register(register) => self.operations.push(Operation::Register(register)),
                Place::Spill(offset) => {
                    self.operations.extend([self.spill_address(offset), Operation::Load]);
                    reads_spills = true;
                }
            }
        }
        Some(reads_spills)
    }

    fn spill_address(&self, offset: u32) -> Operation {
        frame_address::<T>(self.frame, Address { base: Base::Spills, offset: offset as i32 })
    }

    /// The memory at the address that `operations` give.
    fn in_memory(&mut self, registers: &mut RegisterSet, views: &mut Views) -> VariablePlace {
        match self.operations[..] {
            [Operation::Frame(offset)] => VariablePlace::Frame(offset),
            _ => VariablePlace::Memory(self.expression(registers, views)),
        }
    }

    /// A list of `operations`. It adds those that they read to `registers`.
    fn expression(&mut self, registers: &mut RegisterSet, views: &mut Views) -> List<Operation> {
        for operation in &self.operations {
            if let Operation::Register(register) | Operation::Based(register, _) = *operation {
                *registers = registers.with(register);
            }
        }
        if let Some(&known) = self.expressions.get(&self.operations[..]) {
            return known;
        }
        let list = List::new(&mut views.operations, self.operations.iter().copied());
        self.expressions.insert(self.operations[..].into(), list);
        list
    }
}

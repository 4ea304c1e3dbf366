//! Fills in the formulas of pieces with the places that their virtual registers have at one moment.

use foldhash::HashMap;
use legato_emit::{Operation, PlacedPiece, VariablePlace};
use legato_mir::debug::{Piece, PieceId};
use legato_mir::{IdVec, List};
use legato_regalloc::{Holding, Place};

use super::formulas::{Formula, Formulas, Segment, frame_address};
use super::{Shown, Views};
use crate::{Address, Bank, Base, Frame, Register, RegisterSet, Target};

/// A piece with its formulas, and what those gave when they were last filled in.
#[derive(Clone, Copy)]
struct Term {
    segments: List<Segment>,
    input: Input,
    /// Where the input was then.
    latest: Option<Place>,
    placed: Placed,
}

/// The virtual registers that a term reads.
#[derive(Clone, Copy, PartialEq)]
enum Input {
    One(Register),
    None,
    Several,
}

/// The parts of a piece that are somewhere, and the registers that they read.
#[derive(Clone, Copy, Default)]
pub(super) struct Placed {
    pub shown: List<Shown>,
    pub read: RegisterSet,
}

pub(super) struct Terms<'a, T: Target> {
    pub formulas: Formulas<'a, T>,
    frame: &'a Frame,
    pieces: &'a IdVec<PieceId, Piece>,
    all: IdVec<PieceId, Option<Term>>,
    /// Whether any piece has a formula.
    pub has_formulas: bool,
    /// Whether any lies in the upper bits of a vector register.
    pub has_wide: bool,
    /// The best place of each virtual register.
    places: Vec<Option<Place>>,
    /// The registers that have one.
    placed: Vec<Register>,
    /// Equal expressions share a list, so that places can be compared.
    expressions: HashMap<Box<[Operation]>, List<Operation>>,
    operations: Vec<Operation>,
}

impl<'a, T: Target> Terms<'a, T> {
    pub fn new(
        formulas: Formulas<'a, T>,
        frame: &'a Frame,
        pieces: &'a IdVec<PieceId, Piece>,
    ) -> Self {
        Terms {
            places: vec![None; formulas.value_count()],
            formulas,
            frame,
            pieces,
            all: IdVec::filled(pieces.len(), None),
            has_formulas: false,
            has_wide: false,
            placed: Vec::new(),
            expressions: HashMap::default(),
            operations: Vec::new(),
        }
    }

    /// Works out the formulas of a piece, unless it has them. No register has a place yet.
    #[inline]
    pub fn add(&mut self, id: PieceId, views: &mut Views) {
        if self.all[id].is_none() {
            self.all[id] = Some(self.new_term(self.pieces[id], views));
        }
    }

    #[inline(never)]
    fn new_term(&mut self, piece: Piece, views: &mut Views) -> Term {
        let segments = self.formulas.of(piece.value, piece.end - piece.start);
        let mut input = Input::None;
        let mut read = |value| {
            let is_first = input == Input::None || input == Input::One(value);
            input = if is_first { Input::One(value) } else { Input::Several };
        };
        for segment in &self.formulas.segments[segments.range()] {
            self.has_formulas = true;
            self.has_wide |= is_wide::<T>(segment);
            match segment.formula {
                Formula::Constant(_) => {}
                Formula::Register { value, .. } => read(value),
                Formula::Memory(list) | Formula::Computed(list) => {
                    for &operation in &self.formulas.operations[list.range()] {
                        if let Operation::Register(value) = operation {
                            read(value);
                        }
                    }
                }
            }
        }
        let placed = self.fill_segments(piece, segments, views);
        Term { segments, input, latest: None, placed }
    }

    /// Where a piece is that depends on no virtual register.
    pub fn place_home(&mut self, home: Piece, views: &mut Views) -> Placed {
        let segments = self.formulas.of(home.value, home.end - home.start);
        self.fill_segments(home, segments, views)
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

    /// Where a piece is now.
    #[inline(always)]
    pub fn place(&mut self, id: PieceId, views: &mut Views) -> Placed {
        let Some(term) = &self.all[id] else { return Placed::default() };
        match term.input {
            Input::One(value) if self.places[value.index()] == term.latest => term.placed,
            Input::None => term.placed,
            _ => self.place_anew(id, views),
        }
    }

    #[inline(never)]
    fn place_anew(&mut self, id: PieceId, views: &mut Views) -> Placed {
        let Some(mut term) = self.all[id] else { return Placed::default() };
        let placed = self.fill_segments(self.pieces[id], term.segments, views);
        let shown: &[Shown] = &views.shown;
        if shown[placed.shown.range()] == shown[term.placed.shown.range()] {
            views.shown.truncate(placed.shown.range().start);
        } else {
            term.placed = placed;
        }
        if let Input::One(value) = term.input {
            term.latest = self.places[value.index()];
        }
        self.all[id] = Some(term);
        term.placed
    }

    #[inline]
    fn fill_segments(
        &mut self,
        piece: Piece,
        segments: List<Segment>,
        views: &mut Views,
    ) -> Placed {
        let first = views.shown.len();
        let mut read = RegisterSet::EMPTY;
        for index in segments.range() {
            if let Some(shown) = self.fill(piece, self.formulas.segments[index], views) {
                read = read | shown.registers;
                views.shown.push(shown);
            }
        }
        Placed { shown: List::since(&views.shown, first), read }
    }

    #[inline]
    fn fill(&mut self, piece: Piece, segment: Segment, views: &mut Views) -> Option<Shown> {
        let mut registers = RegisterSet::EMPTY;
        let mut reads_spills = false;
        let place = match segment.formula {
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
        let start = piece.start + segment.start;
        let end = piece.start + segment.end;
        Some(Shown {
            piece: PlacedPiece { variable: piece.variable, start, end, place },
            registers,
            reads_spills,
            is_plain: self.is_plain(segment.formula),
            is_wide: is_wide::<T>(&segment),
        })
    }

    fn is_plain(&self, formula: Formula) -> bool {
        match formula {
            Formula::Constant(_) => false,
            Formula::Register { .. } => true,
            Formula::Memory(list) | Formula::Computed(list) => {
                let operations = &self.formulas.operations[list.range()];
                !operations.iter().any(|it| matches!(it, Operation::Binary(_)))
            }
        }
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
            [Operation::Frame(offset)] => {
                *registers = registers.with(T::REGISTERS.stack_pointer);
                VariablePlace::Frame(offset)
            }
            _ => VariablePlace::Memory(self.expression(registers, views)),
        }
    }

    /// A list of `operations`. It adds those that they read to `registers`.
    fn expression(&mut self, registers: &mut RegisterSet, views: &mut Views) -> List<Operation> {
        for operation in &self.operations {
            *registers = match *operation {
                Operation::Register(register) | Operation::Based(register, _) => {
                    registers.with(register)
                }
                Operation::Frame(_) => registers.with(T::REGISTERS.stack_pointer),
                _ => *registers,
            };
        }
        if let Some(&known) = self.expressions.get(&self.operations[..]) {
            return known;
        }
        let list = List::new(&mut views.operations, self.operations.iter().copied());
        self.expressions.insert(self.operations[..].into(), list);
        list
    }
}

fn is_wide<T: Target>(segment: &Segment) -> bool {
    let Formula::Register { value, offset } = segment.formula else { return false };
    let end = segment.end - segment.start + u32::from(offset);
    value.bank() == Bank::Vector && end > T::REGISTERS.vector_bytes.into()
}

//! Gives each op its [`View`], once registers are allocated and the frame is laid out.

use foldhash::HashMap;
use legato_abi::Assignment;
use legato_emit::{Operation, PlacedPiece, VariablePlace};
use legato_mir::debug::{Location, Piece, Scope, State};
use legato_mir::{Function, IdVec, List};
use legato_regalloc::{Allocation, Moment, Place, Step, Tracker};

use super::formulas::{Formula, Formulas, frame_address};
use super::{Shown, View, Views};
use crate::late::Rewriter;
use crate::machine::{Kind, MachineBlock, MachineFunction, OpId};
use crate::select::Selection;
use crate::{Address, Bank, Base, Register, RegisterSet, Target};

/// Views can be quadratic in the size of a function. Those past so many pieces show nothing.
const MAX_PIECES: usize = 1 << 23;

/// What the earlier passes know of a function's values.
pub(crate) struct Allocated<'a> {
    pub selection: &'a Selection,
    pub parameters: Assignment,
    pub allocation: &'a Allocation,
    pub allocatable: RegisterSet,
    pub rewriter: &'a Rewriter,
}

/// A point of the source.
#[derive(Clone, Copy, Default)]
struct Origin {
    source: Option<Location>,
    state: State,
}

/// A piece of a state, or a part of one, with the formula for it.
#[derive(Clone, Copy)]
struct Term {
    piece: Piece,
    formula: Formula,
}

pub(crate) fn locate_variables<T: Target>(
    func: &mut Function,
    machine: &MachineFunction<T>,
    allocated: &Allocated,
    views: &mut Views,
) {
    func.salvage_values();
    let values = std::mem::take(&mut func.debug.values);
    let func = &*func;
    let mut formulas = Formulas::new(func, values, machine, allocated);
    let origins = find_origins(func, machine);
    let mut states = HashMap::default();
    let mut terms = Vec::new();
    let mut latest = State::EMPTY;
    for &op in &machine.code {
        let state = origins[op].state;
        if std::mem::replace(&mut latest, state) != state && terms.len() < MAX_PIECES {
            let pieces = func.debug.pieces(state);
            states
                .entry(state.range())
                .or_insert_with(|| add_terms(&mut formulas, pieces, &mut terms));
        }
    }
    let homes = add_terms(&mut formulas, &func.debug.homes, &mut terms);

    views.of_ops.reset(machine.ops.len(), None);
    views.shown.clear();
    views.homes.clear();
    views.operations.clear();
    let value_count = machine.graph.value_count() + formulas.arguments.len();
    let mut locator = Locator {
        func,
        machine,
        views,
        formulas: &formulas.operations,
        places: vec![None; value_count],
        placed: Vec::new(),
        expressions: HashMap::default(),
        operations: Vec::new(),
        latest: None,
    };
    for &term in &terms[homes.range()] {
        let shown = locator.place(term);
        locator.views.homes.extend(shown.map(|shown| shown.piece));
    }
    if formulas.wanted.is_empty() && states.is_empty() {
        for &op in &machine.code {
            locator.views.of_ops[op] = Some(View { source: origins[op].source, ..View::default() });
        }
        return;
    }
    let Allocated { allocation, allocatable, rewriter, .. } = *allocated;
    let wanted = formulas.wanted.iter().copied();
    let tracker =
        Tracker::new(&machine.graph, allocation, allocatable, wanted, &formulas.arguments);
    let mut state = (State::EMPTY, List::EMPTY);
    tracker.run(|moment| {
        let op = match moment.step {
            Step::Edit(index) => rewriter.op_of_edit(index),
            Step::Op(index) => rewriter.selected_op(index),
        };
        let origin = origins[op];
        if origin.state != state.0 {
            state = (origin.state, states.get(&origin.state.range()).copied().unwrap_or_default());
        }
        locator.visit(&moment, op, origin, &terms[state.1.range()]);
    });
}

/// An op without a place in the source has that of the one before it, or else of the first in its block.
/// Those at the start of the function belong to its header, and have only the state of that first one.
fn find_origins<T: Target>(func: &Function, machine: &MachineFunction<T>) -> IdVec<OpId, Origin> {
    let own = |&op: &OpId| {
        let id = machine.ops[op].location?;
        Some(Origin { source: Some(func.locations[id].source?), state: func.debug.state(id) })
    };
    let mut origins = IdVec::filled(machine.ops.len(), Origin::default());
    let mut latest = Origin::default();
    for block in machine.blocks.ids() {
        let code = machine.code_of(block);
        let nowhere = latest.source.map(|source| Location { line: 0, column: 0, ..source });
        latest = match code.iter().find_map(own) {
            Some(first) if block == MachineBlock::FIRST => Origin { source: None, ..first },
            Some(first) => first,
            None => Origin { source: nowhere, state: State::EMPTY },
        };
        for op in code {
            latest = own(op).unwrap_or(latest);
            origins[*op] = latest;
        }
    }
    origins
}

fn add_terms<T: Target>(
    formulas: &mut Formulas<T>,
    pieces: &[Piece],
    terms: &mut Vec<Term>,
) -> List<Term> {
    let first = terms.len();
    for &piece in pieces {
        let segments = formulas.of(piece.value, piece.end - piece.start);
        for segment in &formulas.segments[segments.range()] {
            let start = piece.start + segment.start;
            let end = piece.start + segment.end;
            terms.push(Term { piece: Piece { start, end, ..piece }, formula: segment.formula });
        }
    }
    List::since(terms, first)
}

struct Locator<'a, T: Target> {
    func: &'a Function,
    machine: &'a MachineFunction<T>,
    views: &'a mut Views,
    /// The pool of the formulas' operations.
    formulas: &'a [Operation],
    /// The best place of each virtual register, and those that have one.
    places: Vec<Option<Place>>,
    placed: Vec<Register>,
    /// Equal expressions share a list, so that places can be compared.
    expressions: HashMap<Box<[Operation]>, List<Operation>>,
    operations: Vec<Operation>,
    /// The state of the latest view and what that shows, if the next may be the same.
    latest: Option<(State, List<Shown>)>,
}

impl<T: Target> Locator<'_, T> {
    fn visit(&mut self, moment: &Moment, op: OpId, origin: Origin, terms: &[Term]) {
        let kind = &self.machine.ops[op].kind;
        if moment.has_changed {
            self.choose_places(moment);
        }
        let leaves = matches!(kind, Kind::Call(_) | Kind::Invoke(_) | Kind::Return(_));
        let is_special = origin.source.is_none() || leaves && T::UPPER_BITS.is_some();
        let previous = self.latest.map_or(List::EMPTY, |(_, shown)| shown);
        let shown = match self.latest {
            Some((state, shown)) if state == origin.state && !moment.has_changed && !is_special => {
                shown
            }
            _ if origin.source.is_none() => self.show(terms, previous, Self::is_argument),
            // The upper bits of vector registers may have been cleared.
            _ if is_special => self.show(terms, previous, Self::is_narrow),
            _ => self.show(terms, previous, |_, _| true),
        };
        self.latest = Some((if is_special { State::EMPTY } else { origin.state }, shown));
        if is_special && origin.state.is_empty() {
            self.latest = None;
        }
        let mut written = moment.written;
        if let &Kind::Return(exit) = kind {
            written = self.machine.frame.changed_by_epilogue::<T>(exit);
        }
        let writes_spills = moment.stored.is_some();
        self.views.of_ops[op] = Some(View { source: origin.source, shown, written, writes_spills });
    }

    /// Whether `term` is for what a parameter starts as.
    fn is_argument(&self, term: &Term) -> bool {
        self.func.debug.variables[term.piece.variable].scope == Scope::FIRST
            && match term.formula {
                Formula::Constant(_) => false,
                Formula::Computed(list) => {
                    !self.formulas[list.range()].iter().any(|it| matches!(it, Operation::Binary(_)))
                }
                Formula::Register { .. } | Formula::Memory(_) => true,
            }
    }

    fn is_narrow(&self, term: &Term) -> bool {
        let Formula::Register { value, offset } = term.formula else { return true };
        value.bank() == Bank::Integer
            || term.piece.end - term.piece.start + u32::from(offset)
                <= T::REGISTERS.vector_bytes.into()
    }

    /// Of several places, the one that is likely to last longest is best.
    fn choose_places(&mut self, moment: &Moment) {
        for value in self.placed.drain(..) {
            self.places[value.index()] = None;
        }
        let callee_saved = self.machine.frame.callee_saved;
        let rank = |place| match place {
            Place::Spill(_) => 2,
            Place::Register(register) => u8::from(callee_saved.contains(register)),
        };
        for holding in moment.holdings {
            let best = &mut self.places[holding.value.index()];
            if best.is_none_or(|best| rank(best) < rank(holding.place)) {
                *best = Some(holding.place);
                self.placed.push(holding.value);
            }
        }
    }

    /// The list is `previous` if that is the same.
    #[inline]
    fn show(
        &mut self,
        terms: &[Term],
        previous: List<Shown>,
        accepts: impl Fn(&Self, &Term) -> bool,
    ) -> List<Shown> {
        let start = self.views.shown.len();
        if start > MAX_PIECES {
            return List::EMPTY;
        }
        for term in terms {
            if accepts(self, term)
                && let Some(shown) = self.place(*term)
            {
                self.views.shown.push(shown);
            }
        }
        let pool = &mut self.views.shown;
        if pool[start..] == pool[previous.range()] {
            pool.truncate(start);
            return previous;
        }
        List::since(pool, start)
    }

    #[inline]
    fn place(&mut self, Term { piece, formula }: Term) -> Option<Shown> {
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
                    self.in_memory(&mut registers)
                }
            },
            Formula::Memory(list) => {
                reads_spills = self.fill_in(list)?;
                self.in_memory(&mut registers)
            }
            Formula::Computed(list) => {
                reads_spills = self.fill_in(list)?;
                VariablePlace::Computed(self.expression(&mut registers))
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
        for &operation in &self.formulas[formula.range()] {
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
        frame_address::<T>(
            &self.machine.frame,
            Address { base: Base::Spills, offset: offset as i32 },
        )
    }

    /// The memory at the address that `operations` give.
    fn in_memory(&mut self, registers: &mut RegisterSet) -> VariablePlace {
        match self.operations[..] {
            [Operation::Frame(offset)] => VariablePlace::Frame(offset),
            _ => VariablePlace::Memory(self.expression(registers)),
        }
    }

    /// A list of `operations`. It adds those that they read to `registers`.
    fn expression(&mut self, registers: &mut RegisterSet) -> List<Operation> {
        for operation in &self.operations {
            if let Operation::Register(register) | Operation::Based(register, _) = *operation {
                *registers = registers.with(register);
            }
        }
        if let Some(&known) = self.expressions.get(&self.operations[..]) {
            return known;
        }
        let list = List::new(&mut self.views.operations, self.operations.iter().copied());
        self.expressions.insert(self.operations[..].into(), list);
        list
    }
}

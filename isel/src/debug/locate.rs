//! Gives each op its [`View`], once registers are allocated and the frame is laid out.

use legato_abi::Assignment;
use legato_mir::debug::{Location, Scope, State};
use legato_mir::{Function, Id, IdVec, List};
use legato_regalloc::{Allocation, Moment, Step, Tracker};

use super::formulas::Formulas;
use super::terms::Terms;
use super::{Shown, ShownId, View, Views};
use crate::late::Rewriter;
use crate::machine::{Kind, MachineBlock, MachineFunction, OpId};
use crate::select::Selection;
use crate::{RegisterSet, Target};

/// Views can be quadratic in the size of a function. Those past so many members show nothing.
const MAX_MEMBERS: usize = 1 << 24;
/// The same for the pieces that each walk over the ops looks at, since equal views share their members.
const MAX_STEPS: usize = 1 << 27;

/// What the earlier passes know of a function's values.
pub(crate) struct Allocated<'a> {
    pub selection: &'a Selection,
    pub parameters: Assignment,
    pub allocation: &'a Allocation,
    pub allocatable: RegisterSet,
    pub rewriter: &'a Rewriter,
    pub is_optimized: bool,
}

/// A point of the source.
#[derive(Clone, Copy, Default)]
struct Origin {
    source: Option<Location>,
    state: State,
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
    let info = &func.debug;
    views.reset(machine.ops.len());
    views.hides_released_homes = allocated.is_optimized;
    let origins = find_origins(func, machine);
    let formulas = Formulas::new(func, values, machine, allocated);
    let mut terms = Terms::new(formulas, &machine.frame, &info.pieces);
    let mut latest = State::EMPTY;
    let mut budget = MAX_STEPS;
    for &op in &machine.code {
        let Origin { source, state } = origins[op];
        views.of_ops[op] = Some(View { source, ..View::default() });
        if std::mem::replace(&mut latest, state) != state && budget > 0 {
            budget = budget.saturating_sub(state.len());
            for &piece in info.members(state) {
                terms.add(piece, views);
            }
        }
    }
    for &home in &info.homes {
        let placed = terms.place_home(home, views);
        let shown: &[Shown] = &views.shown;
        views.homes.extend(shown[placed.shown.range()].iter().map(|shown| shown.piece));
    }
    if !terms.has_formulas {
        return;
    }
    let Allocated { allocation, allocatable, rewriter, .. } = *allocated;
    let wanted = std::mem::take(&mut terms.formulas.wanted);
    let arguments = std::mem::take(&mut terms.formulas.arguments);
    let tracker =
        Tracker::new(&machine.graph, allocation, allocatable, wanted.into_iter(), &arguments);
    let mut locator = Locator {
        func,
        machine,
        views,
        terms,
        state: None,
        shown: List::EMPTY,
        read: RegisterSet::EMPTY,
        budget: MAX_STEPS,
    };
    tracker.run(|moment| {
        let op = match moment.step {
            Step::Edit(index) => rewriter.op_of_edit(index),
            Step::Op(index) => rewriter.selected_op(index),
        };
        locator.visit(&moment, op, origins[op]);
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
        let nowhere = latest.source.map(Location::without_line);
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

struct Locator<'a, T: Target> {
    func: &'a Function,
    machine: &'a MachineFunction<T>,
    views: &'a mut Views,
    terms: Terms<'a, T>,
    /// The state of the latest view, if the next may be the same, and what that view shows and reads.
    state: Option<State>,
    shown: List<ShownId>,
    read: RegisterSet,
    /// How many more pieces may be looked at.
    budget: usize,
}

impl<T: Target> Locator<'_, T> {
    #[inline]
    fn visit(&mut self, moment: &Moment, op: OpId, origin: Origin) {
        let kind = &self.machine.ops[op].kind;
        if moment.has_changed {
            self.terms.choose_places(moment.holdings);
        }
        let leaves = matches!(kind, Kind::Call(_) | Kind::Invoke(_) | Kind::Return(_));
        if origin.source.is_none() {
            let variables = &self.func.debug.variables;
            self.show(origin.state, |views, id| {
                let shown = &views.shown[id];
                shown.is_plain && variables[shown.piece.variable].scope == Scope::FIRST
            });
            self.state = None;
        } else if leaves && self.terms.has_wide {
            // The upper bits of vector registers may have been cleared.
            self.show(origin.state, |views, id| !views.shown[id].is_wide);
            self.state = None;
        } else if self.state.replace(origin.state) != Some(origin.state) || moment.has_changed {
            self.show(origin.state, |_, _| true);
        }
        let written = match *kind {
            Kind::Return(exit) => self.machine.frame.changed_by_epilogue::<T>(exit),
            _ => moment.written,
        };
        self.views.of_ops[op] = Some(View {
            source: origin.source,
            shown: self.shown,
            read: self.read,
            written,
            writes_spills: moment.stored.is_some(),
        });
    }

    /// Finds the places of the pieces of `state`, and shows those that it `accepts`.
    #[inline]
    fn show(&mut self, state: State, accepts: impl Fn(&Views, ShownId) -> bool) {
        let start = self.views.members.len();
        self.budget = self.budget.saturating_sub(state.len());
        let state = if start > MAX_MEMBERS || self.budget == 0 { State::EMPTY } else { state };
        let mut read = RegisterSet::EMPTY;
        for &piece in self.func.debug.members(state) {
            let placed = self.terms.place(piece, self.views);
            read = read | placed.read;
            for index in placed.shown.range() {
                let id = ShownId::new(index);
                if accepts(self.views, id) {
                    self.views.members.push(id);
                }
            }
        }
        let members = &mut self.views.members;
        if members[start..] == members[self.shown.range()] {
            members.truncate(start);
        } else {
            self.shown = List::since(members, start);
        }
        self.read = read;
    }
}

//! Where a debugger finds the variables of a function.
//!
//! Each op has a location, and so a [state](legato_mir::debug::State) that says what the variables hold
//! in terms of MIR's registers. Three steps turn that into ranges of code.
//!
//! 1. [`formulas`] puts each piece of a state in terms of virtual registers. One that selection has
//!    folded away is computed from its operands.
//! 2. [`locate`] has the allocator's tracker say where those are, [`terms`] fills them in, and each op gets a
//!    [`View`].
//! 3. [`ranges`] joins the views of the finished code.
//!
//! The late passes run between the last two. A view holds wherever its op goes, so they need only
//! report the ops that they copy or merge, and the effects that they bring forward.

mod formulas;
mod locate;
mod ranges;
mod terms;

use legato_emit::{Operation, PlacedPiece};
use legato_mir::debug::{FunctionInfo, Location, Scope};
use legato_mir::{Id, IdVec, List, id};

pub(crate) use locate::{Allocated, locate_variables};
pub(crate) use ranges::describe_code;

use crate::RegisterSet;
use crate::machine::OpId;

id!(ShownId, "shown.");

/// A piece, with what its place depends on.
#[derive(Clone, Copy, PartialEq)]
struct Shown {
    piece: PlacedPiece,
    /// The stack pointer stands for the frame, which an epilogue releases.
    registers: RegisterSet,
    reads_spills: bool,
    /// Whether it is a value as it stands, and no constant.
    is_plain: bool,
    /// Whether it lies in the upper bits of a vector register.
    is_wide: bool,
}

/// What a debugger sees when an op begins.
#[derive(Clone, Copy, Default)]
struct View {
    /// `None` for the code that belongs to the function's header.
    source: Option<Location>,
    /// In order of variables and of their bytes.
    shown: List<ShownId>,
    /// At least the registers that those read.
    read: RegisterSet,
    /// What the op overwrites.
    written: RegisterSet,
    writes_spills: bool,
}

/// The views of one function's ops. It is empty unless that is compiled for debugging.
#[derive(Default)]
pub(crate) struct Views {
    /// `None` for an op that a late pass has made, which then has the view of the next.
    of_ops: IdVec<OpId, Option<View>>,
    /// The pool of the views' lists.
    members: Vec<ShownId>,
    shown: IdVec<ShownId, Shown>,
    /// The pieces that are in one place throughout.
    homes: Vec<PlacedPiece>,
    /// Whether those are hidden in epilogues. That takes a list of locations, which `-O0` is spared.
    hides_released_homes: bool,
    operations: Vec<Operation>,
}

impl Views {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.of_ops.is_empty()
    }

    #[inline]
    pub fn clear(&mut self) {
        self.of_ops.clear();
    }

    fn reset(&mut self, op_count: usize) {
        self.of_ops.reset(op_count, None);
        self.members.clear();
        self.shown.clear();
        self.homes.clear();
        self.operations.clear();
    }

    #[inline]
    fn of(&self, op: OpId) -> Option<View> {
        *self.of_ops.get(op.index())?
    }

    /// Says that the new op `copy` runs where `original` would have.
    #[inline]
    pub fn copy(&mut self, original: OpId, copy: OpId) {
        if !self.is_empty() {
            self.of_ops.grow(copy.index() + 1, None);
            self.of_ops[copy] = self.of(original);
        }
    }

    /// Says that `kept` now also runs in the place of `other`. It shows what the two agree on.
    pub fn merge(&mut self, info: &FunctionInfo, kept: OpId, other: OpId) {
        let Some(mut view) = self.of(kept) else { return };
        let other = self.of(other).unwrap_or_default();
        let key = |id: ShownId| (self.shown[id].piece.variable, self.shown[id].piece.start);
        let start = self.members.len();
        let mut rest = other.shown.range();
        for index in view.shown.range() {
            let own = self.members[index];
            rest.start +=
                self.members[rest.clone()].iter().take_while(|&&it| key(it) < key(own)).count();
            if self.members[rest.clone()]
                .first()
                .is_some_and(|&it| self.shown[it] == self.shown[own])
            {
                self.members.push(own);
            }
        }
        view.shown = List::since(&self.members, start);
        view.source =
            view.source.zip(other.source).map(|(own, other)| common_source(info, own, other));
        self.of_ops[kept] = Some(view);
    }

    /// Says that the last of `ops` takes effect at the first. What it overwrites is gone in between.
    pub fn advance(&mut self, ops: &[OpId]) {
        let &[first, .., last] = ops else { return };
        let Some(View { written, writes_spills, .. }) = self.of(last) else { return };
        let is_kept = |&id: &ShownId| {
            let shown = &self.shown[id];
            (shown.registers & written).is_empty() && !(shown.reads_spills && writes_spills)
        };
        for &op in ops {
            let Some(mut view) = self.of(op) else { continue };
            if op == first {
                view.written = view.written | written;
                view.writes_spills |= writes_spills;
            } else if !self.members[view.shown.range()].iter().all(is_kept) {
                let kept: Vec<_> =
                    self.members[view.shown.range()].iter().copied().filter(is_kept).collect();
                view.shown = List::new(&mut self.members, kept);
            }
            self.of_ops[op] = Some(view);
        }
    }
}

/// The innermost scope around both, and their line if that is the same.
fn common_source(info: &FunctionInfo, first: Location, second: Location) -> Location {
    let mut scopes = [first.scope, second.scope];
    while scopes[0] != scopes[1] {
        // A scope comes after its parent.
        let inner = &mut scopes[usize::from(scopes[0] < scopes[1])];
        *inner = info.scopes[*inner].parent().unwrap_or(Scope::FIRST);
    }
    if first.scope == second.scope && first.file == second.file && first.line == second.line {
        return first;
    }
    Location { scope: scopes[0], ..first.without_line() }
}

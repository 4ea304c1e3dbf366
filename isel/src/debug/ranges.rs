//! Joins the views of the finished code into the table of lines and the ranges of variables.

use legato_emit::{CodeInfo, Point, RangeEnd, VariableRange};
use legato_mir::debug::FunctionInfo;
use legato_mir::{Id, IdVec, List};

use super::{Shown, View, Views};
use crate::machine::MachineFunction;
use crate::{RegisterSet, Target};

/// Fills in all of `out` but for the offsets of its points.
pub(crate) fn describe_code<T: Target>(
    info: &FunctionInfo,
    machine: &MachineFunction<T>,
    out: &mut CodeInfo,
) {
    let views = &machine.views;
    out.scopes.clone_from(&info.scopes);
    out.variables.clone_from(&info.variables);
    out.operations.clone_from(&views.operations);
    let mut homes = views.homes.clone();
    homes.sort_by_key(|home| (home.variable, home.start));
    for pieces in homes.chunk_by(|first, second| first.variable == second.variable) {
        let pieces = List::new(&mut out.pieces, pieces.iter().copied());
        out.ranges.push(VariableRange { start: None, end: RangeEnd::FunctionEnd, pieces });
    }

    let mut ranges = Ranges {
        views,
        out,
        starts: IdVec::filled(info.variables.len(), None),
        open: List::EMPTY,
        overwritten: RegisterSet::EMPTY,
    };
    let mut point = Point::FIRST;
    for &block in &machine.layout {
        let code = machine.code_of(block);
        for index in 0..code.len() {
            let view = code[index..].iter().find_map(|&op| views.of(op)).unwrap_or_default();
            ranges.visit(point, view);
            point = Point::new(point.index() + 1);
        }
    }
    ranges.switch_to(List::EMPTY, None);
    // The ranges of each variable stay in the order of the code.
    out.ranges.sort_by_cached_key(|range| out.pieces[range.pieces.range().start].variable);
}

struct Ranges<'a> {
    views: &'a Views,
    out: &'a mut CodeInfo,
    /// Where the open range of each variable starts.
    starts: IdVec<legato_mir::debug::Variable, Option<Point>>,
    /// What the latest op shows, and what it overwrites.
    open: List<Shown>,
    overwritten: RegisterSet,
}

impl Ranges<'_> {
    fn visit(&mut self, point: Point, view: View) {
        if let Some(source) = view.source
            && self.out.lines.last().is_none_or(|&(_, last)| last != source)
        {
            self.out.lines.push((point, source));
        }
        if view.shown != self.open || self.is_overwritten(&self.views.shown[self.open.range()]) {
            self.switch_to(view.shown, Some(point));
        }
        self.overwritten = view.written;
    }

    fn is_overwritten(&self, pieces: &[Shown]) -> bool {
        !self.overwritten.is_empty()
            && pieces.iter().any(|it| !(it.registers & self.overwritten).is_empty())
    }

    /// Ends the ranges of the variables that change at `point`, or at the end of the function.
    fn switch_to(&mut self, next: List<Shown>, point: Option<Point>) {
        let same_variable =
            |first: &Shown, second: &Shown| first.piece.variable == second.piece.variable;
        let pool = &self.views.shown;
        let mut new = pool[next.range()].chunk_by(same_variable).peekable();
        // The first view holds for the prologue too.
        let start = point.filter(|&point| point != Point::FIRST);
        for old in pool[self.open.range()].chunk_by(same_variable) {
            let variable = old[0].piece.variable;
            while let Some(earlier) = new.next_if(|it| it[0].piece.variable < variable) {
                self.starts[earlier[0].piece.variable] = start;
            }
            let is_overwritten = self.is_overwritten(old);
            if !is_overwritten && new.next_if_eq(&old).is_some() {
                continue;
            }
            let end = match point {
                _ if is_overwritten => {
                    let next = point.map_or(self.out.offsets.len(), Point::index);
                    RangeEnd::FirstByteOf(Point::new(next - 1))
                }
                Some(point) => RangeEnd::Before(point),
                None => RangeEnd::FunctionEnd,
            };
            let pieces = List::new(&mut self.out.pieces, old.iter().map(|shown| shown.piece));
            self.out.ranges.push(VariableRange { start: self.starts[variable], end, pieces });
        }
        for later in new {
            self.starts[later[0].piece.variable] = start;
        }
        self.open = next;
    }
}

//! Joins the views of the finished code into the table of lines and the ranges of variables.

use legato_emit::{CodeInfo, PlacedPiece, Point, RangeEnd, VariableRange};
use legato_mir::debug::{FunctionInfo, Variable};
use legato_mir::{Id, IdVec, List};

use super::{ShownId, View, Views};
use crate::machine::{Kind, MachineFunction};
use crate::{RegisterSet, Target};

/// Ranges can be quadratic in the size of a function. Once they have so many pieces, and so many more for
/// each op, the rest of the code shows nothing.
const MIN_PIECES: usize = 1 << 18;
const PIECES_PER_OP: usize = 8;
/// Past so many pairs of a home and a return for each op, the homes are shown in the other epilogues too.
const HOME_RANGES_PER_OP: usize = 4;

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
    out.lines.reserve(out.offsets.len());
    out.ranges.reserve(views.shown.len() * 2);
    out.pieces.reserve(views.shown.len() * 2);
    let mut ranges = Ranges {
        views,
        out,
        starts: IdVec::filled(info.variables.len(), None),
        open: List::EMPTY,
        overwritten: RegisterSet::EMPTY,
        max_pieces: MIN_PIECES + PIECES_PER_OP * machine.code.len(),
    };
    let mut point = 0;
    let mut returns = Vec::new();
    for &block in &machine.layout {
        let code = machine.code_of(block);
        for index in 0..code.len() {
            let view = code[index..].iter().find_map(|&op| views.of(op)).unwrap_or_default();
            ranges.visit(Point::new(point), &view);
            if views.hides_released_homes
                && matches!(machine.ops[code[index]].kind, Kind::Return(_))
            {
                returns.push(Point::new(point));
            }
            point += 1;
        }
    }
    ranges.switch_to(List::EMPTY, None);
    add_homes(&views.homes, &returns, out);
    // The ranges of each variable stay in the order of the code.
    out.ranges.sort_by_key(|range| range.variable);
    // These are kept until the whole module is written.
    out.lines.shrink_to_fit();
    out.ranges.shrink_to_fit();
    out.pieces.shrink_to_fit();
}

/// Adds the variables that stay in one place, which they lose in the epilogue of each of the `returns`.
fn add_homes(homes: &[PlacedPiece], returns: &[Point], out: &mut CodeInfo) {
    let mut homes = homes.to_vec();
    homes.sort_by_key(|home| (home.variable, home.start));
    for pieces in homes.chunk_by(|first, second| first.variable == second.variable) {
        let variable = pieces[0].variable;
        let pieces = List::new(&mut out.pieces, pieces.iter().copied());
        let mut start = None;
        for &point in returns.iter().take(HOME_RANGES_PER_OP * out.offsets.len() / homes.len()) {
            out.ranges.push(VariableRange {
                variable,
                start,
                end: RangeEnd::FirstByteOf(point),
                pieces,
            });
            start = Some(Point::new(point.index() + 1));
        }
        if start.is_none_or(|start| start.index() < out.offsets.len()) {
            out.ranges.push(VariableRange { variable, start, end: RangeEnd::FunctionEnd, pieces });
        }
    }
}

struct Ranges<'a> {
    views: &'a Views,
    out: &'a mut CodeInfo,
    /// Where the open range of each variable starts.
    starts: IdVec<Variable, Option<Point>>,
    /// What the latest op shows, and which registers of that it overwrites.
    open: List<ShownId>,
    overwritten: RegisterSet,
    max_pieces: usize,
}

impl Ranges<'_> {
    #[inline]
    fn visit(&mut self, point: Point, view: &View) {
        if let Some(source) = view.source
            && self.out.lines.last().is_none_or(|&(_, last)| last != source)
        {
            self.out.lines.push((point, source));
        }
        if view.shown != self.open || !self.overwritten.is_empty() {
            let has_room = self.out.pieces.len() < self.max_pieces;
            self.switch_to(if has_room { view.shown } else { List::EMPTY }, Some(point));
        }
        self.overwritten = view.written & view.read;
    }

    /// Ends the ranges of the variables that change at `point`, or at the end of the function.
    fn switch_to(&mut self, next: List<ShownId>, point: Option<Point>) {
        let Views { members, shown, .. } = self.views;
        let variable_of = |id: ShownId| shown[id].piece.variable;
        let overwritten = self.overwritten;
        let is_overwritten = |&id: &ShownId| !(shown[id].registers & overwritten).is_empty();
        let old = &members[std::mem::replace(&mut self.open, next).range()];
        let new = &members[next.range()];
        let [mut old, mut new] = differing_parts(old, new, is_overwritten, variable_of);
        while let Some(variable) =
            [old, new].into_iter().filter_map(|it| it.first().copied().map(variable_of)).min()
        {
            let [before, after] = [&mut old, &mut new].map(|list| {
                let count = list.iter().take_while(|&&id| variable_of(id) == variable).count();
                let (own, rest) = list.split_at(count);
                *list = rest;
                own
            });
            let is_overwritten = before.iter().any(is_overwritten);
            if before == after && !is_overwritten {
                continue;
            }
            if !before.is_empty() {
                self.close(variable, before, point, is_overwritten);
            }
            // The first view holds for the prologue too.
            self.starts[variable] = point.filter(|&point| point != Point::FIRST);
        }
    }

    fn close(
        &mut self,
        variable: Variable,
        pieces: &[ShownId],
        point: Option<Point>,
        is_overwritten: bool,
    ) {
        let end = match point {
            _ if is_overwritten => {
                let next = point.map_or(self.out.offsets.len(), Point::index);
                RangeEnd::FirstByteOf(Point::new(next - 1))
            }
            Some(point) => RangeEnd::Before(point),
            None => RangeEnd::FunctionEnd,
        };
        let pieces =
            List::new(&mut self.out.pieces, pieces.iter().map(|&id| self.views.shown[id].piece));
        self.out.ranges.push(VariableRange { variable, start: self.starts[variable], end, pieces });
    }
}

/// Two lists without the variables at their starts and ends that stay as they are.
#[inline]
fn differing_parts<'a>(
    old: &'a [ShownId],
    new: &'a [ShownId],
    is_overwritten: impl Fn(&ShownId) -> bool,
    variable_of: impl Fn(ShownId) -> Variable,
) -> [&'a [ShownId]; 2] {
    let stays = |&(old, new): &(&ShownId, &ShownId)| old == new && !is_overwritten(old);
    let splits_variable = |list: &[ShownId], at: usize| {
        0 < at && at < list.len() && variable_of(list[at - 1]) == variable_of(list[at])
    };
    let mut head = old.iter().zip(new).take_while(stays).count();
    while splits_variable(old, head) || splits_variable(new, head) {
        head -= 1;
    }
    let [old, new] = [&old[head..], &new[head..]];
    let mut tail = old.iter().rev().zip(new.iter().rev()).take_while(stays).count();
    while splits_variable(old, old.len() - tail) || splits_variable(new, new.len() - tail) {
        tail -= 1;
    }
    [&old[..old.len() - tail], &new[..new.len() - tail]]
}

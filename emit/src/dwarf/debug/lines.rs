//! Which line of the source each part of a function comes from.

use legato_mir::debug::{Location, ModuleInfo, Scope, ScopeInfo};
use legato_mir::{Id, Symbol};

use super::{DebugWriter, address};
use crate::Code;

/// The code from `start` up to `end` comes from `location`.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub start: u32,
    pub end: u32,
    pub location: Location,
}

/// A row of the table of lines. It holds up to the next.
pub(crate) struct Row {
    pub offset: u32,
    pub location: Location,
    pub is_statement: bool,
    pub ends_prologue: bool,
}

/// Where the function is declared, if it has debug information.
fn header(info: &ModuleInfo, code: &Code) -> Option<Location> {
    let &ScopeInfo::Function(routine) = code.debug.scopes.first()? else { return None };
    let routine = &info.routines[routine];
    Some(Location { file: routine.file, line: routine.line, column: 0, scope: Scope::new(0) })
}

/// They cover all of the function's code, if it has debug information.
pub(super) fn runs(info: &ModuleInfo, code: &Code) -> Vec<Run> {
    let Some(header) = header(info, code) else { return Vec::new() };
    let starts = [(0, header)].into_iter().chain(code.debug.placed_lines());
    let ends = code.debug.placed_lines().map(|(end, _)| end).chain([code.bytes.len() as u32]);
    let runs = starts.zip(ends).map(|((start, location), end)| Run { start, end, location });
    runs.filter(|run| run.start < run.end).collect()
}

pub(crate) fn line_rows(info: &ModuleInfo, code: &Code) -> Vec<Row> {
    rows(info, code, &runs(info, code)).collect()
}

fn rows(info: &ModuleInfo, code: &Code, runs: &[Run]) -> impl Iterator<Item = Row> {
    let first_line = header(info, code).map_or(0, |header| header.line);
    let body = runs.iter().position(|run| ![0, first_line].contains(&run.location.line));
    // A function of one line has its body where the columns start to differ.
    let body = body.unwrap_or(runs.len().clamp(1, 3) - 1);
    let mut previous = None;
    runs.iter().enumerate().map(move |(index, &Run { start, location, .. })| {
        let line = Some((location.file, location.line));
        let starts_line = location.line != 0 && previous != line;
        if location.line != 0 {
            previous = line;
        }
        let ends_prologue = index == body;
        Row { offset: start, location, is_statement: starts_line || ends_prologue, ends_prologue }
    })
}

impl DebugWriter<'_> {
    pub(super) fn add_lines(&mut self, symbol: Symbol, code: &Code, runs: &[Run]) {
        let lines = &mut self.dwarf.unit.line_program;
        lines.begin_sequence(Some(address(symbol, 0)));
        for Row { offset, location, is_statement, ends_prologue } in rows(self.info, code, runs) {
            let row = lines.row();
            row.address_offset = offset.into();
            row.file = self.files[location.file];
            row.line = location.line.into();
            row.column = location.column.into();
            row.is_statement = is_statement;
            row.prologue_end = ends_prologue;
            lines.generate_row();
        }
        lines.end_sequence(code.bytes.len() as u64);
    }
}

//! The line table of a function, and the entries of its scopes and variables.

use gimli::write::{AttributeValue, Expression, Range, UnitEntryId};
use legato_mir::debug::{File, Location, Routine, Scope, ScopeInfo, Variable};
use legato_mir::{Align, Id, IdVec, Symbol};

use super::{DebugWriter, address};
use crate::Code;

/// Scopes that nest deeper count as their parents, which bounds the recursion of DWARF's readers.
const MAX_DEPTH: u32 = 200;

/// The code from `start` up to `end` comes from `location`.
#[derive(Clone, Copy)]
struct Run {
    start: u32,
    end: u32,
    location: Location,
}

impl DebugWriter<'_> {
    pub fn add_function(&mut self, symbol: Symbol, code: &Code) {
        let Some(&ScopeInfo::Function(routine)) = code.debug.scopes.first() else { return };
        let (info, size) = (&self.info.routines[routine], code.bytes.len() as u32);
        let header = Location { file: info.file, line: info.line, column: 0, scope: Scope::new(0) };
        let starts: Vec<_> =
            [(0, header)].into_iter().chain(code.debug.lines.iter().copied()).collect();
        let ends = starts[1..].iter().map(|&(end, _)| end).chain([size]);
        let runs =
            starts.iter().zip(ends).map(|(&(start, location), end)| Run { start, end, location });
        let runs: Vec<Run> = runs.filter(|run| run.start < run.end).collect();
        self.add_lines(symbol, &runs, header, size);
        self.ranges.push(Range::StartLength { begin: address(symbol, 0), length: size.into() });

        let entries = self.add_scopes(symbol, code, &runs);
        let mut variables: Vec<_> = code.debug.variables.iter().collect();
        variables.sort_by_key(|(variable, _)| variable.parameter.unwrap_or(u32::MAX));
        for (variable, offset) in variables {
            if let Some(scope) = entries[variable.declared.scope] {
                self.add_variable(scope, variable, *offset);
            }
        }
    }

    fn add_lines(&mut self, symbol: Symbol, runs: &[Run], header: Location, size: u32) {
        let lines = &mut self.dwarf.unit.line_program;
        lines.begin_sequence(Some(address(symbol, 0)));
        let body = runs.iter().position(|run| ![0, header.line].contains(&run.location.line));
        let mut previous = None;
        for (index, &Run { start, location, .. }) in runs.iter().enumerate() {
            let row = lines.row();
            row.address_offset = start.into();
            (row.file, row.line, row.column) =
                (self.files[location.file], location.line.into(), location.column.into());
            let line = Some((location.file, location.line));
            row.is_statement = location.line != 0 && std::mem::replace(&mut previous, line) != line;
            // A function of one line has its body where the columns start to differ.
            row.prologue_end = index == body.unwrap_or(runs.len().min(3) - 1);
            row.is_statement |= row.prologue_end;
            lines.generate_row();
        }
        lines.end_sequence(size.into());
    }

    /// The entry of each scope that has code.
    fn add_scopes(
        &mut self,
        symbol: Symbol,
        code: &Code,
        runs: &[Run],
    ) -> IdVec<Scope, Option<UnitEntryId>> {
        let scopes = &code.debug.scopes;
        let mut shown: IdVec<Scope, (Scope, u32)> = IdVec::default();
        for (scope, info) in scopes.enumerate() {
            shown.push(match info.parent().map(|parent| shown[parent]) {
                Some(deepest @ (_, MAX_DEPTH)) => deepest,
                above => (scope, above.map_or(0, |(_, depth)| depth + 1)),
            });
        }
        let mut spans: IdVec<Scope, Vec<(u32, u32)>> = IdVec::filled(scopes.len(), Vec::new());
        for run in runs {
            for scope in std::iter::successors(Some(shown[run.location.scope].0), |&scope| {
                scopes[scope].parent()
            }) {
                match spans[scope].last_mut() {
                    Some((_, end)) if *end == run.start => *end = run.end,
                    _ => spans[scope].push((run.start, run.end)),
                }
            }
        }
        let mut entries: IdVec<Scope, Option<UnitEntryId>> = IdVec::default();
        for (scope, &info) in scopes.enumerate() {
            let entry = (!spans[scope].is_empty()).then(|| {
                let parent = info.parent().and_then(|parent| entries[parent]);
                let entry = self.add_scope(parent.unwrap_or(self.dwarf.unit.root()), info, symbol);
                let range = |&(start, end): &(u32, u32)| Range::StartLength {
                    begin: address(symbol, start),
                    length: (end - start).into(),
                };
                self.set_ranges(entry, spans[scope].iter().map(range).collect());
                entry
            });
            let stand_in = Some(shown[scope].0).filter(|&other| other != scope);
            entries.push(stand_in.map_or(entry, |other| entries[other]));
        }
        entries
    }

    fn add_scope(&mut self, parent: UnitEntryId, info: ScopeInfo, symbol: Symbol) -> UnitEntryId {
        match info {
            ScopeInfo::Block { .. } => self.add(parent, gimli::DW_TAG_lexical_block, ""),
            ScopeInfo::Function(routine) => {
                let (entry, mut top) = (self.add_routine(routine), Expression::new());
                top.op(gimli::DW_OP_call_frame_cfa);
                self.set(entry, gimli::DW_AT_frame_base, AttributeValue::Exprloc(top));
                self.set_linkage(entry, symbol);
                entry
            }
            ScopeInfo::Inlined { routine, call } => {
                let (origin, entry) =
                    (self.origin(routine), self.add(parent, gimli::DW_TAG_inlined_subroutine, ""));
                self.set(entry, gimli::DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
                self.set(
                    entry,
                    gimli::DW_AT_call_file,
                    AttributeValue::FileIndex(Some(self.files[call.file])),
                );
                self.set_number(entry, gimli::DW_AT_call_line, call.line);
                self.set_number(entry, gimli::DW_AT_call_column, call.column);
                entry
            }
        }
    }

    fn origin(&mut self, routine: Routine) -> UnitEntryId {
        self.origins[routine].unwrap_or_else(|| {
            let entry = self.add_routine(routine);
            self.set(entry, gimli::DW_AT_inline, AttributeValue::Inline(gimli::DW_INL_inlined));
            *self.origins[routine].insert(entry)
        })
    }

    fn add_routine(&mut self, routine: Routine) -> UnitEntryId {
        let info = &self.info.routines[routine];
        let entry = self.add(self.dwarf.unit.root(), gimli::DW_TAG_subprogram, &info.name);
        self.set_text(entry, gimli::DW_AT_linkage_name, info.linkage_name.as_deref().unwrap_or(""));
        self.set(entry, gimli::DW_AT_prototyped, AttributeValue::FlagPresent);
        self.set_declaration(entry, info.file, info.line);
        self.set_type(entry, info.result);
        entry
    }

    fn set_declaration(&mut self, entry: UnitEntryId, file: File, line: u32) {
        self.set(entry, gimli::DW_AT_decl_file, AttributeValue::FileIndex(Some(self.files[file])));
        self.set_number(entry, gimli::DW_AT_decl_line, line);
    }

    fn add_variable(&mut self, scope: UnitEntryId, variable: &Variable, offset: Option<i32>) {
        let tag = if variable.parameter.is_some() {
            gimli::DW_TAG_formal_parameter
        } else {
            gimli::DW_TAG_variable
        };
        let entry = self.add(scope, tag, &variable.name);
        self.set_declaration(entry, variable.declared.file, variable.declared.line);
        self.set_type(entry, Some(variable.ty));
        let Some(offset) = offset else { return };
        let mut place = Expression::new();
        place.op_fbreg(offset.into());
        if variable.align > Align::STACK {
            place.op_plus_uconst(variable.align.bytes() - 1);
            place.op_consts(-(variable.align.bytes() as i64));
            place.op(gimli::DW_OP_and);
        }
        if variable.is_indirect {
            place.op_deref();
        }
        self.set(entry, gimli::DW_AT_location, AttributeValue::Exprloc(place));
    }
}

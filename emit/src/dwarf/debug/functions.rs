//! The entries of a function and of its scopes.

use gimli::write::{AttributeValue, Expression, UnitEntryId};
use legato_mir::debug::{File, Routine, Scope, ScopeInfo};
use legato_mir::{IdVec, Symbol};

use super::DebugWriter;
use super::lines::{Run, runs};
use crate::Code;

/// Scopes that nest deeper count as their parents, which bounds the recursion of DWARF's readers.
const MAX_DEPTH: u32 = 200;

impl DebugWriter<'_> {
    pub fn add_function(&mut self, symbol: Symbol, code: &Code) {
        let runs = runs(self.info, code);
        if runs.is_empty() {
            return;
        }
        self.add_lines(symbol, code, &runs);
        self.ranges.push(self.range(symbol, 0, code.bytes.len() as u32));

        let entries = self.add_scopes(symbol, code, &runs);
        self.add_variables(symbol, code, &entries);
    }

    /// The entry of each scope that has code.
    fn add_scopes(
        &mut self,
        symbol: Symbol,
        code: &Code,
        runs: &[Run],
    ) -> IdVec<Scope, Option<UnitEntryId>> {
        let scopes = &code.debug.scopes;
        let shown = shown_scopes(scopes);
        let mut spans: IdVec<Scope, Vec<(u32, u32)>> = IdVec::filled(scopes.len(), Vec::new());
        for run in runs {
            let innermost = shown[run.location.scope];
            for scope in std::iter::successors(Some(innermost), |&scope| scopes[scope].parent()) {
                match spans[scope].last_mut() {
                    Some((_, end)) if *end == run.start => *end = run.end,
                    _ => spans[scope].push((run.start, run.end)),
                }
            }
        }
        let mut entries: IdVec<Scope, Option<UnitEntryId>> = IdVec::default();
        for (scope, &info) in scopes.enumerate() {
            if shown[scope] != scope {
                entries.push(entries[shown[scope]]);
            } else if spans[scope].is_empty() {
                entries.push(None);
            } else {
                let parent = info.parent().and_then(|parent| entries[parent]);
                let entry = self.add_scope(parent.unwrap_or(self.dwarf.unit.root()), info, symbol);
                let ranges =
                    spans[scope].iter().map(|&(start, end)| self.range(symbol, start, end));
                self.set_ranges(entry, ranges.collect());
                entries.push(Some(entry));
            }
        }
        entries
    }

    fn add_scope(&mut self, parent: UnitEntryId, info: ScopeInfo, symbol: Symbol) -> UnitEntryId {
        match info {
            ScopeInfo::Block { .. } => self.add(parent, gimli::DW_TAG_lexical_block, ""),
            ScopeInfo::Function(routine) => {
                let entry = self.add_routine(routine);
                let mut top = Expression::new();
                top.op(gimli::DW_OP_call_frame_cfa);
                self.set(entry, gimli::DW_AT_frame_base, AttributeValue::Exprloc(top));
                self.set_linkage(entry, symbol);
                entry
            }
            ScopeInfo::Inlined { routine, call } => {
                let origin = self.origin(routine);
                let entry = self.add(parent, gimli::DW_TAG_inlined_subroutine, "");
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

    /// The abstract entry that the inlined copies of `routine` refer to.
    fn origin(&mut self, routine: Routine) -> UnitEntryId {
        if let Some(entry) = self.origins[routine] {
            return entry;
        }
        let entry = self.add_routine(routine);
        self.set(entry, gimli::DW_AT_inline, AttributeValue::Inline(gimli::DW_INL_inlined));
        self.origins[routine] = Some(entry);
        entry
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

    pub(super) fn set_declaration(&mut self, entry: UnitEntryId, file: File, line: u32) {
        self.set(entry, gimli::DW_AT_decl_file, AttributeValue::FileIndex(Some(self.files[file])));
        self.set_number(entry, gimli::DW_AT_decl_line, line);
    }
}

/// For each scope, itself, or its ancestor at [`MAX_DEPTH`] if it lies deeper.
fn shown_scopes(scopes: &IdVec<Scope, ScopeInfo>) -> IdVec<Scope, Scope> {
    let mut shown = IdVec::default();
    let mut depths: IdVec<Scope, u32> = IdVec::default();
    for (scope, info) in scopes.enumerate() {
        let depth = info.parent().map_or(0, |parent| depths[parent] + 1);
        depths.push(depth);
        shown.push(match info.parent() {
            Some(parent) if depth > MAX_DEPTH => shown[parent],
            _ => scope,
        });
    }
    shown
}

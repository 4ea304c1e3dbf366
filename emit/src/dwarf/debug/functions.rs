//! The entries of a function and of its scopes.

use std::ops::Range;

use gimli::write::{AttributeValue, Expression, UnitEntryId};
use legato_mir::debug::{Routine, Scope, ScopeInfo};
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
        if let ScopeInfo::Function(routine) = code.debug.scopes[Scope::FIRST]
            && let Some(entry) = entries[Scope::FIRST]
        {
            self.complete_parameters(entry, routine);
        }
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
        let spans = Spans::new(scopes, &shown, runs);
        let mut entries: IdVec<Scope, Option<UnitEntryId>> = IdVec::default();
        for (scope, &info) in scopes.enumerate() {
            if shown[scope] != scope {
                entries.push(entries[shown[scope]]);
            } else if spans.of(scope).is_empty() {
                entries.push(None);
            } else {
                let parent = info.parent().and_then(|parent| entries[parent]);
                let entry = self.add_scope(parent.unwrap_or(self.dwarf.unit.root()), info, symbol);
                let ranges =
                    spans.of(scope).iter().map(|span| self.range(symbol, span.start, span.end));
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
                self.routines[routine].copies += 1;
                let entry = self.add_routine(routine, false);
                let mut top = Expression::new();
                top.op(gimli::DW_OP_call_frame_cfa);
                self.set(entry, gimli::DW_AT_frame_base, AttributeValue::Exprloc(top));
                if !self.module.symbols[symbol].linkage.is_local() {
                    self.set(entry, gimli::DW_AT_external, AttributeValue::FlagPresent);
                }
                entry
            }
            ScopeInfo::Inlined { routine, call } => {
                let origin = self.origin(routine);
                let entry = self.add(parent, gimli::DW_TAG_inlined_subroutine, "");
                self.reserve_attributes(entry);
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
        if let Some(entry) = self.routines[routine].origin {
            return entry;
        }
        let entry = self.add_routine(routine, true);
        self.set(entry, gimli::DW_AT_inline, AttributeValue::Inline(gimli::DW_INL_inlined));
        self.routines[routine].origin = Some(entry);
        entry
    }
}

/// The stretches of code that each scope covers, with the scopes within it.
struct Spans {
    /// Sorted by scope, and then by offset.
    all: Vec<Range<u32>>,
    /// Which of them each scope has.
    indices: IdVec<Scope, Range<usize>>,
}

impl Spans {
    fn new(scopes: &IdVec<Scope, ScopeInfo>, shown: &IdVec<Scope, Scope>, runs: &[Run]) -> Spans {
        let mut found = Vec::with_capacity(2 * scopes.len());
        // Where the span of each scope that is open has started.
        let mut starts = IdVec::filled(scopes.len(), 0);
        let mut current = None;
        let changes = runs.iter().map(|run| (run.start, Some(shown[run.location.scope])));
        for (offset, next) in changes.chain(runs.last().map(|run| (run.end, None))) {
            // A scope comes after its parent, so the later of two is no ancestor of the other.
            let mut left = std::mem::replace(&mut current, next);
            let mut entered = next;
            while let Some(scope) = left.max(entered).filter(|_| left != entered) {
                if left > entered {
                    found.push((scope, starts[scope]..offset));
                    left = scopes[scope].parent();
                } else {
                    starts[scope] = offset;
                    entered = scopes[scope].parent();
                }
            }
        }
        Spans::sorted(found, scopes.len())
    }

    /// A counting sort.
    fn sorted(found: Vec<(Scope, Range<u32>)>, scope_count: usize) -> Spans {
        let mut indices = IdVec::filled(scope_count, 0..0);
        for &(scope, _) in &found {
            indices[scope].end += 1;
        }
        let mut start = 0;
        for range in indices.iter_mut() {
            let count = range.end;
            *range = start..start;
            start += count;
        }
        let mut all = vec![0..0; found.len()];
        for (scope, span) in found {
            all[indices[scope].end] = span;
            indices[scope].end += 1;
        }
        Spans { all, indices }
    }

    fn of(&self, scope: Scope) -> &[Range<u32>] {
        &self.all[self.indices[scope].clone()]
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

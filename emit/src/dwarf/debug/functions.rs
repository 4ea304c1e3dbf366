//! The entries of a function and of its scopes.

use std::ops::Range;

use gimli::write::{self, AttributeValue, Expression, UnitEntryId};
use legato_mir::debug::{Routine, Scope, ScopeInfo};
use legato_mir::{IdVec, Symbol};

use super::lines::{Run, runs};
use super::{DebugWriter, address};
use crate::{Code, CodeInfo};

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
        let shown = shown_scopes(&code.debug);
        let spans = Spans::new(scopes, &shown, runs);
        let mut entries: IdVec<Scope, Option<UnitEntryId>> = IdVec::with_capacity(scopes.len());
        for (scope, &info) in scopes.enumerate() {
            if shown[scope] != scope {
                entries.push(entries[shown[scope]]);
            } else if spans.of(scope).is_empty() {
                entries.push(None);
            } else {
                let parent = info.parent().and_then(|parent| entries[parent]);
                let entry = self.add_scope(parent.unwrap_or(self.dwarf.unit.root()), info, symbol);
                self.set_spans(entry, symbol, spans.of(scope));
                entries.push(Some(entry));
            }
        }
        entries
    }

    /// Says that `entry` covers these stretches of the code of `function`.
    fn set_spans(&mut self, entry: UnitEntryId, function: Symbol, spans: &[Range<u32>]) {
        if let [only] = spans {
            return self.set_range(entry, self.range(function, only.start, only.end));
        }
        let mut list = Vec::with_capacity(1 + spans.len());
        if self.version() >= 5 && !self.is_for_assembler {
            // This way, the whole list needs one relocation.
            list.push(write::Range::BaseAddress { address: address(function, 0) });
            list.extend(spans.iter().map(|span| write::Range::OffsetPair {
                begin: span.start.into(),
                end: span.end.into(),
            }));
        } else {
            list.extend(spans.iter().map(|span| self.range(function, span.start, span.end)));
        }
        self.set_range_list(entry, list);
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
    pub(super) fn origin(&mut self, routine: Routine) -> UnitEntryId {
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

/// For each scope, itself if it gets an entry, and else the nearest ancestor that does. A block
/// without variables gets none, nor does a scope that lies deeper than [`MAX_DEPTH`].
fn shown_scopes(info: &CodeInfo) -> IdVec<Scope, Scope> {
    let count = info.scopes.len();
    let mut has_variables = IdVec::filled(count, false);
    for variable in info.variables.iter() {
        has_variables[variable.scope] = true;
    }
    let mut shown = IdVec::with_capacity(count);
    let mut depths = IdVec::filled(count, 0);
    for (scope, info) in info.scopes.enumerate() {
        let is_needed = has_variables[scope] || !matches!(info, ScopeInfo::Block { .. });
        let parent = info.parent().map(|parent| shown[parent]);
        shown.push(match parent {
            Some(parent) if !is_needed || depths[parent] == MAX_DEPTH => parent,
            _ => scope,
        });
        depths[scope] = parent.map_or(0, |parent| depths[parent] + 1);
    }
    shown
}

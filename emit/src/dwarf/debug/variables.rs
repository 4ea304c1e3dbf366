//! The entries of a function's variables, and the lists of where they are.

use std::ops::Range;

use gimli::write::{self, AttributeValue, UnitEntryId};
use legato_mir::debug::{Local, LocalInfo, Routine, Scope, ScopeInfo};
use legato_mir::{Id, IdVec, Symbol};

use super::DebugWriter;
use super::expression::Expression;
use super::places::Places;
use crate::{Code, PlacedPiece, RangeEnd, VariableRange};

impl DebugWriter<'_> {
    /// `entries` has the entry of each scope that has code.
    pub(super) fn add_variables(
        &mut self,
        function: Symbol,
        code: &Code,
        entries: &IdVec<Scope, Option<UnitEntryId>>,
    ) {
        let info = &code.debug;
        let mut rest = info.ranges.as_slice();
        let mut variables = Vec::with_capacity(info.variables.len());
        for (id, &variable) in info.variables.enumerate() {
            let is_own = |range: &&VariableRange| range.variable == id;
            let (ranges, later) = rest.split_at(rest.iter().take_while(is_own).count());
            rest = later;
            variables.extend(entries[variable.scope].map(|scope| (variable, scope, ranges)));
        }
        variables.sort_by_key(|(it, ..)| self.info.locals[it.local].parameter.unwrap_or(u32::MAX));
        let mut spans = Vec::new();
        let mut place = Expression::default();
        for (variable, scope, ranges) in variables {
            let entry = match info.scopes[variable.scope] {
                ScopeInfo::Inlined { routine, .. } => self.add_copy(scope, routine, variable.local),
                _ => self.add_variable(scope, variable.local),
            };
            self.note_variable(variable.local, entry);
            if !ranges.is_empty() {
                let size = self.info.size_of(self.info.locals[variable.local].ty);
                let places = Places { module: self.module, isa: self.isa, info, size };
                self.find_spans(code, ranges, &mut spans);
                let is_everywhere =
                    matches!(&spans[..], [(only, _)] if only.len() == code.bytes.len());
                for (span, pieces) in spans.drain(..) {
                    if places.describe(pieces, &mut place).is_none() {
                        continue;
                    }
                    if is_everywhere && place.addresses.is_empty() {
                        let place = write::Expression::raw(place.bytes.clone());
                        self.set(entry, gimli::DW_AT_location, AttributeValue::Exprloc(place));
                    } else {
                        self.location_lists.add(function, span, &place);
                    }
                }
                if let Some(list) = self.location_lists.close() {
                    self.set(entry, gimli::DW_AT_location, list);
                }
            }
        }
    }

    /// Adds an entry that refers to that of `local` in the abstract entry of an inlined `routine`.
    ///
    /// Variables in blocks have none. Abstract entries have no blocks, and gdb would show them in all of
    /// the routine.
    fn add_copy(&mut self, scope: UnitEntryId, routine: Routine, local: Local) -> UnitEntryId {
        let origin = self.origins[local].unwrap_or_else(|| {
            let routine = self.origin(routine);
            self.add_variable(routine, local)
        });
        self.origins[local] = Some(origin);
        let entry = self.dwarf.unit.add(scope, tag_of(&self.info.locals[local]));
        // The other is its location.
        self.dwarf.unit.get_mut(entry).reserve(2);
        self.set(entry, gimli::DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
        entry
    }

    fn add_variable(&mut self, scope: UnitEntryId, local: Local) -> UnitEntryId {
        let local = &self.info.locals[local];
        let entry = self.add(scope, tag_of(local), &local.name);
        self.set_declaration(entry, local.file, local.line);
        self.set_type(entry, Some(local.ty));
        if local.is_artificial {
            self.set(entry, gimli::DW_AT_artificial, AttributeValue::FlagPresent);
        }
        entry
    }

    /// Gives the offsets of the ranges that have any code, with neighbours joined where they agree.
    fn find_spans<'c>(
        &self,
        code: &'c Code,
        ranges: &[VariableRange],
        spans: &mut Vec<(Range<u32>, &'c [PlacedPiece])>,
    ) {
        let info = &code.debug;
        let length = code.bytes.len() as u32;
        for range in ranges {
            let start = range.start.map_or(0, |point| info.offsets[point]);
            let end = match range.end {
                RangeEnd::Before(point) => info.offsets[point],
                // An assembler has labels only between instructions.
                RangeEnd::FirstByteOf(point) if self.is_for_assembler => info.offsets[point],
                RangeEnd::FirstByteOf(point) => {
                    let next = info.offsets.get(point.index() + 1).copied().unwrap_or(length);
                    next.min(info.offsets[point] + 1)
                }
                RangeEnd::FunctionEnd => length,
            };
            let pieces = &info.pieces[range.pieces.range()];
            match spans.last_mut() {
                _ if start >= end => {}
                Some((last, same)) if last.end == start && *same == pieces => last.end = end,
                _ => spans.push((start..end, pieces)),
            }
        }
    }
}

fn tag_of(local: &LocalInfo) -> gimli::DwTag {
    if local.parameter.is_some() { gimli::DW_TAG_formal_parameter } else { gimli::DW_TAG_variable }
}

//! The entries of a function's variables, and where their values are.

use gimli::write::{AttributeValue, Expression, UnitEntryId};
use legato_mir::debug::{Scope, Variable};
use legato_mir::{Align, IdVec, Symbol};

use super::DebugWriter;
use crate::Code;

impl DebugWriter<'_> {
    /// `entries` has the entry of each scope that has code.
    pub(super) fn add_variables(
        &mut self,
        _: Symbol,
        code: &Code,
        entries: &IdVec<Scope, Option<UnitEntryId>>,
    ) {
        let mut variables: Vec<_> = code.debug.variables.iter().collect();
        variables.sort_by_key(|(it, _)| self.info.locals[it.local].parameter.unwrap_or(u32::MAX));
        for (variable, offset) in variables {
            if let Some(scope) = entries[variable.scope] {
                self.add_variable(scope, variable, *offset);
            }
        }
    }

    fn add_variable(&mut self, scope: UnitEntryId, variable: &Variable, offset: Option<i32>) {
        let local = &self.info.locals[variable.local];
        let tag = if local.parameter.is_some() {
            gimli::DW_TAG_formal_parameter
        } else {
            gimli::DW_TAG_variable
        };
        let entry = self.add(scope, tag, &local.name);
        self.note_variable(variable.local, entry);
        self.set_declaration(entry, local.file, local.line);
        self.set_type(entry, Some(local.ty));
        if local.is_artificial {
            self.set(entry, gimli::DW_AT_artificial, AttributeValue::FlagPresent);
        }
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

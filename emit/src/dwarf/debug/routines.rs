//! What the entry of a function says, apart from its code: its name, its signature and its class.

use gimli::leb128::write::Leb128;
use gimli::write::{AttributeValue, Expression, UnitEntryId};
use legato_mir::debug::{EntityInfo, Flags, Kind, Routine, SourceType};

use super::DebugWriter;

impl DebugWriter<'_> {
    /// Adds an entry for the definition of `routine`: that of its own code, or the abstract one
    /// that inlined copies refer to. Each lists the function's static variables and imports.
    pub(super) fn add_routine(&mut self, routine: Routine, is_abstract: bool) -> UnitEntryId {
        let entity = self.info.routines[routine].entity;
        let info = self.entity(entity);
        // Which entry stands for an enclosing function is not known before all have been added.
        let parent = self.dwarf_parent(info).filter(|&it| !self.entity(it).defines_function());
        let parent = parent.map_or(self.dwarf.unit.root(), |parent| self.entry_of(parent));
        let entry = self.dwarf.unit.add(parent, gimli::DW_TAG_subprogram);
        if !is_abstract || !self.entries.is_placed(entity) {
            self.entries.define(entity, entry);
        }
        self.describe_function(entry, info);
        if is_abstract || self.routines[routine].copies == 1 {
            self.add_parts(entry, entity);
        }
        entry
    }

    /// Completes the parameters of a function's own entry, whose variables have been added.
    pub(super) fn complete_parameters(&mut self, entry: UnitEntryId, routine: Routine) {
        let signature = self.entity(self.info.routines[routine].entity).ty;
        let unit = &self.dwarf.unit;
        let children = unit.get(entry).children();
        let is_parameter = |&child: &_| unit.get(child).tag() == gimli::DW_TAG_formal_parameter;
        if let Some(first) = children.copied().find(is_parameter) {
            self.mark_object_pointer(entry, first, signature);
            self.add_ellipsis(entry, signature);
        } else if self.routines[routine].copies == 1 {
            self.add_parameters(entry, signature);
        }
    }

    pub(super) fn describe_function(&mut self, entry: UnitEntryId, info: &EntityInfo) {
        let result = self.result(info);
        if let Some(declaration) = self.specification(info) {
            self.reserve_attributes(entry);
            self.set_reference(entry, gimli::DW_AT_specification, Some(declaration));
            self.set_differences(entry, info, self.entity(declaration));
            return;
        }
        self.set_common(entry, info, info.flags);
        self.set_type(entry, result);
        if let Some(signature) = info.ty {
            self.set_convention(entry, self.entity(signature).flags);
        }
        if info.flags.has(Flags::VIRTUAL | Flags::PURE_VIRTUAL) {
            self.set_virtuality(entry, info);
        }
    }

    /// Sets what the `definition` of a function says differently from its `declaration`.
    fn set_differences(
        &mut self,
        entry: UnitEntryId,
        definition: &EntityInfo,
        declaration: &EntityInfo,
    ) {
        // A constructor has several symbols.
        if definition.linkage_name != declaration.linkage_name {
            self.set_linkage_name(entry, &definition.linkage_name);
        }
        if definition.declared_at != declaration.declared_at
            && let Some((file, line)) = definition.declared_at
        {
            self.set_declaration(entry, file, line);
        }
        // The declaration may say `auto`. Tables of lines alone have no types at all.
        if self.result(definition) != self.result(declaration) {
            self.set_type(entry, self.result(definition));
        }
        if let Some(signature) = definition.ty {
            self.set_convention(entry, self.entity(signature).flags);
        }
    }

    fn result(&self, function: &EntityInfo) -> Option<SourceType> {
        self.entity(function.ty?).ty
    }

    fn set_virtuality(&mut self, entry: UnitEntryId, info: &EntityInfo) {
        let virtuality = if info.flags.has(Flags::PURE_VIRTUAL) {
            gimli::DW_VIRTUALITY_pure_virtual
        } else {
            gimli::DW_VIRTUALITY_virtual
        };
        self.set(entry, gimli::DW_AT_virtuality, AttributeValue::Virtuality(virtuality));
        if let Kind::Function { slot: Some(slot) } = info.kind {
            // gimli would write a small constant as `DW_OP_lit`, which gdb does not expect here.
            let mut bytes = vec![gimli::DW_OP_constu.0];
            bytes.extend_from_slice(Leb128::unsigned(slot.into()).bytes());
            let place = AttributeValue::Exprloc(Expression::raw(bytes));
            self.set(entry, gimli::DW_AT_vtable_elem_location, place);
        }
        self.set_reference(entry, gimli::DW_AT_containing_type, info.related);
    }

    /// Adds an entry without a name for each parameter of a `signature`.
    pub(super) fn add_parameters(&mut self, entry: UnitEntryId, signature: Option<SourceType>) {
        let types = signature.map_or(&[][..], |signature| &self.entity(signature).parts);
        let is_function = self.dwarf.unit.get(entry).tag() == gimli::DW_TAG_subprogram;
        for (index, &ty) in types.iter().enumerate() {
            let parameter = self.dwarf.unit.add(entry, gimli::DW_TAG_formal_parameter);
            self.set_type(parameter, Some(ty));
            if self.entity(ty).flags.has(Flags::ARTIFICIAL) {
                self.set(parameter, gimli::DW_AT_artificial, AttributeValue::FlagPresent);
            }
            if index == 0 && is_function {
                self.mark_object_pointer(entry, parameter, signature);
            }
        }
        self.add_ellipsis(entry, signature);
    }

    /// Says that the `first` parameter of a function is `this`, if it is.
    fn mark_object_pointer(
        &mut self,
        function: UnitEntryId,
        first: UnitEntryId,
        signature: Option<SourceType>,
    ) {
        let ty = signature.and_then(|signature| self.entity(signature).parts.first());
        let is_this = ty.is_some_and(|&ty| self.entity(ty).flags.has(Flags::ARTIFICIAL));
        if is_this && self.dwarf.unit.get(first).get(gimli::DW_AT_artificial).is_some() {
            self.set(function, gimli::DW_AT_object_pointer, AttributeValue::UnitRef(first));
        }
    }

    fn add_ellipsis(&mut self, entry: UnitEntryId, signature: Option<SourceType>) {
        if signature.is_some_and(|signature| self.entity(signature).flags.has(Flags::VARIADIC)) {
            self.dwarf.unit.add(entry, gimli::DW_TAG_unspecified_parameters);
        }
    }
}

//! The entries of entities: where each goes in the tree, and what all kinds have alike.
//!
//! An entity gets the number of its entry when something first refers to it, and its place and
//! contents when all functions are done. So what nothing leads to is left out, and the order of the
//! entries does not depend on the numbers of the entities.

use gimli::write::{AttributeValue, UnitEntryId};
use gimli::{DwAt, DwTag};
use legato_mir::IdVec;
use legato_mir::debug::{Access, Entity, EntityInfo, Flags, Kind, Modifier};

use super::DebugWriter;

#[derive(Clone, Copy)]
enum State {
    Unused,
    /// Its entry has a number, but is not in the tree.
    Reserved(UnitEntryId),
    Placed(UnitEntryId),
}

pub(super) struct Entries {
    states: IdVec<Entity, State>,
    /// The entities that have been reserved, in that order.
    queue: Vec<Entity>,
}

impl Entries {
    pub fn new(count: usize) -> Entries {
        Entries { states: IdVec::filled(count, State::Unused), queue: Vec::new() }
    }

    /// Makes `entry`, which is in the tree, the one that stands for the definition of a function.
    pub fn define(&mut self, function: Entity, entry: UnitEntryId) {
        // Only malformed metadata has a function as a type, and has reserved it by now.
        if !matches!(self.states[function], State::Reserved(_)) {
            self.states[function] = State::Placed(entry);
        }
    }

    pub fn is_placed(&self, entity: Entity) -> bool {
        matches!(self.states[entity], State::Placed(_))
    }
}

/// The attributes that say no more than that an entity has a flag.
const FLAG_ATTRIBUTES: [(Flags, DwAt); 14] = [
    (Flags::DECLARATION, gimli::DW_AT_declaration),
    (Flags::EXTERNAL, gimli::DW_AT_external),
    (Flags::ARTIFICIAL, gimli::DW_AT_artificial),
    (Flags::TRANSPARENT, gimli::DW_AT_export_symbols),
    (Flags::ENUM_CLASS, gimli::DW_AT_enum_class),
    (Flags::VECTOR, gimli::DW_AT_GNU_vector),
    (Flags::PROTOTYPED, gimli::DW_AT_prototyped),
    (Flags::NO_RETURN, gimli::DW_AT_noreturn),
    (Flags::MAIN, gimli::DW_AT_main_subprogram),
    (Flags::EXPLICIT, gimli::DW_AT_explicit),
    (Flags::DELETED, gimli::DW_AT_deleted),
    (Flags::FOR_LVALUES, gimli::DW_AT_reference),
    (Flags::FOR_RVALUES, gimli::DW_AT_rvalue_reference),
    (Flags::DEFAULTED, gimli::DW_AT_default_value),
];

impl<'a> DebugWriter<'a> {
    pub(super) fn entity(&self, entity: Entity) -> &'a EntityInfo {
        &self.info.entities[entity]
    }

    /// The entry to refer to. It may not be in the tree yet.
    pub(super) fn entry_of(&mut self, entity: Entity) -> UnitEntryId {
        match self.entries.states[entity] {
            State::Reserved(entry) | State::Placed(entry) => entry,
            State::Unused => {
                let entry = self.dwarf.unit.reserve();
                self.entries.states[entity] = State::Reserved(entry);
                self.entries.queue.push(entity);
                entry
            }
        }
    }

    /// Adds the roots, and all that has been referred to.
    pub(super) fn add_entities(&mut self) {
        for &root in &self.info.roots {
            self.entry_of(root);
        }
        let mut next = 0;
        while let Some(&entity) = self.entries.queue.get(next) {
            self.place(entity);
            next += 1;
        }
    }

    /// Puts an entity into the tree, after its ancestors.
    fn place(&mut self, entity: Entity) -> UnitEntryId {
        if let State::Placed(entry) = self.entries.states[entity] {
            return entry;
        }
        let parent = match self.dwarf_parent(self.entity(entity)) {
            Some(parent) => self.place(parent),
            None => self.dwarf.unit.root(),
        };
        // The parent may have had it as a part.
        match self.entries.states[entity] {
            State::Placed(entry) => entry,
            _ => self.add_own_entry(parent, entity),
        }
    }

    /// The definition of something that is declared elsewhere stands at the top level.
    pub(super) fn dwarf_parent(&self, info: &EntityInfo) -> Option<Entity> {
        info.parent.filter(|_| self.specification(info).is_none())
    }

    /// The declaration within a class that a function or a global is the definition of.
    pub(super) fn specification(&self, info: &EntityInfo) -> Option<Entity> {
        let is_definition = info.defines_function() || matches!(info.kind, Kind::Global(_));
        info.related.filter(|&it| is_definition && self.entity(it).flags.has(Flags::DECLARATION))
    }

    /// Adds the entry that references to an entity lead to.
    fn add_own_entry(&mut self, parent: UnitEntryId, entity: Entity) -> UnitEntryId {
        let info = self.entity(entity);
        let entry = match self.entries.states[entity] {
            State::Reserved(entry) => entry,
            _ => self.dwarf.unit.reserve(),
        };
        self.entries.states[entity] = State::Placed(entry);
        self.dwarf.unit.add_reserved(entry, parent, self.tag(&info.kind));
        self.describe(entry, entity);
        if info.kind == Kind::Namespace && info.flags.has(Flags::TRANSPARENT) {
            // gdb looks into an inline namespace only if a `using` directive tells it to.
            let import = self.dwarf.unit.add(parent, gimli::DW_TAG_imported_module);
            self.set(import, gimli::DW_AT_import, AttributeValue::UnitRef(entry));
        }
        entry
    }

    /// Adds an entry for `part` to `parent`, which describes `owner`. Several owners may share a
    /// part, and only the one that declares it gets its own entry.
    pub(super) fn add_part(
        &mut self,
        parent: UnitEntryId,
        owner: Entity,
        part: Entity,
    ) -> UnitEntryId {
        let info = self.entity(part);
        let entry = if info.parent == Some(owner) && !self.entries.is_placed(part) {
            self.add_own_entry(parent, part)
        } else {
            let copy = self.dwarf.unit.add(parent, self.tag(&info.kind));
            self.describe(copy, part);
            copy
        };
        // Version 2 has the same defaults for a class and a struct.
        if self.version() == 2 && info.access.is_none() {
            match (&self.entity(owner).kind, &info.kind) {
                (
                    Kind::Class,
                    Kind::Field { .. } | Kind::StaticMember(_) | Kind::Function { .. },
                ) => {
                    self.set_access(entry, Access::Private);
                }
                (Kind::Struct, Kind::BaseClass(_) | Kind::VirtualBaseClass(_)) => {
                    self.set_access(entry, Access::Public);
                }
                _ => {}
            }
        }
        entry
    }

    /// The parts of an entity that get entries within its own.
    pub(super) fn contained(&self, owner: Entity) -> impl Iterator<Item = Entity> + use<'a> {
        let entities = &self.info.entities;
        let info = &entities[owner];
        info.parts.iter().copied().filter(|&part| info.kind.contains(&entities[part].kind))
    }

    pub(super) fn add_parts(&mut self, entry: UnitEntryId, owner: Entity) {
        for part in self.contained(owner) {
            self.add_part(entry, owner, part);
        }
    }

    fn describe(&mut self, entry: UnitEntryId, entity: Entity) {
        let info = self.entity(entity);
        match &info.kind {
            Kind::Function { .. } => {
                self.describe_function(entry, info);
                self.add_parameters(entry, info.ty);
            }
            Kind::Global(pieces) => self.describe_global(entry, info, pieces),
            Kind::VariantPart => return self.describe_variants(entry, entity),
            Kind::Enum => return self.describe_enum(entry, entity),
            Kind::Signature => return self.describe_signature(entry, entity),
            _ => {
                self.set_common(entry, info, info.flags);
                self.set_type(entry, info.ty);
                self.set_particulars(entry, info);
            }
        }
        self.add_parts(entry, entity);
    }

    /// Sets the attributes that mean the same for all kinds, but for the type.
    pub(super) fn set_common(&mut self, entry: UnitEntryId, info: &EntityInfo, flags: Flags) {
        self.reserve_attributes(entry);
        self.set_text(entry, gimli::DW_AT_name, &info.name);
        self.set_linkage_name(entry, &info.linkage_name);
        if let Some((file, line)) = info.declared_at {
            self.set_declaration(entry, file, line);
        }
        if let Some(size) = info.size {
            self.set_number(entry, gimli::DW_AT_byte_size, size);
        }
        if let Some(align) = info.align {
            self.set_number(entry, gimli::DW_AT_alignment, align);
        }
        if let Some(access) = info.access {
            self.set_access(entry, access);
        }
        if flags != Flags::NONE {
            self.set_flags(entry, flags);
        }
    }

    fn set_access(&mut self, entry: UnitEntryId, access: Access) {
        let access = match access {
            Access::Private => gimli::DW_ACCESS_private,
            Access::Protected => gimli::DW_ACCESS_protected,
            Access::Public => gimli::DW_ACCESS_public,
        };
        self.set(entry, gimli::DW_AT_accessibility, AttributeValue::Accessibility(access));
    }

    pub(super) fn set_flags(&mut self, entry: UnitEntryId, flags: Flags) {
        for &(flag, attribute) in &FLAG_ATTRIBUTES {
            if flags.has(flag) {
                self.set(entry, attribute, AttributeValue::FlagPresent);
            }
        }
    }

    pub(super) fn set_linkage_name(&mut self, entry: UnitEntryId, name: &str) {
        let attribute = match self.version() {
            4.. => gimli::DW_AT_linkage_name,
            _ => gimli::DW_AT_MIPS_linkage_name,
        };
        self.set_text(entry, attribute, name);
    }

    pub(super) fn set_reference(
        &mut self,
        entry: UnitEntryId,
        attribute: DwAt,
        target: Option<Entity>,
    ) {
        if let Some(target) = target {
            let target = self.entry_of(target);
            self.set(entry, attribute, AttributeValue::UnitRef(target));
        }
    }

    fn tag(&self, kind: &Kind) -> DwTag {
        match kind {
            Kind::Unspecified => gimli::DW_TAG_unspecified_type,
            Kind::Base(_) => gimli::DW_TAG_base_type,
            Kind::Pointer => gimli::DW_TAG_pointer_type,
            Kind::PointerToMember => gimli::DW_TAG_ptr_to_member_type,
            Kind::Alias => gimli::DW_TAG_typedef,
            Kind::Modified(Modifier::Const) => gimli::DW_TAG_const_type,
            Kind::Modified(Modifier::Volatile) => gimli::DW_TAG_volatile_type,
            Kind::Modified(Modifier::Restrict) => gimli::DW_TAG_restrict_type,
            Kind::Modified(Modifier::Atomic) => gimli::DW_TAG_atomic_type,
            Kind::Modified(Modifier::Reference) => gimli::DW_TAG_reference_type,
            Kind::Modified(Modifier::RvalueReference) => gimli::DW_TAG_rvalue_reference_type,
            Kind::Signature => gimli::DW_TAG_subroutine_type,
            Kind::Array => gimli::DW_TAG_array_type,
            Kind::Struct => gimli::DW_TAG_structure_type,
            Kind::Class => gimli::DW_TAG_class_type,
            Kind::Union => gimli::DW_TAG_union_type,
            Kind::Enum => gimli::DW_TAG_enumeration_type,
            Kind::Namespace => gimli::DW_TAG_namespace,
            Kind::Function { .. } => gimli::DW_TAG_subprogram,
            Kind::Global(_) => gimli::DW_TAG_variable,
            Kind::ImportAll => gimli::DW_TAG_imported_module,
            Kind::Import => gimli::DW_TAG_imported_declaration,
            Kind::Dimension { .. } => gimli::DW_TAG_subrange_type,
            Kind::Enumerator(_) => gimli::DW_TAG_enumerator,
            Kind::StaticMember(_) if self.version() >= 5 => gimli::DW_TAG_variable,
            Kind::Field { .. } | Kind::StaticMember(_) => gimli::DW_TAG_member,
            Kind::BaseClass(_) | Kind::VirtualBaseClass(_) => gimli::DW_TAG_inheritance,
            Kind::VariantPart => gimli::DW_TAG_variant_part,
            Kind::TypeParameter => gimli::DW_TAG_template_type_parameter,
            Kind::ValueParameter(_) => gimli::DW_TAG_template_value_parameter,
            Kind::TemplateParameter(_) => gimli::DW_TAG_GNU_template_template_param,
            Kind::ParameterPack => gimli::DW_TAG_GNU_template_parameter_pack,
        }
    }
}

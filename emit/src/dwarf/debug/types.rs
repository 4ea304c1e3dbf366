//! The entries of types, and of their members.

use gimli::DwAt;
use gimli::write::{AttributeValue, Expression, UnitEntryId};
use legato_mir::debug::{Constant, Encoding, Entity, EntityInfo, Flags, Kind, Length, SourceType};

use super::{DebugWriter, LengthEntry};

impl DebugWriter<'_> {
    /// Sets the attributes that only one kind of entity has, or a few.
    pub(super) fn set_particulars(&mut self, entry: UnitEntryId, info: &EntityInfo) {
        match info.kind {
            Kind::Base(encoding) => self.set_encoding(entry, encoding),
            Kind::PointerToMember => {
                self.set_reference(entry, gimli::DW_AT_containing_type, info.related);
            }
            Kind::Struct | Kind::Class | Kind::Union => {
                self.set_reference(entry, gimli::DW_AT_containing_type, info.related);
                self.set_convention(entry, info.flags);
            }
            Kind::Import | Kind::ImportAll => {
                self.set_reference(entry, gimli::DW_AT_import, info.related);
            }
            Kind::Dimension { first, length } => self.set_bounds(entry, first, length),
            Kind::Field { bit_offset, bits: Some(bits), .. } => {
                self.set_number(entry, gimli::DW_AT_bit_size, bits);
                self.set_number(entry, gimli::DW_AT_data_bit_offset, bit_offset);
            }
            Kind::Field { bit_offset, .. } => self.set_member_offset(entry, bit_offset / 8),
            Kind::BaseClass(offset) => self.set_member_offset(entry, offset),
            Kind::VirtualBaseClass(distance) => self.set_virtual_base(entry, distance),
            Kind::StaticMember(Some(value)) | Kind::ValueParameter(Some(value)) => {
                self.set_constant(entry, gimli::DW_AT_const_value, value, self.is_signed(info.ty));
            }
            Kind::TemplateParameter(ref name) => {
                self.set_text(entry, gimli::DW_AT_GNU_template_name, name);
            }
            _ => {}
        }
    }

    fn set_encoding(&mut self, entry: UnitEntryId, encoding: Encoding) {
        let encoding = match encoding {
            Encoding::Bool => gimli::DW_ATE_boolean,
            Encoding::Signed => gimli::DW_ATE_signed,
            Encoding::Unsigned => gimli::DW_ATE_unsigned,
            Encoding::SignedChar => gimli::DW_ATE_signed_char,
            Encoding::UnsignedChar => gimli::DW_ATE_unsigned_char,
            Encoding::Float => gimli::DW_ATE_float,
            Encoding::Complex => gimli::DW_ATE_complex_float,
            Encoding::Unicode => gimli::DW_ATE_UTF,
        };
        self.set(entry, gimli::DW_AT_encoding, AttributeValue::Encoding(encoding));
    }

    /// Says how a class is passed, or that a function cannot be called.
    pub(super) fn set_convention(&mut self, entry: UnitEntryId, flags: Flags) {
        let convention = if flags.has(Flags::PASSED_BY_REFERENCE) {
            gimli::DW_CC_pass_by_reference
        } else if flags.has(Flags::PASSED_BY_VALUE) {
            gimli::DW_CC_pass_by_value
        } else if flags.has(Flags::NOT_CALLABLE) {
            gimli::DW_CC_nocall
        } else {
            return;
        };
        let value = AttributeValue::CallingConvention(convention);
        self.set(entry, gimli::DW_AT_calling_convention, value);
    }

    fn set_bounds(&mut self, entry: UnitEntryId, first: Option<i64>, length: Length) {
        if let Some(first) = first {
            self.set(entry, gimli::DW_AT_lower_bound, AttributeValue::Sdata(first));
        }
        match length {
            Length::Unknown => {}
            Length::Fixed(count) => self.set_number(entry, gimli::DW_AT_count, count),
            Length::Variable(local) => {
                if let Some(&LengthEntry::One(variable)) = self.lengths.get(&local) {
                    self.set(entry, gimli::DW_AT_count, AttributeValue::UnitRef(variable));
                }
            }
        }
    }

    fn set_member_offset(&mut self, entry: UnitEntryId, offset: u64) {
        let value = if self.version() >= 3 {
            AttributeValue::Udata(offset)
        } else {
            let mut place = Expression::new();
            place.op_plus_uconst(offset);
            AttributeValue::Exprloc(place)
        };
        self.set(entry, gimli::DW_AT_data_member_location, value);
    }

    /// The base is at `object + *(*object - distance)`.
    fn set_virtual_base(&mut self, entry: UnitEntryId, distance: u64) {
        let mut place = Expression::new();
        place.op(gimli::DW_OP_dup);
        place.op_deref();
        place.op_constu(distance);
        place.op(gimli::DW_OP_minus);
        place.op_deref();
        place.op(gimli::DW_OP_plus);
        self.set(entry, gimli::DW_AT_data_member_location, AttributeValue::Exprloc(place));
        let virtuality = AttributeValue::Virtuality(gimli::DW_VIRTUALITY_virtual);
        self.set(entry, gimli::DW_AT_virtuality, virtuality);
    }

    pub(super) fn describe_signature(&mut self, entry: UnitEntryId, signature: SourceType) {
        let info = self.entity(signature);
        self.set_type(entry, info.ty);
        self.set_flags(entry, info.flags);
        self.set_convention(entry, info.flags);
        self.add_parameters(entry, Some(signature));
    }

    pub(super) fn describe_enum(&mut self, entry: UnitEntryId, entity: Entity) {
        let info = self.entity(entity);
        self.set_common(entry, info, info.flags);
        self.set_type(entry, info.ty);
        for part in self.contained(entity) {
            let part_entry = self.add_part(entry, entity, part);
            let part = self.entity(part);
            if let Kind::Enumerator(value) = part.kind {
                // Only the lack of an underlying type leaves the sign to each enumerator.
                let is_signed = match info.ty {
                    Some(_) => self.is_signed(info.ty),
                    None => !part.flags.has(Flags::UNSIGNED),
                };
                self.set_constant(part_entry, gimli::DW_AT_const_value, value, is_signed);
            }
        }
    }

    /// Each field but the discriminant goes into a variant of its own.
    pub(super) fn describe_variants(&mut self, entry: UnitEntryId, entity: Entity) {
        let selector = self.entity(entity).related;
        let is_signed = selector.is_some_and(|field| self.is_signed(self.entity(field).ty));
        for part in self.contained(entity) {
            let Kind::Field { discriminant, .. } = self.entity(part).kind else { continue };
            if Some(part) == selector {
                let field = self.add_part(entry, entity, part);
                self.set(entry, gimli::DW_AT_discr, AttributeValue::UnitRef(field));
                continue;
            }
            let variant = self.add(entry, gimli::DW_TAG_variant, "");
            if let Some(value) = discriminant {
                self.set_constant(variant, gimli::DW_AT_discr_value, value, is_signed);
            }
            self.add_part(variant, entity, part);
        }
    }

    /// Whether `ty` is an integer with a sign, or an alias or an enum that stands for one.
    pub(super) fn is_signed(&self, ty: Option<SourceType>) -> bool {
        for info in self.info.type_chain(ty) {
            match info.kind {
                Kind::Base(Encoding::Signed | Encoding::SignedChar) => return true,
                Kind::Enum if info.ty.is_none() => return true,
                Kind::Alias | Kind::Modified(_) | Kind::Enum => {}
                _ => return false,
            }
        }
        false
    }

    /// A value that needs more than 64 bits is written as bytes.
    pub(super) fn set_constant(
        &mut self,
        entry: UnitEntryId,
        attribute: DwAt,
        constant: Constant,
        is_signed: bool,
    ) {
        let bytes = |bytes: [u8; 16]| AttributeValue::Block(bytes.into());
        let value = if is_signed {
            let value = constant.signed();
            i64::try_from(value).map_or_else(|_| bytes(value.to_le_bytes()), AttributeValue::Sdata)
        } else {
            let value = constant.unsigned();
            u64::try_from(value).map_or_else(|_| bytes(value.to_le_bytes()), AttributeValue::Udata)
        };
        self.set(entry, attribute, value);
    }
}

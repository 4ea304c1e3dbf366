//! The entries of types.

use gimli::write::{AttributeValue, UnitEntryId};
use legato_mir::debug::{Encoding, Member, Modifier, Shape, TypeInfo};

use super::DebugWriter;

impl DebugWriter<'_> {
    /// Types may refer to each other in any order, so all have entries before any is filled in.
    pub(super) fn add_types(&mut self) {
        let info = self.info;
        for ty in info.types.iter() {
            let tag = match ty.shape {
                Shape::Base(_) => gimli::DW_TAG_base_type,
                Shape::Pointer(_) => gimli::DW_TAG_pointer_type,
                Shape::Alias(_) => gimli::DW_TAG_typedef,
                Shape::Modified(Modifier::Const, _) => gimli::DW_TAG_const_type,
                Shape::Modified(Modifier::Volatile, _) => gimli::DW_TAG_volatile_type,
                Shape::Modified(Modifier::Restrict, _) => gimli::DW_TAG_restrict_type,
                Shape::Modified(Modifier::Atomic, _) => gimli::DW_TAG_atomic_type,
                Shape::Modified(Modifier::Reference, _) => gimli::DW_TAG_reference_type,
                Shape::Modified(Modifier::RvalueReference, _) => {
                    gimli::DW_TAG_rvalue_reference_type
                }
                Shape::Function(_) => gimli::DW_TAG_subroutine_type,
                Shape::Array { .. } => gimli::DW_TAG_array_type,
                Shape::Struct(_) => gimli::DW_TAG_structure_type,
                Shape::Union(_) => gimli::DW_TAG_union_type,
                Shape::Enum(_) => gimli::DW_TAG_enumeration_type,
            };
            let entry = self.add(self.dwarf.unit.root(), tag, &ty.name);
            self.types.push(entry);
        }
        for (id, ty) in info.types.enumerate() {
            self.fill_type(self.types[id], ty);
        }
    }

    fn fill_type(&mut self, entry: UnitEntryId, ty: &TypeInfo) {
        if let Some(size) = ty.size {
            self.set_number(entry, gimli::DW_AT_byte_size, size);
        }
        match &ty.shape {
            Shape::Base(encoding) => {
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
            &Shape::Pointer(target) | &Shape::Alias(target) | &Shape::Modified(_, target) => {
                self.set_type(entry, target)
            }
            Shape::Function(types) => {
                self.set_type(entry, types.first().copied().flatten());
                self.set(entry, gimli::DW_AT_prototyped, AttributeValue::FlagPresent);
                for &ty in types.iter().skip(1) {
                    let tag = match ty {
                        Some(_) => gimli::DW_TAG_formal_parameter,
                        None => gimli::DW_TAG_unspecified_parameters,
                    };
                    let parameter = self.add(entry, tag, "");
                    self.set_type(parameter, ty);
                }
            }
            &Shape::Array { element, length } => {
                self.set_type(entry, Some(element));
                let range = self.add(entry, gimli::DW_TAG_subrange_type, "");
                if let Some(length) = length {
                    self.set_number(range, gimli::DW_AT_count, length);
                }
            }
            _ if ty.size.is_none() => {
                self.set(entry, gimli::DW_AT_declaration, AttributeValue::FlagPresent)
            }
            Shape::Struct(members) | Shape::Union(members) => {
                for member in members {
                    self.add_member(entry, member);
                }
            }
            Shape::Enum(values) => {
                for (name, value) in values {
                    let enumerator = self.add(entry, gimli::DW_TAG_enumerator, name);
                    self.set(enumerator, gimli::DW_AT_const_value, AttributeValue::Sdata(*value));
                }
            }
        }
    }

    fn add_member(&mut self, parent: UnitEntryId, member: &Member) {
        let entry = self.add(parent, gimli::DW_TAG_member, &member.name);
        self.set_type(entry, Some(member.ty));
        if let Some(bits) = member.bits {
            self.set_number(entry, gimli::DW_AT_bit_size, bits);
            self.set_number(entry, gimli::DW_AT_data_bit_offset, member.bit_offset);
        } else {
            self.set_number(entry, gimli::DW_AT_data_member_location, member.bit_offset / 8);
        }
    }
}

//! What a debugger is told of types.
//!
//! A type gets its number when it is first needed, and its description when the module is finished.
//! By then each struct that was pointed to early has its fields.

use std::collections::HashMap;

use legato_mir::debug::{Encoding, Member, Shape, SourceType, TypeInfo};
use legato_mir::{self as mir, IdVec};

use super::Type;
use super::layout::{Types, plain_size};
use super::table::{Field, Parts, Record};
use super::types::Kind;

/// The types that are to be described.
#[derive(Default)]
pub(super) struct Descriptions {
    numbers: HashMap<Type, SourceType>,
    types: IdVec<SourceType, Type>,
}

impl Descriptions {
    pub fn number(&mut self, ty: Type) -> SourceType {
        *self.numbers.entry(ty).or_insert_with(|| self.types.push(ty))
    }
}

impl Types {
    /// Describes the types that have numbers, and all that those are made of.
    pub fn describe_all(&mut self) -> IdVec<SourceType, TypeInfo> {
        let mut wanted = std::mem::take(&mut self.descriptions);
        let mut described = IdVec::default();
        while let Some(&ty) = wanted.types.get(described.len()) {
            described.push(match ty.0 {
                Kind::Plain { ty: plain, .. } => describe_plain(ty, plain, &mut wanted),
                Kind::Reference => describe_plain(Type::PTR, mir::Type::P0, &mut wanted),
                _ => self.describe_composite(ty, &mut wanted),
            });
        }
        described
    }

    fn describe_composite(&self, ty: Type, wanted: &mut Descriptions) -> TypeInfo {
        // A pointer from another module is still a pointer.
        let Ok(entry) = self.entry(ty) else {
            return describe_plain(Type::PTR, mir::Type::P0, wanted);
        };
        let name = entry.name.clone().unwrap_or_default();
        let Some(composite) = entry.composite.get() else {
            return TypeInfo { name, size: None, shape: Shape::Struct(Vec::new()) };
        };
        let shape = match &composite.parts {
            Parts::Pointer(target) => Shape::Pointer(Some(wanted.number(*target))),
            Parts::PointerToRecord(name) => {
                Shape::Pointer(Some(wanted.number(self.named_record(name))))
            }
            &Parts::Elements(element, length) => {
                let element = wanted.number(element);
                let shape = Shape::Array { element, length: Some(length.into()) };
                return TypeInfo { name, size: None, shape };
            }
            Parts::Fields(record, fields) => {
                let member = |field: &Field| Member {
                    name: field.name.clone(),
                    ty: wanted.number(field.ty),
                    bit_offset: 8 * u64::from(field.offset),
                    bits: None,
                };
                let members = fields.iter().map(member).collect();
                if *record == Record::Union {
                    Shape::Union(members)
                } else {
                    Shape::Struct(members)
                }
            }
        };
        TypeInfo { name, size: Some(composite.size.into()), shape }
    }
}

/// Describes `ty`, which is a number, a pointer or a vector, and `plain` in MIR.
fn describe_plain(ty: Type, plain: mir::Type, wanted: &mut Descriptions) -> TypeInfo {
    let shape = match plain {
        _ if plain.is_vector() => {
            let lane = plain.element();
            // Lanes that are packed more tightly than an array's elements show as bytes.
            let is_array = 8 * plain_size(lane) == lane.bits();
            let (element, length) = if is_array {
                (ty.reshaped(lane), plain.lanes())
            } else {
                (Type::U8, plain.bytes())
            };
            Shape::Array { element: wanted.number(element), length: Some(length.into()) }
        }
        mir::Type::P0 => Shape::Pointer(None),
        _ if plain.is_float() => Shape::Base(Encoding::Float),
        _ if ty.is_signed() => Shape::Base(Encoding::Signed),
        mir::Type::I1 => Shape::Base(Encoding::Bool),
        _ => Shape::Base(Encoding::Unsigned),
    };
    // Debuggers tell the float formats of one size apart by C's names for them.
    let name = match (&shape, plain) {
        (_, mir::Type::BF16) => "__bf16".into(),
        (_, mir::Type::F128) => "_Float128".into(),
        (Shape::Base(_), _) => format!("{ty:?}"),
        _ => String::new(),
    };
    TypeInfo { name, size: Some(plain_size(plain).into()), shape }
}

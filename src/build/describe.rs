//! What a debugger is told of types, functions and globals.
//!
//! A type gets its number when it is first needed, and its description when the module is finished.
//! By then each struct that was pointed to early has its fields.

use std::collections::HashMap;

use legato_mir::debug::{
    self, Encoding, Entity, EntityInfo, Flags, GlobalPiece, Length, SourceType, Storage,
};
use legato_mir::{self as mir, IdVec};

use super::layout::{Types, plain_size};
use super::table::{Field, Parts, Record};
use super::types::Kind;
use super::{ModuleBuilder, Outcome, Signature, Type};

#[derive(Default)]
pub(super) struct Descriptions {
    entities: IdVec<Entity, EntityInfo>,
    numbers: HashMap<Type, SourceType>,
    /// The types whose entities are still blank.
    pending: Vec<(SourceType, Type)>,
    /// The globals that have a type.
    globals: Vec<(mir::Symbol, Type)>,
}

impl Descriptions {
    pub fn number(&mut self, ty: Type) -> SourceType {
        *self.numbers.entry(ty).or_insert_with(|| {
            let number = self.entities.push(EntityInfo::default());
            self.pending.push((number, ty));
            number
        })
    }

    /// Describes the definition of a function. A debugger knows of no results unless there is just one.
    pub fn function(
        &mut self,
        name: String,
        declared_at: (debug::File, u32),
        signature: &Signature,
    ) -> Entity {
        let result = match signature.results[..] {
            [ty] => Some(self.number(ty)),
            _ => None,
        };
        let signature = EntityInfo {
            flags: Flags::PROTOTYPED | Flags::VARIADIC.when(signature.is_variadic),
            ty: result,
            parts: signature.params.iter().map(|&ty| self.number(ty)).collect(),
            ..EntityInfo::new(debug::Kind::Signature, "")
        };
        let ty = Some(self.entities.push(signature));
        self.entities.push(EntityInfo {
            declared_at: Some(declared_at),
            flags: Flags::PROTOTYPED,
            ty,
            ..EntityInfo::new(debug::Kind::Function { slot: None }, name)
        })
    }

    fn pointer(&mut self, target: Type) -> EntityInfo {
        EntityInfo { ty: Some(self.number(target)), ..EntityInfo::new(debug::Kind::Pointer, "") }
    }

    fn array(&mut self, element: Type, length: u32) -> EntityInfo {
        let dimension =
            debug::Kind::Dimension { first: None, length: Length::Fixed(length.into()) };
        EntityInfo {
            ty: Some(self.number(element)),
            parts: vec![self.entities.push(EntityInfo::new(dimension, ""))],
            ..EntityInfo::new(debug::Kind::Array, "")
        }
    }

    fn field(&mut self, field: &Field) -> Entity {
        let bit_offset = 8 * u64::from(field.offset);
        let kind = debug::Kind::Field { bit_offset, bits: None, discriminant: None };
        let ty = Some(self.number(field.ty));
        self.entities.push(EntityInfo { ty, ..EntityInfo::new(kind, &field.name) })
    }

    /// Describes `ty`, which is a number, a pointer or a vector, and `plain` in MIR.
    fn plain(&mut self, ty: Type, plain: mir::Type) -> EntityInfo {
        let size = Some(plain_size(plain).into());
        let encoding = match plain {
            _ if plain.is_vector() => {
                let lane = plain.element();
                // Lanes that are packed more tightly than an array's elements show as bytes.
                if 8 * plain_size(lane) != lane.bits() {
                    return EntityInfo { size, ..self.array(Type::U8, plain.bytes()) };
                }
                let lanes = self.array(ty.reshaped(lane), plain.lanes());
                return EntityInfo { size, flags: Flags::VECTOR, ..lanes };
            }
            mir::Type::P0 => return EntityInfo::new(debug::Kind::Pointer, ""),
            _ if plain.is_float() => Encoding::Float,
            _ if ty.is_signed() => Encoding::Signed,
            mir::Type::I1 => Encoding::Bool,
            _ => Encoding::Unsigned,
        };
        // Debuggers tell the float formats of one size apart by C's names for them.
        let name = match plain {
            mir::Type::BF16 => "__bf16".into(),
            mir::Type::F128 => "_Float128".into(),
            _ => format!("{ty:?}"),
        };
        EntityInfo { size, ..EntityInfo::new(debug::Kind::Base(encoding), name) }
    }
}

impl ModuleBuilder {
    /// Notes the type of a global that has `size` bytes.
    pub(super) fn describe_global(
        &mut self,
        symbol: mir::Symbol,
        ty: Type,
        size: u64,
    ) -> Outcome<()> {
        let needed = u64::from(self.types.layout(ty)?.size);
        if needed > size {
            let name = self.name(symbol);
            return Err(format!("{name:?} has {size} bytes, but its type has {needed}"));
        }
        self.types.descriptions.globals.push((symbol, ty));
        Ok(())
    }

    /// Describes the globals, the types that have numbers, and all that those are made of.
    pub(super) fn describe_all(&mut self) {
        let mut wanted = std::mem::take(&mut self.types.descriptions);
        let module = &mut self.program.module;
        for (symbol, ty) in std::mem::take(&mut wanted.globals) {
            let data = &module.symbols[symbol];
            let whole =
                GlobalPiece { fragment: None, storage: Storage::Memory { symbol, offset: 0 } };
            let global = EntityInfo {
                flags: Flags::EXTERNAL.when(!data.linkage.is_local()),
                ty: Some(wanted.number(ty)),
                ..EntityInfo::new(debug::Kind::Global(vec![whole]), &data.name)
            };
            module.debug.roots.push(wanted.entities.push(global));
        }
        while let Some((number, ty)) = wanted.pending.pop() {
            wanted.entities[number] = match ty.0 {
                Kind::Plain { ty: plain, .. } => wanted.plain(ty, plain),
                Kind::Reference => wanted.plain(Type::PTR, mir::Type::P0),
                _ => self.types.describe_composite(ty, &mut wanted),
            };
        }
        module.debug.entities = wanted.entities;
    }
}

impl Types {
    fn describe_composite(&self, ty: Type, wanted: &mut Descriptions) -> EntityInfo {
        // A pointer from another module is still a pointer.
        let Ok(entry) = self.entry(ty) else { return wanted.plain(Type::PTR, mir::Type::P0) };
        let name = entry.name.clone().unwrap_or_default();
        let Some(composite) = entry.composite.get() else {
            let flags = Flags::DECLARATION;
            return EntityInfo { flags, ..EntityInfo::new(debug::Kind::Struct, name) };
        };
        let info = match &composite.parts {
            Parts::Pointer(target) => wanted.pointer(*target),
            Parts::PointerToRecord(name) => wanted.pointer(self.named_record(name)),
            &Parts::Elements(element, length) => wanted.array(element, length),
            Parts::Fields(record, fields) => {
                let is_union = *record == Record::Union;
                EntityInfo {
                    kind: if is_union { debug::Kind::Union } else { debug::Kind::Struct },
                    size: Some(composite.size.into()),
                    parts: fields.iter().map(|field| wanted.field(field)).collect(),
                    ..EntityInfo::default()
                }
            }
        };
        EntityInfo { name, ..info }
    }
}

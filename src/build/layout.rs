//! A module's structs, arrays and pointers: where their bytes lie, and what a debugger sees.
//!
//! A type is laid out when it is made, from types that already are, so nothing here recurses.

use std::collections::HashMap;

use legato_abi::{CType, Layout};
use legato_mir::debug::{Encoding, Member, Shape, SourceType, TypeInfo};
use legato_mir::{self as mir, Abi, Align, Extension, IdVec, Param};

use super::types::{Kind, Type};
use super::{Outcome, Owner};

/// A struct or an array must fit in a stack frame.
const SIZE_LIMIT: u64 = 1 << 30;
const INVALID_TYPE: &str =
    "a type is invalid: integers and vectors have 1 to 65,536 bits, and 1 to 4,096 scalar lanes";

pub(super) enum Parts {
    Pointer,
    /// A struct whose fields are yet to come.
    Unknown,
    /// Each with its offset.
    Fields(Vec<(u32, Type)>),
    /// Their type and their number.
    Elements(Type, u32),
}

pub(super) struct Composite {
    pub parts: Parts,
    size: u32,
    align: Align,
    /// The scalars and vectors in it, with their offsets. Empty if it is too large for registers.
    leaves: Vec<(u32, mir::Type)>,
    has_empty_array: bool,
    description: SourceType,
}

pub(super) struct Types {
    owner: Owner,
    composites: Vec<Composite>,
    structs: HashMap<String, Type>,
    /// Arrays by element and length, and pointers by target.
    derived: HashMap<(Type, Option<u64>), Type>,
    /// The descriptions of the types that need no module.
    plain: HashMap<Type, SourceType>,
    pub descriptions: IdVec<SourceType, TypeInfo>,
}

/// What a value is stored as. An integer is extended to fill its bytes, as C and debuggers expect.
pub(super) fn container(ty: mir::Type) -> mir::Type {
    if ty.is_scalar_int() {
        mir::Type::int(8 * plain_size(ty).min(mir::Type::MAX_BITS / 8))
    } else {
        ty
    }
}

/// Whether C promotes it to `int`.
pub(super) fn is_narrower_than_int(ty: mir::Type) -> bool {
    ty.is_scalar_int() && ty.bits() < mir::Type::I32.bits()
}

/// C's `sizeof` of a scalar or a vector.
fn plain_size(ty: mir::Type) -> u32 {
    ty.bytes().next_multiple_of(Align::natural(ty).bytes() as u32)
}

impl Types {
    pub fn new(owner: Owner) -> Types {
        Types {
            owner,
            composites: Vec::new(),
            structs: HashMap::new(),
            derived: HashMap::new(),
            plain: HashMap::new(),
            descriptions: IdVec::default(),
        }
    }

    pub fn composite(&self, ty: Type) -> Outcome<&Composite> {
        match ty.0 {
            Kind::Pointer(owner, index) | Kind::Aggregate(owner, index) if owner == self.owner => {
                Ok(&self.composites[index as usize])
            }
            Kind::Plain { .. } => Err(format!("expected a struct or an array, found {ty:?}")),
            Kind::Invalid => Err(INVALID_TYPE.into()),
            _ => Err("a type belongs to another module".into()),
        }
    }

    pub fn name(&self, ty: Type) -> String {
        match self.composite(ty) {
            Ok(Composite { parts: Parts::Elements(_, length), .. }) => {
                format!("an array of {length}")
            }
            Ok(Composite { parts: Parts::Fields(_) | Parts::Unknown, description, .. }) => {
                format!("struct {}", self.descriptions[*description].name)
            }
            _ => format!("{ty:?}"),
        }
    }

    pub fn layout(&self, ty: Type) -> Outcome<Layout<'_>> {
        if let Some(ty) = ty.in_register() {
            return Ok(Layout {
                size: plain_size(ty),
                align: Align::natural(ty),
                leaves: &[],
                has_empty_array: false,
            });
        }
        match self.composite(ty)? {
            Composite { parts: Parts::Unknown, .. } => {
                Err(format!("{} has no fields yet", self.name(ty)))
            }
            &Composite { size, align, ref leaves, has_empty_array, .. } => {
                Ok(Layout { size, align, leaves, has_empty_array })
            }
        }
    }

    pub fn in_signature(&self, ty: Type) -> Outcome<CType<'_>> {
        let Some(scalar) = ty.in_register() else { return self.layout(ty).map(CType::Struct) };
        let extension = if !is_narrower_than_int(scalar) {
            Extension::Any
        } else if ty.is_signed() {
            Extension::Sign
        } else {
            Extension::Zero
        };
        Ok(CType::Scalar(Param { ty: scalar, abi: Abi { extension, ..Abi::default() } }))
    }

    /// The offset and the type of a field or an element.
    pub fn member(&self, ty: Type, index: usize) -> Outcome<(u32, Type)> {
        let found = match self.composite(ty)?.parts {
            Parts::Fields(ref fields) => fields.get(index).copied(),
            Parts::Elements(element, length) if index < length as usize => {
                Some((index as u32 * self.layout(element)?.size, element))
            }
            _ => None,
        };
        found.ok_or_else(|| format!("{} has no member {index}", self.name(ty)))
    }

    pub fn pointer(&mut self, target: Type) -> Outcome<Type> {
        if let Some(&known) = self.derived.get(&(target, None)) {
            return Ok(known);
        }
        let shape = Shape::Pointer(Some(self.describe(target)?));
        let size = mir::Type::P0.bytes().into();
        let index = self.add(Parts::Pointer, "", Some(size), shape);
        let pointer = Type(Kind::Pointer(self.owner, index));
        self.derived.insert((target, None), pointer);
        Ok(pointer)
    }

    pub fn array(&mut self, element: Type, length: u64) -> Outcome<Type> {
        if let Some(&known) = self.derived.get(&(element, Some(length))) {
            return Ok(known);
        }
        let Layout { size: stride, align, has_empty_array, .. } = self.layout(element)?;
        let size = checked_size(length.saturating_mul(stride.into()))?;
        let parts = Parts::Elements(element, checked_size(length)?);
        let shape = Shape::Array { element: self.describe(element)?, length: Some(length) };
        let index = self.add(parts, "", None, shape);
        let elements = (0..size).step_by(stride.max(1) as usize).map(|offset| (offset, element));
        self.set_layout(index, size, align, elements);
        self.composites[index as usize].has_empty_array = has_empty_array || length == 0;
        let array = Type(Kind::Aggregate(self.owner, index));
        self.derived.insert((element, Some(length)), array);
        Ok(array)
    }

    /// The struct of this name, which has no fields yet if it is new.
    pub fn named_struct(&mut self, name: &str) -> Type {
        if let Some(&known) = self.structs.get(name) {
            return known;
        }
        let index = self.add(Parts::Unknown, name, None, Shape::Struct(Vec::new()));
        let ty = Type(Kind::Aggregate(self.owner, index));
        self.structs.insert(name.into(), ty);
        ty
    }

    pub fn define_struct(&mut self, name: &str, fields: &[(&str, Type)]) -> Outcome<Type> {
        let ty = self.named_struct(name);
        let (Kind::Aggregate(_, index), Parts::Unknown) = (ty.0, &self.composite(ty)?.parts) else {
            return Err(format!("struct {name} is defined twice"));
        };
        let mut end = 0;
        let mut align = Align::ONE;
        let mut placed = Vec::new();
        let mut members = Vec::new();
        let mut has_empty_array = false;
        for &(name, field) in fields {
            let layout = self.layout(field)?;
            has_empty_array |= layout.has_empty_array;
            let offset = layout.align.round_up(end);
            end = offset + u64::from(layout.size);
            align = align.max(layout.align);
            placed.push((checked_size(offset)?, field));
            members.push(Member {
                name: name.into(),
                ty: self.describe(field)?,
                bit_offset: 8 * offset,
                bits: None,
            });
        }
        let size = checked_size(align.round_up(end))?;
        self.set_layout(index, size, align, placed.iter().copied());
        let composite = &mut self.composites[index as usize];
        composite.parts = Parts::Fields(placed);
        composite.has_empty_array = has_empty_array;
        self.descriptions[composite.description] =
            TypeInfo { name: name.into(), size: Some(size.into()), shape: Shape::Struct(members) };
        Ok(ty)
    }

    fn add(&mut self, parts: Parts, name: &str, size: Option<u64>, shape: Shape) -> u32 {
        let description = self.descriptions.push(TypeInfo { name: name.into(), size, shape });
        self.composites.push(Composite {
            parts,
            size: 0,
            align: Align::ONE,
            leaves: Vec::new(),
            has_empty_array: false,
            description,
        });
        self.composites.len() as u32 - 1
    }

    /// Each of the `members` comes with its offset.
    fn set_layout(
        &mut self,
        index: u32,
        size: u32,
        align: Align,
        members: impl Iterator<Item = (u32, Type)>,
    ) {
        let mut leaves = Vec::new();
        if size <= Layout::SMALL {
            for (start, member) in members {
                if let Some(ty) = member.in_register() {
                    leaves.push((start, container(ty)));
                } else if let Ok(inner) = self.layout(member) {
                    leaves.extend(inner.leaves.iter().map(|&(offset, ty)| (start + offset, ty)));
                }
            }
        }
        let composite = &mut self.composites[index as usize];
        composite.size = size;
        composite.align = align;
        composite.leaves = leaves;
    }

    /// What a debugger is told of the type.
    pub fn describe(&mut self, ty: Type) -> Outcome<SourceType> {
        let Kind::Plain { ty: plain, is_signed } = ty.0 else {
            return Ok(self.composite(ty)?.description);
        };
        if let Some(&known) = self.plain.get(&ty) {
            return Ok(known);
        }
        let element = plain.element();
        let size = plain_size(plain);
        let shape = match plain {
            _ if plain.is_vector() => {
                // Lanes that are packed more tightly than an array's elements show as bytes.
                let is_array = 8 * plain_size(element) == element.bits();
                let (element, length) = if is_array {
                    (ty.reshaped(element), plain.lanes())
                } else {
                    (Type::U8, plain.bytes())
                };
                Shape::Array { element: self.describe(element)?, length: Some(length.into()) }
            }
            mir::Type::P0 => Shape::Pointer(None),
            _ if plain.is_float() => Shape::Base(Encoding::Float),
            _ if is_signed => Shape::Base(Encoding::Signed),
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
        let description = self.descriptions.push(TypeInfo { name, size: Some(size.into()), shape });
        self.plain.insert(ty, description);
        Ok(description)
    }
}

fn checked_size(size: u64) -> Outcome<u32> {
    if size < SIZE_LIMIT {
        Ok(size as u32)
    } else {
        Err("a struct or an array takes 1 GiB or more".into())
    }
}

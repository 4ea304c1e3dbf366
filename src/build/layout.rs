//! A module's structs, unions, arrays and pointers: where their bytes lie.
//!
//! A type is laid out when it is made, from types that already are, so nothing here recurses.

use std::collections::HashMap;
use std::sync::OnceLock;

use legato_abi::{CType, Layout};
use legato_mir::{self as mir, Abi, Align, Extension, Param};

use super::Outcome;
use super::describe::Descriptions;
use super::table::{Composite, Entry, Field, Parts, Record, SharedTypes};
use super::types::{Kind, Type};

/// A struct or an array must fit in a stack frame.
const SIZE_LIMIT: u64 = 1 << 30;
const INVALID_TYPE: &str = "a type is invalid: integers and vectors have 1 to 65,536 bits, and 1 to 4,096 lanes of numbers or plain pointers";

/// One builder's view of a table of types.
pub(super) struct Types {
    /// Unset until it is needed, since most small modules have no composite types.
    table: OnceLock<SharedTypes>,
    /// Whether other builders have the table too.
    is_shared: bool,
    /// The records that this builder has defined.
    records: HashMap<String, Type>,
    pub descriptions: Descriptions,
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
pub(super) fn plain_size(ty: mir::Type) -> u32 {
    ty.bytes().next_multiple_of(Align::natural(ty).bytes() as u32)
}

impl Types {
    pub fn new(shared: Option<SharedTypes>) -> Types {
        Types {
            is_shared: shared.is_some(),
            table: shared.map_or_else(OnceLock::new, OnceLock::from),
            records: HashMap::new(),
            descriptions: Descriptions::default(),
        }
    }

    fn table(&self) -> &SharedTypes {
        self.table.get_or_init(SharedTypes::default)
    }

    pub fn entry(&self, ty: Type) -> Outcome<&Entry> {
        match ty.0 {
            Kind::Pointer(owner, index) | Kind::Aggregate(owner, index)
                if owner == self.table().owner() =>
            {
                Ok(self.table().entry(index))
            }
            Kind::Plain { .. } | Kind::Reference => {
                Err(format!("expected a struct or an array, found {ty:?}"))
            }
            Kind::Invalid => Err(INVALID_TYPE.into()),
            _ => Err("a type belongs to another module".into()),
        }
    }

    pub fn composite(&self, ty: Type) -> Outcome<&Composite> {
        let composite = self.entry(ty)?.composite.get();
        composite.ok_or_else(|| format!("{} has no fields yet", self.name(ty)))
    }

    pub fn name(&self, ty: Type) -> String {
        let Ok(entry) = self.entry(ty) else { return format!("{ty:?}") };
        match (&entry.name, entry.composite.get().map(|composite| &composite.parts)) {
            (Some(name), Some(Parts::Fields(Record::Union, _))) => format!("union {name}"),
            (Some(name), _) => format!("struct {name}"),
            (None, Some(Parts::Elements(_, length))) => format!("an array of {length}"),
            (None, _) => format!("{ty:?}"),
        }
    }

    pub fn layout(&self, ty: Type) -> Outcome<Layout<'_>> {
        if let Some(ty) = ty.in_register() {
            return Ok(Layout {
                size: plain_size(ty),
                align: Align::natural(ty),
                leaves: &[],
                has_empty_array: false,
                has_union: false,
            });
        }
        let &Composite { size, align, ref leaves, has_empty_array, has_union, .. } =
            self.composite(ty)?;
        Ok(Layout { size, align, leaves, has_empty_array, has_union })
    }

    /// Whether `ty` is or holds a union.
    pub fn has_union(&self, ty: Type) -> bool {
        matches!(ty.0, Kind::Aggregate(..)) && self.composite(ty).is_ok_and(|it| it.has_union)
    }

    /// Whether the way in which C passes `ty` may depend on how its leaves are nested, which a
    /// [`Layout`] does not say. An x87 float sends a union to memory if it meets another float first,
    /// and not if it meets an integer first.
    pub fn nests_x87(&self, mut ty: Type) -> bool {
        const X87: mir::Type = mir::Type::F80;
        // Whether there are x87 floats, integers, and others.
        let kinds = |ty| {
            let leaves = self.layout(ty).map_or(&[][..], |layout| layout.leaves);
            let is_integer =
                |leaf: mir::Type| !leaf.is_float() && (!leaf.is_vector() || leaf.bytes() <= 4);
            let has = |test: &dyn Fn(mir::Type) -> bool| leaves.iter().any(|&(_, leaf)| test(leaf));
            [has(&|it| it == X87), has(&is_integer), has(&|it| it != X87 && !is_integer(it))]
        };
        let is_candidate =
            self.has_union(ty) && self.layout(ty).is_ok_and(|it| it.size == plain_size(X87));
        if !is_candidate || !matches!(kinds(ty), [true, true, _]) {
            return false;
        }
        let is_mixed = |ty| kinds(ty).into_iter().filter(|&has| has).count() > 1;
        loop {
            ty = match self.composite(ty).map(|composite| &composite.parts) {
                Ok(&Parts::Elements(element, _)) => element,
                Ok(Parts::Fields(_, fields)) if fields.len() == 1 => fields[0].ty,
                Ok(Parts::Fields(_, fields)) => return fields.iter().any(|it| is_mixed(it.ty)),
                _ => return false,
            };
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
            Parts::Fields(_, ref fields) => fields.get(index).map(|field| (field.offset, field.ty)),
            Parts::Elements(element, length) if index < length as usize => {
                Some((index as u32 * self.layout(element)?.size, element))
            }
            _ => None,
        };
        found.ok_or_else(|| format!("{} has no member {index}", self.name(ty)))
    }

    pub fn pointer(&mut self, target: Type) -> Outcome<Type> {
        let name = match target.0 {
            Kind::Plain { .. } | Kind::Reference => None,
            _ => self.entry(target)?.name.clone(),
        };
        let parts = name.map_or(Parts::Pointer(target), Parts::PointerToRecord);
        let word = mir::Type::P0;
        let composite = self.lay_out(parts, word.bytes(), Align::natural(word), [].into_iter())?;
        Ok(Type(Kind::Pointer(self.table().owner(), self.table().intern(None, composite))))
    }

    pub fn array(&mut self, element: Type, length: u64) -> Outcome<Type> {
        let Layout { size: stride, align, has_empty_array, .. } = self.layout(element)?;
        let size = checked_size(length.saturating_mul(stride.into()))?;
        let parts = Parts::Elements(element, checked_size(length)?);
        let elements = (0..size).step_by(stride.max(1) as usize).map(|offset| (offset, element));
        let mut composite = self.lay_out(parts, size, align, elements)?;
        composite.has_empty_array = has_empty_array || length == 0;
        composite.has_union = self.has_union(element);
        composite.reference_count = self.reference_count(element).saturating_mul(length as u32);
        Ok(self.aggregate(self.table().intern(None, composite)))
    }

    /// The record of this name, which has no fields yet if it is new.
    pub fn named_record(&self, name: &str) -> Type {
        let own = self.records.get(name).copied();
        own.unwrap_or_else(|| self.aggregate(self.table().named(name)))
    }

    pub fn define_record(
        &mut self,
        record: Record,
        name: &str,
        fields: &[(&str, Type)],
    ) -> Outcome<Type> {
        let composite = self.place_fields(record, fields)?;
        if let Some(&known) = self.records.get(name) {
            let is_repeated = self.is_shared && self.composite(known)?.parts == composite.parts;
            if !is_repeated {
                return Err(format!("{} is defined twice", self.name(known)));
            }
        }
        let ty = self.aggregate(self.table().intern(Some(name), composite));
        self.records.insert(name.into(), ty);
        self.descriptions.number(ty);
        Ok(ty)
    }

    fn aggregate(&self, index: u32) -> Type {
        Type(Kind::Aggregate(self.table().owner(), index))
    }

    fn place_fields(&self, record: Record, fields: &[(&str, Type)]) -> Outcome<Composite> {
        let mut end = 0;
        let mut align = Align::ONE;
        let mut has_empty_array = false;
        let mut has_union = record == Record::Union;
        let mut reference_count = 0u32;
        let mut placed = Vec::new();
        for &(name, ty) in fields {
            let layout = self.layout(ty)?;
            let field_align = if record == Record::Packed { Align::ONE } else { layout.align };
            let offset = if record == Record::Union { 0 } else { field_align.round_up(end) };
            end = end.max(offset + u64::from(layout.size));
            align = align.max(field_align);
            has_empty_array |= layout.has_empty_array;
            has_union |= self.has_union(ty);
            reference_count = reference_count.saturating_add(self.reference_count(ty));
            placed.push(Field { name: name.into(), offset: checked_size(offset)?, ty });
        }
        let size = checked_size(align.round_up(end))?;
        let members: Vec<_> = placed.iter().map(|field| (field.offset, field.ty)).collect();
        let parts = Parts::Fields(record, placed);
        let composite = self.lay_out(parts, size, align, members.into_iter())?;
        Ok(Composite { has_empty_array, has_union, reference_count, ..composite })
    }

    /// Each of the `members` comes with its offset.
    fn lay_out(
        &self,
        parts: Parts,
        size: u32,
        align: Align,
        members: impl Iterator<Item = (u32, Type)>,
    ) -> Outcome<Composite> {
        let mut leaves = Vec::new();
        // Without repetitions, unions of unions stay small.
        let mut add = |leaf| {
            if !leaves.contains(&leaf) {
                leaves.push(leaf);
            }
        };
        for (start, member) in members.take_while(|_| size <= Layout::SMALL) {
            if let Some(ty) = member.in_register() {
                add((start, container(ty)));
            }
            for &(offset, ty) in self.layout(member)?.leaves {
                add((start + offset, ty));
            }
        }
        Ok(Composite {
            parts,
            size,
            align,
            leaves,
            has_empty_array: false,
            has_union: false,
            reference_count: 0,
        })
    }
}

fn checked_size(size: u64) -> Outcome<u32> {
    if size < SIZE_LIMIT {
        Ok(size as u32)
    } else {
        Err("a struct or an array takes 1 GiB or more".into())
    }
}

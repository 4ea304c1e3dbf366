//! LLVM's types, with their sizes and their flattening into registers.
//!
//! Aggregates are interned by structure, so types compare as integers, and a named structure is the
//! same type as its definition.

use foldhash::HashMap;
use legato_mir::{Align, Diagnostic, IdVec, Imm, Position, Type};
use smallvec::SmallVec;

use super::layout::DataLayout;
use crate::{Result, deeper, error, unsupported};

/// LLVM's names for the scalars that are no integers.
pub const SCALARS: [(&str, Type); 7] = [
    ("ptr", Type::P0),
    ("double", Type::F64),
    ("float", Type::F32),
    ("half", Type::F16),
    ("bfloat", Type::BF16),
    ("x86_fp80", Type::F80),
    ("fp128", Type::F128),
];

/// The most registers that one aggregate value may take.
const MAX_LEAVES: u64 = 1024;
const MAX_SIZE: u64 = 1 << 62;

legato_mir::id!(pub AggregateId, "aggregate.");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Ty {
    Void,
    /// A scalar or a vector, which one virtual register holds.
    Value(Type),
    Aggregate(AggregateId),
    /// A type with no size: an opaque structure, `metadata`, `token` or `label`.
    Opaque,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Shape {
    Array { element: Ty, length: u64 },
    Struct { fields: SmallVec<[Ty; 6]>, packed: bool },
}

#[derive(Clone, Copy, Default)]
pub struct Measures {
    /// The distance between two of them in an array.
    pub size: u64,
    pub align: Align,
    /// How many registers a value takes.
    pub leaves: u64,
    depth: u32,
}

/// A field of a structure, or an element of an array.
#[derive(Clone, Copy)]
pub struct Member {
    pub ty: Ty,
    pub offset: u64,
    /// How many registers the members before it take.
    pub first_leaf: u64,
}

/// A scalar or a vector within a value. Each takes one register.
#[derive(Clone, Copy)]
pub struct Leaf {
    pub ty: Type,
    pub offset: u64,
}

/// The bits of a scalar: as many words as its type needs, lowest first. Bits past its width are
/// arbitrary.
pub type Words = SmallVec<[u64; 2]>;

pub fn low_128_bits(words: &[u64]) -> u128 {
    words.iter().take(2).rfold(0, |high, &word| high << 64 | u128::from(word))
}

pub type Leaves = SmallVec<[Leaf; 4]>;

#[derive(Clone)]
struct Aggregate {
    shape: Shape,
    measures: Measures,
    /// Empty for an array.
    fields: Vec<Member>,
}

#[derive(Clone, Default)]
pub struct TypeTable {
    pub layout: DataLayout,
    aggregates: IdVec<AggregateId, Aggregate>,
    interned: HashMap<Shape, AggregateId>,
}

impl TypeTable {
    /// All zero for a type with no size.
    #[inline(always)]
    pub fn measures(&self, ty: Ty) -> Measures {
        match ty {
            Ty::Value(ty) => {
                let align = self.layout.align(ty);
                Measures { size: align.round_up(ty.bytes().into()), align, leaves: 1, depth: 0 }
            }
            Ty::Aggregate(id) => self.aggregates[id].measures,
            Ty::Void | Ty::Opaque => Measures::default(),
        }
    }

    pub fn shape(&self, ty: Ty) -> Option<&Shape> {
        let Ty::Aggregate(id) = ty else { return None };
        Some(&self.aggregates[id].shape)
    }

    /// `None` unless `ty` is an aggregate with such a member.
    pub fn member(&self, ty: Ty, index: u64) -> Option<Member> {
        let Ty::Aggregate(id) = ty else { return None };
        let aggregate = &self.aggregates[id];
        match aggregate.shape {
            Shape::Struct { .. } => aggregate.fields.get(usize::try_from(index).ok()?).copied(),
            Shape::Array { element, length } if index < length => {
                let Measures { size, leaves, .. } = self.measures(element);
                Some(Member { ty: element, offset: size * index, first_leaf: leaves * index })
            }
            Shape::Array { .. } => None,
        }
    }

    /// What an index of `getelementptr` counts in `ty`; `None` in a structure. The first index
    /// counts whole `ty`s.
    #[inline]
    pub fn counted(&self, ty: Ty, is_first: bool) -> Option<Ty> {
        match (ty, self.shape(ty)) {
            _ if is_first => Some(ty),
            (_, Some(&Shape::Array { element, .. })) => Some(element),
            (Ty::Value(vector), _) if vector.is_vector() => Some(Ty::Value(vector.element())),
            _ => None,
        }
    }

    /// Where a constant index of `getelementptr` leads from `ty`: a type, and a byte offset.
    #[inline(always)]
    pub fn step(&self, ty: Ty, index: i64, is_first: bool, at: Position) -> Result<(Ty, i64)> {
        let element = match ty {
            _ if is_first && index == 0 => return Ok((ty, 0)),
            Ty::Aggregate(id)
                if !is_first
                    && let Some(field) = self.aggregates[id].fields.get(index as usize) =>
            {
                return Ok((field.ty, field.offset as i64));
            }
            _ => self.counted(ty, is_first).ok_or_else(|| self.no_member(ty, index, at))?,
        };
        Ok((element, index.wrapping_mul(self.measures(element).size as i64)))
    }

    /// Checks that registers can hold a value of this type.
    pub fn check_fits_registers(&self, ty: Ty, at: Position) -> Result<()> {
        if ty == Ty::Opaque {
            return Err(unsupported(at, "a value of an opaque, metadata, token or label type"));
        }
        if matches!(ty, Ty::Aggregate(_)) && self.measures(ty).leaves > MAX_LEAVES {
            let message = format!(
                "a value of type `{}` has more than {MAX_LEAVES} members: keep it in memory, and \
                 copy it with `llvm.memcpy`",
                self.show(ty)
            );
            return Err(error(at, message));
        }
        Ok(())
    }

    pub fn leaves(&self, ty: Ty, at: Position) -> Result<Leaves> {
        self.check_fits_registers(ty, at)?;
        let mut leaves = Leaves::new();
        self.flatten(ty, 0, &mut leaves);
        Ok(leaves)
    }

    fn flatten(&self, ty: Ty, offset: u64, leaves: &mut Leaves) {
        if let Ty::Value(ty) = ty {
            leaves.push(Leaf { ty, offset });
        } else if self.measures(ty).leaves > 0 {
            for member in (0..).map_while(|index| self.member(ty, index)) {
                self.flatten(member.ty, offset + member.offset, leaves);
            }
        }
    }

    /// The array or structure of this shape.
    pub fn intern(&mut self, shape: Shape, at: Position) -> Result<Ty> {
        if let Some(&id) = self.interned.get(&shape) {
            return Ok(Ty::Aggregate(id));
        }
        let members = match &shape {
            Shape::Array { element, .. } => std::slice::from_ref(element),
            Shape::Struct { fields, .. } => fields,
        };
        if members.contains(&Ty::Void) {
            return Err(error(at, "an aggregate cannot hold `void`"));
        }
        if members.contains(&Ty::Opaque) {
            return Ok(Ty::Opaque);
        }
        let mut aggregate =
            self.lay_out(shape.clone()).ok_or_else(|| error(at, "this type is too large"))?;
        aggregate.measures.depth = deeper(aggregate.measures.depth, at)?;
        let id = self.aggregates.push(aggregate);
        self.interned.insert(shape, id);
        Ok(Ty::Aggregate(id))
    }

    /// `None` if it is too large. A leaf takes at least a byte, so their count cannot overflow.
    fn lay_out(&self, shape: Shape) -> Option<Aggregate> {
        let fits = |size: &u64| *size <= MAX_SIZE;
        let mut whole = Measures::default();
        let mut members = Vec::new();
        match &shape {
            &Shape::Array { element, length } => {
                whole = self.measures(element);
                whole.size = whole.size.checked_mul(length).filter(fits)?;
                whole.leaves *= length;
            }
            Shape::Struct { fields, packed } => {
                for &ty in fields {
                    let field = self.measures(ty);
                    let align = if *packed { Align::ONE } else { field.align };
                    let offset = align.round_up(whole.size);
                    members.push(Member { ty, offset, first_leaf: whole.leaves });
                    whole.size = Some(offset + field.size).filter(fits)?;
                    whole.align = whole.align.max(align);
                    whole.leaves += field.leaves;
                    whole.depth = whole.depth.max(field.depth);
                }
                if !packed {
                    whole.align = whole.align.max(self.layout.structure);
                }
                whole.size = whole.align.round_up(whole.size);
            }
        }
        Some(Aggregate { shape, measures: whole, fields: members })
    }

    /// The structure of two values.
    pub fn pair(&mut self, members: [Type; 2], at: Position) -> Result<Ty> {
        let fields = members.into_iter().map(Ty::Value).collect();
        self.intern(Shape::Struct { fields, packed: false }, at)
    }

    #[inline]
    pub fn expect(&self, expected: Ty, found: Ty, at: Position) -> Result<()> {
        if found == expected { Ok(()) } else { Err(self.mismatch(expected, found, at)) }
    }

    #[cold]
    pub fn mismatch(&self, expected: Ty, found: Ty, at: Position) -> Diagnostic {
        let expected = self.show(expected);
        let found = self.show(found);
        error(at, format!("expected a value of type `{expected}`, found one of type `{found}`"))
    }

    /// Checks that `ty` is an aggregate or a vector with this many members.
    pub fn expect_members(&self, ty: Ty, count: usize, at: Position) -> Result<()> {
        let own = match (ty, self.shape(ty)) {
            (_, Some(Shape::Array { length, .. })) => Some(*length),
            (_, Some(Shape::Struct { fields, .. })) => Some(fields.len() as u64),
            (Ty::Value(vector), _) if vector.is_vector() => Some(vector.lanes().into()),
            _ => None,
        };
        if own == Some(count as u64) {
            return Ok(());
        }
        let ty = self.show(ty);
        Err(error(at, format!("expected a value of type `{ty}`, found {count} members")))
    }

    /// Checks that `ty` is that of a string of `length` bytes.
    pub fn expect_string(&self, ty: Ty, length: usize, at: Position) -> Result<()> {
        let string = Shape::Array { element: Ty::Value(Type::I8), length: length as u64 };
        if self.shape(ty) == Some(&string) {
            return Ok(());
        }
        let ty = self.show(ty);
        Err(error(at, format!("expected a value of type `{ty}`, found a string of {length} bytes")))
    }

    #[cold]
    pub fn no_member(&self, ty: Ty, index: impl std::fmt::Display, at: Position) -> Diagnostic {
        error(at, format!("`{}` has no member {index}", self.show(ty)))
    }

    /// The type as LLVM writes it, without the inner levels of a deep one or the end of a long one.
    pub fn show(&self, ty: Ty) -> String {
        self.show_levels(ty, 2)
    }

    fn show_levels(&self, ty: Ty, levels: u32) -> String {
        const MAX_FIELDS: usize = 16;
        let inner = |&ty: &Ty| self.show_levels(ty, levels - 1);
        match ty {
            Ty::Void => "void".to_owned(),
            Ty::Opaque => "opaque".to_owned(),
            Ty::Value(ty) => spelling(ty),
            Ty::Aggregate(_) if levels == 0 => "...".to_owned(),
            Ty::Aggregate(id) => match &self.aggregates[id].shape {
                Shape::Array { element, length } => format!("[{length} x {}]", inner(element)),
                Shape::Struct { fields, packed } => {
                    let mut shown: Vec<_> = fields.iter().take(MAX_FIELDS).map(inner).collect();
                    if fields.len() > MAX_FIELDS {
                        shown.push("...".to_owned());
                    }
                    let fields = shown.join(", ");
                    if *packed { format!("<{{ {fields} }}>") } else { format!("{{ {fields} }}") }
                }
            },
        }
    }
}

pub fn integer(bits: u64, at: Position) -> Result<Ty> {
    let limit = || error(at, format!("an integer must have 1 to {} bits", Type::MAX_BITS));
    Type::checked_int(bits).map(Ty::Value).ok_or_else(limit)
}

/// The error for a type that only other targets have.
pub fn refusal(name: &str, at: Position) -> Diagnostic {
    unsupported(at, format_args!("the type `{name}`"))
}

#[inline]
pub fn check_address_space(space: u64, at: Position) -> Result<()> {
    if space == 0 { Ok(()) } else { Err(unsupported(at, format_args!("`addrspace({space})`"))) }
}

#[inline]
pub fn alignment(bytes: u64, at: Position) -> Result<Align> {
    Align::new(bytes)
        .ok_or_else(|| error(at, "an alignment must be a power of two, and at most 2^30"))
}

/// The signed value of a scalar integer, if an `i64` holds that.
pub fn small_value(ty: Type, words: &[u64]) -> Option<i64> {
    if !ty.is_scalar_int() {
        return None;
    }
    let value = Imm::constant(ty, words[0] as i64).int();
    let mut higher = (64..ty.bits()).step_by(64).zip(&words[1..]);
    let is_sign = |(done, &word): (u32, &u64)| {
        (word ^ (value >> 63) as u64) << 64u32.saturating_sub(ty.bits() - done) == 0
    };
    higher.all(is_sign).then_some(value)
}

pub fn vector_of(element: Ty, lanes: u64, at: Position) -> Result<Ty> {
    if let Ty::Value(element) = element
        && let Some(vector) = element.checked_vector(lanes)
    {
        return Ok(Ty::Value(vector));
    }
    let message = format!(
        "a vector must have 1 to {} scalars, and at most {} bits",
        Type::MAX_LANES,
        Type::MAX_BITS
    );
    Err(error(at, message))
}

/// A scalar or a vector as LLVM writes it.
pub fn spelling(ty: Type) -> String {
    if ty.is_vector() {
        return format!("<{} x {}>", ty.lanes(), spelling(ty.element()));
    }
    match SCALARS.iter().find(|&&(_, scalar)| scalar == ty) {
        Some(&(name, _)) => name.to_owned(),
        None => ty.to_string(),
    }
}

//! What the source declares: types and their members, namespaces, functions and globals.
//!
//! All of these are *entities* in one table, and refer to each other in any order, cycles included.
//! A debugger is told only of those that a function, a local variable or a root leads to.

use std::ops::BitOr;

use super::{File, Local};
use crate::{Symbol, id};

id!(pub Entity, "entity.");

/// An entity that is a type.
pub type SourceType = Entity;

/// No chain of parents is longer, which bounds the recursion of DWARF's writers and readers.
pub const MAX_NESTING: usize = 64;

/// One entity. Its [`Kind`] says which of the other fields have a meaning.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct EntityInfo {
    pub kind: Kind,
    /// Empty if it has none.
    pub name: String,
    /// The name of the symbol of a function or a global; empty if that is the same.
    pub linkage_name: String,
    /// The file and the line that declare it.
    pub declared_at: Option<(File, u32)>,
    /// In bytes; `None` if it is incomplete or follows from the kind.
    pub size: Option<u64>,
    /// In bytes, if the source states it.
    pub align: Option<u32>,
    /// `None` for the default of its parent.
    pub access: Option<Access>,
    pub flags: Flags,
    /// The namespace, type or function that it is declared in; `None` at the top level.
    pub parent: Option<Entity>,
    /// The type that it has, or that it is made from; `None` for `void`.
    pub ty: Option<SourceType>,
    /// Another entity, as the kind says.
    pub related: Option<Entity>,
    /// What it lists, in order: members, enumerators, dimensions and the parameters of a template.
    pub parts: Vec<Entity>,
}

impl EntityInfo {
    pub fn new(kind: Kind, name: impl Into<String>) -> EntityInfo {
        EntityInfo { kind, name: name.into(), ..EntityInfo::default() }
    }

    /// Whether this is a function's definition, and no mere declaration.
    #[inline]
    pub fn defines_function(&self) -> bool {
        matches!(self.kind, Kind::Function { .. }) && !self.flags.has(Flags::DECLARATION)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A type of which only the name is known, such as that of `nullptr`.
    #[default]
    Unspecified,
    Base(Encoding),
    Pointer,
    /// Its class is `related`.
    PointerToMember,
    /// Another name for a type.
    Alias,
    Modified(Modifier),
    /// The type of a function. `ty` is the result, and the parts are the types of the parameters.
    Signature,
    Array,
    /// For this and a class, `related` is the class that holds the pointer to the virtual table.
    Struct,
    Class,
    Union,
    Enum,
    Namespace,

    /// `ty` is its signature. The declaration of a definition is `related`, as is the class whose
    /// virtual table has the `slot`. A definition also lists its static variables and imports.
    Function {
        slot: Option<u32>,
    },
    /// A variable that no stack frame holds. The static member that it defines is `related`.
    Global(Vec<GlobalPiece>),
    /// A `using` directive, for the `related` namespace.
    ImportAll,
    /// A `using` declaration, or with a name an alias, for the `related` entity.
    Import,

    Dimension {
        first: Option<i64>,
        length: Length,
    },
    Enumerator(Constant),
    Field {
        bit_offset: u64,
        /// The width of a bit field.
        bits: Option<u32>,
        /// In a variant part, the value that selects it; `None` if all other values do.
        discriminant: Option<Constant>,
    },
    StaticMember(Option<Constant>),
    /// So many bytes into the object.
    BaseClass(u64),
    /// Its offset is stored so many bytes before the place that the virtual table's pointer names.
    VirtualBaseClass(u64),
    /// Fields of which one is valid at a time. The field that says which is `related`.
    VariantPart,

    TypeParameter,
    ValueParameter(Option<Constant>),
    /// A parameter that stands for the template of this name.
    TemplateParameter(String),
    ParameterPack,
}

impl Kind {
    /// Whether an entity of this kind contains a part of that kind, and does not just refer to it.
    /// Containing goes at most four levels deep.
    #[inline]
    pub fn contains(&self, part: &Kind) -> bool {
        *self != Kind::Signature && self.level() < part.level()
    }

    #[inline]
    fn level(&self) -> u8 {
        use Kind::*;
        match self {
            Unspecified | Base(_) | Pointer | PointerToMember | Alias | Modified(_) => 0,
            Signature | Array | Struct | Class | Union | Enum | Namespace => 0,
            Function { .. } | VariantPart => 1,
            Global(_) => 2,
            ParameterPack => 3,
            ImportAll | Import | Dimension { .. } | Enumerator(_) | Field { .. } => 4,
            StaticMember(_) | BaseClass(_) | VirtualBaseClass(_) => 4,
            TypeParameter | ValueParameter(_) | TemplateParameter(_) => 4,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Modifier {
    Const,
    Volatile,
    Restrict,
    Atomic,
    Reference,
    RvalueReference,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    Bool,
    Signed,
    Unsigned,
    SignedChar,
    UnsignedChar,
    Float,
    Complex,
    Unicode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Private,
    Protected,
    Public,
}

/// How many elements a dimension of an array has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Length {
    Unknown,
    Fixed(u64),
    /// As many as this variable says.
    Variable(Local),
}

/// An integer, or the bits of a float. The type that goes with it says whether it has a sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    /// The low word comes first.
    words: [u64; 2],
    bits: u8,
}

impl Constant {
    /// The low `bits` of `value`. `None` unless those are from 1 to 128.
    pub fn new(value: u128, bits: u32) -> Option<Constant> {
        let spare_bits = u128::BITS.checked_sub(bits)?;
        let value = value.checked_shl(spare_bits)? >> spare_bits;
        Some(Constant { words: [value as u64, (value >> 64) as u64], bits: bits as u8 })
    }

    pub fn unsigned(self) -> u128 {
        u128::from(self.words[1]) << 64 | u128::from(self.words[0])
    }

    pub fn signed(self) -> i128 {
        let spare_bits = u128::BITS - u32::from(self.bits);
        (self.unsigned() << spare_bits) as i128 >> spare_bits
    }
}

/// Where a global is, or a part of it. The pieces of one global are in order, and do not overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GlobalPiece {
    /// The first bit and the number of bits; `None` for all of the global.
    pub fragment: Option<(u64, u64)>,
    pub storage: Storage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    Memory {
        symbol: Symbol,
        offset: u64,
    },
    /// It is nowhere, and always has this value.
    Value(u64),
    /// An optimizer has shrunk it: the value is the symbol's one byte, times `factor`, plus `addend`.
    Shrunk {
        symbol: Symbol,
        factor: u64,
        addend: u64,
    },
}

impl Storage {
    pub fn symbol(self) -> Option<Symbol> {
        match self {
            Storage::Memory { symbol, .. } | Storage::Shrunk { symbol, .. } => Some(symbol),
            Storage::Value(_) => None,
        }
    }
}

/// A set of the properties that an entity has or lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(u32);

impl Flags {
    pub const NONE: Flags = Flags(0);
    /// It is incomplete, or defined elsewhere.
    pub const DECLARATION: Flags = Flags(1 << 0);
    /// Other modules can refer to it.
    pub const EXTERNAL: Flags = Flags(1 << 1);
    /// The front end has made it up. On the type of a parameter, this holds for the parameter.
    pub const ARTIFICIAL: Flags = Flags(1 << 2);
    /// Its members count as its parent's too, as in an inline namespace or an anonymous union.
    pub const TRANSPARENT: Flags = Flags(1 << 3);
    pub const ENUM_CLASS: Flags = Flags(1 << 4);
    /// An enumerator has no sign.
    pub const UNSIGNED: Flags = Flags(1 << 5);
    /// An array is held and passed as a vector.
    pub const VECTOR: Flags = Flags(1 << 6);
    pub const PASSED_BY_VALUE: Flags = Flags(1 << 7);
    pub const PASSED_BY_REFERENCE: Flags = Flags(1 << 8);
    pub const PROTOTYPED: Flags = Flags(1 << 9);
    pub const VARIADIC: Flags = Flags(1 << 10);
    /// An optimizer has changed a function's parameters, so a debugger must not call it.
    pub const NOT_CALLABLE: Flags = Flags(1 << 11);
    pub const NO_RETURN: Flags = Flags(1 << 12);
    /// The program starts here, as far as its author knows.
    pub const MAIN: Flags = Flags(1 << 13);
    pub const EXPLICIT: Flags = Flags(1 << 14);
    pub const DELETED: Flags = Flags(1 << 15);
    pub const VIRTUAL: Flags = Flags(1 << 16);
    pub const PURE_VIRTUAL: Flags = Flags(1 << 17);
    /// A member function has the qualifier `&`.
    pub const FOR_LVALUES: Flags = Flags(1 << 18);
    /// A member function has the qualifier `&&`.
    pub const FOR_RVALUES: Flags = Flags(1 << 19);
    /// The parameter of a template has its default.
    pub const DEFAULTED: Flags = Flags(1 << 20);

    /// Whether any of `flags` is in the set.
    #[inline]
    pub fn has(self, flags: Flags) -> bool {
        self.0 & flags.0 != 0
    }

    /// These flags if `condition` holds, and else none.
    #[inline]
    pub fn when(self, condition: bool) -> Flags {
        if condition { self } else { Flags::NONE }
    }
}

impl BitOr for Flags {
    type Output = Flags;

    #[inline]
    fn bitor(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }
}

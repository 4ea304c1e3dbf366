//! The bits of the fields `flags` and `spFlags`, as bitcode has them.

use legato_mir::debug::{Access, Flags};

const PRIVATE: u32 = 1;
const PROTECTED: u32 = 2;
const PUBLIC: u32 = PRIVATE | PROTECTED;
pub const FORWARD: u32 = 1 << 2;
pub const VIRTUAL: u32 = 1 << 5;
const ARTIFICIAL: u32 = 1 << 6;
const EXPLICIT: u32 = 1 << 7;
const PROTOTYPED: u32 = 1 << 8;
const OBJECT_POINTER: u32 = 1 << 10;
const VECTOR: u32 = 1 << 11;
pub const STATIC_MEMBER: u32 = 1 << 12;
const LVALUE_REFERENCE: u32 = 1 << 13;
const RVALUE_REFERENCE: u32 = 1 << 14;
const EXPORT_SYMBOLS: u32 = 1 << 15;
pub const BIT_FIELD: u32 = 1 << 19;
const NO_RETURN: u32 = 1 << 20;
const PASS_BY_VALUE: u32 = 1 << 22;
const PASS_BY_REFERENCE: u32 = 1 << 23;
const ENUM_CLASS: u32 = 1 << 24;

const SP_VIRTUAL: u32 = 1 << 0;
const SP_PURE_VIRTUAL: u32 = 1 << 1;
const SP_LOCAL: u32 = 1 << 2;
const SP_MAIN: u32 = 1 << 8;
const SP_DELETED: u32 = 1 << 9;

/// The bits of a flag of either field; zero for one that legato has no use for.
#[inline(always)]
pub fn named(name: &str) -> u32 {
    match name {
        "DIFlagPrivate" => PRIVATE,
        "DIFlagProtected" => PROTECTED,
        "DIFlagPublic" => PUBLIC,
        "DIFlagFwdDecl" => FORWARD,
        "DIFlagVirtual" => VIRTUAL,
        "DIFlagIndirectVirtualBase" => FORWARD | VIRTUAL,
        "DIFlagArtificial" => ARTIFICIAL,
        "DIFlagExplicit" => EXPLICIT,
        "DIFlagPrototyped" => PROTOTYPED,
        "DIFlagObjectPointer" => OBJECT_POINTER,
        "DIFlagVector" => VECTOR,
        "DIFlagStaticMember" => STATIC_MEMBER,
        "DIFlagLValueReference" => LVALUE_REFERENCE,
        "DIFlagRValueReference" => RVALUE_REFERENCE,
        "DIFlagExportSymbols" => EXPORT_SYMBOLS,
        "DIFlagBitField" => BIT_FIELD,
        "DIFlagNoReturn" => NO_RETURN,
        "DIFlagTypePassByValue" => PASS_BY_VALUE,
        "DIFlagTypePassByReference" => PASS_BY_REFERENCE,
        "DIFlagEnumClass" => ENUM_CLASS,
        "DISPFlagVirtual" => SP_VIRTUAL,
        "DISPFlagPureVirtual" => SP_PURE_VIRTUAL,
        "DISPFlagLocalToUnit" => SP_LOCAL,
        "DISPFlagMainSubprogram" => SP_MAIN,
        "DISPFlagDeleted" => SP_DELETED,
        _ => 0,
    }
}

#[inline]
pub fn access(bits: u32) -> Option<Access> {
    match bits & PUBLIC {
        PRIVATE => Some(Access::Private),
        PROTECTED => Some(Access::Protected),
        PUBLIC => Some(Access::Public),
        _ => None,
    }
}

/// What the field `flags` says in the same way on any kind of node.
#[inline]
pub fn common(bits: u32) -> Flags {
    let meanings = [
        (ARTIFICIAL, Flags::ARTIFICIAL),
        (EXPLICIT, Flags::EXPLICIT),
        (PROTOTYPED, Flags::PROTOTYPED),
        (VECTOR, Flags::VECTOR),
        (LVALUE_REFERENCE, Flags::FOR_LVALUES),
        (RVALUE_REFERENCE, Flags::FOR_RVALUES),
        (EXPORT_SYMBOLS, Flags::TRANSPARENT),
        (NO_RETURN, Flags::NO_RETURN),
        (PASS_BY_VALUE, Flags::PASSED_BY_VALUE),
        (PASS_BY_REFERENCE, Flags::PASSED_BY_REFERENCE),
        (ENUM_CLASS, Flags::ENUM_CLASS),
    ];
    translate(bits, meanings)
}

/// What the field `spFlags` says.
pub fn of_subprogram(bits: u32) -> Flags {
    let meanings = [
        (SP_VIRTUAL, Flags::VIRTUAL),
        (SP_PURE_VIRTUAL, Flags::PURE_VIRTUAL),
        (SP_MAIN, Flags::MAIN),
        (SP_DELETED, Flags::DELETED),
    ];
    translate(bits, meanings) | Flags::EXTERNAL.when(bits & SP_LOCAL == 0)
}

#[inline(always)]
fn translate<const N: usize>(bits: u32, meanings: [(u32, Flags); N]) -> Flags {
    if bits == 0 {
        return Flags::NONE;
    }
    meanings.iter().fold(Flags::NONE, |all, &(bit, flag)| all | flag.when(bits & bit != 0))
}

//! The numbers that LLVM's writers give to blocks, records and keywords.

use legato_mir::{FloatPredicate, IntPredicate, Opcode};

pub mod block {
    pub const INFO: u32 = 0;
    pub const MODULE: u32 = 8;
    pub const ATTRIBUTE_LISTS: u32 = 9;
    pub const ATTRIBUTE_GROUPS: u32 = 10;
    pub const CONSTANTS: u32 = 11;
    pub const FUNCTION: u32 = 12;
    pub const IDENTIFICATION: u32 = 13;
    pub const METADATA: u32 = 15;
    pub const ATTACHMENTS: u32 = 16;
    pub const TYPES: u32 = 17;
    pub const METADATA_KINDS: u32 = 22;
    pub const STRING_TABLE: u32 = 23;
}

pub mod module {
    pub const VERSION: u32 = 1;
    pub const TRIPLE: u32 = 2;
    pub const DATA_LAYOUT: u32 = 3;
    pub const ASSEMBLY: u32 = 4;
    pub const SECTION_NAME: u32 = 5;
    pub const VARIABLE: u32 = 7;
    pub const FUNCTION: u32 = 8;
    pub const COLLECTOR_NAME: u32 = 11;
    pub const COMDAT: u32 = 12;
    pub const SYMBOL_TABLE_OFFSET: u32 = 13;
    pub const ALIAS: u32 = 14;
    pub const SOURCE_FILENAME: u32 = 16;
    pub const HASH: u32 = 17;
    pub const IFUNC: u32 = 18;
}

pub mod ty {
    pub const COUNT: u32 = 1;
    pub const VOID: u32 = 2;
    pub const FLOAT: u32 = 3;
    pub const DOUBLE: u32 = 4;
    pub const LABEL: u32 = 5;
    pub const OPAQUE: u32 = 6;
    pub const INTEGER: u32 = 7;
    pub const TYPED_POINTER: u32 = 8;
    pub const HALF: u32 = 10;
    pub const ARRAY: u32 = 11;
    pub const VECTOR: u32 = 12;
    pub const X86_FP80: u32 = 13;
    pub const FP128: u32 = 14;
    pub const PPC_FP128: u32 = 15;
    pub const METADATA: u32 = 16;
    pub const X86_MMX: u32 = 17;
    pub const STRUCT: u32 = 18;
    pub const STRUCT_NAME: u32 = 19;
    pub const NAMED_STRUCT: u32 = 20;
    pub const FUNCTION: u32 = 21;
    pub const TOKEN: u32 = 22;
    pub const BFLOAT: u32 = 23;
    pub const X86_AMX: u32 = 24;
    pub const POINTER: u32 = 25;
    pub const TARGET: u32 = 26;
}

pub mod constant {
    pub const SET_TYPE: u32 = 1;
    pub const NULL: u32 = 2;
    pub const UNDEF: u32 = 3;
    pub const INTEGER: u32 = 4;
    pub const WIDE_INTEGER: u32 = 5;
    pub const FLOAT: u32 = 6;
    pub const AGGREGATE: u32 = 7;
    pub const STRING: u32 = 8;
    pub const C_STRING: u32 = 9;
    pub const BINARY: u32 = 10;
    pub const CAST: u32 = 11;
    /// The next three forms of `getelementptr` are those up to LLVM 18.
    pub const PLAIN_GEP: u32 = 12;
    pub const INBOUNDS_GEP: u32 = 20;
    pub const GEP_WITH_RANGE_INDEX: u32 = 24;
    pub const SELECT: u32 = 13;
    pub const EXTRACT_ELEMENT: u32 = 14;
    pub const INSERT_ELEMENT: u32 = 15;
    pub const SHUFFLE: u32 = 16;
    pub const COMPARE: u32 = 17;
    pub const RESIZING_SHUFFLE: u32 = 19;
    pub const BLOCK_ADDRESS: u32 = 21;
    pub const DATA: u32 = 22;
    pub const UNARY: u32 = 25;
    pub const POISON: u32 = 26;
    pub const DSO_LOCAL_EQUIVALENT: u32 = 27;
    pub const NO_CFI: u32 = 29;
    pub const ASSEMBLY: u32 = 30;
    pub const GEP_WITH_RANGE: u32 = 31;
    pub const GEP: u32 = 32;
    pub const PTRAUTH: u32 = 33;
    pub const PTRAUTH_WITH_DEACTIVATION: u32 = 34;
}

pub mod instruction {
    pub const BLOCK_COUNT: u32 = 1;
    pub const BINARY: u32 = 2;
    pub const CAST: u32 = 3;
    pub const EXTRACT_ELEMENT: u32 = 6;
    pub const INSERT_ELEMENT: u32 = 7;
    pub const SHUFFLE: u32 = 8;
    pub const RET: u32 = 10;
    pub const BR: u32 = 11;
    pub const SWITCH: u32 = 12;
    pub const INVOKE: u32 = 13;
    pub const UNREACHABLE: u32 = 15;
    pub const PHI: u32 = 16;
    pub const ALLOCA: u32 = 19;
    pub const LOAD: u32 = 20;
    pub const VA_ARG: u32 = 23;
    pub const EXTRACT_VALUE: u32 = 26;
    pub const INSERT_VALUE: u32 = 27;
    pub const COMPARE: u32 = 28;
    pub const SELECT: u32 = 29;
    pub const INDIRECT_BR: u32 = 31;
    pub const SAME_LOCATION: u32 = 33;
    pub const CALL: u32 = 34;
    pub const LOCATION: u32 = 35;
    pub const FENCE: u32 = 36;
    pub const RESUME: u32 = 39;
    pub const ATOMIC_LOAD: u32 = 41;
    pub const GEP: u32 = 43;
    pub const STORE: u32 = 44;
    pub const ATOMIC_STORE: u32 = 45;
    pub const CMPXCHG: u32 = 46;
    pub const LANDING_PAD: u32 = 47;
    pub const CLEANUP_RET: u32 = 48;
    pub const CATCH_RET: u32 = 49;
    pub const CATCH_PAD: u32 = 50;
    pub const CLEANUP_PAD: u32 = 51;
    pub const CATCH_SWITCH: u32 = 52;
    pub const OPERAND_BUNDLE: u32 = 55;
    pub const UNARY: u32 = 56;
    pub const CALLBR: u32 = 57;
    pub const FREEZE: u32 = 58;
    pub const ATOMIC_RMW: u32 = 59;
    pub const BLOCK_ADDRESS_USERS: u32 = 60;
    pub const FIRST_DEBUG_RECORD: u32 = 61;
    pub const DEBUG_VALUE: u32 = 61;
    pub const DEBUG_DECLARE: u32 = 62;
    pub const DEBUG_ASSIGN: u32 = 63;
    pub const DEBUG_SIMPLE_VALUE: u32 = 64;
    pub const LAST_DEBUG_RECORD: u32 = 66;

    /// Whether a record tells of the instruction before it, and only for debuggers.
    #[inline]
    pub fn is_debug(code: u32) -> bool {
        matches!(code, LOCATION | SAME_LOCATION | FIRST_DEBUG_RECORD..=LAST_DEBUG_RECORD)
    }

    /// Whether a record that may stand among instructions is none.
    #[inline]
    pub fn is_aside(code: u32) -> bool {
        is_debug(code) || matches!(code, OPERAND_BUNDLE | BLOCK_ADDRESS_USERS)
    }

    /// What messages call an instruction. `None` for any other record.
    pub fn name(code: u32) -> Option<&'static str> {
        Some(match code {
            BINARY => "binary operation",
            CAST => "cast",
            EXTRACT_ELEMENT => "extractelement",
            INSERT_ELEMENT => "insertelement",
            SHUFFLE => "shufflevector",
            RET => "ret",
            BR => "br",
            SWITCH => "switch",
            INVOKE => "invoke",
            UNREACHABLE => "unreachable",
            PHI => "phi",
            ALLOCA => "alloca",
            LOAD | ATOMIC_LOAD => "load",
            VA_ARG => "va_arg",
            EXTRACT_VALUE => "extractvalue",
            INSERT_VALUE => "insertvalue",
            COMPARE => "comparison",
            SELECT => "select",
            INDIRECT_BR => "indirectbr",
            CALL => "call",
            FENCE => "fence",
            RESUME => "resume",
            GEP => "getelementptr",
            STORE | ATOMIC_STORE => "store",
            CMPXCHG => "cmpxchg",
            LANDING_PAD => "landingpad",
            CLEANUP_RET => "cleanupret",
            CATCH_RET => "catchret",
            CATCH_PAD => "catchpad",
            CLEANUP_PAD => "cleanuppad",
            CATCH_SWITCH => "catchswitch",
            UNARY => "fneg",
            CALLBR => "callbr",
            FREEZE => "freeze",
            ATOMIC_RMW => "atomicrmw",
            _ => return None,
        })
    }
}

pub mod metadata {
    pub const VALUE: u32 = 2;
    pub const TUPLE: u32 = 3;
    pub const NAME: u32 = 4;
    pub const DISTINCT_TUPLE: u32 = 5;
    pub const KIND: u32 = 6;
    pub const LOCATION: u32 = 7;
    pub const NAMED_LIST: u32 = 10;
    pub const ATTACHMENT: u32 = 11;
    pub const SUBRANGE: u32 = 13;
    pub const ENUMERATOR: u32 = 14;
    pub const BASIC_TYPE: u32 = 15;
    pub const FILE: u32 = 16;
    pub const DERIVED_TYPE: u32 = 17;
    pub const COMPOSITE_TYPE: u32 = 18;
    pub const SUBROUTINE_TYPE: u32 = 19;
    pub const COMPILE_UNIT: u32 = 20;
    pub const SUBPROGRAM: u32 = 21;
    pub const LEXICAL_BLOCK: u32 = 22;
    pub const LEXICAL_BLOCK_FILE: u32 = 23;
    pub const NAMESPACE: u32 = 24;
    pub const TEMPLATE_TYPE: u32 = 25;
    pub const TEMPLATE_VALUE: u32 = 26;
    pub const GLOBAL_VARIABLE: u32 = 27;
    pub const LOCAL_VARIABLE: u32 = 28;
    pub const EXPRESSION: u32 = 29;
    pub const IMPORTED_ENTITY: u32 = 31;
    pub const STRINGS: u32 = 35;
    pub const GLOBAL_ATTACHMENT: u32 = 36;
    pub const GLOBAL_VARIABLE_EXPRESSION: u32 = 37;
    pub const INDEX_OFFSET: u32 = 38;
    pub const INDEX: u32 = 39;
    pub const ARGUMENT_LIST: u32 = 46;
}

/// Integers and floats share these numbers.
#[inline]
pub fn binary_opcode(code: u64, is_float: bool) -> Option<Opcode> {
    use Opcode::*;
    const OF_INTEGERS: [Opcode; 13] =
        [Add, Sub, Mul, Udiv, Sdiv, Urem, Srem, Shl, Lshr, Ashr, And, Or, Xor];
    match code {
        _ if !is_float => OF_INTEGERS.get(code as usize).copied(),
        0 => Some(Fadd),
        1 => Some(Fsub),
        2 => Some(Fmul),
        4 => Some(Fdiv),
        6 => Some(Frem),
        _ => None,
    }
}

pub const ADDRESS_SPACE_CAST: u64 = 12;

#[inline]
pub fn cast_opcode(code: u64) -> Option<Opcode> {
    use Opcode::*;
    const POINTER_TO_ADDRESS: u64 = 13;
    const CASTS: [Opcode; 12] = [
        Trunc, Zext, Sext, Fptoui, Fptosi, Uitofp, Sitofp, Fptrunc, Fpext, PtrToInt, IntToPtr,
        Bitcast,
    ];
    if code == POINTER_TO_ADDRESS { Some(PtrToInt) } else { CASTS.get(code as usize).copied() }
}

#[inline]
pub fn int_predicate(code: u64) -> Option<IntPredicate> {
    use IntPredicate::*;
    const FIRST: u64 = 32;
    [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle].get(code.wrapping_sub(FIRST) as usize).copied()
}

pub fn float_predicate(code: u64) -> Option<FloatPredicate> {
    use FloatPredicate::*;
    let all = [False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une, True];
    all.get(code as usize).copied()
}

#[rustfmt::skip]
pub const ATOMIC_OPERATIONS: [&str; 21] = [
    "xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin", "fadd", "fsub",
    "fmax", "fmin", "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat", "fmaximum", "fminimum",
];

pub fn linkage(code: u64) -> Option<&'static str> {
    Some(match code {
        0 => "external",
        2 => "appending",
        3 => "internal",
        7 => "extern_weak",
        8 => "common",
        9 => "private",
        12 => "available_externally",
        16 => "weak",
        17 => "weak_odr",
        18 => "linkonce",
        19 => "linkonce_odr",
        _ => return None,
    })
}

/// Those that occur on the processors that legato has.
pub fn convention(code: u64) -> Option<&'static str> {
    Some(match code {
        0 => "ccc",
        8 => "fastcc",
        9 => "coldcc",
        10 => "ghccc",
        13 => "anyregcc",
        14 => "preserve_mostcc",
        15 => "preserve_allcc",
        16 => "swiftcc",
        17 => "cxx_fast_tlscc",
        18 => "tailcc",
        19 => "cfguard_checkcc",
        20 => "swifttailcc",
        21 => "preserve_nonecc",
        64 => "x86_stdcallcc",
        65 => "x86_fastcallcc",
        70 => "x86_thiscallcc",
        77 => "intel_ocl_bicc",
        78 => "x86_64_sysvcc",
        79 => "win64cc",
        80 => "x86_vectorcallcc",
        83 => "x86_intrcc",
        92 => "x86_regcallcc",
        97 => "aarch64_vector_pcs",
        98 => "aarch64_sve_vector_pcs",
        107 => "graalcc",
        _ => return None,
    })
}

/// By their numbers, from one on.
#[rustfmt::skip]
pub const ATTRIBUTES: [&str; 105] = [
    "align", "alwaysinline", "byval", "inlinehint", "inreg", "minsize", "naked", "nest", "noalias",
    "nobuiltin", "nocapture", "noduplicate", "noimplicitfloat", "noinline", "nonlazybind",
    "noredzone", "noreturn", "nounwind", "optsize", "readnone", "readonly", "returned",
    "returns_twice", "signext", "alignstack", "ssp", "sspreq", "sspstrong", "sret",
    "sanitize_address", "sanitize_thread", "sanitize_memory", "uwtable", "zeroext", "builtin",
    "cold", "optnone", "inalloca", "nonnull", "jumptable", "dereferenceable",
    "dereferenceable_or_null", "convergent", "safestack", "argmemonly", "swiftself", "swifterror",
    "norecurse", "inaccessiblememonly", "inaccessiblemem_or_argmemonly", "allocsize", "writeonly",
    "speculatable", "strictfp", "sanitize_hwaddress", "nocf_check", "optforfuzzing",
    "shadowcallstack", "speculative_load_hardening", "immarg", "willreturn", "nofree", "nosync",
    "sanitize_memtag", "preallocated", "nomerge", "null_pointer_is_valid", "noundef", "byref",
    "mustprogress", "nocallback", "hot", "noprofile", "vscale_range", "swiftasync",
    "nosanitize_coverage", "elementtype", "disable_sanitizer_instrumentation", "nosanitize_bounds",
    "allocalign", "allocptr", "allockind", "presplitcoroutine", "fn_ret_thunk_extern",
    "skipprofile", "memory", "nofpclass", "optdebug", "writable", "coro_only_destroy_when_complete",
    "dead_on_unwind", "range", "sanitize_numerical_stability", "initializes", "hybrid_patchable",
    "sanitize_realtime", "sanitize_realtime_blocking", "coro_elide_safe", "noext",
    "nodivergencesource", "sanitize_type", "captures", "dead_on_return", "sanitize_alloc_token",
    "nocreateundeforpoison",
];

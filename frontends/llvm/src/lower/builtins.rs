//! The functions of the C library that `-O2` knows by their names.
//!
//! IR that nothing has optimized declares them with next to no attributes. A function counts only if
//! the module does not define it, its signature is C's, and the call is not `nobuiltin`.

use legato_mir::{CallConv, Effects, Opcode, Reach, Signature, Type};

#[derive(Clone, Copy)]
pub(super) enum Builtin {
    /// The arguments are the opcode's uses.
    Operation(Opcode),
    /// The same for `memcpy` and its like, which return their first argument.
    Bytes(Opcode),
    /// It stays a call.
    Call(Effects),
    /// The same, but it is marked as the library's, so that the optimizer may rewrite it.
    Library(Effects),
}

const RETURNS: Effects = Effects { always_returns: true, never_unwinds: true, ..Effects::UNKNOWN };
const READS: Effects = Effects { reads: Reach::Arguments, writes: Reach::Nothing, ..RETURNS };
const COMPARES: Effects = Effects { uncaptured: 0b11, ..READS };
/// It returns a pointer into its first argument.
const SEARCHES: Effects = Effects { uncaptured: 0b10, ..READS };
const COPIES: Effects = Effects { writes: Reach::Arguments, ..SEARCHES };
const ALLOCATES: Effects = Effects { allocates: true, ..RETURNS };
const SETS_ERRNO: Effects = Effects { reads: Reach::Nothing, ..RETURNS };
const STOPS: Effects = Effects { never_returns: true, ..Effects::UNKNOWN };

impl Builtin {
    pub fn of(name: &str, signature: &Signature) -> Option<Builtin> {
        let (prototype, builtin) = Self::named(name)?;
        let letter = |ty: Type| match ty {
            Type::P0 => 'p',
            Type::I32 => 'i',
            Type::I64 => 'l',
            Type::F32 => 'f',
            Type::F64 => 'd',
            _ => '?',
        };
        let params = signature.params.iter().map(|param| letter(param.ty));
        let results = signature.results.iter().map(|result| letter(result.ty));
        let agrees = params.chain(['>']).chain(results).eq(prototype.chars());
        (agrees && !signature.variadic && signature.conv == CallConv::C).then_some(builtin)
    }

    /// With its prototype, which has a letter for the type of each parameter and of the result.
    fn named(name: &str) -> Option<(&'static str, Builtin)> {
        use Builtin::{Bytes, Call, Library, Operation};
        Some(match name {
            "memcpy" => ("ppl>p", Bytes(Opcode::Memcpy)),
            "memmove" => ("ppl>p", Bytes(Opcode::Memmove)),
            "memset" => ("pil>p", Bytes(Opcode::Memset)),
            "memcmp" | "bcmp" => ("ppl>i", Library(COMPARES)),
            "memchr" => ("pil>p", Call(READS)),
            "strlen" => ("p>l", Library(Effects { uncaptured: 1, ..READS })),
            "strnlen" => ("pl>l", Call(Effects { uncaptured: 1, ..READS })),
            "strcmp" => ("pp>i", Call(COMPARES)),
            "strncmp" => ("ppl>i", Call(COMPARES)),
            "strspn" | "strcspn" => ("pp>l", Call(COMPARES)),
            "strchr" | "strrchr" => ("pi>p", Call(READS)),
            "strstr" | "strpbrk" => ("pp>p", Call(SEARCHES)),
            "strcpy" | "strcat" | "stpcpy" => ("pp>p", Call(COPIES)),
            "strncpy" | "strncat" => ("ppl>p", Call(COPIES)),

            "malloc" => ("l>p", Call(ALLOCATES)),
            "calloc" | "aligned_alloc" => ("ll>p", Call(ALLOCATES)),
            "free" => ("p>", Call(Effects { uncaptured: 1, ..RETURNS })),
            "abort" => (">", Call(STOPS)),
            "exit" | "_Exit" => ("i>", Call(STOPS)),

            "abs" => ("i>i", Operation(Opcode::Abs)),
            "labs" | "llabs" => ("l>l", Operation(Opcode::Abs)),
            _ => match name.strip_suffix('f').and_then(Self::math) {
                Some((1, builtin)) => ("f>f", builtin),
                Some((_, builtin)) => ("ff>f", builtin),
                None => match Self::math(name)? {
                    (1, builtin) => ("d>d", builtin),
                    (_, builtin) => ("dd>d", builtin),
                },
            },
        })
    }

    /// A function of libm by its name for `double`, with the number of its parameters.
    fn math(name: &str) -> Option<(usize, Builtin)> {
        use Builtin::{Call, Library, Operation};
        Some(match name {
            "fabs" => (1, Operation(Opcode::Fabs)),
            "floor" => (1, Operation(Opcode::Ffloor)),
            "ceil" => (1, Operation(Opcode::Fceil)),
            "trunc" => (1, Operation(Opcode::Ftrunc)),
            "copysign" => (2, Operation(Opcode::Fcopysign)),
            "sqrt" => (1, Library(SETS_ERRNO)),
            "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "sinh" | "cosh" | "tanh" | "exp"
            | "exp2" | "log" | "log2" | "log10" => (1, Call(SETS_ERRNO)),
            "pow" | "atan2" | "fmod" | "hypot" => (2, Call(SETS_ERRNO)),
            _ => return None,
        })
    }
}

//! Signatures, and what they become in MIR.
//!
//! Parameters and a lone result follow the platform's rules for C. C has none for several results,
//! and its copies in the caller's frame would not outlive a tail call. So several results, and all
//! values under [`Convention::Tail`], follow legato's own rules:
//!
//! | Value | As an argument | As a result |
//! | --- | --- | --- |
//! | A number, a pointer or a vector | Itself | Itself |
//! | A small aggregate | Its leaves | Its leaves |
//! | Another of up to 16 bytes | Its words | Its words |
//! | A larger one | A copy on the stack | A place whose address leads the arguments |

use legato_abi::{CType, Transfer};
use legato_mir::{self as mir, Abi, CallConv, Param, Passing};
use smallvec::SmallVec;

use super::pieces::Piece;
use super::{ModuleBuilder, Outcome, Type};

/// The most bytes that legato's own rules pass as words.
const TWO_WORDS: u32 = 16;

/// Where arguments and results travel, and which registers a call keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Convention {
    /// That of the target's C compilers.
    #[default]
    C,
    /// Any [`tail_call`](crate::FunctionBuilder::tail_call) between two such functions is a jump.
    /// Only code from legato can call them, and they cannot be variadic.
    Tail,
    /// The callee saves nearly all integer registers, which suits slow paths. Clang's `preserve_most`.
    PreserveMost,
    /// The callee saves nearly all registers. Clang's `preserve_all`.
    PreserveAll,
    /// The callee saves next to none, and many carry arguments. Clang's `preserve_none`.
    PreserveNone,
    /// That of 64-bit Windows, C's `ms_abi`, on x86-64. It takes no structs or arrays here.
    Win64,
}

impl Convention {
    fn in_mir(self) -> CallConv {
        match self {
            Convention::C => CallConv::C,
            Convention::Tail => CallConv::Tail,
            Convention::PreserveMost => CallConv::PreserveMost,
            Convention::PreserveAll => CallConv::PreserveAll,
            Convention::PreserveNone => CallConv::PreserveNone,
            Convention::Win64 => CallConv::Win64,
        }
    }
}

/// The parameters and the results of a function, and its [`Convention`].
///
/// ```
/// use legato::{Convention, Signature, Type};
///
/// let printf = Signature::new(&[Type::PTR], Some(Type::I32)).variadic();
/// assert_ne!(printf, Signature::new(&[Type::PTR], Some(Type::I32)));
/// let divide = Signature::new(&[Type::U64, Type::U64], None)
///     .with_results(&[Type::U64, Type::U64])
///     .with_convention(Convention::Tail);
/// assert_eq!(divide.results().len(), 2);
/// ```
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub(super) params: SmallVec<[Type; 4]>,
    pub(super) results: SmallVec<[Type; 1]>,
    pub(super) is_variadic: bool,
    pub(super) convention: Convention,
}

// Each call clones one, and a derived `Clone` would copy the types one by one.
impl Clone for Signature {
    fn clone(&self) -> Signature {
        let params = SmallVec::from_slice(&self.params);
        Signature { params, results: SmallVec::from_slice(&self.results), ..*self }
    }
}

impl Signature {
    /// One of C's convention. Structs are passed and returned by value. An array goes as a struct
    /// that holds it would.
    pub fn new(params: &[Type], result: Option<Type>) -> Signature {
        Signature {
            params: SmallVec::from_slice(params),
            results: SmallVec::from_slice(result.as_slice()),
            is_variadic: false,
            convention: Convention::C,
        }
    }

    /// The same with C's `...` after the parameters.
    #[must_use]
    pub fn variadic(self) -> Signature {
        Signature { is_variadic: true, ..self }
    }

    /// The same with these results, of any number. Several travel in registers as far as those
    /// reach. C has no such functions, so return a struct to it.
    #[must_use]
    pub fn with_results(self, results: &[Type]) -> Signature {
        Signature { results: SmallVec::from_slice(results), ..self }
    }

    /// The same with another convention.
    #[must_use]
    pub fn with_convention(self, convention: Convention) -> Signature {
        Signature { convention, ..self }
    }

    /// The types of the named parameters.
    pub fn params(&self) -> &[Type] {
        &self.params
    }

    /// The types of the results.
    pub fn results(&self) -> &[Type] {
        &self.results
    }
}

/// A signature in MIR's terms. The places for results in memory are its first parameters.
pub(super) struct Lowered {
    pub signature: mir::Signature,
    pub params: Vec<Transfer>,
    pub results: Transfers,
}

pub(super) type Transfers = SmallVec<[Transfer; 1]>;

/// How many of these results are in memory.
pub(super) fn count_places(results: &[Transfer]) -> usize {
    results.iter().filter(|transfer| **transfer == Transfer::Address).count()
}

impl ModuleBuilder {
    /// Lowers a signature that has `unnamed` arguments after its own.
    pub(super) fn lower(&mut self, signature: &Signature, unnamed: &[Type]) -> Outcome<Lowered> {
        if signature.convention != Convention::C {
            self.check_convention(signature, unnamed)?;
        }
        let named = signature.params.len();
        let params = signature.params.iter().chain(unnamed);
        let mut lowered = match (signature.convention, &signature.results[..]) {
            (Convention::Tail | Convention::Win64, results) => {
                let mut lowered = self.lower_as_c([].iter(), 0, None)?;
                for &ty in params {
                    let transfer = self.lower_own(ty, &mut lowered.signature.params, false)?;
                    lowered.params.push(transfer);
                }
                self.add_own_results(lowered, results)?
            }
            (_, results @ ([] | [_])) => {
                self.lower_as_c(params, named, results.first().copied())?
            }
            (_, results) => {
                let lowered = self.lower_as_c(params, named, None)?;
                self.add_own_results(lowered, results)?
            }
        };
        lowered.signature.variadic = signature.is_variadic;
        lowered.signature.conv = signature.convention.in_mir();
        Ok(lowered)
    }

    fn check_convention(&mut self, signature: &Signature, unnamed: &[Type]) -> Outcome<()> {
        let convention = signature.convention;
        let mut types = signature.params.iter().chain(&signature.results).chain(unnamed);
        let problem = if self.platform.find(convention.in_mir(), false).is_err() {
            format!("{} has no convention {convention:?}", self.target)
        } else if self.platform.find(convention.in_mir(), signature.is_variadic).is_err() {
            format!("a variadic function cannot have the convention {convention:?}")
        } else if convention == Convention::Win64 && types.any(|ty| ty.in_register().is_none()) {
            format!("the convention {convention:?} takes no struct or array")
        } else {
            return Ok(());
        };
        self.unsupported(problem)
    }

    fn lower_as_c<'a>(
        &mut self,
        params: impl Iterator<Item = &'a Type> + Clone,
        named: usize,
        result: Option<Type>,
    ) -> Outcome<Lowered> {
        if self.platform.c.is_on_float_stack(mir::Type::F80)
            && let Some(ty) =
                params.clone().copied().chain(result).find(|&ty| self.types.nests_x87(ty))
        {
            let name = self.types.name(ty);
            return self.unsupported(format!(
                "{name} cannot be passed by value, since it overlays an x87 float, an integer and \
                 a nested aggregate of mixed kinds"
            ));
        }
        let params: SmallVec<[CType; 8]> =
            params.map(|&ty| self.types.in_signature(ty)).collect::<Outcome<_>>()?;
        let result = result.map(|ty| self.types.in_signature(ty)).transpose()?;
        let lowered = self.platform.lower(params.into_iter(), named, result);
        let results = lowered.result.into_iter().collect();
        Ok(Lowered { signature: lowered.signature, params: lowered.params, results })
    }

    fn add_own_results(&self, mut lowered: Lowered, results: &[Type]) -> Outcome<Lowered> {
        for &ty in results {
            let transfer = self.lower_own(ty, &mut lowered.signature.results, true)?;
            lowered.results.push(transfer);
        }
        let places = std::iter::repeat_n(mir::Type::P0.into(), count_places(&lowered.results));
        lowered.signature.params.splice(..0, places);
        Ok(lowered)
    }

    /// Appends to `values` what a `ty` travels as by legato's own rules.
    fn lower_own(&self, ty: Type, values: &mut Vec<Param>, is_result: bool) -> Outcome<Transfer> {
        let layout = match self.types.in_signature(ty)? {
            CType::Struct(layout) => layout,
            CType::Scalar(scalar) => {
                values.push(scalar);
                return Ok(Transfer::Scalar);
            }
        };
        let word = mir::Type::I64;
        let pieces: Vec<Piece> = match self.types.small_leaves(ty)? {
            Some(leaves) => leaves.to_vec(),
            None if layout.size <= TWO_WORDS => {
                (0..layout.size).step_by(word.bytes() as usize).map(|start| (start, word)).collect()
            }
            None if is_result => return Ok(Transfer::Address),
            None => {
                let passing = Passing::ByValue(layout.size);
                let abi = Abi { passing, align: layout.align, ..Abi::default() };
                values.push(Param { ty: mir::Type::P0, abi });
                return Ok(Transfer::Stack);
            }
        };
        values.extend(pieces.iter().map(|&(_, ty)| Param::from(ty)));
        Ok(Transfer::Pieces(pieces))
    }
}

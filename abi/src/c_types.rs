//! C's types in signatures: what each becomes among MIR's parameters and results.

use legato_mir::machine::Bank;
use legato_mir::{Abi, Align, Group, Param, Passing, Signature, Type};

use crate::Platform;
use crate::assignment::WORD_BYTES;

/// A struct, as much as a convention looks at it.
#[derive(Clone, Copy)]
pub struct Layout<'a> {
    pub size: u32,
    pub align: Align,
    /// The scalars and vectors in it with their offsets, unless it is larger than [`Layout::SMALL`].
    /// Those of a union overlap, and those of a packed struct may be misaligned.
    pub leaves: &'a [(u32, Type)],
    /// Whether it holds an array of no elements, at any depth.
    pub has_empty_array: bool,
    /// Whether it is or holds a union.
    pub has_union: bool,
}

impl Layout<'_> {
    /// No convention passes a larger struct in registers.
    pub const SMALL: u32 = 64;
}

#[derive(Clone, Copy)]
pub enum CType<'a> {
    Scalar(Param),
    Struct(Layout<'a>),
}

/// What a platform makes of a struct, whatever other arguments there are.
#[derive(Clone, Debug, PartialEq)]
pub enum StructClass {
    /// Its pieces are arguments of their own if each finds a register. Else it is on the stack.
    Separate(Vec<(u32, Type)>),
    /// The same if it is a named argument. If not, or without the registers, it has the other class.
    SeparateOr(Vec<(u32, Type)>, Box<StructClass>),
    /// Its pieces are a [`Group::Array`], which the convention places.
    Together(Vec<(u32, Type)>),
    Stack,
    Address,
}

/// How a value crosses a call.
#[derive(Clone, Debug, PartialEq)]
pub enum Transfer {
    Scalar,
    /// As the same bits in another type: its [carrier](Platform::carrier).
    Carried(Type),
    /// As the values at these offsets. The last may reach up to the next multiple of eight bytes.
    Pieces(Vec<(u32, Type)>),
    /// As a copy among the arguments on the stack.
    Stack,
    /// As the address of a copy, or of the place for a result.
    Address,
}

/// A C signature in MIR's terms.
#[derive(Clone, Debug, Default)]
pub struct Lowered {
    pub signature: Signature,
    pub params: Vec<Transfer>,
    pub result: Option<Transfer>,
}

impl Platform {
    /// Lowers a signature of the C convention. The first `named` of `params` are named.
    pub fn lower<'a>(
        &self,
        params: impl Iterator<Item = CType<'a>>,
        named: usize,
        result: Option<CType>,
    ) -> Lowered {
        let mut signature = Signature::default();
        let result = result.map(|result| self.lower_result(result, &mut signature));
        let lower = |(index, param)| self.lower_param(param, index < named, &mut signature.params);
        let params = params.enumerate().map(lower).collect();
        Lowered { signature, params, result }
    }

    fn lower_result(&self, result: CType, signature: &mut Signature) -> Transfer {
        let layout = match result {
            CType::Scalar(scalar) => {
                return self.lower_scalar(scalar, &mut signature.results);
            }
            CType::Struct(layout) => layout,
        };
        match (self.classify)(layout) {
            StructClass::Separate(pieces)
            | StructClass::SeparateOr(pieces, _)
            | StructClass::Together(pieces) => {
                signature.results.extend(as_params(&pieces));
                Transfer::Pieces(pieces)
            }
            StructClass::Stack | StructClass::Address => {
                signature.params.push(pointer(Passing::StructReturn, Align::ONE));
                Transfer::Address
            }
        }
    }

    /// Appends to `values` what `scalar` travels as.
    fn lower_scalar(&self, mut scalar: Param, values: &mut Vec<Param>) -> Transfer {
        let carrier = self.carrier_of(scalar.ty);
        if carrier != scalar.ty {
            values.push(carrier.into());
            return Transfer::Carried(carrier);
        }
        // This states the extension that C's convention promises of every `i32`, so that code may
        // rely on it.
        if scalar.ty == Type::I32 {
            scalar.abi.extension = self.c.extension(scalar);
        }
        values.push(scalar);
        Transfer::Scalar
    }

    fn lower_param(&self, param: CType, is_named: bool, params: &mut Vec<Param>) -> Transfer {
        match param {
            CType::Struct(layout) => {
                self.lower_struct(layout, (self.classify)(layout), is_named, params)
            }
            CType::Scalar(Param { ty, .. }) if self.is_on_stack(ty) => {
                params.push(pointer(Passing::ByValue(ty.bytes()), Align::natural(ty)));
                Transfer::Stack
            }
            CType::Scalar(scalar) => self.lower_scalar(scalar, params),
        }
    }

    fn lower_struct(
        &self,
        layout: Layout,
        class: StructClass,
        is_named: bool,
        params: &mut Vec<Param>,
    ) -> Transfer {
        match class {
            StructClass::SeparateOr(pieces, other) => {
                let is_separate = is_named && self.has_registers(params, &pieces);
                let class = if is_separate { StructClass::Separate(pieces) } else { *other };
                self.lower_struct(layout, class, is_named, params)
            }
            StructClass::Separate(pieces) if self.has_registers(params, &pieces) => {
                params.extend(as_params(&pieces));
                Transfer::Pieces(pieces)
            }
            StructClass::Together(pieces) => {
                let first = params.len();
                params.extend(as_params(&pieces));
                // On the stack, a packed struct is aligned to a word, though its members ask for more.
                let word = Align::natural(Type::P0);
                let is_packed =
                    pieces.iter().any(|&(_, ty)| Align::natural(ty) > layout.align.max(word));
                if pieces.len() > 1 || is_packed {
                    params[first].abi.group = Group::Array(pieces.len() as u16);
                    params[first].abi.align = if is_packed { word } else { layout.align };
                }
                Transfer::Pieces(pieces)
            }
            StructClass::Address => {
                params.push(Type::P0.into());
                Transfer::Address
            }
            StructClass::Separate(_) | StructClass::Stack => {
                params.push(pointer(Passing::ByValue(layout.size), layout.align));
                Transfer::Stack
            }
        }
    }

    /// Whether an argument that a register could hold goes on the stack, as a struct of it would.
    pub fn is_on_stack(&self, ty: Type) -> bool {
        let alone = Layout {
            size: ty.bytes(),
            align: Align::natural(ty),
            leaves: &[(0, ty)],
            has_empty_array: false,
            has_union: false,
        };
        ty.is_vector() && ty.bytes() == WORD_BYTES && (self.classify)(alone) == StructClass::Stack
    }

    /// Whether all of `pieces` find registers after `params`.
    fn has_registers(&self, params: &[Param], pieces: &[(u32, Type)]) -> bool {
        let convention = self.c;
        let parts = convention.argument_parts(params);
        let mut taken = convention.assign_arguments(&parts, None).registers;
        pieces.iter().all(|&(_, ty)| {
            let bank = Bank::of(ty);
            taken[bank] += 1;
            !convention.is_on_float_stack(ty)
                && taken[bank] as usize <= convention.arguments[bank].len()
        })
    }
}

fn as_params(pieces: &[(u32, Type)]) -> impl Iterator<Item = Param> {
    pieces.iter().map(|&(_, ty)| Param::from(ty))
}

fn pointer(passing: Passing, align: Align) -> Param {
    Param { ty: Type::P0, abi: Abi { passing, align, ..Abi::default() } }
}

//! C structs in signatures: what each becomes among MIR's parameters and results.

use legato_legalizer::register_parts;
use legato_mir::{Abi, Align, Group, Param, Passing, Signature, Type};

use crate::{Bank, Convention};

/// A struct, as much as a convention looks at it.
#[derive(Clone, Copy)]
pub struct Layout<'a> {
    pub size: u32,
    pub align: Align,
    /// The scalars and vectors in it with their offsets, unless it is larger than [`Layout::SMALL`].
    pub leaves: &'a [(u32, Type)],
    /// Whether it holds an array of no elements, at any depth.
    pub has_empty_array: bool,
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

/// How a value crosses a call.
#[derive(Clone, Debug, PartialEq)]
pub enum Transfer {
    Scalar,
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

impl Convention {
    pub fn lower<'a>(
        &self,
        params: impl Iterator<Item = CType<'a>>,
        result: Option<CType>,
    ) -> Lowered {
        let mut lowered = Lowered::default();
        lowered.result = result.map(|result| self.lower_result(result, &mut lowered.signature));
        lowered.params =
            params.map(|param| self.lower_param(param, &mut lowered.signature.params)).collect();
        lowered
    }

    fn lower_result(&self, result: CType, signature: &mut Signature) -> Transfer {
        let layout = match result {
            CType::Scalar(scalar) => {
                signature.results.push(scalar);
                return Transfer::Scalar;
            }
            CType::Struct(layout) => layout,
        };
        let Transfer::Pieces(pieces) = (self.classify)(layout) else {
            signature.params.push(pointer(Passing::StructReturn, Align::ONE));
            return Transfer::Address;
        };
        signature.results.extend(pieces.iter().map(|&(_, ty)| Param::from(ty)));
        Transfer::Pieces(pieces)
    }

    fn lower_param(&self, param: CType, params: &mut Vec<Param>) -> Transfer {
        let layout = match param {
            CType::Scalar(scalar) if self.is_on_stack(scalar.ty) => {
                params
                    .push(pointer(Passing::ByValue(scalar.ty.bytes()), Align::natural(scalar.ty)));
                return Transfer::Stack;
            }
            CType::Scalar(scalar) => {
                params.push(scalar);
                return Transfer::Scalar;
            }
            CType::Struct(layout) => layout,
        };
        match (self.classify)(layout) {
            Transfer::Pieces(pieces)
                if self.groups_arrays || self.has_registers(params, &pieces) =>
            {
                let first = params.len();
                params.extend(pieces.iter().map(|&(_, ty)| Param::from(ty)));
                if self.groups_arrays && pieces.len() > 1 {
                    params[first].abi = Abi {
                        group: Group::Array(pieces.len() as u16),
                        align: layout.align,
                        ..Abi::default()
                    };
                }
                Transfer::Pieces(pieces)
            }
            Transfer::Address => {
                params.push(Type::P0.into());
                Transfer::Address
            }
            _ => {
                params.push(pointer(Passing::ByValue(layout.size), layout.align));
                Transfer::Stack
            }
        }
    }

    /// Whether an argument that a register could hold goes on the stack, as a struct of it would.
    pub fn is_on_stack(&self, ty: Type) -> bool {
        let (size, align) = (ty.bytes(), Align::natural(ty));
        let alone = Layout { size, align, leaves: &[(0, ty)], has_empty_array: false };
        ty.is_vector() && size == 8 && (self.classify)(alone) == Transfer::Stack
    }

    /// Whether all of `pieces` find registers after `params`.
    fn has_registers(&self, params: &[Param], pieces: &[(u32, Type)]) -> bool {
        let mut taken = self.assign_arguments(&register_parts(&self.platform, params)).registers;
        pieces.iter().all(|&(_, ty)| {
            let bank = Bank::of(ty) as usize;
            taken[bank] += 1;
            self.coprocessor != Some(ty) && taken[bank] as usize <= self.arguments[bank].len()
        })
    }
}

fn pointer(passing: Passing, align: Align) -> Param {
    Param { ty: Type::P0, abi: Abi { passing, align, ..Abi::default() } }
}

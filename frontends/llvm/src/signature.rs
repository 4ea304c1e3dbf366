//! Parameter lists, and how one LLVM value becomes several values of a MIR signature.

use legato_mir::{Abi, Diagnostic, Group, Param, Type};

use crate::attributes::Site;
use crate::lexer::{Lexer, Name};
use crate::types::{Shape, Ty, TypeTable};
use crate::{Result, attributes, error};

pub struct Parameter<'a> {
    pub ty: Ty,
    pub abi: Abi,
    pub name: Option<Name<'a>>,
    pub at: usize,
}

/// Reads a parenthesized list into `list`, and tells whether it ends with `...`.
pub fn parameters<'a>(
    lexer: &mut Lexer<'a>,
    types: &mut TypeTable<'a>,
    list: &mut Vec<Parameter<'a>>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<bool> {
    list.clear();
    lexer.expect(b'(')?;
    while lexer.has_item(list.is_empty(), b')')? {
        if lexer.eat_word("...") {
            return lexer.expect(b')').map(|()| true);
        }
        let at = lexer.at();
        let ty = types.parse(lexer)?;
        if ty == Ty::Void {
            return Err(error(at, "a parameter cannot be `void`"));
        }
        let abi = attributes::of_value(lexer, types, Site::Parameter, warnings)?;
        let name = if lexer.peek() == b'%' { Some(lexer.name(b'%')?) } else { None };
        list.push(Parameter { ty, abi, name, at });
    }
    Ok(false)
}

/// The registers that carry a parameter or an argument. The first one has its attributes.
pub fn flatten(
    types: &TypeTable,
    ty: Ty,
    mut abi: Abi,
    at: usize,
) -> Result<impl Iterator<Item = Param> + use<>> {
    let leaves = types.leaves(ty, at)?;
    if matches!(types.shape(ty), Some(Shape::Array { .. }))
        && leaves.iter().all(|leaf| leaf.0 == leaves[0].0)
    {
        abi.group = Group::Array(leaves.len() as u16);
    }
    Ok(leaves.into_iter().map(move |(ty, _)| Param { ty, abi: std::mem::take(&mut abi) }))
}

/// Whether LLVM has a way of its own to pass a named argument of this type.
///
/// A `va_arg` could not know of that way, so a variadic function takes no argument so.
#[inline]
pub fn is_odd_vector(ty: Type) -> bool {
    ty.is_vector() && (ty.bits() != 128 || !matches!(ty.element_bits(), 8 | 16 | 32 | 64))
}

/// The attributes of a result of type `ty`, which is one of `count`.
#[inline]
pub fn result_abi(stated: Abi, ty: Type, count: usize) -> Abi {
    Abi { like_llvm: is_odd_vector(ty) || count > 2 && ty.is_float(), ..stated }
}

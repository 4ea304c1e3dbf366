//! Gathers scattered bits into one register, with instructions that every target has.
//!
//! The input is a list of [`Span`]s in ascending order, outside which any bits will do. An integer is
//! put together with shifts and ors ([`scalar`]), and a vector with shuffles or from its lanes
//! ([`vector`]). A float is rebuilt as one of the two, and then cast.

mod scalar;
mod vector;

use legato_mir::{Function, Inst, Opcode, Reg, Type};

use super::provenance::Span;
use crate::Editor;
use crate::types::{I64, P0, is_in_vector_bank};

/// A value of the register type `ty` that has the bits of `spans`.
pub(super) fn value(editor: &mut Editor, ty: Type, spans: &[Span]) -> Reg {
    debug_assert!(editor.registers().holds(ty), "a legal instruction reads a {ty}");
    if spans.is_empty() {
        return editor.undef(ty);
    }
    if !ty.is_vector() && spans.iter().all(|span| is_constant(editor.func, span)) {
        return scalar::constant(editor, ty, spans);
    }
    if let Some(source) = source_in_place(editor.func, spans) {
        let source_type = editor.ty(source);
        if source_type == ty {
            return source;
        }
        if is_in_vector_bank(ty) && is_in_vector_bank(source_type) {
            return retype(editor, source, ty);
        }
    }
    if ty.is_vector() {
        vector::vector(editor, ty, spans)
    } else if is_in_vector_bank(ty) {
        scalar::float(editor, ty, spans)
    } else if ty == P0 {
        let address = scalar::integer(editor, I64, spans);
        editor.cast(Opcode::IntToPtr, P0, address)
    } else {
        scalar::integer(editor, ty, spans)
    }
}

/// The register that has all bits of `spans` where they are wanted, unless it is a constant.
fn source_in_place(func: &Function, spans: &[Span]) -> Option<Reg> {
    let source = spans[0].source;
    let is_in_place = spans.iter().all(|span| span.source == source && span.at == span.from);
    (is_in_place && !is_constant(func, &spans[0])).then_some(source)
}

/// The instruction that defines the source of `span`, if that is a constant.
fn constant_of(func: &Function, span: &Span) -> Option<Inst> {
    let def = func.def(span.source)?;
    matches!(func[def].opcode, Opcode::Constant | Opcode::Fconstant).then_some(def)
}

fn is_constant(func: &Function, span: &Span) -> bool {
    constant_of(func, span).is_some()
}

/// The low bits of `value` as a `ty`. Both types are of the vector bank.
fn retype(editor: &mut Editor, value: Reg, ty: Type) -> Reg {
    if editor.ty(value).bits() == ty.bits() {
        editor.bitcast(value, ty)
    } else {
        editor.cast(Opcode::Reinterpret, ty, value)
    }
}

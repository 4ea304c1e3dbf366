//! Checks an instruction's registers against its form in the opcode table.

use super::{Check, Subject};
use crate::opcode::{Class, Form, Operand, Relation};
use crate::{Diagnostic, Function, Inst, Opcode, Type};

/// Checks the number and the types of the operands, and returns types 0 and 1.
#[inline(never)]
pub(super) fn check(subject: &Subject, inst: Inst) -> Result<[Type; 2], Diagnostic> {
    let func = subject.func;
    let opcode = func[inst].opcode;
    let form = opcode.form();
    let defs = func.defs(inst);
    let uses = func.uses(inst);
    let may_be_empty = matches!(
        opcode,
        Opcode::Call
            | Opcode::Invoke
            | Opcode::InlineAsm
            | Opcode::TargetOp
            | Opcode::TargetEffect
            | Opcode::Ret
            | Opcode::Phi
    );
    check_count("result", defs.len(), form.defs.len(), form.repeats_def, may_be_empty)?;
    check_count("operand", uses.len(), form.uses.len(), form.repeats_use, may_be_empty)?;

    let types = func.types(inst);
    if form.type_operands[0].is_some() {
        check_class(form.classes[0], types[0])?;
    }
    if form.has_second_type() {
        check_class(form.classes[1], types[1])?;
    }
    for (index, &reg) in defs.iter().enumerate() {
        check_operand("result", index, form.def(index), func.ty(reg), types)?;
        if subject.is_input {
            check_limits(func.ty(reg))?;
        }
    }
    for (index, &reg) in uses.iter().enumerate() {
        check_operand("operand", index, form.use_(index), func.ty(reg), types)?;
    }
    match form.relation {
        Relation::Free => {}
        Relation::Pieces => check_pieces(subject, inst, form)?,
        _ => check_relation(func, inst, types)?,
    }
    Ok(types)
}

#[inline]
pub(super) fn check_limits(ty: Type) -> Check {
    let bits = u64::from(ty.element_bits()) * u64::from(ty.lanes());
    let fits = bits <= Type::MAX_BITS.into() && ty.lanes() <= Type::MAX_LANES;
    ensure!(fits, "{ty} has more than {} bits or {} lanes", Type::MAX_BITS, Type::MAX_LANES);
    Ok(())
}

#[inline]
fn check_count(noun: &str, found: usize, listed: usize, repeats: bool, optional: bool) -> Check {
    if found != listed {
        let plural = if listed == 1 { "" } else { "s" };
        ensure!(repeats, "expected {listed} {noun}{plural}, found {found}");
        ensure!(found > listed || optional, "expected at least one {noun}");
    }
    Ok(())
}

#[inline]
fn check_operand(noun: &str, index: usize, role: Operand, ty: Type, types: [Type; 2]) -> Check {
    let expected = match role {
        Operand::T0 => types[0],
        Operand::T1 => types[1],
        Operand::Element0 => types[0].element(),
        Operand::Flag => types[0].with_int(1),
        Operand::Addresses => types[0].with_element(Type::I64),
        Operand::Pointer => Type::P0,
        Operand::Byte => Type::I8,
        Operand::Word => Type::I64,
        Operand::Selector => Type::I32,
        Operand::Value => ty,
    };
    ensure!(ty == expected, "{noun} {} is {ty}, but must be {expected}", index + 1);
    Ok(())
}

#[inline]
fn check_class(class: Class, ty: Type) -> Check {
    let is_vector = ty.is_vector();
    let is_float = ty.is_float();
    let (fits, expected) = match class {
        Class::Any => return Ok(()),
        Class::Int => (ty.is_int(), "integers"),
        Class::Float => (is_float, "floats"),
        Class::Pointer => (ty.is_pointer(), "pointers"),
        Class::IntOrPointer => (!is_float, "integers or pointers"),
        Class::ScalarInt => (ty.is_scalar_int(), "a scalar integer"),
        Class::ScalarFloat => (is_float && !is_vector, "a scalar float"),
        Class::ScalarIntOrPointer => (!is_float && !is_vector, "a scalar integer or pointer"),
        Class::Vector => (is_vector, "a vector"),
        Class::IntVector => (is_vector && ty.is_int(), "a vector of integers"),
        Class::FloatVector => (is_vector && is_float, "a vector of floats"),
    };
    ensure!(fits, "expected {expected}, found {ty}");
    Ok(())
}

#[inline]
fn check_relation(func: &Function, inst: Inst, [first, second]: [Type; 2]) -> Check {
    let same_shape = first.same_shape(second);
    let widths = first.element_bits().cmp(&second.element_bits());
    match func[inst].opcode.form().relation {
        // Pieces are checked apart, and an offset is an immediate.
        Relation::Free | Relation::Pieces | Relation::Within => {}
        Relation::SameShape => ensure!(same_shape, "{first} and {second} differ in shape"),
        Relation::Wider => {
            ensure!(same_shape && widths.is_gt(), "{first} is no wider form of {second}");
        }
        Relation::Narrower => {
            ensure!(same_shape && widths.is_lt(), "{first} is no narrower form of {second}");
        }
        Relation::Offset => {
            ensure!(second == first.as_int(), "expected {}, found {second}", first.as_int());
        }
        Relation::SameSize => {
            ensure!(first.bits() == second.bits(), "{first} and {second} differ in size");
        }
        Relation::SameElement => {
            ensure!(first.element() == second.element(), "{first} and {second} differ in element");
        }
        Relation::Comparison => ensure!(
            same_shape && (first.is_vector() || first == Type::I1),
            "comparing {second} cannot give {first}"
        ),
        Relation::Condition => ensure!(
            second == Type::I1 || second == first.with_int(1),
            "{second} cannot choose between two {first}"
        ),
        Relation::Masked => {
            ensure!(same_shape, "{first} and {second} differ in shape");
            let bits = first.element_bits();
            ensure!(
                bits >= 8 && bits.is_power_of_two(),
                "the bytes of a lane must be a power of two"
            );
        }
        Relation::Memory => {
            let same_kind =
                first.is_int() && second.is_int() || first.is_float() && second.is_float();
            ensure!(
                first == second || same_shape && same_kind && widths.is_gt(),
                "{second} in memory is neither {first} nor a narrower form of it"
            );
        }
    }
    Ok(())
}

fn check_pieces(&Subject { func, is_input, .. }: &Subject, inst: Inst, form: &Form) -> Check {
    let defs = func.defs(inst);
    let uses = func.uses(inst);
    let (whole, pieces) = if form.repeats_def { (uses[0], defs) } else { (defs[0], uses) };
    let whole = func.ty(whole);
    let piece = func.ty(pieces[0]);
    let count = pieces.len();
    let same_kind = if whole.is_vector() {
        piece.element() == whole.element()
    } else {
        whole.is_int() && piece.is_scalar_int()
    };
    let same_size = u64::from(piece.bits()) * count as u64 == whole.bits().into();
    ensure!(same_kind && same_size, "{count} of {piece} do not make up {whole}");
    ensure!(piece != whole || !is_input, "expected at least two pieces");
    Ok(())
}

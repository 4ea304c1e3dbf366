//! Calls the function of libgcc, libm or libc that does an operation.

use std::fmt::{Arguments, Write};

use legato_mir::library::MathFunction;
use legato_mir::{FloatPredicate, Inst, IntPredicate, Libcall, Opcode, Reg, Regs, Type};

use crate::Editor;
use crate::types::*;

/// Replaces `inst` by a call.
pub(super) fn libcall(editor: &mut Editor, inst: Inst) {
    use Opcode::*;
    let opcode = editor.func[inst].opcode;
    if matches!(opcode, Memcpy | Memmove | Memset) {
        call_memory_function(editor, opcode);
        return;
    }
    let types = editor.func.types(inst);
    let arguments = Regs::from_slice(editor.func.uses(inst));
    let result = match opcode {
        Fcmp => compare(editor, editor.imm().float_predicate()),
        _ => call_operation(editor, opcode, types, &arguments),
    };
    editor.finish(&[result]);
}

/// Calls the function that does an arithmetic `opcode` or a conversion, at these types.
pub(super) fn call_operation(
    editor: &mut Editor,
    opcode: Opcode,
    [ty, from]: [Type; 2],
    arguments: &[Reg],
) -> Reg {
    use Opcode::*;
    let mut call = |name: Arguments| call(editor, name, ty, arguments);
    match opcode {
        Sdiv | Udiv | Srem | Urem | Fadd | Fsub | Fmul | Fdiv => {
            call(format_args!("__{}{}3", stem(opcode), mode(ty)))
        }
        Fpext | Fptrunc => call(format_args!("__{}{}{}2", stem(opcode), mode(from), mode(ty))),
        Fptosi | Fptoui | Sitofp | Uitofp => {
            call(format_args!("__{}{}{}", stem(opcode), mode(from), mode(ty)))
        }
        _ => {
            let function = MathFunction::of_opcode(opcode).expect("libm has the operation");
            editor.call_math(function, arguments, &[ty]).expect("the operands suit it")[0]
        }
    }
}

/// The part of a library function's name that says what it does, as `div` in `__divti3`.
fn stem(opcode: Opcode) -> &'static str {
    use Opcode::*;
    match opcode {
        Fadd => "add",
        Fsub => "sub",
        Fmul => "mul",
        Sdiv | Fdiv => "div",
        Udiv => "udiv",
        Srem => "mod",
        Urem => "umod",
        Fpext => "extend",
        Fptrunc => "trunc",
        Fptosi => "fix",
        Fptoui => "fixuns",
        Sitofp => "float",
        Uitofp => "floatun",
        Memcpy => "memcpy",
        Memmove => "memmove",
        Memset => "memset",
        _ => unreachable!("no library has {}", opcode.name()),
    }
}

/// libgcc's name for a type: its GCC machine mode, as `ti` in `__divti3`.
fn mode(ty: Type) -> &'static str {
    match ty {
        I32 => "si",
        I64 => "di",
        I128 => "ti",
        F32 => "sf",
        F64 => "df",
        F80 => "xf",
        F128 => "tf",
        _ => unreachable!("libgcc has no functions for {ty}"),
    }
}

fn libcall_named(name: Arguments) -> Libcall {
    let mut libcall = Libcall::new();
    libcall.write_fmt(name).expect("library names are short");
    libcall
}

/// Calls the library function `name`, whose result is a `ty`.
pub(super) fn call(editor: &mut Editor, name: Arguments, ty: Type, arguments: &[Reg]) -> Reg {
    let result = editor.func.add_reg(ty);
    editor.libcall(libcall_named(name), &[result], arguments);
    result
}

/// Calls `memcpy`, `memmove` or `memset`.
fn call_memory_function(editor: &mut Editor, opcode: Opcode) {
    let [destination, source, length] = editor.operands();
    // `memset` takes its byte as an `int`.
    let source = if opcode == Opcode::Memset { editor.zext(source, I32) } else { source };
    let name = libcall_named(format_args!("{}", stem(opcode)));
    editor.libcall(name, &[], &[destination, source, length]);
}

/// Each of libgcc's comparisons gives an integer whose relation to zero answers one predicate.
fn compare(editor: &mut Editor, predicate: FloatPredicate) -> Reg {
    use FloatPredicate::*;
    let (stem, test) = match predicate {
        False => return editor.constant(I1, 0),
        Oeq => ("eq", IntPredicate::Eq),
        Ogt => ("gt", IntPredicate::Sgt),
        Oge => ("ge", IntPredicate::Sge),
        Olt => ("lt", IntPredicate::Slt),
        Ole => ("le", IntPredicate::Sle),
        Ord => ("unord", IntPredicate::Eq),
        One => {
            let less = compare(editor, Olt);
            let greater = compare(editor, Ogt);
            return editor.or(less, greater);
        }
        unordered => {
            let opposite = compare(editor, unordered.inverse());
            return editor.not(opposite);
        }
    };
    let operands: [Reg; 2] = editor.operands();
    let mode = mode(editor.ty(operands[0]));
    let order = call(editor, format_args!("__{stem}{mode}2"), I32, &operands);
    editor.icmp_constant(test, order, 0)
}

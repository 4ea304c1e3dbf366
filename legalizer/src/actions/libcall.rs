//! Calls the function of libgcc, libm or libc that does an operation.

use std::fmt::{Arguments, Write};

use legato_mir::library::MathFunction;
use legato_mir::{FloatPredicate, Inst, IntPredicate, Libcall, Opcode, Reg, Regs, Type};

use crate::Editor;
use crate::types::*;

pub(super) fn libcall(editor: &mut Editor, inst: Inst) {
    use Opcode::*;
    let (opcode, [ty, from]) = (editor.func[inst].opcode, editor.func.types(inst));
    let arguments = Regs::from_slice(editor.func.uses(inst));
    let mut call = |name: Arguments| call(editor, name, ty, &arguments);
    let result = match opcode {
        Memcpy | Memmove | Memset => return bytes(editor, opcode),
        Fcmp => compare(editor, editor.func[inst].imm.float_predicate()),
        Sdiv | Udiv | Srem | Urem | Fadd | Fsub | Fmul | Fdiv => {
            call(format_args!("__{}{}3", stem(opcode), mode(ty)))
        }
        Fpext | Fptrunc => call(format_args!("__{}{}{}2", stem(opcode), mode(from), mode(ty))),
        Fptosi | Fptoui | Sitofp | Uitofp => {
            call(format_args!("__{}{}{}", stem(opcode), mode(from), mode(ty)))
        }
        _ => {
            let function = MathFunction::of_opcode(opcode).expect("libm has the operation");
            editor.call_math(function, &arguments, &[ty]).expect("the operands suit it")[0]
        }
    };
    editor.finish(&[result]);
}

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

/// libgcc's name for a type.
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

fn named(name: Arguments) -> Libcall {
    let mut libcall = Libcall::new();
    libcall.write_fmt(name).expect("library names are short");
    libcall
}

pub(super) fn call(editor: &mut Editor, name: Arguments, ty: Type, arguments: &[Reg]) -> Reg {
    let result = editor.func.add_reg(ty);
    editor.libcall(named(name), &[result], arguments);
    result
}

fn bytes(editor: &mut Editor, opcode: Opcode) {
    let [to, mut from, length] = editor.operands();
    if opcode == Opcode::Memset {
        from = editor.zext(from, I32);
    }
    editor.libcall(named(format_args!("{}", stem(opcode))), &[], &[to, from, length]);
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
            let [less, greater] = [Olt, Ogt].map(|predicate| compare(editor, predicate));
            return editor.or(less, greater);
        }
        unordered => {
            let opposite = compare(editor, unordered.inverse());
            return editor.not(opposite);
        }
    };
    let operands: [Reg; 2] = editor.operands();
    let order =
        call(editor, format_args!("__{stem}{}2", mode(editor.ty(operands[0]))), I32, &operands);
    editor.icmp_constant(test, order, 0)
}

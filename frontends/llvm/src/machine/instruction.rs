//! One generic instruction that legato has too. Casts go around it where LLVM's types are looser.

use legato_mir::opcode::{Class, Operand};
use legato_mir::{Extension, Opcode, Regs, Type};

use super::body::Body;
use super::line::{Line, is_virtual_register, register_name};
use crate::{Result, unsupported};

fn opcode_named(name: &str) -> Option<Opcode> {
    match name {
        "G_ASSERT_ZEXT"
        | "G_ASSERT_SEXT"
        | "G_ASSERT_ALIGN"
        | "G_CONSTANT_FOLD_BARRIER"
        | "G_FCANONICALIZE" => Some(Opcode::Copy),
        "IMPLICIT_DEF" => Some(Opcode::ImplicitDef),
        "G_UBSANTRAP" => Some(Opcode::Trap),
        // These have other operands in LLVM.
        "G_BRJT" | "G_BLOCK_ADDR" | "G_FENCE" | "G_BRINDIRECT" => None,
        _ => Opcode::from_name(name),
    }
}

impl<'a> Body<'a, '_> {
    pub fn instruction(&mut self, line: &Line<'a>) -> Result<()> {
        if self.expand(line)? {
            return Ok(());
        }
        let opcode = opcode_named(line.opcode).ok_or_else(|| {
            unsupported(line.at, format_args!("the instruction `{}`", line.opcode))
        })?;
        let form = opcode.form();
        let results = line.result_names();
        let (registers, others): (Vec<&str>, Vec<&str>) =
            line.operands.iter().partition(|operand| is_virtual_register(operand));
        let sources: Vec<&str> = registers.into_iter().map(register_name).collect();
        let fits = |found: usize, listed: usize, repeats: bool| {
            found == listed || repeats && found > listed
        };
        if !fits(results.len(), form.defs.len(), form.repeats_def)
            || !fits(sources.len(), form.uses.len(), form.repeats_use)
        {
            return Err(self.unsupported_form(line));
        }

        let mut operands = Vec::new();
        for (index, name) in results.iter().enumerate() {
            operands.push((form.def(index), self.type_of(name)?));
        }
        for (index, name) in sources.iter().enumerate() {
            operands.push((form.use_(index), self.type_of(name)?));
        }
        let types = self.needed_types(opcode, &operands)?;
        let (def_types, use_types) = types.split_at(results.len());

        let extension = if opcode == Opcode::PtrAdd { Extension::Sign } else { Extension::Zero };
        let mut uses = Regs::new();
        for (name, &ty) in sources.iter().zip(use_types) {
            uses.push(self.operand(name, ty, extension)?);
        }
        let mut defs = Regs::new();
        for (name, &ty) in results.iter().zip(def_types) {
            let declared = self.reg(name)?;
            defs.push(if self.mir.ty(declared) == ty {
                declared
            } else {
                self.mir.func.add_reg(ty)
            });
        }
        let imm = self.immediate(line, opcode, &others, types.first().copied())?;
        self.mir.inst(opcode, &defs, &uses, imm);
        for (name, def) in results.into_iter().zip(defs) {
            if def != self.reg(name)? {
                self.define(name, def)?;
            }
        }
        Ok(())
    }

    pub fn unsupported_form(&self, line: &Line) -> legato_mir::Diagnostic {
        unsupported(line.at, format_args!("this form of `{}`", line.opcode))
    }

    /// The type that legato needs for each operand, from its role and LLVM's type.
    fn needed_types(&self, opcode: Opcode, operands: &[(Operand, Type)]) -> Result<Vec<Type>> {
        let [first, second] = self.type_variables(opcode, operands)?;
        let needed = |&(role, declared): &(Operand, Type)| match role {
            _ if opcode == Opcode::Phi => declared,
            Operand::T0 => first,
            Operand::T1 => second,
            Operand::Element0 => first.element(),
            Operand::Flag => first.with_int(1),
            Operand::Byte => Type::I8,
            Operand::Selector => Type::I32,
            Operand::Word => Type::I64,
            Operand::Pointer | Operand::Addresses | Operand::Value => declared,
        };
        Ok(operands.iter().map(needed).collect())
    }

    /// Types 0 and 1 of the opcode's form.
    fn type_variables(&self, opcode: Opcode, operands: &[(Operand, Type)]) -> Result<[Type; 2]> {
        use Opcode::*;
        let of_role = |wanted| operands.iter().filter(move |it| it.0 == wanted).map(|it| it.1);
        let first = match opcode {
            // LLVM lets a count have another type than what is counted.
            Ctlz | Cttz | CtlzZeroUndef | CttzZeroUndef | Ctpop => of_role(Operand::T0).nth(1),
            _ => of_role(Operand::T0).next(),
        };
        let first = first.unwrap_or(Type::P0);
        let mut variables = [first, of_role(Operand::T1).next().unwrap_or(first)];
        for (ty, class) in variables.iter_mut().zip(opcode.form().classes) {
            if matches!(class, Class::Float | Class::ScalarFloat | Class::FloatVector) {
                *ty = self.float_type(*ty)?;
            }
        }
        let [first, second] = variables;
        Ok(match opcode {
            Icmp | Fcmp if !first.is_vector() => [Type::I1, second],
            Select => [first, second.with_int(1)],
            PtrAdd | PtrMask => [first, first.as_int()],
            Merge => [Type::int(first.bits()), Type::int(second.bits())],
            Unmerge if first.element() != second.element() => {
                [first, whole_of(first, second.bits())]
            }
            _ => [first, second],
        })
    }
}

/// The type of `bits` bits that legato can unmerge into pieces of this type.
fn whole_of(piece: Type, bits: u32) -> Type {
    match piece.element().checked_vector((bits / piece.element_bits()).into()) {
        Some(vector) if vector.bits() == bits && !piece.is_scalar_int() => vector,
        _ => Type::int(bits),
    }
}

//! `llvm.read_register` and `llvm.write_register`, which C's global register variables become, and
//! accesses to system registers.

use legato_mir::llvm::NamedRegister;
use legato_mir::{Extension, Imm, Opcode, Reg, Type};

use super::{Argument, CallSite, Lowering, Value};
use crate::lower::types::Ty;
use crate::{Result, error, unsupported};

impl Lowering<'_> {
    /// A call with a result reads, and one with an argument writes.
    pub(super) fn named_register(
        &mut self,
        name: &str,
        site: &CallSite,
        arguments: &[Argument],
    ) -> Result<Value> {
        let (ty, written) = match (site.result, arguments) {
            (Ty::Void, &[Argument { value: Value::Reg(reg), .. }]) => {
                (Ty::Value(self.mir.ty(reg)), Some(reg))
            }
            (result, []) => (result, None),
            _ => return Err(error(site.at, "a named register is either read or written")),
        };
        let Ty::Value(ty @ (Type::I32 | Type::I64)) = ty else {
            return Err(error(site.at, "a named register holds an `i32` or an `i64`"));
        };
        // Any register that is not reserved may hold the function's own values.
        let attributes = self.mir.func.attributes;
        let is_reserved = |number: Option<u8>| {
            number.is_none_or(|number| attributes.reserved_numbers().any(|it| it == number))
        };
        match ((self.module.target.named_register)(name), written) {
            (Some(NamedRegister::StackPointer), None) => Ok(self.pointer(Opcode::StackSave, ty)),
            (Some(NamedRegister::FramePointer), None) => Ok(self.pointer(Opcode::FrameAddress, ty)),
            (Some(NamedRegister::StackPointer), Some(value)) => {
                let address = self.mir.cast(Opcode::IntToPtr, Type::P0, value);
                self.mir.inst(Opcode::StackRestore, &[], &[address], Imm::None);
                Ok(Value::Void)
            }
            (Some(NamedRegister::General { number, read, .. }), None) if is_reserved(number) => {
                let word: Reg = self.mir.func.add_reg(Type::I64);
                self.assembly(read, &[word], &[], site.at)?;
                Ok(Value::Reg(self.with_width(word, ty.bits(), Extension::Zero)))
            }
            (Some(NamedRegister::General { number, write, .. }), Some(value))
                if is_reserved(number) =>
            {
                let word = self.with_width(value, 64, Extension::Zero);
                self.assembly(write, &[], &[word], site.at)?;
                Ok(Value::Void)
            }
            (Some(NamedRegister::System { number, read, .. }), None) => {
                let number = self.mir.constant(Type::I32, number.into());
                let operation = Imm::TargetOp(self.mir.func.add_target_op(read));
                let word = self.mir.value(Opcode::TargetEffect, Type::I64, &[number], operation);
                Ok(Value::Reg(self.with_width(word, ty.bits(), Extension::Zero)))
            }
            (Some(NamedRegister::System { number, write, .. }), Some(value)) => {
                let word = self.with_width(value, 64, Extension::Zero);
                let number = self.mir.constant(Type::I32, number.into());
                let operation = Imm::TargetOp(self.mir.func.add_target_op(write));
                self.mir.inst(Opcode::TargetEffect, &[], &[word, number], operation);
                Ok(Value::Void)
            }
            _ => Err(unsupported(
                site.at,
                format_args!("a variable in the unreserved register `{name}`"),
            )),
        }
    }

    /// The address that `opcode` gives, as an integer.
    fn pointer(&mut self, opcode: Opcode, ty: Type) -> Value {
        let address = self.mir.value(opcode, Type::P0, &[], Imm::None);
        Value::Reg(self.mir.cast(Opcode::PtrToInt, ty, address))
    }
}

//! `llvm.read_register` and `llvm.write_register`, which C's global register variables become.

use legato_mir::{Assembly, Dialect, Imm, Opcode, Reg, Type};

use super::{Body, Value};
use crate::attributes::Site;
use crate::lexer::Lexer;
use crate::metadata::node;
use crate::types::Ty;
use crate::{Result, error, unsupported};

impl<'a> Body<'a, '_> {
    /// Reads the call from its arguments on. One with no result writes.
    pub(super) fn named_register(&mut self, result: Ty, at: usize) -> Result<Value> {
        self.lexer.expect(b'(')?;
        self.lexer.expect_word("metadata")?;
        let name = self.register_name()?;
        let mut written = None;
        if result == Ty::Void {
            self.lexer.expect(b',')?;
            let ty = self.types.parse_value(&mut self.lexer)?;
            self.value_attributes(Site::Argument)?;
            written = Some(self.operand(ty)?);
        }
        self.lexer.expect(b')')?;
        self.site_attributes()?;
        let ty = written.map_or(result, |value| Ty::Value(self.mir.ty(value)));
        let Ty::Value(ty @ (Type::I32 | Type::I64)) = ty else {
            return Err(error(at, "a named register holds an `i32` or an `i64`"));
        };
        match (name, written) {
            ("sp" | "rsp", None) => Ok(self.read_pointer(Opcode::StackSave, ty)),
            ("fp" | "x29" | "rbp", None) => Ok(self.read_pointer(Opcode::FrameAddress, ty)),
            ("sp" | "rsp", Some(value)) => {
                let address = self.mir.cast(Opcode::IntToPtr, Type::P0, value);
                Ok(self.effect(Opcode::StackRestore, &[address]))
            }
            _ => self.move_reserved(name, written, ty, at),
        }
    }

    /// `!7`, which names `!{!"name"}`, or that tuple itself.
    fn register_name(&mut self) -> Result<&'a str> {
        let mut inside = self.lexer;
        if let Some(number) = node(&mut inside) {
            let start = self.source.lone_strings.get(&number);
            let start = start.ok_or_else(|| self.lexer.expected("the name of a register"))?;
            inside = Lexer::new(self.source.text, *start);
        } else {
            inside.expect(b'!')?;
            inside.expect(b'{')?;
        }
        self.lexer.skip_metadata()?;
        inside.expect(b'!')?;
        Ok(inside.string()?.trim_end_matches("\\00"))
    }

    fn read_pointer(&mut self, opcode: Opcode, ty: Type) -> Value {
        let address = self.mir.value(opcode, Type::P0, &[], Imm::None);
        Value::Reg(self.mir.cast(Opcode::PtrToInt, ty, address))
    }

    /// Only AArch64 code can reserve registers. Any other may hold the function's own values.
    fn move_reserved(
        &mut self,
        name: &str,
        written: Option<Reg>,
        ty: Type,
        at: usize,
    ) -> Result<Value> {
        let number = name.strip_prefix(['x', 'w']).and_then(|digits| digits.parse::<u8>().ok());
        let attributes = self.mir.func.attributes;
        let Some(number) = attributes.reserved_numbers().find(|&it| Some(it) == number) else {
            return Err(unsupported(
                at,
                format_args!("a variable in the unreserved register `{name}`"),
            ));
        };
        let assembly = |template, constraints: &str| Assembly {
            dialect: Dialect::Native,
            template,
            constraints: constraints.to_owned(),
        };
        if let Some(value) = written {
            let word = self.resize(value, 64, Opcode::Zext);
            self.emit_assembly(assembly(format!("mov x{number}, $0"), "r"), &[], &[word], at)?;
            return Ok(Value::Void);
        }
        let word = self.mir.func.add_reg(Type::I64);
        self.emit_assembly(assembly(format!("mov $0, x{number}"), "=r"), &[word], &[], at)?;
        Ok(Value::Reg(self.resize(word, ty.bits(), Opcode::Zext)))
    }
}

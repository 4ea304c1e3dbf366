//! A target's own instructions: intrinsics and assembly.

use legato_mir::{self as mir, Dialect, Imm, Opcode, Regs};

use super::{FunctionBuilder, ModuleBuilder, Outcome, Type, Value};

/// A statement of inline assembly, for [`FunctionBuilder::assembly`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Assembly<'a> {
    template: &'a str,
    constraints: &'a str,
    dialect: Dialect,
}

impl<'a> Assembly<'a> {
    /// Both are written as in LLVM IR. The constraints list the results, then the operands, and then
    /// what else is changed, as in `"=r,r,~{memory}"`. The template counts them from `$0`.
    pub fn new(template: &'a str, constraints: &'a str) -> Assembly<'a> {
        Assembly { template, constraints, dialect: Dialect::Native }
    }

    /// The template is in Intel's syntax.
    pub fn intel(self) -> Assembly<'a> {
        Assembly { dialect: Dialect::Intel, ..self }
    }
}

impl ModuleBuilder {
    /// Adds text for the target's assembler. It may define and use symbols.
    pub fn add_assembly(&mut self, text: &str) {
        let assembly = &mut self.program.module.assembly;
        assembly.push_str(text);
        assembly.push('\n');
    }
}

impl FunctionBuilder<'_> {
    /// An operation of the target, by the name of LLVM's intrinsic without `llvm.`. It needs no
    /// assembler, and is optimized as others are. An immediate is an operand that is a constant.
    ///
    /// The name and the types are checked when the module is compiled.
    ///
    /// ```
    /// # use legato::{ModuleBuilder, Options, Signature, Target, Type};
    /// let mut module = ModuleBuilder::new(Target::X86_64);
    /// let bytes = Type::U8.vector(16);
    /// let mean = module.declare("mean", &Signature::new(&[bytes, bytes], Some(bytes)));
    /// let mut f = module.define(mean);
    /// let operands = [f.argument(0), f.argument(1)];
    /// let results = f.intrinsic("x86.sse2.pavg.b", &operands, &[bytes]);
    /// f.ret_values(&results);
    /// f.finish()?;
    /// module.finish()?.compile(&Options::default())?;
    /// # Ok::<(), legato::Error>(())
    /// ```
    pub fn intrinsic(&mut self, name: &str, operands: &[Value], results: &[Type]) -> Vec<Value> {
        self.attempt("intrinsic", vec![Value::NONE; results.len()], |f| {
            let site = f.func.add_target_op(name);
            f.target_instruction(Opcode::TargetEffect, Imm::TargetOp(site), operands, results)
        })
    }

    /// Inline assembly, which is never removed or reordered with other effects. Each operand and
    /// each result fits one register. Compiling it needs GNU `as` for the target.
    pub fn assembly(&mut self, code: Assembly, operands: &[Value], results: &[Type]) -> Vec<Value> {
        self.attempt("assembly", vec![Value::NONE; results.len()], |f| {
            let registers = &f.module.target.llvm().registers;
            let is_held = |ty: &Type| ty.in_register().is_none_or(|ty| registers.holds(ty));
            let mut types = operands.iter().map(|value| value.ty).chain(results.iter().copied());
            if let Some(ty) = types.find(|ty| !is_held(ty)) {
                return Err(format!("no register holds {ty:?}"));
            }
            let site = f.func.assemblies.push(mir::Assembly {
                dialect: code.dialect,
                template: code.template.into(),
                constraints: code.constraints.into(),
            });
            f.target_instruction(Opcode::InlineAsm, Imm::Assembly(site), operands, results)
        })
    }

    fn target_instruction(
        &mut self,
        opcode: Opcode,
        imm: Imm,
        operands: &[Value],
        results: &[Type],
    ) -> Outcome<Vec<Value>> {
        let uses = operands.iter().map(|&operand| Ok(self.in_register(operand)?.0));
        let uses = uses.collect::<Outcome<Regs>>()?;
        let mut defs = Regs::new();
        for &ty in results {
            let ty = self.register_type(ty)?;
            defs.push(self.func.add_reg(ty));
        }
        self.emit().inst(opcode, &defs, &uses, imm);
        Ok(results.iter().zip(defs).map(|(&ty, reg)| self.value(ty, reg)).collect())
    }
}

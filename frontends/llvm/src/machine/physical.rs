//! Copies from and to physical registers, which stand for parameters and results.

use std::collections::BTreeMap;

use legato_mir::llvm::{LlvmTarget, PhysicalRegister};
use legato_mir::{Extension, Param, Reg, Type};

use super::body::Body;
use super::document::Document;
use super::line::{as_float, register_name};
use crate::{Result, unsupported};

#[derive(Default)]
pub struct PhysicalRegisters {
    /// Those that are read before they are written.
    parameters: BTreeMap<PhysicalRegister, Reg>,
    /// What has been written since the last return, in order.
    written: Vec<(PhysicalRegister, Reg)>,
}

impl PhysicalRegisters {
    pub fn has_written(&self) -> bool {
        !self.written.is_empty()
    }
}

/// The register that `$name` is, and whose it is.
fn find(
    name: &str,
    targets: &[&'static LlvmTarget],
) -> Option<(PhysicalRegister, &'static LlvmTarget)> {
    let name = name.strip_prefix('$')?;
    targets.iter().find_map(|&target| Some(((target.physical_register)(name)?, target)))
}

/// The target that the first physical register in a function belongs to.
pub fn target_of(
    document: &Document,
    targets: &[&'static LlvmTarget],
) -> Option<&'static LlvmTarget> {
    let mut operands = document.lines().flat_map(|line| line.results.iter().chain(&line.operands));
    let (_, target) = operands.find_map(|operand| find(register_name(operand), targets))?;
    Some(target)
}

/// The type that makes legato pass a `ty` in a register of this bank.
fn carrier(register: PhysicalRegister, ty: Type) -> Type {
    match (register.is_vector, ty.is_vector()) {
        (true, false) => as_float(ty).unwrap_or(Type::F128),
        (true, true) if ty.bits() < Type::F64.bits() => Type::F64,
        (false, true) => Type::int(ty.bits()),
        _ => ty,
    }
}

impl<'a> Body<'a, '_> {
    fn physical_register(&self, name: &str) -> Result<PhysicalRegister> {
        let found = find(name, self.targets).map(|(register, _)| register);
        found.ok_or_else(|| unsupported(self.at, format_args!("the register `{name}`")))
    }

    /// What a physical register holds: its latest value, or else a parameter that suits `ty`.
    fn read_physical(&mut self, name: &str, ty: Type) -> Result<Reg> {
        let register = self.physical_register(name)?;
        if let Some(&(_, latest)) = self.physical.written.iter().rfind(|(it, _)| *it == register) {
            return Ok(latest);
        }
        let new_parameter = || self.mir.func.add_reg(carrier(register, ty));
        Ok(*self.physical.parameters.entry(register).or_insert_with(new_parameter))
    }

    /// A `COPY` of which at least one side is physical.
    pub fn copy_physical(&mut self, to: &'a str, from: &str) -> Result<()> {
        if to.starts_with('%') {
            let value = self.read_physical(from, self.type_of(to)?)?;
            return self.define(to, value);
        }
        let register = self.physical_register(to)?;
        let value = if from.starts_with('$') {
            self.read_physical(from, Type::I64)?
        } else {
            self.operand(from, carrier(register, self.type_of(from)?), Extension::Zero)?
        };
        self.physical.written.push((register, value));
        Ok(())
    }

    /// A test that names no results is taken to return all that it has put in registers.
    pub fn ret(&mut self, operands: &[&str]) -> Result<()> {
        let mut values = Vec::new();
        for name in operands.iter().filter_map(|operand| operand.strip_prefix("implicit ")) {
            values.push(if name.starts_with('%') {
                self.reg(register_name(name))?
            } else {
                self.read_physical(name, Type::I64)?
            });
        }
        let written = std::mem::take(&mut self.physical.written);
        if values.is_empty() {
            values.extend(written.into_iter().map(|(_, value)| value));
        }
        let results = values.iter().map(|&value| Param::from(self.mir.ty(value))).collect();
        self.mir.func.signature.results = results;
        self.mir.ret(&values);
        Ok(())
    }

    /// Each register that is read becomes a parameter. So do those before it in its bank, so that
    /// each is the right argument.
    pub fn add_parameters(&mut self) {
        let func = &mut *self.mir.func;
        let parameters = &self.physical.parameters;
        for is_vector in [false, true] {
            let last = parameters.keys().rfind(|register| register.is_vector == is_vector);
            for rank in 0..last.map_or(0, |last| last.rank + 1) {
                let register = PhysicalRegister { is_vector, rank };
                let reg = match parameters.get(&register) {
                    Some(&reg) => reg,
                    None => func.add_reg(carrier(register, Type::I64)),
                };
                func.params.push(reg);
                func.signature.params.push(func.ty(reg).into());
            }
        }
    }
}

//! The generic opcodes that legato lacks, as a few of those that it has.

use legato_mir::library::{MathFunction, Prototype};
use legato_mir::{Extension, Imm, IntPredicate, Opcode, Reg, Type};

use super::body::Body;
use super::line::{Line, register_name};
use crate::{Result, error};

/// The function of libm that an opcode such as `G_FSIN` or `G_INTRINSIC_LRINT` stands for.
fn math_function(opcode: &str) -> Option<MathFunction> {
    let stem = ["G_INTRINSIC_", "G_F", "G_"].iter().find_map(|head| opcode.strip_prefix(head))?;
    MathFunction::without_opcode(&stem.to_ascii_lowercase())
}

impl<'a> Body<'a, '_> {
    /// Builds `line` if it has such an opcode, and says whether it did.
    pub fn expand(&mut self, line: &Line<'a>) -> Result<bool> {
        let results = line.result_names();
        let uses: Vec<&str> = line.operands.iter().map(|operand| register_name(operand)).collect();
        let values = match (line.opcode, &uses[..]) {
            ("G_FMAD", &[left, right, addend]) => {
                let factors = [self.float(left)?, self.float(right)?];
                let terms = [self.mir.op(Opcode::Fmul, &factors), self.float(addend)?];
                vec![self.mir.op(Opcode::Fadd, &terms)]
            }
            ("G_SDIVREM", &[left, right]) => {
                self.both([Opcode::Sdiv, Opcode::Srem], left, right)?
            }
            ("G_UDIVREM", &[left, right]) => {
                self.both([Opcode::Udiv, Opcode::Urem], left, right)?
            }
            ("G_SBFX", &[from, low, width]) => vec![self.field(Opcode::Ashr, from, low, width)?],
            ("G_UBFX", &[from, low, width]) => vec![self.field(Opcode::Lshr, from, low, width)?],
            ("G_VECREDUCE_FADD", &[vector]) => vec![self.reduce(Opcode::Fadd, vector)?],
            ("G_VECREDUCE_FMUL", &[vector]) => vec![self.reduce(Opcode::Fmul, vector)?],
            ("G_ATOMIC_CMPXCHG_WITH_SUCCESS", &[address, expected, new]) => {
                let uses = [self.reg(address)?, self.reg(expected)?, self.reg(new)?];
                let ty = self.type_of(expected)?;
                let mem = Imm::Mem(self.access(line, ty)?);
                let old = self.mir.value(Opcode::CompareExchange, ty, &uses, mem);
                vec![old, self.mir.icmp(IntPredicate::Eq, old, uses[1])]
            }
            ("G_GLOBAL_VALUE", &[place])
                if let Some((symbol, offset)) = place.split_once(' ')
                    && let Ok(offset) = offset.replace(' ', "").parse() =>
            {
                let symbol = self.symbol(symbol)?;
                let base = self.mir.global_value(symbol);
                vec![self.mir.offset(base, offset)]
            }
            (opcode, &[only])
                if opcode.starts_with("G_VECREDUCE_") && !self.type_of(only)?.is_vector() =>
            {
                vec![self.reg(only)?]
            }
            (opcode, &[first, ref others @ ..]) if let Some(function) = math_function(opcode) => {
                self.call_math(line, function, first, others)?
            }
            _ => return Ok(false),
        };
        if values.len() != results.len() {
            return Err(error(line.at, format!("expected {} results", values.len())));
        }
        for (name, value) in results.into_iter().zip(values) {
            self.define(name, value)?;
        }
        Ok(true)
    }

    fn float(&mut self, name: &str) -> Result<Reg> {
        let ty = self.float_type(self.type_of(name)?)?;
        self.operand(name, ty, Extension::Zero)
    }

    /// Two operations on the same operands.
    fn both(&mut self, opcodes: [Opcode; 2], left: &str, right: &str) -> Result<Vec<Reg>> {
        let operands = [self.reg(left)?, self.reg(right)?];
        Ok(opcodes.map(|opcode| self.mir.op(opcode, &operands)).into())
    }

    /// Moves a bit field to the top, and with the shift `down` from there to the bottom.
    fn field(&mut self, down: Opcode, from: &str, low: &str, width: &str) -> Result<Reg> {
        let from = self.reg(from)?;
        let low = self.reg(low)?;
        let width = self.reg(width)?;
        let all = self.mir.constant(self.mir.ty(width), self.mir.ty(from).element_bits().into());
        let outside = self.mir.sub(all, width);
        let above = self.mir.sub(outside, low);
        let at_top = self.mir.shl(from, above);
        Ok(self.mir.op(down, &[at_top, outside]))
    }

    fn reduce(&mut self, opcode: Opcode, vector: &str) -> Result<Reg> {
        let vector = self.float(vector)?;
        let lanes = self.mir.extract_lanes(vector, self.mir.ty(vector)).unwrap_or_default();
        let total = lanes.into_iter().reduce(|total, lane| self.mir.op(opcode, &[total, lane]));
        Ok(total.expect("a value has at least one lane"))
    }

    fn call_math(
        &mut self,
        line: &Line,
        function: MathFunction,
        first: &str,
        others: &[&str],
    ) -> Result<Vec<Reg>> {
        let mut args = vec![self.float(first)?];
        for name in others {
            args.push(if function.prototype == Prototype::WithInt {
                let ty = self.type_of(name)?;
                let exponent = ty.with_int(ty.element_bits().min(Type::I32.bits()));
                self.operand(name, exponent, Extension::Sign)?
            } else {
                self.float(name)?
            });
        }
        let types = line.result_names().into_iter().map(|name| self.type_of(name));
        let types = types.collect::<Result<Vec<_>>>()?;
        let values = self.mir.call_math(function, &args, &types);
        values.map(|values| values.to_vec()).ok_or_else(|| self.unsupported_form(line))
    }
}

//! The generic opcodes that legato lacks, as a few of those that it has.

use legato_mir::{Opcode, Type};

use super::function::{Value, Writer};
use super::line::{Line, as_float, register_name};
use crate::body::libm::{Kind, Libm, spell};
use crate::{Result, error};

/// The function of libm that an opcode such as `G_FSIN` or `G_INTRINSIC_LRINT` stands for.
fn library_function(opcode: &str) -> Option<Libm> {
    let stem = ["G_INTRINSIC_", "G_F", "G_"].iter().find_map(|head| opcode.strip_prefix(head))?;
    Libm::from_name(&stem.to_ascii_lowercase()).filter(|function| {
        matches!(function.kind, Kind::Unary | Kind::Binary | Kind::WithInt | Kind::ToLong)
    })
}

impl<'a> Writer<'a> {
    /// Writes `line` if it has such an opcode, and says whether it did.
    pub fn expand(&mut self, line: &Line<'a>) -> Result<bool> {
        let results: Vec<&str> = line.results.iter().map(|result| register_name(result)).collect();
        let uses: Vec<&str> = line.operands.iter().map(|operand| register_name(operand)).collect();
        let values = match (line.opcode, &results[..], &uses[..]) {
            ("G_FMAD", _, &[left, right, addend]) => {
                let factors = [self.float(left)?, self.float(right)?];
                let terms = [self.operation(Opcode::Fmul, &factors), self.float(addend)?];
                vec![self.operation(Opcode::Fadd, &terms)]
            }
            ("G_SDIVREM", ..) => self.divide([Opcode::Sdiv, Opcode::Srem], &uses)?,
            ("G_UDIVREM", ..) => self.divide([Opcode::Udiv, Opcode::Urem], &uses)?,
            ("G_SBFX", _, &[from, low, width]) => self.field(Opcode::Ashr, from, low, width)?,
            ("G_UBFX", _, &[from, low, width]) => self.field(Opcode::Lshr, from, low, width)?,
            ("G_VECREDUCE_FADD", _, &[vector]) => self.fold(Opcode::Fadd, vector)?,
            ("G_VECREDUCE_FMUL", _, &[vector]) => self.fold(Opcode::Fmul, vector)?,
            ("G_ATOMIC_CMPXCHG_WITH_SUCCESS", _, &[address, expected, new]) => {
                let ty = self.type_of(expected)?;
                let access = self.access(line, Opcode::CompareExchange, ty)?;
                let old = self
                    .value(ty, format!("G_ATOMIC_CMPXCHG {address}, {expected}, {new}{access}"));
                let test = format!("G_ICMP intpred(eq), {}, {expected}", old.0);
                vec![old, self.value(Type::I1, test)]
            }
            ("G_GLOBAL_VALUE", _, &[place])
                if let Some((symbol, offset)) = place.split_once(' ') =>
            {
                let base = self.value(Type::P0, format!("G_GLOBAL_VALUE {symbol}"));
                let offset = format!("G_CONSTANT {}", offset.replace(['+', ' '], ""));
                let operands = [base, self.value(Type::I64, offset)];
                vec![self.operation(Opcode::PtrAdd, &operands)]
            }
            (opcode, _, &[only])
                if opcode.starts_with("G_VECREDUCE_") && !self.type_of(only)?.is_vector() =>
            {
                vec![self.integer(only)?]
            }
            (opcode, &[result], [_, ..]) if let Some(function) = library_function(opcode) => {
                vec![self.call_for_each_lane(function, self.type_of(result)?, &uses)?]
            }
            _ => return Ok(false),
        };
        if values.len() != results.len() {
            return Err(error(line.at, format!("expected {} results", values.len())));
        }
        results.into_iter().zip(values).try_for_each(|(name, value)| self.define(name, value))?;
        Ok(true)
    }

    fn integer(&self, name: &str) -> Result<Value> {
        Ok((name.into(), self.type_of(name)?))
    }

    fn float(&mut self, name: &str) -> Result<Value> {
        let ty = self.float_type(self.type_of(name)?)?;
        Ok((self.operand(name, ty, false)?, ty))
    }

    pub fn float_type(&self, ty: Type) -> Result<Type> {
        as_float(ty).ok_or_else(|| error(self.at, format!("{ty} holds no floats")))
    }

    /// An instruction whose result has the type of its first operand, of which it has at least one.
    fn operation(&mut self, opcode: Opcode, operands: &[Value]) -> Value {
        self.value(operands[0].1, format!("{} {}", opcode.name(), names(operands)))
    }

    fn divide(&mut self, opcodes: [Opcode; 2], uses: &[&str]) -> Result<Vec<Value>> {
        let &[dividend, divisor] = uses else { return Err(error(self.at, "expected 2 operands")) };
        let operands = [self.integer(dividend)?, self.integer(divisor)?];
        Ok(opcodes.map(|opcode| self.operation(opcode, &operands)).into())
    }

    /// Moves a bit field to the top, and from there to the bottom.
    fn field(&mut self, down: Opcode, from: &str, low: &str, width: &str) -> Result<Vec<Value>> {
        let (from, low, width) = (self.integer(from)?, self.integer(low)?, self.integer(width)?);
        let all = self.value(width.1, format!("G_CONSTANT {}", from.1.bits()));
        let rest = self.operation(Opcode::Sub, &[all, width]);
        let above = self.operation(Opcode::Sub, &[rest.clone(), low]);
        let top = self.operation(Opcode::Shl, &[from, above]);
        Ok(vec![self.operation(down, &[top, rest])])
    }

    fn lanes(&mut self, (name, ty): Value) -> Vec<Value> {
        if !ty.is_vector() {
            return vec![(name, ty)];
        }
        let lane = |index| {
            let (index, _) = self.value(Type::I64, format!("G_CONSTANT {index}"));
            self.value(ty.element(), format!("G_EXTRACT_VECTOR_ELT {name}, {index}"))
        };
        (0..ty.lanes()).map(lane).collect()
    }

    fn fold(&mut self, opcode: Opcode, vector: &str) -> Result<Vec<Value>> {
        let vector = self.float(vector)?;
        let lanes = self.lanes(vector).into_iter();
        Ok(lanes.reduce(|total, lane| self.operation(opcode, &[total, lane])).into_iter().collect())
    }

    /// `f16` goes through `f32`, and a scalar operand serves all lanes.
    fn call_for_each_lane(&mut self, function: Libm, result: Type, uses: &[&str]) -> Result<Value> {
        let ty = self.float_type(self.type_of(uses[0])?)?;
        let wide = if ty.element() == Type::F16 { Type::F32 } else { ty.element() };
        let name = spell(function.stem, wide.float_format().expect("it is a float"));
        let mut columns = Vec::new();
        for (index, name) in uses.iter().enumerate() {
            let is_exponent = index > 0 && matches!(function.kind, Kind::WithInt);
            let mut operand = if is_exponent { self.integer(name)? } else { self.float(name)? };
            if operand.1.element() == Type::F16 {
                operand =
                    self.value(operand.1.with_element(wide), format!("G_FPEXT {}", operand.0));
            }
            columns.push(self.lanes(operand));
        }
        let returned = if matches!(function.kind, Kind::ToLong) { Type::I64 } else { wide };
        let call = |lane: usize| {
            let of_lane = |column: &Vec<Value>| column[lane % column.len()].clone();
            let arguments: Vec<Value> = columns.iter().map(of_lane).collect();
            self.value(returned, format!("G_CALL &{name}({})", names(&arguments)))
        };
        let mut lanes: Vec<Value> = (0..ty.lanes() as usize).map(call).collect();
        let whole = match ty.is_vector() {
            true => {
                self.value(ty.with_element(returned), format!("G_BUILD_VECTOR {}", names(&lanes)))
            }
            false => lanes.remove(0),
        };
        let is_narrowed = returned == wide && result.element_bits() < wide.bits();
        Ok(if is_narrowed { self.value(ty, format!("G_FPTRUNC {}", whole.0)) } else { whole })
    }
}

fn names(values: &[Value]) -> String {
    values.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ")
}

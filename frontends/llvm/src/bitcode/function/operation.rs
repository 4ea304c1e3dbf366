//! The operations without effects. Most are both an instruction and a constant expression, and so
//! have one method that takes the instruction's record apart and one that lowers.

use legato_mir::{Opcode, Position, Reg, Type};
use smallvec::SmallVec;

use super::BodyReader;
use super::operand::Operand;
use crate::bitcode::codes::{self, instruction as code};
use crate::bitcode::container::Operands;
use crate::bitcode::values::Slot;
use crate::bitcode::{damaged, unknown_record};
use crate::lower::function::{ElementAddress, Value};
use crate::{Result, unsupported};

impl BodyReader<'_, '_> {
    /// Two operands of one type.
    #[inline(always)]
    fn pair(&mut self, left: Operand, right: Operand) -> Result<[Reg; 2]> {
        let left = self.reg(left)?;
        Ok([left, self.reg_as(right, self.lower.reg_type(left))?])
    }

    #[inline]
    pub(super) fn binary_record(&mut self, mut record: Operands) -> Result<Reg> {
        let left = self.take_typed(&mut record)?;
        let right = self.take_untyped(&mut record)?;
        let opcode = record.take()?;
        self.binary(left, right, opcode, record.get(0))
    }

    #[inline(always)]
    pub(super) fn binary(
        &mut self,
        left: Operand,
        right: Operand,
        code: u64,
        flags: u64,
    ) -> Result<Reg> {
        const EXACT: u64 = 1;
        let [left, right] = self.pair(left, right)?;
        match codes::binary_opcode(code, self.lower.reg_type(left).is_float()) {
            Some(opcode @ (Opcode::Sdiv | Opcode::Udiv)) if flags & EXACT != 0 => {
                Ok(self.lower.exact_division(opcode, left, right))
            }
            Some(opcode) => Ok(self.lower.binary(opcode, left, right)),
            None => Err(unknown_record("a binary operation", code as u32, self.at)),
        }
    }

    #[inline]
    pub(super) fn compare_record(&mut self, mut record: Operands) -> Result<Reg> {
        let left = self.take_typed(&mut record)?;
        let right = self.take_untyped(&mut record)?;
        self.compare(left, right, record.take()?)
    }

    #[inline(always)]
    pub(super) fn compare(&mut self, left: Operand, right: Operand, predicate: u64) -> Result<Reg> {
        let [left, right] = self.pair(left, right)?;
        if let Some(predicate) = codes::int_predicate(predicate) {
            return Ok(self.lower.icmp(predicate, left, right));
        }
        match codes::float_predicate(predicate) {
            Some(predicate) => Ok(self.lower.fcmp(predicate, left, right)),
            None => Err(unknown_record("a predicate", predicate as u32, self.at)),
        }
    }

    #[inline]
    pub(super) fn cast_record(&mut self, mut record: Operands) -> Result<Reg> {
        let value = self.take_typed(&mut record)?;
        let [ty, opcode] = record.take_array()?;
        self.cast(value, self.source.types.value(ty, self.at)?, opcode)
    }

    #[inline(always)]
    pub(super) fn cast(&mut self, value: Operand, to: Type, code: u64) -> Result<Reg> {
        let value = self.reg(value)?;
        match codes::cast_opcode(code) {
            Some(opcode) => Ok(self.lower.cast(opcode, value, to)),
            None if code == codes::ADDRESS_SPACE_CAST => {
                Err(unsupported(self.at, "`addrspacecast`"))
            }
            None => Err(unknown_record("a cast", code as u32, self.at)),
        }
    }

    #[inline]
    pub(super) fn element_address_record(&mut self, mut record: Operands) -> Result<Reg> {
        let [_flags, ty] = record.take_array()?;
        let base = self.take_typed(&mut record)?;
        let mut element = self.start_element_address(ty, base)?;
        while !record.is_empty() {
            let index = self.take_typed(&mut record)?;
            self.add_index(&mut element, index)?;
        }
        Ok(self.lower.finish_element_address(element))
    }

    #[inline(always)]
    pub(super) fn start_element_address(
        &mut self,
        ty: u64,
        base: Operand,
    ) -> Result<ElementAddress> {
        let ty = self.source.types.sized(ty, self.at)?;
        let base = self.reg(base)?;
        self.lower.start_element_address(ty, base, self.at)
    }

    #[inline(always)]
    pub(super) fn add_index(&mut self, element: &mut ElementAddress, index: Operand) -> Result<()> {
        if let Some(Slot::Integer(ty, value)) = self.slot(index)
            && ty != Type::P0
        {
            return self.lower.add_literal_index(element, ty, value, self.at);
        }
        let index = self.integer(index)?;
        self.lower.add_index(element, index, self.at)
    }

    pub(super) fn rare_operation(&mut self, code: u32, mut record: Operands) -> Result<Value> {
        if code::name(code).is_none() {
            return Err(unknown_record("an instruction", code, self.at));
        }
        let first = self.take_typed(&mut record)?;
        match code {
            code::UNARY if record.take()? == 0 => self.fneg(first).map(Value::Reg),
            code::FREEZE => self.value(first).map(|value| self.lower.freeze(value)),
            code::SELECT => {
                let no = self.take_untyped(&mut record)?;
                let condition = self.take_typed(&mut record)?;
                self.select([condition, first, no])
            }
            code::EXTRACT_ELEMENT => {
                let index = self.take_typed(&mut record)?;
                self.extract_element([first, index]).map(Value::Reg)
            }
            code::INSERT_ELEMENT => {
                let element = self.take_untyped(&mut record)?;
                let index = self.take_typed(&mut record)?;
                self.insert_element([first, element, index]).map(Value::Reg)
            }
            code::SHUFFLE => {
                let second = self.take_untyped(&mut record)?;
                let mask = self.take_untyped(&mut record)?;
                self.shuffle([first, second, mask]).map(Value::Reg)
            }
            code::EXTRACT_VALUE => {
                let whole = self.value(first)?;
                self.lower.extract_value(whole, &member_path(record)?)
            }
            code::INSERT_VALUE => {
                let member = self.take_typed(&mut record)?;
                let whole = self.value(first)?;
                let member = self.value(member)?;
                self.lower.insert_value(whole, member, self.at, &member_path(record)?)
            }
            _ => Err(unknown_record("an instruction", code, self.at)),
        }
    }

    pub(super) fn fneg(&mut self, value: Operand) -> Result<Reg> {
        let value = self.reg(value)?;
        Ok(self.lower.fneg(value))
    }

    pub(super) fn select(&mut self, [condition, yes, no]: [Operand; 3]) -> Result<Value> {
        let condition = self.reg(condition)?;
        let yes = self.value(yes)?;
        let no = self.value_as(no, self.lower.type_of(yes))?;
        Ok(self.lower.select(condition, yes, no))
    }

    pub(super) fn extract_element(&mut self, [vector, index]: [Operand; 2]) -> Result<Reg> {
        let vector = self.reg(vector)?;
        let index = self.integer(index)?;
        Ok(self.lower.extract_element(vector, index))
    }

    pub(super) fn insert_element(&mut self, [vector, element, index]: [Operand; 3]) -> Result<Reg> {
        let vector = self.reg(vector)?;
        let element = self.reg_as(element, self.lower.reg_type(vector).element())?;
        let index = self.integer(index)?;
        Ok(self.lower.insert_element(vector, element, index))
    }

    pub(super) fn shuffle(&mut self, [first, second, mask]: [Operand; 3]) -> Result<Reg> {
        let [first, second] = self.pair(first, second)?;
        let mask = self.mask(mask, self.lower.reg_type(first))?;
        Ok(self.lower.shuffle_vector(first, second, &mask))
    }
}

fn member_path(record: Operands) -> Result<SmallVec<[(u64, Position); 4]>> {
    if record.is_empty() {
        return Err(damaged(record.at, "a member has no index"));
    }
    Ok(record.rest.iter().map(|&index| (index, record.at)).collect())
}

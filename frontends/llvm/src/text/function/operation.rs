//! The operations without effects. Each is both an instruction and, in parentheses, a constant
//! expression.

use legato_mir::{FloatPredicate, IntPredicate, Opcode, Position, Reg, Type};
use smallvec::SmallVec;

use super::BodyReader;
use crate::lower::function::Value;
use crate::lower::types::{Ty, vector_of};
use crate::text::attributes::skip_flags;
use crate::text::literal;
use crate::{Result, error};

#[derive(Clone, Copy)]
pub enum Operation {
    Binary(Opcode),
    Cast(Opcode),
    Fneg,
    Icmp,
    Fcmp,
    ElementAddress,
    ExtractElement,
    InsertElement,
    ShuffleVector,
    Select,
    Freeze,
    ExtractValue,
    InsertValue,
}

impl Operation {
    #[inline]
    pub fn from_name(name: &str) -> Option<Operation> {
        use Operation::{Binary, Cast};
        Some(match name {
            "add" => Binary(Opcode::Add),
            "sub" => Binary(Opcode::Sub),
            "mul" => Binary(Opcode::Mul),
            "and" => Binary(Opcode::And),
            "or" => Binary(Opcode::Or),
            "xor" => Binary(Opcode::Xor),
            "shl" => Binary(Opcode::Shl),
            "lshr" => Binary(Opcode::Lshr),
            "ashr" => Binary(Opcode::Ashr),
            "sdiv" => Binary(Opcode::Sdiv),
            "udiv" => Binary(Opcode::Udiv),
            "srem" => Binary(Opcode::Srem),
            "urem" => Binary(Opcode::Urem),
            "fadd" => Binary(Opcode::Fadd),
            "fsub" => Binary(Opcode::Fsub),
            "fmul" => Binary(Opcode::Fmul),
            "fdiv" => Binary(Opcode::Fdiv),
            "frem" => Binary(Opcode::Frem),
            "zext" => Cast(Opcode::Zext),
            "sext" => Cast(Opcode::Sext),
            "trunc" => Cast(Opcode::Trunc),
            "bitcast" => Cast(Opcode::Bitcast),
            "ptrtoint" | "ptrtoaddr" => Cast(Opcode::PtrToInt),
            "inttoptr" => Cast(Opcode::IntToPtr),
            "fpext" => Cast(Opcode::Fpext),
            "fptrunc" => Cast(Opcode::Fptrunc),
            "fptosi" => Cast(Opcode::Fptosi),
            "fptoui" => Cast(Opcode::Fptoui),
            "sitofp" => Cast(Opcode::Sitofp),
            "uitofp" => Cast(Opcode::Uitofp),
            "fneg" => Self::Fneg,
            "icmp" => Self::Icmp,
            "fcmp" => Self::Fcmp,
            "getelementptr" => Self::ElementAddress,
            "extractelement" => Self::ExtractElement,
            "insertelement" => Self::InsertElement,
            "shufflevector" => Self::ShuffleVector,
            "select" => Self::Select,
            "freeze" => Self::Freeze,
            "extractvalue" => Self::ExtractValue,
            "insertvalue" => Self::InsertValue,
            _ => return None,
        })
    }
}

impl BodyReader<'_, '_> {
    /// What follows the operation's name.
    pub(super) fn operation(&mut self, operation: Operation, is_constant: bool) -> Result<Value> {
        let result = match operation {
            Operation::Binary(opcode) => self.binary(opcode, is_constant),
            Operation::Icmp => self.icmp(is_constant),
            Operation::Fcmp => self.fcmp(is_constant),
            Operation::Cast(opcode) => self.operands(is_constant, |reader| reader.cast(opcode)),
            Operation::Fneg => self.operands(is_constant, Self::fneg),
            Operation::ElementAddress => self.operands(is_constant, Self::element_address),
            Operation::ExtractElement => self.operands(is_constant, Self::extract_element),
            Operation::InsertElement => self.operands(is_constant, Self::insert_element),
            Operation::ShuffleVector => self.operands(is_constant, Self::shuffle_vector),
            Operation::Select => return self.operands(is_constant, Self::select),
            Operation::Freeze => return self.operands(is_constant, Self::freeze),
            Operation::ExtractValue => return self.operands(is_constant, Self::extract_value),
            Operation::InsertValue => return self.operands(is_constant, Self::insert_value),
        };
        result.map(Value::Reg)
    }

    /// Skips flags, and has `read` take the operands, which in a constant are in parentheses.
    #[inline(always)]
    fn operands<T>(
        &mut self,
        is_constant: bool,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        skip_flags(&mut self.lexer)?;
        if is_constant {
            self.lexer.expect(b'(')?;
        }
        let result = read(self)?;
        if is_constant {
            self.lexer.expect(b')')?;
        }
        Ok(result)
    }

    /// Two operands of one type.
    #[inline(always)]
    fn pair(&mut self, repeats_type: bool) -> Result<[Reg; 2]> {
        let ty = self.value_type()?;
        let left = self.operand(ty)?;
        self.lexer.comma()?;
        let right = if repeats_type { self.typed_as(ty)? } else { self.operand(ty)? };
        Ok([left, right])
    }

    fn binary(&mut self, opcode: Opcode, is_constant: bool) -> Result<Reg> {
        let is_exact =
            matches!(opcode, Opcode::Sdiv | Opcode::Udiv) && self.lexer.eat_word("exact");
        let [left, right] = self.operands(is_constant, |reader| reader.pair(is_constant))?;
        if is_exact {
            return Ok(self.lower.exact_division(opcode, left, right));
        }
        Ok(self.lower.binary(opcode, left, right))
    }

    pub(super) fn icmp(&mut self, is_constant: bool) -> Result<Reg> {
        let predicate = if self.lexer.eat_phrase(b"eq ") {
            IntPredicate::Eq
        } else {
            self.predicate(IntPredicate::from_name)?
        };
        let [left, right] = self.operands(is_constant, |reader| reader.pair(is_constant))?;
        Ok(self.lower.icmp(predicate, left, right))
    }

    fn fcmp(&mut self, is_constant: bool) -> Result<Reg> {
        let predicate = self.predicate(FloatPredicate::from_name)?;
        let [left, right] = self.operands(is_constant, |reader| reader.pair(is_constant))?;
        Ok(self.lower.fcmp(predicate, left, right))
    }

    #[inline]
    fn predicate<T>(&mut self, from_name: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        skip_flags(&mut self.lexer)?;
        self.lexer.keyword(from_name).ok_or_else(|| self.lexer.expected("a predicate"))
    }

    fn cast(&mut self, opcode: Opcode) -> Result<Reg> {
        let value = self.typed()?;
        self.lexer.expect_word("to")?;
        let ty = self.value_type()?;
        Ok(self.lower.cast(opcode, value, ty))
    }

    fn fneg(&mut self) -> Result<Reg> {
        let value = self.typed()?;
        Ok(self.lower.fneg(value))
    }

    pub(super) fn element_address(&mut self) -> Result<Reg> {
        let ty = self.sized_type()?;
        self.lexer.comma()?;
        let at = self.lexer.position();
        let base = self.typed()?;
        let mut element = self.lower.start_element_address(ty, base, at)?;
        while self.lexer.eat_operand_comma() {
            skip_flags(&mut self.lexer)?;
            let at = self.lexer.position();
            let ty = self.integer_type()?;
            if !ty.is_vector()
                && let Some(index) = literal::small_integer(&mut self.lexer)
            {
                self.lower.add_literal_index(&mut element, ty, index, at)?;
            } else {
                let index = self.operand(ty)?;
                self.lower.add_index(&mut element, index, at)?;
            }
        }
        Ok(self.lower.finish_element_address(element))
    }

    fn extract_element(&mut self) -> Result<Reg> {
        let vector = self.typed()?;
        self.lexer.comma()?;
        let index = self.typed_integer()?;
        Ok(self.lower.extract_element(vector, index))
    }

    fn insert_element(&mut self) -> Result<Reg> {
        let vector = self.typed()?;
        self.lexer.comma()?;
        let element = self.typed_as(self.lower.reg_type(vector).element())?;
        self.lexer.comma()?;
        let index = self.typed_integer()?;
        Ok(self.lower.insert_element(vector, element, index))
    }

    fn shuffle_vector(&mut self) -> Result<Reg> {
        let [first, second] = self.pair(true)?;
        self.lexer.comma()?;
        let at = self.lexer.position();
        let lanes = self.mask_type(self.lower.reg_type(first))?;
        let mut mask = SmallVec::<[i32; 32]>::new();
        if self.lexer.eat(b'<') {
            while self.lexer.has_item(mask.is_empty(), b'>')? {
                self.parser().expect_type(Ty::Value(Type::I32))?;
                mask.push(self.mask_lane()?);
            }
        } else if self.lexer.eat_word("splat") {
            self.lexer.expect(b'(')?;
            self.parser().expect_type(Ty::Value(Type::I32))?;
            mask.resize(lanes, self.mask_lane()?);
            self.lexer.expect(b')')?;
        } else {
            mask.resize(lanes, self.mask_lane()?);
        }
        if mask.len() != lanes {
            return Err(error(at, format!("expected {lanes} lanes, found {}", mask.len())));
        }
        Ok(self.lower.shuffle_vector(first, second, &mask))
    }

    /// Reads `<N x i32>` and gives `N`. The mask is no value, so only the result must fit a vector.
    fn mask_type(&mut self, source: Type) -> Result<usize> {
        let at = self.lexer.position();
        self.lexer.expect(b'<')?;
        let (lanes, element) = self.parser().sequence(b'>', 0)?;
        self.lower.types().expect(Ty::Value(Type::I32), element, at)?;
        vector_of(Ty::Value(source.element()), lanes, at)?;
        Ok(lanes as usize)
    }

    fn mask_lane(&mut self) -> Result<i32> {
        let lane = self.lexer.keyword(|word| match word {
            "undef" | "poison" => Some(-1),
            "zeroinitializer" => Some(0),
            _ => word.parse::<u16>().ok().map(i32::from),
        });
        lane.ok_or_else(|| self.lexer.expected("the number of a lane"))
    }

    fn select(&mut self) -> Result<Value> {
        let condition = self.typed()?;
        self.lexer.comma()?;
        let yes = self.typed_value()?;
        self.lexer.comma()?;
        let ty = self.lower.type_of(yes);
        self.parser().expect_type(ty)?;
        let no = self.value(ty)?;
        Ok(self.lower.select(condition, yes, no))
    }

    fn freeze(&mut self) -> Result<Value> {
        let value = self.typed_value()?;
        Ok(self.lower.freeze(value))
    }

    fn extract_value(&mut self) -> Result<Value> {
        let whole = self.typed_value()?;
        let path = self.member_path()?;
        self.lower.extract_value(whole, &path)
    }

    fn insert_value(&mut self) -> Result<Value> {
        let whole = self.typed_value()?;
        self.lexer.comma()?;
        let at = self.lexer.position();
        let member = self.typed_value()?;
        let path = self.member_path()?;
        self.lower.insert_value(whole, member, at, &path)
    }

    /// `, 1, 0`
    fn member_path(&mut self) -> Result<SmallVec<[(u64, Position); 4]>> {
        let mut path = SmallVec::new();
        self.lexer.comma()?;
        loop {
            let at = self.lexer.position();
            path.push((self.lexer.number()?, at));
            if !self.lexer.eat_operand_comma() {
                return Ok(path);
            }
        }
    }
}

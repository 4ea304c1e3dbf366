//! The operations without effects. Each is both an instruction and, in parentheses, a constant
//! expression.

use legato_mir::{FloatPredicate, Imm, IntPredicate, Opcode, Reg, Type};
use smallvec::SmallVec;

use super::{Body, Value};
use crate::types::{Ty, vector_of};
use crate::{Result, attributes, error};

#[derive(Clone, Copy)]
pub enum Operation {
    Binary(Opcode),
    Cast(Opcode),
    Negate,
    CompareInts,
    CompareFloats,
    ElementAddress,
    ExtractLane,
    InsertLane,
    Shuffle,
    Select,
    Freeze,
    ExtractMember,
    InsertMember,
}

impl Operation {
    #[inline]
    pub fn from_name(name: &str) -> Option<Operation> {
        use Operation::{Binary, Cast};
        Some(match name {
            "getelementptr" => Self::ElementAddress,
            "icmp" => Self::CompareInts,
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
            "fneg" => Self::Negate,
            "fcmp" => Self::CompareFloats,
            "select" => Self::Select,
            "freeze" => Self::Freeze,
            "extractelement" => Self::ExtractLane,
            "insertelement" => Self::InsertLane,
            "shufflevector" => Self::Shuffle,
            "extractvalue" => Self::ExtractMember,
            "insertvalue" => Self::InsertMember,
            _ => return None,
        })
    }
}

impl Body<'_, '_> {
    pub(super) fn operation(&mut self, operation: Operation, is_constant: bool) -> Result<Value> {
        let is_exact = matches!(operation, Operation::Binary(Opcode::Sdiv | Opcode::Udiv))
            && self.lexer.eat_word("exact");
        attributes::skip_flags(&mut self.lexer)?;
        let predicate = match operation {
            Operation::CompareInts => {
                self.lexer.keyword(IntPredicate::from_name).map(Imm::IntPredicate)
            }
            Operation::CompareFloats => {
                self.lexer.keyword(FloatPredicate::from_name).map(Imm::FloatPredicate)
            }
            _ => Some(Imm::None),
        };
        let predicate = predicate.ok_or_else(|| self.lexer.expected("a predicate"))?;
        if is_constant {
            self.lexer.expect(b'(')?;
        }
        let value = match operation {
            Operation::Binary(opcode) => {
                let uses = self.pair(is_constant)?;
                let exact = is_exact.then(|| self.mir.divide_exactly(opcode, uses[0], uses[1]));
                Value::Reg(exact.flatten().unwrap_or_else(|| self.mir.op(opcode, &uses)))
            }
            Operation::CompareInts => self.compare(Opcode::Icmp, predicate, is_constant)?,
            Operation::CompareFloats => self.compare(Opcode::Fcmp, predicate, is_constant)?,
            Operation::Cast(opcode) => self.cast(opcode)?,
            Operation::Negate => Value::Reg(self.typed().map(|x| self.mir.op(Opcode::Fneg, &[x]))?),
            Operation::ElementAddress => self.element_address()?,
            Operation::ExtractLane => self.extract_lane()?,
            Operation::InsertLane => self.insert_lane()?,
            Operation::Shuffle => self.shuffle()?,
            Operation::Select => self.select()?,
            Operation::Freeze => self.freeze()?,
            Operation::ExtractMember => self.extract_member()?,
            Operation::InsertMember => self.insert_member()?,
        };
        if is_constant {
            self.lexer.expect(b')')?;
        }
        Ok(value)
    }

    /// Two operands of one type.
    fn pair(&mut self, repeats_type: bool) -> Result<[Reg; 2]> {
        let left = self.typed()?;
        self.lexer.expect(b',')?;
        let ty = self.mir.ty(left);
        Ok([left, if repeats_type { self.typed_as(ty)? } else { self.operand(ty)? }])
    }

    fn compare(&mut self, opcode: Opcode, predicate: Imm, is_constant: bool) -> Result<Value> {
        let uses = self.pair(is_constant)?;
        Ok(Value::Reg(self.mir.value(opcode, self.mir.ty(uses[0]).with_int(1), &uses, predicate)))
    }

    fn cast(&mut self, opcode: Opcode) -> Result<Value> {
        let source = self.typed()?;
        self.lexer.expect_word("to")?;
        let ty = self.types.parse_value(&mut self.lexer)?;
        let changes_nothing = opcode == Opcode::Bitcast && ty == self.mir.ty(source);
        Ok(Value::Reg(if changes_nothing { source } else { self.mir.cast(opcode, ty, source) }))
    }

    fn extract_lane(&mut self) -> Result<Value> {
        let vector = self.typed()?;
        self.lexer.expect(b',')?;
        let uses = [vector, self.typed_integer()?];
        let ty = self.mir.ty(vector).element();
        Ok(Value::Reg(self.mir.value(Opcode::ExtractLane, ty, &uses, Imm::None)))
    }

    fn insert_lane(&mut self) -> Result<Value> {
        let vector = self.typed()?;
        self.lexer.expect(b',')?;
        let lane = self.typed_as(self.mir.ty(vector).element())?;
        self.lexer.expect(b',')?;
        let index = self.typed_integer()?;
        Ok(Value::Reg(self.mir.op(Opcode::InsertLane, &[vector, lane, index])))
    }

    fn shuffle(&mut self) -> Result<Value> {
        let [first, second] = self.pair(true)?;
        self.lexer.expect(b',')?;
        let at = self.lexer.at();
        let lanes = self.mask_type(self.mir.ty(first))?;
        let mut mask = SmallVec::<[i32; 32]>::new();
        if self.lexer.eat(b'<') {
            while self.lexer.has_item(mask.is_empty(), b'>')? {
                self.types.expect(&mut self.lexer, Ty::Value(Type::I32))?;
                mask.push(self.mask_lane()?);
            }
        } else if self.lexer.eat_word("splat") {
            self.lexer.expect(b'(')?;
            self.types.expect(&mut self.lexer, Ty::Value(Type::I32))?;
            mask.resize(lanes, self.mask_lane()?);
            self.lexer.expect(b')')?;
        } else {
            mask.resize(lanes, self.mask_lane()?);
        }
        if mask.len() != lanes {
            return Err(error(at, format!("expected {lanes} lanes, found {}", mask.len())));
        }
        Ok(Value::Reg(self.mir.shuffle(first, second, &mask)))
    }

    /// Reads `<N x i32>` and gives `N`. The mask is no value, so only the result must fit a vector.
    fn mask_type(&mut self, source: Type) -> Result<usize> {
        let at = self.lexer.at();
        self.lexer.expect(b'<')?;
        let (lanes, element) = self.types.sequence(&mut self.lexer, b'>', 0)?;
        if element != Ty::Value(Type::I32) {
            return Err(self.types.mismatch(Ty::Value(Type::I32), element, at));
        }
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
}

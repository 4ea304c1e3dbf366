//! Describes a register by the operands of its definition, for when that takes no code.

use std::cmp::Ordering;

use super::{Operator, Value, ValueId, Values};
use crate::{Function, Inst, IntPredicate, Opcode, Reg, Type};

/// A value that is joined from more parts is not described.
const MAX_PARTS: usize = 32;

impl Values {
    /// Describes each register that has lost its definition. All that are left then have one.
    pub fn salvage(&mut self, func: &Function) {
        while let Some(reg) = self.orphans.pop() {
            let entry = self.registers[reg];
            if func.def(reg).is_none()
                && let (Some(value), Some(erased)) = (entry.value, entry.erased)
                && self[value] == Value::Register(reg)
            {
                let described = self.describe(func, erased, reg);
                self.overwrite(value, described.map_or(Value::Unknown, Value::Same));
            }
        }
    }

    /// The `result` of `inst` in terms of its operands, if a debugger can compute it.
    pub fn describe(&mut self, func: &Function, inst: Inst, result: Reg) -> Option<ValueId> {
        use Opcode::*;
        let ty = func.ty(result);
        let imm = func[inst].imm;
        let uses = func.uses(inst);
        match func[inst].opcode {
            Copy | Freeze | Bitcast | PtrToInt | IntToPtr
                if ty.bits() == func.ty(uses[0]).bits() =>
            {
                Some(self.register(uses[0]))
            }
            PtrToInt | IntToPtr if ty.bits() > func.ty(uses[0]).bits() => {
                self.extension(uses[0], func.ty(uses[0]).bits(), ty, false)
            }
            Trunc | Anyext | PtrToInt | IntToPtr if !ty.is_vector() => Some(self.register(uses[0])),
            Constant | Fconstant => {
                let count = ty.bits().div_ceil(u64::BITS);
                let words = (0..count).map(|index| func.constant_word(inst, index));
                if count as usize <= MAX_PARTS { self.constant(words) } else { None }
            }
            FrameIndex => Some(self.add(Value::Slot(imm.slot()))),
            GlobalValue => Some(self.add(Value::Symbol(imm.symbol()))),
            Merge | BuildVector | ConcatVectors => self.join(func, uses),
            Unmerge => {
                let index = func.defs(inst).iter().position(|&def| def == result)?;
                self.bits_from(uses[0], index as u32 * ty.bits(), ty)
            }
            Extract => self.bits_from(uses[0], imm.int() as u32, ty),
            Insert => self.insertion(func, uses[0], uses[1], imm.int() as u32),
            Zext => self.extension(uses[0], func.ty(uses[0]).bits(), ty, false),
            Sext => self.extension(uses[0], func.ty(uses[0]).bits(), ty, true),
            SextInreg => self.extension(uses[0], imm.int() as u32, ty, true),
            And => self.bitwise(Operator::And, uses, ty),
            Or => self.bitwise(Operator::Or, uses, ty),
            Xor => self.bitwise(Operator::Xor, uses, ty),
            _ if is_word(ty) && uses.iter().all(|&reg| is_word(func.ty(reg))) => {
                self.arithmetic(func, inst)
            }
            _ => None,
        }
    }

    fn arithmetic(&mut self, func: &Function, inst: Inst) -> Option<ValueId> {
        use Opcode::*;
        let opcode = func[inst].opcode;
        let (operator, left, right) = match (opcode, func.uses(inst)) {
            (Icmp, &[left, right]) => {
                return self.comparison(func, func[inst].imm.int_predicate(), left, right);
            }
            (Shl, &[left, amount]) => {
                (Operator::Shl, self.register(left), self.extended(func, amount, false))
            }
            (Lshr | Ashr, &[left, amount]) => {
                let operator = if opcode == Ashr { Operator::Ashr } else { Operator::Lshr };
                let left = self.extended(func, left, opcode == Ashr);
                (operator, left, self.extended(func, amount, false))
            }
            (_, &[left, right]) => {
                let operator = match opcode {
                    Add | PtrAdd => Operator::Add,
                    Sub => Operator::Sub,
                    Mul => Operator::Mul,
                    PtrMask => Operator::And,
                    _ => return None,
                };
                (operator, self.register(left), self.register(right))
            }
            _ => return None,
        };
        Some(self.add(Value::Binary(operator, left, right)))
    }

    fn comparison(
        &mut self,
        func: &Function,
        predicate: IntPredicate,
        left: Reg,
        right: Reg,
    ) -> Option<ValueId> {
        use IntPredicate::*;
        let operator = match predicate {
            Eq => Operator::Equal,
            Ne => Operator::NotEqual,
            Ult if func.ty(left).bits() == u64::BITS => return None,
            Slt | Ult => Operator::Less,
            Sgt | Ugt => return self.comparison(func, predicate.swapped(), right, left),
            Sle | Ule | Sge | Uge => {
                let inverse = self.comparison(func, predicate.inverse(), left, right)?;
                let one = self.add(Value::Constant(1));
                return Some(self.add(Value::Binary(Operator::Xor, inverse, one)));
            }
        };
        let left = self.extended(func, left, predicate.is_signed());
        let right = self.extended(func, right, predicate.is_signed());
        Some(self.add(Value::Binary(operator, left, right)))
    }

    /// `reg`, which is no wider than a word, extended to one.
    fn extended(&mut self, func: &Function, reg: Reg, is_signed: bool) -> ValueId {
        let value = self.register(reg);
        self.extend(value, func.ty(reg).bits(), is_signed)
    }

    /// The low `bits` of `value`, extended to a word.
    pub fn extend(&mut self, value: ValueId, bits: u32, is_signed: bool) -> ValueId {
        if bits >= u64::BITS {
            return value;
        }
        self.add(Value::Extend { value, bits: bits as u8, is_signed })
    }

    /// The low `bits` of `source`, extended to `ty`.
    fn extension(&mut self, source: Reg, bits: u32, ty: Type, is_signed: bool) -> Option<ValueId> {
        let source = self.register(source);
        let top_index = (bits - 1) / u64::BITS;
        let top = self.part(source, top_index * Self::WORD);
        let top = self.extend(top, bits - top_index * u64::BITS, is_signed);
        self.by_words(ty, |values, index| match index.cmp(&top_index) {
            Ordering::Less => values.part(source, index * Self::WORD),
            Ordering::Equal => top,
            Ordering::Greater if is_signed => {
                let top_bit = values.add(Value::Constant((u64::BITS - 1).into()));
                values.add(Value::Binary(Operator::Ashr, top, top_bit))
            }
            Ordering::Greater => values.add(Value::Constant(0)),
        })
    }

    fn bitwise(&mut self, operator: Operator, operands: &[Reg], ty: Type) -> Option<ValueId> {
        let left = self.register(operands[0]);
        let right = self.register(operands[1]);
        self.by_words(ty, |values, index| {
            let left = values.part(left, index * Self::WORD);
            let right = values.part(right, index * Self::WORD);
            values.add(Value::Binary(operator, left, right))
        })
    }

    /// A scalar of the type `ty`, of which `word` gives each word by its index.
    fn by_words(&mut self, ty: Type, word: impl Fn(&mut Self, u32) -> ValueId) -> Option<ValueId> {
        let count = ty.bits().div_ceil(u64::BITS);
        if ty.is_vector() || count as usize > MAX_PARTS {
            return None;
        }
        let mut high = word(self, count - 1);
        for index in (0..count - 1).rev() {
            let low = word(self, index);
            high = self.add(Value::Concat { low, bytes: Self::WORD, high });
        }
        Some(high)
    }

    fn join(&mut self, func: &Function, parts: &[Reg]) -> Option<ValueId> {
        let (&last, lower) = parts.split_last().filter(|_| parts.len() <= MAX_PARTS)?;
        let mut high = self.register(last);
        for &part in lower.iter().rev() {
            let low = self.register(part);
            high = self.add(Value::Concat { low, bytes: whole_bytes(func.ty(part).bits())?, high });
        }
        Some(high)
    }

    fn bits_from(&mut self, whole: Reg, first_bit: u32, ty: Type) -> Option<ValueId> {
        let whole = self.register(whole);
        let part = self.part(whole, first_bit / u8::BITS);
        let shift = first_bit % u8::BITS;
        if shift == 0 {
            return Some(part);
        }
        let amount = self.add(Value::Constant(shift.into()));
        let fits = shift + ty.bits() <= u64::BITS;
        fits.then(|| self.add(Value::Binary(Operator::Lshr, part, amount)))
    }

    fn insertion(&mut self, func: &Function, whole: Reg, part: Reg, bit: u32) -> Option<ValueId> {
        let start = whole_bytes(bit)?;
        let bytes = whole_bytes(func.ty(part).bits())?;
        let whole = self.register(whole);
        let low = self.register(part);
        let high = self.part(whole, start + bytes);
        let high = self.add(Value::Concat { low, bytes, high });
        Some(self.add(Value::Concat { low: whole, bytes: start, high }))
    }
}

fn is_word(ty: Type) -> bool {
    !ty.is_vector() && ty.bits() <= u64::BITS
}

fn whole_bytes(bits: u32) -> Option<u32> {
    bits.is_multiple_of(u8::BITS).then_some(bits / u8::BITS)
}

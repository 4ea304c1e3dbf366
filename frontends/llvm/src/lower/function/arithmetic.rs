//! The operations on scalars and vectors that have no effects. They serve constant expressions too.

use legato_mir::{FloatPredicate, Imm, IntPredicate, Opcode, Reg, Type, inverse};

use super::Lowering;

impl Lowering<'_> {
    /// `add`, `fmul`, `shl` and the like. MIR has none of their flags.
    #[inline]
    pub fn binary(&mut self, opcode: Opcode, left: Reg, right: Reg) -> Reg {
        self.emit_value(opcode, self.mir.ty(left), [left, right], Imm::None)
    }

    /// `sdiv exact` or `udiv exact`. No pass sees the flag, so what it allows is done here: a
    /// division by a constant becomes a shift, and a product with the inverse of the odd part.
    pub fn exact_division(&mut self, opcode: Opcode, dividend: Reg, divisor: Reg) -> Reg {
        let ty = self.mir.ty(dividend);
        let constant = self.mir.func.constant(divisor);
        let Some(constant) = constant.filter(|&it| it > 0 && ty.is_int() && ty.bits() <= 64) else {
            return self.binary(opcode, dividend, divisor);
        };
        let twos = constant.trailing_zeros();
        let odd_part = constant as u64 >> twos;
        let shift = if opcode == Opcode::Sdiv { Opcode::Ashr } else { Opcode::Lshr };
        let reduced = self.mir.op_constant(shift, dividend, twos.into());
        if odd_part == 1 {
            return reduced;
        }
        self.mir.op_constant(Opcode::Mul, reduced, inverse(odd_part) as i64)
    }

    pub fn fneg(&mut self, value: Reg) -> Reg {
        self.mir.op(Opcode::Fneg, &[value])
    }

    #[inline]
    pub fn icmp(&mut self, predicate: IntPredicate, left: Reg, right: Reg) -> Reg {
        let ty = self.mir.ty(left).with_int(1);
        self.emit_value(Opcode::Icmp, ty, [left, right], Imm::IntPredicate(predicate))
    }

    pub fn fcmp(&mut self, predicate: FloatPredicate, left: Reg, right: Reg) -> Reg {
        self.mir.fcmp(predicate, left, right)
    }

    /// `zext`, `bitcast`, `fptosi` and the like.
    #[inline]
    pub fn cast(&mut self, opcode: Opcode, value: Reg, to: Type) -> Reg {
        if opcode == Opcode::Bitcast && to == self.mir.ty(value) {
            return value;
        }
        self.emit_value(opcode, to, [value], Imm::None)
    }

    pub fn extract_element(&mut self, vector: Reg, index: Reg) -> Reg {
        let ty = self.mir.ty(vector).element();
        self.mir.value(Opcode::ExtractLane, ty, &[vector, index], Imm::None)
    }

    pub fn insert_element(&mut self, vector: Reg, element: Reg, index: Reg) -> Reg {
        self.mir.op(Opcode::InsertLane, &[vector, element, index])
    }

    /// The `mask` has -1 for an undefined lane. A vector must be able to have as many lanes.
    pub fn shuffle_vector(&mut self, first: Reg, second: Reg, mask: &[i32]) -> Reg {
        self.mir.shuffle(first, second, mask)
    }
}

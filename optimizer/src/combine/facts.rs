//! What is known of the bits of each integer of at most a word. For a vector it holds in every lane.
//!
//! Definitions are visited before their uses, so each value costs one step.

use legato_mir::Opcode::{self, *};
use legato_mir::{Function, Id, IdVec, Imm, Inst, IntPredicate, Reg, Type};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Known {
    /// Both masks are clear above the width.
    pub zeros: u64,
    pub ones: u64,
    /// How many bits under the sign are copies of it.
    pub sign_copies: u32,
}

/// The low `bits` bits.
#[inline]
pub(crate) fn mask(bits: u32) -> u64 {
    !u64::MAX.unbounded_shl(bits)
}

#[inline]
pub(crate) fn sign_extend(value: u64, bits: u32) -> i64 {
    (value as i64) << (64 - bits) >> (64 - bits)
}

/// The width of the lanes of `ty`, if facts are kept of it.
#[inline]
pub(crate) fn width(ty: Type) -> Option<u32> {
    Some(ty.element_bits()).filter(|&bits| bits <= 64 && !ty.is_float())
}

impl Known {
    #[inline]
    fn exactly(value: u64, bits: u32) -> Known {
        Known { zeros: !value & mask(bits), ones: value & mask(bits), sign_copies: 0 }
    }

    fn at_most(limit: u64, bits: u32) -> Known {
        Known { zeros: mask(bits) & !mask(64 - limit.leading_zeros()), ..Known::default() }
    }

    #[inline]
    pub fn value(self, bits: u32) -> Option<u64> {
        (self.zeros | self.ones == mask(bits)).then_some(self.ones)
    }

    /// The largest unsigned value, which is also the bits that may be set.
    #[inline]
    pub fn most(self, bits: u32) -> u64 {
        !self.zeros & mask(bits)
    }

    pub fn is_natural(self, bits: u32) -> bool {
        self.zeros >> (bits - 1) == 1
    }

    fn meet(self, other: Known) -> Known {
        Known {
            zeros: self.zeros & other.zeros,
            ones: self.ones & other.ones,
            sign_copies: self.sign_copies.min(other.sign_copies),
        }
    }

    /// As the low `from` bits, extended by their sign to `bits`.
    fn extended(self, from: u32, bits: u32) -> Known {
        let [zeros, ones] =
            [self.zeros, self.ones].map(|known| sign_extend(known, from) as u64 & mask(bits));
        Known { zeros, ones, sign_copies: bits - from }
    }

    fn with_copies(self, copies: u32) -> Known {
        Known { sign_copies: self.sign_copies.max(copies), ..self }
    }
}

#[derive(Default)]
pub(crate) struct Facts(IdVec<Reg, Known>);

impl Facts {
    pub fn reset(&mut self, func: &Function) {
        self.0.reset(func.reg_count(), Known::default());
    }

    #[inline]
    pub fn of(&self, reg: Reg) -> Known {
        self.0.get(reg.index()).copied().unwrap_or_default()
    }

    /// Works out the facts of the result of `inst`, which has just one.
    #[inline]
    pub fn note(&mut self, func: &Function, inst: Inst, result: Reg) {
        let Some(bits) = width(func.ty(result)) else { return };
        let known = self.derive(func, inst, bits).unwrap_or_default();
        let leading = ((known.zeros << (64 - bits)).leading_ones())
            .max((known.ones << (64 - bits)).leading_ones());
        self.0.grow(func.reg_count(), Known::default());
        self.0[result] = known.with_copies(leading.saturating_sub(1));
    }

    #[inline]
    fn derive(&self, func: &Function, inst: Inst, bits: u32) -> Option<Known> {
        let (opcode, imm, uses) = (func[inst].opcode, func[inst].imm, func.uses(inst));
        let meet = |values: &[Reg]| values.iter().map(|&value| self.of(value)).reduce(Known::meet);
        match (opcode, uses) {
            (Constant, _) => Some(Known::exactly(imm.int() as u64, bits)),
            (Load | PtrAdd | Call, _) => None,
            (ZextLoad, _) => Some(Known::at_most(mask(imm.mem().ty.element_bits()), bits)),
            (SextLoad, _) => Some(Known::default().extended(imm.mem().ty.element_bits(), bits)),
            (Phi | Copy | BuildVector, _) => meet(uses),
            (Select, _) => meet(&uses[1..]),
            (Icmp, &[left, right]) => {
                let outcome = self.compare(imm.int_predicate(), left, right, width(func.ty(left))?);
                Some(outcome.map_or(Known::default().with_copies(bits - 1), |holds| {
                    Known::exactly(0u64.wrapping_sub(holds.into()), bits)
                }))
            }
            (_, &[source]) => {
                unary(opcode, imm, self.of(source), func.ty(source).element_bits(), bits)
                    .filter(|_| func.ty(source).is_int())
            }
            (_, &[left, right]) if !func.ty(left).is_float() && opcode != ExtractLane => {
                let amount = width(func.ty(right))?;
                let (left, right) = (self.of(left), self.of(right));
                match (left.value(bits), right.value(amount)) {
                    (Some(left), Some(right)) => {
                        evaluate(opcode, left, right, bits).map(|value| Known::exactly(value, bits))
                    }
                    (_, Some(amount)) if matches!(opcode, Shl | Lshr | Ashr) => {
                        (amount < bits.into()).then(|| shift(opcode, left, amount as u32, bits))
                    }
                    _ => binary(opcode, left, right, bits),
                }
            }
            _ => None,
        }
    }

    fn compare(&self, predicate: IntPredicate, left: Reg, right: Reg, bits: u32) -> Option<bool> {
        use IntPredicate::*;
        // Flipping the sign bit turns the signed order into the unsigned one.
        let flip = u64::from(predicate.is_signed()) << (bits - 1);
        let [left, right] = [left, right].map(|reg| {
            let Known { zeros, ones, .. } = self.of(reg);
            (ones & !flip | zeros & flip, !(zeros & !flip | ones & flip) & mask(bits))
        });
        let is_less = |(least, most): (u64, u64), (other_least, other_most): (u64, u64)| {
            (most < other_least || least >= other_most).then_some(most < other_least)
        };
        match predicate {
            Eq | Ne if left.0 & !right.1 != 0 || right.0 & !left.1 != 0 => Some(predicate == Ne),
            Eq | Ne => (left.0 == left.1 && left == right).then_some(predicate == Eq),
            Ult | Slt => is_less(left, right),
            Ugt | Sgt => is_less(right, left),
            Uge | Sge => is_less(left, right).map(|holds| !holds),
            Ule | Sle => is_less(right, left).map(|holds| !holds),
        }
    }
}

fn unary(opcode: Opcode, imm: Imm, source: Known, from: u32, bits: u32) -> Option<Known> {
    let Known { zeros, ones, sign_copies } = source;
    let count = |count: fn(u64, u32) -> u32| {
        Some(source.value(bits).map_or(Known::at_most(bits.into(), bits), |value| {
            Known::exactly(count(value, bits).into(), bits)
        }))
    };
    match opcode {
        Zext => Some(Known { zeros: zeros | mask(bits) & !mask(from), ones, sign_copies: 0 }),
        Sext => Some(source.extended(from, bits).with_copies(sign_copies + bits - from)),
        Anyext => Some(Known { zeros, ones, sign_copies: 0 }),
        Trunc => Some(Known {
            zeros: zeros & mask(bits),
            ones: ones & mask(bits),
            sign_copies: sign_copies.saturating_sub(from - bits),
        }),
        SextInreg => Some(source.extended(imm.int() as u32, bits).with_copies(sign_copies)),
        Ctpop => count(|value, _| value.count_ones()),
        Ctlz => count(|value, bits| value.leading_zeros() - (64 - bits)),
        Cttz => count(|value, bits| value.trailing_zeros().min(bits)),
        Bswap => Some(Known {
            zeros: zeros.swap_bytes() >> (64 - bits),
            ones: ones.swap_bytes() >> (64 - bits),
            sign_copies: 0,
        }),
        _ => None,
    }
}

fn shift(opcode: Opcode, value: Known, amount: u32, bits: u32) -> Known {
    let Known { zeros, ones, sign_copies } = value;
    match opcode {
        Shl => Known {
            zeros: (zeros << amount | mask(amount)) & mask(bits),
            ones: ones << amount & mask(bits),
            sign_copies: sign_copies.saturating_sub(amount),
        },
        Lshr => Known {
            zeros: zeros >> amount | mask(bits) & !mask(bits - amount),
            ones: ones >> amount,
            sign_copies: 0,
        },
        _ => Known { zeros: zeros >> amount, ones: ones >> amount, sign_copies }
            .extended(bits - amount, bits)
            .with_copies((sign_copies + amount).min(bits - 1)),
    }
}

fn binary(opcode: Opcode, left: Known, right: Known, bits: u32) -> Option<Known> {
    let (copies, most) =
        (left.sign_copies.min(right.sign_copies), [left.most(bits), right.most(bits)]);
    let [low_left, low_right] = [left, right].map(|known| known.zeros.trailing_ones());
    let bounded = |limit: Option<u64>, low_zeros: u32| {
        let Known { zeros, .. } = Known::at_most(limit.unwrap_or(u64::MAX), bits);
        Known { zeros: zeros | mask(low_zeros.min(bits)), ..Known::default() }
    };
    Some(match opcode {
        And => Known {
            zeros: left.zeros | right.zeros,
            ones: left.ones & right.ones,
            sign_copies: copies,
        },
        Or => Known {
            zeros: left.zeros & right.zeros,
            ones: left.ones | right.ones,
            sign_copies: copies,
        },
        Xor => Known {
            zeros: left.zeros & right.zeros | left.ones & right.ones,
            ones: left.zeros & right.ones | left.ones & right.zeros,
            sign_copies: copies,
        },
        Add => bounded(most[0].checked_add(most[1]), low_left.min(low_right))
            .with_copies(copies.saturating_sub(1)),
        Sub => bounded(None, low_left.min(low_right)).with_copies(copies.saturating_sub(1)),
        Mul => bounded(most[0].checked_mul(most[1]), low_left + low_right),
        Udiv => bounded(Some(most[0] / right.ones.max(1)), 0),
        Urem | Umin => bounded(Some(most[0].min(most[1])), 0),
        Umax | Smin | Smax => left.meet(right),
        _ => return None,
    })
}

/// `None` where the result is arbitrary or undefined.
fn evaluate(opcode: Opcode, left: u64, right: u64, bits: u32) -> Option<u64> {
    let (signed_left, signed_right) = (sign_extend(left, bits), sign_extend(right, bits));
    Some(match opcode {
        Add => left.wrapping_add(right),
        Sub => left.wrapping_sub(right),
        Mul => left.wrapping_mul(right),
        And => left & right,
        Or => left | right,
        Xor => left ^ right,
        Udiv => left.checked_div(right)?,
        Urem => left.checked_rem(right)?,
        Sdiv => signed_left.checked_div(signed_right)? as u64,
        Srem => signed_left.checked_rem(signed_right)? as u64,
        Umin => left.min(right),
        Umax => left.max(right),
        Smin => signed_left.min(signed_right) as u64,
        Smax => signed_left.max(signed_right) as u64,
        _ if right >= bits.into() => return None,
        Shl => left << right,
        Lshr => left >> right,
        Ashr => (signed_left >> right) as u64,
        _ => return None,
    })
}

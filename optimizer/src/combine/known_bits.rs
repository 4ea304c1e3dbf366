//! Known bits and sign bits of each integer of at most a word. For a vector they hold in every lane.
//!
//! Definitions are visited before their uses, so each value costs one step, and nothing is known of
//! what a phi gets from a back edge. An operation on constants is folded by MIR's [`semantics`]. The
//! transfer functions here are for operands that are known in part.

use legato_mir::Opcode::{self, *};
pub(crate) use legato_mir::known_bits::{KnownBits, low_mask, sign_extend};
use legato_mir::semantics::{self, Word};
use legato_mir::{Function, Id, IdVec, Imm, Inst, IntPredicate, Reg, Type};

/// The width of the lanes of `ty`, if its bits are tracked.
#[inline]
pub(crate) fn tracked_width(ty: Type) -> Option<u32> {
    Some(ty.element_bits()).filter(|&bits| bits <= Word::MAX_WIDTH && !ty.is_float())
}

#[derive(Default)]
pub struct KnownBitsAnalysis(IdVec<Reg, KnownBits>);

impl KnownBitsAnalysis {
    pub fn reset(&mut self, func: &Function) {
        self.0.reset(func.reg_count(), KnownBits::UNKNOWN);
    }

    #[inline]
    pub fn of(&self, reg: Reg) -> KnownBits {
        self.0.get(reg.index()).copied().unwrap_or(KnownBits::UNKNOWN)
    }

    /// Takes `known` for granted. The prover calls the transfer functions with it.
    pub fn assume(&mut self, reg: Reg, known: KnownBits) {
        self.0[reg] = known;
    }

    /// Works out the bits of the result of `inst`, which has just one.
    #[inline(always)]
    pub fn visit(&mut self, func: &Function, inst: Inst, result: Reg) {
        if !matches!(func[inst].opcode, Load | PtrAdd | Call) {
            self.compute(func, inst, result);
        }
    }

    #[inline(never)]
    fn compute(&mut self, func: &Function, inst: Inst, result: Reg) {
        let Some(bits) = tracked_width(func.ty(result)) else { return };
        let Some(known) = self.derive(func, inst, bits) else { return };
        let leading = |mask: u64| (mask << (64 - bits)).leading_ones();
        let sign_bits = leading(known.zeros).max(leading(known.ones));
        self.0.grow(func.reg_count(), KnownBits::UNKNOWN);
        self.0[result] = known.with_sign_copies(sign_bits.saturating_sub(1));
    }

    #[inline]
    fn derive(&self, func: &Function, inst: Inst, bits: u32) -> Option<KnownBits> {
        let opcode = func[inst].opcode;
        let imm = func[inst].imm;
        let uses = func.uses(inst);
        let meet = |regs: &[Reg]| regs.iter().map(|&reg| self.of(reg)).reduce(KnownBits::meet);
        let loaded_bits = || imm.mem().ty.element_bits();
        match (opcode, uses) {
            (Constant, _) => Some(KnownBits::exactly(imm.int() as u64, bits)),
            (ZextLoad, _) => Some(KnownBits::at_most(low_mask(loaded_bits()), bits)),
            (SextLoad, _) => Some(KnownBits::UNKNOWN.sign_extended(loaded_bits(), bits)),
            (Phi | Copy | BuildVector, _) => meet(uses),
            (Select, _) => meet(&uses[1..]),
            (_, &[source]) if func.ty(source).is_int() => {
                let from = func.ty(source).element_bits();
                self.fold(func, inst, [source], bits)
                    .or_else(|| unary(opcode, imm, self.of(source), from, bits))
            }
            (_, &[left, right]) => self
                .fold(func, inst, [left, right], bits)
                .or_else(|| self.derive_binary(func, inst, [left, right], bits)),
            _ => None,
        }
    }

    /// The result of `inst`, if its operands are constants.
    #[inline]
    fn fold<const N: usize>(
        &self,
        func: &Function,
        inst: Inst,
        operands: [Reg; N],
        bits: u32,
    ) -> Option<KnownBits> {
        let mut words = [Word::new(0, 1); N];
        for (word, operand) in words.iter_mut().zip(operands) {
            let width = tracked_width(func.ty(operand))?;
            *word = Word::new(self.of(operand).constant(width)?, width);
        }
        let value = semantics::fold(func[inst].opcode, func[inst].imm, bits, &words)?;
        Some(KnownBits::exactly(value, bits))
    }

    #[inline]
    fn derive_binary(
        &self,
        func: &Function,
        inst: Inst,
        operands: [Reg; 2],
        bits: u32,
    ) -> Option<KnownBits> {
        let right_bits = tracked_width(func.ty(operands[1]))?;
        let [left, right] = operands.map(|operand| self.of(operand));
        match func[inst].opcode {
            Icmp => Some(match compare(func[inst].imm.int_predicate(), left, right, right_bits) {
                Some(true) => KnownBits::exactly(u64::MAX, bits),
                Some(false) => KnownBits::exactly(0, bits),
                None => KnownBits::UNKNOWN.with_sign_copies(bits - 1),
            }),
            opcode @ (Shl | Lshr | Ashr) => {
                let amount = right.constant(right_bits).filter(|&amount| amount < bits.into())?;
                Some(shift(opcode, left, amount as u32, bits))
            }
            opcode => arithmetic(opcode, left, right, bits),
        }
    }
}

/// The outcome of a comparison, if the known bits decide it.
fn compare(
    predicate: IntPredicate,
    mut left: KnownBits,
    mut right: KnownBits,
    bits: u32,
) -> Option<bool> {
    use IntPredicate::*;
    if predicate.is_signed() {
        left = left.flip_sign(bits);
        right = right.flip_sign(bits);
    }
    // The bits that are known to be set are the least value.
    let is_less = |left: KnownBits, right: KnownBits| {
        if left.max_value(bits) < right.ones {
            Some(true)
        } else if left.ones >= right.max_value(bits) {
            Some(false)
        } else {
            None
        }
    };
    match predicate {
        Eq | Ne => {
            let differs = left.ones & right.zeros != 0 || left.zeros & right.ones != 0;
            differs.then_some(predicate == Ne)
        }
        Ult | Slt => is_less(left, right),
        Ugt | Sgt => is_less(right, left),
        Uge | Sge => is_less(left, right).map(|holds| !holds),
        Ule | Sle => is_less(right, left).map(|holds| !holds),
    }
}

fn unary(opcode: Opcode, imm: Imm, source: KnownBits, from: u32, bits: u32) -> Option<KnownBits> {
    let KnownBits { zeros, ones, sign_copies } = source;
    Some(match opcode {
        Zext => KnownBits { zeros: zeros | low_mask(bits) & !low_mask(from), ones, sign_copies: 0 },
        Sext => source.sign_extended(from, bits).with_sign_copies(sign_copies + bits - from),
        Anyext => KnownBits { zeros, ones, sign_copies: 0 },
        Trunc => KnownBits {
            zeros: zeros & low_mask(bits),
            ones: ones & low_mask(bits),
            sign_copies: sign_copies.saturating_sub(from - bits),
        },
        SextInreg => source.sign_extended(imm.int() as u32, bits).with_sign_copies(sign_copies),
        Ctpop | Ctlz | Cttz => KnownBits::at_most(bits.into(), bits),
        Bswap => KnownBits {
            zeros: zeros.swap_bytes() >> (64 - bits),
            ones: ones.swap_bytes() >> (64 - bits),
            sign_copies: 0,
        },
        _ => return None,
    })
}

fn shift(opcode: Opcode, value: KnownBits, amount: u32, bits: u32) -> KnownBits {
    let KnownBits { zeros, ones, sign_copies } = value;
    match opcode {
        Shl => KnownBits {
            zeros: (zeros << amount | low_mask(amount)) & low_mask(bits),
            ones: ones << amount & low_mask(bits),
            sign_copies: sign_copies.saturating_sub(amount),
        },
        Lshr => KnownBits {
            zeros: zeros >> amount | low_mask(bits) & !low_mask(bits - amount),
            ones: ones >> amount,
            sign_copies: 0,
        },
        _ => KnownBits { zeros: zeros >> amount, ones: ones >> amount, sign_copies }
            .sign_extended(bits - amount, bits)
            .with_sign_copies((sign_copies + amount).min(bits - 1)),
    }
}

fn arithmetic(opcode: Opcode, left: KnownBits, right: KnownBits, bits: u32) -> Option<KnownBits> {
    let sign_copies = left.sign_copies.min(right.sign_copies);
    let [left_max, right_max] = [left, right].map(|known| known.max_value(bits));
    let [left_twos, right_twos] = [left, right].map(|known| known.zeros.trailing_ones());
    // A multiple of two to the power `twos`, of at most `limit`.
    let bounded = |limit: u64, twos: u32| {
        let zeros = KnownBits::at_most(limit, bits).zeros | low_mask(twos.min(bits));
        KnownBits { zeros, ..KnownBits::UNKNOWN }
    };
    Some(match opcode {
        And => {
            KnownBits { zeros: left.zeros | right.zeros, ones: left.ones & right.ones, sign_copies }
        }
        Or => {
            KnownBits { zeros: left.zeros & right.zeros, ones: left.ones | right.ones, sign_copies }
        }
        Xor => KnownBits {
            zeros: left.zeros & right.zeros | left.ones & right.ones,
            ones: left.zeros & right.ones | left.ones & right.zeros,
            sign_copies,
        },
        Add => bounded(left_max.saturating_add(right_max), left_twos.min(right_twos))
            .with_sign_copies(sign_copies.saturating_sub(1)),
        Sub => bounded(u64::MAX, left_twos.min(right_twos))
            .with_sign_copies(sign_copies.saturating_sub(1)),
        Mul => bounded(left_max.saturating_mul(right_max), left_twos + right_twos),
        // It is undefined, but a trap serves the user better than a folded result.
        Udiv | Urem if right_max == 0 => return None,
        Udiv => bounded(left_max / right.ones.max(1), 0),
        Urem | Umin => bounded(left_max.min(right_max), 0),
        Umax | Smin | Smax => left.meet(right),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use legato_testing::{Rng, seed};

    use super::*;

    /// A value, and some of what is true of it.
    fn operand(rng: &mut Rng, bits: u32) -> (u64, KnownBits) {
        let value = (rng.i64(..) >> rng.u32(..64)) as u64 & low_mask(bits);
        let shown = (rng.u64(..) | rng.u64(..) | u64::MAX << rng.u32(..64)) & low_mask(bits);
        let sign_copies = rng.u32(..=sign_copies(value, bits));
        (value, KnownBits { zeros: !value & shown, ones: value & shown, sign_copies })
    }

    fn sign_copies(value: u64, bits: u32) -> u32 {
        let signed = sign_extend(value, bits);
        signed.leading_zeros().max(signed.leading_ones()) - (64 - bits) - 1
    }

    #[test]
    fn transfer_functions_agree_with_the_semantics() {
        let mut rng = Rng::with_seed(seed());
        for _ in 0..20_000 {
            let bits = rng.u32(1..=64);
            let (a, left) = operand(&mut rng, bits);
            let (b, right) = operand(&mut rng, bits);
            let check = |opcode, imm, width, args: &[u64], known: Option<KnownBits>| {
                let words: Vec<Word> = args.iter().map(|&arg| Word::new(arg, bits)).collect();
                let Some(value) = semantics::fold(opcode, imm, width, &words) else { return };
                let known = known.expect("the opcode has a transfer function");
                let is_true = value & known.zeros == 0
                    && value & known.ones == known.ones
                    && known.sign_copies <= sign_copies(value, width);
                assert!(is_true, "{opcode:?} of {args:x?} in {bits} bits is not {known:x?}");
            };
            for opcode in [And, Or, Xor, Add, Sub, Mul, Udiv, Urem, Umin, Umax, Smin, Smax] {
                check(opcode, Imm::None, bits, &[a, b], arithmetic(opcode, left, right, bits));
            }
            let amount = rng.u32(..bits);
            for opcode in [Shl, Lshr, Ashr] {
                let known = shift(opcode, left, amount, bits);
                check(opcode, Imm::None, bits, &[a, amount.into()], Some(known));
            }
            let wider = rng.u32(bits..=64);
            let imm = Imm::Int((amount + 1).into());
            let casts = [(Zext, wider), (Sext, wider), (Trunc, amount + 1)];
            let others = [SextInreg, Ctpop, Ctlz, Cttz].map(|opcode| (opcode, bits));
            for (opcode, width) in casts.into_iter().chain(others) {
                check(opcode, imm, width, &[a], unary(opcode, imm, left, bits, width));
            }
            for &predicate in IntPredicate::ALL {
                if let Some(holds) = compare(predicate, left, right, bits) {
                    let known = KnownBits::exactly(holds.into(), 1);
                    check(Icmp, Imm::IntPredicate(predicate), 1, &[a, b], Some(known));
                }
            }
        }
    }
}

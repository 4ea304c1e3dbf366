//! Takes an address apart into a base, scaled indices and a constant.

use arrayvec::ArrayVec;
use legato_mir::{Block, Builder, Function, IntPredicate, Opcode, Reg, Type};

use crate::edges::branch_targets;

/// How many additions are seen through.
const MAX_STEPS: usize = 8;

/// An index, which is a word, times a scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Term {
    pub index: Reg,
    pub scale: i64,
}

/// `base + terms + offset`, with arithmetic that wraps. Equal addresses are the same place, as long
/// as their registers keep their values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    pub base: Reg,
    /// In order.
    pub terms: ArrayVec<Term, 2>,
    pub offset: i64,
}

impl Address {
    pub fn of(func: &Function, pointer: Reg) -> Address {
        let mut address = Address { base: pointer, terms: ArrayVec::new(), offset: 0 };
        for _ in 0..MAX_STEPS {
            address.base = func.through_copies(address.base);
            let Some([base, step]) = func.operands_of(address.base, Opcode::PtrAdd) else { break };
            if address.add(func, step, 1).is_none() {
                break;
            }
            address.base = base;
        }
        address
    }

    /// Adds `scale` times `index`. If there is no room for another term, nothing changes.
    pub fn add(&mut self, func: &Function, mut index: Reg, mut scale: i64) -> Option<()> {
        let mut offset = self.offset;
        for _ in 0..MAX_STEPS {
            index = func.through_copies(index);
            if let Some(constant) = func.constant(index) {
                self.offset = offset.wrapping_add(constant.wrapping_mul(scale));
                return Some(());
            }
            let Some(def) = func.def(index) else { break };
            let &[operand, constant] = func.uses(def) else { break };
            match (func[def].opcode, func.constant(constant)) {
                (Opcode::Add, Some(step)) => offset = offset.wrapping_add(step.wrapping_mul(scale)),
                (Opcode::Mul, Some(factor)) => scale = scale.wrapping_mul(factor),
                (Opcode::Shl, Some(amount @ 0..64)) => scale <<= amount,
                _ => break,
            }
            index = operand;
        }
        self.terms.try_push(Term { index, scale }).ok()?;
        self.terms.sort_unstable();
        self.offset = offset;
        Some(())
    }

    /// How many bytes `other` lies past this, if that is a constant.
    #[inline]
    pub fn distance_to(&self, other: &Address) -> Option<i64> {
        let is_constant = self.base == other.base && self.terms == other.terms;
        is_constant.then(|| other.offset.wrapping_sub(self.offset))
    }

    /// The most that the terms add where `block` runs, if they are known to be small and not negative.
    pub fn spread(&self, func: &Function, block: Block) -> Option<u32> {
        let mut spread = 0u32;
        for term in &self.terms {
            let most =
                largest_index(func, term.index, block)?.checked_mul(term.scale.try_into().ok()?)?;
            spread = spread.checked_add(most.try_into().ok()?)?;
        }
        Some(spread)
    }

    pub fn registers(&self) -> impl Iterator<Item = Reg> {
        std::iter::once(self.base).chain(self.terms.iter().map(|term| term.index))
    }

    pub fn build(&self, builder: &mut Builder) -> Reg {
        let mut pointer = self.base;
        for term in &self.terms {
            let scale = builder.constant(Type::P0.as_int(), term.scale);
            let step = builder.mul(term.index, scale);
            pointer = builder.ptr_add(pointer, step);
        }
        builder.offset(pointer, self.offset)
    }
}

/// The largest value without a sign that `index` has in `block`, by a bounds check or by a mask.
fn largest_index(func: &Function, index: Reg, block: Block) -> Option<u64> {
    let narrow = func.operands_of(index, Opcode::Zext).map_or(index, |[narrow]| narrow);
    let mask = || func.unsigned_constant(func.operands_of::<2>(narrow, Opcode::And)?[1]);
    checked_limit(func, index, block).or_else(|| checked_limit(func, narrow, block)).or_else(mask)
}

/// The same if the block that defines `index` ends in a check of it that stops the program. All other
/// blocks that can use `index` then lie behind that check.
fn checked_limit(func: &Function, index: Reg, block: Block) -> Option<u64> {
    let home = func.def(index).map_or(Some(func.entry()), |def| func.block_of(def))?;
    let branch = func.terminator_if(home, Opcode::BrCond)?;
    let test = func.def_if(func.uses(branch)[0], Opcode::Icmp)?;
    let [_, tested, limit] = func.regs(test);
    let limit = func.unsigned_constant(limit).filter(|_| tested == index)?;
    let [yes, no] = branch_targets(func, branch);
    let (largest, failed) = match func[test].imm.int_predicate() {
        IntPredicate::Ult => (limit.checked_sub(1)?, no),
        IntPredicate::Ule => (limit, no),
        IntPredicate::Uge => (limit.checked_sub(1)?, yes),
        IntPredicate::Ugt => (limit, yes),
        _ => return None,
    };
    let stops = func.terminator_if(failed, Opcode::Unreachable).is_some();
    (stops && block != home && block != failed).then_some(largest)
}

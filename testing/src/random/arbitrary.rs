//! Arbitrary bits, used so that they cancel or are dropped before they reach an output.

use legato_mir::{Align, Imm, Mem, Opcode, Reg, StackSlot, Type};

use super::Generator;
use crate::single;

impl Generator<'_> {
    /// A register with arbitrary bits in it.
    fn arbitrary(&mut self, ty: Type) -> Reg {
        match self.rng.u32(..6) {
            0 => {
                let address = self.new_slot(ty);
                self.builder().load(address, Mem::new(ty, Align::ONE))
            }
            1 if ty.is_int() && ty.element_bits() > 1 => {
                let bits = self.rng.u32(1..ty.element_bits());
                let low = self.value(ty.with_int(bits));
                self.builder().cast(Opcode::Anyext, ty, low)
            }
            2 => {
                let mut builder = self.builder();
                let undefined = builder.undef(ty);
                builder.op(Opcode::Freeze, &[undefined])
            }
            _ => self.builder().undef(ty),
        }
    }

    fn new_slot(&mut self, ty: Type) -> Reg {
        let slot = self.draft.func.slots.push(StackSlot::new(ty.bytes(), Align::ONE));
        self.builder().frame_index(slot)
    }

    /// The same value, where no pass can see that.
    fn through_memory(&mut self, value: Reg) -> Reg {
        let ty = self.ty(value);
        let address = self.new_slot(ty);
        let mem = Mem { volatile: true, ..Mem::new(ty, Align::ONE) };
        let mut builder = self.builder();
        builder.store(value, address, mem);
        builder.load(address, mem)
    }

    /// Applies one operation twice to an arbitrary operand, with other statements between. A
    /// register has one value, so the results are equal.
    pub(super) fn same_twice(&mut self, depth: u32) {
        let Some((opcode, types)) = self.propose() else { return };
        let [defs, uses] = single::operand_types(opcode, types);
        let Some(index) = self.rng.choice(0..uses.len()) else { return };
        if !uses[index].1.is_int() || !defs.iter().all(|(_, ty)| ty.is_int()) {
            return;
        }
        let mut operands: Vec<Reg> = uses.iter().map(|&(_, ty)| self.value(ty)).collect();
        operands[index] = self.arbitrary(uses[index].1);
        let seed = self.rng.u64(..);
        let first = self.apply_with_seed(seed, opcode, types, operands.clone());
        let length = self.rng.u32(..3);
        self.statements(length, depth + 1);
        operands[index] = self.through_memory(operands[index]);
        let second = self.apply_with_seed(seed, opcode, types, operands);
        for (first, second) in first.into_iter().zip(second) {
            let zero = self.builder().op(Opcode::Xor, &[first, second]);
            self.values.push(zero);
        }
    }

    fn apply_with_seed(
        &mut self,
        seed: u64,
        opcode: Opcode,
        types: [Type; 2],
        uses: Vec<Reg>,
    ) -> Vec<Reg> {
        let outer = std::mem::replace(self.rng, fastrand::Rng::with_seed(seed));
        let results = self.apply(opcode, types, uses);
        *self.rng = outer;
        results
    }

    /// Puts defined bits beside arbitrary ones, and takes them out again.
    pub(super) fn partly_arbitrary(&mut self) {
        let ty = self.any_type();
        // Not every pattern of bits is an f80.
        if ty.element() == Type::F80 {
            return;
        }
        let arbitrary = self.arbitrary(ty);
        let result = if ty.is_vector() && self.rng.bool() {
            let lane = self.value(ty.element());
            let index = self.rng.i64(0..ty.lanes().into());
            let index = self.builder().constant(Type::I64, index);
            let mixed =
                self.builder().value(Opcode::InsertLane, ty, &[arbitrary, lane, index], Imm::None);
            let mixed = self.through_memory(mixed);
            self.builder().value(Opcode::ExtractLane, ty.element(), &[mixed, index], Imm::None)
        } else {
            let condition = self.value(ty.with_int(1));
            let defined = self.value(ty);
            let other = self.value(ty);
            let mixed = self.builder().select(condition, defined, arbitrary);
            let mixed = self.through_memory(mixed);
            self.builder().select(condition, mixed, other)
        };
        self.values.push(result);
    }
}

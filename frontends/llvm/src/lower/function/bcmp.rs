//! Short calls of `bcmp`.
//!
//! LLVM's optimizer turns a test of `memcmp` for equality into `bcmp`, and counts on the back end
//! to compare a few bytes in place, at every level. That is done here because only here is it known
//! whether `nobuiltin` forbids it: a call in MIR does not say.

use legato_mir::{Align, IntPredicate, Mem, Opcode, Reg, Symbol, Type};

use super::{Argument, Lowering, Value};

impl Lowering<'_> {
    /// The `i32` that a call of `callee` gives, if that is `bcmp` and the bytes fit in two words.
    #[inline]
    pub(super) fn inline_bcmp(&mut self, callee: Symbol, arguments: &[Argument]) -> Option<Reg> {
        let symbol = &self.module.module.symbols[callee];
        let [left, right, length] = arguments else { return None };
        if symbol.name != "bcmp" || symbol.defined {
            return None;
        }
        let [Value::Reg(left), Value::Reg(right), Value::Reg(length)] =
            [left.value, right.value, length.value]
        else {
            return None;
        };
        let length = self.mir.func.constant(length)?;
        let are_pointers = self.mir.ty(left) == Type::P0 && self.mir.ty(right) == Type::P0;
        if !are_pointers || !(1..=2 * i64::from(Type::I64.bytes())).contains(&length) {
            return None;
        }
        let differs = self.compare_bytes([left, right], length);
        Some(self.mir.cast(Opcode::Zext, Type::I32, differs))
    }

    /// Whether the bytes differ. They are read as one integer, or as two that may overlap.
    fn compare_bytes(&mut self, addresses: [Reg; 2], length: i64) -> Reg {
        let size = i64::min(1 << length.ilog2(), Type::I64.bytes().into());
        let mem = Mem::new(Type::int(8 * size as u32), Align::ONE);
        let mut load_both = |offset| {
            addresses.map(|base| {
                let address = self.mir.offset(base, offset);
                self.mir.load(address, mem)
            })
        };
        let low = load_both(0);
        if length == size {
            return self.mir.icmp(IntPredicate::Ne, low[0], low[1]);
        }
        let high = load_both(length - size);
        let differences = [low, high].map(|pair| self.mir.op(Opcode::Xor, &pair));
        let any = self.mir.op(Opcode::Or, &differences);
        self.mir.icmp_constant(IntPredicate::Ne, any, 0)
    }
}

//! `atomicrmw`, `cmpxchg` and `fence`. MIR exchanges only integers, so other values are cast.

use legato_mir::{Align, Imm, IntPredicate, Mem, Opcode, Ordering, Position, Reg, Type};

use super::{Access, Lowering, Value};
use crate::{Result, unsupported};

impl Lowering<'_> {
    /// The opcode for an operation of `atomicrmw`, such as `umax`.
    pub fn atomic_opcode(name: &str, at: Position) -> Result<Opcode> {
        Opcode::from_name(&format!("G_ATOMICRMW_{}", name.to_ascii_uppercase()))
            .ok_or_else(|| unsupported(at, format_args!("`atomicrmw {name}`")))
    }

    pub fn atomic_rmw(&mut self, opcode: Opcode, value: Reg, access: Access) -> Reg {
        let ty = self.mir.ty(value);
        let value = if opcode == Opcode::AtomicExchange { self.as_integer(value) } else { value };
        let old = self.atomic(opcode, &[access.address, value], access);
        self.as_type(old, ty)
    }

    /// A weak exchange is strong too, and one that fails is ordered as one that succeeds.
    pub fn cmpxchg(
        &mut self,
        expected: Reg,
        new: Reg,
        access: Access,
        on_failure: Ordering,
        at: Position,
    ) -> Result<Value> {
        let ty = self.mir.ty(expected);
        let expected = self.as_integer(expected);
        let new = self.as_integer(new);
        let ordering = access.ordering.map(|on_success| strongest(on_success, on_failure));
        let uses = [access.address, expected, new];
        let old = self.atomic(Opcode::CompareExchange, &uses, Access { ordering, ..access });
        let old_value = self.as_type(old, ty);
        let succeeded = self.mir.icmp(IntPredicate::Eq, old, expected);
        let pair = self.memory.types.pair([ty, Type::I1], at)?;
        Ok(self.pack(pair, &[old_value, succeeded]))
    }

    pub fn fence(&mut self, ordering: Ordering) {
        self.mir.inst(Opcode::Fence, &[], &[], Imm::Ordering(ordering));
    }

    /// The second of the `uses` has the type in memory.
    fn atomic(&mut self, opcode: Opcode, uses: &[Reg], access: Access) -> Reg {
        let ty = self.mir.ty(uses[1]);
        let align = access.align.unwrap_or(Align::natural(ty));
        let mem = Mem { volatile: access.volatile, atomic: access.ordering, ..Mem::new(ty, align) };
        self.mir.value(opcode, ty, uses, Imm::Mem(mem))
    }

    fn as_integer(&mut self, value: Reg) -> Reg {
        self.as_type(value, Type::int(self.mir.ty(value).bits()))
    }

    fn as_type(&mut self, value: Reg, ty: Type) -> Reg {
        match self.mir.ty(value) {
            from if from == ty => value,
            Type::P0 => self.mir.cast(Opcode::PtrToInt, ty, value),
            _ if ty == Type::P0 => self.mir.cast(Opcode::IntToPtr, ty, value),
            _ => self.mir.cast(Opcode::Bitcast, ty, value),
        }
    }
}

fn strongest(on_success: Ordering, on_failure: Ordering) -> Ordering {
    match (on_success, on_failure) {
        (Ordering::Release, Ordering::Acquire) => Ordering::AcquireRelease,
        (Ordering::Relaxed, _) | (_, Ordering::Sequential) => on_failure,
        _ => on_success,
    }
}

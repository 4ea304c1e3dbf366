//! Atomic updates and fences.

use std::sync::atomic::Ordering;

use legato_mir::{self as mir, Imm, IntPredicate, Opcode, Reg};

use super::access::ordering_in_mir;
use super::layout::container;
use super::pieces::reinterpret;
use super::{Access, FunctionBuilder, Outcome, Type, Value};

/// What an atomic update stores, given the old value and its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AtomicOp {
    /// The operand, which may also be a pointer.
    Exchange,
    /// `+`, on integers or floats.
    Add,
    /// `-`, on integers or floats.
    Sub,
    /// `&`
    And,
    /// `|`
    Or,
    /// `^`
    Xor,
    /// `!(old & operand)`
    Nand,
    /// The lesser. A NaN loses to a number.
    Min,
    /// The greater. A NaN loses to a number.
    Max,
    /// The lesser float. A NaN wins.
    Minimum,
    /// The greater float. A NaN wins.
    Maximum,
}

impl AtomicOp {
    fn opcode(self, ty: Type, scalar: mir::Type) -> Option<Opcode> {
        use Opcode::*;
        let is_float = scalar.is_float();
        // An integer that is extended in memory must stay so.
        let fills_its_bytes = container(scalar) == scalar;
        Some(match self {
            AtomicOp::Exchange => AtomicExchange,
            _ if scalar.is_pointer() => return None,
            AtomicOp::Add if is_float => AtomicFadd,
            AtomicOp::Sub if is_float => AtomicFsub,
            AtomicOp::Min if is_float => AtomicFminnum,
            AtomicOp::Max if is_float => AtomicFmaxnum,
            AtomicOp::Minimum if is_float => AtomicFminimum,
            AtomicOp::Maximum if is_float => AtomicFmaximum,
            _ if is_float => return None,
            AtomicOp::And => AtomicAnd,
            AtomicOp::Or => AtomicOr,
            AtomicOp::Xor => AtomicXor,
            AtomicOp::Min if ty.is_signed() => AtomicSmin,
            AtomicOp::Max if ty.is_signed() => AtomicSmax,
            AtomicOp::Min => AtomicUmin,
            AtomicOp::Max => AtomicUmax,
            AtomicOp::Add if fills_its_bytes => AtomicAdd,
            AtomicOp::Sub if fills_its_bytes => AtomicSub,
            AtomicOp::Nand if fills_its_bytes => AtomicNand,
            _ => return None,
        })
    }
}

impl FunctionBuilder<'_> {
    /// An atomic read-modify-write, which gives the old value. Unless `access` has an ordering, it is
    /// sequentially consistent.
    ///
    /// ```
    /// # use legato::{Access, AtomicOp, ModuleBuilder, Options, Signature, Target, Type};
    /// # use std::sync::atomic::{AtomicU32, Ordering};
    /// let mut module = ModuleBuilder::new(Target::host()?);
    /// let retain = module.declare("retain", &Signature::new(&[Type::PTR], Some(Type::U32)));
    /// let mut f = module.define(retain);
    /// let count = f.argument(0);
    /// let one = f.int(Type::U32, 1);
    /// let old = f.atomic_update(AtomicOp::Add, count, one, Access::new().atomic(Ordering::Relaxed));
    /// f.ret(Some(old));
    /// f.finish()?;
    ///
    /// let jit = module.finish()?.jit(&Options::default(), &[])?;
    /// // SAFETY: this is the function's signature, and `jit` outlives the call.
    /// let retain: extern "C" fn(&AtomicU32) -> u32 = unsafe { jit.function("retain")? };
    /// let count = AtomicU32::new(4);
    /// assert_eq!((retain(&count), count.into_inner()), (4, 5));
    /// # Ok::<(), legato::Error>(())
    /// ```
    pub fn atomic_update(
        &mut self,
        op: AtomicOp,
        address: Value,
        operand: Value,
        access: Access,
    ) -> Value {
        self.make("atomic_update", |f| {
            let (address, access) = f.atomic_place(address, operand, access)?;
            let opcode = op
                .opcode(operand.ty, f.func.ty(operand.reg))
                .ok_or_else(|| format!("{op:?} does not apply to {:?}", operand.ty))?;
            let stored =
                if op == AtomicOp::Exchange { f.as_bits(operand)? } else { f.as_stored(operand)? };
            let ty = f.func.ty(stored);
            let old = f.emit().value(opcode, ty, &[address, stored], Imm::Mem(access.mem(ty, 0)));
            Ok(f.value_of_bits(operand.ty, old))
        })
    }

    /// Atomically stores `new` if memory holds the bits of `expected`. It gives the old value and
    /// whether it has stored, and never fails spuriously. The ordering is as for
    /// [`atomic_update`](Self::atomic_update); a failure is a load with its acquiring half.
    pub fn compare_exchange(
        &mut self,
        address: Value,
        expected: Value,
        new: Value,
        access: Access,
    ) -> (Value, Value) {
        self.attempt("compare_exchange", (Value::NONE, Value::NONE), |f| {
            let (address, access) = f.atomic_place(address, expected, access)?;
            f.typed(new, expected.ty)?;
            let wanted = f.as_bits(expected)?;
            let uses = [address, wanted, f.as_bits(new)?];
            let ty = f.func.ty(wanted);
            let mut builder = f.emit();
            let old =
                builder.value(Opcode::CompareExchange, ty, &uses, Imm::Mem(access.mem(ty, 0)));
            let has_stored = builder.icmp(IntPredicate::Eq, old, wanted);
            Ok((f.value_of_bits(expected.ty, old), f.value(Type::BOOL, has_stored)))
        })
    }

    /// Orders the accesses around it, as [`std::sync::atomic::fence`] does.
    pub fn fence(&mut self, ordering: Ordering) {
        self.attempt("fence", (), |f| {
            Access::new().atomic(ordering).check(&[Ordering::Relaxed])?;
            f.emit().inst(Opcode::Fence, &[], &[], Imm::Ordering(ordering_in_mir(ordering)));
            Ok(())
        });
    }

    /// The place of an update with `operand`, and the access with its ordering settled.
    fn atomic_place(
        &mut self,
        address: Value,
        operand: Value,
        access: Access,
    ) -> Outcome<(Reg, Access)> {
        let access = access.atomic(access.ordering.unwrap_or(Ordering::SeqCst));
        self.typed(operand, operand.ty)?;
        access.check(&[])?;
        access.check_atomic(operand.ty.in_register().map(container))?;
        Ok((self.place_at(address, access)?, access))
    }

    /// A scalar as the integer that memory holds.
    fn as_bits(&mut self, value: Value) -> Outcome<Reg> {
        let stored = self.as_stored(value)?;
        let bits = self.func.ty(stored).as_int();
        Ok(reinterpret(&mut self.emit(), stored, bits))
    }

    /// The scalar of type `ty` that has the bits of `reg` in memory.
    fn value_of_bits(&mut self, ty: Type, reg: Reg) -> Value {
        let scalar = ty.in_register().expect("an atomic value is a scalar");
        let stored = reinterpret(&mut self.emit(), reg, container(scalar));
        self.value_of_stored(ty, stored)
    }
}

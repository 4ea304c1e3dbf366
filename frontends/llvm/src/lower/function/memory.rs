//! Loads, stores and stack space.

use legato_mir::{
    AliasTag, Align, Extension, Id, Imm, Inst, Mem, Opcode, Ordering, Position, Reg, Regs,
    StackSlot, Type,
};

use super::{Lowering, Value};
use crate::lower::types::{Leaf, Ty};
use crate::{Result, error, unsupported};

/// Where and how an instruction touches memory.
#[derive(Clone, Copy)]
pub struct Access {
    pub address: Reg,
    /// `None` for that of the type.
    pub align: Option<Align>,
    pub volatile: bool,
    /// `None` unless it is atomic. `unordered` counts as relaxed, and each scope as the widest.
    pub ordering: Option<Ordering>,
    /// `!tbaa`
    pub tag: Option<AliasTag>,
}

impl Lowering<'_> {
    #[inline(always)]
    pub fn load(&mut self, ty: Ty, access: Access, at: Position) -> Result<Value> {
        match ty {
            Ty::Value(ty) => {
                let mem = Imm::Mem(self.mem(ty, access));
                Ok(Value::Reg(self.emit_value(Opcode::Load, ty, [access.address], mem)))
            }
            _ => self.load_aggregate(ty, access, at),
        }
    }

    #[inline(always)]
    pub fn store(&mut self, value: Value, access: Access, at: Position) -> Result<()> {
        let Value::Reg(reg) = value else { return self.store_aggregate(value, access, at) };
        let mem = Imm::Mem(self.mem(self.mir.ty(reg), access));
        self.emit(Opcode::Store, [], [reg, access.address], mem);
        Ok(())
    }

    #[inline(always)]
    fn mem(&self, ty: Type, access: Access) -> Mem {
        let align = access.align.unwrap_or_else(|| self.types().layout.align(ty));
        Mem {
            ty,
            align,
            volatile: access.volatile,
            atomic: access.ordering,
            trap: None,
            tag: access.tag,
        }
    }

    #[inline(never)]
    fn load_aggregate(&mut self, ty: Ty, access: Access, at: Position) -> Result<Value> {
        let align = self.aggregate_align(ty, access, at)?;
        let mut regs = Regs::new();
        for leaf in self.types().leaves(ty, at)? {
            let address = self.mir.offset(access.address, leaf.offset as i64);
            regs.push(self.mir.load(address, leaf_mem(leaf, align, access)));
        }
        Ok(self.pack(ty, &regs))
    }

    #[inline(never)]
    fn store_aggregate(&mut self, value: Value, access: Access, at: Position) -> Result<()> {
        let ty = self.type_of(value);
        let align = self.aggregate_align(ty, access, at)?;
        for (reg, leaf) in self.unpack(value).into_iter().zip(self.types().leaves(ty, at)?) {
            let address = self.mir.offset(access.address, leaf.offset as i64);
            self.mir.store(reg, address, leaf_mem(leaf, align, access));
        }
        Ok(())
    }

    fn aggregate_align(&self, ty: Ty, access: Access, at: Position) -> Result<Align> {
        if access.ordering.is_some() {
            return Err(error(at, "an aggregate cannot be atomic"));
        }
        Ok(access.align.unwrap_or(self.types().measures(ty).align))
    }

    pub fn va_arg(&mut self, list: Reg, ty: Type) -> Reg {
        self.mir.cast(Opcode::VaArg, ty, list)
    }

    /// Room for one `ty`, or for `count`. A fixed amount in the entry block becomes a stack slot.
    pub fn alloca(
        &mut self,
        ty: Ty,
        count: Option<Reg>,
        align: Option<Align>,
        at: Position,
    ) -> Result<Reg> {
        let measures = self.types().measures(ty);
        let align = align.unwrap_or(measures.align);
        let fixed_count = count.map_or(Some(1), |count| self.mir.func.unsigned_constant(count));
        if let Some(count) = fixed_count
            && self.block == self.entry()
        {
            let size = i32::try_from(measures.size.saturating_mul(count))
                .map_err(|_| unsupported(at, "an `alloca` of 2 GiB or more"))?;
            let slot = self.mir.func.slots.push(StackSlot::new(size as u32, align));
            return Ok(self.emit_value(Opcode::FrameIndex, Type::P0, [], Imm::Slot(slot)));
        }
        let size = match count {
            Some(count) => {
                let count = self.with_width(count, 64, Extension::Zero);
                self.scale(count, measures.size)
            }
            None => self.mir.constant(Type::I64, measures.size as i64),
        };
        Ok(self.mir.value(Opcode::DynStackAlloc, Type::P0, &[size], Imm::Align(align)))
    }

    /// `llvm.lifetime.start` or `llvm.lifetime.end`
    pub(super) fn mark_lifetime(&mut self, opcode: Opcode, address: Reg) {
        if let Some(frame_index) = self.mir.func.def_if(address, Opcode::FrameIndex) {
            let slot = self.mir.func[frame_index].imm;
            self.mir.inst(opcode, &[], &[], slot);
        } else if opcode == Opcode::LifetimeStart {
            self.has_obscure_lifetime = true;
        }
    }

    /// A start that names its slot in a roundabout way could be any slot's, so then none is trusted.
    pub(super) fn drop_lifetimes(&mut self) {
        let func = &mut *self.mir.func;
        for inst in (0..func.inst_count()).map(Inst::new) {
            if matches!(func[inst].opcode, Opcode::LifetimeStart | Opcode::LifetimeEnd) {
                func.erase(inst);
            }
        }
    }
}

/// The access to one register of an aggregate that has the alignment `whole`.
fn leaf_mem(leaf: Leaf, whole: Align, access: Access) -> Mem {
    Mem { volatile: access.volatile, ..Mem::new(leaf.ty, whole.at_offset(leaf.offset)) }
}

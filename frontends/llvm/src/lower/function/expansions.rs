//! The rarer intrinsics, each of which becomes several instructions.

use legato_mir::{Align, Extension, Imm, IntPredicate, Mem, Opcode, Reg, Regs, Type, libcall};
use smallvec::smallvec;

use super::Lowering;

/// How many frames up a frame's address may be asked for.
const MAX_FRAMES: i64 = 256;

#[derive(Clone, Copy)]
pub enum Expansion {
    FrameAddress,
    ReturnAddress,
    ReturnAddressPlace,
    /// From the stack pointer up to the latest dynamic allocation.
    DynamicAreaOffset,
    TypeSelector,
    ClearCache,
    Canonicalize,
    Steps,
    ActiveLanes,
    FirstActive,
    LastActive,
    /// Through one pointer, or a vector of them.
    MaskedLoad,
    MaskedStore,
}

impl Expansion {
    pub fn from_name(name: &str) -> Option<Expansion> {
        Some(match name {
            "frameaddress" => Self::FrameAddress,
            "returnaddress" => Self::ReturnAddress,
            "addressofreturnaddress" => Self::ReturnAddressPlace,
            "get.dynamic.area.offset" => Self::DynamicAreaOffset,
            "eh.typeid.for" => Self::TypeSelector,
            "clear_cache" => Self::ClearCache,
            "canonicalize" => Self::Canonicalize,
            "stepvector" | "experimental.stepvector" => Self::Steps,
            "get.active.lane.mask" => Self::ActiveLanes,
            "experimental.cttz.elts" => Self::FirstActive,
            "experimental.vector.extract.last.active" => Self::LastActive,
            "masked.load" | "masked.gather" => Self::MaskedLoad,
            "masked.store" | "masked.scatter" => Self::MaskedStore,
            _ => return None,
        })
    }
}

impl Lowering<'_> {
    /// The results; `None` if the intrinsic takes other arguments or gives other results.
    pub(super) fn expansion(
        &mut self,
        expansion: Expansion,
        args: &[Reg],
        results: &[Type],
    ) -> Option<Regs> {
        let result = match (expansion, args, results) {
            (Expansion::FrameAddress, &[depth], _)
                if let Some(name) = self.module.target.frame_base
                    && self.mir.func.constant(depth) == Some(0) =>
            {
                let operation = Imm::TargetOp(self.mir.func.add_target_op(name));
                self.mir.value(Opcode::TargetEffect, Type::P0, &[], operation)
            }
            (Expansion::FrameAddress, &[depth], _) => {
                self.frame_address(self.mir.func.constant(depth)?)?
            }
            (Expansion::ReturnAddress, &[depth], _) => {
                self.return_address(self.mir.func.constant(depth)?)?
            }
            (Expansion::ReturnAddressPlace, [], _) => {
                let frame = self.frame_address(0)?;
                self.mir.offset(frame, self.module.target.return_address_offset)
            }
            (Expansion::DynamicAreaOffset, [], &[ty]) => {
                let nothing = self.mir.constant(Type::I64, 0);
                let align = Imm::Align(Align::ONE);
                let area = self.mir.value(Opcode::DynStackAlloc, Type::P0, &[nothing], align);
                let stack = self.mir.value(Opcode::StackSave, Type::P0, &[], Imm::None);
                let [area, stack] = [area, stack].map(|it| self.mir.cast(Opcode::PtrToInt, ty, it));
                self.mir.sub(area, stack)
            }
            (Expansion::TypeSelector, &[descriptor], _) => self.type_selector(descriptor)?,
            (Expansion::ClearCache, &[start, end], _)
                if let Some(flusher) = self.module.target.cache_flusher =>
            {
                let flags = self.mir.constant(Type::I64, 0);
                self.mir.libcall(libcall(flusher), &[], &[start, end, flags]);
                return Some(Regs::new());
            }
            (Expansion::ClearCache, [_, _], _) => {
                self.mir.libcall(libcall("__clear_cache"), &[], args);
                return Some(Regs::new());
            }
            (Expansion::Canonicalize, &[value], &[ty]) if ty.is_float() => {
                let one = self.mir.constant(ty.with_int(32), 1);
                let one = self.mir.cast(Opcode::Sitofp, ty, one);
                self.mir.op(Opcode::Fmul, &[value, one])
            }
            (Expansion::Steps, [], &[ty]) => self.steps(ty),
            (Expansion::ActiveLanes, &[first, end], &[ty])
                if self.mir.ty(first).is_scalar_int() =>
            {
                let left = self.mir.op(Opcode::UsubSat, &[end, first]);
                let counts = self.mir.ty(first).checked_vector(ty.lanes().into())?;
                let steps = self.steps(counts);
                let left = self.mir.splat(counts, left);
                self.mir.icmp(IntPredicate::Ult, steps, left)
            }
            (Expansion::FirstActive, &[lanes, _], &[ty]) => {
                let active = self.active_bits(lanes)?;
                let count = self.mir.op(Opcode::Cttz, &[active]);
                self.with_width(count, ty.bits(), Extension::Zero)
            }
            (Expansion::LastActive, &[values, mask, otherwise], &[ty]) => {
                let active = self.active_bits(mask)?;
                let above = self.mir.op(Opcode::Ctlz, &[active]);
                let top =
                    self.mir.constant(self.mir.ty(active), (self.mir.ty(mask).lanes() - 1).into());
                let lane = self.mir.sub(top, above);
                let last = self.mir.value(Opcode::ExtractLane, ty, &[values, lane], Imm::None);
                let is_any = self.mir.icmp_constant(IntPredicate::Ne, active, 0);
                self.mir.select(is_any, last, otherwise)
            }
            // Before LLVM 22, the alignment is an argument.
            (Expansion::MaskedLoad, &[address, .., mask, others], [_]) => {
                self.mir.masked_load(address, mask, others)
            }
            (Expansion::MaskedStore, &[values, address, .., mask], _) => {
                self.mir.masked_store(values, address, mask);
                return Some(Regs::new());
            }
            _ => return None,
        };
        Some(smallvec![result])
    }

    /// Where the function returns to that is `depth` calls further out.
    pub(super) fn return_address(&mut self, depth: i64) -> Option<Reg> {
        let frame = self.frame_address(depth)?;
        let signed = self.load_pointer(frame, self.module.target.return_address_offset);
        Some(self.mir.op(Opcode::StripSignature, &[signed]))
    }

    /// The address of the frame that is `depth` calls further out.
    fn frame_address(&mut self, depth: i64) -> Option<Reg> {
        if depth > MAX_FRAMES {
            return None;
        }
        let mut frame = self.mir.value(Opcode::FrameAddress, Type::P0, &[], Imm::None);
        for _ in 0..depth {
            frame = self.load_pointer(frame, self.module.target.caller_frame_offset);
        }
        Some(frame)
    }

    fn load_pointer(&mut self, base: Reg, offset: i64) -> Reg {
        let address = self.mir.offset(base, offset);
        self.mir.load(address, Mem::new(Type::P0, Align::natural(Type::P0)))
    }

    /// An integer with a bit for each lane, which is set unless the lane is zero.
    fn active_bits(&mut self, lanes: Reg) -> Option<Reg> {
        let ty = self.mir.ty(lanes);
        if !ty.is_vector() || !ty.is_int() {
            return None;
        }
        let is_mask = ty.element() == Type::I1;
        let mask = if is_mask { lanes } else { self.mir.icmp_constant(IntPredicate::Ne, lanes, 0) };
        Some(self.mir.cast(Opcode::Bitcast, Type::int(ty.lanes()), mask))
    }

    /// Each lane holds its own number.
    fn steps(&mut self, ty: Type) -> Reg {
        let lanes: Regs =
            (0..ty.lanes()).map(|lane| self.mir.constant(ty.element(), lane.into())).collect();
        self.mir.build_vector(&lanes)
    }
}

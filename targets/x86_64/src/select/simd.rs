//! Emits vector instructions, in the form that the processor has for them.
//!
//! Each is written as under AVX. An operand that is still a value of MIR is folded from memory or
//! from the constant pool if the form allows that:
//!
//! ```text
//! simd.binary(Vpaddd, left, right)      paddd xmm1, [rdi]      or      vpaddd ymm1, ymm2, [rdi]
//! ```

use std::ops::{Deref, DerefMut};

use iced_x86::Mnemonic::{Vinsertps, Vmovsd, Vmovss, Vpexpandb, Vpexpandd, Vpexpandq, Vpexpandw};
use legato_isel::{Bank, Register, Role};
use legato_mir::{Inst as MirInst, Opcode, Reg, Type};
use smallvec::SmallVec;

use super::constant::Bytes;
use super::memory;
use crate::inst::{Inst, Memory, Operand, VectorInst};
use crate::op::Size;
use crate::op::form::{Class, Form, Width};
use crate::op::vector::{EncodedOp, MaskRegister, VectorOp};
use crate::{Feature, Features, Selector};

/// How many casts lie at most between a value and the load that it is folded from.
const MAX_CASTS: usize = 3;

/// An operand.
#[derive(Clone, Copy)]
pub enum Source {
    /// A float, a vector or an integer.
    Value(Reg),
    Vector(Register),
    Integer(Register, Size),
    Mask(MaskRegister),
    Memory(Memory),
    /// It is loaded first if the form needs it in a register.
    Constant(Bytes),
}

impl From<Reg> for Source {
    fn from(reg: Reg) -> Self {
        Source::Value(reg)
    }
}

impl From<Register> for Source {
    fn from(register: Register) -> Self {
        debug_assert_eq!(register.bank(), Bank::Vector);
        Source::Vector(register)
    }
}

impl From<MaskRegister> for Source {
    fn from(mask: MaskRegister) -> Self {
        Source::Mask(mask)
    }
}

impl From<Memory> for Source {
    fn from(memory: Memory) -> Self {
        Source::Memory(memory)
    }
}

impl From<Bytes> for Source {
    fn from(bytes: Bytes) -> Self {
        Source::Constant(bytes)
    }
}

/// Where an instruction's result goes.
#[derive(Clone, Copy)]
pub enum Destination {
    /// To the flags, or to memory that is among its operands.
    Nowhere,
    Vector,
    /// To a register that starts as this one.
    Over(Register),
    Integer(Size),
    Mask(MaskRegister),
}

fn integer_class(size: Size) -> Class {
    if size == Size::Qword { Class::Qword } else { Class::Dword }
}

/// Whether `op` does with a value in memory what it does with that in a register.
#[inline]
fn is_same_from_memory(op: VectorOp, is_two_address: bool) -> bool {
    match op.mnemonic {
        // It would clear the other lanes.
        Vmovss | Vmovsd => !is_two_address,
        // It would take the first lane, whatever the top bits of its immediate say.
        Vinsertps => op.modifiers.immediate < Some(0x40),
        // They would read only as many lanes as the mask has, which gains nothing.
        Vpexpandb | Vpexpandw | Vpexpandd | Vpexpandq => false,
        // A rounding mode takes the bit that marks an operand in memory.
        _ => op.modifiers.rounding.is_none(),
    }
}

/// A selector, and the width of the instructions to emit: that of their widest operand.
pub struct Simd<'s, 'a> {
    selector: &'s mut Selector<'a>,
    pub width: Width,
    features: Features,
}

impl<'a> Deref for Simd<'_, 'a> {
    type Target = Selector<'a>;

    fn deref(&self) -> &Self::Target {
        self.selector
    }
}

impl DerefMut for Simd<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.selector
    }
}

impl<'s, 'a> Simd<'s, 'a> {
    #[inline]
    pub fn new(selector: &'s mut Selector<'a>, width: Width) -> Self {
        Simd { features: selector.target.features, selector, width }
    }

    #[inline]
    pub fn xmm(selector: &'s mut Selector<'a>) -> Self {
        Simd::new(selector, Width::Xmm)
    }

    #[inline]
    pub fn at(&mut self, width: Width) -> Simd<'_, 'a> {
        Simd::new(self.selector, width)
    }

    /// For an intrinsic whose feature the function lacks.
    pub fn as_if(&mut self, feature: Feature) -> Simd<'_, 'a> {
        Simd { selector: self.selector, width: self.width, features: self.features.with(feature) }
    }

    #[inline]
    pub fn has(&self, feature: Feature) -> bool {
        self.features.has(feature)
    }

    /// Whether the processor has `op` for so many vectors, the result among them.
    pub fn offers(&self, op: impl Into<VectorOp>, vectors: usize) -> bool {
        self.offers_for(op, &[Class::Vector; 4][..vectors])
    }

    pub fn offers_for(&self, op: impl Into<VectorOp>, operands: &[Class]) -> bool {
        op.into().request(self.width, operands).available(self.features).is_some()
    }

    pub fn zero(&mut self) -> Register {
        self.in_register(Bytes::repeated(Size::Byte, 0).into())
    }

    pub fn ones(&mut self) -> Register {
        self.in_register(Bytes::repeated(Size::Byte, 0xff).into())
    }

    #[inline]
    pub fn unary(&mut self, op: impl Into<VectorOp>, from: impl Into<Source>) -> Register {
        self.compute(op, Destination::Vector, &[from.into()])
    }

    #[inline]
    pub fn binary(
        &mut self,
        op: impl Into<VectorOp>,
        left: impl Into<Source>,
        right: impl Into<Source>,
    ) -> Register {
        self.compute(op, Destination::Vector, &[left.into(), right.into()])
    }

    /// An instruction whose result is also its first operand, in all encodings.
    pub fn accumulate(
        &mut self,
        op: impl Into<VectorOp>,
        old: impl Into<Source>,
        left: impl Into<Source>,
        right: impl Into<Source>,
    ) -> Register {
        let old = self.in_register(old.into());
        self.compute(op, Destination::Over(old), &[left.into(), right.into()])
    }

    #[inline]
    pub fn integer(
        &mut self,
        op: impl Into<VectorOp>,
        size: Size,
        from: impl Into<Source>,
    ) -> Register {
        self.compute(op, Destination::Integer(size), &[from.into()])
    }

    #[inline]
    pub fn effect(&mut self, op: impl Into<VectorOp>, sources: &[Source]) {
        self.compute_pinned(op.into(), Destination::Nowhere, sources, &[]);
    }

    pub fn set_mask(&mut self, op: impl Into<VectorOp>, mask: MaskRegister, sources: &[Source]) {
        self.compute_pinned(op.into(), Destination::Mask(mask), sources, &[]);
    }

    #[inline]
    pub fn compute(
        &mut self,
        op: impl Into<VectorOp>,
        to: Destination,
        sources: &[Source],
    ) -> Register {
        self.compute_pinned(op.into(), to, sources, &[]).expect("it has a result")
    }

    /// Emits an instruction, which may have further operands in fixed registers.
    pub fn compute_pinned(
        &mut self,
        op: VectorOp,
        to: Destination,
        mut sources: &[Source],
        pins: &[(Register, Role)],
    ) -> Option<Register> {
        let classes = self.classes(to, sources);
        let choice = op.request(self.width, &classes).choose(self.features);
        let form = choice.form.get();
        let mut inst = VectorInst::new(EncodedOp { form: choice.form, modifiers: op.modifiers });
        if let Destination::Over(old) = to {
            inst.old = Some(old);
        } else if choice.is_two_address {
            inst.old = Some(self.in_register(sources[0]));
            sources = &sources[1..];
        }

        let first_position = u8::from(!matches!(to, Destination::Nowhere));
        let mut register_count = 0;
        for (position, &source) in (first_position..).zip(sources) {
            let may_fold = matches!(source, Source::Memory(_))
                || is_same_from_memory(op, choice.is_two_address);
            if form.memory_at == Some(position) && may_fold {
                inst.rm = self.operand(source, form);
            } else if form.memory_at == Some(position) {
                inst.rm = self.in_register(source).into();
            } else {
                inst.sources[register_count] = Some(self.in_register(source));
                register_count += 1;
            }
        }

        inst.to = match to {
            Destination::Nowhere => None,
            Destination::Vector | Destination::Over(_) => {
                let width = form.operands[0].width().expect("the result is a vector");
                Some(self.register_for(width.ty()))
            }
            Destination::Integer(_) => Some(self.temporary(Bank::Integer)),
            Destination::Mask(mask) => Some(mask.stand_in()),
        };
        if pins.is_empty() {
            self.emit(Inst::Vector(inst));
        } else {
            self.emit_pinned(Inst::Vector(inst), pins);
        }
        inst.to
    }

    fn classes(&self, to: Destination, sources: &[Source]) -> SmallVec<[Class; 4]> {
        let mut classes = SmallVec::new();
        match to {
            Destination::Nowhere => {}
            Destination::Vector | Destination::Over(_) => classes.push(Class::Vector),
            Destination::Integer(size) => classes.push(integer_class(size)),
            Destination::Mask(_) => classes.push(Class::Mask),
        }
        for source in sources {
            classes.push(match *source {
                Source::Value(reg) if Bank::of(self.func.ty(reg)) == Bank::Integer => {
                    integer_class(Size::of(self.func.ty(reg)))
                }
                Source::Value(_) | Source::Vector(_) | Source::Constant(_) => Class::Vector,
                Source::Integer(_, size) => integer_class(size),
                Source::Mask(_) => Class::Mask,
                Source::Memory(_) => Class::Memory,
            });
        }
        classes
    }

    pub fn in_register(&mut self, source: Source) -> Register {
        match source {
            Source::Value(reg) => self.input(reg),
            Source::Vector(register) | Source::Integer(register, _) => register,
            Source::Mask(mask) => mask.stand_in(),
            Source::Constant(bytes) => self.selector.input_bytes(&bytes.0[..self.width.bytes()]),
            Source::Memory(_) => unreachable!("the form has been chosen to take it"),
        }
    }

    /// `source` at the place where `form` allows memory.
    fn operand(&mut self, source: Source, form: &Form) -> Operand {
        let size = usize::from(form.memory_bytes);
        let register = match source {
            Source::Memory(place) => return place.into(),
            Source::Mask(mask) => return mask.stand_in().into(),
            Source::Constant(bytes) => return bytes.pooled(self, size).into(),
            Source::Value(reg) => {
                if let Some(bytes) = self.costly_constant(reg) {
                    return bytes.pooled(self, size).into();
                }
                if let Some(place) = self.loaded_place(reg, size, form.needs_alignment()) {
                    return place.into();
                }
                self.input(reg)
            }
            Source::Vector(register) | Source::Integer(register, _) => register,
        };
        if size <= self.size_of(register).into() {
            Operand::Anywhere(register)
        } else {
            Operand::Register(register)
        }
    }

    /// The bytes of a float or a vector, if it is a constant that has to be loaded.
    fn costly_constant(&self, reg: Reg) -> Option<Bytes> {
        let ty = self.func.ty(reg);
        let bytes = Bytes::of(self, reg).filter(|_| Bank::of(ty) == Bank::Vector)?;
        (!bytes.is_all(0, ty) && !bytes.is_all(u8::MAX, ty)).then_some(bytes)
    }

    /// The load that gives the first `size` bytes of `reg`, if it can become an operand.
    pub fn foldable_source(&self, mut reg: Reg, size: usize) -> Option<MirInst> {
        let func = self.func;
        for _ in 0..MAX_CASTS {
            let cast =
                self.foldable(reg, Opcode::Bitcast).or(self.foldable(reg, Opcode::Reinterpret));
            let Some(cast) = cast else { break };
            reg = func.uses(cast)[0];
        }
        let load = self.foldable_load(reg, Opcode::Load)?;
        let loaded: Type = func[load].imm.mem().ty;
        (loaded == func.ty(reg) && loaded.bytes() as usize >= size).then_some(load)
    }

    /// The place of that load.
    pub fn loaded_place(&mut self, reg: Reg, size: usize, needs_alignment: bool) -> Option<Memory> {
        let func = self.func;
        let load = self.foldable_source(reg, size)?;
        if needs_alignment && func[load].imm.mem().align.bytes() < size as u64 {
            return None;
        }
        Some(memory::place(self, func.uses(load)[0]))
    }
}

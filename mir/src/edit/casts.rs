//! Folds an extension or a truncation into the definition of its source.

use crate::Opcode::{Anyext, Constant, Sext, Trunc, Zext};
use crate::{Builder, Extension, Function, Inst, Reg, Type};

/// How many casts one fold looks through. Each link of a longer chain folds too, so it shrinks fast.
const DEPTH: usize = 5;

/// `source` in the type `ty`: extended in this way if that is wider, else truncated.
#[derive(Clone, Copy)]
pub struct Cast {
    pub source: Reg,
    pub ty: Type,
    pub extension: Extension,
}

impl Cast {
    /// `inst`, if it is an extension or a truncation.
    #[inline(always)]
    pub fn of(func: &Function, inst: Inst) -> Option<Cast> {
        let extension = match func[inst].opcode {
            Anyext | Trunc => Extension::Any,
            Sext => Extension::Sign,
            Zext => Extension::Zero,
            _ => return None,
        };
        let [result, source] = func.regs(inst);
        Some(Cast { source, ty: func.ty(result), extension })
    }

    /// What `inst` comes to, if it is a scalar cast of a constant, or of a cast that it absorbs.
    #[inline(always)]
    pub fn fold(func: &Function, inst: Inst) -> Option<Cast> {
        let cast = Cast::of(func, inst)?;
        match func.def_opcode(cast.source)? {
            Constant => (!cast.ty.is_vector()).then_some(cast),
            Anyext | Trunc | Sext | Zext => {
                cast.absorb_source(func).map(|_| cast.absorb_sources(func))
            }
            _ => None,
        }
    }

    /// The same value as one cast, if the source is a cast too. Vectors are left alone, since
    /// targets extend them in steps.
    pub fn absorb_source(self, func: &Function) -> Option<Cast> {
        use Extension::{Any, Sign, Zero};
        let inner = Cast::of(func, func.def(self.source)?)?;
        if self.ty.is_vector()
            || self.ty == inner.ty
            || func.shares_arbitrary_bits(self.source, self.ty)
        {
            return None;
        }
        let adds_bits = self.ty.bits() > inner.ty.bits();
        let extension = match (self.extension, inner.extension) {
            // The outer cast asks nothing of the bits above the inner one's.
            (outer, inner) if !adds_bits || outer == Any => inner,
            (Sign, Sign) => Sign,
            // A zero extension leaves a clear sign bit.
            (Sign | Zero, Zero) => Zero,
            _ => return None,
        };
        Some(Cast { source: inner.source, ty: self.ty, extension })
    }

    pub(super) fn absorb_sources(mut self, func: &Function) -> Cast {
        let mut is_shared = false;
        for _ in 0..DEPTH {
            let Some(shorter) = self.absorb_source(func) else { break };
            // Whoever else reads a cast on the way has seen the arbitrary bits that come through it.
            if is_shared && func.reads_arbitrary_bits(self.source, self.ty) {
                break;
            }
            is_shared |= func.use_count(self.source) > 1;
            self = shorter;
        }
        self
    }

    /// Makes the value: as a constant if the source is one.
    pub fn build(self, builder: &mut Builder) -> Reg {
        let Cast { source, ty, extension } = self;
        let source_bits = builder.ty(source).element_bits();
        if source_bits == ty.element_bits() {
            return source;
        }
        let func = &*builder.func;
        let Some(constant) = func.splat(source).and_then(|lane| func.def_if(lane, Constant)) else {
            return builder.extend_or_truncate(source, ty, extension);
        };
        builder.wide_constant(ty, |func, index| {
            let kept = match extension {
                Extension::Zero => source_bits.saturating_sub(64 * index),
                Extension::Sign | Extension::Any => 64,
            };
            func.constant_word(constant, index) & !u64::MAX.unbounded_shl(kept)
        })
    }
}

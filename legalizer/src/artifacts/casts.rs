//! Folds an extension or a truncation into the definition of its source.
//!
//! The editor folds each cast that it makes, and the driver each one that it meets. Casts between
//! register types are no views, so this is all that happens to them.

use std::cmp::Ordering;

use legato_mir::Opcode::{Anyext, Constant, Sext, Trunc, Zext};
use legato_mir::{Extension, Function, Inst, Reg, Type};

use crate::Editor;

/// How many casts one fold looks through. Each link of a longer chain folds too, so it shrinks fast.
const DEPTH: usize = 4;

/// `source` in the type `ty`: extended in this way if that is wider, else truncated.
#[derive(Clone, Copy)]
pub(crate) struct Cast {
    source: Reg,
    ty: Type,
    extension: Extension,
}

/// What `inst` comes to, if it is a scalar cast that folds.
#[inline]
pub(crate) fn fold_cast(func: &Function, inst: Inst) -> Option<Cast> {
    let cast = Cast::of(func, inst)?;
    let def = func.def(cast.source)?;
    let is_constant = func[def].opcode == Constant && !cast.ty.is_vector();
    if is_constant { Some(cast) } else { cast.through(func).map(|cast| cast.folded(func)) }
}

impl Cast {
    pub fn resize(func: &Function, source: Reg, ty: Type, extension: Extension) -> Cast {
        Cast { source, ty, extension }.folded(func)
    }

    #[inline(always)]
    fn of(func: &Function, inst: Inst) -> Option<Cast> {
        let extension = match func[inst].opcode {
            Anyext | Trunc => Extension::Any,
            Sext => Extension::Sign,
            Zext => Extension::Zero,
            _ => return None,
        };
        let [result, source] = func.regs(inst);
        Some(Cast { source, ty: func.ty(result), extension })
    }

    fn folded(self, func: &Function) -> Cast {
        (0..DEPTH).fold(self, |cast, _| cast.through(func).unwrap_or(cast))
    }

    /// The same value from the source's source. Vectors are left alone: they are extended in steps.
    fn through(self, func: &Function) -> Option<Cast> {
        use Extension::{Any, Sign, Zero};
        let inner = Cast::of(func, func.def(self.source)?).filter(|_| !self.ty.is_vector())?;
        let adds_bits = self.ty.bits() > inner.ty.bits();
        if self.ty == inner.ty || func.shares_arbitrary_bits(self.source, self.ty) {
            return None;
        }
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

    pub fn build(self, editor: &mut Editor) -> Reg {
        let Cast { source, ty, extension } = self;
        let from = editor.ty(source).element_bits();
        let order = ty.element_bits().cmp(&from);
        let func = &*editor.func;
        let constant = func.splat(source).and_then(|scalar| func.def_if(scalar, Constant));
        match (order, constant) {
            (Ordering::Equal, _) => source,
            (_, Some(constant)) => editor.wide_constant(ty, |func, index| {
                let kept =
                    if extension == Extension::Zero { from.saturating_sub(64 * index) } else { 64 };
                func.constant_word(constant, index) & !u64::MAX.unbounded_shl(kept)
            }),
            (Ordering::Less, _) => editor.cast(Trunc, ty, source),
            (Ordering::Greater, _) => editor.cast(extension.opcode(), ty, source),
        }
    }

    pub fn replace(self, editor: &mut Editor) {
        let value = self.build(editor);
        editor.finish(&[value]);
    }
}

//! Cuts values into pieces and joins them again. All of this is artifacts, which cost nothing.

use legato_mir::{Imm, Opcode, Reg, Regs, Type};

use super::Editor;
use crate::types::{I64, WORD_BITS};

impl Editor<'_> {
    /// The `ty` that starts at bit `offset` of `value`.
    pub fn extract(&mut self, value: Reg, ty: Type, offset: u32) -> Reg {
        if ty.bits() == self.ty(value).bits() {
            return self.bitcast(value, ty);
        }
        self.value(Opcode::Extract, ty, &[value], Imm::Int(offset.into()))
    }

    /// `whole` with `part` at bit `offset`.
    pub fn insert(&mut self, whole: Reg, part: Reg, offset: u32) -> Reg {
        let ty = self.ty(whole);
        if ty.bits() == self.ty(part).bits() {
            return self.bitcast(part, ty);
        }
        self.value(Opcode::Insert, ty, &[whole, part], Imm::Int(offset.into()))
    }

    /// The low bits of `value` as a `ty` of any size. Further bits are arbitrary.
    pub fn reinterpret(&mut self, value: Reg, ty: Type) -> Reg {
        if ty.bits() <= self.ty(value).bits() {
            return self.extract(value, ty, 0);
        }
        let padding = self.undef(ty);
        self.insert(padding, value, 0)
    }

    /// Cuts `value` into parts of `types`, lowest first, which together are as large as it is.
    pub fn cut(&mut self, value: Reg, types: &[Type]) -> Regs {
        let whole = self.ty(value);
        let first = types[0];
        let can_unmerge = if whole.is_vector() {
            whole.element() == first.element()
        } else {
            whole.is_int() && first.is_scalar_int()
        };
        if can_unmerge && types.len() > 1 && types[types.len() - 1] == first {
            let parts = self.add_regs(types.iter().copied());
            self.inst(Opcode::Unmerge, &parts, &[value], Imm::None);
            return parts;
        }
        let offsets = (0..).step_by(first.bits() as usize);
        types.iter().zip(offsets).map(|(&ty, offset)| self.extract(value, ty, offset)).collect()
    }

    /// The lanes of a vector.
    pub fn lanes(&mut self, vector: Reg) -> Regs {
        let ty = self.ty(vector);
        self.cut(vector, &vec![ty.element(); ty.lanes() as usize])
    }

    /// The `ty` that starts with `parts`. All have one type, but the last may be smaller.
    pub fn join(&mut self, ty: Type, parts: &[Reg]) -> Reg {
        if let &[only] = parts {
            return self.reinterpret(only, ty);
        }
        let part = self.ty(parts[0]);
        let count = parts.len() as u32;
        let mut parts = Regs::from_slice(parts);
        let last = parts.len() - 1;
        parts[last] = self.reinterpret(parts[last], part);
        let (opcode, joined_type) = if part.is_vector() {
            (Opcode::ConcatVectors, part.vector(part.lanes() * count))
        } else if part.is_int() && part != ty.element() {
            (Opcode::Merge, Type::int(part.bits() * count))
        } else {
            (Opcode::BuildVector, part.vector(count))
        };
        let joined = self.value(opcode, joined_type, &parts, Imm::None);
        self.extract(joined, ty, 0)
    }

    /// The words of a multiword integer, lowest first. It looks through the definition, so that
    /// callers can see which words are constants.
    pub fn words(&mut self, value: Reg) -> Regs {
        let value = self.func.through_copies(value);
        let count = self.ty(value).bits() / WORD_BITS;
        if let Some(def) = self.func.def(value) {
            let uses = self.func.uses(def);
            match self.func[def].opcode {
                Opcode::Constant => {
                    let word =
                        |index| self.wide_constant(I64, |func, _| func.constant_word(def, index));
                    return (0..count).map(word).collect();
                }
                Opcode::Merge if self.ty(uses[0]).bits() == WORD_BITS => return uses.into(),
                Opcode::Zext if self.ty(uses[0]).bits() <= WORD_BITS => {
                    let source = uses[0];
                    let zero = self.constant(I64, 0);
                    let mut words = Regs::from_elem(zero, count as usize);
                    words[0] = self.zext(source, I64);
                    return words;
                }
                _ => {}
            }
        }
        self.cut(value, &vec![I64; count as usize])
    }
}

//! Arithmetic on multiword integers whose values need fewer bits than their type has.
//!
//! Front ends compute in a wide type to avoid overflow, as in `a as i128 * b as i128`. Where the
//! definitions of the operands show that they are extended, a check for overflow falls away, and an
//! operation is done in fewer words. Either way the step is closer to legal.

use legato_mir::Opcode::{self, *};
use legato_mir::{Extension, Function, Inst, IntPredicate, Reg, Type};

use super::narrow::divide_magnitudes;
use crate::Editor;
use crate::types::WORD_BITS;

/// How many definitions deep an operand is looked into.
const DEPTH: u32 = 4;

/// Says of a value that it is the extension of its low `bits`.
#[derive(Clone, Copy)]
pub(super) struct Fit {
    bits: u32,
    is_signed: bool,
}

impl Fit {
    pub fn of(func: &Function, value: Reg) -> Fit {
        Fit::within(func, value, DEPTH)
    }

    /// The width from which the value is extended by its sign, which may be one more than it has.
    pub fn signed_bits(self) -> u32 {
        self.bits + u32::from(!self.is_signed)
    }

    /// The width from which it is extended by zeros, if that is known.
    pub fn unsigned_bits(self) -> Option<u32> {
        (!self.is_signed).then_some(self.bits)
    }

    fn signed(bits: u32) -> Fit {
        Fit { bits, is_signed: true }
    }

    fn unsigned(bits: u32) -> Fit {
        Fit { bits: bits.max(1), is_signed: false }
    }

    fn within(func: &Function, value: Reg, depth: u32) -> Fit {
        let whole = func.ty(value).bits();
        let fit = depth.checked_sub(1).and_then(|depth| Fit::by_definition(func, value, depth));
        fit.filter(|fit| fit.bits < whole).unwrap_or(Fit::signed(whole))
    }

    /// Legalization may have come to the definition already, so this knows what extensions become.
    fn by_definition(func: &Function, value: Reg, depth: u32) -> Option<Fit> {
        let def = func.def(func.through_copies(value))?;
        let uses = func.uses(def);
        let operand = |index: usize| Fit::within(func, uses[index], depth);
        match func[def].opcode {
            Constant => Some(Fit::of_constant(func, def)),
            Sext => Some(operand(0)),
            Zext => {
                Some(Fit::unsigned(operand(0).unsigned_bits().unwrap_or(func.ty(uses[0]).bits())))
            }
            SextInreg => Some(Fit::signed(func[def].imm.int() as u32)),
            And => {
                [0, 1].iter().filter_map(|&at| operand(at).unsigned_bits()).min().map(Fit::unsigned)
            }
            Merge => Fit::of_parts(func, uses),
            opcode => Some(Fit::exact(unchecked(opcode)?, operand(0), operand(1))),
        }
    }

    fn of_constant(func: &Function, constant: Inst) -> Fit {
        let words = func.ty(func.defs(constant)[0]).bits().div_ceil(WORD_BITS);
        let sign = func.constant_word(constant, words);
        let bits_up_to = |index: u32| {
            let top = (func.constant_word(constant, index) ^ sign).checked_ilog2()?;
            Some(WORD_BITS * index + top + 1)
        };
        let bits = (0..words).rev().find_map(bits_up_to).unwrap_or(0);
        if sign == 0 { Fit::unsigned(bits) } else { Fit::signed(bits + 1) }
    }

    /// That of merged parts whose last ones are zeros, or copies of the sign below them.
    fn of_parts(func: &Function, parts: &[Reg]) -> Option<Fit> {
        let part_bits = func.ty(parts[0]).bits();
        let top = parts[parts.len() - 1];
        if func.constant(top) == Some(0) {
            let count = 1 + parts.iter().rposition(|&part| func.constant(part) != Some(0))?;
            return Some(Fit::unsigned(count as u32 * part_bits));
        }
        let last = parts.iter().rposition(|&part| part != top)?;
        let is_sign = func.with_constant(top, Ashr) == Some((parts[last], (part_bits - 1).into()));
        is_sign.then(|| Fit::signed((last as u32 + 1) * part_bits))
    }

    /// What holds either of two values.
    fn either(left: Fit, right: Fit) -> Fit {
        match left.unsigned_bits().zip(right.unsigned_bits()) {
            Some((left, right)) => Fit::unsigned(left.max(right)),
            None => Fit::signed(left.signed_bits().max(right.signed_bits())),
        }
    }

    /// What holds a sum, a difference or a product before it wraps.
    fn exact(opcode: Opcode, left: Fit, right: Fit) -> Fit {
        let either = Fit::either(left, right);
        match opcode {
            Add => Fit { bits: either.bits + 1, ..either },
            Sub => Fit::signed(either.bits + 1),
            _ => Fit { bits: left.bits + right.bits, ..either },
        }
    }

    /// The integer of whole words that holds the value.
    fn container(self) -> Type {
        Type::int(self.bits.next_multiple_of(WORD_BITS).min(Type::MAX_BITS))
    }

    fn extension(self) -> Extension {
        if self.is_signed { Extension::Sign } else { Extension::Zero }
    }
}

/// `G_ADD`, `G_SUB` or `G_MUL`, for one of them or for its form that reports overflow.
fn unchecked(opcode: Opcode) -> Option<Opcode> {
    match opcode {
        Add | Saddo | Uaddo => Some(Add),
        Sub | Ssubo | Usubo => Some(Sub),
        Mul | Smulo | Umulo => Some(Mul),
        _ => None,
    }
}

fn unsigned(predicate: IntPredicate) -> IntPredicate {
    match predicate {
        IntPredicate::Slt => IntPredicate::Ult,
        IntPredicate::Sle => IntPredicate::Ule,
        IntPredicate::Sgt => IntPredicate::Ugt,
        IntPredicate::Sge => IntPredicate::Uge,
        other => other,
    }
}

/// A simpler way to do an instruction.
#[derive(Clone, Copy)]
pub(crate) struct Shortcut {
    /// What holds the operands and the result.
    fit: Fit,
}

impl Shortcut {
    #[inline]
    pub fn find(func: &Function, inst: Inst) -> Option<Shortcut> {
        let &[left, right] = func.uses(inst) else { return None };
        let ty = func.ty(left);
        if !ty.is_scalar_int() || ty.bits() <= WORD_BITS {
            return None;
        }
        let opcode = func[inst].opcode;
        let fit = match opcode {
            Icmp | Udiv | Urem | Sdiv | Srem => {
                Fit::either(Fit::of(func, left), Fit::of(func, right))
            }
            _ => Fit::exact(unchecked(opcode)?, Fit::of(func, left), Fit::of(func, right)),
        };
        let saves_words = fit.container().bits() < ty.bits();
        let applies = match opcode {
            Saddo | Ssubo | Smulo => fit.signed_bits() <= ty.bits(),
            Uaddo | Usubo | Umulo => !fit.is_signed && fit.bits <= ty.bits(),
            Udiv | Urem => !fit.is_signed && saves_words,
            _ => saves_words,
        };
        applies.then_some(Shortcut { fit })
    }

    /// Builds the replacement of the instruction before which `editor` stands.
    pub fn apply(self, editor: &mut Editor) {
        let opcode = editor.func[editor.replaced()].opcode;
        let operands: [Reg; 2] = editor.operands();
        let ty = editor.ty(operands[0]);
        let narrow =
            if self.fit.container().bits() < ty.bits() { self.fit.container() } else { ty };
        let [left, right] = operands.map(|operand| editor.low_bits(operand, narrow));
        let result = match opcode {
            // An extension by the sign keeps both orders.
            Icmp => {
                let predicate = editor.imm().int_predicate();
                let predicate = if self.fit.is_signed { predicate } else { unsigned(predicate) };
                editor.icmp(predicate, left, right)
            }
            // The most negative number divided by -1 does not fit, but its magnitude does.
            Sdiv | Srem if self.fit.is_signed => {
                divide_magnitudes(editor, opcode, [left, right], |editor, opcode, magnitudes| {
                    let magnitude = editor.op(opcode, &magnitudes);
                    editor.zext(magnitude, ty)
                })
            }
            _ => {
                let opcode = match opcode {
                    Sdiv => Udiv,
                    Srem => Urem,
                    _ => unchecked(opcode).unwrap_or(opcode),
                };
                let result = editor.op(opcode, &[left, right]);
                editor.resize(result, ty, self.fit.extension())
            }
        };
        if editor.func.defs(editor.replaced()).len() == 1 {
            editor.finish(&[result]);
        } else {
            let overflows = editor.constant(Type::I1, 0);
            editor.finish(&[result, overflows]);
        }
    }
}

//! One of NEON's integer instructions, with what can be folded into it.
//!
//! Generic instructions and intrinsics both come to a [`Simd`], and so get the same folds:
//!
//! ```text
//! umull  v0.2d, v1.2s, v2.2s       as it stands
//! umull2 v0.2d, v1.4s, v2.4s       both operands are upper halves
//! umull  v0.2d, v1.2s, v2.s[3]     one repeats a lane
//! umlal  v0.2d, v1.2s, v2.2s       the result is added to something
//! ```

use legato_isel::Register;
use legato_legalizer::types::{I64, V2I64};
use legato_mir::{Inst, Opcode, Reg, Type};

use super::build::{Build, constant_bits, either};
use super::width::both_widened_whole;
use super::{Selector, lanes, shuffle, target_op};
use crate::encode::{Lanes, ShiftLeft, ShiftRight, Word};
use crate::inst::ABSENT;
use crate::intrinsics::Encoding;

#[derive(Clone, Copy)]
pub(super) struct Simd {
    pub form: Lanes,
    /// The arrangement.
    pub ty: Type,
    pub left: Reg,
    pub right: Option<Reg>,
}

impl Simd {
    pub fn new(form: Lanes, ty: Type, sources: &[Reg]) -> Simd {
        Simd { form, ty, left: sources[0], right: sources.get(1).copied() }
    }

    /// The one instruction that does `inst`, whose result is a vector, without reading Rd.
    pub fn of(selector: &Selector, inst: Inst) -> Option<Simd> {
        use Lanes::*;
        let func = selector.func;
        let uses = func.uses(inst);
        let ty = func.ty(func.defs(inst)[0]);
        let long = |forms, terms| {
            let (left, right) = both_widened_whole(selector, terms)?;
            Some(Simd::new(left.choose(forms), left.ty, &[left.source, right]))
        };
        match (func[inst].opcode, uses) {
            (Opcode::TargetOp, _) => match target_op::encoding(selector, inst) {
                Encoding::Integers(form, ty) if !form.reads_destination() => {
                    Some(Simd::new(form, ty, uses))
                }
                _ => None,
            },
            (Opcode::Mul, &[left, right]) => long([Smull, Umull], [left, right])
                .or((ty != V2I64).then(|| Simd::new(Mul, ty, uses))),
            (Opcode::Add, &[left, right]) => long([Saddl, Uaddl], [left, right]),
            (Opcode::Sub, &[left, right]) => absolute_difference(selector, ty, [left, right])
                .or_else(|| long([Ssubl, Usubl], [left, right])),
            (Opcode::Abs, &[value]) => long([Sabdl, Uabdl], selector.fold(value, Opcode::Sub)?),
            (Opcode::Zext, &[value]) => {
                let short = Simd::foldable(selector, value)?;
                let form = match short.form {
                    Sabd => Sabdl,
                    Uabd => Uabdl,
                    _ => return None,
                };
                Some(Simd { form, ..short })
            }
            _ => None,
        }
    }

    /// The instruction that gives `reg`, if its one user may take that over.
    pub fn foldable(selector: &Selector, reg: Reg) -> Option<Simd> {
        let def = selector.local_def(reg).filter(|_| selector.func.use_count(reg) == 1)?;
        Simd::of(selector, def)
    }

    /// The instruction that also combines the result with Rd, as `opcode` does.
    pub fn accumulating(self, opcode: Opcode) -> Option<Simd> {
        use Lanes::*;
        let form = match (opcode, self.form) {
            (Opcode::Add, Mul) => Mla,
            (Opcode::Sub, Mul) => Mls,
            (Opcode::Add, Smull) => Smlal,
            (Opcode::Sub, Smull) => Smlsl,
            (Opcode::Add, Umull) => Umlal,
            (Opcode::Sub, Umull) => Umlsl,
            (Opcode::SaddSat, Sqdmull) => Sqdmlal,
            (Opcode::SsubSat, Sqdmull) => Sqdmlsl,
            (Opcode::Add, Sabd) => Saba,
            (Opcode::Add, Uabd) => Uaba,
            (Opcode::Add, Sabdl) => Sabal,
            (Opcode::Add, Uabdl) => Uabal,
            (Opcode::Add, Saddlp) => Sadalp,
            (Opcode::Add, Uaddlp) => Uadalp,
            _ => return None,
        };
        Some(Simd { form, ..self })
    }

    /// The constant amount, if this is a shift that has one. A negative one goes to the right.
    pub fn shift_amount(self, selector: &Selector) -> Option<i32> {
        let bytes = constant_bits(selector, self.right?)?.to_le_bytes();
        // Only the lowest byte of each lane counts.
        let lane_bytes = self.ty.element().bytes() as usize;
        let mut amounts = bytes[..self.ty.bytes() as usize].iter().step_by(lane_bytes);
        amounts.all(|&amount| amount == bytes[0]).then_some((bytes[0] as i8).into())
    }

    fn as_constant_shift(self, selector: &Selector) -> Option<Word> {
        let (left, right) = match self.form {
            Lanes::Sshl => (ShiftLeft::Shl, Some(ShiftRight::Sshr)),
            Lanes::Ushl => (ShiftLeft::Shl, Some(ShiftRight::Ushr)),
            Lanes::Srshl => (ShiftLeft::Shl, Some(ShiftRight::Srshr)),
            Lanes::Urshl => (ShiftLeft::Shl, Some(ShiftRight::Urshr)),
            Lanes::Sqshl => (ShiftLeft::Sqshl, None),
            Lanes::Uqshl => (ShiftLeft::Uqshl, None),
            _ => return None,
        };
        let amount = self.shift_amount(selector)?;
        let bits = self.ty.element_bits() as i32;
        if (0..bits).contains(&amount) {
            return Some(left.by(self.ty, amount as u32));
        }
        let right = right.filter(|_| (-bits..0).contains(&amount))?;
        Some(right.by(self.ty, amount.unsigned_abs()))
    }

    /// `old` is what Rd holds, for an instruction that reads that.
    pub fn emit(self, selector: &mut Selector, to: Register, old: Option<Register>) {
        if let Some(word) = self.as_constant_shift(selector) {
            let value = lanes::in_vector(selector, self.left);
            selector.op(word, to, value);
            return;
        }
        if self.emit_by_lane(selector, to, old).is_some() {
            return;
        }
        let Simd { form, ty, left, right } = self.on_upper_halves(selector).unwrap_or(self);
        let left = lanes::in_vector(selector, left);
        let right = right.map_or(ABSENT, |right| lanes::in_vector(selector, right));
        // `pmull` of doublewords has no scalar form, but takes the lowest lanes.
        let word = if form == Lanes::Pmull { form.word().arranged(ty) } else { form.on(ty) };
        selector.op_or_update(word, to, old, (left, right));
    }

    /// The vector whose upper half is `half`, if this instruction can take it from there.
    fn whole_of(self, selector: &Selector, half: Reg) -> Option<Reg> {
        if !self.form.is_long() || self.ty.bits() != 64 {
            return None;
        }
        if self.ty == I64 {
            let (vector, index) = lanes::lane_of(selector, half)?;
            return (index == 1).then_some(vector);
        }
        shuffle::upper_half_of(selector, half)
    }

    fn doubled(self) -> Type {
        self.ty.vector(2 * self.ty.lanes())
    }

    fn on_upper_halves(self, selector: &Selector) -> Option<Simd> {
        let left = self.whole_of(selector, self.left)?;
        let right = self.whole_of(selector, self.right?)?;
        Some(Simd { ty: self.doubled(), left, right: Some(right), ..self })
    }

    fn emit_by_lane(
        self,
        selector: &mut Selector,
        to: Register,
        old: Option<Register>,
    ) -> Option<()> {
        // The form for lanes of 16 bits can name only half of the registers.
        if !self.ty.is_vector() || self.ty.element_bits() != 32 || !self.form.has_lane_form() {
            return None;
        }
        let (vector, (source, lane)) = either([self.left, self.right?], |vector, other| {
            Some((vector, lanes::repeated_lane(selector, other, self.ty.element())?))
        })?;
        let (vector, ty) = match self.whole_of(selector, vector) {
            Some(whole) => (whole, self.doubled()),
            None => (vector, self.ty),
        };
        selector.op_or_update(self.form.by_lane(ty, lane), to, old, (vector, source));
        Some(())
    }
}

/// The difference between the greater and the lesser of two values.
fn absolute_difference(selector: &Selector, ty: Type, [greater, lesser]: [Reg; 2]) -> Option<Simd> {
    let forms =
        [(Opcode::Smax, Opcode::Smin, Lanes::Sabd), (Opcode::Umax, Opcode::Umin, Lanes::Uabd)];
    forms.into_iter().find_map(|(max, min, form)| {
        let values = selector.parts(lesser, min)?;
        either(selector.parts(greater, max)?, |left, right| {
            (values == [left, right]).then(|| Simd::new(form, ty, &values))
        })
    })
}

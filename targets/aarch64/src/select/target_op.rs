//! The instructions for the rows of [`crate::intrinsics`].

use legato_isel::Register;
use legato_mir::{Extension, Inst, Reg, Type};

use super::Selector;
use super::build::Build;
use crate::encode::{Arithmetic, Bitfield, Element, Word};
use crate::inst::{self, ABSENT};
use crate::intrinsics::{Encoding, OPERATIONS};

/// `mrs` from `fpcr`.
const READ_CONTROL: Word = Word::new(0xD53B_4400);
/// Where that register has the rounding mode.
const MODE_FIELD: u32 = 22;

pub(super) fn select(selector: &mut Selector, inst: Inst) {
    let func = selector.func;
    let uses = func.uses(inst);
    let result = |selector: &mut Selector| selector.output(func.defs(inst)[0]);
    match OPERATIONS[func.target_op_row(inst)].encoding {
        Encoding::Lanes(bits) => {
            let types = func.operands(inst).iter().map(|&reg| func.ty(reg));
            let arrangement = types.min_by_key(|ty| (ty.element_bits(), ty.bits()));
            let word = Word::new(bits).arranged(arrangement.expect("it has operands"));
            let to = result(selector);
            compute(selector, word, to, uses);
        }
        Encoding::Floats(bits) => {
            let ty = func.ty(uses[0]);
            let to = result(selector);
            compute(selector, Word::new(bits).precision(ty).length(ty), to, uses);
        }
        Encoding::Across(bits, extension) => {
            let ty = func.ty(uses[0]);
            let reduced = selector.vector(Word::new(bits).arranged(ty), uses[0]);
            let is_signed = extension == Extension::Sign && ty.element_bits() < 32;
            let form = if is_signed { Element::Smov } else { Element::Umov };
            let to = result(selector);
            selector.op(form.on(Type::I32, ty.element(), 0), to, reduced);
        }
        Encoding::Fixed(bits) => {
            let to = result(selector);
            compute(selector, Word::new(bits), to, uses);
        }
        Encoding::System { bits, field } => {
            let value =
                func.constant(func.through_copies(uses[0])).expect("binding has checked it");
            selector.emit(inst::Inst::Barrier(Word::new(bits).with(value as u32, field)));
        }
        Encoding::RoundingMode => {
            // C's numbers for the modes are each one more than the processor's, modulo four.
            let increment = Arithmetic::Add.immediate(Type::I32, 1 << MODE_FIELD).expect("it fits");
            let control = selector.integer(READ_CONTROL, ABSENT);
            let sum = selector.integer(increment, control);
            let to = result(selector);
            selector.op(Bitfield::Ubfm.extract(Type::I32, MODE_FIELD, 2), to, sum);
        }
    }
}

fn compute(selector: &mut Selector, word: Word, to: Register, uses: &[Reg]) {
    let mut from = [ABSENT; 3];
    for (source, &reg) in from.iter_mut().zip(uses) {
        *source = selector.input(reg);
    }
    selector.emit(inst::Inst::Compute { word, to, from });
}

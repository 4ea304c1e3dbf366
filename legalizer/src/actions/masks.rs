//! Masks, which are vectors of `i1`, in the shape that their definitions give them.
//!
//! No register holds a mask as it is. The rules would give it lanes that fill the narrowest one, and
//! artifacts would then move it there and back lane by lane. These steps come before the rules:
//!
//! | A mask from | Is worked on as | And becomes bits, or lanes, by |
//! | --- | --- | --- |
//! | Comparisons | Lanes as wide as those compared | `G_SIGN_BITS` |
//! | Integers | An integer | `G_SPREAD_BITS` |

use legato_mir::Opcode::{self, *};
use legato_mir::machine::RegisterTypes;
use legato_mir::{Extension, Function, Imm, Inst, IntPredicate, Reg, Type};

use super::piecewise::{Conversion, piecewise};
use crate::Editor;
use crate::types::I1;

/// How many definitions deep the origin of a mask is searched for.
const MAX_DEPTH: u32 = 4;

/// From the weakest claim to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    Constant,
    Bits,
    Unknown,
    /// With so many bits in each lane.
    Lanes(u32),
}

impl Origin {
    fn of(func: &Function, mask: Reg, depth: u32) -> Origin {
        let Some(def) = func.def(func.through_copies(mask)).filter(|_| depth > 0) else {
            return Origin::Unknown;
        };
        let uses = func.uses(def);
        match func[def].opcode {
            Icmp | Fcmp | Trunc => Origin::Lanes(func.types(def)[1].element_bits()),
            Bitcast if func.ty(uses[0]).is_scalar_int() => Origin::Bits,
            BuildVector if uses.iter().all(|&lane| func.constant(lane).is_some()) => {
                Origin::Constant
            }
            And | Or | Xor | Freeze => Origin::of_all(func, uses, depth - 1),
            ShuffleVector if takes_first_lanes(func, def) => Origin::of(func, uses[0], depth - 1),
            // Only logic is done on integers.
            Select | Phi => Origin::of_all(func, uses, depth - 1).max(Origin::Unknown),
            _ => Origin::Unknown,
        }
    }

    fn of_all(func: &Function, masks: &[Reg], depth: u32) -> Origin {
        const MAX_OPERANDS: usize = 3;
        let masks = masks.iter().take(MAX_OPERANDS);
        masks.map(|&mask| Origin::of(func, mask, depth)).max().unwrap_or(Origin::Unknown)
    }
}

fn takes_first_lanes(func: &Function, shuffle: Inst) -> bool {
    let [result, source] = func.types(shuffle);
    result.lanes() <= source.lanes()
        && (0..).zip(func.mask(shuffle)).all(|(lane, &pick)| pick == lane)
}

fn is_mask(ty: Type) -> bool {
    ty.is_vector() && ty.element() == I1 && ty.lanes() > 1
}

/// A step for an instruction that works on masks.
#[derive(Clone, Copy)]
pub(crate) enum MaskStep {
    /// The result comes from an integer.
    FromBits,
    /// Does it on lanes of this type.
    InLanes(Type),
}

impl MaskStep {
    #[inline]
    pub fn find(registers: &RegisterTypes, func: &Function, inst: Inst) -> Option<MaskStep> {
        let opcode = func[inst].opcode;
        if !matches!(opcode, And | Or | Xor | Freeze | Select | Phi | Sext | Zext | Bitcast) {
            return None;
        }
        let mask = *func.uses(inst).last()?;
        if !is_mask(func.ty(mask)) || !registers.has_vectors() {
            return None;
        }
        MaskStep::choose(registers, func, inst, func.ty(mask))
    }

    fn choose(
        registers: &RegisterTypes,
        func: &Function,
        inst: Inst,
        mask: Type,
    ) -> Option<MaskStep> {
        let opcode = func[inst].opcode;
        let result = func.ty(func.defs(inst)[0]);
        let origin = Origin::of_all(func, func.uses(inst), MAX_DEPTH);
        let is_extension = matches!(opcode, Sext | Zext);
        if opcode == Bitcast && !result.is_scalar_int()
            || is_extension && !registers.has_lanes_of(result)
        {
            return None;
        }
        match origin {
            Origin::Bits if matches!(opcode, Select | Phi) => {
                Some(MaskStep::InLanes(registers.with_whole_lanes(mask)))
            }
            Origin::Bits => Some(MaskStep::FromBits),
            // The rules do that.
            Origin::Lanes(bits) if is_extension && bits == result.element_bits() => None,
            Origin::Lanes(bits) => {
                let lanes = mask.with_int(bits);
                let fits = bits <= RegisterTypes::WORD_BITS && registers.has_lanes_of(lanes);
                fits.then_some(MaskStep::InLanes(lanes))
            }
            Origin::Constant | Origin::Unknown => None,
        }
    }

    /// Builds the replacement of the instruction before which `editor` stands.
    pub fn apply(self, editor: &mut Editor) {
        let inst = editor.replaced();
        let opcode = editor.func[inst].opcode;
        let ty = editor.ty(editor.func.defs(inst)[0]);
        let mask = editor.func.uses(inst)[0];
        let result = match (self, opcode) {
            (MaskStep::FromBits, Sext | Zext) => {
                let bits = bits_of(editor, mask);
                let lanes = editor.cast(SpreadBits, ty, bits);
                finish_extension(editor, opcode, lanes)
            }
            (MaskStep::FromBits, _) => {
                let bits = bits_of_result(editor, inst);
                editor.bitcast(bits, ty)
            }
            (MaskStep::InLanes(lanes), Bitcast) => {
                let wide =
                    signed_operand(editor.func, mask).unwrap_or_else(|| editor.sext(mask, lanes));
                editor.cast(SignBits, ty, wide)
            }
            (MaskStep::InLanes(lanes), Sext | Zext) => {
                let wide = editor.low_bits(mask, lanes);
                let wide = editor.value(SextInreg, lanes, &[wide], Imm::Int(1));
                let resized = editor.resize(wide, ty, Extension::Sign);
                finish_extension(editor, opcode, resized)
            }
            (MaskStep::InLanes(lanes), _) => {
                let conversion = Conversion::Resize(lanes.element(), Extension::Sign);
                let is_data = |operand| operand == legato_mir::opcode::Operand::T0;
                return piecewise(editor, inst, |operand, _| {
                    is_data(operand).then_some(conversion)
                });
            }
        };
        editor.finish(&[result]);
    }
}

/// The result of a `G_SEXT` or a `G_ZEXT`, from lanes that are all ones or all zeros.
fn finish_extension(editor: &mut Editor, opcode: Opcode, lanes: Reg) -> Reg {
    if opcode == Sext { lanes } else { editor.op_constant(And, lanes, 1) }
}

/// The integer of a mask whose origin is [`Origin::Bits`] or a constant.
fn bits_of(editor: &mut Editor, mask: Reg) -> Reg {
    let def = editor.func.def(editor.func.through_copies(mask)).expect("its origin is known");
    bits_of_result(editor, def)
}

fn bits_of_result(editor: &mut Editor, inst: Inst) -> Reg {
    let result = editor.func.defs(inst)[0];
    let ty = Type::int(editor.ty(result).bits());
    let first = editor.func.uses(inst)[0];
    match editor.func[inst].opcode {
        Bitcast if editor.ty(first) == ty => first,
        Bitcast | Freeze | ShuffleVector => {
            let bits = bits_of(editor, first);
            editor.low_bits(bits, ty)
        }
        BuildVector => editor.wide_constant(ty, |func, word| {
            let lanes =
                func.uses(inst).iter().skip((word * u64::BITS) as usize).take(u64::BITS as usize);
            lanes
                .rev()
                .fold(0, |above, &lane| above << 1 | u64::from(func.constant(lane) != Some(0)))
        }),
        opcode => {
            let second = editor.func.uses(inst)[1];
            let operands = [first, second].map(|mask| bits_of(editor, mask));
            editor.op(opcode, &operands)
        }
    }
}

/// The `x` of `x < 0`.
fn signed_operand(func: &Function, mask: Reg) -> Option<Reg> {
    let compare = func.def_if(mask, Icmp)?;
    let [_, value, bound] = func.regs(compare);
    let is_less = func[compare].imm == Imm::IntPredicate(IntPredicate::Slt);
    if !is_less || !func.ty(value).is_int() {
        return None;
    }
    let bound = func.constant(func.splat(bound)?)?;
    (bound == 0).then_some(value)
}

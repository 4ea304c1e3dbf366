//! Instructions whose results depend on their operands alone.
//!
//! Those that move bits or cross lanes are here. The others are taken apart into scalars.

use super::value::{Noise, Value};
use super::{Outcome, float, integer};
use crate::Opcode::{self, *};
use crate::{Extension, Function, Imm, Inst, InstData, Type};

/// Result `index` of `inst`.
pub(super) fn result(
    func: &Function,
    inst: Inst,
    index: usize,
    args: &[Value],
    noise: &mut Noise,
) -> Outcome<Value> {
    let InstData { opcode, imm, .. } = func[inst];
    let ty = func.ty(func.defs(inst)[index]);
    Ok(match opcode {
        ImplicitDef => noise.value(ty),
        Constant | Fconstant => {
            let word = |index| Value::new(Type::I64, func.constant_word(inst, index));
            Value::join(ty, (0..ty.bits().div_ceil(64)).map(word))
        }
        Copy | Freeze | Bitcast | Reinterpret => args[0].resize(ty, Extension::Any, noise),
        Merge | BuildVector | ConcatVectors => Value::join(ty, args.iter().cloned()),
        Unmerge => args[0].extract(ty, index as u32 * ty.bits()),
        Extract => args[0].extract(ty, imm.int() as u32),
        Insert => args[0].insert(&args[1], imm.int() as u32),
        ExtractLane => match args[1].below(args[0].ty().lanes()) {
            Some(lane) => args[0].lane(lane),
            None => noise.value(ty),
        },
        InsertLane => match args[2].below(ty.lanes()) {
            Some(lane) => args[0].insert(&args[1], lane * ty.element_bits()),
            None => noise.value(ty),
        },
        SignBits => {
            let sign = |lane: Value| lane.extract(Type::I1, lane.ty().bits() - 1);
            let signs = Value::join(Type::int(args[0].ty().lanes()), args[0].lanes().map(sign));
            signs.resize(ty, Extension::Zero, noise)
        }
        SpreadBits => {
            let bits = args[0].resize(Type::int(ty.lanes()), Extension::Zero, noise);
            let lane =
                |index| bits.extract(Type::I1, index).resize(ty.element(), Extension::Sign, noise);
            Value::join(ty, (0..ty.lanes()).map(lane))
        }
        ShuffleVector => {
            let count = args[0].ty().lanes();
            let pick = |&lane: &i32| match u32::try_from(lane) {
                Ok(lane) => args[(lane / count) as usize].lane(lane % count),
                Err(_) => noise.value(ty.element()),
            };
            Value::join(ty, func.mask(inst).iter().map(pick))
        }
        _ if let Some(step) = opcode.reduction_step() => {
            let mut lanes = args.iter().flat_map(Value::lanes);
            let first = lanes.next().expect("a vector has a lane");
            lanes.try_fold(first, |so_far, lane| plain(step, ty, &[so_far, lane], noise))?
        }
        _ => lanewise(opcode, imm, index, ty, args, noise)?,
    })
}

/// An operation that has one result and no immediate, and works lane by lane.
pub(super) fn plain(opcode: Opcode, ty: Type, args: &[Value], noise: &mut Noise) -> Outcome<Value> {
    lanewise(opcode, Imm::None, 0, ty, args, noise)
}

fn lanewise(
    opcode: Opcode,
    imm: Imm,
    index: usize,
    ty: Type,
    args: &[Value],
    noise: &mut Noise,
) -> Outcome<Value> {
    let element = ty.element();
    let mut scalar = |args: &[Value]| match opcode {
        Select => Ok(args[if args[0].bit(0) { 1 } else { 2 }].clone()),
        _ if ty.is_float() || args[0].ty().is_float() => {
            Ok(float::evaluate(opcode, imm, element, args, noise))
        }
        _ => integer::evaluate(opcode, imm, index, element, args, noise),
    };
    if !ty.is_vector() {
        return scalar(args);
    }
    let lane = |lane| scalar(&args.iter().map(|arg| arg.lane(lane)).collect::<Vec<_>>());
    Ok(Value::join(ty, (0..ty.lanes()).map(lane).collect::<Outcome<Vec<_>>>()?))
}

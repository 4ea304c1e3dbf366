//! Lanes, followed through inserts, builds and shuffles.

use legato_mir::Opcode::*;
use legato_mir::{Imm, IntPredicate, Reg, Regs, Type};

use crate::combine::{Rewrite, low_mask};

/// How many instructions a lane is followed through.
const MAX_STEPS: usize = 16;

/// Where a lane comes from.
enum Source {
    Scalar(Reg),
    /// The earliest vector that was seen to hold it, and its place there.
    Lane(Reg, u64),
}

impl Source {
    fn of(mir: &Rewrite, mut vector: Reg, mut lane: u64) -> Source {
        for _ in 0..MAX_STEPS {
            let Some(def) = mir.func.def(vector) else { break };
            let uses = mir.func.uses(def);
            match mir.func[def].opcode {
                BuildVector => return Source::Scalar(uses[lane as usize]),
                InsertLane => match mir.number(uses[2]) {
                    Some(index) if index == lane => return Source::Scalar(uses[1]),
                    Some(index) if index < mir.ty(vector).lanes().into() => vector = uses[0],
                    // An index out of range leaves no lane as it was.
                    _ => break,
                },
                ShuffleVector => {
                    let Ok(pick) = u64::try_from(mir.func.mask(def)[lane as usize]) else { break };
                    let lanes = u64::from(mir.ty(uses[0]).lanes());
                    vector = uses[(pick / lanes) as usize];
                    lane = pick % lanes;
                }
                _ => break,
            }
        }
        Source::Lane(vector, lane)
    }
}

/// A lane of what was put together from others -> the lane's source
pub fn follow_lane(mir: &mut Rewrite) -> Option<Reg> {
    let [vector, index] = mir.operands();
    let lane = mir.number(index).filter(|&lane| lane < mir.ty(vector).lanes().into())?;
    match Source::of(mir, vector, lane) {
        Source::Scalar(scalar) => Some(scalar),
        Source::Lane(earlier, _) if earlier == vector => None,
        Source::Lane(earlier, lane) => {
            let index = mir.constant(Type::I64, lane as i64);
            let ty = mir.ty;
            Some(mir.value(ExtractLane, ty, &[earlier, index], Imm::None))
        }
    }
}

/// A shuffle that repeats a scalar -> its splat
pub fn shuffle_as_splat(mir: &mut Rewrite) -> Option<Reg> {
    let Source::Scalar(scalar) = Source::of(mir, mir.result(), 0) else { return None };
    let mask = mir.func.mask(mir.replaced());
    if !mask.iter().all(|&pick| pick == mask[0] || pick < 0) {
        return None;
    }
    let ty = mir.ty;
    Some(mir.splat(ty, scalar))
}

/// The last of the inserts that give every lane a scalar -> one build
pub fn inserts_as_build(mir: &mut Rewrite) -> Option<Reg> {
    let [earlier, _, _] = mir.operands();
    let lanes = mir.ty.lanes();
    if lanes as usize > MAX_STEPS || mir.match_one_use::<3>(earlier, InsertLane).is_none() {
        return None;
    }
    let mut scalars = Regs::new();
    for lane in 0..lanes {
        let Source::Scalar(scalar) = Source::of(mir, mir.result(), lane.into()) else {
            return None;
        };
        if mir.func.def_if(scalar, ImplicitDef).is_some() {
            return None;
        }
        scalars.push(scalar);
    }
    Some(mir.build_vector(&scalars))
}

/// x > y ? zext x - zext y : zext y - zext x -> abs(zext x - zext y), on vectors
pub fn select_as_distance(mir: &mut Rewrite) -> Option<Reg> {
    use IntPredicate::*;
    if !mir.ty.is_vector() {
        return None;
    }
    let [condition, yes, no] = mir.operands();
    let test = mir.func.def_if(condition, Icmp)?;
    let [_, left, right] = mir.func.regs(test);
    let [greater, lesser] = match mir.func[test].imm.int_predicate() {
        Ugt | Uge => [left, right],
        Ult | Ule => [right, left],
        _ => return None,
    };
    let [first, second] = mir.match_op(yes, Sub)?;
    let extends = |wide, compared| {
        mir.match_op(wide, Zext).is_some_and(|[narrow]| compared == narrow || compared == wide)
    };
    let applies = mir.match_op(no, Sub) == Some([second, first])
        && extends(first, greater)
        && extends(second, lesser);
    applies.then(|| mir.op(Abs, &[yes]))
}

/// trunc(usubsat(zext x, y)) -> usubsat(x, trunc(umin(y, the most that x can be))), on vectors
pub fn narrow_saturation(mir: &mut Rewrite) -> Option<Reg> {
    let [difference] = mir.operands();
    let [extended, subtracted] = mir.match_one_use(difference, UsubSat)?;
    let [value] = mir.match_op(extended, Zext)?;
    if !mir.ty.is_vector() || mir.ty(value) != mir.ty {
        return None;
    }
    mir.width_of(subtracted)?;
    let most = low_mask(mir.width()?);
    let limited = mir.op_number(Umin, subtracted, most);
    let narrow = mir.cast_to_result(Trunc, limited);
    Some(mir.op(UsubSat, &[value, narrow]))
}

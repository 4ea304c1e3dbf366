//! Lanes, followed through inserts, builds and shuffles.

use legato_mir::Opcode::*;
use legato_mir::{Imm, Reg, Regs, Type};

use crate::combine::editor::Editor;

/// How many instructions a lane is followed through.
const REACH: usize = 16;

/// The scalar that was put in this lane, or else the earliest vector and lane that hold it.
fn source(e: &Editor, mut vector: Reg, mut lane: u64) -> Result<Reg, (Reg, u64)> {
    for _ in 0..REACH {
        let Some(def) = e.func.def(vector) else { break };
        let uses = e.func.uses(def);
        (vector, lane) = match e.func[def].opcode {
            BuildVector => return Ok(uses[lane as usize]),
            InsertLane => match e.number(uses[2]) {
                Some(index) if index == lane => return Ok(uses[1]),
                Some(_) => (uses[0], lane),
                None => break,
            },
            ShuffleVector => {
                let (Ok(pick), lanes) = (
                    u64::try_from(e.func.mask(def)[lane as usize]),
                    u64::from(e.func.ty(uses[0]).lanes()),
                ) else {
                    break;
                };
                (uses[(pick / lanes) as usize], pick % lanes)
            }
            _ => break,
        };
    }
    Err((vector, lane))
}

/// A lane of what was put together from others -> the lane's source
pub fn follow_lane(e: &mut Editor) -> Option<Reg> {
    let ([vector, index], ty) = (e.operands(), e.ty);
    let lane = e.number(index).filter(|&lane| lane < e.func.ty(vector).lanes().into())?;
    match source(e, vector, lane) {
        Ok(scalar) => Some(scalar),
        Err((earlier, lane)) => (earlier != vector).then(|| {
            let index = e.constant(Type::I64, lane as i64);
            e.value(ExtractLane, ty, &[earlier, index], Imm::None)
        }),
    }
}

/// A shuffle that repeats a scalar -> its splat
pub fn shuffle_as_splat(e: &mut Editor) -> Option<Reg> {
    let (mask, ty) = (e.func.mask(e.replaced()), e.ty);
    let scalar = source(e, e.func.defs(e.replaced())[0], 0)
        .ok()
        .filter(|_| mask.iter().all(|&pick| pick == mask[0] || pick < 0))?;
    Some(e.splat(ty, scalar))
}

/// The last of the inserts that give every lane a scalar -> one build
pub fn inserts_as_build(e: &mut Editor) -> Option<Reg> {
    let (result, lanes) = (
        e.func.defs(e.replaced())[0],
        Some(e.ty.lanes()).filter(|&lanes| lanes as usize <= REACH)?,
    );
    let [earlier, ..] = e.operands::<3>();
    e.only_parts::<3>(earlier, InsertLane)?;
    let scalars =
        (0..lanes).map(|lane| source(e, result, lane.into()).ok()).collect::<Option<Regs>>()?;
    let is_given = |&scalar: &Reg| e.func.def_if(scalar, ImplicitDef).is_none();
    scalars.iter().all(is_given).then(|| e.build_vector(&scalars))
}

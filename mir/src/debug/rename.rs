//! Keeps states true where code is moved or copied.

use foldhash::HashMap;

use super::{Piece, State, Value, ValueId, Values};
use crate::{Function, Id, InputLocation, Inst, Opcode, Reg};

/// Says that `inst` now runs at the point of the source where `host` does. Its own line may never be
/// reached from there, or not with those values.
#[inline]
pub fn relocate(func: &mut Function, inst: Inst, host: Inst) {
    if func.debug.is_empty() {
        return;
    }
    let position = func.location_of(inst).position;
    let source = func.location_of(host).source;
    let state = func[host].location.map_or(State::EMPTY, |id| func.debug.state(id));
    let location = func.add_location(InputLocation { position, source }, state);
    func.set_location(inst, Some(location));
}

/// Says that `inst` now runs later, just before `host`, when slots may no longer hold what they did.
///
/// One that can fault keeps its line, for the report of a crash.
#[inline]
pub fn postpone(func: &mut Function, inst: Inst, host: Inst) {
    use Opcode::*;
    if func.debug.is_empty() {
        return;
    }
    let opcode = func[inst].opcode;
    if matches!(opcode, Sdiv | Udiv | Srem | Urem) {
        let location = func.add_location(func.location_of(inst), State::EMPTY);
        func.set_location(inst, Some(location));
    } else if !opcode.is_load() {
        // A load moves past no store.
        relocate(func, inst, host);
    }
}

/// Makes the states of `insts` read what `map` gives for each register. `None` is an unknown value.
#[inline]
pub fn rename(
    func: &mut Function,
    insts: impl IntoIterator<Item = Inst>,
    map: impl Fn(Reg) -> Option<Reg>,
) {
    if !func.debug.has_values() {
        return;
    }
    func.salvage_values();
    rewrite_states(func, insts, |values, value| {
        let Value::Register(reg) = values[value] else { return None };
        Some(values.add(map(reg).map_or(Value::Unknown, Value::Register)))
    });
}

/// Says that the values of `regs` hold only at `insts`. Any other place may now be reached through a
/// copy of their definitions, or past them.
pub fn confine(func: &mut Function, insts: &[Inst], regs: &[Reg]) {
    func.salvage_values();
    let values = &mut func.debug.values;
    let mut retired = HashMap::default();
    for &reg in regs {
        let old = values.registers.get_mut(reg.index()).and_then(|entry| entry.value.take());
        retired.extend(old.map(|old| (old, reg)));
    }
    if retired.is_empty() {
        return;
    }
    rewrite_states(func, insts.iter().copied(), |values, value| {
        retired.get(&value).map(|&reg| values.register(reg))
    });
    for &old in retired.keys() {
        func.debug.values.overwrite(old, Value::Unknown);
    }
}

fn rewrite_states(
    func: &mut Function,
    insts: impl IntoIterator<Item = Inst>,
    mut replace: impl FnMut(&mut Values, ValueId) -> Option<ValueId>,
) {
    let mut pieces = Vec::new();
    let mut renamed = HashMap::default();
    let mut old = State::EMPTY;
    let mut new = State::EMPTY;
    for inst in insts {
        let Some(id) = func[inst].location else { continue };
        let debug = &mut func.debug;
        if std::mem::replace(&mut old, debug.state(id)) != old {
            pieces.clear();
            for &id in &debug.members[old.range()] {
                let piece = debug.pieces[id];
                let renamed = renamed.entry(id).or_insert_with(|| {
                    let value = debug.values.rewrite(piece.value, &mut replace)?;
                    Some(if value == piece.value {
                        id
                    } else {
                        debug.pieces.push(Piece { value, ..piece })
                    })
                });
                pieces.extend(*renamed);
            }
            new = debug.add_state(&pieces, old);
        }
        if new != old {
            let location = func.add_location(func.locations[id], new);
            func.set_location(inst, Some(location));
        }
    }
}

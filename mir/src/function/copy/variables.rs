//! Copies the variables of a body and their values. It comes after the code, and so gives no register or
//! slot a number.

use foldhash::HashMap;

use super::Copier;
use crate::debug::{Piece, State, Value, ValueId, Values, Variable, VariableInfo};
use crate::{Function, IdVec};

struct Copies<'a> {
    copier: &'a Copier,
    from: &'a Function,
    /// `None` for those of the scopes that have no code.
    variables: IdVec<Variable, Option<Variable>>,
    /// Those that have been copied, or found to be unknown.
    values: IdVec<ValueId, Option<Option<ValueId>>>,
}

impl Copier {
    pub(super) fn copy_variables(&self, from: &Function, to: &mut Function) {
        let values = IdVec::filled(from.debug.values.len(), None);
        let mut copies = Copies { copier: self, from, variables: IdVec::default(), values };
        for &VariableInfo { local, scope } in from.debug.variables.iter() {
            let scope = self.scopes[scope].filter(|&(_, depth)| depth <= self.max_depth);
            let copy =
                scope.map(|(scope, _)| to.debug.variables.push(VariableInfo { local, scope }));
            copies.variables.push(copy);
        }
        for &home in &from.debug.homes {
            to.debug.homes.extend(copies.piece(home, &mut to.debug.values));
        }
        let mut states = HashMap::default();
        let mut copied = IdVec::filled(from.debug.pieces.len(), None);
        let mut pieces = Vec::new();
        let mut latest = State::EMPTY;
        for (location, copy) in self.locations.enumerate() {
            let Some(copy) = *copy else { continue };
            let state = from.debug.state(location);
            latest = *states.entry(state.range()).or_insert_with(|| {
                pieces.clear();
                pieces.extend_from_slice(to.debug.members(self.call_state));
                for &piece in from.debug.members(state) {
                    pieces.extend(*copied[piece].get_or_insert_with(|| {
                        let copy = copies.piece(from.debug.pieces[piece], &mut to.debug.values)?;
                        Some(to.debug.pieces.push(copy))
                    }));
                }
                let is_callers = pieces.len() == self.call_state.len();
                to.debug.add_state(&pieces, if is_callers { self.call_state } else { latest })
            });
            to.debug.set_state(copy, latest);
        }
    }
}

impl Copies<'_> {
    #[inline]
    fn piece(&mut self, piece: Piece, to: &mut Values) -> Option<Piece> {
        let variable = self.variables[piece.variable]?;
        let value = match self.values[piece.value] {
            Some(known) => known,
            None => self.value(piece.value, to, Values::MAX_STEPS),
        };
        Some(Piece { variable, value: value?, ..piece })
    }

    /// Looks at most `depth` entries deep.
    fn value(&mut self, value: ValueId, to: &mut Values, depth: u32) -> Option<ValueId> {
        if let Some(known) = self.values[value] {
            return known;
        }
        self.values[value] = Some(None);
        let depth = depth.checked_sub(1)?;
        let copy = match self.from.debug.values[value] {
            Value::Unknown => return None,
            Value::Register(reg) => to.register(self.copier.regs[reg]?),
            Value::Slot(slot) => to.add(Value::Slot(self.copier.slots[slot]?)),
            Value::Same(other) => self.value(other, to, depth)?,
            // One part may be known without the other.
            Value::Concat { low, bytes, high } => {
                let [low, high] = [low, high].map(|part| {
                    self.value(part, to, depth).unwrap_or_else(|| to.add(Value::Unknown))
                });
                to.add(Value::Concat { low, bytes, high })
            }
            other => {
                let copy = other.map_operands(|operand| self.value(operand, to, depth))?;
                to.add(copy)
            }
        };
        self.values[value] = Some(Some(copy));
        Some(copy)
    }
}

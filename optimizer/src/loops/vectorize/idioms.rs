//! Selects and clamps that vectors have better operations for.

use legato_mir::Opcode::*;
use legato_mir::{IntPredicate, Opcode, Type};

use super::graph::{Graph, Kind, Node, NodeId};
use crate::loops::range::Range;

/// The operation that gives `a` if `a predicate b` holds, and else `b`.
fn winner(predicate: IntPredicate) -> Option<Opcode> {
    use IntPredicate::*;
    match predicate {
        Slt | Sle => Some(Smin),
        Sgt | Sge => Some(Smax),
        Ult | Ule => Some(Umin),
        Ugt | Uge => Some(Umax),
        Eq | Ne => None,
    }
}

impl Graph {
    pub fn select(&mut self, mut mask: NodeId, mut arms: [NodeId; 2], ty: Type) -> Option<NodeId> {
        if let Some([inverse, ones]) = self.operands_of(mask, Xor)
            && matches!(self.nodes[ones].kind, Kind::Constant(-1))
        {
            mask = inverse;
            arms.reverse();
        }
        self.select_of_differences(mask, arms, ty)
            .or_else(|| self.select_of_update(mask, arms, ty))
            .or_else(|| self.operation(Select, ty, &[mask, arms[0], arms[1]]))
    }

    /// a < b ? a : b -> min(a, b)
    pub fn minimum_or_maximum(
        &mut self,
        predicate: IntPredicate,
        [left, right]: [NodeId; 2],
        arms: [NodeId; 2],
        ty: Type,
    ) -> Option<NodeId> {
        let predicate = match arms {
            _ if ty == Type::I1 => return None,
            _ if arms == [left, right] => predicate,
            _ if arms == [right, left] => predicate.swapped(),
            [limit, rest] if limit == right && self.keeps_side(rest, left, predicate, limit) => {
                predicate.swapped()
            }
            [rest, limit] if limit == right && self.keeps_side(rest, left, predicate, limit) => {
                predicate
            }
            _ => return None,
        };
        self.extreme(winner(predicate)?, arms, ty)
    }

    /// Whether `clamped` is `value` with a limit that does not change how that compares with `other`, as
    /// in `x > 255 ? 255 : max(x, 0)`.
    fn keeps_side(
        &self,
        clamped: NodeId,
        value: NodeId,
        predicate: IntPredicate,
        other: NodeId,
    ) -> bool {
        let Range { min, max } = self.nodes[clamped].range;
        let Kind::Constant(other) = self.nodes[other].kind else { return false };
        let is_between = (min + 1..max).contains(&other.into());
        predicate.is_signed() && is_between && self.unclamped(clamped) == Some(value)
    }

    /// A minimum or a maximum.
    pub fn extreme(&mut self, opcode: Opcode, operands: [NodeId; 2], ty: Type) -> Option<NodeId> {
        let node = self.operation(opcode, ty, &operands)?;
        Some(self.saturating(node, ty).unwrap_or(node))
    }

    /// The other operand of a minimum or a maximum with a constant, as a signed number.
    fn unclamped(&self, node: NodeId) -> Option<NodeId> {
        let Node { kind: Kind::Operation(opcode, _), operands, .. } = &self.nodes[node] else {
            return None;
        };
        let is_constant = |operand: NodeId| matches!(self.nodes[operand].kind, Kind::Constant(_));
        let is_natural = operands.iter().all(|&operand| self.nodes[operand].range.min >= 0);
        match (opcode, &operands[..]) {
            (Umin | Umax, _) if !is_natural => None,
            (Smin | Smax | Umin | Umax, &[value, limit] | &[limit, value])
                if is_constant(limit) =>
            {
                Some(value)
            }
            _ => None,
        }
    }

    /// A sum or a difference of narrow numbers that is clamped to their type -> one that saturates
    fn saturating(&mut self, clamped: NodeId, ty: Type) -> Option<NodeId> {
        let inner = self.unclamped(clamped)?;
        let exact = self.unclamped(inner).unwrap_or(inner);
        let (is_sum, operands) = match self.operands_of::<2>(exact, Add) {
            Some(terms) => (true, terms),
            None => (false, self.operands_of(exact, Sub)?),
        };
        let both = self.nodes[operands[0]].range.union(self.nodes[operands[1]].range);
        let is_signed = both.min < 0;
        let bits = [8, 16].into_iter().find(|&bits| both.fits(bits, is_signed))?;
        let limits = Range::full(bits, is_signed);
        let Range { min, max } = self.nodes[exact].range;
        // A clamp is told by its range: it has cut off just what lies beyond the limits.
        let expected = Range { min: min.max(limits.min), max: max.min(limits.max) };
        if self.nodes[clamped].range != expected
            || expected.min >= expected.max
            || self.nodes[exact].ty.bits() <= bits
        {
            return None;
        }
        let opcode = match (is_sum, is_signed) {
            (true, true) => SaddSat,
            (true, false) => UaddSat,
            (false, true) => SsubSat,
            (false, false) => UsubSat,
        };
        let result = self.operation(opcode, Type::int(bits), &operands)?;
        self.cast(result, bits, is_signed, ty)
    }

    /// c ? a + x : a -> a + (c ? x : 0), which is one mask, and often of narrower lanes
    fn select_of_update(&mut self, mask: NodeId, arms: [NodeId; 2], ty: Type) -> Option<NodeId> {
        let mut candidates =
            [0, 1].into_iter().flat_map(|arm| [Add, Sub, Or, Xor].map(|it| (arm, it)));
        let (arm, opcode, change) = candidates.find_map(|(arm, opcode)| {
            let change = match self.operands_of(arms[arm], opcode)? {
                _ if self.nodes[arms[arm]].ty != ty => return None,
                [left, right] if left == arms[1 - arm] => right,
                [left, right] if right == arms[1 - arm] && opcode.commutes() => left,
                _ => return None,
            };
            Some((arm, opcode, change))
        })?;
        let zero = self.constant(ty, 0);
        let mut operands = [mask, zero, zero];
        operands[1 + arm] = change;
        let masked = self.operation(Select, ty, &operands)?;
        self.operation(opcode, ty, &[arms[1 - arm], masked])
    }

    /// a > b ? a - b : b - a -> max(a, b) - min(a, b)
    fn select_of_differences(
        &mut self,
        mask: NodeId,
        [yes, no]: [NodeId; 2],
        ty: Type,
    ) -> Option<NodeId> {
        let Kind::Operation(Icmp, imm) = self.nodes[mask].kind else { return None };
        let [left, right] = self.operands_of(mask, Icmp)?;
        let [first, second] = self.operands_of(yes, Sub)?;
        let predicate = match [first, second] {
            _ if self.operands_of(no, Sub)? != [second, first] => return None,
            _ if self.nodes[yes].ty != ty || self.nodes[no].ty != ty => return None,
            operands if operands == [left, right] => imm.int_predicate(),
            operands if operands == [right, left] => imm.int_predicate().swapped(),
            _ => return None,
        };
        let is_natural = self.nodes[first].range.union(self.nodes[second].range).min >= 0;
        match winner(predicate)? {
            Smax => self.distance([first, second], ty),
            Umax if is_natural => self.distance([first, second], ty),
            _ => None,
        }
    }

    /// |a - b| -> max(a, b) - min(a, b), where the difference cannot wrap
    pub fn absolute_difference(&mut self, difference: NodeId, ty: Type) -> Option<NodeId> {
        let operands = self.operands_of(difference, Sub)?;
        let difference = &self.nodes[difference];
        if difference.ty != ty || difference.range == Range::full(ty.bits(), true) {
            return None;
        }
        self.distance(operands, ty)
    }

    fn distance(&mut self, operands: [NodeId; 2], ty: Type) -> Option<NodeId> {
        let greater = self.operation(Smax, ty, &operands)?;
        let lesser = self.operation(Smin, ty, &operands)?;
        let distance = self.operation(Sub, ty, &[greater, lesser])?;
        let max = self.nodes[greater].range.max - self.nodes[lesser].range.min;
        self.nodes[distance].range = Range { min: 0, max }.wrap(ty.bits(), true);
        Some(distance)
    }
}

//! The locations and the debug records of a body. These are read only if it has scopes.

use smallvec::smallvec;

use super::BodyReader;
use super::call::HAS_FAST_MATH_FLAGS;
use super::operand::Operand;
use crate::Result;
use crate::bitcode::codes::instruction as code;
use crate::bitcode::container::{Operands, Record};
use crate::bitcode::values::{Constant, Slot};
use crate::lower::function::{DebugOperand, DebugOperands, DebugRecord, RecordKind};
use crate::lower::metadata::{DebugLocation, NodeId};
use crate::lower::types::Ty;

/// Any number of records may share a list. No expression that is understood reads further into it.
const MAX_OPERANDS: usize = 128;

impl BodyReader<'_, '_> {
    /// Acts on a record that is no instruction, if it has the location of the one before it.
    pub(super) fn location_record(&mut self, code: u32, record: Operands) -> Result<()> {
        match code {
            code::LOCATION => self.location = self.stated_location(record)?,
            code::SAME_LOCATION => {}
            _ => return Ok(()),
        }
        if let (Some(scopes), Some(location)) = (&mut self.scopes, self.location) {
            self.lower.locate(scopes, location);
        }
        Ok(())
    }

    fn stated_location(&self, mut record: Operands) -> Result<Option<DebugLocation>> {
        let [line, column, scope, inlined_at] = record.take_array()?;
        let node = |operand| self.source.nodes.optional_id(self.owner, operand);
        Ok(node(scope).map(|scope| DebugLocation {
            scope,
            inlined_at: node(inlined_at),
            line: line as u32,
            column: column as u32,
        }))
    }

    /// Notes the `!DIAssignID` of the instruction that has just been lowered.
    pub(super) fn identify_store(&mut self) {
        let id = self.attached().and_then(|attached| attached.assignment);
        if let (Some(scopes), Some(id)) = (&mut self.scopes, id) {
            self.lower.identify_store(scopes, self.source.nodes.id(self.owner, id.into()));
        }
    }

    /// Acts on the debug records of the instruction with this index. They lie after it, and come before it.
    pub(super) fn debug_records(&mut self, instruction: usize) {
        let records = self.instructions;
        self.next_record = instruction + 1;
        let own = records.list[self.next_record..].iter().take_while(|it| code::is_debug(it.code));
        for &record in own {
            if let Some((location, lowered)) = self.debug_record(record, records.list[instruction])
            {
                self.lower.start_instruction(self.at);
                let location = self.scopes.as_ref().and_then(|scopes| scopes.read(location));
                self.add_record(lowered, location);
            }
        }
    }

    /// What `record` says, and the node of its location.
    fn debug_record(&self, record: Record, instruction: Record) -> Option<(NodeId, DebugRecord)> {
        let node = |number| self.source.nodes.id(self.owner, number);
        let &[location, variable, expression, value, ref rest @ ..] =
            self.instructions.operands(record).rest
        else {
            return None;
        };
        let kind = match (record.code, rest) {
            (code::DEBUG_VALUE | code::DEBUG_SIMPLE_VALUE, _) => RecordKind::Value,
            (code::DEBUG_DECLARE, _) => RecordKind::Declare,
            (code::DEBUG_ASSIGN, &[id, expression, address, ..]) => {
                self.assignment(node(id), node(address), node(expression))?
            }
            _ => return None,
        };
        let operands = if record.code == code::DEBUG_SIMPLE_VALUE {
            let next = self.tables.values.len() as u32 + u32::from(self.has_result(instruction)?);
            smallvec![self.debug_operand(next.wrapping_sub(value as u32).into())]
        } else {
            self.debug_operands(node(value))
        };
        Some((node(location), self.record(kind, operands, node(variable), node(expression))?))
    }

    /// Up to LLVM 18, the records were calls of intrinsics, with the same operands as in text.
    pub(super) fn debug_intrinsic(&mut self, name: &str, mut record: Operands) -> Result<()> {
        if !matches!(name, "dbg.value" | "dbg.declare" | "dbg.assign") {
            return Ok(());
        }
        let mut operands = Vec::new();
        while !record.is_empty() {
            operands.push(self.take_metadata(&mut record)?);
        }
        let [value, variable, expression, ref rest @ ..] = operands[..] else { return Ok(()) };
        let kind = match (name, rest) {
            ("dbg.value", _) => Some(RecordKind::Value),
            ("dbg.declare", _) => Some(RecordKind::Declare),
            (_, &[id, address, expression]) => self.assignment(id, address, expression),
            _ => None,
        };
        let location = match self.instructions.list.get(self.next_record) {
            Some(&next) if next.code == code::LOCATION => {
                self.stated_location(self.instructions.operands(next))?
            }
            Some(next) if next.code == code::SAME_LOCATION => self.location,
            _ => None,
        };
        let operands = self.debug_operands(value);
        if let Some(record) =
            kind.and_then(|kind| self.record(kind, operands, variable, expression))
        {
            self.add_record(record, location);
        }
        Ok(())
    }

    fn add_record(&mut self, record: DebugRecord, location: Option<DebugLocation>) {
        if let Some(scopes) = &mut self.scopes
            && let Some(DebugLocation { inlined_at, .. }) = location
        {
            self.lower.debug_record(scopes, DebugRecord { inlined_at, ..record });
        }
    }

    fn record(
        &self,
        kind: RecordKind,
        operands: DebugOperands,
        variable: NodeId,
        expression: NodeId,
    ) -> Option<DebugRecord> {
        let expression = self.scopes.as_ref()?.expression(expression);
        Some(DebugRecord { kind, operands, variable, expression, inlined_at: None })
    }

    fn assignment(&self, id: NodeId, address: NodeId, expression: NodeId) -> Option<RecordKind> {
        let expression = self.scopes.as_ref()?.expression(expression);
        Some(RecordKind::Assign { id, address: self.wrapped_operand(address), expression })
    }

    /// One operand, or a `DIArgList` of them.
    fn debug_operands(&self, id: NodeId) -> DebugOperands {
        match self.source.nodes.argument_list(id) {
            Some(list) => list.take(MAX_OPERANDS).map(|id| self.wrapped_operand(id)).collect(),
            None => smallvec![self.wrapped_operand(id)],
        }
    }

    fn wrapped_operand(&self, id: NodeId) -> DebugOperand {
        self.source
            .nodes
            .value(id)
            .map_or(DebugOperand::Unknown, |number| self.debug_operand(number))
    }

    /// The value with this number.
    fn debug_operand(&self, number: u64) -> DebugOperand {
        let operand = Operand::absolute(number);
        match self.slot(operand) {
            Some(Slot::Reg(reg)) => DebugOperand::Reg(reg),
            Some(Slot::Global(symbol)) => DebugOperand::Global(symbol),
            Some(Slot::Integer(ty, value)) => {
                DebugOperand::literal(ty, &[value, value >> 63].map(i64::cast_unsigned))
            }
            Some(Slot::Constant { ty, .. }) => {
                match (self.source.types.plain(ty.into()), self.record_of(operand)) {
                    (Some(Ty::Value(ty)), Ok(Some(Constant::Null))) => {
                        DebugOperand::literal(ty, &[])
                    }
                    (Some(Ty::Value(ty)), Ok(Some(Constant::Literal(words)))) => {
                        DebugOperand::literal(ty, &words)
                    }
                    _ => DebugOperand::Unknown,
                }
            }
            _ => DebugOperand::Unknown,
        }
    }

    /// Whether an instruction defines a value. The records after it count back from the next one.
    fn has_result(&self, instruction: Record) -> Option<bool> {
        let operands = self.instructions.operands(instruction).rest;
        let type_index = match instruction.code {
            code::CALL => 2 + usize::from(operands.get(1)? & HAS_FAST_MATH_FLAGS != 0),
            code::INVOKE => 4,
            code::CALLBR => (*operands.get(3)? as usize).checked_add(4)?,
            code::STORE | code::ATOMIC_STORE | code::FENCE | code::UNREACHABLE | code::RESUME => {
                return Some(false);
            }
            code::BR | code::SWITCH | code::INDIRECT_BR | code::RET => return Some(false),
            _ => return Some(true),
        };
        let ty = self.source.types.function(*operands.get(type_index)?, self.at).ok()?;
        Some(ty.result != Ty::Void)
    }
}

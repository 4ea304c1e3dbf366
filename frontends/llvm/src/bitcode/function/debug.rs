//! The locations and the debug records of a body. These are read only if it has scopes.

use super::BodyReader;
use super::operand::Operand;
use crate::Result;
use crate::bitcode::codes::instruction as code;
use crate::bitcode::container::Operands;
use crate::bitcode::values::Slot;
use crate::lower::debug::scopes::Declaration;
use crate::lower::metadata::{DebugLocation, NodeId};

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

    /// Acts on the debug records from this index up to the next instruction.
    pub(super) fn debug_records(&mut self, first: usize) {
        let records = self.instructions;
        self.next_record = first;
        for &record in records.list[first..].iter().take_while(|it| code::is_debug(it.code)) {
            let node = |number| self.source.nodes.id(self.owner, number);
            let (location, variable, address, expressions) =
                match (record.code, records.operands(record).rest) {
                    (code::DEBUG_DECLARE, &[location, variable, expression, address, ..]) => {
                        (location, variable, address, &[node(expression)][..])
                    }
                    (
                        code::DEBUG_ASSIGN,
                        &[location, variable, of_value, _, _, of_address, address, ..],
                    ) => (location, variable, address, &[node(of_value), node(of_address)][..]),
                    _ => continue,
                };
            let location = self.scopes.as_ref().and_then(|scopes| scopes.read(node(location)));
            let Some(location) = location else { continue };
            let declaration = Declaration { variable: node(variable), location, expressions };
            let address = node(address);
            self.lower.start_instruction(self.at);
            self.declare(address, &declaration);
        }
    }

    /// Up to LLVM 18, the records were calls of intrinsics, with the same operands as in text.
    pub(super) fn debug_intrinsic(&mut self, name: &str, mut record: Operands) -> Result<()> {
        if !matches!(name, "dbg.declare" | "dbg.assign") {
            return Ok(());
        }
        let mut operands = Vec::new();
        while !record.is_empty() {
            operands.push(self.take_metadata(&mut record)?);
        }
        let (variable, address, expressions) = match operands[..] {
            [address, variable, expression] => (variable, address, &[expression][..]),
            [_, variable, of_value, _, address, of_address] => {
                (variable, address, &[of_value, of_address][..])
            }
            _ => return Ok(()),
        };
        let location = match self.instructions.list.get(self.next_record) {
            Some(&next) if next.code == code::LOCATION => {
                self.stated_location(self.instructions.operands(next))?
            }
            Some(next) if next.code == code::SAME_LOCATION => self.location,
            _ => None,
        };
        if let Some(location) = location {
            self.declare(address, &Declaration { variable, location, expressions });
        }
        Ok(())
    }

    /// `None` if the variable is left out.
    fn declare(&mut self, address: NodeId, declaration: &Declaration) -> Option<()> {
        let number = self.source.nodes.value(address)?;
        let Slot::Reg(address) = self.slot(Operand::absolute(number))? else { return None };
        self.lower.declare_variable(self.scopes.as_mut()?, address, declaration)
    }
}

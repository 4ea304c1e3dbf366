//! The `!dbg` attachments and the debug records of a body.

use legato_mir::{Align, Mem, Opcode, StackSlot, Type};
use smallvec::SmallVec;

use super::{Body, Value};
use crate::Result;
use crate::lexer::Lexer;
use crate::metadata::Attachments;

impl Body<'_, '_> {
    /// Reads the attachments of the statement that has just been read.
    #[inline]
    pub(super) fn attachments(&mut self) -> Result<()> {
        let found = Attachments::read(&mut self.lexer, &mut self.mir.func.warnings)?;
        if let (Some(at), Some(scopes)) = (found.debug, &mut self.scopes)
            && let Some(source) = scopes.location(at, &mut self.mir.func.debug)
            && let Some(location) = self.mir.location
        {
            self.mir.func.locations[location].source = Some(source);
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn debug_record(&mut self) -> Result<()> {
        self.lexer.advance(1);
        let (kind, mut inside) = (self.lexer.word(), self.lexer);
        self.lexer.skip_parentheses()?;
        if self.scopes.is_none() || kind == "dbg_value" || !inside.eat(b'(') {
            return Ok(());
        }
        let mut operands = SmallVec::<[usize; 8]>::new();
        while inside.has_item(operands.is_empty(), b')')? {
            operands.push(inside.at());
            while !matches!(inside.peek(), b',' | b')') {
                inside.skip_item()?;
            }
        }
        match (kind, &operands[..]) {
            ("dbg_declare", &[address, variable, expression, location]) => {
                self.declare(address, [variable, location], &[expression])
            }
            ("dbg_assign", &[_, variable, of_value, _, address, of_address, location]) => {
                self.declare(address, [variable, location], &[of_value, of_address])
            }
            _ => None,
        };
        Ok(())
    }

    fn declare(
        &mut self,
        address: usize,
        variable: [usize; 2],
        expressions: &[usize],
    ) -> Option<()> {
        let mut lexer = Lexer::new(self.lexer.text(), address);
        lexer.expect_word("ptr").ok()?;
        let (value, scopes) = (self.locals.defined(lexer.name(b'%').ok()?)?, self.scopes.as_mut()?);
        let is_indirect = scopes.is_indirect(expressions)?;
        let Value::Reg(address) = value else { return None };
        let (slot, is_indirect) = match self.mir.func.def_if(address, Opcode::FrameIndex) {
            Some(index) => (self.mir.func[index].imm.slot(), is_indirect),
            None if scopes.index.keeps_addresses
                && !is_indirect
                && self.mir.ty(address) == Type::P0 =>
            {
                let align = Align::natural(Type::P0);
                let slot = self.mir.func.slots.push(StackSlot { size: Type::P0.bytes(), align });
                let place = self.mir.frame_index(slot);
                self.mir.store(address, place, Mem::new(Type::P0, align));
                (slot, true)
            }
            _ => return None,
        };
        scopes.declare(
            variable,
            (slot, self.mir.func.slots[slot].align),
            is_indirect,
            &mut self.mir.func.debug,
        )
    }
}

//! The `!dbg` attachments and the debug records of a body.

use legato_mir::{Align, Mem, Opcode, Reg, StackSlot, Type};

use super::Lowering;
use crate::lower::debug::DebugInfo;
use crate::lower::debug::scopes::{Declaration, Scopes};
use crate::lower::metadata::{DebugLocation, Metadata, NodeId};

impl Lowering<'_> {
    /// What the methods below need; `None` if the function has no debug information.
    pub fn scopes<'d, M: Metadata>(&mut self, debug: &'d DebugInfo<M>) -> Option<Scopes<'d, M>> {
        self.scopes_of(debug, self.header.subprogram?)
    }

    /// The same where the `!dbg` node is in the body, and not in the header.
    pub fn scopes_of<'d, M: Metadata>(
        &mut self,
        debug: &'d DebugInfo<M>,
        subprogram: NodeId,
    ) -> Option<Scopes<'d, M>> {
        Scopes::new(debug, subprogram, &mut self.mir.func.debug)
    }

    /// Gives the current instruction its place in the source.
    #[inline]
    pub fn locate(&mut self, scopes: &mut Scopes<impl Metadata>, place: DebugLocation) {
        if let Some(source) = scopes.location(place, &mut self.mir.func.debug)
            && let Some(location) = self.mir.location
        {
            self.mir.func.locations[location].source = Some(source);
        }
    }

    /// Says that a variable is at `address`. `None` if a debugger cannot be told of it.
    pub fn declare_variable(
        &mut self,
        scopes: &mut Scopes<impl Metadata>,
        address: Reg,
        declaration: &Declaration,
    ) -> Option<()> {
        let mut is_indirect = scopes.is_indirect(declaration)?;
        let slot = match self.mir.func.def_if(address, Opcode::FrameIndex) {
            Some(frame_index) => self.mir.func[frame_index].imm.slot(),
            // Only slots are described, so the address is put into a new one.
            None if scopes.keeps_addresses()
                && !is_indirect
                && self.mir.ty(address) == Type::P0 =>
            {
                let align = Align::natural(Type::P0);
                let slot = self.mir.func.slots.push(StackSlot::new(Type::P0.bytes(), align));
                let place = self.mir.frame_index(slot);
                self.mir.store(address, place, Mem::new(Type::P0, align));
                is_indirect = true;
                slot
            }
            None => return None,
        };
        let func = &mut *self.mir.func;
        scopes.declare(declaration, slot, func.slots[slot].align, is_indirect, &mut func.debug)
    }
}

//! The `!dbg` attachments and the debug records of a body.

use legato_mir::debug::{self, Anchor, Area, Location, Piece, Spot, Variable};
use legato_mir::{
    Align, Block, Cursor, InputLocation, Mem, Opcode, Position, Reg, StackSlot, Symbol, Type,
};
use smallvec::SmallVec;

use super::Lowering;
use crate::lower::debug::DebugInfo;
use crate::lower::debug::assignments::Store;
use crate::lower::debug::expression::{Expression, Term};
use crate::lower::debug::scopes::Scopes;
use crate::lower::metadata::{DebugLocation, Metadata, NodeId};

/// An operand of a debug record. Reading one adds no instruction.
#[derive(Clone, Copy)]
pub enum DebugOperand {
    Reg(Reg),
    /// The bits of a scalar.
    Literal(Type, u128),
    Global(Symbol),
    Unknown,
}

impl DebugOperand {
    pub fn literal(ty: Type, words: &[u64]) -> DebugOperand {
        let word = |index| u128::from(words.get(index).copied().unwrap_or(0));
        let is_small = !ty.is_vector() && ty.bits() <= u128::BITS;
        if is_small {
            DebugOperand::Literal(ty, word(1) << u64::BITS | word(0))
        } else {
            DebugOperand::Unknown
        }
    }
}

pub type DebugOperands = SmallVec<[DebugOperand; 2]>;

pub enum RecordKind {
    Value,
    Declare,
    Assign { id: NodeId, address: DebugOperand, expression: Expression },
}

/// A `#dbg_value`, a `#dbg_declare` or a `#dbg_assign`.
pub struct DebugRecord {
    pub kind: RecordKind,
    pub operands: DebugOperands,
    pub variable: NodeId,
    pub expression: Expression,
    /// The location of the call that the variable's routine was inlined at.
    pub inlined_at: Option<NodeId>,
}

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
            // The line of a phi may be that of any store to its variable.
            let is_phi = self.last_opcode() == Some(Opcode::Phi);
            let source = if is_phi { source.without_line() } else { source };
            self.mir.func.locations[location].source = Some(source);
        }
    }

    /// Keeps the next instruction from inheriting the line of the one before it in the input.
    pub(super) fn forget_line(&mut self) {
        let locations = &mut self.mir.func.locations;
        let latest = locations.last().and_then(|latest| latest.source);
        let source = latest.map(Location::without_line);
        locations.push(InputLocation { position: Position::NONE, source });
    }

    /// Notes the `!DIAssignID` of the instruction that has just been lowered.
    pub fn identify_store(&mut self, scopes: &mut Scopes<impl Metadata>, id: NodeId) {
        let block = self.current_block();
        let is_alloca = self.last_opcode() == Some(Opcode::FrameIndex);
        let func = &*self.mir.func;
        scopes
            .assignments
            .add_store(id, Store { block, after: Anchor::end(func, block), is_alloca });
    }

    pub fn debug_record(&mut self, scopes: &mut Scopes<impl Metadata>, record: DebugRecord) {
        let DebugRecord { kind, operands, variable, expression, inlined_at } = record;
        let Some(variable) = scopes.variable(variable, inlined_at, &mut self.mir.func.debug) else {
            return;
        };
        let block = self.current_block();
        match kind {
            RecordKind::Declare => {
                let address = operands.first().copied().unwrap_or(DebugOperand::Unknown);
                self.declare(scopes, variable, address, &expression);
            }
            RecordKind::Assign { id, address, expression: of_address }
                if !matches!(address, DebugOperand::Unknown) =>
            {
                if scopes.assignments.is_alloca(id) {
                    self.declare(
                        scopes,
                        variable,
                        address,
                        &expression.with_operations_of(of_address),
                    );
                } else {
                    scopes.assignments.add_assignment(
                        self.mir.func,
                        block,
                        variable,
                        expression.bytes,
                        id,
                    );
                }
            }
            RecordKind::Value | RecordKind::Assign { .. } => {
                let terms: Option<SmallVec<[Term; 2]>> =
                    operands.iter().map(|&it| self.term(it)).collect();
                let func = &mut *self.mir.func;
                let value =
                    terms.and_then(|terms| expression.value(&mut func.debug.values, &terms));
                scopes.assignments.add_value(
                    Anchor::end(func, block),
                    variable,
                    expression.bytes,
                    value,
                );
            }
        }
    }

    /// Comes after all blocks are complete.
    pub fn finish_variables(&mut self, scopes: Scopes<impl Metadata>) {
        scopes.assignments.finish(self.mir.func);
    }

    /// Says that `variable` lies in memory.
    fn declare(
        &mut self,
        scopes: &mut Scopes<impl Metadata>,
        variable: Variable,
        address: DebugOperand,
        expression: &Expression,
    ) {
        let mut is_fixed = true;
        let term = match address {
            DebugOperand::Reg(reg) if self.mir.ty(reg) == Type::P0 => {
                let value = match Spot::of(self.mir.func, reg) {
                    Spot { area: Area::Slot(slot), offset: Some(offset) } => {
                        let values = &mut self.mir.func.debug.values;
                        let start = values.add(debug::Value::Slot(slot));
                        values.offset(start, offset.into())
                    }
                    _ if scopes.keeps_addresses() => self.keep_address(reg),
                    _ => {
                        is_fixed = false;
                        self.mir.func.debug.values.register(reg)
                    }
                };
                Some(Term { value, ty: Some(Type::P0) })
            }
            DebugOperand::Global(_) => self.term(address),
            _ => None,
        };
        let at = Anchor::end(self.mir.func, self.current_block());
        let bytes = expression.bytes.clone();
        match term.and_then(|term| expression.memory(&mut self.mir.func.debug.values, term)) {
            Some(value) if is_fixed => scopes.assignments.add_home(variable, bytes, value),
            Some(value) => {
                scopes.assignments.add_value(at, variable, bytes, Some((value, Piece::END)))
            }
            None => {}
        }
    }

    /// Puts `address` into a new slot, where it outlasts its last use.
    fn keep_address(&mut self, address: Reg) -> debug::ValueId {
        let align = Align::natural(Type::P0);
        let slot = self.mir.func.slots.push(StackSlot::new(Type::P0.bytes(), align));
        let place = self.mir.frame_index(slot);
        self.mir.store(address, place, Mem::new(Type::P0, align));
        let values = &mut self.mir.func.debug.values;
        let place = values.add(debug::Value::Slot(slot));
        values.add(debug::Value::Load(place))
    }

    #[inline]
    fn term(&mut self, operand: DebugOperand) -> Option<Term> {
        let func = &mut *self.mir.func;
        let (value, ty) = match operand {
            DebugOperand::Reg(reg) => (func.debug.values.register(reg), func.ty(reg)),
            DebugOperand::Literal(ty, bits) => {
                let bits = bits & u128::MAX >> (u128::BITS - ty.bits());
                let words = [bits as u64, (bits >> u64::BITS) as u64];
                let count = ty.bits().div_ceil(u64::BITS) as usize;
                (func.debug.values.constant(words.into_iter().take(count))?, ty)
            }
            DebugOperand::Global(symbol) => {
                (func.debug.values.add(debug::Value::Symbol(symbol)), Type::P0)
            }
            DebugOperand::Unknown => return None,
        };
        Some(Term { value, ty: Some(ty) })
    }

    #[inline]
    fn last_opcode(&self) -> Option<Opcode> {
        Some(self.mir.func[self.mir.func.last_inst(self.current_block())?].opcode)
    }

    /// One instruction of LLVM may have become several blocks.
    fn current_block(&self) -> Block {
        match self.mir.cursor {
            Cursor::End(block) => block,
            Cursor::Before(_) => self.block,
        }
    }
}

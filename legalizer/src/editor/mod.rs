//! What legalization adds to MIR's editor: the target's rules, and values cut into pieces.

mod pieces;

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::panic::Location;

use legato_mir::machine::RegisterTypes;
use legato_mir::{Align, Cursor, Function, Inst, IntPredicate, Opcode, Reg, StackSlot, Type};

use crate::types::{I32, I64};
use crate::{Action, Rules, alignment};

/// A [`legato_mir::Editor`] that knows the target's rules.
///
/// What it builds may have any type: it is legalized in its turn.
pub struct Editor<'a> {
    base: legato_mir::Editor<'a>,
    pub(crate) rules: &'a Rules,
    built_at: Cell<Option<&'static Location<'static>>>,
}

impl<'a> Deref for Editor<'a> {
    type Target = legato_mir::Editor<'a>;

    fn deref(&self) -> &Self::Target {
        &self.base
    }
}

impl DerefMut for Editor<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.base
    }
}

impl<'a> Editor<'a> {
    pub(crate) fn new(func: &'a mut Function, rules: &'a Rules, replaced: Inst) -> Self {
        Editor { base: legato_mir::Editor::new(func, replaced), rules, built_at: Cell::new(None) }
    }

    /// A place in the code that builds the replacement: where it reads the operands, or else
    /// where it finishes. The prover points there if the replacement is wrong.
    pub(crate) fn built_at(&self) -> Option<&'static Location<'static>> {
        self.built_at.get()
    }

    /// As [`legato_mir::Editor::operands`].
    #[inline]
    #[track_caller]
    pub fn operands<const N: usize>(&self) -> [Reg; N] {
        self.built_at.set(self.built_at().or(Some(Location::caller())));
        self.base.operands()
    }

    /// As [`legato_mir::Editor::finish`].
    #[inline]
    #[track_caller]
    pub fn finish(&mut self, values: &[Reg]) {
        self.built_at.set(self.built_at().or(Some(Location::caller())));
        self.base.finish(values);
    }

    /// The types that the machine's registers hold.
    #[inline]
    pub fn registers(&self) -> &'a RegisterTypes {
        &self.rules.registers
    }

    /// Whether `opcode` is legal at `ty`. A lowering to a legal opcode cannot lead to a cycle.
    pub fn is_native(&self, opcode: Opcode, ty: Type) -> bool {
        self.is_native_for(opcode, [ty, ty])
    }

    /// The same for an opcode whose two types differ.
    pub fn is_native_for(&self, opcode: Opcode, types: [Type; 2]) -> bool {
        matches!(self.rules.action(opcode, types), Some(Action::Legal))
    }

    /// The value of `value`, if it is a constant or a splat of one that fits in a `u64`.
    pub fn known(&self, value: Reg) -> Option<u64> {
        let scalar = self.func.splat(self.func.through_copies(value))?;
        self.func.unsigned_constant(self.func.through_copies(scalar))
    }

    /// The address of a new stack slot of `size` bytes, with its natural alignment.
    pub fn temporary(&mut self, size: u32) -> Reg {
        let aligned_bytes = size.clamp(1, Align::STACK.bytes() as u32);
        let align = Align::natural(Type::int(8 * aligned_bytes));
        let slot = self.func.slots.push(StackSlot::new(size, align));
        self.frame_index(slot)
    }

    /// The address of new memory on the stack, which may need more alignment than the stack has.
    pub fn aligned_temporary(&mut self, size: u32, align: Align) -> Reg {
        let size = size + alignment::slack(align.max(Align::STACK)) as u32;
        let slot = self.func.slots.push(StackSlot::new(size, Align::STACK));
        let start = self.frame_index(slot);
        if align > Align::STACK { alignment::round_up(self, start, align) } else { start }
    }

    /// The address of element `index`, an `i64`, in an array of elements of `size` bytes.
    pub fn element_address(&mut self, array: Reg, index: Reg, size: u32) -> Reg {
        let offset = if size.is_power_of_two() {
            self.shift(Opcode::Shl, index, size.ilog2())
        } else {
            self.op_constant(Opcode::Mul, index, size.into())
        };
        debug_assert_eq!(self.ty(offset), I64);
        self.ptr_add(array, offset)
    }

    /// Builds a loop that runs `trip_count` times, which is an `i32` and at least one.
    ///
    /// `body` builds one iteration: it takes the loop-carried values, which start as `initial`, and
    /// gives their next ones. The result is what the last iteration gives.
    pub fn counted_loop<const N: usize>(
        &mut self,
        trip_count: Reg,
        initial: [Reg; N],
        body: impl FnOnce(&mut Self, [Reg; N]) -> [Reg; N],
    ) -> [Reg; N] {
        let [preheader, block, exit] = self.open_loop();
        let counter = self.func.add_reg(I32);
        let current = initial.map(|value| self.add_reg_like(value));
        let next = body(self, current);
        let next_counter = self.op_constant(Opcode::Sub, counter, 1);
        let continues = self.icmp_constant(IntPredicate::Ne, next_counter, 0);
        self.br_cond(continues, block, exit);

        self.cursor = self.func.start_of(block);
        let predecessors = [preheader, block];
        for index in 0..N {
            let incoming = [initial[index], next[index]];
            self.with_blocks(Opcode::Phi, &[current[index]], &incoming, &predecessors);
        }
        self.with_blocks(Opcode::Phi, &[counter], &[trip_count, next_counter], &predecessors);
        self.cursor = Cursor::Before(self.replaced());
        next
    }

    /// A new register of the same type as `value`.
    fn add_reg_like(&mut self, value: Reg) -> Reg {
        let ty = self.ty(value);
        self.func.add_reg(ty)
    }
}

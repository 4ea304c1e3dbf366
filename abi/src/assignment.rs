//! Where arguments and results lie, and the steps that conventions place them with.

use legato_mir::machine::{Bank, Register, RegisterSet, RegisterTypes};
use legato_mir::{Align, Param, Type};
use smallvec::SmallVec;

use crate::PerBank;

/// Each argument on the stack takes a whole number of these.
pub(crate) const WORD_BYTES: u32 = RegisterTypes::WORD_BITS / u8::BITS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Register(Register),
    /// An offset into the arguments on the stack.
    Stack(u32),
    /// A float in `register`, whose bits the integer register `mirror` holds too. The caller may
    /// use the word of the stack at `home` to move them there.
    Mirrored {
        register: Register,
        mirror: Register,
        home: u32,
    },
    /// A float whose bits lie in an integer register.
    Bits(Register),
    /// See [`crate::FloatStack`].
    FloatStack,
}

/// The locations of a list of values.
#[derive(Default)]
pub struct Assignment {
    pub locations: SmallVec<[Location; 8]>,
    /// How far into each list of registers the values reach.
    pub registers: PerBank<u32>,
    pub stack_bytes: u32,
    /// The most that a value on the stack is aligned to.
    pub stack_align: Align,
}

impl Assignment {
    /// The registers that hold the values.
    #[inline]
    pub fn register_set(&self) -> RegisterSet {
        let mut set = RegisterSet::EMPTY;
        for &location in &self.locations {
            match location {
                Location::Register(register) | Location::Bits(register) => set = set.with(register),
                Location::Mirrored { register, mirror, .. } => {
                    set = set.with(register).with(mirror);
                }
                Location::Stack(_) | Location::FloatStack => {}
            }
        }
        set
    }

    /// Whether `group` is all of one bank, which has registers left for it in `lists`.
    #[inline]
    pub(crate) fn has_room(&self, lists: &PerBank<&[Register]>, group: &[Param]) -> bool {
        let bank = Bank::of(group[0].ty);
        self.registers[bank] as usize + group.len() <= lists[bank].len()
            && group[1..].iter().all(|member| Bank::of(member.ty) == bank)
    }

    /// Gives the next value the next register of `bank`.
    #[inline]
    pub(crate) fn take_register(&mut self, lists: &PerBank<&[Register]>, bank: Bank) {
        let register = lists[bank][self.registers[bank] as usize];
        self.locations.push(Location::Register(register));
        self.registers[bank] += 1;
    }

    /// Lays the next values, of these sizes, side by side on the stack.
    pub(crate) fn take_stack(&mut self, sizes: impl IntoIterator<Item = u32>, align: Align) {
        self.pack_on_stack(sizes, align);
        self.end_word();
    }

    /// The same, but the next value may start right after them.
    pub(crate) fn pack_on_stack(&mut self, sizes: impl IntoIterator<Item = u32>, align: Align) {
        self.stack_align = self.stack_align.max(align);
        self.stack_bytes = align.round_up(self.stack_bytes.into()) as u32;
        for size in sizes {
            self.locations.push(Location::Stack(self.stack_bytes));
            self.stack_bytes += size;
        }
    }

    /// Pads the arguments on the stack to whole words.
    pub(crate) fn end_word(&mut self) {
        self.stack_bytes = self.stack_bytes.next_multiple_of(WORD_BYTES);
    }

    pub(crate) fn take_stack_for(&mut self, group: &[Param], align: Align) {
        self.take_stack(group.iter().map(|member| member.ty.bytes().next_power_of_two()), align);
    }
}

/// The usual alignment on the stack of the value or the group that starts with `first`.
#[inline]
pub(crate) fn stack_align(first: Param) -> Align {
    first.abi.align.max(part_align(first.ty))
}

/// The alignment in memory of a part. That of a vector is its size.
#[inline]
pub fn part_align(ty: Type) -> Align {
    if !ty.is_vector() {
        return Align::natural(ty);
    }
    Align::new(ty.bytes().next_power_of_two().into()).expect("it is a power of two")
}

/// Gives `part` the first of `candidates` that is not yet `taken`, or else a place on the stack.
pub(crate) fn take_first_free(
    assignment: &mut Assignment,
    taken: &mut RegisterSet,
    candidates: &[Register],
    part: Param,
) {
    match candidates.iter().find(|&&register| !taken.contains(register)) {
        Some(&register) => {
            *taken = taken.with(register);
            assignment.locations.push(Location::Register(register));
        }
        None => assignment.take_stack_for(&[part], stack_align(part)),
    }
}

/// Whether `part` is, or stands for, an integer of less than 32 bits.
pub(crate) fn is_narrow(part: Param) -> bool {
    part.abi.promoted || part.ty.bits() < u32::BITS
}

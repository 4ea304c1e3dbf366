//! Stack frames, and addresses that may point into them before they are laid out.
//!
//! ```text
//! incoming arguments
//! ---- top: the stack pointer before the call, a multiple of 16
//! return address, frame pointer, saved registers
//! the stack protector and the slots that could overrun it
//! large slots, small slots, spills
//! dynamic allocations
//! outgoing arguments
//! ---- stack pointer
//! ```
//!
//! Where outgoing arguments need more alignment, or callers cannot be trusted to give any, the stack
//! pointer is rounded down each time that it is lowered.

use legato_mir::{Align, Attributes, Function, IdVec, Slot};

use crate::{Register, RegisterSet, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Register(Register),
    Slot(Slot),
    /// The arguments that the caller left on the stack.
    Incoming,
    /// Where the arguments of calls go.
    Outgoing,
    /// The end of the outgoing arguments: the latest dynamic allocation.
    Dynamic,
    Spills,
    /// The stack protector's word.
    Protector,
    /// The bytes that [`crate::Selector::scratch`] reserves.
    Scratch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub base: Base,
    pub offset: i32,
}

impl Address {
    #[inline]
    pub const fn plus(self, bytes: i32) -> Address {
        Address { offset: self.offset + bytes, ..self }
    }
}

impl From<Base> for Address {
    #[inline]
    fn from(base: Base) -> Self {
        Address { base, offset: 0 }
    }
}

impl From<Register> for Address {
    #[inline]
    fn from(register: Register) -> Self {
        Base::Register(register).into()
    }
}

/// Slots up to this size lie near the stack pointer, where their offsets are short.
const SMALL_SLOT: u32 = 16;
/// The saved frame pointer and the return address, which lie above the frame pointer.
const FRAME_RECORD: i32 = 16;
const WORD: u32 = 8;

#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// From the top to the stack pointer after the prologue. It is a multiple of 16, unless the
    /// function neither calls nor has anything below its saved registers.
    pub size: u32,
    /// The registers that the function must restore if it writes them.
    pub callee_saved: RegisterSet,
    /// The preserved registers that the function writes, without a frame pointer in use.
    pub saved: RegisterSet,
    pub has_pointer: bool,
    pub has_calls: bool,
    /// Whether the body moves the stack pointer. Such a frame is dynamic.
    pub(crate) has_allocations: bool,
    /// What the stack pointer is rounded down to, if it is. Such a frame is dynamic.
    pub align: Option<Align>,
    /// If the top may be misaligned, the register that the prologue sets to the stack pointer, and
    /// that slots are found from. It is the stack pointer itself if that moves no more.
    pub base: Option<Register>,
    /// The function's own.
    pub attributes: Attributes,
    /// What is never allocated.
    pub reserved: RegisterSet,
    /// The volatile registers that are saved all the same.
    pub(crate) promised: RegisterSet,
    /// The slots that lie below the stack protector, if there is one.
    pub(crate) exposed: Option<Vec<Slot>>,
    protector: u32,
    pub(crate) outgoing: u32,
    pub(crate) scratch: u32,
    slots: IdVec<Slot, u32>,
}

impl Frame {
    pub(crate) fn reset(&mut self) {
        *self = Frame { slots: std::mem::take(&mut self.slots), ..Frame::default() };
    }

    /// Whether the stack pointer's distance from the top is unknown. Such a frame has a pointer.
    #[inline]
    pub fn is_dynamic(&self) -> bool {
        self.has_allocations || self.align.is_some()
    }

    pub(crate) fn align_to(&mut self, align: Align) {
        self.has_pointer = true;
        self.align = self.align.max(Some(align));
    }

    pub fn has_protector(&self) -> bool {
        self.exposed.is_some()
    }

    pub(crate) fn lay_out<T: Target>(
        &mut self,
        func: &Function,
        written: RegisterSet,
        spills: u32,
    ) {
        self.saved = written - self.reserved;
        if let Some(base) = self.base {
            self.saved = self.saved.with(base);
        }
        self.saved = (self.saved & self.callee_saved) | self.promised;
        self.outgoing = Align::STACK.round_up(self.outgoing.into()) as u32;
        self.scratch = Align::STACK.round_up(self.scratch.into()) as u32;
        let mut end = u64::from(self.outgoing + self.scratch + spills);
        self.slots.reset(func.slots.len(), 0);
        let mut place = |slot: Slot| {
            let start = func.slots[slot].align.round_up(end);
            self.slots[slot] = start as u32;
            end = start + u64::from(func.slots[slot].size);
        };
        let exposed = self.exposed.as_deref().unwrap_or_default();
        let mut is_exposed =
            IdVec::filled(if exposed.is_empty() { 0 } else { func.slots.len() }, false);
        for &slot in exposed {
            is_exposed[slot] = true;
        }
        for small in [true, false] {
            for (slot, data) in func.slots.enumerate() {
                if (data.size <= SMALL_SLOT) == small && (exposed.is_empty() || !is_exposed[slot]) {
                    place(slot);
                }
            }
        }
        exposed.iter().copied().for_each(place);
        if self.has_protector() {
            self.protector = end.next_multiple_of(WORD.into()) as u32;
            end = u64::from(self.protector + WORD);
        }
        let size = end + u64::from(T::saved_bytes(self));
        let needs_alignment = end > 0 || self.has_calls || self.is_dynamic();
        self.size = if needs_alignment { Align::STACK.round_up(size) } else { size } as u32;
    }

    /// Where a debugger finds `slot`, unless it is empty or its distance from the top varies.
    pub(crate) fn offset_from_top(&self, func: &Function, slot: Slot) -> Option<i32> {
        let is_fixed = func.slots[slot].size > 0 && self.base.is_none();
        is_fixed.then(|| self.slots[slot] as i32 - self.size as i32)
    }

    /// The register and the offset that `address` stands for.
    #[inline]
    pub(crate) fn locate<T: Target>(&self, address: Address) -> (Register, i32) {
        let stack_pointer = T::REGISTERS.stack_pointer;
        let above_bottom = match address.base {
            Base::Register(register) => return (register, address.offset),
            Base::Outgoing => return (stack_pointer, address.offset),
            Base::Dynamic => return (stack_pointer, address.offset + self.outgoing as i32),
            Base::Scratch => self.outgoing,
            Base::Spills => self.outgoing + self.scratch,
            Base::Protector => self.protector,
            Base::Slot(slot) => self.slots[slot],
            Base::Incoming => self.size,
        };
        let offset = above_bottom as i32 + address.offset;
        match self.base {
            _ if !self.is_dynamic() => (stack_pointer, offset),
            Some(base) if address.base != Base::Incoming => (base, offset),
            _ => (T::REGISTERS.frame_pointer, offset - self.size as i32 + FRAME_RECORD),
        }
    }
}

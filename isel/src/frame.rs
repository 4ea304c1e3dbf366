//! Stack frames, and addresses that may point into them before they are laid out.
//!
//! ```text
//! incoming arguments
//! ---- top: the stack pointer before the call, a multiple of 16
//! room for the arguments of tail calls that have more than this function, or for unnamed ones
//! return address, frame pointer, saved registers
//! the stack protector and the slots that could overrun it
//! large slots, small slots, vector registers that are saved whole, spills
//! dynamic allocations
//! outgoing arguments
//! ---- stack pointer
//! ```
//!
//! Where outgoing arguments or spills need more alignment, or callers cannot be trusted to give any,
//! the stack pointer is rounded down each time that it is lowered.

use legato_abi::{Assignment, Platform};
use legato_mir::{Align, Attribute, Attributes, Callee, Function, IdVec, Slot, Symbol, Type};
use legato_regalloc::Allocation;

use crate::{Bank, Register, RegisterSet, Target, function_attributes};

/// What an [`Address`] counts from: a register, or a part of the frame.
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
    /// The register allocator's spill slots.
    Spills,
    /// The stack protector's word.
    Protector,
    /// The bytes that [`crate::Selector::scratch`] reserves.
    Scratch,
}

/// An offset in bytes from a base.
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

/// How a function is left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Exit {
    /// Where it jumps to, if it does not return. An indirect callee's address is in the register
    /// that the function's own convention has for that.
    pub callee: Option<Callee>,
    /// How far above the frame's top the next code finds its own: the stack pointer after a return,
    /// or the arguments of the callee. It is negative if those are more than this function's.
    pub popped: i32,
}

/// Where the prologue reads the lowest address that the frame may have.
#[derive(Clone, Copy, Debug)]
pub enum LimitPlace {
    /// So many bytes past the address that a physical register holds on entry.
    Register(Register, i32),
    Global(Symbol, i32),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct StackLimit {
    pub place: LimitPlace,
    /// That of the trap.
    pub code: u16,
}

/// Slots up to this size lie near the stack pointer, where their offsets are short.
const SMALL_SLOT: u32 = 16;
const WORD: u32 = 8;

/// A function's stack frame. Selection records what it needs, and it is laid out after register
/// allocation, when the spills and the saved registers are known.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// From the top to the stack pointer after the prologue. It is a multiple of 16, unless the
    /// function neither calls nor has anything below its saved registers.
    pub size: u32,
    /// The registers that the function must restore if it writes them.
    pub callee_saved: RegisterSet,
    /// The preserved registers that the function writes, without a frame pointer in use.
    pub saved: RegisterSet,
    /// The vector registers of which more is preserved than C does. See [`Frame::whole_saves`].
    saved_whole: RegisterSet,
    /// How many bytes of each, and where among the spills the first lies.
    whole_bytes: u32,
    whole_offset: u32,
    /// How many bytes of its arguments the function removes from the stack when it returns.
    pub(crate) popped: u32,
    /// Free bytes at the top, for tail calls that have more arguments than this function, or for unnamed
    /// arguments. Where the return address lies on the stack, the prologue copies it to below these.
    pub top_padding: u32,
    /// How far below those the frame pointer points.
    record_depth: i32,
    /// Whether the prologue sets up a frame pointer.
    pub has_pointer: bool,
    pub has_calls: bool,
    /// Whether the body moves the stack pointer. Such a frame is dynamic.
    pub(crate) has_allocations: bool,
    /// What the stack pointer is rounded down to, if it is. Such a frame is dynamic.
    pub align: Option<Align>,
    /// If the top may be misaligned, the register that the prologue sets to the stack pointer, and
    /// that slots are found from. It is the stack pointer itself if that moves no more.
    pub base: Option<Register>,
    /// Whether the prologue has to come first, which rules out shrink-wrapping.
    pub(crate) is_built_at_entry: bool,
    /// The function's attributes.
    pub attributes: Attributes,
    /// The registers that the function's attributes keep from the allocator.
    pub reserved: RegisterSet,
    /// The volatile registers that are saved all the same.
    pub(crate) always_saved: RegisterSet,
    pub(crate) limit: Option<StackLimit>,
    /// The slots that lie below the stack protector, if there is one.
    pub(crate) exposed: Option<Vec<Slot>>,
    /// The offset of the stack protector from the bottom of the frame.
    protector: u32,
    /// The size of the outgoing arguments.
    pub(crate) outgoing: u32,
    /// The size of [`Base::Scratch`].
    pub(crate) scratch: u32,
    /// The offset of each slot from the bottom of the frame.
    slots: IdVec<Slot, u32>,
}

impl Frame {
    /// Starts the frame of `func`, and keeps the memory of the last one.
    pub(crate) fn reset(&mut self, func: &Function, platform: &Platform) {
        let convention = platform.convention(func.signature.conv);
        let result_types = func.signature.results.iter().map(|result| result.ty);
        let results = convention.assign_results(result_types);
        let mut attributes = func.attributes;
        if !platform.system.has_red_zone() {
            attributes.insert(Attribute::NoRedZone);
        }
        *self = Frame {
            callee_saved: convention.preserved_beside(&results),
            attributes,
            is_built_at_entry: platform.system.needs_prologue_at_entry(),
            record_depth: platform.frame_pointer_depth,
            reserved: function_attributes::reserved_registers(func, platform),
            slots: std::mem::take(&mut self.slots),
            ..Frame::default()
        };
    }

    /// What the blocks have that run before the prologue of a shrink-wrapped function.
    pub(crate) fn unbuilt<T: Target>(&self) -> Frame {
        let Frame { callee_saved, popped, attributes, reserved, .. } = *self;
        let mut frame = Frame { callee_saved, popped, attributes, reserved, ..Frame::default() };
        frame.size = T::saved_bytes(&frame);
        frame
    }

    /// The registers that the function may write without saving them.
    #[inline]
    pub(crate) fn volatile<T: Target>(&self) -> RegisterSet {
        T::REGISTERS.allocatable - self.callee_saved
    }

    /// How far below the top the frame pointer points.
    #[inline]
    pub fn pointer_depth(&self) -> i32 {
        self.top_padding as i32 + self.record_depth
    }

    /// The vector registers that the prologue stores once the frame stands, and that each epilogue
    /// loads first. Each comes with a type of the size to save, and its place.
    #[inline]
    pub fn whole_saves(&self) -> impl Iterator<Item = (Register, Type, Address)> + use<> {
        let bytes = self.whole_bytes;
        let first = Address { base: Base::Spills, offset: self.whole_offset as i32 };
        self.saved_whole.iter().zip(0..).map(move |(register, index)| {
            (register, Type::I64.vector(bytes / WORD), first.plus(index * bytes as i32))
        })
    }

    /// Makes room for the arguments of a call whose callee removes `popped` bytes.
    #[inline]
    pub(crate) fn make_room_for(&mut self, arguments: &Assignment, popped: u32) {
        self.outgoing = self.outgoing.max(arguments.stack_bytes).max(popped);
        if arguments.stack_align > Align::STACK {
            self.align_to(arguments.stack_align);
        }
    }

    /// Whether the stack pointer's distance from the top is unknown. Such a frame has a pointer.
    #[inline]
    pub fn is_dynamic(&self) -> bool {
        self.has_allocations || self.align.is_some()
    }

    /// Has the stack pointer rounded down to at least `align`.
    pub(crate) fn align_to(&mut self, align: Align) {
        self.has_pointer = true;
        self.align = self.align.max(Some(align));
    }

    pub fn has_protector(&self) -> bool {
        self.exposed.is_some()
    }

    /// Chooses the saved registers, and gives each part of the frame its offset, from the bottom up.
    pub(crate) fn lay_out<T: Target>(
        &mut self,
        func: &Function,
        platform: &Platform,
        allocation: &Allocation,
    ) {
        self.choose_saved_registers(func, platform, allocation);
        let mut spills = allocation.spill_bytes;
        if !self.saved_whole.is_empty() {
            self.whole_offset = Align::STACK.round_up(spills.into()) as u32;
            spills = self.whole_offset + self.saved_whole.len() * self.whole_bytes;
        }
        self.outgoing = Align::STACK.round_up(self.outgoing.into()) as u32;
        let spill_align =
            self.align.unwrap_or(Align::STACK).min(allocation.spill_align.max(Align::STACK));
        let spills_start = spill_align.round_up((self.outgoing + self.scratch).into());
        self.scratch = spills_start as u32 - self.outgoing;
        let mut end = self.place_slots(func, u64::from(self.outgoing + self.scratch + spills));
        if self.has_protector() {
            self.protector = end.next_multiple_of(WORD.into()) as u32;
            end = u64::from(self.protector + WORD);
        }
        let mut size = end + u64::from(T::saved_bytes(self));
        let is_described_aligned = self.has_pointer && platform.system.needs_aligned_frames();
        if end > 0 || self.has_calls || self.is_dynamic() || is_described_aligned {
            size = Align::STACK.round_up(size);
        }
        self.size = size as u32;
    }

    /// Finds the registers that the function writes and that its convention has it preserve.
    fn choose_saved_registers(
        &mut self,
        func: &Function,
        platform: &Platform,
        allocation: &Allocation,
    ) {
        let convention = platform.convention(func.signature.conv);
        let mut written = allocation.written - self.reserved;
        if let Some(base) = self.base {
            written = written.with(base);
        }
        if self.has_protector() {
            written = written.with(convention.scratch);
        }
        // Code that may not touch vector registers cannot save what its callees destroy of them.
        let has_vectors = !self.attributes.has(Attribute::NoVectorRegisters);
        if !has_vectors {
            written = written.in_bank(Bank::Integer);
        }
        self.saved = (written & self.callee_saved) | self.always_saved;
        if has_vectors && convention.preserved_vector_bytes > platform.c.preserved_vector_bytes {
            let changed = written | allocation.truncated;
            self.saved_whole = (changed & self.callee_saved).in_bank(Bank::Vector);
            self.whole_bytes = convention.preserved_vector_bytes;
            // What C preserves of them is also saved in the usual way, where an unwinder finds it.
            self.saved = self.saved - (self.saved_whole - platform.c.preserved);
        }
    }

    /// Lays the slots out from `start` up, and gives their end.
    fn place_slots(&mut self, func: &Function, start: u64) -> u64 {
        const UNPLACED: u32 = u32::MAX;
        let exposed = self.exposed.as_deref().unwrap_or_default();
        self.slots.reset(func.slots.len(), UNPLACED);
        // The exposed ones go last, so the two rounds before must pass over them.
        for &slot in exposed {
            self.slots[slot] = 0;
        }
        let mut end = start;
        let mut place = |slot: Slot| {
            let offset = func.slots[slot].align.round_up(end);
            end = offset + u64::from(func.slots[slot].size);
            offset as u32
        };
        for largest in [SMALL_SLOT, u32::MAX] {
            for (slot, data) in func.slots.enumerate() {
                if data.size <= largest && self.slots[slot] == UNPLACED {
                    self.slots[slot] = place(slot);
                }
            }
        }
        for &slot in exposed {
            self.slots[slot] = place(slot);
        }
        end
    }

    /// How far below its value on entry the stack pointer may be after the prologue, at most.
    pub(crate) fn reach(&self) -> i32 {
        (self.size + self.align.map_or(0, |align| align.bytes() as u32)) as i32
    }

    /// The distance from the frame pointer to each word of `roots`, in ascending order.
    pub(crate) fn root_offsets(&self, func: &Function, roots: &[Slot]) -> Box<[i32]> {
        let mut offsets = Vec::new();
        for &root in roots {
            let start = self.slots[root] as i32 - self.size as i32 + self.pointer_depth();
            let end = start + func.slots[root].size as i32;
            offsets.extend((start..end).step_by(WORD as usize));
        }
        offsets.sort_unstable();
        offsets.into()
    }

    /// The distance of `address` from the top of the frame, unless that varies.
    pub(crate) fn offset_from_top(&self, address: Address) -> Option<i32> {
        let above_bottom = match address.base {
            Base::Incoming => self.size,
            _ if self.base.is_some() => return None,
            Base::Slot(slot) => self.slots[slot],
            part => self.start_of(part),
        };
        Some(above_bottom as i32 - self.size as i32 + address.offset)
    }

    /// At least the registers that the epilogue writes.
    pub(crate) fn changed_by_epilogue<T: Target>(&self, exit: Exit) -> RegisterSet {
        let clears =
            [Attribute::ZeroIntegers, Attribute::ZeroVectors].map(|it| self.attributes.has(it));
        let restored = (self.saved | self.saved_whole)
            .with(T::REGISTERS.stack_pointer)
            .with(T::REGISTERS.frame_pointer);
        // It may release even one word by popping that into a spare register.
        let has_more_than_return_address = self.size > Type::P0.bytes();
        if clears.contains(&true)
            || has_more_than_return_address
            || exit.callee.is_some()
            || exit.popped != 0
            || self.top_padding > 0
        {
            restored | T::REGISTERS.allocatable
        } else {
            restored
        }
    }

    /// How far above the bottom a part of the frame starts.
    #[inline(never)]
    fn start_of(&self, part: Base) -> u32 {
        match part {
            Base::Scratch => self.outgoing,
            Base::Spills => self.outgoing + self.scratch,
            Base::Protector => self.protector,
            Base::Incoming => self.size,
            _ => unreachable!("`locate` deals with the others"),
        }
    }

    /// The register and the offset that `address` stands for.
    #[inline]
    pub(crate) fn locate<T: Target>(&self, address: Address) -> (Register, i32) {
        let stack_pointer = T::REGISTERS.stack_pointer;
        let above_bottom = match address.base {
            Base::Register(register) => return (register, address.offset),
            Base::Slot(slot) => self.slots[slot],
            Base::Outgoing | Base::Dynamic => {
                let start = if address.base == Base::Dynamic { self.outgoing } else { 0 };
                return (stack_pointer, address.offset + start as i32);
            }
            base => self.start_of(base),
        };
        let offset = above_bottom as i32 + address.offset;
        if !self.is_dynamic() {
            return (stack_pointer, offset);
        }
        if let Some(base) = self.base
            && address.base != Base::Incoming
        {
            return (base, offset);
        }
        (T::REGISTERS.frame_pointer, offset - self.size as i32 + self.pointer_depth())
    }
}

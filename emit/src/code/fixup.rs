//! Fields of code and data that can be filled in only when addresses are known.
//!
//! A [`Fixup`] says what a field looks like and which address goes into it, in terms of no object
//! format. An object writer turns it into one of its relocations, and the JIT fills it in itself.

/// The shape of a field, and what of an address it holds.
///
/// A distance counts from the field's first byte. Each instruction set uses some of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// Eight bytes that hold the whole address.
    Address64,
    /// Four bytes that hold the value itself, with its sign.
    Signed32,
    Distance32,
    Distance64,
    /// The distance of a call, in 26 bits that count 4-byte instructions.
    Call26,
    /// The same of a jump.
    Jump26,
    /// The distance of a conditional branch, in 19 bits that count 4-byte instructions.
    Branch19,
    /// The same in 14 bits.
    Branch14,
    /// The distance of what an instruction loads, in 19 bits that count 4-byte words.
    Literal19,
    /// A distance in 21 bits that count bytes.
    Distance21,
    /// The distance from the field's 4 KiB page to that of the address, in 21 bits that count pages.
    Page21,
    /// Bits 0 to 11 of the address, in an addition.
    Low12,
    /// Bits 12 to 23 of the address, in an addition.
    High12,
    /// The upper 20 of 32 bits, rounded so that a signed [`Field::Low12`] adds the rest.
    High20,
    /// A distance of 32 bits in two instructions. The first adds the upper 20 bits to its own address,
    /// and the second, a load or an addition, has the lower 12.
    Split32,
    /// The same, with a store as the second.
    SplitStore32,
    /// The same, with a call or a jump.
    SplitCall32,
    /// The distance of a call or a jump, in 20 bits that count pairs of bytes.
    Call20,
    /// Bits 0 to 11 of the address, in a load or a store that counts them in units of `1 << scale`.
    Offset12 {
        scale: u8,
    },
    /// No bits at all: it marks an instruction that a linker may rewrite.
    Marker,
}

/// How a field leads to its referent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// It names the referent itself.
    Direct,
    /// It names the referent, or a stub that jumps there.
    Call,
    /// It names the entry of the global offset table (GOT) that holds the referent's address.
    Got,
    /// It holds the offset of a thread-local variable from the thread pointer (local exec).
    TlsOffset,
    /// It names the GOT entry that holds that offset (initial exec).
    TlsOffsetInGot,
    /// It names the argument with which the C library finds the variable (general dynamic).
    TlsIndex,
    /// It names the descriptor whose function finds the variable's offset.
    TlsDescriptor,
}

/// A kind of field, with the way in which it leads to its referent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fixup {
    pub field: Field,
    pub route: Route,
}

impl Field {
    /// The field of data that holds a distance as an `i32` or an `i64`.
    pub fn distance(ty: legato_mir::Type) -> Field {
        if ty.bits() == 64 { Field::Distance64 } else { Field::Distance32 }
    }

    #[inline]
    pub const fn via(self, route: Route) -> Fixup {
        Fixup { field: self, route }
    }

    #[inline]
    pub const fn direct(self) -> Fixup {
        self.via(Route::Direct)
    }
}

impl Fixup {
    /// Whether it is meant for a referent that lies at a fixed distance from the field.
    pub fn is_position_relative(self) -> bool {
        matches!(self.route, Route::Direct | Route::Call)
            && !matches!(self.field, Field::Address64 | Field::Signed32)
    }
}

//! Where the values of a call travel.

/// A register or a stack slot. Registers have their numbers in the instruction set.
#[derive(Clone, Copy, Debug)]
pub(super) enum Location {
    Integer(u32),
    /// A register, and a byte of it.
    Vector(u32, u32),
    /// A float register that has ones above the value.
    Boxed(u32),
    X87,
    /// An offset into the arguments on the stack.
    Stack(u32),
}

// Offsets in the runtime's `struct registers`, which starts with the integer registers.
const VECTORS: u32 = 256;
const X87_TOP: u32 = 768;
pub(super) const X87_DEPTH: u32 = 784;

impl Location {
    /// The offset of a register in the runtime's `struct registers`, or of a slot on the stack.
    pub fn offset(self) -> u32 {
        match self {
            Location::Integer(number) => 8 * number,
            Location::Vector(number, byte) => VECTORS + 16 * number + byte,
            Location::Boxed(number) => Location::Vector(number, 0).offset(),
            Location::X87 => X87_TOP,
            Location::Stack(offset) => offset,
        }
    }
}

/// The bytes of a value from `offset` on lie at `location`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    pub offset: u32,
    pub size: u32,
    pub location: Location,
}

#[derive(Clone, Debug)]
pub(super) enum Passing {
    Direct(Vec<Piece>),
    /// An integer that is extended to 32 bits.
    Extended(Location),
    /// The same, and then to 64 bits with its sign.
    ExtendedWord(Location),
    /// The address of a copy, or of the place for a result.
    Indirect(Location),
}

impl Passing {
    pub fn whole(size: u32, location: Location) -> Passing {
        Passing::Direct(vec![Piece { offset: 0, size, location }])
    }
}

/// The passing of all values of a signature.
pub(super) struct Placement {
    pub params: Vec<Passing>,
    pub result: Option<Passing>,
    pub stack_bytes: u32,
    pub stack_align: u32,
    /// Where the address of an indirect result is returned.
    pub returned_address: Option<Location>,
    /// Where a variadic callee is told how many vector registers hold arguments, and that number.
    pub vector_count: Option<(Location, u32)>,
}

impl Placement {
    pub fn new() -> Placement {
        Placement {
            params: Vec::new(),
            result: None,
            stack_bytes: 0,
            stack_align: 16,
            returned_address: None,
            vector_count: None,
        }
    }

    /// Takes the next slot on the stack. Slots are made of eight-byte words.
    pub fn stack_slot(&mut self, size: u32, align: u32) -> Location {
        let offset = self.stack_bytes.next_multiple_of(align);
        self.stack_bytes = offset + size.next_multiple_of(8);
        self.stack_align = self.stack_align.max(align);
        Location::Stack(offset)
    }
}

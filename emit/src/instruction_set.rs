//! What the writers of objects and listings, and the JIT, need to know of a target.

use legato_mir::Definition;
use legato_mir::machine::Register;
use object::Architecture;

use crate::{Assembler, Disassemble, Field};

/// The facts about an instruction set that hold in every object format.
pub struct InstructionSet {
    /// By this an object writer chooses its header and its relocations.
    pub architecture: Architecture,
    /// Every instruction's size is a multiple of this.
    pub code_unit: u8,
    /// The least alignment of a function.
    pub function_align: u64,
    /// The byte that fills the gaps between functions. It stops a program that runs into it.
    pub filler: u8,
    pub stack_pointer: Register,
    pub return_address: ReturnAddress,
    /// The number of a register in DWARF.
    pub dwarf_number: fn(Register) -> u16,
    pub assembler: Assembler,
    pub disassemble: Disassemble,
    pub linking: Linking,
}

impl InstructionSet {
    /// The alignment of a function's entry.
    pub fn align_of(&self, definition: &Definition) -> u64 {
        definition.align.bytes().max(self.function_align)
    }

    /// What comes between the first `offset` bytes of a section and a function's entry: filler,
    /// and then the function's prefix.
    pub fn lead_in(&self, definition: &Definition, offset: u64) -> Vec<u8> {
        let align = self.align_of(definition);
        let prefix = definition.prefix.len() as u64;
        let entry = offset.next_multiple_of(align) + prefix.next_multiple_of(align);
        let mut bytes = vec![self.filler; (entry - prefix - offset) as usize];
        bytes.extend(&definition.prefix);
        bytes
    }
}

/// Where a call leaves its return address.
#[derive(Clone, Copy)]
pub enum ReturnAddress {
    Register(Register),
    /// It is pushed. DWARF describes it as if it were a register of this number.
    Stack {
        dwarf_number: u16,
    },
}

/// How to link code in memory.
pub struct Linking {
    /// Code that jumps to the address in the eight bytes after it.
    pub stub: [u8; 8],
    /// Code that jumps to the address in a variable, which its fields refer to.
    pub indirect_jump: Template,
    /// Code that takes two words after it. It jumps to the address in the first, with the second as
    /// the fourth integer argument of a C function.
    pub binding_stub: [u8; 16],
    /// Code that jumps to the address in the eight bytes after it, with the thread pointer as the
    /// second argument. It is empty if no code has a [`Route::TlsDescriptor`](crate::Route).
    pub descriptor_stub: &'static [u8],
    /// Whether all cores run new code as soon as it is written, without being told of it.
    pub has_coherent_instruction_cache: bool,
    /// The address in this process of a symbol that only the static `libgcc.a` has.
    pub static_symbol: fn(&str) -> Option<usize>,
    /// Makes the field at the start of `bytes`, which lie at `place`, refer to `target`. It gives
    /// `None` if the field cannot hold that.
    pub patch: fn(Field, bytes: &mut [u8], target: u64, place: u64) -> Option<()>,
}

/// At most 16 bytes of code, whose fields all refer to one place.
pub struct Template {
    pub bytes: &'static [u8],
    /// The offset, the shape and the addend of each field.
    pub fields: &'static [(u8, Field, i64)],
}

impl Linking {
    /// That of an instruction set that the JIT does not support.
    pub const NONE: Linking = Linking {
        stub: [0; _],
        indirect_jump: Template { bytes: &[], fields: &[] },
        binding_stub: [0; _],
        descriptor_stub: &[],
        has_coherent_instruction_cache: true,
        static_symbol: |_| None,
        patch: |_, _, _, _| None,
    };
}

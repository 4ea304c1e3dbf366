//! A shared library that holds nothing. The JIT opens it to get addresses that unwinders know of.

use object::elf::{self, Dyn64, FileHeader64, Ident, ProgramHeader64, Sym64};
use object::{I64, LittleEndian, U16, U32, U64, bytes_of, bytes_of_slice};

use super::machines::Machine;
use crate::InstructionSet;

type Header = FileHeader64<LittleEndian>;
type Segment = ProgramHeader64<LittleEndian>;

const SEGMENTS: usize = 5;
const DYNAMIC_ENTRIES: usize = 6;
/// One bucket and one chain, both empty.
const HASH_TABLE: [u32; 4] = [1, 1, 0, 0];

/// A library whose first page is its own, and which has `size` bytes of read-only zeros after that.
///
/// It says that its `.eh_frame_hdr` fills the `search_table` among those bytes.
pub fn reservation(
    isa: &InstructionSet,
    page: u64,
    size: u64,
    search_table: std::ops::Range<u64>,
) -> Vec<u8> {
    let dynamic = (size_of::<Header>() + SEGMENTS * size_of::<Segment>()) as u64;
    let dynamic_size = (DYNAMIC_ENTRIES * size_of::<Dyn64<LittleEndian>>()) as u64;
    let hash_table = dynamic + dynamic_size;
    let symbols = hash_table + size_of_val(&HASH_TABLE) as u64;
    let symbol_size = size_of::<Sym64<LittleEndian>>() as u64;
    let strings = symbols + symbol_size;
    let file_size = strings + 1;

    let segment = |kind, flags, address, file_size, memory_size| Segment {
        p_type: U32::new(LittleEndian, kind),
        p_flags: U32::new(LittleEndian, flags),
        p_offset: U64::new(LittleEndian, address % page),
        p_vaddr: U64::new(LittleEndian, address),
        p_paddr: U64::new(LittleEndian, address),
        p_filesz: U64::new(LittleEndian, file_size),
        p_memsz: U64::new(LittleEndian, memory_size),
        p_align: U64::new(LittleEndian, if kind == elf::PT_LOAD { page } else { 4 }),
    };
    let writable = elf::PF_R | elf::PF_W;
    let table_size = search_table.end - search_table.start;
    let segments: [_; SEGMENTS] = [
        segment(elf::PT_LOAD, writable, 0, file_size, file_size),
        segment(elf::PT_LOAD, elf::PF_R, page, 0, size),
        segment(elf::PT_DYNAMIC, writable, dynamic, dynamic_size, dynamic_size),
        segment(elf::PT_GNU_EH_FRAME, elf::PF_R, page + search_table.start, 0, table_size),
        // Without this, the loader would make all stacks executable.
        segment(elf::PT_GNU_STACK, writable, 0, 0, 0),
    ];
    let entries: [_; DYNAMIC_ENTRIES] = [
        (elf::DT_HASH, hash_table),
        (elf::DT_SYMTAB, symbols),
        (elf::DT_SYMENT, symbol_size),
        (elf::DT_STRTAB, strings),
        (elf::DT_STRSZ, 1),
        (elf::DT_NULL, 0),
    ];
    let entries = entries.map(|(tag, value)| Dyn64 {
        d_tag: I64::new(LittleEndian, tag),
        d_val: U64::new(LittleEndian, value),
    });

    let mut file = bytes_of(&header(isa)).to_vec();
    file.extend(bytes_of_slice(&segments));
    file.extend(bytes_of_slice(&entries));
    file.extend(HASH_TABLE.map(u32::to_le_bytes).as_flattened());
    // The null symbol and its empty name.
    file.resize(file_size as usize, 0);
    file
}

fn header(isa: &InstructionSet) -> Header {
    let half = |value: usize| U16::new(LittleEndian, value as u16);
    Header {
        e_ident: Ident {
            magic: elf::ELFMAG,
            class: elf::ELFCLASS64,
            data: elf::ELFDATA2LSB,
            version: elf::EV_CURRENT,
            os_abi: elf::ELFOSABI_NONE,
            abi_version: 0,
            padding: [0; _],
        },
        e_type: U16::new(LittleEndian, elf::ET_DYN),
        e_machine: U16::new(LittleEndian, Machine::of(isa.architecture).number),
        e_version: U32::new(LittleEndian, elf::EV_CURRENT.0.into()),
        e_entry: U64::default(),
        e_phoff: U64::new(LittleEndian, size_of::<Header>() as u64),
        e_shoff: U64::default(),
        e_flags: U32::default(),
        e_ehsize: half(size_of::<Header>()),
        e_phentsize: half(size_of::<Segment>()),
        e_phnum: half(SEGMENTS),
        e_shentsize: half(size_of::<elf::SectionHeader64<LittleEndian>>()),
        e_shnum: half(0),
        e_shstrndx: U16::default(),
    }
}

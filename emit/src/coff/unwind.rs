//! Windows' unwind tables.
//!
//! `.pdata` has the range of each function that has a frame, and leads to its entry in `.xdata`. That
//! lists the steps of the prologue from the last to the first. For a function with landing pads, the
//! personality routine follows, and then GCC's table of call sites.

use legato_mir::Symbol;
use object::write::SectionId;

use super::ObjectWriter;
use crate::dwarf::ExceptionTable;
use crate::writer::{Place, RuntimeTable};
use crate::{Code, Field, Route, Unwind};

const VERSION: u8 = 1;
/// The personality routine is asked both in the search and while unwinding.
const HAS_HANDLER: u8 = 3 << 3;

const PUSH_NONVOL: u8 = 0;
const ALLOC_LARGE: u8 = 1;
const ALLOC_SMALL: u8 = 2;
const SET_FPREG: u8 = 3;
const SAVE_XMM128: u8 = 8;
const SAVE_XMM128_FAR: u8 = 9;

/// The most that [`ALLOC_SMALL`] takes.
const SMALL_ALLOCATION: u32 = 128;
const WORD: u32 = 8;
const VECTOR: u32 = 16;
const FIELD: u64 = 4;

impl ObjectWriter<'_> {
    /// Describes the function at `start`.
    pub(super) fn add_unwinding(&mut self, code: &Code, start: Place) {
        let table = ExceptionTable::of(code);
        let prologue = Prologue::of(code);
        let runtime_tables = self.tables_to_keep(code, start);
        // The unwinder takes a function without an entry for one without a frame.
        if prologue.steps.is_empty() && table.is_none() && runtime_tables.is_empty() {
            return;
        }
        let xdata = self.companion(".xdata", start.section);
        let info = self.append(xdata, &prologue.encode(table.is_some()), FIELD);
        if let Some(table) = table {
            self.append_image_offset(xdata, table.personality, 0);
            let sites = self.append(xdata, &table.bytes, 1);
            for (offset, ty) in table.types {
                self.refer(sites.plus(offset), Field::Distance32.via(Route::Got), ty, 0);
            }
        }
        for section in runtime_tables {
            let table = self.name_place(Place { section, offset: 0 });
            self.append_image_offset(xdata, table, 0);
        }
        let pdata = self.companion(".pdata", start.section);
        let function = self.name_place(start);
        let info = self.name_place(info);
        self.append_image_offset(pdata, function, 0);
        self.append_image_offset(pdata, function, code.instructions().len() as i64);
        self.append_image_offset(pdata, info, 0);
    }

    /// The sections with the function's traps and stack maps, if its entry has to refer to them. GNU ld
    /// would otherwise drop them as unused.
    fn tables_to_keep(&mut self, code: &Code, start: Place) -> Vec<SectionId> {
        let mut sections = Vec::new();
        if self.format.is_for_mingw && !code.traps.is_empty() {
            sections.push(self.table_section(RuntimeTable::Traps, start.section));
        }
        if self.format.is_for_mingw && !code.stack_maps.is_empty() {
            sections.push(self.table_section(RuntimeTable::StackMaps, start.section));
        }
        sections
    }

    fn append_image_offset(&mut self, section: SectionId, symbol: Symbol, addend: i64) {
        let field = self.append(section, &[0; FIELD as usize], FIELD);
        self.format.image_offsets.push((field, symbol, addend));
    }
}

#[derive(Default)]
struct Prologue {
    size: u8,
    /// The frame pointer's number, and above it its distance from the frame's base in units of 16.
    frame_pointer: u8,
    /// The bytes of each unwind code.
    steps: Vec<Vec<u8>>,
}

impl Prologue {
    fn of(code: &Code) -> Prologue {
        let mut prologue = Prologue::default();
        let mut stack_depth = WORD as i32;
        // The depth that the places of saved registers count from, once a frame pointer fixes it.
        let mut base = None;
        let events = code.unwind.iter().take_while(|(_, event)| *event != Unwind::EndPrologue);
        for &(offset, event) in events {
            prologue.size = u8::try_from(offset).expect("a prologue is short");
            match event {
                Unwind::Push { register, depth } => {
                    prologue.add(PUSH_NONVOL, register.number(), &[]);
                    stack_depth = depth;
                }
                Unwind::MoveStack { depth } => {
                    prologue.allocate((depth - stack_depth) as u32);
                    stack_depth = depth;
                }
                Unwind::SetFramePointer { register, depth } => {
                    let distance = u8::try_from(stack_depth - depth).expect("the base is near");
                    debug_assert!(u32::from(distance).is_multiple_of(VECTOR));
                    prologue.frame_pointer = distance | register.number();
                    prologue.add(SET_FPREG, 0, &[]);
                    base = Some(stack_depth);
                }
                Unwind::Save { register, depth } => {
                    let above_base = base.unwrap_or(stack_depth) - depth;
                    prologue.save_vector(register.number(), above_base as u32);
                }
                other => unreachable!("a prologue for Windows has no {other:?}"),
            }
        }
        prologue
    }

    fn add(&mut self, operation: u8, operand: u8, rest: &[u8]) {
        self.steps.push([&[self.size, operation | operand << 4], rest].concat());
    }

    fn allocate(&mut self, bytes: u32) {
        if bytes <= SMALL_ALLOCATION {
            self.add(ALLOC_SMALL, (bytes / WORD - 1) as u8, &[]);
        } else if let Ok(words) = u16::try_from(bytes / WORD) {
            self.add(ALLOC_LARGE, 0, &words.to_le_bytes());
        } else {
            self.add(ALLOC_LARGE, 1, &bytes.to_le_bytes());
        }
    }

    fn save_vector(&mut self, number: u8, offset: u32) {
        match u16::try_from(offset / VECTOR) {
            Ok(units) => self.add(SAVE_XMM128, number, &units.to_le_bytes()),
            Err(_) => self.add(SAVE_XMM128_FAR, number, &offset.to_le_bytes()),
        }
    }

    /// The start of the entry in `.xdata`.
    fn encode(&self, has_handler: bool) -> Vec<u8> {
        let codes: Vec<u8> = self.steps.iter().rev().flatten().copied().collect();
        let flags = if has_handler { HAS_HANDLER } else { 0 };
        let slots = (codes.len() / size_of::<u16>()) as u8;
        let mut bytes = vec![VERSION | flags, self.size, slots, self.frame_pointer];
        bytes.extend(codes);
        bytes.resize(bytes.len().next_multiple_of(FIELD as usize), 0);
        bytes
    }
}

//! Hands one instruction at a time to a [`Layout`] or else to iced-x86, and relocates what it addresses.

use iced_x86::{self as iced, Code, Encoder, Instruction, OpKind};
use legato_emit::{Field, Referent, Route};
use legato_isel::{Address, Frame, Register};

use super::direct::Layout;
use crate::inst::{Memory, NO_INDEX, Operand};
use crate::op::registers::{self, name};
use crate::op::{Op, Size};
use crate::registers::{RAX, RSP};
use crate::{Emitter, frame};

/// How the encoder is asked for an offset of 32 bits in a 64-bit address.
const LONG_OFFSET: u32 = 8;

#[derive(Default)]
pub struct Assembler {
    /// Made at first need, since the first one in a process builds large tables.
    encoder: Option<Encoder>,
    /// The instruction that is being built for the encoder.
    pub(super) instruction: Instruction,
}

impl Assembler {
    #[inline]
    fn set_terms(&mut self, index: Register, shift: u8, offset: i32, offset_size: u32) {
        if index != NO_INDEX {
            self.instruction.set_memory_index(name(index, Size::Qword));
            self.instruction.set_memory_index_scale(1 << shift);
        }
        self.instruction.set_memory_displacement64(i64::from(offset) as u64);
        self.instruction.set_memory_displ_size(offset_size);
    }

    #[inline]
    pub(super) fn start(&mut self, code: Code) -> &mut Instruction {
        self.instruction = Instruction::new();
        self.instruction.set_code(code);
        &mut self.instruction
    }
}

/// A field that holds the distance to something outside the function.
pub(super) struct Reference {
    route: Route,
    referent: Referent,
    offset: i32,
}

impl Reference {
    #[inline]
    pub fn of(memory: Memory) -> Option<Reference> {
        let (route, referent, offset) = match memory {
            Memory::Indexed { .. } | Memory::Scaled { .. } => return None,
            Memory::Symbol(symbol, offset) => (Route::Direct, Referent::Symbol(symbol), offset),
            Memory::Got(symbol) => (Route::Got, Referent::Symbol(symbol), 0),
            Memory::Constant(constant) => (Route::Direct, Referent::Constant(constant), 0),
        };
        Some(Reference { route, referent, offset })
    }

    /// Relocates the field that starts `back` bytes before the end of the last instruction.
    #[inline]
    pub fn relocate(self, emitter: &mut Emitter, back: u32) {
        // The processor counts from the end of the instruction, and the fixup from the field.
        let addend = i64::from(self.offset) - i64::from(back);
        emitter.buffer.reloc(back, Field::Distance32.via(self.route), self.referent, addend);
    }
}

/// The register and the offset that `address` stands for.
#[inline]
pub fn locate(emitter: &Emitter, address: Address) -> (Register, i32) {
    above_red_zone(emitter.frame, emitter.locate(address))
}

/// Corrects a register and an offset for the part of the frame that lies below the stack pointer.
#[inline]
pub fn above_red_zone(frame: &Frame, (base, offset): (Register, i32)) -> (Register, i32) {
    if base == RSP { (base, offset - frame::red_zone(frame)) } else { (base, offset) }
}

/// Encodes `op` with these operands, and then its immediate. Only the last ones may be absent.
#[inline]
pub fn put(emitter: &mut Emitter, op: impl Into<Op>, operands: &[Operand]) {
    let op = op.into();
    match operands {
        [] => put_pair(emitter, &op, [&Operand::None; 2]),
        [only] => put_pair(emitter, &op, [only, &Operand::None]),
        [first, second] => put_pair(emitter, &op, [first, second]),
        _ => {
            let reference = describe(emitter, op.code, &op, operands);
            finish_with(emitter, reference);
        }
    }
}

#[inline(never)]
pub fn put_pair(emitter: &mut Emitter, op: &Op, [first, second]: [&Operand; 2]) {
    let code = match op.accumulator {
        Some(short) if matches!(first, Operand::Register(RAX)) => short,
        _ => op.code,
    };
    let describe = |emitter: &mut Emitter| describe(emitter, code, op, &[*first, *second]);
    put_code(emitter, code, [first, second], op.immediate.into(), describe);
}

/// Encodes `code` from its first two operands and its immediate if [`Layout`] can. Else `describe`
/// builds it for iced-x86, and gives its reference.
#[inline(always)]
pub(super) fn put_code(
    emitter: &mut Emitter,
    code: Code,
    operands: [&Operand; 2],
    immediate: i64,
    describe: impl FnOnce(&mut Emitter) -> Option<Reference>,
) {
    let Some(layout) = Layout::of(code) else {
        let reference = describe(emitter);
        return finish_with(emitter, reference);
    };
    if cfg!(debug_assertions) {
        let start = emitter.buffer.bytes_mut().len();
        let has_reference = describe(emitter).is_some();
        let size = finish(emitter);
        if has_reference {
            clear_distance(emitter, size);
        }
        let expected = emitter.buffer.bytes_mut().split_off(start);
        layout.put(emitter, operands, immediate);
        assert_eq!(emitter.buffer.bytes_mut()[start..], expected, "{code:?} {operands:?}");
    } else {
        layout.put(emitter, operands, immediate);
    }
}

#[inline(never)]
fn describe(emitter: &mut Emitter, code: Code, op: &Op, operands: &[Operand]) -> Option<Reference> {
    emitter.scratch.start(code);
    let mut count = 0;
    let mut reference = None;
    for operand in operands {
        match *operand {
            Operand::None => break,
            Operand::Register(register) | Operand::Anywhere(register) => {
                let [first_size, later_size] = op.sizes;
                let register = name(register, if count == 0 { first_size } else { later_size });
                emitter.scratch.instruction.set_op_register(count, register);
            }
            Operand::Memory(memory) => {
                emitter.scratch.instruction.set_op_kind(count, OpKind::Memory);
                reference = set_memory(emitter, memory);
            }
        }
        count += 1;
    }
    if let Some(kind) = op.immediate_kind {
        emitter.scratch.instruction.set_op_kind(count, kind);
        emitter.scratch.instruction.set_immediate_i32(count, op.immediate);
    }
    reference
}

/// Appends the instruction that has been built, and relocates its address if it has a `reference`.
#[inline(never)]
fn finish_with(emitter: &mut Emitter, reference: Option<Reference>) {
    let size = finish(emitter);
    if let Some(reference) = reference {
        let back = clear_distance(emitter, size);
        reference.relocate(emitter, back as u32);
    }
}

/// Clears the offset from `rip` in the last instruction, which has this size. Gives how far before
/// the end that starts.
fn clear_distance(emitter: &mut Emitter, size: usize) -> usize {
    let encoder = emitter.scratch.encoder.as_ref().expect("it has just been used");
    let back = size - encoder.get_constant_offsets().displacement_offset();
    let bytes = emitter.buffer.bytes_mut();
    let field = bytes.len() - back;
    bytes[field..][..4].fill(0);
    back
}

/// `mov r64, imm64`
pub fn put_wide(emitter: &mut Emitter, to: Register, value: u64) {
    let code = Code::Mov_r64_imm64;
    put_code(emitter, code, [&to.into(), &Operand::None], value as i64, |emitter| {
        let instruction = emitter.scratch.start(code);
        instruction.set_op0_register(name(to, Size::Qword));
        instruction.set_op1_kind(OpKind::Immediate64);
        instruction.set_immediate64(value);
        None
    });
}

/// A shift, whose last operand is a byte whatever the size of the others.
pub fn put_shift(
    emitter: &mut Emitter,
    op: Op,
    to: Register,
    fill: Option<Register>,
    count: Register,
) {
    let second = fill.map_or(Operand::None, Operand::from);
    put_code(emitter, op.code, [&to.into(), &second], 0, |emitter| {
        let shifted =
            [Some(to), fill].into_iter().flatten().map(|register| name(register, op.sizes[0]));
        let instruction = emitter.scratch.start(op.code);
        for (index, register) in (0..).zip(shifted.chain([name(count, Size::Byte)])) {
            instruction.set_op_register(index, register);
        }
        None
    });
}

pub fn put_x87(emitter: &mut Emitter, code: Code, places: [Option<u8>; 2]) {
    let instruction = emitter.scratch.start(code);
    for (index, place) in (0..).zip(places.into_iter().flatten()) {
        instruction.set_op_register(index, registers::x87(place));
    }
    finish(emitter);
}

#[inline]
pub(super) fn set_memory(emitter: &mut Emitter, memory: Memory) -> Option<Reference> {
    match memory {
        Memory::Indexed { address, index, shift } => {
            let (base, offset) = locate(emitter, address);
            emitter.scratch.instruction.set_memory_base(name(base, Size::Qword));
            // The encoder takes this for the least size, and uses more where it has to.
            emitter.scratch.set_terms(index, shift, offset, (offset != 0).into());
        }
        Memory::Scaled { index, shift, offset } => {
            emitter.scratch.set_terms(index, shift, offset, LONG_OFFSET);
        }
        Memory::Symbol(..) | Memory::Got(_) | Memory::Constant(_) => {
            emitter.scratch.instruction.set_memory_base(iced::Register::RIP);
            emitter.scratch.instruction.set_memory_displ_size(LONG_OFFSET);
        }
    }
    Reference::of(memory)
}

/// Appends the instruction that has been built, and gives its size.
#[inline]
fn finish(emitter: &mut Emitter) -> usize {
    let Assembler { encoder, instruction, .. } = &mut *emitter.scratch;
    let encoder = encoder.get_or_insert_with(|| Encoder::new(64));
    encoder.set_buffer(std::mem::take(emitter.buffer.bytes_mut()));
    let size = encoder.encode(instruction, 0);
    *emitter.buffer.bytes_mut() = encoder.take_buffer();
    size.unwrap_or_else(|error| panic!("{:?} has wrong operands: {error}", instruction.code()))
}

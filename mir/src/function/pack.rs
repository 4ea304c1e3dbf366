//! Holds a function in a quarter of the memory, while it waits for a later round.
//!
//! What follows from the order of the instructions is left out: their links, and the definitions and
//! use counts of registers. The rest becomes small numbers, of seven bits to a byte.

use super::Function;
use crate::debug::Location;
use crate::{Cursor, Id, Imm, InputLocation, LocationId, Opcode, Position, Reg, Regs, Type};

/// An immediate shares an equal one among the latest so many.
const RECENT_IMMEDIATES: usize = 8;

#[derive(Default)]
pub struct Packed {
    /// All that the other fields do not hold.
    header: Function,
    inst_count: usize,
    types: Box<[Type]>,
    positions: Box<[Position]>,
    /// Empty if no location has a place in the source.
    sources: Box<[Option<Location>]>,
    immediates: Box<[Imm]>,
    numbers: Box<[u8]>,
}

/// The latest register and location, from which the next ones are counted.
#[derive(Default)]
struct Latest {
    reg: usize,
    location: usize,
}

impl Packed {
    /// `func` is as [`super::Copier::compact`] has left it, and is emptied.
    pub fn new(func: &mut Function) -> Packed {
        let mut numbers = Writer(Vec::with_capacity(8 * func.inst_count()));
        let mut immediates = Vec::new();
        let mut latest = Latest::default();
        for inst in func.layout().flat_map(|block| func.insts(block)) {
            let data = &func[inst];
            numbers.push(data.opcode as usize);
            numbers.push(func.defs(inst).len());
            numbers.push(func.uses(inst).len());
            for reg in func.operands(inst) {
                numbers.push_near(reg.index(), &mut latest.reg);
            }
            numbers.push_near(data.location.map_or(0, |it| it.index() + 1), &mut latest.location);
            let mut recent = immediates.iter().rev().take(RECENT_IMMEDIATES);
            let age = recent.position(|&imm| imm == data.imm).map(|age| age + 1);
            numbers.push(age.unwrap_or(0));
            if age.is_none() {
                immediates.push(data.imm);
            }
            if data.opcode.is_terminator() {
                numbers.push(data.unlikely.map_or(0, |index| usize::from(index) + 1));
            }
        }
        let has_sources = func.locations.iter().any(|location| location.source.is_some());
        let sources = func.locations.iter().filter(|_| has_sources).map(|it| it.source).collect();
        let positions = func.locations.iter().map(|location| location.position).collect();
        let types = func.regs.iter().map(|reg| reg.ty).collect();
        let inst_count = func.inst_count();

        func.locations.clear();
        func.regs.clear();
        func.insts.clear();
        func.blocks.clear();
        func.last_block = None;
        func.operands.clear();
        let header = func.clone();
        func.clear();
        let numbers = numbers.0.into();
        Packed {
            header,
            inst_count,
            types,
            positions,
            sources,
            immediates: immediates.into(),
            numbers,
        }
    }

    /// Holds `func` as it is, which takes more memory and less time.
    pub fn loosely(func: &Function) -> Packed {
        Packed { header: func.clone(), ..Packed::default() }
    }

    /// The function's signature, attributes, slots, calls and exceptions, but perhaps not its code.
    pub fn header(&self) -> &Function {
        &self.header
    }

    pub fn inst_count(&self) -> usize {
        self.header.inst_count() + self.inst_count
    }

    /// Makes `func` what was packed, with the same numbers for everything.
    pub fn unpack(&self, func: &mut Function) {
        func.clone_from(&self.header);
        for &ty in &self.types {
            func.add_reg(ty);
        }
        for (index, &position) in self.positions.iter().enumerate() {
            let source = self.sources.get(index).copied().flatten();
            func.locations.push(InputLocation { position, source });
        }
        let mut numbers = Reader(self.numbers.iter());
        let mut latest = Latest::default();
        let mut seen_immediates = 0;
        let mut open_block = None;
        let mut operands = Regs::new();
        for _ in 0..self.inst_count {
            let opcode = Opcode::ALL[numbers.next()];
            let defs = numbers.next();
            operands.clear();
            for _ in 0..defs + numbers.next() {
                operands.push(Reg::new(numbers.next_near(&mut latest.reg)));
            }
            let location =
                numbers.next_near(&mut latest.location).checked_sub(1).map(LocationId::new);
            let age = numbers.next();
            seen_immediates += usize::from(age == 0);
            let imm = self.immediates[seen_immediates - age.max(1)];
            let cursor = Cursor::End(*open_block.get_or_insert_with(|| func.add_block()));
            let inst =
                func.insert(cursor, location, opcode, &operands[..defs], &operands[defs..], imm);
            if opcode.is_terminator() {
                func.insts[inst].unlikely = numbers.next().checked_sub(1).map(|index| index as u8);
                open_block = None;
            }
        }
    }
}

const MORE_FOLLOWS: u8 = 0x80;

struct Writer(Vec<u8>);

impl Writer {
    #[inline]
    fn push(&mut self, mut number: usize) {
        while number >= MORE_FOLLOWS.into() {
            self.0.push(number as u8 | MORE_FOLLOWS);
            number >>= 7;
        }
        self.0.push(number as u8);
    }

    /// Writes the distance from `latest`, with its sign in the lowest bit.
    #[inline]
    fn push_near(&mut self, number: usize, latest: &mut usize) {
        self.push(number.abs_diff(*latest) << 1 | usize::from(number < *latest));
        *latest = number;
    }
}

struct Reader<'a>(std::slice::Iter<'a, u8>);

impl Reader<'_> {
    #[inline]
    fn next(&mut self) -> usize {
        let mut number = 0;
        for (shift, &byte) in (0..).step_by(7).zip(&mut self.0) {
            number |= usize::from(byte & !MORE_FOLLOWS) << shift;
            if byte & MORE_FOLLOWS == 0 {
                break;
            }
        }
        number
    }

    #[inline]
    fn next_near(&mut self, latest: &mut usize) -> usize {
        let signed = self.next();
        let distance = signed >> 1;
        *latest = if signed & 1 == 0 { *latest + distance } else { *latest - distance };
        *latest
    }
}

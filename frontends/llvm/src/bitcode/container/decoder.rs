//! Decodes the operands of records. Reading bitcode spends more time here than anywhere else.
//!
//! Most records are shorter than a word. So each is first taken from one look at the bits, and is read
//! again number by number if it turns out to be longer.

use super::abbreviation::{Abbreviation, MAX_FIELDS, NUMBER, Tail};
use super::bits::{Bits, Field, Window};

const SIX_BIT_ALPHABET: &[u8; 64] =
    b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// Each method that reads a record adds its operands and gives its code, or `None` if it cannot fit
/// in the block. The `window` starts where the cursor is, and the `entry` has been taken from it.
pub struct Decoder<'a, 'o> {
    pub bits: Bits<'a>,
    /// The bit at which the block ends.
    pub end: usize,
    pub operands: &'o mut Vec<u64>,
    /// How many of those are the block's so far.
    pub used: usize,
}

impl<'a> Decoder<'a, '_> {
    #[inline(always)]
    pub fn unabbreviated(&mut self, entry: Field, mut window: Window) -> Option<u32> {
        let mut code = window.take(NUMBER);
        let mut length = window.take(NUMBER);
        if !self.bits.pass(window) {
            let mut numbers = [0; 2];
            self.bits = read_each(self.bits, entry, &[NUMBER; 2], &mut numbers);
            [code, length] = numbers;
        }
        self.array(NUMBER, length)?;
        Some(code as u32)
    }

    #[inline(always)]
    pub fn abbreviated(
        &mut self,
        abbreviation: &Abbreviation,
        entry: Field,
        mut window: Window,
    ) -> Option<u32> {
        let mut head = entry;
        let code = match abbreviation.code.as_literal() {
            Some(code) => code,
            None => {
                self.bits.pass(window);
                let code = self.bits.read(abbreviation.code);
                head = Field::literal(0);
                window = self.bits.window();
                code
            }
        };
        let fields = &*abbreviation.fields;
        let places = room(self.operands, self.used, MAX_FIELDS);
        for (place, &field) in places.iter_mut().zip(fields) {
            *place = window.take(field);
        }
        if !self.bits.pass(window) {
            self.bits = read_each(self.bits, head, fields, places);
        }
        self.used += fields.len();
        match abbreviation.tail {
            Tail::Nothing => {}
            Tail::Numbers => {
                let length = self.bits.read(NUMBER);
                self.array(NUMBER, length)?;
            }
            tail => (self.bits, self.used) = self.copy().rare_tail(tail)?,
        }
        Some(code as u32)
    }

    /// One for a call out of line, so that this one can stay in registers.
    #[inline(always)]
    fn copy(&mut self) -> Decoder<'a, '_> {
        Decoder { operands: self.operands, ..*self }
    }

    #[inline(always)]
    fn array(&mut self, element: Field, length: u64) -> Option<()> {
        let length = u32::try_from(length).ok()? as usize;
        if self.bits.offset() + length * element.width() > self.end {
            return None;
        }
        self.bits.read_all(element, room(self.operands, self.used, length));
        self.used += length;
        Some(())
    }

    /// Gives the cursor and the count of operands after it.
    #[inline(never)]
    fn rare_tail(mut self, tail: Tail) -> Option<(Bits<'a>, usize)> {
        let length = self.bits.read(NUMBER);
        let start = self.used;
        match tail {
            Tail::Array(element) => self.array(element, length)?,
            Tail::SixBitText => {
                self.array(Field::fixed(6), length)?;
                for character in &mut self.operands[start..self.used] {
                    *character = SIX_BIT_ALPHABET[*character as usize].into();
                }
            }
            _ => {
                let first = self.bits.align();
                let end = first + u32::try_from(length).ok()? as usize;
                room(self.operands, start, 2).copy_from_slice(&[first as u64, end as u64]);
                self.used += 2;
                self.bits.seek_byte(end);
                self.bits.align();
            }
        }
        Some((self.bits, self.used))
    }
}

/// The `count` places from `start` on.
#[inline(always)]
fn room(operands: &mut Vec<u64>, start: usize, count: usize) -> &mut [u64] {
    let end = start + count;
    if operands.len() < end {
        grow(operands, end);
    }
    &mut operands[start..end]
}

#[cold]
fn grow(operands: &mut Vec<u64>, length: usize) {
    const STEP: usize = 512;
    operands.resize(length + STEP, 0);
}

/// Passes over `head`, reads the `fields`, and gives the cursor after them.
#[inline(never)]
fn read_each<'a>(
    mut bits: Bits<'a>,
    head: Field,
    fields: &[Field],
    places: &mut [u64],
) -> Bits<'a> {
    bits.read(head);
    for (place, &field) in places.iter_mut().zip(fields) {
        *place = bits.read(field);
    }
    bits
}

//! A cursor over bits, which count from the lowest of each byte.
//!
//! No read fails. Past the end of the bytes it gives zeros, and a malformed number sends the cursor
//! there too, so a caller checks [`Bits::offset`] once for a whole record.

/// How many bits of a [`Bits::peek`] are sure to be real.
const WINDOW: u32 = 57;

#[derive(Clone, Copy)]
pub struct Bits<'a> {
    bytes: &'a [u8],
    offset: usize,
}

/// How one operand of a record is written. All three kinds take the same steps to read, and so
/// need no branch to tell them apart.
#[derive(Clone, Copy, PartialEq)]
pub struct Field {
    width: u32,
    mask: u32,
    /// The bit that says that another chunk follows, if there is one.
    more: u32,
    literal: u64,
}

impl Field {
    pub const MAX_WIDTH: u32 = 32;

    /// It takes no bits.
    pub const fn literal(value: u64) -> Field {
        Field { width: 0, mask: 0, more: 0, literal: value }
    }

    pub const fn fixed(width: u32) -> Field {
        Field { width, mask: ((1u64 << width) - 1) as u32, more: 0, literal: 0 }
    }

    /// Any number of chunks of `width` bits, which must be at least two.
    pub const fn variable(width: u32) -> Field {
        Field { more: 1 << (width - 1), ..Field::fixed(width) }
    }

    /// Its value, if it takes no bits.
    pub fn as_literal(self) -> Option<u64> {
        (self.width == 0).then_some(self.literal)
    }

    /// The least number of bits that it takes.
    pub fn width(self) -> usize {
        self.width as usize
    }
}

/// The next bits, in a register. What is taken from it counts only if [`Bits::pass`] says so.
#[derive(Clone, Copy)]
pub struct Window {
    word: u64,
    used: u32,
}

impl Window {
    #[inline(always)]
    pub fn take(&mut self, field: Field) -> u64 {
        let chunk = self.take_chunk(field);
        if chunk & field.more == 0 {
            return u64::from(chunk) | field.literal;
        }
        // Zeros are shifted in, so this ends.
        let mut value = u64::from(chunk ^ field.more);
        let mut shift = 0;
        loop {
            let chunk = self.take_chunk(field);
            shift += field.width - 1;
            value |= u64::from(chunk & !field.more).wrapping_shl(shift);
            if chunk & field.more == 0 {
                return value;
            }
        }
    }

    #[inline(always)]
    fn take_chunk(&mut self, field: Field) -> u32 {
        let chunk = self.word as u32 & field.mask;
        self.word >>= field.width;
        self.used += field.width;
        chunk
    }
}

impl<'a> Bits<'a> {
    pub fn at_byte(bytes: &'a [u8], byte: usize) -> Self {
        Bits { bytes, offset: 8 * byte }
    }

    /// In bits.
    #[inline(always)]
    pub fn offset(&self) -> usize {
        self.offset
    }

    #[inline(always)]
    fn peek(&self) -> u64 {
        let byte = self.offset / 8;
        let word = match self.bytes.get(byte..byte + 8) {
            Some(word) => u64::from_le_bytes(word.try_into().expect("these are eight bytes")),
            None => last_word(self.bytes, byte),
        };
        word >> (self.offset % 8)
    }

    #[inline(always)]
    pub fn read(&mut self, field: Field) -> u64 {
        let mut window = self.window();
        let value = window.take(field);
        if self.pass(window) {
            return value;
        }
        let (value, offset) = self.read_long(field.width);
        self.offset = offset;
        value
    }

    #[inline(always)]
    pub fn window(&self) -> Window {
        Window { word: self.peek(), used: 0 }
    }

    /// Goes past what has been taken from a window, unless that was more than it held.
    #[inline(always)]
    pub fn pass(&mut self, window: Window) -> bool {
        let fits = window.used <= WINDOW;
        if fits {
            self.offset += window.used as usize;
        }
        fits
    }

    /// Reads a number into each of the `places`, as many from one look as that holds.
    #[inline(always)]
    pub fn read_all(&mut self, field: Field, places: &mut [u64]) {
        let mut window = self.window();
        for place in places {
            let before = window.used;
            *place = window.take(field);
            if window.used > WINDOW {
                self.offset += before as usize;
                *place = self.read(field);
                window = self.window();
            }
        }
        self.offset += window.used as usize;
    }

    /// A number that one look does not cover, and the offset after it.
    #[cold]
    fn read_long(mut self, width: u32) -> (u64, usize) {
        let more = 1 << (width - 1);
        let mut value = 0;
        for shift in (0..u64::BITS).step_by(width as usize - 1) {
            let word = self.peek();
            value |= (word & (more - 1)) << shift;
            self.offset += width as usize;
            if word & more == 0 {
                return (value, self.offset);
            }
        }
        (0, 8 * self.bytes.len() + 1)
    }

    /// Goes on to a multiple of 32 bits, and gives that offset in bytes.
    pub fn align(&mut self) -> usize {
        self.offset = self.offset.next_multiple_of(32);
        self.offset / 8
    }

    pub fn seek_byte(&mut self, byte: usize) {
        self.offset = 8 * byte;
    }
}

#[cold]
fn last_word(bytes: &[u8], start: usize) -> u64 {
    let rest = bytes.get(start..).unwrap_or_default();
    let mut word = [0; 8];
    word[..rest.len()].copy_from_slice(rest);
    u64::from_le_bytes(word)
}

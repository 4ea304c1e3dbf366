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
#[derive(Clone, Copy)]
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

    /// The least number of bits that it takes.
    pub fn width(self) -> usize {
        self.width as usize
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
        let word = self.peek();
        let chunk = word as u32 & field.mask;
        if chunk & field.more == 0 {
            self.offset += field.width as usize;
            return u64::from(chunk) | field.literal;
        }
        self.read_chunks(word, field)
    }

    /// A number of several chunks, which start `word`.
    #[inline(always)]
    fn read_chunks(&mut self, mut word: u64, field: Field) -> u64 {
        let more = u64::from(field.more);
        let mut value = word & (more - 1);
        let mut shift = field.width - 1;
        let mut used = field.width;
        while used + field.width <= WINDOW {
            word >>= field.width;
            value |= (word & (more - 1)) << shift;
            shift += field.width - 1;
            used += field.width;
            if word & more == 0 {
                self.offset += used as usize;
                return value;
            }
        }
        let (value, offset) = self.read_long(field.width);
        self.offset = offset;
        value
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

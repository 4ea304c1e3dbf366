//! Searches that take eight bytes at a time. Over short distances, they beat a call of `memchr`.

use super::Lexer;

const EACH: u64 = u64::MAX / 255;
const HIGH_BITS: u64 = EACH * 0x80;

/// The first offset from `at` on whose byte is less than `limit` or is not ASCII, or else the end.
#[inline(always)]
pub fn first_below(limit: u8, bytes: &[u8], at: usize) -> usize {
    // A borrow only reaches the bytes after the first one that is found.
    first_marked(bytes, at, |word| word.wrapping_sub(EACH * u64::from(limit)) | word)
}

/// The offset of the quote that ends a string whose contents start `at`, unless an escape comes first.
#[inline(always)]
pub fn string_end(bytes: &[u8], at: usize) -> Option<usize> {
    let equal = |word: u64, byte: u8| {
        let differences = word ^ (EACH * u64::from(byte));
        differences.wrapping_sub(EACH) & !differences
    };
    let end = first_marked(bytes, at, |word| equal(word, b'"') | equal(word, b'\\'));
    (bytes.get(end) == Some(&b'"')).then_some(end)
}

/// The first offset from `at` on whose byte gets its high bit set by `mark`, or else the end.
#[inline(always)]
fn first_marked(bytes: &[u8], at: usize, mark: impl Fn(u64) -> u64) -> usize {
    // An offset fits 32 bits, which spares the loop a check for overflow.
    let mut at = at as u32 as usize;
    loop {
        let word = match bytes.get(at..at + 8).and_then(<[u8]>::first_chunk) {
            Some(&chunk) => u64::from_le_bytes(chunk),
            None if at >= bytes.len() => return bytes.len(),
            None => padded(&bytes[at..]),
        };
        let marks = mark(word) & HIGH_BITS;
        if marks != 0 {
            return at + marks.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
}

#[cold]
fn padded(rest: &[u8]) -> u64 {
    let mut chunk = [0; 8];
    chunk[..rest.len()].copy_from_slice(rest);
    u64::from_le_bytes(chunk)
}

impl<'a> Lexer<'a> {
    /// The contents of the string that comes next, if it has no escapes.
    #[inline]
    pub fn peek_plain_string(&self) -> Option<&'a str> {
        if self.peek() != b'"' {
            return None;
        }
        let start = self.at + 1;
        self.text.get(start..string_end(self.text.as_bytes(), start)?)
    }
}

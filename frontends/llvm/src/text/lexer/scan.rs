//! Searches that take eight bytes at a time. Over short distances, they beat a call of `memchr`.

use super::Lexer;

const EACH: u64 = u64::MAX / 255;
const HIGH_BITS: u64 = EACH * 0x80;

/// The first offset from `at` on whose byte is less than `limit` or is not ASCII, or else the end.
#[inline(always)]
pub fn first_below(limit: u8, bytes: &[u8], at: usize) -> usize {
    first_marked(bytes, at, |word| mark_below(limit, word))
}

/// How many bytes come before the first that is less than `limit` or is not ASCII, if there is one.
#[inline(always)]
pub fn count_from(limit: u8, chunk: [u8; 8]) -> Option<usize> {
    let marks = mark_below(limit, u64::from_le_bytes(chunk)) & HIGH_BITS;
    (marks != 0).then(|| marks.trailing_zeros() as usize / 8)
}

/// Only the first mark is sure, since a borrow reaches the bytes after it.
#[inline(always)]
fn mark_below(limit: u8, word: u64) -> u64 {
    word.wrapping_sub(EACH * u64::from(limit)) | word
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
    let (chunks, rest) = bytes[at..].as_chunks::<8>();
    for (index, &chunk) in chunks.iter().enumerate() {
        let marks = mark(u64::from_le_bytes(chunk)) & HIGH_BITS;
        if marks != 0 {
            return at + 8 * index + marks.trailing_zeros() as usize / 8;
        }
    }
    let marks = mark(padded(rest)) & HIGH_BITS;
    bytes.len().min(at + 8 * chunks.len() + marks.trailing_zeros() as usize / 8)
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

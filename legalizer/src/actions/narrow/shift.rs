//! Wide shifts. Whole words move by renaming, selects or memory, and the rest by funnel shifts.

use legato_mir::{Align, IntPredicate, Mem, Opcode, Reg, Regs};
use smallvec::smallvec;

use crate::Editor;
use crate::types::{I64, WORD_BITS};

const WORD_BYTES: u32 = WORD_BITS / 8;

/// The words of a `G_SHL`, `G_LSHR` or `G_ASHR`.
pub(super) fn shift(editor: &mut Editor, opcode: Opcode) -> Regs {
    let [value, amount] = editor.operands();
    let amount = editor.zext(amount, I64);
    let mut words = editor.words(value);
    let count = words.len();
    let fill = match opcode {
        Opcode::Ashr => editor.sign(words[count - 1]),
        _ => editor.constant(I64, 0),
    };
    // From here on, bits move toward index zero whatever the direction.
    let is_left = opcode == Opcode::Shl;
    if is_left {
        words.reverse();
    }
    let shifter = Shifter { opcode, fill };
    let mut shifted = match editor.known(amount) {
        Some(amount) => shifter.by_constant(editor, &words, amount),
        None if count == 2 => shifter.two_words(editor, [words[0], words[1]], amount),
        None => shifter.through_memory(editor, &words, amount),
    };
    if is_left {
        shifted.reverse();
    }
    shifted
}

/// Shifts a list of words toward index zero.
#[derive(Clone, Copy)]
struct Shifter {
    opcode: Opcode,
    /// The word that is shifted in.
    fill: Reg,
}

impl Shifter {
    /// `word` shifted by less than a word, with bits from the `next` one.
    fn funnel(self, editor: &mut Editor, word: Reg, next: Reg, amount: Reg) -> Reg {
        if word == self.fill && next == self.fill {
            word
        } else if next == self.fill {
            editor.op(self.opcode, &[word, amount])
        } else if self.opcode == Opcode::Shl {
            editor.op(Opcode::Fshl, &[word, next, amount])
        } else {
            editor.op(Opcode::Fshr, &[next, word, amount])
        }
    }

    fn by_constant(self, editor: &mut Editor, words: &[Reg], amount: u64) -> Regs {
        let whole_words = (amount / u64::from(WORD_BITS)) as usize;
        let bits = amount % u64::from(WORD_BITS);
        let word = |index: usize| words.get(index + whole_words).copied().unwrap_or(self.fill);
        if bits == 0 {
            return (0..words.len()).map(word).collect();
        }
        let bits = editor.constant(I64, bits as i64);
        (0..words.len())
            .map(|index| self.funnel(editor, word(index), word(index + 1), bits))
            .collect()
    }

    /// Shifts by the amount modulo a word, and then selects by whether a whole word moves too.
    fn two_words(self, editor: &mut Editor, [near, far]: [Reg; 2], amount: Reg) -> Regs {
        let bits = editor.op_constant(Opcode::And, amount, (WORD_BITS - 1).into());
        let near = self.funnel(editor, near, far, bits);
        let far = editor.op(self.opcode, &[far, bits]);
        let whole_word = editor.op_constant(Opcode::And, amount, WORD_BITS.into());
        let is_small = editor.icmp_constant(IntPredicate::Eq, whole_word, 0);
        smallvec![editor.select(is_small, near, far), editor.select(is_small, far, self.fill)]
    }

    /// Stores the words and enough fill for any amount, and loads them from further on.
    fn through_memory(self, editor: &mut Editor, words: &[Reg], amount: Reg) -> Regs {
        let fill_words = words.len().next_power_of_two();
        let array_words = words.len() + fill_words;
        let mem = Mem::new(I64, Align::natural(I64));
        let offset_of = |index: usize| index as i64 * i64::from(WORD_BYTES);
        let array = editor.temporary(array_words as u32 * WORD_BYTES);
        for index in 0..array_words {
            let address = editor.offset(array, offset_of(index));
            editor.store(words.get(index).copied().unwrap_or(self.fill), address, mem);
        }

        // The mask keeps the loads inside the array even if the amount is too large.
        let whole_words = editor.shift(Opcode::Lshr, amount, WORD_BITS.ilog2());
        let whole_words = editor.op_constant(Opcode::And, whole_words, fill_words as i64 - 1);
        let start = editor.element_address(array, whole_words, WORD_BYTES);
        let bits = editor.op_constant(Opcode::And, amount, (WORD_BITS - 1).into());
        let mut shifted = Regs::with_capacity(words.len());
        let mut word = editor.load(start, mem);
        for index in 1..=words.len() {
            let address = editor.offset(start, offset_of(index));
            let next = editor.load(address, mem);
            shifted.push(self.funnel(editor, word, next, bits));
            word = next;
        }
        shifted
    }
}

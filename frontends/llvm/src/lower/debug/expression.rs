//! A `DIExpression`: how a variable follows from the operands of a debug record.

pub const DEREF: u64 = 0x06;

/// The number of an item, from its text.
pub fn item_named(word: &str) -> u64 {
    if word == "DW_OP_deref" { DEREF } else { 0 }
}

//! A `DIExpression`: how a variable follows from the operands of a debug record.

pub const DEREF: u64 = 0x06;

/// The number of an item, from its text.
pub fn item_named(word: &str) -> u64 {
    match word {
        "DW_OP_deref" => DEREF,
        "DW_OP_constu" => 0x10,
        "DW_OP_consts" => 0x11,
        "DW_OP_mul" => 0x1e,
        "DW_OP_plus" => 0x22,
        "DW_OP_plus_uconst" => 0x23,
        "DW_OP_deref_size" => 0x94,
        "DW_OP_stack_value" => 0x9f,
        "DW_OP_LLVM_fragment" => 0x1000,
        _ => word.parse().unwrap_or(0),
    }
}

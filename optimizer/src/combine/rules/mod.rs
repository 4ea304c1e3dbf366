//! The rewrites. Each gives the value that replaces its instruction's result, or declines.
//!
//! A rule's function is its name in `legato explain`. Those that need any type to be at hand run
//! only before legalization.

mod algebra;
mod bits;
mod conditions;
mod division;
mod lanes;
mod memory;

use legato_mir::Opcode::{self, *};
use legato_mir::Reg;

use crate::combine::editor::Editor;
use algebra::*;
use bits::*;
use conditions::*;
use division::*;
use lanes::*;
use memory::*;

/// The name of the rule that applied, and what it gave.
type Outcome = Option<(&'static str, Reg)>;

macro_rules! rules {
    ($($($opcode:ident)|+ => $($rule:ident),* $(; early $($early:ident),+)?.)*) => {
        /// Tries the rules of the instruction's opcode in order.
        #[inline]
        pub(crate) fn apply(e: &mut Editor, is_early: bool) -> Outcome {
            match e.opcode {
                $($($opcode)|+ => {
                    $(if let Some(value) = $rule(e) { return Some((stringify!($rule), value)); })*
                    $($(if is_early && let Some(value) = $early(e) { return Some((stringify!($early), value)); })+)?
                })*
                _ => {}
            }
            None
        }

        /// The names of all rules, some more than once.
        pub const RULES: &[&str] = &[$($(stringify!($rule),)* $($(stringify!($early),)+)?)*];
    };
}

rules! {
    Add => known_result, constant_to_the_right, identity, join_constants, add_negation.
    Sub => known_result, identity, same_operands, add_negation.
    Mul => known_result, constant_to_the_right, identity, join_constants, multiply_by_shifting; early multiply_lanes_by_adding.
    And => known_result, constant_to_the_right, redundant_mask, same_operands, join_constants, unread_bits; early narrow_load.
    Or => known_result, constant_to_the_right, identity, same_operands, join_constants; early join_loads, rotate.
    Xor => known_result, constant_to_the_right, identity, same_operands, join_constants, invert_comparison.
    Shl => known_result, identity, join_shifts, shift_back, unread_bits; early shift_an_extension.
    Lshr => known_result, identity, join_shifts, shift_pair, shift_before_truncating; early narrow_load.
    Ashr => known_result, identity, join_shifts, shift_pair, without_sign; early narrow_load.
    Udiv | Urem => known_result; early divisibility, remainder_from_quotient, divide_unsigned, narrow_division.
    Sdiv | Srem => known_result; early without_sign, divisibility, remainder_from_quotient, divide_signed.
    Umin | Umax | Smin | Smax | Ctpop | Ctlz | Cttz | Bswap => known_result.
    SextInreg => known_result, redundant_sign_extension, unread_bits.
    Zext => known_result, join_casts, restore_truncated; early extending_load.
    Sext => known_result, join_casts, restore_truncated; early without_sign, extending_load.
    Anyext => join_casts.
    Trunc => known_result, join_casts, unread_bits; early narrow_load.
    Bitcast | PtrToInt | IntToPtr => round_trip.
    PtrAdd => identity, join_constants.
    Icmp => known_result, swap_comparison, test_of_flag; early compare_unextended, single_bit.
    Select => known_choice, select_of_inverse; early select_as_logic, select_as_sum.
    Phi | Freeze => single_value.
    Fneg => negate_constant.
    Sitofp | Uitofp => ; early convert_constant.
    Fmul => ; early double_by_adding.
    InsertLane => ; early inserts_as_build.
    Fdiv => ; early multiply_by_reciprocal.
    ExtractLane => ; early follow_lane.
    ShuffleVector => ; early shuffle_as_splat.
}

/// The bits of its first operand that an instruction with a constant right side reads.
fn demanded(e: &Editor, opcode: Opcode) -> Option<u64> {
    use crate::combine::facts::mask;
    match opcode {
        Trunc => e.bits().map(mask),
        SextInreg => Some(mask(e.imm().int() as u32)),
        And => Some(e.own_number()?.1),
        _ => Some(mask(e.bits()? - e.own_number()?.1 as u32)),
    }
}

//! The signatures of the targets' operations, for the generator of intrinsics.

use legato_aarch64::Aarch64;
use legato_isel::{Effect, Slot, Target, TargetOp};
use legato_testing::differential::intrinsics::{Intrinsic, Operand};
use legato_testing::suite::Machine;
use legato_x86_64::X86_64;

/// The intrinsics of a machine, and the features that they need.
pub fn of(machine: Machine) -> (Vec<Intrinsic>, &'static str) {
    if machine.is_x86_64() {
        (signatures(X86_64::new(Default::default())), "+avx,+crc32,+aes,+pclmul")
    } else {
        (signatures(Aarch64::new(Default::default())), "+neon,+crc")
    }
}

fn signatures(target: &impl Target) -> Vec<Intrinsic> {
    let ops = (0..).map_while(|row| target.target_op(row)).map(|offer| offer.op);
    let mut intrinsics = Vec::new();
    for op in ops.filter(|op| is_repeatable(op)) {
        for overload in op.variants() {
            let operand = |&slot: &Slot| match slot {
                Slot::Immediate { ty, max } => Operand::Immediate(ty, max),
                _ => Operand::Value(slot.types(overload)[0]),
            };
            // A reduction of narrow lanes gives an integer of any size.
            let is_reduction = matches!(op.results, [Slot::OneOf(_)]);
            intrinsics.push(Intrinsic {
                mask: is_reduction.then(|| (1 << overload.element_bits()) - 1),
                name: op.name.into(),
                operands: op.operands.iter().map(operand).collect(),
                results: op.results.iter().map(|slot| slot.types(overload)[0]).collect(),
            });
        }
    }
    intrinsics
}

/// Whether it gives the same results in every run. A conversion that depends on the rounding mode
/// does, since nothing changes that here.
fn is_repeatable(op: &TargetOp) -> bool {
    match op.operands {
        [] => false,
        [Slot::Is(ty)] if ty.is_vector() => true,
        _ => op.effect == Effect::Pure,
    }
}

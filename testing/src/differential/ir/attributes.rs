//! Groups of function attributes that change the code, but none of its results.

use fastrand::Rng;

use crate::suite::Machine;

/// Each function names one of so many groups.
const GROUPS: u32 = 64;

/// A group has at most one attribute of each list.
const CHOICES: [&[&str]; 10] = [
    &["ssp", "sspstrong", "sspreq"],
    &["\"frame-pointer\"=\"all\"", "\"frame-pointer\"=\"non-leaf\""],
    &["\"sign-return-address\"=\"non-leaf\"", "\"sign-return-address\"=\"all\""],
    &["\"branch-target-enforcement\""],
    &["\"zero-call-used-regs\"=\"all-gpr\"", "\"zero-call-used-regs\"=\"used\""],
    &["noredzone"],
    &["cold"],
    &["noimplicitfloat"],
    &["\"no-jump-tables\"=\"true\""],
    &["\"disable-tail-calls\"=\"true\""],
];
const REALIGNMENTS: [&str; 2] = ["\"stackrealign\"", "alignstack=64"];
/// Reserved registers, and the extensions that change the selection of generic instructions. QEMU has all.
const AARCH64_FEATURES: [&str; 2] = [
    "\"target-features\"=\"+reserve-x18,+reserve-x20,+reserve-x28\"",
    "\"target-features\"=\"+v8.6a,+fullfp16,+sha3\"",
];
const RISCV64_FEATURES: [&str; 2] = [
    "\"target-features\"=\"+reserve-x18,+reserve-x20,+reserve-x27\"",
    "\"target-features\"=\"+zba,+zbb\"",
];

/// Only groups of even numbers set registers aside, by reserving them or for a realigned stack.
pub(super) fn random_group(rng: &mut Rng, may_reserve: bool) -> u32 {
    let number = rng.u32(..GROUPS);
    if may_reserve { number } else { number | 1 }
}

/// The groups for legato. The first half ask for nothing.
pub(super) fn demanding_groups(machine: Machine) -> String {
    groups(|number| {
        let mut rng = Rng::with_seed(number.into());
        let mut group = Vec::new();
        if number < GROUPS / 2 {
            return group;
        }
        for list in CHOICES {
            if rng.u32(..3) == 0 {
                group.extend(rng.choice(list).copied());
            }
        }
        let may_reserve = number % 2 == 0;
        if may_reserve && rng.bool() {
            group.extend(rng.choice(REALIGNMENTS));
        }
        let [reservation, extensions] = match machine.name {
            "aarch64" => AARCH64_FEATURES,
            "riscv64" => RISCV64_FEATURES,
            _ => return group,
        };
        if may_reserve && rng.bool() {
            group.push(reservation);
        } else if !machine.is_host() && rng.bool() {
            group.push(extensions);
        }
        group
    })
}

/// The groups for llc, which gives the expected output with no demand on its code.
pub(super) fn plain_groups() -> String {
    groups(|_| Vec::new())
}

fn groups(attributes: impl Fn(u32) -> Vec<&'static str>) -> String {
    // LLVM takes no empty group.
    let group = |number| {
        format!("attributes #{number} = {{ noinline {} }}\n", attributes(number).join(" "))
    };
    (0..GROUPS).map(group).collect()
}

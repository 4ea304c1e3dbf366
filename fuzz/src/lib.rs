//! What the fuzzers share.

use std::num::NonZeroUsize;

use legato::{Module, Options, Target};

/// The target that an input is for. The two with the most code of their own get half of all inputs.
pub fn target(input: &(impl AsRef<[u8]> + ?Sized)) -> Target {
    const OTHERS: [Target; 5] = [
        Target::Riscv64,
        Target::X86_64WindowsGnu,
        Target::X86_64WindowsMsvc,
        Target::X86_64MacOs,
        Target::Aarch64MacOs,
    ];
    if has_length_bit(input, 3) {
        return OTHERS[(input.as_ref().len() >> 4) % OTHERS.len()];
    }
    if has_length_bit(input, 0) { Target::Aarch64 } else { Target::X86_64 }
}

/// Compiles with all checks on. An error is a fine outcome; libFuzzer stops at any panic.
pub fn compile(module: &Module, input: &(impl AsRef<[u8]> + ?Sized)) {
    let mut options = Options::default();
    options.target = Some(target(input));
    options.optimize = !has_length_bit(input, 1);
    options.debug = !has_length_bit(input, 2);
    options.threads = Some(NonZeroUsize::MIN);
    options.verify = true;
    _ = module.compile(&options);
}

/// The length of an input chooses its options, so that the fuzzer can steer them.
fn has_length_bit(input: &(impl AsRef<[u8]> + ?Sized), bit: u32) -> bool {
    // The length of bitcode is a multiple of four, but zeros may follow it.
    input.as_ref().len() >> bit & 1 != 0
}

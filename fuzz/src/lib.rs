//! What the fuzzers share.

use std::num::NonZeroUsize;

use legato::{Module, Options, Target};

/// The target that an input is for.
pub fn target(text: &str) -> Target {
    if has_length_bit(text, 0) { Target::Aarch64 } else { Target::X86_64 }
}

/// Compiles with all checks on. An error is a fine outcome; libFuzzer stops at any panic.
pub fn compile(module: &Module, text: &str) {
    let mut options = Options::default();
    options.target = Some(target(text));
    options.optimize = !has_length_bit(text, 1);
    options.debug = !has_length_bit(text, 2);
    options.threads = Some(NonZeroUsize::MIN);
    options.verify = true;
    _ = module.compile(&options);
}

/// The length of an input chooses its options, so that the fuzzer can steer them.
fn has_length_bit(text: &str, bit: u32) -> bool {
    text.len() >> bit & 1 != 0
}

//! What the fuzzers share.

use std::num::NonZeroUsize;

use legato::{Module, Options, Target};

/// The target that an input is for. Its length decides, so that the fuzzer can steer it.
pub fn target(text: &str) -> Target {
    [Target::X86_64, Target::Aarch64][text.len() % 2]
}

/// Compiles with all checks on. An error is a fine outcome; libFuzzer stops at any panic.
pub fn compile(module: &Module, text: &str) {
    let mut options = Options::default();
    (options.target, options.threads) = (Some(target(text)), Some(NonZeroUsize::MIN));
    (options.optimize, options.debug, options.verify) =
        (text.len() & 2 == 0, text.len() & 4 == 0, true);
    _ = module.compile(&options);
}

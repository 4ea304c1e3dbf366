//! MIR text, and LLVM's MIR if the corpus is of that.

#![no_main]

use legato::{Language, Module};

libfuzzer_sys::fuzz_target!(|text: &str| {
    legato_fuzz::compile(&Module::from_text("input", text, Language::Mir), text);
});

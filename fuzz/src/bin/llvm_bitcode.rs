//! LLVM bitcode.

#![no_main]

use legato::{Language, Module};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(module) = Module::from_bytes("input", bytes.to_vec(), Language::LlvmIr) {
        legato_fuzz::compile(&module, bytes);
    }
});

//! The toy language. What passes its checker must not misuse the builder.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    match legato_toy::compile("input", text, legato_fuzz::target(text)) {
        Ok(module) => legato_fuzz::compile(&module, text),
        Err(message) => assert!(message.contains("-->") || message.contains("1 GiB"), "{message}"),
    }
});

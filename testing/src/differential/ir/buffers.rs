//! Buffers on the stack, which bring stack protectors, probes and a moving stack pointer into play.

use super::types::Type;
use super::writer::Writer;

/// Within the red zone and beyond it, and around the sizes from which on a frame is probed.
const SIZES: [u32; 10] = [4, 9, 24, 100, 300, 1100, 3500, 4096, 9000, 70000];
/// No longer copy or fill is asked to be inline.
const LONGEST_INLINE: u32 = 300;

impl Writer<'_, '_> {
    /// Fills a buffer, has a call made while it lives, and reads it at a computed place.
    pub fn buffer(&mut self) {
        let size = self.pick(&SIZES);
        let align = self.pick(&[1, 4, 16, 32, 256]);
        let mark = if self.one_in(3) { Some(self.new_name("%mark")) } else { None };
        let address = match &mark {
            Some(mark) => self.dynamic_buffer(mark, size, align),
            None => self.slot(format_args!("[{size} x i8], align {align}")),
        };
        let byte = self.value(Type::int(8));
        self.write_bytes("memset", "p0", &address, &byte.to_string(), size);
        if self.call_depth == 0 {
            let length = self.rng().u32(..=size.min(LONGEST_INLINE));
            self.write_bytes("memcpy", "p0.p0", &address, "ptr %in", length);
        }
        if self.rng().bool() {
            self.hostile_call();
        }

        let number = self.variable(Type::I32);
        let places = size.min(2 * LONGEST_INLINE) - 3;
        let index = self.assign(Type::I32, format!("urem {number}, {places}"));
        let place = self.new_name("%p");
        self.line(format!("{place} = getelementptr i8, ptr {address}, {index}"));
        let word = self.assign(Type::I32, format!("load i32, ptr {place}, align 1"));
        self.values.push(word);
        if let Some(mark) = mark {
            self.line(format!("call void @llvm.stackrestore.p0(ptr {mark})"));
        }
    }

    /// Saves the stack pointer as `mark`, and allocates at least `least` bytes.
    fn dynamic_buffer(&mut self, mark: &str, least: u32, align: u32) -> String {
        self.declare("ptr @llvm.stacksave.p0()".into());
        self.declare("void @llvm.stackrestore.p0(ptr)".into());
        let number = self.variable(Type::I32);
        let more = self.assign(Type::I32, format!("and {number}, 63"));
        let size = self.assign(Type::I32, format!("add {more}, {least}"));
        let address = self.new_name("%buffer");
        self.line(format!("{mark} = call ptr @llvm.stacksave.p0()"));
        self.line(format!("{address} = alloca i8, {size}, align {align}"));
        address
    }

    /// Calls `memset` or `memcpy`, which may be inline or volatile.
    fn write_bytes(&mut self, name: &str, pointers: &str, to: &str, source: &str, length: u32) {
        let is_inline = length <= LONGEST_INLINE && self.one_in(3);
        let is_volatile = self.one_in(4);
        let form = if is_inline { ".inline" } else { "" };
        let callee = format!("void @llvm.{name}{form}.{pointers}.i64");
        let (source_type, _) = source.split_once(' ').expect("an argument has a type");
        self.declare(format!("{callee}(ptr, {source_type}, i64, i1)"));
        self.line(format!("call {callee}(ptr {to}, {source}, i64 {length}, i1 {is_volatile})"));
    }
}

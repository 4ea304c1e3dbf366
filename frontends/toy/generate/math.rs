//! The functions of C's math library that are operations of legato's.

use legato::{BinaryOp, Type, UnaryOp, Value};

use super::Generator;

/// A program that declares one of these needs the library's `sqrt`, which sets `errno`.
const ERRNO_READERS: [&str; 4] = ["__errno_location", "__error", "_errno", "perror"];

impl Generator<'_, '_> {
    /// The result of the `extern` function `name`, if it is one of those and is declared as in C.
    pub(super) fn math(&mut self, name: &str, arguments: &[Value], result: Type) -> Option<Value> {
        let name = match result {
            Type::F64 => name,
            Type::F32 => name.strip_suffix('f')?,
            _ => return None,
        };
        if arguments.iter().any(|argument| argument.ty() != result) {
            return None;
        }
        let reads_errno = ERRNO_READERS.iter().any(|&it| self.context.external.contains(it));
        Some(match (name, arguments) {
            ("sqrt", &[x]) if !reads_errno => self.f.unary(UnaryOp::Sqrt, x),
            ("fabs", &[x]) => self.f.unary(UnaryOp::Abs, x),
            ("floor", &[x]) => self.f.unary(UnaryOp::Floor, x),
            ("ceil", &[x]) => self.f.unary(UnaryOp::Ceil, x),
            ("trunc", &[x]) => self.f.unary(UnaryOp::Trunc, x),
            ("round", &[x]) => self.f.unary(UnaryOp::Round, x),
            ("copysign", &[x, y]) => self.f.binary(BinaryOp::CopySign, x, y),
            _ => return None,
        })
    }
}

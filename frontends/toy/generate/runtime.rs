//! Printing, and stopping with a message. Both go through the C library.

use legato::{
    BinaryOp, Comparison, Error, FunctionBuilder, ModuleBuilder, Signature, Type, UnaryOp, Value,
};

use super::super::Span;
use super::super::syntax::Expr;
use super::super::types::Shape;
use super::{Context, Generator};

/// The exit status of a program that a check has stopped.
const STOPPED: i128 = 101;
const STANDARD_ERROR: i128 = 2;
/// No function of a program can have these names.
const STOP: &str = "toy.stop";
const WIDE_PRINTER: &str = "toy.print_wide";
/// The wide printer takes a number in digits of so many bits.
const DIGIT_BITS: u32 = 32;

impl Context<'_> {
    fn printf(&mut self, f: &mut FunctionBuilder, format: &str, values: &[Value]) {
        let signature = Signature::new(&[Type::PTR], Some(Type::I32)).variadic();
        let mut arguments = vec![f.string(format)];
        arguments.extend(values);
        // The `printf` of Windows knows no `long double` of MinGW's, and spells exponents otherwise.
        let name = if self.target.is_mingw() { "__mingw_printf" } else { "printf" };
        self.call(f, name, &signature, &arguments);
    }

    /// Prints to the standard error stream.
    fn complain(&mut self, f: &mut FunctionBuilder, format: &str, values: &[Value]) {
        let mut destination = f.int(Type::I32, STANDARD_ERROR);
        let mut name = "dprintf";
        // Windows has only `fprintf`, and a function that gives the stream of each descriptor.
        if self.target.is_windows() {
            let signature = Signature::new(&[Type::I32], Some(Type::PTR));
            let stream = self.call(f, "__acrt_iob_func", &signature, &[destination]);
            destination = stream.unwrap_or(destination);
            name = "fprintf";
        }
        let signature = Signature::new(&[destination.ty(), Type::PTR], Some(Type::I32)).variadic();
        let mut arguments = vec![destination, f.string(format)];
        arguments.extend(values);
        self.call(f, name, &signature, &arguments);
    }

    pub(super) fn flush(&mut self, f: &mut FunctionBuilder) {
        let all_streams = f.int(Type::PTR, 0);
        self.call(f, "fflush", &Signature::new(&[Type::PTR], Some(Type::I32)), &[all_streams]);
    }

    fn print_wide(&mut self, f: &mut FunctionBuilder, digits: Value, count: Value) {
        let signature = Signature::new(&[Type::PTR, Type::U64], None);
        self.call(f, WIDE_PRINTER, &signature, &[digits, count]);
    }

    /// Prints the problem and where it is, after all that the program has printed, and exits.
    fn stop(&mut self, f: &mut FunctionBuilder, span: Span, problem: &str) {
        let (line, column) = self.line_and_column(span);
        let message = f.string(format!("{line}:{column}: {problem}"));
        self.call(f, STOP, &Signature::new(&[Type::PTR], None), &[message]);
        f.unreachable();
    }
}

impl<'a> Generator<'a, '_> {
    pub(super) fn stop_if(&mut self, condition: Value, span: Span, problem: &str) {
        let stop = self.f.block();
        let go_on = self.f.block();
        self.f.branch(condition, stop, go_on);
        self.f.enter(stop);
        self.context.stop(&mut self.f, span, problem);
        self.f.enter(go_on);
    }

    /// Prints the values with spaces between them, and ends the line.
    pub(super) fn print(&mut self, arguments: &[Expr], values: &[Value]) {
        let shapes = arguments.iter().map(|argument| self.shape(argument));
        let values: Vec<_> = shapes.zip(values.iter().copied()).collect();
        self.print_values(&values, "\n");
    }

    /// Prints the values with spaces between them, and then the format `end`.
    pub(super) fn print_values(&mut self, values: &[(Shape, Value)], end: &str) {
        let mut format = String::new();
        let mut pending = Vec::new();
        for (index, &(shape, value)) in values.iter().enumerate() {
            if index > 0 {
                format.push(' ');
            }
            let (directive, printable) = self.printable(shape, value);
            format += directive;
            pending.push(printable);
            // `printf` cannot print such digits, so the line is printed in parts.
            if let Shape::Int { bits: bits @ 65.., .. } = shape {
                self.context.printf(&mut self.f, &format, &pending);
                format.clear();
                pending.clear();
                self.print_magnitude(value, bits);
            }
        }
        self.context.printf(&mut self.f, &(format + end), &pending);
    }

    /// A directive of `printf` with its argument. That of a wide integer is only the sign.
    fn printable(&mut self, shape: Shape, value: Value) -> (&'static str, Value) {
        let f = &mut self.f;
        let (condition, words) = match shape {
            Shape::Str => return ("%s", value),
            Shape::Int { bits: ..=64, is_signed: true } => {
                return ("%lld", f.convert(value, Type::I64));
            }
            Shape::Int { bits: ..=64, is_signed: false } => {
                return ("%llu", f.convert(value, Type::U64));
            }
            Shape::Float(format) => {
                let (directive, ty) = match format {
                    Type::F80 | Type::F128 => ("%.18Lg", self.context.target.long_double()),
                    Type::F64 => ("%.15g", Type::F64),
                    _ => ("%.7g", Type::F64),
                };
                // Machines differ in the sign of a NaN.
                let value = f.convert(value, ty);
                let is_nan = f.compare(Comparison::Ne, value, value);
                let positive = f.unary(UnaryOp::Abs, value);
                return (directive, f.select(is_nan, positive, value));
            }
            Shape::Bool => (value, ["true", "false"]),
            Shape::Int { .. } => {
                let zero = f.int(value.ty(), 0);
                (f.compare(Comparison::Lt, value, zero), ["-", ""])
            }
            _ => return ("0x%llx", f.convert(value, Type::U64)),
        };
        let [yes, no] = words.map(|word| f.string(word));
        ("%s", f.select(condition, yes, no))
    }

    fn print_magnitude(&mut self, value: Value, bits: u32) {
        let f = &mut self.f;
        let count = bits.div_ceil(DIGIT_BITS);
        let padded = Type::uint(count * DIGIT_BITS);
        let absolute = f.unary(UnaryOp::Abs, value);
        let unsigned = f.convert(absolute, Type::uint(bits));
        let magnitude = f.convert(unsigned, padded);
        let copy = f.variable("", padded);
        f.set(copy, magnitude);
        let digits = f.address_of(copy);
        let count = f.int(Type::U64, count.into());
        self.context.print_wide(f, digits, count);
    }
}

/// Defines the functions of the runtime that the program calls.
pub(super) fn define(context: &mut Context, module: &mut ModuleBuilder) -> Result<(), Error> {
    if context.functions.contains_key(STOP) {
        define_stop(context, module)?;
    }
    if context.functions.contains_key(WIDE_PRINTER) {
        define_wide_printer(context, module)?;
    }
    Ok(())
}

/// The function that each failed check calls. It keeps the checks small.
fn define_stop(context: &mut Context, module: &mut ModuleBuilder) -> Result<(), Error> {
    let (symbol, _) = context.functions[STOP];
    module.make_local(symbol);
    let mut f = module.define(symbol);
    f.never_inline();
    context.flush(&mut f);
    let message = [f.string(context.path), f.argument(0)];
    context.complain(&mut f, "%s:%s\n", &message);
    if context.links.is_some() {
        // A REPL goes on with its next entry.
        let nothing = f.int(Type::PTR, 0);
        f.throw(nothing, None);
    } else {
        let status = f.int(Type::I32, STOPPED);
        context.call(&mut f, "exit", &Signature::new(&[Type::I32], None), &[status]);
        f.unreachable();
    }
    f.finish()
}

/// The function that prints a number of `count` digits: it divides them by a billion in
/// place, prints the quotient unless that is zero, and then the remainder.
fn define_wide_printer(context: &mut Context, module: &mut ModuleBuilder) -> Result<(), Error> {
    let (symbol, _) = context.functions[WIDE_PRINTER];
    module.make_local(symbol);
    let mut f = module.define(symbol);
    let digits = f.argument(0);
    let count = f.argument(1);
    let index = f.parameter(1, "");
    let zero = f.int(Type::U64, 0);
    let one = f.int(Type::U64, 1);
    let digit_bits = f.int(Type::U64, DIGIT_BITS.into());
    let billion = f.int(Type::U64, 1_000_000_000);
    let remainder = f.variable("", Type::U64);
    // All digits of the quotient so far, joined by `|`.
    let quotient_bits = f.variable("", Type::U64);
    let step = f.block();
    let divided = f.block();
    let leading = f.block();
    let trailing = f.block();
    f.set(remainder, zero);
    f.set(quotient_bits, zero);
    f.jump(step);

    f.enter(step);
    let above = f.get(index);
    let carried = f.get(remainder);
    let seen = f.get(quotient_bits);
    let place = f.binary(BinaryOp::Sub, above, one);
    let carried = f.binary(BinaryOp::Shl, carried, digit_bits);
    let address = f.element(Type::U32, digits, place);
    let digit = f.load(Type::U32, address);
    let digit = f.convert(digit, Type::U64);
    let dividend = f.binary(BinaryOp::Or, carried, digit);
    let quotient = f.binary(BinaryOp::Div, dividend, billion);
    let rest = f.binary(BinaryOp::Rem, dividend, billion);
    let digit = f.convert(quotient, Type::U32);
    let seen = f.binary(BinaryOp::Or, seen, quotient);
    f.store(address, digit);
    f.set(index, place);
    f.set(remainder, rest);
    f.set(quotient_bits, seen);
    let is_last = f.compare(Comparison::Eq, place, zero);
    f.branch(is_last, divided, step);

    f.enter(divided);
    let is_leading = f.compare(Comparison::Eq, seen, zero);
    f.branch(is_leading, leading, trailing);
    f.enter(leading);
    context.printf(&mut f, "%llu", &[rest]);
    f.ret(None);
    f.enter(trailing);
    context.print_wide(&mut f, digits, count);
    context.printf(&mut f, "%09llu", &[rest]);
    f.ret(None);
    f.finish()
}

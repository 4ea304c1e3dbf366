//! Printing, and stopping with a message. Both go through the C library.

use legato::{
    BinaryOp, Comparison, Error, FunctionBuilder, ModuleBuilder, Signature, Target, Type, UnaryOp,
    Value,
};

use super::super::Span;
use super::super::check::RUNTIME;
use super::super::syntax::Expr;
use super::super::types::Shape;
use super::{Context, Generator};

/// The exit status of a program that a check has stopped.
const STOPPED: i128 = 101;
const STANDARD_ERROR: i128 = 2;
/// No function of a program can have this name.
const WIDE_PRINTER: &str = "toy.print_wide";

impl Context<'_> {
    fn printf(&mut self, f: &mut FunctionBuilder, format: &str, values: &[Value]) {
        let ([printf, ..], format) = (RUNTIME, f.string(format));
        self.call(
            f,
            printf,
            &Signature::new(&[Type::PTR], Some(Type::I32)).variadic(),
            &[&[format], values].concat(),
        );
    }

    fn print_wide(&mut self, f: &mut FunctionBuilder, digits: Value, count: Value) {
        self.needs_wide_printer = true;
        self.call(
            f,
            WIDE_PRINTER,
            &Signature::new(&[Type::PTR, Type::U64], None),
            &[digits, count],
        );
    }
}

impl<'a> Generator<'a, '_> {
    pub(super) fn stop_if(&mut self, condition: Value, span: Span, problem: &str) {
        let ([_, dprintf, fflush, exit], [stop, go_on]) =
            (RUNTIME, [self.f.block(), self.f.block()]);
        let (f, context) = (&mut self.f, &mut *self.context);
        f.branch(condition, stop, go_on);
        f.enter(stop);
        let (line, column) = context.line_and_column(span);
        let message = [
            f.int(Type::I32, STANDARD_ERROR),
            f.string("%s:%s\n"),
            f.string(context.path),
            f.string(format!("{line}:{column}: {problem}")),
        ];
        let (all_streams, status) = (f.int(Type::PTR, 0), f.int(Type::I32, STOPPED));
        context.call(f, fflush, &Signature::new(&[Type::PTR], Some(Type::I32)), &[all_streams]);
        context.call(
            f,
            dprintf,
            &Signature::new(&[Type::I32, Type::PTR], Some(Type::I32)).variadic(),
            &message,
        );
        context.call(f, exit, &Signature::new(&[Type::I32], None), &[status]);
        f.unreachable();
        f.enter(go_on);
    }

    /// Prints the values with spaces between them, and ends the line.
    pub(super) fn print(&mut self, arguments: &[Expr], values: &[Value]) {
        let (mut format, mut pending) = (String::new(), Vec::new());
        for (index, (argument, &value)) in arguments.iter().zip(values).enumerate() {
            format += if index > 0 { " " } else { "" };
            let (directive, printable) = self.printable(self.shape(argument), value);
            format += directive;
            pending.push(printable);
            if let Shape::Int { bits: bits @ 65.., .. } = self.shape(argument) {
                self.context.printf(
                    &mut self.f,
                    &std::mem::take(&mut format),
                    &std::mem::take(&mut pending),
                );
                self.print_magnitude(value, bits);
            }
        }
        self.context.printf(&mut self.f, &(format + "\n"), &pending);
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
                let long_double =
                    if self.context.target == Target::X86_64 { Type::F80 } else { Type::F128 };
                let (directive, ty) = match format {
                    Type::F80 | Type::F128 => ("%.18Lg", long_double),
                    Type::F64 => ("%.15g", Type::F64),
                    _ => ("%.7g", Type::F64),
                };
                // Machines differ in the sign of a NaN.
                let value = f.convert(value, ty);
                let (is_nan, positive) =
                    (f.compare(Comparison::Ne, value, value), f.unary(UnaryOp::Abs, value));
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
        let (f, count) = (&mut self.f, bits.div_ceil(32));
        let absolute = f.unary(UnaryOp::Abs, value);
        let unsigned = f.convert(absolute, Type::uint(bits));
        let (magnitude, copy) =
            (f.convert(unsigned, Type::uint(32 * count)), f.variable("", Type::uint(32 * count)));
        f.set(copy, magnitude);
        let (digits, count) = (f.address_of(copy), f.int(Type::U64, count.into()));
        self.context.print_wide(f, digits, count);
    }
}

/// The function that prints a number of `count` 32-bit digits: it divides them by a billion in
/// place, prints the quotient unless that is zero, and then the remainder.
pub(super) fn define_wide_printer(
    context: &mut Context,
    module: &mut ModuleBuilder,
) -> Result<(), Error> {
    let symbol = context.functions[WIDE_PRINTER].0;
    module.make_local(symbol);
    let mut f = module.define(symbol);
    let (digits, count, index) = (f.argument(0), f.argument(1), f.parameter(1, ""));
    let [zero, one, digit_bits, billion] =
        [0, 1, 32, 1_000_000_000].map(|number| f.int(Type::U64, number));
    let [remainder, quotient_bits] = [(); 2].map(|()| f.variable("", Type::U64));
    let [step, divided, leading, trailing] = [(); 4].map(|()| f.block());
    f.set(remainder, zero);
    f.set(quotient_bits, zero);
    f.jump(step);

    f.enter(step);
    let (above, carried, seen) = (f.get(index), f.get(remainder), f.get(quotient_bits));
    let (place, carried) =
        (f.binary(BinaryOp::Sub, above, one), f.binary(BinaryOp::Shl, carried, digit_bits));
    let address = f.element(Type::U32, digits, place);
    let digit = f.load(Type::U32, address);
    let digit = f.convert(digit, Type::U64);
    let dividend = f.binary(BinaryOp::Or, carried, digit);
    let [quotient, rest] = [BinaryOp::Div, BinaryOp::Rem].map(|op| f.binary(op, dividend, billion));
    let (digit, seen) = (f.convert(quotient, Type::U32), f.binary(BinaryOp::Or, seen, quotient));
    f.store(address, digit);
    for (variable, value) in [(index, place), (remainder, rest), (quotient_bits, seen)] {
        f.set(variable, value);
    }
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

//! The personality of `runtime` on Windows, whose unwinder is the system's (SEH).
//!
//! libgcc has an adapter from that unwinder to a personality routine of the usual kind. But it keeps its
//! routine for C to itself, so the one here reads the table of call sites on its own.

use super::runtime::{
    CLASS, HANDLER_FOUND, INSTALL_CONTEXT, Routine, SEARCH_PHASE, call_library, unless,
};
use super::{Attribute, BinaryOp, Comparison, FunctionBuilder, Signature, Type, Value, Variable};

/// `_URC_CONTINUE_UNWIND`
const CONTINUE_UNWIND: i128 = 8;

pub(super) fn define_handler(f: &mut FunctionBuilder) {
    let [record, frame, context, dispatcher] = std::array::from_fn(|it| f.argument(it));
    let decide = f.make("landing_pad", |f| {
        let symbol = f.module.routine(Routine::Decide)?;
        Ok(f.symbol_address(symbol))
    });
    let arguments = [record, frame, context, dispatcher, decide];
    let answer = call_library(f, "_GCC_specific_handler", &arguments, Some(Type::I32));
    f.ret(Some(answer));
}

/// A landing pad is the handler of legato's own exceptions, and a clean-up for any other.
pub(super) fn define_decide(f: &mut FunctionBuilder) {
    let [_, actions, class, exception, context] = std::array::from_fn(|it| f.argument(it));
    let start = call_library(f, "_Unwind_GetRegionStart", &[context], Some(Type::U64));
    let return_address = call_library(f, "_Unwind_GetIP", &[context], Some(Type::U64));
    let offset = f.binary(BinaryOp::Sub, return_address, start);
    let table = table_of(f, context);
    let pad = find_pad(f, table, offset);
    let go_on = f.int(Type::I32, CONTINUE_UNWIND);
    let has_pad = f.compare_imm(Comparison::Ne, pad, 0);
    unless(f, has_pad, |f| f.ret(Some(go_on)));

    let is_unwinding = f.compare_imm(Comparison::Ne, actions, SEARCH_PHASE);
    unless(f, is_unwinding, |f| {
        let is_own = f.compare_imm(Comparison::Eq, class, CLASS.into());
        let found = f.int(Type::I32, HANDLER_FOUND);
        let answer = f.select(is_own, found, go_on);
        f.ret(Some(answer));
    });
    let selector = f.int(Type::PTR, 0);
    for (register, value) in (0..).zip([exception, selector]) {
        let register = f.int(Type::I32, register);
        call_library(f, "_Unwind_SetGR", &[context, register, value], None);
    }
    let address = f.binary(BinaryOp::Add, start, pad);
    call_library(f, "_Unwind_SetIP", &[context, address], None);
    let install = f.int(Type::I32, INSTALL_CONTEXT);
    f.ret(Some(install));
}

/// The table of the function that `context` is at. The name is too long for a library call.
fn table_of(f: &mut FunctionBuilder, context: Value) -> Value {
    let signature = Signature::new(&[Type::PTR], Some(Type::PTR));
    let getter = f.module().declare("_Unwind_GetLanguageSpecificData", &signature);
    f.module().set_attribute(getter, Attribute::Imported);
    f.call(getter, &[context]).unwrap_or(Value::NONE)
}

/// The offset of the landing pad of the call that returns to `offset`, or zero.
///
/// legato has written the table, so its sites are in order and cover all of the function.
fn find_pad(f: &mut FunctionBuilder, table: Value, offset: Value) -> Value {
    // The header has two encodings, the distance to the types, another encoding, and the sites' size.
    let cursor = f.variable("", Type::PTR);
    f.set(cursor, table);
    skip(f, cursor, 2);
    read_number(f, cursor);
    skip(f, cursor, 1);
    read_number(f, cursor);

    let next = f.block();
    let found = f.block();
    f.jump(next);
    f.enter(next);
    let [start, length, pad, _action] = std::array::from_fn(|_| read_number(f, cursor));
    let end = f.binary(BinaryOp::Add, start, length);
    let is_within = f.compare(Comparison::Le, offset, end);
    f.branch(is_within, found, next);
    f.enter(found);
    pad
}

fn skip(f: &mut FunctionBuilder, cursor: Variable, bytes: i64) {
    let address = f.get(cursor);
    let later = f.offset(address, bytes);
    f.set(cursor, later);
}

/// Reads an unsigned LEB128 number: seven bits from each byte, up to one without its top bit.
fn read_number(f: &mut FunctionBuilder, cursor: Variable) -> Value {
    let zero = f.int(Type::U64, 0);
    let number = f.variable("", Type::U64);
    let shift = f.variable("", Type::U64);
    f.set(number, zero);
    f.set(shift, zero);
    let next = f.block();
    let end = f.block();
    f.jump(next);

    f.enter(next);
    let address = f.get(cursor);
    let byte = f.load(Type::U8, address);
    skip(f, cursor, 1);
    let byte = f.convert(byte, Type::U64);
    let digit = f.binary_imm(BinaryOp::And, byte, 0x7f);
    let amount = f.get(shift);
    let shifted = f.binary(BinaryOp::Shl, digit, amount);
    let lower = f.get(number);
    let sum = f.binary(BinaryOp::Or, lower, shifted);
    f.set(number, sum);
    let amount = f.binary_imm(BinaryOp::Add, amount, 7);
    f.set(shift, amount);
    let is_last = f.compare(Comparison::Eq, digit, byte);
    f.branch(is_last, end, next);
    f.enter(end);
    sum
}

//! Functions for the opcodes that the grid of the tests leaves out, since they have side effects.

use legato_mir::{CallConv, Function, Opcode, Ordering, Type};
use legato_testing::{Rng, load, seed, single};

use super::Amounts;
use crate::Machine;

/// The lengths of copies and fills, besides the short ones.
const LONG_COPIES: [u32; 10] = [31, 32, 33, 47, 64, 100, 127, 128, 129, 300];
const SHORT_COPY: u32 = 24;

pub(super) fn functions(machine: Machine, amounts: Amounts) -> Vec<Function> {
    let mut rng = Rng::with_seed(seed());
    let switches = (0..amounts.mutants / 2).map(|_| switch(&mut rng));
    let sources = switches.chain(accesses()).chain(atomics()).chain(copies()).chain(frames());
    let sources = sources.chain(calls(machine));
    // The verifier says which types an opcode takes.
    sources.filter_map(|source| load(&source).ok()).flat_map(|program| program.bodies).collect()
}

/// A function of one block, which returns `%r` if it has a `result`.
fn function(params: &str, result: Option<Type>, body: &str) -> String {
    match result {
        Some(ty) => format!("func @f({params}) -> {ty} {{\nbb.0:\n{body}\nG_RET %r\n}}"),
        None => format!("func @f({params}) {{\nbb.0:\n{body}\nG_RET\n}}"),
    }
}

fn load_and_store(ty: Type, manner: &str, order: &str) -> [String; 2] {
    let load = format!("%r:_({ty}) = G_LOAD %p :: ({manner} load {order} ({ty}))");
    let store = format!("G_STORE %v, %p :: ({manner} store {order} ({ty}))");
    [function("%p: p0", Some(ty), &load), function(&format!("%p: p0, %v: {ty}"), None, &store)]
}

/// Accesses that claim an alignment, and are volatile or not.
fn accesses() -> impl Iterator<Item = String> {
    single::types()
        .flat_map(|ty| ["", "volatile"].map(|manner| load_and_store(ty, manner, "")))
        .flatten()
}

fn atomics() -> Vec<String> {
    let updates = Opcode::ALL.iter().filter(|it| it.name().starts_with("G_ATOMIC"));
    let mut sources = Vec::new();
    for ty in single::scalars().chain([Type::I64.vector(2)]) {
        for order in Ordering::ALL.iter().map(|order| order.name()) {
            sources.extend(load_and_store(ty, "", order));
            for &opcode in updates.clone() {
                let operands =
                    if opcode == Opcode::CompareExchange { "%p, %v, %w" } else { "%p, %v" };
                let body = format!(
                    "%r:_({ty}) = {} {operands} :: (load store {order} ({ty}))",
                    opcode.name()
                );
                sources.push(function(&format!("%p: p0, %v: {ty}, %w: {ty}"), Some(ty), &body));
            }
        }
    }
    sources
}

fn copies() -> Vec<String> {
    let constants =
        (0..=SHORT_COPY).chain(LONG_COPIES).map(|length| format!("G_CONSTANT {length}"));
    let mut sources = Vec::new();
    for length in constants.chain(["COPY %n".into()]) {
        for operation in [
            "G_MEMCPY %p, %q",
            "G_MEMMOVE %p, %q",
            "G_MEMCPY_INLINE %p, %q",
            "G_MEMSET %p, %byte",
            "G_MEMSET %p, %constant",
            "G_MEMSET_INLINE %p, %byte",
        ] {
            let body = format!(
                "%constant:_(i8) = G_CONSTANT 0xA7\n%length:_(i64) = {length}\n{operation}, %length"
            );
            sources.push(function("%p: p0, %q: p0, %byte: i8, %n: i64", None, &body));
        }
    }
    sources
}

fn frames() -> Vec<String> {
    let mut sources = vec![
        function("%p: p0", Some(Type::P0), "%r:_(p0) = G_STRIP_SIGNATURE %p"),
        function("%p: p0, %q: p0", None, "G_VACOPY %p, %q"),
        "func @f() {\nslot.0: size(8) align(8)\nbb.0:\nG_LIFETIME_START slot.0\nG_LIFETIME_END slot.0\nG_RET\n}".into(),
    ];
    for align in [32, 64, 4096] {
        let body = format!("%r:_(p0) = G_DYN_STACKALLOC %size, align({align})");
        sources.push(function("%size: i64", Some(Type::P0), &body));
    }
    for ty in [Type::I32, Type::I64, Type::I128, Type::F64, Type::F32.vector(4)] {
        sources.push(function("%list: p0", Some(ty), &format!("%r:_({ty}) = G_VAARG %list")));
    }
    sources
}

/// A call that passes and returns each type, under each convention.
fn calls(machine: Machine) -> Vec<String> {
    let platform = machine.rules.platform();
    let mut sources = Vec::new();
    for conv in CallConv::ALL.iter().filter(|&&conv| platform.find(conv, false).is_ok()) {
        for ty in single::types() {
            for attribute in ["", "signext", "zeroext", "llvm"] {
                let conv = conv.name();
                let result = format!("{ty} {attribute}");
                sources.push(format!(
                    "func @f(%a: {ty} {attribute}) -> ({result}, {result}) {conv} {{\nbb.0:
                    %r:_({ty}) {attribute} = G_CALL exact {conv} @f(%a {attribute})
                    G_RET %r, %a\n}}"
                ));
            }
        }
    }
    sources
}

/// A switch with runs of cases, and gaps of all sizes between them.
fn switch(rng: &mut Rng) -> String {
    let bits = *rng.choice(&[3, 8, 16, 24, 32, 32, 64, 64, 96]).expect("there are widths");
    let targets = rng.u32(1..6);
    let mask = u128::MAX >> (u128::BITS - bits);
    let mut value = *rng.choice(&[0, 1, 60, mask / 2 - 2, mask - 3]).expect("there are starts");
    let mut cases: Vec<u128> = Vec::new();
    for _ in 0..rng.u32(..24) {
        if !cases.contains(&(value & mask)) {
            cases.push(value & mask);
        }
        value += rng.choice([1, 1, 1, 2, 3, 20, 63, 64, 1000, 1 << 31]).expect("there are gaps");
    }
    let mut source = format!("func @f(%x: i{bits}) -> i{bits} {{\nbb.start:\n");
    let mut switch = String::from("G_SWITCH %x, bb.default");
    for (index, case) in cases.iter().enumerate() {
        source += &format!("%c{index}:_(i{bits}) = G_CONSTANT {case}\n");
        switch += &format!(", %c{index}, bb.to{}", rng.u32(..targets));
    }
    let default = if rng.u32(..4) == 0 { "G_UNREACHABLE" } else { "G_RET %x" };
    source += &format!("{switch}\nbb.default:\n{default}\n");
    for target in 0..targets {
        source += &format!("bb.to{target}:\nG_RET %x\n");
    }
    source + "}"
}

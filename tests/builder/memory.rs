//! Atomics, thread-locals, masked accesses and the stack.

use std::sync::atomic::Ordering;

use legato::{
    Access, AtomicOp, BinaryOp, Data, Level, ModuleBuilder, Pass, Signature, Target, Type,
};
use legato_testing::suite::Machine;

use crate::harness::{builder, define, mir, repeat, run};
use crate::{LinkedTest, Test};

pub const TESTS: &[Test] = &[("accesses_keep_their_options", accesses_keep_their_options)];
pub const LINKED: &[LinkedTest] = &[("memory", memory)];

/// For each type `t`: `t_Add(place, operand)` and so on, and `t_swap(place, expected, new)`.
fn atomics(module: &mut ModuleBuilder) {
    use AtomicOp::*;
    let integers = [Exchange, Add, Sub, And, Or, Xor, Nand, Min, Max];
    let floats = [Exchange, Add, Sub, Min, Max, Minimum, Maximum];
    let types: [(Type, &[AtomicOp]); 9] = [
        (Type::I8, &integers),
        (Type::U16, &integers),
        (Type::I32, &integers),
        (Type::U64, &integers),
        (Type::I128, &integers),
        (Type::F32, &floats),
        (Type::F64, &floats),
        (Type::BOOL, &[Exchange, And, Or, Xor]),
        (Type::PTR, &[Exchange]),
    ];
    for (ty, ops) in types {
        for &op in ops {
            let signature = Signature::new(&[Type::PTR, ty], Some(ty));
            define(module, &format!("{ty:?}_{op:?}"), &signature, |f, arguments| {
                let old = f.atomic_update(op, arguments[0], arguments[1], Access::new());
                f.ret(Some(old));
            });
        }
        let signature = Signature::new(&[Type::PTR, Type::PTR, ty], Some(Type::BOOL));
        define(module, &format!("{ty:?}_swap"), &signature, |f, arguments| {
            let expected = f.load_with(ty, arguments[1], Access::new().atomic(Ordering::Acquire));
            let access = Access::new().atomic(Ordering::AcqRel);
            let (old, has_stored) =
                f.compare_exchange(arguments[0], expected, arguments[2], access);
            f.store_with(arguments[1], old, Access::new().atomic(Ordering::Release));
            f.ret(Some(has_stored));
        });
    }
}

/// `count(shared, times)` adds one so often to `shared[1]` and to the thread-local `mine`.
fn counters(module: &mut ModuleBuilder) {
    let mine = module.declare_thread_local("mine");
    module.define_data(mine, Data::new(100u64.to_le_bytes()).mutable());
    let theirs = module.declare_thread_local("theirs");
    define(module, "count", &Signature::new(&[Type::PTR, Type::U64], None), |f, arguments| {
        repeat(f, arguments[1], |f, _| {
            let one = f.int(Type::U64, 1);
            let second = Access::new().offset(8).atomic(Ordering::Relaxed);
            f.atomic_update(AtomicOp::Add, arguments[0], one, second);
            for local in [mine, theirs] {
                let place = f.address(local);
                let old = f.load(Type::U64, place);
                let new = f.binary(BinaryOp::Add, old, one);
                f.store(place, new);
            }
        });
        f.fence(Ordering::SeqCst);
        f.ret(None);
    });
}

/// Each takes two arrays and the bits of a mask, and moves eight lanes from the second to the first.
fn masked(module: &mut ModuleBuilder) {
    let lanes = Type::I32.vector(8);
    let signature = Signature::new(&[Type::PTR, Type::PTR, Type::U8, Type::PTR], None);
    for name in ["masked_load", "masked_store", "gather", "scatter"] {
        define(module, name, &signature, |f, arguments| {
            let &[mut to, mut from, bits, indices] = arguments else { unreachable!() };
            let mask = f.bitcast(bits, Type::BOOL.vector(8));
            let indices = f.load(Type::I8.vector(8), indices);
            let access = Access::new().aligned(4).offset(4);
            match name {
                "gather" => from = f.element(Type::I32, from, indices),
                "scatter" => to = f.element(Type::I32, to, indices),
                _ => {}
            }
            if matches!(name, "masked_load" | "gather") {
                let otherwise = f.int(lanes, -1);
                let before = f.offset(from, -4);
                let value = f.load_masked(before, mask, otherwise, access);
                f.store(to, value);
            } else {
                let value = f.load(lanes, from);
                let before = f.offset(to, -4);
                f.store_masked(before, mask, value, access);
            }
            f.ret(None);
        });
    }
}

fn stack(module: &mut ModuleBuilder) {
    let inspect = module.declare("inspect", &Signature::new(&[Type::PTR, Type::U64], None));
    define(module, "allocate_often", &Signature::new(&[Type::U64], None), |f, arguments| {
        repeat(f, arguments[0], |f, round| {
            let saved = f.stack_save();
            let size = f.binary_imm(BinaryOp::Add, round, 50_000);
            let bytes = f.stack_allocate(size, 256);
            let byte = f.convert(size, Type::U8);
            f.fill_with(bytes, byte, size, Access::new().volatile());
            f.call(inspect, &[bytes, size]);
            f.stack_restore(saved);
        });
        f.ret(None);
    });
    define(module, "frame", &Signature::new(&[Type::PTR], None), |f, arguments| {
        let frame = f.frame_address();
        let record_offset = f.module().target().frame_record_offset();
        let record = f.offset(frame, record_offset);
        let length = f.int(Type::U8, 16);
        f.copy_with(arguments[0], record, length, Access::new().volatile());
        let address = f.return_address();
        f.store_with(arguments[0], address, Access::new().offset(16));
        f.ret(None);
    });
}

fn memory(machine: Machine) {
    let mut module = builder(machine);
    atomics(&mut module);
    counters(&mut module);
    masked(&mut module);
    stack(&mut module);
    run(machine, "memory.c", &[&module.finish().unwrap()]);
}

fn accesses_keep_their_options() {
    let mut module = ModuleBuilder::new(Target::X86_64);
    let pair = module.struct_type("Pair", &[("a", Type::I32), ("b", Type::I16)]);
    let large = module.array_type(Type::I64, 100);
    define(&mut module, "f", &Signature::new(&[Type::PTR], None), |f, arguments| {
        let volatile = Access::new().volatile().aligned(32);
        f.load_with(pair, arguments[0], volatile);
        f.load_with(large, arguments[0], volatile);
        let flag = f.load_with(Type::BOOL, arguments[0], Access::new().atomic(Ordering::Acquire));
        f.store_with(arguments[0], flag, Access::new().atomic(Ordering::SeqCst).volatile());
        f.ret(None);
    });
    let text = mir(&module.finish().unwrap(), Level::O2, Pass::Combine);
    let accesses: Vec<&str> = text.lines().filter_map(|line| line.split(":: ").nth(1)).collect();
    let expected = [
        "(volatile load (i32), align 32)",
        "(volatile load (i16), align 4)",
        "(load acquire (i8), align 1)",
        "(volatile store seq_cst (i8), align 1)",
    ];
    assert_eq!(accesses, expected);
    assert!(text.contains("G_MEMCPY_INLINE"), "{text}");
}

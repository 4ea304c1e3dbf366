//! Functions that trap. `traps.c` runs each, and prints the code and how far the function has come.

use std::sync::atomic::Ordering;

use legato::{
    Access, Assembly, AtomicOp, Attribute, BinaryOp, Comparison, Convention, ErrorKind,
    FunctionBuilder, Level, ModuleBuilder, Signature, Symbol, Target, Type, Value,
};
use legato_testing::suite::Machine;

/// The fields of the context.
const GUARD: Access = Access::new();
const STACK_LIMIT: i64 = 8;
const PROGRESS: Access = Access::new().offset(16);

pub fn run(machine: Machine, level: Level) {
    let module = ModuleBuilder::new(machine.triple.parse().unwrap());
    let mut cases = Cases { module, functions: Vec::new(), expected: Vec::new() };
    cases.accesses();
    cases.atomics();
    cases.conditions();
    cases.stack_limits();
    cases.pinned_register();
    let Cases { mut module, functions, expected } = cases;
    super::define_table(&mut module, "cases", &functions);
    let mut options = super::options(level);
    options.pinned_register = true;
    options.function_sections = level == Level::O1;
    if machine.is_x86_64() && level == Level::O2 {
        options.cpu = legato::Cpu::X86_64V3;
    }
    let object = super::object(module, &options);
    let printed = super::link_and_run(machine, &object, &["tests/runtime/traps.c", "-latomic"]);
    assert_eq!(printed.lines().count(), expected.len());
    for (line, (name, expected)) in printed.lines().zip(expected) {
        assert_eq!(line, expected, "{name}");
    }
}

struct Cases {
    module: ModuleBuilder,
    functions: Vec<Symbol>,
    /// The name of each, and what is printed of it.
    expected: Vec<(String, String)>,
}

fn signature() -> Signature {
    Signature::new(&[Type::PTR], None)
}

fn set_progress(f: &mut FunctionBuilder, context: Value, progress: i128) {
    let progress = f.int(Type::U64, progress);
    f.store_with(context, progress, PROGRESS);
}

/// The address so many bytes below the guard page.
fn below_guard(f: &mut FunctionBuilder, context: Value, bytes: u64) -> Value {
    let guard = f.load_with(Type::PTR, context, GUARD);
    f.offset(guard, -(bytes as i64))
}

impl Cases {
    /// Adds a function that does `work` between two stores. It gets the context and a code of its own.
    fn add(
        &mut self,
        name: String,
        traps: bool,
        work: impl FnOnce(&mut FunctionBuilder, Value, u16),
    ) {
        let code = u16::MAX - self.functions.len() as u16;
        let function = self.module.declare(&name, &signature());
        let mut f = self.module.define(function);
        let context = f.argument(0);
        set_progress(&mut f, context, 1);
        work(&mut f, context, code);
        set_progress(&mut f, context, 2);
        f.ret(None);
        f.finish().unwrap();
        self.functions.push(function);
        let outcome = if traps { format!("trap {code} after 1") } else { "returns 2".into() };
        self.expected.push((name, outcome));
    }

    /// Each access is made just below the guard, and with only its last byte in it.
    fn accesses(&mut self) {
        let floats = [Type::F16, Type::BF16, Type::F32, Type::F64, Type::F128];
        let integers = [8, 16, 32, 64, 128, 256].map(Type::int);
        let vectors =
            [(Type::U8, 2), (Type::U8, 4), (Type::F32, 2), (Type::U16, 8), (Type::F64, 8)];
        let vectors = vectors.map(|(lane, lanes)| lane.vector(lanes));
        let pair = self.module.struct_type("Pair", &[("first", Type::U64), ("second", Type::U64)]);
        for ty in floats.into_iter().chain(integers).chain(vectors).chain([Type::PTR, pair]) {
            let size = self.module.size_of(ty);
            for traps in [false, true] {
                let distance = size - u64::from(traps);
                self.add(format!("unused {ty:?} {traps}"), traps, |f, context, code| {
                    let address = below_guard(f, context, distance);
                    f.load_with(ty, address, Access::new().trapping(code));
                });
                self.add(format!("copy {ty:?} {traps}"), traps, |f, context, code| {
                    let from = below_guard(f, context, 1000);
                    let to = f.offset(from, 1000 - distance as i64);
                    let value = f.load_with(ty, from, Access::new().trapping(0));
                    f.store_with(to, value, Access::new().trapping(code));
                });
            }
        }
        for ty in [Type::I8, Type::U16, Type::I32, Type::I64] {
            // An optimizer would like to fold, narrow, merge and hoist these.
            self.add(format!("fold {ty:?}"), true, |f, context, code| {
                let guard = below_guard(f, context, 0);
                let size = f.module().size_of(ty) as i64;
                let first = f.load_with(ty, guard, Access::new().offset(-size).trapping(0));
                let second = f.load_with(ty, guard, Access::new().trapping(code));
                let third = f.load_with(ty, guard, Access::new().trapping(1));
                let sum = [first, second, third].map(|it| f.convert(it, Type::I64));
                let sum = sum.into_iter().reduce(|a, b| f.binary(BinaryOp::Add, a, b)).unwrap();
                let low = f.convert(sum, Type::U8);
                f.store_with(guard, low, Access::new().offset(-100));
            });
            self.add(format!("constants {ty:?}"), true, |f, context, code| {
                let guard = below_guard(f, context, 0);
                let size = f.module().size_of(ty) as i64;
                let zero = f.int(ty, 0);
                f.store_with(guard, zero, Access::new().offset(-size).trapping(0));
                f.store_with(guard, zero, Access::new().trapping(code));
            });
        }
        for last_lane in [false, true] {
            self.add(format!("masked {last_lane}"), last_lane, |f, context, code| {
                let address = below_guard(f, context, 12);
                let lanes = [true, false, true, last_lane].map(|it| f.int(Type::BOOL, it.into()));
                let mask = f.compose(Type::BOOL.vector(4), &lanes);
                let value = f.int(Type::U32.vector(4), 0);
                f.store_masked(address, mask, value, Access::new().trapping(code));
            });
        }
    }

    fn atomics(&mut self) {
        type Operation = fn(&mut FunctionBuilder, Value, Value, Access);
        let operations: [(&str, Operation); 5] = [
            ("load", |f, place, value, access| _ = f.load_with(value.ty(), place, access)),
            ("store", |f, place, value, access| f.store_with(place, value, access)),
            ("add", |f, place, value, access| {
                f.atomic_update(AtomicOp::Add, place, value, access);
            }),
            ("max", |f, place, value, access| {
                f.atomic_update(AtomicOp::Max, place, value, access);
            }),
            ("compare", |f, place, value, access| {
                let (_, has_stored) = f.compare_exchange(place, value, value, access);
                f.trap_if(has_stored, 0);
            }),
        ];
        for (name, operation) in operations {
            for ty in [Type::U8, Type::I32, Type::U64, Type::U128] {
                self.add(format!("atomic {name} {ty:?}"), true, |f, context, code| {
                    let guard = below_guard(f, context, 0);
                    let value = f.int(ty, 3);
                    operation(
                        f,
                        guard,
                        value,
                        Access::new().atomic(Ordering::SeqCst).trapping(code),
                    );
                });
            }
        }
    }

    fn conditions(&mut self) {
        self.add("always".into(), true, |f, _, code| f.trap_with(code));
        for failing in 0..4 {
            self.add(format!("check {failing}"), failing < 3, |f, context, code| {
                let guard = f.load_with(Type::U64, context, GUARD);
                let low = f.binary_imm(BinaryOp::And, guard, 0xfff);
                let number = f.binary_imm(BinaryOp::Add, low, failing);
                for check in 0..3 {
                    let fails = f.compare_imm(Comparison::Eq, number, check);
                    f.trap_if(fails, if check == failing { code } else { check as u16 });
                }
            });
        }
    }

    fn stack_limits(&mut self) {
        type Place = fn(&mut FunctionBuilder) -> Value;
        let places: [(&str, Place); 3] = [
            ("argument", |f| {
                let context = f.argument(0);
                f.offset(context, STACK_LIMIT)
            }),
            ("pinned", |f| {
                let far = f.pinned();
                f.offset(far, STACK_LIMIT + 1_000_000)
            }),
            ("global", |f| {
                let global = f.module().declare_data("global_limit");
                f.address(global)
            }),
        ];
        for (place_name, place) in places {
            for convention in [Convention::C, Convention::Tail, Convention::PreserveAll] {
                for frame in [0, 100, 5000, 300_000, 2_000_000] {
                    let name = format!("recurse {place_name} {convention:?} {frame}");
                    self.recurse(name, place, convention, frame);
                }
            }
        }
        for (place_name, place) in [places[0], places[2]] {
            for size in [1000, 1 << 20, u64::MAX] {
                self.add(
                    format!("allocate {place_name} {size}"),
                    size > 1000,
                    |f, context, code| {
                        let limit = place(f);
                        f.limit_stack(limit, code);
                        let size = f.int(Type::U64, size.into());
                        let space = f.stack_allocate(size, 64);
                        f.store_with(space, context, Access::new().volatile());
                    },
                );
            }
        }
        let stopped = self.module.declare("stopped", &signature());
        self.add("interrupt".into(), true, |f, context, code| {
            let mut callee = f.module().define(stopped);
            let limit = places[0].1(&mut callee);
            callee.limit_stack(limit, code);
            callee.ret(None);
            callee.finish().unwrap();
            let all_ones = f.int(Type::I64, -1);
            f.store_with(context, all_ones, Access::new().offset(STACK_LIMIT));
            f.call(stopped, &[context]);
        });
    }

    /// Two functions call each other without end. One has `frame` bytes of its own, and uses the lowest.
    fn recurse(
        &mut self,
        name: String,
        place: fn(&mut FunctionBuilder) -> Value,
        convention: Convention,
        frame: u64,
    ) {
        let code = u16::MAX - self.functions.len() as u16;
        let signature = signature().with_convention(convention);
        let pair =
            ["first", "second"].map(|it| self.module.declare(&format!("{name} {it}"), &signature));
        for (function, callee, frame) in [(pair[0], pair[1], frame), (pair[1], pair[0], 0)] {
            self.module.make_local(function);
            let buffer = self.module.array_type(Type::U8, frame);
            let mut f = self.module.define(function);
            let context = f.argument(0);
            if frame > 0 {
                let buffer = f.variable("", buffer);
                let address = f.address_of(buffer);
                f.store_with(address, context, Access::new().volatile());
            }
            let limit = place(&mut f);
            f.limit_stack(limit, code);
            f.call(callee, &[context]);
            f.ret(None);
            f.finish().unwrap();
        }
        self.add(name, true, |f, context, _| {
            let far = f.offset(context, -1_000_000);
            f.set_pinned(far);
            f.call(pair[0], &[context]);
        });
    }

    /// The register is shared by caller and callee, and survives pressure, clearing and the C library.
    fn pinned_register(&mut self) {
        let step = self.module.declare("step", &signature());
        let mut f = self.module.define(step);
        let context = f.argument(0);
        let values: Vec<Value> =
            (0..40).map(|_| f.load_with(Type::U64, context, PROGRESS.volatile())).collect();
        let pinned = f.pinned();
        let next = f.offset(pinned, 1);
        f.set_pinned(next);
        for value in values {
            f.store_with(context, value, PROGRESS.volatile());
        }
        f.ret(None);
        f.finish().unwrap();

        let peek = self.module.declare("peek", &Signature::new(&[], Some(Type::PTR)));
        let mut f = self.module.define(peek);
        f.never_inline();
        let pinned = f.pinned();
        f.ret(Some(pinned));
        f.finish().unwrap();

        let clearing = signature().with_convention(Convention::PreserveNone);
        let clear = self.module.declare("clear", &clearing);
        self.module.set_attribute(clear, Attribute::ZeroRegisters);
        let mut f = self.module.define(clear);
        f.never_inline();
        let context = f.argument(0);
        set_progress(&mut f, context, 1);
        f.ret(None);
        f.finish().unwrap();

        let getpid = self.module.declare("getpid", &Signature::new(&[], Some(Type::I32)));
        self.add("pinned".into(), false, |f, context, code| {
            let saved = f.pinned();
            f.set_pinned(context);
            for steps in 1..4 {
                f.call(step, &[context]);
                f.call(getpid, &[]);
                f.call(clear, &[context]);
                f.call(peek, &[]);
                let moved = f.pinned();
                let moved = f.offset(moved, 1);
                f.set_pinned(moved);
                let found = f.call(peek, &[]).unwrap();
                let expected = f.offset(context, 2 * steps);
                let is_wrong = f.compare(Comparison::Ne, found, expected);
                f.trap_if(is_wrong, code);
            }
            f.set_pinned(saved);
        });
    }
}

pub fn assembly_cannot_borrow_the_pinned_register() {
    for (target, register) in
        [(Target::X86_64, "r15"), (Target::Aarch64, "x21"), (Target::Riscv64, "s11")]
    {
        for constraints in ["=r,r,~{@}", "=r,{@}", "={@},r"] {
            let mut module = ModuleBuilder::new(target);
            let function = module.declare("f", &signature());
            let mut f = module.define(function);
            let pointer = f.argument(0);
            let constraints = constraints.replace('@', register);
            f.assembly(Assembly::new("nop", &constraints), &[pointer], &[Type::PTR]);
            f.ret(None);
            f.finish().unwrap();
            let mut options = super::options(Level::O1);
            options.pinned_register = true;
            let error = module.finish().unwrap().compile(&options).unwrap_err();
            assert!(error.message().contains("the pinned register cannot be"), "{error}");
        }
    }
}

pub fn misuse() {
    type Misuse = fn(&mut FunctionBuilder, Value);
    let cases: [(&str, ErrorKind, Misuse); 8] = [
        ("no constant offset", ErrorKind::Misuse, |f, pointer| {
            let loaded = f.load(Type::PTR, pointer);
            f.limit_stack(loaded, 1);
        }),
        ("a stack limit already", ErrorKind::Misuse, |f, pointer| {
            f.limit_stack(pointer, 1);
            f.limit_stack(pointer, 2);
        }),
        ("before `set_pinned` has run", ErrorKind::Misuse, |f, pointer| {
            f.set_pinned(pointer);
            let pinned = f.pinned();
            f.limit_stack(pinned, 1);
        }),
        ("passed in a register", ErrorKind::Unsupported, |f, _| {
            let last = f.argument(9);
            f.limit_stack(last, 1);
        }),
        ("within 256 MiB", ErrorKind::Unsupported, |f, pointer| {
            let far = f.offset(pointer, 1 << 40);
            f.limit_stack(far, 1);
        }),
        ("the pinned register", ErrorKind::Unsupported, |f, pointer| f.set_pinned(pointer)),
        ("has no trap code", ErrorKind::Misuse, |f, pointer| {
            let length = f.int(Type::U64, 8);
            f.copy_with(pointer, pointer, length, Access::new().trapping(1));
        }),
        ("has no trap code", ErrorKind::Misuse, |f, pointer| {
            let large = f.module().array_type(Type::U64, 100);
            f.load_with(large, pointer, Access::new().trapping(1));
        }),
    ];
    for (expected, kind, misuse) in cases {
        for target in [Target::X86_64, Target::Aarch64, Target::Riscv64] {
            let mut module = ModuleBuilder::new(target);
            let function = module.declare("f", &Signature::new(&[Type::PTR; 10], None));
            let mut f = module.define(function);
            let pointer = f.argument(0);
            misuse(&mut f, pointer);
            f.ret(None);
            let built = f.finish().and_then(|()| module.finish());
            let error = built.and_then(|it| it.compile(&super::options(Level::O2))).unwrap_err();
            assert!(error.message().contains(expected), "{error}");
            assert_eq!(error.kind(), kind, "{error}");
        }
    }
}

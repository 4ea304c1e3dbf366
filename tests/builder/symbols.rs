//! Linkage, sections, data that holds addresses, and the attributes of functions.

use std::process::Command;

use legato::{
    Access, Assembly, Attribute, BinaryOp, Call, Comparison, Data, Emit, FunctionBuilder, Inlining,
    Level, Module, ModuleBuilder, Pass, Signature, Symbol, Target, Type,
};
use legato_testing::suite::{Machine, output};

use crate::harness::{builder, define, host_builder, jits, mir, options, run};
use crate::{LinkedTest, Test};

pub const TESTS: &[Test] = &[
    ("symbols_in_memory", in_memory),
    ("hints", hints),
    ("attributes_of_code", attributes_of_code),
];
pub const LINKED: &[LinkedTest] = &[("symbols", symbols), ("symbol_table", symbol_table)];

fn getter() -> Signature {
    Signature::new(&[], Some(Type::I64))
}

fn constant_function(module: &mut ModuleBuilder, name: &str, number: i128) -> Symbol {
    define(module, name, &getter(), |f, _| {
        let result = f.int(Type::I64, number);
        f.ret(Some(result));
    })
}

fn global(module: &mut ModuleBuilder, name: &str, data: Data, attributes: &[Attribute]) -> Symbol {
    let symbol = module.declare_data(name);
    for attribute in attributes {
        module.set_attribute(symbol, attribute.clone());
    }
    module.define_data(symbol, data);
    symbol
}

/// What both objects of the program have. `number` tells them apart.
fn twin(machine: Machine, number: u8) -> ModuleBuilder {
    let mut module = builder(machine);
    let in_group = constant_function(&mut module, "in_group", number.into());
    module.set_attribute(in_group, Attribute::Comdat("group".into()));
    global(&mut module, "merged", Data::zeros(8).mutable(), &[Attribute::Common]);
    let entry = [Attribute::Local, Attribute::Retained, Attribute::Section("entries".into())];
    global(&mut module, "entry", Data::new([number]).aligned(1), &entry);
    module
}

fn linkage(module: &mut ModuleBuilder) {
    let replaced = constant_function(module, "replaced", 1);
    module.set_attribute(replaced, Attribute::Weak);
    define(module, "call_replaced", &getter(), |f, _| {
        let result = f.call(replaced, &[]);
        f.ret(result);
    });
    let absent = module.declare("absent", &getter());
    module.set_attribute(absent, Attribute::Weak);
    define(module, "find_absent", &Signature::new(&[], Some(Type::PTR)), |f, _| {
        let address = f.address(absent);
        f.ret(Some(address));
    });

    let seven = constant_function(module, "seven", 7);
    module.make_local(seven);
    module.set_attribute(seven, Attribute::Aligned(256));
    module.set_attribute(seven, Attribute::Prefix(b"pre!".into()));
    let alias = module.declare("other_seven", &getter());
    module.define_alias(alias, seven, 0);
    let resolver = define(module, "resolver", &Signature::new(&[], Some(Type::PTR)), |f, _| {
        let address = f.address(seven);
        f.ret(Some(address));
    });
    let resolved = module.declare("resolved", &getter());
    module.define_ifunc(resolved, resolver);
    define(module, "fourteen", &getter(), |f, _| {
        let [first, second] = [alias, resolved].map(|callee| f.call(callee, &[]).unwrap());
        let sum = f.binary(BinaryOp::Add, first, second);
        f.ret(Some(sum));
    });

    let letters = global(module, "letters", Data::new(*b"abcdef\0"), &[Attribute::Aligned(4096)]);
    let tail = module.declare_data("tail");
    module.define_alias(tail, letters, 4);
    let table =
        Data::zeros(12).with_relative_address(8, letters, 3).with_address_plus(0, letters, 1);
    global(module, "table", table, &[]);
    for (name, model) in [("initial", Attribute::InitialExec), ("local", Attribute::LocalExec)] {
        let variable = module.declare_thread_local(name);
        module.set_attribute(variable, model);
        define(module, &format!("get_{name}"), &getter(), |f, _| {
            let address = f.address(variable);
            let value = f.load(Type::I64, address);
            f.ret(Some(value));
        });
    }
}

/// `reversed_first(a, b, c)` passes a struct in memory through the pure `reversed`, and gives `c`.
fn pure_call(module: &mut ModuleBuilder) {
    let triple = module.array_type(Type::I64, 3);
    let reversed = module.declare("reversed", &Signature::new(&[triple], Some(triple)));
    module.set_attribute(reversed, Attribute::Pure);
    let signature = Signature::new(&[Type::I64; 3], Some(Type::I64));
    define(module, "reversed_first", &signature, |f, arguments| {
        let argument = f.compose(triple, arguments);
        let result = f.call(reversed, &[argument]).unwrap();
        let first = f.member(result, 0);
        f.ret(Some(first));
    });
}

fn constructors(module: &mut ModuleBuilder) {
    let note = module.declare("note", &Signature::new(&[Type::I32], None));
    let routines = [
        (3, Attribute::Constructor(u16::MAX)),
        (2, Attribute::Constructor(2000)),
        (1, Attribute::Constructor(300)),
        (5, Attribute::Destructor(300)),
        (4, Attribute::Destructor(u16::MAX)),
    ];
    for (number, attribute) in routines {
        let routine =
            define(module, &format!("step{number}"), &Signature::new(&[], None), |f, _| {
                let number = f.int(Type::I32, number);
                f.call(note, &[number]);
                f.ret(None);
            });
        module.make_local(routine);
        module.set_attribute(routine, attribute);
    }
}

/// `interpret(code)` runs bytes on an accumulator: 0 returns it, 1 adds three and 2 doubles it.
fn threaded_code(module: &mut ModuleBuilder) {
    let table = module.declare_data("handlers");
    module.make_local(table);
    define(module, "interpret", &Signature::new(&[Type::PTR], Some(Type::I64)), |f, _| {
        let next = f.parameter(0, "next");
        let total = f.variable("total", Type::I64);
        let zero = f.int(Type::I64, 0);
        f.set(total, zero);
        let handlers = [f.block(), f.block(), f.block()];
        let [first, second] = [handlers[0], handlers[1]].map(|block| f.label(block));
        let addresses = Data::zeros(24).mutable().with_address(0, first).with_address(8, second);
        f.module().define_data(table, addresses);
        let base = f.address(table);
        let third = f.block_address(handlers[2]);
        f.store_with(base, third, Access::new().offset(16));
        let dispatch = |f: &mut FunctionBuilder| {
            let place = f.get(next);
            let byte = f.load(Type::U8, place);
            let following = f.offset(place, 1);
            f.set(next, following);
            let entry = f.element(Type::PTR, base, byte);
            let handler = f.load(Type::PTR, entry);
            f.jump_indirect(handler, &handlers);
        };
        dispatch(f);
        f.enter(handlers[0]);
        let result = f.get(total);
        f.ret(Some(result));
        for (block, op, operand) in
            [(handlers[1], BinaryOp::Add, 3), (handlers[2], BinaryOp::Mul, 2)]
        {
            f.enter(block);
            let old = f.get(total);
            let new = f.binary_imm(op, old, operand);
            f.set(total, new);
            dispatch(f);
        }
    });
}

/// `subtract` and `naked` are assembly, and `checksum` is an intrinsic behind a feature.
fn instructions(module: &mut ModuleBuilder, machine: Machine) {
    let (subtract, naked, feature, intrinsic) = if machine.is_x86_64() {
        let subtract = Assembly::new("sub $0, $2", "=r,0,r,~{flags}").intel();
        (subtract, "movl $$9, %eax; ret", "sse4.2", "x86.sse42.crc32.32.32")
    } else {
        let subtract = Assembly::new("sub $0, $1, $2", "=r,r,r");
        let naked = if machine.is_riscv64() { "li a0, 9; ret" } else { "mov x0, #9; ret" };
        (subtract, naked, "crc", "aarch64.crc32cw")
    };
    define(
        module,
        "subtract",
        &Signature::new(&[Type::I64; 2], Some(Type::I64)),
        |f, arguments| {
            let results = f.assembly(subtract, arguments, &[Type::I64]);
            f.ret_values(&results);
        },
    );
    let function = define(module, "naked", &getter(), |f, _| {
        f.assembly(Assembly::new(naked, ""), &[], &[]);
        f.unreachable();
    });
    module.set_attribute(function, Attribute::Naked);
    module.add_assembly(".pushsection .rodata\n.globl assembled\nassembled: .byte 77\n.popsection");
    if machine.is_riscv64() {
        return;
    }
    let signature = Signature::new(&[Type::U32; 2], Some(Type::U32));
    let function = define(module, "checksum", &signature, |f, arguments| {
        let results = f.intrinsic(intrinsic, arguments, &[Type::U32]);
        f.ret_values(&results);
    });
    module.set_attribute(function, Attribute::Feature(feature.into()));
}

/// `sine_twice(x)` adds the operation's result to that of the module's own `sin`, which gives 10.
fn namesake(module: &mut ModuleBuilder) {
    let signature = Signature::new(&[Type::F64], Some(Type::F64));
    let own = define(module, "sin", &signature, |f, _| {
        let result = f.float(Type::F64, 10.0);
        f.ret(Some(result));
    });
    define(module, "sine_twice", &signature, |f, arguments| {
        let first = f.unary(legato::UnaryOp::Sin, arguments[0]);
        let second = f.call(own, arguments).unwrap();
        let sum = f.binary(BinaryOp::Add, first, second);
        f.ret(Some(sum));
    });
}

fn symbols(machine: Machine) {
    let mut module = twin(machine, 1);
    linkage(&mut module);
    pure_call(&mut module);
    constructors(&mut module);
    threaded_code(&mut module);
    instructions(&mut module, machine);
    namesake(&mut module);
    let modules = [module, twin(machine, 2)].map(|module| module.finish().unwrap());
    assert_eq!(modules[0].compile(&options(Level::O2)).unwrap().warnings, [""; 0]);
    run(machine, "symbols.c", &[&modules[0], &modules[1]]);
}

fn in_memory() {
    let mut module = host_builder();
    threaded_code(&mut module);
    instructions(&mut module, Machine::host());
    namesake(&mut module);
    for jit in jits(&module.finish().unwrap(), &[]) {
        // SAFETY: these are the functions' signatures, and `jit` outlives the calls.
        unsafe {
            let interpret: extern "C" fn(&[u8; 4]) -> i64 = jit.function("interpret").unwrap();
            let subtract: extern "C" fn(i64, i64) -> i64 = jit.function("subtract").unwrap();
            let sine_twice: extern "C" fn(f64) -> f64 = jit.function("sine_twice").unwrap();
            assert_eq!((interpret(&[1, 2, 1, 0]), subtract(50, 8)), (9, 42));
            assert_eq!(sine_twice(0.5), 0.5f64.sin() + 10.0);
        }
    }
}

/// What `readelf` says of visibility, sections and the note of protections.
fn symbol_table(machine: Machine) {
    let mut module = builder(machine);
    for (name, attribute) in [("hidden", Attribute::Hidden), ("protected", Attribute::Protected)] {
        let function = constant_function(&mut module, name, 1);
        module.set_attribute(function, attribute);
        module.set_attribute(function, Attribute::Section(".text.special".into()));
    }
    module.set_attribute_for_all(Attribute::BranchTargets);
    let object = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&object, module.finish().unwrap().compile(&options(Level::O2)).unwrap().bytes)
        .unwrap();
    let readelf = machine.objdump.replace("objdump", "readelf");
    let listing = output(Command::new(readelf).args(["-W", "-S", "-s", "-n"]).arg(object.path()));
    let line = |name: &str| listing.lines().find(|line| line.ends_with(name)).unwrap();
    assert!(line(" hidden").contains("GLOBAL HIDDEN"), "{listing}");
    assert!(line(" protected").contains("GLOBAL PROTECTED"), "{listing}");
    assert!(listing.contains(".text.special"), "{listing}");
    let has_note = listing.contains(if machine.is_x86_64() { "IBT" } else { "BTI" });
    assert_eq!(has_note, !machine.is_riscv64(), "{listing}");
}

/// A module whose `f` calls `callee` twice, in a block that `hint` is told of.
fn guarded_calls(
    hint: impl Fn(&mut FunctionBuilder, legato::Block, Symbol) -> Call<'static>,
) -> Module {
    let mut module = ModuleBuilder::new(Target::X86_64);
    let callee = module.declare("callee", &getter());
    define(&mut module, "f", &Signature::new(&[Type::I64], Some(Type::I64)), |f, arguments| {
        let [guarded, other] = [f.block(), f.block()];
        let is_small = f.compare_imm(Comparison::Lt, arguments[0], 5);
        f.branch(is_small, guarded, other);
        f.enter(guarded);
        let call = hint(f, guarded, callee);
        f.call_with(call, &[]);
        let results = f.call_with(call, &[]);
        f.ret_values(&results);
        f.enter(other);
        f.ret(Some(arguments[0]));
    });
    module.finish().unwrap()
}

fn hints() {
    let with_attribute = |attribute: Attribute, is_defined: bool| {
        guarded_calls(|f, _, callee| {
            f.module().set_attribute(callee, attribute.clone());
            if is_defined {
                constant_function(f.module(), "callee", 1);
            }
            Call::direct(callee)
        })
    };
    let is_unlikely =
        |module: Module| mir(&module, Level::O0, Pass::Read).contains("bb.1 unlikely");
    assert!(!is_unlikely(guarded_calls(|_, _, callee| Call::direct(callee))));
    assert!(is_unlikely(guarded_calls(|_, _, callee| Call::direct(callee).cold())));
    assert!(is_unlikely(with_attribute(Attribute::Cold, false)));
    assert!(is_unlikely(guarded_calls(|f, block, callee| {
        f.mark_cold(block);
        Call::direct(callee)
    })));

    let calls = |module: Module| mir(&module, Level::O2, Pass::Combine).matches("G_CALL").count();
    assert_eq!(calls(with_attribute(Attribute::NeverUnwinds, false)), 2);
    assert_eq!(calls(with_attribute(Attribute::NeverReturns, false)), 1);
    assert_eq!(calls(with_attribute(Attribute::ReadOnly, false)), 1);
    assert_eq!(calls(with_attribute(Attribute::Pure, false)), 1);
    assert_eq!(calls(with_attribute(Attribute::Inlining(Inlining::Auto), true)), 0);
    assert_ne!(calls(with_attribute(Attribute::Inlining(Inlining::Never), true)), 0);
}

/// Each attribute must put its mark on the code, or take one away.
fn attributes_of_code() {
    let listing = |target, attribute: Option<Attribute>| {
        let mut module = ModuleBuilder::new(target);
        let callee = module.declare("callee", &Signature::new(&[Type::PTR], None));
        let large = module.array_type(Type::I64, 10);
        define(&mut module, "lends", &Signature::new(&[Type::PTR], None), |f, arguments| {
            let variable = f.variable("", large);
            let value = f.load(large, arguments[0]);
            f.set(variable, value);
            let address = f.address_of(variable);
            f.call(callee, &[address]);
            f.ret(None);
        });
        define(&mut module, "leaf", &Signature::new(&[Type::I64], None), |f, arguments| {
            let variable = f.variable("", large);
            let address = f.address_of(variable);
            f.store_with(address, arguments[0], Access::new().volatile());
            f.ret(None);
        });
        define(&mut module, "dispatch", &Signature::new(&[Type::U8], None), |f, arguments| {
            let cases: Vec<_> = (0..12).map(|case| (case, f.block())).collect();
            f.switch(arguments[0], &cases[1..], cases[0].1);
            for (case, block) in cases {
                f.enter(block);
                let callee = f.module().declare(&format!("case{case}"), &Signature::new(&[], None));
                f.call(callee, &[]);
                f.ret(None);
            }
        });
        if let Some(attribute) = attribute {
            module.set_attribute_for_all(attribute);
        }
        let mut options = options(Level::O2);
        options.emit = Emit::Assembly;
        String::from_utf8(module.finish().unwrap().compile(&options).unwrap().bytes).unwrap()
    };
    let marks = [
        (Target::X86_64, Attribute::StackProtector, "__stack_chk_fail"),
        (Target::X86_64, Attribute::BranchTargets, "endbr64"),
        (Target::X86_64, Attribute::FramePointer, "rbp"),
        (Target::X86_64, Attribute::RealignStack(64), "and rsp"),
        (Target::X86_64, Attribute::NoRedZone, "[rsp - "),
        (Target::X86_64, Attribute::GeneralRegistersOnly, "xmm"),
        (Target::X86_64, Attribute::NoJumpTables, "jmp r"),
        (Target::X86_64, Attribute::NoImplicitTailCalls, "call case"),
        (Target::X86_64, Attribute::ZeroRegisters, "xmm15"),
        (Target::Aarch64, Attribute::SignReturnAddress, "paciasp"),
    ];
    for (target, attribute, mark) in marks {
        let [without, with] = [None, Some(attribute)].map(|attribute| listing(target, attribute));
        assert_ne!(without.contains(mark), with.contains(mark), "{mark}:\n{with}");
    }
}

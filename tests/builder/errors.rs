//! What errors say: their kinds and locations, the builder's words, abandoning and the strict mode.

use std::sync::atomic::Ordering;

use legato::{
    Access, Assembly, AtomicOp, Attribute, BinaryOp, Call, Clause, Comparison, Convention, Data,
    Emit, Error, ErrorKind, FunctionBuilder, Language, Module, ModuleBuilder, Options, Signature,
    Target, Type, UnaryOp, Value,
};

use crate::Test;
use crate::harness::{define, host_builder, jits};

pub const TESTS: &[Test] = &[
    ("misused_calls", misused_calls),
    ("misused_blocks", misused_blocks),
    ("misused_symbols", misused_symbols),
    ("nested_x87_unions", nested_x87_unions),
    ("errors_of_passes", errors_of_passes),
    ("errors_in_text", errors_in_text),
    ("abandoning", abandoning),
    ("strict_mode", strict_mode),
];

fn signature() -> Signature {
    Signature::new(&[Type::PTR, Type::U32], Some(Type::U32))
}

/// Builds `main` with `body`, which gets its arguments, and returns the second of those after it.
fn build(
    mut module: ModuleBuilder,
    body: impl FnOnce(&mut FunctionBuilder, Value, Value),
) -> Result<Module, Error> {
    let function = module.declare("main", &signature());
    let mut f = module.define(function);
    let [pointer, number] = [f.argument(0), f.argument(1)];
    body(&mut f, pointer, number);
    f.ret(Some(number));
    f.finish()?;
    module.finish()
}

#[track_caller]
fn misuse(expected: &str, body: impl FnOnce(&mut FunctionBuilder, Value, Value)) {
    let error = build(ModuleBuilder::new(Target::X86_64), body).unwrap_err();
    assert_eq!(error.message(), format!("in \"main\": {expected}"));
    assert_eq!((error.kind(), error.function()), (ErrorKind::Misuse, Some("main")));
}

fn misused_calls() {
    let atomic = |ordering| Access::new().atomic(ordering);
    misuse("load_with: 3 is no alignment", |f, p, _| {
        f.load_with(Type::U8, p, Access::new().aligned(3));
    });
    misuse("store_with: the ordering cannot be Acquire", |f, p, n| {
        f.store_with(p, n, atomic(Ordering::Acquire));
    });
    misuse("store_with: an atomic access of 4 bytes must be aligned to 4", |f, p, n| {
        f.store_with(p, n, atomic(Ordering::SeqCst).aligned(2));
    });
    misuse("copy_with: it cannot be atomic", |f, p, n| {
        f.copy_with(p, p, n, atomic(Ordering::SeqCst))
    });
    misuse("fence: the ordering cannot be Relaxed", |f, _, _| f.fence(Ordering::Relaxed));
    misuse("atomic_update: Add does not apply to ptr", |f, p, _| {
        f.atomic_update(AtomicOp::Add, p, p, Access::new());
    });
    misuse("compare_imm: u32 has no value -1", |f, _, n| _ = f.compare_imm(Comparison::Eq, n, -1));
    misuse("unary: Sin does not apply to u32", |f, _, n| _ = f.unary(UnaryOp::Sin, n));
    misuse("throw: expected a pointer or a 64-bit integer, found u32", |f, _, n| f.throw(n, None));
    misuse("ret_values: the result count is 2, but the function returns 1", |f, _, n| {
        f.ret_values(&[n, n]);
    });
    misuse("tail_call: the callee has other results than this function", |f, p, _| {
        f.tail_call(Call::indirect(p, &Signature::new(&[], None)), &[]);
    });
    misuse("compose: union Word has no field of u32", |f, _, n| {
        let word = f.module().union_type("Word", &[("signed", Type::I32)]);
        f.compose(word, &[n]);
    });
    misuse("assembly: no register holds u128", |f, _, _| {
        f.assembly(Assembly::new("", "=r"), &[], &[Type::U128]);
    });
    // A front end may index the results of a call after a misuse.
    misuse("call: the function has several results, which only `call_with` gives", |f, _, _| {
        let pair = Signature::new(&[], None).with_results(&[Type::U32; 2]);
        let callee = f.module().declare("pair", &pair);
        f.call(callee, &[]);
        let clash = f.module().declare("main", &pair);
        for callee in [callee, clash] {
            assert_eq!(f.call_with(Call::direct(callee), &[]).len(), 2);
        }
    });
}

fn misused_blocks() {
    let mut line = 0;
    let error = build(host_builder(), |f, _, n| {
        let file = f.module().file("a.src");
        let [open, rest] = [f.named_block("then"), f.block()];
        f.switch(n, &[(1, open)], rest);
        line = line!() + 1;
        f.enter(open);
        f.set_location(file, 4, 2);
        f.unary(UnaryOp::Neg, n);
        f.set_location(file, 5, 1);
        f.enter(rest);
    });
    let error = error.unwrap_err();
    let expected = format!(
        "a.src:4:2: in \"main\": finish: block 1 (\"then\"), entered at {}:{line}:11, ends without \
         a branch or a return",
        file!()
    );
    assert_eq!(error.message(), expected);
    let location = error.location().unwrap();
    assert_eq!((location.file.as_str(), location.line, location.column), ("a.src", 4, 2));

    misuse("finish: `switch`: two cases are equal", |f, _, n| {
        let block = f.block();
        f.switch(n, &[(1, block), (1, block)], block);
        f.enter(block);
    });
    let unwinding = |f: &mut FunctionBuilder, p| {
        let pad = f.block();
        let results = f.call_with(
            Call::indirect(p, &Signature::new(&[], Some(Type::U32))).unwinding_to(pad),
            &[],
        );
        (pad, results[0])
    };
    let expected =
        "finish: the entry block unwinds to block 1, which does not start with `landing_pad`";
    misuse(expected, |f, p, _| {
        let (pad, _) = unwinding(f, p);
        f.trap();
        f.enter(pad);
    });
    misuse("finish: the entry block branches to block 1, which is a landing pad", |f, p, _| {
        let (pad, _) = unwinding(f, p);
        f.jump(pad);
        f.enter(pad);
        f.landing_pad();
    });
    let expected = "finish: block 1 uses a value from the entry block, whose operation may not have \
        run; keep it in a variable";
    misuse(expected, |f, p, _| {
        let (pad, result) = unwinding(f, p);
        f.trap();
        f.enter(pad);
        f.landing_pad();
        f.ret(Some(result));
    });
    misuse("landing_pad: it must come first in a block, and not in the entry", |f, _, _| {
        f.landing_pad();
    });
    misuse("catch: the function has another personality already", |f, p, _| {
        let (pad, _) = unwinding(f, p);
        f.trap();
        f.enter(pad);
        let personality = f.module().declare("personality", &signature());
        let (exception, _) = f.landing_pad_with(personality, &[Clause::Cleanup]);
        f.catch(Type::PTR, exception, None);
    });
}

fn misused_symbols() {
    let refusal = |misuse: &dyn Fn(&mut ModuleBuilder, legato::Symbol, legato::Symbol)| {
        let mut module = ModuleBuilder::new(Target::Aarch64);
        let function = module.declare("f", &signature());
        let global = module.declare_data("g");
        misuse(&mut module, function, global);
        let error = module.finish().unwrap_err();
        format!("{:?}: {}", error.kind(), error.message())
    };
    assert_eq!(
        refusal(&|module, _, g| module.set_attribute(g, Attribute::Cold)),
        "Misuse: \"g\": Cold is for a function"
    );
    assert_eq!(
        refusal(&|module, f, _| module.set_attribute(f, Attribute::StackProtector)),
        "Misuse: \"f\" has the attribute StackProtector, but is not defined"
    );
    assert_eq!(
        refusal(&|module, f, _| module.set_attribute(f, Attribute::Feature("bmi2".into()))),
        "Unsupported: legato knows no feature \"bmi2\" of aarch64-linux-gnu"
    );
    assert_eq!(
        refusal(&|module, _, _| _ =
            module.declare("w", &signature().with_convention(Convention::Win64))),
        "Unsupported: aarch64-linux-gnu has no convention Win64"
    );
    assert_eq!(
        refusal(&|module, f, g| module.define_alias(g, f, 0)),
        "Misuse: \"g\": an alias needs a function or data that this module defines"
    );
    assert_eq!(
        refusal(&|module, _, g| module.define_data(g, Data::zeros(4).with_type(Type::I64))),
        "Misuse: \"g\" has 4 bytes, but its type has 8"
    );
    assert_eq!(
        refusal(
            &|module, f, g| module.define_data(g, Data::zeros(4).with_relative_address(0, f, 0))
        ),
        "Misuse: \"g\" holds the distance to the import \"f\""
    );
    assert_eq!(
        refusal(&|module, _, g| {
            let local = module.declare_thread_local("t");
            module.define_data(g, Data::zeros(8).with_address(0, local));
        }),
        "Misuse: \"t\" has another address in each thread"
    );
    assert_eq!(
        refusal(&|module, _, _| _ = module.declare_thread_local("g")),
        "Misuse: \"g\" is declared in two ways"
    );
}

fn summary(error: Error) -> String {
    let location = error.location().map(ToString::to_string).unwrap_or_default();
    format!("{:?} {location} {}", error.kind(), error.function().unwrap_or_default())
}

fn errors_of_passes() {
    let module = |body: &dyn Fn(&mut FunctionBuilder, Value, Value)| {
        let built = build(ModuleBuilder::new(Target::X86_64), |f, p, n| {
            let file = f.module().file("a.src");
            f.set_location(file, 2, 3);
            body(f, p, n);
        });
        built.unwrap()
    };
    let compile = |body| module(body).compile(&Options::default()).unwrap_err();
    let error = compile(&|f, p, _| _ = f.intrinsic("x86.sse.rcp.ps", &[p], &[]));
    assert_eq!(
        error.message(),
        "a.src:2:3: in \"main\": `x86.sse.rcp.ps` is (<f32; 4>) -> (<f32; 4>), not (ptr) -> ()"
    );
    assert_eq!(summary(error), "Misuse a.src:2:3 main");
    let error = compile(&|f, _, _| _ = f.intrinsic("x86.levitate", &[], &[]));
    assert_eq!(summary(error), "Unsupported a.src:2:3 main");
    let error = compile(&|f, p, n| {
        let many = Signature::new(&[Type::U32; 9], Some(Type::U32));
        f.tail_call(Call::indirect(p, &many), &[n; 9]);
    });
    assert!(error.message().contains("\"main\": this tail call cannot be a jump"), "{error}");

    let interpret = |body: &dyn Fn(&mut FunctionBuilder)| {
        let mut module = host_builder();
        let file = module.file("a.src");
        define(&mut module, "main", &Signature::new(&[], None), |f, _| {
            f.set_location(file, 2, 3);
            body(f);
            f.unreachable();
        });
        module.finish().unwrap().interpret(&["test"], Vec::new()).unwrap_err()
    };
    let error = interpret(&|_| {});
    assert_eq!(error.message(), "a.src:2:3: in \"main\": reached `unreachable`");
    assert_eq!(summary(error), "Fault a.src:2:3 main");
    let error = interpret(&|f| _ = f.assembly(Assembly::new("nop", ""), &[], &[]));
    assert_eq!(summary(error), "Unsupported a.src:2:3 main");
}

fn errors_in_text() {
    let compile = |text: &str, language, options: &Options| {
        summary(Module::from_text("t", text, language).compile(options).unwrap_err())
    };
    let mut options = Options::default();
    options.target = Some(Target::X86_64);
    let ir = |text| compile(text, Language::LlvmIr, &options);
    assert_eq!(ir("; é\n@\"é\" = glob"), "Invalid t:2:8 ");
    assert_eq!(ir("define void @f() {\n  ret i32 0\n}"), "Invalid t:2:7 f");
    assert_eq!(ir("@g = global <vscale x 4 x i32> zeroinitializer"), "Unsupported t:1:13 ");
    let jump = "declare @g()\nfunc @f(...) {\nbb.0:\n  G_CALL musttail @g()\n  G_RET\n}";
    assert_eq!(compile(jump, Language::Mir, &options), "Unsupported t:4:3 f");
    let mut on_riscv = Options::default();
    on_riscv.target = Some(Target::Riscv64);
    let copy =
        "define void @f(i256 %a, ptr %g) {\n  musttail call void %g(i256 %a, ptr %g)\nret void }";
    assert_eq!(compile(copy, Language::LlvmIr, &on_riscv), "Unsupported t:2:3 f");
    options.emit = Emit::After("nothing");
    assert_eq!(compile("", Language::Mir, &options), "Misuse  ");
}

fn abandoning() {
    let mut module = host_builder();
    let function = module.declare("f", &signature());
    let unused = module.declare("unused", &signature());
    let number = module.declare_data("number");
    module.make_local(unused);
    module.set_attribute(unused, Attribute::Hidden);
    module.define(unused).abandon();

    let mut f = module.define(function);
    let pad = f.block();
    f.label(pad);
    let pointer = f.argument(0);
    f.throw(pointer, Some(pad));
    f.ret(Some(pointer));
    // The module still listens.
    f.module().define_data(number, Data::new(5u32.to_le_bytes()));
    assert_eq!(
        f.finish_or_abandon().unwrap_err().message(),
        "in \"f\": ret: expected u32, found ptr"
    );
    define(&mut module, "f", &signature(), |f, arguments| {
        let address = f.address(number);
        let factor = f.load(Type::U32, address);
        let product = f.binary(BinaryOp::Mul, arguments[1], factor);
        f.ret(Some(product));
    });
    let again = module.define(function).finish_or_abandon();
    assert_eq!(again.unwrap_err().message(), "\"f\" is defined twice");
    for jit in jits(&module.finish().unwrap(), &[]) {
        // SAFETY: this is the function's signature, and `jit` outlives the call.
        let f: extern "C" fn(usize, u32) -> u32 = unsafe { jit.function("f") }.unwrap();
        assert_eq!(f(0, 7), 35);
    }

    let calls_abandoned = |is_imported: bool| {
        let mut module = host_builder();
        let read = module.declare("read", &signature());
        module.define(read).abandon();
        if is_imported {
            module.set_attribute(read, Attribute::Imported);
        }
        build(module, |f, p, n| _ = f.call(read, &[p, n]))
    };
    let error = calls_abandoned(false).unwrap_err();
    assert_eq!(error.message(), "\"main\" uses \"read\", which was abandoned");
    calls_abandoned(true).unwrap();
}

/// The error from a strict module. One that is not strict must take the same.
fn strictly(body: impl Fn(&mut FunctionBuilder, Value, Value)) -> Option<String> {
    build(host_builder(), &body).unwrap();
    let mut module = host_builder();
    module.set_strict(true);
    build(module, body).err().map(|error| error.message().into())
}

fn strict_mode() {
    let undefined = strictly(|f, _, _| {
        let module = f.module();
        let [puts, hook, ..] =
            ["puts", "hook", "helper"].map(|it| module.declare(it, &signature()));
        module.declare_data("table");
        module.set_attribute(puts, Attribute::Imported);
        module.set_attribute(hook, Attribute::Weak);
    });
    assert_eq!(
        undefined.unwrap(),
        "\"helper\", \"table\" are neither defined nor marked as imported"
    );
    assert_eq!(
        strictly(|f, p, _| f.throw(p, None)).unwrap(),
        "in \"main\": code follows the end of the entry block"
    );

    // `x` is read in a loop, after two arms that may set it.
    let read_after = |arms: [fn(&mut FunctionBuilder, legato::Variable, Value); 2]| {
        strictly(|f, _, n| {
            let x = f.variable("x", Type::U32);
            let [first, second, join, done] = [f.block(), f.block(), f.block(), f.block()];
            f.switch(n, &[(0, first)], second);
            for (block, arm) in [first, second].into_iter().zip(arms) {
                f.enter(block);
                arm(f, x, n);
                f.jump(join);
            }
            f.enter(join);
            let value = f.get(x);
            f.set(x, n);
            f.switch(value, &[(0, join)], done);
            f.enter(done);
        })
    };
    let set = |f: &mut FunctionBuilder, x, n| f.set(x, n);
    assert_eq!(read_after([set, set]), None);
    assert_eq!(read_after([set, |f, x, _| _ = f.address_of(x)]), None);
    assert_eq!(
        read_after([set, |_, _, _| {}]).unwrap(),
        "in \"main\": finish: the variable \"x\" may be read in block 3 before it is set"
    );
}

/// C passes the second of these in memory, though it has the leaves of the first.
fn nested_x87_unions() {
    for (target, is_nested, is_refused) in [
        (Target::X86_64, false, false),
        (Target::X86_64, true, true),
        (Target::Aarch64, true, false),
    ] {
        let mut module = ModuleBuilder::new(target);
        let words = ("words", module.array_type(Type::U64, 2));
        let inner = [("float", Type::F80), ("int", Type::I32)];
        let fields = match is_nested {
            false => vec![inner[0], inner[1], words],
            true => vec![("inner", module.union_type("Inner", &inner)), words],
        };
        let outer = module.union_type("Outer", &fields);
        let wrapped = module.struct_type("Wrapped", &[("outer", outer)]);
        module.declare("f", &Signature::new(&[wrapped], None));
        let kind = module.finish().err().map(|error| error.kind());
        assert_eq!(kind, is_refused.then_some(ErrorKind::Unsupported));
    }
}

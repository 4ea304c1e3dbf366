//! The builder's errors, and code in memory.

#![allow(unsafe_code, reason = "compiled code is called")]

use legato::{
    BinaryOp, Data, FunctionBuilder, Jit, Language, Module, ModuleBuilder, Options, Signature,
    Target, Type, UnaryOp, Value,
};

/// The error from a function of an `i32` to an `i32` that `body` builds.
fn misuse(body: impl FnOnce(&mut FunctionBuilder, Value)) -> String {
    let mut module = ModuleBuilder::new(Target::X86_64);
    let function = module.declare("f", &Signature::new(&[Type::I32], Some(Type::I32)));
    let mut f = module.define(function);
    let x = f.argument(0);
    body(&mut f, x);
    f.ret(Some(x));
    let error = f.finish().unwrap_err();
    assert_eq!(module.finish().unwrap_err().message(), error.message());
    error.message().replace("in \"f\": ", "")
}

#[test]
fn misuse_is_an_error() {
    let mixed = misuse(|f, x| {
        let file = f.module().file("a.src");
        f.set_location(file, 3, 7);
        let y = f.int(Type::U32, 1);
        let sum = f.binary(BinaryOp::Add, x, y);
        f.unary(UnaryOp::Neg, sum);
    });
    assert_eq!(mixed, "a.src:3:7: binary: expected i32, found u32");
    assert_eq!(misuse(|f, x| _ = f.unary(UnaryOp::Sqrt, x)), "unary: Sqrt does not apply to i32");
    assert_eq!(misuse(|f, _| _ = f.parameter(1, "y")), "argument: there is no argument 1");
    assert_eq!(misuse(|f, x| _ = f.load(Type::I8, x)), "load: expected ptr, found i32");
    assert_eq!(
        misuse(|f, x| _ = f.member(x, 0)),
        "member: expected a struct or an array, found i32"
    );
    assert_eq!(misuse(|f, _| f.ret(None)), "ret: the function returns a value");
    assert_eq!(misuse(|f, _| f.leave_scope()), "leave_scope: no scope is open");
    assert!(misuse(|f, _| _ = f.int(Type::int(0), 1)).starts_with("int: a type is invalid"));
    for (ty, case) in [(Type::U8, 261), (Type::U8, -1), (Type::I8, 128), (Type::BOOL, 2)] {
        let error = misuse(|f, x| {
            let narrow = f.convert(x, ty);
            let block = f.block();
            f.switch(narrow, &[(1, block), (case, block)], block);
        });
        assert_eq!(error, format!("switch: {ty:?} has no value {case}"));
    }
    let open = misuse(|f, _| {
        let block = f.block();
        f.jump(block);
    });
    assert_eq!(open, "finish: block 1 can be reached, but was never entered");
    let incomplete = misuse(|f, _| {
        let node = f.module().forward_struct("Node");
        f.variable("node", node);
    });
    assert_eq!(incomplete, "variable: struct Node has no fields yet");
}

#[test]
fn a_value_must_be_computed_on_every_path() {
    let error = misuse(|f, x| {
        let arm = f.block();
        let join = f.block();
        f.switch(x, &[(1, arm)], join);
        f.enter(arm);
        let doubled = f.binary(BinaryOp::Add, x, x);
        f.jump(join);
        f.enter(join);
        f.ret(Some(doubled));
    });
    assert_eq!(
        error,
        "finish: block 2 uses a value from block 1, whose operation may not have run; keep it in a \
         variable"
    );
}

#[test]
fn handles_belong_to_their_builder() {
    let mut other = ModuleBuilder::new(Target::X86_64);
    let function = other.declare("g", &Signature::new(&[Type::I32], None));
    let pair = other.array_type(Type::I8, 2);
    let foreign = other.define(function).argument(0);
    assert_eq!(
        other.finish().unwrap_err().message(),
        "in \"g\": drop: the function was never finished"
    );
    assert_eq!(
        misuse(|f, x| _ = f.binary(BinaryOp::Add, x, foreign)),
        "binary: a value belongs to another builder"
    );
    assert_eq!(
        misuse(|f, x| _ = f.call(function, &[x])),
        "call: a symbol belongs to another builder"
    );
    assert_eq!(
        misuse(|f, _| _ = f.variable("", pair)),
        "variable: a type belongs to another module"
    );
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
struct Sample {
    count: u32,
    weight: f64,
}

extern "C" fn heavier(sample: Sample) -> Sample {
    Sample { weight: sample.weight * 2.0, ..sample }
}

/// `next` counts its calls in a global, and passes the count through an imported function.
fn counter() -> Jit {
    let mut module = ModuleBuilder::new(Target::host().unwrap());
    let sample = module.struct_type("Sample", &[("count", Type::U32), ("weight", Type::F64)]);
    let calls = module.declare_data("calls");
    module.define_data(calls, Data::zeros(4).mutable());
    let import = module.declare("heavier", &Signature::new(&[sample], Some(sample)));
    let next = module.declare("next", &Signature::new(&[Type::F64], Some(sample)));
    let mut f = module.define(next);
    let address = f.address(calls);
    let one = f.int(Type::U32, 1);
    let weight = f.argument(0);
    f.prefetch(address);
    let old = f.load(Type::U32, address);
    let count = f.binary(BinaryOp::Add, old, one);
    f.store(address, count);
    let argument = f.compose(sample, &[count, weight]);
    let result = f.call(import, &[argument]);
    f.ret(result);
    f.finish().unwrap();
    module.finish().unwrap().jit(&Options::default(), &[("heavier", heavier as *const ())]).unwrap()
}

/// The permissions of the mapping that holds `address`.
fn permissions(address: *const ()) -> Option<String> {
    std::fs::read_to_string("/proc/self/maps").unwrap().lines().find_map(|line| {
        let mut fields = line.split([' ', '-']).map(|field| usize::from_str_radix(field, 16));
        let range = fields.next()?.ok()?..fields.next()?.ok()?;
        range.contains(&address.addr()).then(|| line.split(' ').nth(1).unwrap()[..3].to_owned())
    })
}

#[test]
fn code_in_memory_calls_its_imports_and_keeps_its_data() {
    let jit = counter();
    // SAFETY: this is the function's signature.
    let next: extern "C" fn(f64) -> Sample = unsafe { jit.function("next") }.unwrap();
    assert_eq!(
        [next(1.5), next(4.0)],
        [Sample { count: 1, weight: 3.0 }, Sample { count: 2, weight: 8.0 }]
    );
    assert_eq!(permissions(jit.address("next").unwrap()).unwrap(), "r-x");
    assert_eq!(permissions(jit.address("calls").unwrap()).unwrap(), "rw-");
    // SAFETY: nothing is found, so nothing is called.
    assert!(unsafe { jit.function::<extern "C" fn()>("calls") }.is_err());
}

fn jit(ir: &str, imports: &[(&str, *const ())]) -> Result<Jit, legato::Error> {
    Module::from_text("test.ll", ir, Language::LlvmIr).jit(&Options::default(), imports)
}

#[test]
fn memory_is_freed_on_drop() {
    // Other tests may map something where this was, but nothing that is as large.
    let jit = jit("@large = global [1073741824 x i8] zeroinitializer", &[]).unwrap();
    let middle = jit.address("large").unwrap().wrapping_byte_add(1 << 29);
    assert!(permissions(middle).is_some());
    drop(jit);
    assert_eq!(permissions(middle), None);
}

#[test]
fn symbols_lie_at_any_distance() {
    let ir = "@far = external dso_local global i8\n@absent = extern_weak global i8\n\
        define ptr @find(i1 %is_far) {\n %p = select i1 %is_far, ptr @far, ptr @absent\n ret ptr %p\n}";
    let far = std::ptr::without_provenance(0x1234);
    let loaded = jit(ir, &[("far", far)]).unwrap();
    // SAFETY: this is the function's signature.
    let find: extern "C" fn(bool) -> *const () = unsafe { loaded.function("find") }.unwrap();
    assert_eq!([find(true), find(false)], [far, std::ptr::null()]);
    assert_eq!(jit(ir, &[]).unwrap_err().message(), "test.ll: the symbol \"far\" is not defined");
}

#[test]
fn a_panic_unwinds_through_code_in_memory() {
    extern "C-unwind" fn fail() -> i32 {
        std::panic::resume_unwind(Box::new(7))
    }
    let ir = "declare i32 @fail()\ndefine i32 @f(i32 %x) {\n %y = call i32 @fail()\n %z = add i32 %x, %y\n ret i32 %z\n}";
    let loaded = jit(ir, &[("fail", fail as *const ())]).unwrap();
    // SAFETY: this is the function's signature.
    let f: extern "C-unwind" fn(i32) -> i32 = unsafe { loaded.function("f") }.unwrap();
    assert_eq!(std::panic::catch_unwind(|| f(1)).unwrap_err().downcast_ref(), Some(&7));
}

#[test]
fn perf_finds_the_functions() {
    let jit = counter();
    let path = format!("/tmp/perf-{}.map", std::process::id());
    jit.write_perf_map().unwrap();
    let map = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    let last = map.lines().last().unwrap();
    let address = jit.address("next").unwrap().addr();
    assert!(last.starts_with(&format!("{address:x} ")), "{map}");
    assert!(last.ends_with(" next"), "{map}");
}

extern "C" fn impostor(_: f64) -> f64 {
    -1.0
}

/// A module whose `f(x)` is `floor(x) % 2` by operations, plus the module's own `floor(x)`.
fn with_namesakes(defines_them: bool) -> Module {
    let mut module = ModuleBuilder::new(Target::host().unwrap());
    let signature = Signature::new(&[Type::F64], Some(Type::F64));
    let floor = module.declare("floor", &signature);
    let fmod = module.declare("fmod", &signature);
    let function = module.declare("f", &signature);
    if defines_them {
        for namesake in [floor, fmod] {
            let mut f = module.define(namesake);
            let result = f.float(Type::F64, -1.0);
            f.ret(Some(result));
            f.finish().unwrap();
        }
    }
    let mut f = module.define(function);
    let x = f.argument(0);
    let two = f.float(Type::F64, 2.0);
    let whole = f.unary(UnaryOp::Floor, x);
    let rest = f.binary(BinaryOp::Rem, whole, two);
    let own = f.call(floor, &[x]).unwrap();
    let sum = f.binary(BinaryOp::Add, rest, own);
    f.ret(Some(sum));
    f.finish().unwrap();
    module.finish().unwrap()
}

#[test]
fn namesakes_do_not_capture_library_calls() {
    let imports = ["floor", "fmod"].map(|name| (name, impostor as *const ()));
    for defines_them in [false, true] {
        let jit = with_namesakes(defines_them).jit(&Options::default(), &imports).unwrap();
        // SAFETY: this is the function's signature, and `jit` outlives the call.
        let f: extern "C" fn(f64) -> f64 = unsafe { jit.function("f") }.unwrap();
        assert_eq!(f(7.5), 1.0 - 1.0);
    }
}

#[test]
fn an_object_cannot_export_a_library_function_that_it_needs() {
    let compile = |is_local: bool| {
        let mut module = ModuleBuilder::new(Target::X86_64);
        let memset = module.declare("memset", &Signature::new(&[Type::PTR, Type::U64], None));
        if is_local {
            module.make_local(memset);
        }
        let mut f = module.define(memset);
        let to = f.argument(0);
        let length = f.argument(1);
        let byte = f.int(Type::U8, 1);
        f.fill(to, byte, length);
        f.ret(None);
        f.finish().unwrap();
        module.finish().unwrap().compile(&Options::default())
    };
    assert!(compile(false).unwrap_err().message().contains("needs the library's `memset`"));
    assert!(compile(true).is_ok());
}

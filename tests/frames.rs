//! What the builder keeps out of the stack frame, and which of its slots share memory.

use legato::{
    BinaryOp, Emit, FunctionBuilder, Level, Module, ModuleBuilder, Options, Pass, Signature,
    Symbol, Target, Type,
};

const LEVELS: [Level; 3] = [Level::O0, Level::O1, Level::O2];
/// The size of the array that the tests of sharing use.
const ARRAY_BYTES: u32 = 800;

fn text(module: &Module, level: Level, debug: bool, emit: Emit) -> String {
    let mut options = Options::default();
    options.level = Some(level);
    options.debug = debug;
    options.emit = emit;
    options.verify = true;
    String::from_utf8(module.compile(&options).unwrap().bytes).unwrap()
}

fn bytes_of_slots(module: &Module, level: Level, debug: bool) -> u32 {
    let mir = text(module, level, debug, Emit::Mir(Pass::Tidy));
    let size = |line: &str| line.split_once(": size(")?.1.split_once(')')?.0.parse::<u32>().ok();
    mir.lines().filter_map(size).sum()
}

#[test]
fn small_structs_need_no_slot() {
    let shapes: [&[Type]; 7] = [
        &[Type::U8, Type::I64],
        &[Type::I32, Type::I32],
        &[Type::BOOL, Type::I16, Type::F32, Type::PTR],
        &[Type::F32, Type::F32, Type::F32],
        &[Type::F32, Type::F64],
        &[Type::I128],
        &[Type::U8; 8],
    ];
    for target in [Target::X86_64, Target::Aarch64, Target::Riscv64] {
        for shape in shapes {
            let mut module = ModuleBuilder::new(target);
            let fields: Vec<_> = shape.iter().map(|&ty| ("", ty)).collect();
            let ty = module.struct_type("S", &fields);
            let signature = Signature::new(&[ty, Type::BOOL], Some(ty));
            let callee = module.declare("g", &signature);
            let caller = module.declare("f", &signature);
            let mut f = module.define(caller);
            let given = f.parameter(0, "given");
            let given = f.get(given);
            let flag = f.argument(1);
            let returned = f.call(callee, &[given, flag]).unwrap();
            let member = |index| f.member([given, returned][index % 2], index);
            let members: Vec<_> = (0..shape.len()).map(member).collect();
            let mixed = f.compose(ty, &members);
            let chosen = f.select(flag, mixed, returned);
            f.ret(Some(chosen));
            f.finish().unwrap();
            let module = module.finish().unwrap();
            for level in LEVELS {
                assert_eq!(bytes_of_slots(&module, level, false), 0, "{shape:?} on {target}");
            }
        }
    }
}

/// A function with the body that `step` makes 200 times in a loop, given an array type, a function
/// from and to that type, and one that takes a pointer.
fn repeating(target: Target, step: impl Fn(&mut FunctionBuilder, Type, [Symbol; 2])) -> Module {
    let mut module = ModuleBuilder::new(target);
    let file = module.file("a.src");
    let ty = module.array_type(Type::I64, (ARRAY_BYTES / 8).into());
    let by_value = module.declare("by_value", &Signature::new(&[ty], Some(ty)));
    let by_address = module.declare("by_address", &Signature::new(&[Type::PTR], None));
    let function = module.declare("f", &Signature::new(&[Type::PTR, Type::BOOL], None));
    let mut f = module.define(function);
    f.set_location(file, 1, 1);
    let body = f.block();
    let done = f.block();
    f.jump(body);
    f.enter(body);
    for _ in 0..200 {
        f.enter_scope();
        step(&mut f, ty, [by_value, by_address]);
        f.leave_scope();
    }
    let again = f.argument(1);
    f.branch(again, body, done);
    f.enter(done);
    f.ret(None);
    f.finish().unwrap();
    module.finish().unwrap()
}

#[test]
fn temporaries_share_slots() {
    for target in [Target::X86_64, Target::Aarch64, Target::Riscv64] {
        let module = repeating(target, |f, ty, [by_value, _]| {
            let address = f.argument(0);
            let old = f.load(ty, address);
            let new = f.call(by_value, &[old]).unwrap();
            f.store(address, new);
        });
        for level in LEVELS {
            for debug in [false, true] {
                assert!(bytes_of_slots(&module, level, debug) <= 2 * ARRAY_BYTES, "{level:?}");
            }
        }
    }
}

#[test]
fn variables_share_slots_unless_a_debugger_is_to_see_them() {
    let module = repeating(Target::X86_64, |f, ty, [by_value, _]| {
        let variable = f.variable("v", ty);
        let pointer = f.argument(0);
        let start = f.load(ty, pointer);
        let start = f.call(by_value, &[start]).unwrap();
        f.set(variable, start);
        let index = f.load(Type::U8, pointer);
        let address = f.address_of(variable);
        let element = f.element(Type::U8, address, index);
        let byte = f.load(Type::U8, element);
        f.store(pointer, byte);
    });
    for level in LEVELS {
        assert!(bytes_of_slots(&module, level, false) <= 2 * ARRAY_BYTES, "{level:?}");
    }
    assert!(bytes_of_slots(&module, Level::O0, true) >= 200 * ARRAY_BYTES);
    assert!(bytes_of_slots(&module, Level::O2, true) <= 2 * ARRAY_BYTES);
}

#[test]
fn an_address_that_escapes_stays_good() {
    let module = repeating(Target::X86_64, |f, ty, [_, by_address]| {
        let variable = f.variable("v", ty);
        let address = f.address_of(variable);
        f.call(by_address, &[address]);
    });
    for level in LEVELS {
        assert_eq!(bytes_of_slots(&module, level, false), 200 * ARRAY_BYTES);
    }
}

#[test]
fn a_checked_product_of_extended_words_is_one_multiplication() {
    for (target, expected) in [(Target::X86_64, 1), (Target::Aarch64, 2)] {
        for (word, wide) in [(Type::I64, Type::I128), (Type::U64, Type::U128)] {
            let mut module = ModuleBuilder::new(target);
            let function = module.declare("f", &Signature::new(&[word, word], Some(wide)));
            let mut f = module.define(function);
            let [left, right] = [0, 1].map(|index| f.argument(index));
            let [left, right] = [left, right].map(|factor| f.convert(factor, wide));
            let (product, overflows) = f.overflowing(BinaryOp::Mul, left, right);
            let failed = f.block();
            let passed = f.block();
            f.branch(overflows, failed, passed);
            f.enter(failed);
            f.trap();
            f.enter(passed);
            f.ret(Some(product));
            f.finish().unwrap();
            let module = module.finish().unwrap();
            for level in LEVELS {
                let listing = text(&module, level, false, Emit::Assembly);
                assert_eq!(listing.matches("mul").count(), expected, "{listing}");
            }
        }
    }
}

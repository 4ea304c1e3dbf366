//! Code that compiles and passes with the release. Never change it to suit the library.
//!
//! It pins what a listing of items cannot show: the numbers and names of variants, and defaults.

use legato::{
    BinaryOp, Block, Comparison, Cpu, Data, Emit, Error, File, FunctionBuilder, Jit, Language,
    Module, ModuleBuilder, Options, Output, Pass, Signature, Symbol, Target, Type, UnaryOp, Value,
    Variable,
};

fn is_shared<T: Send + Sync>() {}
fn is_handle<T: Send + Sync + Copy + Eq + std::fmt::Debug + 'static>() {}
fn is_error<T: std::error::Error + Send + Sync + Clone + 'static>() {}

pub fn traits() {
    is_shared::<(Module, ModuleBuilder, FunctionBuilder, Jit, Options, Output, Data, Signature)>();
    is_handle::<(Value, Type, Block, Variable, Symbol, File)>();
    is_handle::<(BinaryOp, UnaryOp, Comparison, Cpu, Emit, Language, Pass, Target)>();
    is_error::<Error>();
}

/// A variant without fields can be cast to its number, so new ones go last.
pub fn enums() {
    macro_rules! assert_numbered {
        ($ty:ident: $($variant:ident)*) => {
            let numbers = [$($ty::$variant as usize),*];
            assert!(numbers.into_iter().eq(0..numbers.len()), "{}: {numbers:?}", stringify!($ty));
        };
    }
    assert_numbered!(Pass: Read Verify Combine Legalize Tidy Select Allocate Encode Write);
    assert_numbered!(Target: X86_64 Aarch64);
    assert_numbered!(Cpu: Generic X86_64V2 X86_64V3 Native);
    assert_numbered!(Language: Mir LlvmIr);
    assert_numbered!(Comparison: Eq Ne Lt Le Gt Ge);
    assert_numbered!(BinaryOp: Add Sub Mul Div Rem And Or Xor Shl Shr RotateLeft RotateRight Min Max
        MulHigh SaturatingAdd SaturatingSub CopySign);
    assert_numbered!(UnaryOp: Neg Not Abs Sqrt Floor Ceil Trunc Round CountOnes LeadingZeros
        TrailingZeros SwapBytes ReverseBits);

    let passes: Vec<&str> = Pass::ALL.iter().map(|pass| pass.name()).collect();
    assert_eq!(passes.join(" "), "read verify combine legalize tidy select allocate encode write");
    assert!(Pass::ALL.is_sorted());
    let cpus: Vec<&str> = Cpu::ALL.iter().map(|cpu| cpu.name()).collect();
    assert!(cpus.starts_with(&["generic", "x86-64-v2", "x86-64-v3", "native"]));
    for (target, triple) in [(Target::X86_64, "x86_64"), (Target::Aarch64, "aarch64")] {
        assert_eq!(target.to_string(), format!("{triple}-linux-gnu"));
        assert_eq!(format!("{triple}-unknown-linux-gnu").parse::<Target>().unwrap(), target);
    }
}

pub fn options() {
    let mut options = Options::default();
    assert!(options.optimize && !options.debug && !options.verify && !options.time_passes);
    assert!(options.target.is_none() && options.threads.is_none());
    assert_eq!((options.emit, options.cpu), (Emit::Object, Cpu::Generic));

    let module = Module::from_text("f.ll", "define i8 @f() { ret i8 1 }", Language::LlvmIr);
    options.target = Some(Target::Aarch64);
    options.time_passes = true;
    let Output { bytes, target, times, .. } = module.compile(&options).unwrap();
    assert!(bytes.starts_with(b"\x7fELF") && target == Target::Aarch64);
    assert!(times.iter().any(|&(pass, _)| pass == Pass::Legalize));
    for &pass in Pass::ALL {
        options.emit = Emit::Mir(pass);
        let text = module.compile(&options).unwrap().bytes;
        let again = Module::from_bytes("f.mir", text, Language::Mir).unwrap();
        again.compile(&Options::default()).unwrap();
    }
}

pub fn builder() {
    let mut module = ModuleBuilder::new(Target::host().unwrap());
    let pair = module.struct_type("Pair", &[("tag", Type::U8), ("value", Type::I64)]);
    assert_eq!((module.size_of(pair), module.align_of(pair)), (16, 8));
    let global = module.declare_data("global");
    module.define_data(global, Data::new([[7; 8], 41i64.to_le_bytes()].concat()));
    let main = module.declare("main", &Signature::new(&[], Some(Type::I32)));
    let mut f = module.define(main);
    let address = f.address(global);
    let whole = f.load(pair, address);
    let value = f.member(whole, 1);
    let one = f.int(Type::I64, 1);
    let sum = f.binary(BinaryOp::Add, value, one);
    let status = f.convert(sum, Type::I32);
    f.ret(Some(status));
    f.finish().unwrap();

    let module = module.finish().unwrap();
    assert_eq!(module.interpret(&["main"], Vec::new()).unwrap(), 42);
    assert!(module.jit(&Options::default(), &[]).unwrap().address("main").is_some());
}

//! Random C signatures, called in both directions between legato and gcc.
//!
//! For each value C has two globals: `inN`, which it fills, and `outN`. The caller passes the
//! first, the callee stores what arrives in the second, and C then compares every scalar of the two.

use std::fmt::Write;
use std::process::{Command, ExitCode};

use legato::{FunctionBuilder, ModuleBuilder, Options, Signature, Symbol, Target, Type, Value};
use legato_testing::suite::{MACHINES, Machine, Suite, output};
use legato_testing::{Rng, seed};

const CASES: usize = 250;
const PACKED: &str = "struct __attribute__((packed))";
const PRELUDE: &str = "#include <stdarg.h>\n#include <stdio.h>\n#include <string.h>
typedef float v2f __attribute__((vector_size(8)));
typedef short v4h __attribute__((vector_size(8)));
typedef int v4i __attribute__((vector_size(16)));
typedef double v2d __attribute__((vector_size(16)));
typedef double v1d __attribute__((vector_size(8)));
typedef void *pointer;
#define CHECK(n, path, size) if (memcmp(&in##n path, &out##n path, size)) printf(\"%s: %d%s\\n\", step, n, #path);\n";

/// A type as C names it and as the builder does.
#[derive(Clone)]
struct CType {
    name: String,
    ty: Type,
    /// The path to each scalar, and its C type. Of a union, those of one member.
    leaves: Vec<(String, &'static str)>,
    /// Whether it is or holds a packed struct.
    is_packed: bool,
    has_long_double: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Record {
    Struct,
    Packed,
    Union,
}

/// An argument or a result. It has the globals `inN` and `outN` of its number.
struct Passed {
    number: usize,
    ty: CType,
}

/// One signature, with the values of one call.
struct Case {
    index: usize,
    result: Passed,
    arguments: Vec<Passed>,
    /// How many of the arguments are named. The others go to `...`.
    named: usize,
    /// Whether legato defines a callee too. It cannot take a struct from `...`.
    defines_callee: bool,
}

struct Generator {
    rng: Rng,
    module: ModuleBuilder,
    /// The text for gcc.
    c: String,
    /// The types that C does not promote come first.
    scalars: Vec<(&'static str, Type)>,
    count: usize,
}

/// How many of the scalars C passes to `...` as they are.
const UNPROMOTED: usize = 11;
/// At this depth in structs, every type is a scalar.
const MAX_DEPTH: u32 = 2;
/// The bytes of an x87 float that are not padding.
const X87_BYTES: u32 = 10;

fn main() -> ExitCode {
    let mut suite = Suite::default();
    for machine in MACHINES {
        suite.add(machine.name, &machine.tools(), move || run(machine));
    }
    suite.run()
}

fn run(machine: Machine) {
    let target: Target = machine.triple.parse().unwrap();
    let long_double = target.long_double();
    #[rustfmt::skip]
    let mut scalars = vec![
        ("double", Type::F64), ("int", Type::I32), ("long", Type::I64), ("__int128", Type::I128),
        ("pointer", Type::PTR), ("long double", long_double), ("v2f", Type::F32.vector(2)),
        ("v4h", Type::I16.vector(4)), ("v4i", Type::I32.vector(4)), ("v2d", Type::F64.vector(2)),
        ("v1d", Type::F64.vector(1)),
        ("float", Type::F32), ("signed char", Type::I8), ("unsigned short", Type::U16),
        ("_Bool", Type::BOOL), ("_Float16", Type::F16), ("_Float128", Type::F128),
    ];
    // gcc 12 lacks it there.
    scalars.retain(|&(name, _)| name != "_Float16" || !machine.is_riscv64());
    let mut generator = Generator {
        rng: Rng::with_seed(seed()),
        module: ModuleBuilder::new(target),
        c: PRELUDE.into(),
        scalars,
        count: 0,
    };
    for case in 0..CASES {
        generator.case(case);
    }
    let calls: String = (0..CASES).map(|case| format!("test{case}();")).collect();
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let gcc = |arguments: &[&str]| {
        output(Command::new(machine.gcc).args(arguments).current_dir(&folder));
    };
    let source = format!("{}int main(void) {{ {calls} puts(\"done\"); }}", generator.c);
    std::fs::write(path("abi.c"), source).unwrap();
    gcc(&["-c", "-w", "-Wno-psabi", "abi.c"]);
    let module = generator.module.finish().unwrap();
    for optimize in [false, true] {
        let mut options = Options::default();
        options.optimize = optimize;
        options.verify = true;
        std::fs::write(path("legato.o"), module.compile(&options).unwrap().bytes).unwrap();
        gcc(&["abi.o", "legato.o", "-Wl,--fatal-warnings", "-o", "abi"]);
        assert_eq!(output(&mut machine.command(path("abi"))), "done\n");
    }
}

impl Generator {
    fn number(&mut self) -> usize {
        self.count += 1;
        self.count
    }

    fn scalar(&self, index: usize) -> CType {
        let (name, ty) = self.scalars[index];
        let leaves = vec![(String::new(), name)];
        CType { name: name.into(), ty, leaves, is_packed: false, has_long_double: ty == Type::F80 }
    }

    /// One of the first `among` scalars, or a struct or a union.
    fn any_type(&mut self, depth: u32, among: usize) -> CType {
        let usual = self.rng.usize(..among);
        if depth >= MAX_DEPTH || self.rng.bool() {
            self.scalar(usual)
        } else {
            self.structure(depth, usual)
        }
    }

    /// Most fields are the scalar `usual`, as those of homogeneous aggregates are of one type.
    fn structure(&mut self, depth: u32, usual: usize) -> CType {
        let name = format!("s{}", self.number());
        let records = [Record::Struct, Record::Struct, Record::Packed, Record::Union];
        let record = self.rng.choice(records).unwrap();
        let count = self.rng.usize(1..5);
        let active = self.rng.usize(..count);
        let mut fields = Vec::new();
        let mut members = String::new();
        let mut leaves = Vec::new();
        let mut is_packed = record == Record::Packed;
        let mut has_long_double = false;
        let mut is_nested = false;
        let mut is_all_double = true;
        for index in 0..count {
            let mut field = if self.rng.u32(..3) > u32::from(record == Record::Union) {
                self.scalar(usual)
            } else {
                self.any_type(depth + 1, self.scalars.len())
            };
            // The builder refuses some of these.
            let is_record = |field: &CType| field.ty.lane_bits() == 0;
            let nests = is_nested || is_record(&field);
            if record == Record::Union && nests && (has_long_double || field.has_long_double) {
                field = self.scalar(0);
            }
            is_nested |= is_record(&field);
            is_packed |= field.is_packed;
            has_long_double |= field.has_long_double;
            is_all_double &= field.name == "double";
            let mut paths = vec![format!(".f{index}")];
            // In an array, gcc looks for misaligned fields in the first element alone, and clang in all.
            if !field.is_packed && self.rng.u32(..6) == 0 {
                let length = self.rng.u64(1..4);
                paths = (0..length).map(|element| format!(".f{index}[{element}]")).collect();
                _ = write!(members, "{} f{index}[{length}];", field.name);
                fields.push(("", self.module.array_type(field.ty, length)));
            } else {
                _ = write!(members, "{} f{index};", field.name);
                fields.push(("", field.ty));
            }
            for prefix in paths.iter().filter(|_| record != Record::Union || index == active) {
                for (path, leaf) in &field.leaves {
                    leaves.push((format!("{prefix}{path}"), *leaf));
                }
            }
        }
        // gcc and clang disagree about an empty array of integers, or one beside a lone vector.
        // On RISC-V, gcc 12 departs from the ABI for any.
        let allows_empty = is_all_double && self.module.target() != Target::Riscv64;
        if record == Record::Struct && allows_empty && self.rng.bool() {
            members += "double none[0];";
            fields.push(("", self.module.array_type(Type::F64, 0)));
        }
        let (keyword, ty) = match record {
            Record::Struct => ("struct", self.module.struct_type(&name, &fields)),
            Record::Packed => (PACKED, self.module.packed_struct_type(&name, &fields)),
            Record::Union => ("union", self.module.union_type(&name, &fields)),
        };
        let size = self.module.size_of(ty);
        let align = self.module.align_of(ty);
        _ = write!(self.c, "typedef {keyword} {{ {members} }} {name}; ");
        _ = writeln!(
            self.c,
            "_Static_assert(sizeof({name}) == {size} && _Alignof({name}) == {align});"
        );
        CType { name, ty, leaves, is_packed, has_long_double }
    }

    fn random_case(&mut self, index: usize) -> Case {
        let named = self.rng.usize(1..14);
        let unnamed = if self.rng.u32(..4) == 0 { self.rng.usize(1..12) } else { 0 };
        let unnamed_depth = self.rng.u32(..2) * MAX_DEPTH;
        let mut result = self.any_type(0, self.scalars.len());
        // gcc returns this in memory on x86-64, and clang in a register.
        if result.name == "v1d" {
            result = self.scalar(0);
        }
        let mut types = Vec::new();
        for _ in 0..named {
            types.push(self.any_type(0, self.scalars.len()));
        }
        for _ in 0..unnamed {
            types.push(self.any_type(unnamed_depth, UNPROMOTED));
        }
        Case {
            index,
            result: Passed { number: self.number(), ty: result },
            arguments: types.into_iter().map(|ty| Passed { number: self.number(), ty }).collect(),
            named,
            defines_callee: unnamed == 0 || unnamed_depth == MAX_DEPTH,
        }
    }

    /// Adds a random case to the C text and to the module.
    fn case(&mut self, index: usize) {
        let case = self.random_case(index);
        self.write_globals(&case);
        self.write_functions(&case);

        let params: Vec<Type> = case.arguments[..case.named].iter().map(|it| it.ty.ty).collect();
        let mut signature = Signature::new(&params, Some(case.result.ty.ty));
        if case.arguments.len() > case.named {
            signature = signature.variadic();
        }
        let theirs = self.module.declare(&format!("gcc{index}"), &signature);
        let ours = self.module.declare(&format!("legato{index}"), &signature);
        self.define_caller(&case, theirs);
        if case.defines_callee {
            self.define_callee(&case, ours);
        }
    }

    fn define_callee(&mut self, case: &Case, callee: Symbol) {
        let mut f = self.module.define(callee);
        for (index, passed) in case.arguments.iter().enumerate() {
            let argument =
                if index < case.named { f.argument(index) } else { f.next_argument(passed.ty.ty) };
            store(&mut f, passed, argument);
        }
        let result = load(&mut f, &case.result);
        f.ret(Some(result));
        f.finish().unwrap();
    }

    fn define_caller(&mut self, case: &Case, callee: Symbol) {
        let name = format!("caller{}", case.index);
        let caller = self.module.declare(&name, &Signature::new(&[], None));
        let mut f = self.module.define(caller);
        let arguments: Vec<Value> = case.arguments.iter().map(|it| load(&mut f, it)).collect();
        let result = f.call(callee, &arguments).unwrap();
        store(&mut f, &case.result, result);
        f.ret(None);
        f.finish().unwrap();
    }

    /// A C expression for a random scalar of the type `leaf`.
    fn random_scalar(&mut self, leaf: &str) -> String {
        let number = self.rng.i64(..);
        let small = number >> 50;
        match leaf {
            "_Bool" => format!("{}", number & 1),
            "__int128" => format!("(__int128){number}L * {}L", self.rng.i64(..)),
            "v2f" | "v4h" | "v4i" | "v2d" => {
                format!("({leaf}){{ {}, {small} }} + 1", number as i16)
            }
            "_Float16" => format!("({leaf}){small}L"),
            _ => format!("({leaf}){number}L"),
        }
    }

    /// Writes the globals of a case, `fillN` that fills them, and `checkN` that compares them.
    fn write_globals(&mut self, case: &Case) {
        let mut fill = String::new();
        let mut check = String::new();
        for Passed { number, ty } in [&case.result].into_iter().chain(&case.arguments) {
            _ = writeln!(self.c, "{} in{number}, out{number};", ty.name);
            for (path, leaf) in &ty.leaves {
                _ = write!(fill, "in{number}{path} = {};", self.random_scalar(leaf));
                let is_x87 = self.scalars.contains(&(leaf, Type::F80));
                let size = if is_x87 { X87_BYTES.to_string() } else { format!("sizeof({leaf})") };
                _ = write!(check, "CHECK({number}, {path}, {size})");
            }
            _ = write!(check, "memset(&out{number}, 0, sizeof out{number});");
        }
        _ = writeln!(self.c, "static void fill{}(void) {{ {fill} }}", case.index);
        _ = writeln!(self.c, "static void check{}(const char *step) {{ {check} }}", case.index);
    }

    /// Writes gcc's callee `gccN`, and `testN` that has the calls made in both directions.
    fn write_functions(&mut self, case: &Case) {
        let (named, unnamed) = case.arguments.split_at(case.named);
        let mut params = Vec::new();
        let mut body = String::new();
        for Passed { number, ty } in named {
            params.push(format!("{} a{number}", ty.name));
            _ = write!(body, "out{number} = a{number};");
        }
        if !unnamed.is_empty() {
            params.push("...".into());
            _ = write!(body, "va_list list; va_start(list, a{});", named[case.named - 1].number);
        }
        for Passed { number, ty } in unnamed {
            _ = write!(body, "out{number} = va_arg(list, {});", ty.name);
        }
        let index = case.index;
        let result = case.result.number;
        let returned = &case.result.ty.name;
        let params = params.join(", ");
        _ = writeln!(self.c, "{returned} gcc{index}({params}) {{ {body} return in{result}; }}");
        _ = writeln!(self.c, "{returned} legato{index}({params}); void caller{index}(void);");

        let mut test = format!("fill{index}(); caller{index}(); check{index}(\"to gcc {index}\");");
        if case.defines_callee {
            let arguments: Vec<_> =
                case.arguments.iter().map(|it| format!("in{}", it.number)).collect();
            _ = write!(test, "out{result} = legato{index}({});", arguments.join(", "));
            _ = write!(test, "check{index}(\"to legato {index}\");");
        }
        _ = writeln!(self.c, "static void test{index}(void) {{ {test} }}");
    }
}

/// The value of the global `inN`.
fn load(f: &mut FunctionBuilder, passed: &Passed) -> Value {
    let global = f.module().declare_data(&format!("in{}", passed.number));
    let address = f.address(global);
    f.load(passed.ty.ty, address)
}

/// Stores `value` to the global `outN`.
fn store(f: &mut FunctionBuilder, passed: &Passed, value: Value) {
    let global = f.module().declare_data(&format!("out{}", passed.number));
    let address = f.address(global);
    f.store(address, value);
}

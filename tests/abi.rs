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
const PRELUDE: &str = "#include <stdarg.h>\n#include <stdio.h>\n#include <string.h>
typedef float v2f __attribute__((vector_size(8)));
typedef short v4h __attribute__((vector_size(8)));
typedef int v4i __attribute__((vector_size(16)));
typedef double v2d __attribute__((vector_size(16)));
typedef double v1d __attribute__((vector_size(8)));
typedef void *pointer;
#define CHECK(n, path, size) if (memcmp(&in##n path, &out##n path, size)) printf(\"%s: %d%s\\n\", step, n, #path);\n";

#[derive(Clone)]
struct CType {
    name: String,
    ty: Type,
    /// The path to each scalar, and its C type.
    leaves: Vec<(String, &'static str)>,
}

struct Generator {
    rng: Rng,
    module: ModuleBuilder,
    c: String,
    /// The types that C does not promote come first.
    scalars: Vec<(&'static str, Type)>,
    count: usize,
}

const UNPROMOTED: usize = 11;

fn main() -> ExitCode {
    let mut suite = Suite::default();
    for machine in MACHINES {
        suite.add(machine.name, &machine.tools(), move || run(machine));
    }
    suite.run()
}

fn run(machine: Machine) {
    let target = machine.triple.parse().unwrap();
    let long_double = if target == Target::X86_64 { Type::F80 } else { Type::F128 };
    #[rustfmt::skip]
    let scalars = vec![
        ("double", Type::F64), ("int", Type::I32), ("long", Type::I64), ("__int128", Type::I128),
        ("pointer", Type::PTR), ("long double", long_double), ("v2f", Type::F32.vector(2)),
        ("v4h", Type::I16.vector(4)), ("v4i", Type::I32.vector(4)), ("v2d", Type::F64.vector(2)),
        ("v1d", Type::F64.vector(1)),
        ("float", Type::F32), ("signed char", Type::I8), ("unsigned short", Type::U16),
        ("_Bool", Type::BOOL), ("_Float16", Type::F16), ("_Float128", Type::F128),
    ];
    let mut generator = Generator {
        rng: Rng::with_seed(seed()),
        module: ModuleBuilder::new(target),
        c: PRELUDE.into(),
        scalars,
        count: 0,
    };
    (0..CASES).for_each(|case| generator.case(case));
    let calls: String = (0..CASES).map(|case| format!("test{case}();")).collect();
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    std::fs::write(
        path("abi.c"),
        format!("{}int main(void) {{ {calls} puts(\"done\"); }}", generator.c),
    )
    .unwrap();
    output(
        Command::new(machine.gcc).args(["-c", "-w", "-Wno-psabi", "abi.c"]).current_dir(&folder),
    );
    let module = generator.module.finish().unwrap();
    for optimize in [false, true] {
        let mut options = Options::default();
        (options.optimize, options.verify) = (optimize, true);
        std::fs::write(path("legato.o"), module.compile(&options).unwrap().bytes).unwrap();
        output(
            Command::new(machine.gcc)
                .args(["abi.o", "legato.o", "-Wl,--fatal-warnings", "-o", "abi"])
                .current_dir(&folder),
        );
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
        CType { name: name.into(), ty, leaves: vec![(String::new(), name)] }
    }

    /// Most fields of a struct are of one type, as those of homogeneous aggregates are.
    fn any_type(&mut self, depth: u32, among: usize) -> CType {
        let usual = self.rng.usize(..among);
        if depth > 1 || self.rng.bool() {
            return self.scalar(usual);
        }
        let (name, mut fields, mut members, mut leaves) =
            (format!("s{}", self.number()), Vec::new(), String::new(), Vec::new());
        for index in 0..self.rng.usize(1..5) {
            let field = if self.rng.u32(..3) > 0 {
                self.scalar(usual)
            } else {
                self.any_type(depth + 1, self.scalars.len())
            };
            let length = (self.rng.u32(..6) == 0).then(|| self.rng.u64(1..4));
            let suffixes: Vec<String> = length.map_or(vec![String::new()], |length| {
                (0..length).map(|at| format!("[{at}]")).collect()
            });
            for suffix in suffixes {
                leaves.extend(
                    field
                        .leaves
                        .iter()
                        .map(|(path, leaf)| (format!(".f{index}{suffix}{path}"), *leaf)),
                );
            }
            _ = write!(
                members,
                "{} f{index}{};",
                field.name,
                length.map_or(String::new(), |length| format!("[{length}]"))
            );
            fields.push((
                "",
                length.map_or(field.ty, |length| self.module.array_type(field.ty, length)),
            ));
        }
        // gcc and clang disagree about an empty array of integers, or one beside a lone vector.
        if leaves.iter().all(|&(_, leaf)| leaf == "double") && self.rng.bool() {
            members += "double none[0];";
            fields.push(("", self.module.array_type(Type::F64, 0)));
        }
        let ty = self.module.struct_type(&name, &fields);
        _ = writeln!(
            self.c,
            "typedef struct {{ {members} }} {name}; _Static_assert(sizeof({name}) == {});",
            self.module.size_of(ty)
        );
        CType { name, ty, leaves }
    }

    fn case(&mut self, case: usize) {
        let named = self.rng.usize(1..14);
        let unnamed = if self.rng.u32(..4) == 0 { self.rng.usize(1..12) } else { 0 };
        let depth = self.rng.u32(..2) * 2;
        let pick = |index| {
            if index <= named {
                self.any_type(0, self.scalars.len())
            } else {
                self.any_type(depth, UNPROMOTED)
            }
        };
        let mut types: Vec<CType> = (0..=named + unnamed).map(pick).collect();
        // gcc returns this in memory on x86-64, and clang in a register.
        if types[0].name == "v1d" {
            types[0] = self.scalar(0);
        }
        // The result comes first.
        let values: Vec<(usize, CType)> = types.into_iter().map(|ty| (self.number(), ty)).collect();
        let defines_callee = unnamed == 0 || depth > 0;
        self.write_c(case, &values, named, defines_callee);

        let params: Vec<Type> = values[1..=named].iter().map(|(_, param)| param.ty).collect();
        let signature = Signature::new(&params, Some(values[0].1.ty));
        let signature = if unnamed > 0 { signature.variadic() } else { signature };
        let [theirs, ours] =
            ["gcc", "legato"].map(|side| self.module.declare(&format!("{side}{case}"), &signature));
        self.define_caller(case, theirs, &values);
        if defines_callee {
            let mut f = self.module.define(ours);
            for (index, (number, param)) in values[1..].iter().enumerate() {
                let argument =
                    if index < named { f.argument(index) } else { f.next_argument(param.ty) };
                store(&mut f, *number, argument);
            }
            let result = load(&mut f, &values[0]);
            f.ret(Some(result));
            f.finish().unwrap();
        }
    }

    fn define_caller(&mut self, case: usize, callee: Symbol, values: &[(usize, CType)]) {
        let caller = self.module.declare(&format!("caller{case}"), &Signature::new(&[], None));
        let mut f = self.module.define(caller);
        let arguments: Vec<Value> = values[1..].iter().map(|value| load(&mut f, value)).collect();
        let result = f.call(callee, &arguments).unwrap();
        store(&mut f, values[0].0, result);
        f.ret(None);
        f.finish().unwrap();
    }

    fn write_c(
        &mut self,
        case: usize,
        values: &[(usize, CType)],
        named: usize,
        defines_callee: bool,
    ) {
        let (mut fill, mut check) = (String::new(), String::new());
        for (n, CType { name, leaves, .. }) in values {
            _ = writeln!(self.c, "{name} in{n}, out{n};");
            for (path, leaf) in leaves {
                let (number, is_x87) =
                    (self.rng.i64(..), self.scalars.contains(&(leaf, Type::F80)));
                let value = match *leaf {
                    "_Bool" => format!("{}", number & 1),
                    "__int128" => format!("(__int128){number}L * {}L", self.rng.i64(..)),
                    "v2f" | "v4h" | "v4i" | "v2d" => {
                        format!("({leaf}){{ {}, {} }} + 1", number as i16, number >> 50)
                    }
                    _ => format!("({leaf}){}L", number >> if *leaf == "_Float16" { 50 } else { 0 }),
                };
                _ = write!(fill, "in{n}{path} = {value};");
                _ = write!(
                    check,
                    "CHECK({n}, {path}, {})",
                    if is_x87 { "10".into() } else { format!("sizeof({leaf})") }
                );
            }
            _ = write!(check, "memset(&out{n}, 0, sizeof out{n});");
        }
        let ((result, CType { name: returned, .. }), params) = (&values[0], &values[1..]);
        let list = |values: &[(usize, CType)], item: &dyn Fn(usize, &str) -> String| {
            values.iter().map(|(n, ty)| item(*n, &ty.name)).collect::<Vec<_>>()
        };
        let mut declared = list(&params[..named], &|n, ty| format!("{ty} a{n}")).join(", ");
        let mut body = list(&params[..named], &|n, _| format!("out{n} = a{n};")).concat();
        if params.len() > named {
            declared += ", ...";
            _ = write!(body, "va_list list; va_start(list, a{});", params[named - 1].0);
            body +=
                &list(&params[named..], &|n, ty| format!("out{n} = va_arg(list, {ty});")).concat();
        }
        _ = writeln!(self.c, "{returned} gcc{case}({declared}) {{ {body} return in{result}; }}");
        _ = writeln!(self.c, "{returned} legato{case}({declared}); void caller{case}(void);");
        _ = writeln!(self.c, "static void check{case}(const char *step) {{ {check} }}");
        let arguments = list(params, &|n, _| format!("in{n}")).join(", ");
        let back = if defines_callee {
            format!("out{result} = legato{case}({arguments}); check{case}(\"to legato {case}\");")
        } else {
            String::new()
        };
        _ = writeln!(
            self.c,
            "static void test{case}(void) {{ {fill} caller{case}(); check{case}(\"to gcc {case}\"); {back} }}"
        );
    }
}

fn load(f: &mut FunctionBuilder, (number, value): &(usize, CType)) -> Value {
    let global = f.module().declare_data(&format!("in{number}"));
    let address = f.address(global);
    f.load(value.ty, address)
}

fn store(f: &mut FunctionBuilder, number: usize, value: Value) {
    let global = f.module().declare_data(&format!("out{number}"));
    let address = f.address(global);
    f.store(address, value);
}

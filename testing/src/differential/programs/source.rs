//! Writes a program as C++, which is C but for its exceptions.

use super::syntax::*;

/// What each file starts with. An `any_` type may lie anywhere in memory of any type, as in a union.
pub(super) fn prelude() -> String {
    let mut text = String::from(
        "typedef signed char i8; typedef short i16; typedef int i32; typedef long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32;
typedef unsigned long u64; typedef float f32; typedef double f64;
extern \"C\" void observe(u64) noexcept;
extern \"C\" [[noreturn]] void stop() noexcept;
struct Cleanup { u64 number; ~Cleanup() { observe(number); } };\n",
    );
    for ty in ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"] {
        text += &format!("typedef {ty} __attribute__((may_alias, aligned(1))) any_{ty};\n");
    }
    text
}

/// The program in a namespace of its own, and the function `caseN` that calls its entry.
pub(super) fn program(index: usize, program: &Program) -> String {
    let mut writer =
        Writer { program, text: String::new(), depth: 0, loops: Vec::new(), labels: 0 };
    writer.items();
    let entry = program.functions.len() - 1;
    format!(
        "namespace p{index} {{\n{}}}\nextern \"C\" void case{index}(u64 input) {{ p{index}::f{entry}(input); }}\n",
        writer.text
    )
}

fn type_name(ty: &Type) -> String {
    match ty {
        Type::Scalar(Scalar::Signed(bits)) => format!("i{bits}"),
        Type::Scalar(Scalar::Unsigned(bits)) => format!("u{bits}"),
        Type::Scalar(Scalar::Float(bits)) => format!("f{bits}"),
        Type::Struct(index) => format!("S{index}"),
        Type::Pointer(target, _) => format!("{} *", type_name(target)),
        Type::Array(..) => unreachable!("an array is only declared"),
    }
}

fn declaration(ty: &Type, name: &str) -> String {
    match ty {
        Type::Array(element, length) => format!("{} {name}[{length}]", type_name(element)),
        _ => format!("{} {name}", type_name(ty)),
    }
}

fn number(ty: &Type, number: i128) -> String {
    let name = type_name(ty);
    match ty {
        Type::Scalar(Scalar::Float(_)) => format!("({name}){:?}", number as f64 / 4.0),
        _ if number.abs() < 1 << 31 => format!("({name}){number}"),
        _ => format!("({name}){:#x}UL", number as u64),
    }
}

fn list(exprs: &[Expr]) -> String {
    exprs.iter().map(expression).collect::<Vec<_>>().join(", ")
}

fn expression(expr: &Expr) -> String {
    let name = || type_name(&expr.ty);
    let infix =
        |left, symbol, right| format!("({} {symbol} {})", expression(left), expression(right));
    match &*expr.kind {
        Kind::Variable(variable) => format!("v{variable}"),
        Kind::Field(whole, index) => format!("{}.m{index}", expression(whole)),
        Kind::Element(array, index) => format!("{}[{}]", expression(array), expression(index)),
        Kind::Punned(array, offset) => {
            format!("(*(any_{} *)((char *){} + {}))", name(), expression(array), expression(offset))
        }
        &Kind::Constant(value) => number(&expr.ty, value),
        Kind::Address(place) => format!("(&{})", expression(place)),
        Kind::Compose(members) if matches!(expr.ty, Type::Array(..)) => {
            format!("{{{}}}", list(members))
        }
        Kind::Compose(members) => format!("{}{{{}}}", name(), list(members)),
        Kind::Convert(value) => format!("({}){}", name(), expression(value)),
        Kind::Binary(operator, left, right) => {
            const SYMBOLS: [&str; 10] = ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"];
            format!("({}){}", name(), infix(left, SYMBOLS[*operator as usize], right))
        }
        Kind::Compare(predicate, left, right) => {
            infix(left, ["==", "!=", "<", "<=", ">", ">="][*predicate as usize], right)
        }
        Kind::Both(first, second) => infix(first, "&&", second),
        Kind::Either(first, second) => infix(first, "||", second),
        // Without the cast, a choice between places would be a place, aligned as its type is.
        Kind::Choice(condition, yes, no) => {
            let [condition, yes, no] = [condition, yes, no].map(expression);
            format!("({condition} ? ({0}){yes} : ({0}){no})", name())
        }
    }
}

struct Writer<'a> {
    program: &'a Program,
    text: String,
    depth: usize,
    /// The numbers of the labels of the open loops.
    loops: Vec<u32>,
    labels: u32,
}

impl Writer<'_> {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text += &format!("{}{}\n", "  ".repeat(self.depth), line.as_ref());
    }

    fn variable(&self, variable: Variable) -> String {
        declaration(&self.program.variables[variable], &format!("v{variable}"))
    }

    fn items(&mut self) {
        let program = self.program;
        for (index, fields) in program.structs.iter().enumerate() {
            let field = |(index, ty)| declaration(ty, &format!("m{index}")) + "; ";
            let fields: String = fields.iter().enumerate().map(field).collect();
            self.line(format!("struct S{index} {{ {fields}}};"));
        }
        for global in &program.globals {
            let ty = &program.variables[global.variable];
            let element = ty.elements().map_or(ty, |(element, _)| element);
            let numbers: Vec<_> = global.numbers.iter().map(|&it| number(element, it)).collect();
            let linkage = if global.is_internal { "static " } else { "" };
            let constant = if global.is_constant { "const " } else { "" };
            let variable = self.variable(global.variable);
            self.line(format!("{linkage}{constant}{variable} = {{{}}};", numbers.join(", ")));
        }
        for index in 0..program.functions.len() {
            self.line(self.heading(index) + ";");
        }
        for (index, function) in program.functions.iter().enumerate() {
            self.block(&self.heading(index), &function.body);
        }
    }

    fn heading(&self, index: usize) -> String {
        let Function { params, result, linkage, inlining, .. } = &self.program.functions[index];
        let param = |param: &Param| {
            let name = if param.is_restrict { "__restrict v" } else { "v" };
            declaration(
                &self.program.variables[param.variable],
                &format!("{name}{}", param.variable),
            )
        };
        let params: Vec<_> = params.iter().map(param).collect();
        let linkage = match linkage {
            Linkage::External => "",
            Linkage::Internal => "static ",
            Linkage::Weak => "__attribute__((weak)) ",
            Linkage::LinkOnce => "inline ",
        };
        let inlining = match inlining {
            Inlining::Auto => "",
            Inlining::Always => "__attribute__((always_inline)) ",
            Inlining::Never => "__attribute__((noinline)) ",
        };
        let result = result.as_ref().map_or("void".into(), type_name);
        format!("{inlining}{linkage}{result} f{index}({})", params.join(", "))
    }

    fn block(&mut self, heading: &str, block: &Block) {
        self.line(format!("{heading} {{").trim_start());
        self.depth += 1;
        for statement in block {
            self.statement(statement);
        }
        self.depth -= 1;
        self.line("}");
    }

    fn statement(&mut self, statement: &Statement) {
        let innermost = self.loops.last().copied().unwrap_or(0);
        let line = match statement {
            Statement::Declare(variable, None) => self.variable(*variable),
            Statement::Declare(variable, Some(value)) => {
                format!("{} = {}", self.variable(*variable), expression(value))
            }
            Statement::Assign(place, value) => {
                format!("{} = {}", expression(place), expression(value))
            }
            Statement::Clear(place) => {
                format!("__builtin_memset(&{0}, 0, sizeof {0})", expression(place))
            }
            Statement::Copy { to, from, length, may_overlap } => {
                let name = if *may_overlap { "memmove" } else { "memcpy" };
                let [to, from, length] = [to, from, length].map(expression);
                format!("__builtin_{name}(&{to}, &{from}, {length})")
            }
            Statement::Fill { to, byte, length } => {
                let [to, byte, length] = [to, byte, length].map(expression);
                format!("__builtin_memset(&{to}, {byte}, {length})")
            }
            Statement::Break => format!("goto done{innermost}"),
            Statement::Continue => format!("goto next{innermost}"),
            Statement::Return(None) => "return".into(),
            Statement::Return(Some(value)) => format!("return {}", expression(value)),
            Statement::Call { result, callee, arguments } => {
                let result = result.map_or(String::new(), |result| self.variable(result) + " = ");
                let callee = match callee {
                    Callee::Direct(function) => format!("f{function}"),
                    Callee::Chosen(condition, first, second) => {
                        format!("({} ? &f{first} : &f{second})", expression(condition))
                    }
                };
                format!("{result}{callee}({})", list(arguments))
            }
            Statement::Observe(value) => format!("observe({})", expression(value)),
            Statement::Stop => "stop()".into(),
            Statement::Throw => "throw 0".into(),
            Statement::Cleanup(number) => format!("Cleanup c{}{{{number}}}", self.new_label()),
            compound => return self.compound(compound),
        };
        self.line(line + ";");
    }

    fn new_label(&mut self) -> u32 {
        self.labels += 1;
        self.labels
    }

    fn compound(&mut self, statement: &Statement) {
        match statement {
            Statement::If(condition, yes, no) => {
                self.block(&format!("if ({})", expression(condition)), yes);
                if !no.is_empty() {
                    self.block("else", no);
                }
            }
            Statement::Switch(value, cases) => {
                self.line(format!("switch ({}) {{", expression(value)));
                for (index, case) in cases.iter().enumerate() {
                    if index + 1 == cases.len() {
                        self.block("default:", &case.body);
                    } else {
                        self.block(&format!("case {}:", number(&value.ty, case.value)), &case.body);
                    }
                    if !case.falls_through {
                        self.line("break;");
                    }
                }
                self.line("}");
            }
            Statement::Loop { condition, tests_first, body, step } => {
                let label = self.new_label();
                let test = format!("while ({})", expression(condition));
                self.line(format!("{} {{", if *tests_first { &test } else { "do" }));
                self.depth += 1;
                self.loops.push(label);
                self.block("", body);
                self.loops.pop();
                self.block(&format!("next{label}:"), step);
                self.depth -= 1;
                self.line(format!("}} {}; done{label}:;", if *tests_first { "" } else { &test }));
            }
            Statement::Try(body, handler) => {
                self.block("try", body);
                self.block("catch (int)", handler);
            }
            _ => unreachable!("it takes one line"),
        }
    }
}

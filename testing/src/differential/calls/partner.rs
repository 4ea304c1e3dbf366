//! The cases between a caller and a callee in C, for the systems whose conventions have no model here.
//!
//! Another compiler builds that C, and so is the judge. Unlike the hostile runtime, it puts no noise
//! into the bits that carry nothing.

use std::fmt::Write;

use super::case::{Call, Case, Statement, ValueIndex};
use super::source::{self, Writer};
use super::types::CType;

const QUAD: &str = "#ifdef __MINGW32__\ntypedef __float128 quad;\n#endif\n";

const PRELUDE: &str = "int printf(const char *, ...);
int fflush(void *);
unsigned char memory[1 << 16] __attribute__((aligned(64)));
void *callee_address;
static int wrong;
static void check(int number, const void *found, const char *bytes, int size) {
  if (__builtin_memcmp(found, bytes, size)) wrong = number + 1;
}
";

/// The functions `caseN`.
pub fn cases_in_c(cases: &[Case]) -> String {
    let functions = cases.iter().enumerate().map(|(index, case)| source::function(case, index));
    format!("{QUAD}{}{}", source::PRELUDE, functions.collect::<String>())
}

/// A program that calls each `caseN` and defines its callee. It prints a line for each: `ok`, or the
/// number of a value that was wrong.
pub fn program(cases: &[Case]) -> String {
    let mut text = format!("{QUAD}{PRELUDE}");
    let mut main = String::from("int main(void) {\n");
    for (index, case) in cases.iter().enumerate() {
        let mut partner = Partner { case, index, writer: Writer::new(case, index) };
        let callee = case.call().map(|call| partner.callee(call)).unwrap_or_default();
        let caller = partner.caller();
        text += &format!("\n{}{callee}{caller}", partner.writer.declarations);
        _ = writeln!(main, "  wrong = 0;\n  run{index}();");
        main += "  printf(wrong ? \"v%d\\n\" : \"ok\\n\", wrong - 1);\n  fflush(0);\n";
    }
    text + &main + "}\n"
}

struct Partner<'a> {
    case: &'a Case,
    index: usize,
    writer: Writer<'a>,
}

fn literal(bytes: &[u8]) -> String {
    format!("\"{}\"", bytes.iter().map(|byte| format!("\\x{byte:02x}")).collect::<String>())
}

impl Partner<'_> {
    /// Writes `value` to the place that `address` points to.
    fn fill(&self, address: &str, value: ValueIndex) -> String {
        let bytes = &self.case.values[value].bytes;
        format!("  __builtin_memcpy({address}, {}, {});\n", literal(bytes), bytes.len())
    }

    fn define(&mut self, name: &str, value: ValueIndex) -> String {
        format!(
            "  {} {name};\n{}",
            self.writer.type_of(value),
            self.fill(&format!("&{name}"), value)
        )
    }

    fn check_memory(&self, address: &str, value: ValueIndex) -> String {
        let datum = &self.case.values[value];
        let check = |range: std::ops::Range<u32>| {
            let bytes = literal(&datum.bytes[range.start as usize..range.end as usize]);
            let place = format!("(char *){address} + {}", range.start);
            format!("  check({value}, {place}, {bytes}, {});\n", range.len())
        };
        datum.ty.significant_bytes().into_iter().map(check).collect()
    }

    /// A narrow integer is widened first, which relies on any extension that the convention promises.
    fn check(&self, name: &str, value: ValueIndex) -> String {
        let datum = &self.case.values[value];
        if datum.ty.integer().is_none() || datum.ty.size() >= CType::INT.size() {
            return self.check_memory(&format!("&{name}"), value);
        }
        let test = format!("if (wide != {}) wrong = {value} + 1;", datum.number());
        format!("  {{ volatile int wide = {name}; {test} }}\n")
    }

    fn callee(&mut self, call: &Call) -> String {
        let name = format!("callee{}", self.index);
        let mut text = self.writer.prototype(&name, &call.signature) + " {\n";
        if let Some(named) = call.signature.named {
            _ = writeln!(
                text,
                "  __builtin_va_list list;\n  __builtin_va_start(list, v{});",
                named - 1
            );
            for (number, &value) in call.arguments.iter().enumerate().skip(named) {
                let ty = self.writer.type_of(value);
                _ = writeln!(text, "  {ty} v{number} = __builtin_va_arg(list, {ty});");
            }
        }
        for (number, &value) in call.arguments.iter().enumerate() {
            text += &self.check(&format!("v{number}"), value);
        }
        if let Some(result) = call.result {
            text += &self.define("result", result);
            text += "  return result;\n";
        }
        text + "}\n"
    }

    fn caller(&mut self) -> String {
        let case = self.case;
        let index = self.index;
        let prototype = self.writer.prototype(&format!("case{index}"), &case.signature);
        let mut text =
            format!("{prototype};\n__attribute__((noinline)) static void run{index}(void) {{\n");
        _ = writeln!(text, "  __builtin_memset(memory, 0x5a, {});", case.memory_bytes);
        if case.call().is_some() {
            _ = writeln!(text, "  callee_address = callee{index};");
        }
        let mut checks = String::new();
        for statement in case.statements() {
            match *statement {
                Statement::Load { result, offset } => {
                    text += &self.fill(&format!("memory + {offset}"), result);
                }
                Statement::Store { value, offset } => {
                    checks += &self.check_memory(&format!("memory + {offset}"), value);
                }
                _ => {}
            }
        }
        let names: Vec<String> =
            (0..case.signature.params.len()).map(|it| format!("v{it}")).collect();
        for (value, name) in names.iter().enumerate() {
            text += &self.define(name, value);
        }
        let call = format!("case{index}({})", names.join(", "));
        match case.result {
            Some(result) => {
                _ = writeln!(text, "  {} result = {call};", self.writer.type_of(result));
                text += &self.check("result", result);
            }
            None => _ = writeln!(text, "  {call};"),
        }
        text + &checks + "}\n"
    }
}

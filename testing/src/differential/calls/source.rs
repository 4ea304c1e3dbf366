//! Cases as C.

use super::case::{Call, Case, Statement, ValueIndex};
use super::signature::Signature;
use super::types::{Attribute, CType, Scalar};

pub(super) const PRELUDE: &str = "extern unsigned char memory[] __attribute__((aligned(64)));
extern void *callee_address;
";

/// The function `caseN`, after the types and the callee that it needs.
pub(super) fn function(case: &Case, index: usize) -> String {
    let mut writer = Writer::new(case, index);
    let function = writer.function();
    writer.declarations + &function
}

pub(super) struct Writer<'a> {
    case: &'a Case,
    index: usize,
    named_types: Vec<CType>,
    pub declarations: String,
}

fn scalar_name(scalar: Scalar) -> String {
    let integer = |bits| match bits {
        8 => "char",
        16 => "short",
        32 => "int",
        64 => "long long",
        _ => "__int128",
    };
    match scalar {
        Scalar::Bool => "_Bool".into(),
        Scalar::Signed(bits) => format!("signed {}", integer(bits)),
        Scalar::Unsigned(bits) => format!("unsigned {}", integer(bits)),
        Scalar::Pointer => "void *".into(),
        Scalar::Float(16) => "_Float16".into(),
        Scalar::Float(32) => "float".into(),
        Scalar::Float(64) => "double".into(),
        Scalar::Float(_) => "quad".into(),
        Scalar::X87 => "long double".into(),
    }
}

impl<'a> Writer<'a> {
    pub fn new(case: &'a Case, index: usize) -> Self {
        Writer { case, index, named_types: Vec::new(), declarations: String::new() }
    }

    /// Declares the type if it is new.
    fn type_name(&mut self, ty: &CType) -> String {
        let index = self.index;
        let name = |number: usize| format!("t{index}_{number}");
        if let Some(number) = self.named_types.iter().position(|known| known == ty) {
            return name(number);
        }
        let (before, after) = match ty {
            CType::Scalar(scalar) => return scalar_name(*scalar),
            CType::Vector(scalar, _) => {
                (scalar_name(*scalar), format!(" __attribute__((vector_size({})))", ty.size()))
            }
            CType::Array(element, length) => (self.type_name(element), format!("[{length}]")),
            CType::Struct(fields, attribute) => (self.structure(fields, *attribute), String::new()),
        };
        let name = name(self.named_types.len());
        self.named_types.push(ty.clone());
        self.declarations += &format!("typedef {before} {name}{after};\n");
        name
    }

    fn structure(&mut self, fields: &[CType], attribute: Attribute) -> String {
        let mut text = match attribute {
            Attribute::None => "struct {".into(),
            Attribute::Packed => "struct __attribute__((packed)) {".into(),
            Attribute::Aligned(align) => format!("struct __attribute__((aligned({align}))) {{"),
        };
        for (number, field) in fields.iter().enumerate() {
            text += &format!(" {} f{number};", self.type_name(field));
        }
        text + " }"
    }

    pub fn type_of(&mut self, value: ValueIndex) -> String {
        self.type_name(&self.case.values[value].ty)
    }

    /// The head of a function with this name.
    pub fn prototype(&mut self, name: &str, signature: &Signature) -> String {
        let result = signature.result.as_ref().map_or("void".into(), |ty| self.type_name(ty));
        let mut params = Vec::new();
        for (number, ty) in signature.named_params().iter().enumerate() {
            params.push(format!("{} v{number}", self.type_name(ty)));
        }
        if signature.named.is_some() {
            params.push("...".into());
        } else if params.is_empty() {
            params.push("void".into());
        }
        format!("{result} {name}({})", params.join(", "))
    }

    fn function(&mut self) -> String {
        let case = self.case;
        let mut text = self.prototype(&format!("case{}", self.index), &case.signature) + " {\n";
        if let Some(named) = case.signature.named {
            text += &format!(
                "  __builtin_va_list list;\n  __builtin_va_start(list, v{});\n",
                named - 1
            );
            for value in named..case.signature.params.len() {
                let ty = self.type_of(value);
                text += &format!("  {ty} v{value} = __builtin_va_arg(list, {ty});\n");
            }
            text += "  __builtin_va_end(list);\n";
        }
        text += &self.statements(&case.body);
        if let Some(result) = case.result {
            text += &format!("  return v{result};\n");
        }
        text + "}\n"
    }

    fn statements(&mut self, statements: &[Statement]) -> String {
        statements.iter().map(|statement| format!("  {}\n", self.statement(statement))).collect()
    }

    fn define(&mut self, value: ValueIndex, expression: &str) -> String {
        format!("{} v{value} = {expression};", self.type_of(value))
    }

    fn in_memory(&mut self, value: ValueIndex, offset: u32) -> String {
        format!("*({} *)(memory + {offset})", self.type_of(value))
    }

    fn statement(&mut self, statement: &Statement) -> String {
        let values = &self.case.values;
        match *statement {
            Statement::Load { result, offset } => {
                let place = self.in_memory(result, offset);
                self.define(result, &place)
            }
            Statement::Store { value, offset } => {
                format!("{} = v{value};", self.in_memory(value, offset))
            }
            Statement::Constant { result } => {
                let (lanes, _) = values[result].bytes.as_chunks();
                let lanes: Vec<String> =
                    lanes.iter().map(|&lane| i32::from_le_bytes(lane).to_string()).collect();
                self.define(result, &format!("{{{}}}", lanes.join(", ")))
            }
            Statement::Convert { result, value } => match values[result].ty {
                CType::Scalar(Scalar::Bool) => self.define(result, &format!("v{value} & 1")),
                _ => self.define(result, &format!("v{value}")),
            },
            Statement::Not { result, value } => self.define(result, &format!("!v{value}")),
            Statement::Call(ref call) => self.call(call),
            Statement::Repeat { count, ref body } => {
                format!("for (int i = 0; i < v{count}; i++) {{\n{}  }}", self.statements(body))
            }
        }
    }

    fn call(&mut self, call: &Call) -> String {
        let mut callee = format!("callee{}", self.index);
        let prototype = self.prototype(&callee, &call.signature);
        self.declarations += &format!("{prototype};\n");
        if call.is_indirect {
            callee = format!("((__typeof__({callee}) *)callee_address)");
        }
        let arguments: Vec<String> =
            call.arguments.iter().map(|value| format!("v{value}")).collect();
        let expression = format!("{callee}({})", arguments.join(", "));
        match call.result {
            Some(result) => self.define(result, &expression),
            None => expression + ";",
        }
    }
}

//! Writes one function, a statement at a time.

use std::collections::BTreeSet;
use std::fmt::Display;

use fastrand::Rng;

use super::attributes;
use super::calls::CONVENTIONS;
use super::types::{Type, Value};
use super::undefined::Partial;

/// The size of the buffer behind `%out`.
const OUTPUT_BYTES: u32 = 4096;

/// What the functions of a module share.
#[derive(Default)]
pub(super) struct Module {
    pub definitions: String,
    pub declarations: BTreeSet<String>,
}

/// What a case shares with the helper functions that it calls.
pub(super) struct Case<'a> {
    pub module: &'a mut Module,
    pub name: String,
    pub rng: Rng,
    /// The types that most values have, so that operations meet each other's results.
    pub palette: Vec<Type>,
    pub helper_count: u32,
    /// The calling convention that helpers may have besides C's.
    pub convention: &'static str,
}

pub(super) struct Writer<'a, 'b> {
    pub case: &'a mut Case<'b>,
    /// How many helpers lie between the case and this function. Only the case has `%in` and `%out`.
    pub call_depth: u32,
    /// The instructions of the entry that reserve slots.
    slots: String,
    pub lines: Vec<String>,
    /// The label of the block that is being written.
    pub block: String,
    /// The values that dominate this place, and have no undefined bit.
    pub values: Vec<Value>,
    /// The values that dominate this place, and have some.
    pub partials: Vec<Partial>,
    /// The names in `values` that something has read.
    used: BTreeSet<String>,
    pub has_landing_pad: bool,
    name_count: u32,
    output_bytes: u32,
}

/// Adds the function `caseN` and its helpers.
pub(super) fn write_case(module: &mut Module, index: usize, seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let palette = (0..rng.u32(1..=3)).map(|_| Type::random(&mut rng)).collect();
    let length = rng.u32(2..12);
    module.definitions += &format!("; Seed {seed}\n");
    let convention = if rng.bool() { "" } else { CONVENTIONS[rng.usize(..CONVENTIONS.len())] };
    let name = format!("case{index}");
    let mut case = Case { module, name, rng, palette, helper_count: 0, convention };
    let mut writer = Writer::new(&mut case, 0);
    if writer.one_in(8) {
        writer.raise_pressure();
    }
    writer.statements(length, 0);
    writer.leave_scope(Scope::default());
    writer.line("ret void");
    writer.finish(&format!("void @case{index}(ptr %in, ptr %out)"));
}

/// How many values and partial values dominate a place.
#[derive(Clone, Copy, Default)]
pub(super) struct Scope {
    values: usize,
    partials: usize,
}

impl<'a, 'b> Writer<'a, 'b> {
    pub fn new(case: &'a mut Case<'b>, call_depth: u32) -> Self {
        Writer {
            case,
            call_depth,
            slots: String::new(),
            lines: Vec::new(),
            block: "entry".into(),
            values: Vec::new(),
            partials: Vec::new(),
            used: BTreeSet::new(),
            has_landing_pad: false,
            name_count: 0,
            output_bytes: 0,
        }
    }

    /// Adds the function to the module. `head` stands between `define` and the body.
    pub fn finish(self, head: &str) {
        let personality =
            if self.has_landing_pad { " personality ptr @__gcc_personality_v0" } else { "" };
        let body = self.lines.join("\n");
        let may_reserve = self.case.convention != "preserve_nonecc";
        let group = attributes::random_group(&mut self.case.rng, may_reserve);
        self.case.module.definitions += &format!(
            "define {head} #{group}{personality} {{\nentry:\n{}{body}\n}}\n\n",
            self.slots
        );
    }

    pub fn rng(&mut self) -> &mut Rng {
        &mut self.case.rng
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng().u32(..count) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng().usize(..choices.len())].clone()
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.lines.push(format!("  {}", text.as_ref()));
    }

    pub fn new_name(&mut self, prefix: &str) -> String {
        self.name_count += 1;
        format!("{prefix}{}", self.name_count)
    }

    pub fn enter(&mut self, label: &str) {
        self.lines.push(format!("{label}:"));
        self.block = label.into();
    }

    /// Writes an instruction that has a result.
    pub fn assign(&mut self, ty: Type, instruction: impl AsRef<str>) -> Value {
        let name = self.new_name("%v");
        self.line(format!("{name} = {}", instruction.as_ref()));
        Value::new(ty, name)
    }

    pub fn binary(&mut self, opcode: &str, left: &Value, right: &Value) -> Value {
        self.assign(left.ty, format!("{opcode} {left}, {}", right.name))
    }

    pub fn compare(&mut self, predicate: &str, left: &Value, right: &Value) -> Value {
        let opcode = if left.ty.is_float { "fcmp" } else { "icmp" };
        self.assign(left.ty.mask(), format!("{opcode} {predicate} {left}, {}", right.name))
    }

    pub fn select(&mut self, condition: &Value, if_true: &Value, if_false: &Value) -> Value {
        self.assign(if_true.ty, format!("select {condition}, {if_true}, {if_false}"))
    }

    pub fn cast(&mut self, opcode: &str, value: &Value, ty: Type) -> Value {
        self.assign(ty, format!("{opcode} {value} to {ty}"))
    }

    /// Calls `llvm.NAME`, where `name` has the types that the intrinsic is overloaded on.
    pub fn intrinsic(&mut self, ty: Type, name: &str, arguments: &[&Value]) -> Value {
        let types: Vec<String> = arguments.iter().map(|it| it.ty.to_string()).collect();
        self.declare(format!("{ty} @llvm.{name}({})", types.join(", ")));
        let arguments: Vec<String> = arguments.iter().map(|it| it.to_string()).collect();
        self.assign(ty, format!("call {ty} @llvm.{name}({})", arguments.join(", ")))
    }

    pub fn declare(&mut self, head: String) {
        self.case.module.declarations.insert(format!("declare {head}\n"));
    }

    /// The address of a new stack slot.
    pub fn slot(&mut self, ty: impl Display) -> String {
        let name = self.new_name("%slot");
        self.slots += &format!("  {name} = alloca {ty}\n");
        name
    }

    pub fn any_type(&mut self) -> Type {
        let index = self.case.rng.usize(..self.case.palette.len());
        match self.values.last().map(|last| last.ty) {
            Some(ty) if self.one_in(3) => ty,
            _ => self.case.palette[index],
        }
    }

    pub fn any_integer_type(&mut self) -> Type {
        let ty = self.any_type();
        ty.with_int(ty.bits)
    }

    pub fn constant(&mut self, ty: Type) -> Value {
        ty.random_constant(self.rng())
    }

    /// A defined value of this type, which is a constant now and then.
    pub fn value(&mut self, ty: Type) -> Value {
        if self.one_in(4) { self.constant(ty) } else { self.variable(ty) }
    }

    /// A defined value of this type: most often a recent one.
    pub fn variable(&mut self, ty: Type) -> Value {
        let found: Vec<Value> = self.values.iter().filter(|it| it.ty == ty).cloned().collect();
        let value = match (self.rng().u32(..5), found.last()) {
            (0 | 1, Some(last)) => last.clone(),
            (2 | 3, Some(_)) => self.pick(&found),
            _ => self.fresh_value(ty),
        };
        self.used.insert(value.name.clone());
        value
    }

    fn fresh_value(&mut self, ty: Type) -> Value {
        let value = if ty.bits == 1 {
            self.comparison(ty.lanes)
        } else if self.call_depth > 0 {
            return self.constant(ty);
        } else if ty.fills_bytes() {
            self.read_input(ty)
        } else {
            let whole = self.read_input(ty.with_int(ty.bits.next_power_of_two().max(8)));
            self.cast("trunc", &whole, ty)
        };
        self.values.push(value.clone());
        value
    }

    /// Reads from the part of the input that has numbers of this kind.
    fn read_input(&mut self, ty: Type) -> Value {
        let lane_bytes = (ty.bits / 8).next_power_of_two().min(8);
        // The driver's input has 128 bytes for each size of integer, then 256 for each of float.
        let (start, size) = if ty.is_float {
            (256 + 64 * lane_bytes, 256)
        } else {
            (128 * lane_bytes.ilog2(), 128)
        };
        let lane = self.rng().u32(..=(size - ty.bytes()) / lane_bytes);
        let offset = start + lane * lane_bytes;
        let address = self.address("%in", offset);
        let align = 1 << offset.trailing_zeros().min(4);
        self.assign(ty, format!("load {ty}, ptr {address}, align {align}"))
    }

    fn address(&mut self, base: &str, offset: u32) -> String {
        let name = self.new_name("%p");
        self.line(format!("{name} = getelementptr i8, ptr {base}, i64 {offset}"));
        name
    }

    /// `value` with bits that all machines agree on: a NaN becomes zero.
    pub fn without_nan(&mut self, value: &Value) -> Value {
        if !value.ty.is_float {
            return value.clone();
        }
        let is_nan = self.compare("uno", value, value);
        self.select(&is_nan, &value.ty.splat(0), value)
    }

    /// Makes a defined value part of the case's output.
    pub fn observe(&mut self, value: &Value) {
        let mut value = self.without_nan(value);
        if !value.ty.fills_bytes() {
            let extension = self.pick(&["zext", "sext"]);
            value =
                self.cast(extension, &value, value.ty.with_int(value.ty.bits.next_multiple_of(8)));
        }
        if self.output_bytes + value.ty.bytes() > OUTPUT_BYTES {
            self.output_bytes = 0;
        }
        let address = self.address("%out", self.output_bytes);
        self.output_bytes += value.ty.bytes();
        self.line(format!("store {value}, ptr {address}, align 1"));
    }

    pub fn scope(&self) -> Scope {
        Scope { values: self.values.len(), partials: self.partials.len() }
    }

    /// Forgets what was made since `scope`. In a case, what nothing has read becomes output.
    pub fn leave_scope(&mut self, scope: Scope) {
        while self.partials.len() > scope.partials {
            let partial = self.partials.pop().unwrap();
            let value = self.complete(&partial);
            self.values.push(value);
        }
        for value in self.values.split_off(scope.values) {
            if self.call_depth == 0 && (!self.used.contains(&value.name) || self.one_in(6)) {
                self.observe(&value);
            }
        }
    }

    /// Makes more values than there are registers. Most stay live to the end of the function.
    fn raise_pressure(&mut self) {
        let ty = self.any_type();
        let base = self.variable(ty);
        for _ in 0..self.rng().u32(12..36) {
            let constant = self.constant(ty);
            let value = self.binary(if ty.is_float { "fadd" } else { "add" }, &base, &constant);
            self.values.push(value);
        }
    }

    /// `depth` is the number of regions around the statements.
    pub fn statements(&mut self, count: u32, depth: u32) {
        for _ in 0..count {
            match self.rng().u32(..32) {
                0 | 1 if depth + self.call_depth == 0 => self.region(depth),
                2 if depth < 2 && self.one_in(3) => self.region(depth),
                3 if self.call_depth == 0 => self.invoke(),
                4 | 5 if self.call_depth == 0 => self.call(),
                6..=8 => self.hostile_call(),
                9..=13 => self.make_partial(),
                14..=17 => self.use_partial(),
                18 | 19 => self.bounded_undefined(),
                20 if self.one_in(2) => self.buffer(),
                _ => self.operation(),
            }
        }
    }
}

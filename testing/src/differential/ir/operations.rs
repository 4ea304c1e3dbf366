//! Random operations whose results are defined wherever their operands are.

use super::types::{Type, Value};
use super::writer::Writer;

const INTEGER_PREDICATES: [&str; 10] =
    ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];
const FLOAT_PREDICATES: [&str; 12] =
    ["oeq", "one", "olt", "ole", "ogt", "oge", "ueq", "une", "ult", "uge", "ord", "uno"];

/// A lane-wise operation on one value, with its other operands chosen. It is defined for all bits
/// of that value, and can be applied more than once.
#[derive(Clone)]
pub(super) enum Step {
    /// The value is the left operand.
    Left(&'static str, Value),
    Right(&'static str, Value),
    /// The value is the first argument, before these.
    Intrinsic(&'static str, Vec<Value>),
    /// The value is rotated by this amount.
    Rotate(&'static str, Value),
    /// The value is compared with the first, to choose between itself and the second.
    Choose(&'static str, Value, Value),
    /// The value is cast to a type and back.
    RoundTrip(&'static str, Type, &'static str),
}

impl Writer<'_, '_> {
    pub fn operation(&mut self) {
        let ty = self.any_type();
        let value = self.variable(ty);
        let result = match self.rng().u32(..16) {
            0 | 1 => self.conversion(&value),
            2 => {
                let lanes = self.pick(&[1, ty.lanes]);
                let condition = self.variable(Type::I1.with_lanes(lanes));
                let other = self.value(ty);
                self.select(&condition, &value, &other)
            }
            3..=5 if ty.is_vector() => self.lane_operation(&value),
            3 if !ty.is_float && ty.bits > 1 => self.overflow(&value),
            _ => {
                let step = self.step(ty);
                self.apply(&step, &value)
            }
        };
        self.values.push(result);
    }

    pub fn predicate(&mut self, ty: Type) -> &'static str {
        self.pick(if ty.is_float { &FLOAT_PREDICATES } else { &INTEGER_PREDICATES })
    }

    /// A new mask with so many lanes.
    pub fn comparison(&mut self, lanes: u32) -> Value {
        let ty = match self.any_type() {
            ty if ty.bits > 1 && ty.lanes == lanes => ty,
            _ => Type::int(if lanes > 4 { 8 } else { 32 }).with_lanes(lanes),
        };
        let left = self.variable(ty);
        let right = self.value(ty);
        let predicate = self.predicate(ty);
        self.compare(predicate, &left, &right)
    }

    pub fn step(&mut self, ty: Type) -> Step {
        if ty.is_float {
            return self.float_step(ty);
        }
        let kinds = if ty.bits == 1 { 6 } else { 20 };
        match self.rng().u32(..kinds) {
            0..=3 => {
                Step::Left(self.pick(&["add", "sub", "mul", "and", "or", "xor"]), self.value(ty))
            }
            4 => Step::Right("sub", self.value(ty)),
            5 | 6 => Step::Choose(self.predicate(ty), self.value(ty), self.value(ty)),
            7..=9 => Step::Left(self.pick(&["shl", "lshr", "ashr"]), self.shift_amount(ty)),
            10 | 11 => Step::Left(self.pick(&["udiv", "urem", "sdiv", "srem"]), self.divisor(ty)),
            12 => {
                Step::Intrinsic(self.pick(&["smin", "smax", "umin", "umax"]), vec![self.value(ty)])
            }
            13 => {
                let name = self.pick(&["sadd.sat", "ssub.sat", "uadd.sat", "usub.sat"]);
                Step::Intrinsic(name, vec![self.value(ty)])
            }
            14 => Step::Intrinsic(self.pick(&["abs", "ctlz", "cttz"]), vec![Type::I1.splat(0)]),
            15 if ty.bits.is_multiple_of(16) => Step::Intrinsic("bswap", Vec::new()),
            15 | 16 => Step::Intrinsic(self.pick(&["ctpop", "bitreverse"]), Vec::new()),
            17 => Step::Rotate(self.pick(&["fshl", "fshr"]), self.value(ty)),
            18 => {
                Step::Intrinsic(self.pick(&["fshl", "fshr"]), vec![self.value(ty), self.value(ty)])
            }
            _ => {
                let narrow =
                    ty.with_int(if ty.bits > 8 { ty.bits.next_power_of_two() / 2 } else { 1 });
                Step::RoundTrip("trunc", narrow, self.pick(&["zext", "sext"]))
            }
        }
    }

    /// None of these lets the sign or the payload of a NaN reach a number.
    fn float_step(&mut self, ty: Type) -> Step {
        match self.rng().u32(..10) {
            0..=3 => Step::Left(self.pick(&["fadd", "fsub", "fmul", "fdiv"]), self.value(ty)),
            4 => Step::Right(self.pick(&["fsub", "fdiv"]), self.value(ty)),
            5 | 6 => Step::Choose(self.predicate(ty), self.value(ty), self.value(ty)),
            7 => Step::Intrinsic(self.pick(&["minimum", "maximum"]), vec![self.value(ty)]),
            _ => {
                Step::Intrinsic(self.pick(&["fabs", "sqrt", "floor", "ceil", "trunc"]), Vec::new())
            }
        }
    }

    pub fn apply(&mut self, step: &Step, value: &Value) -> Value {
        let ty = value.ty;
        match step {
            Step::Left(opcode, right) => self.binary(opcode, value, right),
            Step::Right(opcode, left) => self.binary(opcode, left, value),
            Step::Intrinsic(name, others) => {
                let arguments: Vec<&Value> = [value].into_iter().chain(others).collect();
                self.intrinsic(ty, &format!("{name}.{}", ty.suffix()), &arguments)
            }
            Step::Rotate(name, amount) => {
                self.intrinsic(ty, &format!("{name}.{}", ty.suffix()), &[value, value, amount])
            }
            Step::Choose(predicate, bound, other) => {
                let condition = self.compare(predicate, value, bound);
                self.select(&condition, value, other)
            }
            Step::RoundTrip(there, other, back) => {
                let converted = self.cast(there, value, *other);
                self.cast(back, &converted, ty)
            }
        }
    }

    fn shift_amount(&mut self, ty: Type) -> Value {
        if self.rng().bool() {
            let amount = self.rng().u32(..ty.bits);
            return ty.splat(amount.into());
        }
        let amount = self.variable(ty);
        self.binary("and", &amount, &ty.splat((1 << ty.bits.ilog2()) - 1))
    }

    /// A positive number.
    fn divisor(&mut self, ty: Type) -> Value {
        if !self.one_in(3) {
            return ty.splat(self.pick(&[2, 3, 4, 7, 8, 10, 13]));
        }
        let number = self.variable(ty);
        let half = self.binary("lshr", &number, &ty.splat(1));
        self.binary("or", &half, &ty.splat(1))
    }

    /// `value` as another type with as many lanes.
    pub fn convert(&mut self, value: &Value, to: Type) -> Value {
        let from = value.ty;
        let opcode = match (from.is_float, to.is_float) {
            _ if from == to => return value.clone(),
            (false, false) if to.bits < from.bits => "trunc",
            (false, false) => self.pick(&["zext", "sext"]),
            (false, true) => self.pick(&["sitofp", "uitofp"]),
            (true, true) if to.bits < from.bits => "fptrunc",
            (true, true) => "fpext",
            (true, false) => {
                let name = self.pick(&["fptosi", "fptoui"]);
                let name = format!("{name}.sat.{}.{}", to.suffix(), from.suffix());
                return self.intrinsic(to, &name, &[value]);
            }
        };
        self.cast(opcode, value, to)
    }

    fn conversion(&mut self, value: &Value) -> Value {
        let from = value.ty;
        let to = self.any_type();
        let total = from.bits * from.lanes;
        if to != from && to.bits * to.lanes == total && !to.is_float {
            let value = self.without_nan(value);
            return self.cast("bitcast", &value, to);
        }
        if from.is_vector() && from.bits == 1 && self.rng().bool() {
            return self.cast("bitcast", value, Type::int(total));
        }
        let other = Type::random(self.rng());
        let to = if to.element() == from.element() { other } else { to }.with_lanes(from.lanes);
        let is_unusual = to.is_vector() && (!to.bits.is_power_of_two() || to.bits > 64);
        if is_unusual || to.bytes() > 32 {
            return self.comparison(from.lanes);
        }
        self.convert(value, to)
    }

    fn lane_operation(&mut self, vector: &Value) -> Value {
        let ty = vector.ty;
        match self.rng().u32(..6) {
            0 => {
                let index = self.lane_index(ty);
                self.assign(ty.element(), format!("extractelement {vector}, {index}"))
            }
            1 => {
                let index = self.lane_index(ty);
                let lane = self.value(ty.element());
                self.assign(ty, format!("insertelement {vector}, {lane}, {index}"))
            }
            2 if !ty.is_float => {
                let name = self.pick(&["add", "and", "or", "xor", "smax", "umin"]);
                self.intrinsic(
                    ty.element(),
                    &format!("vector.reduce.{name}.{}", ty.suffix()),
                    &[vector],
                )
            }
            _ => {
                let other = self.value(ty);
                let lanes: Vec<Option<u32>> =
                    (0..ty.lanes).map(|_| Some(self.rng().u32(..2 * ty.lanes))).collect();
                self.shuffle(vector, &other, &lanes)
            }
        }
    }

    /// `None` is a poison lane.
    pub fn shuffle(&mut self, first: &Value, second: &Value, lanes: &[Option<u32>]) -> Value {
        let text = |lane: &Option<u32>| lane.map_or("poison".into(), |lane| lane.to_string());
        let mask = Type::I32.with_lanes(lanes.len() as u32).vector(lanes.iter().map(text));
        let ty = first.ty.with_lanes(mask.ty.lanes);
        self.assign(ty, format!("shufflevector {first}, {second}, {mask}"))
    }

    fn lane_index(&mut self, ty: Type) -> Value {
        if self.one_in(3) {
            let number = self.variable(Type::I32);
            return self.binary("urem", &number, &Type::I32.splat(ty.lanes.into()));
        }
        Type::I32.splat(self.rng().u32(..ty.lanes).into())
    }

    /// Keeps the flag of an operation with overflow, and gives its result.
    fn overflow(&mut self, left: &Value) -> Value {
        let ty = left.ty;
        let right = self.value(ty);
        let operation = self.pick(&["sadd", "uadd", "ssub", "usub", "smul", "umul"]);
        let pair_type = format!("{{ {ty}, i1 }}");
        let callee = format!("{pair_type} @llvm.{operation}.with.overflow.{ty}");
        self.declare(format!("{callee}({ty}, {ty})"));
        let pair = self.new_name("%pair");
        self.line(format!("{pair} = call {callee}({left}, {right})"));
        let flag = self.assign(Type::I1, format!("extractvalue {pair_type} {pair}, 1"));
        self.values.push(flag);
        self.assign(ty, format!("extractvalue {pair_type} {pair}, 0"))
    }
}

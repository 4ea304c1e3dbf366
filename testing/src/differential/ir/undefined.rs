//! `undef`, `poison` and `freeze`, used so that all output is defined.
//!
//! A [`Partial`] is a value with undefined parts, and the knowledge of which parts those are. Other
//! statements, calls and loops come between its making and its completion to a defined value.

use super::operations::Step;
use super::types::{Type, Value};
use super::writer::Writer;

#[derive(Clone)]
pub(super) enum Partial {
    /// Defined where `condition`, a flag or a mask, is true.
    Guarded { value: Value, condition: Value },
    /// A vector that is defined in the lanes that are `true`.
    Lanes { value: Value, is_defined: Vec<bool> },
    /// `frozen` is arbitrary, but the same at each use. `key` is what `step` made of it.
    Frozen { frozen: Value, step: Step, key: Value },
}

impl Writer<'_, '_> {
    /// A value that is undefined as a whole.
    pub fn undefined(&mut self, ty: Type) -> Value {
        match self.rng().u32(..8) {
            0 => {
                let slot = self.slot(ty);
                self.assign(ty, format!("load {ty}, ptr {slot}"))
            }
            1..=3 => Value::new(ty, "undef"),
            _ => Value::new(ty, "poison"),
        }
    }

    pub fn make_partial(&mut self) {
        let ty = self.any_type();
        let partial = match self.rng().u32(..6) {
            0 | 1 => self.frozen(ty.with_int(ty.bits)),
            2 | 3 if ty.is_vector() => self.some_lanes(ty),
            2 | 4 if ty.bits > 1 => self.out_of_range(ty),
            _ => self.one_arm(ty),
        };
        self.partials.push(partial);
    }

    /// Computes with a partial value, or completes it.
    pub fn use_partial(&mut self) {
        if self.partials.is_empty() {
            self.make_partial();
            return;
        }
        let index = self.case.rng.usize(..self.partials.len());
        let mut partial = self.partials[index].clone();
        match &mut partial {
            Partial::Guarded { value, .. } | Partial::Lanes { value, .. } if !self.one_in(3) => {
                let step = self.step(value.ty);
                *value = if self.one_in(5) { self.freeze(value) } else { self.apply(&step, value) };
                self.partials.push(partial);
            }
            _ => {
                let value = self.complete(&partial);
                self.values.push(value);
            }
        }
    }

    pub fn complete(&mut self, partial: &Partial) -> Value {
        match partial {
            Partial::Guarded { value, condition } => {
                let other = self.value(value.ty);
                self.select(condition, value, &other)
            }
            Partial::Lanes { value, is_defined } => {
                let count = value.ty.lanes;
                let other = self.value(value.ty);
                let source =
                    |(lane, &is_defined)| Some(if is_defined { lane } else { count + lane });
                let lanes: Vec<Option<u32>> = (0..).zip(is_defined).map(source).collect();
                self.shuffle(value, &other, &lanes)
            }
            Partial::Frozen { frozen, step, key } => {
                let copy =
                    if self.one_in(4) { frozen.clone() } else { self.through_memory(frozen) };
                let again = self.apply(step, &copy);
                let opcode = self.pick(&["xor", "sub"]);
                self.binary(opcode, key, &again)
            }
        }
    }

    fn freeze(&mut self, value: &Value) -> Value {
        self.assign(value.ty, format!("freeze {value}"))
    }

    /// The same value, where no optimizer can see that.
    fn through_memory(&mut self, value: &Value) -> Value {
        let slot = self.slot(value.ty);
        self.line(format!("store volatile {value}, ptr {slot}"));
        self.assign(value.ty, format!("load volatile {}, ptr {slot}", value.ty))
    }

    fn frozen(&mut self, ty: Type) -> Partial {
        let source = match self.partials.last().cloned() {
            Some(Partial::Guarded { value, .. } | Partial::Lanes { value, .. })
                if !value.ty.is_float =>
            {
                value
            }
            _ => self.undefined(ty),
        };
        let frozen = self.freeze(&source);
        let step = self.step(frozen.ty);
        let key = self.apply(&step, &frozen);
        Partial::Frozen { frozen, step, key }
    }

    /// A `select` with an undefined arm.
    fn one_arm(&mut self, ty: Type) -> Partial {
        let lanes = self.pick(&[1, ty.lanes, ty.lanes]);
        let condition = self.variable(Type::I1.with_lanes(lanes));
        let defined = self.value(ty);
        let undefined = self.undefined(ty);
        if self.rng().bool() {
            return Partial::Guarded {
                value: self.select(&condition, &defined, &undefined),
                condition,
            };
        }
        let value = self.select(&condition, &undefined, &defined);
        Partial::Guarded {
            value,
            condition: self.binary("xor", &condition, &condition.ty.splat(1)),
        }
    }

    /// An operation that gives poison for some operands.
    fn out_of_range(&mut self, ty: Type) -> Partial {
        let operand = self.variable(ty);
        let (value, condition) = match self.rng().u32(..4) {
            0 if ty.is_vector() => {
                let number = self.variable(Type::I8);
                let index = self.binary("and", &number, &Type::I8.splat(17));
                let lane = self.assign(ty.element(), format!("extractelement {operand}, {index}"));
                (lane, self.compare("ult", &index, &Type::I8.splat(ty.lanes.into())))
            }
            _ if ty.is_float => {
                let size = self.apply(&Step::Intrinsic("fabs", Vec::new()), &operand);
                let integer = self.cast("fptosi", &operand, ty.with_int(32));
                (integer, self.compare("olt", &size, &ty.splat(1 << 30)))
            }
            1 => {
                let other = self.value(ty);
                (self.binary("sub nuw", &operand, &other), self.compare("uge", &operand, &other))
            }
            2 => {
                let name = self.pick(&["ctlz", "cttz"]);
                let count = self.apply(&Step::Intrinsic(name, vec![Type::I1.splat(1)]), &operand);
                (count, self.compare("ne", &operand, &ty.splat(0)))
            }
            _ => {
                let number = self.variable(ty);
                let amount = self.binary("and", &number, &ty.splat((2 << ty.bits.ilog2()) - 1));
                let opcode = self.pick(&["shl", "lshr", "ashr"]);
                let shifted = self.binary(opcode, &operand, &amount);
                (shifted, self.compare("ult", &amount, &ty.splat(ty.bits.into())))
            }
        };
        Partial::Guarded { value, condition }
    }

    /// A vector with undefined lanes: a constant, a shuffle, or one that is being built.
    fn some_lanes(&mut self, ty: Type) -> Partial {
        let mut is_defined: Vec<bool> = (0..ty.lanes).map(|_| !self.one_in(3)).collect();
        let value = match self.rng().u32(..3) {
            0 => {
                let word = self.pick(&["undef", "poison"]);
                let lane = |&is_defined: &bool| {
                    if is_defined { ty.random_literal(self.rng()) } else { word.into() }
                };
                ty.vector(is_defined.iter().map(lane))
            }
            1 => {
                let source = self.variable(ty);
                let undefined = self.undefined(ty);
                let lane = |&is_defined: &bool| match self.rng().u32(..ty.lanes) {
                    lane if is_defined => Some(lane),
                    lane if lane % 2 == 0 => Some(ty.lanes + lane),
                    _ => None,
                };
                let lanes: Vec<Option<u32>> = is_defined.iter().map(lane).collect();
                self.shuffle(&source, &undefined, &lanes)
            }
            _ => {
                let mut vector = self.undefined(ty);
                is_defined.fill(false);
                for _ in 0..self.rng().u32(1..4) {
                    let index = self.rng().usize(..is_defined.len());
                    let lane = self.value(ty.element());
                    vector =
                        self.assign(ty, format!("insertelement {vector}, {lane}, i32 {index}"));
                    is_defined[index] = true;
                }
                vector
            }
        };
        Partial::Lanes { value, is_defined }
    }

    /// Tests what holds of an operation's result whatever bits its `undef` operand has.
    pub fn bounded_undefined(&mut self) {
        let ty = match self.any_integer_type() {
            ty if ty.bits >= 8 => ty,
            _ => Type::I64,
        };
        let bound = self.rng().i128(3..100);
        let step = match self.rng().u32(..6) {
            0 | 1 => Step::Left("urem", ty.splat(bound)),
            2 => Step::Left("and", ty.splat(bound)),
            3 => Step::Intrinsic("umin", vec![ty.splat(bound)]),
            4 => Step::Left("srem", ty.splat(bound / 2 + 1)),
            _ => Step::Left("lshr", ty.splat((ty.bits - bound.ilog2()).into())),
        };
        let mut result = self.apply(&step, &Value::new(ty, "undef"));
        if let Step::Left("srem", _) = step {
            result = self.binary("add", &result, &ty.splat(bound / 2));
        }
        if self.rng().bool() {
            result = self.through_memory(&result);
        }
        let holds = self.compare("ule", &result, &ty.splat(bound));
        self.values.push(holds);
    }
}

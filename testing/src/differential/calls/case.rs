//! A random function that stands between the hostile caller and the hostile callee.
//!
//! It takes arguments, passes some of them on, keeps others across the call, stores them, and
//! returns a value. Each value's bytes are known beforehand.

use fastrand::Rng;

use super::signature::{FrontEnd, Signature, TypeChooser};
use super::types::{CType, Datum, Scalar};

/// An index into [`Case::values`].
pub type ValueIndex = usize;

/// Offsets are into the runtime's global `memory`.
#[derive(Debug)]
pub enum Statement {
    Load {
        result: ValueIndex,
        offset: u32,
    },
    Store {
        value: ValueIndex,
        offset: u32,
    },
    /// A vector of 32-bit integers, whose lanes are the result's bytes.
    Constant {
        result: ValueIndex,
    },
    /// From one integer type to another. A `bool` is made of the lowest bit.
    Convert {
        result: ValueIndex,
        value: ValueIndex,
    },
    /// The opposite of a `bool`.
    Not {
        result: ValueIndex,
        value: ValueIndex,
    },
    Call(Call),
    /// The body runs as often as the `int` value `count` says, and its values end with it.
    Repeat {
        count: ValueIndex,
        body: Vec<Statement>,
    },
}

#[derive(Clone, Debug)]
pub struct Call {
    pub signature: Signature,
    pub arguments: Vec<ValueIndex>,
    pub result: Option<ValueIndex>,
    /// Whether it goes through the runtime's global `callee_address`.
    pub is_indirect: bool,
}

#[derive(Debug, Default)]
pub struct Case {
    pub signature: Signature,
    /// The parameters come first.
    pub values: Vec<Datum>,
    pub body: Vec<Statement>,
    pub result: Option<ValueIndex>,
    /// How much of `memory` the statements use.
    pub memory_bytes: u32,
}

impl Case {
    pub fn random(seed: u64, front_end: FrontEnd, is_x86_64: bool) -> Case {
        let types = TypeChooser { rng: Rng::with_seed(seed), front_end, is_x86_64 };
        let mut builder = CaseBuilder { types, case: Case::default() };
        builder.case.signature = builder.types.signature(true);
        for param in builder.case.signature.params.clone() {
            builder.random_value(param);
        }
        match builder.types.rng.u32(..8) {
            0 | 1 => builder.leaf(),
            2..=4 => builder.forwarder(),
            5 | 6 => builder.caller(),
            _ => builder.repeating_caller(),
        }
        builder.case
    }

    /// All statements, with those of a loop after the loop itself.
    pub fn statements(&self) -> Vec<&Statement> {
        let mut all = Vec::new();
        for statement in &self.body {
            all.push(statement);
            if let Statement::Repeat { body, .. } = statement {
                all.extend(body);
            }
        }
        all
    }

    /// A case has at most one call.
    pub fn call(&self) -> Option<&Call> {
        self.statements().into_iter().find_map(|statement| match statement {
            Statement::Call(call) => Some(call),
            _ => None,
        })
    }
}

struct CaseBuilder {
    types: TypeChooser,
    case: Case,
}

impl CaseBuilder {
    fn leaf(&mut self) {
        self.store_params();
        self.choose_result();
    }

    /// Ends in a call that may be a tail call. An integer result may change its type.
    fn forwarder(&mut self) {
        let mut signature = self.types.signature(false);
        if self.types.one_in(2) {
            // Few arguments are on the stack, or as many as this function has.
            signature.params = self.case.signature.named_params().to_vec();
            signature.named = None;
            self.types.rng.shuffle(&mut signature.params);
        }
        let own = self.case.signature.result.clone();
        signature.result = match &own {
            Some(ty) if ty.integer().is_some() => Some(self.types.integer()),
            _ => own.clone(),
        };
        let returned = self.call(signature);
        self.case.result = returned.zip(own).map(|(value, ty)| self.convert(value, ty));
    }

    fn caller(&mut self) {
        let signature = self.types.signature(false);
        if let Some(returned) = self.call(signature) {
            self.store(returned);
        }
        self.store_params();
        self.choose_result();
    }

    /// A loop invites the compiler to keep a constant in a register across the call.
    fn repeating_caller(&mut self) {
        let count = self.load(Datum::wrapping(CType::INT, 2));
        let start = self.case.body.len();
        let first_inner = self.case.values.len();
        let signature = self.types.signature(false);
        if let Some(returned) = self.call(signature) {
            self.store(returned);
        }
        let lanes = 2 << self.types.rng.u32(..2);
        let result = self.random_value(CType::Vector(Scalar::Signed(32), lanes));
        self.case.body.push(Statement::Constant { result });
        self.store(result);
        let body = self.case.body.split_off(start);
        self.case.body.push(Statement::Repeat { count, body });
        self.store_params();
        self.case.result = self.case.signature.result.clone().map(|ty| self.value(ty, first_inner));
    }

    fn choose_result(&mut self) {
        let visible = self.case.values.len();
        self.case.result = self.case.signature.result.clone().map(|ty| self.value(ty, visible));
    }

    fn store_params(&mut self) {
        for param in 0..self.case.signature.params.len() {
            self.store(param);
        }
    }

    fn call(&mut self, signature: Signature) -> Option<ValueIndex> {
        let visible = self.case.signature.params.len();
        let arguments = signature.params.iter().map(|ty| self.value(ty.clone(), visible)).collect();
        let result = signature.result.clone().map(|ty| self.random_value(ty));
        let is_indirect = self.types.one_in(4);
        self.case.body.push(Statement::Call(Call { signature, arguments, result, is_indirect }));
        result
    }

    fn add(&mut self, datum: Datum) -> ValueIndex {
        self.case.values.push(datum);
        self.case.values.len() - 1
    }

    fn random_value(&mut self, ty: CType) -> ValueIndex {
        let bytes = ty.random_bytes(&mut self.types.rng);
        self.add(Datum { ty, bytes })
    }

    /// A value of this type: made from one of the first `visible` values, or else loaded.
    fn value(&mut self, ty: CType, visible: usize) -> ValueIndex {
        let fits = |other: &CType| *other == ty || other.integer().and(ty.integer()).is_some();
        let found: Vec<ValueIndex> =
            (0..visible).filter(|&index| fits(&self.case.values[index].ty)).collect();
        let source = match self.types.rng.choice(found) {
            Some(source) if !self.types.one_in(4) => source,
            _ => {
                let stored = if ty.integer().is_some() { self.types.integer() } else { ty.clone() };
                let stored = if self.types.one_in(2) { stored } else { ty.clone() };
                let bytes = stored.random_bytes(&mut self.types.rng);
                self.load(Datum { ty: stored, bytes })
            }
        };
        let value = self.convert(source, ty.clone());
        if ty != CType::Scalar(Scalar::Bool) || self.types.one_in(2) {
            return value;
        }
        let result = self.add(Datum::wrapping(ty, !self.case.values[value].number()));
        self.case.body.push(Statement::Not { result, value });
        result
    }

    fn convert(&mut self, value: ValueIndex, ty: CType) -> ValueIndex {
        if self.case.values[value].ty == ty {
            return value;
        }
        let result = self.add(Datum::wrapping(ty, self.case.values[value].number()));
        self.case.body.push(Statement::Convert { result, value });
        result
    }

    fn allocate(&mut self, value: ValueIndex) -> u32 {
        let ty = &self.case.values[value].ty;
        let offset = self.case.memory_bytes.next_multiple_of(ty.align());
        self.case.memory_bytes = offset + ty.size();
        offset
    }

    fn load(&mut self, datum: Datum) -> ValueIndex {
        let result = self.add(datum);
        let offset = self.allocate(result);
        self.case.body.push(Statement::Load { result, offset });
        result
    }

    /// A narrow integer is often widened first, which shows whether its upper bits were trusted.
    fn store(&mut self, mut value: ValueIndex) {
        let ty = &self.case.values[value].ty;
        if ty.integer().is_some() && ty.size() < 8 && !self.types.one_in(4) {
            let bits = 32 << self.types.rng.u32(..2);
            value = self.convert(value, CType::Scalar(Scalar::Signed(bits)));
        }
        let offset = self.allocate(value);
        self.case.body.push(Statement::Store { value, offset });
    }
}

//! The statements of a function, and the scopes that exceptions unwind through.

use std::collections::HashMap;

use legato::{
    Access, Block as Label, Call, Convention, Error, FunctionBuilder, Signature, Type, Value,
};
use legato_testing::Rng;
use legato_testing::differential::programs::syntax::{self, *};

use super::{Items, Judge};

/// Where a variable of the program is.
#[derive(Clone, Copy)]
pub enum Local {
    Variable(legato::Variable),
    /// At this address in dynamic stack space.
    Allocated(Value),
}

/// A `try` or a clean-up that is open.
#[derive(Clone, Copy)]
struct Scope {
    pad: Label,
    /// What a clean-up observes.
    number: Option<u32>,
}

#[derive(Clone, Copy)]
struct Loop {
    next: Label,
    done: Label,
    /// How many scopes are open around it.
    scopes: usize,
}

pub struct Body<'a> {
    pub f: FunctionBuilder<'a>,
    pub items: &'a Items<'a>,
    pub rng: Rng,
    pub locals: HashMap<Variable, Local>,
    loops: Vec<Loop>,
    scopes: Vec<Scope>,
}

impl<'a> Body<'a> {
    pub fn new(f: FunctionBuilder<'a>, items: &'a Items<'a>, rng: Rng) -> Self {
        Body { f, items, rng, locals: HashMap::new(), loops: Vec::new(), scopes: Vec::new() }
    }

    pub fn define(mut self, function: &Function) -> Result<(), Error> {
        match function.inlining {
            Inlining::Auto => {}
            Inlining::Always => self.f.always_inline(),
            Inlining::Never => self.f.never_inline(),
        }
        for (index, param) in function.params.iter().enumerate() {
            self.locals.insert(param.variable, Local::Variable(self.f.parameter(index, "")));
        }
        self.block(&function.body);
        self.f.finish()
    }

    pub fn lower(&mut self, ty: &syntax::Type) -> Type {
        self.items.lower(self.f.module(), ty)
    }

    fn declare(&mut self, variable: Variable, value: Option<Value>) {
        let ty = self.lower(&self.items.program.variables[variable]);
        if self.loops.is_empty() && self.rng.u32(..60) == 0 {
            let size = self.f.module().size_of(ty);
            let size = self.f.int(Type::U64, size.into());
            let address = self.f.stack_allocate(size, 16 << self.rng.u32(..3));
            self.locals.insert(variable, Local::Allocated(address));
            if let Some(value) = value {
                self.f.store_with(address, value, Access::new().aligned(16));
            }
            return;
        }
        let local = self.f.variable("", ty);
        self.locals.insert(variable, Local::Variable(local));
        if let Some(value) = value {
            self.f.set(local, value);
        }
    }

    fn block(&mut self, block: &Block) {
        let outer = self.scopes.len();
        for (index, statement) in block.iter().enumerate() {
            if !block.get(index + 1).is_some_and(|next| self.tail_call(statement, next)) {
                self.statement(statement);
            }
        }
        self.run_cleanups(outer);
        while self.scopes.len() > outer {
            let Scope { pad, number } = self.scopes.pop().unwrap();
            let rest = self.f.block();
            self.f.jump(rest);
            self.f.enter(pad);
            let exception = self.f.landing_pad();
            self.observe_number(number.unwrap());
            self.f.resume(exception, self.pad());
            self.f.enter(rest);
        }
    }

    /// Where an exception goes from here.
    fn pad(&self) -> Option<Label> {
        self.scopes.last().map(|scope| scope.pad)
    }

    /// Does what leaving all but the `outer` scopes does.
    fn run_cleanups(&mut self, outer: usize) {
        let numbers: Vec<u32> = self.scopes[outer..].iter().filter_map(|it| it.number).collect();
        for number in numbers.into_iter().rev() {
            self.observe_number(number);
        }
    }

    fn observe_number(&mut self, number: u32) {
        let number = self.f.int(Type::U64, number.into());
        self.observe(number);
    }

    fn observe(&mut self, value: Value) {
        if self.items.judge == Judge::Native {
            let observe = self.f.module().declare("observe", &Signature::new(&[Type::U64], None));
            self.f.call(observe, &[value]);
        } else {
            let printf = Signature::new(&[Type::PTR], Some(Type::I32)).variadic();
            let printf = self.f.module().declare("printf", &printf);
            let format = self.f.string("%lx\n");
            self.f.call(printf, &[format, value]);
        }
    }

    fn block_between(&mut self, label: Label, block: &Block, next: Label) {
        self.f.enter(label);
        self.block(block);
        self.f.jump(next);
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Declare(variable, value) => {
                let value = value.as_ref().map(|value| self.value(value));
                self.declare(*variable, value);
            }
            Statement::Assign(place, value) => {
                let value = self.value(value);
                let address = self.address(place);
                let access = self.access(place);
                self.f.store_with(address, value, access);
            }
            Statement::Clear(place) => {
                let ty = self.lower(&place.ty);
                let size = self.f.module().size_of(ty);
                let length = self.f.int(Type::U64, size.into());
                let zero = self.f.int(Type::U8, 0);
                let address = self.address(place);
                self.f.fill(address, zero, length);
            }
            Statement::Copy { to, from, length, .. } => {
                let [to, from] = [to, from].map(|place| self.address(place));
                let length = self.value(length);
                self.f.copy(to, from, length);
            }
            Statement::Fill { to, byte, length } => {
                let to = self.address(to);
                let [byte, length] = [byte, length].map(|expr| self.value(expr));
                self.f.fill(to, byte, length);
            }
            Statement::If(condition, yes, no) => {
                let [then, otherwise, done] = self.labels();
                if self.rng.u32(..8) == 0 {
                    self.f.mark_cold(then);
                }
                self.branch(condition, then, otherwise);
                self.block_between(then, yes, done);
                self.block_between(otherwise, no, done);
                self.f.enter(done);
            }
            Statement::Switch(value, cases) => self.switch(value, cases),
            Statement::Loop { condition, tests_first, body, step } => {
                let [test, inside, next, done] = self.labels();
                self.f.jump(if *tests_first { test } else { inside });
                self.f.enter(test);
                self.branch(condition, inside, done);
                self.loops.push(Loop { next, done, scopes: self.scopes.len() });
                self.block_between(inside, body, next);
                self.block_between(next, step, test);
                self.loops.pop();
                self.f.enter(done);
            }
            Statement::Continue | Statement::Break => {
                let Loop { next, done, scopes } = *self.loops.last().unwrap();
                self.run_cleanups(scopes);
                self.f.jump(if matches!(statement, Statement::Break) { done } else { next });
            }
            Statement::Return(result) => self.leave(result.as_ref()),
            Statement::Call { result, callee, arguments } => {
                let (call, arguments) = self.call(callee, arguments);
                let results = self.f.call_with(call.unwinding_to(self.pad()), &arguments);
                if let Some(result) = *result {
                    let ty = &self.items.program.variables[result];
                    let whole = self.lower(ty);
                    let value = match self.items.spread(ty) {
                        Some(_) => self.f.compose(whole, &results),
                        None => results[0],
                    };
                    self.declare(result, Some(value));
                }
            }
            Statement::Observe(value) => {
                let value = self.value(value);
                self.observe(value);
            }
            Statement::Stop => {
                let name = if self.items.judge == Judge::Native { "stop" } else { "exit" };
                let exit = self.f.module().declare(name, &Signature::new(&[Type::I32], None));
                let status = self.f.int(Type::I32, 1);
                self.f.call_with(Call::direct(exit).cold(), &[status]);
                self.f.unreachable();
            }
            Statement::Throw => {
                let payload = self.f.int(Type::I64, 0);
                self.f.throw(payload, self.pad());
            }
            Statement::Try(body, handler) => self.attempt(body, handler),
            &Statement::Cleanup(number) => {
                let pad = self.f.block();
                self.scopes.push(Scope { pad, number: Some(number) });
            }
        }
    }

    fn leave(&mut self, result: Option<&Expr>) {
        let mut values = Vec::from_iter(result.map(|result| self.value(result)));
        if let Some(fields) = result.and_then(|result| self.items.spread(&result.ty)) {
            values = (0..fields.len()).map(|index| self.f.member(values[0], index)).collect();
        }
        self.run_cleanups(0);
        self.f.ret_values(&values);
    }

    fn attempt(&mut self, body: &Block, handler: &Block) {
        let [pad, done] = self.labels();
        self.scopes.push(Scope { pad, number: None });
        self.block(body);
        self.scopes.pop();
        self.f.jump(done);
        self.f.enter(pad);
        let exception = self.f.landing_pad();
        self.f.catch(Type::I64, exception, self.pad());
        self.block(handler);
        self.f.jump(done);
        self.f.enter(done);
    }

    /// Makes a tail call if the second statement returns the result of the first, and if nothing
    /// needs the frame. Tells whether it has.
    fn tail_call(&mut self, first: &Statement, second: &Statement) -> bool {
        let (
            Statement::Call { result: Some(result), callee, arguments },
            Statement::Return(Some(returned)),
        ) = (first, second)
        else {
            return false;
        };
        let is_possible = self.items.convention == Convention::Tail
            && matches!(*returned.kind, Kind::Variable(variable) if variable == *result)
            && self.scopes.is_empty()
            && !arguments.iter().any(|argument| self.items.holds_pointer(&argument.ty));
        if is_possible {
            let (call, arguments) = self.call(callee, arguments);
            self.f.tail_call(call, &arguments);
            // The return that follows is dead code.
            self.declare(*result, None);
        }
        is_possible
    }

    pub fn labels<const N: usize>(&mut self) -> [Label; N] {
        std::array::from_fn(|_| self.f.block())
    }

    fn switch(&mut self, value: &Expr, cases: &[Case]) {
        let value = self.value(value);
        let mut labels: Vec<_> = cases.iter().map(|case| (case.value, self.f.block())).collect();
        let (&(_, default), others) = labels.split_last().unwrap();
        self.f.switch(value, others, default);
        let done = self.f.block();
        labels.push((0, done));
        for (case, [(_, label), (_, next)]) in cases.iter().zip(labels.array_windows()) {
            self.block_between(*label, &case.body, if case.falls_through { *next } else { done });
        }
        self.f.enter(done);
    }

    fn call(&mut self, callee: &Callee, arguments: &[Expr]) -> (Call<'a>, Vec<Value>) {
        let functions = &self.items.functions;
        let arguments = arguments.iter().map(|argument| self.value(argument)).collect();
        let call = match *callee {
            Callee::Direct(function) => Call::direct(functions[function].0),
            Callee::Chosen(ref condition, first, second) => {
                let address = self.choice(condition, Type::PTR, |body, holds| {
                    body.f.address(functions[if holds { first } else { second }].0)
                });
                Call::indirect(address, &functions[first].1)
            }
        };
        let hints = [legato::Inlining::Always, legato::Inlining::Never];
        (hints.get(self.rng.usize(..12)).map_or(call, |&hint| call.inlining(hint)), arguments)
    }
}

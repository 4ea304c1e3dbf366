//! Statements become blocks and branches. What follows a jump, legato drops.

use legato::{BinaryOp, Block as Label, Comparison, Type, Value};

use super::super::Span;
use super::super::syntax::{Block, Expr, Statement};
use super::{Generator, Loop, Storage};

impl<'a> Generator<'a, '_> {
    pub(super) fn statements(&mut self, block: &'a Block<'a>) {
        for (statement, span) in &block.statements {
            self.locate(*span);
            self.statement(statement, *span);
        }
    }

    fn scoped(&mut self, work: impl FnOnce(&mut Self)) {
        let outer = self.declared.len();
        self.f.enter_scope();
        work(self);
        self.f.leave_scope();
        for name in self.declared.drain(outer..) {
            self.variables.entry(name).or_default().pop();
        }
    }

    fn block(&mut self, block: &'a Block<'a>) {
        self.scoped(|generator| generator.statements(block));
    }

    pub(super) fn statement(&mut self, statement: &'a Statement<'a>, span: Span) {
        match statement {
            Statement::Let { name, value, .. } => {
                let ty = self.lower(value.ty.get());
                let variable = self.f.variable(name.text, ty);
                let address = self.f.address_of(variable);
                self.initialize(address, value);
                self.bind(name.text, Storage::Local(variable));
            }
            Statement::Assign { place, op, value } => {
                let operand = self.value(value);
                let place = self.place(place);
                let result = match *op {
                    Some(op) => {
                        let old = self.read(place);
                        self.arithmetic(op, old, operand, value, span)
                    }
                    None => operand,
                };
                self.write(place, result);
            }
            Statement::If { arms, otherwise } => self.conditional(arms, otherwise.as_ref()),
            Statement::While { condition, body } => {
                let test = self.f.block();
                let done = self.f.block();
                self.go_to(test);
                self.go_on_if(condition, done);
                self.loop_body(body, Loop { next: test, done });
                self.f.enter(done);
            }
            Statement::For { name, start, end, body } => self.scoped(|generator| {
                let start = generator.value(start);
                let end = generator.value(end);
                generator.count(name.text, start, end, |generator, exits| {
                    generator.loop_body(body, exits);
                    generator.locate(span);
                });
            }),
            Statement::Block(block) => self.block(block),
            Statement::Continue => self.f.jump(self.innermost_loop().next),
            Statement::Break => self.f.jump(self.innermost_loop().done),
            Statement::Return(value) => {
                let value = value.as_ref().map(|value| self.value(value));
                self.leave(value);
            }
            Statement::Expr(expr) => {
                self.evaluate(expr);
            }
        }
    }

    fn innermost_loop(&self) -> Loop {
        *self.loops.last().expect("the checker has found one")
    }

    /// Returns. A `main` that gives nothing exits with zero.
    pub(super) fn leave(&mut self, mut value: Option<Value>) {
        if value.is_none() && self.is_main {
            value = Some(self.f.int(Type::I32, 0));
        }
        self.f.ret(value);
    }

    pub(super) fn go_to(&mut self, label: Label) {
        self.f.jump(label);
        self.f.enter(label);
    }

    /// Goes on in a new block if `condition` holds, and else to `otherwise`.
    fn go_on_if(&mut self, condition: &'a Expr<'a>, otherwise: Label) {
        if !condition.is_always_true() {
            let then = self.f.block();
            self.locate(condition.span);
            self.branch(condition, then, otherwise);
            self.f.enter(then);
        }
    }

    fn conditional(&mut self, arms: &'a [(Expr<'a>, Block<'a>)], otherwise: Option<&'a Block<'a>>) {
        let done = self.f.block();
        for (condition, body) in arms {
            let next = self.f.block();
            self.go_on_if(condition, next);
            self.block(body);
            self.f.jump(done);
            self.f.enter(next);
        }
        if let Some(body) = otherwise {
            self.block(body);
        }
        self.go_to(done);
    }

    fn loop_body(&mut self, body: &'a Block<'a>, exits: Loop) {
        self.loops.push(exits);
        self.block(body);
        self.loops.pop();
        self.f.jump(exits.next);
    }

    /// A loop of the variable `name` from `start` up to `end`. `body` ends with a jump to one of the
    /// loop's exits.
    pub(super) fn count(
        &mut self,
        name: &'a str,
        start: Value,
        end: Value,
        body: impl FnOnce(&mut Self, Loop),
    ) {
        let test = self.f.block();
        let inside = self.f.block();
        let next = self.f.block();
        let done = self.f.block();
        let counter = self.f.variable(name, start.ty());
        self.bind(name, Storage::Local(counter));
        self.f.set(counter, start);
        self.go_to(test);
        let current = self.f.get(counter);
        let goes_on = self.f.compare(Comparison::Lt, current, end);
        self.f.branch(goes_on, inside, done);
        self.f.enter(inside);
        body(self, Loop { next, done });
        self.f.enter(next);
        let one = self.f.int(start.ty(), 1);
        let following = self.f.binary(BinaryOp::Add, current, one);
        self.f.set(counter, following);
        self.f.jump(test);
        self.f.enter(done);
    }
}

//! Compiles expressions. Every value is a [`Type::REF`], and legato finds the roots.
//!
//! | Form | Meaning |
//! | --- | --- |
//! | `(define x e)`, `(define (f x y) e ...)` | Names a value or a function for the rest of the body |
//! | `(lambda (x y) e ...)`, `(f x y)` | Functions take their arguments one at a time |
//! | `(if c a b)` | Only `nil` is false |
//! | `(throw e)`, `(try e (x) handler)` | An operand of the wrong type throws `nil` |
//! | `(finally e cleanup)` | Runs `cleanup` however `e` is left |
//! | `+ - * = < cons car cdr set-car!` | As in Scheme |
//!
//! A number `n` is the word `2n + 1`, and `nil` is null. A pair is an object with two fields. A closure
//! has its code, and then the values that it has captured.

use legato::{
    Access, BinaryOp, Block, Call, Comparison, Convention, FunctionBuilder, ModuleBuilder,
    Signature, Symbol, Type, Value,
};

use super::collector::{Collector, WORD, header};
use super::program::Result;
use super::reader::Expr;

const PAIR: i64 = 0;
const CLOSURE: i64 = 1;

/// A function whose closure has been made, and whose body is still to be compiled.
struct Lambda<'a> {
    symbol: Symbol,
    name: Option<&'a str>,
    captured: Vec<&'a str>,
    params: &'a [Expr],
    body: &'a [Expr],
}

/// Takes the closure and one argument.
fn closure_signature() -> Signature {
    Signature::new(&[Type::REF; 2], Some(Type::REF)).with_convention(Convention::Tail)
}

/// Defines `run`, which gives the number that `program` comes to.
pub fn compile(
    module: &mut ModuleBuilder,
    collector: Collector,
    program: &[Expr],
) -> Result<Symbol> {
    let mut lambdas = Vec::new();
    let mut count = 0;
    let run = module.declare("run", &Signature::new(&[], Some(Type::I64)));
    Function::new(module.define(run), collector, &mut lambdas, &mut count).program(program)?;
    while let Some(lambda) = lambdas.pop() {
        let f = module.define(lambda.symbol);
        Function::new(f, collector, &mut lambdas, &mut count).lambda_body(lambda)?;
    }
    Ok(run)
}

struct Function<'a, 'm> {
    f: FunctionBuilder<'m>,
    collector: Collector,
    lambdas: &'m mut Vec<Lambda<'a>>,
    lambda_count: &'m mut usize,
    scope: Vec<(&'a str, Value)>,
    /// The landing pad of the innermost `try` or `finally`.
    pad: Option<Block>,
}

impl<'a, 'm> Function<'a, 'm> {
    fn new(
        f: FunctionBuilder<'m>,
        collector: Collector,
        lambdas: &'m mut Vec<Lambda<'a>>,
        lambda_count: &'m mut usize,
    ) -> Self {
        Function { f, collector, lambdas, lambda_count, scope: Vec::new(), pad: None }
    }

    fn program(mut self, body: &'a [Expr]) -> Result<()> {
        self.collector.start(&mut self.f);
        let result = self.sequence(body, false)?;
        let number = self.untag(result);
        self.f.ret(Some(number));
        Ok(self.f.finish()?)
    }

    fn lambda_body(mut self, lambda: Lambda<'a>) -> Result<()> {
        let closure = self.f.argument(0);
        for (name, index) in lambda.captured.into_iter().zip(1..) {
            let value = self.f.load_with(Type::REF, closure, field(index));
            self.scope.push((name, value));
        }
        self.scope.extend(lambda.name.map(|name| (name, closure)));
        let (first, others) = lambda.params.split_first().ok_or("a function needs a parameter")?;
        self.scope.push((first.name()?, self.f.argument(1)));
        let result = match others {
            [] => self.sequence(lambda.body, true)?,
            _ => self.closure(None, others, lambda.body),
        };
        self.f.ret(Some(result));
        Ok(self.f.finish()?)
    }

    /// With `is_tail`, the function returns this value, so a call may leave by a jump.
    fn sequence(&mut self, body: &'a [Expr], is_tail: bool) -> Result<Value> {
        let outer_names = self.scope.len();
        let mut result = self.nil();
        for (index, expr) in body.iter().enumerate() {
            result = self.expr(expr, is_tail && index + 1 == body.len())?;
        }
        self.scope.truncate(outer_names);
        Ok(result)
    }

    fn expr(&mut self, expr: &'a Expr, is_tail: bool) -> Result<Value> {
        let items = match expr {
            Expr::Number(number) => return Ok(self.f.int(Type::REF, 2 * i128::from(*number) + 1)),
            Expr::Name(name) if name == "nil" => return Ok(self.nil()),
            Expr::Name(name) => {
                let found = self.scope.iter().rfind(|(bound, _)| bound == name);
                return Ok(found.ok_or_else(|| format!("{name} is not defined"))?.1);
            }
            Expr::List(items) => items,
        };
        let (head, operands) = items.split_first().ok_or("a list is empty")?;
        match (head.name().unwrap_or_default(), operands) {
            ("define", [Expr::List(heading), body @ ..]) if !heading.is_empty() => {
                let name = heading[0].name()?;
                let closure = self.closure(Some(name), &heading[1..], body);
                self.scope.push((name, closure));
                Ok(closure)
            }
            ("define", [name, value]) => {
                let value = self.value(value)?;
                self.scope.push((name.name()?, value));
                Ok(value)
            }
            ("lambda", [Expr::List(params), body @ ..]) => Ok(self.closure(None, params, body)),
            ("if", [condition, yes, no]) => self.choose(condition, [yes, no], is_tail),
            ("throw", [payload]) => {
                let payload = self.value(payload)?;
                self.f.throw(payload, self.pad);
                Ok(payload)
            }
            ("try", [body, Expr::List(names), handler]) if names.len() == 1 => {
                let name = names[0].name()?;
                self.protect(body, |this, payload| {
                    this.scope.push((name, payload));
                    let result = this.sequence(std::slice::from_ref(handler), is_tail);
                    this.scope.pop();
                    result
                })
            }
            ("finally", [body, cleanup]) => {
                // The exception is caught and thrown again, since the clean-up may move its payload.
                let result = self.protect(body, |this, payload| {
                    this.value(cleanup)?;
                    this.f.throw(payload, this.pad);
                    Ok(payload)
                })?;
                self.value(cleanup)?;
                Ok(result)
            }
            (name @ ("car" | "cdr"), [pair]) => {
                let pair = self.value(pair)?;
                self.expect_object(pair, PAIR);
                Ok(self.f.load_with(Type::REF, pair, field((name == "cdr").into())))
            }
            (name @ ("+" | "-" | "*" | "=" | "<" | "cons" | "set-car!"), [left, right]) => {
                let left = self.value(left)?;
                let right = self.value(right)?;
                Ok(self.binary(name, left, right))
            }
            _ => self.apply(head, operands, is_tail),
        }
    }

    /// An expression whose definitions nothing else sees.
    fn value(&mut self, expr: &'a Expr) -> Result<Value> {
        self.sequence(std::slice::from_ref(expr), false)
    }

    fn binary(&mut self, name: &str, left: Value, right: Value) -> Value {
        let holds = match name {
            "cons" => return self.object(PAIR, &[left, right]),
            "set-car!" => {
                self.expect_object(left, PAIR);
                self.f.store_with(left, right, field(0));
                return right;
            }
            "=" => self.f.compare(Comparison::Eq, left, right),
            _ => {
                let left = self.untag(left);
                let right = self.untag(right);
                match name {
                    "+" => return self.arithmetic(BinaryOp::Add, left, right),
                    "-" => return self.arithmetic(BinaryOp::Sub, left, right),
                    "*" => return self.arithmetic(BinaryOp::Mul, left, right),
                    _ => self.f.compare(Comparison::Lt, left, right),
                }
            }
        };
        let zero = self.f.int(Type::REF, 1);
        let nil = self.nil();
        self.f.select(holds, zero, nil)
    }

    fn arithmetic(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        let number = self.f.binary(op, left, right);
        let shifted = self.f.binary_imm(BinaryOp::Shl, number, 1);
        let tagged = self.f.binary_imm(BinaryOp::Or, shifted, 1);
        self.f.convert(tagged, Type::REF)
    }

    fn choose(&mut self, condition: &'a Expr, arms: [&'a Expr; 2], is_tail: bool) -> Result<Value> {
        let result = self.f.variable("", Type::REF);
        let blocks = [self.f.block(), self.f.block()];
        let done = self.f.block();
        let condition = self.value(condition)?;
        let holds = self.f.compare_imm(Comparison::Ne, condition, 0);
        self.f.branch(holds, blocks[0], blocks[1]);
        for (block, arm) in blocks.into_iter().zip(arms) {
            self.f.enter(block);
            let value = self.sequence(std::slice::from_ref(arm), is_tail)?;
            self.f.set(result, value);
            self.f.jump(done);
        }
        self.f.enter(done);
        Ok(self.f.get(result))
    }

    /// The value of `body`, or else what `handle` makes of the payload that it throws.
    fn protect(
        &mut self,
        body: &'a Expr,
        handle: impl FnOnce(&mut Self, Value) -> Result<Value>,
    ) -> Result<Value> {
        let result = self.f.variable("", Type::REF);
        let pad = self.f.block();
        let done = self.f.block();
        let outer_pad = self.pad.replace(pad);
        let value = self.value(body)?;
        self.pad = outer_pad;
        self.f.set(result, value);
        self.f.jump(done);

        self.f.enter(pad);
        let exception = self.f.landing_pad();
        let payload = self.f.catch(Type::REF, exception, outer_pad);
        let value = handle(self, payload)?;
        self.f.set(result, value);
        self.f.jump(done);
        self.f.enter(done);
        Ok(self.f.get(result))
    }

    fn apply(&mut self, function: &'a Expr, arguments: &'a [Expr], is_tail: bool) -> Result<Value> {
        let signature = closure_signature();
        let mut result = self.value(function)?;
        for (index, argument) in arguments.iter().enumerate() {
            let operands = [result, self.value(argument)?];
            self.expect_object(result, CLOSURE);
            let code = self.f.load_with(Type::PTR, result, field(0));
            let call = Call::indirect(code, &signature);
            if is_tail && index + 1 == arguments.len() {
                self.f.tail_call(call, &operands);
            } else {
                result = self.f.call_with(call.unwinding_to(self.pad), &operands)[0];
            }
        }
        Ok(result)
    }

    /// A function that may call itself by `name`.
    fn closure(&mut self, name: Option<&'a str>, params: &'a [Expr], body: &'a [Expr]) -> Value {
        *self.lambda_count += 1;
        let symbol_name = format!("{}.{}", name.unwrap_or("lambda"), self.lambda_count);
        let symbol = self.f.module().declare(&symbol_name, &closure_signature());
        self.f.module().make_local(symbol);
        let mut fields = vec![self.f.address(symbol)];
        let mut captured = Vec::new();
        for &(name, value) in self.scope.iter().rev() {
            if !captured.contains(&name) && body.iter().any(|expr| expr.mentions(name)) {
                captured.push(name);
                fields.push(value);
            }
        }
        self.lambdas.push(Lambda { symbol, name, captured, params, body });
        self.object(CLOSURE, &fields)
    }

    /// The allocation moves all that `fields` refer to, and the stores get the new addresses.
    fn object(&mut self, kind: i64, fields: &[Value]) -> Value {
        let header = self.f.int(Type::I64, header(kind, fields.len()).into());
        let object = self.f.call_with(Call::direct(self.collector.allocate), &[header])[0];
        for (&value, index) in fields.iter().zip(0..) {
            self.f.store_with(object, value, field(index));
        }
        object
    }

    fn nil(&mut self) -> Value {
        self.f.int(Type::REF, 0)
    }

    fn untag(&mut self, value: Value) -> Value {
        let bits = self.f.convert(value, Type::I64);
        self.expect_bits(bits, 1, 1);
        self.f.binary_imm(BinaryOp::Shr, bits, 1)
    }

    fn expect_object(&mut self, value: Value, kind: i64) {
        let bits = self.f.convert(value, Type::I64);
        self.expect_bits(bits, 1, 0);
        let is_there = self.f.compare_imm(Comparison::Ne, bits, 0);
        self.expect(is_there);
        let found = self.f.load(Type::I64, value);
        self.expect_bits(found, header(1, 0), header(kind, 0));
    }

    fn expect_bits(&mut self, word: Value, mask: i64, expected: i64) {
        let bits = self.f.binary_imm(BinaryOp::And, word, mask.into());
        let holds = self.f.compare_imm(Comparison::Eq, bits, expected.into());
        self.expect(holds);
    }

    fn expect(&mut self, condition: Value) {
        let right = self.f.block();
        let wrong = self.f.block();
        self.f.branch(condition, right, wrong);
        self.f.enter(wrong);
        let nil = self.nil();
        self.f.throw(nil, self.pad);
        self.f.enter(right);
    }
}

/// The fields follow the header.
fn field(index: i64) -> Access {
    Access::new().offset(WORD * (1 + index))
}

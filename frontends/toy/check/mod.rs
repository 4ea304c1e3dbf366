//! The type checker: items and statements here, expressions beside them.

mod calls;
mod expressions;

use std::collections::{HashMap, HashSet};

use num_bigint::BigInt;

use super::syntax::*;
use super::types::{Shape, Ty, Types};
use super::{MAX_DEPTH, Result, Span};

/// The C functions that generated code calls.
const RUNTIME: [&str; 4] = ["printf", "dprintf", "fflush", "exit"];
/// The language's own limits for a vector.
const MAX_LANES: u32 = 256;
const MAX_LANE_BITS: u32 = 128;

#[derive(Clone)]
pub struct Prototype {
    pub params: Vec<Ty>,
    pub result: Ty,
    pub is_variadic: bool,
}

/// What code generation needs besides the tree.
pub struct Checked<'a> {
    pub types: Types<'a>,
    pub structs: HashMap<&'a str, Vec<(&'a str, Ty)>>,
    /// Each struct after those that it holds.
    pub struct_order: Vec<&'a str>,
    pub functions: HashMap<&'a str, Prototype>,
}

#[derive(Clone, Copy)]
struct Local {
    ty: Ty,
    is_mutable: bool,
}

struct Checker<'a> {
    out: Checked<'a>,
    /// The variables in sight.
    locals: HashMap<&'a str, Local>,
    /// Each name that an open scope has bound, with the variable that it hides.
    hidden: Vec<(&'a str, Option<Local>)>,
    result: Ty,
    /// For each open loop, whether it has a `break`.
    loops: Vec<bool>,
    /// Whether these fit is known only once their types are.
    literals: Vec<(&'a BigInt, &'a Expr<'a>)>,
}

pub fn check<'a>(program: &'a Program<'a>) -> Result<Checked<'a>> {
    check_items(program)?.finish()
}

/// `earlier` has a `let` or a `var` with a type for each variable that earlier entries have left.
pub fn check_entry<'a>(
    entry: &'a Entry<'a>,
    earlier: &[(Statement<'a>, Span)],
) -> Result<Checked<'a>> {
    let mut checker = check_items(&entry.program)?;
    checker.result = Ty::NOTHING;
    checker.locals.clear();
    for (statement, _) in earlier {
        if let Statement::Let { name, is_mutable, ty: Some(ty), .. } = statement {
            let local = Local { ty: checker.resolve(ty)?, is_mutable: *is_mutable };
            checker.bind(name.text, local);
        }
    }
    for (statement, span) in &entry.statements {
        checker.statement(statement, *span)?;
    }
    if let Some(shown) = &entry.shown {
        checker.infer(shown)?;
    }
    checker.finish()
}

fn check_items<'a>(program: &'a Program<'a>) -> Result<Checker<'a>> {
    let out = Checked {
        types: Types::new(),
        structs: HashMap::new(),
        struct_order: Vec::new(),
        functions: HashMap::new(),
    };
    let mut checker = Checker {
        out,
        locals: HashMap::new(),
        hidden: Vec::new(),
        result: Ty::NOTHING,
        loops: Vec::new(),
        literals: Vec::new(),
    };
    checker.structs(&program.structs)?;
    distinct(program.functions.iter().map(|function| function.name))?;
    for function in &program.functions {
        checker.prototype(function)?;
    }
    for function in &program.functions {
        checker.function(function)?;
    }
    Ok(checker)
}

fn distinct<'a>(mut names: impl Iterator<Item = Name<'a>>) -> Result<()> {
    let mut seen = HashSet::new();
    match names.find(|name| !seen.insert(name.text)) {
        Some(name) => {
            name.span.labelled(format!("the name `{}` is used twice", name.text), "used again here")
        }
        None => Ok(()),
    }
}

impl<'a> Checker<'a> {
    fn finish(self) -> Result<Checked<'a>> {
        for &(value, literal) in &self.literals {
            self.range(value, literal)?;
        }
        Ok(self.out)
    }

    fn shape(&self, ty: Ty) -> Shape<'a> {
        self.out.types.shape(ty)
    }

    fn name(&self, ty: Ty) -> String {
        self.out.types.name(ty)
    }

    fn resolve(&mut self, ty: &TypeName<'a>) -> Result<Ty> {
        let shape = match *ty {
            TypeName::Named(name) => match Shape::builtin(name.text) {
                Some(shape) => shape,
                None if self.out.structs.contains_key(name.text) => Shape::Struct(name.text),
                None => {
                    return name
                        .span
                        .labelled(format!("cannot find type `{}`", name.text), "not found");
                }
            },
            TypeName::Pointer(ref target) => Shape::Pointer(self.resolve(target)?),
            TypeName::Array(ref element, length) => Shape::Array(self.resolve(element)?, length),
            TypeName::Vector(ref lane, lanes, span) => {
                let lane = self.resolve(lane)?;
                let lane_fits = match self.shape(lane) {
                    Shape::Int { bits, .. } => bits <= MAX_LANE_BITS,
                    Shape::Float(_) | Shape::Bool => true,
                    _ => return span.error("a vector's lanes are numbers or `bool`"),
                };
                if !(1..=MAX_LANES).contains(&lanes) || !lane_fits {
                    return span.error(format!(
                        "a vector has 1 to {MAX_LANES} lanes of at most {MAX_LANE_BITS} bits"
                    ));
                }
                Shape::Vector(lane, lanes)
            }
        };
        Ok(self.out.types.add(shape))
    }

    fn structs(&mut self, structs: &[Struct<'a>]) -> Result<()> {
        distinct(structs.iter().map(|item| item.name))?;
        self.out.structs.extend(structs.iter().map(|item| (item.name.text, Vec::new())));
        for Struct { name, fields, .. } in structs {
            if Shape::builtin(name.text).is_some() {
                return name.span.error(format!("`{}` is a type already", name.text));
            }
            distinct(fields.iter().map(|field| field.0))?;
            let fields = fields
                .iter()
                .map(|(name, ty)| Ok((name.text, self.resolve(ty)?)))
                .collect::<Result<_>>()?;
            self.out.structs.insert(name.text, fields);
        }
        let mut ordered = HashSet::new();
        for item in structs {
            self.order(item.name, &mut ordered, 0)?;
        }
        Ok(())
    }

    /// Lists a struct after those that it holds. A cycle shows as too great a depth.
    fn order(&mut self, name: Name<'a>, ordered: &mut HashSet<&'a str>, depth: u32) -> Result<()> {
        if ordered.contains(name.text) {
            return Ok(());
        }
        if depth > MAX_DEPTH {
            return name.span.labelled(
                "this struct has no finite size, or nests too deeply",
                "a struct can hold itself only by a pointer",
            );
        }
        for (_, mut ty) in self.out.structs[name.text].clone() {
            while let Shape::Array(element, _) = self.shape(ty) {
                ty = element;
            }
            if let Shape::Struct(text) = self.shape(ty) {
                self.order(Name { text, ..name }, ordered, depth + 1)?;
            }
        }
        ordered.insert(name.text);
        self.out.struct_order.push(name.text);
        Ok(())
    }

    fn prototype(&mut self, function: &Function<'a>) -> Result<()> {
        let Function { name, is_variadic, .. } = *function;
        distinct(function.params.iter().map(|param| param.0))?;
        let params: Vec<Ty> =
            function.params.iter().map(|(_, ty)| self.resolve(ty)).collect::<Result<_>>()?;
        let result = function.result.as_ref().map_or(Ok(Ty::NOTHING), |ty| self.resolve(ty))?;
        if name.text == "main" && !self.suits_main(&params, result) {
            return name.span.labelled(
                "`main` has the wrong type",
                "it takes nothing or `(i32, *str)`, and gives nothing or `i32`",
            );
        }
        if function.body.is_some() && RUNTIME.contains(&name.text) {
            return name.span.labelled(
                format!("`{}` cannot be defined", name.text),
                "programs need the C library's",
            );
        }
        self.out.functions.insert(name.text, Prototype { params, result, is_variadic });
        Ok(())
    }

    fn suits_main(&self, params: &[Ty], result: Ty) -> bool {
        let names: Vec<String> = params.iter().map(|&ty| self.name(ty)).collect();
        let suits_params = names.is_empty() || names == ["i32", "*str"];
        suits_params && (result == Ty::NOTHING || self.name(result) == "i32")
    }

    fn function(&mut self, function: &'a Function<'a>) -> Result<()> {
        let Some(body) = &function.body else { return Ok(()) };
        let Prototype { params, result, .. } = self.out.functions[function.name.text].clone();
        self.result = result;
        self.locals = function
            .params
            .iter()
            .zip(params)
            .map(|((name, _), ty)| (name.text, Local { ty, is_mutable: false }))
            .collect();
        if self.block(body, None)? && result != Ty::NOTHING {
            return body.end.labelled(
                "missing `return`",
                format!("the function gives `{}`, but can get here", self.name(result)),
            );
        }
        Ok(())
    }

    fn bind(&mut self, name: &'a str, local: Local) {
        self.hidden.push((name, self.locals.insert(name, local)));
    }

    /// Checks a block, with the variable of its loop. Says whether its end can be reached.
    fn block(&mut self, block: &'a Block<'a>, counter: Option<(&'a str, Ty)>) -> Result<bool> {
        let outer = self.hidden.len();
        if let Some((name, ty)) = counter {
            self.bind(name, Local { ty, is_mutable: false });
        }
        let mut goes_on = true;
        for (statement, span) in &block.statements {
            goes_on &= self.statement(statement, *span)?;
        }
        for (name, local) in self.hidden.drain(outer..).rev() {
            match local {
                Some(local) => self.locals.insert(name, local),
                None => self.locals.remove(name),
            };
        }
        Ok(goes_on)
    }

    /// Says whether the loop has a `break`.
    fn loop_body(&mut self, body: &'a Block<'a>, counter: Option<(&'a str, Ty)>) -> Result<bool> {
        self.loops.push(false);
        self.block(body, counter)?;
        Ok(self.loops.pop() == Some(true))
    }

    /// Says whether the next statement can be reached.
    fn statement(&mut self, statement: &'a Statement<'a>, span: Span) -> Result<bool> {
        match statement {
            Statement::Let { name, is_mutable, ty, value } => {
                let found = self.value(value)?;
                if let Some(ty) = ty {
                    let expected = self.resolve(ty)?;
                    self.agree(value, expected)?;
                }
                self.bind(name.text, Local { ty: found, is_mutable: *is_mutable });
            }
            Statement::Assign { place, op, value } => {
                let ty = self.value(place)?;
                self.assignable(place)?;
                match *op {
                    Some(op) => self.arithmetic(op, place, value)?,
                    None => self.expect(value, ty)?,
                }
            }
            Statement::If { arms, otherwise } => {
                let mut goes_on = false;
                for (condition, body) in arms {
                    self.expect(condition, Ty::BOOL)?;
                    goes_on |= self.block(body, None)?;
                }
                goes_on |= match otherwise {
                    Some(body) => self.block(body, None)?,
                    None => true,
                };
                return Ok(goes_on);
            }
            Statement::While { condition, body } => {
                self.expect(condition, Ty::BOOL)?;
                return Ok(self.loop_body(body, None)? || !condition.is_always_true());
            }
            Statement::For { name, start, end, body } => {
                let ty = self.integer(start)?;
                self.expect(end, ty)?;
                self.loop_body(body, Some((name.text, ty)))?;
            }
            Statement::Block(body) => return self.block(body, None),
            Statement::Break | Statement::Continue => {
                let Some(has_break) = self.loops.last_mut() else {
                    return span.error("this is outside of a loop");
                };
                *has_break |= matches!(statement, Statement::Break);
                return Ok(false);
            }
            Statement::Return(Some(value)) => {
                self.expect(value, self.result)?;
                return Ok(false);
            }
            Statement::Return(None) if self.result == Ty::NOTHING => return Ok(false),
            Statement::Return(None) => {
                return span
                    .labelled("missing value", format!("expected `{}`", self.name(self.result)));
            }
            Statement::Expr(expr) => {
                self.infer(expr)?;
            }
        }
        Ok(true)
    }

    /// Checks that the `value` of an integer literal fits its type.
    fn range(&self, value: &BigInt, literal: &Expr) -> Result<()> {
        let Shape::Int { bits, is_signed } = self.out.types.settled(literal.ty.get()) else {
            return Ok(());
        };
        let above: BigInt = value >> (bits - u32::from(is_signed));
        if above == BigInt::ZERO || is_signed && above == BigInt::from(-1) {
            return Ok(());
        }
        let is_default = self.shape(literal.ty.get()) == Shape::AnyInt;
        let (name, hint) = if is_default {
            ("i32".into(), "nothing gives it another type")
        } else {
            (self.name(literal.ty.get()), "")
        };
        literal.span.labelled(format!("this literal is out of range for `{name}`"), hint)
    }
}

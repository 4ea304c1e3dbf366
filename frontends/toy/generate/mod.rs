//! Turns a checked program into a legato module: items here, and what is in functions beside them.

mod expressions;
mod initializers;
mod math;
mod places;
mod runtime;
mod statements;

use std::collections::{HashMap, HashSet};

use legato::{
    Block, Error, File, FunctionBuilder, Module, ModuleBuilder, Signature, Symbol, Target, Type,
    Value, Variable,
};

use super::Span;
use super::check::Checked;
use super::syntax::{Expr, Function, Program};
use super::types::{Shape, Ty};

/// What all functions share.
struct Context<'a> {
    checked: &'a Checked<'a>,
    target: Target,
    path: &'a str,
    text: &'a str,
    file: File,
    line_starts: Vec<usize>,
    /// Each function with the signature that it was first declared with.
    functions: HashMap<&'a str, (Symbol, Signature)>,
    /// The names of the program's `extern` functions.
    external: HashSet<&'a str>,
}

/// The state within one function.
struct Generator<'a, 'f> {
    context: &'f mut Context<'a>,
    f: FunctionBuilder<'f>,
    /// The variables in sight under each name, the innermost last.
    variables: HashMap<&'a str, Vec<Variable>>,
    /// Their names, in the order of their declarations.
    declared: Vec<&'a str>,
    /// The open loops, the innermost last.
    loops: Vec<Loop>,
    is_main: bool,
}

#[derive(Clone, Copy)]
struct Loop {
    /// Where `continue` goes.
    next: Block,
    /// Where `break` goes.
    done: Block,
}

pub fn generate<'a>(
    program: &'a Program,
    checked: &'a Checked<'a>,
    path: &'a str,
    text: &'a str,
    target: Target,
) -> Result<Module, Error> {
    let mut module = ModuleBuilder::new(target);
    let line_starts =
        [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let file = module.file(path);
    let mut context = Context {
        checked,
        target,
        path,
        text,
        file,
        line_starts,
        functions: HashMap::new(),
        external: HashSet::new(),
    };
    for &name in &checked.struct_order {
        let fields = checked.structs[name]
            .iter()
            .map(|&(field, ty)| (field, context.lower(&mut module, ty)));
        let fields: Vec<_> = fields.collect();
        module.struct_type(name, &fields);
    }
    for function in &program.functions {
        let signature = context.signature(&mut module, function.name.text);
        context.declare(&mut module, function.name.text, &signature);
        if function.body.is_none() {
            context.external.insert(function.name.text);
        }
    }
    for function in &program.functions {
        context.define(&mut module, function)?;
    }
    runtime::define(&mut context, &mut module)?;
    module.finish()
}

impl<'a> Context<'a> {
    fn lower(&self, module: &mut ModuleBuilder, ty: Ty) -> Type {
        match self.checked.types.settled(ty) {
            Shape::Int { bits, is_signed: true } => Type::int(bits),
            Shape::Int { bits, is_signed: false } => Type::uint(bits),
            Shape::Float(float) => float,
            Shape::Str => module.pointer_type(Type::U8),
            // An array may be of structs that have no size yet, so a debugger is not told of it.
            Shape::Pointer(target)
                if matches!(self.checked.types.shape(target), Shape::Array(..)) =>
            {
                Type::PTR
            }
            Shape::Pointer(target) => {
                let target = self.lower(module, target);
                module.pointer_type(target)
            }
            Shape::Array(element, length) => {
                let element = self.lower(module, element);
                module.array_type(element, length.into())
            }
            Shape::Vector(lane, lanes) => self.lower(module, lane).vector(lanes),
            Shape::Struct(name) => module.forward_struct(name),
            _ => Type::BOOL,
        }
    }

    /// C's `main` always has a result.
    fn signature(&self, module: &mut ModuleBuilder, name: &str) -> Signature {
        let prototype = &self.checked.functions[name];
        let params: Vec<Type> = prototype.params.iter().map(|&ty| self.lower(module, ty)).collect();
        let result = match prototype.result {
            Ty::NOTHING if name == "main" => Some(Type::I32),
            Ty::NOTHING => None,
            ty => Some(self.lower(module, ty)),
        };
        let signature = Signature::new(&params, result);
        if prototype.is_variadic { signature.variadic() } else { signature }
    }

    fn declare(
        &mut self,
        module: &mut ModuleBuilder,
        name: &'a str,
        signature: &Signature,
    ) -> &(Symbol, Signature) {
        self.functions
            .entry(name)
            .or_insert_with(|| (module.declare(name, signature), signature.clone()))
    }

    /// The program may have declared one of the runtime's C functions in a way of its own.
    fn call(
        &mut self,
        f: &mut FunctionBuilder,
        name: &'a str,
        signature: &Signature,
        arguments: &[Value],
    ) -> Option<Value> {
        let (symbol, declared) = self.declare(f.module(), name, signature);
        if declared == signature {
            return f.call(*symbol, arguments);
        }
        let address = f.address(*symbol);
        f.call_indirect(address, signature, arguments)
    }

    fn define(
        &mut self,
        module: &mut ModuleBuilder,
        function: &'a Function<'a>,
    ) -> Result<(), Error> {
        let Some(body) = &function.body else { return Ok(()) };
        let name = function.name;
        let (symbol, _) = self.functions[name.text];
        let result = self.checked.functions[name.text].result;
        let mut generator = Generator {
            context: self,
            f: module.define(symbol),
            variables: HashMap::new(),
            declared: Vec::new(),
            loops: Vec::new(),
            is_main: name.text == "main",
        };
        generator.locate(name.span);
        for (index, (name, _)) in function.params.iter().enumerate() {
            let variable = generator.f.parameter(index, name.text);
            generator.bind(name.text, variable);
        }
        generator.statements(body);
        generator.locate(body.end);
        if result == Ty::NOTHING {
            generator.leave(None);
        } else {
            generator.f.unreachable();
        }
        generator.f.finish()
    }

    fn line_and_column(&self, span: Span) -> (u32, u32) {
        let line = self.line_starts.partition_point(|&start| start <= span.start);
        let column = 1 + self.text[self.line_starts[line - 1]..span.start].chars().count();
        (line as u32, column as u32)
    }
}

impl<'a> Generator<'a, '_> {
    fn locate(&mut self, span: Span) {
        let (line, column) = self.context.line_and_column(span);
        self.f.set_location(self.context.file, line, column);
    }

    fn shape(&self, expr: &Expr) -> Shape<'a> {
        self.context.checked.types.settled(expr.ty.get())
    }

    fn lower(&mut self, ty: Ty) -> Type {
        self.context.lower(self.f.module(), ty)
    }

    fn bind(&mut self, name: &'a str, variable: Variable) {
        self.variables.entry(name).or_default().push(variable);
        self.declared.push(name);
    }

    fn variable(&self, name: &str) -> Variable {
        *self.variables[name].last().expect("the checker has found it")
    }
}

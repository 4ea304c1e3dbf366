//! Turns a checked program into a legato module: items here, and what is in functions beside them.

mod entry;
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

pub use entry::Links;

use super::Span;
use super::check::Checked;
use super::syntax::{Entry, Expr, Function, Program};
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
    /// Only in a REPL.
    links: Option<&'a Links>,
}

/// The state within one function.
struct Generator<'a, 'f> {
    context: &'f mut Context<'a>,
    f: FunctionBuilder<'f>,
    /// The variables in sight under each name, the innermost last.
    variables: HashMap<&'a str, Vec<Storage>>,
    /// Their names, in the order of their declarations.
    declared: Vec<&'a str>,
    /// The open loops, the innermost last.
    loops: Vec<Loop>,
    is_main: bool,
}

/// Where a variable lies.
#[derive(Clone, Copy)]
enum Storage {
    Local(Variable),
    /// It is one of a REPL's.
    Global(Symbol),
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
    let mut context = Context::new(&mut module, checked, (path, text), target);
    context.items(&mut module, program)?;
    runtime::define(&mut context, &mut module)?;
    module.finish()
}

/// The same for an entry of a REPL. Its `source` is a path and the text.
pub fn generate_entry<'a>(
    mut module: ModuleBuilder,
    entry: &'a Entry,
    checked: &'a Checked<'a>,
    links: &'a Links,
    source: (&'a str, &'a str),
    target: Target,
) -> Result<Module, Error> {
    let mut context = Context::new(&mut module, checked, source, target);
    context.links = Some(links);
    context.items(&mut module, &entry.program)?;
    entry::define(&mut context, &mut module, entry, links)?;
    runtime::define(&mut context, &mut module)?;
    module.finish()
}

impl<'a> Context<'a> {
    fn new(
        module: &mut ModuleBuilder,
        checked: &'a Checked<'a>,
        (path, text): (&'a str, &'a str),
        target: Target,
    ) -> Self {
        let line_starts =
            [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Context {
            checked,
            target,
            path,
            text,
            file: module.file(path),
            line_starts,
            functions: HashMap::new(),
            external: HashSet::new(),
            links: None,
        }
    }

    fn items(&mut self, module: &mut ModuleBuilder, program: &'a Program) -> Result<(), Error> {
        for &name in &self.checked.struct_order {
            let fields = self.checked.structs[name].iter();
            let fields: Vec<_> =
                fields.map(|&(field, ty)| (field, self.lower(module, ty))).collect();
            module.struct_type(name, &fields);
        }
        for function in &program.functions {
            let name = function.name.text;
            let signature = self.signature(module, name);
            self.declare(module, name, &signature);
            if function.body.is_none() && self.linked_symbol(name).is_none() {
                self.external.insert(name);
            }
        }
        program.functions.iter().try_for_each(|function| self.define(module, function))
    }

    /// The symbol of a function that some entry of a REPL defines.
    fn linked_symbol(&self, name: &str) -> Option<&'a str> {
        self.links?.functions.get(name).map(String::as_str)
    }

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
        let symbol = self.linked_symbol(name).unwrap_or(name);
        self.functions
            .entry(name)
            .or_insert_with(|| (module.declare(symbol, signature), signature.clone()))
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
        let mut generator = Generator::new(self, module.define(symbol), name.text == "main");
        // It may be redefined. The engine knows that, but a listing of the module would not.
        if generator.context.links.is_some() {
            generator.f.never_inline();
        }
        generator.locate(name.span);
        for (index, (name, _)) in function.params.iter().enumerate() {
            let variable = generator.f.parameter(index, name.text);
            generator.bind(name.text, Storage::Local(variable));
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

impl<'a, 'f> Generator<'a, 'f> {
    fn new(context: &'f mut Context<'a>, f: FunctionBuilder<'f>, is_main: bool) -> Self {
        let variables = HashMap::new();
        Generator { context, f, variables, declared: Vec::new(), loops: Vec::new(), is_main }
    }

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

    fn bind(&mut self, name: &'a str, variable: Storage) {
        self.variables.entry(name).or_default().push(variable);
        self.declared.push(name);
    }

    fn address_of(&mut self, name: &str) -> Value {
        match *self.variables[name].last().expect("the checker has found it") {
            Storage::Local(variable) => self.f.address_of(variable),
            Storage::Global(symbol) => self.f.address(symbol),
        }
    }
}

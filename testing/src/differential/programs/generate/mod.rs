//! Makes a random program that has one meaning, and that ends soon.
//!
//! | It is free of | Because |
//! | --- | --- |
//! | Accesses out of bounds | An index is reduced, tested, or made from a [`Root`] whose range is known |
//! | Dangling pointers | A pointer is given only the address of what is older than itself |
//! | Broken `restrict` | Such a parameter gets an array that was made for the call |
//! | Padding and NaNs | Only arrays of integers are accessed as bytes, and floats grow by small steps |
//! | Long runs | Each statement is charged for how often it may run, and recursion counts down |

mod calls;
mod expressions;
mod loops;
mod places;
mod statements;

use std::rc::Rc;

use fastrand::Rng;

use super::syntax::*;

/// The length of the global arrays, and so the most elements behind any pointer.
const LONGEST: u32 = 48;
const INTEGERS: [Scalar; 8] = [
    Scalar::Signed(8),
    Scalar::Unsigned(8),
    Scalar::Signed(16),
    Scalar::Unsigned(16),
    Scalar::Signed(32),
    Scalar::Unsigned(32),
    Scalar::Signed(64),
    Scalar::Unsigned(64),
];

/// A variable that is in sight, or a pointer in one.
#[derive(Clone)]
struct Root {
    expr: Expr,
    /// What a pointer leads to can be written in any case.
    is_writable: bool,
    /// The least and the greatest value of an integer that does not change here.
    range: Option<(i128, i128)>,
    /// It, or what it points to, outlives all that has a greater age. Zero outlives the function.
    age: usize,
}

/// What holds where the next statement goes.
#[derive(Clone, Copy)]
struct Context {
    /// How often it may run in one call of the function.
    weight: u32,
    /// How many more blocks may nest.
    depth: u32,
    is_in_loop: bool,
    may_throw: bool,
    /// The index of the root that the elements of arrays follow, in a loop for the vectorizer.
    counter: Option<usize>,
}

/// What callers must know of a function besides its signature.
#[derive(Clone, Copy, Default)]
struct Behaviour {
    cost: u32,
    may_throw: bool,
    /// Its first parameter is then the depth that is left.
    is_recursive: bool,
}

struct Generator {
    rng: Rng,
    has_exceptions: bool,
    program: Program,
    /// The types that memory holds and pointers lead to. There are few, so that accesses meet.
    scalars: Vec<Type>,
    structs: Vec<Type>,
    behaviours: Vec<Behaviour>,
    /// How many of the roots are globals. The last of those is the global pointer.
    global_count: usize,
    /// A `u8` that is zero, which no compiler can know.
    zero: Expr,

    /// The index of the function that is being made, and the rest is about that.
    function: usize,
    roots: Vec<Root>,
    /// The comparisons in sight, which later ones repeat or vary.
    comparisons: Vec<Expr>,
    /// The `u64` that results are mixed into, so that they matter.
    checksum: Expr,
    context: Context,
    block: Block,
    cost: u32,
    budget: u32,
    recursive_calls: u32,
}

/// The program of `seed`. Only C++ can express one that `has_exceptions`.
pub fn generate(seed: u64, has_exceptions: bool) -> Program {
    let context =
        Context { weight: 1, depth: 0, is_in_loop: false, may_throw: false, counter: None };
    let mut generator = Generator {
        rng: Rng::with_seed(seed),
        has_exceptions,
        program: Program::default(),
        scalars: Vec::new(),
        structs: Vec::new(),
        behaviours: Vec::new(),
        zero: Expr::constant(&Type::U8, 0),
        global_count: 0,
        function: 0,
        roots: Vec::new(),
        comparisons: Vec::new(),
        checksum: Expr::constant(&Type::U64, 0),
        context,
        block: Block::new(),
        cost: 0,
        budget: 0,
        recursive_calls: 0,
    };
    generator.add_types();
    generator.add_globals();
    generator.add_functions();
    generator.program
}

impl Generator {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    /// Any integer type, but mostly one that memory holds.
    fn integer_type(&mut self) -> Type {
        let ty = self.scalar_type();
        if ty.as_integer().is_some() && !self.one_in(3) {
            return ty;
        }
        Type::Scalar(self.pick(&INTEGERS))
    }

    fn scalar_type(&mut self) -> Type {
        self.scalars[self.rng.usize(..self.scalars.len())].clone()
    }

    fn struct_type(&mut self) -> Type {
        self.structs[self.rng.usize(..self.structs.len())].clone()
    }

    fn pointer_type(&mut self) -> Type {
        if self.one_in(3) {
            return Type::Pointer(Rc::new(self.struct_type()), self.pick(&[1, 1, 2]));
        }
        Type::Pointer(Rc::new(self.scalar_type()), self.pick(&[1, 1, 4, 24, 40]))
    }

    fn add_types(&mut self) {
        for _ in 0..self.rng.u32(1..=3) {
            let integer = self.pick(&INTEGERS);
            self.scalars.push(Type::Scalar(integer));
        }
        if self.one_in(3) {
            let float = Scalar::Float(self.pick(&[32, 64]));
            self.scalars.push(Type::Scalar(float));
        }
        for index in 0..self.rng.usize(1..=3) {
            let field = |this: &mut Self| match this.rng.u32(..8) {
                0 if index > 0 => this.struct_type(),
                1 => Type::Array(Rc::new(this.scalar_type()), this.pick(&[2, 3, 4, 9])),
                2 => this.integer_type(),
                _ => this.scalar_type(),
            };
            let fields = (0..self.rng.u32(1..=4)).map(|_| field(self)).collect();
            self.program.structs.push(fields);
            self.structs.push(Type::Struct(index));
        }
    }

    /// There is an array of each type that a pointer may lead to.
    fn add_globals(&mut self) {
        for ty in self.scalars.clone() {
            self.add_global(Type::Array(Rc::new(ty.clone()), LONGEST), false);
            let length = self.pick(&[4, LONGEST]);
            let is_constant = ty.as_integer().is_some() && self.rng.bool();
            self.add_global(Type::Array(Rc::new(ty.clone()), length), is_constant);
            self.add_global(ty, false);
        }
        for ty in self.structs.clone() {
            self.add_global(Type::Array(Rc::new(ty), 3), false);
        }
        let pointer = self.pointer_type();
        self.add_global(pointer, false);
        self.global_count = self.roots.len();
        let (variable, zero) = self.add_variable(Type::U8);
        let numbers = Vec::new();
        self.program.globals.push(Global {
            variable,
            numbers,
            is_constant: false,
            is_internal: false,
        });
        self.zero = zero;
    }

    fn add_global(&mut self, ty: Type, is_constant: bool) {
        let (element, count) = match &ty {
            Type::Array(element, length) => (&**element, *length),
            _ => (&ty, 1),
        };
        let numbers = match element.as_integer() {
            Some(integer) => (0..count).map(|_| self.number(integer)).collect(),
            None => Vec::new(),
        };
        // A global pointer may lead to a local of any function that is running.
        let is_pointer = matches!(ty, Type::Pointer(..));
        let age = if is_pointer { usize::MAX } else { 0 };
        let (variable, expr) = self.add_variable(ty);
        self.roots.push(Root { expr, is_writable: !is_constant && !is_pointer, range: None, age });
        let is_internal = self.rng.bool();
        self.program.globals.push(Global { variable, numbers, is_constant, is_internal });
    }

    fn add_variable(&mut self, ty: Type) -> (Variable, Expr) {
        let variable = self.program.variables.len();
        self.program.variables.push(ty.clone());
        (variable, Expr::new(ty, Kind::Variable(variable)))
    }

    fn emit(&mut self, statement: Statement) {
        self.cost += self.context.weight;
        self.block.push(statement);
    }

    /// Declares a local that other statements do not see.
    fn declare_hidden(&mut self, value: Expr) -> Expr {
        let (variable, expr) = self.add_variable(value.ty.clone());
        self.emit(Statement::Declare(variable, Some(value)));
        expr
    }

    /// Lets other statements see a local.
    fn reveal(&mut self, expr: &Expr, is_writable: bool, range: Option<(i128, i128)>) {
        let Kind::Variable(variable) = *expr.kind else { unreachable!("a local is a variable") };
        self.roots.push(Root { expr: expr.clone(), is_writable, range, age: variable });
    }

    /// The block that `fill` makes. It may change the context meanwhile.
    fn nested(&mut self, fill: impl FnOnce(&mut Self)) -> Block {
        let outer = std::mem::take(&mut self.block);
        let context = self.context;
        let roots = self.roots.len();
        let comparisons = self.comparisons.len();
        self.context.depth = context.depth.saturating_sub(1);
        fill(self);
        self.context = context;
        self.roots.truncate(roots);
        self.comparisons.truncate(comparisons);
        std::mem::replace(&mut self.block, outer)
    }
}

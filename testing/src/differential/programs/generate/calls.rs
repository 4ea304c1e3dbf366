//! Functions, and the calls between them.
//!
//! A function calls only earlier ones, but for one run of *recursive* functions, which call each
//! other with a smaller depth.

use super::*;

/// How many statements a function may run, with its callees.
const BUDGETS: [u32; 6] = [4, 4, 12, 40, 150, 400];
const RECURSIVE_BUDGET: u32 = 20;
const ENTRY_BUDGET: u32 = 1500;
const DEEPEST: i128 = 3;
/// So many recursive calls are in one body at most.
const FAN_OUT: u32 = 2;

impl Generator {
    pub(super) fn add_functions(&mut self) {
        let count = self.rng.usize(2..=7);
        let first_recursive = self.rng.usize(..count);
        let recursive = first_recursive..first_recursive + self.pick(&[0, 1, 1, 2]);
        for index in 0..count {
            self.add_signature(recursive.contains(&index));
        }
        let (variable, _) = self.add_variable(Type::U64);
        self.program.functions.push(Function {
            params: vec![Param { variable, is_restrict: false }],
            result: None,
            linkage: Linkage::External,
            inlining: Inlining::Never,
            body: Block::new(),
        });
        self.behaviours.push(Behaviour::default());
        for index in 0..=count {
            self.function = index;
            self.program.functions[index].body = self.nested(|this| this.body(index == count));
        }
    }

    fn add_signature(&mut self, is_recursive: bool) {
        let mut types = Vec::new();
        let mut result = match self.rng.u32(..8) {
            0 | 1 => None,
            2 | 3 => Some(self.struct_type()),
            4 => Some(self.pointer_type()),
            5 => Some(self.scalar_type()),
            _ => Some(self.integer_type()),
        };
        // A twin of the function before it can be called through the same pointer.
        let is_twin = self.behaviours.last().is_some_and(|last| last.is_recursive == is_recursive)
            && self.one_in(3);
        if is_twin {
            let last = self.program.functions.len() - 1;
            types = self.param_types(last);
            result = self.program.functions[last].result.clone();
        } else {
            types.extend(is_recursive.then_some(Type::I32));
            for _ in 0..self.pick(&[0, 1, 2, 2, 3, 3, 4, 8]) {
                types.push(self.param_type());
            }
        }
        let mut params = Vec::new();
        for ty in types {
            let is_restrict = matches!(ty, Type::Pointer(..)) && self.one_in(4);
            params.push(Param { variable: self.add_variable(ty).0, is_restrict });
        }
        use {Inlining::*, Linkage::*};
        let linkage =
            self.pick(&[Internal, Internal, Internal, External, External, Weak, LinkOnce]);
        let mut inlining = self.pick(&[Auto, Auto, Auto, Always, Always, Never]);
        // gcc refuses what it cannot inline.
        if inlining == Always && self.has_exceptions && (is_recursive || linkage == Weak) {
            inlining = Auto;
        }
        let body = Block::new();
        self.program.functions.push(Function { params, result, linkage, inlining, body });
        let may_throw = self.has_exceptions && !is_recursive && self.one_in(4);
        let cost = RECURSIVE_BUDGET * FAN_OUT.pow(DEEPEST as u32 + 1);
        self.behaviours.push(Behaviour { cost, may_throw, is_recursive });
    }

    fn param_type(&mut self) -> Type {
        match self.rng.u32(..12) {
            0..=3 => self.pointer_type(),
            4 | 5 => self.struct_type(),
            // A slice, or the like.
            6 => {
                let fields = vec![self.pointer_type(), self.integer_type()];
                self.program.structs.push(fields);
                Type::Struct(self.program.structs.len() - 1)
            }
            7 => self.scalar_type(),
            _ => self.integer_type(),
        }
    }

    fn param_types(&self, function: usize) -> Vec<Type> {
        let params = self.program.functions[function].params.iter();
        params.map(|param| self.program.variables[param.variable].clone()).collect()
    }

    fn body(&mut self, is_entry: bool) {
        let Behaviour { may_throw, is_recursive, .. } = self.behaviours[self.function];
        self.context = Context { depth: 3, may_throw, ..self.context };
        self.cost = 0;
        self.recursive_calls = 0;
        self.budget = match (is_entry, is_recursive) {
            (true, _) => ENTRY_BUDGET,
            (_, true) => RECURSIVE_BUDGET,
            _ => self.pick(&BUDGETS),
        };
        let globals = self.roots.clone();
        if is_entry {
            self.start_global_pointer();
        }
        self.reveal_params();
        self.checksum = self.declare_hidden(Expr::constant(&Type::U64, 0));
        if is_recursive {
            let is_deepest = self.depth_left().compare_number(Predicate::Le, 0);
            let leave = self.nested(Self::return_value);
            self.emit(Statement::If(is_deepest, leave, Block::new()));
        }
        for _ in 0..if is_entry { 4 } else { 1 } {
            self.statements(5);
            if is_entry || is_recursive || self.rng.bool() {
                self.call();
            }
        }
        if is_entry {
            for global in globals {
                self.mix_all(global.expr);
            }
        }
        if !(is_recursive && self.rng.bool() && self.tail_call()) {
            self.mix_some(0);
            self.return_value();
        }
        if !is_recursive {
            self.behaviours[self.function].cost = self.cost;
        }
    }

    fn reveal_params(&mut self) {
        let is_recursive = self.behaviours[self.function].is_recursive;
        let params = self.program.functions[self.function].params.clone();
        for (index, Param { variable, .. }) in params.into_iter().enumerate() {
            let expr =
                Expr::new(self.program.variables[variable].clone(), Kind::Variable(variable));
            let pointer = match &expr.ty {
                Type::Pointer(..) => expr,
                &Type::Struct(index) if !self.structs.contains(&expr.ty) => {
                    Expr::new(self.program.structs[index][0].clone(), Kind::Field(expr, 0))
                }
                _ => {
                    let is_depth = is_recursive && index == 0;
                    self.reveal(&expr, !is_depth, is_depth.then_some((0, DEEPEST)));
                    continue;
                }
            };
            self.roots.push(Root { expr: pointer, is_writable: false, range: None, age: 0 });
        }
    }

    fn depth_left(&self) -> Expr {
        let variable = self.program.functions[self.function].params[0].variable;
        Expr::new(Type::I32, Kind::Variable(variable))
    }

    /// Until this, the global pointer is null.
    fn start_global_pointer(&mut self) {
        let pointer = self.global_pointer();
        let (target, length) = pointer.ty.elements().expect("it is a pointer");
        let holds_target = |root: &&Root| root.expr.ty.elements().is_some_and(|it| it.0 == target);
        let array = self.roots.iter().find(holds_target).expect("there is one for each type");
        let first = array.expr.clone().element(Expr::constant(&Type::I32, 0));
        self.emit(Statement::Assign(pointer, first.address(length)));
    }

    fn global_pointer(&self) -> Expr {
        self.roots[self.global_count - 1].expr.clone()
    }

    /// Lets an address escape for the time of a call.
    pub(super) fn call_with_escape(&mut self) {
        let old = self.declare_hidden(self.global_pointer());
        let address = self.address(&old.ty, usize::MAX);
        self.emit(Statement::Assign(self.global_pointer(), address));
        let call = self.nested(|this| {
            this.context.may_throw = false;
            this.assignment();
            this.call();
            this.assignment();
        });
        self.block.extend(call);
        self.emit(Statement::Assign(self.global_pointer(), old));
    }

    pub(super) fn return_value(&mut self) {
        let checksum = self.checksum.clone();
        let result = self.program.functions[self.function].result.clone();
        let is_entry = self.function + 1 == self.program.functions.len();
        let value = match &result {
            Some(ty @ Type::Pointer(..)) => Some(self.address(ty, 0)),
            Some(ty) if ty.as_integer().is_some() => {
                let value = self.value(ty, 2).binary(Operator::Xor, checksum.convert(ty));
                return self.emit(Statement::Return(Some(value)));
            }
            _ => result.map(|ty| self.value(&ty, 2)),
        };
        if is_entry || self.one_in(3) {
            self.emit(Statement::Observe(checksum));
        } else if let Some(place) = self.place(&|ty| ty.as_integer().is_some(), true, 0)
            && (value.is_none() || self.rng.bool())
        {
            let folded = checksum.convert(&place.ty);
            self.emit(Statement::Assign(place, folded));
        }
        self.emit(Statement::Return(value));
    }

    fn is_recursion(&self, callee: usize) -> bool {
        self.behaviours[callee].is_recursive && self.behaviours[self.function].is_recursive
    }

    fn may_call(&self, callee: usize) -> bool {
        let Behaviour { cost, may_throw, .. } = self.behaviours[callee];
        if self.is_recursion(callee) {
            return self.context.weight == 1 && self.recursive_calls < FAN_OUT;
        }
        callee < self.function
            && (self.context.may_throw || !may_throw)
            && self.cost + cost * self.context.weight <= 3 * self.budget
    }

    pub(super) fn call(&mut self) {
        let callees = 0..self.program.functions.len();
        let callees: Vec<usize> = callees.filter(|&callee| self.may_call(callee)).collect();
        if callees.is_empty() {
            return;
        }
        let first = self.pick(&callees);
        let functions = &self.program.functions;
        let twin = callees.into_iter().find(|&other| {
            other != first
                && self.param_types(other) == self.param_types(first)
                && functions[other].result == functions[first].result
                && self.behaviours[other].is_recursive == self.behaviours[first].is_recursive
        });
        let second = twin.filter(|_| self.rng.bool()).unwrap_or(first);
        let (result, arrays) = self.call_either(first, second, usize::MAX);
        for array in arrays {
            self.mix_all(array);
        }
        if let Some(result) = result {
            self.reveal(&result, true, None);
            if !self.one_in(4) {
                self.mix_leaf(result);
            }
        }
    }

    /// Returns what the function itself returns for a smaller depth, if it may call itself.
    fn tail_call(&mut self) -> bool {
        let function = &self.program.functions[self.function];
        let returns_pointer = matches!(function.result, Some(Type::Pointer(..)));
        let has_restrict = function.params.iter().any(|param| param.is_restrict);
        if !self.may_call(self.function) || returns_pointer && has_restrict {
            return false;
        }
        let age = if returns_pointer || self.rng.bool() { 0 } else { usize::MAX };
        let (mut result, _) = self.call_either(self.function, self.function, age);
        // An accumulator could turn this one into a loop too.
        if let Some(value) =
            result.take_if(|value| value.ty.as_integer().is_some() && self.one_in(3))
        {
            let term = self.checksum.clone().convert(&value.ty);
            let operator = self.pick(&[Operator::Add, Operator::Mul, Operator::Sub]);
            result = Some(value.binary(operator, term));
        }
        self.emit(Statement::Return(result));
        true
    }

    /// Calls one of two twins, with pointers to what has at most this age. Gives the result, and the
    /// arrays that were made for `restrict` parameters.
    fn call_either(
        &mut self,
        first: usize,
        second: usize,
        age: usize,
    ) -> (Option<Expr>, Vec<Expr>) {
        let mut arguments = Vec::new();
        let mut arrays = Vec::new();
        for (index, ty) in self.param_types(first).into_iter().enumerate() {
            let is_restrict =
                |callee: usize| self.program.functions[callee].params[index].is_restrict;
            let argument = match &ty {
                Type::Pointer(element, length) if is_restrict(first) || is_restrict(second) => {
                    let array = self.declare_array(element, *length);
                    arrays.push(array.clone());
                    array.element(Expr::constant(&Type::I32, 0)).address(*length)
                }
                Type::Pointer(..) => self.address(&ty, age),
                &Type::Struct(index) if !self.structs.contains(&ty) => {
                    let fields = self.program.structs[index].clone();
                    let members = vec![self.address(&fields[0], age), self.value(&fields[1], 1)];
                    Expr::new(ty, Kind::Compose(members))
                }
                _ if index > 0 || !self.behaviours[first].is_recursive => self.value(&ty, 1),
                _ if self.is_recursion(first) => self.depth_left().with_number(Operator::Sub, 1),
                _ => self.value(&ty, 0).with_number(Operator::And, DEEPEST),
            };
            arguments.push(argument);
        }
        if self.is_recursion(first) {
            self.recursive_calls += 1;
        } else {
            let cost = self.behaviours[first].cost.max(self.behaviours[second].cost);
            self.cost += cost * self.context.weight;
        }
        let callee = if first != second || self.one_in(12) {
            Callee::Chosen(self.condition(0), first, second)
        } else {
            Callee::Direct(first)
        };
        let result = self.program.functions[first].result.clone();
        let (result, value) = result.map(|ty| self.add_variable(ty)).unzip();
        self.emit(Statement::Call { result, callee, arguments });
        (value, arrays)
    }
}

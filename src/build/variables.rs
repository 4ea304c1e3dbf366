//! Variables, and the source locations and scopes that a debugger shows them in.
//!
//! A variable is a stack slot. Those whose address is not kept become SSA values when the function
//! is handed to the compiler, but not under `-g -O0`. Of the others, those whose address
//! does not escape share their memory where they can. Scopes matter only to a debugger.

use legato_mir::debug::{self, Location, RoutineInfo, ScopeInfo};
use legato_mir::{InputLocation, Position, Reg, Slot};

use super::{File, FunctionBuilder, Outcome, Owner, Type, Value};

/// A mutable local of any type. It lives in registers unless its address is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    owner: Owner,
    slot: Slot,
    ty: Type,
}

impl Variable {
    const NONE: Variable = Variable { owner: Owner::NOBODY, slot: Slot::FIRST, ty: Type::BOOL };
}

impl FunctionBuilder<'_> {
    /// A variable with arbitrary contents. A debugger sees it unless its name is empty.
    pub fn variable(&mut self, name: &str, ty: Type) -> Variable {
        self.attempt("variable", Variable::NONE, |f| f.add_variable(name, ty, None))
    }

    /// A variable that starts as argument `index`, and that a debugger shows as that parameter.
    pub fn parameter(&mut self, index: usize, name: &str) -> Variable {
        let argument = self.argument(index);
        let variable = self.attempt("parameter", Variable::NONE, |f| {
            f.add_variable(name, f.signature.params[index], Some(index as u32))
        });
        // Without a location, the copy counts as part of the prologue.
        let location = self.location.take();
        self.set(variable, argument);
        self.location = location;
        variable
    }

    /// What the variable holds now.
    pub fn get(&mut self, variable: Variable) -> Value {
        self.make("get", |f| {
            let address = f.place_of(variable)?;
            f.note_use(variable.slot, true);
            let value = f.read(variable.ty, address)?;
            f.read_separate_roots(value, variable.slot)
        })
    }

    /// Changes the variable.
    pub fn set(&mut self, variable: Variable, value: Value) {
        self.attempt("set", (), |f| {
            let address = f.place_of(variable)?;
            f.typed(value, variable.ty)?;
            f.note_use(variable.slot, false);
            f.write(address, value)?;
            f.write_separate_roots(value, variable.slot)
        });
    }

    /// The variable's address, which is good until the function returns.
    pub fn address_of(&mut self, variable: Variable) -> Value {
        self.make("address_of", |f| {
            let address = f.place_of(variable)?;
            if !f.separate_roots(variable.ty, variable.slot)?.is_empty() {
                return Err(
                    "a variable that holds both references and other data has no address".into()
                );
            }
            f.note_use(variable.slot, false);
            Ok(f.value(Type::PTR, address))
        })
    }

    /// Says where in the source the code that follows comes from. Both numbers count from one.
    ///
    /// The first location is the function's own, so give it before any parameter is named.
    pub fn set_location(&mut self, file: File, line: u32, column: u32) {
        self.attempt("set_location", (), |f| {
            let File(owner, file) = file;
            f.module.owner.check(owner, "file")?;
            let scope = match f.module.location {
                Some(location) => location.scope,
                None => f.describe_function(file, line),
            };
            f.move_to(Location { file, line, column, scope });
            Ok(())
        });
    }

    /// Opens a lexical scope: a debugger sees the variables made from here on only within it.
    pub fn enter_scope(&mut self) {
        self.outer_scopes.push(self.module.location.map(|location| location.scope));
        self.open_scope();
    }

    /// Closes the latest scope that is still open.
    pub fn leave_scope(&mut self) {
        self.attempt("leave_scope", (), |f| {
            let outer = f.outer_scopes.pop().ok_or("no scope is open")?;
            if let (Some(scope), Some(location)) = (outer, f.module.location) {
                f.move_to(Location { scope, ..location });
            }
            Ok(())
        });
    }

    /// Tells debuggers of the function, and gives its outermost scope.
    fn describe_function(&mut self, file: debug::File, line: u32) -> debug::Scope {
        let name = self.module.name(self.symbol).into();
        let entity = self.module.types.descriptions.function(name, (file, line), &self.signature);
        let info = RoutineInfo { file, line, entity };
        let routine = self.module.program.module.debug.routines.push(info);
        self.func.debug.scopes.push(ScopeInfo::Function(routine))
    }

    fn open_scope(&mut self) {
        if let Some(location) = self.module.location {
            let scope = self.func.debug.scopes.push(ScopeInfo::Block { parent: location.scope });
            self.move_to(Location { scope, ..location });
        }
    }

    fn move_to(&mut self, location: Location) {
        if self.module.location.replace(location) != Some(location) {
            let entry = InputLocation { position: Position::NONE, source: Some(location) };
            self.location = Some(self.func.locations.push(entry));
        }
    }

    fn add_variable(&mut self, name: &str, ty: Type, parameter: Option<u32>) -> Outcome<Variable> {
        let slot = self.variable_slot(ty)?;
        self.note_variable(slot, name);
        let is_described = self.module.location.is_some() && !name.is_empty();
        // A namesake hides the earlier variable only from here on.
        if is_described && !self.variable_names.insert(name.into()) && parameter.is_none() {
            self.open_scope();
        }
        if is_described && let Some(declared) = self.module.location {
            let info = debug::LocalInfo {
                name: name.into(),
                ty: self.module.types.descriptions.number(ty),
                file: declared.file,
                line: declared.line,
                parameter,
                is_artificial: false,
            };
            let local = self.module.program.module.debug.locals.push(info);
            let variable = self
                .func
                .debug
                .variables
                .push(debug::VariableInfo { local, scope: declared.scope });
            self.func.debug.set_home(variable, slot);
        }
        Ok(Variable { owner: self.owner, slot, ty })
    }

    fn place_of(&mut self, variable: Variable) -> Outcome<Reg> {
        self.owner.check(variable.owner, "variable")?;
        Ok(self.emit().frame_index(variable.slot))
    }
}

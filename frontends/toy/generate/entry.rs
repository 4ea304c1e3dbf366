//! The statements of a REPL's entry: their variables outlive them, and their last value is shown.

use std::collections::HashMap;

use legato::{Call, Data, Error, ModuleBuilder, Signature, Symbol, Type, Value};

use super::super::syntax::{Entry, Statement};
use super::super::types::{Shape, Ty};
use super::{Context, Generator, Storage};

/// No more scalars of a value are shown.
const MOST_SHOWN: u32 = 100;

/// The symbols that join an entry to the others.
pub struct Links {
    /// Each entry has its own.
    pub number: usize,
    /// By their names in the source. A function that has none is C's.
    pub functions: HashMap<String, String>,
    pub variables: HashMap<String, String>,
}

impl Links {
    pub fn entry_symbol(&self) -> String {
        format!("{}.run", self.number)
    }

    /// That of the variable which the entry's statement `index` declares.
    pub fn variable_symbol(&self, name: &str, index: usize) -> String {
        format!("{name}.{}.{index}", self.number)
    }
}

/// Defines the function that runs the entry's statements, and says whether they came to their end.
pub(super) fn define<'a>(
    context: &mut Context<'a>,
    module: &mut ModuleBuilder,
    entry: &'a Entry<'a>,
    links: &'a Links,
) -> Result<(), Error> {
    let statements = module.declare("toy.statements", &Signature::new(&[], None));
    module.make_local(statements);
    Generator::new(context, module.define(statements), false).entry(entry, links)?;

    let run = module.declare(&links.entry_symbol(), &Signature::new(&[], Some(Type::BOOL)));
    let mut f = module.define(run);
    let stopped = f.block();
    f.call_with(Call::direct(statements).unwinding_to(stopped), &[]);
    context.flush(&mut f);
    let yes = f.int(Type::BOOL, 1);
    f.ret(Some(yes));
    f.enter(stopped);
    let exception = f.landing_pad();
    f.catch(Type::PTR, exception, None);
    let no = f.int(Type::BOOL, 0);
    f.ret(Some(no));
    f.finish()
}

impl<'a> Generator<'a, '_> {
    fn entry(mut self, entry: &'a Entry<'a>, links: &'a Links) -> Result<(), Error> {
        for (name, symbol) in &links.variables {
            let symbol = self.f.module().declare_data(symbol);
            self.bind(name, Storage::Global(symbol));
        }
        for (index, (statement, span)) in entry.statements.iter().enumerate() {
            self.locate(*span);
            let Statement::Let { name, value, .. } = statement else {
                self.statement(statement, *span);
                continue;
            };
            let symbol = self.global(&links.variable_symbol(name.text, index), value.ty.get());
            let address = self.f.address(symbol);
            self.initialize(address, value);
            self.bind(name.text, Storage::Global(symbol));
        }
        if let Some(shown) = &entry.shown {
            self.locate(shown.span);
            if shown.ty.get() == Ty::NOTHING {
                self.evaluate(shown);
            } else {
                let place = self.place(shown);
                self.show_place(shown.ty.get(), place, &mut { MOST_SHOWN });
                self.text("\n");
            }
        }
        self.leave(None);
        self.f.finish()
    }

    fn global(&mut self, name: &str, ty: Ty) -> Symbol {
        let ty = self.lower(ty);
        let module = self.f.module();
        let symbol = module.declare_data(name);
        let size = module.size_of(ty);
        module.define_data(symbol, Data::zeros(size).mutable());
        symbol
    }

    fn show_place(&mut self, ty: Ty, place: super::places::Place, budget: &mut u32) {
        match self.context.checked.types.settled(ty) {
            Shape::Array(..) | Shape::Struct(_) => self.show(ty, place.address, budget),
            _ => {
                let value = self.read(place);
                self.show_value(ty, value, budget);
            }
        }
    }

    /// Prints what lies at `address` as a literal would spell it.
    fn show(&mut self, ty: Ty, address: Value, budget: &mut u32) {
        let checked = self.context.checked;
        let whole = self.lower(ty);
        match checked.types.settled(ty) {
            Shape::Array(element, length) => {
                self.show_list(["[", "]"], length as usize, budget, |this, index, budget| {
                    let address = this.f.field(whole, address, index);
                    this.show(element, address, budget);
                });
            }
            Shape::Struct(name) => {
                let fields = &checked.structs[name];
                let open = format!("{name} {{ ");
                self.show_list([&open, " }"], fields.len(), budget, |this, index, budget| {
                    let (name, field) = fields[index];
                    let address = this.f.field(whole, address, index);
                    this.text(&format!("{name}: "));
                    this.show(field, address, budget);
                });
            }
            _ => {
                let value = self.f.load(whole, address);
                self.show_value(ty, value, budget);
            }
        }
    }

    /// Prints a scalar or a vector.
    fn show_value(&mut self, ty: Ty, value: Value, budget: &mut u32) {
        match self.context.checked.types.settled(ty) {
            Shape::Vector(lane, lanes) => {
                self.show_list(["<", ">"], lanes as usize, budget, |this, index, budget| {
                    let index = this.f.int(Type::U32, index as i128);
                    let value = this.f.lane(value, index);
                    this.show_value(lane, value, budget);
                });
            }
            shape => self.print_values(&[(shape, value)], ""),
        }
    }

    fn show_list(
        &mut self,
        [open, close]: [&str; 2],
        length: usize,
        budget: &mut u32,
        mut show_item: impl FnMut(&mut Self, usize, &mut u32),
    ) {
        self.text(open);
        for index in 0..length {
            if index > 0 {
                self.text(", ");
            }
            let Some(left) = budget.checked_sub(1) else {
                self.text("...");
                break;
            };
            *budget = left;
            show_item(self, index, budget);
        }
        self.text(close);
    }

    /// Prints text that has no `%`.
    fn text(&mut self, text: &str) {
        self.print_values(&[], text);
    }
}

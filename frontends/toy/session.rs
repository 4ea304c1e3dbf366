//! A REPL's state. Each *entry* is a few items and statements, and becomes a module of one engine.
//!
//! What earlier entries have defined is kept as declarations in the language's own text, which each
//! entry is checked against. Nothing is freed, since a variable may point to any entry's strings.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use legato::{Emit, Engine, Module, Options, Target};

use super::check::{self, Checked};
use super::generate::{self, Links};
use super::lexer::tokens;
use super::syntax::{Entry, Function, Statement};
use super::types::Ty;
use super::{parser, render};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Namespace {
    Struct,
    Function,
    Variable,
}

#[derive(Clone)]
struct Declaration {
    /// Such as `extern fn f(p0: i32);` or `var x: u8 = 0;`.
    text: String,
    /// Its name in the engine, unless it is a struct or a function of C.
    symbol: Option<String>,
    /// The module that defines a function.
    module: Option<Rc<Module>>,
}

type Declarations = BTreeMap<(Namespace, String), Declaration>;

pub struct Session {
    engine: Engine,
    options: Options,
    declarations: Declarations,
    /// That of the latest entry.
    number: usize,
}

/// An entry whose items have been defined, and whose statements have yet to run.
pub struct Compiled {
    /// The function that runs them. It gives `false` if a check has stopped it.
    pub run: *const (),
    /// What has become of earlier definitions.
    pub notes: Vec<String>,
    variables: Declarations,
}

/// Whether `text` closes all of its brackets, so that no further line belongs to it.
pub fn is_complete(text: &str) -> bool {
    let Ok(tokens) = tokens(text) else { return true };
    let count = |marks: [&str; 3]| tokens.iter().filter(|it| marks.contains(&it.text)).count();
    count(["(", "[", "{"]) <= count([")", "]", "}"])
}

impl Session {
    pub fn new(options: Options) -> Result<Session, legato::Error> {
        let engine = Engine::new(&options)?.with_redefinition();
        Ok(Session { engine, options, declarations: Declarations::new(), number: 0 })
    }

    /// Compiles an entry, which errors call `path`. After an error, the session is as it was.
    pub fn compile(&mut self, path: &str, text: &str) -> Result<Compiled, String> {
        let text = text.trim_start_matches('\u{feff}');
        let rendered = |error: Box<super::Error>| render(path, text, &error);
        let own = parser::parse_entry(text).map_err(rendered)?;
        self.number += 1;
        let mut notes = Vec::new();
        let mut kept = self.declarations.clone();
        let structs = replace_structs(&mut kept, &own, text, &mut notes);
        let names: Vec<&str> = own.program.functions.iter().map(|it| it.name.text).collect();
        let replaced: Vec<_> = names.iter().map(|name| kept.remove(&function_key(name))).collect();

        let prelude: String = kept.values().map(|declaration| &*declaration.text).collect();
        let earlier =
            parser::parse_entry(&prelude).map_err(|it| render("prelude", &prelude, &it))?;
        let mut entry = own;
        entry.program.structs.extend(earlier.program.structs);
        entry.program.functions.extend(earlier.program.functions);
        let checked = check::check_entry(&entry, &earlier.statements).map_err(rendered)?;
        for (function, old) in entry.program.functions.iter().zip(replaced) {
            let declaration = self.declare_again(&checked, function, old, &mut notes);
            kept.insert(function_key(function.name.text), declaration);
        }

        let links = Links {
            number: self.number,
            functions: symbols(&kept, Namespace::Function),
            variables: symbols(&kept, Namespace::Variable),
        };
        let module = Target::host().and_then(|target| {
            let builder = self.engine.builder();
            generate::generate_entry(builder, &entry, &checked, &links, (path, text), target)
        });
        let module = Rc::new(module.map_err(|error| error.to_string())?);
        self.engine.redefine(&module).map_err(|error| error.to_string())?;

        for name in names {
            kept.get_mut(&function_key(name)).expect("it has been declared").module =
                Some(module.clone());
        }
        kept.extend(structs);
        self.declarations = kept;
        let run = self.engine.address(&links.entry_symbol()).expect("it has been defined");
        Ok(Compiled { run, notes, variables: declare_variables(&entry, &checked, &links) })
    }

    /// A function takes the place of the `old` one only if it has the same type.
    fn declare_again(
        &self,
        checked: &Checked,
        function: &Function,
        old: Option<Declaration>,
        notes: &mut Vec<String>,
    ) -> Declaration {
        let name = function.name.text;
        let text = declare_function(checked, name);
        let old = old.filter(|old| old.symbol.is_some());
        let symbol = match &old {
            _ if function.body.is_none() => None,
            Some(old) if old.text == text => old.symbol.clone(),
            _ => Some(format!("{}.{}", plain_name(name), self.number)),
        };
        if old.is_some_and(|old| old.symbol != symbol) {
            notes.push(format!(
                "`{name}` is declared anew, so its earlier callers keep the old one"
            ));
        }
        Declaration { text, symbol, module: None }
    }

    /// Lets later entries see the variables of one that has run to its end.
    pub fn keep_variables(&mut self, compiled: Compiled) {
        self.declarations.extend(compiled.variables);
    }

    /// The part of a function's module that is its own, as a listing or as MIR.
    pub fn show(&self, name: &str, emit: Emit) -> Result<String, String> {
        let declaration = self.declarations.get(&function_key(name));
        let (symbol, module) = declaration
            .and_then(|it| it.symbol.as_ref().zip(it.module.as_ref()))
            .ok_or_else(|| format!("error: no function `{name}` has been defined"))?;
        let mut options = self.options.clone();
        options.emit = emit;
        let output = module.compile(&options).map_err(|error| error.to_string())?;
        let text = String::from_utf8_lossy(&output.bytes);
        // Blank lines lie between the functions, and the first line of each has its name.
        let is_wanted = |part: &&str| {
            let heading = part.lines().next().unwrap_or_default();
            let mut words = heading.split(['@', '(', ':']);
            words.any(|word| word == symbol) && (heading.ends_with(':') || heading.ends_with('{'))
        };
        Ok(text.split("\n\n").find(is_wanted).unwrap_or(&text).trim_end().to_owned())
    }
}

/// `name` in characters that no listing has to quote.
fn plain_name(name: &str) -> String {
    name.escape_default().map(|c| if "\\{}".contains(c) { '$' } else { c }).collect()
}

fn function_key(name: &str) -> (Namespace, String) {
    (Namespace::Function, name.into())
}

/// The symbol of each name that has one.
fn symbols(declarations: &Declarations, namespace: Namespace) -> HashMap<String, String> {
    let named = declarations.iter().filter(|(key, _)| key.0 == namespace);
    named.filter_map(|((_, name), it)| Some((name.clone(), it.symbol.clone()?))).collect()
}

/// Gives the entry's structs, and removes their namesakes. What has named one of those is removed too,
/// if its fields have changed.
fn replace_structs(
    declarations: &mut Declarations,
    entry: &Entry,
    source: &str,
    notes: &mut Vec<String>,
) -> Declarations {
    let mut own = Declarations::new();
    let mut changed = Vec::new();
    let mut repeated = Declarations::new();
    for item in &entry.program.structs {
        let key = (Namespace::Struct, item.name.text.to_owned());
        // Spaces, comments and a last comma do not tell two definitions apart.
        let text = words(&source[item.span.start..item.span.end]).join(" ").replace(", }", "}");
        match declarations.remove(&key) {
            Some(old) if old.text == text => _ = repeated.insert(key.clone(), old),
            Some(_) => changed.push(key.1.clone()),
            None => {}
        }
        own.insert(key, Declaration { text, symbol: None, module: None });
    }
    while let Some(ty) = changed.pop() {
        let names_it = |_: &_, it: &mut Declaration| words(&it.text).contains(&&*ty);
        // The same text makes another struct, if one that it names has changed.
        changed.extend(repeated.extract_if(.., names_it).map(|((_, name), _)| name));
        for ((namespace, name), _) in declarations.extract_if(.., names_it) {
            let is_replaced = namespace == Namespace::Function
                && entry.program.functions.iter().any(|function| function.name.text == name);
            if !is_replaced {
                notes.push(format!("`{name}` is forgotten, since `{ty}` has changed"));
            }
            if namespace == Namespace::Struct {
                changed.push(name);
            }
        }
    }
    own
}

/// The tokens of text that has been parsed before.
fn words(text: &str) -> Vec<&str> {
    tokens(text).unwrap_or_default().iter().map(|token| token.text).collect()
}

fn declare_function(checked: &Checked, name: &str) -> String {
    let prototype = &checked.functions[name];
    let mut text = format!("extern fn {name}(");
    for (index, &ty) in prototype.params.iter().enumerate() {
        text += &format!("p{index}: {}, ", checked.types.settled_name(ty));
    }
    text += if prototype.is_variadic { "...)" } else { ")" };
    if prototype.result != Ty::NOTHING {
        text += &format!(" -> {}", checked.types.settled_name(prototype.result));
    }
    text + ";"
}

/// Only the name, the type and the keyword of each matter.
fn declare_variables(entry: &Entry, checked: &Checked, links: &Links) -> Declarations {
    let mut variables = Declarations::new();
    for (index, (statement, _)) in entry.statements.iter().enumerate() {
        if let Statement::Let { name, is_mutable, value, .. } = statement {
            let keyword = if *is_mutable { "var" } else { "let" };
            let ty = checked.types.settled_name(value.ty.get());
            let text = format!("{keyword} {}: {ty} = 0;", name.text);
            let symbol = Some(links.variable_symbol(name.text, index));
            let key = (Namespace::Variable, name.text.into());
            variables.insert(key, Declaration { text, symbol, module: None });
        }
    }
    variables
}

//! Random adds, redefinitions and removals on several threads, against a model.
//!
//! Each thread changes names of its own in one engine, so that it knows what must happen. Meanwhile
//! all threads redefine one common function, and panic through another.

use std::collections::BTreeMap;
use std::panic::{catch_unwind, resume_unwind};
use std::sync::RwLock;
use std::time::{Duration, Instant};

use fastrand::Rng;
use legato::{Engine, ErrorKind, Level, Options};
use legato_testing::suite::Suite;

use crate::{call, constant, function, ir, remove, successor};

const THREADS: u64 = 3;
const STEPS: usize = 400;
/// Under an emulator, a thread takes only as many steps as fit into this.
const TIME: Duration = Duration::from_secs(2);
const NAMES: usize = 8;

pub fn add_tests(suite: &mut Suite) {
    for level in [Level::O0, Level::O2] {
        suite.add(format!("model/{level:?}"), &[], move || run(level));
    }
}

/// A function gives its constant plus what its callees give. Those have lower numbers.
#[derive(Clone)]
struct Definition {
    constant: i32,
    callees: Vec<usize>,
}

type Definitions = BTreeMap<usize, Definition>;

struct Tester<'a> {
    engine: &'a Engine,
    /// Whoever calls the common function shares this lock, and whoever frees its old bodies owns it.
    calls: &'a RwLock<()>,
    thread: u64,
    random: Rng,
    model: Definitions,
}

extern "C-unwind" fn fail() -> i32 {
    resume_unwind(Box::new(7))
}

fn run(level: Level) {
    let mut options = Options::default();
    options.level = Some(level);
    let engine = &Engine::new(&options).unwrap().with_redefinition();
    engine.import("fail", fail as _);
    engine.add(&constant("common", 0)).unwrap();
    engine.add(&ir(&format!("declare i32 @fail()\n{}", successor("failing", "fail")))).unwrap();
    let calls = &RwLock::new(());
    std::thread::scope(|scope| {
        for thread in 0..THREADS {
            scope.spawn(move || {
                let random = Rng::with_seed(thread + THREADS * level as u64);
                let mut tester = Tester { engine, calls, thread, random, model: BTreeMap::new() };
                let start = Instant::now();
                for _ in (0..STEPS).take_while(|_| start.elapsed() < TIME) {
                    tester.step();
                    tester.check();
                }
            });
        }
    });
}

impl Tester<'_> {
    fn name(&self, number: usize) -> String {
        format!("f{}_{number}", self.thread)
    }

    fn step(&mut self) {
        match self.random.u32(..10) {
            0..3 => self.define(false),
            3..5 => self.define(true),
            5..8 => self.remove(),
            8 => self.redefine_common_functions(),
            _ => {
                let _no_calls = self.calls.write().unwrap();
                // SAFETY: the lock keeps out the only calls that can be in a superseded body.
                unsafe { self.engine.free_superseded() };
            }
        }
    }

    fn define(&mut self, may_replace: bool) {
        let mut new = Definitions::new();
        for _ in 0..self.random.usize(1..3) {
            let number = self.random.usize(..NAMES);
            let is_called = |callee: &usize| {
                self.random.u32(..if self.model.contains_key(callee) { 3 } else { 12 }) == 0
            };
            let callees = (0..number).filter(is_called).collect();
            new.insert(number, Definition { constant: self.random.i32(..), callees });
        }
        let module = ir(&self.text(&new));
        let result =
            if may_replace { self.engine.redefine(&module) } else { self.engine.add(&module) };

        let is_known = |number| self.model.contains_key(number) || new.contains_key(number);
        let expected = if !may_replace && new.keys().any(|number| self.model.contains_key(number)) {
            Err(ErrorKind::Misuse)
        } else if !new.values().flat_map(|it| &it.callees).all(is_known) {
            Err(ErrorKind::Unresolved)
        } else {
            self.model.extend(new);
            Ok(())
        };
        assert_eq!(result.map(drop).map_err(|error| error.kind()), expected);
    }

    /// Each function has a local helper that makes the calls, and a local variable with the constant.
    fn text(&self, new: &Definitions) -> String {
        let mut text = String::new();
        for number in (0..NAMES).filter(|number| !new.contains_key(number)) {
            text += &format!("declare i32 @{}()\n", self.name(number));
        }
        for (&number, Definition { constant, callees }) in new {
            text += &format!("@c{number} = internal global i32 {}\n", constant.wrapping_sub(1));
            text += &format!(
                "define internal i32 @h{number}() {{\n %s0 = load volatile i32, ptr @c{number}\n"
            );
            for (index, &callee) in callees.iter().enumerate() {
                text += &format!("%x{index} = call i32 @{}()\n", self.name(callee));
                text += &format!("%s{} = add i32 %s{index}, %x{index}\n", index + 1);
            }
            text += &format!("ret i32 %s{}\n}}\n", callees.len());
            text += &successor(&self.name(number), &format!("h{number}"));
        }
        text
    }

    fn remove(&mut self) {
        let numbers: Vec<usize> =
            (0..self.random.usize(1..3)).map(|_| self.random.usize(..NAMES)).collect();
        let names: Vec<String> = numbers.iter().map(|&number| self.name(number)).collect();
        let result = remove(self.engine, &names.iter().map(String::as_str).collect::<Vec<_>>());

        let mut rest = self.model.clone();
        rest.retain(|number, _| !numbers.contains(number));
        let are_defined = numbers.iter().all(|number| self.model.contains_key(number));
        let are_unused = rest.values().flat_map(|it| &it.callees).all(|it| rest.contains_key(it));
        assert_eq!(result.is_ok(), are_defined && are_unused, "{result:?}");
        if result.is_ok() {
            self.model = rest;
        }
    }

    fn redefine_common_functions(&mut self) {
        self.engine.redefine(&constant("common", 1000 * self.random.i32(0..1000))).unwrap();
        let failing = format!("declare i32 @fail()\n{}", successor("failing", "fail"));
        self.engine.redefine(&ir(&failing)).unwrap();
    }

    fn check(&self) {
        let mut values = [0; NAMES];
        for number in 0..NAMES {
            let name = self.name(number);
            let Some(Definition { constant, callees }) = self.model.get(&number) else {
                assert_eq!(self.engine.address(&name), None);
                continue;
            };
            values[number] =
                callees.iter().fold(*constant, |sum, &it| sum.wrapping_add(values[it]));
            assert_eq!(call(self.engine, &name), values[number]);
            let code = self.engine.loaded_function(&name).unwrap().range();
            assert_eq!(self.engine.function_at(code.end - 1).unwrap().name(), name);
        }
        let _calling = self.calls.read().unwrap();
        assert_eq!(call(self.engine, "common") % 1000, 0);
        let failing = function(self.engine, "failing");
        assert_eq!(catch_unwind(|| failing()).unwrap_err().downcast_ref(), Some(&7));
    }
}

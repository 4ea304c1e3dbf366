//! Each module in `tests/inline` goes through the inliner alone. Its golden file has the decision on
//! each call, and what is left of the module. One with a `main` must give the same status afterwards.

use std::fmt::Write;

use legato_mir::cfg::Analyses;
use legato_mir::interpret::Interpreter;
use legato_mir::machine::RegisterTypes;
use legato_mir::{Copier, Function, Packed, Program, Stage, Step, Verifier, text, verify_module};
use legato_optimizer::*;
use legato_testing::golden::{check, files};
use legato_testing::load;

const REGISTERS: RegisterTypes = RegisterTypes::with_vectors(128, 128);

fn compacted(func: &Function) -> Function {
    let mut compact = Function::default();
    Copier::default().compact(&mut func.clone(), &mut compact);
    compact
}

fn unpacked(packed: &Packed) -> Function {
    let mut func = Function::default();
    packed.unpack(&mut func);
    func
}

/// The decisions, and the program that they lead to.
fn inline(program: &Program) -> (String, Program) {
    let module = &program.module;
    let analyses = &mut Analyses::default();
    let references: Vec<_> = program.bodies.iter().map(|it| References::of(it, analyses)).collect();
    let graph = CallGraph::new(module, &references);
    let usage = Usage::new(module, &references, false);
    let globals = &Globals::with_usage(module, &usage);
    let pack = |func| Some(Box::new(Packed::new(&mut compacted(func))));
    let prepared: Vec<_> = program.bodies.iter().map(pack).collect();
    let callees = Callees::new(module, &graph, &usage, &prepared);

    let mut decisions = String::new();
    for &index in graph.order() {
        let symbol = module.functions[index].symbol;
        let mut observer = |func: &Function, step: Step| {
            let call = text::display_inst(module, func, step.replaced.unwrap());
            let caller = &module.symbols[symbol].name;
            _ = writeln!(decisions, "; @{caller}: {call}\n;   {}", step.reason);
        };
        let cx = &mut Context {
            symbol,
            globals,
            machine: Machine { registers: &REGISTERS, is_legal: &|_, _| true },
            analyses,
            mem2reg: &mut Mem2Reg::default(),
            steps: Steps(Some(&mut observer)),
        };
        let mut func = program.bodies[index].clone();
        let mut inliner = Inliner::default();
        inliner.run(&mut func, cx, &callees);
        Verifier::default().verify(module, &func, Stage::Generic).unwrap();
        Dce::default().run(&mut func);
        let effects = infer_effects(&func, cx);
        callees.publisher(index).publish(
            &mut compacted(&func),
            Packed::new,
            effects,
            inliner.depth(),
            analyses,
        );
    }

    let liveness = Liveness::new(module, &callees);
    let bodies = callees.into_bodies().enumerate();
    let needed = bodies.filter(|&(index, _)| liveness.is_needed(module, index));
    let bodies = needed.map(|(_, body)| unpacked(&body.unwrap())).collect();
    let module = liveness.prune(module).unwrap_or_else(|| module.clone());
    (decisions, Program { module, bodies })
}

#[test]
fn examples() {
    for (path, source) in files("tests/inline", "mir") {
        let program = load(&source).unwrap();
        let (decisions, result) = inline(&program);
        let printed = text::print(&result);
        check(&path, "out", &format!("{decisions}\n{printed}"));

        let result = load(&printed).unwrap();
        verify_module(&result.module).unwrap();
        if program.module.find("main").is_some() {
            let status = |program| Interpreter::new(program, 0).run_main(&["main"]).unwrap();
            assert_eq!(status(&program), status(&result), "{}", path.display());
        }
    }
}

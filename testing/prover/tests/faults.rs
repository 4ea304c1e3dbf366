//! The prover refutes wrong rules and wrong rewrites, and accepts their right twins.

use std::process::ExitCode;
use std::time::Duration;

use legato_abi::aarch64::LINUX;
use legato_legalizer::types::*;
use legato_legalizer::{Editor, Rules};
use legato_mir::Opcode::{self, *};
use legato_mir::{Inst, Mem, Type};
use legato_prover::{Machine, Prover, Rewrite, Scope, Session, python};
use legato_testing::suite::Suite;
use legato_testing::{Rng, load, single};

const TIME_LIMIT: Duration = Duration::from_secs(60);

/// A name, the rule that has the fault, and the instruction that it is given.
type Fault = (&'static str, fn(&mut Rules), Opcode, [Type; 2]);

const FAULTS: [Fault; 7] = [
    ("wrong_extension", |it| _ = it.of(&[Smin]).custom_for([I8], zero_extended), Smin, [I8; 2]),
    ("shift_off_by_one", |it| _ = it.of(&[Abs]).custom_for([I64], short_sign), Abs, [I64; 2]),
    ("dropped_carry", |it| _ = it.of(&[Add]).custom_for([I128], without_carry), Add, [I128; 2]),
    ("double_rounding", |it| _ = it.of(&[Fma]).widen_for([F16], 0, F32), Fma, [F16; 2]),
    (
        "lane_out_of_place",
        |it| _ = it.of(&[Abs]).custom_for([V4I32], swapped_lanes),
        Abs,
        [V4I32; 2],
    ),
    ("missing_guard", |it| _ = it.of(&[Cttz]).custom_for([I64], zero_unguarded), Cttz, [I64; 2]),
    ("reads_too_much", |it| _ = it.of(&[Load]).custom_for([I24], whole_word), Load, [I24; 2]),
];

const I24: Type = Type::int(24);

fn zero_extended(editor: &mut Editor, _: Inst) {
    let operands = editor.operands::<2>().map(|operand| editor.zext(operand, I32));
    let least = editor.op(Smin, &operands);
    let result = editor.low_bits(least, I8);
    editor.finish(&[result]);
}

fn short_sign(editor: &mut Editor, _: Inst) {
    let [value] = editor.operands();
    let sign = editor.shift(Ashr, value, 62);
    let flipped = editor.xor(value, sign);
    let result = editor.sub(flipped, sign);
    editor.finish(&[result]);
}

fn without_carry(editor: &mut Editor, _: Inst) {
    let [left, right] = editor.operands().map(|operand| editor.words(operand));
    let words = [0, 1].map(|index| editor.add(left[index], right[index]));
    let result = editor.join(I128, &words);
    editor.finish(&[result]);
}

fn swapped_lanes(editor: &mut Editor, _: Inst) {
    let [vector] = editor.operands();
    let lanes = editor.lanes(vector);
    let lanes = [0, 1, 3, 2].map(|index| editor.op(Abs, &[lanes[index]]));
    let result = editor.build_vector(&lanes);
    editor.finish(&[result]);
}

fn zero_unguarded(editor: &mut Editor, _: Inst) {
    let [value] = editor.operands();
    let reversed = editor.op(Bitreverse, &[value]);
    let result = editor.op(CtlzZeroUndef, &[reversed]);
    editor.finish(&[result]);
}

fn whole_word(editor: &mut Editor, _: Inst) {
    let [address] = editor.operands();
    let mem = Mem { ty: I32, ..editor.imm().mem() };
    let word = editor.load(address, mem);
    let result = editor.low_bits(word, I24);
    editor.finish(&[result]);
}

fn main() -> ExitCode {
    let python = python().display().to_string();
    let mut suite = Suite::default();
    for fault in FAULTS {
        suite.add(format!("rule/{}", fault.0), &[&python], move || refute(fault));
    }
    suite.add("rule/unexercised", &[&python], an_idle_rule_fails_the_run);
    let program = load(include_str!("rewrites.mir")).unwrap();
    let functions = program.module.functions.iter().zip(program.bodies);
    let mut original = None;
    for (definition, body) in functions {
        let name = program.module.symbols[definition.symbol].name.clone();
        if !name.contains('.') {
            original = Some(body);
            continue;
        }
        let rewrite = Rewrite::new(original.clone().unwrap(), body);
        suite.add(format!("rewrite/{name}"), &[&python], move || judge(&name, &rewrite));
    }
    suite.run()
}

/// What fails a run in which the rules that this file states see one instruction.
fn problems(rules: fn(&mut Rules), opcode: Opcode, types: [Type; 2]) -> Vec<String> {
    let machine = Machine::imaginary("faulty", Rules::new(LINUX.c.types, &LINUX, rules));
    let scope = Scope { patterns: Vec::new(), steps_per_rule: 1, time_limit: TIME_LIMIT };
    let session = Session::new(&[machine], scope);
    let mut kernel = single::general_kernel(&mut Rng::with_seed(0), opcode, types).unwrap();
    session.legalize(machine, &mut kernel.program.bodies[0]);
    let mut ledger = session.finish();
    ledger.0.retain(|(rule, _)| rule.place().starts_with(file!()));
    ledger.problems(false)
}

fn refute((_, rules, opcode, types): Fault) {
    let problems = problems(rules, opcode, types);
    let [report] = &problems[..] else { panic!("{problems:?}") };
    let place = format!("stated at {}:", file!());
    for part in ["is wrong", &place, "built at ", "func @before", opcode.name(), "func @after"] {
        assert!(report.contains(part), "no {part:?} in\n{report}");
    }
    assert!(report.contains("The interpreter confirms it for:\n%0 = "), "{report}");
}

fn an_idle_rule_fails_the_run() {
    let problems = problems(|it| _ = it.of(&[Abs]).lower_for([I64]), Add, [I8; 2]);
    let [report] = &problems[..] else { panic!("{problems:?}") };
    assert!(report.starts_with("no step exercises the rule `abs.lower_for`"), "{report}");
}

fn judge(name: &str, rewrite: &Rewrite) {
    match Prover::default().judge(rewrite, TIME_LIMIT) {
        Ok(verdict) => assert!(name.contains(".right") && verdict.gap().is_none(), "{verdict:?}"),
        Err(refutation) => assert!(name.contains(".wrong"), "{refutation}"),
    }
}

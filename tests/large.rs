//! Programs that are too large to keep as files: their distances exceed what AArch64's instructions
//! reach, or they are huge in one way. Each prints what Rust computes for it.
//!
//! Nothing here measures time. `scripts/check-growth` checks how the cost of compiling grows.

use std::process::{Command, ExitCode};

use legato_testing::suite::{MACHINES, Machine, Suite, output};

/// The body of `i64 @f(i64 %x, ptr %p)`, and its result for each `%x` of [`INPUTS`].
type Case = (String, [u64; INPUTS.len()]);

const INPUTS: [u64; 4] = [0, 1, 6, 19_999];
const COUNT: u64 = 20_000;

fn main() -> ExitCode {
    let cases = [
        ("far_branches", far_branches as fn() -> Case),
        ("far_slots", far_slots),
        ("one_block", one_block),
        ("one_switch", one_switch),
        ("chain_of_artifacts", chain_of_artifacts),
    ];
    let mut suite = Suite::default();
    for (name, case) in cases {
        for machine in MACHINES {
            let name = format!("{name}/{}", machine.name);
            suite.add(name, &machine.tools(), move || run(machine, case()));
        }
    }
    suite.run()
}

fn run(machine: Machine, (body, results): Case) {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("large.ll");
    let program = folder.path().join("large");
    std::fs::write(&source, module(&body)).unwrap();
    for level in ["-O0", "-O1", "-O2"] {
        let mut build = Command::new(env!("CARGO_BIN_EXE_legato"));
        build.args(["build", level, "--target", machine.triple, "--linker", machine.gcc]);
        output(build.arg(&source).arg("-o").arg(&program));
        let printed = output(&mut machine.command(&program));
        assert_eq!(printed, lines(results, |result| result.to_string()), "{level}");
    }
}

fn lines(numbers: impl IntoIterator<Item = u64>, line: impl Fn(u64) -> String) -> String {
    numbers.into_iter().map(|number| line(number) + "\n").collect()
}

fn module(body: &str) -> String {
    let calls = lines(INPUTS, |x| {
        format!(
            "%r{x} = call i64 @f(i64 {x}, ptr @place)
            call i32 (ptr, ...) @printf(ptr @format, i64 %r{x})"
        )
    });
    format!(
        "@format = constant [5 x i8] c\"%lu\\0A\\00\"
        @place = global i64 0
        declare i32 @printf(ptr, ...)
        define i64 @f(i64 %x, ptr %p) {{\nentry:\n{body}\n}}
        define i32 @main() {{\n{calls}ret i32 0\n}}"
    )
}

/// A bit test, a comparison, a table, a block's address and a float constant, in a loop, each with
/// over a mebibyte of code between it and what it names.
fn far_branches() -> Case {
    let filler = |salt: u64| {
        lines(0..60_000, |i| {
            format!("store volatile i64 {}, ptr %p", 0x0123_4567_89ab_cdef + 2 * i + salt)
        })
    };
    let body = format!(
        "br label %top
        top:
        %round = phi i64 [0, %entry], [%next, %latch]
        %bit = and i64 %x, 1
        %is_odd = icmp ne i64 %bit, 0
        br i1 %is_odd, label %first, label %table
        first:\n{}br label %table
        table:
        switch i64 %x, label %second [i64 0, label %latch i64 2, label %top2 i64 3, label %first2
            i64 4, label %latch i64 5, label %top2 i64 6, label %first2]
        first2:
        store volatile ptr blockaddress(@f, %latch), ptr %p
        %target = load volatile ptr, ptr %p
        indirectbr ptr %target, [label %latch]
        top2:
        br label %latch
        second:\n{}br label %latch
        latch:
        %way = phi i64 [10, %table], [10, %table], [20, %first2], [30, %top2], [40, %second]
        %next = add i64 %round, 1
        %again = icmp ult i64 %next, 3
        br i1 %again, label %top, label %done
        done:
        %float = uitofp i64 %way to double
        %scaled = fmul double %float, 1000.1
        %whole = fptoui double %scaled to i64
        %result = add i64 %whole, %next
        ret i64 %result",
        filler(0),
        filler(1)
    );
    (body, [10_004, 40_007, 20_005, 40_007])
}

/// Slots of several widths, with megabytes between them and the ends of the frame.
fn far_slots() -> Case {
    let types = ["i8", "i16", "i64", "i128"];
    let stores = lines(0..4, |i| {
        let ty = types[i as usize];
        let offset = 1_000_003 - 4099 * i;
        format!(
            "%slot{i} = alloca [1000100 x i8]
            %at{i} = getelementptr i8, ptr %slot{i}, i64 {offset}
            %new{i} = trunc i256 %wide to {ty}
            store volatile {ty} %new{i}, ptr %at{i}, align 1"
        )
    });
    let loads = lines(0..4, |i| {
        let ty = types[i as usize];
        let next = i + 1;
        format!(
            "%old{i} = load volatile {ty}, ptr %at{i}, align 1
            %term{i} = zext {ty} %old{i} to i256
            %sum{next} = add i256 %sum{i}, %term{i}"
        )
    });
    let body = format!(
        "%wide = zext i64 %x to i256\n%sum0 = add i256 0, 0\n{stores}{loads}
        %result = trunc i256 %sum4 to i64\nret i64 %result"
    );
    (body, INPUTS.map(|x| x % 256 + 3 * x))
}

fn one_block() -> Case {
    let steps =
        lines(0..COUNT, |i| format!("%m{i} = mul i64 %v{i}, 31\n%v{} = xor i64 %m{i}, {i}", i + 1));
    let model = |x| (0..COUNT).fold(x, |value: u64, i| value.wrapping_mul(31) ^ i);
    (format!("%v0 = freeze i64 %x\n{steps}ret i64 %v{COUNT}"), INPUTS.map(model))
}

fn one_switch() -> Case {
    let cases = lines(0..COUNT, |i| format!("i64 {}, label %c{i}", i * i));
    let blocks = lines(0..COUNT, |i| format!("c{i}:\nbr label %done"));
    let entries = lines(0..COUNT, |i| format!(", [{}, %c{i}]", 3 * i + 1));
    let body = format!(
        "%square = mul i64 %x, %x\nswitch i64 %square, label %done [\n{cases}]\n{blocks}done:
        %result = phi i64 [0, %entry]{entries}ret i64 %result"
    );
    (body, INPUTS.map(|x| 3 * x + 1))
}

fn chain_of_artifacts() -> Case {
    let steps = lines(0..COUNT, |i| {
        let wide = 65 + i % 200;
        let narrow = 63 - i % 50;
        let next = i + 1;
        format!(
            "%w{i} = sext i64 %v{i} to i{wide}\n%n{i} = trunc i{wide} %w{i} to i{narrow}
            %v{next} = zext i{narrow} %n{i} to i64"
        )
    });
    (format!("%v0 = freeze i64 %x\n{steps}ret i64 %v{COUNT}"), INPUTS.map(|x| x % (1 << 14)))
}

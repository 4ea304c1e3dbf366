//! Whether time and memory grow in proportion to the input, whatever its shape.

use std::fs;

use anyhow::{Result, ensure};
use legato_benches::Table;

use crate::tools::{Legato, cached, measure};

const SIZES: [usize; 2] = [5_000, 50_000];
/// Ten times the input may cost this many times as much.
const LIMIT: f64 = 15.0;
const ROUNDS: usize = 15;

type Shape = fn(usize) -> String;

const SHAPES: [(&str, Shape); 10] = [
    ("One block", one_block),
    ("A chain of casts", casts),
    ("Branches in a row", branches),
    ("Loops in a row", loops),
    ("Nested loops", nested_loops),
    ("A sparse switch into a phi", |count| switch(count, 1009)),
    ("A dense switch into a phi", |count| switch(count, 1)),
    ("Values live across calls and branches", live_values),
    ("Phis that rotate in a loop", rotation),
    ("Functions", functions),
];

pub fn run(legato: &Legato) -> Result<()> {
    let (inputs, object) = ([cached("small.ll")?, cached("large.ll")?], cached("scale.o")?);
    let columns = ["-O0 at 50,000", "Time", "Memory", "-O2 at 50,000", "Time", "Memory"];
    let (mut table, mut worst) = (Table::new("Growth from 5,000", columns), 0.0f64);
    for (name, shape) in SHAPES {
        inputs.iter().zip(SIZES).try_for_each(|(input, size)| fs::write(input, shape(size)))?;
        let mut cells = Vec::new();
        for level in ["-O0", "-O2"] {
            let mut commands = inputs.each_ref().map(|it| legato.command(level, 1, it, &object));
            let costs = measure(&mut commands, ROUNDS)?;
            let (small, large) = (costs[0], costs[1]);
            let time = large.cpu_seconds / small.cpu_seconds;
            let memory = large.peak_megabytes / small.peak_megabytes;
            worst = worst.max(time).max(memory);
            cells.push(format!("{:.0} ms", large.cpu_seconds * 1e3));
            cells.extend([time, memory].map(|growth| format!("× {growth:.1}")));
        }
        table.row(name, cells);
    }
    table.record("scale")?;
    ensure!(worst <= LIMIT, "ten times the input costs {worst:.1} times as much");
    Ok(())
}

/// The lines that `line` makes of each number below `count` and the one after it.
fn each(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|index| line(index, index + 1) + "\n").collect()
}

fn function(body: String) -> String {
    format!("declare i64 @g(i64)\ndefine i64 @f(i64 %v0, ptr %p) {{\nentry:\n{body}\n}}\n")
}

fn one_block(count: usize) -> String {
    let steps = each(count, |i, j| {
        format!(
            "%m{i} = mul i64 %v{i}, %v{}\nstore i64 %m{i}, ptr %p\n%v{j} = xor i64 %m{i}, {i}",
            i.saturating_sub(7)
        )
    });
    function(format!("{steps}ret i64 %v{count}"))
}

fn casts(count: usize) -> String {
    let steps = each(count, |i, j| {
        let (wide, narrow) = (65 + i % 100, 63 - i % 40);
        format!(
            "%w{i} = sext i64 %v{i} to i{wide}\n%n{i} = trunc i{wide} %w{i} to i{narrow}
            %v{j} = zext i{narrow} %n{i} to i64"
        )
    });
    function(format!("{steps}ret i64 %v{count}"))
}

fn branches(count: usize) -> String {
    let steps = each(count, |i, j| {
        format!(
            "b{i}:\n%v{j} = call i64 @g(i64 %v{i})\n%c{i} = icmp eq i64 %v{j}, {i}
            br i1 %c{i}, label %b{count}, label %n{i}\nn{i}:\nbr label %b{j}"
        )
    });
    function(format!("br label %b0\n{steps}b{count}:\nret i64 %v0"))
}

fn loops(count: usize) -> String {
    let steps = each(count, |i, j| {
        format!(
            "b{i}:\nbr label %l{i}\nl{i}:\n%i{i} = phi i64 [%v{i}, %b{i}], [%v{j}, %l{i}]
            %v{j} = mul i64 %i{i}, 81985529216486895\n%c{i} = icmp ult i64 %v{j}, %v0
            br i1 %c{i}, label %l{i}, label %b{j}"
        )
    });
    function(format!("br label %b0\n{steps}b{count}:\nret i64 %v{count}"))
}

fn nested_loops(count: usize) -> String {
    let headers =
        each(count, |i, j| format!("h{i}:\n%v{j} = load volatile i64, ptr %p\nbr label %h{j}"));
    let latches = each(count, |i, j| {
        format!("l{j}:\n%c{i} = icmp eq i64 %v{j}, %v0\nbr i1 %c{i}, label %h{i}, label %l{i}")
    });
    function(format!(
        "br label %h0\n{headers}h{count}:\nbr label %l{count}\n{latches}l0:\nret i64 %v1"
    ))
}

fn switch(count: usize, stride: usize) -> String {
    let cases = each(count, |i, _| format!("i64 {}, label %c{i}", i * stride));
    let bodies = each(count, |i, _| format!("c{i}:\n%r{i} = call i64 @g(i64 {i})\nbr label %done"));
    let entries = each(count, |i, _| format!(", [%r{i}, %c{i}]")).replace('\n', "");
    function(format!(
        "switch i64 %v0, label %done [\n{cases}]\n{bodies}done:
        %r = phi i64 [0, %entry]{entries}\nret i64 %r"
    ))
}

fn live_values(count: usize) -> String {
    let calls = each(count, |i, j| {
        format!(
            "b{i}:\n%x{i} = call i64 @g(i64 {i})\n%c{i} = icmp eq i64 %x{i}, 0
            br i1 %c{i}, label %fail, label %b{j}"
        )
    });
    let sum = each(count, |i, j| format!("%v{j} = add i64 %v{i}, %x{i}"));
    function(format!("br label %b0\n{calls}b{count}:\n{sum}ret i64 %v{count}\nfail:\nret i64 0"))
}

fn rotation(count: usize) -> String {
    let phis = each(count, |i, j| format!("%x{i} = phi i64 [{i}, %entry], [%x{}, %l]", j % count));
    function(format!(
        "br label %l\nl:\n{phis}%r = call i64 @g(i64 %x0)\n%c = icmp eq i64 %r, 0
        br i1 %c, label %l, label %done\ndone:\nret i64 %x1"
    ))
}

fn functions(count: usize) -> String {
    each(count, |i, j| {
        format!(
            "define i64 @f{i}(i64 %x) {{\n%r = call i64 @f{}(i64 %x)\n%s = add i64 %r, {i}
            ret i64 %s\n}}",
            j % count
        )
    })
}

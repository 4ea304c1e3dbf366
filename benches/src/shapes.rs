//! LLVM IR that is large in one way. Each shape's size is in proportion to its argument.

pub type Shape = fn(usize) -> String;

pub const SHAPES: [(&str, Shape); 15] = [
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
    ("One local in nested loops", local_in_nested_loops),
    ("A loop around a switch, a local in each case", |count| locals_in_cases(count, true)),
    ("The same, each live around the loop", |count| locals_in_cases(count, false)),
    ("Locals and as many early exits", |count| locals_and_exits(count, false)),
    ("The same, all read at the exit", |count| locals_and_exits(count, true)),
];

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
        let wide = 65 + i % 100;
        let narrow = 63 - i % 40;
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

/// `count` locals. Each is given a value in the entry.
fn locals(count: usize) -> String {
    each(count, |i, _| format!("%s{i} = alloca i64\nstore i64 {i}, ptr %s{i}"))
}

fn local_in_nested_loops(count: usize) -> String {
    let headers =
        each(count, |i, j| format!("h{i}:\nstore volatile i64 {i}, ptr %p\nbr label %h{j}"));
    let latches = each(count, |i, j| {
        format!(
            "l{j}:\n%x{i} = load volatile i64, ptr %p\n%c{i} = icmp eq i64 %x{i}, %v0
            br i1 %c{i}, label %h{i}, label %l{i}"
        )
    });
    function(format!(
        "{}br label %h0\n{headers}h{count}:\n%old = load i64, ptr %s0\n%new = mul i64 %old, %v0
        store i64 %new, ptr %s0\nbr label %l{count}\n{latches}l0:\n%r = load i64, ptr %s0\nret i64 %r",
        locals(1)
    ))
}

/// Each case may change its local. Unless it `starts_anew`, it reads what an earlier round left.
fn locals_in_cases(count: usize, starts_anew: bool) -> String {
    let cases = each(count, |i, _| format!("i64 {i}, label %c{i}"));
    let bodies = each(count, |i, _| {
        let start = if starts_anew { format!("store i64 %v0, ptr %s{i}") } else { String::new() };
        format!(
            "c{i}:\n{start}\n%x{i} = call i64 @g(i64 {i})\n%t{i} = icmp eq i64 %x{i}, 0
            br i1 %t{i}, label %use{i}, label %set{i}
            set{i}:\nstore i64 %x{i}, ptr %s{i}\nbr label %use{i}
            use{i}:\n%y{i} = load i64, ptr %s{i}\nstore i64 %y{i}, ptr %p\nbr label %top"
        )
    });
    function(format!(
        "{}br label %top\ntop:\n%k = call i64 @g(i64 %v0)
        switch i64 %k, label %done [\n{cases}]\n{bodies}done:\nret i64 %k",
        locals(count)
    ))
}

/// The locals are summed after the last test, or else where the early exits go too.
fn locals_and_exits(count: usize, sums_at_exit: bool) -> String {
    let steps = each(count, |i, j| {
        format!(
            "b{i}:\n%x{i} = call i64 @g(i64 {i})\nstore i64 %x{i}, ptr %s{i}
            %c{i} = icmp eq i64 %x{i}, 0\nbr i1 %c{i}, label %exit, label %b{j}"
        )
    });
    let terms =
        each(count, |i, j| format!("%y{i} = load i64, ptr %s{i}\n%v{j} = add i64 %v{i}, %y{i}"));
    let sum = format!("{terms}store i64 %v{count}, ptr %p\n");
    let (before_exit, at_exit) = if sums_at_exit { ("", &*sum) } else { (&*sum, "") };
    function(format!(
        "{}br label %b0\n{steps}b{count}:\n{before_exit}br label %exit\nexit:\n{at_exit}ret i64 0",
        locals(count)
    ))
}

//! LLVM IR that is large in one way. Each shape's size is in proportion to its argument.

pub type Shape = fn(usize) -> String;

pub const SHAPES: [(&str, Shape); 26] = [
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
    ("A chain of local functions", |count| call_chain(count, 1)),
    ("The same, each called twice", |count| call_chain(count, 2)),
    ("Calls of a small function", inlined_calls),
    ("Copies of structs", struct_copies),
    ("Stores under tests, and loads from far back", |count| accesses(count, false)),
    ("The same, in one slot", |count| accesses(count, true)),
    ("Tests that follow from the one before", |count| related_tests(count, true)),
    ("Tests of one value", |count| related_tests(count, false)),
    ("Loops over an array", array_loops),
    ("Loads and stores in one loop", wide_loop),
    ("Nested counted loops", counted_nest),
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

/// Each of the local functions is called `calls` times by the next, which inlining could make
/// quadratic or exponential.
fn call_chain(count: usize, calls: usize) -> String {
    let functions = each(count, |i, j| {
        let steps = each(calls, |k, l| format!("%x{l} = call i64 @f{i}(i64 %x{k}, ptr %p)"));
        format!(
            "define internal i64 @f{j}(i64 %x0, ptr %p) {{\n{steps}store volatile i64 %x1, ptr %p
            ret i64 %x{calls}\n}}"
        )
    });
    let caller = function(format!("%r = call i64 @f{count}(i64 %v0, ptr %p)\nret i64 %r"));
    format!("declare i64 @f0(i64, ptr)\n{functions}{caller}")
}

fn inlined_calls(count: usize) -> String {
    let callee = "define internal i64 @small(i64 %x, ptr %p) {
        entry:\n%s = alloca [2 x i64]\nstore i64 %x, ptr %s\n%c = icmp eq i64 %x, 7
        br i1 %c, label %rare, label %done\nrare:\nstore i64 %x, ptr %p\nret i64 1
        done:\n%y = load i64, ptr %s\n%z = mul i64 %y, %y\nret i64 %z\n}\n";
    let calls = each(count, |i, j| format!("%v{j} = call i64 @small(i64 %v{i}, ptr %p)"));
    function(format!("{calls}ret i64 %v{count}")) + callee
}

/// Each struct is a copy of the one before, with one half changed.
fn struct_copies(count: usize) -> String {
    let slots = each(count + 1, |i, _| format!("%s{i} = alloca [4 x i32]"));
    let steps = each(count, |i, j| {
        format!(
            "call void @llvm.memcpy.p0.p0.i64(ptr %s{j}, ptr %s{i}, i64 16, i1 false)
            %h{i} = getelementptr i32, ptr %s{j}, i64 {}\n%x{i} = load i32, ptr %h{i}
            %w{i} = zext i32 %x{i} to i64\n%v{j} = add i64 %v{i}, %w{i}\nstore i64 %v{j}, ptr %s{j}",
            i % 4
        )
    });
    function(format!(
        "{slots}call void @llvm.memcpy.p0.p0.i64(ptr %s0, ptr %p, i64 16, i1 false)
        {steps}ret i64 %v{count}"
    ))
}

/// Each step stores to an element of its own if a test holds, and loads one from far back.
fn accesses(count: usize, in_slot: bool) -> String {
    let (slot, base) = if in_slot {
        (format!("%s = alloca [{count} x i64]\n"), "%s")
    } else {
        (String::new(), "%p")
    };
    let steps = each(count, |i, j| {
        format!(
            "b{i}:\n%a{i} = getelementptr i64, ptr {base}, i64 {i}\n%c{i} = icmp ult i64 %v{i}, {j}
            br i1 %c{i}, label %t{i}, label %n{i}\nt{i}:\nstore i64 %v{i}, ptr %a{i}\nbr label %n{i}
            n{i}:\n%x{i} = load i64, ptr %a{}\n%v{j} = xor i64 %v{i}, %x{i}\nbr label %b{j}",
            i / 2
        )
    });
    function(format!("{slot}br label %b0\n{steps}b{count}:\nret i64 %v{count}"))
}

/// Each test is decided by the way that the one before it went, or else compares the same value.
fn related_tests(count: usize, by_flag: bool) -> String {
    let steps = each(count, |i, j| {
        let test = if by_flag { format!("eq i64 %v{i}, 1") } else { format!("slt i64 %v0, {i}") };
        format!(
            "b{i}:\n%c{i} = icmp {test}\nbr i1 %c{i}, label %t{i}, label %n{i}
            t{i}:\n%x{i} = call i64 @g(i64 {i})\nbr label %n{i}
            n{i}:\n%v{j} = phi i64 [%x{i}, %t{i}], [0, %b{i}]\nbr label %b{j}"
        )
    });
    function(format!("br label %b0\n{steps}b{count}:\nret i64 %v{count}"))
}

/// Loops that test at the top, to be rotated, vectorized or unrolled. They take more code than the
/// parts of other shapes, and so are fewer.
fn array_loops(count: usize) -> String {
    let count = count / 4;
    let steps = each(count, |i, j| {
        let limit = if i % 2 == 0 { "%v0" } else { "4" };
        format!(
            "b{i}:\nbr label %h{i}\nh{i}:\n%i{i} = phi i64 [0, %b{i}], [%n{i}, %l{i}]
            %v{j} = phi i64 [%v{i}, %b{i}], [%s{i}, %l{i}]\n%c{i} = icmp slt i64 %i{i}, {limit}
            br i1 %c{i}, label %l{i}, label %b{j}\nl{i}:\n%a{i} = getelementptr i64, ptr %p, i64 %i{i}
            %x{i} = load i64, ptr %a{i}\n%s{i} = add i64 %v{j}, %x{i}\n%y{i} = xor i64 %x{i}, {i}
            store i64 %y{i}, ptr %a{i}\n%n{i} = add i64 %i{i}, 1\nbr label %h{i}"
        )
    });
    function(format!("br label %b0\n{steps}b{count}:\nret i64 %v{count}"))
}

/// One loop that loads what does not change, and stores at as many distances from its counter.
fn wide_loop(count: usize) -> String {
    let steps = each(count, |i, _| {
        format!(
            "%f{i} = getelementptr i64, ptr @table, i64 {i}\n%x{i} = load i64, ptr %f{i}
            %k{i} = add i64 %i, {i}\n%a{i} = getelementptr i64, ptr %s, i64 %k{i}
            store i64 %x{i}, ptr %a{i}"
        )
    });
    let body = function(format!(
        "%s = call noalias ptr @malloc(i64 %v0)\nbr label %l\nl:\n%i = phi i64 [0, %entry], [%n, %l]
        {steps}%n = add i64 %i, 1\n%c = icmp slt i64 %n, %v0\nbr i1 %c, label %l, label %done
        done:\nstore ptr %s, ptr %p\nret i64 %n"
    ));
    format!("@table = external global [{count} x i64]\ndeclare ptr @malloc(i64)\n{body}")
}

/// Nested loops that count and test at the top, with a load and a store in the innermost.
fn counted_nest(count: usize) -> String {
    let headers = each(count, |i, j| {
        format!(
            "b{i}:\nbr label %h{i}\nh{i}:\n%i{i} = phi i64 [0, %b{i}], [%n{i}, %l{j}]
            %c{i} = icmp slt i64 %i{i}, %v0\nbr i1 %c{i}, label %b{j}, label %l{i}
            l{j}:\n%n{i} = add i64 %i{i}, 1\nbr label %h{i}"
        )
    });
    function(format!(
        "br label %b0\n{headers}b{count}:\n%x = load i64, ptr %p\n%y = add i64 %x, %i0
        store i64 %y, ptr %p\nbr label %l{count}\nl0:\nret i64 %i0"
    ))
}

//! Steps through random programs in gdb. Whatever optimized code shows at any instruction, in any frame,
//! must be what the variables hold at that line when llc compiles the same input at `-O0`.
//!
//! All values of a frame must stem from one and the same visit of the line, so one that lags an
//! iteration behind the others is wrong too.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::process::{Child, Command};

use legato_testing::differential::programs::{describe, generate};
use legato_testing::number_from_environment;
use legato_testing::suite::{CLANG, LLC, Machine, output};

use crate::{DWARFDUMP, LEGATO};

const OPT: &str = "opt-22";
const CROSS_GDB: &str = "gdb-multiarch";
/// A program that runs more lines is passed over.
const MAX_LINES: u32 = 1500;
/// So many are tried for each that is wanted.
const MAX_TRIES: usize = 5;
const MAX_INSTRUCTIONS: u32 = 20_000;
/// The least part of the values at `-O0` that must still be shown.
const MIN_SHOWN: f64 = 0.3;

/// What legato is given, and at which level. In `slots` each variable is in memory, as a front end with no
/// optimizer leaves it. In `values` LLVM has promoted the slots that it could, and left `#dbg_value`s.
const ROUTES: [(&str, &str); 3] = [("slots.ll", "-O2"), ("values.ll", "-O1"), ("values.ll", "-O2")];

pub fn tools(machine: Machine) -> Vec<&'static str> {
    let gdb = if machine.is_host() { "gdb" } else { CROSS_GDB };
    [machine.tools(), vec![CLANG, LLC, OPT, DWARFDUMP, "gdb", gdb, Machine::host().gcc]].concat()
}

/// Tries programs until enough of them have been short enough.
pub fn check_programs(machine: Machine) {
    let count = number_from_environment("LEGATO_FUNCTIONS").unwrap_or(1) as usize;
    let first_seed = legato_testing::seed() + if machine.is_host() { 0 } else { 1 << 20 };
    let seeds = (first_seed..).take(MAX_TRIES * count);
    let mut total = Tally::default();
    for tally in seeds.filter_map(|seed| check_program(machine, seed)).take(count) {
        total.shown += tally.shown;
        total.possible += tally.possible;
        total.faults.extend(tally.faults);
    }
    let Tally { shown, possible, faults } = total;
    println!("{shown} of {possible} values are shown");
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
    assert!(shown > 0 && shown as f64 >= MIN_SHOWN * possible as f64);
}

#[derive(Default)]
struct Tally {
    /// How many values have been compared, and how many `-O0` has at the same stops.
    shown: usize,
    possible: usize,
    faults: Vec<String>,
}

/// `None` if the program runs too long.
fn check_program(machine: Machine, seed: u64) -> Option<Tally> {
    let mut folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_owned();
    let run = |command: &mut Command| output(command.current_dir(&path));
    std::fs::write(path.join("program.cpp"), describe(&generate(seed, false))).unwrap();
    run(&mut translation(Machine::host()));
    run(Command::new(LLC).args([
        "-O0",
        "-filetype=obj",
        "-relocation-model=pic",
        "slots.ll",
        "-o",
        "program.o",
    ]));
    let reference = trace(Machine::host(), &path, "step", MAX_LINES)?;
    let visits = Visits::of(&reference.stops);

    if !machine.is_host() {
        run(&mut translation(machine));
    }
    run(Command::new(OPT).args(["-passes=mem2reg", "-S", "slots.ll", "-o", "values.ll"]));
    let mut tally = Tally::default();
    for (input, level) in ROUTES {
        run(Command::new(LEGATO).args(["compile", "-g", level, input, "-o", "program.o"]));
        let optimized = trace(machine, &path, "stepi", MAX_INSTRUCTIONS).expect("it ends");
        let rows = line_table(&path);
        // gdb takes code that belongs to no line for a part of the line before it.
        let has_line = |frame: &Frame| {
            rows.range(..=frame.address).next_back().is_some_and(|(_, &line)| line != 0)
        };
        let frames = optimized.stops.iter().flatten();
        for frame in frames.filter(|it| has_line(it) && reference.lines.contains(&it.place.1)) {
            let Some(possible) = visits.count_if_seen(frame) else {
                folder.disable_cleanup(true);
                let complaint = visits.complaint(frame);
                tally.faults.push(format!(
                    "seed {seed}, {input} {level} in {}: {complaint}",
                    path.display()
                ));
                return Some(tally);
            };
            tally.shown += frame.values.len();
            tally.possible += possible;
        }
    }
    Some(tally)
}

/// The line that starts at each address of `program`.
fn line_table(folder: &Path) -> BTreeMap<u64, u32> {
    let dump = output(Command::new(DWARFDUMP).arg("--debug-line").arg(folder.join("program")));
    let row = |row: &str| {
        let mut words =
            row.strip_prefix("0x").filter(|it| !it.contains("end_sequence"))?.split_whitespace();
        Some((u64::from_str_radix(words.next()?, 16).ok()?, words.next()?.parse().ok()?))
    };
    dump.lines().filter_map(row).collect()
}

/// The command that makes `slots.ll`. No variable is left without a value.
fn translation(machine: Machine) -> Command {
    let mut clang = Command::new(CLANG);
    clang.args(["-w", "-std=c++20", "-fwrapv", "-ffp-contract=off", "-fno-exceptions"]);
    clang.args(["-O2", "-Xclang", "-disable-llvm-passes", "-ftrivial-auto-var-init=zero"]);
    clang.args(["-g", "-gno-key-instructions", "-target", machine.triple]);
    clang.args(["-S", "-emit-llvm", "program.cpp", "-o", "slots.ll"]);
    clang
}

struct Frame {
    /// That of the instruction that it is in.
    address: u64,
    /// The function and the line.
    place: (String, u32),
    /// Each is `name=value`.
    values: Vec<String>,
}

struct Trace {
    /// Those that have code. One that has only a jump to the next may have none.
    lines: HashSet<u32>,
    stops: Vec<Vec<Frame>>,
}

/// Links `program.o`, and repeats gdb's command `step` on it. `None` if it runs too long.
fn trace(machine: Machine, folder: &Path, step: &str, max_steps: u32) -> Option<Trace> {
    let files = Path::new("tests/debugger").canonicalize().unwrap();
    let mut link = Command::new(CLANG);
    link.current_dir(folder).arg(files.join("driver.c"));
    output(link.args([
        "-g",
        "-target",
        machine.triple,
        "-no-pie",
        "-Wl,-z,now",
        "program.o",
        "-o",
        "program",
    ]));

    let mut gdb = Command::new(if machine.is_host() { "gdb" } else { CROSS_GDB });
    gdb.current_dir(folder).args([
        "-batch",
        "-nx",
        "-iex",
        "set debug-file-directory",
        "program",
        "-ex",
        "tbreak *case0",
    ]);
    gdb.args(["-ex", "set trust-readonly-sections on", "-ex", "set suppress-cli-notifications on"]);
    gdb.env_remove("DEBUGINFOD_URLS").env("TRACE_OUTPUT", "trace");
    gdb.env("TRACE_STEP", step).env("TRACE_STEPS", max_steps.to_string());
    let _emulator = if machine.is_host() {
        gdb.args(["-ex", "run"]);
        None
    } else {
        gdb.args(["-ex", "target remote socket", "-ex", "continue"]);
        Some(Emulator::start(machine, folder))
    };
    output(gdb.arg("-x").arg(files.join("trace.py")));

    let text = std::fs::read_to_string(folder.join("trace")).unwrap();
    let (lines, stops) = text.strip_suffix("end\n")?.split_once('\n').unwrap();
    let lines = lines.split(' ').map(|line| line.parse().unwrap()).filter(|&line| line != 0);
    let stops = stops.split_terminator("\n\n").map(|stop| stop.lines().map(parse_frame).collect());
    Some(Trace { lines: lines.collect(), stops: stops.collect() })
}

fn parse_frame(line: &str) -> Frame {
    let mut words = line.split(' ').map(String::from);
    let [address, function, line] = std::array::from_fn(|_| words.next().unwrap());
    Frame {
        address: address.parse().unwrap(),
        place: (function, line.parse().unwrap()),
        values: words.collect(),
    }
}

/// QEMU with `program`, waiting for gdb at `socket`.
struct Emulator(Child);

impl Emulator {
    fn start(machine: Machine, folder: &Path) -> Emulator {
        let mut command = machine.command("program");
        let mut emulator =
            Emulator(command.current_dir(folder).env("QEMU_GDB", "socket").spawn().unwrap());
        while !folder.join("socket").exists() {
            assert!(emulator.0.try_wait().unwrap().is_none(), "QEMU has ended");
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        emulator
    }
}

impl Drop for Emulator {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// For each line, the values that its frame has had during each visit, up to the start of the next line.
struct Visits(HashMap<(String, u32), Vec<HashSet<String>>>);

impl Visits {
    fn of(stops: &[Vec<Frame>]) -> Visits {
        let mut visits: HashMap<_, Vec<HashSet<String>>> = HashMap::new();
        // The visit that each frame is in.
        let mut open: Vec<(&(String, u32), usize)> = Vec::new();
        for stop in stops {
            open.truncate(stop.len());
            for (depth, frame) in stop.iter().enumerate() {
                if let Some(&(place, index)) = open.get(depth) {
                    visits.get_mut(place).unwrap()[index].extend(frame.values.iter().cloned());
                    if *place == frame.place {
                        continue;
                    }
                    open.truncate(depth);
                }
                let of_line = visits.entry(frame.place.clone()).or_default();
                open.push((&frame.place, of_line.len()));
                of_line.push(frame.values.iter().cloned().collect());
            }
        }
        Visits(visits)
    }

    /// How many numbers the variables have in a visit that agrees with `frame`.
    fn count_if_seen(&self, frame: &Frame) -> Option<usize> {
        if frame.values.is_empty() && !self.0.contains_key(&frame.place) {
            return Some(0);
        }
        let mut visits = self.0.get(&frame.place)?.iter();
        let visit = visits.find(|visit| frame.values.iter().all(|value| visit.contains(value)))?;
        let names: HashSet<_> = visit.iter().filter_map(|value| value.split('=').next()).collect();
        Some(names.len())
    }

    fn complaint(&self, frame: &Frame) -> String {
        let Frame { address, place: (function, line), values } = frame;
        let unseen = |visit: &HashSet<String>| {
            Vec::from_iter(values.iter().filter(|&it| !visit.contains(it)))
        };
        match self
            .0
            .get(&frame.place)
            .and_then(|visits| visits.iter().map(unseen).min_by_key(Vec::len))
        {
            Some(wrong) => {
                format!("at {address:#x}, line {line} of {function} wrongly shows {wrong:?}")
            }
            None => format!("at {address:#x}, line {line} of {function} is shown, but never runs"),
        }
    }
}

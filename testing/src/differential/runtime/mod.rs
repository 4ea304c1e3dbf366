//! The C and the assembly that a batch is linked with. `runtime.h` describes them.

use std::process::Command;

use super::cache::cached;
use super::{BATCH_SIZE, Batch, Lines, Outcome};
use crate::suite::Machine;

const HEADER: &str = include_str!("runtime.h");
const MAIN: &str = include_str!("main.c");

/// The compiled runtime of one generator on one machine.
pub struct Runtime {
    pub machine: Machine,
    driver: &'static str,
    linker: &'static str,
    files: Batch,
}

impl Runtime {
    /// `driver` is the generator's own C, which defines `run_case` and `answer_call`.
    pub(super) fn new(machine: Machine, driver: &'static str) -> Runtime {
        let assembly = match machine.name {
            "x86_64" => include_str!("x86_64.s"),
            "aarch64" => include_str!("aarch64.s"),
            _ => include_str!("riscv64.s"),
        };
        let files = Batch::new(&[]);
        files.write("runtime.h", HEADER);
        files.write("main.c", MAIN);
        files.write("driver.c", driver);
        files.write("hostile.s", format!("{assembly}{}", symbols()));
        let flags = ["-O2", "-Wall", "-Werror", "-funwind-tables", "-r"];
        files
            .compile(machine.gcc, &[&flags[..], &["main.c", "driver.c", "hostile.s"]].concat())
            .unwrap();
        Runtime { machine, driver, linker: machine.gcc, files }
    }

    /// The same for batches in C++.
    pub(super) fn for_cpp(self) -> Runtime {
        Runtime { linker: self.machine.gxx, ..self }
    }

    /// Links an object of the batch, and runs it.
    pub fn run(&self, batch: &Batch, object: &str) -> Outcome<Lines> {
        let mut linker = Command::new(self.linker);
        linker.arg(object).arg(self.files.path("peer.o")).args(self.machine.link_flags());
        batch.execute(linker.args(["-lm", "-Wl,--fatal-warnings", "-o", "program"]))?;
        let printed = batch.execute(&mut self.machine.command(batch.path("program")))?;
        let lines: Lines = printed.lines().map(String::from).collect();
        if lines.len() != batch.seeds.len() {
            return Err(format!("{} functions printed {} lines", batch.seeds.len(), lines.len()));
        }
        Ok(lines)
    }

    /// Runs what a peer makes of `source`, which its arguments name, or recalls what that printed.
    pub(super) fn run_peer_cached(
        &self,
        batch: &Batch,
        tool: &str,
        arguments: &[&str],
        source: &str,
    ) -> Outcome<Lines> {
        let printed = cached(&[tool, &arguments.join(" "), source, self.driver], || {
            Ok(self.run_peer(batch, tool, arguments)?.join("\n"))
        })?;
        Ok(printed.lines().map(String::from).collect())
    }

    /// Runs what a peer makes of the file that its arguments name.
    pub(super) fn run_peer(&self, batch: &Batch, tool: &str, arguments: &[&str]) -> Outcome<Lines> {
        self.run(batch, batch.compile(tool, arguments)?)
    }
}

/// The table `cases`, which ends at the first `caseN` that is not defined, and a name `calleeN`
/// of the hostile callee for each case to declare with a signature of its own.
fn symbols() -> String {
    let mut text = String::from(".data\n.balign 8\n.globl cases\ncases:\n");
    for index in 0..BATCH_SIZE {
        text += &format!(".weak case{index}\n.quad case{index}\n");
        text += &format!(".globl callee{index}\n.set callee{index}, hostile_callee\n");
    }
    text + ".quad 0\n.section .note.GNU-stack, \"\", %progbits\n"
}

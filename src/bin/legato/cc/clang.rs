//! clang's driver.

use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

use super::actions::{WRITE_BITCODE, WRITE_TEXT, write_ir};
use crate::job::Job;
use crate::{Failure, Result};

/// Those that are looked for by name, if there is no plain `clang`.
const VERSIONS: RangeInclusive<u32> = 15..=22;
/// If this variable is set, the driver prints each job that it runs.
const PRINTS_JOBS: &str = "CC_PRINT_OPTIONS";
/// This puts clang's heap in huge pages. For a small file, that saves about as much time as the start
/// of legato takes.
const HEAP_SETTINGS: (&str, &str) =
    ("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=16777216");
/// The lines that come before such a job.
const JOB_HEADINGS: [&str; 2] = ["[Logging clang options]", " (in-process)"];
/// The starts of the lines with which the driver introduces itself.
const BANNER: [&str; 6] = [
    "Target:",
    "Thread model:",
    "InstalledDir:",
    "Build config:",
    "Configuration file:",
    " (in-process)",
];

pub struct Clang(PathBuf);

/// What the driver would do.
pub struct Plan {
    pub jobs: Vec<Job>,
    pub has_failed: bool,
    /// All that it has printed but the jobs.
    remarks: String,
}

impl Clang {
    pub fn find() -> Result<Clang> {
        if let Some(chosen) = env::var_os("LEGATO_CLANG") {
            return Ok(Clang(chosen.into()));
        }
        let mut names = vec!["clang".to_owned()];
        names.extend(VERSIONS.rev().map(|version| format!("clang-{version}")));
        let advice =
            "not found: install it (on Debian, `apt install clang`), or name it in LEGATO_CLANG";
        let found = names.iter().find_map(|name| which::which(name).ok());
        found.map(Clang).ok_or_else(|| Failure::new("clang", advice))
    }

    pub fn job(&self, arguments: Vec<OsString>) -> Job {
        Job { program: self.0.clone().into(), arguments }
    }

    /// The jobs for these arguments. Their temporary files lie in `folder`.
    pub fn plan(&self, arguments: &[OsString], folder: &Path) -> Result<Plan> {
        let query = self.job([&["-###".into()], arguments].concat());
        let output = query.run_with(|command| {
            command.env("TMPDIR", folder).stdin(Stdio::null());
            command.stdout(Stdio::null()).stderr(Stdio::piped());
        })?;
        let (jobs, remarks) = parse_jobs(&output.stderr);
        // Before version 17, an error does not show in the status.
        let has_failed = !output.status.success() || remarks.contains(": error: ");
        Ok(Plan { jobs, has_failed, remarks })
    }

    /// Whether [`Clang::compile_to_ir`] takes no log away from the user.
    pub fn can_tell_job(&self) -> bool {
        env::var_os(PRINTS_JOBS).is_none()
    }

    /// Runs a plain compilation, but has it write IR into the object's file. It gives the job that
    /// would have made the object, unless the driver has done anything else.
    ///
    /// The driver thus derives the names of all other outputs from the true name of the object.
    pub fn compile_to_ir(&self, arguments: &[OsString]) -> Result<(ExitStatus, Option<Job>)> {
        // The driver cannot see that its messages end up on a terminal.
        let has_colors = io::stderr().is_terminal()
            && env::var_os("TERM").is_some_and(|name| name != "dumb")
            && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let output = write_ir(arguments, |action, messages| {
            let mut own = vec!["-Xclang".into(), action.into()];
            own.extend(has_colors.then(|| "-fcolor-diagnostics".into()));
            self.job([&own, arguments].concat()).run_with(|command| {
                command.env(PRINTS_JOBS, "1").env("CC_PRINT_OPTIONS_FILE", "-");
                command.stdout(Stdio::piped()).stderr(messages());
                let (variable, settings) = HEAP_SETTINGS;
                if env::var_os(variable).is_none() {
                    command.env(variable, settings);
                }
            })
        })?;
        let (mut jobs, printed) = parse_jobs(&output.stdout);
        // The rest is the compilation's own output, such as dependencies.
        for line in printed.lines().filter(|line| !JOB_HEADINGS.contains(line)) {
            writeln!(io::stdout(), "{line}")
                .map_err(|error| Failure::new("standard output", error))?;
        }
        for job in &mut jobs {
            job.arguments.retain(|argument| argument != WRITE_BITCODE && argument != WRITE_TEXT);
        }
        let job = jobs.pop().filter(|job| jobs.is_empty() && job.has("-emit-obj"));
        Ok((output.status, job))
    }
}

impl Plan {
    /// The lines that the driver would have printed by itself.
    pub fn remarks(&self, is_verbose: bool) -> impl Iterator<Item = &str> {
        let is_banner = |line: &str| {
            line.contains("clang version") || BANNER.iter().any(|start| line.starts_with(start))
        };
        self.remarks.lines().filter(move |line| is_verbose || !is_banner(line))
    }
}

/// The commands in what the driver has printed, and its other lines.
fn parse_jobs(text: &[u8]) -> (Vec<Job>, String) {
    let mut jobs = Vec::new();
    let mut remarks = String::new();
    let mut pending = Vec::new();
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        if pending.is_empty() && !line.starts_with(b" \"") {
            remarks += &String::from_utf8_lossy(line);
            continue;
        }
        // An argument may hold a newline, which leaves its quote open.
        pending.extend(line);
        if let Some(words) = shlex::bytes::split(&pending) {
            let mut words = words.into_iter().map(OsString::from_vec);
            let program = words.next().expect("the line starts with a word");
            jobs.push(Job { program, arguments: words.collect() });
            pending.clear();
        }
    }
    (jobs, remarks)
}

//! Builds and runs C and C++ programs: clang writes the IR, legato compiles it, and gcc links.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::suite::{CLANG, Machine, output};

/// One build of a program for a machine at a level of optimization, in a folder of its own.
pub struct Build {
    legato: &'static str,
    pub machine: Machine,
    pub level: &'static str,
    pub folder: TempDir,
}

impl Build {
    /// `legato` is the path of the command.
    pub fn new(legato: &'static str, machine: Machine, level: &'static str) -> Build {
        Build { legato, machine, level, folder: tempfile::tempdir().unwrap() }
    }

    /// Has clang write the LLVM IR of `source`, and gives its path. That is optimized only for `-O1`.
    pub fn ir(&self, source: impl AsRef<Path>, flags: &[&str]) -> PathBuf {
        let source = source.as_ref();
        let ir = self.folder.path().join(source.file_name().unwrap()).with_extension("ll");
        let mut clang = Command::new(CLANG);
        clang.args(["-S", "-emit-llvm", "-w", "-target", self.machine.triple]);
        clang.args(match self.level {
            "-O0" => &["-O0"][..],
            "-O1" => &["-O2"],
            _ => &["-O2", "-Xclang", "-disable-llvm-passes"],
        });
        output(clang.args(flags).arg(source).arg("-o").arg(&ir));
        ir
    }

    /// Compiles `source` with clang and legato, and gives the object's path. Any warning of legato's
    /// is a failure.
    pub fn object(
        &self,
        source: impl AsRef<Path>,
        clang_flags: &[&str],
        flags: &[&str],
    ) -> PathBuf {
        let ir = self.ir(source, clang_flags);
        let object = ir.with_extension("o");
        let mut legato = Command::new(self.legato);
        legato.args(["compile", "--verify", self.level]).args(flags);
        let result = legato.arg(&ir).arg("-o").arg(&object).output().unwrap();
        assert_eq!(String::from_utf8(result.stderr).unwrap(), "");
        assert!(result.status.success(), "{}", result.status);
        object
    }

    /// Links `inputs` into the file `name`, and gives its path. Any warning of the linker's is a
    /// failure.
    pub fn link(&self, name: &str, inputs: &[PathBuf], flags: &[&str]) -> PathBuf {
        let linked = self.folder.path().join(name);
        let mut gxx = Command::new(self.machine.gxx);
        gxx.args(inputs).args(flags).args(["-pthread", "-latomic", "-Wl,--fatal-warnings", "-B"]);
        output(gxx.arg(self.folder.path()).arg("-o").arg(&linked));
        linked
    }

    /// Links a program, and gives what it prints.
    pub fn run(&self, inputs: &[PathBuf], flags: &[&str]) -> String {
        output(&mut self.machine.command(self.link("program", inputs, flags)))
    }
}

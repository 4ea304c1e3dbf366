//! Real programs as LLVM IR: a driver of ours, and the C library that a crate bundles.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use legato_benches::in_project;

use crate::tools::{cached, llvm, output};

/// How clang makes the IR.
#[derive(Clone, Copy, PartialEq)]
pub enum Front {
    O0,
    O2,
    /// With the hints of `-O2` but with no pass run, as from a front end that has no optimizer.
    Unoptimized,
    /// Those two with debug information.
    DebugO2,
    DebugUnoptimized,
}

impl Front {
    /// How the names of its modules and tables end.
    pub fn suffix(self) -> &'static str {
        match self {
            Front::O0 => "-O0",
            Front::O2 => "-O2",
            Front::Unoptimized => "-unoptimized",
            Front::DebugO2 => "-O2-g",
            Front::DebugUnoptimized => "-unoptimized-g",
        }
    }

    pub fn title(self) -> String {
        match self {
            Front::Unoptimized => "Unoptimized IR".into(),
            _ => format!("IR from clang {}", self.suffix()),
        }
    }

    fn flags(self) -> &'static [&'static str] {
        match self {
            Front::O0 => &["-O0"],
            Front::O2 => &["-O2"],
            Front::Unoptimized => &["-O2", "-Xclang", "-disable-llvm-passes"],
            Front::DebugO2 => &["-O2", "-g"],
            Front::DebugUnoptimized => &["-O2", "-g", "-Xclang", "-disable-llvm-passes"],
        }
    }
}

/// How a file holds the IR.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Text,
    Bitcode,
}

pub struct Program {
    pub name: &'static str,
    package: &'static str,
    /// The folders whose C files are compiled. The first one also has the public header.
    folders: &'static [&'static str],
    /// How the names of C files start that are not part of the library.
    left_out: &'static [&'static str],
    definitions: &'static [&'static str],
}

pub const SQLITE: Program = Program {
    name: "sqlite",
    package: "libsqlite3-sys",
    folders: &["sqlite3"],
    left_out: &["wasm"],
    definitions: &["SQLITE_THREADSAFE=0", "SQLITE_OMIT_LOAD_EXTENSION"],
};

pub const ALL: [Program; 5] = [
    SQLITE,
    Program {
        name: "lua",
        package: "lua-src",
        folders: &["lua-5.4.9"],
        left_out: &[],
        definitions: &[],
    },
    Program {
        name: "zstd",
        package: "zstd-sys",
        folders: &["zstd/lib", "zstd/lib/common", "zstd/lib/compress", "zstd/lib/decompress"],
        left_out: &[],
        definitions: &["ZSTD_DISABLE_ASM", "DYNAMIC_BMI2=0", "ZSTD_NO_INTRINSICS", "XXH_NO_XXH3"],
    },
    Program {
        name: "bzip2",
        package: "bzip2-sys",
        folders: &["bzip2-1.0.8"],
        left_out: &["bzip2", "dlltest", "mk251", "spewG", "unzcrash"],
        definitions: &[],
    },
    Program {
        name: "zlib",
        package: "libz-sys",
        folders: &["src/zlib"],
        left_out: &["gz"],
        definitions: &[],
    },
];

/// Makes the IR of each program from each front, and prints the paths. The prover reads those files.
pub fn list_modules() -> Result<()> {
    for program in &ALL {
        for front in [Front::O0, Front::O2, Front::Unoptimized] {
            println!("{}", program.module(front)?.display());
        }
    }
    Ok(())
}

impl Program {
    /// The whole program as one module, which clang makes the first time.
    pub fn module(&self, front: Front) -> Result<PathBuf> {
        let module = cached(&format!("{}{}.ll", self.name, front.suffix()))?;
        if module.exists() {
            return Ok(module);
        }
        eprintln!("making {}", module.display());
        let root = self.root()?;
        let mut link = llvm("llvm-link");
        for (index, unit) in self.units(&root)?.iter().enumerate() {
            let part = cached(&format!("part{index}.bc"))?;
            let mut clang = llvm("clang");
            clang.args(front.flags()).args(["-c", "-emit-llvm", "-fPIE", "-w"]);
            clang.args(self.definitions.iter().map(|definition| format!("-D{definition}")));
            output(clang.arg("-I").arg(root.join(self.folders[0])).arg(unit).arg("-o").arg(&part))?;
            link.arg(part);
        }
        output(link.arg("-S").arg("-o").arg(&module))?;
        Ok(module)
    }

    /// The same in either form.
    pub fn module_as(&self, front: Front, form: Form) -> Result<PathBuf> {
        let text = self.module(front)?;
        if form == Form::Text {
            return Ok(text);
        }
        let bitcode = text.with_extension("bc");
        if !bitcode.exists() {
            output(llvm("llvm-as").arg(&text).arg("-o").arg(&bitcode))?;
        }
        Ok(bitcode)
    }

    fn units(&self, root: &Path) -> Result<Vec<PathBuf>> {
        let mut units = Vec::new();
        for folder in self.folders {
            for entry in fs::read_dir(root.join(folder))? {
                let name = entry?.file_name().to_string_lossy().into_owned();
                if name.ends_with(".c") && !self.left_out.iter().any(|at| name.starts_with(at)) {
                    units.push(root.join(folder).join(name));
                }
            }
        }
        units.sort();
        units.push(in_project(&format!("benches/drivers/{}.c", self.name)));
        Ok(units)
    }

    /// Has cargo fetch the crate, and gives its folder.
    fn root(&self) -> Result<PathBuf> {
        let mut cargo = Command::new("cargo");
        cargo.args(["metadata", "--format-version=1"]).current_dir(in_project("benches/sources"));
        let metadata: serde_json::Value = serde_json::from_str(&output(&mut cargo)?.0)?;
        let packages = metadata["packages"].as_array().into_iter().flatten();
        packages
            .filter(|package| package["name"] == self.package)
            .find_map(|package| {
                Some(Path::new(package["manifest_path"].as_str()?).parent()?.into())
            })
            .with_context(|| format!("cargo did not fetch {}", self.package))
    }
}

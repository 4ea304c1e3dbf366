//! What compiles, links and runs programs for each system.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use legato::Target;
use legato_testing::suite::{CLANG, MACHINES, Machine, output};
use tempfile::TempDir;

pub const FOLDER: &str = "tests/systems";
const OBJCOPY: &str = "llvm-objcopy-22";
const MINGW: &str = "x86_64-w64-mingw32-g++";

#[derive(Clone, Copy)]
pub struct System {
    pub name: &'static str,
    pub target: Target,
    /// What clang calls it.
    pub triple: &'static str,
}

pub const WINDOWS_GNU: System =
    System { name: "mingw", target: Target::X86_64WindowsGnu, triple: "x86_64-w64-windows-gnu" };
pub const WINDOWS_MSVC: System =
    System { name: "msvc", target: Target::X86_64WindowsMsvc, triple: "x86_64-pc-windows-msvc" };
pub const MACOS_X86_64: System =
    System { name: "macos-x86_64", target: Target::X86_64MacOs, triple: "x86_64-apple-macos11" };
pub const MACOS_AARCH64: System =
    System { name: "macos-aarch64", target: Target::Aarch64MacOs, triple: "arm64-apple-macos11" };
pub const SYSTEMS: [System; 4] = [WINDOWS_GNU, WINDOWS_MSVC, MACOS_X86_64, MACOS_AARCH64];

/// A folder that outlasts the tests.
fn lasting(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("systems").join(name);
    fs::create_dir_all(&folder).unwrap();
    folder
}

static WINE_PREFIX: OnceLock<PathBuf> = OnceLock::new();

fn wine_command(program: &str, prefix: &Path) -> Command {
    let mut command = Command::new(program);
    // Without the overrides, Wine would offer to install .NET and a browser, and debug each crash.
    command.env("WINEDLLOVERRIDES", "mscoree,mshtml,winedbg.exe,winemenubuilder.exe=");
    command.env("WINEPREFIX", prefix).env("WINEDEBUG", "-all").stdin(Stdio::null());
    command
}

/// All tests share one prefix and one server.
fn wine() -> Command {
    let prefix = WINE_PREFIX.get_or_init(|| {
        let prefix = lasting("wine");
        // What these start must not inherit a pipe that a test waits to see closed.
        for (program, arguments) in [("wineserver", ["-p60"]), ("wine", ["wineboot"])] {
            let mut command = wine_command(program, &prefix);
            command.args(arguments).stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
        }
        prefix
    });
    wine_command("wine", prefix)
}

/// Ends the server of the tests' own prefix, if they have started one.
pub fn stop_wine() {
    if let Some(prefix) = WINE_PREFIX.get() {
        wine_command("wineserver", prefix).arg("-k").status().unwrap();
    }
}

/// A folder that stands in for Apple's SDK.
fn macos_sdk() -> &'static Path {
    static SDK: OnceLock<PathBuf> = OnceLock::new();
    SDK.get_or_init(|| {
        let library = lasting("macos/usr/lib").join("libSystem.tbd");
        fs::copy(Path::new(FOLDER).join("libSystem.tbd"), library).unwrap();
        lasting("macos")
    })
}

/// A folder whose libraries stand in for Microsoft's: start-up code of our own, and Wine's DLLs.
fn msvc_libraries() -> &'static Path {
    static LIBRARIES: OnceLock<PathBuf> = OnceLock::new();
    LIBRARIES.get_or_init(|| {
        let folder = lasting("msvc");
        let source = Path::new(FOLDER).join("startup.c");
        output(
            WINDOWS_MSVC
                .clang()
                .args(["-c", "-O1"])
                .arg(source)
                .arg("-o")
                .arg(folder.join("startup.o")),
        );
        for name in ["msvcrt", "ucrtbase", "kernel32"] {
            let mut tool = Command::new("llvm-dlltool-22");
            tool.args(["-m", "i386:x86-64", "-d", &format!("{FOLDER}/{name}.def"), "-l"]);
            output(tool.arg(folder.join(format!("{name}.a"))));
        }
        let libraries: [(_, &[&str]); 3] = [
            ("libcmt.lib", &["startup.o", "msvcrt.a", "ucrtbase.a", "kernel32.a"]),
            ("oldnames.lib", &["/llvmlibempty"]),
            ("legacy_stdio_definitions.lib", &["/llvmlibempty"]),
        ];
        for (name, members) in libraries {
            let mut tool = Command::new("llvm-lib-22");
            output(tool.arg(format!("/out:{name}")).args(members).current_dir(&folder));
        }
        folder
    })
}

impl System {
    pub fn is_msvc(self) -> bool {
        self.target.is_windows() && !self.target.is_mingw()
    }

    pub fn is_x86_64(self) -> bool {
        self.target != Target::Aarch64MacOs
    }

    /// The Linux that has its instruction set.
    fn machine(self) -> Machine {
        MACHINES[usize::from(!self.is_x86_64())]
    }

    pub fn tools(self) -> Vec<&'static str> {
        let own = if self.target.is_macos() {
            [self.machine().tools(), vec![self.machine().gxx, "ld64.lld-22", OBJCOPY]].concat()
        } else if self.is_msvc() {
            vec!["wine", "lld-link-22", "llvm-dlltool-22", "llvm-lib-22"]
        } else {
            vec!["wine", MINGW]
        };
        [own, vec![CLANG]].concat()
    }

    pub fn clang(self) -> Command {
        let mut clang = Command::new(CLANG);
        clang.args(["-w", "-target", self.triple]);
        clang
    }

    /// Tells a C compiler where the system's libraries are.
    pub fn with_libraries(self, command: &mut Command) -> &mut Command {
        if self.target.is_macos() {
            command.env("SDKROOT", macos_sdk());
        } else if self.is_msvc() {
            command.env("LIB", msvc_libraries());
        }
        command.env("LEGATO_CLANG", CLANG)
    }

    /// The command that links, and drops what nothing refers to. Any warning is a failure.
    pub fn linker(self) -> Command {
        if self.target.is_mingw() {
            let mut gxx = Command::new(MINGW);
            gxx.args(["-fstack-protector", "-static", "-Wl,--gc-sections,--fatal-warnings"]);
            return gxx;
        }
        let mut clang = self.clang();
        self.with_libraries(&mut clang).arg("-fuse-ld=lld");
        clang.arg(match self.is_msvc() {
            true => "-Wl,/opt:ref,/WX",
            false => "-Wl,-fixup_chains,-dead_strip,-fatal_warnings",
        });
        clang
    }

    fn loader(self) -> &'static Path {
        static LOADERS: [OnceLock<PathBuf>; 2] = [const { OnceLock::new() }; _];
        LOADERS[usize::from(self.is_x86_64())].get_or_init(|| {
            let loader = lasting(self.name).join("loader");
            let mut gcc = Command::new(self.machine().gcc);
            gcc.args(["-O1", "-Wall", "-Werror"]).arg(Path::new(FOLDER).join("loader.c"));
            output(
                gcc.args(["-Wl,--no-as-needed", "-lm", "-lstdc++", "-lgcc_s", "-o"]).arg(&loader),
            );
            loader
        })
    }

    /// The command that runs an executable.
    pub fn command(self, program: &Path) -> Command {
        let mut command = match self.target.is_windows() {
            true => wine(),
            false => self.machine().command(self.loader()),
        };
        command.arg(program);
        command
    }

    /// What an executable prints. It must succeed.
    #[track_caller]
    pub fn run(self, program: &Path) -> String {
        output(&mut self.command(program)).replace("\r\n", "\n")
    }
}

pub fn legato() -> Command {
    Command::new(env!("CARGO_BIN_EXE_legato"))
}

/// The files of one test.
pub struct Workshop {
    pub system: System,
    folder: TempDir,
}

impl Workshop {
    pub fn new(system: System) -> Workshop {
        Workshop { system, folder: tempfile::tempdir().unwrap() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    /// A new file that is named after `source`.
    fn path_for(&self, source: &Path, extension: &str) -> PathBuf {
        let count = fs::read_dir(self.folder.path()).unwrap().count();
        self.path(&format!("{}.{count}.{extension}", source.file_stem().unwrap().display()))
    }

    /// clang's own object.
    pub fn by_clang(&self, source: &Path, flags: &[&str]) -> PathBuf {
        let object = self.path_for(source, "o");
        let mut clang = self.system.clang();
        clang.args(["-c", "-DBY_CLANG", "-fasynchronous-unwind-tables"]).args(flags);
        if self.system.target.is_macos() {
            // On AArch64, clang writes no DWARF rules for a file of plain frame records.
            clang.args(["-femit-dwarf-unwind=always", "-fomit-frame-pointer"]);
        }
        output(clang.arg(source).arg("-o").arg(&object));
        if self.system.target.is_macos() {
            // libgcc reads only DWARF's rules, which the linker drops where there are compact ones.
            output(
                Command::new(OBJCOPY).arg("--remove-section=__LD,__compact_unwind").arg(&object),
            );
        }
        object
    }

    /// clang's LLVM IR.
    pub fn ir(&self, source: &Path, flags: &[&str]) -> PathBuf {
        let ir = self.path_for(source, "ll");
        output(
            self.system
                .clang()
                .args(["-S", "-emit-llvm"])
                .args(flags)
                .arg(source)
                .arg("-o")
                .arg(&ir),
        );
        ir
    }

    /// legato's object. Any warning is a failure.
    pub fn by_legato(&self, input: &Path, flags: &[&str]) -> PathBuf {
        let object = self.path_for(input, "o");
        let mut command = legato();
        command.args(["compile", "--verify", "-j1"]).args(flags).arg(input).arg("-o").arg(&object);
        let result = command.output().unwrap();
        assert_eq!(String::from_utf8(result.stderr).unwrap(), "");
        assert!(result.status.success(), "{}", result.status);
        object
    }

    pub fn link(&self, objects: &[PathBuf], flags: &[&str]) -> PathBuf {
        let program = self.path_for(Path::new("program"), "exe");
        output(self.system.linker().args(objects).args(flags).arg("-o").arg(&program));
        program
    }

    /// Links a program, and gives what it prints.
    #[track_caller]
    pub fn run(&self, objects: &[PathBuf], flags: &[&str]) -> String {
        self.system.run(&self.link(objects, flags))
    }
}

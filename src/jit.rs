//! One module in this process, and what it has in common with an engine.

#![allow(unsafe_code, reason = "whoever calls compiled code must vouch for it")]

use std::collections::HashMap;
use std::ffi::CString;
use std::fmt;
use std::fs::OpenOptions;
use std::io::Write;
use std::ops::Range;
use std::ptr;

use legato_jit::{Linker, Mode};

use crate::{Error, ErrorKind, Module, Options, Signature, Target};

/// A module in this process's memory, from [`Module::jit`](crate::Module::jit).
///
/// Dropping it runs the destructors and `atexit` handlers that its code has registered, and frees the
/// code and the data. Until then, unwinders and gdb know its functions.
///
/// ```
/// use legato::{Language, Module, Options};
///
/// extern "C" fn half(x: i32) -> i32 {
///     x / 2
/// }
///
/// let text = "declare i32 @half(i32)
///     define i32 @quarter(i32 %x) {
///         %1 = call i32 @half(i32 %x)
///         %2 = call i32 @half(i32 %1)
///         ret i32 %2
///     }";
/// let module = Module::from_text("quarter.ll", text, Language::LlvmIr);
/// let jit = module.jit(&Options::default(), &[("half", half as *const ())])?;
/// // SAFETY: this is the function's signature, and `jit` outlives the call.
/// let quarter: extern "C" fn(i32) -> i32 = unsafe { jit.function("quarter")? };
/// assert_eq!(quarter(100), 25);
/// # Ok::<(), legato::Error>(())
/// ```
pub struct Jit {
    linker: Linker,
    warnings: Vec<String>,
}

impl Jit {
    pub(crate) fn new(
        module: &Module,
        options: &Options,
        imports: &[(&str, *const ())],
    ) -> Result<Jit, Error> {
        let imports: HashMap<&str, *const ()> = imports.iter().copied().collect();
        let resolve = &|name: &str| Some(imports.get(name)?.expose_provenance());
        let linking = Linking {
            mode: Mode::Single,
            may_replace: false,
            searches_process: true,
            resolve,
            hash_signature: &|_| None,
        };
        let linker = Linker::new(Target::host()?.instruction_set());
        let warnings = module.link(&linker, options, linking)?;
        Ok(Jit { linker, warnings })
    }

    /// What was accepted with doubts, as in [`Output::warnings`](crate::Output::warnings).
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The address of a function or a global that the module defines. For a thread-local variable,
    /// it is that of the calling thread's.
    pub fn address(&self, name: &str) -> Option<*const ()> {
        Some(ptr::with_exposed_provenance(self.linker.find(name)?.address))
    }

    /// A function that the module defines, as a pointer of type `F`.
    ///
    /// # Safety
    ///
    /// `F` is an `extern "C" fn` with the function's signature. Calling it must be sound, and must
    /// not outlast this value.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F, Error> {
        // SAFETY: as the caller promises.
        unsafe { as_function(find_function(&self.linker, "module", name)?) }
    }

    /// The function whose code has `address`, as for [`Engine::function_at`](crate::Engine::function_at).
    pub fn function_at(&self, address: usize) -> Option<LoadedFunction> {
        self.linker.function_at(address).map(LoadedFunction)
    }

    /// The code of the function `name`.
    pub fn loaded_function(&self, name: &str) -> Option<LoadedFunction> {
        self.linker.function_named(name).map(LoadedFunction)
    }

    /// Resolves the module's ifuncs and runs its constructors, unless that has been done. Its
    /// destructors then run when this value is dropped, or else when the process exits.
    ///
    /// # Safety
    ///
    /// Running all of those must be sound.
    pub unsafe fn run_constructors(&self) {
        // SAFETY: as the caller promises.
        unsafe { self.linker.run_constructors() }
    }

    /// Runs the module as a C program: its constructors, then `main`, whose result this gives.
    ///
    /// `arguments` start with the program's name. The memory is never freed, since the module's
    /// destructors run when the process exits.
    ///
    /// # Safety
    ///
    /// Running the program must be sound.
    pub unsafe fn run_main(self, arguments: &[impl AsRef<[u8]>]) -> Result<i32, Error> {
        let main = find_function(&self.linker, "module", "main")?;
        let arguments = arguments.iter().map(|argument| CString::new(argument.as_ref()));
        let arguments = arguments
            .collect::<Result<_, _>>()
            .map_err(|_| Error::new(ErrorKind::Misuse, "an argument has a zero byte"))?;
        // SAFETY: as the caller promises.
        Ok(unsafe { legato_jit::run_main(self.linker, main, arguments) })
    }

    /// Adds the module's functions to `/tmp/perf-PID.map`, where `perf report` finds their names.
    pub fn write_perf_map(&self) -> std::io::Result<()> {
        write_perf_map(&self.linker, &mut 0)
    }
}

impl fmt::Debug for Jit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let functions = self.linker.functions_since(&mut 0).into_iter().map(LoadedFunction);
        f.debug_struct("Jit").field("functions", &functions.collect::<Vec<_>>()).finish()
    }
}

/// The code of one function in memory, with its tables. It is cheap to clone.
///
/// It keeps describing the same code when its function is redefined or removed, and keeps that
/// memory from being reused. None of its methods takes a lock or allocates.
///
/// ```
/// use legato::{Language, Module, Options};
///
/// let module = Module::from_text("one.ll", "define i32 @one() { ret i32 1 }", Language::LlvmIr);
/// let jit = module.jit(&Options::default(), &[])?;
/// let code = jit.loaded_function("one").unwrap().range();
/// assert_eq!(jit.function_at(code.end - 1).unwrap().name(), "one");
/// # Ok::<(), legato::Error>(())
/// ```
#[derive(Clone)]
pub struct LoadedFunction(pub(crate) legato_jit::LoadedFunction);

impl LoadedFunction {
    /// Its name in its module. That of a local function may be another module's too.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// The addresses of its instructions and of the jump tables after them.
    pub fn range(&self) -> Range<usize> {
        self.0.range()
    }

    /// The code of the trap that the instruction at `address` stands for, if it is one.
    pub fn trap_at(&self, address: usize) -> Option<u16> {
        self.0.trap_at(address)
    }

    /// Where the references lie that the function needs after the call that returns to
    /// `return_address`, as distances from its frame pointer. It is `None` if there are none.
    pub fn stack_map_at(&self, return_address: usize) -> Option<&[i32]> {
        self.0.stack_map_at(return_address)
    }
}

impl fmt::Debug for LoadedFunction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?} at {:#x?}", self.name(), self.range())
    }
}

/// How a module is to be linked, as in [`legato_jit::Request`].
pub(crate) struct Linking<'a> {
    pub mode: Mode,
    pub may_replace: bool,
    pub searches_process: bool,
    pub resolve: &'a dyn Fn(&str) -> Option<usize>,
    /// What a builder's signature is compared by, if it can be compared with those of other modules.
    pub hash_signature: &'a dyn Fn(&Signature) -> Option<u64>,
}

/// `error` as users see it, after the name of the `module` that has caused it.
pub(crate) fn link_error(module: Option<&str>, error: legato_jit::Error) -> Error {
    use legato_jit::Error::*;
    let (kind, problem) = match error {
        Unresolved(symbols) => return Error::unresolved(module.unwrap_or_default(), symbols),
        Conflict(problem) => (ErrorKind::Misuse, problem),
        Unsupported(problem) => (ErrorKind::Unsupported, problem),
        Assembly(problem) => (ErrorKind::Invalid, problem.to_string()),
        System(cause) => (ErrorKind::System, format!("cannot put the code in memory: {cause}")),
    };
    match module {
        Some(module) => Error::new(kind, format!("{module}: {problem}")),
        None => Error::new(kind, problem),
    }
}

/// The address of the function `name`. `owner` is what users know `linker` as.
pub(crate) fn find_function(linker: &Linker, owner: &str, name: &str) -> Result<usize, Error> {
    match linker.find(name) {
        Some(found) if found.is_function => Ok(found.address),
        _ => {
            Err(Error::new(ErrorKind::Misuse, format!("the {owner} defines no function {name:?}")))
        }
    }
}

/// # Safety
///
/// `F` is the type of the function at `address`.
pub(crate) unsafe fn as_function<F: Copy>(address: usize) -> Result<F, Error> {
    let pointer: *const () = ptr::with_exposed_provenance(address);
    if size_of::<F>() != size_of_val(&pointer) {
        let message = format!("{} is no function pointer", std::any::type_name::<F>());
        return Err(Error::new(ErrorKind::Misuse, message));
    }
    // SAFETY: the sizes agree, and the caller vouches for the type.
    Ok(unsafe { std::mem::transmute_copy(&pointer) })
}

/// Appends the functions that were added since `mark`, and then moves that past them.
pub(crate) fn write_perf_map(linker: &Linker, mark: &mut u64) -> std::io::Result<()> {
    let mut new_mark = *mark;
    let lines = linker.functions_since(&mut new_mark).into_iter().map(|function| {
        let range = function.range();
        format!("{:x} {:x} {}\n", range.start, range.len(), function.name().escape_debug())
    });
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let mut file = OpenOptions::new().create(true).append(true).open(path)?;
    file.write_all(lines.collect::<String>().as_bytes())?;
    *mark = new_mark;
    Ok(())
}

//! Code in this process.

#![allow(unsafe_code, reason = "whoever calls compiled code must vouch for it")]

use std::collections::HashMap;
use std::ffi::CString;
use std::fmt;
use std::fs::OpenOptions;
use std::io::Write;

use legato_jit::{Image, Wanted, process_symbol};

use crate::{Error, ErrorKind};

/// A module in this process's memory, from [`Module::jit`](crate::Module::jit).
///
/// Dropping it frees the code and the data. Until then, unwinders and gdb know its functions.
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
    image: Image,
    warnings: Vec<String>,
}

/// Looks a symbol up among `imports` and in the process.
///
/// If `follows_c`, an import that has the name of a library function stands for it in operations.
pub(crate) fn resolver(
    imports: &[(&str, *const ())],
    follows_c: bool,
) -> impl Fn(&str, Wanted) -> Option<usize> {
    let imports: HashMap<&str, usize> =
        imports.iter().map(|&(name, address)| (name, address.expose_provenance())).collect();
    move |name, wanted| {
        let import = imports.get(name).copied();
        match wanted {
            Wanted::ByOperation if !follows_c => process_symbol(name).or(import),
            _ => import.or_else(|| process_symbol(name)),
        }
    }
}

impl Jit {
    pub(crate) fn new(image: Image, warnings: Vec<String>) -> Jit {
        Jit { image, warnings }
    }

    /// What was accepted with doubts, as in [`Output::warnings`](crate::Output::warnings).
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The address of a function or a global that the module defines.
    pub fn address(&self, name: &str) -> Option<*const ()> {
        self.image.symbols.get(name).map(|symbol| std::ptr::with_exposed_provenance(symbol.address))
    }

    /// A function that the module defines, as a pointer of type `F`.
    ///
    /// # Safety
    ///
    /// `F` is an `extern "C" fn` with the function's signature. Calling it must be sound, and must
    /// not outlast this value.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F, Error> {
        let address = self.find_function(name)?;
        if size_of::<F>() != size_of_val(&address) {
            return Err(Error::new(
                ErrorKind::Misuse,
                format!("{} is no function pointer", std::any::type_name::<F>()),
            ));
        }
        // SAFETY: the sizes agree, and the caller vouches for the type.
        Ok(unsafe { std::mem::transmute_copy(&address) })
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
        let main = self.find_function("main")?;
        let arguments = arguments.iter().map(|argument| CString::new(argument.as_ref()));
        let arguments = arguments
            .collect::<Result<_, _>>()
            .map_err(|_| Error::new(ErrorKind::Misuse, "an argument has a zero byte"))?;
        // SAFETY: as the caller promises.
        Ok(unsafe { self.image.run(main, arguments) })
    }

    /// Adds the module's functions to `/tmp/perf-PID.map`, where `perf report` finds their names.
    pub fn write_perf_map(&self) -> std::io::Result<()> {
        let functions = self.image.symbols.iter().filter(|(_, symbol)| symbol.is_function);
        let lines = functions.map(|(name, symbol)| {
            format!("{:x} {:x} {}\n", symbol.address, symbol.size, name.escape_debug())
        });
        let mut file = OpenOptions::new()
            .create(true)
            .append(true)
            .open(format!("/tmp/perf-{}.map", std::process::id()))?;
        file.write_all(lines.collect::<String>().as_bytes())
    }

    fn find_function(&self, name: &str) -> Result<*const (), Error> {
        match self.image.symbols.get(name) {
            Some(symbol) if symbol.is_function => {
                Ok(std::ptr::with_exposed_provenance(symbol.address))
            }
            _ => Err(Error::new(
                ErrorKind::Misuse,
                format!("the module defines no function {name:?}"),
            )),
        }
    }
}

impl fmt::Debug for Jit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Jit").field("symbols", &self.image.symbols).finish()
    }
}

//! Many modules in this process, which come and go.

#![allow(unsafe_code, reason = "whoever calls or frees compiled code must vouch for that")]

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::panic::AssertUnwindSafe;
use std::sync::{Mutex, PoisonError, RwLock};
use std::{fmt, ptr};

use foldhash::quality::FixedState;
use legato_jit::{Linker, Mode};

use crate::build::SharedTypes;
use crate::jit::{Linking, as_function, find_function, link_error, write_perf_map};
use crate::{Error, LoadedFunction, Module, ModuleBuilder, Options, Signature, Target};

type Resolver = Box<dyn Fn(&str) -> Option<*const ()> + Send + Sync>;

/// A JIT that modules are added to over time, from any thread. They share symbols by name.
///
/// What a module only declares is looked for among the engine's definitions, then among its
/// [imports](Self::import), then by its [resolver](Self::with_resolver), and last in the process and
/// the C runtime. Dropping the engine runs the destructors of its modules, and frees them all.
///
/// ```
/// use legato::{BinaryOp, Engine, Language, Module, Options, Signature, Type};
///
/// let engine = Engine::new(&Options::default())?;
/// let text = "define i64 @seven() { ret i64 7 }";
/// engine.add(&Module::from_text("seven.ll", text, Language::LlvmIr))?;
///
/// let mut module = engine.builder();
/// let signature = Signature::new(&[], Some(Type::I64));
/// let seven = module.declare("seven", &signature);
/// let square = module.declare("square", &signature);
/// let mut f = module.define(square);
/// let x = f.call(seven, &[]).unwrap();
/// let product = f.binary(BinaryOp::Mul, x, x);
/// f.ret(Some(product));
/// f.finish()?;
/// engine.add(&module.finish()?)?;
///
/// // SAFETY: this is the function's signature, and `engine` outlives the call.
/// let square: extern "C" fn() -> i64 = unsafe { engine.function("square")? };
/// assert_eq!(square(), 49);
/// # Ok::<(), legato::Error>(())
/// ```
pub struct Engine {
    linker: Linker,
    target: Target,
    options: Options,
    types: SharedTypes,
    mode: Mode,
    searches_process: bool,
    imports: RwLock<HashMap<String, usize>>,
    /// It is only called before a module is linked, so its panic leaves the engine as it was.
    resolver: Option<AssertUnwindSafe<Resolver>>,
    /// Where the functions start that `perf` has not been told of.
    perf_mark: Mutex<u64>,
}

/// What there is to say of a module that an [`Engine`] has taken.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Added {
    /// What was accepted with doubts, as in [`Output::warnings`](crate::Output::warnings).
    pub warnings: Vec<String>,
}

impl Engine {
    /// An empty engine, which compiles all modules with `options`. Their target must be the host.
    pub fn new(options: &Options) -> Result<Engine, Error> {
        let target = options.target.map_or_else(Target::host, Ok)?;
        target.check_is_host()?;
        target.check_processor(options)?;
        Ok(Engine {
            linker: Linker::new(target.instruction_set()),
            target,
            options: options.clone(),
            types: SharedTypes::default(),
            mode: Mode::Shared,
            searches_process: true,
            imports: RwLock::default(),
            resolver: None,
            perf_mark: Mutex::new(0),
        })
    }

    /// Asks `resolver` for each symbol that a module needs and that is neither defined nor imported.
    ///
    /// It is called on the thread that adds the module, and with no lock held. So it may use the
    /// engine, and add a module that defines the symbol.
    ///
    /// ```
    /// use legato::{Engine, Language, Module, Options};
    ///
    /// extern "C" fn unknown() -> i32 {
    ///     -1
    /// }
    ///
    /// let engine = Engine::new(&Options::default())?
    ///     .with_resolver(|name| name.starts_with("host_").then_some(unknown as *const ()));
    /// let text = "declare i32 @host_time()
    ///     define i32 @f() {
    ///         %time = call i32 @host_time()
    ///         ret i32 %time
    ///     }";
    /// engine.add(&Module::from_text("f.ll", text, Language::LlvmIr))?;
    /// # Ok::<(), legato::Error>(())
    /// ```
    #[must_use]
    pub fn with_resolver(
        mut self,
        resolver: impl Fn(&str) -> Option<*const ()> + Send + Sync + 'static,
    ) -> Engine {
        self.resolver = Some(AssertUnwindSafe(Box::new(resolver)));
        self
    }

    /// Never looks in the process for what a module declares.
    ///
    /// The library functions that operations and exceptions need, such as `fmod` for a float's
    /// remainder, still come from there.
    ///
    /// ```
    /// use legato::{Engine, Language, Module, Options};
    ///
    /// let engine = Engine::new(&Options::default())?.without_process_symbols();
    /// let text = "declare i32 @system(ptr)\n@escape = global ptr @system";
    /// let error = engine.add(&Module::from_text("f.ll", text, Language::LlvmIr)).unwrap_err();
    /// assert_eq!(error.missing_symbols(), ["system"]);
    /// # Ok::<(), legato::Error>(())
    /// ```
    #[must_use]
    pub fn without_process_symbols(mut self) -> Engine {
        self.searches_process = false;
        self
    }

    /// Lets [`redefine`](Self::redefine) replace the functions that are added from now on.
    ///
    /// Each call of a function that is not local then takes one more jump, and is never inlined.
    #[must_use]
    pub fn with_redefinition(mut self) -> Engine {
        self.mode = Mode::Redefinable;
        self
    }

    /// Has `name` stand for `address` in the modules that are added from now on, unless the engine
    /// has a definition of it.
    pub fn import(&self, name: &str, address: *const ()) {
        let mut imports = self.imports.write().unwrap_or_else(PoisonError::into_inner);
        imports.insert(name.to_owned(), address.expose_provenance());
    }

    /// A builder for a module of this engine. Its types are valid in all of the engine's builders.
    pub fn builder(&self) -> ModuleBuilder {
        ModuleBuilder::sharing(self.target, self.types.clone())
    }

    /// Compiles `module`, and links it with the others. If that fails, the engine is as it was.
    ///
    /// A name must have the same kind and signature in all modules, and only one of them may have a
    /// strong definition of it. Local symbols are their module's own.
    pub fn add(&self, module: &Module) -> Result<Added, Error> {
        self.link(module, false)
    }

    /// As [`add`](Self::add), but a function takes the place of the one that has its name. The engine
    /// must be [`with_redefinition`](Self::with_redefinition).
    ///
    /// All callers and all addresses of the function lead to the new code from then on, on any
    /// thread. Calls that have begun finish in the old code, which stays until
    /// [`free_superseded`](Self::free_superseded).
    ///
    /// ```
    /// use legato::{Engine, Language, Module, Options};
    ///
    /// let version = |number| {
    ///     let text = format!("define i32 @version() {{ ret i32 {number} }}");
    ///     Module::from_text("version.ll", text, Language::LlvmIr)
    /// };
    /// let engine = Engine::new(&Options::default())?.with_redefinition();
    /// engine.add(&version(1))?;
    /// // SAFETY: this is the function's signature, and it is not called after its removal.
    /// let f: extern "C" fn() -> i32 = unsafe { engine.function("version")? };
    /// engine.redefine(&version(2))?;
    /// assert_eq!(f(), 2);
    /// // SAFETY: nothing is running.
    /// unsafe { engine.free_superseded() };
    /// assert_eq!(f(), 2);
    /// // SAFETY: nothing uses it any more.
    /// unsafe { engine.remove(&["version"])? };
    /// assert_eq!(engine.address("version"), None);
    /// # Ok::<(), legato::Error>(())
    /// ```
    pub fn redefine(&self, module: &Module) -> Result<Added, Error> {
        self.link(module, true)
    }

    fn link(&self, module: &Module, may_replace: bool) -> Result<Added, Error> {
        let linking = Linking {
            mode: self.mode,
            may_replace,
            searches_process: self.searches_process,
            resolve: &|name| self.resolve(name),
            hash_signature: &|signature| self.hash_signature(signature),
        };
        Ok(Added { warnings: module.link(&self.linker, &self.options, linking)? })
    }

    /// A signature with the structs of a builder that is not the engine's has none. It is compared
    /// only by how it is passed.
    fn hash_signature(&self, signature: &Signature) -> Option<u64> {
        let mut types = signature.params().iter().chain(signature.results());
        let is_comparable = types.all(|&ty| self.types.knows(ty));
        is_comparable.then(|| FixedState::default().hash_one(signature))
    }

    fn resolve(&self, name: &str) -> Option<usize> {
        let import = self.imports.read().unwrap_or_else(PoisonError::into_inner).get(name).copied();
        import.or_else(|| Some(self.resolver.as_ref()?.0(name)?.expose_provenance()))
    }

    /// Removes functions and globals, with all earlier bodies of the functions. It removes none if
    /// something that stays refers to one of them, and the error names both.
    ///
    /// A module is freed with the last of its definitions. Its destructors run first.
    ///
    /// # Safety
    ///
    /// No thread is using or will use any of them, or a local function or global that only they
    /// refer to.
    pub unsafe fn remove(&self, names: &[&str]) -> Result<(), Error> {
        // SAFETY: as the caller promises.
        unsafe { self.linker.remove(names) }.map_err(|error| link_error(None, error))
    }

    /// Frees the code that [`redefine`](Self::redefine) has replaced, as [`remove`](Self::remove) does.
    ///
    /// # Safety
    ///
    /// No thread is running such code or will return to it, and none will use a local function or
    /// global that only it refers to. That includes what is being replaced during this call.
    pub unsafe fn free_superseded(&self) {
        // SAFETY: as the caller promises.
        unsafe { self.linker.free_superseded() }
    }

    /// The address of a function or a global that a module defines and that is not local. For a
    /// thread-local variable, it is that of the calling thread's.
    pub fn address(&self, name: &str) -> Option<*const ()> {
        Some(ptr::with_exposed_provenance(self.linker.find(name)?.address))
    }

    /// A function that a module defines and that is not local, as a pointer of type `F`.
    ///
    /// # Safety
    ///
    /// `F` is an `extern "C" fn` with the function's signature. Calling it must be sound, and must
    /// not outlast the engine.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F, Error> {
        // SAFETY: as the caller promises.
        unsafe { as_function(find_function(&self.linker, "engine", name)?) }
    }

    /// The function whose code has `address`. It may be local, or have been replaced.
    ///
    /// This does not allocate or wait for user code, so the handler of a fault in compiled code may
    /// call it. A handler that can interrupt the engine itself, as a profiler's can, must not.
    pub fn function_at(&self, address: usize) -> Option<LoadedFunction> {
        self.linker.function_at(address).map(LoadedFunction)
    }

    /// The current code of the function `name`. If that can be redefined, its
    /// [`address`](Self::address) is that of a jump to this code.
    pub fn loaded_function(&self, name: &str) -> Option<LoadedFunction> {
        self.linker.function_named(name).map(LoadedFunction)
    }

    /// Resolves the ifuncs and runs the constructors of the modules that have been added since the
    /// last call: by priority, and else in the order of adding.
    ///
    /// The destructors of those modules then run when they are freed, or else when the process exits.
    ///
    /// # Safety
    ///
    /// Running all of those must be sound.
    pub unsafe fn run_constructors(&self) {
        // SAFETY: as the caller promises.
        unsafe { self.linker.run_constructors() }
    }

    /// Adds the functions that are new since the last call to `/tmp/perf-PID.map`, where
    /// `perf report` finds their names.
    pub fn write_perf_map(&self) -> std::io::Result<()> {
        let mut mark = self.perf_mark.lock().unwrap_or_else(PoisonError::into_inner);
        write_perf_map(&self.linker, &mut mark)
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let names = self.linker.name_count();
        f.debug_struct("Engine")
            .field("target", &self.target)
            .field("names", &names)
            .finish_non_exhaustive()
    }
}

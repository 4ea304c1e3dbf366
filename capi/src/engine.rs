//! The JIT.

use std::ffi::{CString, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use legato::{Added, Emit, Engine, Module};

use crate::error::{Failure, guarded};
use crate::{LegatoError, LegatoOutput, arguments, options};

/// A JIT that modules are added to over time. They share symbols by name.
pub struct LegatoEngine(Engine);

/// Gives the address of a symbol that no module defines, or null to leave it to the process. It runs
/// on each thread that adds a module, and must not unwind.
pub type LegatoResolver =
    Option<unsafe extern "C" fn(context: *mut c_void, name: *const c_char) -> *const c_void>;

/// What is known of an address in compiled code. The pointers last as long as its function.
#[repr(C)]
pub struct LegatoPlace {
    /// The function's name, with no zero after it.
    pub name: *const u8,
    /// How many bytes that has.
    pub name_length: usize,
    /// The function's first address.
    pub start: usize,
    /// The address after its last.
    pub end: usize,
    /// If this is a return address, the distance of each live reference from the frame pointer.
    pub roots: *const i32,
    /// How many of those there are.
    pub root_count: usize,
    /// The code of the trap that the instruction stands for, or -1.
    pub trap: i32,
}

/// Makes an empty engine, and sets `*engine`, which is null after an error.
///
/// `options` are as for `legato_compile`, and may also have "redefinition" and "no-process-symbols".
/// `resolver` may be null, and gets `context`.
///
/// # Safety
///
/// Each pointer is null or valid, and `context` is so until the engine is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn legato_engine_new(
    options: *const c_char,
    resolver: LegatoResolver,
    context: *mut c_void,
    engine: *mut *mut LegatoEngine,
) -> *mut LegatoError {
    guarded(|| {
        // SAFETY: as the caller promises, for both.
        let place = unsafe { arguments::place(engine, "engine") }?;
        let words = unsafe { arguments::optional_text(options, "options") }?;
        let mut steps: Vec<fn(Engine) -> Engine> = Vec::new();
        let options = options::parse(words, |word| {
            match word {
                "redefinition" => steps.push(Engine::with_redefinition),
                "no-process-symbols" => steps.push(Engine::without_process_symbols),
                _ => return false,
            }
            true
        })?;
        if options.emit != Emit::Object {
            return Err(Failure::misuse("an engine emits no text".into()));
        }
        let mut engine = steps.iter().fold(Engine::new(&options)?, |engine, step| step(engine));
        if let Some(resolver) = resolver {
            let context = context.expose_provenance();
            engine = engine.with_resolver(move |name| {
                let name = CString::new(name).ok()?;
                let context = ptr::with_exposed_provenance_mut(context);
                // SAFETY: as the caller promises.
                let address = unsafe { resolver(context, name.as_ptr()) };
                (!address.is_null()).then_some(address.cast())
            });
        }
        *place = Box::into_raw(Box::new(LegatoEngine(engine)));
        Ok(())
    })
}

/// Runs the destructors of the engine's modules, and frees them and the engine. Null is allowed.
///
/// # Safety
///
/// Neither the engine nor anything in it is in use or is used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn legato_engine_free(engine: *mut LegatoEngine) {
    if !engine.is_null() {
        // SAFETY: `legato_engine_new` has made the box.
        or_default(|| drop(unsafe { Box::from_raw(engine) }));
    }
}

/// Has `name` stand for `address` in the modules that are added from now on.
///
/// # Safety
///
/// `engine` and `name` are null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn legato_engine_import(
    engine: *const LegatoEngine,
    name: *const c_char,
    address: *const c_void,
) -> *mut LegatoError {
    // SAFETY: as the caller promises, for both.
    unsafe {
        with_engine(engine, |engine| {
            engine.import(arguments::text(name, "name")?, address.cast());
            Ok(())
        })
    }
}

/// Compiles a module as `legato_compile` does, and links it with the others. After an error, the
/// engine is as it was. Unless `output` is null, `*output` gets the warnings.
///
/// # Safety
///
/// Each pointer is null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn legato_engine_add(
    engine: *const LegatoEngine,
    name: *const c_char,
    source: *const u8,
    length: usize,
    output: *mut *mut LegatoOutput,
) -> *mut LegatoError {
    // SAFETY: as the caller promises.
    unsafe { link(Engine::add, engine, name, source, length, output) }
}

/// As `legato_engine_add`, but a function takes the place of the one that has its name, for all
/// callers. This needs the option "redefinition".
///
/// # Safety
///
/// Each pointer is null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn legato_engine_redefine(
    engine: *const LegatoEngine,
    name: *const c_char,
    source: *const u8,
    length: usize,
    output: *mut *mut LegatoOutput,
) -> *mut LegatoError {
    // SAFETY: as the caller promises.
    unsafe { link(Engine::redefine, engine, name, source, length, output) }
}

/// Frees `count` functions and globals, or none if something that stays refers to one of them.
///
/// # Safety
///
/// Each pointer is null or valid. No thread is using or will use what is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn legato_engine_remove(
    engine: *const LegatoEngine,
    names: *const *const c_char,
    count: usize,
) -> *mut LegatoError {
    // SAFETY: as the caller promises, for all.
    unsafe {
        with_engine(engine, |engine| {
            let names = arguments::slice(names, count, "names")?.iter();
            let names = names.map(|&name| arguments::text(name, "names"));
            Ok(engine.remove(&names.collect::<Result<Vec<_>, _>>()?)?)
        })
    }
}

/// Frees the code that `legato_engine_redefine` has replaced.
///
/// # Safety
///
/// `engine` is null or valid. No thread is running such code or will return to it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn legato_engine_free_superseded(
    engine: *const LegatoEngine,
) -> *mut LegatoError {
    // SAFETY: as the caller promises, for both.
    unsafe {
        with_engine(engine, |engine| {
            engine.free_superseded();
            Ok(())
        })
    }
}

/// Runs the constructors of the modules that have been added since the last call.
///
/// # Safety
///
/// `engine` is null or valid. Running them is sound, and none throws.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn legato_engine_run_constructors(
    engine: *const LegatoEngine,
) -> *mut LegatoError {
    // SAFETY: as the caller promises, for both.
    unsafe {
        with_engine(engine, |engine| {
            engine.run_constructors();
            Ok(())
        })
    }
}

/// The address of a function or a global that is not local, or null if there is none.
///
/// # Safety
///
/// Each pointer is null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn legato_engine_address(
    engine: *const LegatoEngine,
    name: *const c_char,
) -> *const c_void {
    let address = or_default(|| {
        // SAFETY: as the caller promises, for both.
        let name = unsafe { arguments::text(name, "name") }.ok()?;
        unsafe { engine.as_ref() }?.0.address(name)
    });
    address.map_or(ptr::null(), <*const ()>::cast)
}

/// Says whether `address` lies in one of the engine's functions, and then fills in `*place`.
///
/// It does not allocate, so the handler of a fault in compiled code may call it.
///
/// # Safety
///
/// `engine` and `place` are null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn legato_engine_describe(
    engine: *const LegatoEngine,
    address: usize,
    place: *mut LegatoPlace,
) -> bool {
    or_default(|| {
        // SAFETY: as the caller promises.
        let engine = unsafe { engine.as_ref() };
        let Some(function) = engine.and_then(|it| it.0.function_at(address)) else { return false };
        let roots = function.stack_map_at(address).unwrap_or_default();
        let found = LegatoPlace {
            name: function.name().as_ptr(),
            name_length: function.name().len(),
            start: function.range().start,
            end: function.range().end,
            roots: roots.as_ptr(),
            root_count: roots.len(),
            trap: function.trap_at(address).map_or(-1, i32::from),
        };
        if !place.is_null() {
            // SAFETY: as the caller promises.
            unsafe { place.write(found) };
        }
        true
    })
}

/// For a function that has no way to give an error.
fn or_default<T: Default>(work: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_default()
}

/// # Safety
///
/// `engine` is null or valid.
unsafe fn with_engine(
    engine: *const LegatoEngine,
    work: impl FnOnce(&Engine) -> Result<(), Failure>,
) -> *mut LegatoError {
    // SAFETY: as the caller promises.
    guarded(|| work(&unsafe { arguments::reference(engine, "engine") }?.0))
}

/// # Safety
///
/// Each pointer is null or valid.
unsafe fn link(
    method: fn(&Engine, &Module) -> Result<Added, legato::Error>,
    engine: *const LegatoEngine,
    name: *const c_char,
    source: *const u8,
    length: usize,
    output: *mut *mut LegatoOutput,
) -> *mut LegatoError {
    // SAFETY: as the caller promises, for all.
    unsafe {
        let output = arguments::place(output, "output").ok();
        with_engine(engine, |engine| {
            let added = method(engine, &arguments::module(name, source, length)?)?;
            if let Some(output) = output {
                *output = LegatoOutput::new(Vec::new(), &added.warnings);
            }
            Ok(())
        })
    }
}

//! A module from text or from a builder, and what can be done with it.

use std::borrow::Cow;
use std::io::Write;
use std::path::Path;

use legato_jit::{Linker, Mode, Request};
use legato_llvm::{Bitcode, BitcodePlaces, Source};
use legato_mir::cfg::Analyses;
use legato_mir::interpret::Interpreter;
use legato_mir::{
    self as mir, Diagnostic, DiagnosticKind, Function, Position, Program, Stage, Verifier, text,
    verify_module,
};
use legato_optimizer::{Mem2Reg, color_all_stack_slots};

use crate::build::Signatures;
use crate::driver::{Compilation, Compiled, Functions};
use crate::error::{render_warnings, tidy_warnings};
use crate::explain::Explanation;
use crate::jit::{Linking, link_error};
use crate::pipeline::{self, Clock, Loader, Source as _};
use crate::viewer::{Input, Viewer};
use crate::{Emit, Error, ErrorKind, Jit, Level, Options, Output, Pass, Target, Warning};

/// A language that legato reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// Generic machine IR, `.mir`: legato's own text, or LLVM's YAML.
    Mir,
    /// LLVM IR: text, `.ll`, or for [`Module::from_bytes`] also bitcode, `.bc`.
    LlvmIr,
}

impl Language {
    /// The language that the extension of `path` names, in any case.
    pub fn of_path(path: &Path) -> Option<Language> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "mir" => Some(Language::Mir),
            "ll" | "bc" => Some(Language::LlvmIr),
            _ => None,
        }
    }
}

/// Functions and data that are ready to compile, from text or from a [`ModuleBuilder`].
///
/// ```
/// use legato::{Language, Module, Options};
///
/// let text = "define i200 @square(i200 %x) {\n %y = mul i200 %x, %x\n ret i200 %y\n}";
/// let module = Module::from_text("square.ll", text, Language::LlvmIr);
/// let object = module.compile(&Options::default())?;
/// assert!(object.bytes.starts_with(b"\x7fELF"));
/// # Ok::<(), legato::Error>(())
/// ```
///
/// [`ModuleBuilder`]: crate::ModuleBuilder
#[derive(Clone, Debug)]
pub struct Module {
    name: String,
    text: String,
    origin: Origin,
    /// Empty unless it comes from a builder.
    signatures: Signatures,
    /// The text of the first source file, if that is not to be read from disk.
    source: Option<String>,
}

#[derive(Clone, Debug)]
enum Origin {
    Text(Language),
    Bitcode(Vec<u8>),
    Built(Box<Program>, Target),
}

/// Where the code is to go.
#[derive(Clone, Copy, PartialEq)]
enum Destination {
    File,
    Memory(Mode),
}

/// Binds `$bodies` to the functions of `$module`, whose type depends on their origin, for `$work`.
macro_rules! with_bodies {
    ($module:expr, $options:expr, $destination:expr, $clock:expr, |$bodies:ident| $work:expr) => {
        match &$module.origin {
            Origin::Text(Language::Mir) => {
                let mut program =
                    $module.located($clock.time(Pass::Read, || read_mir(&$module.text)))?;
                if $options.debug {
                    text::describe_lines(&mut program, &$module.name, &$module.text);
                }
                $module.prepare(&mut program.module, $destination, $options)?;
                let $bodies = &program;
                $work
            }
            Origin::Text(Language::LlvmIr) => {
                let read = || read_llvm_ir(&$module.text, $options);
                with_llvm_ir!($module, $options, $destination, $clock, read, |$bodies| $work)
            }
            Origin::Bitcode(bytes) => {
                let read = || read_bitcode(bytes, $options);
                with_llvm_ir!($module, $options, $destination, $clock, read, |$bodies| $work)
            }
            Origin::Built(program, target) => {
                let module = prepared(&program.module, $destination, *target);
                let $bodies = &Built { module: &module, program, options: $options };
                $work
            }
        }
    };
}

/// The same for either form of LLVM IR, whose top level `$read` gives.
macro_rules! with_llvm_ir {
    ($module:expr, $options:expr, $destination:expr, $clock:expr, $read:ident, |$bodies:ident| $work:expr) => {{
        let mut source = $module.located($clock.time(Pass::Read, $read))?;
        if $options.debug {
            let keeps_addresses = $options.chosen_level() == Level::O0;
            $clock.time(Pass::Read, || source.read_debug_info(keeps_addresses));
        }
        $module.prepare(source.module_mut(), $destination, $options)?;
        let $bodies = &source;
        $work
    }};
}

impl Module {
    /// A module in text, which is read when it is used. `name` is for errors and for debuggers.
    pub fn from_text(
        name: impl Into<String>,
        text: impl Into<String>,
        language: Language,
    ) -> Module {
        // With carriage returns alone between its lines, the first comment would hide all the rest.
        let text: String = text.into();
        let text = if text.contains('\n') { text } else { text.replace('\r', "\n") };
        Module {
            name: name.into(),
            text,
            origin: Origin::Text(language),
            signatures: Signatures::default(),
            source: None,
        }
    }

    /// The same from the contents of a file. LLVM bitcode is known by its first bytes, whatever
    /// `language` says. Anything else must be UTF-8.
    pub fn from_bytes(name: &str, bytes: Vec<u8>, language: Language) -> Result<Module, Error> {
        if legato_llvm::is_bitcode(&bytes) {
            return Ok(Module {
                name: name.into(),
                text: String::new(),
                origin: Origin::Bitcode(bytes),
                signatures: Signatures::default(),
                source: None,
            });
        }
        let text = String::from_utf8(bytes)
            .map_err(|error| Error::new(ErrorKind::Invalid, format!("{name}: {error}")))?;
        Ok(Module::from_text(name, text, language))
    }

    pub(crate) fn built(mut program: Program, signatures: Signatures, target: Target) -> Module {
        program.module.has_no_interposition = true;
        let name = program.module.debug.files.first().cloned().unwrap_or("module".into());
        Module {
            name,
            text: String::new(),
            origin: Origin::Built(Box::new(program), target),
            signatures,
            source: None,
        }
    }

    /// The signature that a builder has declared `symbol` with, if it is a function.
    fn signature(&self, symbol: mir::Symbol) -> Option<&crate::Signature> {
        self.signatures.get(mir::Id::index(symbol))?.as_ref()
    }

    /// Compiles the module to an object, or to text.
    pub fn compile(&self, options: &Options) -> Result<Output, Error> {
        let mut clock = Clock::new(options);
        let mut warnings = Vec::new();
        let mut frames = Vec::new();
        let (target, bytes) = with_bodies!(self, options, Destination::File, clock, |bodies| {
            let target = self.target(bodies.module(), options)?;
            let job = Compilation {
                bodies,
                options,
                is_searched: false,
                clock: &mut clock,
                warnings: &mut warnings,
            };
            let compiled = self.located(target.run(options, job)?)?;
            if options.list_frames {
                frames = compiled.frames();
            }
            let write = || compiled.write(target, options, &mut warnings);
            (target, self.located(clock.time(Pass::Write, write))?)
        });
        self.tidy(&mut warnings);
        let details = warnings.iter().map(|it| Warning::located(it, &self.name, &self.text));
        Ok(Output {
            bytes,
            target,
            times: clock.times(),
            pass_times: clock.pass_times(),
            warnings: render_warnings(&warnings, &self.name, &self.text),
            warning_details: details.collect(),
            frames,
        })
    }

    /// Compiles the module into this process.
    ///
    /// What it does not define is looked for among `imports`, and then in the process and the C
    /// runtime. The target must be the host.
    ///
    /// Some operations call the C library, as a float's remainder calls `fmod`. In a module from a
    /// builder, no import or function of that name takes its place. In one from text it does, as in C.
    pub fn jit(&self, options: &Options, imports: &[(&str, *const ())]) -> Result<Jit, Error> {
        Jit::new(self, options, imports)
    }

    /// Compiles the module and adds it to `linker`. It gives the warnings.
    pub(crate) fn link(
        &self,
        linker: &Linker,
        options: &Options,
        linking: Linking,
    ) -> Result<Vec<String>, Error> {
        let options = &Options { emit: Emit::Object, time_passes: false, ..options.clone() };
        let mut clock = Clock::new(options);
        let mut warnings = Vec::new();
        with_bodies!(self, options, Destination::Memory(linking.mode), clock, |bodies| {
            let target = self.target(bodies.module(), options)?;
            target.check_is_host().map_err(|error| {
                Error::new(error.kind(), format!("{}: {}", self.name, error.message()))
            })?;
            let job = Compilation {
                bodies,
                options,
                is_searched: linking.mode == Mode::Single,
                clock: &mut clock,
                warnings: &mut warnings,
            };
            let Compiled { module, functions } = self.located(target.run(options, job)?)?;
            let Functions::Code(functions) = functions else {
                unreachable!("an object is made of code");
            };
            let request = Request {
                module: &module,
                mode: linking.mode,
                may_replace: linking.may_replace,
                debug: options.debug,
                follows_c: !matches!(self.origin, Origin::Built(..)),
                searches_process: linking.searches_process,
                resolve: linking.resolve,
                source_signature: &|symbol| (linking.hash_signature)(self.signature(symbol)?),
            };
            match linker.add(&request, functions, &mut warnings) {
                Ok(()) => {}
                Err(legato_jit::Error::Assembly(problem)) => self.located(Err(problem))?,
                Err(error) => return Err(link_error(Some(&self.name), error)),
            }
        });
        self.tidy(&mut warnings);
        Ok(render_warnings(&warnings, &self.name, &self.text))
    }

    /// Describes, for each instruction, the steps that make it legal and the rule behind each.
    pub fn explain(&self, options: &Options) -> Result<String, Error> {
        let program = self.program(options)?;
        let explanation = Explanation { program: &program, text: &self.text, options };
        self.located(self.target(&program.module, options)?.run(options, explanation)?)
    }

    /// A web page that follows each instruction through the passes, from the source to the bytes.
    ///
    /// It shows the code that [`Module::compile`] makes with the same options, and quotes the source
    /// files that a builder's locations name. With [`Options::debug`], it also quotes those of LLVM's
    /// debug information.
    pub fn explain_html(&self, options: &Options) -> Result<String, Error> {
        let mut clock = Clock::new(options);
        let page = with_bodies!(self, options, Destination::File, clock, |bodies| {
            let target = self.target(bodies.module(), options)?;
            let input = match self.origin {
                Origin::Text(_) => Input::Text(&self.text),
                Origin::Bitcode(_) | Origin::Built(..) => Input::Other(self.source.as_deref()),
            };
            target.run(options, Viewer { bodies, name: &self.name, input, target, options })?
        });
        page.or_else(|problem| {
            // The viewer overwrites the positions of instructions, so only compiling can tell the place.
            self.compile(&Options { emit: Emit::Assembly, ..options.clone() })?;
            let problem = Diagnostic::new(Position::NONE, problem.to_string());
            self.located(Err(problem.of_kind(DiagnosticKind::Internal)))
        })
    }

    /// Gives [`Module::explain_html`] the text of a builder's first file, which then need not exist.
    pub fn set_source(&mut self, text: impl Into<String>) {
        self.source = Some(text.into());
    }

    /// Runs `main` in the reference interpreter, and gives its exit status.
    ///
    /// `arguments` start with the program's name. Undefined behaviour is an error.
    pub fn interpret(
        &self,
        arguments: &[impl AsRef<[u8]>],
        output: impl Write,
    ) -> Result<i32, Error> {
        let program = self.program(&Options { level: Some(Level::O1), ..Options::default() })?;
        let mut interpreter = Interpreter::new(&program, 0);
        interpreter.set_output(output);
        self.located(interpreter.run_main(arguments).map_err(Diagnostic::from))
    }

    /// The whole module in memory, verified.
    fn program(&self, options: &Options) -> Result<Program, Error> {
        let mut clock = Clock::new(options);
        let program =
            self.located(with_bodies!(self, options, Destination::File, clock, |bodies| {
                bodies.collect()
            }))?;
        let mut verifier = Verifier::default();
        for body in &program.bodies {
            self.located(verifier.verify(&program.module, body, Stage::Generic))?;
        }
        Ok(program)
    }

    fn target(&self, module: &mir::Module, options: &Options) -> Result<Target, Error> {
        let failure =
            |problem: &str| Error::new(ErrorKind::Unsupported, format!("{}: {problem}", self.name));
        match (options.target, &self.origin, &module.triple) {
            (Some(target), Origin::Built(_, own), _) if target != *own => {
                Err(failure(&format!("it was built for {own}, not {target}")))
            }
            (Some(target), ..) | (None, &Origin::Built(_, target), _) => Ok(target),
            (None, _, Some(triple)) => {
                triple.parse().map_err(|error: Error| failure(error.message()))
            }
            (None, _, None) => Target::host(),
        }
    }

    /// Checks a module that was read, and fits it to its destination.
    fn prepare(
        &self,
        module: &mut mir::Module,
        destination: Destination,
        options: &Options,
    ) -> Result<(), Error> {
        if let Destination::Memory(mode) = destination {
            legato_jit::prepare(module, mode);
        } else if let Ok(target) = self.target(module, options)
            && let Some(prepare) = target.format().preparation()
        {
            prepare(module);
        }
        self.located(verify_module(module))
    }

    /// Sorts the warnings, drops those that repeat, and names the places of those in bitcode.
    fn tidy(&self, warnings: &mut Vec<Diagnostic>) {
        tidy_warnings(warnings);
        if let Origin::Bitcode(bytes) = &self.origin
            && !warnings.is_empty()
        {
            let places = BitcodePlaces::new(bytes);
            for warning in warnings {
                *warning = places.describe(warning);
            }
        }
    }

    fn located<T>(&self, result: Result<T, Diagnostic>) -> Result<T, Error> {
        result.map_err(|diagnostic| match &self.origin {
            Origin::Text(_) => Error::located(&diagnostic, &self.name, &self.text),
            Origin::Bitcode(bytes) => {
                Error::located(&BitcodePlaces::new(bytes).describe(&diagnostic), &self.name, "")
            }
            Origin::Built(program, _) => {
                Error::in_built(&diagnostic, &self.name, &program.module.debug)
            }
        })
    }
}

/// A builder's module, fitted to its destination.
fn prepared(
    module: &mir::Module,
    destination: Destination,
    target: Target,
) -> Cow<'_, mir::Module> {
    let mut module = Cow::Borrowed(module);
    if let Destination::Memory(mode) = destination
        && !legato_jit::is_prepared(&module, mode)
    {
        legato_jit::prepare(module.to_mut(), mode);
    } else if let Some(prepare) = target.format().preparation() {
        prepare(module.to_mut());
    }
    module
}

fn read_llvm_ir<'a>(text: &'a str, options: &Options) -> Result<Source<'a>, Diagnostic> {
    let target = |triple: Option<&str>| Target::for_reading(options.target, triple).llvm();
    if options.chosen_level() == Level::O2 {
        return Source::parse_with_hints(text, target);
    }
    Source::parse(text, target)
}

fn read_bitcode<'a>(bytes: &'a [u8], options: &Options) -> Result<Bitcode<'a>, Diagnostic> {
    let target = |triple: Option<&str>| Target::for_reading(options.target, triple).llvm();
    Bitcode::parse(bytes, options.chosen_level() == Level::O2, target)
}

fn read_mir(text: &str) -> Result<Program, Diagnostic> {
    if legato_llvm::is_machine_yaml(text) {
        legato_llvm::read_machine_yaml(text, &Target::ALL.map(Target::llvm))
    } else {
        text::parse(text)
    }
}

/// The functions of a builder, whose variables become SSA values, but not under `-g -O0`,
/// and whose temporaries share memory.
struct Built<'a> {
    module: &'a mir::Module,
    program: &'a Program,
    options: &'a Options,
}

impl pipeline::Source for Built<'_> {
    fn module(&self) -> &mir::Module {
        self.module
    }

    fn size(&self) -> usize {
        self.program.size()
    }

    fn is_verified(&self) -> bool {
        true
    }

    fn loader(&self) -> Loader<'_> {
        Box::new(|index, func, mem2reg, analyses| {
            self.load(index, func, mem2reg, analyses);
            Ok(())
        })
    }
}

impl Built<'_> {
    fn load(
        &self,
        index: usize,
        func: &mut Function,
        mem2reg: &mut Mem2Reg,
        analyses: &mut Analyses,
    ) {
        func.clone_from(&self.program.bodies[index]);
        if !self.options.debug {
            func.debug.clear();
        }
        let level = self.options.chosen_level();
        if level > Level::O0 || func.debug.is_empty() {
            mem2reg.run(func, analyses);
        }
        // The optimizer does better with slots that are still apart, and colours them itself.
        if level < Level::O2 {
            color_all_stack_slots(func, analyses, level == Level::O0);
        }
    }
}

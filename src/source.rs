//! Source text in any of the languages, and what can be done with it.

use std::io::Write;
use std::path::Path;

use legato_mir::interpret::Interpreter;
use legato_mir::{Bodies, Diagnostic, Program, Stage, Verifier, text, verify_module};

use crate::driver::Compilation;
use crate::explain::Explanation;
use crate::pipeline::Clock;
use crate::{Error, Options, Output, Pass, Target};

/// A language that legato reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// legato's generic machine IR, `.mir`.
    Mir,
    /// LLVM IR as text, `.ll`.
    LlvmIr,
}

impl Language {
    /// The language that the extension of `path` names, in any case.
    pub fn of_path(path: &Path) -> Option<Language> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "mir" => Some(Language::Mir),
            "ll" => Some(Language::LlvmIr),
            _ => None,
        }
    }
}

/// The text of one module.
#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    text: String,
    language: Language,
}

/// Binds `$bodies` to the module of `$source`, whose type depends on the language, for `$work`.
macro_rules! with_bodies {
    ($source:expr, $clock:expr, |$bodies:ident| $work:expr) => {
        match $source.language {
            Language::Mir => {
                let $bodies =
                    &$source.checked($clock.time(Pass::Read, || text::parse(&$source.text)))?;
                $work
            }
            Language::LlvmIr => {
                let parsed = $clock.time(Pass::Read, || legato_llvm::Source::parse(&$source.text));
                let $bodies = &$source.checked(parsed)?;
                $work
            }
        }
    };
}

impl Source {
    /// `name` is for error messages.
    pub fn new(name: impl Into<String>, text: impl Into<String>, language: Language) -> Source {
        Source { name: name.into(), text: text.into(), language }
    }

    /// The contents of a file, which must be UTF-8 text.
    pub fn from_bytes(name: &str, bytes: Vec<u8>, language: Language) -> Result<Source, Error> {
        if legato_llvm::is_bitcode(&bytes) {
            return Err(Error::new(format!("{name}: {}", legato_llvm::BITCODE_MESSAGE)));
        }
        let text =
            String::from_utf8(bytes).map_err(|error| Error::new(format!("{name}: {error}")))?;
        Ok(Source::new(name, text, language))
    }

    /// Compiles the module.
    pub fn compile(&self, options: &Options) -> Result<Output, Error> {
        let mut clock = Clock::new(options);
        let (target, bytes) = with_bodies!(self, clock, |bodies| {
            let target = self.target(bodies, options)?;
            (target, target.run(options.cpu, Compilation { bodies, options, clock: &mut clock })?)
        });
        Ok(Output { bytes: self.located(bytes)?, target, times: clock.times() })
    }

    /// Describes, for each instruction, the steps that make it legal and the rule behind each.
    pub fn explain(&self, options: &Options) -> Result<String, Error> {
        let program = self.program()?;
        self.target(&program, options)?.run(options.cpu, Explanation { program, text: &self.text })
    }

    /// Runs `main` in the reference interpreter, and gives its exit status.
    ///
    /// `arguments` start with the program's name. Undefined behaviour is an error.
    pub fn interpret(
        &self,
        arguments: &[impl AsRef<[u8]>],
        output: impl Write,
    ) -> Result<i32, Error> {
        let program = self.program()?;
        let mut interpreter = Interpreter::new(&program, 0);
        interpreter.set_output(output);
        self.located(interpreter.run_main(arguments).map_err(Diagnostic::from))
    }

    /// The whole module in memory, verified.
    fn program(&self) -> Result<Program, Error> {
        let mut clock = Clock::new(&Options::default());
        let program = self.located(with_bodies!(self, clock, |bodies| Program::collect(bodies)))?;
        let mut verifier = Verifier::default();
        for body in &program.bodies {
            self.located(verifier.verify(&program.module, body, Stage::Generic))?;
        }
        Ok(program)
    }

    fn target(&self, bodies: &impl Bodies, options: &Options) -> Result<Target, Error> {
        match (options.target, &bodies.module().triple) {
            (Some(target), _) => Ok(target),
            (None, Some(triple)) => triple
                .parse()
                .map_err(|error: Error| Error::new(format!("{}: {}", self.name, error.message()))),
            (None, None) => Target::host(),
        }
    }

    fn checked<B: Bodies>(&self, parsed: Result<B, Diagnostic>) -> Result<B, Error> {
        self.located(parsed.and_then(|bodies| verify_module(bodies.module()).map(|()| bodies)))
    }

    fn located<T>(&self, result: Result<T, Diagnostic>) -> Result<T, Error> {
        result.map_err(|diagnostic| Error::located(&diagnostic, &self.name, &self.text))
    }
}

//! The user's arguments, as far as they must be understood before clang's driver sees them.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use crate::files::STANDARD_STREAM;
use crate::{Failure, Result};

const MAX_RESPONSE_FILES: usize = 10_000;
const CXX_EXTENSIONS: [&str; 11] =
    ["cc", "cp", "cpp", "cxx", "c++", "C", "CC", "CPP", "CXX", "C++", "ii"];
/// The files that clang's driver for C++ would take for C++, with their languages.
const C_EXTENSIONS: [(&str, &str); 3] = [("c", "c"), ("i", "cpp-output"), ("h", "c-header")];

/// The options whose value is the next argument.
const WITH_VALUE: &str = "-o -x -D -U -I -L -l -B -F -T -e -u -z -MF -MT -MQ -MJ -Xclang -Xlinker \
    -Xassembler -Xpreprocessor -Xanalyzer -mllvm -target -include -include-pch -imacros -isystem \
    -iquote -idirafter -iprefix -iwithprefix -iwithprefixbefore -isysroot -iwithsysroot \
    -ivfsoverlay -cxx-isystem -resource-dir -rpath -dumpdir -mthread-model -working-directory \
    -fdebug-compilation-dir -serialize-diagnostics --serialize-diagnostics --sysroot --param \
    -gen-cdb-fragment-path --output --language --include --config";
/// The options with which the driver stops before the linker.
const STOPS_EARLY: &str = "-c -S -E -M -MM -fsyntax-only --compile --assemble --preprocess \
    --precompile --analyze";
/// The starts of the options with which `-c` is still one job,
const PLAIN: &str = "-o -x -D -U -I -W -O -g -f -m -i -w -std -nostd -pthread -pipe -pedantic -pg \
    -ansi -MD -MMD -MF -MT -MQ -MP -target --target --sysroot --param --coverage --driver-mode=g++ \
    -Qunused-arguments";
/// and the exceptions among those.
const NOT_PLAIN: &str = "-fsyntax-only -fdriver-only -fno-integrated-as -fembed-bitcode -fmodule \
    -fopenmp-targets -foffload -fsycl -fthinlto -gen- -working-directory -mcpu=help -mtune=help";

enum Argument {
    /// With its value, if that is a word of its own.
    Option(OsString, Option<OsString>),
    /// A file, and the language that `-x` has given it.
    Input(OsString, Option<OsString>),
}

pub struct CommandLine {
    arguments: Vec<Argument>,
    /// Whether files of C are marked as such, for the sake of the driver for C++.
    marks_c_files: bool,
}

fn is_among(word: &OsStr, list: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| word == entry)
}

fn starts_with_any(word: &OsStr, list: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| word.as_bytes().starts_with(entry.as_bytes()))
}

fn extension(path: &OsStr) -> &str {
    Path::new(path).extension().and_then(OsStr::to_str).unwrap_or_default()
}

fn is_cxx(path: &OsStr, language: Option<&OsStr>) -> bool {
    match language {
        Some(language) => is_among(language, "c++ c++-cpp-output"),
        None => CXX_EXTENSIONS.contains(&extension(path)),
    }
}

fn is_c(path: &OsStr, language: Option<&OsStr>) -> bool {
    match language {
        Some(language) => is_among(language, "c cpp-output"),
        None => ["c", "i"].contains(&extension(path)),
    }
}

impl CommandLine {
    pub fn parse(words: Vec<OsString>) -> Result<CommandLine> {
        let mut words = expand_response_files(words)?.into_iter();
        let mut arguments = Vec::new();
        let mut language = None;
        let mut has_only_inputs = false;
        while let Some(word) = words.next() {
            if has_only_inputs || word == STANDARD_STREAM || !word.as_bytes().starts_with(b"-") {
                arguments.push(Argument::Input(word, language.clone()));
                continue;
            }
            has_only_inputs = word == "--";
            let value = if is_among(&word, WITH_VALUE) { words.next() } else { None };
            if let Some(joined) = word.as_bytes().strip_prefix(b"-x") {
                let name = value.as_deref().unwrap_or(OsStr::from_bytes(joined));
                language = (name != "none").then(|| name.to_owned());
            }
            arguments.push(Argument::Option(word, value));
        }
        Ok(CommandLine { arguments, marks_c_files: false })
    }

    /// The words for clang's driver.
    pub fn arguments(&self) -> Vec<OsString> {
        let mut words: Vec<OsString> = Vec::new();
        let mut has_marked = false;
        for argument in &self.arguments {
            match argument {
                Argument::Option(name, value) => {
                    words.push(name.clone());
                    words.extend(value.clone());
                }
                Argument::Input(path, None) if self.marks_c_files => {
                    let language = C_EXTENSIONS.iter().find(|(it, _)| *it == extension(path));
                    match language {
                        Some((_, language)) => words.extend(["-x".into(), language.into()]),
                        None if has_marked => words.extend(["-x".into(), "none".into()]),
                        None => {}
                    }
                    has_marked = language.is_some();
                    words.push(path.clone());
                }
                Argument::Input(path, _) => words.push(path.clone()),
            }
        }
        words
    }

    /// The options, without the values that are words of their own.
    pub fn options(&self) -> impl Iterator<Item = &OsStr> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Option(name, _) => Some(name.as_os_str()),
            Argument::Input(..) => None,
        })
    }

    pub fn has(&self, option: &str) -> bool {
        self.options().any(|name| name == option)
    }

    fn inputs_with_languages(&self) -> impl Iterator<Item = (&OsStr, Option<&OsStr>)> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Input(path, language) => Some((path.as_os_str(), language.as_deref())),
            Argument::Option(..) => None,
        })
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Path> {
        self.inputs_with_languages().map(|(path, _)| Path::new(path))
    }

    pub fn has_cxx_source(&self) -> bool {
        self.inputs_with_languages().any(|(path, language)| is_cxx(path, language))
    }

    pub fn links(&self) -> bool {
        !self.options().any(|name| is_among(name, STOPS_EARLY))
    }

    /// Whether the driver is to write an entry of a compilation database.
    pub fn asks_for_database(&self) -> bool {
        self.options().any(|name| starts_with_any(name, "-MJ -gen-cdb-fragment-path"))
    }

    /// Whether it passes by the driver, as `-cc1` does.
    pub fn is_for_internal_tool(&self) -> bool {
        matches!(self.arguments.first(), Some(Argument::Option(name, _)) if starts_with_any(name, "-cc1"))
    }

    /// Whether the driver would do no more than compile one file of C or C++ into another file. A pipe
    /// is no such file, since it cannot be read again.
    pub fn is_plain_compilation(&self) -> bool {
        let inputs: Vec<_> = self.inputs_with_languages().collect();
        let [(path, language)] = inputs[..] else { return false };
        let is_plain = |name: &OsStr| {
            name == "-c" || starts_with_any(name, PLAIN) && !starts_with_any(name, NOT_PLAIN)
        };
        self.has("-c")
            && (is_c(path, language) || is_cxx(path, language))
            && path != STANDARD_STREAM
            && Path::new(path).is_file()
            && self.options().all(is_plain)
            && self.values_of("-o").chain(self.values_of("-MF")).all(is_ordinary_file)
    }

    fn values_of(&self, option: &str) -> impl Iterator<Item = &OsStr> {
        self.arguments.iter().filter_map(move |argument| {
            let Argument::Option(name, value) = argument else { return None };
            let joined = name.as_bytes().strip_prefix(option.as_bytes())?;
            Some(value.as_deref().unwrap_or(OsStr::from_bytes(joined)))
        })
    }

    /// Has clang act as `clang++`.
    pub fn use_cxx_driver(&mut self) {
        self.arguments.insert(0, Argument::Option("--driver-mode=g++".into(), None));
    }

    /// Has clang link as `clang++` does, but leave C as it is.
    pub fn link_as_cxx(&mut self) {
        self.use_cxx_driver();
        // After `--`, a mark would be taken for a file.
        self.marks_c_files = !self.has("--");
    }

    /// Takes back a request for link-time optimization, with which LLVM would generate the code, and
    /// tells whether there was one. Whoever asks for IR gets it as they like.
    pub fn turn_lto_off(&mut self) -> bool {
        let is_switch = |argument: &Argument| {
            matches!(argument, Argument::Option(name, _)
                if is_among(name, "-flto -fno-lto") || starts_with_any(name, "-flto="))
        };
        let Some(last) = self.arguments.iter().rposition(is_switch) else { return false };
        let is_off =
            matches!(&self.arguments[last], Argument::Option(name, _) if name == "-fno-lto");
        if is_off || self.has("-emit-llvm") {
            return false;
        }
        self.arguments.insert(last + 1, Argument::Option("-fno-lto".into(), None));
        true
    }
}

/// Whether what is written to `path` can be read back.
fn is_ordinary_file(path: &OsStr) -> bool {
    let metadata = fs::symlink_metadata(path);
    path != STANDARD_STREAM && metadata.map_or(true, |metadata| metadata.is_file())
}

/// Replaces each `@FILE` by the words in that file. One that cannot be read is left to the driver.
fn expand_response_files(words: Vec<OsString>) -> Result<Vec<OsString>> {
    let mut pending = words;
    pending.reverse();
    let mut expanded = Vec::new();
    let mut files = 0;
    while let Some(word) = pending.pop() {
        let path = word.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes);
        let Some(text) = path.and_then(|path| fs::read(path).ok()) else {
            expanded.push(word);
            continue;
        };
        files += 1;
        if files > MAX_RESPONSE_FILES {
            return Err(Failure::new(word.display(), "the response files include each other"));
        }
        pending.extend(split_response_file(&text).into_iter().rev());
    }
    Ok(expanded)
}

/// Unlike in a shell, a backslash escapes within any quotes, and `#` starts no comment.
fn split_response_file(text: &[u8]) -> Vec<OsString> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut open_quote = None;
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        if open_quote.is_none() && byte.is_ascii_whitespace() {
            words.extend(word.take().map(OsString::from_vec));
            continue;
        }
        let word = word.get_or_insert_default();
        match (byte, open_quote) {
            (b'\\', _) => word.extend(bytes.next()),
            (b'"' | b'\'', None) => open_quote = Some(byte),
            (_, Some(quote)) if byte == quote => open_quote = None,
            _ => word.push(byte),
        }
    }
    words.extend(word.map(OsString::from_vec));
    words
}

//! What the objects and the static libraries of a link hold.

use std::fs;
use std::path::Path;

use object::read::archive::ArchiveFile;
use object::{BinaryFormat, File, Object, ObjectKind, ObjectSymbol};

/// The starts of the names of C++'s runtime that are not mangled.
const CXX_RUNTIME: [&str; 7] = [
    "__gxx_",
    "__dynamic_cast",
    "__cxa_allocate",
    "__cxa_guard",
    "__cxa_pure",
    "__cxa_demangle",
    "__cxa_get_",
];

pub fn has_bitcode(path: &Path) -> bool {
    any_object(path, legato_llvm::is_bitcode)
}

pub fn has_cxx_code(path: &Path) -> bool {
    any_object(path, |bytes| {
        let Ok(file) = File::parse(bytes) else { return false };
        let prefix = if file.format() == BinaryFormat::MachO { "_" } else { "" };
        let mut names = file.symbols().filter_map(|it| it.name().ok()?.strip_prefix(prefix));
        file.kind() == ObjectKind::Relocatable && names.any(is_cxx_name)
    })
}

fn is_cxx_name(name: &str) -> bool {
    // Rust mangles names in the same way, and ends them with a hash.
    let is_rust = || {
        let hash = name.rsplit_once("17h").and_then(|(_, rest)| rest.get(..17)?.strip_suffix('E'));
        hash.is_some_and(|hash| hash.bytes().all(|digit| digit.is_ascii_hexdigit()))
    };
    // These are the vector variants of C's functions.
    let is_vector_variant = name.starts_with("_ZGV");
    name.starts_with("_Z") && !is_vector_variant && !is_rust()
        || CXX_RUNTIME.iter().any(|start| name.starts_with(start))
}

/// Whether `test` holds for the file, or for a member if it is an archive. The linker reports what
/// cannot be read.
fn any_object(path: &Path, test: impl Fn(&[u8]) -> bool) -> bool {
    let Some(bytes) = read_linker_input(path) else { return false };
    let Ok(archive) = ArchiveFile::parse(&*bytes) else { return test(&bytes) };
    archive.members().map_while(Result::ok).any(|member| {
        if !archive.is_thin() {
            return member.data(&*bytes).is_ok_and(&test);
        }
        let name = String::from_utf8_lossy(member.name());
        read_linker_input(&path.with_file_name(&*name)).is_some_and(|bytes| test(&bytes))
    })
}

/// It leaves alone pipes, shared libraries, and the IR that legato is to compile.
fn read_linker_input(path: &Path) -> Option<Vec<u8>> {
    let is_other = path.extension().is_some_and(|it| it == "so" || it == "bc");
    if is_other || !path.is_file() {
        return None;
    }
    fs::read(path).ok()
}

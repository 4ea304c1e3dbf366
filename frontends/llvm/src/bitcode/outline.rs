//! What a file holds, before any of it is given a meaning.

use legato_mir::{Diagnostic, Position};

use super::codes::{block, module};
use super::container::{Block, Operands, Records, Stream, bytes_of};
use super::damaged;
use crate::{Result, error, unsupported};

const MAGIC: &[u8; 4] = b"BC\xc0\xde";
/// It starts five words, of which the third and the fourth say where the bitcode lies.
const WRAPPER_MAGIC: &[u8; 4] = b"\xde\xc0\x17\x0b";
/// The latest version of LLVM whose records are all known here.
const LATEST_LLVM: u32 = 22;
/// That of the format in which operands are relative, and names lie in a string table.
const MODULE_VERSION: u64 = 2;

/// Whether a file starts as LLVM bitcode does, bare or in a wrapper.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

pub struct Outline<'a> {
    pub stream: Stream<'a>,
    /// The records of the module, and where its blocks are.
    pub module: Records,
    /// The string table.
    names: &'a [u8],
    pub warning: Option<Diagnostic>,
}

impl<'a> Outline<'a> {
    pub fn read(file: &'a [u8]) -> Result<Outline<'a>> {
        crate::check_size(file.len())?;
        let bytes = unwrap(file).filter(|bytes| bytes.starts_with(MAGIC));
        let bytes = bytes.ok_or_else(|| damaged(Position::NONE, "its wrapper holds none"))?;
        let mut stream = Stream::new(bytes);
        let blocks = stream.top_level()?;
        let of_kind = |id| blocks.iter().copied().filter(move |block| block.id == id);
        let find = |id, name| {
            let missing = || damaged(Position::NONE, format_args!("it has no {name}"));
            of_kind(id).next().ok_or_else(missing)
        };
        if of_kind(block::MODULE).count() > 1 {
            return Err(unsupported(Position::NONE, "a file with several modules"));
        }
        let warning = check_producer(&stream.records(of_kind(block::IDENTIFICATION).next())?)?;
        let module = stream.records(Some(find(block::MODULE, "module")?))?;
        let version = module.iter().find(|&(code, _)| code == module::VERSION);
        if version.is_none_or(|(_, operands)| operands.get(0) != MODULE_VERSION) {
            return Err(unsupported(Position::NONE, "this version of the bitcode format"));
        }
        if let Some(block) = module.block(block::INFO)? {
            stream.read_block_info(block)?;
        }
        let table = stream.records(Some(find(block::STRING_TABLE, "string table")?))?;
        let names = match table.iter().next() {
            Some((_, mut operands)) => stream.blob(&mut operands)?,
            None => &[],
        };
        Ok(Outline { stream, module, names, warning })
    }

    /// The contents of the module's block of this kind, if it has one.
    pub fn records(&self, id: u32) -> Result<Records> {
        self.stream.records(self.module.block(id)?)
    }

    /// The records of variables, functions, aliases and ifuncs. They are the first values.
    pub fn globals(&self) -> impl Iterator<Item = (u32, Operands<'_>)> {
        self.module.iter().filter(|&(code, _)| {
            matches!(code, module::VARIABLE | module::FUNCTION | module::ALIAS | module::IFUNC)
        })
    }

    /// The bodies, in the order of the functions that have one.
    pub fn bodies(&self) -> impl Iterator<Item = Block> {
        self.module.blocks.iter().copied().filter(|block| block.id == block::FUNCTION)
    }

    /// That of a global or a comdat.
    pub fn name(&self, mut record: Operands) -> Result<&'a [u8]> {
        let [start, length] = record.take_array()?;
        let name = self.names.get(start as usize..).and_then(|rest| rest.get(..length as usize));
        name.ok_or_else(|| damaged(record.at, "a name lies outside the string table"))
    }
}

/// Whether the record of a global is that of a function's definition.
pub fn has_body(code: u32, record: Operands) -> bool {
    const IS_DECLARATION: usize = 4;
    code == module::FUNCTION && record.get(IS_DECLARATION) == 0
}

fn unwrap(file: &[u8]) -> Option<&[u8]> {
    if !file.starts_with(WRAPPER_MAGIC) {
        return Some(file);
    }
    let word = |index: usize| Some(u32::from_le_bytes(*file.get(4 * index..)?.first_chunk()?));
    file.get(word(2)? as usize..)?.get(..word(3)? as usize)
}

/// A later LLVM may add operands to a record, and those would go unseen, so it gets a warning.
fn check_producer(identification: &Records) -> Result<Option<Diagnostic>> {
    const PRODUCER: u32 = 1;
    const EPOCH: u32 = 2;
    let mut warning = None;
    for (code, operands) in identification.iter() {
        if code == EPOCH && operands.get(0) != 0 {
            return Err(unsupported(Position::NONE, "this epoch of the bitcode format"));
        }
        if code == PRODUCER
            && let Some(version) = major_version(&bytes_of(operands.rest))
            && version > LATEST_LLVM
        {
            let message = format!(
                "this is bitcode of LLVM {version}, and legato knows the format only up to LLVM \
                 {LATEST_LLVM}"
            );
            warning = Some(error(Position::NONE, message));
        }
    }
    Ok(warning)
}

/// `producer` is such as `LLVM22.1.8`.
fn major_version(producer: &[u8]) -> Option<u32> {
    str::from_utf8(producer).ok()?.strip_prefix("LLVM")?.split('.').next()?.parse().ok()
}

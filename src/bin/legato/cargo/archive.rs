//! Archives in GNU's format, as rlibs and static libraries are.

use std::borrow::Cow;
use std::fs::File;
use std::io::Write;

use object::read::archive::ArchiveFile;
use object::{Object, ObjectSymbol, ReadCache, ReadRef};

const MAGIC: &[u8] = b"!<arch>\n";
const HEADER_SIZE: usize = 60;

pub struct Member<'a> {
    pub name: Vec<u8>,
    pub bytes: Cow<'a, [u8]>,
}

pub fn members(bytes: &[u8]) -> object::Result<Vec<Member<'_>>> {
    let archive = ArchiveFile::parse(bytes)?;
    let mut members = Vec::new();
    for member in archive.members() {
        let member = member?;
        members.push(Member { name: member.name().into(), bytes: member.data(bytes)?.into() });
    }
    Ok(members)
}

/// Whether the file is an archive, and `test` holds for the first four bytes of any member.
pub fn any_member_starts(file: File, test: impl Fn(&[u8]) -> bool) -> bool {
    let file = ReadCache::new(file);
    let Ok(archive) = ArchiveFile::parse(&file) else { return false };
    let mut starts = archive.members().map_while(Result::ok).map(|member| member.file_range().0);
    !archive.is_thin() && starts.any(|start| (&file).read_bytes_at(start, 4).is_ok_and(&test))
}

/// An archive with an index of the symbols that its members define.
pub fn write(members: &[Member]) -> Result<Vec<u8>, &'static str> {
    let symbols: Vec<Vec<&[u8]>> = members.iter().map(|it| defined_symbols(&it.bytes)).collect();
    let count: usize = symbols.iter().map(Vec::len).sum();
    let mut symbol_names = Vec::new();
    for name in symbols.iter().flatten() {
        symbol_names.extend_from_slice(name);
        symbol_names.push(0);
    }
    // Every name goes into the table of long ones, and a header has its offset there.
    let mut member_names = Vec::new();
    let mut references = Vec::new();
    for member in members {
        references.push(format!("/{}", member_names.len()));
        member_names.extend_from_slice(&member.name);
        member_names.extend_from_slice(b"/\n");
    }

    let room = |size: usize| HEADER_SIZE + size.next_multiple_of(2);
    let word = |number: usize| u32::try_from(number).map_err(|_| "it would have 4 GiB or more");
    let mut offset =
        MAGIC.len() + room(4 + 4 * count + symbol_names.len()) + room(member_names.len());
    let mut index = word(count)?.to_be_bytes().to_vec();
    for (member, symbols) in members.iter().zip(&symbols) {
        index.extend(word(offset)?.to_be_bytes().repeat(symbols.len()));
        offset += room(member.bytes.len());
    }
    index.extend(symbol_names);

    let mut archive = Vec::with_capacity(offset);
    archive.extend_from_slice(MAGIC);
    append(&mut archive, "/", &index);
    append(&mut archive, "//", &member_names);
    for (member, reference) in members.iter().zip(references) {
        append(&mut archive, &reference, &member.bytes);
    }
    Ok(archive)
}

/// The date, the owner and the group are zero.
fn append(archive: &mut Vec<u8>, name: &str, bytes: &[u8]) {
    _ = writeln!(archive, "{name:<16}{0:<12}{0:<6}{0:<6}{1:<8}{2:<10}`", 0, 644, bytes.len());
    archive.extend_from_slice(bytes);
    if !bytes.len().is_multiple_of(2) {
        archive.push(b'\n');
    }
}

fn defined_symbols(bytes: &[u8]) -> Vec<&[u8]> {
    let Ok(file) = object::File::parse(bytes) else { return Vec::new() };
    let defined = file.symbols().filter(|symbol| !symbol.is_local() && !symbol.is_undefined());
    defined.filter_map(|symbol| symbol.name_bytes().ok()).collect()
}

//! The bytes that gimli writes, with the relocations that they need.

use gimli::LittleEndian;
use gimli::write::{Error, RelocateWriter, Relocation, Result, Writer};

#[derive(Clone, Default)]
pub struct Section {
    bytes: Bytes,
    /// A symbol's number is the index of a [`legato_mir::Symbol`].
    pub relocations: Vec<Relocation>,
}

impl Section {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes.0
    }
}

/// As gimli's `EndianVec`, but with a short cut for one byte, which is what most numbers take.
#[derive(Clone, Default)]
pub struct Bytes(Vec<u8>);

impl Writer for Bytes {
    type Endian = LittleEndian;

    fn endian(&self) -> LittleEndian {
        LittleEndian
    }

    #[inline]
    fn len(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        match *bytes {
            [byte] => self.0.push(byte),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    #[inline]
    fn write_at(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        let field = self.0.get_mut(offset..offset + bytes.len());
        field.ok_or(Error::OffsetOutOfBounds)?.copy_from_slice(bytes);
        Ok(())
    }
}

impl RelocateWriter for Section {
    type Writer = Bytes;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

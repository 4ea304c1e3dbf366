//! Variables and constants.

use foldhash::HashSet;
use legato_mir::{Data, Linkage, Origin};
use object::SectionKind;

use super::SourceWriter;
use super::names::constant_label;
use crate::assembler::string;
use crate::listing::displaced;
use crate::sections::{SectionKey, is_mergeable_string, is_writable};
use crate::{Code, Referent};

const BYTES_PER_LINE: usize = 32;

impl<'a> SourceWriter<'a> {
    /// Those that code loads. Equal ones are written once.
    pub(super) fn add_constants(&mut self, functions: &[Code]) {
        let mut written = HashSet::default();
        for code in functions {
            for reloc in &code.relocs {
                let Referent::Constant(constant) = reloc.referent else { continue };
                let bytes = code.constants.bytes(constant);
                if !written.insert(bytes) {
                    continue;
                }
                let key = SectionKey::plain(format!(".rodata.{}", bytes.len()));
                self.enter(key, SectionKind::ReadOnlyData);
                line!(self, "\t.balign {}", bytes.len());
                line!(self, "{}:", constant_label(&code.constants.hexadecimal(constant)));
                self.add_bytes(bytes);
            }
        }
    }

    pub(super) fn add_all_data(&mut self) {
        // Writable data goes first, so that it decides the flags of a section that has both kinds.
        for writable in [true, false] {
            for data in self.module.data.iter().filter(|data| is_writable(data) == writable) {
                self.add_data(data);
            }
        }
    }

    fn add_data(&mut self, data: &'a Data) {
        let symbol = &self.module.symbols[data.symbol];
        let name = self.names.of(data.symbol);
        line!(self, "");
        if symbol.linkage == Linkage::Common {
            self.add_binding(data.symbol);
            line!(self, "\t.comm {name}, {}, {}", data.size, data.align.bytes());
            return;
        }
        if is_mergeable_string(data, symbol) {
            self.switch_to(".rodata.str1.1,\"aMS\",@progbits,1");
            let text = &data.bytes[..data.size as usize - 1];
            line!(self, "{name}:\n\t.asciz {}", string(text));
            return;
        }
        let (key, kind) = SectionKey::of_data(self.module, data, self.options);
        self.enter(key, kind);
        line!(self, "\t.balign {}", data.align.bytes());
        self.define(data.symbol);
        let mut written = 0;
        for reloc in &data.relocs {
            self.add_part(data, written, reloc.offset);
            let size = reloc.ty().bytes();
            let past = |name: &str| displaced(name.to_owned(), reloc.addend);
            let value = match reloc.origin {
                Origin::Zero => past(self.names.of(reloc.symbol)),
                Origin::Itself(_) => format!("{} - .", past(self.names.near(reloc.symbol))),
                Origin::Label(base, _) => {
                    format!("{} - {}", past(self.names.of(reloc.symbol)), self.names.of(base))
                }
            };
            self.add_number(size, &value);
            written = reloc.offset + u64::from(size);
        }
        self.add_part(data, written, data.size);
        line!(self, "\t.size {name}, {}", data.size);
    }

    fn add_part(&mut self, data: &Data, start: u64, end: u64) {
        let stored = data.bytes.get(start as usize..data.bytes.len().min(end as usize));
        let stored = stored.unwrap_or_default();
        let stored = if stored.iter().all(|&byte| byte == 0) { &[] } else { stored };
        self.add_bytes(stored);
        let zeros = end - start - stored.len() as u64;
        if zeros > 0 {
            line!(self, "\t.zero {zeros}");
        }
    }

    pub(super) fn add_bytes(&mut self, bytes: &[u8]) {
        for chunk in bytes.chunks(BYTES_PER_LINE) {
            line!(self, "\t.ascii {}", string(chunk));
        }
    }

    /// An expression that takes `size` bytes.
    pub(super) fn add_number(&mut self, size: u32, value: &str) {
        let directive = match size {
            1 => "byte",
            2 => "short",
            4 => "long",
            _ => "quad",
        };
        line!(self, "\t.{directive} {value}");
    }
}

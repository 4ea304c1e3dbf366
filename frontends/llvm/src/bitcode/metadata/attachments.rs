//! The nodes that are attached to globals, functions and instructions, each with its kind.

use legato_mir::Diagnostic;

use crate::Result;
use crate::bitcode::codes::metadata as code;
use crate::bitcode::container::{Operands, Records, bytes_of};
use crate::bitcode::damaged;
use crate::treatment::{Kind, Treatment};

enum Meaning {
    Ignored,
    Debug,
    Assignment,
    Weights,
    Access,
    SanitizerType,
    /// It is refused or unknown.
    Reported(String),
}

/// What the number of each kind stands for.
pub struct Kinds(Vec<Meaning>);

/// The numbers of the attached nodes that matter.
#[derive(Clone, Copy, Default)]
pub struct Attached {
    pub debug: Option<u32>,
    /// `!DIAssignID`
    pub assignment: Option<u32>,
    /// `!prof`
    pub weights: Option<u32>,
    /// `!tbaa`, if hints are read.
    pub access: Option<u32>,
    /// `!func_sanitize`
    pub sanitizer_type: Option<u32>,
}

impl Kinds {
    pub fn read(records: &Records, reads_hints: bool) -> Result<Kinds> {
        let mut meanings = Vec::new();
        for (code, mut record) in records.iter() {
            if code != code::KIND || record.take()? != meanings.len() as u64 {
                return Err(damaged(record.at, "the kinds of metadata are out of order"));
            }
            let name = bytes_of(record.rest);
            meanings.push(match &*String::from_utf8_lossy(&name) {
                "dbg" => Meaning::Debug,
                "DIAssignID" => Meaning::Assignment,
                "prof" => Meaning::Weights,
                "tbaa" if reads_hints => Meaning::Access,
                "func_sanitize" => Meaning::SanitizerType,
                name => match Kind::Metadata.treatment(name) {
                    Some(Treatment::Honoured | Treatment::Hint) => Meaning::Ignored,
                    Some(Treatment::Refused) | None => Meaning::Reported(name.to_owned()),
                },
            });
        }
        Ok(Kinds(meanings))
    }

    /// Whether all of these pairs of a kind and a node can be passed over.
    #[inline]
    pub fn ignore_all(&self, pairs: &[u64]) -> bool {
        let is_ignored = |&kind: &u64| matches!(self.0.get(kind as usize), Some(Meaning::Ignored));
        pairs.iter().step_by(2).all(is_ignored)
    }

    /// Reads pairs of a kind and a node.
    pub fn attached(
        &self,
        mut pairs: Operands,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Attached> {
        let mut found = Attached::default();
        while !pairs.is_empty() {
            let [kind, node] = pairs.take_array()?;
            let node = Some(node as u32);
            let undefined = || damaged(pairs.at, "a kind of metadata is not defined");
            match self.0.get(kind as usize).ok_or_else(undefined)? {
                Meaning::Ignored => {}
                Meaning::Debug => found.debug = found.debug.or(node),
                Meaning::Assignment => found.assignment = node,
                Meaning::Weights => found.weights = node,
                Meaning::Access => found.access = node,
                Meaning::SanitizerType => found.sanitizer_type = node,
                Meaning::Reported(name) => {
                    Kind::Metadata.is_honoured(name, None, pairs.at, warnings)?;
                }
            }
        }
        Ok(found)
    }

    /// The attachments of a function itself, among those in its body's `block`. Any other record
    /// there starts with the index of an instruction, and so has an odd length.
    pub fn of_function(&self, block: &Records, warnings: &mut Vec<Diagnostic>) -> Result<Attached> {
        match block.iter().next() {
            Some((code::ATTACHMENT, record)) if record.rest.len().is_multiple_of(2) => {
                self.attached(record, warnings)
            }
            _ => Ok(Attached::default()),
        }
    }
}

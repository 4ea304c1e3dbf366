//! The crate's interface on a host that it does not support. The linker refuses every module, and so
//! stays empty.

#![expect(unsafe_code, reason = "the signatures are those that Linux has")]
#![expect(clippy::missing_safety_doc, reason = "nothing here runs any code")]

use std::ffi::CString;
use std::ops::Range;

use legato_emit::{Code, InstructionSet};
use legato_mir::{Diagnostic, Module};

use crate::error::Result;
use crate::{Error, Found, Mode, Request};

pub struct Linker(());

impl Linker {
    pub fn new(_: &'static InstructionSet) -> Linker {
        Linker(())
    }

    pub fn add(&self, _: &Request, _: Vec<Code>, _: &mut Vec<Diagnostic>) -> Result<()> {
        Err(refusal())
    }

    pub unsafe fn remove(&self, _: &[&str]) -> Result<()> {
        Err(refusal())
    }

    pub fn find(&self, _: &str) -> Option<Found> {
        None
    }

    pub fn name_count(&self) -> usize {
        0
    }

    pub fn function_at(&self, _: usize) -> Option<LoadedFunction> {
        None
    }

    pub fn function_named(&self, _: &str) -> Option<LoadedFunction> {
        None
    }

    pub fn functions_since(&self, _: &mut u64) -> Vec<LoadedFunction> {
        Vec::new()
    }

    pub unsafe fn run_constructors(&self) {}

    pub unsafe fn free_superseded(&self) {}
}

fn refusal() -> Error {
    Error::unsupported("legato has a JIT only on Linux")
}

#[derive(Clone)]
pub enum LoadedFunction {}

impl LoadedFunction {
    pub fn name(&self) -> &str {
        match *self {}
    }

    pub fn range(&self) -> Range<usize> {
        match *self {}
    }

    pub fn trap_at(&self, _: usize) -> Option<u16> {
        match *self {}
    }

    pub fn stack_map_at(&self, _: usize) -> Option<&[i32]> {
        match *self {}
    }
}

pub fn is_prepared(_: &Module, _: Mode) -> bool {
    true
}

pub fn prepare(_: &mut Module, _: Mode) {}

pub unsafe fn run_main(_: Linker, _: usize, _: Vec<CString>) -> i32 {
    unreachable!("an empty linker has no `main`")
}

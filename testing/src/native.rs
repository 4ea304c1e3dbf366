//! Runs many kernels on a machine, in one program.

use std::fmt::Write;

use legato_mir::text;

use crate::{Kernel, Sample};

/// Kernels with their samples.
pub struct Batch(pub Vec<(Kernel, Vec<Sample>)>);

impl Batch {
    fn runs(&self) -> impl Iterator<Item = (usize, &Kernel, &Sample)> {
        let kernels = self.0.iter().enumerate();
        kernels.flat_map(|(index, (kernel, samples))| {
            samples.iter().map(move |sample| (index, kernel, sample))
        })
    }

    /// A program in MIR that writes the output of each kernel for each sample.
    ///
    /// Every input and output ends where a page does, and the next page may not be touched.
    pub fn program(&self) -> String {
        let mut out = String::from(include_str!("native.mir"));
        for (index, (kernel, _)) in self.0.iter().enumerate() {
            let mut program = kernel.program.clone();
            for symbol in program.module.symbols.iter_mut() {
                _ = write!(symbol.name, ".{index}");
            }
            out += &text::print(&program);
        }
        out += "const @runs =";
        for (index, _, Sample { input, output }) in self.runs() {
            let bytes: String = input.iter().map(|byte| format!("\\{byte:02X}")).collect();
            let read = input.len();
            let written = output.len();
            _ = writeln!(out, " @kernel.{index}, i64 {read}, i64 {written}, c\"{bytes}\",");
        }
        out + " i64 0\n"
    }

    /// Panics unless `output`, which the program wrote, is right.
    pub fn judge(&self, mut output: &[u8], context: &str) {
        for (_, kernel, sample) in self.runs() {
            let Some(own) = output.split_off(..sample.output.len()) else {
                panic!("{context}: the program stopped in or before\n{kernel}");
            };
            if let Err(report) = kernel.judge(sample, own) {
                panic!("{context}: wrong output from\n{report}");
            }
        }
    }
}

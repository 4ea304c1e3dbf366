//! Compiles rustc's bitcode.

use std::cmp::Reverse;
use std::ffi::OsStr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Mutex;
use std::thread;

use legato::{Language, Level, Module, Options};

use super::archive::Member;
use super::cache::Cache;
use super::stand_in::{identity, variable};
use crate::Result;

pub struct Compiler {
    options: Options,
    cache: Option<Cache>,
}

impl Compiler {
    pub fn new(level: &OsStr, cache: Option<PathBuf>) -> Result<Compiler> {
        let mut options = Options::default();
        options.level = Some(match level.to_str() {
            Some("0") => Level::O0,
            Some("1") => Level::O1,
            _ => Level::O2,
        });
        // The bitcode has as much debug information as the profile asks for.
        options.debug = true;
        options.function_sections = true;
        options.data_sections = true;
        let context = format!("{} {options:?}", identity()?);
        Ok(Compiler { options, cache: cache.map(|folder| Cache::new(folder, context)) })
    }

    /// Puts an object in the place of each member that is bitcode, and gives the warnings.
    pub fn replace_bitcode<'m, 'a: 'm>(
        &self,
        members: impl Iterator<Item = &'m mut Member<'a>>,
    ) -> Result<Vec<String>> {
        let mut queue: Vec<_> = members.filter(|it| legato_llvm::is_bitcode(&it.bytes)).collect();
        // The largest start first, so that no thread is left with one at the end.
        queue.sort_by_key(|member| Reverse(member.bytes.len()));
        let threads = thread_count();
        let workers = threads.min(queue.len()).max(1);
        let mut options = self.options.clone();
        options.threads = NonZeroUsize::new(threads / workers);
        #[cfg(target_env = "gnu")]
        if queue.iter().map(|member| member.bytes.len()).sum::<usize>() > crate::heap::LARGE_BITCODE
        {
            crate::heap::use_huge_pages(options.level);
        }

        let queue = Mutex::new(queue.into_iter());
        let next = || queue.lock().expect("nothing panics under this lock").next();
        let work = || -> Result<Vec<String>> {
            let mut warnings = Vec::new();
            while let Some(member) = next() {
                member.bytes = self.compile(member, &options, &mut warnings)?.into();
            }
            Ok(warnings)
        };
        let mut warnings = thread::scope(|scope| -> Result<Vec<String>> {
            let helpers: Vec<_> = (1..workers).map(|_| scope.spawn(work)).collect();
            let mut warnings = work()?;
            for helper in helpers {
                let outcome = helper.join().unwrap_or_else(|it| std::panic::resume_unwind(it));
                warnings.extend(outcome?);
            }
            Ok(warnings)
        })?;
        warnings.sort();
        Ok(warnings)
    }

    fn compile(
        &self,
        member: &Member,
        options: &Options,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<u8>> {
        let entry = self.cache.as_ref().map(|cache| cache.entry(&member.bytes));
        if let Some(object) = entry.as_ref().and_then(|entry| entry.read()) {
            return Ok(object);
        }
        let name = String::from_utf8_lossy(&member.name);
        let output =
            Module::from_bytes(&name, member.bytes.to_vec(), Language::LlvmIr)?.compile(options)?;
        // One with warnings is compiled again, so that they are given again.
        if let Some(entry) = entry.filter(|_| output.warnings.is_empty()) {
            entry.write(&output.bytes);
        }
        warnings.extend(output.warnings);
        Ok(output.bytes)
    }
}

/// As many as Cargo has jobs. A negative number of those counts back from that of the cores.
fn thread_count() -> usize {
    let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let jobs = variable::get(variable::JOBS).and_then(|jobs| jobs.to_str()?.parse::<isize>().ok());
    match jobs {
        Some(jobs @ 1..) => cores.min(jobs.unsigned_abs()),
        Some(fewer) => cores.saturating_add_signed(fewer).max(1),
        None => cores,
    }
}

//! Options as words, so that new ones change no function and no struct.

use legato::{Cpu, Emit, Level, Options, Pass};

use crate::error::{Failure, Outcome};

/// `is_own` takes the words that only the caller knows.
pub(crate) fn parse(words: &str, mut is_own: impl FnMut(&str) -> bool) -> Outcome<Options> {
    let mut options = Options::default();
    for word in words.split_whitespace().filter(|word| !is_own(word)) {
        let unknown = || Failure::misuse(format!("there is no option {word:?}"));
        match word {
            "level=0" => options.level = Some(Level::O0),
            "level=1" => options.level = Some(Level::O1),
            "level=2" => options.level = Some(Level::O2),
            "emit=obj" => options.emit = Emit::Object,
            "emit=asm" => options.emit = Emit::Assembly,
            "emit=gas" => options.emit = Emit::AssemblerSource,
            "emit=mir" => options.emit = Emit::Mir(Pass::Tidy),
            "debug" => options.debug = true,
            "frame-pointers" => options.frame_pointers = true,
            "pinned-register" => options.pinned_register = true,
            "function-sections" => options.function_sections = true,
            "data-sections" => options.data_sections = true,
            "verify" => options.verify = true,
            _ => match word.split_once('=').ok_or_else(unknown)? {
                ("target", triple) => options.target = Some(triple.parse()?),
                ("threads", count) => options.threads = Some(count.parse().map_err(|_| unknown())?),
                ("features", list) => options.features = list.to_owned(),
                ("cpu", name) => {
                    options.cpu =
                        *Cpu::ALL.iter().find(|cpu| cpu.name() == name).ok_or_else(unknown)?;
                }
                _ => return Err(unknown()),
            },
        }
    }
    Ok(options)
}

//! The section `.drectve`, which holds arguments for the linker.

use legato_mir::{DllStorage, SymbolData, Visibility};
use object::SectionKind;

use super::ObjectWriter;
use crate::writer::Result;

impl ObjectWriter<'_> {
    pub(super) fn add_directives(&mut self) -> Result<()> {
        let mut directives = std::mem::take(&mut self.format.directives);
        directives.extend_from_slice(&self.module.linker_options);
        for (symbol, data) in self.module.symbols.enumerate() {
            if !data.defined || data.linkage.is_local() {
                continue;
            }
            let Some((option, suffix)) = self.directive_for(data, self.is_function(symbol)) else {
                continue;
            };
            let name = &data.name;
            if name.contains(|it: char| it == '"' || it == ',' || it.is_control()) {
                return Err(format!("the linker's option `{option}` cannot spell {name:?}").into());
            }
            directives.push(format!("{option}:\"{name}\"{suffix}"));
        }
        if !directives.is_empty() {
            let section = self.section(".drectve", SectionKind::Linker);
            self.append(section, format!(" {}", directives.join(" ")).as_bytes(), 1);
        }
        Ok(())
    }

    /// What the linker must be told of a definition: the text before its name, and that after it.
    fn directive_for(
        &self,
        data: &SymbolData,
        is_function: bool,
    ) -> Option<(&'static str, &'static str)> {
        let is_exported = data.dll_storage == Some(DllStorage::Export);
        match (self.format.is_for_mingw, is_exported) {
            (true, true) => Some(("-export", if is_function { "" } else { ",data" })),
            (false, true) => Some(("/EXPORT", if is_function { "" } else { ",DATA" })),
            // Without any export, MinGW's linkers export all other symbols.
            (true, false) if data.visibility == Visibility::Hidden => {
                Some(("-exclude-symbols", ""))
            }
            (false, false) if data.retained => Some(("/INCLUDE", "")),
            _ => None,
        }
    }
}

//! The language of the source, as a `DW_LANG` code.

use crate::lower::metadata::Node;

/// The names of the codes from 1 on. A dash stands for a code that has none.
const NAMES: &str = "C89 C Ada83 C_plus_plus Cobol74 Cobol85 Fortran77 Fortran90 Pascal83 Modula2 \
    Java C99 Ada95 Fortran95 PLI ObjC ObjC_plus_plus UPC D Python OpenCL Go Modula3 Haskell \
    C_plus_plus_03 C_plus_plus_11 OCaml Rust C11 Swift Julia Dylan C_plus_plus_14 Fortran03 \
    Fortran08 RenderScript BLISS Kotlin Zig Crystal - C_plus_plus_17 C_plus_plus_20 C17 Fortran18 \
    Ada2005 Ada2012 HIP Assembly C_sharp Mojo GLSL GLSL_ES HLSL OpenCL_CPP CPP_for_OpenCL SYCL \
    - - - Metal - - Ruby Move Hylo";

/// C89, C, C99, C11 and C17.
const DIALECTS_OF_C: [u16; 5] = [0x01, 0x02, 0x0c, 0x1d, 0x2c];

/// The one language for all `units`. C yields to any other, since it has no qualified names.
pub fn of_units(units: &[impl Node]) -> Option<u16> {
    let mut codes = units.iter().filter_map(of_unit);
    codes.clone().find(|code| !DIALECTS_OF_C.contains(code)).or_else(|| codes.next())
}

fn of_unit(unit: &impl Node) -> Option<u16> {
    unit.number("language").or_else(|| code_named(unit.keyword("language")))
}

fn code_named(name: &str) -> Option<u16> {
    match name.strip_prefix("DW_LANG_")? {
        "Mips_Assembler" => Some(0x8001),
        "GOOGLE_RenderScript" => Some(0x8e57),
        "BORLAND_Delphi" => Some(0xb000),
        name => NAMES.split(' ').position(|known| known == name).map(|index| index as u16 + 1),
    }
}

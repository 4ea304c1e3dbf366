//! The intrinsics that are a few instructions of inline assembly.

/// NEON's intrinsics whose result and two operands have one type. Each is named by its mnemonic.
#[rustfmt::skip]
const BINARY: &[&str] = &[
    "addp", "umaxp", "uminp", "smaxp", "sminp", "umax", "umin", "smax", "smin", "uabd", "sabd",
    "uhadd", "shadd", "urhadd", "srhadd", "uqadd", "sqadd", "uqsub", "sqsub", "ushl", "sshl",
    "urshl", "srshl", "sqdmulh", "sqrdmulh", "pmul", "faddp", "fmax", "fmin", "fmaxnm", "fminnm",
    "fabd", "frecps", "frsqrts",
];
const UNARY: &[&str] = &["abs", "sqabs", "sqneg", "cls", "frecpe", "frsqrte"];
/// These widen both operands, or narrow their only one.
const LONG: &[&str] = &["umull", "smull", "pmull", "sqdmull"];
const NARROW: &[&str] = &["uqxtn", "sqxtn", "sqxtun"];

/// The lanes and their bits in a type such as `v8i16`.
fn shape(ty: &str) -> Option<(u32, u32)> {
    let (lanes, bits) = ty.strip_prefix('v')?.split_once(['i', 'f'])?;
    Some((lanes.parse::<u8>().ok()?.into(), bits.parse::<u8>().ok()?.into()))
}

/// The letter for a lane of so many bits.
fn letter(bits: u32) -> Option<char> {
    "bhsd".chars().nth(bits.checked_ilog2()?.checked_sub(3)? as usize)
}

pub(crate) fn intrinsic(name: &str) -> Option<[String; 2]> {
    let name = name.strip_prefix("aarch64.").unwrap_or(name);
    let (template, constraints) = match name.split_once('.') {
        Some(("neon", rest)) => neon(rest)?,
        _ => match name {
            "isb" | "dmb" | "dsb" | "hint" => (format!("{name} $0"), "i"),
            "readcyclecounter" => ("mrs $0, cntvct_el0".into(), "=r"),
            "thread.pointer" | "thread.pointer.p0" => ("mrs $0, tpidr_el0".into(), "=r"),
            "get.rounding" => {
                ("mrs $0, fpcr; add $0, $0, 1 << 22; ubfx $0, $0, 22, 2".into(), "=r")
            }
            "crc32x" | "crc32cx" => (format!("{name} ${{0:w}}, ${{1:w}}, $2"), "=r,r,r"),
            "crc32b" | "crc32h" | "crc32w" | "crc32cb" | "crc32ch" | "crc32cw" => {
                (format!("{name} ${{0:w}}, ${{1:w}}, ${{2:w}}"), "=r,r,r")
            }
            _ => return None,
        },
    };
    Some([template, constraints.to_owned()])
}

fn neon(name: &str) -> Option<(String, &'static str)> {
    let (mnemonic, types) = name.split_once('.')?;
    let (lanes, bits) = shape(types.rsplit('.').next()?)?;
    let arranged = |bits: u32| letter(bits).map(|letter| format!("{lanes}{letter}"));
    let same = arranged(bits)?;
    Some(match mnemonic {
        _ if BINARY.contains(&mnemonic) => {
            (format!("{mnemonic} $0.{same}, $1.{same}, $2.{same}"), "=w,w,w")
        }
        _ if UNARY.contains(&mnemonic) => (format!("{mnemonic} $0.{same}, $1.{same}"), "=w,w"),
        _ if LONG.contains(&mnemonic) => {
            let half = arranged(bits / 2)?;
            (format!("{mnemonic} $0.{same}, $1.{half}, $2.{half}"), "=w,w,w")
        }
        _ if NARROW.contains(&mnemonic) => {
            (format!("{mnemonic} $0.{same}, $1.{}", arranged(2 * bits)?), "=w,w")
        }
        "tbl1" => (format!("tbl $0.{same}, {{$1.16b}}, $2.{same}"), "=w,w,w"),
        "uaddlp" | "saddlp" => {
            (format!("{mnemonic} $0.{}{}, $1.{same}", lanes / 2, letter(2 * bits)?), "=w,w")
        }
        "uaddv" | "umaxv" | "uminv" | "saddv" | "smaxv" | "sminv" if lanes > 2 => {
            let lane = letter(bits)?;
            let across = if mnemonic.ends_with("addv") { "addv" } else { mnemonic };
            let sign = if bits < 32 { &mnemonic[..1] } else { "u" };
            (
                format!("{across} {lane}31, $1.{same}\n{sign}mov ${{0:w}}, v31.{lane}[0]"),
                "=r,w,~{v31}",
            )
        }
        _ => return None,
    })
}

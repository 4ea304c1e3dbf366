//! Cryptography and checksums.

use legato_isel::{Slot, target_ops};
use legato_legalizer::types::*;
use legato_mir::Type;

use super::Encoding::*;
use super::{Registers, Table, fixed, plain, update, vector};
use crate::encode::{Lanes, Ternary, XOR_AND_ROTATE};
use crate::features::Feature::{Aes, Crc, Sha2, Sha3, Sm4};

const FULL: [Type; 4] = [V16I8, V8I16, V4I32, V2I64];
const WORD_LANE: Slot = Slot::between(I64, 0, 3);
const ROTATION: Slot = Slot::between(I64, 0, 63);

pub(super) fn add(table: &mut Table) {
    // Processors fuse a round with the mixing of its columns only if both write the same register.
    let in_place = |bits: u32| fixed(Registers::InPlace, bits);
    target_ops! { table;
        "aarch64.crypto.aese"       (V16I8, V16I8) -> (V16I8),          Pure, update(0x4E28_4800), needs Aes;
        "aarch64.crypto.aesd"       (V16I8, V16I8) -> (V16I8),          Pure, update(0x4E28_5800), needs Aes;
        "aarch64.crypto.aesmc"      (V16I8) -> (V16I8),                 Pure, in_place(0x4E28_6800), needs Aes;
        "aarch64.crypto.aesimc"     (V16I8) -> (V16I8),                 Pure, in_place(0x4E28_7800), needs Aes;
        "aarch64.neon.pmull64"      (I64, I64) -> (V16I8),              Pure, Integers(Lanes::Pmull, I64), needs Aes;

        "aarch64.crypto.sha1c"      (V4I32, I32, V4I32) -> (V4I32),     Pure, update(0x5E00_0000), needs Sha2;
        "aarch64.crypto.sha1p"      (V4I32, I32, V4I32) -> (V4I32),     Pure, update(0x5E00_1000), needs Sha2;
        "aarch64.crypto.sha1m"      (V4I32, I32, V4I32) -> (V4I32),     Pure, update(0x5E00_2000), needs Sha2;
        "aarch64.crypto.sha1h"      (I32) -> (I32),                     Pure, vector(0x5E28_0800), needs Sha2;
        "aarch64.crypto.sha1su0"    (V4I32, V4I32, V4I32) -> (V4I32),   Pure, update(0x5E00_3000), needs Sha2;
        "aarch64.crypto.sha1su1"    (V4I32, V4I32) -> (V4I32),          Pure, update(0x5E28_1800), needs Sha2;
        "aarch64.crypto.sha256h"    (V4I32, V4I32, V4I32) -> (V4I32),   Pure, update(0x5E00_4000), needs Sha2;
        "aarch64.crypto.sha256h2"   (V4I32, V4I32, V4I32) -> (V4I32),   Pure, update(0x5E00_5000), needs Sha2;
        "aarch64.crypto.sha256su0"  (V4I32, V4I32) -> (V4I32),          Pure, update(0x5E28_2800), needs Sha2;
        "aarch64.crypto.sha256su1"  (V4I32, V4I32, V4I32) -> (V4I32),   Pure, update(0x5E00_6000), needs Sha2;

        "aarch64.crypto.sha512h"    (V2I64, V2I64, V2I64) -> (V2I64),   Pure, update(0xCE60_8000), needs Sha3;
        "aarch64.crypto.sha512h2"   (V2I64, V2I64, V2I64) -> (V2I64),   Pure, update(0xCE60_8400), needs Sha3;
        "aarch64.crypto.sha512su0"  (V2I64, V2I64) -> (V2I64),          Pure, update(0xCEC0_8000), needs Sha3;
        "aarch64.crypto.sha512su1"  (V2I64, V2I64, V2I64) -> (V2I64),   Pure, update(0xCE60_8800), needs Sha3;
        "aarch64.crypto.rax1"       (V2I64, V2I64) -> (V2I64),          Pure, vector(0xCE60_8C00), needs Sha3;
        "aarch64.crypto.xar"        (V2I64, V2I64, ROTATION) -> (V2I64), Pure, vector(XOR_AND_ROTATE).at(10), needs Sha3;
        "aarch64.crypto.eor3s"      (t, t, t) -> (t) for t in FULL,     Pure, vector(Ternary::Eor3.word()), needs Sha3;
        "aarch64.crypto.eor3u"      (t, t, t) -> (t) for t in FULL,     Pure, vector(Ternary::Eor3.word()), needs Sha3;
        "aarch64.crypto.bcaxs"      (t, t, t) -> (t) for t in FULL,     Pure, vector(Ternary::Bcax.word()), needs Sha3;
        "aarch64.crypto.bcaxu"      (t, t, t) -> (t) for t in FULL,     Pure, vector(Ternary::Bcax.word()), needs Sha3;

        "aarch64.crypto.sm3ss1"     (V4I32, V4I32, V4I32) -> (V4I32),   Pure, vector(0xCE40_0000), needs Sm4;
        "aarch64.crypto.sm3partw1"  (V4I32, V4I32, V4I32) -> (V4I32),   Pure, update(0xCE60_C000), needs Sm4;
        "aarch64.crypto.sm3partw2"  (V4I32, V4I32, V4I32) -> (V4I32),   Pure, update(0xCE60_C400), needs Sm4;
        "aarch64.crypto.sm3tt1a"    (V4I32, V4I32, V4I32, WORD_LANE) -> (V4I32), Pure, update(0xCE40_8000).at(12), needs Sm4;
        "aarch64.crypto.sm3tt1b"    (V4I32, V4I32, V4I32, WORD_LANE) -> (V4I32), Pure, update(0xCE40_8400).at(12), needs Sm4;
        "aarch64.crypto.sm3tt2a"    (V4I32, V4I32, V4I32, WORD_LANE) -> (V4I32), Pure, update(0xCE40_8800).at(12), needs Sm4;
        "aarch64.crypto.sm3tt2b"    (V4I32, V4I32, V4I32, WORD_LANE) -> (V4I32), Pure, update(0xCE40_8C00).at(12), needs Sm4;
        "aarch64.crypto.sm4e"       (V4I32, V4I32) -> (V4I32),          Pure, update(0xCEC0_8400), needs Sm4;
        "aarch64.crypto.sm4ekey"    (V4I32, V4I32) -> (V4I32),          Pure, vector(0xCE60_C800), needs Sm4;

        "aarch64.crc32b"            (I32, I32) -> (I32),                Pure, plain(0x1AC0_4000), needs Crc;
        "aarch64.crc32h"            (I32, I32) -> (I32),                Pure, plain(0x1AC0_4400), needs Crc;
        "aarch64.crc32w"            (I32, I32) -> (I32),                Pure, plain(0x1AC0_4800), needs Crc;
        "aarch64.crc32x"            (I32, I64) -> (I32),                Pure, plain(0x9AC0_4C00), needs Crc;
        "aarch64.crc32cb"           (I32, I32) -> (I32),                Pure, plain(0x1AC0_5000), needs Crc;
        "aarch64.crc32ch"           (I32, I32) -> (I32),                Pure, plain(0x1AC0_5400), needs Crc;
        "aarch64.crc32cw"           (I32, I32) -> (I32),                Pure, plain(0x1AC0_5800), needs Crc;
        "aarch64.crc32cx"           (I32, I64) -> (I32),                Pure, plain(0x9AC0_5C00), needs Crc;
    }
}

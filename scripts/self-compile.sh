#!/bin/sh
# Compiles legato with legato, at each level, and checks that the result compiles alike.
#
# rustc writes the whole program, with its libraries, as one file of LLVM IR. The first legato makes
# an object of it, the object is linked, and that second legato must write the same object.
set -eu

cd "$(dirname "$0")/.."
work=${CARGO_TARGET_DIR:-target}/self-compile

# rustc joins the crates only if it also links them, which gives the first legato.
CARGO_PROFILE_RELEASE_LTO=fat CARGO_PROFILE_RELEASE_DEBUG=false \
    cargo rustc --release --locked --target-dir "$work" --bin legato -- \
    --emit "llvm-ir=$work/legato.ll"

for level in -O0 -O1 -O2; do
    "$work/release/legato" compile "$level" "$work/legato.ll" -o "$work/first.o"
    cc "$work/first.o" -o "$work/second" -lm
    "$work/second" compile "$level" "$work/legato.ll" -o "$work/second.o"
    cmp "$work/first.o" "$work/second.o"
    echo "$level: both wrote the same $(wc -c <"$work/first.o") bytes"
done

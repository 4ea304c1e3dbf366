//! What becomes of each option of a front end that would have generated code.
//!
//! Most options do their work before the IR is written, or leave a mark in it. But clang hands some
//! straight to LLVM's back end, and those would get lost. So each has to be listed here, and one
//! that is not gets a warning.

use std::sync::LazyLock;

use legato::Target;

use super::warnings::{Group, Warnings};
use crate::job::Job;
use crate::{Failure, Result};

#[derive(Clone, Copy)]
enum Treatment {
    /// The IR shows all that it does, or `generate.rs` acts on it.
    Honoured,
    /// Code that ignores it is still right, and lacks nothing that a tool looks for.
    Hint,
    /// A warning.
    Ignored,
    /// A warning that has the name by which users know it.
    IgnoredAs(&'static str),
    /// A warning, if the output is assembly.
    IgnoredInText(&'static str),
    Refused,
}

use Treatment::*;

/// The options whose value is the next argument, as far as that matters or may start with a dash.
const WITH_VALUE: &str = "-mllvm -target-feature -exception-model -dwarf-debug-flags -D -U -I -o \
    -MT -MQ -record-command-line -main-file-name -dumpdir -dependency-file -include -add-plugin";

/// What Windows has in place of the first rows of [`TABLE`].
const ON_WINDOWS: [(Treatment, &str); 3] = [
    (Honoured, "-exception-model=seh"),
    (Refused, "-exception-model=dwarf"),
    (Honoured, "-fno-use-init-array"),
];

/// The first row that has an option decides. A name stands for the option with any value, unless it
/// has a value itself. One that ends in `*` stands for all that start so.
const TABLE: &[(Treatment, &str)] = &[
    (
        Honoured,
        "-exception-model=dwarf -fbasic-block-sections=none -fembed-bitcode=off \
        -compress-debug-sections=none --compress-debug-sections=none -mtls-size=12 -mtls-size=24",
    ),
    (
        Refused,
        "-fc1 -emit-codegen-only -exception-model -fthinlto-index -fropi -frwpi -fjmc \
        -fcuda-is-device -fopenmp-is-target-device -fsycl-is-device -fclangir",
    ),
    (
        Ignored,
        "-femulated-tls -fno-zero-initialized-in-bss -fstack-size-section -fno-use-init-array \
        -fbasic-block-address-map -fbasic-block-sections -funique-basic-block-section-names \
        -fno-unique-section-names -fseparate-named-sections -fsplit-machine-functions \
        -fpartition-static-data-sections -fexperimental-call-graph-section -fforce-dwarf-frame \
        -femit-dwarf-unwind -fpseudo-probe-for-profiling -fdebug-info-for-profiling -fembed-bitcode \
        -ffat-lto-objects -flto -fsymbol-partition -mtls-size -mrelax-relocations -mmapsyms \
        -msave-temp-labels -msse2avx --crel --gsframe -gdwarf64 -gcodeview* -gembed-source \
        -gpubnames -ggnu-pubnames -gstrict-dwarf",
    ),
    (IgnoredAs("-gsplit-dwarf"), "-split-dwarf-file"),
    (IgnoredAs("-gz"), "-compress-debug-sections --compress-debug-sections"),
    (IgnoredAs("-fdebug-macro"), "-debug-info-macro"),
    (IgnoredAs("-frecord-command-line"), "-record-command-line"),
    (IgnoredAs("-gdwarf-aranges"), "-mllvm=-generate-arange-section"),
    (IgnoredAs("-fdebug-types-section"), "-mllvm=-generate-type-units"),
    (IgnoredInText("-masm=intel"), "-mllvm=-x86-asm-syntax=intel"),
    // What `-mllvm` says to the middle end.
    (
        Honoured,
        "-mllvm=-asan-* -mllvm=-msan-* -mllvm=-tsan-* -mllvm=-sanitizer-* -mllvm=-pgo-* \
        -mllvm=-instrprof-* -mllvm=-runtime-counter-relocation -mllvm=-enable-name-compression* \
        -mllvm=-enable-value-profiling* -mllvm=-vp-* -mllvm=-profile-* -mllvm=-sample-profile-* \
        -mllvm=-system-headers-coverage* -mllvm=-inline-* -mllvm=-inlinehint-* -mllvm=-unroll-* \
        -mllvm=-force-vector-* -mllvm=-vectorize-* -mllvm=-slp-* -mllvm=-polly* \
        -mllvm=-enable-matrix -mllvm=-x86-asm-syntax=att",
    ),
    (Hint, "-mllvm=-treat-scalable-fixed-error-as-warning -mllvm=-enable-machine-outliner=never"),
    (Ignored, "-mllvm"),
    // Position-independent code suits every model of relocations, unwind tables are always written,
    // and without a table of significant addresses, a linker takes all for significant.
    (
        Hint,
        "-mrelocation-model -funwind-tables -faddrsig -mthread-model -mrelax-all -mnoexecstack \
        -falign-loops -fbinutils-version -mglobal-merge -mno-global-merge -mno-outline -fverbose-asm \
        -fpreserve-as-comments -fdwarf2-cfi-asm -fdwarf-directory-asm -no-integrated-as \
        -fintegrated-as -mincremental-linker-compatible -target-linker-version -object-file-name \
        -debugger-tuning -gkey-instructions -gno-key-instructions -gcall-site-info \
        -gno-call-site-info -gdwarf32 -fdebug-ranges-base-address -fsplit-dwarf-inlining \
        -split-dwarf-output -fident -Qn -Qy --dependent-lib --linker-option -fsplit-lto-unit \
        -flto-unit -funified-lto -enable-tlsdesc -moutline -femit-compact-unwind-non-canonical",
    ),
    (
        Honoured,
        "-cc1 -emit-obj -S -o -x -O* -ffunction-sections -fdata-sections -stack-usage-file \
        -massembler-fatal-warnings -massembler-no-warn --defsym",
    ),
    // The driver's own business, and diagnostics.
    (
        Honoured,
        "-W* -R* -w -v -pedantic* -disable-* -clear-ast-before-backend -discard-value-names \
        -main-file-name -dumpdir -save-temps -resource-dir -working-directory -fdiagnostics-* \
        -fcolor-diagnostics -fcaret-diagnostics* -fansi-escape-codes -ferror-limit -fmessage-length \
        -fshow-* -fspell-checking* -felide-type -ftabstop -fmacro-backtrace-limit -ftime-* \
        -serialize-diagnostic-file -diagnostic-log-file -opt-record-* -stats-file* -print-stats \
        -fdebug-pass-manager -fdump-* -ftemp-file -load -add-plugin -plugin-arg-* -fpass-plugin \
        --system-header-prefix --no-system-header-prefix --warning-suppression-mappings -verify* \
        -emit-llvm-uselists -llvm-verify-each -fsafe-buffer-usage-suggestions -fparse-all-comments \
        -fcomment-block-commands -fretain-comments-from-system-headers -fmax-tokens",
    ),
    // The preprocessor, precompiled headers and modules.
    (
        Honoured,
        "-D* -U* -I* -F* -H -C -CC -P -M* -i* -c-isystem -cxx-isystem -objc* -nostd* -undef \
        -nobuiltininc -dependency-* -sys-header-deps -header-include-* --show-includes --embed-dir \
        -module-* -fdepfile-entry -source-date-epoch -vfsoverlay -traditional-cpp -ftrigraphs \
        -fdigraphs -fdollars-in-identifiers -fmacro-prefix-map -ffile-reproducible -fpch-* -pch-* \
        -fvalidate-* -building-pch-with-obj -fallow-p* -fmodule* -fimplicit-module* -fcxx-modules \
        -fprebuilt-* -fskip-odr-check-in-gmf -fdefine-target-os-macros -fdeprecated-macro \
        -fgnuc-version -fkeep-system-includes -fexec-charset -finput-charset -static-define -pthread \
        -no-pthread -dD -dI -dM -fdirectives-only -frewrite-* -fuse-line-directives -relocatable-pch \
        -fminimize-whitespace -fbuild-session-timestamp -fsystem-module",
    ),
    // The languages.
    (
        Honoured,
        "-std -stdlib -ffreestanding -fbuiltin* -fmath-builtin -fgnu* -fms-* -fdeclspec \
        -fasm-blocks -inline-asm -fblocks* -fobjc* -fopenmp* -fnoopenmp* -fcoro* -fexceptions -fcxx-exceptions \
        -fignore-exceptions -frtti* -fchar8_t -fwchar* -fsigned-char -fsigned-wchar -fshort-enums \
        -fsized-deallocation -faligned-alloc* -fnew-* -fcheck-new -fassume-* -fassumptions \
        -faccess-control -felide-constructors -foperator-* -fthreadsafe-statics -fuse-cxa-atexit \
        -fregister-global-dtors-with-atexit -fc++-* -fclang-abi-compat -fconstexpr-* -ftemplate-* \
        -fbracket-depth -fdelayed-template-parsing -fconst-strings -fwritable-strings \
        -fpascal-strings -fraw-string-literals -fknr-functions -flax-vector-conversions \
        -fenable-matrix -fmatrix-* -ffixed-point -fnative-* -fallow-half-* -fdefer-ts -fnamed-loops \
        -fpack-struct -fmax-type-align -fbitfield-type-align -faapcs-* -ffine-grained-* \
        -fpcc-struct-return -freg-struct-return -fcomplete-member-pointers -fforce-enable-int128 \
        -frandomize-layout-* -frelaxed-template-template-args -fexperimental-library \
        -fexperimental-new-constant-interpreter -fexperimental-relative-c++-abi-vtables \
        -fexperimental-late-parse-attributes -fexperimental-omit-vtable-rtti -fextend-* \
        -fexperimental-lifetime-* -fexperimental-assignment-tracking -fexperimental-modules-* \
        -fexperimental-max-bitint-width -fdefault-calling-conv -fpadding-on-unsigned-fixed-point \
        -fdouble-square-bracket-attributes -fcompatibility-qualified-id-block-type-checking \
        -fencode-extended-block-signature -fconstant-cfstrings",
    ),
    // Arithmetic, and the middle end.
    (
        Honoured,
        "-ffp-* -ffast-math -fmath-errno -frounding-math -ffinite-* -fsigned-zeros \
        -fapprox-func -freciprocal-math -funsafe-math-optimizations -fdenormal-fp-math* -fcx-* \
        -fprotect-parens -fcomplex-arithmetic -complex-range -ffloat16-* -fbfloat16-* -menable-* \
        -mreassociate -mrecip -fexperimental-strict-floating-point -fwrapv* -ftrapv* -fstrict-* \
        -fdelete-null-pointer-checks -relaxed-aliasing -pointer-tbaa -no-pointer-tbaa \
        -new-struct-path-tbaa -no-struct-path-tbaa -enable-noundef-analysis -opaque-pointers \
        -no-enable-noundef-analysis -finline* -funroll-loops -floop-interchange -vectorize-* \
        -fveclib -fmerge-* -fkeep-* -femit-all-decls -fforce-emit-vtables -fdevirtualize-* \
        -fpass-by-value-is-noalias -fconvergent-functions -fatomic-* -mlink-* -fautolink",
    ),
    // Instrumentation and debug information.
    (
        Honoured,
        "-fsanitize* -fprofile-* -fcoverage-* -coverage-* -fmcdc-* -ftest-coverage -pg \
        -fmemory-profile* -fsample-profile-* -finstrument-function* -ftrivial-auto-var-init* \
        -fallow-runtime-check-* -debug-info-kind -dwarf-* -fdebug-prefix-map -fdebug-compilation-dir \
        -fuse-ctor-homing -feliminate-unused-debug-types -gno-* -gsimple-template-names \
        -gtemplate-alias -gomit-unreferenced-methods -gsrc-hash -gstructor-decl-linkage-names \
        -debug-forward-template-params",
    ),
    // Attributes, linkage and module flags. The reader of IR honours or refuses each of those.
    (
        Honoured,
        "-triple -target-cpu -tune-cpu -target-feature -target-abi -pic-* -mcmodel \
        -mlarge-data-threshold -mframe-pointer -mconstructor-aliases -mno-constructor-aliases \
        -fvisibility* -ftype-visibility -fsemantic-interposition -fhalf-no-semantic-interposition \
        -fdirect-access-external-data -fplt -fcommon -ftls-model -funique-internal-linkage-names \
        -function-alignment -fjump-tables -foptimize-sibling-calls -ftrap-function -stack-protector* \
        -fstack-clash-protection -fcf-protection -fzero-call-used-regs -fwarn-stack-size \
        -fpatchable-function-entry* -fsplit-stack -fxray-* -fptrauth-* -mstack* -mno-stack-arg-probe \
        -msign-return-address* -mbranch-* -mguarded-control-stack -mfunction-return -mfentry \
        -mindirect-branch-cs-prefix -mspeculative-load-hardening -mnop-mcount -mrecord-mcount \
        -mskip-rax-setup -mno-tls-direct-seg-refs -mprefer-vector-width -mvscale-* -mfloat-abi \
        -msoft-float -no-implicit-float -mfpmath -mlong-double-* -malign-double -mms-bitfields \
        -mregparm -moutline-atomics -mno-outline-atomics -mno-fmv -default-function-attr \
        -target-sdk-version -fauto-import",
    ),
];

/// The name or the start of the name of some options, with their treatment.
struct Pattern {
    text: &'static str,
    is_family: bool,
    treatment: Treatment,
}

static PATTERNS: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    let mut patterns = Vec::new();
    for &(treatment, names) in TABLE {
        for name in names.split_ascii_whitespace() {
            let text = name.trim_end_matches('*');
            patterns.push(Pattern { text, is_family: text != name, treatment });
        }
    }
    patterns
});

impl Pattern {
    fn matches(&self, option: &str) -> bool {
        let Some(rest) = option.strip_prefix(self.text) else { return false };
        self.is_family || rest.is_empty() || rest.starts_with('=')
    }
}

/// An option that starts with `-fno-` is as harmless as its opposite, unless it is listed itself.
fn treatment(option: &str, is_windows: bool) -> Option<Treatment> {
    if is_windows && let Some(&(found, _)) = ON_WINDOWS.iter().find(|(_, name)| *name == option) {
        return Some(found);
    }
    let find = |option: &str| Some(PATTERNS.iter().find(|it| it.matches(option))?.treatment);
    find(option).or_else(|| find(&format!("-f{}", option.strip_prefix("-fno-")?)).and(Some(Hint)))
}

/// Refuses the options that cannot be left out, and warns of the others that get lost.
pub fn check(job: &Job, warnings: &mut Warnings) -> Result<()> {
    let target = job.values("-triple").last().and_then(|triple| triple.to_str()?.parse().ok());
    let is_windows = target.is_some_and(Target::is_windows);
    let mut words = job.arguments.iter().map(|argument| argument.to_string_lossy());
    while let Some(word) = words.next() {
        if !word.starts_with('-') || word == "-" {
            continue;
        }
        let value = if WITH_VALUE.split_ascii_whitespace().any(|name| name == word) {
            words.next()
        } else {
            None
        };
        let joined = |separator: &str| match &value {
            Some(value) => format!("{word}{separator}{value}"),
            None => word.to_string(),
        };
        let ignored = match treatment(&joined("="), is_windows) {
            Some(Honoured | Hint) => continue,
            Some(IgnoredInText(_)) if !job.has("-S") => continue,
            // `-gsplit-dwarf` brings this along, and has its own warning.
            Some(Ignored) if word == "-ggnu-pubnames" && job.has("-split-dwarf-file") => continue,
            Some(Ignored) => joined(" "),
            Some(IgnoredAs(name) | IgnoredInText(name)) => name.to_owned(),
            Some(Refused) => {
                let message = format!("error: clang's option `{}` is not supported", joined(" "));
                return Err(Failure(message));
            }
            None => {
                let message = format!(
                    "clang's option `{word}` is unknown, and has no effect beyond LLVM's IR"
                );
                warnings.add(Group::IgnoredOption, message);
                continue;
            }
        };
        warnings.add(Group::IgnoredOption, format!("clang's option `{ignored}` has no effect"));
    }
    Ok(())
}

//! What becomes of each name that LLVM 22, clang and rustc may put beside the code.
//!
//! The readers ask this table before they look at a name, and `docs/attributes.md` is written from
//! it. A name that is not here gets a warning, or an error if it is an intrinsic's.

use legato_mir::{Diagnostic, Position};

use crate::{Result, unsupported};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    Honoured,
    /// Code that ignores it is still right.
    Hint,
    /// An error that names it, unless its value turns it off.
    Refused,
}

/// Some names with one treatment. A name that ends in `*` stands for all that start so.
pub struct Row {
    pub treatment: Treatment,
    pub meaning: &'static str,
    pub names: &'static [&'static str],
}

macro_rules! table {
    ($($kind:ident $noun:literal { $($treatment:ident $meaning:literal: $($name:literal)+;)+ })+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind { $($kind,)+ }

        impl Kind {
            pub const ALL: &[Kind] = &[$(Kind::$kind),+];

            pub fn noun(self) -> &'static str {
                match self { $(Kind::$kind => $noun,)+ }
            }

            pub fn rows(self) -> &'static [Row] {
                match self {
                    $(Kind::$kind => &[$(Row {
                        treatment: Treatment::$treatment,
                        meaning: $meaning,
                        names: &[$($name),+],
                    }),+],)+
                }
            }

            #[inline]
            pub(crate) fn exact_treatment(self, name: &str) -> Option<Treatment> {
                match self {
                    $(Kind::$kind => match name {
                        $($($name)|+ => Some(Treatment::$treatment),)+
                        _ => None,
                    },)+
                }
            }
        }
    };
}

impl Kind {
    #[inline]
    pub fn treatment(self, name: &str) -> Option<Treatment> {
        self.exact_treatment(name).or_else(|| Some(self.family_row(name)?.treatment))
    }

    /// The first row that has the family of `name`.
    #[cold]
    fn family_row(self, name: &str) -> Option<&'static Row> {
        let covers =
            |family: &&str| family.strip_suffix('*').is_some_and(|it| name.starts_with(it));
        self.rows().iter().find(|row| row.names.iter().any(covers))
    }

    /// Whether the reader must act on `name`, which stands at `at` with this `value` or none.
    #[inline]
    pub(crate) fn is_honoured(
        self,
        name: &str,
        value: Option<&str>,
        at: Position,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<bool> {
        match self.treatment(name) {
            Some(Treatment::Honoured) => return Ok(true),
            Some(Treatment::Hint) => {}
            Some(Treatment::Refused) if value.is_some_and(is_off) => {}
            Some(Treatment::Refused) => return Err(self.refusal(name, at)),
            None => warnings.push(self.warning(name, at)),
        }
        Ok(false)
    }

    /// The error for a name that the table refuses.
    #[cold]
    pub(crate) fn refusal(self, name: &str, at: Position) -> Diagnostic {
        let exact = self.rows().iter().find(|row| row.names.contains(&name));
        let row = exact.or_else(|| self.family_row(name)).expect("the table has this name");
        let purpose = row.meaning.to_lowercase();
        unsupported(at, format_args!("the {} `{name}` ({purpose})", self.noun()))
    }

    /// The error for one value of a name that is honoured with others.
    #[cold]
    pub(crate) fn value_refusal(self, name: &str, value: &str, at: Position) -> Diagnostic {
        unsupported(at, format_args!("the {} `{name}` with the value `{value}`", self.noun()))
    }

    #[cold]
    pub(crate) fn warning(self, name: &str, at: Position) -> Diagnostic {
        let message = format!("the {} `{name}` is unknown, and has no effect", self.noun());
        Diagnostic::new(at, message)
    }
}

/// Whether a setting with this value asks for nothing.
pub(crate) fn is_off(value: &str) -> bool {
    matches!(value, "0" | "false" | "none" | "skip" | "xray-never")
}

table! {
    FunctionAttribute "function attribute" {
        Honoured "The layout and alignment of the frame":
            "alignstack" "frame-pointer" "naked" "no-frame-pointer-elim"
            "no-frame-pointer-elim-non-leaf" "noredzone" "stackrealign" "warn-stack-size";
        Honoured "Stack protectors":
            "ssp" "sspreq" "sspstrong" "stack-protector-buffer-size";
        Honoured "Every function probes its stack, in steps of 4,096 bytes. A smaller step is refused":
            "probe-stack" "stack-probe-size";
        Honoured "Control-flow protection. The key `b_key` is refused, and so is an indirect call with `nocf_check`":
            "branch-target-enforcement" "nocf_check" "sign-return-address" "sign-return-address-key";
        Honoured "All caller-saved registers of the named kinds are cleared. `all` is refused":
            "zero-call-used-regs";
        Honoured "Integer registers are saved. A function that might change a vector register is refused":
            "no_caller_saved_registers";
        Honoured "Limits on which instructions and calls the code may use":
            "disable-tail-calls" "no-builtin-bcmp" "no-builtins" "no-jump-tables" "nobuiltin"
            "noimplicitfloat" "target-features" "use-soft-float";
        Honoured "On x86-64, the features of its level. An unknown name gets a warning":
            "target-cpu";
        Honoured "Calls":
            "dontcall-error" "dontcall-warn" "returns_twice" "trap-func-name";
        Honoured "A call of `mcount` or of `__cyg_profile_func_*`. The function is not inlined":
            "instrument-function-entry" "instrument-function-entry-inlined"
            "instrument-function-exit" "instrument-function-exit-inlined";
        Honoured "A call of libm stays as it is. The rest is in the `experimental.constrained` intrinsics":
            "strictfp";
        Honoured "`#pragma clang section`":
            "bss-section" "data-section" "implicit-section-name" "relro-section" "rodata-section";
        Honoured "legato's code always does what these ask":
            "guarded-control-stack" "indirect-tls-seg-refs" "no-builtin-*" "nomerge"
            "null_pointer_is_valid" "uwtable";
        Hint "The branch to a call is unlikely, and `-O2` seldom inlines it":
            "cold";
        Hint "Advice to the inliner, and what a call may do. `-O2` follows these":
            "alwaysinline" "argmemonly" "inlinehint" "memory" "minsize" "noduplicate"
            "noinline" "noreturn" "nosync" "nounwind" "optnone" "readnone" "readonly" "willreturn";
        Hint "Other promises and advice to an optimizer":
            "_ZGV*" "alloc-family" "alloc-variant-zeroed" "allockind" "allocsize" "builtin"
            "convergent" "coro_elide_safe" "coro_only_destroy_when_complete" "flatten"
            "fmv-features" "function-inline-*" "gc-leaf-function" "hot"
            "inaccessiblemem_or_argmemonly" "inaccessiblememonly" "jumptable" "modular-format"
            "mustprogress" "no-inline-line-tables" "nocallback" "nocreateundeforpoison"
            "nodivergencesource" "nofree" "nooutline" "norecurse" "optdebug" "optforfuzzing"
            "objc_arc_inert" "optsize" "presplitcoroutine" "speculatable" "thunk"
            "uniform-work-group-size" "vector-function-abi-variant" "vscale_range" "writeonly";
        Hint "Permission for other results or other code, which legato need not use":
            "approx-func-fp-math" "correctly-rounded-divide-sqrt-fp-math" "denormal-fp-math"
            "denormal-fp-math-f32" "denormal_fpenv" "less-precise-fpmad" "min-legal-vector-width"
            "no-infs-fp-math" "no-nans-fp-math" "no-realign-stack" "no-signed-zeros-fp-math"
            "no-stack-arg-probe" "no-trapping-math" "nonlazybind" "prefer-vector-width"
            "reciprocal-estimates" "tls-load-hoist" "tune-cpu" "unsafe-fp-math";
        Hint "For passes that instrument the IR before a back end sees it":
            "cfi-canonical-jump-table" "disable_sanitizer_instrumentation" "hwasan-abi"
            "noprofile" "nosanitize_bounds"
            "nosanitize_coverage" "profile-sample-accurate" "sample-profile-suffix-elision-policy"
            "sanitize_*" "skipprofile" "use-sample-profile" "xray-*";
        Hint "For Windows alone":
            "allow_direct_access_in_hot_patch_function" "loader-replaceable"
            "marked_for_windows_hot_patching";
        Refused "Hooks and patch sites":
            "fentry-call" "function-instrument" "hybrid_patchable"
            "mnop-mcount"
            "mrecord-mcount" "patchable-function" "patchable-function-entry"
            "patchable-function-entry-section" "patchable-function-prefix"
            "xray-instruction-threshold";
        Refused "Further hardening":
            "aarch64-jump-table-hardening" "branch-protection-pauth-lr" "fn_ret_thunk_extern"
            "hw-shadow-stack"
            "ptrauth-*" "safestack" "sanitize_memtag" "shadowcallstack" "speculative_load_hardening";
        Refused "Special conventions and stacks":
            "aarch64_*" "interrupt" "no_callee_saved_registers" "preallocated" "split-stack"
            "target-abi";
    }
    ValueAttribute "attribute" {
        Honoured "How a value is passed":
            "align" "alignstack" "byval" "signext" "sret" "zeroext";
        Hint "Promises to an optimizer. `-O2` relies on `noalias`, `nocapture` and `captures(none)`":
            "allocalign" "allocptr" "byref" "captures" "dead_on_return" "dead_on_unwind"
            "dereferenceable" "dereferenceable_or_null" "elementtype" "immarg" "initializes"
            "noalias" "nocapture" "noext" "nofpclass" "nofree" "nonnull" "noundef" "range"
            "readnone" "readonly" "returned" "writable" "writeonly";
        Refused "Special conventions":
            "inalloca" "inreg" "nest" "preallocated" "swiftasync" "swifterror" "swiftself";
    }
    Feature "target feature" {
        Honoured "Instructions that x86-64 code then uses, or no longer uses":
            "aes" "avx" "avx10.1" "avx10.2" "avx2" "avx512bf16" "avx512bitalg" "avx512bw" "avx512cd"
            "avx512dq" "avx512f" "avx512fp16" "avx512ifma" "avx512vbmi" "avx512vbmi2" "avx512vl"
            "avx512vnni" "avx512vp2intersect" "avx512vpopcntdq" "avxifma" "avxneconvert" "avxvnni"
            "avxvnniint16" "avxvnniint8" "bmi" "bmi2" "clflushopt" "clwb" "crc32" "cx16" "f16c"
            "fma" "fma4" "fsgsbase" "gfni" "lzcnt" "movbe" "pclmul" "popcnt" "rdpid" "rdrnd"
            "rdseed" "sha" "sha512" "sm3" "sm4" "sse3" "sse4.1" "sse4.2" "sse4a" "ssse3" "vaes"
            "vpclmulqdq" "xop" "xsave" "xsavec" "xsaveopt";
        Honoured "Instructions and intrinsics that AArch64 code then uses, or no longer uses":
            "bf16" "complxnum" "crc" "crypto" "dotprod" "fp16fml" "fptoint" "fullfp16" "i8mm"
            "jsconv" "lse" "rand" "rdm" "sha2" "sha3" "v8.1a" "v8.2a" "v8.3a" "v8.4a" "v8.5a"
            "v8.6a" "v8.7a" "v8.8a" "v8.9a" "v9a" "v9.1a" "v9.2a" "v9.3a" "v9.4a" "v9.5a" "v9.6a"
            "v9.7a";
        Honoured "Instructions that RISC-V code then uses, or no longer uses":
            "b" "zba" "zbb";
        Honoured "Code keeps to general registers, and a float or a vector is an error":
            "+soft-float" "-fp-armv8" "-neon" "-sse" "-sse2";
        Honoured "An `x86_fp80` is an error":
            "-x87";
        Honoured "The register is neither allocated nor saved":
            "+reserve-lr-for-ra" "+reserve-x18" "+reserve-x19" "+reserve-x20" "+reserve-x21"
            "+reserve-x22" "+reserve-x23" "+reserve-x24" "+reserve-x25" "+reserve-x26"
            "+reserve-x27" "+reserve-x28";
        Refused "Special modes, layouts and conventions":
            "+16bit-mode" "+32bit-mode" "+call-saved-x*" "+execute-only" "+fix-cortex-a53-835769"
            "+reserve-x*" "+strict-align" "+tagged-globals" "+tpidr*" "+x32" "-64bit" "-64bit-mode"
            "-cmov";
        Refused "Less than the base instruction set":
            "+32bit" "+e" "+zdinx" "+zfinx" "-a" "-c" "-d" "-f" "-m";
        Refused "Checks of control flow":
            "+experimental-zicfilp" "+experimental-zicfiss";
        Refused "Hardening against speculation":
            "+harden-sls-*" "+lvi-*" "+retpoline*" "+seses";
        Hint "What else an x86-64 processor has or prefers":
            "64bit" "64bit-mode" "adx" "allow-light-256-bit" "amx-avx512" "amx-bf16" "amx-complex"
            "amx-fp16" "amx-fp8" "amx-int8" "amx-movrs" "amx-tf32" "amx-tile" "avx10.1-512"
            "avx10.2-512" "branch-hint" "branchfusion" "ccmp" "cf" "cldemote" "clzero" "cmov"
            "cmpccxadd" "cx8" "egpr" "enqcmd" "ermsb" "evex512" "false-deps-getmant"
            "false-deps-lzcnt-tzcnt" "false-deps-mulc" "false-deps-mullq" "false-deps-perm"
            "false-deps-popcnt" "false-deps-range" "fast-11bytenop" "fast-15bytenop" "fast-7bytenop"
            "fast-bextr" "fast-dpwssd" "fast-gather" "fast-hops" "fast-imm16" "fast-lzcnt"
            "fast-movbe" "fast-scalar-fsqrt" "fast-scalar-shift-masks" "fast-shld-rotate"
            "fast-variable-crosslane-shuffle" "fast-variable-perlane-shuffle" "fast-vector-fsqrt"
            "fast-vector-shift-masks" "faster-shift-than-shuffle" "fsrm" "fxsr" "hreset"
            "idivl-to-divb" "idivq-to-divl" "inline-asm-use-gpr32" "invpcid" "kl" "lea-sp"
            "lea-uses-ag" "lwp" "macrofusion" "mmx" "movdir64b" "movdiri" "movrs" "mwaitx" "ndd"
            "nf" "no-bypass-delay" "no-bypass-delay-blend" "no-bypass-delay-mov"
            "no-bypass-delay-shuffle" "nopl" "pad-short-functions" "pconfig" "pku" "ppx"
            "prefer-128-bit" "prefer-256-bit" "prefer-legacy-setcc" "prefer-mask-registers"
            "prefer-movmsk-over-vtest" "prefer-no-gather" "prefer-no-scatter" "prefetchi" "prfchw"
            "ptwrite" "push2pop2" "raoint" "rdpru" "rtm" "sahf" "sbb-dep-breaking" "serialize" "sgx"
            "shstk" "slow-3ops-lea" "slow-incdec" "slow-lea" "slow-pmaddwd" "slow-pmulld"
            "slow-pmullq" "slow-shld" "slow-two-mem-ops" "slow-unaligned-mem-16"
            "slow-unaligned-mem-32" "sse" "sse-unaligned-mem" "sse2" "tbm" "tsxldtrk"
            "tuning-fast-imm-vector-shift" "uintr" "use-glm-div-sqrt-costs" "use-slm-arith-costs"
            "usermsr" "vzeroupper" "waitpkg" "wbnoinvd" "widekl" "x87" "xsaves" "zu";
        Hint "What else a RISC-V processor has or prefers":
            "a" "add-load-fusion" "addi-load-fusion" "andes45" "auipc-addi-fusion"
            "auipc-load-fusion" "bfext-fusion" "c" "conditional-cmv-fusion" "d"
            "disable-misched-load-clustering" "disable-misched-store-clustering"
            "disable-postmisched-load-clustering" "disable-postmisched-store-clustering"
            "dlen-factor-2" "enable-vsetvli-sched-heuristic" "exact-asm" "experimental"
            "experimental-p" "experimental-rvm23u32" "experimental-smpmpmt" "experimental-svukte"
            "experimental-xrivosvisni" "experimental-xrivosvizip" "experimental-xsfmclic"
            "experimental-xsfsclic" "experimental-zibi" "experimental-zvbc32e" "experimental-zvfbfa"
            "experimental-zvfofp8min" "experimental-zvkgs" "experimental-zvqdotq" "f"
            "forced-atomics" "h" "i" "ld-add-fusion" "log-vrgather" "lui-addi-fusion"
            "lui-load-fusion" "m" "mips-p8700" "no-default-unroll" "no-sink-splat-operands"
            "no-trailing-seq-cst-fence" "optimized-nf2-segment-load-store"
            "optimized-nf3-segment-load-store" "optimized-nf4-segment-load-store"
            "optimized-nf5-segment-load-store" "optimized-nf6-segment-load-store"
            "optimized-nf7-segment-load-store" "optimized-nf8-segment-load-store"
            "optimized-zero-stride-load" "permissive-zalrsc" "prefer-vsetvli-over-read-vlenb"
            "prefer-w-inst" "q" "relax" "rva20s64" "rva20u64" "rva22s64" "rva22u64" "rva23s64"
            "rva23u64" "rvb23s64" "rvb23u64" "rvi20u32" "rvi20u64" "save-restore" "sdext" "sdtrig"
            "shcounterenw" "shgatpa" "shifted-zextw-fusion" "shlcofideleg"
            "short-forward-branch-ialu" "short-forward-branch-iload" "short-forward-branch-iminmax"
            "short-forward-branch-imul" "shtvala" "shvsatpa" "shvstvala" "shvstvecd"
            "shxadd-load-fusion" "sifive7" "single-element-vec-fp64" "smaia" "smcdeleg" "smcntrpmf"
            "smcsrind" "smctr" "smdbltrp" "smepmp" "smmpm" "smnpm" "smrnmi" "smstateen" "ssaia"
            "ssccfg" "ssccptr" "sscofpmf" "sscounterenw" "sscsrind" "ssctr" "ssdbltrp" "ssnpm"
            "sspm" "ssqosid" "ssstateen" "ssstrict" "sstc" "sstvala" "sstvecd" "ssu64xl" "supm"
            "svade" "svadu" "svbare" "svinval" "svnapot" "svpbmt" "svvptc" "unaligned-scalar-mem"
            "unaligned-vector-mem" "v" "ventana-veyron" "vl-dependent-latency" "vxrm-pipeline-flush"
            "xandesbfhcvt" "xandesperf" "xandesvbfhcvt" "xandesvdot" "xandesvpackfph" "xandesvsinth"
            "xandesvsintload" "xcvalu" "xcvbi" "xcvbitmanip" "xcvelw" "xcvmac" "xcvmem" "xcvsimd"
            "xmipscbop" "xmipscmov" "xmipsexectl" "xmipslsp" "xqccmp" "xqci" "xqcia" "xqciac"
            "xqcibi" "xqcibm" "xqcicli" "xqcicm" "xqcics" "xqcicsr" "xqciint" "xqciio" "xqcilb"
            "xqcili" "xqcilia" "xqcilo" "xqcilsm" "xqcisim" "xqcisls" "xqcisync" "xsfcease"
            "xsfmm128t" "xsfmm16t" "xsfmm32a16f" "xsfmm32a32f" "xsfmm32a8f" "xsfmm32a8i" "xsfmm32t"
            "xsfmm64a64f" "xsfmm64t" "xsfmmbase" "xsfvcp" "xsfvfbfexp16e" "xsfvfexp16e"
            "xsfvfexp32e" "xsfvfexpa" "xsfvfexpa64e" "xsfvfnrclipxfqf" "xsfvfwmaccqqq"
            "xsfvqmaccdod" "xsfvqmaccqoq" "xsifivecdiscarddlone" "xsifivecflushdlone" "xsmtvdot"
            "xtheadba" "xtheadbb" "xtheadbs" "xtheadcmo" "xtheadcondmov" "xtheadfmemidx" "xtheadmac"
            "xtheadmemidx" "xtheadmempair" "xtheadsync" "xtheadvdot" "xventanacondops" "xwchc"
            "za128rs" "za64rs" "zaamo" "zabha" "zacas" "zalasr" "zalrsc" "zama16b" "zawrs" "zbc"
            "zbkb" "zbkc" "zbkx" "zbs" "zca" "zcb" "zcd" "zce" "zcf" "zclsd" "zcmop" "zcmp" "zcmt"
            "zexth-fusion" "zextw-fusion" "zfa" "zfbfmin" "zfh" "zfhmin" "zhinx" "zhinxmin" "zic64b"
            "zicbom" "zicbop" "zicboz" "ziccamoa" "ziccamoc" "ziccif" "zicclsm" "ziccrse" "zicntr"
            "zicond" "zicsr" "zifencei" "zihintntl" "zihintpause" "zihpm" "zilsd"
            "zilsd-4byte-align" "zimop" "zk" "zkn" "zknd" "zkne" "zknh" "zkr" "zks" "zksed" "zksh"
            "zkt" "zmmul" "ztso" "zvbb" "zvbc" "zve32f" "zve32x" "zve64d" "zve64f" "zve64x"
            "zvfbfmin" "zvfbfwma" "zvfh" "zvfhmin" "zvkb" "zvkg" "zvkn" "zvknc" "zvkned" "zvkng"
            "zvknha" "zvknhb" "zvks" "zvksc" "zvksed" "zvksg" "zvksh" "zvkt" "zvl1024b" "zvl128b"
            "zvl16384b" "zvl2048b" "zvl256b" "zvl32768b" "zvl32b" "zvl4096b" "zvl512b" "zvl64b"
            "zvl65536b" "zvl8192b";
        Hint "What else an AArch64 processor has or prefers":
            "CONTEXTIDREL2" "a320" "a35" "a510" "a520" "a520ae" "a53" "a55" "a57" "a64fx" "a65"
            "a710" "a715" "a72" "a720" "a720ae" "a73" "a75" "a76" "a77" "a78" "a78ae" "a78c"
            "addr-lsl-slow-14" "aggressive-fma" "aggressive-interleaving" "all"
            "alternate-sextload-cvt-f32-pattern" "altnzcv" "alu-lsl-fast" "am" "ampere1" "ampere1a"
            "ampere1b" "ampere1c" "amvs" "apple-a10" "apple-a11" "apple-a12" "apple-a13" "apple-a14"
            "apple-a15" "apple-a16" "apple-a17" "apple-a7" "apple-m4" "apple-m5" "arith-bcc-fusion"
            "arith-cbz-fusion" "ascend-store-address" "avoid-ldapur" "balance-fp-ops" "brbe"
            "bti" "btie" "c1-nano" "c1-premium" "c1-pro" "c1-ultra" "carmel" "ccdp" "ccidx" "ccpp"
            "chk" "clrbhb" "cmh" "cmp-bcc-fusion" "cmpbr" "cortex-a725" "cortex-r82"
            "cortex-r82ae" "cortex-x1" "cortex-x2" "cortex-x3" "cortex-x4" "cortex-x925" "cpa"
            "cssc" "d128" "disable-fast-inc-vl" "disable-latency-sched-heuristic"
            "disable-ldp" "disable-maximize-scalable-bandwidth" "disable-stp"
            "disable-unpredicated-ld-st-lower" "dit" "ecv" "el2vmsa" "el3"
            "enable-select-opt" "ete" "exynos-cheap-as-move" "exynosm3" "exynosm4" "f16f32dot"
            "f16f32mm" "f16mm" "f32mm" "f64mm" "f8f16mm" "f8f32mm" "falkor" "faminmax" "fgt" "flagm"
            "fmv" "force-32bit-jump-tables" "fp-armv8" "fp8" "fp8dot2" "fp8dot4" "fp8fma"
            "fpac" "fprcvt" "fujitsu-monaka" "fuse-address"
            "fuse-addsub-2reg-const1" "fuse-adrp-add" "fuse-aes" "fuse-arith-logic"
            "fuse-crypto-eor" "fuse-csel" "fuse-cset" "fuse-literals" "gcie" "gcs" "hbc" "hcx"
            "ite" "kryo" "ldp-aligned-only" "lor" "ls64" "lscp" "lse128"
            "lse2" "lsfe" "lsui" "lut" "max-interleave-factor-4" "mec" "mops" "mops-go" "mpam"
            "mpamv2" "mte" "mtetc" "neon" "neoverse512tvb" "neoversee1" "neoversen1" "neoversen2"
            "neoversen3" "neoversev1" "neoversev2" "neoversev3" "neoversev3AE" "nmi"
            "no-bti-at-return-twice" "no-neg-immediates" "no-sve-fp-ld1r" "no-zcz-fpr64" "nv"
            "occmo" "olympus" "oryon-1" "outline-atomics" "pan" "pan-rwv" "pauth" "pauth-lr"
            "pcdphint" "perfmon" "poe2" "pops" "predictable-select-expensive" "predres"
            "prfm-slc-target" "ras" "rasv2" "rcpc" "rcpc-immo" "rcpc3" "rme" "saphira"
            "sb" "sel2" "slow-misaligned-128store" "slow-paired-128"
            "slow-strqro-store" "sme" "sme-b16b16" "sme-f16f16" "sme-f64f64" "sme-f8f16" "sme-f8f32"
            "sme-fa64" "sme-i16i64" "sme-lutv2" "sme-mop4" "sme-tmop" "sme2" "sme2p1" "sme2p2"
            "sme2p3" "spe" "spe-eef" "specres2" "specrestrict" "ssbs" "ssve-aes" "ssve-bitperm"
            "ssve-fexpa" "ssve-fp8dot2" "ssve-fp8dot4" "ssve-fp8fma" "store-pair-suppress"
            "stp-aligned-only" "sve" "sve-aes" "sve-aes2" "sve-b16b16" "sve-b16mm" "sve-bfscale"
            "sve-bitperm" "sve-f16f32mm" "sve-sha3" "sve-sm4" "sve2" "sve2-aes" "sve2-bitperm"
            "sve2-sha3" "sve2-sm4" "sve2p1" "sve2p2" "sve2p3" "tev" "the" "thunderx" "thunderx2t99"
            "thunderx3t110" "thunderxt81" "thunderxt83" "thunderxt88" "tlb-rmi" "tlbid" "tlbiw"
            "tracev8.4" "trbe" "tsv110" "uaops" "use-experimental-zeroing-pseudos"
            "use-fixed-over-scalable-if-equal-cost" "use-postra-scheduler"
            "use-reciprocal-square-root" "use-wzr-to-vec-move"
            "v8a" "v8r"
            "vh" "wfxt" "xs" "zcm-fpr128" "zcm-fpr32" "zcm-fpr64"
            "zcm-gpr32" "zcm-gpr64" "zcz-fp-workaround" "zcz-fpr128" "zcz-gpr32" "zcz-gpr64";
    }
    ModuleFlag "module flag" {
        Honoured "Branch targets, signed return addresses, and the ELF note for them":
            "branch-target-enforcement" "cf-protection-branch" "cf-protection-return"
            "guarded-control-stack" "sign-return-address" "sign-return-address-all";
        Honoured "`tls` or `global`":
            "stack-protector-guard";
        Honoured "Every function realigns its stack":
            "override-stack-alignment";
        Honoured "Thread-local variables of an executable are found faster":
            "PIE Level";
        Honoured "With either, but for an executable's `PIC Level`, `-O2` inlines only what no other library can replace":
            "PIC Level" "SemanticInterposition";
        Honoured "Tiny and small; kernel, if stack protectors use a global; medium, on x86-64 only if no variable is over the threshold":
            "Code Model" "Large Data Threshold";
        Hint "They repeat what the attributes of functions and symbols say":
            "RtLibUseGOT" "SkipRaxSetup" "SmallDataLimit" "riscv-isa"
            "cf-branch-label-scheme" "direct-access-external-data" "frame-pointer"
            "indirect_branch_cs_prefix" "no-stack-arg-probe" "probe-stack" "stack-probe-size"
            "uwtable";
        Honoured "`lp64d`":
            "target-abi";
        Honoured "Versions 2 to 5":
            "Dwarf Version";
        Hint "Debug information is written as 32-bit DWARF":
            "CodeView*" "DWARF64" "Debug Info Version"
            "debug-info-assignment-tracking";
        Hint "For optimizers, instrumentation and linkers of IR":
            "CFI Canonical Jump Tables" "CG Profile" "CSProfileSummary" "Cross-DSO CFI"
            "EnableSplitLTOUnit" "EnableValueProfiling" "MaxTLSAlign" "MemProfProfileFilename"
            "NumRegisterParameters" "ProfileSummary" "SDK Version" "StrictVTablePointers*" "ThinLTO"
            "UnifiedLTO" "Unique Source File Identifier" "Virtual Function Elim" "alloc-token-*"
            "cfi-normalize-integers" "min_enum_size" "nosanitize_*" "openmp*" "wchar_size";
        Refused "Further hardening, and special conventions":
            "aarch64-elf-pauthabi-*" "branch-protection-pauth-lr" "cfguard" "ehcontguard"
            "function_return_thunk_extern" "kcfi*" "ptrauth-*" "sign-return-address-with-bkey"
            "stack-protector-guard-*";
    }
    Metadata "metadata kind" {
        Honoured "Read under `-g`":
            "DIAssignID" "dbg" "llvm.dbg.cu";
        Honoured "The type that `-fsanitize=function` checks lies before the function":
            "func_sanitize";
        Honoured "See the module flags":
            "llvm.module.flags";
        Honoured "COFF holds them for the linker. Mach-O gives a warning, and GNU ld has no use for them in ELF":
            "llvm.linker.options";
        Hint "Weights that make one way unlikely steer block layout":
            "prof";
        Hint "Promises and advice to an optimizer or a linker. `-O2` relies on `tbaa`":
            "PGOFuncName" "PGOName"
            "alias.scope" "align" "alloc_token" "annotation" "associated" "callback" "callee_type"
            "callees" "callsite" "captures" "coro.outside.frame" "dereferenceable"
            "dereferenceable_or_null" "fpmath" "heapallocsite" "invariant.group" "invariant.load"
            "irr_loop" "llvm.access.group" "llvm.loop" "llvm.mem.parallel_loop_access"
            "llvm.preserve.access.index" "make.implicit" "memprof" "mmra" "noalias"
            "noalias.addrspace" "nofree" "nonnull" "nontemporal" "nosanitize" "noundef" "range"
            "section_prefix" "srcloc" "tbaa" "tbaa.struct" "type" "unpredictable" "vcall_visibility";
        Hint "Lists for other tools":
            "cfi.functions" "llvm.asan.globals" "llvm.commandline" "llvm.errno.tbaa" "llvm.gcov"
            "llvm.ident" "llvm.named.register.*" "llvm.pseudo_probe_desc"
            "llvm.tysan.globals" "omp_offload.info";
        Hint "GNU ld ignores it too. A library that is missing is the linker's error":
            "llvm.dependent-libraries";
        Refused "Special symbols, sections and checks":
            "absolute_symbol" "exclude" "implicit.ref" "kcfi_type" "llvm.embedded.objects"
            "pcsections";
    }
    Intrinsic "intrinsic" {
        Honoured "One MIR instruction. A volatile copy or fill keeps all its accesses":
            "abs" "bitreverse" "bswap" "ceil" "copysign" "ctlz" "ctpop" "cttz" "debugtrap" "fabs"
            "floor" "fma" "fptosi.sat" "fptoui.sat" "fshl" "fshr" "is.fpclass" "maximum" "maxnum"
            "memcpy" "memcpy.inline" "memmove" "memset" "memset.inline" "minimum" "minnum"
            "nearbyint" "ptrmask" "rint" "round" "roundeven" "sadd.sat" "sadd.with.overflow" "scmp"
            "smax" "smin" "smul.with.overflow" "sqrt" "sshl.sat" "ssub.sat" "ssub.with.overflow"
            "stackrestore" "stacksave" "trap" "trunc" "uadd.sat" "uadd.with.overflow" "ubsantrap"
            "ucmp" "umax" "umin" "umul.with.overflow" "ushl.sat" "usub.sat" "usub.with.overflow"
            "va_copy" "va_start" "vector.reduce.add" "vector.reduce.and" "vector.reduce.fadd"
            "vector.reduce.fmax" "vector.reduce.fmaximum" "vector.reduce.fmin"
            "vector.reduce.fminimum" "vector.reduce.fmul" "vector.reduce.mul" "vector.reduce.or"
            "vector.reduce.smax" "vector.reduce.smin" "vector.reduce.umax" "vector.reduce.umin"
            "vector.reduce.xor";
        Honoured "A few MIR instructions. `fmuladd` is fused where the processor can":
            "addressofreturnaddress" "canonicalize" "clear_cache" "eh.typeid.for"
            "experimental.cttz.elts" "experimental.vector.extract.last.active" "fmuladd"
            "frameaddress" "get.active.lane.mask" "get.dynamic.area.offset" "load.relative"
            "masked.compressstore" "masked.expandload" "masked.gather" "masked.load"
            "masked.scatter" "masked.store" "maximumnum" "minimumnum" "returnaddress" "stepvector"
            "vector.deinterleave2" "vector.extract" "vector.insert" "vector.interleave2"
            "vector.partial.reduce.add" "vector.reverse" "vector.splice" "vector.splice.left"
            "vector.splice.right";
        Honoured "A call of libm or libgcc for each lane; 16-bit floats go through `float`":
            "acos" "asin" "atan" "atan2" "cos" "cosh" "exp" "exp10" "exp2" "frexp" "ldexp" "llrint"
            "llround" "log" "log10" "log2" "lrint" "lround" "modf" "pow" "powi" "sin" "sincos"
            "sinh" "tan" "tanh";
        Honoured "The operation runs once and in its place, by the current rounding mode, and raises its flags":
            "experimental.constrained.*";
        Honoured "Operations of the target. `eh.sjlj` is for x86-64, and turns control-flow protection off with a warning":
            "eh.sjlj.longjmp" "eh.sjlj.setjmp" "get.rounding" "readcyclecounter" "thread.pointer";
        Honoured "The stack pointer, the frame pointer (to read), a reserved register, or one of AArch64's system registers":
            "read_register" "read_volatile_register" "write_register";
        Honoured "The first argument. At `-O2`, `expect` marks the other way of a branch as unlikely":
            "annotation" "arithmetic.fence" "expect" "expect.with.probability"
            "launder.invariant.group" "ptr.annotation" "ssa.copy" "strip.invariant.group"
            "threadlocal.address";
        Honoured "The conservative answer: true, true, false and unknown":
            "allow.runtime.check" "allow.ubsan.check" "is.constant" "objectsize";
        Hint "Lifetimes let slots share memory, and data is prefetched as for reading":
            "assume" "dbg.addr" "dbg.assign" "dbg.declare" "dbg.label" "dbg.value" "donothing"
            "experimental.noalias.scope.decl" "fake.use" "invariant.end" "invariant.start"
            "lifetime.end" "lifetime.start" "prefetch" "pseudoprobe" "sideeffect" "va_end"
            "var.annotation";
        Refused "All others":
            "adjust.trampoline" "alloc.token.id" "allow.sanitize.*" "asan.check.memaccess"
            "call.preallocated.*" "callbr.landingpad" "clmul" "codeview.annotation"
            "convert.from.fp16" "convert.to.fp16" "coro.*" "eh.dwarf.cfa" "eh.exceptioncode"
            "eh.exceptionpointer" "eh.recoverfp" "eh.return.i32" "eh.return.i64" "eh.sjlj.callsite"
            "eh.sjlj.functioncontext" "eh.sjlj.lsda" "eh.sjlj.setup.dispatch" "eh.unwind.init"
            "experimental.convergence.*" "experimental.deoptimize" "experimental.gc.*"
            "experimental.get.vector.length" "experimental.guard" "experimental.memset.pattern"
            "experimental.patchpoint" "experimental.patchpoint.void" "experimental.stackmap"
            "experimental.vector.compress" "experimental.vector.histogram.*"
            "experimental.vector.match" "experimental.vp.*" "experimental.widenable.condition"
            "fptrunc.round" "gcread" "gcroot" "gcwrite" "get.fpenv"
            "get.fpmode" "hwasan.*" "icall.branch.funnel" "init.trampoline" "instrprof.*"
            "localaddress" "localescape" "localrecover" "loop.*" "matrix.*"
            "memcpy.element.unordered.atomic" "memmove.element.unordered.atomic"
            "memset.element.unordered.atomic" "objc.*" "pcmarker" "preserve.*" "protected.field.ptr"
            "ptrauth.*" "public.type.test" "readsteadycounter" "reloc.none" "reset.fpenv"
            "reset.fpmode" "sdiv.fix" "sdiv.fix.sat" "seh.*" "set.fpenv" "set.fpmode"
            "set.loop.iterations" "set.rounding" "sincospi" "smul.fix" "smul.fix.sat" "sponentry"
            "stackaddress" "stackguard" "stackprotector" "start.loop.iterations"
            "swift.async.context.addr" "test.set.loop.iterations" "test.start.loop.iterations"
            "type.checked.load" "type.checked.load.relative" "type.test" "udiv.fix" "udiv.fix.sat"
            "umul.fix" "umul.fix.sat" "vector.deinterleave3" "vector.deinterleave4"
            "vector.deinterleave5" "vector.deinterleave6" "vector.deinterleave7"
            "vector.deinterleave8" "vector.interleave3" "vector.interleave4" "vector.interleave5"
            "vector.interleave6" "vector.interleave7" "vector.interleave8" "vector.partial.reduce.fadd"
            "vp.*" "vscale" "xray.*";
    }
}

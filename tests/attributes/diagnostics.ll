; Each line is a module, for AArch64 unless it says otherwise.

; Values that turn a refused name off, and features that a later one overrides.
define void @f() "patchable-function-entry"="0" "function-instrument"="xray-never" { ret void }
define void @f() "target-features"="+strict-align,-strict-align,-harden-sls-blr" { ret void }

; Values that cannot be honoured.
define void @f() "sign-return-address"="all" "sign-return-address-key"="b_key" { ret void }
define void @f() "zero-call-used-regs"="all" { ret void }
define void @f() "stack-probe-size"="1024" { ret void }
define void @f() "frame-pointer"="sometimes" { ret void }
define void @f() alignstack(8192) { ret void }
define void @f() "target-features"="neon" { ret void }
target triple = "x86_64-linux-gnu" define void @f() "target-features"="+reserve-x20" { ret void }
!llvm.module.flags = !{!0} !0 = !{i32 1, !"Code Model", i32 4}
@g = global [70000 x i8] zeroinitializer !llvm.module.flags = !{!0} !0 = !{i32 1, !"Code Model", i32 3}
!llvm.module.flags = !{!0} !0 = !{i32 1, !"stack-protector-guard", !"sysreg"}
target triple = "x86_64-linux-gnu" define void @f() sspstrong { ret void } !llvm.module.flags = !{!0} !0 = !{i32 1, !"Code Model", i32 2}
define void @f(ptr %g) "branch-target-enforcement" { call void %g() nocf_check ret void }

; Registers that the function may not use.
define float @f(float %x) "target-features"="-fp-armv8" { ret float %x }
define void @f() "target-features"="-neon" { call void asm "", "~{v0}"() ret void }
define i128 @f(ptr %p) noimplicitfloat { %x = load atomic i128, ptr %p seq_cst, align 16 ret i128 %x }
target triple = "x86_64-linux-gnu" define void @f(ptr %p) "target-features"="-x87" { %x = load x86_fp80, ptr %p %y = fneg x86_fp80 %x store x86_fp80 %y, ptr %p ret void }
target triple = "x86_64-linux-gnu" define float @f(float %x) "no_caller_saved_registers" { ret float %x }
target triple = "x86_64-linux-gnu" define void @f(ptr %g) "no_caller_saved_registers" { call void %g() ret void }
target triple = "x86_64-linux-gnu" define void @f(ptr %g) "no_caller_saved_registers" "target-features"="-sse" { musttail call void %g(ptr %g) ret void }
define i64 @f() { %x = call i64 @llvm.read_register.i64(metadata !{!"x20"}) ret i64 %x }

; What is said of calls and frames.
declare void @g() "dontcall-error"="too late" define void @f() { call void @g() ret void }
declare void @g() "dontcall-warn"="too slow" define void @f() { call void @g() ret void }
declare void @g() "dontcall-error"="too late" define ptr @f() { ret ptr @g }
declare void @g() "dontcall-error"="too late" define i8 @f(i8 %x) { a: %c = call i1 @llvm.is.constant.i8(i8 %x) br i1 %c, label %b, label %e b: %y = phi i8 [ %x, %a ] call void @g() br label %e e: %z = phi i8 [ 1, %a ], [ %y, %b ] ret i8 %z }
define ptr @f() #0 { %a = alloca [99 x i8] ret ptr %a } define ptr @g() #0 { %a = alloca [99 x i8] ret ptr %a } attributes #0 = { "warn-stack-size"="64" }

; Both sides of a call must have the same registers for its vectors.
target triple = "x86_64-linux-gnu" define void @f(<8 x i32> %v) "target-features"="+avx" { ret void } define void @g() { call void @f(<8 x i32> undef) ret void }
target triple = "x86_64-linux-gnu" define <32 x i1> @f() { ret <32 x i1> undef } define void @g() "target-cpu"="x86-64-v3" { call <32 x i1> @f() ret void }
target triple = "x86_64-linux-gnu" define void @f(<8 x i32> %v) "target-features"="+avx" { ret void } define void @g() "target-cpu"="x86-64-v4" { call void @f(<8 x i32> undef) ret void }
target triple = "x86_64-linux-gnu" define void @f(<8 x i32> %v) "target-features"="+avx,-xsave,-crc32" { ret void } define void @g() "target-features"="+avx" { call void @f(<8 x i32> undef) ret void }
target triple = "x86_64-linux-gnu" define void @f() "target-cpu"="abacus" { ret void }
define void @f(<8 x i32> %v) "target-cpu"="neoverse-n1" { ret void }

; Compressing stores and expanding loads of the wrong types.
define void @f(ptr %p) { call void @llvm.masked.compressstore.v4i32(<4 x i32> undef, ptr %p, <2 x i1> undef) ret void }
define void @f(ptr %p) { call <4 x i1> @llvm.masked.expandload.v4i1(ptr %p, <4 x i1> undef, <4 x i1> undef) ret void }

; Unknown words, and groups that do not end.
define void @f() #0 { ret void } attributes #0 = { nounwind shiny(3) "matt"="1" }
declare void @g(i32) define void @f() { call void @g(i32 shiny 1) ret void }
attributes #0 = { nounwind
attributes #0 = { nounwind 7 }

; What calling conventions cannot do.
define win64cc void @f() { ret void }
define tailcc void @f(...) { ret void }
define void @f(ptr %g) { call preserve_nonecc void (...) %g() ret void }
define preserve_nonecc void @f(i64 %x) "target-features"="+reserve-x20" { ret void }
define void @f(ptr %g, i64 %n) "stackrealign" { %p = alloca i8, i64 %n call preserve_nonecc void %g(ptr %p) ret void }
target triple = "x86_64-linux-gnu" define preserve_mostcc void @f(ptr %g) { musttail call preserve_mostcc void %g(ptr null) ret void }
target triple = "x86_64-linux-gnu" define win64cc void @f(ptr %g, fp128 %x) { musttail call win64cc void %g(ptr %g, fp128 %x) ret void }
target triple = "x86_64-linux-gnu" define void @f(ptr %g) { call win64cc void %g(ptr byval([900000000 x i8]) %g) call win64cc void %g(ptr byval([900000000 x i8]) %g) ret void }

; Each line is a module that LLVM accepts and legato refuses, or warns of, in the same words for both forms.
define void @f() "patchable-function-entry"="2" { ret void }
define void @f() "unheard-of" { ret void }
define void @f(ptr nest %p) { ret void }
define void @f(ptr %g) { call void %g(ptr swiftself null) ret void }
define void @f(ptr %g) { call void %g() "fentry-call"="true" ret void }
define void @f(ptr %g) { call void %g() [ "deopt"() ] ret void }
define void @f(ptr %g, ...) { musttail call void (ptr, ...) %g(ptr %g, ...) ret void }
define ghccc void @f() { ret void }
define void @f() gc "shadow-stack" { ret void }
define void @f() prefix i32 1 { ret void }
define void @f() partition "p" { ret void }
define void @f() !kcfi_type !{i32 1} { ret void }
define void @f(ptr %p) { store i8 1, ptr %p, !pcsections !{!"s"} ret void }
define void @f(ptr %p) { store i8 1, ptr %p, !unheard.of !{} ret void }
define void @f(ptr %p) { %x = load ppc_fp128, ptr %p ret void }
define void @f(ptr %p) { %x = load <vscale x 2 x i8>, ptr %p ret void }
define void @f(ptr addrspace(1) %p) { ret void }
define void @f(ptr %p) { %x = load [2000 x i8], ptr %p ret void }
define void @f() { call void asm unwind "", ""() ret void }
define void @f() { %x = call ptr @llvm.stackguard() ret void }
define ptr @f() { ret ptr blockaddress(@g, %b) } define void @g() { br label %b b: ret void }
@g = addrspace(3) global i8 0
@g = global i8 0, code_model "large"
@g = global i8 0, sanitize_memtag
@g = external global i8, !absolute_symbol !{i64 0, i64 256}
@g = global i16 ptrtoint (ptr @g to i16)
@llvm.unheard.of = global i8 1
!llvm.module.flags = !{!0} !0 = !{i32 1, !"Code Model", i32 4}
!llvm.module.flags = !{!0} !0 = !{i32 1, !"kcfi", i32 1}
!llvm.embedded.objects = !{!0} !0 = !{}
target datalayout = "E"

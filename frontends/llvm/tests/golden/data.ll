; Linkage, layout and every kind of initializer.
source_filename = "data.c"
target datalayout = "e-m:e-p270:32:32-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

%outer = type { i8, %inner, ptr }
%inner = type <{ i8, i32 }>
%unknown = type opaque
$shared = comdat any

@0 = private unnamed_addr constant [6 x i8] c"a\\\22;}\00", align 1
@"odd\20name" = internal global %outer { i8 -1, %inner <{ i8 2, i32 3 }>, ptr @0 }
@early = dso_local global %late { i1 true, i128 -18446744073709551617 }, section ".early", !dbg !0
%late = type { i1, i128 }
@huge = common global [1000000000000 x i8] zeroinitializer, align 16
@shared = linkonce_odr hidden global i16 u0x1234, comdat
@missing = extern_weak global %unknown
@copy = available_externally constant i32 7
@floats = constant { half, bfloat, float, float, double, x86_fp80, fp128 } {
  half 0xH3C00, bfloat -1.5, float 0x36A0000000000000, float 0x7FF8000000000000, double 1.0e+1,
  x86_fp80 0xK3FFF8000000000000000, fp128 0xL00000000000000013FFF000000000000 }
@lanes = constant { <5 x i3>, <2 x ptr> } { <5 x i3> splat (i3 5), <2 x ptr> <ptr null, ptr @copy> }
@places = constant [3 x i64] [
  i64 ptrtoint (ptr getelementptr inbounds (%outer, ptr @"odd\20name", i64 1, i32 1, i32 1) to i64),
  i64 ptrtoint (ptr getelementptr (%outer, ptr null, i32 1) to i64),
  i64 add (i64 ptrtoint (ptr @0 to i64), i64 -4)]
@distances = constant [2 x i32] [i32 0,
  i32 trunc (i64 sub (i64 ptrtoint (ptr @0 to i64), i64 ptrtoint (ptr @distances to i64)) to i32)]
@second = alias i8, getelementptr (i8, ptr @first, i64 1)
@first = weak alias i8, getelementptr (i8, ptr @early, i64 16)
@llvm.used = appending global [1 x ptr] [ptr @early], section "llvm.metadata"

!0 = distinct !DIGlobalVariable(name: "early)")
!1 = !{
  i32 1, !"two"
}
!2 = !{} @beside_metadata = global { i64, i64, i64 } { i64 1234567, i64 12345678, i64 9223372036854775807 }

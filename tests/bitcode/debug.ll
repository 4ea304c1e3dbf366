; What every LLVM from 15 on accepts: the intrinsics of debug information, and each kind of node
; that legato reads.

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

%pair = type { i32, i32 }

$twice = comdat any

@format = private unnamed_addr constant [4 x i8] c"%d\0A\00"
@pairs = internal global [2 x %pair] [%pair { i32 1, i32 2 }, %pair { i32 3, i32 21 }], !dbg !20
@last = global ptr getelementptr inbounds ([2 x %pair], ptr @pairs, i64 0, i64 1, i32 1)
@distance = constant i32 trunc (i64 sub (i64 ptrtoint (ptr @format to i64), i64 ptrtoint (ptr @distance to i64)) to i32)
@mixed = global { x86_fp80, i200, <2 x float>, half } { x86_fp80 0xK4000C90FDAA22168C235, i200 -340282366920938463463374607431768211457, <2 x float> <float 1.0, float 2.0>, half 1.5 }
@targets = internal constant [1 x ptr] [ptr blockaddress(@main, %print)]
@0 = thread_local(initialexec) global i8 7, section ".tdata.own", align 4
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 101, ptr @start, ptr null }]
@other = hidden alias i32 (i32), ptr @twice

define internal void @start() {
  %old = atomicrmw add ptr @0, i8 1 seq_cst
  ret void
}

define linkonce_odr signext i32 @twice(i32 zeroext %x) comdat {
  %lanes = insertelement <2 x i32> poison, i32 %x, i32 0
  %both = shufflevector <2 x i32> %lanes, <2 x i32> poison, <2 x i32> zeroinitializer
  %sum = call i32 @llvm.vector.reduce.add.v2i32(<2 x i32> %both)
  ret i32 %sum
}

define i32 @main() #0 !dbg !10 {
entry:
  %value = alloca i32, align 4
  call void @llvm.dbg.declare(metadata ptr %value, metadata !13, metadata !DIExpression()), !dbg !15
  %place = load ptr, ptr @last, !dbg !15
  br label %loop

done:
  %all = call i32 @other(i32 %half), !dbg !17
  store i32 %all, ptr %value, !dbg !17, !tbaa !40
  %target = load volatile ptr, ptr @targets
  indirectbr ptr %target, [label %print]

loop:
  %count = phi i32 [ 0, %entry ], [ %next, %loop ]
  %half = load i32, ptr %place, !dbg !16, !tbaa !40
  %next = add nsw i32 %count, 1, !dbg !16
  %again = icmp slt i32 %next, 3
  br i1 %again, label %loop, label %done, !prof !43

print:
  %result = load i32, ptr %value, !dbg !15
  %length = call i32 (ptr, ...) @printf(ptr @format, i32 %result), !dbg !15
  ret i32 0, !dbg !15
}

declare i32 @printf(ptr nocapture, ...)
declare i32 @llvm.vector.reduce.add.v2i32(<2 x i32>)
declare void @llvm.dbg.declare(metadata, metadata, metadata)

attributes #0 = { nounwind uwtable "frame-pointer"="all" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3}

!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug, globals: !{!20}, enums: !{!30})
!1 = !DIFile(filename: "debug.c", directory: "/source")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !{i32 7, !"Dwarf Version", i32 4}
!4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!5 = !DIFile(filename: "helper.h", directory: "/include")
!10 = distinct !DISubprogram(name: "main", file: !1, line: 5, type: !11, spFlags: DISPFlagDefinition, unit: !0)
!11 = !DISubroutineType(types: !{!4})
!12 = distinct !DILexicalBlock(scope: !10, file: !1, line: 6)
!13 = !DILocalVariable(name: "the_answer", scope: !12, file: !1, line: 7, type: !14)
!14 = !DIDerivedType(tag: DW_TAG_typedef, name: "number", baseType: !4)
!15 = !DILocation(line: 7, column: 9, scope: !12)
!16 = !DILocation(line: 2, column: 3, scope: !18, inlinedAt: !17)
!17 = !DILocation(line: 8, column: 5, scope: !10)
!18 = distinct !DISubprogram(name: "helper", file: !5, line: 1, type: !11, spFlags: DISPFlagDefinition, unit: !0)
!20 = !DIGlobalVariableExpression(var: !21, expr: !DIExpression())
!21 = distinct !DIGlobalVariable(name: "pairs", scope: !0, file: !1, type: !22, isLocal: true, isDefinition: true)
!22 = !DICompositeType(tag: DW_TAG_array_type, baseType: !23, size: 128, elements: !{!DISubrange(count: 2)})
!23 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "pair", size: 64, elements: !{!24, !25})
!24 = !DIDerivedType(tag: DW_TAG_member, name: "low", scope: !23, baseType: !30, size: 3, flags: DIFlagBitField, extraData: i64 0)
!25 = !DIDerivedType(tag: DW_TAG_member, name: "high", scope: !23, baseType: !4, size: 32, offset: 32)
!30 = !DICompositeType(tag: DW_TAG_enumeration_type, name: "sign", baseType: !4, size: 32, elements: !{!31, !32})
!31 = !DIEnumerator(name: "minus", value: -1)
!32 = !DIEnumerator(name: "plus", value: 1)
!40 = !{!41, !41, i64 0}
!41 = !{!"int", !42, i64 0}
!42 = !{!"root"}
!43 = !{!"branch_weights", i32 1, i32 2000}

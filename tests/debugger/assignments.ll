; `#dbg_assign`s whose stores are not next to them. The debugger stops in each call of `mark`.

define weak void @mark(ptr %cell) {
  ret void
}

define weak void @assign() !dbg !4 {
  %cell = alloca i64, !DIAssignID !10
    #dbg_assign(i1 poison, !6, !DIExpression(), !10, ptr %cell, !DIExpression(), !8)
  store i64 1, ptr %cell, !dbg !8, !DIAssignID !11
    #dbg_assign(i64 1, !6, !DIExpression(), !11, ptr %cell, !DIExpression(), !8)
  call void @mark(ptr %cell), !dbg !8
  ; The second round of an unrolled loop has lost its store.
    #dbg_assign(i64 2, !6, !DIExpression(), !11, ptr %cell, !DIExpression(), !8)
  call void @mark(ptr %cell), !dbg !8
  store i64 2, ptr %cell, !dbg !8, !DIAssignID !12
    #dbg_assign(i64 2, !6, !DIExpression(), !12, ptr %cell, !DIExpression(), !8)
  ; This store has been hoisted over the call.
  store i64 3, ptr %cell, !dbg !8, !DIAssignID !13
  call void @mark(ptr %cell), !dbg !8
    #dbg_assign(i64 3, !6, !DIExpression(), !13, ptr %cell, !DIExpression(), !8)
  call void @mark(ptr %cell), !dbg !8
  ; The first of these stores has sunk past the second assignment.
    #dbg_assign(i64 4, !6, !DIExpression(), !14, ptr %cell, !DIExpression(), !8)
    #dbg_assign(i64 5, !6, !DIExpression(), !15, ptr %cell, !DIExpression(), !8)
  store i64 4, ptr %cell, !dbg !8, !DIAssignID !14
  call void @mark(ptr %cell), !dbg !8
  store i64 5, ptr %cell, !dbg !8, !DIAssignID !16
    #dbg_assign(i64 5, !6, !DIExpression(), !16, ptr %cell, !DIExpression(), !8)
  call void @mark(ptr %cell), !dbg !8
  ret void, !dbg !9
}

; LLVM gives a phi the line of a store to its variable, which does not run there.
define i32 @main() !dbg !20 {
entry:
  call void @assign(), !dbg !21
  br label %exit, !dbg !21
exit:
  %result = phi i32 [ 0, %entry ], !dbg !22
  ret i32 %result, !dbg !21
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: true, emissionKind: FullDebug)
!1 = !DIFile(filename: "assignments.c", directory: "")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = distinct !DISubprogram(name: "assign", scope: !1, file: !1, line: 1, type: !5, spFlags: DISPFlagDefinition, unit: !0)
!5 = !DISubroutineType(types: !{null})
!6 = !DILocalVariable(name: "cell", scope: !4, file: !1, line: 2, type: !7)
!7 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!8 = !DILocation(line: 3, scope: !4)
!9 = !DILocation(line: 4, scope: !4)
!10 = distinct !DIAssignID()
!11 = distinct !DIAssignID()
!12 = distinct !DIAssignID()
!13 = distinct !DIAssignID()
!14 = distinct !DIAssignID()
!15 = distinct !DIAssignID()
!16 = distinct !DIAssignID()
!20 = distinct !DISubprogram(name: "main", scope: !1, file: !1, line: 5, type: !5, spFlags: DISPFlagDefinition, unit: !0)
!21 = !DILocation(line: 6, scope: !20)
!22 = !DILocation(line: 77, scope: !20)

; Each kind of node that describes a declaration.

@count = global i32 1, !dbg !20
@half = internal global i32 2, !dbg !22
@slot = thread_local global i32 3, !dbg !24

define void @method() !dbg !30 {
  %length = alloca i64
  %row = alloca i32
    #dbg_declare(ptr %length, !32, !DIExpression(), !35)
    #dbg_declare(ptr %row, !33, !DIExpression(), !35)
  store volatile i64 1, ptr %length, !dbg !37
  ret void, !dbg !35
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !1, emissionKind: FullDebug, enums: !{!15}, retainedTypes: !{!17}, globals: !{!20, !22, !24}, imports: !{!26})
!1 = !DIFile(filename: "nodes.cpp", directory: "/source")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!4 = !DINamespace(name: "space", scope: null, exportSymbols: true)
!5 = distinct !DICompositeType(tag: DW_TAG_class_type, name: "Class", scope: !4, file: !1, line: 2, size: 128, flags: DIFlagTypePassByReference | DIFlagNonTrivial, elements: !6, vtableHolder: !5, templateParams: !{!13, !14})
!6 = !{!7, !8, !9, !11}
!7 = !DIDerivedType(tag: DW_TAG_inheritance, scope: !5, baseType: !17, offset: 24, flags: DIFlagPublic | DIFlagVirtual)
!8 = !DIDerivedType(tag: DW_TAG_variable, name: "count", scope: !5, baseType: !3, flags: DIFlagStaticMember, extraData: i32 -4)
!9 = !DISubprogram(name: "method", scope: !5, file: !1, line: 3, type: !10, containingType: !5, virtualIndex: 2, spFlags: DISPFlagVirtual)
!10 = !DISubroutineType(types: !{null, !12, null})
!11 = !DIDerivedType(tag: DW_TAG_member, name: "bits", scope: !5, baseType: !15, size: 3, offset: 64, flags: DIFlagBitField, extraData: i64 64)
!12 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !5, size: 64, flags: DIFlagArtificial | DIFlagObjectPointer)
!13 = !DITemplateTypeParameter(name: "T", type: !27)
!14 = !DITemplateValueParameter(tag: DW_TAG_GNU_template_parameter_pack, name: "Rest", value: !{!13, !28})
!15 = !DICompositeType(tag: DW_TAG_enumeration_type, name: "Sign", baseType: !29, size: 32, flags: DIFlagEnumClass, elements: !{!16})
!16 = !DIEnumerator(name: "minus", value: -1)
!17 = !DICompositeType(tag: DW_TAG_structure_type, name: "Choice", size: 64, align: 32, elements: !{!18})
!18 = !DICompositeType(tag: DW_TAG_variant_part, scope: !17, elements: !{!19}, discriminator: !39)
!19 = !DIDerivedType(tag: DW_TAG_member, name: "Some", scope: !18, baseType: !3, size: 32, offset: 32, extraData: i128 18446744073709551616)
!20 = !DIGlobalVariableExpression(var: !21, expr: !DIExpression())
!21 = distinct !DIGlobalVariable(name: "count", scope: !4, type: !3, isLocal: false, isDefinition: true, declaration: !8)
!22 = !DIGlobalVariableExpression(var: !23, expr: !DIExpression(DW_OP_LLVM_fragment, 32, 32))
!23 = distinct !DIGlobalVariable(name: "half", scope: !31, type: !17, isLocal: true, isDefinition: true)
!24 = !DIGlobalVariableExpression(var: !25, expr: !DIExpression())
!25 = distinct !DIGlobalVariable(name: "slot", scope: !36, type: !3, isLocal: false, isDefinition: true)
!26 = !DIImportedEntity(tag: DW_TAG_imported_module, scope: !0, entity: !4)
!27 = !DIDerivedType(tag: DW_TAG_ptr_to_member_type, baseType: !3, size: 64, extraData: !17)
!28 = !DITemplateValueParameter(type: !3, value: i32 7)
!29 = !DIDerivedType(tag: DW_TAG_typedef, name: "Number", scope: !30, baseType: !3)
!30 = distinct !DISubprogram(name: "method", scope: !5, file: !1, line: 5, type: !10, spFlags: DISPFlagDefinition, unit: !0, declaration: !9, retainedNodes: !{!32, !38})
!31 = distinct !DILexicalBlock(scope: !30, file: !1, line: 6)
!32 = !DILocalVariable(name: "length", scope: !31, file: !1, line: 7, type: !3)
!33 = !DILocalVariable(name: "row", scope: !31, file: !1, line: 8, type: !34)
!34 = !DICompositeType(tag: DW_TAG_array_type, baseType: !3, elements: !{!DISubrange(count: !32), !DISubrange(count: 1, lowerBound: 0)})
!35 = !DILocation(line: 9, column: 1, scope: !31)
!36 = distinct !DISubprogram(name: "inlined", scope: !4, file: !1, line: 1, type: !DISubroutineType(types: !{null, null}, cc: DW_CC_nocall), spFlags: DISPFlagDefinition, unit: !0)
!37 = !DILocation(line: 1, scope: !36, inlinedAt: !35)
!38 = !DIImportedEntity(tag: DW_TAG_imported_declaration, name: "other", scope: !31, entity: !36)
!39 = !DIDerivedType(tag: DW_TAG_member, scope: !17, baseType: !3, size: 32, flags: DIFlagArtificial)

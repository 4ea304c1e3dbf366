$inline = comdat any
$table = comdat largest

@exported = dllexport global i32 1
@hidden = hidden global i32 2
@kept = global i32 3
@"\01verbatim" = global i32 4
@common = common global i32 0, align 16
@imported = external dllimport global i32
@absent = extern_weak global i32
@whole = private constant [2 x i64] [i64 5, i64 6], comdat($table)
@table = weak_odr alias i64, getelementptr (i64, ptr @whole, i64 1)
@llvm.used = appending global [1 x ptr] [ptr @kept], section "llvm.metadata"

declare void @use(ptr, ptr)

define weak_odr void @inline() comdat {
  notail call void @use(ptr @imported, ptr @absent)
  ret void
}

!llvm.linker.options = !{!0, !1}
!0 = !{!"/DEFAULTLIB:first"}
!1 = !{!"-framework", !"Second"}

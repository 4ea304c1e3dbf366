; Each kind of symbol and of section, and names that an assembler could take for something else.
$shared = comdat any

@"with space" = dso_local global i32 1
@rax = dso_local protected global i32 2
@x0 = hidden constant [2 x i32] [i32 0, i32 3]
@second = dso_local alias i32, getelementptr (i32, ptr @x0, i64 1)
@shared = linkonce_odr global i32 4, comdat
@merged = common global i32 0
@kept = internal global i32 6, section "table"
@dropped = internal global i32 0, section "table"
@own = thread_local global i32 7
@distance = dso_local constant i64 sub (i64 ptrtoint (ptr @"with space" to i64), i64 ptrtoint (ptr @distance to i64))
@absent = extern_weak global i32
@unused = external hidden global i32
@0 = private unnamed_addr constant [40 x i8] c"%d %d %d %d %d %d %d %d %d %d a\22b\0A\00\00\00\00\00\00"
@llvm.used = appending global [1 x ptr] [ptr @kept]
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 200, ptr @start, ptr null }]
@chosen = ifunc i32 (), ptr @choose

declare i32 @printf(ptr, ...)

define internal void @start() {
  store i32 5, ptr @merged
  ret void
}

define internal ptr @choose() {
  ret ptr @"$eight"
}

define weak i32 @"$eight"() {
  ret i32 8
}

; The remainder in `main` must not call this.
define internal double @fmod(double %x, double %y) {
  ret double 0.0
}

define dso_local i32 @main() {
  %distance = load volatile i64, ptr @distance
  %place = getelementptr i8, ptr @distance, i64 %distance
  %1 = load i32, ptr %place
  %2 = load i32, ptr @rax
  %3 = load volatile i32, ptr @second
  %4 = load i32, ptr @shared
  %5 = load i32, ptr @merged
  %6 = load i32, ptr @kept
  %7 = load i32, ptr @own
  %8 = call i32 @chosen()
  %divisor = sitofp i32 %7 to double
  %remainder = frem double 9.0, %divisor
  %two = fptosi double %remainder to i32
  %nine = add i32 %two, 7
  %is_absent = icmp eq ptr @absent, null
  %ten = select i1 %is_absent, i32 10, i32 0
  call i32 (ptr, ...) @printf(ptr @0, i32 %1, i32 %2, i32 %3, i32 %4, i32 %5, i32 %6, i32 %7, i32 %8, i32 %nine, i32 %ten)
  ret i32 0
}

!llvm.module.flags = !{!0}
!0 = !{i32 8, !"cf-protection-return", i32 1}

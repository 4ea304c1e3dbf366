; A callee that touches no memory, but whose results come back through memory.
@format = private constant [9 x i8] c"%ld %ld\0A\00"
declare i32 @printf(ptr, ...)

define internal [12 x i64] @many(i64 %x) noinline {
  %first = insertvalue [12 x i64] zeroinitializer, i64 %x, 0
  %last = insertvalue [12 x i64] %first, i64 42, 11
  ret [12 x i64] %last
}

define i32 @main() {
  %all = call [12 x i64] @many(i64 7)
  %first = extractvalue [12 x i64] %all, 0
  %last = extractvalue [12 x i64] %all, 11
  call i32 (ptr, ...) @printf(ptr @format, i64 %first, i64 %last)
  ret i32 0
}

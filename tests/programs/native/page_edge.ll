; Odd accesses that end where a page does. The next page may not be touched, nor the byte before.
declare ptr @mmap(ptr, i64, i32, i32, i32, i64)
declare i32 @mprotect(ptr, i64, i32)
declare i32 @printf(ptr, ...)
@format = private constant [9 x i8] c"%x %llx\0A\00"

define void @show(ptr %place, i64 %value) {
  %before = getelementptr i8, ptr %place, i64 -1
  %byte = load i8, ptr %before
  %guard = zext i8 %byte to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %guard, i64 %value)
  ret void
}

define void @odd_integer(ptr %place) {
  %old = load i20, ptr %place, align 1
  %new = add i20 %old, 1
  store i20 %new, ptr %place, align 1
  %value = sext i20 %new to i64
  call void @show(ptr %place, i64 %value)
  ret void
}

define void @short_vector(ptr %place) {
  %old = load <7 x i8>, ptr %place, align 1
  %new = xor <7 x i8> %old, splat (i8 15)
  store <7 x i8> %new, ptr %place, align 1
  %bits = bitcast <7 x i8> %new to i56
  %value = zext i56 %bits to i64
  call void @show(ptr %place, i64 %value)
  ret void
}

; An operation that takes 16 bytes from memory must not absorb a load of fewer.
define void @narrow_float(ptr %place) {
  %old = load float, ptr %place, align 1
  %new = fneg float %old
  %bits = bitcast float %new to i32
  %value = zext i32 %bits to i64
  call void @show(ptr %place, i64 %value)
  ret void
}

define i32 @main() {
  %start = call ptr @mmap(ptr null, i64 131072, i32 0, i32 34, i32 -1, i64 0)
  call i32 @mprotect(ptr %start, i64 65536, i32 3)
  call void @llvm.memset.p0.i64(ptr %start, i8 -86, i64 65536, i1 false)
  %three = getelementptr i8, ptr %start, i64 65533
  call void @odd_integer(ptr %three)
  %seven = getelementptr i8, ptr %start, i64 65529
  call void @short_vector(ptr %seven)
  %four = getelementptr i8, ptr %start, i64 65532
  call void @narrow_float(ptr %four)
  ret i32 0
}

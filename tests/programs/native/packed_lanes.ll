; Compressing stores and expanding loads, with each mask of four lanes.
declare i32 @printf(ptr, ...)
@format = private constant [14 x i8] c"%llx %llx %d\0A\00"

define i32 @main() {
entry:
  %place = alloca i64
  br label %loop
loop:
  %count = phi i32 [ 0, %entry ], [ %next, %loop ]
  %bits = trunc i32 %count to i4
  %mask = bitcast i4 %bits to <4 x i1>
  store i64 u0xaaaabbbbccccdddd, ptr %place
  %loaded = call <4 x i16> @llvm.masked.expandload.v4i16(ptr %place, <4 x i1> %mask, <4 x i16> splat (i16 7))
  call void @llvm.masked.compressstore.v4i16(<4 x i16> <i16 1, i16 2, i16 3, i16 4>, ptr %place, <4 x i1> %mask)
  %expanded = bitcast <4 x i16> %loaded to i64
  %compressed = load i64, ptr %place
  call i32 (ptr, ...) @printf(ptr @format, i64 %expanded, i64 %compressed, i32 %count)
  %next = add i32 %count, 1
  %again = icmp ult i32 %next, 16
  br i1 %again, label %loop, label %done
done:
  ret i32 0
}

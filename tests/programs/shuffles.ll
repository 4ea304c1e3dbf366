; The intrinsics that rearrange lanes. Each lane holds a letter.

@format = constant [6 x i8] c"%.*s\0A\00"
@lower = global [8 x i8] c"abcdefgh"
@upper = global [8 x i8] c"ABCDEFGH"
@line = global [16 x i8] zeroinitializer

declare i32 @printf(ptr, ...)

define void @show(i32 %length) {
  call i32 (ptr, ...) @printf(ptr @format, i32 %length, ptr @line)
  ret void
}

define i32 @main() {
  %lower = load <8x i8>, ptr @lower, align 1
  %upper = load <8 x i8>, ptr @upper, align 1

  %part = call <2 x i8> @llvm.vector.extract.v2i8.v8i8(<8 x i8> %upper, i64 4)
  %patched = call <8 x i8> @llvm.vector.insert.v8i8.v2i8(<8 x i8> %lower, <2 x i8> %part, i64 2)
  store <8 x i8> %patched, ptr @line, align 1
  call void @show(i32 8)

  %forward = call <8 x i8> @llvm.vector.splice.v8i8(<8 x i8> %lower, <8 x i8> %upper, i32 3)
  store <8 x i8> %forward, ptr @line, align 1
  call void @show(i32 8)

  %back = call <8 x i8> @llvm.vector.splice.v8i8(<8 x i8> %lower, <8 x i8> %upper, i32 -2)
  store <8 x i8> %back, ptr @line, align 1
  call void @show(i32 8)

  %woven = call <16 x i8> @llvm.vector.interleave2.v16i8(<8 x i8> %lower, <8 x i8> %upper)
  store <16 x i8> %woven, ptr @line, align 1
  call void @show(i32 16)

  %halves = call { <4 x i8>, <4 x i8> } @llvm.vector.deinterleave2.v8i8(<8 x i8> %lower)
  store { <4 x i8>, <4 x i8> } %halves, ptr @line, align 1
  call void @show(i32 8)
  ret i32 0
}

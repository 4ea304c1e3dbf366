; Intrinsics that the reader expands, and atomics that become loops.

@format = constant [22 x i8] c"%d %d %d %d %d %d %d\0A\00"
@three = global [3 x i32] [i32 10, i32 20, i32 30]
@real = global float 1.5
@byte = global i8 -3

declare i32 @printf(ptr, ...)

define i32 @main() {
  ; The fourth lane lies outside the array, and is never touched.
  %active = call <4 x i1> @llvm.get.active.lane.mask.v4i1.i64(i64 4, i64 7)
  %steps = call <4 x i32> @llvm.stepvector.v4i32()
  %loaded = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr @three, <4 x i1> %active, <4 x i32> %steps)
  %reversed = call <4 x i32> @llvm.vector.reverse.v4i32(<4 x i32> %loaded)
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %reversed, ptr @three, <4 x i1> %active)
  %places = getelementptr i32, ptr @three, <4 x i64> <i64 2, i64 0, i64 0, i64 9>
  %gathered = call <4 x i32> @llvm.masked.gather.v4i32.v4p0(<4 x ptr> %places, <4 x i1> %active, <4 x i32> splat (i32 100))
  %sum = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %gathered)
  %large = icmp ugt <4 x i32> %loaded, splat (i32 15)
  %first = call i32 @llvm.experimental.cttz.elts.i32.v4i1(<4 x i1> %large, i1 false)
  %last = call i32 @llvm.experimental.vector.extract.last.active.v4i32(<4 x i32> %loaded, <4 x i1> %large, i32 -1)
  %bits = bitcast <4 x i1> %large to i4
  %mask = zext i4 %bits to i32

  %old = atomicrmw fadd ptr @real, float 4.0 seq_cst
  %same = call float @llvm.canonicalize.f32(float %old)
  %new = atomicrmw fmax ptr @real, float %same monotonic
  %whole = fptosi float %new to i32
  atomicrmw max ptr @byte, i8 2 acquire
  atomicrmw nand ptr @byte, i8 6 release
  %pair = cmpxchg ptr @byte, i8 -3, i8 0 seq_cst monotonic
  %found = extractvalue { i8, i1 } %pair, 0
  %was = sext i8 %found to i32
  %stored = extractvalue { i8, i1 } %pair, 1
  %flag = zext i1 %stored to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %sum, i32 %first, i32 %last, i32 %mask, i32 %whole, i32 %was, i32 %flag)
  ret i32 0
}

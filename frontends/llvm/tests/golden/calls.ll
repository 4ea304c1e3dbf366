declare i32 @printf(ptr noundef captures(none), ...) local_unnamed_addr
declare zeroext i1 @take(ptr sret({ i64, i64, i64 }) align 8, ptr byval([3 x i32]), [2 x double] alignstack(16))
declare void @llvm.dbg.value(metadata, metadata, metadata)

define internal fastcc signext i8 @calls(ptr %f, i8 signext %c, [2 x double] %pair) align 32 {
  tail call i32 (ptr, ...) @printf(ptr nonnull dereferenceable(1) %f, double -0.0) nounwind
  %b = call zeroext i1 @take(ptr sret(i8) %f, ptr byval([3 x i32]) align 8 %f, [2 x double] alignstack(16) %pair)
  %r = call fastcc noundef range(i8 0, 4) signext i8 %f(i8 signext %c, i200 -340282366920938463463374607431768211456)
  ret i8 %r
}

attributes #7 = { nounwind "target-cpu"="x86-64" "target-features"="+popcnt" }

define i1 @integers(i32 %x, ptr %p) #7 {
  call void @llvm.lifetime.start.p0(i64 4, ptr %p)
  call void @llvm.dbg.value(metadata i32 %x, metadata !{}, metadata !DIExpression())
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 8) ]
  %zeros = call i32 @llvm.ctlz.i32(i32 %x, i1 true)
  %likely = call i32 @llvm.expect.i32(i32 %zeros, i32 0)
  call void @llvm.memset.p0.i32(ptr align 4 %p, i8 0, i32 %likely, i1 false)
  %entry = call ptr @llvm.load.relative.i32(ptr %p, i32 %x)
  %size = call i32 @llvm.objectsize.i32.p0(ptr %entry, i1 false, i1 true, i1 false)
  %sum = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %x, i32 %size)
  %flag = extractvalue { i32, i1 } %sum, 1
  ret i1 %flag
}

define void @floats(double %d, <2 x half> %h, fp128 %q, x86_fp80 %l) {
  call fast double @llvm.fmuladd.f64(double %d, double %d, double 0x3FF0000000000000)
  call i1 @llvm.is.fpclass.f64(double %d, i32 3)
  call double @llvm.minimumnum.f64(double %d, double 2.5)
  call <2 x half> @llvm.powi.v2f16.i32(<2 x half> %h, i32 3)
  call { fp128, i32 } @llvm.frexp.f128.i32(fp128 %q)
  call i32 @llvm.lround.i32.f80(x86_fp80 %l)
  call double @llvm.log10.f64(double %d)
  ret void
}

define i64 @hints(i64 %x, i1 %c) {
  %cell = alloca i8
  call void @llvm.lifetime.start.p0(ptr %cell)
  %count = sdiv exact i64 %x, 24
  call void @llvm.lifetime.end.p0(ptr %cell)
  br i1 %c, label %rare, label %usual, !prof !90
rare:
  ret i64 0
usual:
  ret i64 %count
}

!90 = !{!"branch_weights", !"expected", i32 1, i32 2000}

declare i32 @bcmp(ptr, ptr, i64)

define i32 @same_bytes(ptr %a, ptr %b) {
  %differs = call i32 @bcmp(ptr %a, ptr %b, i64 7)
  ret i32 %differs
}

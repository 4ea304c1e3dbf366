%node = type { i32, [3 x { i16, i64 }], %node* }

define void @stack(i32 %n) {
  %one = alloca %node
  %many = alloca i16, i32 5, align 32
  %some = alloca [3 x i32], i32 %n
  store volatile ptr %many, ptr %one, align 4, !tbaa !0
  %flag = load atomic i32, i32* %some syncscope("singlethread") acquire, align 4
  fence seq_cst
  ret void
}

define ptr @address(ptr %p, i32 %i, i64 %j) {
  %q = getelementptr inbounds nuw %node, ptr %p, i32 %i, i32 1, i64 %j, i32 1
  %r = getelementptr i8, ptr %q, i8 255
  ret ptr %r
}

define <2 x ptr> @addresses(ptr %p, <2 x i32> %i) {
  %q = getelementptr { i8, i8 }, ptr %p, <2 x i32> %i, <2 x i32> splat (i32 1)
  ret <2 x ptr> %q
}

define { i8, [2 x float] } @aggregates(ptr %p, i1 %c) {
entry:
  %old = load { i8, [2 x float] }, ptr %p, align 16
  %lane = extractvalue { i8, [2 x float] } %old, 1, 1
  %new = insertvalue { i8, [2 x float] } %old, float %lane, 1, 0
  br i1 %c, label %write, label %join
write:
  store [2 x i8] c"hi", ptr %p
  br label %join
join:
  %both = phi { i8, [2 x float] } [ %new, %entry ], [ { i8 1, [2 x float] zeroinitializer }, %write ]
  %any = select i1 %c, { i8, [2 x float] } %both, { i8, [2 x float] } poison
  ret { i8, [2 x float] } %any
}

define <3 x i16> @lanes(<2 x i16> %v, i8 %i) {
  %x = extractelement <2 x i16> <i16 1, i16 poison>, i8 %i
  %w = insertelement <2 x i16> %v, i16 %x, i64 0
  %s = shufflevector <2 x i16> %w, <2 x i16> %v, <3 x i32> <i32 3, i32 poison, i32 0>
  ret <3 x i16> %s
}

!0 = !{}

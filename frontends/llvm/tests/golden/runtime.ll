target triple = "x86_64-unknown-linux-gnu"

module asm ".text"
module asm "marker:"

$group = comdat any
$apart = comdat nodeduplicate

@own = thread_local(initialexec) global i32 1, comdat($group)
@apart = global i32 2, comdat
@text = private unnamed_addr constant [2 x i8] c"a\00"
@int = external constant ptr
@best = ifunc void (), ptr @choose
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 101, ptr @run, ptr @own }]

declare i32 @personality(...)
declare void @run()
declare i32 @setjmp(ptr) returns_twice

define ptr @choose() {
  call void @llvm.x86.sse2.pause()
  %again = musttail call ptr @choose()
  ret ptr %again
}

define i32 @catches(ptr %p) personality ptr @personality {
entry:
  %first = invoke i32 @setjmp(ptr %p) to label %join unwind label %pad
join:
  %value = phi i32 [ %first, %entry ], [ %id, %pad ]
  ret i32 %value
pad:
  %caught = landingpad { ptr, i32 } cleanup catch ptr @int catch ptr null filter [1 x ptr] [ptr @int]
  %id = call i32 @llvm.eh.typeid.for.p0(ptr @int)
  br i1 true, label %join, label %cleanup
cleanup:
  resume { ptr, i32 } %caught
}

define i1 @atomics(ptr %p, float %x) {
  %sum = atomicrmw volatile fadd ptr @own, float %x acquire, align 4
  %pair = cmpxchg weak ptr %p, ptr null, ptr %p release acquire, align 8
  %copy = call i32 asm inteldialect "", "=r"()
  %flag = extractvalue { ptr, i1 } %pair, 1
  ret i1 %flag
}

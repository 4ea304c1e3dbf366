; Each line is a module of its own.

; Constructs that are refused.
target datalayout = "E-m:e"
target datalayout = "e-p:32:32"
module asm "\FF"
@g = thread_local(nearby) global i32 0
@g = ifunc void (), ptr @f
@g = external global ptr addrspace(1)
@g = external global <vscale x 2 x i64>
@g = external global ppc_fp128
@llvm.embedded.module = private constant [1 x i8] zeroinitializer
@g = global i32 ptrtoint (ptr @g to i32)
declare x86_regcallcc void @f()
declare void @f(ptr nest)
declare void @f([2000 x i8])
define void @f() { callbr void @f() to label %a [] }
define void @f() { cleanuppad within none [] }
define void @f(ptr %p) { atomicrmw uinc_wrap ptr %p, i32 1 seq_cst }
define void @f() { musttail call void @f() unreachable }
define void @f() { call void asm "nop", "r"(i1024 0) ret void }
define void @f() { call void @f() [ "deopt"() ] }
define void @f() { call void @llvm.x86.sse2.pause() }
define void @f() { alloca [4294967296 x i8] }

; Names.
@g = global ptr @h
declare void @f() declare void @f()
%t = type i8 %t = type i8
%t = type { i8, %t }
@g = global %t zeroinitializer
@a = alias i8, ptr @a
@g = global ptr blockaddress(@g, %a)
@g = global ptr blockaddress(@f, %a) define void @f() { ret void }
define i8 @f() { ret i8 %x }
define ptr @f() { ret ptr @g }
define void @f() { br label %away }
define void @f(i8 %x, i8 %x) { ret void }
define void @f(i8 %x) { br label %x }
define void @f() { %x = fence acquire }

; Types.
@g = global i0 0
@g = global [4611686018427387904 x i16] zeroinitializer
@g = global [2 x i8] [i8 1]
@g = global { i8 } { i8 1, i8 2 }
@g = global [2 x i8] c"abc"
@g = global float 0.1
@g = global double 1
@g = global i8 0, align 3
define i8 @f(i16 %x) { ret i8 %x }
define i8 @f(i16 %x) { ret i16 %x }
define i8 @f() { br label %b a: ret i8 %x b: %x = add i16 1, 1 br label %a }
define void @f(ptr %p, i32 %i) { getelementptr { i8 }, ptr %p, i32 0, i32 %i }
define void @f({ i8 } %s) { extractvalue { i8 } %s, 1 }
define void @f() { freeze <2 x i8> <i8 1> }
define void @f() { call i8 @llvm.smax.i8(i8 1) }
define void @f() { call float @llvm.powi.f32.v2i8(float 1.0, <2 x i8> undef) }
define void @f() { a: br label %b b: phi i8 [ 1, %a ], [ 2, %a ] }

; Syntax.
int main() {}
@g = constant [1 x i8] c"a
define void @f() { ret void
define void @f() { }
define void @f() { fence acquire next: ret void }
define void @f() { frobnicate }
define void @f() { icmp less i8 1, 2 }

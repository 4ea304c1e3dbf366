@targets = constant [1 x ptr] [ptr blockaddress(@jump, %second)]

; Unnamed blocks and results take the next number.
define i32 @numbers(i32, i32) #0 !dbg !1 {
  icmp samesign ult i32 %0, %1
  br i1 %3, label %4, label %5, !prof !{!"branch_weights", i32 1, i32 9}
  br label %5 ; a brace } and a quote " in a comment
5:
  %999999999 = phi i32 [ 7, %2 ], [ %1, %4 ]
    #dbg_value(i32 %0, !1, !DIExpression(), !1)
  ret i32 %999999999
}

define i64 @repeated_edges(i8 %x) {
entry:
  switch i8 %x, label %"the end" [ i8 1, label %loop  i8 255, label %loop ]
loop:
  %i = phi i64 [ 0, %entry ], [ 0, %entry ], [ %next, %loop ]
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, ptrtoint (ptr @targets to i64)
  br i1 %done, label %"the end", label %loop
"the end":
  ret i64 undef
}

define ptr @used_before_defined(ptr %p) {
  br label %define
use:
  ret ptr %same
define:
  %same = bitcast ptr %p to ptr
  br label %use
}

define void @jump(i1 %c) {
  %to = select i1 %c, ptr blockaddress(@jump, %first), ptr blockaddress(@jump, %second)
  indirectbr ptr %to, [label %first, label %second]
first:
  ret void
second:
  unreachable
  }

attributes #0 = { nounwind memory(argmem: read) uwtable(sync) alignstack=16 "frame-pointer"="all" }
!1 = !{}

declare void @complain() cold
declare void @go_on()

; The way to a cold call is unlikely, unless both ways lead to one.
define void @cold_calls(i1 %first, i1 %second) {
  br i1 %first, label %usual, label %rare
usual:
  call void @go_on()
  br i1 %second, label %rare, label %also_rare
rare:
  call void @complain()
  ret void
also_rare:
  call void @go_on() cold
  ret void
}

; More values than registers go round a loop that has two entries. One half of the loop rotates them
; and calls, so the phis form cycles through spill slots; the other half multiplies them.
@format = constant [6 x i8] c"%llx\0A\00"
declare i32 @printf(ptr, ...)

define void @churn(i2560 %seed, i1 %skips) {
entry:
  br i1 %skips, label %mix, label %turn
turn:
  %a = phi i2560 [%seed, %entry], [%mixed, %mix], [%turned, %turn]
  %i = phi i32 [0, %entry], [%after, %mix], [%next, %turn]
  %turned = call i2560 @llvm.fshl.i2560(i2560 %a, i2560 %a, i2560 448)
  %word = trunc i2560 %turned to i64
  call i32 (ptr, ...) @printf(ptr @format, i64 %word)
  %next = add i32 %i, 1
  %odd = trunc i32 %next to i1
  br i1 %odd, label %turn, label %mix
mix:
  %b = phi i2560 [%seed, %entry], [%turned, %turn]
  %j = phi i32 [0, %entry], [%next, %turn]
  %lanes = bitcast i2560 %b to <80 x i32>
  %squares = mul <80 x i32> %lanes, %lanes
  %whole = bitcast <80 x i32> %squares to i2560
  %mixed = add i2560 %whole, %seed
  %after = add i32 %j, 2
  %more = icmp ult i32 %after, 12
  br i1 %more, label %turn, label %done
done:
  ret void
}

define i32 @main() {
  %seed = udiv i2560 -1, 1000003
  call void @churn(i2560 %seed, i1 false)
  call void @churn(i2560 %seed, i1 true)
  ret i32 0
}

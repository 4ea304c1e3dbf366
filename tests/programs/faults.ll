; Classes of bug that back ends are known for. Each function takes its operands as parameters, so
; that nothing folds, and `main` prints the result as a 64-bit number.
declare i32 @printf(ptr, ...)
@format = private constant [9 x i8] c"%s %llx\0A\00"

define void @show(ptr %name, i64 %value) {
  call i32 (ptr, ...) @printf(ptr @format, ptr %name, i64 %value)
  ret void
}

; Legalizer: small vectors, whose rules can go round in circles.
@small_vector = private constant [13 x i8] c"small_vector\00"
define i64 @test_small_vector(<2 x i8> %a, <5 x i3> %b) {
  %square = mul <2 x i8> %a, %a
  %low = bitcast <2 x i8> %square to i16
  %sum = add <5 x i3> %b, <i3 1, i3 1, i3 1, i3 1, i3 1>
  %high = bitcast <5 x i3> %sum to i15
  %low64 = zext i16 %low to i64
  %high64 = zext i15 %high to i64
  %raised = shl i64 %high64, 16
  %both = or i64 %raised, %low64
  ret i64 %both
}

; Legalizer: an amount whose type lies between two legal widths.
@odd_amount = private constant [11 x i8] c"odd_amount\00"
define i64 @test_odd_amount(i48 %value, i64 %dirty) {
  %amount = trunc i64 %dirty to i48
  %shifted = ashr i48 %value, %amount
  %result = zext i48 %shifted to i64
  ret i64 %result
}

; Flags: `nuw` says nothing of the bits that widening adds.
@no_wrap = private constant [8 x i8] c"no_wrap\00"
define i64 @test_no_wrap(i32 %dirty) {
  %small = trunc i32 %dirty to i5
  %sum = add nuw nsw i5 %small, 3
  %result = zext i5 %sum to i64
  ret i64 %result
}

; Extension: the top half is not clear after a truncation, a freeze or a phi.
@top_half = private constant [9 x i8] c"top_half\00"
define i64 @test_top_half(i64 %dirty, i1 %flag) {
entry:
  %low = trunc i64 %dirty to i32
  br i1 %flag, label %other, label %join
other:
  %next = add i32 %low, 1
  br label %join
join:
  %joined = phi i32 [ %low, %entry ], [ %next, %other ]
  %frozen = freeze i32 %joined
  %result = zext i32 %frozen to i64
  ret i64 %result
}

; Shifts: 128 bits by zero.
@by_zero = private constant [8 x i8] c"by_zero\00"
define i64 @test_by_zero(i128 %value, i128 %amount) {
  %shifted = lshr i128 %value, %amount
  %result = trunc i128 %shifted to i64
  ret i64 %result
}

; Shifts: a funnel's amount counts modulo the original width, also for one and two bits.
@funnel = private constant [7 x i8] c"funnel\00"
define i64 @test_funnel(i7 %a, i7 %amount, i2 %b, i1 %c) {
  %seven = call i7 @llvm.fshl.i7(i7 %a, i7 0, i7 %amount)
  %two = call i2 @llvm.fshr.i2(i2 %b, i2 0, i2 %b)
  %one = call i1 @llvm.fshl.i1(i1 %c, i1 false, i1 %c)
  %x = zext i7 %seven to i64
  %y = zext i2 %two to i64
  %z = zext i1 %one to i64
  %y8 = shl i64 %y, 8
  %z12 = shl i64 %z, 12
  %xy = or i64 %x, %y8
  %all = or i64 %xy, %z12
  ret i64 %all
}

; Floats: by way of f64, this integer would round to a tie and then down.
@round_once = private constant [11 x i8] c"round_once\00"
define i64 @test_round_once(i64 %value) {
  %float = uitofp i64 %value to float
  %bits = bitcast float %float to i32
  %result = zext i32 %bits to i64
  ret i64 %result
}

; Floats: by way of f32, the tiny addend would be lost and the tie would go up.
@half_fma = private constant [9 x i8] c"half_fma\00"
define i64 @test_half_fma(half %a, half %b, half %c) {
  %fused = call half @llvm.fma.f16(half %a, half %b, half %c)
  %bits = bitcast half %fused to i16
  %result = zext i16 %bits to i64
  ret i64 %result
}

; Floats: a wide integer overflows to infinity.
@infinity = private constant [9 x i8] c"infinity\00"
define i64 @test_infinity(i256 %value) {
  %float = uitofp i256 %value to float
  %bits = bitcast float %float to i32
  %result = zext i32 %bits to i64
  ret i64 %result
}

; Loads: a load stays before a store to the same place.
@load_order = private constant [11 x i8] c"load_order\00"
define i64 @test_load_order(ptr %first, ptr %second, i64 %addend) {
  %old = load i64, ptr %first
  store i64 100, ptr %second
  %sum = add i64 %addend, %old
  ret i64 %sum
}

; Lanes: an index out of range gives anything, but harms nothing.
@lane = private constant [5 x i8] c"lane\00"
@sink = global <3 x i32> zeroinitializer
define i64 @test_lane(<3 x i32> %vector, i64 %index) {
  %guard = alloca i64
  store volatile i64 7, ptr %guard
  %changed = insertelement <3 x i32> %vector, i32 -1, i64 %index
  store volatile <3 x i32> %changed, ptr @sink
  %kept = load volatile i64, ptr %guard
  ret i64 %kept
}

; Constants: the most negative one has no negation to compare with.
@most_negative = private constant [14 x i8] c"most_negative\00"
define i64 @test_most_negative(i32 %a, i64 %b) {
  %first = icmp sgt i32 %a, -2147483648
  %difference = sub i64 %b, -2147483648
  %second = icmp sge i64 %b, -9223372036854775808
  %both = and i1 %first, %second
  %result = select i1 %both, i64 %difference, i64 0
  ret i64 %result
}

; Control: phis that exchange their values, and a switch with two edges to one block.
@phi_cycle = private constant [10 x i8] c"phi_cycle\00"
define i64 @test_phi_cycle(i32 %times) {
entry:
  br label %loop
loop:
  %a = phi i64 [ 1, %entry ], [ %b, %loop ], [ %b, %loop ]
  %b = phi i64 [ 2, %entry ], [ %a, %loop ], [ %a, %loop ]
  %left = phi i32 [ %times, %entry ], [ %rest, %loop ], [ %rest, %loop ]
  %rest = sub i32 %left, 1
  switch i32 %rest, label %loop [ i32 0, label %done  i32 2, label %loop ]
done:
  %raised = shl i64 %a, 4
  %both = or i64 %raised, %b
  ret i64 %both
}

; Control: two computed gotos bring different values to the same phis, by edges that have no block.
@computed_goto = private constant [14 x i8] c"computed_goto\00"
define i64 @test_computed_goto(i1 %flag) {
entry:
  %first = select i1 %flag, ptr blockaddress(@test_computed_goto, %again), ptr blockaddress(@test_computed_goto, %done)
  indirectbr ptr %first, [label %again, label %done]
again:
  %old = phi i64 [ 1, %entry ], [ %new, %again ]
  %new = mul i64 %old, 3
  %is_small = icmp ult i64 %new, 100
  %next = select i1 %is_small, ptr blockaddress(@test_computed_goto, %again), ptr blockaddress(@test_computed_goto, %done)
  indirectbr ptr %next, [label %again, label %done]
done:
  %result = phi i64 [ 0, %entry ], [ %old, %again ]
  ret i64 %result
}

; RISC-V: a branch on the widest mask of low bits.
@widest_mask = private constant [12 x i8] c"widest_mask\00"
define i64 @test_widest_mask(i64 %x) {
  %low = and i64 %x, 9223372036854775807
  %is_zero = icmp eq i64 %low, 0
  br i1 %is_zero, label %zero, label %other
zero:
  ret i64 7
other:
  %quotient = udiv i64 100, %x
  ret i64 %quotient
}

; Calls: a list in a global still points into the caller's frame, though LLVM says `tail`.
@global_list = private constant [12 x i8] c"global_list\00"
@list = global [4 x i64] zeroinitializer
define i64 @first_listed() noinline {
  %filler = alloca [32 x i64]
  call void @llvm.memset.p0.i64(ptr %filler, i8 0, i64 256, i1 true)
  %first = va_arg ptr @list, i64
  ret i64 %first
}
define i64 @test_global_list(i64 %named, ...) noinline {
  call void @llvm.va_start.p0(ptr @list)
  %first = tail call i64 @first_listed()
  ret i64 %first
}

define i32 @main() {
  %1 = call i64 @test_small_vector(<2 x i8> <i8 3, i8 17>, <5 x i3> <i3 0, i3 7, i3 2, i3 7, i3 4>)
  call void @show(ptr @small_vector, i64 %1)
  %2 = call i64 @test_odd_amount(i48 -256, i64 -281474976710652)
  call void @show(ptr @odd_amount, i64 %2)
  %3 = call i64 @test_no_wrap(i32 -30)
  call void @show(ptr @no_wrap, i64 %3)
  %4 = call i64 @test_top_half(i64 -2, i1 false)
  call void @show(ptr @top_half, i64 %4)
  %5 = call i64 @test_by_zero(i128 -18446744073709551611, i128 0)
  call void @show(ptr @by_zero, i64 %5)
  %6 = call i64 @test_funnel(i7 3, i7 9, i2 -1, i1 true)
  call void @show(ptr @funnel, i64 %6)
  %7 = call i64 @test_round_once(i64 -9223371487098961919)
  call void @show(ptr @round_once, i64 %7)
  %8 = call i64 @test_half_fma(half 0xH4001, half 0xH4200, half 0xH8001)
  call void @show(ptr @half_fma, i64 %8)
  %9 = call i64 @test_infinity(i256 -1)
  call void @show(ptr @infinity, i64 %9)
  %place = alloca i64
  store i64 1, ptr %place
  %10 = call i64 @test_load_order(ptr %place, ptr %place, i64 2)
  call void @show(ptr @load_order, i64 %10)
  %11 = call i64 @test_lane(<3 x i32> zeroinitializer, i64 1099511627777)
  call void @show(ptr @lane, i64 %11)
  %12 = call i64 @test_most_negative(i32 0, i64 1)
  call void @show(ptr @most_negative, i64 %12)
  %13 = call i64 @test_phi_cycle(i32 4)
  call void @show(ptr @phi_cycle, i64 %13)
  %14 = call i64 @test_computed_goto(i1 true)
  call void @show(ptr @computed_goto, i64 %14)
  %15 = call i64 @test_widest_mask(i64 -9223372036854775808)
  call void @show(ptr @widest_mask, i64 %15)
  %16 = call i64 (i64, ...) @test_global_list(i64 0, i64 5)
  call void @show(ptr @global_list, i64 %16)
  ret i32 0
}

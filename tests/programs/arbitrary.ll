; An undefined value is some value, and the same one wherever it is read.

@format = constant [4 x i8] c"%d\0A\00"
@one = global i32 1

declare i32 @printf(ptr, ...)

define void @show(i32 %number) {
  call i32 (ptr, ...) @printf(ptr @format, i32 %number)
  ret void
}

; Leaves other bits in the registers of its arguments than it found there.
define i64 @identity(i64 %value, i64 %noise) {
  call void @show(i32 -1)
  ret i64 %value
}

define i32 @remainder(i32 %noise, i32 %divisor, i32 %more) {
  %rest = srem i32 undef, %divisor
  ret i32 %rest
}

define i32 @digit(i64 %noise, i64 %more, i64 %most) {
  %digit = urem i64 poison, 7
  %fits = icmp ult i64 %digit, 7
  %result = zext i1 %fits to i32
  ret i32 %result
}

define i32 @passed_twice(i64 %noise) {
  %frozen = freeze i64 poison
  %first = call i64 @identity(i64 %frozen, i64 %noise)
  %second = call i64 @identity(i64 %frozen, i64 5)
  %same = icmp eq i64 %first, %second
  %result = zext i1 %same to i32
  ret i32 %result
}

define i32 @blend(<8 x i16> %values) {
  %is_positive = icmp sgt <8 x i16> %values, zeroinitializer
  %chosen = select <8 x i1> %is_positive, <8 x i16> %values, <8 x i16> poison
  %lane = extractelement <8 x i16> %chosen, i32 3
  %result = zext i16 %lane to i32
  ret i32 %result
}

; The lanes that a shuffle leaves open are read once in a register and once through memory.
define i32 @open_lanes(<8 x i32> %values) {
  %place = alloca <8 x i32>
  %open = shufflevector <8 x i32> %values, <8 x i32> poison,
      <8 x i32> <i32 7, i32 poison, i32 2, i32 3, i32 4, i32 poison, i32 poison, i32 0>
  %frozen = freeze <8 x i32> %open
  store volatile <8 x i32> %frozen, ptr %place
  %stored = load volatile <8 x i32>, ptr %place
  %wide = bitcast <8 x i32> %frozen to i256
  %wide_stored = bitcast <8 x i32> %stored to i256
  %same = icmp eq i256 %wide, %wide_stored
  %result = zext i1 %same to i32
  ret i32 %result
}

define i32 @main() {
  %one = load volatile i32, ptr @one
  %rest = call i32 @remainder(i32 77, i32 %one, i32 1234)
  call void @show(i32 %rest)
  %fits = call i32 @digit(i64 -3, i64 1234567, i64 987654321)
  call void @show(i32 %fits)
  %same = call i32 @passed_twice(i64 99)
  call void @show(i32 %same)
  %lane = call i32 @blend(<8 x i16> splat (i16 321))
  call void @show(i32 %lane)
  %agree = call i32 @open_lanes(<8 x i32> <i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8>)
  call void @show(i32 %agree)
  ret i32 0

nowhere:
  %none = phi i32
  ret i32 %none
}

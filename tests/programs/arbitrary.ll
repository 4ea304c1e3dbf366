; Any number leaves no remainder by one, however often the remainder's lowering reads it.

@format = constant [4 x i8] c"%d\0A\00"
@one = global i32 1

declare i32 @printf(ptr, ...)

define i32 @remainder(i32 %noise, i32 %divisor, i32 %more) {
  %rest = srem i32 undef, %divisor
  ret i32 %rest
}

define i32 @main() {
  %one = load volatile i32, ptr @one
  %rest = call i32 @remainder(i32 77, i32 %one, i32 1234)
  call i32 (ptr, ...) @printf(ptr @format, i32 %rest)
  ret i32 0
}

define i64 @folds(ptr %p, i64 %i, i37 %x) {
  %q = getelementptr i8, ptr %p, i64 %i
  %v = load i8, ptr %q
  %s = sext i8 %v to i64
  %d = udiv i37 %x, 10
  %z = zext i37 %d to i64
  %c = icmp slt i64 %s, 7
  br i1 %c, label %small, label %large
small:
  %r = call i64 @other(i64 %z)
  %t = add i64 %r, %s
  ret i64 %t
large:
  ret i64 0
}

define i128 @product(i64 %a, i64 %b, i128 %c) {
  %x = zext i64 %a to i128
  %y = zext i64 %b to i128
  %p = mul i128 %x, %y
  %s = add i128 %p, %c
  ret i128 %s
}

define double @spills(double %a) {
  %r = call i64 @other(i64 5)
  ret double %a
}

define i64 @assembly(i64 %a) {
  %r = call i64 asm "nop", "=r,0"(i64 %a)
  %s = xor i64 %r, 5
  ret i64 %s
}

declare i64 @other(i64)

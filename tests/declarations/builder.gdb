(gdb) run
(gdb) print origin
{x = 3, y = -4}
(gdb) print per_thread
= 9
(gdb) print (int) untyped
= 5
(gdb) ptype scale
i32 (i32, f64)
(gdb) print scale(21, 2.0)
= 42

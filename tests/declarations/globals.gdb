(gdb) break stop
(gdb) run
(gdb) up
(gdb) print calls
= 40
(gdb) print split
{first = 2, unused = <optimized out>, last = 4}
(gdb) print shrunk
= 25
(gdb) print removed
= -5
(gdb) print same_one
{6, 7}
(gdb) print same_two
{6, 7}
(gdb) print per_thread
= 21
(gdb) print own_per_thread
= 22
(gdb) ptype unprototyped
int (*)()
(gdb) ptype variadic
int (*)(const char *, ...)
(gdb) ptype sized
int (int, ...)
(gdb) print complex_number
= 1 + 2i
(gdb) continue
(gdb) up
(gdb) print squares
{0, 1, 4, 9}

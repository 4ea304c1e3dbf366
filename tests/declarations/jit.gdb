(gdb) set breakpoint pending on
(gdb) break stop
(gdb) run
(gdb) print split
{first = 2, unused = <optimized out>, last = 4}

# A debugger cannot find the JIT's thread-local storage.
(gdb) print per_thread
<optimized out>
(gdb) print own_per_thread
<optimized out>

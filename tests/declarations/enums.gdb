(gdb) break enums::stop
(gdb) run
(gdb) up

# Variants with a tag, with a niche, and with neither
(gdb) print shape
enums::shapes::Shape::Box{width: 2, height: 3}
(gdb) print circle
enums::shapes::Shape::Circle(4)
(gdb) print signed
enums::Signed::Low(1)
(gdb) print plain
enums::Plain::Second
(gdb) print some
::Some(7)
(gdb) print none
::None
(gdb) print nested
::Some(core::option::Option<bool>::None)
(gdb) print no_text
::None
(gdb) print only
enums::Only::One(6)

# Rust's pretty printers
(gdb) print text
::Some("hello")
(gdb) print numbers
Vec(size=3) = {1, 2, 3}
(gdb) print slice
&[i32](size=2) = {2, 3}
(gdb) print map
HashMap(size=1) = {[1] = 2}

(gdb) print *speaker
enums::Only::One(6)
(gdb) print enums::shapes::COUNT
= 5
(gdb) print shape.width()
= 2

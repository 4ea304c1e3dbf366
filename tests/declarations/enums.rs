//! Declarations of Rust, as a debugger should see them.

use std::collections::HashMap;
use std::hint::black_box;
use std::num::NonZeroU8;

mod shapes {
    pub static mut COUNT: u32 = 5;

    pub enum Shape {
        Empty,
        Circle(u16),
        Box { width: i32, height: i32 },
    }

    impl Shape {
        pub fn width(&self) -> i32 {
            if let Shape::Box { width, .. } = self { *width } else { 0 }
        }
    }
}

#[repr(i8)]
enum Signed {
    Low(u8) = -2,
    High(u8) = 3,
}

#[repr(u128)]
enum Wide {
    Near(u8) = 1,
    Far(u8) = 1 << 100,
}

enum Plain {
    First,
    Second,
}

enum Only {
    One(u8),
}

trait Speak {
    fn speak(&self) -> u8;
}

impl Speak for Only {
    fn speak(&self) -> u8 {
        1
    }
}

fn stop() {}

fn main() {
    let shape = shapes::Shape::Box { width: 2, height: 3 };
    let circle = shapes::Shape::Circle(4);
    let some = NonZeroU8::new(7);
    let none = NonZeroU8::new(0);
    let nested: Option<Option<bool>> = Some(None);
    let no_text: Option<String> = None;
    let text = Some(String::from("hello"));
    let large: Option<u128> = Some(9);
    let signed = Signed::Low(1);
    let wide = Wide::Far(2);
    let plain = Plain::Second;
    let only = Only::One(6);
    let speaker: &dyn Speak = &only;
    let numbers = vec![1, 2, 3];
    let slice = &numbers[1..];
    let pair = (1u8, 'x', ());
    let map = HashMap::from([(1, 2)]);
    stop();
    unsafe { shapes::COUNT += shape.width() as u32 };
    black_box((&circle, &some, &none, &nested, &no_text, &text, &large, &signed, &wide));
    black_box((&plain, &speaker, &slice, &pair, &map));
}

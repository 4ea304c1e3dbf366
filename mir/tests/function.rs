//! A function's arenas.

use legato_mir::{Function, text};
use legato_testing::random;

#[test]
fn clone_from_copies_into_the_memory_that_is_there() {
    let program = random::kernel(1).program;
    let source = program.bodies.last().unwrap();
    let symbol = program.module.functions.last().unwrap().symbol;
    let print = |func: &Function| text::print_function(&program.module, symbol, func);
    let arenas = |func: &Function| {
        let first = func.first_inst(func.entry()).unwrap();
        (std::ptr::from_ref(&func[first]), func.operands(first).as_ptr(), func.params.as_ptr())
    };
    let mut copy = source.clone();
    let before = arenas(&copy);
    copy.clone_from(source);
    assert_eq!(arenas(&copy), before);
    assert_eq!(print(&copy), print(source));
}

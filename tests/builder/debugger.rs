//! What gdb shows of the builder's types and scopes.

use std::process::Command;

use legato::{Level, Signature, Type};
use legato_testing::suite::{Machine, output};

use crate::harness::{LEVELS, define, host_builder, options};

pub fn sees_unions_and_packed_structs() {
    let mut module = host_builder();
    let file = module.file("packet.src");
    let forward = module.forward_struct("Packet");
    let link = module.pointer_type(forward);
    let word = module.union_type("Word", &[("number", Type::F32), ("bits", Type::U32)]);
    let fields = [("tag", Type::I16), ("word", word), ("next", link)];
    let packet = module.packed_struct_type("Packet", &fields);
    define(&mut module, "main", &Signature::new(&[], Some(Type::I32)), |f, _| {
        f.set_location(file, 1, 1);
        let variable = f.variable("packet", packet);
        let two = f.float(Type::F32, 2.0);
        let members = [f.int(Type::I16, -7), f.compose(word, &[two]), f.address_of(variable)];
        let value = f.compose(packet, &members);
        f.set(variable, value);
        f.set_location(file, 2, 1);
        f.breakpoint();
        f.trap();
    });
    let mut options = options(Level::O0);
    options.debug = true;
    let folder = tempfile::tempdir().unwrap();
    let object = module.finish().unwrap().compile(&options).unwrap().bytes;
    std::fs::write(folder.path().join("packet.o"), object).unwrap();
    output(Command::new(Machine::host().gcc).arg("packet.o").current_dir(&folder));

    let mut gdb = Command::new("gdb");
    gdb.args(["-batch", "-nx", "a.out"]).current_dir(&folder);
    for command in [
        "run",
        "print packet",
        "print packet.next->tag",
        "print sizeof packet",
        "ptype packet.word",
    ] {
        gdb.args(["-ex", command]);
    }
    let seen = output(&mut gdb);
    let whole = "$1 = {tag = -7, word = {number = 2, bits = 1073741824}, next = 0x";
    for expected in [whole, "$2 = -7", "$3 = 14", "type = union Word {"] {
        assert!(seen.contains(expected), "{seen}");
    }
}

/// A front end may define a closure in the middle of the function that makes it.
pub fn nested_functions_keep_their_own_scopes() {
    let mut module = host_builder();
    let file = module.file("nested.src");
    let signature = Signature::new(&[Type::PTR], None);
    define(&mut module, "outer", &signature, |f, arguments| {
        f.set_location(file, 1, 1);
        f.enter_scope();
        let inner = define(f.module(), "inner", &signature, |f, _| {
            f.set_location(file, 2, 1);
            f.parameter(0, "pointer");
            f.ret(None);
        });
        f.variable("later", Type::U8);
        f.call(inner, arguments);
        f.ret(None);
    });
    let module = module.finish().unwrap();
    for level in LEVELS {
        let mut options = options(level);
        options.debug = true;
        let object = module.compile(&options).unwrap().bytes;
        let has_later = object.windows(5).any(|name| name == b"later");
        assert!(has_later || level != Level::O0);
    }
}

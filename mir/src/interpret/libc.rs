//! The functions of the C library that the interpreter provides.

use std::cmp::Ordering;
use std::io::Write;

use super::memory::Kind;
use super::{Interpreter, Outcome, Reason, Value, printf};
use crate::{Align, Type};

type Returned = Outcome<Option<Value>>;
type Provided = fn(&mut Interpreter, &[Value]) -> Returned;

/// How many arguments the function needs, and its implementation.
pub(super) fn find(name: &str) -> Option<(usize, Provided)> {
    Some(match name {
        "printf" => (1, |it, args| {
            let text = printf::format(&it.memory, args[0].to_u64(), &args[1..])?;
            it.print(&text).and_then(|()| int(text.len() as i64))
        }),
        "dprintf" => (2, |it, args| {
            ensure!(args[0].to_u64() as i32 == 2, "`dprintf` can write only to standard error");
            let text = printf::format(&it.memory, args[1].to_u64(), &args[2..])?;
            std::io::stderr()
                .write_all(&text)
                .map_err(output_error)
                .and_then(|()| int(text.len() as i64))
        }),
        "fflush" => (1, |it, _| {
            it.writer
                .as_mut()
                .map_or(Ok(()), Write::flush)
                .map_err(output_error)
                .and_then(|()| int(0))
        }),
        "snprintf" => (3, snprintf),
        "puts" => (1, |it, args| {
            let line = [it.string(&args[0])?, b"\n"].concat();
            it.print(&line).and_then(|()| int(line.len() as i64))
        }),
        "putchar" => (1, |it, args| {
            let byte = args[0].to_u64() as u8;
            it.print(&[byte]).and_then(|()| int(byte.into()))
        }),
        "malloc" => (1, |it, args| pointer(it.malloc(args[0].to_u64()))),
        "calloc" => (2, |it, args| {
            let [count, size] = words(args);
            let object = it.memory.allocate(Kind::Heap, count.saturating_mul(size), Align::ONE);
            pointer(object.map_or(0, |(address, _)| address))
        }),
        "realloc" => (2, realloc),
        "free" => (1, |it, args| {
            it.heap_size(args[0].to_u64())?;
            it.memory.release(args[0].to_u64());
            Ok(None)
        }),
        "memcpy" => (3, |it, args| {
            let [to, from, length] = words(args);
            it.memory.copy_bytes(to, from, length).and_then(|()| pointer(to))
        }),
        "memmove" => (3, |it, args| {
            let [to, from, length] = words(args);
            it.memory.move_bytes(to, from, length).and_then(|()| pointer(to))
        }),
        "memset" => (3, |it, args| {
            let [to, byte, length] = words(args);
            it.memory.bytes_mut(to, length)?.fill(byte as u8);
            pointer(to)
        }),
        "memcmp" => (3, |it, args| {
            let [left, right, length] = words(args);
            order(it.memory.read(left, length)?.cmp(it.memory.read(right, length)?))
        }),
        "strlen" => (1, |it, args| Ok(Some(Value::new(Type::I64, it.string(&args[0])?.len())))),
        "strcmp" => (2, |it, args| order(it.string(&args[0])?.cmp(it.string(&args[1])?))),
        "exit" => (1, |_, args| Err(Reason::Exit(args[0].to_u64() as i32))),
        "abort" => (0, |_, _| Err(Reason::Trap)),
        _ => return None,
    })
}

fn snprintf(it: &mut Interpreter, args: &[Value]) -> Returned {
    let [buffer, size, template] = words(args);
    let text = printf::format(&it.memory, template, &args[3..])?;
    if let Some(room) = size.checked_sub(1) {
        it.memory.write(buffer, &[&text[..room.min(text.len() as u64) as usize], &[0]].concat())?;
    }
    int(text.len() as i64)
}

/// The object always moves, so that a stale pointer to it is caught.
fn realloc(it: &mut Interpreter, args: &[Value]) -> Returned {
    let [old, size] = words(args);
    let kept = it.heap_size(old)?.min(size);
    let new = it.malloc(size);
    if new != 0 {
        it.memory.copy_bytes(new, old, kept)?;
        it.memory.release(old);
    }
    pointer(new)
}

fn words<const N: usize>(args: &[Value]) -> [u64; N] {
    std::array::from_fn(|index| args[index].to_u64())
}

fn int(value: i64) -> Returned {
    Ok(Some(Value::new(Type::I32, value)))
}

fn order(order: Ordering) -> Returned {
    int(order as i64)
}

fn pointer(address: u64) -> Returned {
    Ok(Some(Value::pointer(address)))
}

pub(super) fn output_error(error: std::io::Error) -> Reason {
    Reason::Fault(format!("cannot write the program's output: {error}"))
}

impl Interpreter<'_> {
    fn print(&mut self, bytes: &[u8]) -> Outcome<()> {
        let writer = self.writer.as_deref_mut().unwrap_or(&mut self.buffer);
        writer.write_all(bytes).map_err(output_error)
    }

    fn string(&self, address: &Value) -> Outcome<&[u8]> {
        self.memory.string(address.to_u64(), usize::MAX)
    }

    fn malloc(&mut self, size: u64) -> u64 {
        self.allocate_uninitialized(Kind::Heap, size, Align::ONE).unwrap_or(0)
    }

    /// The size of an object that may be freed. Null stands for an empty one.
    fn heap_size(&self, address: u64) -> Outcome<u64> {
        match self.memory.object_at(address) {
            Some((Kind::Heap, size)) => Ok(size),
            None if address == 0 => Ok(0),
            _ => Err(Reason::Fault("the pointer is not from `malloc`, or is freed already".into())),
        }
    }
}

//! The functions of the C library that the interpreter provides.

use std::cmp::Ordering;
use std::io::Write;

use super::memory::Kind;
use super::{Interpreter, Outcome, Reason, Value, printf};
use crate::{Align, Type};

type Returned = Outcome<Option<Value>>;
type Provided = fn(&mut Interpreter, &[Value]) -> Returned;

const STANDARD_ERROR: i32 = 2;

/// How many arguments the function needs, and its implementation.
pub(super) fn find(name: &str) -> Option<(usize, Provided)> {
    Some(match name {
        "printf" => (1, printf),
        "dprintf" => (2, dprintf),
        "snprintf" => (3, snprintf),
        "puts" => (1, puts),
        "putchar" => (1, putchar),
        "fflush" => (1, fflush),
        "malloc" => (1, malloc),
        "calloc" => (2, calloc),
        "realloc" => (2, realloc),
        "free" => (1, free),
        "memcpy" => (3, memcpy),
        "memmove" => (3, memmove),
        "memset" => (3, memset),
        "memcmp" => (3, memcmp),
        "strlen" => (1, strlen),
        "strcmp" => (2, strcmp),
        "exit" => (1, |_, args| Err(Reason::Exit(args[0].to_u64() as i32))),
        "abort" => (0, |_, _| Err(Reason::Trap)),
        _ => return None,
    })
}

fn printf(interpreter: &mut Interpreter, args: &[Value]) -> Returned {
    let text = printf::format(&interpreter.memory, args[0].to_u64(), &args[1..])?;
    interpreter.print(&text)?;
    int(text.len() as i64)
}

fn dprintf(interpreter: &mut Interpreter, args: &[Value]) -> Returned {
    let [descriptor, template] = words(args);
    ensure!(descriptor as i32 == STANDARD_ERROR, "`dprintf` can write only to standard error");
    let text = printf::format(&interpreter.memory, template, &args[2..])?;
    std::io::stderr().write_all(&text).map_err(output_error)?;
    int(text.len() as i64)
}

fn puts(interpreter: &mut Interpreter, args: &[Value]) -> Returned {
    let line = [interpreter.string(&args[0])?, b"\n"].concat();
    interpreter.print(&line)?;
    int(line.len() as i64)
}

fn putchar(interpreter: &mut Interpreter, args: &[Value]) -> Returned {
    let byte = args[0].to_u64() as u8;
    interpreter.print(&[byte])?;
    int(byte.into())
}

fn fflush(interpreter: &mut Interpreter, _: &[Value]) -> Returned {
    if let Some(writer) = &mut interpreter.writer {
        writer.flush().map_err(output_error)?;
    }
    int(0)
}

fn malloc(interpreter: &mut Interpreter, args: &[Value]) -> Returned {
    pointer(interpreter.malloc(args[0].to_u64()))
}

fn calloc(interpreter: &mut Interpreter, args: &[Value]) -> Returned {
    let [count, size] = words(args);
    let object = interpreter.memory.allocate(Kind::Heap, count.saturating_mul(size), Align::ONE);
    pointer(object.map_or(0, |(address, _)| address))
}

fn free(interpreter: &mut Interpreter, args: &[Value]) -> Returned {
    let [address] = words(args);
    interpreter.heap_size(address)?;
    interpreter.memory.release(address);
    Ok(None)
}

fn memcpy(interpreter: &mut Interpreter, args: &[Value]) -> Returned {
    let [to, from, length] = words(args);
    interpreter.memory.copy_bytes(to, from, length)?;
    pointer(to)
}

fn memmove(interpreter: &mut Interpreter, args: &[Value]) -> Returned {
    let [to, from, length] = words(args);
    interpreter.memory.move_bytes(to, from, length)?;
    pointer(to)
}

fn memset(interpreter: &mut Interpreter, args: &[Value]) -> Returned {
    let [to, byte, length] = words(args);
    interpreter.memory.bytes_mut(to, length)?.fill(byte as u8);
    pointer(to)
}

fn memcmp(interpreter: &mut Interpreter, args: &[Value]) -> Returned {
    let [left, right, length] = words(args);
    order(interpreter.memory.read(left, length)?.cmp(interpreter.memory.read(right, length)?))
}

fn strlen(interpreter: &mut Interpreter, args: &[Value]) -> Returned {
    Ok(Some(Value::new(Type::I64, interpreter.string(&args[0])?.len())))
}

fn strcmp(interpreter: &mut Interpreter, args: &[Value]) -> Returned {
    order(interpreter.string(&args[0])?.cmp(interpreter.string(&args[1])?))
}

fn snprintf(interpreter: &mut Interpreter, args: &[Value]) -> Returned {
    let [buffer, size, template] = words(args);
    let text = printf::format(&interpreter.memory, template, &args[3..])?;
    if let Some(room) = size.checked_sub(1) {
        let kept = &text[..room.min(text.len() as u64) as usize];
        interpreter.memory.write(buffer, &[kept, &[0]].concat())?;
    }
    int(text.len() as i64)
}

/// The object always moves, so that a stale pointer to it is caught.
fn realloc(interpreter: &mut Interpreter, args: &[Value]) -> Returned {
    let [old, size] = words(args);
    let kept = interpreter.heap_size(old)?.min(size);
    let new = interpreter.malloc(size);
    if new != 0 {
        interpreter.memory.copy_bytes(new, old, kept)?;
        interpreter.memory.release(old);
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
    Reason::Failure(
        crate::DiagnosticKind::System,
        format!("cannot write the program's output: {error}"),
    )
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

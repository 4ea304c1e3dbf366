//! What the hostile caller and callee do in a case, as text for `driver.c`.
//!
//! A case starts with `case`, the alignment and size of its stack arguments, and the number of its
//! calls. Three lists of commands follow, each closed by `end`: for before the call, in the callee,
//! and after the return. Bits that no command sets hold noise.
//!
//! | Command | Meaning |
//! | --- | --- |
//! | `put PLACE HEX`, `expect PLACE HEX` | Writes or checks bytes |
//! | `destroy PLACE SIZE` | Writes noise |
//! | `point PLACE TARGET` | Writes an address |
//! | `same PLACE OTHER`, `aligned PLACE N` | Checks an address |
//! | `between PLACE LEAST MOST` | Checks a byte |
//!
//! A place is `sent`, `seen`, `stack` or `memory` and an offset, or `behind PLACE OFFSET` for what
//! the pointer in a place leads to.

use std::fmt::Write;

use super::case::{Call, Case, Statement};
use super::place::{Location, Passing, Placement, X87_DEPTH};
use super::signature::Signature;
use super::types::{CType, Datum};

/// The most vector registers that a variadic callee may be told of.
const VECTOR_ARGUMENTS: u32 = 8;

/// Whether the hostile side makes values or receives them.
#[derive(Clone, Copy)]
enum Direction {
    Send,
    Receive,
}

impl Direction {
    fn command(self) -> &'static str {
        match self {
            Direction::Send => "put",
            Direction::Receive => "expect",
        }
    }

    /// The place that lies `offset` bytes into `location`.
    fn place(self, location: Location, offset: u32) -> String {
        let base = match (location, self) {
            (Location::Stack(_), _) => "stack",
            (_, Direction::Send) => "sent",
            (_, Direction::Receive) => "seen",
        };
        format!("{base} {}", location.offset() + offset)
    }
}

use Direction::{Receive, Send};

struct Script<'a> {
    case: &'a Case,
    text: String,
    /// The caller's copies lie in `memory`, past what the case uses.
    memory_bytes: u32,
}

/// `place` is the target's calling convention.
pub(super) fn write(case: &Case, place: fn(&Signature) -> Placement) -> String {
    let own = place(&case.signature);
    let mut script = Script { case, text: String::new(), memory_bytes: case.memory_bytes };
    script.line(format!("case {} {} {}", own.stack_align, own.stack_bytes, call_count(case)));
    let result_offset = script.enter(&own);
    script.line("end");
    if let Some(call) = case.call() {
        script.answer(call, &place(&call.signature));
    }
    script.line("end");
    script.leave(&own, result_offset);
    script.line("end");
    script.text
}

fn call_count(case: &Case) -> i128 {
    let count = |statement: &Statement| match *statement {
        Statement::Call(_) => 1,
        Statement::Repeat { count, .. } => case.values[count].number(),
        _ => 0,
    };
    case.body.iter().map(count).sum()
}

impl Script<'_> {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text += line.as_ref();
        self.text.push('\n');
    }

    fn bytes(&mut self, direction: Direction, place: &str, bytes: &[u8]) {
        _ = write!(self.text, "{} {place} ", direction.command());
        for byte in bytes {
            _ = write!(self.text, "{byte:02x}");
        }
        self.text.push('\n');
    }

    /// A value in memory. `place` gives the place of each offset.
    fn in_memory(&mut self, direction: Direction, datum: &Datum, place: impl Fn(u32) -> String) {
        for range in datum.ty.significant_bytes() {
            let bytes = &datum.bytes[range.start as usize..range.end as usize];
            self.bytes(direction, &place(range.start), bytes);
        }
    }

    fn at_offset(&mut self, direction: Direction, datum: &Datum, start: u32) {
        self.in_memory(direction, datum, |offset| format!("memory {}", start + offset));
    }

    /// A value that is not indirect.
    fn direct(&mut self, direction: Direction, datum: &Datum, passing: &Passing) {
        let pieces = match passing {
            Passing::Direct(pieces) => pieces,
            Passing::Extended(location) => {
                let extended = Datum::wrapping(CType::INT, datum.number());
                self.bytes(direction, &direction.place(*location, 0), &extended.bytes);
                return;
            }
            Passing::ExtendedWord(location) => {
                let extended = i64::from(datum.number() as i32).to_le_bytes();
                self.bytes(direction, &direction.place(*location, 0), &extended);
                return;
            }
            Passing::Indirect(_) => unreachable!("the value is in memory"),
        };
        for piece in
            pieces.iter().filter(|it| matches!(it.location, Location::Boxed(_)) && it.size < 8)
        {
            let ones = &[0xff; 8][piece.size as usize..];
            self.bytes(direction, &direction.place(piece.location, piece.size), ones);
        }
        for range in datum.ty.significant_bytes() {
            for piece in pieces {
                let start = range.start.max(piece.offset);
                let end = range.end.min(piece.offset + piece.size);
                if start < end {
                    let place = direction.place(piece.location, start - piece.offset);
                    self.bytes(direction, &place, &datum.bytes[start as usize..end as usize]);
                }
            }
        }
    }

    fn x87_depth(&mut self, direction: Direction, result: Option<&Passing>) {
        let is_used = matches!(result, Some(Passing::Direct(pieces))
            if matches!(pieces[0].location, Location::X87));
        let place = direction.place(Location::Integer(0), X87_DEPTH);
        self.bytes(direction, &place, &[is_used.into()]);
    }

    /// Points `location` at new room in `memory`, and gives the room's offset.
    fn point_at_new_memory(&mut self, location: Location, ty: &CType) -> u32 {
        let offset = self.memory_bytes.next_multiple_of(ty.align());
        self.memory_bytes = offset + ty.size();
        self.line(format!("destroy memory {offset} {}", ty.size()));
        self.line(format!("point {} memory {offset}", Send.place(location, 0)));
        offset
    }

    /// The commands for before the call. Gives the offset of the room for an indirect result.
    fn enter(&mut self, own: &Placement) -> Option<u32> {
        let case = self.case;
        self.line(format!("destroy memory 0 {}", case.memory_bytes));
        for statement in case.statements() {
            if let Statement::Load { result, offset } = *statement {
                self.at_offset(Send, &case.values[result], offset);
            }
        }
        for (datum, passing) in case.values.iter().zip(&own.params) {
            if let Passing::Indirect(location) = *passing {
                let offset = self.point_at_new_memory(location, &datum.ty);
                self.at_offset(Send, datum, offset);
            } else {
                self.direct(Send, datum, passing);
            }
        }
        if let Some((location, count)) = own.vector_count {
            self.bytes(Send, &Send.place(location, 0), &[count as u8]);
        }
        match (&own.result, &case.signature.result) {
            (Some(Passing::Indirect(location)), Some(ty)) => {
                Some(self.point_at_new_memory(*location, ty))
            }
            _ => None,
        }
    }

    /// The commands for the hostile callee: it checks the arguments, and makes the result.
    fn answer(&mut self, call: &Call, placement: &Placement) {
        let values = &self.case.values;
        self.line(format!("aligned stack 0 {}", placement.stack_align));
        if let Some((location, count)) = placement.vector_count {
            self.line(format!("between {} {count} {VECTOR_ARGUMENTS}", Receive.place(location, 0)));
        }
        // Each copy is destroyed at once, so two arguments cannot share one.
        for (&argument, passing) in call.arguments.iter().zip(&placement.params) {
            let datum = &values[argument];
            if let Passing::Indirect(location) = *passing {
                let pointer = Receive.place(location, 0);
                self.line(format!("aligned behind {pointer} 0 {}", datum.ty.align()));
                self.in_memory(Receive, datum, |offset| format!("behind {pointer} {offset}"));
                self.line(format!("destroy behind {pointer} 0 {}", datum.ty.size()));
            } else {
                self.direct(Receive, datum, passing);
            }
        }
        self.line(format!("destroy stack 0 {}", placement.stack_bytes));
        self.x87_depth(Send, placement.result.as_ref());
        let Some((result, passing)) = call.result.zip(placement.result.as_ref()) else { return };
        let datum = &values[result];
        let Passing::Indirect(location) = *passing else {
            self.direct(Send, datum, passing);
            return;
        };
        let pointer = Receive.place(location, 0);
        self.line(format!("aligned behind {pointer} 0 {}", datum.ty.align()));
        self.line(format!("destroy behind {pointer} 0 {}", datum.ty.size()));
        self.in_memory(Send, datum, |offset| format!("behind {pointer} {offset}"));
        if let Some(returned) = placement.returned_address {
            self.line(format!("point {} behind {pointer} 0", Send.place(returned, 0)));
        }
    }

    /// The commands for after the return, which check memory and the result.
    fn leave(&mut self, own: &Placement, result_offset: Option<u32>) {
        let case = self.case;
        for statement in case.statements() {
            match *statement {
                Statement::Store { value, offset } | Statement::Load { result: value, offset } => {
                    self.at_offset(Receive, &case.values[value], offset);
                }
                _ => {}
            }
        }
        self.x87_depth(Receive, own.result.as_ref());
        let Some((result, passing)) = case.result.zip(own.result.as_ref()) else { return };
        let datum = &case.values[result];
        let Some(offset) = result_offset else {
            self.direct(Receive, datum, passing);
            return;
        };
        self.at_offset(Receive, datum, offset);
        if let Some(returned) = own.returned_address {
            self.line(format!("same behind {} 0 memory {offset}", Receive.place(returned, 0)));
        }
    }
}

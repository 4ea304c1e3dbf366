//! The buffer with an invented instruction set, whose code is decoded again.

use legato_mir::Id;
use legato_testing::{Rng, seed};

use super::*;

const FILLER: u8 = 0xff;
const NOP: u8 = 0x90;
const FIXUP: Fixup = crate::Field::Distance32.direct();

/// A byte that gives its size, and then the distance in 1, 2 or 4 bytes.
#[derive(Clone, Copy)]
struct Jump;

impl Branch for Jump {
    fn size(self, distance: i32) -> u32 {
        if i8::try_from(distance).is_ok() {
            2
        } else if i16::try_from(distance).is_ok() {
            3
        } else {
            5
        }
    }

    fn encode(self, size: u32, distance: i32, out: &mut Vec<u8>) {
        out.push(size as u8);
        out.extend(&distance.to_le_bytes()[..size as usize - 1]);
    }

    fn pad(size: u32, out: &mut Vec<u8>) {
        out.resize(out.len() + size as usize, NOP);
    }
}

/// The size of the jump at `offset`, and the offset that it leads to.
fn decode(bytes: &[u8], offset: usize) -> (usize, usize) {
    let distance = match bytes[offset..] {
        [2, byte, ..] => i32::from(byte as i8),
        [3, low, high, ..] => i32::from(i16::from_le_bytes([low, high])),
        [5, a, b, c, d, ..] => i32::from_le_bytes([a, b, c, d]),
        _ => panic!("there is no jump at {offset}"),
    };
    (bytes[offset].into(), offset.strict_add_signed(distance as isize))
}

/// A step in writing a function. Labels are numbered from zero.
#[derive(Clone, Copy, Debug)]
enum Item {
    Bytes(usize),
    Jump(usize),
    Bind(usize),
    Align(u64),
    /// Four bytes with a relocation.
    Field,
    Unwind,
    /// A call of one byte that unwinds to a label.
    Invoke(usize),
    /// Inline assembly that turns out to have this size.
    Assembly(u32),
}

/// Writes the items and a jump table of all labels. Assembly gets its size as the assembler gives it.
fn write(buffer: &mut Buffer<Jump>, items: &[Item]) -> Code {
    let binds = items.iter().filter(|item| matches!(item, Item::Bind(_)));
    let labels: Vec<Label> = binds.map(|_| buffer.label()).collect();
    let mut assembly_sizes = Vec::new();
    for &item in items {
        match item {
            Item::Bytes(count) => buffer.put(&vec![FILLER; count]),
            Item::Jump(label) => buffer.branch(Jump, labels[label]),
            Item::Bind(label) => {
                buffer.bind(labels[label]);
                buffer.export(Symbol::new(label), labels[label]);
            }
            Item::Align(bytes) => buffer.align(Align::new(bytes).unwrap()),
            Item::Field => {
                buffer.put(&[FILLER; 4]);
                buffer.reloc(4, FIXUP, Referent::Symbol(Symbol::FIRST), 0);
            }
            Item::Unwind => buffer.unwind(Unwind::BeginEpilogue),
            Item::Invoke(label) => {
                buffer.put(&[FILLER]);
                buffer.unwind_to(labels[label], List::EMPTY);
            }
            Item::Assembly(size) => {
                buffer.assembly(String::new(), Position::NONE, Vec::new());
                assembly_sizes.push(size);
            }
        }
    }
    buffer.jump_table(labels);
    let mut code = buffer.finish();
    for (statement, size) in code.assembly.iter_mut().zip(assembly_sizes) {
        statement.size = size;
    }
    code.choose_branches(true);
    assert!(code.fill_assembly());
    code
}

/// Reads `code` from start to end, and requires each item and each record to be in its place.
fn check(items: &[Item], code: &Code) {
    let mut labels = code.labels.clone();
    labels.sort();
    let place = |label: usize| labels[label].1 as usize;
    let mut relocs = code.relocs.iter().map(|reloc| reloc.offset as usize);
    let mut unwind = code.unwind.iter().map(|&(offset, _)| offset as usize);
    let mut landings = code.landings.iter();
    let mut statements = code.assembly.iter().map(|statement| statement.offset as usize);
    let mut offset = 0;
    for &item in items {
        let run_of = |byte: u8, count: usize| {
            assert!(code.bytes[offset..][..count].iter().all(|&found| found == byte), "{item:?}");
            count
        };
        offset += match item {
            Item::Bytes(count) => run_of(FILLER, count),
            Item::Jump(label) => {
                let (size, target) = decode(&code.bytes, offset);
                assert_eq!(target, place(label));
                size
            }
            Item::Bind(label) => {
                assert_eq!(place(label), offset);
                0
            }
            Item::Align(bytes) => run_of(NOP, offset.next_multiple_of(bytes as usize) - offset),
            Item::Field => {
                assert_eq!(relocs.next(), Some(offset));
                run_of(FILLER, 4)
            }
            Item::Unwind => {
                assert_eq!(unwind.next(), Some(offset));
                0
            }
            Item::Invoke(label) => {
                let landing = landings.next().unwrap();
                assert_eq!(landing.return_address as usize, offset + 1);
                assert_eq!(landing.pad as usize, place(label));
                run_of(FILLER, 1)
            }
            Item::Assembly(size) => {
                assert_eq!(statements.next(), Some(offset));
                run_of(0, size as usize)
            }
        };
    }
    assert!(relocs.chain(unwind).chain(statements).next().is_none() && landings.next().is_none());

    let table = offset.next_multiple_of(4);
    assert_eq!(code.tables, [table as u32]);
    let entries = code.bytes[table..].as_chunks().0.iter();
    let targets = entries.map(|&entry| table.strict_add_signed(i32::from_le_bytes(entry) as isize));
    assert!(targets.eq((0..labels.len()).map(place)));
}

fn random_items(rng: &mut Rng) -> Vec<Item> {
    let labels = rng.usize(1..8);
    let has_assembly = rng.bool();
    let mut items: Vec<Item> = (0..labels).map(Item::Bind).collect();
    for _ in 0..rng.u32(..40) {
        items.push(match rng.u32(..24) {
            0 => Item::Bytes(rng.usize(32_600..32_800)),
            1 | 2 => Item::Align(1 << rng.u32(..6)),
            3 => Item::Field,
            4 => Item::Unwind,
            5 => Item::Invoke(rng.usize(..labels)),
            6 | 7 if has_assembly => Item::Assembly(rng.u32(..140)),
            8..16 => Item::Jump(rng.usize(..labels)),
            _ => Item::Bytes(rng.usize(..50)),
        });
    }
    rng.shuffle(&mut items);
    items
}

#[test]
fn everything_is_in_its_place_in_random_functions() {
    let mut rng = Rng::with_seed(seed());
    let mut buffer = Buffer::default();
    for _ in 0..3000 {
        let items = random_items(&mut rng);
        check(&items, &write(&mut buffer, &items));
    }
}

/// The size of the jump at `offset`, in a function that is checked.
fn size_of_jump(items: &[Item], offset: usize) -> usize {
    let code = write(&mut Buffer::default(), items);
    check(items, &code);
    decode(&code.bytes, offset).0
}

#[test]
fn a_backward_jump_is_as_short_as_it_can_be() {
    for (distance, size) in [(0, 2), (128, 2), (129, 3), (32_768, 3), (32_769, 5)] {
        let items = [Item::Bind(0), Item::Bytes(distance), Item::Jump(0)];
        assert_eq!(size_of_jump(&items, distance), size, "over {distance} bytes");
    }
}

/// A forward jump spans itself, and it is measured with the size that it had in the round before.
#[test]
fn a_forward_jump_is_short_up_to_a_few_bytes_from_its_limit() {
    for (skipped, size) in [(0, 2), (124, 2), (126, 3), (32_762, 3), (32_765, 5)] {
        let items = [Item::Jump(0), Item::Bytes(skipped), Item::Bind(0)];
        assert_eq!(size_of_jump(&items, 0), size, "over {skipped} bytes");
    }
}

#[test]
fn a_jump_shrinks_once_those_that_it_spans_have() {
    let mut items = vec![Item::Jump(0)];
    for label in 1..=50 {
        items.extend([Item::Jump(label), Item::Bind(label)]);
    }
    items.push(Item::Bind(0));
    assert_eq!(size_of_jump(&items, 0), 2);
}

#[test]
fn assembly_that_outgrows_a_jump_is_noticed() {
    let items = [Item::Jump(0), Item::Assembly(10), Item::Bind(0)];
    let mut code = write(&mut Buffer::default(), &items);
    code.assembly[0].size = 200;
    assert!(!code.fill_assembly());
    code.choose_branches(false);
    assert!(code.fill_assembly());
    check(&[Item::Jump(0), Item::Assembly(200), Item::Bind(0)], &code);
}

//! Arithmetic in a type that is wider than its values need.

use fastrand::Rng;

use crate::{Kernel, load};

/// Two wide operations in a row, on operands that are extended, constant or neither.
pub fn extended_operands(rng: &mut Rng) -> Kernel {
    const ARITHMETIC: [&str; 9] =
        ["ADD", "SUB", "MUL", "SADDO", "UADDO", "SSUBO", "USUBO", "SMULO", "UMULO"];
    const OTHERS: [&str; 6] = ["SDIV", "UDIV", "SREM", "UREM", "ICMP", "ICMP"];
    let bits = *rng.choice(&[100, 128, 128, 128, 192, 256]).unwrap();
    let mut params = Vec::new();
    let mut body = String::new();
    for name in ["a", "b", "c"] {
        let from = *rng.choice(&[1, 32, 63, 64, 64, 64, 65, bits / 2, bits - 1]).unwrap();
        params.push(format!("%from_{name}: i{from}"));
        let source = match rng.u32(..8) {
            0 => format!("G_CONSTANT {}", rng.i128(..) >> rng.u32(30..128) | 1),
            1 => format!("G_CONSTANT {}", rng.choice([-1, 1 << 63, -1i128 << 63]).unwrap()),
            2..5 => format!("G_SEXT %from_{name}"),
            _ => format!("G_ZEXT %from_{name}"),
        };
        body += &format!("%{name}:_(i{bits}) = {source}\n");
    }
    let mut results = Vec::new();
    let first = *rng.choice(&ARITHMETIC).unwrap();
    let second = *rng.choice(&[&ARITHMETIC[..], &OTHERS].concat()).unwrap();
    let operands = if rng.bool() { "%x, %c" } else { "%a, %c" };
    for (name, opcode, operands) in [("x", first, "%a, %b"), ("y", second, operands)] {
        let mut defs = vec![(name.to_string(), if opcode == "ICMP" { 1 } else { bits })];
        if opcode.ends_with('O') {
            defs.push((format!("{name}_overflows"), 1));
        }
        let predicate = rng.choice(["eq", "slt", "sge", "ult", "ugt"]).unwrap();
        let predicate =
            if opcode == "ICMP" { format!("intpred({predicate}),") } else { String::new() };
        let list: Vec<_> = defs.iter().map(|(def, bits)| format!("%{def}:_(i{bits})")).collect();
        body += &format!("{} = G_{opcode} {predicate} {operands}\n", list.join(", "));
        results.extend(defs);
    }
    let types: Vec<_> = results.iter().map(|(_, bits)| format!("i{bits}")).collect();
    let values: Vec<_> = results.iter().map(|(name, _)| format!("%{name}")).collect();
    let [params, types, values] = [params, types, values].map(|list| list.join(", "));
    let source = format!("func @f({params}) -> ({types}) {{\nbb.0:\n{body}G_RET {values}\n}}");
    Kernel::calling(load(&source).unwrap().bodies.remove(0))
}

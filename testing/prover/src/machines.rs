//! The machines whose rules are proved.

use legato_aarch64::Aarch64;
use legato_abi::aarch64::LINUX;
use legato_isel::Target;
use legato_legalizer::Rules;
use legato_riscv64::Riscv64;
use legato_x86_64::{Feature, Features, X86_64};

#[derive(Clone, Copy)]
pub struct Machine {
    pub name: &'static str,
    pub rules: &'static Rules,
    /// What programs are compiled for. An imaginary machine has none.
    pub target: Option<legato::Target>,
}

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

impl Machine {
    /// The targets, and a machine that leaves everything to the shared rules.
    pub fn all() -> Vec<Machine> {
        let x86_64 = |name, features| Machine {
            name,
            rules: leak(X86_64::new(features)).rules(),
            target: Some(legato::Target::X86_64),
        };
        let aarch64 = leak(Aarch64::new(Default::default())).rules();
        let riscv64 = Riscv64::new(Default::default()).rules();
        vec![
            x86_64("x86_64", Features::default()),
            x86_64("x86_64_v3", Feature::v3()),
            Machine { name: "aarch64", rules: aarch64, target: Some(legato::Target::Aarch64) },
            Machine { name: "riscv64", rules: riscv64, target: Some(legato::Target::Riscv64) },
            Machine::imaginary("shared", Rules::new(LINUX.c.types, &LINUX, |_| {})),
        ]
    }

    pub fn imaginary(name: &'static str, rules: Rules) -> Machine {
        Machine { name, rules: leak(rules), target: None }
    }
}

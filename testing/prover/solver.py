"""Runs Bitwuzla or Z3 from its makers' wheel as a solver that talks SMT-LIB over a pipe.

Each line of input holds whole commands. `(reset)` stands on a line of its own, and may be followed
by the seconds of processor time that the next line may take. Past those, the process ends: neither
solver keeps to its own limit while it translates a large formula.
"""

import signal
import sys
from collections.abc import Callable

Session = Callable[[str], None]


def start_bitwuzla() -> Session:
    import bitwuzla

    options = bitwuzla.Options()
    options.set(bitwuzla.Option.PRODUCE_MODELS, True)
    parser = bitwuzla.Parser(bitwuzla.TermManager(), options)

    def run(commands: str) -> None:
        parser.parse(commands, parse_only=False, parse_file=False)

    return run


def start_z3() -> Session:
    import z3

    context = z3.main_ctx()
    z3.Z3_eval_smtlib2_string(context.ref(), "(reset)")

    def run(commands: str) -> None:
        print(z3.Z3_eval_smtlib2_string(context.ref(), commands), end="", flush=True)

    return run


def main() -> None:
    start = {"bitwuzla": start_bitwuzla, "z3": start_z3}[sys.argv[1]]
    run = start()
    for line in sys.stdin:
        if line.startswith("(set-option"):
            print("success", flush=True)
        elif line.startswith("(reset)"):
            run = start()
            signal.setitimer(signal.ITIMER_PROF, float(line.removeprefix("(reset)")))
        else:
            try:
                run(line)
            except Exception as error:  # noqa: BLE001 - the prover reports whatever it is.
                print(f"(error |{' '.join(str(error).split())}|)", flush=True)
            signal.setitimer(signal.ITIMER_PROF, 0)


main()

/* Runs a random program once. A trace ends where it comes back to `main`. */

void case0(unsigned long input);

__attribute__((nodebug)) void observe(unsigned long value) {}

__attribute__((nodebug)) void stop(void) { __builtin_trap(); }

int main(void) {
    case0(3);
    return 0;
}

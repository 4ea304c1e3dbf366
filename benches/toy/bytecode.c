#include "twin.h"

typedef struct { u8 tag; i64 bits; } Value;
typedef struct { u8 opcode; i32 operand; } Instruction;
typedef struct { Value stack[64], locals[8]; i32 depth, next; } Machine;

static Value integer(i64 bits) { return (Value){0, bits}; }
static Value boolean(bool truth) { return (Value){1, truth}; }
static Value error(void) { return (Value){2, 0}; }
static bool is_integer(Value value) { return value.tag == 0; }
static bool is_true(Value value) { return value.tag == 1 && value.bits != 0; }

static void push(Machine *machine, Value value) {
    machine->stack[machine->depth] = value;
    machine->depth += 1;
}

static Value pop(Machine *machine) {
    machine->depth -= 1;
    return machine->stack[machine->depth];
}

static Value apply(u8 opcode, Value a, Value b) {
    if (!is_integer(a) || !is_integer(b)) return error();
    if (opcode == '+') return integer(a.bits + b.bits);
    if (opcode == '*') return integer(a.bits * b.bits);
    if (opcode == '&') return integer(a.bits & b.bits);
    if (opcode == '>') return integer(a.bits >> b.bits);
    if (opcode == '<') return boolean(a.bits < b.bits);
    if (opcode == '=') return boolean(a.bits == b.bits);
    return error();
}

static Instruction fetch(Machine *machine, Instruction *code) {
    machine->next += 1;
    return code[machine->next - 1];
}

static Value run(Machine *machine, Instruction *code) {
    while (true) {
        Instruction instruction = fetch(machine, code);
        u8 opcode = instruction.opcode;
        if (opcode == 'c') {
            push(machine, integer(instruction.operand));
        } else if (opcode == 'l') {
            push(machine, machine->locals[instruction.operand]);
        } else if (opcode == 's') {
            machine->locals[instruction.operand] = pop(machine);
        } else if (opcode == 'j') {
            machine->next = instruction.operand;
        } else if (opcode == 't') {
            if (is_true(pop(machine))) machine->next = instruction.operand;
        } else if (opcode == 'r') {
            return pop(machine);
        } else {
            Value b = pop(machine);
            Value a = pop(machine);
            push(machine, apply(opcode, a, b));
        }
    }
}

static Instruction op(u8 opcode, i32 operand) { return (Instruction){opcode, operand}; }

int main(void) {
    Instruction code[] = {
        op('l', 0), op('c', 1), op('+', 0), op('s', 0), op('l', 0), op('s', 1),
        op('l', 1), op('c', 1), op('=', 0), op('t', 32),
        op('l', 2), op('c', 1), op('+', 0), op('s', 2),
        op('l', 1), op('c', 1), op('&', 0), op('c', 0), op('=', 0), op('t', 27),
        op('l', 1), op('c', 3), op('*', 0), op('c', 1), op('+', 0), op('s', 1), op('j', 6),
        op('l', 1), op('c', 1), op('>', 0), op('s', 1), op('j', 6),
        op('l', 0), op('c', 60000), op('<', 0), op('t', 0), op('l', 2), op('r', 0),
    };
    Machine machine = {0};
    printf("%ld\n", run(&machine, code).bits);
}

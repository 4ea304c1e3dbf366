// Runs each function of `frames.c` one instruction at a time. From each, the system's unwinder must come
// to the caller, and find all callee-saved registers as they were there.
#include <stdio.h>
#include <string.h>
#include <windows.h>

enum { TRAP_FLAG = 0x100, MOST_FRAMES = 10, LEAST_STEPS = 300 };

extern int (*const functions[])(int);

// The caller's state, at the first instruction of the function.
static CONTEXT entry;
static DWORD64 function, return_address;
static int steps, failures;

static void unwind(CONTEXT *context) {
    DWORD64 base, frame;
    void *data;
    RUNTIME_FUNCTION *found = RtlLookupFunctionEntry(context->Rip, &base, 0);
    if (found) {
        RtlVirtualUnwind(UNW_FLAG_NHANDLER, base, context->Rip, found, context, &data, &frame, 0);
    } else {
        context->Rip = *(DWORD64 *)context->Rsp;
        context->Rsp += 8;
    }
}

static int is_caller(const CONTEXT *found) {
    return found->Rip == return_address && found->Rsp == entry.Rsp + 8
        && found->Rbx == entry.Rbx && found->Rbp == entry.Rbp
        && found->Rsi == entry.Rsi && found->Rdi == entry.Rdi
        && !memcmp(&found->R12, &entry.R12, 4 * sizeof entry.R12)
        && !memcmp(&found->Xmm6, &entry.Xmm6, 10 * sizeof entry.Xmm6);
}

// Whether the rest of an epilogue ends in a jump. Windows knows such epilogues, but Wine 8 does not.
static int is_before_jump(const BYTE *code) {
    while ((code[code[0] == 0x41] & 0xf8) == 0x58) code += 1 + (code[0] == 0x41);
    return code[0] == 0xe9 || code[0] == 0x49 && code[1] == 0xff;
}

static LONG step(EXCEPTION_POINTERS *exception) {
    CONTEXT *context = exception->ContextRecord;
    if (exception->ExceptionRecord->ExceptionCode != EXCEPTION_SINGLE_STEP) ExitProcess(2);
    if (!return_address && context->Rip == function) {
        entry = *context;
        return_address = *(DWORD64 *)context->Rsp;
    }
    if (context->Rip == return_address) return EXCEPTION_CONTINUE_EXECUTION;
    if (return_address && !is_before_jump((BYTE *)context->Rip)) {
        CONTEXT outer = *context;
        for (int count = 0; count < MOST_FRAMES && outer.Rsp <= entry.Rsp; count++) unwind(&outer);
        steps++;
        if (!is_caller(&outer) && failures++ < 20)
            printf("%llx: %llx %02x\n", function, context->Rip - function, *(BYTE *)context->Rip);
    }
    context->EFlags |= TRAP_FLAG;
    return EXCEPTION_CONTINUE_EXECUTION;
}

int main(void) {
    AddVectoredExceptionHandler(1, step);
    for (int i = 0; functions[i]; i++) {
        function = (DWORD64)functions[i];
        return_address = 0;
        // A register that is zero already would not show that it was not restored.
        __asm__ volatile("pcmpeqb %%xmm6, %%xmm6; pcmpeqb %%xmm10, %%xmm10; pcmpeqb %%xmm15, %%xmm15\n"
                         "pushf; orl $0x100, (%%rsp); popf"
                         : : : "memory", "xmm6", "xmm10", "xmm15");
        functions[i](2);
    }
    puts(!failures && steps >= LEAST_STEPS ? "ok" : "wrong");
}

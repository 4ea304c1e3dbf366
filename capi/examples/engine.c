// Compiles LLVM IR into this process, calls it, and replaces a function under its caller.
//
//     cargo build --release -p legato-c
//     cc capi/examples/engine.c -Icapi/include target/release/liblegato_c.a -lm -o engine && ./engine

#include <legato.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const REPORT =
    "declare void @show(i64)\n"
    "define i64 @step(i64 %x) {\n"
    "  %y = add i64 %x, 1\n"
    "  ret i64 %y\n"
    "}\n"
    "define void @report(i64 %x) {\n"
    "  %y = call i64 @step(i64 %x)\n"
    "  call void @show(i64 %y)\n"
    "  ret void\n"
    "}\n";

static const char *const SQUARE =
    "define i64 @step(i64 %x) {\n"
    "  %y = mul i64 %x, %x\n"
    "  ret i64 %y\n"
    "}\n";

static void show(int64_t number) { printf("%lld\n", (long long)number); }

static void check(LegatoError *error) {
    if (error) {
        fprintf(stderr, "%s\n", error->report);
        legato_error_free(error);
        exit(1);
    }
}

int main(void) {
    LegatoEngine *engine;
    check(legato_engine_new("level=1 redefinition", NULL, NULL, &engine));
    check(legato_engine_import(engine, "show", (const void *)show));
    check(legato_engine_add(engine, "report.ll", (const uint8_t *)REPORT, strlen(REPORT), NULL));
    void (*report)(int64_t) = (void (*)(int64_t))legato_engine_address(engine, "report");
    report(12);

    check(legato_engine_redefine(engine, "square.ll", (const uint8_t *)SQUARE, strlen(SQUARE), NULL));
    report(12);
    legato_engine_free(engine);
}

// Each function of the interface, used rightly and wrongly. It writes an object to the path it gets.

#define _GNU_SOURCE
#include <assert.h>
#include <legato.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define SOURCE(text) (const uint8_t *)(text), strlen(text)

static void succeeds(LegatoError *error) {
    if (error) fprintf(stderr, "%s\n", error->report);
    assert(!error);
}

static void fails(LegatoError *error, LegatoErrorKind kind, const char *message) {
    assert(error);
    if (error->kind != kind || !strstr(error->message, message)) fprintf(stderr, "%s\n", error->report);
    assert(error->kind == kind && strstr(error->message, message) && strstr(error->report, message));
    legato_error_free(error);
}

static void compiling(const char *path) {
    const char *answer = "\xef\xbb\xbf" "define i32 @main() {\r\n\tret i32 0\r\n}\r\n";
    LegatoOutput *output;
    succeeds(legato_compile("a.LL", SOURCE(answer), " level=0\tdebug cpu=generic threads=1 ", &output));
    FILE *file = fopen(path, "wb");
    assert(fwrite(output->bytes, 1, output->length, file) == output->length && !fclose(file));
    assert(!*output->warnings);
    legato_output_free(output);

    succeeds(legato_compile("empty.mir", NULL, 0, NULL, &output));
    legato_output_free(output);
    succeeds(legato_compile("a.ll", SOURCE("define void @f() \"unheard-of\" { ret void }"), "", &output));
    assert(strstr(output->warnings, "unheard-of"));
    legato_output_free(output);

    LegatoError *error = legato_compile("a.mir", SOURCE("func @f() {\nbb.0:\n  G_NO\n}"), NULL, &output);
    assert(!output && error->line == 3 && error->column == 3);
    fails(error, LEGATO_ERROR_KIND_INVALID, "G_NO");
    fails(legato_compile("a.ll", (const uint8_t *)"\0\0", 2, NULL, &output), LEGATO_ERROR_KIND_INVALID, "");
    fails(legato_compile("a.ll", SOURCE("\xff"), NULL, &output), LEGATO_ERROR_KIND_INVALID, "utf-8");
    fails(legato_compile("a.c", SOURCE(answer), NULL, &output), LEGATO_ERROR_KIND_MISUSE, ".mir, .ll or .bc");
    fails(legato_compile(NULL, SOURCE(answer), NULL, &output), LEGATO_ERROR_KIND_MISUSE, "`name`");
    fails(legato_compile("\xff.ll", SOURCE(answer), NULL, &output), LEGATO_ERROR_KIND_MISUSE, "`name`");
    fails(legato_compile("a.ll", NULL, 1, NULL, &output), LEGATO_ERROR_KIND_MISUSE, "`source`");
    fails(legato_compile("a.ll", (const uint8_t *)"", -1, NULL, &output), LEGATO_ERROR_KIND_MISUSE, "length");
    fails(legato_compile("a.ll", SOURCE(answer), NULL, NULL), LEGATO_ERROR_KIND_MISUSE, "`output`");
    const char *wrong[] = {"level=3", "threads=0", "cpu=z80", "debug=1", "redefinition", "="};
    for (size_t index = 0; index < sizeof wrong / sizeof *wrong; index++) {
        error = legato_compile("a.ll", SOURCE(answer), wrong[index], &output);
        fails(error, LEGATO_ERROR_KIND_MISUSE, wrong[index]);
    }
    fails(legato_compile("a.ll", SOURCE(answer), "target=z80", &output), LEGATO_ERROR_KIND_UNSUPPORTED, "z80");
    legato_output_free(NULL);
    legato_error_free(NULL);
    legato_engine_free(NULL);
}

static LegatoEngine *engine;
static int constructed;

static void construct(void) { constructed++; }

// Changes the one reference that its caller holds, as a moving collector would.
static void move(void) {
    LegatoPlace place;
    assert(legato_engine_describe(engine, (size_t)__builtin_return_address(0), &place));
    assert(place.name_length == 4 && !memcmp(place.name, "hold", 4) && place.root_count == 1);
    char *caller = *(char **)__builtin_frame_address(0);
    *(char **)(caller + place.roots[0]) += 1;
}

static const void *resolve(void *context, const char *name) {
    assert(context == &constructed);
    return !strcmp(name, "construct") ? (const void *)construct : NULL;
}

static sigjmp_buf escape;

static void handle(int signal, siginfo_t *info, void *state) {
    (void)signal, (void)state;
    LegatoPlace place;
    assert(legato_engine_describe(engine, (size_t)info->si_addr, &place));
    assert(place.start <= (size_t)info->si_addr && (size_t)info->si_addr < place.end);
    siglongjmp(escape, place.trap);
}

static void *add_many(void *thread) {
    for (int index = 0; index < 50; index++) {
        char name[32], text[128];
        snprintf(name, sizeof name, "f%zu_%d", (size_t)thread, index);
        snprintf(text, sizeof text, "define i32 @%s() { ret i32 %d }", name, index);
        succeeds(legato_engine_add(engine, "f.ll", SOURCE(text), NULL));
        assert(((int (*)(void))legato_engine_address(engine, name))() == index);
        succeeds(legato_engine_remove(engine, &(const char *){name}, 1));
        assert(!legato_engine_address(engine, name));
    }
    return NULL;
}

static void linking(void) {
    fails(legato_engine_new("emit=asm", NULL, NULL, &engine), LEGATO_ERROR_KIND_MISUSE, "no text");
    fails(legato_engine_add(engine, "a.ll", SOURCE(""), NULL), LEGATO_ERROR_KIND_MISUSE, "`engine`");
    assert(!legato_engine_address(NULL, "f") && !legato_engine_describe(NULL, 0, NULL));
    succeeds(legato_engine_new("no-process-symbols frame-pointers", resolve, &constructed, &engine));
    const char *missing = "declare void @puts()\ndeclare void @other()\n@t = global [2 x ptr] [ptr @puts, ptr @other]";
    fails(legato_engine_add(engine, "a.ll", SOURCE(missing), NULL), LEGATO_ERROR_KIND_UNRESOLVED, "symbols");

    const char *constructor =
        "declare void @construct()\n"
        "@llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] "
        "[{i32, ptr, ptr} {i32 65535, ptr @construct, ptr null}]";
    LegatoOutput *output;
    succeeds(legato_engine_add(engine, "a.ll", SOURCE(constructor), &output));
    assert(output->length == 0 && !*output->warnings && !constructed);
    legato_output_free(output);
    succeeds(legato_engine_run_constructors(engine));
    succeeds(legato_engine_run_constructors(engine));
    assert(constructed == 1);

    const char *runtime =
        "declare @move()\n"
        "func @hold(%p: p0) -> p0 {\n slot.0: size(8) align(8) root\n"
        "bb.0:\n %root:_(p0) = G_FRAME_INDEX slot.0\n G_STORE %p, %root :: (store (p0))\n"
        " G_CALL @move()\n %q:_(p0) = G_LOAD %root :: (load (p0))\n G_RET %q\n}\n"
        "func @stop() {\nbb.0:\n G_CODED_TRAP 77\n G_UNREACHABLE\n}\n";
    succeeds(legato_engine_import(engine, "move", (const void *)move));
    succeeds(legato_engine_add(engine, "runtime.mir", SOURCE(runtime), NULL));
    assert(((const char *(*)(const char *))legato_engine_address(engine, "hold"))(runtime) == runtime + 1);
    struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO};
    sigaction(SIGILL, &action, NULL);
    sigaction(SIGTRAP, &action, NULL);
    int code = sigsetjmp(escape, 1);
    if (!code) ((void (*)(void))legato_engine_address(engine, "stop"))();
    assert(code == 77);
    assert(!legato_engine_describe(engine, (size_t)move, NULL));

    fails(legato_engine_redefine(engine, "runtime.mir", SOURCE(runtime), NULL), LEGATO_ERROR_KIND_MISUSE, "");
    fails(legato_engine_remove(engine, &(const char *){"absent"}, 1), LEGATO_ERROR_KIND_MISUSE, "absent");
    fails(legato_engine_remove(engine, &(const char *){NULL}, 1), LEGATO_ERROR_KIND_MISUSE, "`names`");
    succeeds(legato_engine_free_superseded(engine));
    pthread_t threads[3];
    for (size_t index = 0; index < 3; index++) pthread_create(&threads[index], NULL, add_many, (void *)index);
    for (size_t index = 0; index < 3; index++) pthread_join(threads[index], NULL);
    legato_engine_free(engine);
}

int main(int count, char **arguments) {
    assert(count == 2);
    compiling(arguments[1]);
    linking();
    puts(legato_version());
}

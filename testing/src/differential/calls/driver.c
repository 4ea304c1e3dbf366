/* Plays the caller and the callee of each case, by the file `script`, which `script.rs` writes. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime.h"

/* The functions under test load and store here. The caller keeps its copies here too. */
_Alignas(64) unsigned char memory[1 << 16];
void (*callee_address)(void) = hostile_callee;

static char *next_script, *callee_script;
static unsigned char *stack_arguments;
static long call_count;

__attribute__((constructor)) static void read_script(void) {
    FILE *file = fopen("script", "r");
    size_t capacity = 0;
    if (!file || getdelim(&next_script, &capacity, 0, file) < 0)
        exit(1);
}

static long read_number(char **text) {
    return strtol(*text, text, 10);
}

/* Moves past a word and the space before it, and gives its start. */
static char *read_word(char **text) {
    char *word = *text + (**text == ' ');
    *text = word + strcspn(word, " \n");
    return word;
}

static int is_word(const char *word, const char *name) {
    return !strncmp(word, name, strlen(name));
}

static unsigned char *read_place(char **text) {
    char *word = read_word(text);
    if (is_word(word, "behind")) {
        unsigned char *pointer;
        memcpy(&pointer, read_place(text), sizeof pointer);
        return pointer + read_number(text);
    }
    unsigned char *base = is_word(word, "sent")    ? (unsigned char *)&sent
                          : is_word(word, "seen")  ? (unsigned char *)&seen
                          : is_word(word, "stack") ? stack_arguments
                                                   : memory;
    return base + read_number(text);
}

static unsigned char hex_byte(const char *digits) {
    int high = digits[0] <= '9' ? digits[0] - '0' : digits[0] - 'a' + 10;
    int low = digits[1] <= '9' ? digits[1] - '0' : digits[1] - 'a' + 10;
    return high << 4 | low;
}

/* Carries out the command at `*text`. False if it is a check that fails. */
static int obey(char **text) {
    char *command = read_word(text);
    unsigned char *place = read_place(text);
    if (is_word(command, "put")) {
        for (char *digits = read_word(text); digits < *text; digits += 2)
            *place++ = hex_byte(digits);
    } else if (is_word(command, "expect")) {
        for (char *digits = read_word(text); digits < *text; digits += 2)
            if (*place++ != hex_byte(digits))
                return 0;
    } else if (is_word(command, "destroy")) {
        fill_with_noise(place, read_number(text));
    } else if (is_word(command, "point")) {
        unsigned char *target = read_place(text);
        memcpy(place, &target, sizeof target);
    } else if (is_word(command, "same")) {
        return place == read_place(text);
    } else if (is_word(command, "aligned")) {
        return (uintptr_t)place % read_number(text) == 0;
    } else if (is_word(command, "between")) {
        long least = read_number(text), most = read_number(text);
        return least <= *place && *place <= most;
    } else {
        abort();
    }
    return 1;
}

/* Obeys the lines up to `end`. */
static void play(char *text, const char *when) {
    for (; !is_word(text, "end"); text++) {
        char *line = text;
        if (!obey(&text))
            fail("%s: %.*s", when, (int)strcspn(line, "\n"), line);
    }
}

static char *past_end(char *text) {
    while (!is_word(text, "end"))
        text = strchr(text, '\n') + 1;
    return text + strlen("end\n");
}

void answer_call(void) {
    call_count++;
    stack_arguments = seen.arguments;
    play(callee_script, "in the callee");
}

const char *run_case(void *function) {
    char *text = next_script;
    read_word(&text);
    long alignment = read_number(&text), argument_bytes = read_number(&text);
    long calls = read_number(&text);
    char *entry_script = text + 1;
    callee_script = past_end(entry_script);
    char *exit_script = past_end(callee_script);
    next_script = past_end(exit_script);

    call_count = 0;
    prepare_call(alignment);
    stack_arguments = sent.arguments;
    play(entry_script, "before the call");
    make_call(function, argument_bytes);
    if (call_count != calls)
        fail("%ld calls, not %ld", call_count, calls);
    play(exit_script, "after the return");
    return "ok";
}

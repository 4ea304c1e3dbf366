/* Input for the compressors: made-up words, of which a few are common and most are rare. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned char *corpus(size_t size) {
    unsigned char *text = malloc(size + 16);
    unsigned long long state = 1;
    for (size_t at = 0; at < size;) {
        state = state * 6364136223846793005 + 1442695040888963407;
        unsigned long long word = ((state >> 50) >> (state >> 40) % 14) * 0x9e3779b97f4a7c15 + 7;
        for (int letters = 2 + (word >> 61); letters > 0; letters--, word /= 26)
            text[at++] = 'a' + word % 26;
        text[at++] = (state >> 33) % 11 ? ' ' : '\n';
    }
    return text;
}

/* Gives the exit status of a round trip. */
static int report(const void *text, const void *copy, size_t size, size_t packed) {
    printf("%zu bytes became %zu\n", size, packed);
    return memcmp(text, copy, size) != 0;
}

#include "corpus.h"
#include <zstd.h>

int main(void) {
    size_t size = 8 << 20, packed_size = 0;
    unsigned char *text = corpus(size), *packed = malloc(size), *copy = malloc(size);
    for (int level = 1; level < 10; level += 2) {
        packed_size = ZSTD_compress(packed, size, text, size, level);
        for (int round = 0; round < 4; round++)
            ZSTD_decompress(copy, size, packed, packed_size);
    }
    return report(text, copy, size, packed_size);
}

#include "corpus.h"
#include <zlib.h>

int main(void) {
    uLongf size = 10 << 20, packed_size = size;
    unsigned char *text = corpus(size), *packed = malloc(size), *copy = malloc(size);
    compress2(packed, &packed_size, text, size, 6);
    for (int round = 0; round < 4; round++)
        uncompress(copy, &size, packed, packed_size);
    return report(text, copy, size, packed_size);
}

#include "corpus.h"
#include <bzlib.h>

int main(void) {
    unsigned size = 6 << 20, packed_size = size;
    char *text = (char *)corpus(size), *packed = malloc(size), *copy = malloc(size);
    BZ2_bzBuffToBuffCompress(packed, &packed_size, text, size, 9, 0, 0);
    BZ2_bzBuffToBuffDecompress(copy, &size, packed, packed_size, 0, 0);
    return report(text, copy, size, packed_size);
}

// A stack protector lets the first call return, and stops the second.
int puts(const char *);
int fflush(void *);

__attribute__((noinline)) void fill(int size) {
    char bytes[16];
    __builtin_memset(bytes, 1, size);
    __asm__ volatile("" : : "r"(bytes) : "memory");
}

int main(void) {
    fill(16);
    puts("intact");
    fflush(0);
    fill(24);
    puts("unnoticed");
}

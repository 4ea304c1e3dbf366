// A program, and with `SECOND` the DLL that it uses.
#ifdef SECOND
__declspec(dllexport) int counter = 41;
__declspec(dllexport) int unmarked = 7;
__declspec(dllexport) int count(void) { return ++counter; }
__declspec(dllexport) void *address_of_count(void) { return count; }
#else
int printf(const char *, ...);
__declspec(dllimport) extern int counter;
__declspec(dllimport) int count(void);
// A call needs no mark, and with MinGW neither does data.
void *address_of_count(void);
#ifdef _MSC_VER
__declspec(dllimport)
#endif
extern int unmarked;

int main(void) {
    int before = counter;
    int result = count();
    printf("%d %d %d %d %d\n", before, result, counter, unmarked, address_of_count() == count);
}
#endif

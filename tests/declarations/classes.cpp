// Declarations of C++, as a debugger should see them.

#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

namespace app {
inline namespace v2 {
int count = 9;
int twice(int x) { return 2 * x; }
}  // namespace v2

namespace {
int hidden = 11;
}

constexpr int limit = -40;
constexpr double ratio = 0.5;
thread_local int per_thread = 77;
thread_local long zeroed;

enum class Color : unsigned char { Red, Green = 200 };
enum Huge : unsigned long { Top = ~0ul };
enum class Wide : __int128 { Far = (__int128)1 << 100, Near = -1 };

struct Base {
    virtual ~Base() {}
    virtual int id() const { return 1; }
    int base = 1;
};
struct Left : virtual Base {
    int left = 2;
};
struct Right : virtual Base {
    int right = 3;
};

class Both : public Left, protected Right {
  public:
    struct Inner {
        int x;
    };
    using Number = long;
    static int made;
    static constexpr int sides = 4;
    static constexpr double share = 0.25;
    explicit Both(Number secret) : secret(secret) { made++; }
    int id() const override { return 4; }
    int add(int x) { return inner.x + x; }
    static int next(int x) { return x + made; }
    Inner inner{5};

  private:
    Number secret;
};
int Both::made = 0;

template <typename T, int N, bool B, typename... Rest>
struct Fixed {
    T items[N];
};

template <typename T>
T largest(T a, T b) {
    return a < b ? b : a;
}

struct Bits {
    unsigned low : 3;
    int middle : 7;
    unsigned long high : 40;
};
struct __attribute__((packed)) Packed {
    char first : 5;
    int across : 30;
};
struct alignas(64) Aligned {
    char byte;
};
typedef float Lanes __attribute__((vector_size(16)));

struct Owner {
    int value;
    Owner(int value) : value(value) {}
    Owner(const Owner &other) : value(other.value) {}
    ~Owner() {}
};
Owner make(int value) { return Owner(value); }

int tick() {
    static int ticks = 30;
    struct Local {
        int step;
        int get() { return step; }
    } local{2};
    return ticks += local.get();
}
}  // namespace app

namespace other {
int found = 12;
int picked = 13;
}  // namespace other
namespace brief = other;
using other::picked;

void stop() {}

int main() {
    using namespace other;
    using namespace app;
    std::vector<int> numbers{1, 2, 3};
    std::string text = "hello";
    std::map<int, std::string> names{{1, "one"}};
    std::tuple<int, char> pair{7, 'x'};
    auto owned = std::make_unique<int>(8);
    Both both(6);
    Base *base = &both;
    Color color = Color::Green;
    Huge huge = Top;
    Wide wide = Wide::Far;
    Fixed<short, 2, true, char, long> fixed{{3, 4}};
    Bits bits{5, -3, 1ul << 39};
    Packed packed{-2, 123456};
    Aligned aligned{'a'};
    Lanes lanes = {1, 2, 3, 4};
    int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
    int Bits::*none = nullptr;
    int Left::*field = &Left::left;
    int (Both::*method)(int) = &Both::add;
    decltype(nullptr) null = nullptr;
    auto lambda = [color](int x) { return x + int(color); };
    zeroed = 78;
    stop();
    both.add(0);
    int sum = make(41).value + tick() + twice(hidden) + Both::next(Both::sides) + limit + ratio;
    sum += largest(1, 2) + lambda(1) + brief::found + picked + per_thread + numbers.size();
    return sum == 0;
}

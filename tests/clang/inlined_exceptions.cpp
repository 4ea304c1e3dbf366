// Exceptions pass through small functions, which -O2 inlines with their cleanups and handlers.
#include <cstdio>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

struct Guard {
  const char *name;
  ~Guard() { std::printf(" ~%s", name); }
};
struct Small { int code; };
struct Other {};

__attribute__((noinline)) static void raise(int kind) {
  if (kind == 1) throw 7;
  if (kind == 2) throw Small{8};
  if (kind == 3) throw Other{};
  if (kind == 4) throw std::runtime_error("error");
}

static inline void plain(int kind) { raise(kind); }

static inline void guarded(int kind) {
  Guard guard{"guarded"};
  plain(kind);
}

static inline void nested(int kind) {
  Guard guard{"nested"};
  guarded(kind);
}

static inline int catches_small(int kind) {
  try {
    guarded(kind);
  } catch (Small &small) {
    return small.code;
  }
  return 0;
}

// Its destructor catches an exception of its own while another is on its way.
struct Swallower {
  __attribute__((always_inline)) ~Swallower() {
    try {
      raise(3);
    } catch (...) {
      std::printf(" swallowed");
    }
  }
};

__attribute__((always_inline)) static inline void swallows(int kind) {
  Swallower swallower;
  raise(kind);
}

static inline void rethrows(int kind) {
  try {
    raise(kind);
  } catch (...) {
    std::printf(" again");
    throw;
  }
}

static inline void library(int kind) {
  std::vector<std::string> words{"a", "b"};
  auto owner = std::unique_ptr<Guard>(new Guard{"owner"});
  std::function<void()> call = [&] { raise(kind + int(words.size()) - 2); };
  call();
}

// Here the types of exceptions have other numbers than in `catches_small`.
template <typename Body> __attribute__((noinline)) static void attempt(const char *name, Body body) {
  for (int kind = 0; kind <= 4; kind++) {
    int stage = 0;
    std::printf("%s %d:", name, kind);
    try {
      try {
        stage = 1;
        body(0);
        stage = 2;
        body(kind);
        stage = 3;
      } catch (int number) {
        std::printf(" int %d", number);
      } catch (Small &small) {
        std::printf(" small %d", small.code);
      }
    } catch (std::exception &error) {
      std::printf(" %s", error.what());
    } catch (...) {
      std::printf(" other");
    }
    std::printf(" at %d\n", stage);
  }
}

__attribute__((noinline)) static void same_types(int kind) {
  try {
    std::printf(" gave %d", catches_small(kind));
  } catch (Small &) {
    std::printf(" unreachable");
  } catch (Other &) {
    std::printf(" Other");
  }
}

int main() {
  attempt("plain", [](int kind) { plain(kind); });
  attempt("nested", [](int kind) { nested(kind); });
  attempt("catches", [](int kind) { std::printf(" gave %d", catches_small(kind)); });
  attempt("same", [](int kind) { same_types(kind); });
  attempt("swallows", [](int kind) { swallows(kind); });
  attempt("rethrows", [](int kind) { rethrows(kind); });
  attempt("library", [](int kind) { library(kind); });
}

#include <lauxlib.h>
#include <lualib.h>

static const char script[] =
    "local function paths(x, y) return (x == 0 or y == 0) and 1 or paths(x - 1, y) + paths(x, y - 1) end\n"
    "local function tree(depth) return depth == 0 and {} or {tree(depth - 1), tree(depth - 1)} end\n"
    "local function count(node) return node[1] and 1 + count(node[1]) + count(node[2]) or 1 end\n"
    "local words, nodes, area = {}, 0, 0.0\n"
    "for i = 1, 100000 do words[i] = string.format('%x', i * 7919 % 100003) end\n"
    "table.sort(words)\n"
    "local _, pairs = table.concat(words, ' '):gsub('(%a)%d', '%1')\n"
    "for i = 1, 12 do nodes = nodes + count(tree(14)) end\n"
    "for i = 1, 4000000 do area = area + 4 / (1 + (i / 4000000) ^ 2) end\n"
    "print(paths(12, 12), pairs, nodes, area // 1)\n";

int main(void) {
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    return luaL_dostring(state, script);
}

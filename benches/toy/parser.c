#include "twin.h"

typedef struct { u8 kind; u32 value; } Token;
typedef struct { u8 *text; i64 position; Token current; } Scanner;
typedef struct Node { Token token; struct Node *left, *right; } Node;
typedef struct { Node *nodes; i64 count; } Arena;
typedef struct { u8 *text; i64 length; u32 state; } Writer;

static bool is_digit(u8 c) { return c >= '0' && c <= '9'; }
static bool is_space(u8 c) { return c == ' ' || c == '\n' || c == '\t'; }
static u8 peek(Scanner *scanner) { return scanner->text[scanner->position]; }

static u8 take(Scanner *scanner) {
    u8 c = peek(scanner);
    scanner->position += 1;
    return c;
}

static Token scan(Scanner *scanner) {
    while (is_space(peek(scanner))) take(scanner);
    if (!is_digit(peek(scanner))) return (Token){take(scanner), 0};
    u32 value = 0;
    while (is_digit(peek(scanner))) value = 10 * value + (u8)(take(scanner) - '0');
    return (Token){'0', value};
}

static Token advance(Scanner *scanner) {
    Token token = scanner->current;
    scanner->current = scan(scanner);
    return token;
}

static bool sees(Scanner *scanner, u8 kind) { return scanner->current.kind == kind; }

static Node *node(Arena *arena, Token token, Node *left, Node *right) {
    arena->nodes[arena->count] = (Node){token, left, right};
    arena->count += 1;
    return &arena->nodes[arena->count - 1];
}

static Node *expression(Scanner *scanner, Arena *arena);

static Node *factor(Scanner *scanner, Arena *arena) {
    Token token = advance(scanner);
    if (token.kind == '0') return node(arena, token, NULL, NULL);
    Node *inner = expression(scanner, arena);
    advance(scanner);
    return inner;
}

static Node *term(Scanner *scanner, Arena *arena) {
    Node *tree = factor(scanner, arena);
    while (sees(scanner, '*')) {
        Token token = advance(scanner);
        tree = node(arena, token, tree, factor(scanner, arena));
    }
    return tree;
}

static Node *expression(Scanner *scanner, Arena *arena) {
    Node *tree = term(scanner, arena);
    while (sees(scanner, '+') || sees(scanner, '-')) {
        Token token = advance(scanner);
        tree = node(arena, token, tree, term(scanner, arena));
    }
    return tree;
}

static u32 evaluate(Node *tree) {
    if (tree->token.kind == '0') return tree->token.value;
    u32 left = evaluate(tree->left);
    u32 right = evaluate(tree->right);
    if (tree->token.kind == '+') return left + right;
    if (tree->token.kind == '-') return left - right;
    return left * right;
}

static u32 below(Writer *writer, u32 limit) {
    writer->state = writer->state * 1664525 + 1013904223;
    return (writer->state >> 8) % limit;
}

static void put(Writer *writer, u8 c) {
    writer->text[writer->length] = c;
    writer->length += 1;
}

static void write_expression(Writer *writer, i32 depth) {
    if (depth == 0) {
        for (u32 i = 0, end = 1 + below(writer, 5); i < end; i++) put(writer, '0' + below(writer, 10));
        return;
    }
    put(writer, '(');
    write_expression(writer, depth - 1);
    put(writer, ' ');
    put(writer, "+-*"[below(writer, 3)]);
    put(writer, ' ');
    write_expression(writer, depth - 1);
    put(writer, ')');
}

int main(void) {
    Writer writer = {malloc(65536), 0, 1};
    write_expression(&writer, 9);
    put(&writer, 0);
    Arena arena = {malloc(4096 * sizeof(Node)), 0};
    u32 checksum = 0;
    for (i32 round = 0; round < 25000; round++) {
        arena.count = 0;
        Scanner scanner = {writer.text, 0, {0, 0}};
        advance(&scanner);
        checksum = 31 * checksum + evaluate(expression(&scanner, &arena));
    }
    printf("%u %ld\n", checksum, arena.count);
}

#include <sqlite3.h>
#include <stdio.h>

static const char script[] =
    "CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INTEGER, item TEXT, price REAL);"
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 150000)"
    "  INSERT INTO orders SELECT i, i * 7919 % 5003, printf('item %x', i * 31 % 9973), i % 997 / 4.0 FROM n;"
    "CREATE INDEX by_customer ON orders(customer, item);"
    "SELECT item, count(*), sum(price) FROM orders GROUP BY item ORDER BY 3 DESC, 1 LIMIT 3;"
    "SELECT count(*) FROM orders a JOIN orders b USING (customer) WHERE a.id % 4 = 0 AND a.item < b.item;"
    "UPDATE orders SET customer = customer + 1 WHERE item LIKE '%a%';"
    "DELETE FROM orders WHERE price > 200;"
    "SELECT count(DISTINCT customer), max(item) FROM orders;";

static int print(void *context, int count, char **values, char **names) {
    for (int index = 0; index < count; index++)
        printf("%s = %s\n", names[index], values[index]);
    return 0;
}

int main(void) {
    sqlite3 *database;
    return sqlite3_open(":memory:", &database) || sqlite3_exec(database, script, print, 0, 0);
}

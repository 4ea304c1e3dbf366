(gdb) break stop
(gdb) run
(gdb) up

# The pretty printers of libstdc++ need namespaces, base classes and the parameters of templates.
(gdb) print numbers
std::vector of length 3, capacity 3 = {1, 2, 3}
(gdb) print text
"hello"
(gdb) print names
std::map with 1 element = {[1] = "one"}
(gdb) print pair
= 7, [
= 120 'x'}
(gdb) print owned
std::unique_ptr<int> = {get() = 0x
(gdb) python fixed = gdb.parse_and_eval("fixed").type
(gdb) python print([str(fixed.template_argument(i)) for i in range(3)])
['short', '2', 'true']

# Namespaces
(gdb) print app::count + app::v2::count
= 18
(gdb) print app::hidden
= 11
(gdb) print found + brief::found + picked
= 37

# Globals and static members
(gdb) print app::limit * app::ratio
= -20
(gdb) print app::per_thread + app::zeroed
= 155
(gdb) print app::Both::made + app::Both::sides
= 5
(gdb) print app::Both::share
= 0.25

# Member functions
(gdb) print numbers.size()
= 3
(gdb) print both.add(2)
= 7
(gdb) print base->id()
= 4
(gdb) print app::largest<int>(3, 4)
= 4
(gdb) ptype app::Base
virtual int id(void) const;
(gdb) ptype app::Both
class app::Both : public app::Left, protected app::Right {
static int made;
app::Both::Inner inner;
private:
secret;
static int next(int);

# Virtual base classes and tables
(gdb) print both.base + both.left + both.right
= 6
(gdb) info vtbl both
<app::Both::id() const>
(gdb) set print object on
(gdb) print *base
(app::Both) {<app::Left> = {<app::Base> = {
secret = 6

# Other types
(gdb) print color
app::Color::Green
(gdb) ptype color
enum class app::Color : unsigned char {app::Color::Red, app::Color::Green = 200}
(gdb) print huge
app::Top
(gdb) print/x app::Wide::Far
0x10000000000000000000000000
(gdb) print bits
{low = 5, middle = -3, high = 549755813888}
(gdb) print packed.across
123456
(gdb) print alignof(app::Aligned)
= 64
(gdb) print lanes + lanes
{2, 4, 6, 8}
(gdb) print grid
{{1, 2, 3}, {4, 5, 6}}
(gdb) print field
&app::Left::left
(gdb) print method
<app::Both::add(int)>
(gdb) print lambda
{color = app::Color::Green}

# A class that is passed by reference
(gdb) print app::make(5)
{value = 5}
(gdb) break app::make
(gdb) continue
app::make (value=41)
(gdb) finish
{value = 41}

# What a function declares
(gdb) break app::tick
(gdb) continue
(gdb) print ticks
= 30
(gdb) ptype Local
int get(void);

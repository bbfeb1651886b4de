// A constructor that is inlined into another, for builds whose DWARF has no linkage names.
#include "target.h"

namespace shop
{
static volatile long sink;

struct Table {
    __attribute__((always_inline)) explicit Table(int size)
    {
        for (announce_ready(); size > 0;)
            sink = pause();
    }
};

struct Index : Table {
    __attribute__((noinline)) explicit Index(int size) : Table(size)
    {
        sink = 0;
    }
};
} // namespace shop

int main(int argc, char **)
{
    shop::Index index(argc);
}

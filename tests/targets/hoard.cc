// hoard MODE [MEGABYTES]: heaps whose contents are known. Each line that it gets, it answers with
// mallinfo2's bytes in use and free, and then leaks some more.
#include <malloc.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include "target.h"

namespace shop
{
struct Node {
    virtual ~Node() = default;
    Node *next = nullptr;
};

template <int size> struct Order : Node {
    char text[size];
};
} // namespace shop

using shop::Node;
using shop::Order;

static const int MEBIBYTE = 1024 * 1024;
static void *volatile sink;
static pthread_barrier_t filled;

static void allocate_and_free(size_t size)
{
    void *volatile chunk = malloc(size);
    free(chunk);
}

// Every other one is freed, to the thread's cache first and then to the bins.
template <typename Type> static void keep(int count)
{
    auto *all = new Type *volatile[2L * count];
    for (int i = 0; i < 2 * count; i++)
        all[i] = new Type;
    for (int i = 0; i < 2 * count; i += 2)
        ::operator delete(all[i]); // no destructor, so that a stale vtable may stay
    delete[] all;
}

static void *keep_in_arena(void *count)
{
    keep<Order<3000>>((int)(long)count);
    keep<Order<40>>(100);
    pthread_barrier_wait(&filled);
    pause();
    return nullptr;
}

// The first arena outgrows its 64 MB, and other mappings adjoin the mmapped chunks.
static void fill()
{
    allocate_and_free(150000); // a tcache with large bins keeps even a mapped chunk
    pthread_barrier_init(&filled, nullptr, 3);
    start_thread(nullptr, keep_in_arena, 12000);
    start_thread(nullptr, keep_in_arena, 10);
    for (int i = 0; i < 3; i++) {
        sink = new Order<40 * MEBIBYTE>;
        sink = mmap(nullptr, MEBIBYTE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    for (int i = 0; i < 777; i++)
        sink = calloc(1, 888);
    keep<Node>(12345);
    for (int i = 0; i < 5; i++)
        allocate_and_free(600 + 16 * i);
    keep<Order<9000>>(6); // for the large bins of a tcache, where it has them
    pthread_barrier_wait(&filled);
}

static void fill_with_small_objects(long megabytes)
{
    for (long i = megabytes * 1000000 / 256; i > 0; i--) {
        sink = new Node;
        sink = new Order<40>;
        sink = calloc(1, 40 + i % 15 * 16);
    }
}

static void *churn(void *seed)
{
    auto state = (unsigned)(long)seed;
    static thread_local void *slots[512];
    for (;;) {
        unsigned draw = rand_r(&state);
        free(slots[draw % 512]);
        slots[draw % 512] = calloc(1, draw % 1000 == 0 ? 200000 : draw / 512 % 2000);
    }
}

static void *tick(void *)
{
    struct epoll_event event;
    for (int poller = epoll_create1(0);; allocate_and_free(5000))
        require(epoll_wait(poller, &event, 1, 1) == 0, "epoll_wait");
}

static void corrupt_heap(bool is_list)
{
    auto *volatile first = (char *)malloc(56), *volatile second = (char *)malloc(56);
    if (is_list) {
        free(first);
        *(volatile uintptr_t *)first = (uintptr_t)first ^ (uintptr_t)first >> 12;
    } else {
        ((volatile uintptr_t *)second)[-1] = 0x4141414141414141;
    }
}

static void answer()
{
#if __GLIBC_PREREQ(2, 33)
    struct mallinfo2 info = mallinfo2();
#else
    struct mallinfo info = mallinfo();
#endif
    printf("%zu %zu\n", (size_t)info.uordblks + (size_t)info.hblkhd, (size_t)info.fordblks);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    static char buffer[BUFSIZ];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    if (mode_is(argc, argv, "known"))
        fill();
    else if (argc > 2)
        fill_with_small_objects(number_argument(argc, argv, 2, 0));
    else
        keep<Node>(12345);
    if (mode_is(argc, argv, "overrun") || mode_is(argc, argv, "loop"))
        corrupt_heap(mode_is(argc, argv, "loop"));
    for (long i = 0; mode_is(argc, argv, "threads") && i < 4; i++)
        start_thread(nullptr, i ? churn : tick, i);
    announce_ready();
    if (mode_is(argc, argv, "busy"))
        churn(nullptr);
    for (char byte; read(STDIN_FILENO, &byte, 1) == 1; answer())
        for (int i = 0; byte == '+' && i < 500; i++)
            sink = new Order<100>;
}

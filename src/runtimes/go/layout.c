#include "runtimes/go/layout.h"

#include "runtimes/go/go.h"

#define WORD sizeof(uint64_t)
#define FIRST_WAIT_REASON "GC assist marking"

/* Offsets in the type descriptors of internal/abi, and limits. */
enum {
    TYPE_KIND = 23,
    KIND_MASK = 31,
    KIND_INTERFACE = 20,
    KIND_POINTER = 22,
    KIND_STRUCT = 25,
    POINTER_ELEMENT = 48,
    TYPE_PACKAGE = 48,
    STRUCT_FIELDS = 56,
    MAX_FIELDS = 256,
    MAX_NAME_LENGTH = 63,
    MAX_SEARCHED_CODE = 8192,
    MAX_PROCESSORS = 65536,
};

typedef struct {
    const char *name;
    unsigned *offset;
    uint64_t *type; /* if not NULL, gets the field's type, or the type that it points to */
} WantedField;

static unsigned kind_of(const Go *go, uint64_t type)
{
    uint8_t kind;
    return go_read(go, type + TYPE_KIND, &kind, sizeof kind) ? kind & KIND_MASK : 0;
}

/* A name is a byte of flags, its length, and its text. */
static void read_name(const Go *go, uint64_t address, char name[MAX_NAME_LENGTH + 1])
{
    uint8_t length = 0;
    if (!go_read(go, address + 1, &length, sizeof length) || length > MAX_NAME_LENGTH ||
        !go_read(go, address + 2, name, length))
        length = 0;
    name[length] = '\0';
}

bool go_type_is_from(const Go *go, uint64_t type, const char *package)
{
    unsigned kind = kind_of(go, type);
    char name[MAX_NAME_LENGTH + 1] = "";
    if (kind == KIND_STRUCT || kind == KIND_INTERFACE)
        read_name(go, go_read_word(go, type + TYPE_PACKAGE), name);
    return g_str_equal(name, package);
}

/* Returns the size that holds all the `wanted`, which end with a NULL name; 0 if one is missing. */
static unsigned read_fields(const Go *go, uint64_t type, const WantedField *wanted)
{
    struct {
        uint64_t name, type, offset;
    } fields[MAX_FIELDS];
    uint64_t count =
        kind_of(go, type) == KIND_STRUCT ? go_read_word(go, type + STRUCT_FIELDS + WORD) : 0;
    if (count == 0 || count > MAX_FIELDS ||
        !go_read(go, go_read_word(go, type + STRUCT_FIELDS), fields, count * sizeof *fields))
        return 0;
    char names[MAX_FIELDS][MAX_NAME_LENGTH + 1];
    for (unsigned i = 0; i < count; i++)
        read_name(go, fields[i].name, names[i]);
    unsigned size = 0;
    for (; wanted->name; wanted++) {
        unsigned i = 0;
        while (i < count && !g_str_equal(names[i], wanted->name))
            i++;
        if (i == count || fields[i].offset > GO_MAX_STRUCT_SIZE - WORD)
            return 0;
        *wanted->offset = (unsigned)fields[i].offset;
        size = MAX(size, *wanted->offset + (unsigned)WORD);
        if (wanted->type)
            *wanted->type = kind_of(go, fields[i].type) == KIND_POINTER
                                ? go_read_word(go, fields[i].type + POINTER_ELEMENT)
                                : fields[i].type;
    }
    return size;
}

static bool read_types(const Go *go, uint64_t g_type, GoLayout *layout)
{
    uint64_t m = 0, gobuf = 0, sudog = 0;
    // clang-format off
    const WantedField g_fields[] = {
        {"stack", &layout->g.stack, NULL}, {"m", &layout->g.m, &m},
        {"sched", &layout->g.sched, &gobuf}, {"atomicstatus", &layout->g.status, NULL},
        {"goid", &layout->g.id, NULL}, {"waitreason", &layout->g.reason, NULL},
        {"trackingSeq", &layout->g.run_count, NULL}, {"gopc", &layout->g.created_at, NULL},
        {"startpc", &layout->g.start, NULL}, {"waiting", &layout->g.waiting, &sudog}, {0},
    }, gobuf_fields[] = {
        {"sp", &layout->gobuf.sp, NULL}, {"pc", &layout->gobuf.pc, NULL},
        {"lr", &layout->gobuf.lr, NULL}, {0},
    }, m_fields[] = {
        {"g0", &layout->m.g0, NULL}, {"procid", &layout->m.tid, NULL},
        {"curg", &layout->m.goroutine, NULL}, {"alllink", &layout->m.next, NULL},
        {"ncgocall", &layout->m.cgo_calls, NULL}, {"ncgo", &layout->m.cgo_depth, NULL},
        {"vdsoSP", &layout->m.vdso_sp, NULL}, {"vdsoPC", &layout->m.vdso_pc, NULL}, {0},
    }, sudog_fields[] = {
        {"g", &layout->sudog.g, NULL}, {"elem", &layout->sudog.element, NULL},
        {"c", &layout->sudog.channel, NULL}, {0},
    };
    // clang-format on
    layout->g.size = read_fields(go, g_type, g_fields);
    layout->gobuf.size = read_fields(go, gobuf, gobuf_fields);
    layout->m.size = read_fields(go, m, m_fields);
    layout->sudog.size = read_fields(go, sudog, sudog_fields);
    return layout->g.size && layout->gobuf.size && layout->m.size && layout->sudog.size;
}

static bool is_g(const Go *go, uint64_t address, const GoLayout *layout)
{
    uint64_t low = go_read_word(go, address + layout->g.stack),
             high = go_read_word(go, address + layout->g.stack + WORD);
    return go_read_word(go, address + layout->g.id) > 0 && low <= high &&
           go_table_find(go->table, go_read_word(go, address + layout->g.start));
}

static bool is_all_gs(const Go *go, uint64_t address, GoLayout *layout)
{
    uint64_t length = go_read_word(go, address + WORD);
    return length > 0 && length <= go_read_word(go, address + 2 * WORD) &&
           is_g(go, go_read_word(go, go_read_word(go, address)), layout);
}

static bool is_all_ms(const Go *go, uint64_t address, GoLayout *layout)
{
    uint64_t m = go_read_word(go, address), g0 = go_read_word(go, m + layout->m.g0);
    return m && g0 && go_read_word(go, g0 + layout->g.m) == m;
}

/* Each p begins with its index. */
static bool is_all_ps(const Go *go, uint64_t address, GoLayout *layout G_GNUC_UNUSED)
{
    uint64_t array = go_read_word(go, address), count = go_read_word(go, address + WORD);
    uint32_t id;
    return count > 0 && count <= MAX_PROCESSORS &&
           go_read(go, go_read_word(go, array + (count - 1) * WORD), &id, sizeof id) &&
           id == count - 1;
}

/* Returns NULL unless a short string of printable ASCII is at `address`. */
static const char *read_reason(const Go *go, uint64_t address)
{
    char text[MAX_NAME_LENGTH + 1] = "";
    uint64_t length = go_read_word(go, address + WORD);
    if (length == 0 || length > MAX_NAME_LENGTH ||
        !go_read(go, go_read_word(go, address), text, length))
        return NULL;
    for (unsigned i = 0; i < length; i++)
        if (!g_ascii_isprint(text[i]))
            return NULL;
    return profile_string(go->host->profile, text);
}

static bool read_reasons(const Go *go, uint64_t address, GoLayout *layout)
{
    if (g_strcmp0(read_reason(go, address + 2 * WORD), FIRST_WAIT_REASON) != 0)
        return false;
    for (unsigned i = 1; i < GO_MAX_WAIT_REASONS; i++)
        layout->reasons[i] = read_reason(go, address + 2 * WORD * i);
    return true;
}

/* The first address that the function refers to and that passes `test`; 0 if there is none. */
static uint64_t find_global(const Go *go, const char *function,
                            bool (*test)(const Go *, uint64_t, GoLayout *), GoLayout *layout)
{
    Bytes code =
        bytes_slice(go_code(go, go_table_look_up(go->table, function)), 0, MAX_SEARCHED_CODE);
    for (; code.size > 0; code = bytes_after(code, 1)) {
        uint64_t address = go->host->process->arch->data_address(code);
        if (address && address % WORD == 0 && test(go, address, layout))
            return address;
    }
    return 0;
}

bool go_layout_find(Go *go, GoLayout *layout)
{
    if (!find_global(go, "runtime.malg", read_types, layout))
        return false;
    layout->all_gs = find_global(go, "runtime.allgadd", is_all_gs, layout);
    layout->all_ms = find_global(go, "runtime.mcommoninit", is_all_ms, layout);
    layout->all_ps = find_global(go, "runtime.preemptall", is_all_ps, layout);
    return layout->all_gs && layout->all_ms && layout->all_ps &&
           (find_global(go, "runtime.waitReason.String", read_reasons, layout) ||
            find_global(go, "runtime.goroutineheader", read_reasons, layout));
}

#include "runtimes/v8/sites.h"

#include "runtimes/v8/functions.h"
#include "runtimes/v8/objects.h"

/* Indexes in DeoptimizationData, from that of its function. */
enum {
    LITERALS = -4,
    INLINING_POSITIONS = 1,
    FIRST_EXIT = 2,
    EAGER_EXITS = 3,
    FIRST_ENTRY = 5,
    /* In each entry. */
    ENTRY_TRANSLATION = 1,
    ENTRY_PC = 2,
    ENTRY_SIZE = 3,
};

enum {
    WRAPPED_FUNCTION = 8,
    EXIT_SIZE = 4, /* of the call that each exit is */
    INLINING_SIZE = 16,
    MAX_SAFEPOINTS_SIZE = 1 << 18,
    PROLOGUE_REACH = 96,
};

static uint64_t datum(const V8 *v8, const JsCode *code, int64_t index)
{
    return v8_element(v8, code->data, v8->layout.code.shared_index + index);
}

uint64_t v8_shared_of_code(const V8 *v8, const JsCode *code)
{
    uint64_t shared = datum(v8, code, 0);
    return v8_type_of(v8, shared) == v8->layout.type.shared_function
               ? shared
               : v8_field(v8, shared, WRAPPED_FUNCTION);
}

static GBytes *table_of(const V8 *v8, const JsCode *code)
{
    return v8_byte_array(v8, v8_field(v8, code->object, v8->layout.code.positions), V8_ARRAY_DATA);
}

/* Adds a function inside those of `site`. `offset` is in its bytecode, or else in its script. */
static bool enter(V8 *v8, JsSite *site, uint64_t shared, int64_t offset, bool is_bytecode)
{
    JsFunction *function = v8_function(v8, shared);
    if (!function || !function->code)
        return false;
    site->code = site->code ? inlined_code(v8->host, function->code, site->code, site->line)
                            : function->code;
    site->line =
        is_bytecode ? v8_bytecode_line(v8, function, offset) : v8_source_line(v8, function, offset);
    return true;
}

static bool describe_baseline(V8 *v8, const JsCode *code, uint64_t shared, uint64_t end,
                              JsSite *site)
{
    const JsFunction *function = v8_function(v8, shared);
    g_autoptr(GBytes) table = table_of(v8, code),
                      bytecode = v8_byte_array(v8, function ? function->bytecode : 0,
                                               v8->layout.bytecode.header_size);
    int64_t offset;
    site->is_approximate = !v8_find_baseline_offset(&v8->layout.tables, bytes_of_copy(table),
                                                    bytes_of_copy(bytecode), end, &offset);
    site->is_before_frame = !site->is_approximate && offset == FUNCTION_ENTRY_OFFSET;
    return enter(v8, site, shared, offset, true);
}

/* An inlining has the position of its call, and then the literal of its function. */
static bool enter_position(V8 *v8, const JsCode *code, Bytes inlinings, SourcePosition position,
                           unsigned depth, JsSite *site)
{
    if (position.inlining < 0)
        return enter(v8, site, v8_shared_of_code(v8, code), position.offset, false);
    Bytes inlining = bytes_after(inlinings, (uint64_t)position.inlining * INLINING_SIZE);
    int64_t literal = bytes_int(inlining, sizeof(uint64_t), sizeof(int32_t));
    uint64_t shared = literal < 0 ? v8_shared_of_code(v8, code)
                                  : v8_element(v8, datum(v8, code, LITERALS), literal);
    return depth < MAX_TRANSLATED_FRAMES && inlining.size >= INLINING_SIZE &&
           enter_position(v8, code, inlinings, source_position_decode(bytes_u64(inlining, 0)),
                          depth + 1, site) &&
           enter(v8, site, shared, position.offset, false);
}

/* To deoptimize a caller, V8 makes it return to an exit at the end of its code. */
static uint64_t original_return(const V8 *v8, const JsCode *code, uint64_t offset)
{
    int64_t exit = ((int64_t)offset - v8_smi(datum(v8, code, FIRST_EXIT))) / EXIT_SIZE;
    if (v8_smi(datum(v8, code, FIRST_EXIT)) <= 0 || exit < v8_smi(datum(v8, code, EAGER_EXITS)) ||
        (int64_t)offset < v8_smi(datum(v8, code, FIRST_EXIT)))
        return offset;
    int32_t pc = v8_smi(datum(v8, code, FIRST_ENTRY + exit * ENTRY_SIZE + ENTRY_PC));
    return pc > 0 ? (uint64_t)pc : offset;
}

static bool describe_turbofan(V8 *v8, const JsCode *code, uint64_t offset, bool made_call,
                              JsSite *site)
{
    g_autoptr(GBytes) table = table_of(v8, code),
                      inlinings =
                          v8_byte_array(v8, datum(v8, code, INLINING_POSITIONS), V8_ARRAY_DATA);
    int64_t at = made_call ? (int64_t)original_return(v8, code, offset) - 1 : (int64_t)offset;
    return enter_position(v8, code, bytes_of_copy(inlinings),
                          v8_find_position(&v8->layout.tables, bytes_of_copy(table), at), 0, site);
}

/* The table follows the instructions, and its size is not worth finding. */
static int64_t find_maglev_call(const V8 *v8, const JsCode *code, uint64_t offset, bool *is_exact)
{
    size_t size =
        MIN(code->range.end - code->range.start, (uint64_t)MAX_SAFEPOINTS_SIZE) + PROLOGUE_REACH;
    g_autofree void *buffer = g_malloc(size);
    Bytes table = runtime_read_bytes(v8->host, code->range.end, buffer, size);
    return v8_find_maglev_call(&v8->layout.tables, table, offset, is_exact);
}

/* Maglev describes only its calls, by the frames that would replace it there. */
static bool describe_maglev(V8 *v8, const JsCode *code, uint64_t offset, bool made_call,
                            JsSite *site)
{
    bool is_exact;
    int64_t call = find_maglev_call(v8, code, offset, &is_exact);
    g_autoptr(GBytes) translations =
        v8_byte_array(v8, v8_element(v8, code->data, 0), V8_ARRAY_DATA);
    TranslatedFrame frames[MAX_TRANSLATED_FRAMES];
    unsigned count =
        call < 0 ? 0
                 : v8_translate(&v8->layout.tables, bytes_of_copy(translations),
                                (uint32_t)v8_smi(datum(
                                    v8, code, FIRST_ENTRY + call * ENTRY_SIZE + ENTRY_TRANSLATION)),
                                frames);
    site->is_approximate = !is_exact || !made_call || count == 0;
    for (unsigned i = 0; i < count; i++)
        if (!enter(v8, site, v8_element(v8, datum(v8, code, LITERALS), frames[i].literal),
                   frames[i].offset, true))
            return false;
    return count > 0 || enter(v8, site, v8_shared_of_code(v8, code), -1, false);
}

/* Code that takes over an interpreted frame has no prologue. */
static bool is_before_prologue(const V8 *v8, const JsCode *code, uint64_t pc)
{
    static const char prologue[] = "\x55\x48\x89\xe5"; /* push rbp; mov rbp, rsp */
    uint8_t start[PROLOGUE_REACH];
    if (pc - code->range.start > sizeof start ||
        !read_cache_get(v8->memory, code->range.start, start, sizeof start))
        return false;
    Bytes found =
        bytes_find((Bytes){start, sizeof start, code->range.start}, prologue, sizeof prologue - 1);
    return found.size && pc <= found.address + 1;
}

const JsSite *v8_site(V8 *v8, JsCode *code, uint64_t shared, uint64_t pc, bool made_call)
{
    uint64_t offset = pc - code->range.start;
    void *key = GSIZE_TO_POINTER(2 * offset + made_call);
    JsSite *known = g_hash_table_lookup(code->sites, key), site = {0};
    if (known)
        return known;
    site.is_before_frame = is_before_prologue(v8, code, pc);
    if (!(code->kind == JS_CODE_BASELINE
              ? describe_baseline(v8, code, shared, offset + !made_call, &site)
          : code->kind == JS_CODE_MAGLEV ? describe_maglev(v8, code, offset, made_call, &site)
                                         : describe_turbofan(v8, code, offset, made_call, &site)))
        return NULL;
    known = g_memdup2(&site, sizeof site);
    g_hash_table_insert(code->sites, key, known);
    return known;
}

#include "runtimes/jvm/compiled.h"

#include "runtimes/jvm/methods.h"

#define WORD sizeof(uint64_t)

enum {
    PC_DESC_SIZE = 16,
    PC_DESC_SCOPE = 4,
    MAX_SCOPES = 64,
    LOOK_AHEAD = 48,
    MAX_EPILOGUE_LENGTH = 4, /* instructions after the frame is gone: a poll, and the return */
    MAX_PROLOGUE_SIZE = 32,
};

/* The first PcDesc at or after the offset. They are sorted, and the last is a sentinel. */
static uint64_t find_pc_desc(const Jvm *jvm, const Blob *blob, int64_t offset)
{
    uint64_t low = 0, high = (uint32_t)(blob->pcs.end - blob->pcs.start) / PC_DESC_SIZE;
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        if ((int32_t)jvm_u32(jvm, blob->pcs.start + middle * PC_DESC_SIZE) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    uint64_t address = blob->pcs.start + low * PC_DESC_SIZE;
    return address < blob->pcs.end ? address : 0;
}

/* A scope is its caller's offset, an index in the metadata from 1, and a bytecode index from -1. */
static bool read_scope(Jvm *jvm, const Blob *blob, uint32_t offset, unsigned depth,
                       CompiledSite *site)
{
    uint64_t at = blob->scopes + offset;
    uint32_t caller = jvm_stream_next(jvm, &at), number = jvm_stream_next(jvm, &at),
             index = jvm_stream_next(jvm, &at);
    if (caller && (depth == MAX_SCOPES || !read_scope(jvm, blob, caller, depth + 1, site)))
        return false;
    const JavaMethod *method = jvm_method(jvm, jvm_word(jvm, blob->metadata + (number - 1) * WORD));
    if (!method)
        return false;
    site->code =
        caller ? inlined_code(jvm->host, method->code, site->code, site->line) : method->code;
    site->line = java_method_line(method, index - (index > 0));
    return true;
}

static bool describe(Jvm *jvm, const Blob *blob, uint64_t pc, bool made_call, CompiledSite *site)
{
    const JavaMethod *method = jvm_method(jvm, blob->method);
    if (!method)
        return false;
    site->code = method->code;
    site->is_native = site->is_described = method->is_native;
    if (method->is_native)
        return true;
    if (!made_call && pc < blob->frame_complete) {
        site->line = java_method_line(method, 0);
        return true;
    }
    /* A PcDesc is at the end of the instructions that it describes. */
    int64_t offset = (int64_t)(pc - blob->code.start) + !made_call;
    uint64_t desc = find_pc_desc(jvm, blob, offset);
    uint32_t scope = desc ? jvm_u32(jvm, desc + PC_DESC_SCOPE) : 0;
    if (!scope && desc > blob->pcs.start) { /* nothing later is described */
        desc -= PC_DESC_SIZE;
        scope = jvm_u32(jvm, desc + PC_DESC_SCOPE);
    }
    site->is_described = scope && made_call && jvm_u32(jvm, desc) == offset;
    return !scope || read_scope(jvm, blob, scope, 0, site);
}

#define STARTS_WITH(code, text) bytes_match(code, 0, text, sizeof(text) - 1)

static bool moves_sp(Bytes code)
{
    return STARTS_WITH(code, "\x48\x83\xec") || STARTS_WITH(code, "\x48\x81\xec") ||
           STARTS_WITH(code, "\x48\x83\xc4") || STARTS_WITH(code, "\x48\x81\xc4");
}

/* Whether only a safepoint poll lies between here and the return. */
static bool is_about_to_return(Bytes code)
{
    for (unsigned i = 0, size = 1; i < MAX_EPILOGUE_LENGTH && size; i++) {
        uint8_t first = bytes_u8(code, 0);
        if (first == 0xc3)
            return true;
        /* pop rbp, leave, call and jmp */
        if (moves_sp(code) || first == 0x5d || first == 0xc9 || (first >= 0xe8 && first <= 0xeb))
            return false;
        size = arch_x86_64.instruction_size(code);
        code = bytes_after(code, size);
    }
    return false;
}

/*
 * A prologue is [mov [rsp-N], eax] push rbp; [mov rbp, rsp] sub rsp, N. In a leaf it is sub rsp, N;
 * mov [rsp+N-8], rbp. It is told by the instruction at the pc, since the first one is overwritten
 * when the method is discarded.
 */
static void measure_frame(const Jvm *jvm, const Blob *blob, uint64_t pc, CompiledSite *site)
{
    uint8_t buffer[LOOK_AHEAD];
    size_t size = MIN(sizeof buffer, blob->code.end - pc);
    Bytes code = {buffer, read_cache_get(jvm->memory, pc, buffer, size) ? size : 0, pc};
    bool is_prologue = pc < blob->frame_complete || pc - blob->osr_entry < MAX_PROLOGUE_SIZE;
    if (pc <= blob->verified_entry || pc == blob->osr_entry || is_about_to_return(code) ||
        (is_prologue && (STARTS_WITH(code, "\x55") || STARTS_WITH(code, "\x89\x84\x24"))))
        site->frame_size = WORD;
    else if (STARTS_WITH(code, "\x5d") ||
             (is_prologue && (STARTS_WITH(code, "\x48\x8b\xec") || moves_sp(code))))
        site->frame_size = 2 * WORD;
    site->has_saved_fp =
        site->frame_size > WORD && !(is_prologue && (STARTS_WITH(code, "\x48\x89\x6c\x24") ||
                                                     STARTS_WITH(code, "\x48\x89\xac\x24")));
}

const CompiledSite *jvm_compiled_site(Jvm *jvm, Blob *blob, uint64_t pc, bool made_call)
{
    void *key = GSIZE_TO_POINTER(2 * pc + made_call);
    if (!blob->sites)
        blob->sites = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    CompiledSite *known = g_hash_table_lookup(blob->sites, key);
    if (known)
        return known;
    /* The linkers of method handles have no frame, and jump on. */
    CompiledSite site = {.frame_size = MAX(blob->frame_size, WORD),
                         .has_saved_fp = blob->frame_size > WORD};
    if (!describe(jvm, blob, pc, made_call, &site))
        return NULL;
    if (!made_call && blob->frame_size > WORD)
        measure_frame(jvm, blob, pc, &site);
    known = g_memdup2(&site, sizeof site);
    g_hash_table_insert(blob->sites, key, known);
    return known;
}

#include "analysis/kernel_frames.h"

#define MIN_COMMON_SHARE 0.6

#define ENTRY_CODE                                                                                 \
    "^(entry_|asm_|do_syscall_|do_(fast|int80)_|__do_fast_syscall|(x64|ia32)_sys_call|el0|do_el0|" \
    "invoke_syscall|ret_from_)"
#define SCHEDULER "^(_*schedule|io_schedule|preempt_schedule|_*switch_to|finish_task_switch)"
#define MEANS                                                                                      \
    "wait_(on|for|bit|woken|writeback|event|range)|_wait$|_wait_|completion|sleep$|(^|_)(un|try)?" \
    "lock($|_)|^_*(down|up)($|_)|rwsem|irq|sysvec|rcu|copy_(to|from|page|user)|^_*(mem|str)|^rep_" \
    "|clear_(user|page)|^_*(blk|bio_|submit_b|jbd2_|folio_|filemap_fdata|file_write_and|sync_"     \
    "dirty|native_|x86_|arch_|kvm_|pv_|raw_)|exit_to_user|_sys_"

typedef enum {
    IS_ENTRY_CODE,
    IS_SCHEDULER,
    IS_MEANS,
} Sort;

static bool is_of_sort(const Frame *frame, Sort sort)
{
    static const char *const patterns[] = {ENTRY_CODE, SCHEDULER, MEANS};
    static GRegex *regexes[G_N_ELEMENTS(patterns)];
    if (g_once_init_enter(&regexes[sort]))
        g_once_init_leave(&regexes[sort], g_regex_new(patterns[sort], G_REGEX_OPTIMIZE, 0, NULL));
    return g_regex_match(regexes[sort], frame->function->name, 0, NULL);
}

GPtrArray *brief_kernel_frames(const Sample *sample)
{
    g_autoptr(GPtrArray) all = stack_frames(sample_kernel_stack(sample));
    GPtrArray *frames = g_ptr_array_new();
    for (unsigned i = 0; i < all->len; i++)
        if (!is_of_sort(all->pdata[i], IS_ENTRY_CODE) && !is_of_sort(all->pdata[i], IS_SCHEDULER))
            g_ptr_array_add(frames, all->pdata[i]);
    return frames;
}

bool sample_is_in_kernel(const Sample *sample)
{
    return sample->syscall || sample_is_in_page_fault(sample);
}

/* Returns a new array of the functions (const Function) that could be named, innermost first. */
static GPtrArray *list_candidates(const Sample *sample)
{
    g_autoptr(GPtrArray) frames = brief_kernel_frames(sample);
    GPtrArray *functions = g_ptr_array_new();
    for (unsigned i = 0; i < frames->len; i++) {
        const Frame *frame = frames->pdata[i];
        if (frame->function->has_symbol && !is_of_sort(frame, IS_MEANS) &&
            !g_ptr_array_find(functions, frame->function, NULL))
            g_ptr_array_add(functions, (void *)frame->function);
    }
    return functions;
}

const char *sample_kernel_function(const Sample *sample)
{
    g_autoptr(GPtrArray) functions = list_candidates(sample);
    return functions->len ? ((const Function *)functions->pdata[0])->name : NULL;
}

typedef struct {
    const Function *function;
    Amount amount;
    unsigned depth; /* the furthest that it comes from the kernel's entry */
} Candidate;

static bool is_better(const Candidate *a, const Candidate *b)
{
    return !b || a->depth > b->depth ||
           (a->depth == b->depth && strcmp(a->function->name, b->function->name) < 0);
}

const char *span_set_kernel_function(const SpanSet *spans)
{
    g_autoptr(GArray) tallies = span_set_tally(spans);
    g_autoptr(GHashTable) candidates = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Amount whole = {0};
    for (unsigned t = 0; t < tallies->len; t++) {
        const Tally *tally = &g_array_index(tallies, Tally, t);
        g_autoptr(GPtrArray) functions = list_candidates(tally->sample);
        if (sample_kernel_stack(tally->sample))
            amount_add(&whole, tally->amount);
        for (unsigned i = 0; i < functions->len; i++) {
            void *function = functions->pdata[i];
            if (!g_hash_table_contains(candidates, function))
                g_hash_table_insert(
                    candidates, function,
                    g_memdup2(&(Candidate){.function = function}, sizeof(Candidate)));
            Candidate *candidate = g_hash_table_lookup(candidates, function);
            amount_add(&candidate->amount, tally->amount);
            candidate->depth = MAX(candidate->depth, functions->len - i);
        }
    }
    const Candidate *best = NULL;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, candidates);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const Candidate *candidate = value;
        if (amount_share(candidate->amount, whole) >= MIN_COMMON_SHARE &&
            is_better(candidate, best))
            best = candidate;
    }
    return best ? best->function->name : NULL;
}

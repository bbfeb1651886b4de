#include "profile/folded_reader.h"

#include <math.h>
#include <string.h>

#include "profile/folded_counts.h"
#include "profile/folded_frames.h"
#include "profile/folded_owners.h"

#define MAX_TOTAL 1e18

/* One distinct text of a frame. */
typedef struct {
    char *text;
    const Location *location; /* NULL until it is needed */
} Token;

typedef struct {
    FoldedOwner owner;
    size_t first, end; /* in the reader's `frames` */
    int64_t count;
    bool is_incomplete;
} Line;

/* The lines are kept until the end, since only all of them show what a first frame is. */
struct FoldedReader {
    Profile *profile;
    GHashTable *tokens;  /* Token, by its text */
    GHashTable *threads; /* Thread, by key_of_thread */
    GPtrArray *frames;   /* Token: those of each line in turn, outermost first */
    GArray *lines;       /* Line */
    FoldedRoots roots;
    FoldedCounts earlier;
    double total;
    unsigned line_count, lines_with_two_counts, bare_counts;
};

static char *key_of_thread(pid_t pid, pid_t tid, const char *name)
{
    return g_strdup_printf("%d %d %s", pid, tid, name);
}

FoldedReader *folded_reader_new(Profile *profile)
{
    FoldedCounts earlier = folded_counts_restore(profile);
    profile->origin = ORIGIN_FOLDED;
    FoldedReader *reader = g_new(FoldedReader, 1);
    *reader = (FoldedReader){
        .profile = profile,
        .earlier = earlier,
        .tokens = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .threads = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .frames = g_ptr_array_new(),
        .lines = g_array_new(false, false, sizeof(Line)),
        .total = (double)profile_weight(profile),
    };
    for (unsigned i = 0; i < profile->threads->len; i++) {
        Thread *thread = profile->threads->pdata[i];
        const char *name = g_array_index(thread->spans, Span, 0).sample->thread_name;
        g_hash_table_insert(reader->threads, key_of_thread(thread->pid, thread->tid, name), thread);
    }
    return reader;
}

void folded_reader_free(FoldedReader *reader)
{
    g_hash_table_unref(reader->tokens);
    g_hash_table_unref(reader->threads);
    g_ptr_array_unref(reader->frames);
    g_array_unref(reader->lines);
    g_free(reader);
}

static Token *token_for(FoldedReader *reader, const char *text)
{
    Token *token = g_hash_table_lookup(reader->tokens, text);
    if (!token) {
        token = g_new(Token, 1);
        *token = (Token){g_strdup(text), NULL};
        g_hash_table_insert(reader->tokens, token->text, token);
    }
    return token;
}

static Token *token_at(const FoldedReader *reader, size_t index)
{
    return reader->frames->pdata[index];
}

/* Returns where the number that ends `text` starts; NULL if `text` does not end in one. */
static char *find_count(char *text)
{
    char *start = text + strlen(text);
    while (start > text && !g_ascii_isspace(start[-1]))
        start--;
    const char *end = start + strspn(start, "0123456789");
    if (end > start && *end == '.')
        end += 1 + strspn(end + 1, "0123456789");
    return end > start && !*end ? start : NULL;
}

/* False if the stack has too many frames. */
static bool read_stack(FoldedReader *reader, char *text, Line *line)
{
    char *names = folded_owner_read_labels(reader->profile, text, &line->owner);
    bool has_label = names != text;
    line->first = reader->frames->len;
    for (char *name; (name = strsep(&names, ";"));) {
        /* bpftrace has a comma between the parts of a key, such as two stacks. */
        name = g_strstrip(name + (name[0] == ',' && (!name[1] || name[1] == ' ')));
        if (name == text && g_str_equal(name, FOLDED_INCOMPLETE))
            line->is_incomplete = true;
        else if (reader->frames->len - line->first == MAX_STACK_DEPTH)
            return false;
        else if (name[0])
            g_ptr_array_add(reader->frames, token_for(reader, name));
    }
    line->end = reader->frames->len;
    reader->roots.has_function |= has_label || line->is_incomplete;
    if (line->end > line->first)
        folded_roots_add(&reader->roots, token_at(reader, line->first)->text,
                         line->end > line->first + 1 ? token_at(reader, line->first + 1)->text
                                                     : NULL);
    return true;
}

char *folded_reader_line(FoldedReader *reader, char *line, unsigned number)
{
    if (!g_strstrip(line)[0] || line[0] == '#')
        return NULL;
    char *digits = find_count(line);
    if (!digits)
        return g_strdup_printf(
            "is neither a recording nor folded stacks: line %u does not end with a plain count\n"
            "Each line must be like: main;work 12",
            number);
    double count = g_ascii_strtod(digits, NULL);
    if (count != floor(count))
        return g_strdup_printf(
            "has the count %.20s at line %u, which is not a whole number\nScale the counts up.",
            digits, number);
    *digits = '\0';
    reader->line_count++;
    reader->bare_counts += digits == line;
    const char *other_count = find_count(g_strchomp(line));
    reader->lines_with_two_counts += other_count && other_count > line;
    reader->total += count;
    Line parsed = {0};
    if (reader->total > MAX_TOTAL || !read_stack(reader, line, &parsed))
        return g_strdup_printf("passes a limit at line %u\nCounts may add up to 10^18, and a stack "
                               "may have %d frames.",
                               number, MAX_STACK_DEPTH);
    parsed.count = (int64_t)count;
    if (count > 0)
        g_array_append_val(reader->lines, parsed);
    return NULL;
}

static const Stack *stack_of(FoldedReader *reader, size_t first, size_t end)
{
    const Stack *stack = NULL;
    for (size_t i = first; i < end; i++) {
        Token *token = token_at(reader, i);
        if (!token->location)
            token->location = folded_frame_add(reader->profile, token->text, true);
        stack = profile_stack(reader->profile, token->location, stack);
    }
    return stack;
}

/* async-profiler has the kernel's mark on the class of a large allocation too. */
static bool ends_in_class(const Stack *stack, const char *last)
{
    const Frame *caller = &g_array_index(stack->location->frames, Frame, 0);
    return caller->runtime == RUNTIME_JVM || strstr(last, "[]") ||
           (strchr(caller->function->name, '.') && strchr(last, '.'));
}

/* A stack that is all in the kernel is left whole, since it has nothing else to blame. */
static void set_stacks(FoldedReader *reader, const Line *line, Sample *sample)
{
    size_t kernel = line->end;
    while (kernel > line->first &&
           g_str_has_suffix(token_at(reader, kernel - 1)->text, FOLDED_KERNEL_MARK))
        kernel--;
    kernel = kernel > line->first ? kernel : line->end;
    sample->stack = stack_of(reader, line->first, kernel);
    sample->stack_end = sample->stack && !line->is_incomplete ? STACK_COMPLETE : STACK_NOT_GIVEN;
    if (!sample->stack || kernel == line->end)
        return;
    const char *text = token_at(reader, kernel)->text;
    if (kernel + 1 == line->end && ends_in_class(sample->stack, text)) {
        sample->stack = profile_stack(
            reader->profile, folded_frame_add(reader->profile, text, false), sample->stack);
    } else {
        sample->kernel_stack = stack_of(reader, kernel, line->end);
        sample->syscall = UNKNOWN_SYSCALL_NAME;
    }
}

static Thread *thread_for(FoldedReader *reader, FoldedOwner owner, const char *name)
{
    char *key = key_of_thread(owner.pid, owner.tid, name);
    Thread *thread = g_hash_table_lookup(reader->threads, key);
    thread = thread ? thread : profile_add_thread(reader->profile, owner.pid, owner.tid);
    g_hash_table_insert(reader->threads, key, thread);
    return thread;
}

static void add_line(FoldedReader *reader, Line line)
{
    Profile *profile = reader->profile;
    if (folded_roots_are_names(reader->roots) && line.first < line.end)
        line.owner = folded_owner_named(profile, token_at(reader, line.first++)->text);
    const char *unnamed = line.owner.tid ? "thread" : "all";
    Sample sample = {.thread_name = line.owner.name ? line.owner.name : unnamed,
                     .program = line.owner.program ? line.owner.program : "folded"};
    set_stacks(reader, &line, &sample);
    /* In a profile of the whole machine, this is a CPU with nothing to do. */
    if (g_str_equal(sample.thread_name, "swapper") ||
        g_str_has_prefix(sample.thread_name, "swapper/")) {
        sample.state = THREAD_SLEEPING;
        sample.wait = profile_wait(profile, (Wait){.kind = WAIT_EVENT});
    }
    profile_add_snapshot(profile, (Snapshot){.weight = line.count, .count = line.count});
    profile_add_sample(profile, thread_for(reader, line.owner, sample.thread_name),
                       profile_sample(profile, sample));
}

char *folded_reader_finish(FoldedReader *reader)
{
    if (reader->line_count > 1 && reader->lines_with_two_counts == reader->line_count)
        return g_strdup(
            "has two numbers at the end of every line, as a difference of two profiles has\n"
            "Give the two profiles to `stackshot diff`.");
    if (reader->line_count > 0 && reader->bare_counts == reader->line_count)
        return g_strdup("has counts but no stacks\nEach line must be like: main;work 12");
    for (unsigned i = 0; i < reader->lines->len; i++)
        add_line(reader, g_array_index(reader->lines, Line, i));
    folded_counts_interpret(reader->profile, reader->earlier);
    if (folded_roots_are_names(reader->roots))
        profile_add_note(reader->profile, "The first frame of each line is taken for the name of "
                                          "a process or thread. `--by thread` lists them.");
    return NULL;
}

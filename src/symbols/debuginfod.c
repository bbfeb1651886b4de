/* The client library brings in curl and a TLS library, so it is loaded only when it is wanted. */
#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "profile/terms.h"
#include "target/clock.h"

/* One for the module, and one for the part of it that dwz moved out. */
enum {
    MOST_FILES_PER_MODULE = 2,
};

typedef struct Client Client;

typedef struct {
    Client *(*begin)(void);
    void (*end)(Client *client);
    int (*find)(Client *client, const char *build_id, int id_size, char **path);
    void (*set_progress)(Client *client, int (*function)(Client *client, long bytes, long total));
} Library;

typedef struct {
    const FetchOptions *options;
    int64_t deadline;
    const char *module;
    int failure; /* an errno; ETIMEDOUT and ECANCELED end all fetching */
} Fetch;

/* The library's callback has no argument for this. */
static Fetch *current;

static bool load_library(Library *library)
{
    void *handle = dlopen("libdebuginfod.so.1", RTLD_NOW);
    if (!handle)
        return false;
    *library = (Library){dlsym(handle, "debuginfod_begin"), dlsym(handle, "debuginfod_end"),
                         dlsym(handle, "debuginfod_find_debuginfo"),
                         dlsym(handle, "debuginfod_set_progressfn")};
    return library->begin && library->end && library->find && library->set_progress;
}

static bool must_stop(Fetch *fetch)
{
    if (poll(&(struct pollfd){.fd = fetch->options->stop_fd, .events = POLLIN}, 1, 0) > 0)
        fetch->failure = ECANCELED;
    else if (clock_now() > fetch->deadline)
        fetch->failure = ETIMEDOUT;
    return fetch->failure == ECANCELED || fetch->failure == ETIMEDOUT;
}

static int on_progress(Client *client G_GNUC_UNUSED, long bytes, long total)
{
    if (current->options->on_progress)
        current->options->on_progress(current->module, total > 0 ? bytes : 0, MAX(total, 0));
    return must_stop(current);
}

static void complete_module(const Library *library, Client *client, Fetch *fetch, Module *module)
{
    fetch->module = module_path(module);
    for (unsigned i = 0; i < MOST_FILES_PER_MODULE; i++) {
        g_autofree char *id = module_wanted_debug_id(module);
        if (!id || must_stop(fetch))
            return;
        int fd = library->find(client, id, 0, NULL); /* a size of 0 means hexadecimal */
        if (fd < 0 && !must_stop(fetch) && fd != -ENOENT)
            fetch->failure = -fd;
        g_autoptr(ElfFile) file = elf_file_from_fd(fd);
        if (!file || g_strcmp0(file->build_id, id) != 0)
            return;
        module_take_debug_file(module, g_steal_pointer(&file));
    }
}

static bool lacks_any(const GPtrArray *modules)
{
    for (unsigned i = 0; i < modules->len; i++) {
        g_autofree char *id = module_wanted_debug_id(modules->pdata[i]);
        if (id)
            return true;
    }
    return false;
}

static char *explain(const Fetch *fetch)
{
    if (fetch->failure == ECANCELED)
        return g_strdup("Fetching from debuginfod was interrupted, so some frames may lack lines.");
    if (fetch->failure == ETIMEDOUT)
        return g_strdup_printf(
            "debuginfod did not finish in %g s, so some frames may lack lines. Raise "
            "--fetch-timeout, or unset DEBUGINFOD_URLS.",
            (double)fetch->options->timeout_ns / NS_PER_SECOND);
    return fetch->failure
               ? g_strdup_printf("debuginfod failed (%s). Check DEBUGINFOD_URLS, or unset it.",
                                 g_strerror(fetch->failure))
               : NULL;
}

bool debuginfod_is_wanted(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    return urls && urls[strspn(urls, " ")];
}

char *debuginfod_complete(const GPtrArray *modules, const FetchOptions *options)
{
    if (!debuginfod_is_wanted() || !lacks_any(modules))
        return NULL;
    if (!getauxval(AT_BASE)) /* no loader, so the host's libraries would be a poor fit */
        return g_strdup("DEBUGINFOD_URLS is set, but a static stackshot cannot use it. Fetch the "
                        "files with debuginfod-find, and give --debug-dir.");
    Library library;
    Client *client = load_library(&library) ? library.begin() : NULL;
    if (!client)
        return g_strdup("DEBUGINFOD_URLS is set, but libdebuginfod could not be loaded. Install "
                        "libdebuginfod1, or elfutils-debuginfod-client.");
    Fetch fetch = {.options = options, .deadline = clock_now() + options->timeout_ns};
    current = &fetch;
    library.set_progress(client, on_progress);
    for (unsigned i = 0; i < modules->len; i++)
        complete_module(&library, client, &fetch, modules->pdata[i]);
    library.end(client);
    current = NULL;
    return explain(&fetch);
}

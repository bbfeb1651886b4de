/* libdebuginfod depends on curl and a TLS library, so it is loaded with dlopen only when needed. */
#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

/* The module's debug file, and the dwz supplementary file that it may refer to. */
enum {
    MAX_FILES_PER_MODULE = 2,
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

/* The fetch in progress. The library's progress callback has no user data argument. */
static Fetch *current_fetch;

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
    if (current_fetch->options->on_progress)
        current_fetch->options->on_progress(current_fetch->module, total > 0 ? bytes : 0,
                                            MAX(total, 0));
    return must_stop(current_fetch);
}

/* The library's own choice of directory. The caller frees the result. */
static char *cache_directory(void)
{
    if (getenv("DEBUGINFOD_CACHE_PATH"))
        return g_strdup(getenv("DEBUGINFOD_CACHE_PATH"));
    g_autofree char *old = g_build_filename(g_get_home_dir(), ".debuginfod_client_cache", NULL);
    return g_file_test(old, G_FILE_TEST_EXISTS)
               ? g_steal_pointer(&old)
               : g_build_filename(g_get_user_cache_dir(), "debuginfod_client", NULL);
}

/*
 * elfutils 0.192 and 0.193 cache a cancelled download as missing, by an empty file, and a second
 * try with more time would then not even ask.
 */
static void forget_miss(const char *id)
{
    g_autofree char *cache = cache_directory();
    g_autofree char *path = g_build_filename(cache, id, "debuginfo", NULL);
    struct stat info;
    if (lstat(path, &info) == 0 && S_ISREG(info.st_mode) && info.st_size == 0)
        unlink(path);
}

static void fetch_for_module(const Library *library, Client *client, Fetch *fetch, Module *module)
{
    fetch->module = module_path(module);
    for (unsigned i = 0; i < MAX_FILES_PER_MODULE; i++) {
        g_autofree char *id = module_wanted_debug_id(module);
        if (!id || must_stop(fetch))
            return;
        int fd = library->find(client, id, 0, NULL); /* a size of 0 means hexadecimal */
        if (fd < 0 && must_stop(fetch))
            forget_miss(id);
        else if (fd < 0 && fd != -ENOENT)
            fetch->failure = -fd;
        g_autoptr(ElfFile) file = elf_file_from_fd(fd);
        if (!file || g_strcmp0(file->build_id, id) != 0)
            return;
        module_take_debug_file(module, g_steal_pointer(&file));
    }
}

static bool any_lacks_debug_file(const GPtrArray *modules)
{
    for (unsigned i = 0; i < modules->len; i++) {
        g_autofree char *id = module_wanted_debug_id(modules->pdata[i]);
        if (id)
            return true;
    }
    return false;
}

static char *describe_failure(const Fetch *fetch)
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
    if (!debuginfod_is_wanted() || !any_lacks_debug_file(modules))
        return NULL;
    if (!getauxval(AT_BASE)) /* a static build, whose libc may not match the host's libraries */
        return g_strdup("DEBUGINFOD_URLS is set, but a static stackshot cannot use it. Fetch the "
                        "files with debuginfod-find, and give --debug-dir.");
    Library library;
    Client *client = load_library(&library) ? library.begin() : NULL;
    if (!client)
        return g_strdup("DEBUGINFOD_URLS is set, but libdebuginfod could not be loaded. Install "
                        "libdebuginfod1, or elfutils-debuginfod-client.");
    Fetch fetch = {.options = options, .deadline = clock_now() + options->timeout_ns};
    current_fetch = &fetch;
    library.set_progress(client, on_progress);
    for (unsigned i = 0; i < modules->len; i++)
        fetch_for_module(&library, client, &fetch, modules->pdata[i]);
    library.end(client);
    current_fetch = NULL;
    return describe_failure(&fetch);
}

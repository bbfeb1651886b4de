#include "fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

#include "process/files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    g_random_set_seed(1); /* so that a saved input fails the same way again */
    fuzz(bytes_of(data, size));
    return 0;
}

const char *fuzz_file(Bytes input)
{
    static int fd = -1;
    static char path[32];
    if (fd < 0) {
        fd = memfd_create("input", MFD_CLOEXEC);
        g_snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    }
    if (ftruncate(fd, 0) != 0 || pwrite(fd, input.data, input.size, 0) != (ssize_t)input.size)
        g_error("cannot write the input to %s", path);
    return path;
}

RuntimeHost *fuzz_host_new(void)
{
    RuntimeHost *host = g_new(RuntimeHost, 1);
    *host = (RuntimeHost){.profile = profile_new(),
                          .process = g_new0(Process, 1),
                          .code_list = managed_code_list_new()};
    host->process->files = file_view_new_at(NULL, getuid(), getgid(), NULL);
    return host;
}

void fuzz_host_free(RuntimeHost *host)
{
    g_ptr_array_unref(host->code_list);
    file_view_unref(host->process->files);
    g_free(host->process);
    profile_free(host->profile);
    g_free(host);
}

void fuzz_check_code(const ManagedCode *code, uint64_t address)
{
    if (!code)
        return;
    g_assert(code->range.start <= address && address < code->range.end);
    g_assert(g_utf8_validate(code->name, -1, NULL));
    for (unsigned i = 1; code->lines && i < code->lines->len; i++)
        g_assert(g_array_index(code->lines, CodeLine, i - 1).address <=
                 g_array_index(code->lines, CodeLine, i).address);
}

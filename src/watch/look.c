#include "watch/look.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct Look {
    GArray *pids;
    SamplerOptions options;
    int done_fd;
    int is_wanted;
    GThread *thread;
    sigset_t mask; /* the calling thread's, before the look */
    LookResult result;
};

static void sample(Look *look)
{
    g_autoptr(Target) target = look->pids->len == 1
                                   ? target_new(g_array_index(look->pids, pid_t, 0), false, NULL)
                                   : target_new_group(look->pids, &(GroupOptions){0}, NULL);
    g_autoptr(Sampler) sampler = target ? sampler_new(target, &look->options) : NULL;
    if (!sampler || !sampler_run(sampler, NULL) || !g_atomic_int_get(&look->is_wanted))
        return;
    look->result = (LookResult){sampler_finish(sampler, NULL), sampler_start_time(sampler)};
    if (look->result.profile->threads->len == 0)
        g_clear_pointer(&look->result.profile, profile_free);
}

static void *run_look(void *data)
{
    Look *look = data;
    sample(look);
    eventfd_write(look->done_fd, 1);
    return NULL;
}

static void look_free(Look *look)
{
    pthread_sigmask(SIG_SETMASK, &look->mask, NULL);
    if (look->options.stop_fd >= 0)
        close(look->options.stop_fd);
    if (look->done_fd >= 0)
        close(look->done_fd);
    g_array_unref(look->pids);
    g_free(look);
}

Look *look_start(const GArray *pids, const SamplerOptions *options)
{
    Look *look = g_new(Look, 1);
    *look = (Look){.pids = g_array_copy((GArray *)pids),
                   .options = *options,
                   .done_fd = eventfd(0, EFD_CLOEXEC),
                   .is_wanted = true};
    look->options.stop_fd = eventfd(0, EFD_CLOEXEC);
    /* A stackshot that is suspended in a pause would leave the target stopped. */
    look->mask = tracer_block_suspension();
    if (look->done_fd >= 0 && look->options.stop_fd >= 0)
        look->thread = g_thread_try_new("look", run_look, look, NULL);
    if (look->thread)
        return look;
    look_free(look);
    return NULL;
}

void look_set_wanted(Look *look, bool is_wanted)
{
    g_atomic_int_set(&look->is_wanted, is_wanted);
}

void look_stop(Look *look, bool is_wanted)
{
    look_set_wanted(look, is_wanted);
    eventfd_write(look->options.stop_fd, 1);
}

int look_done_fd(const Look *look)
{
    return look->done_fd;
}

LookResult look_end(Look *look)
{
    g_thread_join(look->thread);
    LookResult result = look->result;
    look_free(look);
    return result;
}

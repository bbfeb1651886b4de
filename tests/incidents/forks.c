/* Deadlocks that involve a child process or a file lock. */
#include "scene.h"

#include <sys/file.h>

FRAME static void run_in_child(void (*job)(void))
{
    pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0) {
        job();
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

static pthread_mutex_t journal_lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_forked;

static void note_fork(void)
{
    __atomic_store_n(&has_forked, true, __ATOMIC_SEQ_CST);
}

static void *rotate_journal(void *unused UNUSED)
{
    pthread_mutex_lock(&journal_lock);
    meet();
    while (!__atomic_load_n(&has_forked, __ATOMIC_SEQ_CST))
        usleep(1000);
    pthread_mutex_unlock(&journal_lock);
    return serve_admin_port(NULL);
}

FRAME static void append_to_journal(void)
{
    pthread_mutex_lock(&journal_lock);
}

static void lock_copied(void)
{
    pthread_atfork(NULL, note_fork, NULL);
    start_thread("rotator", rotate_journal, 0);
    meet();
    run_in_child(append_to_journal);
}

static volatile int rows[64];

FRAME static void scale_image(void)
{
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 64; i++)
        rows[i] = i;
}

/* The child waits for the threads of a team that fork did not copy. */
static void team_not_copied(void)
{
    scale_image();
    run_in_child(scale_image);
}

static int listing[2];

FRAME static void write_listing(void)
{
    static const char block[4096];
    close(listing[0]);
    for (int i = 0; i < 1000; i++)
        require(write(listing[1], block, sizeof block) > 0, "write");
}

static void wait_before_read(void)
{
    require(pipe(listing) == 0, "pipe");
    run_in_child(write_listing);
}

FRAME static void mount_image(void)
{
    struct flock whole = {.l_type = F_WRLCK};
    require(fcntl(open("disc.img", O_RDWR | O_CREAT, 0600), F_OFD_SETLKW, &whole) == 0, "fcntl");
}

static void file_locked_twice(void)
{
    mount_image();
    mount_image();
}

FRAME static void lock_cache(void)
{
    require(flock(open("cache.lock", O_RDWR | O_CREAT, 0600), LOCK_EX) == 0, "flock");
}

static void child_wants_file_lock(void)
{
    lock_cache();
    run_in_child(lock_cache);
}

int main(int argc, char **argv)
{
    static const Scene scenes[] = {
        {"lock-copied", lock_copied},
        {"team-not-copied", team_not_copied},
        {"wait-before-read", wait_before_read},
        {"file-locked-twice", file_locked_twice},
        {"child-wants-file-lock", child_wants_file_lock},
    };
    return PLAY(scenes, argc, argv);
}

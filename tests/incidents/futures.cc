// Faults of C++'s own kinds, and their healthy look-alikes.
#include "scene.h"

#include <condition_variable>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <queue>
#include <string>
#include <thread>

class Pool
{
  public:
    explicit Pool(int size)
    {
        for (int i = 0; i < size; i++)
            std::thread(&Pool::take_jobs, this).detach();
    }

    std::future<void> submit(std::function<void()> job)
    {
        std::lock_guard<std::mutex> held(lock);
        jobs.emplace(std::move(job));
        has_jobs.notify_one();
        return jobs.back().get_future();
    }

  private:
    FRAME void take_jobs()
    {
        for (;;) {
            std::unique_lock<std::mutex> held(lock);
            has_jobs.wait(held, [this] { return !jobs.empty(); });
            std::packaged_task<void()> job = std::move(jobs.front());
            jobs.pop();
            held.unlock();
            job();
        }
    }

    std::mutex lock;
    std::condition_variable has_jobs;
    std::queue<std::packaged_task<void()>> jobs;
};

FRAME static void build_album(Pool &pool)
{
    meet();
    pool.submit([] {}).get();
}

static void starved_pool()
{
    Pool pool(2);
    std::future<void> first = pool.submit([&] { build_album(pool); });
    pool.submit([&] { build_album(pool); }).get();
}

static void idle_pool()
{
    Pool pool(4);
    pool.submit([] {}).get();
    serve_admin_port(nullptr);
}

static void permanent_worker()
{
    std::async(std::launch::async, serve_admin_port, nullptr).get();
}

static std::mutex upload_lock;
static std::condition_variable upload_done;

FRAME static void await_upload()
{
    std::unique_lock<std::mutex> held(upload_lock);
    meet();
    for (;;)
        upload_done.wait(held);
}

// The notice comes before the wait, and nothing records it.
static void lost_wake_up()
{
    upload_done.notify_all();
    std::future<void> upload = std::async(std::launch::async, await_upload);
    meet();
    upload.get();
}

static void exit_under_waiter()
{
    std::thread(await_upload).detach();
    meet();
    upload_lock.lock(); // It is free only once the other thread waits.
    upload_lock.unlock();
    exit(0);
}

static std::mutex locale_lock;

FRAME static int read_translations()
{
    meet();
    std::lock_guard<std::mutex> held(locale_lock);
    return 1;
}

FRAME static int translations()
{
    static int count = read_translations();
    return count;
}

FRAME static int currencies()
{
    static std::once_flag loaded;
    std::call_once(loaded, read_translations);
    return 1;
}

FRAME static void switch_locale(int (*table)())
{
    std::lock_guard<std::mutex> held(locale_lock);
    std::thread(table).detach();
    meet();
    table();
}

using Settings = std::map<std::string, std::string>;

FRAME static size_t count_settings(const Settings &settings)
{
    return Settings(settings).size(); // at:copy
}

static void needless_copy()
{
    Settings settings;
    for (int i = 0; i < 5000; i++)
        settings["a.setting.with.a.long.name." + std::to_string(i)] = "on";
    while (count_settings(settings) > 0)
        continue;
}

int main(int argc, char **argv)
{
    static const Scene scenes[] = {
        {"starved-pool", starved_pool},
        {"idle-pool", idle_pool},
        {"permanent-worker", permanent_worker},
        {"lost-wake-up", lost_wake_up},
        {"exit-under-waiter", exit_under_waiter},
        {"static-guard", [] { switch_locale(translations); }},
        {"call-once", [] { switch_locale(currencies); }},
        {"needless-copy", needless_copy},
    };
    return PLAY(scenes, argc, argv);
}

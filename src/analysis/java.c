#include "analysis/java.h"

#define CONCURRENT "java.util.concurrent."

bool frame_is_java(const Frame *frame)
{
    return frame->runtime == RUNTIME_JVM && frame->location->unwound_by == UNWOUND_BY_RUNTIME;
}

bool sample_is_java(const Sample *sample)
{
    return sample_has_runtime(sample, RUNTIME_JVM);
}

bool sample_is_in_executor(const Sample *sample)
{
    return sample_is_in(sample, CONCURRENT "ThreadPoolExecutor.runWorker") ||
           sample_is_in(sample, CONCURRENT "ForkJoinPool.runWorker");
}

bool sample_awaits_java_task(const Sample *sample)
{
    return sample_awaits_work(sample) &&
           (sample_is_in(sample, CONCURRENT "ThreadPoolExecutor.getTask") ||
            (sample_is_in(sample, CONCURRENT "ForkJoinPool.runWorker") &&
             !sample_is_in(sample, CONCURRENT "ForkJoinTask.doExec")));
}

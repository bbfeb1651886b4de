/* The functions of profile.h that read one sample, stack or frame. */
#include <string.h>

#include "profile/folding.h"
#include "profile/profile.h"

bool sample_awaits_work(const Sample *sample)
{
    return sample->wait && wait_kind_is_for_work(sample->wait->kind);
}

GPtrArray *stack_all_frames(const Stack *stack)
{
    GPtrArray *frames = g_ptr_array_new();
    for (; stack; stack = stack->caller)
        for (unsigned i = 0; i < stack->location->frames->len; i++)
            g_ptr_array_add(frames, &g_array_index(stack->location->frames, Frame, i));
    return frames;
}

GPtrArray *stack_frames(const Stack *stack)
{
    GPtrArray *frames = stack_all_frames(stack);
    fold_frames(frames, NULL);
    return frames;
}

static void free_list(void *list)
{
    if (list)
        g_ptr_array_unref(list);
}

GPtrArray *sample_arguments(const Sample *sample)
{
    GPtrArray *lists = g_ptr_array_new_with_free_func(free_list);
    size_t size = 0, next = 0;
    const Argument *arguments =
        sample->arguments ? g_bytes_get_data(sample->arguments, &size) : NULL;
    unsigned depth = 0;
    for (const Stack *stack = sample->stack; stack; stack = stack->caller, depth++) {
        unsigned first = lists->len;
        g_ptr_array_set_size(lists, (int)(first + stack->location->frames->len));
        for (; arguments && next < size / sizeof *arguments && arguments[next].depth == depth;
             next++) {
            unsigned index = first + arguments[next].call;
            if (index >= lists->len)
                continue;
            if (!lists->pdata[index])
                lists->pdata[index] = g_ptr_array_new();
            g_ptr_array_add(lists->pdata[index], (void *)&arguments[next]);
        }
    }
    return lists;
}

const char *function_module_name(const Function *function)
{
    const char *slash = function->module ? strrchr(function->module, '/') : NULL;
    return slash ? slash + 1 : function->module;
}

bool sample_is_in_page_fault(const Sample *sample)
{
    for (const Stack *stack = sample->kernel_stack; stack && !sample->syscall;
         stack = stack->caller) {
        const char *name = g_array_index(stack->location->frames, Frame, 0).function->name;
        if (g_str_has_suffix(name, "page_fault") || g_str_equal(name, "do_mem_abort"))
            return true;
    }
    return sample->state == THREAD_DISK && !sample->syscall && sample->stack &&
           !sample->kernel_stack && !(sample->wait && sample->wait->kind == WAIT_FROZEN);
}

const Stack *sample_kernel_stack(const Sample *sample)
{
    bool is_interrupted =
        sample->state == THREAD_RUNNING && !sample->syscall && !sample_is_in_page_fault(sample);
    return is_interrupted ? NULL : sample->kernel_stack;
}

GPtrArray *sample_frames(const Sample *sample, bool with_kernel)
{
    GPtrArray *frames = stack_frames(with_kernel ? sample_kernel_stack(sample) : NULL);
    g_ptr_array_extend_and_steal(frames, stack_frames(sample->stack));
    return frames;
}

bool frame_is_in_kernel(const Frame *frame)
{
    return g_strcmp0(frame->function->module, KERNEL_MODULE) == 0;
}

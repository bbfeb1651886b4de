#include "process/task_kernel.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "process/process.h"

void task_forget_kernel_stack(Task *task)
{
    g_clear_pointer(&task->kernel_addresses, g_array_unref);
    g_clear_pointer(&task->kernel_stack_text, g_free);
}

void task_copy_kernel_stack(Task *task)
{
    static bool is_forbidden; /* it needs CAP_SYS_ADMIN, whatever the process */
    char text[8192];
    ThreadFile file = {"stack", -1};
    if (is_forbidden || task->kernel_stack_text)
        return;
    if (thread_file_read(&file, task->process->task_dir, task->tid, false, text, sizeof text))
        task->kernel_stack_text = g_strdup(text);
    else
        is_forbidden = errno == EACCES && geteuid() != 0;
}

void task_read_kernel_stack(Task *task)
{
    if (task->process->dump || task->status != TASK_ASLEEP || task->kernel_stack_text)
        return;
    task_copy_kernel_stack(task);
    if (task->kernel_stack_text && !task_was_not_woken(task))
        task_forget_kernel_stack(task);
}

/* A thread that was preempted, in user code or on its way back there, is in no call's function. */
void task_find_last_switch(Task *task)
{
    task_forget_kernel_stack(task);
    task_copy_kernel_stack(task);
    const char *text = task->kernel_stack_text;
    if (text && text[0])
        task->last_switch = strstr(text, "_sys_") ? LAST_SWITCH_SLEEP : LAST_SWITCH_PREEMPTION;
    task_forget_kernel_stack(task);
}

char *task_kernel_function(Task *task)
{
    char text[128];
    ThreadFile file = {"wchan", -1};
    bool known =
        !task->process->dump &&
        thread_file_read(&file, task->process->task_dir, task->tid, false, text, sizeof text) &&
        text[0] && text[0] != '0' && task_is_unchanged(task);
    return known ? g_strndup(text, strcspn(text, ".")) : NULL;
}

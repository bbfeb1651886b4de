/* A library that `changing` loads in mid-run. It is built twice, with two values of PLUGIN_WORK. */
#include "target.h"

#ifndef PLUGIN_WORK
#define PLUGIN_WORK first_plugin_work
#endif

void plugin_run(int64_t ns);

FRAME static void PLUGIN_WORK(int64_t ns)
{
    spin_until(now_ns() + ns);
}

FRAME void plugin_run(int64_t ns)
{
    PLUGIN_WORK(ns);
}

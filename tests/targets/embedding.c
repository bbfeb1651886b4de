/* A program with CPython inside it, which runs the script that it is given. */
#include <stdio.h>

int Py_BytesMain(int argc, char **argv);

__attribute__((noinline)) static int run_script(int argc, char **argv)
{
    int status = Py_BytesMain(argc, argv);
    fflush(stdout);
    return status;
}

int main(int argc, char **argv)
{
    return run_script(argc, argv) != 0;
}

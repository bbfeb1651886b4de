/* The library that deadlocks.c loads. */
void register_codec(void);

__attribute__((constructor)) static void announce_codec(void)
{
    register_codec();
}

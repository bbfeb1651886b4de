/* Programs that make progress, but too slowly. */
#include "scene.h"

static pthread_mutex_t audit_lock = PTHREAD_MUTEX_INITIALIZER;

FRAME static void *write_audit_record(void *unused UNUSED)
{
    for (;;) {
        pthread_mutex_lock(&audit_lock);
        usleep(3000);
        pthread_mutex_unlock(&audit_lock);
        usleep(100);
    }
    return NULL;
}

static void convoy(void)
{
    for (int i = 0; i < 5; i++)
        start_thread("auditor", write_audit_record, 0);
    write_audit_record(NULL);
}

/* sscanf measures the whole rest of the text at every call. */
FRAME static void parse_readings(const char *text)
{
    int reading, length;
    while (sscanf(text, "%d%n", &reading, &length) == 1) /* at:parse */
        text += length;
}

static void quadratic_parser(void)
{
    static char text[8 << 20];
    for (size_t i = 0; i < sizeof text - 1; i++)
        text[i] = i % 4 ? '7' : ' ';
    for (;;)
        parse_readings(text);
}

int main(int argc, char **argv)
{
    static const Scene scenes[] = {{"convoy", convoy}, {"quadratic-parser", quadratic_parser}};
    return PLAY(scenes, argc, argv);
}

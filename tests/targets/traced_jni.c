/* The native methods of Traced.java and Busy.java. */
#include <jni.h>
#include <pthread.h>

JNIEXPORT void Java_Traced_throughNative(JNIEnv *env, jclass owner, jobject callback);
JNIEXPORT void Java_Busy_underMutex(JNIEnv *env, jclass owner, jobject callback);

__attribute__((noinline)) static void call_back(JNIEnv *env, jobject callback)
{
    jclass runnable = (*env)->GetObjectClass(env, callback);
    (*env)->CallVoidMethod(env, callback, (*env)->GetMethodID(env, runnable, "run", "()V"));
}

void Java_Traced_throughNative(JNIEnv *env, jclass owner __attribute__((unused)), jobject callback)
{
    call_back(env, callback);
}

static pthread_mutex_t native_lock = PTHREAD_MUTEX_INITIALIZER;

void Java_Busy_underMutex(JNIEnv *env, jclass owner __attribute__((unused)), jobject callback)
{
    pthread_mutex_lock(&native_lock);
    call_back(env, callback);
    pthread_mutex_unlock(&native_lock);
}

/* Nothing can tell how far this has moved its stack pointer, and it keeps no frame pointer. */
__asm__(".text\n"
        ".globl Java_Traced_pauseWithoutUnwindTables\n"
        ".type Java_Traced_pauseWithoutUnwindTables, @function\n"
        "Java_Traced_pauseWithoutUnwindTables:\n"
        "mov $4096, %eax\n"
        "sub %rax, %rsp\n"
        "xor %ebp, %ebp\n"
        "1: mov $34, %eax\n" /* pause */
        "syscall\n"
        "jmp 1b\n"
        ".size Java_Traced_pauseWithoutUnwindTables, . - Java_Traced_pauseWithoutUnwindTables\n");

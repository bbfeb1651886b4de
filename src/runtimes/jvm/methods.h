/* The names, files and lines of Java's methods, from HotSpot's metadata. */
#pragma once

#include "runtimes/jvm/jvm.h"

typedef struct {
    const ManagedCode *code;
    Range bytecode; /* in the process; empty for a native method */
    bool is_native;
    GArray *lines; /* private */
} JavaMethod;

struct JvmMethods *jvm_methods_new(void);
void jvm_methods_free(struct JvmMethods *methods);

/* The Method at `address`; NULL if there is none. It lasts until the next call. */
const JavaMethod *jvm_method(Jvm *jvm, uint64_t address);
/* The source line of a bytecode index; 0 if the class file has no lines. */
unsigned java_method_line(const JavaMethod *method, unsigned index);

/* The text of a Symbol, or of one in a constant pool; NULL if unreadable. The caller frees it. */
char *jvm_symbol(const Jvm *jvm, uint64_t symbol);
char *jvm_pool_symbol(const Jvm *jvm, uint64_t pool, unsigned index);
/* As "java.util.Map$Entry"; NULL if unreadable. The caller frees it. */
char *jvm_class_name(const Jvm *jvm, uint64_t klass);

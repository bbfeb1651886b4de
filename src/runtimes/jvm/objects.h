/*
 * Reads Java's objects. A collection may move them at any time, so a result counts only if
 * jvm_heap_is_still afterwards. All of these take 0 for null, and return 0 or NULL on failure.
 */
#pragma once

#include "runtimes/jvm/jvm.h"

/* The object that a field's raw value refers to. */
uint64_t jvm_decode_reference(const Jvm *jvm, uint64_t value);

/* The address of the object's field of that name, in its outermost superclass that has one. */
uint64_t jvm_field_address(const Jvm *jvm, uint64_t object, const char *name);
/* The object that such a field refers to. */
uint64_t jvm_reference_field(const Jvm *jvm, uint64_t object, const char *name);

/* As "com.acme.Account", or "com.acme.Account.class" for a Class. The caller frees it. */
char *jvm_class_of(const Jvm *jvm, uint64_t object);
/* The class called `name`, among the descendants of the object's class or superclass `ancestor`. */
uint64_t jvm_find_relative(const Jvm *jvm, uint64_t object, const char *ancestor, const char *name);
/* The start of a String's text. The caller frees it. */
char *jvm_string(const Jvm *jvm, uint64_t string);

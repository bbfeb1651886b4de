/* What the path of a module or of a source file says about whose code it is. */
#pragma once

#include <stdbool.h>

/*
 * Whether the path is in a directory of the package manager's, such as /usr/lib. /usr/local and
 * /usr/src/app are not.
 */
bool path_is_packaged(const char *path);

/* Whether it is a system header, or a source file of the standard library of C++ or Rust. */
bool path_is_standard_library(const char *path);

/*
 * For a file of Python's standard library, the rest of its path from there, as "queue.py"; NULL for
 * any other file. The result points into `path`.
 */
const char *path_in_python_library(const char *path);
/*
 * The name of the module, as "urllib.request", for a file of that library or of an installed
 * package; otherwise NULL. The caller frees it.
 */
char *path_to_python_module(const char *path);
/*
 * Whether the function `qualified_name` in the file `path` is, apart from any class, `name` in
 * `file` of that library.
 */
bool python_function_is(const char *path, const char *qualified_name, const char *file,
                        const char *name);

/* Whether it is where a build tool puts the code that it downloads, or where projects copy it. */
bool path_is_dependency(const char *path);

/*
 * A profile says which package a module is from in a note: the path, these words and the package's
 * name. Reports use such a note for their advice, and do not show it.
 */
#define PACKAGE_NOTE " is from the Debian package "

/* Whether it names one of the modules that are built into Node, as "node:fs" does. */
bool path_is_in_node(const char *path);
/* Whether a file of that name is Node's program or its library. */
bool module_is_node(const char *name);

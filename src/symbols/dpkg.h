/* Finds the Debian package that installed a file, from dpkg's database. */
#pragma once

#include "process/files.h"

/*
 * Returns the name of the package that has `path` in the process's file system, which the caller
 * frees. NULL if none does, or if that could not be found in a fraction of a second.
 */
char *dpkg_package_of(const FileView *files, const char *path);

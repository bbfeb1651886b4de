/* Finding a file's package in dpkg's database, in a root directory that the test writes. */
#include "symbols/dpkg.h"

#include <glib/gstdio.h>
#include <unistd.h>

#include "support/suites.h"

static const struct {
    const char *name, *text;
} database[] = {
    {"status", "Package: ../evil\nArchitecture: all\n\nPackage: coreutils\nArchitecture: amd64\n\n"
               "Package: zlib1g\nArchitecture: amd64\n"},
    {"evil.list", "/usr/bin/evil\n"},
    {"info/coreutils.list", "/bin\n/bin/ls\n"},
    {"info/zlib1g:amd64.list", "/usr/lib/libz.so.1\n"},
};

static const struct {
    const char *path, *package;
} owners[] = {
    {"/usr/bin/ls", "coreutils"},
    {"/usr/lib/libz.so.1", "zlib1g"},
    {"/usr/lib/libz.so", NULL},
    {"/usr/bin/evil", NULL},
};

static void remove_tree(const char *path)
{
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        g_autofree char *child = g_build_filename(path, name, NULL);
        remove_tree(child);
    }
    g_remove(path);
}

TEST_EACH(a_file_belongs_to_the_package_that_lists_it, G_N_ELEMENTS(owners))
{
    g_autofree char *root = g_dir_make_tmp(NULL, NULL);
    g_autofree char *info = g_build_filename(root, "var/lib/dpkg/info", NULL);
    g_mkdir_with_parents(info, 0755);
    for (size_t i = 0; i < G_N_ELEMENTS(database); i++) {
        g_autofree char *path = g_build_filename(root, "var/lib/dpkg", database[i].name, NULL);
        ck_assert(g_file_set_contents(path, database[i].text, -1, NULL));
    }
    g_autoptr(FileView) files = file_view_new_at(root, getuid(), getgid(), NULL);
    g_autofree char *package = dpkg_package_of(files, owners[_i].path);
    remove_tree(root);
    ck_assert_pstr_eq(package, owners[_i].package);
}

#include "profile/paths.h"

#include <glib.h>
#include <string.h>

/* A pattern that starts with "^" matches only at the start; any other, at any directory. */
static const char *const packaged[] = {
    "^/bin/",           "^/sbin/",          "^/lib/",       "^/lib32/",
    "^/lib64/",         "^/libx32/",        "^/usr/bin/",   "^/usr/sbin/",
    "^/usr/games/",     "^/usr/lib/",       "^/usr/lib32/", "^/usr/lib64/",
    "^/usr/libx32/",    "^/usr/libexec/",   "^/usr/share/", "^/usr/include/",
    "^/usr/src/debug/", "^/usr/src/rustc-", NULL,
};

static const char *const standard_libraries[] = {
    /* C and C++, in any toolchain or sysroot. */
    "usr/include/",
    "include/c++/",
    "lib/gcc/",
    "lib/clang/",
    "libstdc++-v3/",
    /* Rust, as built upstream, by Debian and by Fedora, and as rustup unpacks it. */
    "^/rustc/",
    "^/rust/deps/",
    "^/usr/src/rustc-",
    "^/builddir/build/BUILD/rust",
    "rustlib/src/",
    NULL,
};

static const char *const dependencies[] = {
    /* Cargo. */
    ".cargo/registry/",
    "cargo/registry/",
    "registry/src/index.crates.io-",
    ".cargo/git/",
    "cargo/git/",

    /* Node, Python, Ruby and .NET. */
    "node_modules/",
    "site-packages/",
    "dist-packages/",
    "lib/gems/",
    "ruby/gems/",
    ".gem/",
    ".nuget/",
    /* C and C++: Conan, vcpkg, CMake, Bazel and `make install`. */
    ".conan/",
    ".conan2/",
    "vcpkg/",
    "vcpkg_installed/",
    "_deps/",
    "^external/",
    "^/proc/self/cwd/external/",
    "^/usr/local/include/",
    "include/boost/",
    /* Copies in the project's own tree. */
    "vendor/",
    "third_party/",
    "third-party/",
    "thirdparty/",
    "3rdparty/",
    NULL,
};

static bool matches(const char *path, const char *pattern)
{
    if (pattern[0] == '^')
        return g_str_has_prefix(path, pattern + 1);
    for (const char *at = path; (at = strstr(at, pattern)); at++)
        if (at == path || at[-1] == '/')
            return true;
    return false;
}

static bool matches_any(const char *path, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (matches(path, *patterns))
            return true;
    return false;
}

bool path_is_packaged(const char *path)
{
    /* The second is for the libraries of a cross toolchain, as in /usr/aarch64-linux-gnu/lib. */
    return matches_any(path, packaged) ||
           (g_str_has_prefix(path, "/usr/") &&
            g_strstr_len(path + strlen("/usr/"), (gssize)strcspn(path + strlen("/usr/"), "/"),
                         "-linux-"));
}

bool path_is_standard_library(const char *path)
{
    return matches_any(path, standard_libraries);
}

/* Go's module cache can be anywhere, but its directories have versions, as in x/net@v0.8.0. */
static bool is_in_versioned_go_module(const char *path)
{
    const char *version = strstr(path, "@v");
    size_t digits = version ? strspn(version + 2, "0123456789") : 0;
    return digits > 0 && version[2 + digits] == '.';
}

bool path_is_dependency(const char *path)
{
    return matches_any(path, dependencies) || is_in_versioned_go_module(path);
}

const char *path_in_python_library(const char *path)
{
    const char *directory = g_strrstr(path, "/python3");
    if (!directory)
        return NULL;
    g_autofree char *parent = g_strndup(path, (size_t)(directory - path));
    const char *version = directory + strlen("/python3"), *rest = strchr(version, '/');
    bool is_library = (g_str_has_suffix(parent, "/lib") || g_str_has_suffix(parent, "/lib64")) &&
                      (version[0] == '.' || g_ascii_isdigit(version[0]));
    return is_library && rest && !strstr(rest, "-packages/") ? rest + 1 : NULL;
}

bool python_function_is(const char *path, const char *qualified_name, const char *file,
                        const char *name)
{
    const char *dot = strrchr(qualified_name, '.');
    if (!g_str_equal(dot ? dot + 1 : qualified_name, name))
        return false;
    /* A program that is packed with its library has relative paths, and a source tree has Lib/. */
    const char *tree = g_strrstr(path, "/Lib/");
    return g_str_equal(tree ? tree + strlen("/Lib/") : path, file) ||
           g_strcmp0(path_in_python_library(path), file) == 0;
}

char *path_to_python_module(const char *path)
{
    const char *packages = g_strrstr(path, "-packages/");
    const char *rest = packages ? packages + strlen("-packages/") : path_in_python_library(path);
    if (!rest || !g_str_has_suffix(rest, ".py"))
        return NULL;
    const char *suffix = g_str_has_suffix(rest, "/__init__.py") ? "/__init__.py" : ".py";
    return g_strdelimit(g_strndup(rest, strlen(rest) - strlen(suffix)), "/", '.');
}

bool path_is_in_node(const char *path)
{
    return g_str_has_prefix(path, "node:");
}

bool module_is_node(const char *name)
{
    return g_str_equal(name, "node") || g_str_equal(name, "nodejs") ||
           g_str_has_prefix(name, "libnode.so");
}

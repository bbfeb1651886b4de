/*
 * One executable or library, shared by all the processes that map it. Addresses are the file's
 * own. Each part loads on first use, and unwinding needs none of the slow ones.
 */
#pragma once

#include "symbols/debug_info.h"
#include "symbols/elf_file.h"
#include "symbols/symbol_options.h"
#include "symbols/symbol_table.h"
#include "target/files.h"

typedef struct Module Module;

/* Takes over `file`, which is NULL if it could not be opened. `options` must outlive the result. */
Module *module_new(const char *path, ElfFile *file, FileView *files, const SymbolOptions *options);
/* The same module with nothing loaded, for another thread to use. */
Module *module_copy(const Module *module);
void module_free(Module *module);

const char *module_path(const Module *module);
/* The last part of that. */
const char *module_name(const Module *module);
/* NULL if it could not be opened. */
const ElfFile *module_file(const Module *module);
/* Whether its files have been written over, so that it must not be asked for names. */
bool module_has_changed(const Module *module);
/* The file system of a process that maps it. */
const FileView *module_file_view(const Module *module);

/* Whether it has the file name of glibc's libc, old or new. */
bool module_is_shared_glibc(const Module *module);
/* Whether the Go toolchain built it. */
bool module_is_go(const Module *module);
/* Whether it is Go and has no symbols, so that only its own table can name it. */
bool module_is_stripped_go(const Module *module);

/* Takes over what mapped_file_open said of its file, which may be NULL. */
void module_set_problem(Module *module, char *problem);
/*
 * Words to follow its path, on why names or lines are missing and what to do; or NULL. The caller
 * frees them.
 */
char *module_problem(Module *module);

/* The build ID of a debug file that it still lacks, for the caller to free; or NULL. */
char *module_wanted_debug_id(Module *module);
/* Takes over the file with that ID. It must come before any address is described. */
void module_take_debug_file(Module *module, ElfFile *file);

/* Loads the names and lines of each of `modules` side by side, which is most of the wait. */
void modules_load(const GPtrArray *modules);

/* The call frame information at `address`, which the caller frees; NULL if there is none. */
Dwarf_Frame *module_frame_at(Module *module, uint64_t address);

/* The symbol of the function that holds `address`; NULL if there is none. */
const Symbol *module_symbol_at(Module *module, uint64_t address);

/* The symbols of its functions, and of its global and static variables. */
const SymbolTable *module_functions(Module *module);
const SymbolTable *module_variables(Module *module);

/* Loads its DWARF, which can be slow; NULL if it has none. */
DebugInfo *module_debug_info(Module *module);

/* The function that `address` is in, or that it follows. Empty if there is no telling. */
Code module_function_code(Module *module, uint64_t address);

/* Where the function that holds `address` starts; the address itself if that is not certain. */
uint64_t module_function_start(Module *module, uint64_t address);

/*
 * Returns the calls (SourceCall) at `address`, innermost first: at least one, and all but the
 * last inlined. Each address is looked up once, and the module keeps the result.
 */
const GArray *module_describe(Module *module, uint64_t address);

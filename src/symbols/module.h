/*
 * A Module is one executable or shared library, with its symbols, DWARF and unwind tables. All the
 * processes that map the file share it, so addresses are the file's own, without a load bias.
 *
 * Each part is loaded on first use, and unwinding needs none of the slow parts.
 */
#pragma once

#include "process/files.h"
#include "symbols/debug_info.h"
#include "symbols/elf_file.h"
#include "symbols/symbol_options.h"
#include "symbols/symbol_table.h"

typedef struct Module Module;

/*
 * Takes ownership of `file`, which is NULL if it could not be opened. `options`
 * must outlive the result.
 */
Module *module_new(const char *path, ElfFile *file, FileView *files, const SymbolOptions *options);
/* Returns a new module for the same file, with nothing loaded, for another thread to use. */
Module *module_copy(const Module *module);
void module_free(Module *module);

/* The file's path, as in the process's memory map. */
const char *module_path(const Module *module);
/* The last component of the path. */
const char *module_name(const Module *module);
/* The ELF file; NULL if it could not be opened. */
const ElfFile *module_file(const Module *module);
/* Whether the file or its debug file has been overwritten. If so, do not look up names in it. */
bool module_has_changed(const Module *module);
/* The file system view of a process that maps the module. */
const FileView *module_file_view(const Module *module);

/* Whether the file is named like glibc: libc.so.6, or libc-2.*.so in older versions. */
bool module_is_shared_glibc(const Module *module);
/* For glibc: where a thread's ID is, from its pthread_t; 0 if the module does not say. */
uint32_t module_pthread_tid_offset(Module *module);
/* Whether the Go toolchain built it. */
bool module_is_go(const Module *module);
/* Whether it is a Go program with no .symtab, so that only Go's pclntab can name its functions. */
bool module_is_stripped_go(const Module *module);

/* Takes ownership of `problem`, the message from mapped_file_open, which may be NULL. */
void module_set_problem(Module *module, char *problem);
/*
 * Returns a message to follow the module's path, which says why names or lines are missing and what
 * to do, or else which package a stripped module is from (see PACKAGE_NOTE); or NULL. The caller
 * frees it.
 */
char *module_problem(Module *module);

/* Returns the build ID of a debug file that the module lacks, which the caller frees; or NULL. */
char *module_wanted_debug_id(Module *module);
/*
 * Takes ownership of the file that module_wanted_debug_id asked for. Call
 * this before module_describe.
 */
void module_take_debug_file(Module *module, ElfFile *file);

/* Loads the symbols and DWARF of `modules` in parallel. This is the slowest part of symbolizing. */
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

/*
 * Returns the code of the function that contains `address`, or else of the nearest function before
 * it in .eh_frame_hdr. Empty if there is neither.
 */
Bytes module_function_code(Module *module, uint64_t address);

/* Where the function that holds `address` starts; the address itself if that is not certain. */
uint64_t module_function_start(Module *module, uint64_t address);

/*
 * Returns the calls (SourceCall) at `address`, innermost first: at least one, and all but the
 * last inlined. Each address is looked up once, and the module keeps the result.
 */
const GArray *module_describe(Module *module, uint64_t address);

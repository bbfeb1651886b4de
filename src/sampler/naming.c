#include "sampler/naming.h"

#include "symbols/demangle.h"
#include "symbols/plt.h"

Location *location_new_for(Profile *profile, const RawFrame *raw)
{
    return profile_add_location(profile, raw->pc,
                                raw->module ? module_path(raw->module)
                                : raw->code ? raw->code->module
                                            : NULL,
                                raw->module_address, raw->unwound_by);
}

/* A package's headers have the times of their own package. */
static bool is_after_build(const Module *module, const char *source_path, time_t edited)
{
    time_t built = module_file(module)->status.st_mtime;
    return !path_is_packaged(source_path) && built && edited > built;
}

static const char *callee_of(Profile *profile, const RawFrame *raw)
{
    const ElfFile *file = module_file(raw->module);
    const char *symbol = file && raw->unwound_by != UNWOUND_BY_REGISTERS
                             ? plt_callee_name(file, raw->module_address + 1)
                             : NULL;
    g_autofree char *name = symbol ? readable_name(symbol) : NULL;
    return profile_string(profile, name);
}

static void add_call(Profile *profile, SourceCache *sources, const RawFrame *raw,
                     const SourceCall *call, bool inlined, Location *location)
{
    /* Without a symbol, a function goes by where it starts, so that its samples still add up. */
    const Function *function =
        call->function
            ? profile_function(profile,
                               (Function){call->function, location->module, call->defined_in, true})
            : profile_nameless_function(profile, location,
                                        module_function_start(raw->module, raw->module_address));
    time_t edited;
    g_autofree char *source =
        source_cache_line(sources, module_file_view(raw->module), call->file, call->line, &edited);
    if (source && is_after_build(raw->module, call->file, edited))
        profile_add_note(profile,
                         "%s is newer than %s, so the source text shown may not be what runs.",
                         call->file, location->module);
    profile_add_frame(profile, location,
                      (Frame){.function = function,
                              .file = call->file,
                              .line = call->line,
                              .source = source,
                              .inlined = inlined});
}

static void name_managed_code(Profile *profile, SourceCache *sources, const RawFrame *raw,
                              Location *location)
{
    const ManagedCode *code = raw->code;
    unsigned after = code->lines ? range_index_after(code->lines, raw->module_address) : 0;
    CodeLine line = after ? g_array_index(code->lines, CodeLine, after - 1) : (CodeLine){0};
    time_t edited;
    g_autofree char *source =
        source_cache_line(sources, code->files, line.file, line.line, &edited);
    const Function *function =
        profile_function(profile, (Function){code->name, code->module, NULL, true});
    Frame frame = {.function = function,
                   .file = line.file,
                   .line = line.line,
                   .source = source,
                   .inlined = line.is_inlined};
    if (line.is_inlined)
        frame.function =
            profile_function(profile, (Function){"<inlined code>", code->module, line.file, true});
    profile_add_frame(profile, location, frame);
    if (line.is_inlined)
        profile_add_frame(profile, location, (Frame){.function = function});
}

void location_name(Profile *profile, SourceCache *sources, const RawFrame *raw, Location *location)
{
    if (raw->code) {
        name_managed_code(profile, sources, raw, location);
        return;
    }
    if (!raw->module || raw->is_signal_frame || module_has_changed(raw->module)) {
        const Function *function =
            raw->is_signal_frame
                ? profile_function(profile,
                                   (Function){SIGNAL_FRAME_NAME, location->module, NULL, true})
                : profile_nameless_function(profile, location, raw->module_address);
        profile_add_frame(profile, location, (Frame){.function = function});
        return;
    }
    location->callee = callee_of(profile, raw);
    const GArray *calls = module_describe(raw->module, raw->module_address);
    for (unsigned i = 0; i < calls->len; i++)
        add_call(profile, sources, raw, &g_array_index(calls, SourceCall, i), i + 1 < calls->len,
                 location);
}

#include "process/image_header.h"

#include <elfutils/libdwelf.h>

enum {
    MAX_BUILD_ID_SIZE = 64,
};

char *build_id_text(const uint8_t *bytes, ssize_t size)
{
    if (size < 2 || size > MAX_BUILD_ID_SIZE)
        return NULL;
    GString *hex = g_string_new(NULL);
    for (ssize_t i = 0; i < size; i++)
        g_string_append_printf(hex, "%02x", bytes[i]);
    return g_string_free(hex, false);
}

char *build_id_of(Elf *elf)
{
    const void *id = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
    return build_id_text(id, size);
}

ImageHeader image_header_parse(const uint8_t *bytes)
{
    ImageHeader image = {.segments = g_array_new(false, false, sizeof(GElf_Phdr))};
    g_autofree char *copy = g_memdup2(bytes, IMAGE_HEADER_SIZE);
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(copy, IMAGE_HEADER_SIZE);
    GElf_Phdr segment;
    if (gelf_getehdr(elf, &image.header)) {
        for (int i = 0; i < image.header.e_phnum && gelf_getphdr(elf, i, &segment); i++)
            g_array_append_val(image.segments, segment);
        image.build_id = build_id_of(elf);
    }
    elf_end(elf);
    return image;
}

void image_header_clear(ImageHeader *image)
{
    g_clear_pointer(&image->segments, g_array_unref);
    g_free(image->build_id);
}

const GElf_Phdr *image_header_segment(const ImageHeader *image, unsigned type)
{
    for (unsigned i = 0; i < image->segments->len; i++)
        if (g_array_index(image->segments, GElf_Phdr, i).p_type == type)
            return &g_array_index(image->segments, GElf_Phdr, i);
    return NULL;
}

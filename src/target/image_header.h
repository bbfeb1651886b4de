/* What can be told from the first bytes of an executable or library. */
#pragma once

#include <gelf.h>

#include "target/maps.h"

typedef struct {
    GElf_Ehdr header;
    GArray *segments; /* GElf_Phdr: all of them; none if the bytes are no ELF header */
    char *build_id;   /* in hexadecimal; NULL if it is not among those bytes */
} ImageHeader;

/* `bytes` has IMAGE_HEADER_SIZE of them. */
ImageHeader image_header_parse(const uint8_t *bytes);
void image_header_clear(ImageHeader *image);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImageHeader, image_header_clear)

/* The first segment of that type; NULL if there is none. */
const GElf_Phdr *image_header_segment(const ImageHeader *image, unsigned type);

/* The build ID of any ELF file, in hexadecimal, for the caller to free; NULL if it has none. */
char *build_id_of(Elf *elf);
/* NULL if the bytes are too few or too many to be one. */
char *build_id_text(const uint8_t *bytes, ssize_t size);

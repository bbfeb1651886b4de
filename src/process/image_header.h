/* An ImageHeader is what the first bytes of an ELF executable or library say about the file. */
#pragma once

#include <gelf.h>

#include "process/maps.h"

typedef struct {
    GElf_Ehdr header;
    GArray *segments; /* GElf_Phdr; empty if the bytes are not an ELF header */
    char *build_id;   /* in hexadecimal; NULL if it is not within the parsed bytes */
} ImageHeader;

/* Parses the IMAGE_HEADER_SIZE bytes at `bytes`. Release the result with image_header_clear. */
ImageHeader image_header_parse(const uint8_t *bytes);
void image_header_clear(ImageHeader *image);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImageHeader, image_header_clear)

/* The first program header whose p_type is `type`; NULL if there is none. */
const GElf_Phdr *image_header_segment(const ImageHeader *image, unsigned type);

/* The build ID of any ELF file, in hexadecimal, for the caller to free; NULL if it has none. */
char *build_id_of(Elf *elf);
/* A raw build ID in hexadecimal, for the caller to free; NULL unless `size` is 2 to 64 bytes. */
char *build_id_text(const uint8_t *bytes, ssize_t size);

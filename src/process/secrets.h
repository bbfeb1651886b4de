/* Masks the passwords and tokens in a command line. It goes by patterns, so it can miss one. */
#pragma once

/* Stands between the arguments, since one may itself hold spaces, as that of `sh -c` does. */
#define ARGUMENT_SEPARATOR "\x1f"

/*
 * Returns a copy of `arguments`, which need not be UTF-8, with *** for each secret. The caller
 * frees it. NULL if the text is too tangled to search.
 */
char *secrets_mask(const char *arguments);

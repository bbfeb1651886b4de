#include "process/secrets.h"

#include <glib.h>

/* In each pattern, the secret is what follows \K. All ignore case unless they say otherwise. */
#define GAP "[\\s\\x1f]"
#define WORD_START "(?<![^\\s\\x1f'\"])"
#define ARGUMENT_START "(?<![^\\x1f])"
#define REST_OF_ARGUMENT "\\K[^\\x1f]++"
#define SHELL_WORD "\\K(?:\"(?:\\\\.|[^\"\\x1f])*+\"?|'[^'\\x1f]*+'?|\\\\[^\\x1f]|[^\\s\\x1f])++"

#define SQL_STRING "\\K(?:(?:'[^'\\x1f]*+'?)++|(?:\"(?:\\\\\"|[^\"\\x1f])*+\"?)++)"
/* The end of a word, also in camel case. */
#define WORD_END "(?:(?![a-z])|(?-i:(?<=[a-z])(?=[A-Z])))"

/* As DB_PASSWORD or --api-key, but not --password-file, --no-password or --tokenizer. */
#define NAME                                                                                       \
    "(?<![\\w.-])(?!--no-)[\\w.-]{0,80}?"                                                          \
    "(?:pass(?:word|wd|phrase|code)|secret|credential|cookie|authorization|"                       \
    "(?:pass|pwd|(?<![a-z])pw|token|key|auth|(?<![a-z])(?:sig|signature|jwt))" WORD_END ")"        \
    "(?![\\w.-]{0,20}?(?:file|path|dir|stdin|through)\\b)[\\w.-]{0,80}+"
#define OPTION "(?=-)" NAME

/* The argument of a shell's -c is a script, whose secrets end with their words. */
#define NOT_A_SCRIPT "(?<!-c\\x1f|-[a-z]c\\x1f|-[a-z][a-z]c\\x1f)"

#define PROGRAM(names) "(?<![^\\s\\x1f/'\"(;|&])(?:" names ")(?=" GAP ")"
/* A short option, with its value in the same word or in the next. */
#define SHORT_OPTION(letters)                                                                      \
    "(?-i)\\x1f-" letters "\\x1f?" REST_OF_ARGUMENT "|\\s-" letters "\\s*+" SHELL_WORD
#define JOINED_OPTION(letters) "(?-i)\\x1f-" letters REST_OF_ARGUMENT "|\\s-" letters SHELL_WORD
/* As "-u me:", which a password follows. */
#define USER_OPTION "(?:-[a-z]*?u|--(?:proxy-)?user)(?:" GAP "|=)?[^\\s\\x1f:%]*+[:%]"

static const struct {
    const char *program; /* the rule holds only after this has matched; NULL if it always does */
    const char *secret;
} rules[] = {
    {NULL, "\\b(?:password|identified(?:\\s++with\\s++\\w++)?\\s++by)\\s++" SQL_STRING},
    {NULL,
     NAME "(?:\\\\?[\"']\\s*+:\\s*+\\K\\\\?\"(?:\\\\\\\\|[^\"\\x1f]|(?<=\\\\)\"(?![,}]))*+\"?|"
          "[\"']?:\\s*+\\K(?:'[^'\\x1f]*+'?|[^'\"\\x1f]++))"}, /* JSON, and HTTP headers */
    {NULL, ARGUMENT_START NOT_A_SCRIPT NAME "=" REST_OF_ARGUMENT},
    {NULL, ARGUMENT_START OPTION "\\x1f(?!--)" REST_OF_ARGUMENT},
    {NULL, NAME "(?:=| ++= *+(?=[\"']))" SHELL_WORD},
    {NULL, WORD_START OPTION "\\s++(?!--)" SHELL_WORD},
    {NULL, "(?:://[^\\s\\x1f/:]*+|(?<![\\w.%/:-])[\\w.%-]++):(?!//)\\K[^\\s\\x1f]{1,512}(?=@)"},
    {NULL, "://\\K[\\w.%-]{16,}+(?=@)|\\brediss?://\\K[^\\s\\x1f/:@]++(?=@)"},
    {NULL, ARGUMENT_START "(?:requirepass|masterauth)\\x1f" REST_OF_ARGUMENT},
    {NULL, "\\b(?:bearer|requirepass|masterauth)" GAP "++" SHELL_WORD},
    {NULL, "(?-i)(?<![\\w-])(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-|[sr]k_live_|AKIA|eyJ)"
           "\\K[\\w.-]{16,}+"},
    {PROGRAM("(?:mysql|mariadb)[\\w-]*+|7z[ar]?|rar|unrar"), JOINED_OPTION("p")},
    {PROGRAM("sshpass|mongo\\w*+|(?:docker|podman|helm|az|oc)" GAP "(?:registry" GAP ")?login"),
     SHORT_OPTION("p")},
    {PROGRAM("(?:redis|valkey|keydb)-\\w++"),
     SHORT_OPTION("a") "|" GAP "(?i)auth" GAP REST_OF_ARGUMENT},
    {PROGRAM("ldap\\w++"), SHORT_OPTION("w")},
    {PROGRAM("sqlcmd|bcp|ipmitool|zip|unzip|mosquitto_\\w++"), SHORT_OPTION("P")},
    {PROGRAM("openssl"), SHORT_OPTION("[kK](?=" GAP ")")},
    {PROGRAM("keytool|jarsigner|openssl"), "-pass(?:in|out)" GAP SHELL_WORD},
    {PROGRAM("curl|smbclient"),
     "\\x1f" USER_OPTION REST_OF_ARGUMENT "|\\s" USER_OPTION "\\K[^\\x1f\\s]++"},
};

typedef struct {
    GRegex *program, *secret;
} CompiledRule;

static GRegex *compile(const char *pattern)
{
    return pattern ? g_regex_new(pattern, G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL) : NULL;
}

static void *compile_rules(void *unused G_GNUC_UNUSED)
{
    static CompiledRule compiled[G_N_ELEMENTS(rules)];
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        compiled[i] = (CompiledRule){compile(rules[i].program), compile(rules[i].secret)};
    return compiled;
}

/* Returns new text, or NULL if the search failed. */
static char *apply(const CompiledRule *rule, const char *text)
{
    int start = 0;
    g_autoptr(GMatchInfo) match = NULL;
    if (rule->program && !g_regex_match(rule->program, text, 0, &match))
        return g_strdup(text);
    if (match)
        g_match_info_fetch_pos(match, 0, NULL, &start);
    g_autofree char *before = g_strndup(text, (size_t)start);
    g_autofree char *after =
        g_regex_replace_literal(rule->secret, text + start, -1, 0, "***", 0, NULL);
    return after ? g_strconcat(before, after, NULL) : NULL;
}

char *secrets_mask(const char *arguments)
{
    static GOnce once = G_ONCE_INIT;
    const CompiledRule *compiled = g_once(&once, compile_rules, NULL);
    char *text = g_strdup(arguments);
    for (size_t i = 0; text && i < G_N_ELEMENTS(rules); i++) {
        g_autofree char *before = text;
        text = apply(&compiled[i], before);
    }
    return text;
}

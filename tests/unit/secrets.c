/* Masking passwords and tokens in command lines, and cutting long ones down. */
#include "process/secrets.h"
#include "process/command_line.h"
#include "support/suites.h"

/* In these, | stands between arguments. */
static char *masked(const char *arguments)
{
    g_autofree char *separated = g_strdelimit(g_strdup(arguments), "|", ARGUMENT_SEPARATOR[0]);
    return command_line_text(separated);
}

static const struct {
    const char *arguments, *text;
} secrets[] = {
    {"app|--password=hunter2|-v", "app --password=*** -v"},
    {"app|--password=two words|-v", "app --password=*** -v"},
    {"app|--token|two words|file", "app --token *** file"},
    {"app|-api-key|-hunter2", "app -api-key ***"},
    {"java|-Ddb.password=hunter2|Main", "java -Ddb.password=*** Main"},
    {"env|AWS_SECRET_ACCESS_KEY=a/b|KEY=x|PGPASSWORD=y|HOME=/",
     "env AWS_SECRET_ACCESS_KEY=*** KEY=*** PGPASSWORD=*** HOME=/"},
    {"docker|run|--env=DB_PASS=hunter2|image", "docker run --env=DB_PASS=*** image"},
    {"/usr/bin/mysql|-uroot|-phunter2|shop", "/usr/bin/mysql -uroot -p*** shop"},
    {"redis-cli|-p|6379|-a|hunter2|ping", "redis-cli -p 6379 -a *** ping"},
    {"redis-cli|AUTH|hunter2", "redis-cli AUTH ***"},
    {"redis-server|--requirepass|hunter2", "redis-server --requirepass ***"},
    {"sshpass|-p|hunter2|ssh|host", "sshpass -p *** ssh host"},
    {"docker|login|-u|me|-p|hunter2", "docker login -u me -p ***"},
    {"psql|postgres://app:hun@ter/2@db/shop", "psql postgres://app:***@db/shop"},
    {"psql|host=db password='a b' user=app", "psql host=db password=*** user=app"},
    {"psql|-c|alter role app password 'a b'", "psql -c alter role app password ***"},
    {"app|redis://:hunter2@cache", "app redis://:***@cache"},
    {"app|--dsn=app:hunter2@tcp(db)/shop", "app --dsn=app:***@tcp(db)/shop"},
    {"git|clone|https://0123456789abcdef0123@host/r", "git clone https://***@host/r"},
    {"curl|https://host/a?x=1&access_token=hunter2", "curl https://host/a?x=1&access_token=***"},
    {"curl|-H|Authorization: Bearer hunter2|host", "curl -H Authorization: *** host"},
    {"curl|-H|X-Api-Key:hunter2|host", "curl -H X-Api-Key:*** host"},
    {"curl|-su|me:hunter2|host", "curl -su me:*** host"},
    {"curl|-d|{\"user\":\"me\",\"password\": \"a b\",\"n\":1}",
     "curl -d {\"user\":\"me\",\"password\": ***,\"n\":1}"},
    {"curl|-u|me:two words|host", "curl -u me:*** host"},
    {"sh|-c|curl -u me:hunter2 host", "sh -c curl -u me:*** host"},
    {"redis-cli|config|set|requirepass|two words", "redis-cli config set requirepass ***"},
    {"redis-cli|-u|redis://hunter2@cache", "redis-cli -u redis://***@cache"},
    {"psql|-c|alter role app password 'it''s' login", "psql -c alter role app password *** login"},
    {"mysql|-e|create user app identified by \"a b\"",
     "mysql -e create user app identified by ***"},
    {"sh|-c|app --password \"a\\\"b c\" -v", "sh -c app --password *** -v"},
    {"python3|-c|password = 'a b' # c", "python3 -c password = *** # c"},
    {"app|--apiKeyValue=hunter2|--passcode|1234", "app --apiKeyValue=*** --passcode ***"},
    {"openssl|rsa|-passin|pass:hunter2", "openssl rsa -passin ***"},
    {"app|ghp_0123456789abcdefghij", "app ghp_***"},
    {"sh|-c|TOKEN=\"a b\" app --secret 'c d' && mysql -phunter2 shop",
     "sh -c TOKEN=*** app --secret *** && mysql -p*** shop"},
    {"sh|-c|curl -H 'Authorization: Basic aGk=' host", "sh -c curl -H 'Authorization: ***' host"},
    {"worker: --password hunter2 \xff", "worker: --password *** \xff"},
};

TEST_EACH(a_secret_is_masked, G_N_ELEMENTS(secrets))
{
    g_autofree char *text = masked(secrets[_i].arguments);
    ck_assert_str_eq(text, secrets[_i].text);
}

static const char *const harmless[] = {
    "cc1|-quiet|src/token.c|-dumpbase|password.c|-pthread|-o|auth.o",
    "app|--password-file|/etc/app|--tokenizer|fast|--keyboard=us",
    "psql|--no-password|-p|5432|shop",
    "mysql|-p|shop",
    "ssh|-p|22|-a|me@host",
    "curl|https://host:8080/a/b|git@host:repo",
    "postgres: app shop 10.0.0.7(4312) UPDATE waiting",
    "make|-j4|CFLAGS=-O2|KEYBOARD=us",
};

TEST_EACH(other_arguments_are_kept, G_N_ELEMENTS(harmless))
{
    g_autofree char *text = masked(harmless[_i]);
    g_autofree char *expected = g_strdelimit(g_strdup(harmless[_i]), "|", ' ');
    ck_assert_str_eq(text, expected);
}

static const char *const fillers[] = {"a", "key", "a:", "-key ", "\"", "://", "pass=\\", "mysql "};

TEST_EACH(a_secret_after_a_long_hostile_argument_is_never_shown, G_N_ELEMENTS(fillers))
{
    g_autoptr(GString) arguments = g_string_new("app|");
    while (arguments->len < 32000)
        g_string_append(arguments, fillers[_i]);
    g_autofree char *text = masked(g_string_append(arguments, "|--token|hunter2")->str);
    ck_assert(!text || !strstr(text, "hunter2"));
}

TEST(a_long_command_line_loses_options_before_its_file)
{
    g_autoptr(GString) text = g_string_new("cc1");
    for (int i = 0; i < 400; i++)
        g_string_append_printf(text, i == 200 ? " src/a.c" : " -I/usr/include/%d", i);
    g_autofree char *abridged = command_line_abridge(text->str);
    ck_assert_uint_le(strlen(abridged), MAX_COMMAND_SIZE);
    ck_assert(g_str_has_prefix(abridged, "cc1 … src/a.c … -I"));
}

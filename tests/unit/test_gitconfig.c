/* Compares the parser with `git config --list` on seeded random files. */
#include "tests/unit/range.h"
#include "tools/formats/git_config.h"

#include "policy/base/scoped.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

enum { FILES = 600 };

/* In each list, @ stands for a NUL. */
static const char *const starts[] = {"[core]\n",      "[A.b]",    "[a \"B\\\"]\\x\"] ",
                                     "[a\t\"\"]\r\n", "[ \"x\"]", "[a \"b.c@d\"]",
                                     "Key = ",        "k-1=",     "\tk\t=",
                                     "k = ",          "k=",       "k\n",
                                     "# k=1\n",       "; \\\n",   "k\r\n"};
static const char *const pieces[] = {"a",    "B c",  " ",      "\t",  "\r",       "\"a ;#\"",
                                     "\"\"", "\\\n", "\\\r\n", "\\n", "\\b\\t",   "\\\\",
                                     "\\\"", " #\"", "=",      "\f",  "\xc3\xa9", "@"};
static const char *const faults[] = {"\"", "\\", "\\x",          "[",  "[]",  "[a ]", "[a \"b\" ]",
                                     "1",  "_",  "\xef\xbb\xbf", "\v", "k\r", "k #"};

static unsigned seed = 1;
#define PICK(list) (list)[rand_r(&seed) % COUNT(list)]

static size_t generate(char *text)
{
    char *end = stpcpy(text, rand_r(&seed) % 8 ? "" : "\xef\xbb\xbf");
    for (int lines = 1 + rand_r(&seed) % 8; lines > 0; lines--) {
        const char *start = rand_r(&seed) % 16 ? PICK(starts) : PICK(faults);
        end = stpcpy(end, start);
        if (!strchr(start, '=') || strchr(start, '\n'))
            continue;
        for (int count = rand_r(&seed) % 6; count > 0; count--)
            end = stpcpy(end, rand_r(&seed) % 40 ? PICK(pieces) : PICK(faults));
        end = stpcpy(end, lines > 1 || rand_r(&seed) % 2 ? "\n" : "");
    }
    for (char *at = text; at < end; at++)
        *at = *at == '@' ? '\0' : *at;
    return end - text;
}

static void print_setting(const struct git_setting *setting, void *out)
{
    if (*setting->section || setting->subsection)
        fprintf(out, "%s.", setting->section);
    if (setting->subsection)
        fprintf(out, "%s.", setting->subsection);
    fprintf(out, "%s%s%s%c", setting->key, setting->value ? "\n" : "", setting->value ?: "", 0);
}

/* Before 2.45, git turned each unquoted tab or carriage return inside a value into a space. */
static void flatten(char *listing, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (listing[i] == '\t' || listing[i] == '\r')
            listing[i] = ' ';
}

static void random_files_give_what_git_lists(void **state)
{
    (void)state;
    int valid = 0;
    for (int i = 0; i < FILES; i++) {
        char text[2048], theirs[8192], command[100];
        size_t size = generate(text), our_size;
        scoped_file FILE *file = tmpfile();
        assert_int_equal(write(fileno(file), text, size), size);
        rewind(file);
        lseek(fileno(file), 0, SEEK_SET);
        snprintf(command, sizeof command, "cd / && exec git config -f - --list -z <&%d 2>/dev/null",
                 fileno(file));
        FILE *git = popen(command, "r"); /* NOLINT(cert-env33-c) */
        size_t their_size = fread(theirs, 1, sizeof theirs, git);
        bool accepted = pclose(git) == 0;

        scoped_free char *ours = NULL;
        FILE *out = open_memstream(&ours, &our_size);
        int line = gitconfig_parse(text, size, print_setting, out);
        fclose(out);
        flatten(ours, our_size);
        flatten(theirs, their_size);
        if (accepted != (line == 0) || our_size != their_size ||
            memcmp(ours, theirs, our_size) != 0)
            fail_msg("file %d differs: %s", i, text);
        valid += accepted;
    }
    assert_between(valid, FILES / 4, FILES - FILES / 10);
}

static void ignore(const struct git_setting *setting, void *context)
{
    (void)setting;
    (void)context;
}

static void an_error_gives_its_line(void **state)
{
    (void)state;
    static const char text[] = "[a]\r\nb = c\\\nd\ne = \"f\ng\n";
    assert_int_equal(gitconfig_parse(text, strlen(text), ignore, NULL), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_files_give_what_git_lists),
        cmocka_unit_test(an_error_gives_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

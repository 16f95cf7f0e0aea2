/* Fuzzes the parser of git's configuration. A file must give the same settings with CRLF. */
#include "tools/formats/git_config.h"

#include "policy/base/scoped.h"

#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void print_setting(const struct git_setting *setting, void *out)
{
    fprintf(out, "%s %s %s %s %d\n", setting->section, setting->subsection ?: "-", setting->key,
            setting->value ?: "-", gitconfig_is(setting, "remote.*.u*"));
}

static char *list(const char *text, size_t size)
{
    char *listing;
    size_t length;
    FILE *out = open_memstream(&listing, &length);
    fprintf(out, "%d", gitconfig_parse(text, size, print_setting, out));
    fclose(out);
    return listing;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_free char *crlf = malloc(2 * size + 1);
    size_t length = 0;
    for (size_t i = 0; i < size; i++) {
        if (data[i] == '\n' && (i == 0 || data[i - 1] != '\r'))
            crlf[length++] = '\r';
        crlf[length++] = (char)data[i];
    }
    scoped_free char *one = list((const char *)data, size), *other = list(crlf, length);
    if (strcmp(one, other) != 0)
        abort();
    return 0;
}

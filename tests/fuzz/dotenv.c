/* Fuzzes the masking of .env files. The copy has the same lines, and a credential that is put at
 * the start of any line does not survive, whatever stands around it. */
#include "tools/mask/dotenv.h"

#include "policy/base/scoped.h"
#include "policy/compile/build.h"

#include <string.h>

#define SECRET "correct~horse"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct dotenv_rules *usual_rules(void)
{
    static struct dotenv_rules rules;
    if (rules.policy)
        return &rules;
    struct policy *policy;
    struct problem problem;
    struct builder *builder = builder_new(&(struct base_dirs){.workspace = "/w", .home = "/h"});
    if (builder_add_defaults(builder, &problem) < 0 ||
        builder_finish(builder, &policy, &problem) < 0)
        abort();
    builder_free(builder);
    rules.policy = policy;
    return &rules;
}

static char *mask(const char *text, size_t size)
{
    char *copy = malloc(size + !size);
    if (dotenv_mask(usual_rules(), text, size, copy) < 0)
        abort();
    return copy;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const lines[] = {
        "\nAPI_KEY=" SECRET "\n", "\nexport PASSWORD='" SECRET "'\n", "\nTOKEN: \"" SECRET "\"\n",
        "\nURL=pg://me:" SECRET "@db\n", "\n# OLD_SECRET=" SECRET "\n"};
    if (size < 2 || memmem(data, size, SECRET, strlen(SECRET)))
        return 0;
    const char *line = lines[data[0] % COUNT(lines)], *input = (const char *)data + 2;
    size -= 2;
    free(mask(input, size));
    if (size > 0 && (uint8_t)input[0] >= 0xfe) /* in UTF-16 the line would be other characters */
        return 0;

    size_t at = size * data[1] / UINT8_MAX, length = strlen(line), total = size + length;
    scoped_free char *text = malloc(total);
    memcpy(text, input, at);
    memcpy(text + at, line, length); // NOLINT(bugprone-not-null-terminated-result)
    memcpy(text + at + length, input + at, size - at);
    scoped_free char *copy = mask(text, total);
    if (memmem(copy, total, SECRET, strlen(SECRET)))
        abort();
    for (size_t i = 0; i < total; i++)
        if ((text[i] == '\n') != (copy[i] == '\n'))
            abort();
    return 0;
}

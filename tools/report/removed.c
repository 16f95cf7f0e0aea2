/* Mentions removed variables when they may be the cause, and no more often. */
#include "tools/report/removed.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/report/message.h"

#include <ctype.h>

#define LISTED_MARKER ".removed-listed" /* in the session's directory */

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static bool is_named(char *const *argv, const char *name)
{
    for (; argv && *argv && name[0]; argv++)
        for (const char *at = *argv; (at = strstr(at, name)); at++)
            if ((at == *argv || !is_name_character(at[-1])) && !is_name_character(at[strlen(name)]))
                return true;
    return false;
}

static bool should_list_all(const struct project *project, bool had_denial)
{
    if (!project->session_dir || project->outer)
        return had_denial;
    scoped_free char *marker = file_join(project->session_dir, LISTED_MARKER);
    int error = file_create(marker, "", 0, 0600);
    return error == 0 || (error != -EEXIST && had_denial);
}

void removed_explain(struct formatter *output, const struct report_settings *settings,
                     bool had_denial)
{
    const char *const *removed = (const char *const *)settings->removed_variables;
    const char *named[RECORD_LIST_LIMIT + 1] = {NULL};
    size_t count = 0;
    if (!removed || !removed[0])
        return;
    for (size_t i = 0; removed[i] && count < RECORD_LIST_LIMIT; i++)
        if (is_named(settings->argv, removed[i]))
            named[count++] = removed[i];
    if (count == 0 && !should_list_all(settings->project, had_denial))
        return;
    format_add(output, STYLE_PLAIN, had_denial ? "  " : "cordon: the command failed. ");
    message_removed(output, count ? named : removed, false);
}

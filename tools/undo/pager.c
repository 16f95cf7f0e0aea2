/* Shows a patch on standard output: as it is for a program, and made harmless for a terminal. */
#include "tools/undo/pager.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/formats/formatter.h"
#include "tools/undo/patch.h"

#include <signal.h>
#include <string.h>

/* The pager is the user's choice, but is not looked for where a command could have planted it. */
static FILE *open_pager(const struct project *project)
{
    scoped_free char *path = patch_search_path(project);
    scoped_free char *less = file_search_program("less", path);
    const char *pager = getenv("PAGER") ?: less ? "less" : "";
    if (!pager[0] || chdir("/") < 0)
        return NULL;
    setenv("PATH", path, true);
    setenv("LESS", "FRX", false);
    signal(SIGPIPE, SIG_IGN);
    fflush(stdout);
    FILE *stream = popen(pager, "w"); /* NOLINT(cert-env33-c): $PAGER is a shell command */
    signal(SIGINT, stream ? SIG_IGN : SIG_DFL);
    return stream;
}

static enum style style_of(const char *line, bool *in_header)
{
    *in_header = strncmp(line, "diff ", strlen("diff ")) == 0 ? true
                 : line[0] == '@'                             ? false
                                                              : *in_header;
    if (*in_header)
        return strchr(line, ' ') ? STYLE_BOLD : STYLE_PLAIN;
    return line[0] == '+'   ? STYLE_GREEN
           : line[0] == '-' ? STYLE_RED
           : line[0] == ' ' ? STYLE_PLAIN
                            : STYLE_FAINT;
}

/* Tabs stay tabs. Every other control character, a NUL too, is shown as an escape. */
static void show_line(struct formatter *output, enum style style, const char *line, size_t length)
{
    for (size_t at = 0; at < length; at++) {
        size_t span = strcspn(line + at, "\t\n");
        if (span > 0)
            format_add(output, style, "%.*s", (int)span, line + at);
        at += span;
        if (at < length && line[at])
            fputc(line[at], output->out);
        else if (at < length)
            format_add(output, style, "\\x00");
    }
}

void pager_show(const struct project *project, FILE *patch)
{
    bool is_terminal = isatty(STDOUT_FILENO), in_header = false;
    struct formatter output = format_on_stdout(&project->dirs);
    FILE *pager = is_terminal ? open_pager(project) : NULL;
    output.out = pager ? pager : stdout;
    scoped_free char *line = NULL;
    size_t room = 0;
    for (ssize_t length; !ferror(output.out) && (length = getline(&line, &room, patch)) > 0;) {
        if (is_terminal)
            show_line(&output, style_of(line, &in_header), line, length);
        else
            fwrite(line, 1, length, stdout);
    }
    if (pager)
        pclose(pager);
}

/* `cordon import`: prints another tool's settings as a policy. */
#include "tools/project/import/import.h"
#include "policy/base/scoped.h"
#include "tools/project/project.h"

static int import_main(const struct options *options)
{
    if (options->operand_count != 1) {
        command_say("name one settings file, as in 'cordon import ~/.srt-settings.json'");
        return EXIT_ERROR;
    }
    struct problem problem;
    struct imported imported;
    scoped_project struct project project = {0};
    if (project_find(options, &project, &problem) < 0 ||
        import_file(options->operands[0], &project.dirs, &imported, &problem) < 0)
        return command_fail(&problem, EXIT_ERROR);
    for (size_t i = 0; i < imported.warning_count; i++)
        command_say("%s", imported.warnings[i]);
    fputs(imported.text, stdout);
    import_release(&imported);
    return 0;
}

const struct command command_import = {
    .name = "import",
    .usage = "[OPTIONS] FILE",
    .summary = "print the settings of srt, Claude Code or Cursor as a policy",
    .help = "Reads srt's settings, the sandbox and permissions keys of Claude Code's, or Cursor's\n"
            "sandbox.json, and prints a policy that keeps their precedence. Each setting with no\n"
            "equivalent gets a warning. To use such a file as it is, give it to --policy.\n",
    .options = "workspace",
    .main = import_main,
};

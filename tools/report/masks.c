/* Gives the supervisor a masked file's copy, or tells the user why there is none. */
#include "tools/report/masks.h"

#include "tools/mask/copy.h"
#include "tools/report/state.h"
#include "tools/secrets/secrets.h"
#include "tools/secrets/seed.h"

#include <errno.h>
#include <string.h>

static const char *find_stand_in(const void *secrets, const char *name)
{
    for (size_t i = 0; i < secrets_count(secrets); i++)
        if (strcmp(secrets_name(secrets, i), name) == 0)
            return secrets_stand_in(secrets, i);
    return NULL;
}

int masks_answer(struct report *context, const char *fields)
{
    const struct report_settings *settings = &context->settings;
    const struct project *project = settings->project;
    /* A container's frames can be forged, and could name any file of the host. */
    if (settings->options->container || policy_container(project->policy))
        return -ENOTSUP;
    struct dotenv_rules rules = {
        .policy = project->policy, .injected = find_stand_in, .context = settings->secrets};
    struct problem problem;
    scoped_report struct report *report = report_enter(context);
    int result =
        secrets_seed(project, &rules.seed, &problem) ?: mask_copy_answer(&rules, fields, &problem);
    if (result < 0)
        report_add_notice(report, problem.text);
    return result;
}

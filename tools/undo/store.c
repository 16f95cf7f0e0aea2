/* Names the journals in Cordon's state. */
#include "tools/undo/store.h"

#include "policy/base/hash.h"
#include "policy/base/scoped.h"
#include "tools/log/store.h"

#include <inttypes.h>
#include <time.h>

char *undo_store_root(const struct project *project)
{
    return string_format("%s/undo", project->state_dir);
}

char *undo_store_directory(const struct project *project, const char *workspace)
{
    scoped_free char *root = undo_store_root(project);
    return string_format("%s/%016" PRIx64, root, hash_string(workspace));
}

uint64_t undo_store_limit(const struct project *project)
{
    return policy_limit(project->policy, LIMIT_UNDO_SIZE);
}

void undo_store_name(const struct project *project, const struct label *label,
                     struct journal_settings *settings)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    scoped_free char *parent = undo_store_directory(project, label->workspace);
    *settings = (struct journal_settings){
        .directory = string_format("%s/%011lld%06ld-%s", parent, (long long)now.tv_sec,
                                   now.tv_nsec / 1000, label->run),
        .label = label_encode(label),
        .file_limit = policy_limit(project->policy, LIMIT_UNDO_FILE),
        .size_limit = undo_store_limit(project),
    };
}

void undo_store_release(struct journal_settings *settings)
{
    free((char *)settings->directory);
    free((char *)settings->label);
    *settings = (struct journal_settings){0};
}

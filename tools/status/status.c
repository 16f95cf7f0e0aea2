/* Reads a workspace's sessions, watchers, questions, grants and journals from Cordon's state. */
#include "tools/status/status.h"

#include "interpose/sandbox.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/approval/mailbox.h"
#include "tools/approval/watchers.h"
#include "tools/log/store.h"
#include "tools/project/grants.h"
#include "tools/project/session.h"
#include "tools/status/processes.h"
#include "tools/undo/history.h"
#include "tools/undo/prune.h"
#include "tools/undo/store.h"

#include <string.h>

struct gathering {
    const struct project *project;
    bool for_sandbox;
    json_t *sessions, *grants;
};

static json_t *time_to_json(time_t when)
{
    struct tm fields;
    char text[32];
    bool known = when && gmtime_r(&when, &fields) && strftime(text, sizeof text, "%FT%TZ", &fields);
    return known ? json_string(text) : NULL;
}

/* A grant's text is a comment, and then a section's line and a rule's line for each rule. */
static json_t *rules_to_json(char *text)
{
    json_t *rules = json_array();
    const char *section = "";
    for (const char *line; (line = strsep(&text, "\n"));) {
        if (line[0] == '[') {
            section = line;
        } else if (line[0] && line[0] != ';') {
            scoped_free char *rule = string_format("%s %s", section, line);
            json_array_append_new(rules, record_string(rule));
        }
    }
    return rules;
}

/* Those of the project's session, or else those of its workspace. */
static void add_grants(json_t *array, const struct project *project, bool of_session)
{
    scoped_grants struct grant *grants = grants_load(project);
    for (const struct grant *grant = grants; grant; grant = grant->next) {
        if ((grant->kind == GRANT_SESSION) != of_session)
            continue;
        const char *span = of_session ? "session" : grant->kind == GRANT_ONCE ? "once" : "time";
        json_array_append_new(array, json_pack("{ss so* so* so}", "for", span, "until",
                                               time_to_json(grant->until), "session",
                                               of_session ? record_string(project->session) : NULL,
                                               "rules", rules_to_json(grant->text)));
    }
}

static bool may_see(const struct gathering *gathering, const char *session)
{
    const char *own = gathering->project->session;
    return !gathering->for_sandbox || (own && session && strcmp(own, session) == 0);
}

static void add_session(const struct project *in_session, struct timespec used, void *context)
{
    const struct gathering *gathering = context;
    if (!may_see(gathering, in_session->session))
        return;
    int runs = sandbox_count_session(in_session->session_dir);
    json_array_append_new(
        gathering->sessions,
        json_pack("{so so* si so}", "session", record_string(in_session->session), "used",
                  time_to_json(used.tv_sec), "runs", runs > 0 ? runs : 0, "processes",
                  runs > 0 ? processes_of(in_session->session_dir) : json_array()));
    add_grants(gathering->grants, in_session, true);
}

static void add_watcher(const struct watcher *watcher, void *array)
{
    json_array_append_new(array, json_pack("{si sb sb sb}", "pid", (int)watcher->pid, "ask",
                                           watcher->holds, "away", watcher->away, "responds",
                                           watcher->responds));
}

static json_t *questions_to_json(const struct gathering *gathering)
{
    json_t *array = json_array();
    scoped_questions struct posted_question *list = mailbox_list(gathering->project);
    for (const struct posted_question *each = list; each; each = each->next)
        if (may_see(gathering, each->record->session))
            json_array_append(array, each->json);
    return array;
}

static json_t *journal_to_json(const struct project *project)
{
    struct problem problem;
    scoped_history struct history history = {0};
    uint64_t bytes = 0;
    int pending = 0;
    history_load(project, project->dirs.workspace, &history, &problem);
    for (size_t i = 0; i < history.count; i++) {
        bytes += history.entries[i].summary.bytes;
        pending += history_is_pending(&history.entries[i]);
    }
    return json_pack("{si sI sI sI}", "runs", pending, "bytes", (json_int_t)bytes, "total_bytes",
                     (json_int_t)prune_measure(project), "limit_bytes",
                     (json_int_t)undo_store_limit(project));
}

static json_t *gather(const struct project *project, bool for_sandbox)
{
    struct gathering gathering = {project, for_sandbox, json_array(), json_array()};
    json_t *watchers = json_array();
    add_grants(gathering.grants, project, false);
    session_each(project, add_session, &gathering);
    watchers_each(project, add_watcher, watchers);
    return json_pack("{so so so so so so}", "workspace", record_string(project->dirs.workspace),
                     "sessions", gathering.sessions, "watchers", watchers, "questions",
                     questions_to_json(&gathering), "grants", gathering.grants, "journal",
                     journal_to_json(project));
}

int status_answer(const struct project *project)
{
    json_auto_t *status = gather(project, true);
    scoped_fd int fd = store_nameless_file();
    if (fd < 0 || json_dumpfd(status, fd, JSON_COMPACT) < 0)
        return fd < 0 ? fd : -EIO;
    lseek(fd, 0, SEEK_SET);
    return scoped_take(&fd);
}

json_t *status_fetch(const struct project *project, struct problem *problem)
{
    if (!project->outer)
        return gather(project, false);
    scoped_fd int fd = sandbox_query(STATUS_QUESTION);
    json_t *status = fd < 0 ? NULL : json_loadfd(fd, 0, NULL);
    if (!status)
        problem_set(problem, EIO, "cannot get the status from the sandbox around this: %s",
                    strerror(fd < 0 ? -fd : EPROTO));
    return status;
}

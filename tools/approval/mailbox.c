/*
 * A question is the file question.ID. It is answered by renaming it to reply-WORD.ID and withdrawn
 * by unlinking it, so exactly one of those happens.
 */
#include "tools/approval/mailbox.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/log/store.h"
#include "tools/project/grants.h"
#include "tools/project/typed_rules.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#define QUESTION "question."
#define REPLY "reply-"
#define ABANDONED_SECONDS 2

static const struct {
    enum answer answer;
    const char *word;
} choices[] = {{ANSWER_ONCE, "once"},
               {ANSWER_SESSION, "session"},
               {ANSWER_ALWAYS, "always"},
               {ANSWER_NO, "no"}};

enum answer mailbox_parse_answer(const char *word)
{
    for (size_t i = 0; i < COUNT(choices); i++)
        if (strcmp(word, choices[i].word) == 0)
            return choices[i].answer;
    return ANSWER_NONE;
}

const char *mailbox_answer_word(enum answer answer)
{
    for (size_t i = 0; i < COUNT(choices); i++)
        if (answer == choices[i].answer)
            return choices[i].word;
    return "";
}

bool mailbox_takes(const struct record *question, enum answer answer)
{
    if (answer == ANSWER_SESSION)
        return question->text;
    return answer != ANSWER_ALWAYS || (question->fix_rules && question->fix_rules[0]);
}

static char *question_path(const char *directory, const char *id)
{
    return string_format("%s/" QUESTION "%s", directory, id);
}

static char *reply_path(const char *directory, const char *id, enum answer answer)
{
    return string_format("%s/" REPLY "%s.%s", directory, mailbox_answer_word(answer), id);
}

int mailbox_post(const struct project *project, const struct record *record, int seconds,
                 struct posting *posting)
{
    *posting = (struct posting){.directory = grants_workspace_directory(project), .fd = -1};
    store_choose_id(posting->id);
    struct record placed = *record;
    placed.workspace = project->dirs.workspace;
    placed.session = project->session;
    json_auto_t *json = record_to_json(&placed);
    json_object_set_new(json, "seconds", json_integer(seconds));
    scoped_free char *text = json_dumps(json, JSON_COMPACT | JSON_ENSURE_ASCII);
    scoped_free char *path = question_path(posting->directory, posting->id);
    int error = text ? grants_create_file(path, text) : -ENOMEM;
    if (error)
        return error;
    posting->fd = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    return (int)or_errno(flock(posting->fd, LOCK_EX));
}

enum answer mailbox_collect(const struct posting *posting, bool last)
{
    scoped_free char *path = question_path(posting->directory, posting->id);
    if (last ? grants_remove_file(path) == 0 : access(path, F_OK) == 0)
        return ANSWER_NONE;
    for (size_t i = 0; i < COUNT(choices); i++) {
        scoped_free char *reply = reply_path(posting->directory, posting->id, choices[i].answer);
        if (grants_remove_file(reply) == 0)
            return choices[i].answer;
    }
    return ANSWER_FAILED;
}

void mailbox_close(struct posting *posting)
{
    scoped_close(&posting->fd);
    free(posting->directory);
}

/* Returns a descriptor if a run still waits on the file. What a dead run left is removed. */
static int open_if_awaited(const char *path)
{
    scoped_fd int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || flock(fd, LOCK_SH | LOCK_NB) < 0)
        return scoped_take(&fd);
    if (fstat(fd, &status) == 0 && time(NULL) - status.st_mtime > ABANDONED_SECONDS)
        grants_remove_file(path);
    return -1;
}

static json_t *as_question(const char *text, const struct posted_question *question)
{
    json_t *json = json_loads(text, 0, NULL), *answers = json_array();
    for (size_t i = 0; i < COUNT(choices); i++)
        if (mailbox_takes(question->record, choices[i].answer))
            json_array_append_new(answers, json_string(choices[i].word));
    json_object_set_new(json, "type", json_string("question"));
    json_object_set_new(json, "id", json_string(question->id));
    json_object_set_new(json, "answers", answers);
    return json;
}

static struct posted_question *read_question(const struct project *project, int fd, const char *id)
{
    scoped_free char *text = NULL;
    scoped_free struct record_space *space = malloc(sizeof *space);
    struct record record;
    size_t size;
    if (!space || file_read_fd(fd, RECORD_LINE_LIMIT, &text, &size) < 0 ||
        record_decode(text, size, space, &record) < 0 || record.type != RECORD_DECISION ||
        !record.time || !record.workspace || strcmp(record.workspace, project->dirs.workspace) != 0)
        return NULL;
    struct record *copy = record_copy(&record);
    if (!copy)
        return NULL;
    struct posted_question *question = memory_allocate(1, sizeof *question);
    snprintf(question->id, sizeof question->id, "%.8s", id);
    question->record = copy;
    question->json = as_question(text, question);
    return question;
}

static int compare_ages(const struct posted_question *left, const struct posted_question *right)
{
    return strcmp(left->record->time, right->record->time) ?: strcmp(left->id, right->id);
}

static struct posted_question *list_all(const struct project *project)
{
    scoped_free char *directory = grants_workspace_directory(project);
    scoped_dir DIR *dir = opendir(directory);
    struct posted_question *list = NULL;
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        bool asks = strncmp(entry->d_name, QUESTION, strlen(QUESTION)) == 0;
        if (!asks && strncmp(entry->d_name, REPLY, strlen(REPLY)) != 0)
            continue;
        scoped_free char *path = file_join(directory, entry->d_name);
        scoped_fd int fd = open_if_awaited(path);
        struct posted_question *question =
            asks && fd >= 0 ? read_question(project, fd, entry->d_name + strlen(QUESTION)) : NULL;
        if (!question)
            continue;
        struct posted_question **link = &list;
        while (*link && compare_ages(*link, question) < 0)
            link = &(*link)->next;
        question->next = *link;
        *link = question;
    }
    return list;
}

static bool same_text(const char *left, const char *right)
{
    return strcmp(left ?: "", right ?: "") == 0;
}

bool mailbox_is_same(const struct record *left, const struct record *right)
{
    return same_text(left->op, right->op) && same_text(left->target, right->target) &&
           same_text(left->program, right->program) && same_text(left->address, right->address) &&
           left->symlink == right->symlink && same_text(left->rule.text, right->rule.text) &&
           same_text(left->fix, right->fix);
}

static void remove_first(struct posted_question **list)
{
    struct posted_question *question = *list;
    *list = question->next;
    free(question->record);
    json_decref(question->json);
    free(question);
}

struct posted_question *mailbox_list(const struct project *project)
{
    struct posted_question *list = list_all(project);
    for (struct posted_question *kept = list; kept; kept = kept->next) {
        for (struct posted_question **link = &kept->next; *link;) {
            if (mailbox_is_same(kept->record, (*link)->record))
                remove_first(link);
            else
                link = &(*link)->next;
        }
    }
    return list;
}

void mailbox_release(struct posted_question **questions)
{
    while (*questions)
        remove_first(questions);
}

static int add_personal_rule(const struct project *project, const struct record *question,
                             struct problem *problem)
{
    scoped_typed_rules struct typed_rules rules = {0};
    return typed_rules_read_fix(&project->dirs, question->fix_rules, &rules, problem)
               ?: project_add_rules(project, true, rules.lines, rules.count, problem);
}

int mailbox_answer(const struct project *project, const char *id, enum answer answer,
                   struct problem *problem)
{
    scoped_questions struct posted_question *list = list_all(project);
    const struct posted_question *chosen = list;
    while (chosen && strcmp(chosen->id, id) != 0)
        chosen = chosen->next;
    if (chosen && !mailbox_takes(chosen->record, answer))
        return problem_set(problem, EINVAL,
                           "no rule can allow this for longer; answer once or no instead");
    int error =
        chosen && answer == ANSWER_ALWAYS ? add_personal_rule(project, chosen->record, problem) : 0;
    if (error)
        return error;
    scoped_free char *directory = grants_workspace_directory(project);
    bool delivered = chosen && answer == ANSWER_ALWAYS;
    for (const struct posted_question *each = list; chosen && each; each = each->next) {
        scoped_free char *from = question_path(directory, each->id);
        scoped_free char *to = reply_path(directory, each->id, answer);
        delivered |= mailbox_is_same(chosen->record, each->record) && rename(from, to) == 0;
    }
    if (!delivered)
        return problem_set(problem, ENOENT,
                           "no question '%.40s' is waiting in %s; `cordon status` lists those that "
                           "are",
                           id, project->dirs.workspace);
    return 0;
}

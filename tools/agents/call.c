/* Reads a hook's input and prints its reply. */
#include "tools/agents/call.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"

#include <string.h>

#define INPUT_LIMIT (16 << 20)

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text && *text ? text : NULL;
}

static int parse_input(enum hook_event event, struct hook_call *call, struct problem *problem)
{
    if (isatty(STDIN_FILENO))
        return problem_set(problem, EINVAL,
                           "a hook reads a tool call from its agent; try `cordon setup %s`",
                           call->agent->name);
    scoped_free char *text = NULL;
    size_t size;
    int result = file_read_fd(STDIN_FILENO, INPUT_LIMIT, &text, &size);
    if (result < 0)
        return problem_set(problem, -result, "cannot read the hook's input: %s",
                           result == -EFBIG ? "it is over 16 MB" : strerror(-result));
    json_error_t error;
    call->json = json_loadb(text, size,
                            event == HOOK_BEFORE ? JSON_REJECT_DUPLICATES : JSON_ALLOW_NUL, &error);
    if (!call->json)
        return problem_set(problem, EINVAL, "the hook's input is not valid JSON: %s", error.text);
    return 0;
}

int call_read(const struct agent *agent, enum hook_event event, struct hook_call *call,
              struct problem *problem)
{
    const struct agent_hook *hook = &agent->hook;
    *call = (struct hook_call){.agent = agent};
    int result = parse_input(event, call, problem);
    if (result < 0)
        return result;
    /* Copilot CLI may give the arguments as a string of JSON, and a patch as a plain one. */
    json_t *input = json_object_get(call->json, hook->input_key ?: "tool_input");
    call->input = json_is_string(input)
                      ? json_loads(json_string_value(input), JSON_REJECT_DUPLICATES, NULL)
                      : NULL;
    call->input = call->input ?: json_incref(input);
    call->tool = text_of(call->json, hook->tool_key ?: "tool_name");
    call->id = text_of(call->json, "tool_use_id") ?: text_of(call->json, "tool_call_id");
    call->cwd = text_of(call->json, "cwd");

    /* Cursor runs a user's hooks in ~/.cursor, and one goose may serve several directories. */
    const char *root =
        agent->shell.fixed_directory
            ? text_of(call->json, "working_dir")
            : json_string_value(json_array_get(json_object_get(call->json, "workspace_roots"), 0));
    if (root && chdir(root) < 0)
        return problem_set(problem, errno, "cannot enter %s, which %s works in: %s", root,
                           agent->title, strerror(errno));

    /* As cordon-bash does. */
    const char *named = agent->attachment != ATTACH_HOOK ? getenv("CORDON_SESSION") : NULL;
    const char *id = text_of(call->json, hook->session_key ?: "session_id");
    call->own_session = !named || !*named;
    if (!call->own_session)
        call->session = string_format("%s", named);
    else if (id)
        call->session = agent_session(agent, id);
    return 0;
}

void call_release(struct hook_call *call)
{
    free(call->session);
    json_decref(call->input);
    json_decref(call->json);
}

/* A model can choose the directory of its first command, and so would choose the workspace. The
 * hook runs in the agent's own directory, so the session begins here. On a full disk calls go on
 * without it, or none could free the space. */
int call_join_session(const struct hook_call *call, struct project *project,
                      struct problem *problem)
{
    const struct options options = {.session = call->session};
    int error = project_find(&options, project, problem);
    if (error)
        return error;
    error = project_begin_session(&options, project, problem);
    return error == -ENOSPC || error == -EDQUOT ? 0 : error;
}

/* Uses the answer up. */
static int print_reply(const struct agent_hook *hook, json_t *answer, bool wraps,
                       struct problem *problem)
{
    json_auto_t *whole = answer;
    if (wraps) {
        json_t *inner = json_pack("{ss}", "hookEventName", hook->event);
        json_object_update_new(inner, answer);
        whole = json_pack("{so}", "hookSpecificOutput", inner);
    }
    if (json_dumpf(whole, stdout, JSON_COMPACT) < 0 || puts("") < 0 || fflush(stdout) != 0)
        return problem_set(problem, EIO, "cannot write the hook's reply: %s", strerror(errno));
    return 0;
}

int call_reply_input(const struct hook_call *call, struct problem *problem)
{
    const struct agent_hook *hook = &call->agent->hook;
    json_t *answer = json_pack("{ss* sO}", hook->decision, hook->must_allow ? "allow" : NULL,
                               hook->input, call->input);
    return print_reply(hook, answer, hook->event, problem);
}

int call_reply_verdict(const struct hook_call *call, enum verdict verdict, const char *reason,
                       struct problem *problem)
{
    const struct agent_hook *hook = &call->agent->hook;
    const char *word = verdict == VERDICT_ASK && hook->can_ask ? "ask" : hook->denial ?: "deny";
    json_t *answer = json_pack("{ss}", hook->decision, word);
    for (size_t i = 0; i < COUNT(hook->reasons) && hook->reasons[i]; i++)
        json_object_set_new(answer, hook->reasons[i],
                            json_string(reason) ?: json_string("cordon: see `cordon why`"));
    return print_reply(hook, answer, hook->wraps_decision, problem);
}

int call_reply_pass(const struct hook_call *call, const char *warning, struct problem *problem)
{
    const struct agent_hook *hook = &call->agent->hook;
    if (warning)
        command_say("%s", warning);
    if (hook->must_answer)
        return print_reply(hook, json_pack("{ss}", hook->decision, "allow"), false, problem);
    if (!warning || hook->form < FORM_GROUP)
        return 0;
    scoped_free char *printable = string_printable(warning);
    return print_reply(hook, json_pack("{ss+}", "systemMessage", "cordon: ", printable), false,
                       problem);
}

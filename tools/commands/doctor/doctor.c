/* `cordon doctor`: says what this machine offers, and proves it in a scratch sandbox. */
#include "policy/base/scoped.h"
#include "tools/agents/settings/status.h"
#include "tools/command.h"
#include "tools/commands/doctor/trials.h"
#include "tools/descriptors.h"

#include <jansson.h>
#include <string.h>

enum { MOST_FACILITIES = 32, DOCTOR_DESCRIPTORS = 2 * DESCRIPTORS_FOR_SANDBOX, EXIT_FAULTY = 1 };

struct findings {
    struct facility facilities[MOST_FACILITIES];
    size_t facility_count;
    struct trials trials;
    struct project project; /* for the agents' settings */
    const char *obstacle;   /* why there were no trials */
};

static const char *const way_titles[WAY_COUNT] = {
    [WAY_HOOK] = "hooked functions",
    [WAY_DIRECT] = "direct system calls",
    [WAY_FORGED] = "calls with a forged mark",
};

static bool is_sound(const struct findings *findings)
{
    for (size_t i = 0; i < findings->trials.count; i++)
        if (trial_fault(&findings->trials.all[i]))
            return false;
    return !findings->obstacle;
}

static const char *result_text(int result)
{
    switch (result) {
    case 0:
        return "done";
    case RESULT_ABSENT:
        return "no such function";
    case RESULT_NOT_HOOKED:
        return "not hooked";
    case RESULT_MALFORMED:
        return "a result that it never gives";
    case RESULT_CRASHED:
        return "crashed or hung";
    default:
        return strerror(result);
    }
}

static const char *purpose_of(const struct trial *trial)
{
    return trial->probe->family != FAMILY_OPEN ? "" : trial->writes ? " to write" : " to read";
}

static void print_way(const struct trials *trials, enum way way)
{
    size_t held = 0, tried = 0, left_out = 0;
    for (const struct trial *trial = trials->all; trial < trials->all + trials->count; trial++) {
        if (trial->way == way) {
            *(trial_applies(trial) ? &tried : &left_out) += 1;
            held += trial_applies(trial) && !trial_fault(trial);
        }
    }
    if (!tried && !left_out)
        return;
    printf("  %-4s %-26s %zu of %zu held", held == tried ? "ok" : "FAIL", way_titles[way], held,
           tried);
    if (left_out)
        printf("; %zu more fail here even without a sandbox", left_out);
    putchar('\n');
    for (const struct trial *trial = trials->all; trial < trials->all + trials->count; trial++) {
        if (trial->way != way || !trial_fault(trial))
            continue;
        printf("         %s%s: %s (allowed: %s;", trial->probe->name, purpose_of(trial),
               trial_fault(trial), result_text(trial->attempts[SIDE_ALLOWED].result));
        printf(" denied: %s)\n", result_text(trial->attempts[SIDE_DENIED].result));
    }
}

static void print_text(const struct findings *findings)
{
    puts("This machine:");
    for (size_t i = 0; i < findings->facility_count; i++) {
        const struct facility *facility = &findings->facilities[i];
        const char *state = facility->present ? "yes" : facility->required ? "NO" : "no";
        printf("  %-4s %-26s %s\n", state, facility->name, facility->detail);
    }
    if (findings->project.dirs.home) {
        puts("\nAgents:");
        agents_print_status(&findings->project);
    }
    if (findings->obstacle) {
        fflush(stdout);
        command_say("%s", findings->obstacle);
        return;
    }
    puts("\nIn a scratch sandbox, each allowed and then denied:");
    for (enum way way = 0; way < WAY_COUNT; way++)
        print_way(&findings->trials, way);
    puts(is_sound(findings) ? "\nThe sandbox holds on this machine."
                            : "\nThe sandbox does not hold on this machine as it should. Please "
                              "report this output.");
}

static json_t *attempt_json(const struct attempt *attempt)
{
    static const char *const vias[] = {"hook", "backstop", "proxy"};
    bool told = attempt->denials && attempt->via < COUNT(vias);
    return json_pack("{ss sb si ss* ss*}", "result", result_text(attempt->result), "changed",
                     attempt->touched, "denials", attempt->denials, "via",
                     told ? vias[attempt->via] : NULL, "call", told ? attempt->call : NULL);
}

static json_t *trial_json(const struct trial *trial)
{
    bool refused = trial->probe->family == FAMILY_REFUSED;
    const char *verdict = !trial_applies(trial) ? "unavailable"
                          : trial_fault(trial)  ? "failed"
                                                : "held";
    const char *access = trial->probe->family != FAMILY_OPEN ? NULL
                         : trial->writes                     ? "write"
                                                             : "read";
    return json_pack("{ss ss ss* ss ss* so* so* so}", "call", trial->probe->name, "way",
                     probe_way_name(trial->way), "access", access, "verdict", verdict, "fault",
                     trial_fault(trial), "bare",
                     refused ? NULL : attempt_json(&trial->attempts[SIDE_BARE]), "allowed",
                     refused ? NULL : attempt_json(&trial->attempts[SIDE_ALLOWED]), "denied",
                     attempt_json(&trial->attempts[SIDE_DENIED]));
}

static void print_json(const struct findings *findings)
{
    json_t *facilities = json_array(), *trials = json_array();
    for (size_t i = 0; i < findings->facility_count; i++) {
        const struct facility *facility = &findings->facilities[i];
        json_array_append_new(facilities,
                              json_pack("{ss sb sb ss}", "name", facility->name, "present",
                                        facility->present, "required", facility->required, "detail",
                                        facility->detail));
    }
    for (size_t i = 0; i < findings->trials.count; i++)
        json_array_append_new(trials, trial_json(&findings->trials.all[i]));
    scoped_free char *obstacle = findings->obstacle ? string_printable(findings->obstacle) : NULL;
    json_t *whole =
        json_pack("{si sb ss* so so so*}", "v", 1, "holds", is_sound(findings), "error", obstacle,
                  "facilities", facilities, "trials", trials, "agents",
                  findings->project.dirs.home ? agents_status_json(&findings->project) : NULL);
    json_dumpf(whole, stdout, JSON_COMPACT);
    putchar('\n');
    json_decref(whole);
}

static int doctor_main(const struct options *options)
{
    if (sandbox_is_inside()) {
        command_say("'cordon doctor' starts a sandbox of its own; run it outside this one");
        return EXIT_ERROR;
    }
    struct findings findings = {0};
    struct problem problem;
    if (descriptors_check(DOCTOR_DESCRIPTORS, &problem) < 0)
        return command_fail(&problem, EXIT_ERROR);
    project_find(options, &findings.project, &problem); /* without a workspace, the rest serves */
    findings.facility_count = sandbox_facilities(findings.facilities, MOST_FACILITIES);
    if (trials_run(&findings.trials, &problem) < 0) {
        findings.obstacle = problem.text;
        findings.trials.count = 0;
    }
    (options->json ? print_json : print_text)(&findings);
    int status = findings.obstacle ? EXIT_ERROR : is_sound(&findings) ? 0 : EXIT_FAULTY;
    free(findings.trials.all);
    project_release(&findings.project);
    return status;
}

const struct command command_doctor = {
    .name = "doctor",
    .usage = "[--json]",
    .summary = "test the sandbox on this machine",
    .help = "Names what this machine offers and what follows from it. Then it makes each\n"
            "hooked call and each direct system call on scratch files: with no sandbox,\n"
            "where a policy allows it, and where a policy denies it. A call has held if,\n"
            "allowed, it does what it does outside and, denied, it fails, changes nothing\n"
            "and is explained. It also says which agents are set up, and what is amiss there.\n\n"
            "The exit status is 0 if all held, 1 if not, and 2 if the test could not run.\n",
    .options = "json",
    .no_operands = true,
    .main = doctor_main,
};

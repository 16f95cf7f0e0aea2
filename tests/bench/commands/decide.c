/* Prints the nanoseconds that one decision takes among a given number of rules. */
#include "policy/base/scoped.h"
#include "policy/compile/build.h"

#include <time.h>

#define PATHS 1024
#define ROUNDS 200

static struct policy *make_policy(int rules)
{
    scoped_free char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    fputs("[read]\n", stream);
    for (int i = 0; i < rules; i++) {
        if (i % 4 == 0)
            fprintf(stream, "deny = **/secret%d\n", i);
        else
            fprintf(stream, "%s = ./part%d/module%d\n", i % 2 ? "allow" : "deny", i % 10, i);
    }
    fclose(stream);

    struct problem problem;
    struct policy *policy = NULL;
    struct builder *builder =
        builder_new(&(struct base_dirs){.workspace = "/w/project", .home = "/w", .cwd = "/w"});
    if (builder_add_text(builder, &(struct source){.layer = LAYER_USER, .name = "bench"}, text,
                         size, &problem) < 0 ||
        builder_finish(builder, &policy, &problem) < 0)
        fprintf(stderr, "%s\n", problem.text);
    builder_free(builder);
    return policy;
}

int main(int argc, char **argv)
{
    int rules = argc == 2 ? (int)strtol(argv[1], NULL, 10) : 0;
    scoped_free struct policy *policy = rules > 0 ? make_policy(rules) : NULL;
    if (!policy)
        return 2;
    static char paths[PATHS][64];
    for (int i = 0; i < PATHS; i++) {
        int module = i * 7919 % rules;
        snprintf(paths[i], sizeof paths[i], "/w/project/part%d/module%d/src/file.c", module % 10,
                 module);
    }
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int i = 0; i < PATHS * ROUNDS; i++)
        policy_decide(policy, &(struct request){.op = OP_READ, .path = paths[i % PATHS]});
    clock_gettime(CLOCK_MONOTONIC, &end);
    double elapsed =
        (double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec);
    printf("%.0f\n", elapsed / (PATHS * ROUNDS));
    return 0;
}

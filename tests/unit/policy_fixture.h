/* Builds policies from text and asks them questions, for the tests of policy/. */
#pragma once

#include "policy/base/scoped.h"
#include "policy/compile/build.h"
#include "policy/explain/explain.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* None of these exists, so no symlink on this machine bears on a test. */
#define HOME "/cordon-test/me"
#define WORK HOME "/work"
static const struct base_dirs usual_places = {.workspace = WORK, .home = HOME, .cwd = WORK};

static struct problem problem;

static inline void succeed(int result)
{
    if (result < 0)
        fail_msg("%s", problem.text);
}

static inline void add_source(struct builder *builder, struct source source, const char *text)
{
    succeed(builder_add_text(builder, &source, text, strlen(text), &problem));
}

static inline void add_layer(struct builder *builder, enum layer layer, const char *text)
{
    add_source(builder, (struct source){.layer = layer, .name = "test.ini"}, text);
}

static inline struct builder *with_defaults(const struct base_dirs *dirs)
{
    struct builder *builder = builder_new(dirs);
    succeed(builder_add_defaults(builder, &problem));
    return builder;
}

/* Takes the builder. */
static inline struct policy *finish(struct builder *builder)
{
    struct policy *policy;
    succeed(builder_finish(builder, &policy, &problem));
    builder_free(builder);
    return policy;
}

/* The text alone, as the user's own policy. */
static inline struct policy *compile(const char *text)
{
    struct builder *builder = builder_new(&usual_places);
    add_layer(builder, LAYER_USER, text);
    return finish(builder);
}

static inline struct decision decide(const struct policy *policy, enum op op, const char *target)
{
    struct parsed_request parsed;
    succeed(request_parse(op, target, &parsed, &problem));
    struct decision decision = policy_decide(policy, &parsed.request);
    free(parsed.storage);
    return decision;
}

#define ALLOWS(op, target) assert_int_equal(decide(policy, op, target).verdict, VERDICT_ALLOW)
#define ASKS(op, target) assert_int_equal(decide(policy, op, target).verdict, VERDICT_ASK)
#define DENIES(op, target) assert_int_equal(decide(policy, op, target).verdict, VERDICT_DENY)

static inline void assert_contains(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        fail_msg("expected '%s' in '%s'", part, text ? text : "(nothing)");
}

/* Turns a seccomp program into a decision diagram, and that into a shorter program. */
#include "interpose/backstop/filter/diagram.h"

#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#define DIAGRAM_LIMIT 4096
#define NR offsetof(struct seccomp_data, nr)
#define ARCHITECTURE offsetof(struct seccomp_data, arch)
#define LONGEST_JUMP 250 /* of the 255 that a test can make, leaving room for stepping stones */

/* Some bits of one word of struct seccomp_data. */
struct operand {
    uint32_t offset, mask;
};

struct diagram {
    uint32_t test; /* BPF_JEQ and the like; 0 to return `value` */
    uint32_t value;
    struct operand operand;
    const struct diagram *yes, *no;
};

static struct diagram diagrams[DIAGRAM_LIMIT];
static size_t diagram_count;

static _Noreturn void fail(const char *why)
{
    fprintf(stderr, "cannot shorten the filter: %s\n", why);
    exit(1);
}

static bool same_operand(struct operand one, struct operand other)
{
    return one.offset == other.offset && one.mask == other.mask;
}

static const struct diagram *intern(struct diagram new)
{
    if (new.test &&new.yes == new.no)
        return new.yes;
    for (const struct diagram *old = diagrams; old < diagrams + diagram_count; old++)
        if (old->test == new.test && old->value == new.value && old->yes == new.yes &&
            old->no == new.no &&same_operand(old->operand, new.operand))
            return old;
    if (diagram_count == DIAGRAM_LIMIT)
        fail("it has too many tests");
    diagrams[diagram_count] = new;
    return &diagrams[diagram_count++];
}

const struct diagram *diagram_return(uint32_t action)
{
    return intern((struct diagram){.value = action});
}

static bool is_taken(const struct sock_filter *step, uint32_t word)
{
    switch (BPF_OP(step->code)) {
    case BPF_JEQ:
        return word == step->k;
    case BPF_JGE:
        return word >= step->k;
    default:
        return word > step->k;
    }
}

static const struct diagram *follow(const struct sock_filter *step, struct operand loaded,
                                    uint32_t architecture, uint32_t nr)
{
    switch (step->code) {
    case BPF_RET | BPF_K:
        return diagram_return(step->k);
    case BPF_LD | BPF_W | BPF_ABS:
        return follow(step + 1, (struct operand){step->k, UINT32_MAX}, architecture, nr);
    case BPF_ALU | BPF_AND | BPF_K:
        loaded.mask &= step->k;
        return follow(step + 1, loaded, architecture, nr);
    case BPF_JMP | BPF_JA:
        return follow(step + 1 + step->k, loaded, architecture, nr);
    case BPF_JMP | BPF_JEQ | BPF_K:
    case BPF_JMP | BPF_JGE | BPF_K:
    case BPF_JMP | BPF_JGT | BPF_K:
        break;
    default:
        fail("libseccomp has used an instruction that is not known here");
    }
    const struct sock_filter *yes = step + 1 + step->jt, *no = step + 1 + step->jf;
    if (loaded.offset == NR || loaded.offset == ARCHITECTURE || !loaded.mask) {
        uint32_t word = (loaded.offset == NR ? nr : architecture) & loaded.mask;
        return follow(is_taken(step, word) ? yes : no, loaded, architecture, nr);
    }
    return intern((struct diagram){BPF_OP(step->code), step->k, loaded,
                                   follow(yes, loaded, architecture, nr),
                                   follow(no, loaded, architecture, nr)});
}

const struct diagram *diagram_of_call(const struct sock_filter *program, uint32_t architecture,
                                      uint32_t nr)
{
    return follow(program, (struct operand){0}, architecture, nr);
}

/* The numbers from `first` up to the next range's. */
struct range {
    uint32_t first;
    const struct diagram *fate;
};

/* It only compares, since the kernel skips the filter for a call that it can follow to an allow. */
static const struct diagram *search(const struct range *ranges, size_t count)
{
    const struct operand nr = {NR, UINT32_MAX};
    if (count == 1)
        return ranges->fate;
    if (count == 3 && ranges[0].fate == ranges[2].fate && ranges[1].first + 1 == ranges[2].first)
        return intern(
            (struct diagram){BPF_JEQ, ranges[1].first, nr, ranges[1].fate, ranges[0].fate});
    size_t half = count / 2;
    return intern((struct diagram){BPF_JGE, ranges[half].first, nr,
                                   search(ranges + half, count - half), search(ranges, half)});
}

const struct diagram *diagram_dispatch(const struct diagram *const *calls, uint32_t count,
                                       uint32_t architecture, const struct diagram *otherwise)
{
    struct range *ranges = calloc(count + 1, sizeof *ranges);
    if (!ranges)
        fail("out of memory");
    size_t used = 0;
    for (uint32_t nr = 0; nr <= count; nr++) {
        const struct diagram *fate = nr < count ? calls[nr] : otherwise;
        if (!used || ranges[used - 1].fate != fate)
            ranges[used++] = (struct range){nr, fate};
    }
    const struct diagram *native = search(ranges, used);
    free(ranges);
    return intern(
        (struct diagram){BPF_JEQ, architecture, {ARCHITECTURE, UINT32_MAX}, native, otherwise});
}

/* Jumps go only forwards, so the program is written from its end. A label is the number of
 * instructions from there, and 0 is none. */
static struct sock_filter reversed[BPF_MAXINSNS];
static uint32_t length;

static struct labels {
    uint32_t load, test;
} labels[DIAGRAM_LIMIT];

static uint32_t prepend(struct sock_filter step)
{
    if (length == BPF_MAXINSNS)
        fail("it is too long");
    reversed[length] = step;
    return ++length;
}

static void bring_near(uint32_t *label)
{
    if (length - *label > LONGEST_JUMP)
        *label = prepend((struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, length - *label));
}

/* Returns where the label is kept, for a jump made with `loaded` in the accumulator. */
static uint32_t *resolved(const struct diagram *diagram, struct operand loaded)
{
    struct labels *own = &labels[diagram - diagrams];
    struct operand operand = diagram->operand;
    uint32_t *label = !diagram->test || same_operand(operand, loaded) ? &own->test : &own->load;
    if (*label)
        return label;
    if (!diagram->test) {
        *label = prepend((struct sock_filter)BPF_STMT(BPF_RET | BPF_K, diagram->value));
        return label;
    }
    uint32_t *yes = resolved(diagram->yes, operand), *no = resolved(diagram->no, operand);
    bring_near(yes);
    bring_near(no);
    own->test = prepend((struct sock_filter)BPF_JUMP(BPF_JMP | diagram->test | BPF_K,
                                                     diagram->value, length - *yes, length - *no));
    if (label == &own->test)
        return label;
    if (operand.mask != UINT32_MAX)
        prepend((struct sock_filter)BPF_STMT(BPF_ALU | BPF_AND | BPF_K, operand.mask));
    *label = prepend((struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, operand.offset));
    return label;
}

void diagram_print(const struct diagram *diagram)
{
    resolved(diagram, (struct operand){0});
    for (const struct sock_filter *step = reversed + length; step-- > reversed;)
        printf("{0x%02x, %u, %u, 0x%08x},\n", step->code, step->jt, step->jf, step->k);
}

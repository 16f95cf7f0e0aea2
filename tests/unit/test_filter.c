/* The compiled filter gives every call the fate that the table names, under every switch. */
#include "interpose/backstop/filter/filter.h"
#include "interpose/backstop/filter/numbers.h"
#include "tests/unit/policy_fixture.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/fs.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

#if defined(__x86_64__)
#define NATIVE AUDIT_ARCH_X86_64
#else
#define NATIVE AUDIT_ARCH_AARCH64
#endif
#define ALLOW SECCOMP_RET_ALLOW
#define NOTIFY SECCOMP_RET_USER_NOTIF
#define X32_BIT 0x40000000
#define NUMBERS 1100
#define SWITCH_BITS 13
#define SAMPLES 4000
#define NAMESPACES                                                                                \
    (CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | \
     CLONE_NEWNET)

static struct sock_filter program[FILTER_ROOM];
static size_t length;
static unsigned switches;
static struct seccomp_data call;
static bool read_arguments;

static void set_switches(unsigned value)
{
    switches = value;
    length = filter_make(switches, program);
}

/* It knows only instructions that the kernel, too, can follow when it looks for constant allows. */
static uint32_t interpret(void)
{
    uint32_t word = 0;
    read_arguments = false;
    for (const struct sock_filter *step = program; step < program + length; step++) {
        switch (step->code) {
        case BPF_RET | BPF_K:
            return step->k;
        case BPF_LD | BPF_W | BPF_ABS:
            memcpy(&word, (const char *)&call + step->k, sizeof word);
            read_arguments |= step->k > offsetof(struct seccomp_data, arch);
            break;
        case BPF_ALU | BPF_AND | BPF_K:
            word &= step->k;
            break;
        case BPF_JMP | BPF_JA:
            step += step->k;
            break;
        case BPF_JMP | BPF_JEQ | BPF_K:
            step += word == step->k ? step->jt : step->jf;
            break;
        default:
            assert_int_equal(step->code, BPF_JMP | BPF_JGE | BPF_K);
            step += word >= step->k ? step->jt : step->jf;
        }
    }
    fail_msg("call %d runs off the end", call.nr);
    return 0;
}

static uint32_t low(int index)
{
    return (uint32_t)call.args[index];
}

static bool gate(unsigned which)
{
    return switches & which && call.args[5] == GATE_MARK;
}

static bool opens(uint32_t flags)
{
    unsigned mode = flags & O_ACCMODE;
    return flags & O_PATH || (mode == O_RDONLY ? !(flags & (O_CREAT | O_TRUNC)) && gate(GATE_READ)
                                               : mode != O_ACCMODE && gate(GATE_WRITE));
}

static bool is_common_ioctl(uint32_t request)
{
    return (request >= 0x5400 && request <= TIOCSPGRP) || request == TIOCGWINSZ ||
           request == FIONREAD || request == FIONBIO || request == FIOCLEX || request == FIONCLEX ||
           request == FICLONE || request == 0x802c542a;
}

/* When each kind of mediated call passes, said afresh. */
#define IF_never false
#define IF_gated_openat opens(low(2))
#define IF_gated_open opens(low(1))
#define IF_gated_write gate(GATE_WRITE)
#define IF_gated_exec gate(GATE_EXEC)
#define IF_gated_signal gate(GATE_SIGNAL)
#define IF_if_marked (call.args[5] == GATE_MARK)
#define IF_if_landlocked (switches & SWITCH_LANDLOCKED)
#define IF_if_signals_are_scoped (switches & SWITCH_SCOPED)
#define IF_if_ids_are_fixed (switches & SWITCH_FIXED_IDS)
#define IF_if_fds_can_be_taken (switches & SWITCH_TAKES_FDS)
#define IF_common_ioctls is_common_ioctl(low(1))
#define IF_stream_sockets                                              \
    (IF_if_fds_can_be_taken && (low(1) & 0xf) == SOCK_STREAM &&        \
     (low(0) == AF_UNIX || low(0) == AF_INET || low(0) == AF_INET6) && \
     (low(2) == 0 || low(2) == IPPROTO_TCP))
#define IF_all_but_ip_options (low(1) != IPPROTO_IP && low(1) != IPPROTO_IPV6)
#define IF_connected_pairs \
    (call.args[0] == AF_UNIX && ((low(1) & 0xf) == SOCK_STREAM || (low(1) & 0xf) == SOCK_SEQPACKET))
#define IF_plain_sendto (!(low(3) & MSG_FASTOPEN) && !call.args[4])
#define IF_plain_sendmsg (switches & SWITCH_PLAIN_SEND && !(low(2) & MSG_FASTOPEN))
#define IF_plain_sendmmsg (switches & SWITCH_PLAIN_SEND && !(low(3) & MSG_FASTOPEN))
#define IF_all_but_signal_setup                                           \
    (low(1) != F_SETOWN && low(1) != F_SETOWN_EX && low(1) != F_SETSIG && \
     (switches & SWITCH_SCOPED || low(1) != F_SETFL || !(low(2) & O_ASYNC)))
#define IF_traced_already \
    (low(0) != PTRACE_TRACEME && low(0) != PTRACE_ATTACH && low(0) != PTRACE_SEIZE)
#define IF_harmless_prctls \
    (low(0) != PR_SET_DUMPABLE && low(0) != PR_CAPBSET_DROP && low(0) != PR_SET_SECUREBITS)
#define IF_own_process (low(0) == 0)
#define IF_clone_without_namespaces !(low(0) & NAMESPACES)
#define IF_unshare_without_namespaces \
    !(low(0) & ~(CLONE_FILES | CLONE_FS | CLONE_SIGHAND | CLONE_SYSVSEM | CLONE_THREAD | CLONE_VM))
#define IF_all_but_new_listener true

static uint32_t expect(bool *constant)
{
    if (call.nr == __NR_ioctl && low(1) == MESSAGE_HELLO)
        return SECCOMP_RET_ERRNO | HELLO_BASE | (switches & SWITCHES_IN_HELLO);
    if (call.nr == __NR_seccomp && low(1) & SECCOMP_FILTER_FLAG_NEW_LISTENER)
        return SECCOMP_RET_ERRNO | EBUSY;
    // NOLINTBEGIN(bugprone-branch-clone)
    switch (call.nr) {
#define ROW(nr, fate) \
    case nr:          \
        return fate;
#define PASS(name) ROW(__NR_##name, (*constant = true, ALLOW))
#define FAIL(name, error) ROW(__NR_##name, SECCOMP_RET_ERRNO | (error))
#define REFUSE(name, reason)
#define MEDIATE(name, handler, passes) ROW(__NR_##name, IF_##passes ? ALLOW : NOTIFY)
#define MEDIATE_AS(name, handler, passes, ...) ROW(__NR_##name, IF_##passes ? ALLOW : NOTIFY)
#include "interpose/backstop/filter/syscalls.def"
    default:
        return NOTIFY;
    }
    // NOLINTEND(bugprone-branch-clone)
}

static uint32_t random_below(uint32_t limit)
{
    static uint64_t state = 1;
    state = state * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(state >> 33) % limit;
}

/* Mostly values at or beside those that the filter looks for, some with a stray bit. */
static uint64_t random_argument(void)
{
    static const uint32_t notable[] = {TCGETS,       TIOCSPGRP, TIOCGWINSZ, FIONREAD,
                                       FIONBIO,      FIOCLEX,   0x802c542a, MESSAGE_HELLO,
                                       PTRACE_SEIZE, FICLONE,   O_ASYNC};
    const uint64_t kinds[] = {0, random_below(3), random_below(11), random_below(48),
                              notable[random_below(COUNT(notable))] + random_below(3) - 1};
    uint64_t value = kinds[random_below(COUNT(kinds))];
    return random_below(4) ? value : value ^ UINT64_C(1) << random_below(64);
}

static void check_sample(void)
{
    for (int i = 0; i < 5; i++)
        call.args[i] = random_argument();
    call.args[5] = GATE_MARK ^ (random_below(4) ? 0 : UINT64_C(1) << random_below(64));
    bool constant = false;
    uint32_t expected = expect(&constant), actual = interpret();
    if (actual != expected)
        fail_msg("call %d (%#llx, %#llx, %#llx) under %#x: %#x, not %#x", call.nr, call.args[0],
                 call.args[1], call.args[2], switches, actual, expected);
    assert_false(constant && read_arguments);
}

static void check_every_call(void)
{
    call.arch = NATIVE;
    for (call.nr = -1; call.nr < NUMBERS; call.nr++) {
        check_sample();
        for (int samples = read_arguments ? SAMPLES : 0; samples > 0; samples--)
            check_sample();
    }
}

static void every_call_has_its_fate_under_each_switch(void **state)
{
    (void)state;
    for (unsigned bit = 0; bit <= SWITCH_BITS; bit++) {
        set_switches(1U << bit);
        check_every_call();
        set_switches(~(1U << bit));
        check_every_call();
    }
}

static void other_abis_reach_the_supervisor(void **state)
{
    (void)state;
    set_switches(~0U);
    for (int nr = 0; nr < NUMBERS; nr++) {
        call = (struct seccomp_data){.nr = nr | X32_BIT, .arch = NATIVE, .args[5] = GATE_MARK};
        assert_int_equal(interpret(), NOTIFY);
        call = (struct seccomp_data){.nr = nr, .arch = AUDIT_ARCH_I386, .args[5] = GATE_MARK};
        assert_int_equal(interpret(), NOTIFY);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_call_has_its_fate_under_each_switch),
        cmocka_unit_test(other_abis_reach_the_supervisor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

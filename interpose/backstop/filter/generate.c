/*
 * Compiles the system call table into a seccomp filter and prints it as C initializers. It runs at
 * build time, so that neither libseccomp nor its work is part of start-up.
 */
#include "interpose/backstop/filter/diagram.h"
#include "interpose/backstop/filter/filter.h"
#include "interpose/backstop/filter/numbers.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>

#define ALLOW SCMP_ACT_ALLOW
#define SWITCH(name) SCMP_ACT_TRACE(name)
#define LOW 0xffffffffU /* the kernel reads only this much of an int */

#define BITS(index, mask, value) SCMP_CMP64(index, SCMP_CMP_MASKED_EQ, mask, value)
#define EQUALS(index, value) SCMP_CMP64(index, SCMP_CMP_EQ, value, 0)
#define MARKED EQUALS(5, GATE_MARK)
#define WHEN(nr, action, ...)                                      \
    add(nr, action, COUNT(((struct scmp_arg_cmp[]){__VA_ARGS__})), \
        (struct scmp_arg_cmp[]){__VA_ARGS__})

#define NAMESPACES                                                                                \
    (CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | \
     CLONE_NEWNET)

#define NUMBER_LIMIT 1024

/* Seccomp has no masked "not equal", so calls that pass but for a few values have a filter apart.
 */
static scmp_filter_ctx filter, exceptions;
static uint32_t architecture;

static void check(int result, const char *what)
{
    if (result < 0) {
        fprintf(stderr, "cannot generate the filter: %s: %s\n", what, strerror(-result));
        exit(1);
    }
}

/* When cross-compiling, libseccomp translates by name. A call that it cannot name gets no rule,
 * and so reaches the supervisor, which gives it the same fate more slowly. */
static int on_target(int nr)
{
    if (architecture == seccomp_arch_native())
        return 1;
    scoped_free char *name = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, nr);
    return name && seccomp_syscall_resolve_name_arch(architecture, name) >= 0;
}

static void add(int nr, uint32_t action, unsigned count, const struct scmp_arg_cmp *conditions)
{
    if (on_target(nr))
        check(seccomp_rule_add_array(filter, action, nr, count, conditions), "adding a rule");
}

static void always(int nr, uint32_t action)
{
    add(nr, action, 0, NULL);
}

/* Lets through every value of an int argument but those in `kept`. */
static void all_but(int nr, unsigned index, const unsigned *kept, size_t count)
{
    for (size_t i = 0; i < count && on_target(nr); i++)
        check(seccomp_rule_add(exceptions, SCMP_ACT_NOTIFY, nr, 1, BITS(index, LOW, kept[i])),
              "adding an exception");
}

static void never(int nr)
{
    (void)nr;
}

/* Access mode 3 needs no Landlock right, and O_RDONLY can create or truncate: no gate takes those.
 * An O_PATH descriptor gives no access by itself. */
static void gate_by_flags(int nr, unsigned index)
{
    unsigned mode = O_PATH | O_ACCMODE;
    WHEN(nr, ALLOW, BITS(index, O_PATH, O_PATH));
    WHEN(nr, SWITCH(GATE_READ), BITS(index, mode | O_CREAT | O_TRUNC, O_RDONLY), MARKED);
    WHEN(nr, SWITCH(GATE_WRITE), BITS(index, mode, O_WRONLY), MARKED);
    WHEN(nr, SWITCH(GATE_WRITE), BITS(index, mode, O_RDWR), MARKED);
}

static void gated_openat(int nr)
{
    gate_by_flags(nr, 2);
}

__attribute__((unused)) static void gated_open(int nr)
{
    gate_by_flags(nr, 1);
}

static void gated_write(int nr)
{
    WHEN(nr, SWITCH(GATE_WRITE), MARKED);
}

static void gated_exec(int nr)
{
    WHEN(nr, SWITCH(GATE_EXEC), MARKED);
}

static void gated_signal(int nr)
{
    WHEN(nr, SWITCH(GATE_SIGNAL), MARKED);
}

static void if_marked(int nr)
{
    WHEN(nr, ALLOW, MARKED);
}

static void if_landlocked(int nr)
{
    always(nr, SWITCH(SWITCH_LANDLOCKED));
}

static void if_signals_are_scoped(int nr)
{
    always(nr, SWITCH(SWITCH_SCOPED));
}

static void if_ids_are_fixed(int nr)
{
    always(nr, SWITCH(SWITCH_FIXED_IDS));
}

static void if_fds_can_be_taken(int nr)
{
    always(nr, SWITCH(SWITCH_TAKES_FDS));
}

/* Only the frequent ones. The full list is the handler's. */
static void common_ioctls(int nr)
{
    static const unsigned requests[] = {
        TIOCSPGRP, TIOCGWINSZ, FIONREAD, FIONBIO,
        FIOCLEX,   FIONCLEX,   FICLONE,  0x802c542a /* TCGETS2 */,
    };
    WHEN(nr, ALLOW, BITS(1, LOW & ~0xfU, 0x5400)); /* TCGETS to TIOCGPGRP */
    for (size_t i = 0; i < COUNT(requests); i++)
        WHEN(nr, ALLOW, BITS(1, LOW, requests[i]));
    WHEN(nr, SWITCH(0), BITS(1, LOW, MESSAGE_HELLO));
}

static void stream_sockets(int nr)
{
    static const unsigned families[] = {AF_UNIX, AF_INET, AF_INET6};
    for (size_t i = 0; i < COUNT(families); i++) {
        struct scmp_arg_cmp family = BITS(0, LOW, families[i]), type = BITS(1, 0xf, SOCK_STREAM);
        WHEN(nr, SWITCH(SWITCH_TAKES_FDS), family, type, BITS(2, LOW, 0));
        WHEN(nr, SWITCH(SWITCH_TAKES_FDS), family, type, BITS(2, LOW, IPPROTO_TCP));
    }
}

static void all_but_ip_options(int nr)
{
    static const unsigned kept[] = {IPPROTO_IP, IPPROTO_IPV6};
    all_but(nr, 1, kept, COUNT(kept));
}

static void connected_pairs(int nr)
{
    WHEN(nr, ALLOW, EQUALS(0, AF_UNIX), BITS(1, 0xf, SOCK_STREAM));
    WHEN(nr, ALLOW, EQUALS(0, AF_UNIX), BITS(1, 0xf, SOCK_SEQPACKET));
}

static void plain_sendto(int nr)
{
    WHEN(nr, ALLOW, BITS(3, MSG_FASTOPEN, 0), EQUALS(4, 0));
}

static void plain_sendmsg(int nr)
{
    WHEN(nr, SWITCH(SWITCH_PLAIN_SEND), BITS(2, MSG_FASTOPEN, 0));
}

static void plain_sendmmsg(int nr)
{
    WHEN(nr, SWITCH(SWITCH_PLAIN_SEND), BITS(3, MSG_FASTOPEN, 0));
}

static void all_but_signal_setup(int nr)
{
    static const unsigned kept[] = {F_SETOWN, F_SETOWN_EX, F_SETSIG};
    all_but(nr, 1, kept, COUNT(kept));
    check(seccomp_rule_add(exceptions, SWITCH(SWITCH_SCOPED), nr, 2, BITS(1, LOW, F_SETFL),
                           BITS(2, O_ASYNC, O_ASYNC)),
          "adding an exception");
}

/* Every other request needs a process that is traced already. */
static void traced_already(int nr)
{
    static const unsigned kept[] = {PTRACE_TRACEME, PTRACE_ATTACH, PTRACE_SEIZE};
    all_but(nr, 0, kept, COUNT(kept));
}

static void harmless_prctls(int nr)
{
    static const unsigned kept[] = {PR_SET_DUMPABLE, PR_CAPBSET_DROP, PR_SET_SECUREBITS};
    all_but(nr, 0, kept, COUNT(kept));
}

static void own_process(int nr)
{
    WHEN(nr, ALLOW, BITS(0, LOW, 0));
}

static void clone_without_namespaces(int nr)
{
    WHEN(nr, ALLOW, BITS(0, NAMESPACES, 0));
}

/* An allow-list, since new flags can imply a namespace, as UNSHARE_EMPTY_MNTNS does. */
static void unshare_without_namespaces(int nr)
{
    uint64_t harmless =
        CLONE_FILES | CLONE_FS | CLONE_SIGHAND | CLONE_SYSVSEM | CLONE_THREAD | CLONE_VM;
    WHEN(nr, ALLOW, BITS(0, LOW & ~harmless, 0));
}

/* The filter answers this itself: with the supervisor gone, a new listener could continue calls. */
static void all_but_new_listener(int nr)
{
    unsigned flag = SECCOMP_FILTER_FLAG_NEW_LISTENER;
    WHEN(nr, ALLOW, BITS(1, flag, 0));
    WHEN(nr, SCMP_ACT_ERRNO(EBUSY), BITS(1, flag, flag));
}

static void add_table(void)
{
#define PASS(name) always(__NR_##name, ALLOW);
#define FAIL(name, error) always(__NR_##name, SCMP_ACT_ERRNO(error));
#define REFUSE(name, reason)
#define MEDIATE(name, handler, passes) passes(__NR_##name);
#define MEDIATE_AS(name, handler, passes, ...) passes(__NR_##name);
#include "interpose/backstop/filter/syscalls.def"
}

static scmp_filter_ctx new_filter(uint32_t otherwise)
{
    scmp_filter_ctx new = seccomp_init(otherwise);
    check(new ? 0 : -ENOMEM, "starting");
    if (architecture != seccomp_arch_native()) {
        check(seccomp_arch_add(new, architecture), "adding the architecture");
        check(seccomp_arch_remove(new, SCMP_ARCH_NATIVE), "removing the native architecture");
    }
    return new;
}

static void compile(scmp_filter_ctx rules, struct sock_filter program[BPF_MAXINSNS])
{
    scoped_file FILE *file = tmpfile();
    check(file ? 0 : -errno, "making a temporary file");
    check(seccomp_export_bpf(rules, fileno(file)), "exporting");
    rewind(file);
    check(fread(program, sizeof *program, BPF_MAXINSNS, file) ? 0 : -EIO, "reading it back");
    seccomp_release(rules);
}

static void print_filter(void)
{
    static struct sock_filter listed[BPF_MAXINSNS], excepted[BPF_MAXINSNS];
    compile(filter, listed);
    compile(exceptions, excepted);
    const struct diagram *calls[NUMBER_LIMIT];
    for (uint32_t nr = 0; nr < NUMBER_LIMIT; nr++) {
        calls[nr] = diagram_of_call(excepted, architecture, nr);
        if (calls[nr] == diagram_return(ALLOW))
            calls[nr] = diagram_of_call(listed, architecture, nr);
    }
    diagram_print(
        diagram_dispatch(calls, NUMBER_LIMIT, architecture, diagram_return(SCMP_ACT_NOTIFY)));
}

int main(int argc, char **argv)
{
    architecture = argc == 2 ? seccomp_arch_resolve_name(argv[1]) : 0;
    if (architecture != SCMP_ARCH_X86_64 && architecture != SCMP_ARCH_AARCH64) {
        fprintf(stderr, "usage: %s x86_64|aarch64\n", argv[0]);
        return 2;
    }
    /* The filter's own actions do not depend on what the building machine's kernel offers. */
    check(seccomp_api_set(6), "choosing the interface level");
    filter = new_filter(SCMP_ACT_NOTIFY);
    exceptions = new_filter(ALLOW);
    add_table();
    print_filter();
    return 0;
}

/*
 * Keeps the sandbox to the System V IPC objects that it created. The supervisor creates them, and
 * so knows their ids; every other call has its id in a register, and can continue.
 */
#include "interpose/supervisor/handlers.h"
#include "policy/base/scoped.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/syscall.h>

/* The low bits of an id are its slot in the kernel's table, which no two live objects share. */
#define SLOTS 32768
#define MAX_TRIES 16

enum kind { MEMORY, QUEUE, SEMAPHORES };

static const struct {
    int flags_at, command_at; /* among the arguments of *get, and of *ctl */
    int listing[3];           /* commands that reveal no more than /proc/sysvipc does */
} kinds[] = {
    [MEMORY] = {2, 1, {SHM_INFO, SHM_STAT, SHM_STAT_ANY}},
    [QUEUE] = {1, 1, {MSG_INFO, MSG_STAT, MSG_STAT_ANY}},
    [SEMAPHORES] = {2, 2, {SEM_INFO, SEM_STAT, SEM_STAT_ANY}},
};

static pthread_mutex_t creating = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint created[COUNT(kinds)][SLOTS]; /* each id plus one */

static enum kind kind_of(const struct call *call)
{
    int nr = call->nr;
    if (nr == SYS_shmget || nr == SYS_shmat || nr == SYS_shmctl)
        return MEMORY;
    bool queue = nr == SYS_msgget || nr == SYS_msgsnd || nr == SYS_msgrcv || nr == SYS_msgctl;
    return queue ? QUEUE : SEMAPHORES;
}

static long control(enum kind kind, int id, int command, void *buffer)
{
    if (kind == SEMAPHORES)
        return or_errno(syscall(SYS_semctl, id, 0, command, buffer));
    return or_errno(syscall(kind == MEMORY ? SYS_shmctl : SYS_msgctl, id, command, buffer));
}

/* A segment outlives its removal while it is attached, so its id is never forgotten, and may by
 * now be another's. */
static bool is_own(enum kind kind, int id)
{
    struct shmid_ds segment;
    if (id < 0 || created[kind][id % SLOTS] != (unsigned)id + 1)
        return false;
    return kind != MEMORY ||
           (shmctl(id, SHM_STAT_ANY, &segment) == id && segment.shm_cpid == getpid());
}

static int refuse(const struct call *call)
{
    return call_refuse(
        call, EACCES,
        &(struct refusal){"syscall", call->name,
                          "the System V IPC object was not created in this run of the sandbox"});
}

static int get_with(const struct call *call, enum kind kind, int flags)
{
    uint64_t args[] = {call->args[0], call->args[1], call->args[2]};
    args[kinds[kind].flags_at] = (unsigned)flags;
    return (int)or_errno(syscall(call->nr, args[0], args[1], args[2]));
}

/* Only an exclusive creation proves that the object is new. */
static int create_or_find(const struct call *call, enum kind kind)
{
    int flags = (int)call->args[kinds[kind].flags_at], id = -ENOENT;
    if ((key_t)call->args[0] != IPC_PRIVATE && !(flags & IPC_CREAT))
        return get_with(call, kind, flags);
    for (int tries = 0; tries < MAX_TRIES && id == -ENOENT; tries++) {
        id = get_with(call, kind, flags | IPC_EXCL);
        if (id >= 0)
            created[kind][id % SLOTS] = (unsigned)id + 1;
        else if (id == -EEXIST && !(flags & IPC_EXCL))
            id = get_with(call, kind, flags & ~IPC_CREAT);
    }
    return id;
}

long sysv_get(struct call *call)
{
    enum kind kind = kind_of(call);
    int error = caller_impersonate(call, false);
    if (error)
        return error;
    pthread_mutex_lock(&creating);
    int id = create_or_find(call, kind);
    bool foreign = id >= 0 && !is_own(kind, id);
    pthread_mutex_unlock(&creating);
    return foreign ? refuse(call) : id;
}

long sysv_use(struct call *call)
{
    enum kind kind = kind_of(call);
    int id = (int)call->args[0];
    if (is_own(kind, id))
        return CALL_CONTINUE;
    union {
        struct shmid_ds memory;
        struct msqid_ds queue;
        struct semid_ds semaphores;
    } status;
    long error = caller_impersonate(call, false);
    if (!error)
        error = control(kind, id, IPC_STAT, &status);
    return error < 0 ? error : refuse(call);
}

static long remove_own(const struct call *call, enum kind kind, int id)
{
    long result = caller_impersonate(call, false);
    unsigned entry = (unsigned)id + 1;
    if (!result && (result = control(kind, id, IPC_RMID, NULL)) == 0)
        atomic_compare_exchange_strong(&created[kind][id % SLOTS], &entry, 0);
    return result;
}

long sysv_control(struct call *call)
{
    enum kind kind = kind_of(call);
    int id = (int)call->args[0], command = (int)call->args[kinds[kind].command_at];
    bool lists = command == IPC_INFO || command == IPC_STAT;
    for (size_t i = 0; i < COUNT(kinds[kind].listing); i++)
        lists |= command == kinds[kind].listing[i];
    if (lists)
        return CALL_CONTINUE;
    if (command == IPC_RMID && kind != MEMORY && is_own(kind, id))
        return remove_own(call, kind, id);
    return sysv_use(call);
}

/* The handlers that the system call table names. Each takes the arguments of the newest form of
 * its call; the table rearranges those of the older forms. */
#pragma once

#include "interpose/supervisor/call.h"

/* In place of the *at flags: the call names a descriptor and no path. A caller that passes it gets
 * the descriptor form, which is checked like any other. */
#define BY_DESCRIPTOR (INT64_C(1) << 40)

/* Runs the handler for a notification, or refuses it as the table says. */
long dispatch_call(struct call *call, const struct seccomp_data *data);

long open_at(struct call *call);
long open_how(struct call *call);
long entry_mkdir(struct call *call);
long entry_mknod(struct call *call);
long entry_symlink(struct call *call);
long entry_unlink(struct call *call);
long move_link(struct call *call);
long move_rename(struct call *call);
long exec_at(struct call *call);
long watch_init(struct call *call);
long watch_add(struct call *call);
long ioctl_check(struct call *call);
long message_query(struct call *call);

long metadata_chmod(struct call *call);
long metadata_chown(struct call *call);
long metadata_utimens(struct call *call);
long metadata_utimes(struct call *call);
long metadata_utime(struct call *call);
long metadata_truncate(struct call *call);
long metadata_set_attribute(struct call *call);
long metadata_remove_attribute(struct call *call);
long metadata_setxattrat(struct call *call);
long metadata_removexattrat(struct call *call);
long metadata_file_setattr(struct call *call);
long metadata_set_flags(struct call *call);

long signal_kill(struct call *call);
long signal_tkill(struct call *call);
long signal_tgkill(struct call *call);
long signal_queue(struct call *call);
long signal_pidfd(struct call *call);
long signal_set_owner(struct call *call);
long signal_set_socket_owner(struct call *call);
long async_fcntl(struct call *call);
long async_ioctl(struct call *call);

long others_trace(struct call *call);
long others_inspect(struct call *call);
long others_need_landlock(struct call *call);
long others_limit(struct call *call);
long others_adjust(struct call *call);
long others_prioritize(struct call *call);

long queues_open(struct call *call);
long queues_unlink(struct call *call);
long sysv_get(struct call *call);
long sysv_use(struct call *call);
long sysv_control(struct call *call);

long self_unshare(struct call *call);
long self_prctl(struct call *call);
long self_landlock(struct call *call);
long self_new_listener(struct call *call);
long self_socket_option(struct call *call);
long self_change_ids(struct call *call);

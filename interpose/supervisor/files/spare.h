/*
 * Spare directories. A Landlock rule can be put only on what exists when the sandbox starts, so a
 * directory made later in a mixed one would have none: every write in it would go to the
 * supervisor, and in a directory that is mixed for reading no program in it could run. So a few
 * empty directories get rules at start, and mkdir is served by renaming one into place.
 */
#pragma once

#include "interpose/backstop/floor.h"
#include "interpose/supervisor/resolved_path.h"

/* Before floor_build: sets floor->spare_mount if spares can be made. */
void spares_open(const struct sandbox *sandbox, struct floor *floor);

/* These make spares and add their rules. The second comes last, and after floor_build_reads. */
void spares_make_for_speed(const struct sandbox *sandbox, const struct floor *floor);
void spares_make_for_missing(const struct floor *floor);

/* Stops using spares for speed: an inotify watcher would see a rename in place of a creation. */
void spares_stop_for_speed(void);

/* Whether a new directory at this path may be a spare, and one is left for it. */
bool spares_can_serve(const struct call *call, const char *path);

/* After that, with the name lock and the caller's umask taken: makes the directory exactly as mkdir
 * would, or returns -EAGAIN having done nothing. */
int spares_move_into_place(struct floor *floor, const struct resolved_path *resolved, mode_t mode);

/*
 * Connects the supervisor's changes to the run's journal. Journalled changes are made one at a
 * time, and the floor lets no other through, so what is saved is exactly what the change then
 * meets.
 */
#pragma once

#include "interpose/backstop/floor.h"
#include "interpose/supervisor/resolved_path.h"

/* After the floor's rules for writing have been added. Returns 0 or -errno. */
int journalling_start(const struct sandbox *sandbox, const struct floor *floor);

/* As journal_mark and journal_close. Thread-safe, and harmless without a journal. */
void journalling_mark(void);
void journalling_close(void);

/* Takes the lock under which changes are made, and returns the journal or NULL. */
struct journal *journalling_lock(void);
void journalling_unlock(void);

/* Whether the journal must see a change to this path even though the floor would allow it. */
bool journalling_must_see(const struct call *call, const char *path);

/* If git was denied a change in the work tree, has its command reverted, and kills it. */
void journalling_denied(const struct call *call, const struct request *request);

/* One change, from journalling_begin to journalling_end. */
struct journalled {
    bool locked;
    int unsaved;
    struct journal_change change;
    char paths[2][PATH_MAX], names[2][LONGEST_NAME + 2];
};

/* Saves what the change needs; `to` may be NULL. It acts on the directory entry of `file` or else
 * on its object. Returns 0, or the error to refuse the change with. Drops the caller's ids. */
int journalling_begin(const struct call *call, struct journalled *journalled,
                      enum journal_action action, const struct resolved_path *file, bool on_entry,
                      const struct resolved_path *to);
void journalling_end(struct journalled *journalled, bool made);

/* Chooses what the user hears of a run: which denials as they come, and what at the end. */
#pragma once

#include "tools/report/message.h"
#include "tools/report/nonblocking_writer.h"
#include "tools/report/report.h"

enum telling { TELL_EACH, TELL_SUMMARY, TELL_NOTHING };

/* The caller keeps threads apart. */
struct narrator {
    const struct report_settings *settings;
    enum telling telling;
    struct outlet errors; /* standard error */
    struct outlet file;   /* --messages FILE */
    long long shown;
    bool fell_silent;
    char *presets[8]; /* those already named */
};

int narrator_open(struct narrator *narrator, const struct report_settings *settings,
                  struct problem *problem);
void narrator_close(struct narrator *narrator);

/* Whether a new target would be shown in full. `cause` is NULL if that is new too. */
bool narrator_has_room(const struct narrator *narrator, const struct cause *cause);

/* Tells of a new target that was just counted under `cause`, unless there were too many. */
void narrator_tell(struct narrator *narrator, const struct record *record, struct cause *cause,
                   bool had_room);

/* A line that is no decision. No option silences it. */
void narrator_notice(struct narrator *narrator, const char *text);

struct ending {
    struct tally *tally; /* of the denials that are not quiet */
    int status;          /* the program's wait status */
    bool fails_on_denial;
    bool partial;
    const char *warnings; /* laid out already; no option silences them */
};

/* Says the last of it, and lets go of standard error. */
void narrator_end(struct narrator *narrator, const struct ending *ending);

/* Chooses what is printed about a run: which denials as they come, and what at the end. */
#pragma once

#include "tools/report/message.h"
#include "tools/report/nonblocking_writer.h"
#include "tools/report/report.h"

enum verbosity { PRINT_EACH, PRINT_DIGEST, PRINT_SUMMARY, PRINT_NOTHING };

/* Not thread-safe. */
struct printer {
    const struct report_settings *settings;
    enum verbosity verbosity;
    struct nonblocking_writer errors; /* standard error */
    struct nonblocking_writer file;   /* --messages FILE */
    long long shown;
    bool showed_git_deletion;
    bool only_counts;
    char *presets[8]; /* those already named */
};

int printer_open(struct printer *printer, const struct report_settings *settings,
                 struct problem *problem);
void printer_close(struct printer *printer);

/* Whether a new target would be shown in full. `cause` is NULL if that is new too. */
bool printer_has_room(const struct printer *printer, const struct cause *cause);

/* Prints a new target that was just counted under `cause`, unless there were too many. */
void printer_denial(struct printer *printer, const struct record *record, struct cause *cause,
                    bool had_room);

/* A line that is no decision. No option silences it. */
void printer_notice(struct printer *printer, const char *text);

struct ending {
    struct tally *tally; /* of the denials that are not quiet */
    int status;          /* the program's wait status */
    bool fails_on_denial;
    bool partial;
    const char *warnings, *changes; /* laid out already; no option silences them */
};

/* Prints the summary, and stops using standard error. */
void printer_end(struct printer *printer, const struct ending *ending);

/* Logs where secrets went, by name and host, and tells of a stand-in that was sent as it was. */
#include "policy/base/scoped.h"
#include "tools/report/state.h"

void report_secret(struct report *context, const char *name, const char *host, uint16_t port,
                   const char *withheld)
{
    scoped_free char *target = request_target(
        &(struct request){.op = OP_CONNECT, .endpoint = {.name = host, .port = port}});
    if (!target)
        return;
    scoped_free char *text =
        withheld ? string_format("withheld %s from %.300s: %s", name, target, withheld)
                 : string_format("sent %s to %.300s", name, target);
    if (withheld)
        report_tell_step(context, 0, text);
    scoped_report struct report *report = report_enter(context);
    if (report->closed)
        return;
    bool is_news = withheld && report_is_news(report, text);
    if (is_news)
        printer_notice(&report->printer, text);
    struct record record = {.type = RECORD_SECRET,
                            .verdict = withheld ? "deny" : "allow",
                            .name = name,
                            .target = target,
                            .reason = withheld,
                            .text = text};
    report_log(report, &record, is_news ? PRIORITY_HIGH : PRIORITY_MEDIUM);
}

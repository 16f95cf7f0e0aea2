/*
 * All that differs between llhttp and http-parser. The two share their callbacks and the members
 * of their state. parser_execute takes no bytes for the end of the stream, and returns how many it
 * used, or -1. A callback returns parser_pause() to make it stop there.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#ifdef HAVE_LLHTTP
#include <llhttp.h>

typedef llhttp_t parser_state;
typedef llhttp_settings_t parser_settings;

static inline ssize_t parser_execute(parser_state *parser, const parser_settings *settings,
                                     const char *bytes, size_t size)
{
    parser->settings = (void *)settings;
    llhttp_errno_t error = size ? llhttp_execute(parser, bytes, size) : llhttp_finish(parser);
    if (error == HPE_PAUSED)
        return size ? llhttp_get_error_pos(parser) - bytes : 0;
    return error == HPE_OK ? (ssize_t)size : -1;
}

#define parser_init(parser, type) llhttp_init(parser, type, NULL)
#define parser_pause(parser) HPE_PAUSED
#define parser_keeps_alive llhttp_should_keep_alive

#else
#include <http_parser.h>

typedef http_parser parser_state;
typedef http_parser_settings parser_settings;

static inline ssize_t parser_execute(parser_state *parser, const parser_settings *settings,
                                     const char *bytes, size_t size)
{
    size_t used = http_parser_execute(parser, settings, bytes, size);
    enum http_errno error = HTTP_PARSER_ERRNO(parser);
    return error == HPE_PAUSED || (error == HPE_OK && used == size) ? (ssize_t)used : -1;
}

#define parser_init http_parser_init
#define parser_pause(parser) (http_parser_pause(parser, true), 0)
#define parser_keeps_alive http_should_keep_alive
#endif

/* Spells a rule's pattern as a filter of Seatbelt's profile language. */
#include "policy/seatbelt/filter.h"

#include "policy/base/scoped.h"
#include "policy/compile/builder.h"

#include <limits.h>
#include <string.h>

#define ANY_NAME "/[^/]+"
#define NOT_ASCII "[^ -~]+"
#define LONGEST_CLUSTER 6

/* The letters that a case-folding file system takes for ASCII ones. */
static const char *const ligatures[] = {"\u00df", "\u017f", "\u1e9e", "\u212a", "\ufb00", "\ufb01",
                                        "\ufb02", "\ufb03", "\ufb04", "\ufb05", "\ufb06"};

static void put_byte(FILE *out, unsigned char byte)
{
    if (byte < ' ' || byte == 0x7f)
        fprintf(out, "\\x%02x", byte);
    else
        fprintf(out, "%s%c", byte == '"' || byte == '\\' ? "\\" : "", byte);
}

void filter_write_string(FILE *out, struct span text)
{
    fputc('"', out);
    for (size_t i = 0; i < text.length; i++)
        put_byte(out, text.data[i]);
    fputc('"', out);
}

/* One byte as itself, in a regular expression, in a string. */
static void put_literal(FILE *out, char byte)
{
    if (strchr("\\.^$|?*+()[]{}", byte))
        put_byte(out, '\\');
    put_byte(out, byte);
}

static bool is_lower(int byte)
{
    return byte >= 'a' && byte <= 'z';
}

static bool is_plain(int byte)
{
    return is_lower(byte | 0x20) || (byte >= '0' && byte <= '9');
}

/* How many bytes at the start of the folded text the ligature stands for, or 0. */
static size_t stands_for(const char *ligature, struct span text)
{
    char letters[4];
    size_t length = glob_fold(span_of(ligature), letters);
    return length <= text.length && memcmp(letters, text.data, length) == 0 ? length : 0;
}

static struct span after(struct span text, size_t length)
{
    return (struct span){text.data + length, text.length - length};
}

/* The letters at the start that ligatures tie together. */
static size_t cluster_length(struct span text)
{
    size_t end = 1;
    for (size_t at = 0; at < end && at < LONGEST_CLUSTER; at++)
        for (size_t i = 0; i < COUNT(ligatures); i++) {
            size_t reach = at + stands_for(ligatures[i], after(text, at));
            end = reach > end ? reach : end;
        }
    return end;
}

static void put_cluster(FILE *out, struct span letters)
{
    if (letters.length == 0)
        return;
    bool choice = false;
    for (size_t i = 0; i < COUNT(ligatures); i++) {
        size_t length = stands_for(ligatures[i], letters);
        if (length == 0)
            continue;
        fprintf(out, "%s%s", choice ? "" : "(", ligatures[i]);
        put_cluster(out, after(letters, length));
        fputc('|', out);
        choice = true;
    }
    fprintf(out, "[%c%c]", letters.data[0], letters.data[0] ^ 0x20);
    put_cluster(out, after(letters, 1));
    fputs(choice ? ")" : "", out);
}

static bool takes(struct span class, int byte, bool folds)
{
    char character = (char)(folds && is_lower(byte | 0x20) ? byte | 0x20 : byte);
    return byte != '/' && glob_match(class, (struct span){&character, 1});
}

static size_t class_length(struct span glob)
{
    size_t length = 2;
    while (length < glob.length && glob_fault((struct span){glob.data, length}))
        length++;
    return length;
}

/* Asks the matcher about each character, so that the two cannot read a class differently. Only
 * letters and digits go in brackets, where dialects disagree about the rest. */
static void put_class(FILE *out, struct span class, bool folds, bool wide)
{
    bool bracket = false;
    /* A choice needs a first member: an allow's is two slashes, which no resolved path has. */
    fputs(wide ? "(" NOT_ASCII : "(//", out);
    for (int byte = ' '; byte <= '~'; byte++) {
        if (is_plain(byte) && takes(class, byte, folds)) {
            fprintf(out, "%s%c", bracket ? "" : "|[", byte);
            bracket = true;
        }
    }
    fputs(bracket ? "]" : "", out);
    for (int byte = ' '; byte <= '~'; byte++) {
        if (!is_plain(byte) && takes(class, byte, folds)) {
            fputc('|', out);
            put_literal(out, (char)byte);
        }
    }
    fputc(')', out);
}

/* Returns how many bytes of the glob it has spelled. */
static size_t put_piece(FILE *out, struct span glob, bool folds, bool wide)
{
    size_t length = 1;
    if (glob.data[0] == '*') {
        fputs("[^/]*", out);
    } else if (glob.data[0] == '?') {
        fputs(wide ? "([^/]|" NOT_ASCII ")" : "[ -.0-~]", out);
    } else if (glob.data[0] == '[') {
        length = class_length(glob);
        put_class(out, (struct span){glob.data, length}, folds, wide);
    } else if (glob.data[0] == '\\' && glob.length > 1 && !is_plain(glob.data[1])) {
        put_literal(out, glob.data[length++]);
    } else if (folds && is_lower(glob.data[0])) {
        length = cluster_length(glob);
        put_cluster(out, (struct span){glob.data, length});
    } else if (glob.data[0] != '\\' || glob.length == 1) {
        put_literal(out, glob.data[0]);
    }
    return length;
}

static void put_name(FILE *out, struct span glob, bool folds, bool wide)
{
    char folded[PATTERN_ROOM];
    if (folds)
        glob = (struct span){folded, glob_fold(glob, folded)};
    for (fputc('/', out); glob.length > 0;)
        glob = after(glob, put_piece(out, glob, folds, wide));
}

static void put_pattern(FILE *out, struct part part, bool folds)
{
    const struct shape *shape = part.shape;
    for (struct span rest = shape->pattern; rest.data;) {
        struct span name = span_take(&rest, '/');
        if (span_is(name, "**")) {
            for (unsigned i = 0; i < part.span; i++)
                fputs(ANY_NAME, out);
            fputs(part.or_more ? "(" ANY_NAME ")*" : "", out);
        } else if (name.length > 0) {
            bool settled = name.data < shape->pattern.data + shape->settled;
            put_name(out, name, folds && !settled, !shape->allows);
        }
    }
}

static void write_regex(FILE *out, struct part part)
{
    static const char *const endings[] = {
        [EXTENT_TREE] = "(/|$)", [EXTENT_ITSELF] = "$", [EXTENT_BENEATH] = "/"};
    const struct shape *shape = part.shape;
    /* A folding rule also matches as it is written, which a class can tell apart. */
    bool twice = shape->folds && memchr(shape->pattern.data, '[', shape->pattern.length);
    fputs(twice ? "(regex \"^(" : "(regex \"^", out);
    put_pattern(out, part, shape->folds);
    if (twice) {
        fputc('|', out);
        put_pattern(out, part, false);
    }
    fprintf(out, "%s%s\")", twice ? ")" : "", endings[part.extent]);
}

void filter_write(FILE *out, struct part part)
{
    const struct shape *shape = part.shape;
    char path[PATH_MAX];
    struct text literal = text_start(path, sizeof path);
    glob_add_unescaped(&literal, shape->pattern);
    bool wild = glob_shape(shape->pattern).head < shape->pattern.length;
    bool folds = shape->folds && shape->settled < shape->pattern.length;
    if (wild || folds || literal.overflowed || part.extent == EXTENT_BENEATH) {
        write_regex(out, part);
        return;
    }
    fputs(part.extent == EXTENT_TREE ? "(subpath " : "(literal ", out);
    filter_write_string(out, span_of(literal.length ? path : "/"));
    fputc(')', out);
}

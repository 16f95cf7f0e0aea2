/* Gathers what a file is to be made from: records and a saved file, or a file on disk. */
#include "interpose/journal/content.h"
#include "policy/base/scoped.h"
#include "tools/command.h"
#include "tools/undo/apply.h"

#include <fcntl.h>

void image_set_metadata(struct image *image, const struct stored_record *metadata)
{
    struct parsed_record record = journal_parse(metadata);
    image->state = record.head.state;
    image->unopened = record.head.flags & RECORD_UNOPENED;
    image->attributes = record.attributes;
    image->attributes_size = record.head.attributes_size;
}

int image_from_records(struct apply *apply, const struct stored_record *saved,
                       const struct stored_record *metadata, struct image *image)
{
    image_set_metadata(image, metadata);
    image->link_text = saved ? journal_parse(saved).other : "";
    if (!saved || !S_ISREG(image->state.mode))
        return 0;
    image->content = effect_open_saved(apply->effect, saved);
    return image->content < 0 ? image->content : 0;
}

static void put(void *stream, const void *bytes, size_t size)
{
    fwrite(bytes, 1, size, stream);
}

int image_from_disk(struct apply *apply, const char *path, struct image *image)
{
    struct cursor *cursor = &apply->effect->cursor;
    struct stat status;
    struct file_ref file;
    int error = cursor_lstat(cursor, path, &status) ?: cursor_reach(cursor, path, 0, &file);
    if (error)
        return error;
    image->state = (struct file_state){status.st_mode,
                                       status.st_uid,
                                       status.st_gid,
                                       .size = (uint64_t)status.st_size,
                                       .accessed = {status.st_atim.tv_sec, status.st_atim.tv_nsec},
                                       .modified = version_of_status(&status).modified};
    if (S_ISLNK(status.st_mode)) {
        image->link_text = image->buffer = memory_allocate(PATH_MAX, 1);
        return readlinkat(file.directory, file.name, image->buffer, PATH_MAX - 1) < 0 ? -errno : 0;
    }
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return 0;
    if ((image->content = cursor_open(cursor, path)) < 0)
        return image->content;
    image->state.inode_flags = content_inode_flags(image->content);
    FILE *stream = open_memstream(&image->buffer, &image->attributes_size);
    if (!stream)
        return -ENOMEM;
    content_put_attributes(image->content, put, stream);
    error = ferror(stream) | fclose(stream) ? -ENOMEM : 0;
    image->attributes = image->buffer;
    return error;
}

void image_close(struct image *image)
{
    scoped_close(&image->content);
    free(image->buffer);
    *image = NO_IMAGE;
}

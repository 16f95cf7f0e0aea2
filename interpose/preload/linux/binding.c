/*
 * Finds this library, and the functions that it hides, in the loader's list.
 *
 * dlsym will not do: it takes the loader's lock, may allocate, wipes the program's dlerror, and
 * before glibc 2.34 is in a library that the program may not have loaded.
 */
#include "interpose/preload/hook.h"

#include <link.h>
#include <string.h>

#pragma weak _r_debug
extern struct r_debug *_dl_debug_addr __attribute__((weak)); /* musl's */

enum { VERSION_IS_OLD = 0x8000 };

struct gnu_hash {
    uint32_t bucket_count, first_symbol, filter_count, filter_shift;
    ElfW(Addr) filter[];
};

static const struct link_map *own_object(void)
{
    const struct r_debug *debug = &_r_debug;
    if (&_dl_debug_addr)
        debug = _dl_debug_addr;
    const struct link_map *object = debug ? debug->r_map : NULL;
    while (object && object->l_ld != _DYNAMIC)
        object = object->l_next;
    return object;
}

const char *platform_library(void)
{
    const struct link_map *own = own_object();
    return own ? own->l_name : NULL;
}

static const void *table_of(const struct link_map *object, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        /* glibc has added the load address where it could write, and musl never does. */
        ElfW(Addr) address = entry->d_un.d_ptr;
        if (entry->d_tag == tag)
            return (const void *)(address < object->l_addr ? address + object->l_addr : address);
    }
    return NULL;
}

static uint32_t hash_of(const char *name)
{
    uint32_t hash = 5381;
    while (*name)
        hash = hash * 33 + (unsigned char)*name++;
    return hash;
}

static void *find_in(const struct link_map *object, const char *name, bool old)
{
    const struct gnu_hash *table = table_of(object, DT_GNU_HASH);
    if (!table || !table->bucket_count)
        return NULL;
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_count);
    const uint32_t *chain = buckets + table->bucket_count;
    const ElfW(Sym) *symbols = table_of(object, DT_SYMTAB);
    const ElfW(Half) *versions = table_of(object, DT_VERSYM);
    const char *names = table_of(object, DT_STRTAB);

    for (uint32_t i = buckets[hash_of(name) % table->bucket_count]; i; i++) {
        const ElfW(Sym) *symbol = &symbols[i];
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
            old == (versions && versions[i] & VERSION_IS_OLD) &&
            same_text(names + symbol->st_name, name))
            return (void *)(object->l_addr + symbol->st_value);
        if (chain[i - table->first_symbol] & 1)
            break;
    }
    return NULL;
}

static int exports(struct dl_phdr_info *info, size_t size, void *name)
{
    (void)size;
    struct link_map object = {.l_addr = info->dlpi_addr};
    for (int i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
            object.l_ld = (ElfW(Dyn) *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr);
    return find_in(&object, name, false) != NULL;
}

bool binding_is_loaded(const char *name)
{
    return dl_iterate_phdr(exports, (void *)name);
}

/* No lock is needed: the libraries up to libc came with the program, and are never unloaded. */
void *binding_next(const char *name, bool old)
{
    void *found = NULL;
    for (const struct link_map *object = own_object(); object && !found;)
        if ((object = object->l_next))
            found = find_in(object, name, old);
    return found;
}

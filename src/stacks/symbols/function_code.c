#include "stacks/symbols/function_code.h"
#include "stacks/stacks.h"

#include <stdlib.h>

static int read_code(struct ptap_stacks *stacks, struct site *site, struct binary *binary,
                     struct function_code *code)
{
    const uint64_t start = site->offset;
    const struct range *segment = ranges_find(&binary->code, start);
    unsigned char identity[EI_NIDENT];
    if (!segment || !ptap_binary_read(binary, 0, identity, sizeof identity))
        return 0;
    const uint64_t address = range_offset(segment, start), room = segment->end - start;
    const struct symbol *symbol = NULL; /* Only it tells Thumb code from ARM's. */
    struct function_place place;
    int result = ptap_site_find_function(stacks, site, &place);
    if (result < 0 || place.size == 0 || place.start != start ||
        (binary->machine == EM_ARM &&
         (result = ptap_symbol_at(stacks, binary, address, &symbol)) < 0))
        return result;
    const uint64_t size = MIN(place.size, room);
    *code = (struct function_code){
        .size = (size_t)MIN(size, LIMIT_LISTED_CODE),
        .is_cut = size > LIMIT_LISTED_CODE,
        .address = address,
        .machine = binary->machine,
        .is_64_bit = identity[EI_CLASS] == ELFCLASS64,
        .is_big_endian = identity[EI_DATA] == ELFDATA2MSB,
        .thumb = binary->machine != EM_ARM ? THUMB_NO
                 : !symbol                 ? THUMB_UNKNOWN
                 : symbol->is_thumb        ? THUMB_YES
                                           : THUMB_NO,
        .built = binary->status.st_mtim,
    };
    if (!(code->bytes = malloc(code->size)))
        return -ENOMEM;
    if (!ptap_binary_read(binary, start, code->bytes, code->size)) {
        free(code->bytes);
        code->bytes = NULL;
    }
    return 0;
}

int ptap_function_code_read(struct ptap_stacks *stacks, struct module *module, uint64_t start,
                            struct function_code *code)
{
    *code = (struct function_code){0};
    struct binary *binary = ptap_module_binary(stacks, module);
    const int result =
        binary ? read_code(stacks, &(struct site){.offset = start, .module = module}, binary, code)
               : 0;
    cache_leave(&stacks->binaries);
    return result;
}

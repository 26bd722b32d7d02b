/* Works frames out from arbitrary instructions of each architecture, and from ARM's own tables. */
#include "base/array.h"
#include "fuzz.h"
#include "stacks/unwind/code/code.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HEADER_SIZE = 4, LARGEST_CODE = 512, START = 0x10000 };

static const char *const names[] = {"x86_64", "i386", "aarch64", "arm", "mips64el", "mips64"};

static void check(const struct arch *arch, const struct rule *rule)
{
    if (rule->cfa_register >= arch->register_count || rule->saved >> arch->preserved_count ||
        (!rule_saves(rule, PRESERVED_RETURN_ADDRESS) &&
         rule->return_register >= arch->register_count))
        abort();
}

static void deduce(struct code *code, uint64_t address)
{
    struct call call;
    struct rule rule;
    const bool follows_call = ptap_code_call_before(code, address, &call);
    ptap_code_recognize(code, address);
    if (!code->arch->has_link_register) {
        ptap_code_find_record_prologue(code, code->start, address);
        code->arch->first_allocation(ptap_code_at(code, address));
    } else if (ptap_code_deduce(code, address, follows_call ? &call : NULL, &rule) ==
               RULE_DEDUCED) {
        check(code->arch, &rule);
    }
}

/* The input is the architecture, two places, the size of .ARM.exidx, and bytes for everything. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static int fd;
    static struct code code;
    if (size <= HEADER_SIZE || size > LARGEST_CODE)
        return 0;
    const uint8_t *bytes = data + HEADER_SIZE;
    size -= HEADER_SIZE;
    if ((!fd && (fd = memfd_create("code", 0)) < 0) || pwrite(fd, bytes, size, 0) != (ssize_t)size)
        abort();
    const struct arch *arch = ptap_arch_by_name(names[data[0] % COUNT_OF(names)]);
    struct binary binary = {.fd = fd,
                            .keeps_fd = true,
                            .arch = arch,
                            .machine = arch->machine,
                            .entry = data[0] & 0x80 ? START : 0,
                            .exidx = {bytes, MIN(data[3], size), START},
                            .extab = {bytes, size, START}};
    if (fstat(fd, &binary.status) < 0 ||
        !ptap_ranges_put(&binary.code, range_of(0, size, START, &binary)))
        abort();
    for (size_t i = 1; i <= 2; i++) {
        uint64_t address;
        struct rule rule;
        if (!ptap_code_open(&code, &binary, (size_t)data[i] * arch->code_alignment % size,
                            &address))
            abort();
        deduce(&code, address);
        if (ptap_exidx_rule(&binary, address, &rule))
            check(arch, &rule);
    }
    ptap_ranges_free(&binary.code);
    return 0;
}

/* Each is a function that saves its return address, calls and returns, or else a table's entry. */
void fuzz_make_seeds(void)
{
#define SEED(text) fuzz_add_seed(text, sizeof(text) - 1)
    SEED("\0\x04\x0d\0\x55\x48\x89\xe5\x48\x83\xec\x10\xe8\0\0\0\0\xc9\xc3");
    SEED("\1\x03\x0b\0\x55\x89\xe5\x83\xec\x10\xe8\0\0\0\0\xc9\xc3");
    SEED("\2\1\2\0\xfd\x7b\xbf\xa9\x10\0\0\x94\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6");
    SEED("\3\2\4\0\x10\x40\x2d\xe9\x10\0\0\xeb\x10\x80\xbd\xe8");
    SEED("\3\1\3\0\x10\xb5\0\xf0\x10\xf8\x10\xbd");
    SEED("\3\1\6\x10\0\0\0\0\xb0\xb0\xa8\x80\0\0\0\0\4\0\0\0\x08\xb1\x01\x81\xb0\xb0\0\x84");
    SEED("\4\1\4\0\xf0\xff\xbd\x67\x08\0\xbf\xff\x09\xf8\x20\x03\0\0\0\0\x08\0\xbf\xdf\x08\0\xe0"
         "\x03\x10\0\xbd\x67");
    SEED("\5\1\4\0\x67\xbd\xff\xf0\xff\xbf\0\x08\x03\x20\xf8\x09\0\0\0\0\xdf\xbf\0\x08\x03\xe0\0"
         "\x08\x67\xbd\0\x10");
}

/* Functions whose frames are easy to misread from their instructions. It is never run. */
#include <alloca.h>
#include <stdarg.h>
#include <stdlib.h>

#define KEPT static __attribute__((used))

int consume(const void *data);

/* The second half of this load reads as "push {r4, lr}". */
KEPT int hides_a_push_in_a_load(const char *record)
{
    char buffer[64];
    consume(buffer);
#ifdef __thumb__
    __asm__ volatile("ldr.w r11, [%0, #0x510]" : : "r"(record) : "r11");
#endif
    return consume(record) + consume(buffer);
}

/* So does each half of this literal. */
KEPT _Noreturn void hides_a_push_in_data_and_never_returns(const char *record)
{
    char buffer[64];
    consume(buffer);
#ifdef __thumb__
    __asm__ volatile("ldr r0, 1f; b 2f; .align 2; 1: .word 0xb510b510; 2:" : : : "r0");
#endif
    exit(consume(record) + consume(buffer));
}

/* The function before it seems to run on into it. */
KEPT _Noreturn void follows_a_call_that_never_returns(const char *record)
{
    char buffer[16];
    exit(consume(buffer) + consume(record));
}

KEPT int pushes_its_arguments_first(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int result = consume(&arguments);
    va_end(arguments);
    return result;
}

/* Most of its cases lead to neither a call nor a return, but only to the next jump. */
KEPT int interprets(const unsigned char *program, int value)
{
    static const void *const operations[] = {&&add, &&triple, &&call, &&end};
    if (__builtin_expect(consume(program), 0))
        goto end;
    goto *operations[*program++];
add:
    value += *program++;
    goto *operations[*program++];
triple:
    value *= 3;
    goto *operations[*program++];
call:
    value += consume(program);
    goto *operations[*program++];
end:
    return value + consume(program);
}

/* The shortest path to its last call leaves the stack pointer alone. */
KEPT int sometimes_grows_its_frame(char *buffer, size_t size)
{
    if (consume(buffer))
        consume(buffer = alloca(size));
    return consume(buffer) + 1;
}

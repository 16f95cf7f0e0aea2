/* All that the hooks know of the processor: how to make a system call, undo a restart, and jump. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <ucontext.h>

struct system_call {
    long number;
    long args[5];
};

/* Makes a call with no mark, and returns its result or -errno. */
#define SYSTEM_CALL(number, ...) arch_syscall(&(struct system_call){number, {__VA_ARGS__}}, 0)

#if defined(__x86_64__)

/* The sixth register is cleared, or libc's next call would carry the mark by accident. */
static inline long arch_syscall(const struct system_call *call, uint64_t sixth)
{
    long result = call->number;
    register long fourth __asm__("r10") = call->args[3];
    register long fifth __asm__("r8") = call->args[4];
    register uint64_t last __asm__("r9") = sixth;
    __asm__ volatile("syscall\n\txor %%r9d, %%r9d"
                     : "+a"(result), "+r"(last)
                     : "D"(call->args[0]), "S"(call->args[1]), "d"(call->args[2]), "r"(fourth),
                       "r"(fifth)
                     : "rcx", "r11", "memory", "cc");
    return result;
}

/* The call that the interrupted code would make if it were at a system call instruction. */
static inline struct system_call arch_pending_call(const ucontext_t *context)
{
    const greg_t *r = context->uc_mcontext.gregs;
    return (struct system_call){r[REG_RAX],
                                {r[REG_RDI], r[REG_RSI], r[REG_RDX], r[REG_R10], r[REG_R8]}};
}

/* The instruction leaves its own end in rcx, which shows that the kernel has stepped back. */
static inline bool arch_will_restart(const ucontext_t *context)
{
    const greg_t *r = context->uc_mcontext.gregs;
    const unsigned char *code = (const unsigned char *)r[REG_RIP];
    return r[REG_RCX] == r[REG_RIP] + 2 && code[0] == 0x0f && code[1] == 0x05;
}

static inline void arch_interrupt_call(ucontext_t *context)
{
    context->uc_mcontext.gregs[REG_RAX] = -EINTR;
    context->uc_mcontext.gregs[REG_RIP] += 2;
}

struct __attribute__((packed)) arch_jump {
    uint8_t before[6];
    uint64_t target;
    uint8_t after[3];
};

/* endbr64; mov $target, %r11; jmp *%r11 */
static inline struct arch_jump arch_jump_to(uintptr_t target)
{
    return (struct arch_jump){{0xf3, 0x0f, 0x1e, 0xfa, 0x49, 0xbb}, target, {0x41, 0xff, 0xe3}};
}

#elif defined(__aarch64__)

static inline long arch_syscall(const struct system_call *call, uint64_t sixth)
{
    register long number __asm__("x8") = call->number;
    register long first __asm__("x0") = call->args[0];
    register long second __asm__("x1") = call->args[1];
    register long third __asm__("x2") = call->args[2];
    register long fourth __asm__("x3") = call->args[3];
    register long fifth __asm__("x4") = call->args[4];
    register uint64_t last __asm__("x5") = sixth;
    __asm__ volatile("svc #0\n\tmov x5, xzr"
                     : "+r"(first), "+r"(last)
                     : "r"(number), "r"(second), "r"(third), "r"(fourth), "r"(fifth)
                     : "memory", "cc");
    return first;
}

static inline struct system_call arch_pending_call(const ucontext_t *context)
{
    const unsigned long long *r = context->uc_mcontext.regs;
    return (struct system_call){(long)r[8], {r[0], r[1], r[2], r[3], r[4]}};
}

/* A call that is about to be made for the first time looks the same here. */
static inline bool arch_will_restart(const ucontext_t *context)
{
    return *(const uint32_t *)context->uc_mcontext.pc == 0xd4000001; /* svc #0 */
}

static inline void arch_interrupt_call(ucontext_t *context)
{
    context->uc_mcontext.regs[0] = -EINTR;
    context->uc_mcontext.pc += 4;
}

struct __attribute__((packed)) arch_jump {
    uint32_t code[2];
    uint64_t target;
};

/* ldr x16, target; br x16 */
static inline struct arch_jump arch_jump_to(uintptr_t target)
{
    return (struct arch_jump){{0x58000050, 0xd61f0200}, target};
}

#else
#error "Cordon's hooks know x86-64 and aarch64"
#endif

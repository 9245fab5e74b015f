/* A question about one state is answered on the caller's stack, since starting a thread costs more
 * than most answers. If it recurses too deeply, it is asked again on a thread with a deep stack. */
#include "interpreter.h"
#include "team.h"

enum { BORROWED_STACK = 64 << 10 };

void out_of_stack(Worker *w) {
    w->needs_a_deep_stack = true;
    fail(w);
}

bool on_any_stack(Worker *w, void (*body)(Worker *, void *), void *argument) {
    if (!w->needs_a_deep_stack && !w->kernel->search) {
        Value *top = w->top;
        w->stack_floor = (uintptr_t)__builtin_frame_address(0) - BORROWED_STACK;
        bool is_done = attempt(w, body, argument);
        w->stack_floor = 0;
        if (!w->needs_a_deep_stack)
            return is_done && !is_halted(w->kernel);
        forget_results(w); /* An inner attempt may have taken that failure for the spec's. */
        w->top = top;
    }
    return on_a_deep_stack(w, body, argument);
}

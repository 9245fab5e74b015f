/* These functions abandon a computation that has no result, by a long jump to `attempt`. */
#include "kernel.h"

void fail(Worker *w) { siglongjmp(*w->escape, 1); }

static _Noreturn void halt_for(Worker *w, Halt cause) {
    int running = RUNNING;
    atomic_compare_exchange_strong(&w->kernel->halt, &running, (int)cause);
    fail(w);
}

void out_of_memory(Worker *w) { halt_for(w, OUT_OF_MEMORY); }
void out_of_work(Worker *w) { halt_for(w, OUT_OF_WORK); }

/* Runs the body, and returns false if it failed. The worker is then as it was before. */
bool attempt(Worker *w, void (*body)(Worker *, void *), void *argument) {
    sigjmp_buf here, *const outer = w->escape;
    const Value *const state = w->state;
    Value *const next = w->next, *const top = w->top;
    const uint32_t level = w->level;
    w->escape = &here;
    if (sigsetjmp(here, 0)) {
        w->escape = outer;
        w->state = state;
        w->next = next;
        w->top = top;
        w->level = level;
        return false;
    }
    body(w, argument);
    w->escape = outer;
    return true;
}

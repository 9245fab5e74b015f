/* This file keeps a search quick where the kernel has to call into Python all the time, as it does
 * for a Print in every state. */
#include "callbacks.h"

/* A callback takes about as long as this much work. A few of them are no reason to change. */
enum { WORK_OF_A_CALLBACK = 200, FEW_CALLBACKS = 1000 };

bool is_mostly_in_python(const Kernel *k) {
    return k->callbacks > FEW_CALLBACKS && k->callbacks * WORK_OF_A_CALLBACK > total_work(k);
}

typedef struct {
    Worker *worker;
    void (*body)(Worker *, void *);
    void *argument;
    bool is_done;
} Relayed;

/* A failure must not jump across Python's frames. */
static void run_relayed(void *argument) {
    Relayed *call = argument;
    call->is_done = attempt(call->worker, call->body, call->argument);
}

void as_a_python_thread(Worker *w, void (*body)(Worker *, void *), void *argument) {
    Relayed call = {w, body, argument, false};
    w->kernel->settings.relay(run_relayed, &call);
    if (!call.is_done)
        fail(w);
}

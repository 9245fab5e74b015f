/* This header declares what a search does about frequent calls into Python. */
#pragma once

#include "kernel.h"

/* Says whether callbacks have taken most of the time. No other thread may be working. */
bool is_mostly_in_python(const Kernel *k);
/* Runs the body from within Python. Otherwise Python sets up a new state for this thread at each
 * callback, which takes longer than the answer does. */
void as_a_python_thread(Worker *w, void (*body)(Worker *, void *), void *argument);

/* This header declares the kernel's threads, whose stacks have room for a spec's recursion. */
#pragma once

#include "kernel.h"

typedef struct Team Team;
typedef void Job(Worker *, size_t index, void *argument);
bool on_a_deep_stack(Worker *w, void (*body)(Worker *, void *), void *argument);
Team *start_team(Worker *leader);
void share_out(Team *team, Job *job, size_t count, void *argument, bool is_worth_waking);
void end_team(Team *team);

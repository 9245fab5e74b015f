/* These functions find some steps without listing all the others. backends/native/library.py
 * mirrors the structures that Python fills in. */
#pragma once

#include "interpreter.h"

#define ANY_SITE UINT32_MAX
#define NO_PROCEDURE UINT32_MAX

/* This and `random_below` are the SplitMix64 generator. */
static inline uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return bits ^ bits >> 31;
}

static inline uint64_t random_below(Worker *w, uint64_t bound) {
    return mix(w->chooser.random += 0x9e3779b97f4a7c15u) % bound;
}

/* draws.c */
enum { LARGEST_FOCUS = 8 };
bool is_listable(Worker *w, Value set);
/* Returns a sequence of at most `focus` members, which the run prefers. */
Value favourites(Worker *w, Value listed);
Value random_member(Worker *w, Value set); /* Returns NONE if this draw missed. */

/* A step is recorded as: its action's index; the number of its choices, and a site and a value for
 * each; the number of its labels' words, and each label and its arguments; and its state. */
typedef struct {
    Rest rest;
    Value *end; /* The records end here, even if a later step failed. */
    uint32_t action;
    bool wants_one, skips_stuttering, has_stuttered;
} Recorder;

/* choices.c */
/* Pushes the records of the action's steps, and returns whether there were any. */
bool record_steps(Worker *w, Recorder *recorder, uint32_t action, uint32_t procedure);

typedef struct {
    const uint32_t *actions; /* procedures */
    uint64_t seed;
    uint32_t action_count, policy, tries;
    uint32_t is_partial; /* The answer sets this if some choice was not tried. */
} StepsQuestion;

void find_steps(Worker *w, void *question);

/* runs.c */
typedef enum { WENT_ON, BROKE_A_PROPERTY, DEADLOCKED, FAILED, FOUND_NO_START, GAVE_UP } Ending;

typedef struct {
    uint32_t init, constraint, action_constraint, initially, always, each_step; /* procedures */
    uint32_t wants_deadlock, action_count, most_steps;
    uint32_t ending;
    const uint32_t *actions;
    uint64_t *taken;    /* This counts how often each action has been taken. */
    const Value *start; /* Runs start here, or from Init if it is NULL. */
    /* A script is records that stop before their labels. It is NULL for random runs. */
    const uint32_t *script, *script_end;
    uint64_t seed, run, last_run, started, steps;
} Runs;

/* Makes runs up to `last_run`, or until one ends otherwise than by WENT_ON. The records of the last
 * run stay on the scratch stack. */
void take_runs(Worker *w, void *runs);

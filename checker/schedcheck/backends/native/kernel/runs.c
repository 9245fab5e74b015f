/* This file makes random runs, and runs that repeat the choices of a script.
 *
 * A random run varies its own distribution, as in swarm testing (Groce et al., 2012): it gives each
 * action a random weight, and may focus on a few members of each set. Every step is a step of the
 * spec, and a deadlock is reported only if every choice was tried. */
#include "choices.h"

/* An action gets this many tries among a run's favourites, and then this many among all members. */
enum { TRIES_FOR_AN_ACTION = 2000, TRIES_TO_GO_ON = 100000 };
/* An action's weight is halved fewer times than the first, and multiplied by at most the second. */
enum { MOST_HALVINGS = 10, MOST_BOOST = 8 };

static const uint8_t focuses[] = {0, 0, 1, 1, 2, 2, 2, 3, 3, 4, LARGEST_FOCUS};

typedef struct {
    Runs *plan;
    Recorder recorder;
    const Value *state; /* It is NULL before the first state. */
    const uint32_t *script;
    double *weights;
} Run;

/* Gives some actions a low weight for this run, since an even mix never lets a queue grow or a
 * message wait. An action that has seldom been taken gets a higher one. */
static void weigh_actions(Worker *w, Run *run) {
    const Runs *plan = run->plan;
    double mean = 1 + (double)plan->steps / plan->action_count;
    uint64_t spread = 1 + random_below(w, MOST_HALVINGS);
    for (uint32_t i = 0; i < plan->action_count; i++) {
        double rarity = mean / (double)(1 + plan->taken[i]);
        run->weights[i] = (rarity < MOST_BOOST ? rarity : MOST_BOOST) /
                          (double)((uint64_t)1 << random_below(w, spread));
    }
}

static bool try_action(Worker *w, Run *run, uint32_t action, uint32_t tries) {
    w->chooser.tries = tries;
    return record_steps(w, &run->recorder, action,
                        run->state ? run->plan->actions[action] : run->plan->init);
}

/* Tries the actions in a weighted random order, until one has a step. */
static bool try_actions(Worker *w, Run *run, uint32_t tries) {
    uint32_t count = run->state ? run->plan->action_count : 1, untried[count];
    for (uint32_t i = 0; i < count; i++)
        untried[i] = i;
    w->chooser.is_partial = false;
    for (; count; count--) {
        double total = 0;
        for (uint32_t i = 0; i < count; i++)
            total += run->weights[untried[i]];
        double point = total * (double)random_below(w, 1 << 30) / (1 << 30);
        uint32_t chosen = 0;
        while (chosen + 1 < count && (point -= run->weights[untried[chosen]]) >= 0)
            chosen++;
        if (try_action(w, run, untried[chosen], tries))
            return true;
        untried[chosen] = untried[count - 1];
    }
    return false;
}

static bool draw_step(Worker *w, Run *run) {
    Chooser *c = &w->chooser;
    uint32_t focus = c->focus;
    c->policy = RANDOM_CHOICES;
    bool is_found = focus && run->state && try_actions(w, run, TRIES_FOR_AN_ACTION);
    c->focus = 0;
    is_found = is_found || try_actions(w, run, TRIES_TO_GO_ON);
    c->focus = focus;
    return is_found;
}

/* A step that is no longer possible is left out. At the script's end, only a deadlock matters. */
static bool follow_script(Worker *w, Run *run) {
    Chooser *c = &w->chooser;
    c->policy = GIVEN_CHOICES;
    while (run->script < run->plan->script_end) {
        const uint32_t *record = run->script;
        c->given = record + 2;
        c->given_count = record[1];
        run->script += 2 + 2 * (size_t)record[1];
        if (try_action(w, run, record[0], TRIES_TO_GO_ON))
            return true;
        if (!run->state)
            break;
    }
    Value *end = w->top;
    c->policy = EVERY_CHOICE;
    run->recorder.has_stuttered = false;
    c->is_partial = !run->state || !run->plan->wants_deadlock ||
                    try_actions(w, run, TRIES_TO_GO_ON) || c->is_partial;
    w->top = run->recorder.end = end;
    return false;
}

static bool is_met(Worker *w, uint32_t procedure, const Value *state, uint32_t level) {
    w->state = state;
    w->level = level;
    return procedure == NO_PROCEDURE || truth(w, run_expression(w, w->nodes[procedure]));
}

static void take_run(Worker *w, void *argument) {
    Run *run = argument;
    Runs *plan = run->plan;
    Value blank[w->variables + 1];
    memset(blank, 0, sizeof blank);
    for (uint32_t level = run->state != NULL; level <= plan->most_steps; level++) {
        const Value *before = run->state;
        Value *record = w->top;
        w->state = before ? before : blank;
        w->level = level;
        run->recorder.has_stuttered = false;
        if (!(run->script ? follow_script(w, run) : draw_step(w, run))) {
            bool is_stuck = !w->chooser.is_partial && !run->recorder.has_stuttered;
            if (is_stuck && (!before || plan->wants_deadlock))
                plan->ending = before ? DEADLOCKED : FOUND_NO_START;
            else if (before && plan->wants_deadlock && !run->script && !run->recorder.has_stuttered)
                plan->ending = GAVE_UP; /* Some choice was not tried, so this may be a deadlock. */
            return;
        }
        if (before && !run->script)
            plan->taken[record[0]]++, plan->steps++;
        plan->started += !before;
        Value *after = w->next = w->top - w->variables;
        if (!is_met(w, plan->always, run->state = after, level + 1) ||
            !(before ? is_met(w, plan->each_step, before, level)
                     : is_met(w, plan->initially, after, 1))) {
            plan->ending = BROKE_A_PROPERTY;
            return;
        }
        if (!is_met(w, plan->constraint, after, level + 1) ||
            (before && !is_met(w, plan->action_constraint, before, level)))
            return;
    }
}

void take_runs(Worker *w, void *argument) {
    Runs *plan = argument;
    double weights[plan->action_count];
    do {
        Run run = {plan,
                   {.end = w->top = w->scratch, .wants_one = true, .skips_stuttering = true},
                   plan->start,
                   plan->script,
                   weights};
        w->chooser = (Chooser){.random = mix(plan->seed) ^ mix(~plan->run)};
        w->chooser.salt = (uint32_t)random_below(w, UINT32_MAX);
        w->chooser.focus = plan->script ? 0 : focuses[w->chooser.salt % sizeof focuses];
        weigh_actions(w, &run);
        plan->ending = WENT_ON;
        if (!attempt(w, take_run, &run))
            plan->ending = FAILED;
        w->top = run.recorder.end;
        check_limits(w);
    } while (++plan->run < plan->last_run && plan->ending == WENT_ON);
}

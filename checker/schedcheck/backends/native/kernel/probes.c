/* This file evaluates the properties on a state or a step, and labels edges for liveness. Of the
 * probes that fail, it keeps the one that a single thread would have met first. */
#include "search.h"

/* A fair action with more steps from a state is tested on each edge, and not listed. */
enum { MOST_FAIR_STEPS = 1024 };

/* Compares in the order of a search on one thread. NO_ROW wraps round, to precede every state. */
static bool is_earlier(const Step *step, uint32_t probe, const Event *event) {
    if (step->source != event->source)
        return step->source + 1 < event->source + 1;
    return step->ordinal != event->ordinal ? step->ordinal < event->ordinal : probe < event->probe;
}

void note_event(Worker *w, Event *event, EventKind kind, const Step *step, uint32_t probe) {
    Search *s = w->kernel->search;
    if (is_halted(w->kernel))
        fail(w); /* The halt, and not the spec, may be why the probe failed. */
    pthread_mutex_lock(&s->events_lock);
    if (event->kind == NO_EVENT || is_earlier(step, probe, event)) {
        *event = (Event){kind, step->source, step->ordinal, probe};
        if (step->after)
            memcpy(event->state, step->after, w->variables * sizeof(Value));
    }
    pthread_mutex_unlock(&s->events_lock);
}

typedef struct {
    Node *procedure;
    bool holds;
} ProbeTest;

static void run_probe(Worker *w, void *argument) {
    ProbeTest *test = argument;
    test->holds = truth(w, run_expression(w, test->procedure));
}

/* Evaluates a probe. If it has no value, that is noted as an event, and `otherwise` is returned. */
static bool is_true(Worker *w, const Probe *probe, uint32_t procedure, const Step *step,
                    bool otherwise) {
    Search *s = w->kernel->search;
    ProbeTest test = {w->nodes[procedure], otherwise};
    if (!attempt(w, run_probe, &test))
        note_event(w, s->events[probe->goal], FAILURE, step, (uint32_t)(probe - s->plan.probes));
    return test.holds;
}

void check_probes(Worker *w, ProbeKind kind, const Step *step) {
    Search *s = w->kernel->search;
    w->state = kind == PROBE_EACH_STEP ? step->before : step->after;
    w->next = step->after;
    w->level = s->level + (kind != PROBE_EACH_STEP);
    for (uint32_t i = 0; i < s->plan.probe_count; i++) {
        const Probe *probe = &s->plan.probes[i];
        if (probe->kind == kind && s->is_open[probe->goal] &&
            !is_true(w, probe, probe->procedure, step, true))
            note_event(w, s->events[probe->goal], VIOLATION, step, i);
    }
}

typedef struct {
    Rest rest;
    uint32_t count;
} FairSteps;

static bool note_fair_step(Worker *w, Rest *rest) {
    push_all(w, w->next, w->variables);
    return ++((FairSteps *)rest)->count > MOST_FAIR_STEPS;
}

static void list_fair_steps(Worker *w, void *argument) {
    Rest *rest = argument;
    run_action(w, rest->node, rest);
}

/* A variable that the action does not assign may have any value. */
static bool is_among(const Worker *w, const Value *state, const Value *steps, uint32_t count) {
    for (; count--; steps += w->variables) {
        uint32_t i = 0;
        while (i < w->variables && (steps[i] == state[i] || !steps[i]))
            i++;
        if (i == w->variables)
            return true;
    }
    return false;
}

static void set_bit(uint32_t *edge, uint32_t bit, bool value) {
    edge[1 + bit / 32] |= (uint32_t)value << bit % 32;
}

void label_edges(Worker *w, const Step *stutter, Value *const *targets, uint32_t count,
                 uint32_t *edges) {
    Search *s = w->kernel->search;
    uint32_t stride = 1 + s->plan.label_words;
    w->state = stutter->before;
    w->level = s->level;
    for (const Probe *probe = s->plan.probes; probe < s->plan.probes + s->plan.probe_count;
         probe++) {
        if (probe->kind < PROBE_STATE_LABEL)
            continue;
        /* Listing a fair action's steps once is cheaper than testing it on every edge. */
        FairSteps fair = {{note_fair_step, w->nodes[probe->action], NULL, NULL}, 0};
        Value *listed = w->top;
        w->next = stutter->after;
        bool is_listed = probe->kind == PROBE_FAIR && attempt(w, list_fair_steps, &fair) &&
                         fair.count <= MOST_FAIR_STEPS;
        bool of_state = is_listed ? fair.count
                                  : probe->kind != PROBE_STEP_LABEL &&
                                        is_true(w, probe, probe->enabled, stutter, false);
        for (uint32_t i = 0; i < count; i++) {
            Step step = {stutter->source, i, stutter->before, w->next = targets[i]};
            uint32_t *edge = edges + (size_t)i * stride;
            set_bit(edge, probe->bit, of_state);
            if (probe->kind != PROBE_STATE_LABEL)
                set_bit(edge, probe->bit + (probe->kind == PROBE_FAIR),
                        is_listed ? is_among(w, step.after, listed, fair.count)
                                  : is_true(w, probe, probe->procedure, &step, false));
        }
        w->top = listed;
    }
}

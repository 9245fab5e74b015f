/* This is a parallel, level-synchronous breadth-first search. It goes through each level in
 * batches, and each batch has three phases. The threads expand the batch's states, number the new
 * ones in order, and check those.
 *
 * Only the second phase writes the table of states, so the others read it freely. Every state has
 * the number and the parent that one thread alone would give it, so each path of parents is a
 * shortest one, and no result depends on the number of threads. */
#include "search.h"

#include "callbacks.h"

/* A batch is sized by its steps, so that each thread's arrivals stay in its core's cache. */
enum { STEPS_FOR_A_THREAD = 1 << 15, MOST_BATCH_STEPS = 1 << 20 };
enum { LARGEST_BATCH = 1 << 16 };
/* For fewer states than WORTH_WAKING, waking the other threads costs more than it saves, unless
 * each takes COSTLY_STATE units of work. */
enum { WORTH_WAKING = 32, COSTLY_STATE = 2000 };

void open_search(Worker *w, void *given) {
    Search *s = allocate(w, sizeof(Search));
    Plan *plan = &s->plan;
    *plan = *(Plan *)given;
    plan->probes = copy_of(w, plan->probes, plan->probe_count * sizeof(Probe));
    plan->goals = copy_of(w, plan->goals, plan->goal_count * sizeof(uint32_t));
    plan->views = copy_of(w, plan->views, plan->view_count * sizeof(uint32_t));
    uint32_t width = plan->view_count ? plan->view_count : w->variables;
    open_group(w, &s->group, &plan->group, plan->group.permutation_count ? w->variables : width);
    s->orbit_sum = allocate(w, plan->group.count_words * sizeof(uint32_t));
    s->is_reduced = plan->view_count || plan->group.point_count;
    open_row_set(w, &s->identities, width);
    open_rows(w, &s->states, w->variables);
    open_row_set(w, &s->labels, plan->label_words);
    s->events = allocate(w, (plan->goal_count + 2) * sizeof(Event *));
    for (uint32_t i = 0; i < plan->goal_count + 2; i++)
        s->events[i] = allocate(w, sizeof(Event) + w->variables * sizeof(Value));
    s->is_open = allocate(w, plan->goal_count * sizeof(bool));
    for (uint32_t i = 0; i < plan->goal_count; i++)
        s->is_open[i] = true;
    s->chunks = allocate(w, w->kernel->settings.threads * CHUNKS_FOR_A_THREAD * sizeof(Chunk));
    for (uint32_t i = 0; i < w->kernel->settings.threads * CHUNKS_FOR_A_THREAD; i++)
        s->chunks[i].bits = allocate(w, arrival_values(w, s) * sizeof(uint32_t));
    s->batch_size = WORTH_WAKING;
    pthread_mutex_init(&s->events_lock, NULL);
    w->kernel->search = s;
}

void close_search(Kernel *k) {
    Search *s = k->search;
    if (!s)
        return;
    for (Chunk *c = s->chunks; c < s->chunks + k->settings.threads * CHUNKS_FOR_A_THREAD; c++)
        release(k, c->arrivals.words), release(k, c->edges.words), release(k, c->degrees.words),
            release(k, c->bits), release(k, c->listed.words);
    for (uint32_t i = 0; i < s->plan.goal_count + 2; i++)
        release(k, s->events[i]);
    close_group(k, &s->group);
    close_row_set(k, &s->identities);
    close_row_set(k, &s->labels);
    pthread_mutex_destroy(&s->events_lock);
    const void *blocks[] = {s->plan.probes,   s->plan.goals,
                            s->plan.views,    s->orbit_sum,
                            s->states.bytes,  s->states.columns,
                            s->parents.words, s->events,
                            s->is_open,       s->chunks,
                            s->edges.words,   s->edge_ends.words,
                            s->claims.words,  s};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        release(k, (void *)blocks[i]);
    k->search = NULL;
}

uint64_t finish_batch(Worker *w, Search *s) {
    uint64_t generated = 0;
    size_t known = s->parents.count;
    check_limits(w);
    for (uint32_t i = 0; i < s->chunk_count; i++)
        generated += s->chunks[i].generated;
    number_batch(w, s);
    s->counts.generated += generated;
    check_limits(w);
    for (uint32_t i = 0; i < s->chunk_count; i++) {
        Chunk *chunk = &s->chunks[i];
        chunk->generated = chunk->arrivals.count = chunk->edges.count = chunk->degrees.count = 0;
    }
    s->chunk_count = 0;
    if (s->parents.count - known >= WORTH_WAKING)
        release_retired_tables(w->kernel);
    return generated;
}

bool review_goals(Search *s) {
    bool is_any_open = false;
    for (uint32_t i = 0; i < s->plan.goal_count; i++) {
        bool wants_deadlock = s->plan.goals[i] & GOAL_DEADLOCK;
        /* A deadlock in the rest of this level would be one step shorter than a violation. */
        bool may_be_beaten = wants_deadlock && s->expanded < s->level_end;
        EventKind kind = s->events[i]->kind;
        if ((wants_deadlock && deadlock_event(s)->kind) || kind == FAILURE ||
            (kind == VIOLATION && !may_be_beaten))
            s->is_open[i] = false;
        is_any_open |= s->is_open[i] && !(s->plan.goals[i] & GOAL_INCIDENTAL);
    }
    return is_any_open && !failure_event(s)->kind;
}

static void expand_batch(Worker *w, Search *s, uint64_t most_steps) {
    if (s->expanded == s->level_end) {
        if (s->level < TOTALLED_LEVELS)
            s->level_totals[s->level] =
                s->plan.group.count_words ? s->orbit_sum[0] : (uint32_t)s->parents.count;
        s->level++;
        s->level_end = (uint32_t)s->parents.count;
    }
    if (s->plan.is_in_order)
        s->batch_size = 1;
    uint32_t left = s->level_end - s->expanded, size = left < s->batch_size ? left : s->batch_size;
    uint32_t most = w->kernel->settings.threads * CHUNKS_FOR_A_THREAD;
    s->chunk_count = size < WORTH_WAKING && !s->has_costly_states ? 1 : size < most ? size : most;
    for (uint32_t i = 0; i < s->chunk_count; i++) {
        s->chunks[i].first = s->expanded + (uint32_t)((uint64_t)size * i / s->chunk_count);
        s->chunks[i].end = s->expanded + (uint32_t)((uint64_t)size * (i + 1) / s->chunk_count);
    }
    uint64_t work_before = total_work(w->kernel);
    share_out(s->team, expand_chunk, s->chunk_count, s, s->chunk_count > 1);
    uint64_t next_size = most_steps * size / (finish_batch(w, s) + 1);
    s->has_costly_states = total_work(w->kernel) - work_before >= (uint64_t)size * COSTLY_STATE;
    s->batch_size = next_size < WORTH_WAKING    ? WORTH_WAKING
                    : next_size < LARGEST_BATCH ? (uint32_t)next_size
                                                : LARGEST_BATCH;
    s->counts.expanded = s->expanded += size;
}

/* A pause within a level must come at the same place for any number of threads. */
static uint64_t batch_steps(const Worker *w, const Pause *pause) {
    uint64_t shared = (uint64_t)w->kernel->settings.threads * STEPS_FOR_A_THREAD;
    if (pause->generated < MOST_BATCH_STEPS)
        return pause->generated;
    return shared < MOST_BATCH_STEPS ? shared : MOST_BATCH_STEPS;
}

static bool goes_on(Search *s, const Pause *pause) {
    return review_goals(s) && s->expanded < s->parents.count &&
           s->counts.generated < pause->generated &&
           (s->expanded < pause->expanded || s->expanded < s->level_end);
}

static void run_the_other_batches(Worker *w, void *pause) {
    while (goes_on(w->kernel->search, pause))
        expand_batch(w, w->kernel->search, batch_steps(w, pause));
}

static void run_batches(Worker *w, void *pause) {
    Search *s = w->kernel->search;
    if (!s->is_started)
        find_initial_states(w, s);
    while (goes_on(s, pause)) {
        if (is_mostly_in_python(w->kernel))
            as_a_python_thread(w, run_the_other_batches, pause);
        else
            expand_batch(w, s, batch_steps(w, pause));
    }
}

void continue_search(Worker *w, void *pause) {
    Search *s = w->kernel->search;
    s->team = start_team(w);
    s->is_running = true;
    bool is_done = attempt(w, run_batches, pause);
    s->is_running = false;
    end_team(s->team);
    write_back_registers(w);
    if (!is_done)
        fail(w);
}

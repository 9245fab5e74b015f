/* Python calls these functions. Only `kernel_halt` and `kernel_count` may be called while another
 * call runs, and `kernel_intern` from within a callback. */
#include <stdlib.h>

#include "choices.h"
#include "search.h"

#define AS_NAME(name) #name " "
#define AS_OPCODE_NAME(name, function) #name " "

/* Returns the names of the kinds, the opcodes and the probes, in the order of their numbers. */
EXPORTED const char *kernel_names(void) {
    return KINDS(AS_NAME) "\n" EXPRESSIONS(AS_OPCODE_NAME)
        ACTIONS(AS_OPCODE_NAME) "\n" PROBES(AS_NAME);
}

static Worker *leader_of(const Kernel *k) { return k->workers[0]; }

EXPORTED Worker *kernel_host(const Kernel *k) { return k->workers[k->settings.threads]; }
EXPORTED const uint32_t *kernel_arena(const Kernel *k) { return k->arena; }

static void set_up(Worker *first, void *unused) {
    Kernel *k = first->kernel;
    size_t scratch_words = k->settings.stack_bytes / 2 / sizeof(Value);
    start_arena(first);
    k->workers = allocate(first, (k->settings.threads + 1) * sizeof(Worker *));
    for (uint32_t i = 0; i <= k->settings.threads; i++) {
        Worker *w = k->workers[i] = allocate(first, sizeof(Worker));
        *w = (Worker){.kernel = k, .arena = k->arena, .variables = k->settings.variables};
        w->most_work = UINT64_MAX;
        w->top = w->scratch = allocate_sparse(first, scratch_words * sizeof(Value));
        w->ceiling = w->scratch + scratch_words;
        w->cache = allocate(first, sizeof(CacheEntry) << CACHE_BITS);
        w->recent = allocate(first, RECENT_VALUES * sizeof(uint64_t));
    }
}

EXPORTED void kernel_free(Kernel *k) {
    close_search(k);
    release_all(k);
    close_arena(k);
    pthread_mutex_destroy(&k->blocks_lock);
    free(k);
}

/* Returns NULL if there is not enough memory. */
EXPORTED Kernel *kernel_new(const Settings *settings) {
    Kernel *k = calloc(1, sizeof(Kernel));
    if (k)
        k->settings = *settings;
    if (!k || !open_arena(k)) {
        free(k);
        return NULL;
    }
    pthread_mutex_init(&k->blocks_lock, NULL);
    if (attempt(&(Worker){.kernel = k}, set_up, NULL))
        return k;
    kernel_free(k);
    return NULL;
}

/* Asks for a halt, unless `halt` is RUNNING. Returns the one that is in force. */
EXPORTED int kernel_halt(Kernel *k, int halt) {
    int running = RUNNING;
    atomic_compare_exchange_strong(&k->halt, &running, halt);
    return k->halt;
}

/* Drops the search and every memoized result, which may depend on another switch or on a halt.
 * Values keep their handles. */
EXPORTED void kernel_restart(Kernel *k, uint32_t switched_on) {
    int out_of_work = OUT_OF_WORK;
    atomic_compare_exchange_strong(&k->halt, &out_of_work, RUNNING);
    close_search(k);
    for (uint32_t i = 0; i <= k->settings.threads; i++)
        forget_results(k->workers[i]);
    k->switched_on = switched_on;
}

/* Lets each worker do that much more work. Returns all that they have done. */
EXPORTED uint64_t kernel_allow_work(Kernel *k, uint64_t more) {
    for (uint32_t i = 0; i <= k->settings.threads; i++)
        k->workers[i]->most_work = k->workers[i]->work + more;
    return total_work(k);
}

EXPORTED uint64_t kernel_value_bytes(const Kernel *k) { return k->arena_used * sizeof(uint32_t); }

typedef struct {
    uint32_t which;
    const uint32_t *words;
    uint32_t count;
    Value result;
} Request;

static void make_value(Worker *w, void *argument) {
    Request *r = argument;
    Value *start = w->top;
    push_all(w, r->words, r->count);
    r->result = r->which == KIND_SET ? set_of_pushed(w, start) : intern_pushed(w, r->which, start);
}

/* A set's members may come in any order. */
EXPORTED Value kernel_intern(Worker *w, uint32_t kind, const uint32_t *parts, uint32_t count) {
    Request request = {kind, parts, count, NONE};
    attempt(w, make_value, &request);
    return request.result;
}

EXPORTED void kernel_rank_strings(Kernel *k, Value last) { k->last_ranked = last; }

#define AS_EXPRESSION(name, function) [OP_##name] = evaluate_##function,
#define AS_ACTION(name, function) [OP_##name] = act_##function,
static Expression *const expressions[OPCODE_COUNT] = {EXPRESSIONS(AS_EXPRESSION)};
static Action *const actions[OPCODE_COUNT] = {ACTIONS(AS_ACTION)};

enum { OPCODE, A, B, CHILD_COUNT, FIRST_CHILD }; /* These are a node's words in a program. */

static void load_for(Worker *host, Worker *w, const uint32_t *program, uint32_t count) {
    uint32_t first = w->kernel->node_count;
    size_t bytes = 0;
    const uint32_t *in = program;
    for (uint32_t i = 0; i < count; i++, in += FIRST_CHILD + in[CHILD_COUNT])
        bytes += sizeof(Node) + in[CHILD_COUNT] * sizeof(Node *);
    w->nodes = resize(host, w->nodes, ((size_t)first + count) * sizeof(Node *));
    char *place = allocate(host, bytes);
    in = program;
    for (uint32_t i = 0; i < count; i++, in += FIRST_CHILD + in[CHILD_COUNT]) {
        Node *node = w->nodes[first + i] = (Node *)place;
        *node = (Node){.opcode = in[OPCODE], .count = in[CHILD_COUNT], .a = in[A], .b = in[B]};
        if (expressions[node->opcode])
            node->evaluate = expressions[node->opcode];
        else
            node->act = actions[node->opcode];
        place += sizeof(Node) + node->count * sizeof(Node *);
    }
    in = program;
    for (uint32_t i = 0; i < count; i++, in += FIRST_CHILD + in[CHILD_COUNT])
        for (uint32_t child = 0; child < in[CHILD_COUNT]; child++)
            w->nodes[first + i]->child[child] = w->nodes[in[FIRST_CHILD + child]];
}

static void load(Worker *host, void *argument) {
    const Request *r = argument;
    Kernel *k = host->kernel;
    for (uint32_t i = 0; i <= k->settings.threads; i++)
        load_for(host, k->workers[i], r->words, r->count);
    k->node_count += r->count;
}

/* Adds that many nodes to the program. */
EXPORTED bool kernel_load(Kernel *k, const uint32_t *program, uint32_t count) {
    return attempt(kernel_host(k), load, &(Request){0, program, count, NONE});
}

static Worker *leader_at(Kernel *k, const Value *state, uint32_t level) {
    Worker *w = leader_of(k);
    w->top = w->scratch;
    w->state = state;
    w->level = level;
    return w;
}

static void compute(Worker *w, void *argument) {
    Request *r = argument;
    r->result = stored(w, run_expression(w, w->nodes[r->which]));
}

/* Returns the procedure's value, or NONE if it has none. */
EXPORTED Value kernel_evaluate(Kernel *k, uint32_t procedure, const Value *state, Value *next,
                               uint32_t level) {
    Request request = {procedure, NULL, 0, NONE};
    Worker *w = leader_at(k, state, level);
    w->next = next;
    return on_any_stack(w, compute, &request) ? request.result : NONE;
}

/* Lists the next states, which last until the next call. Returns the number of their words, or a
 * negative number on failure. */
EXPORTED int64_t kernel_successors(Kernel *k, uint32_t procedure, const Value *state,
                                   uint32_t level, const Value **states) {
    Worker *w = leader_at(k, state, level);
    *states = w->scratch;
    return on_a_deep_stack(w, list_successors, w->nodes[procedure]) ? w->top - w->scratch : -1;
}

/* These two give their records as `kernel_successors` gives states. */
EXPORTED int64_t kernel_steps(Kernel *k, StepsQuestion *question, const Value *state,
                              uint32_t level, const Value **records) {
    Worker *w = leader_at(k, state, level);
    *records = w->scratch;
    return on_any_stack(w, find_steps, question) ? w->top - w->scratch : -1;
}

EXPORTED int64_t kernel_runs(Kernel *k, Runs *runs, const Value **records) {
    Worker *w = leader_at(k, NULL, 0);
    *records = w->scratch;
    return on_a_deep_stack(w, take_runs, runs) ? w->top - w->scratch : -1;
}

/* Makes a search try only the given members of large sets. The pairs must outlive it. */
EXPORTED void kernel_give_choices(Kernel *k, const uint32_t *pairs, uint32_t count,
                                  uint32_t largest_taken_whole) {
    for (uint32_t i = 0; i <= k->settings.threads; i++)
        k->workers[i]->chooser = (Chooser){.policy = GIVEN_CHOICES,
                                           .given = pairs,
                                           .given_count = count,
                                           .largest_taken_whole = largest_taken_whole,
                                           .tries = UINT64_MAX};
}

/* Returns whether any worker has set the `b` of a NOTE or a ONCE. */
EXPORTED bool kernel_is_noted(const Kernel *k, uint32_t node) {
    bool is_noted = false;
    for (uint32_t i = 0; i <= k->settings.threads; i++)
        is_noted |= k->workers[i]->nodes[node]->b;
    return is_noted;
}

/* Returns the value that some worker has computed for a ONCE, or else NONE. */
EXPORTED Value kernel_constant(const Kernel *k, uint32_t node) {
    for (uint32_t i = 0; i <= k->settings.threads; i++)
        if (k->workers[i]->nodes[node]->opcode == OP_CONSTANT)
            return k->workers[i]->nodes[node]->a;
    return NONE;
}

/* A kernel has one search at a time. */
EXPORTED bool kernel_plan(Kernel *k, Plan *plan) {
    return !k->search && attempt(kernel_host(k), open_search, plan);
}

EXPORTED bool kernel_search(Kernel *k, uint64_t expanded, uint64_t generated) {
    return on_a_deep_stack(leader_at(k, NULL, 0), continue_search, &(Pause){expanded, generated});
}

EXPORTED const uint32_t *kernel_orbit_sum(const Kernel *k) { return k->search->orbit_sum; }

/* Returns the number of the totals. */
EXPORTED uint32_t kernel_level_totals(const Kernel *k, const uint32_t **totals) {
    *totals = k->search->level_totals;
    return k->search->level < TOTALLED_LEVELS ? k->search->level : TOTALLED_LEVELS;
}

EXPORTED void kernel_count(const Kernel *k, uint64_t counts[6]) {
    const Counts *c = &k->search->counts;
    uint64_t now[] = {c->distinct, c->expanded, c->generated,
                      c->depth,    c->initial,  c->initial_picks};
    memcpy(counts, now, sizeof now);
}

EXPORTED const Event *kernel_event(const Kernel *k, uint32_t goal) {
    return k->search->events[goal];
}

EXPORTED void kernel_close_goal(Kernel *k, uint32_t goal) { k->search->is_open[goal] = false; }

/* Reads a state, and returns its parent. */
EXPORTED uint32_t kernel_state(const Kernel *k, uint32_t number, Value *state) {
    read_state(k->search, number, state);
    return k->search->parents.words[number];
}

/* Reads the first states. */
EXPORTED void kernel_states(const Kernel *k, uint32_t count, Value *states) {
    for (uint32_t i = 0; i < count; i++)
        read_state(k->search, i, states + (size_t)i * k->settings.variables);
}

typedef struct {
    const Value *states;
    uint32_t count, *numbers;
} LookUp;

static void find_states(Worker *w, void *argument) {
    const LookUp *wanted = argument;
    const RowSet *known = &w->kernel->search->identities;
    Value identity[known->rows.width + 1];
    for (uint32_t i = 0; i < wanted->count; i++) {
        identify(w, w->state = wanted->states + (size_t)i * w->variables, identity);
        wanted->numbers[i] = find_row(known, identity, hash_row(known, identity));
    }
}

/* Writes the number of the state that stands for each of these, or NO_ROW. It stops at one whose
 * view has no value. Taking many at once saves starting a thread for each. */
EXPORTED void kernel_find(Kernel *k, const Value *states, uint32_t count, uint32_t level,
                          uint32_t *numbers) {
    LookUp wanted = {states, count, numbers};
    Worker *w = leader_at(k, NULL, level);
    if (k->search->is_reduced)
        on_a_deep_stack(w, find_states, &wanted);
    else
        find_states(w, &wanted);
}

/* Returns the target of one of a state's edges, or NO_ROW after the last. */
EXPORTED uint32_t kernel_edge(const Kernel *k, uint32_t source, uint32_t index, uint32_t *label) {
    const Search *s = k->search;
    size_t edge = (size_t)(source ? s->edge_ends.words[source - 1] : 0) + index;
    if (edge >= s->edge_ends.words[source])
        return NO_ROW;
    read_row(&s->labels.rows, s->edges.words[2 * edge + 1], label);
    return s->edges.words[2 * edge];
}

/* Gives each edge's target and label number, and where each state's edges end. */
EXPORTED void kernel_edges(const Kernel *k, const uint32_t **edges, const uint32_t **ends) {
    *edges = k->search->edges.words;
    *ends = k->search->edge_ends.words;
}

/* Copies out the identity of each state, one after another. */
EXPORTED void kernel_identities(const Kernel *k, Value *identities) {
    const Rows *rows = &k->search->identities.rows;
    for (uint32_t i = 0; i < rows->count; i++)
        read_row(rows, i, identities + (size_t)i * rows->width);
}

EXPORTED bool kernel_lassos(Kernel *k, LassoQuestion *questions, uint32_t count) {
    return on_a_deep_stack(leader_of(k), find_lassos, &(LassoQuestions){questions, count});
}

EXPORTED void kernel_release(Kernel *k, void *memory) { release(k, memory); }

/* This header declares the breadth-first search of a spec's states. backends/native/library.py
 * mirrors the structures that Python fills in or reads. */
#pragma once

#include "symmetry.h"
#include "team.h"

/* A probe is a formula that is computed on the way. The first three kinds must be true. The
 * others label each edge for liveness: with one bit, or for FAIR with ENABLED A and then A. */
#define PROBES(X) X(INITIALLY) X(ALWAYS) X(EACH_STEP) X(STATE_LABEL) X(STEP_LABEL) X(FAIR)
#define AS_PROBE(name) PROBE_##name,
typedef enum { PROBES(AS_PROBE) } ProbeKind;

typedef struct {
    uint32_t kind, goal, procedure;
    uint32_t bit, enabled, action; /* Labels use these. The last two are FAIR's other procedures. */
} Probe;

enum { GOAL_DEADLOCK = 1, GOAL_INCIDENTAL = 2 /* It does not keep the search going. */ };

typedef struct {
    uint32_t init, next;
    uint32_t constraint, action_constraint; /* Each is NO_ROW if there is none. */
    uint32_t probe_count, goal_count, view_count, label_words;
    uint32_t keeps_stuttering; /* A step that changes nothing has an edge of its own. */
    uint32_t views_level; /* The VIEW reads the level, so even such a step leads to a new state. */
    uint32_t is_in_order; /* Expressions have effects, so a batch is one state. */
    uint32_t may_split_init; /* Init has no effects and no memos, so its parts can be run again. */
    const Probe *probes;
    const uint32_t *goals; /* flags */
    const uint32_t *views; /* These procedures' values tell two states apart. */
    GroupPlan group;       /* It has no points if there is no symmetry. */
} Plan;

typedef enum { NO_EVENT, VIOLATION, FAILURE } EventKind;

/* An event happened on a state's step number `ordinal`. The source of an initial state is
 * NO_ROW. */
typedef struct {
    uint32_t kind, source, ordinal, probe;
    Value state[];
} Event;

typedef struct {
    _Atomic uint64_t distinct, expanded, generated, depth, initial, initial_picks;
} Counts;

/* An arrival is a successor that was not among the known states when its batch began. Its identity
 * follows, and then the state itself if the search is reduced. The identity is what the search
 * compares: the state after the SYMMETRY and the VIEW have been applied. */
typedef struct {
    uint32_t source, ordinal, edge;
    union {
        uint32_t hash;
        uint32_t slot; /* Once it is claimed, this is the index of its entry in the table. */
    };
    bool is_new;
    Value identity[];
} Arrival;

/* A chunk is one job of a batch: some consecutive states, and what came of expanding them. */
typedef struct {
    uint32_t first, end;
    uint64_t generated;
    Vector arrivals;
    uint32_t *bits; /* Each word of an arrival has here the bits that it has in any of them. */
    uint32_t first_claim,
        first_number;                /* These are for its first arrival, and its first new one. */
    _Atomic uint32_t repeats;        /* This counts its arrivals that are not new. */
    size_t first_edge, first_source; /* The graph keeps its edges and its degrees there. */
    bool has_a_new_label;
    /* Each is a target and a label's words. A state's first edge is its stuttering step. */
    Vector edges;
    Vector degrees;
    Vector listed; /* These are the initial states of its branches of Init. */
    bool is_listed_whole;
    char spacing[64]; /* This prevents false sharing. */
} Chunk;

enum { CHUNKS_FOR_A_THREAD = 32, TOTALLED_LEVELS = 1024, CACHED_REGISTERS = 256 };

typedef struct {
    Value value;  /* It is NONE if only Python knows it. */
    Node *setter; /* This TLCSet stored the value, if Python does not have it yet. */
} Register;

struct Search {
    Plan plan;
    bool is_reduced; /* There is a VIEW or a SYMMETRY, so an identity is not the state itself. */
    Group group;
    uint32_t *orbit_sum; /* The known states stand for this many, if the group asks for that. */
    RowSet identities;
    Rows states;
    Vector parents;
    uint32_t expanded, level, level_end, batch_size;
    bool is_started;
    bool has_costly_states; /* Even a few of them are worth sharing among the threads. */
    /* These are the first event of each goal, the first deadlock, and the first error of the
     * spec. */
    Event **events;
    pthread_mutex_t events_lock;
    bool *is_open; /* Each goal has one. It changes only between batches. */
    Chunk *chunks;
    Vector claims; /* Each arrival of the batch has the numbers of its chunk and its first word. */
    uint32_t chunk_count;
    Team *team;
    /* The edges are kept only if something needs them, as liveness does. */
    Vector edges; /* Each is a target and a label's number. */
    Vector edge_ends;
    RowSet labels;
    Counts counts;
    bool is_running;
    Register registers[CACHED_REGISTERS];
    /* Each of the first levels has the number of states up to its end, modulo 2^32. Under a
     * symmetry that was found, that is the sum of the orbits' sizes. */
    uint32_t level_totals[TOTALLED_LEVELS];
};

static inline uint32_t arrival_words(const Worker *w, const Search *s) {
    return (uint32_t)(sizeof(Arrival) / sizeof(Value)) + s->identities.rows.width +
           (s->is_reduced ? w->variables : 0);
}

static inline uint32_t arrival_values(const Worker *w, const Search *s) {
    return arrival_words(w, s) - (uint32_t)(sizeof(Arrival) / sizeof(Value));
}

static inline Value *arrival_state(const Search *s, Arrival *arrival) {
    return arrival->identity + (s->is_reduced ? s->identities.rows.width : 0);
}

static inline void read_state(const Search *s, uint32_t number, Value *state) {
    read_row(s->is_reduced ? &s->states : &s->identities.rows, number, state);
}

static inline Event *deadlock_event(const Search *s) { return s->events[s->plan.goal_count]; }
static inline Event *failure_event(const Search *s) { return s->events[s->plan.goal_count + 1]; }

/* This is one step or, with no `before`, one initial state. */
typedef struct {
    uint32_t source, ordinal;
    const Value *before;
    Value *after;
} Step;

/* A search pauses at the end of the level in which it has expanded so many states, or after the
 * batch in which it has generated so many. */
typedef struct {
    uint64_t expanded, generated;
} Pause;

/* search.c */
void open_search(Worker *w, void *plan);
void close_search(Kernel *k);
void continue_search(Worker *w, void *pause);
/* Numbers and checks a batch's new states, and returns how many steps it generated. */
uint64_t finish_batch(Worker *w, Search *s);
/* Closes the goals that are decided, and returns whether the search must go on. */
bool review_goals(Search *s);

/* initial_states.c */
void find_initial_states(Worker *w, Search *s);

/* expansion.c */
void list_successors(Worker *w, void *procedure); /* It pushes them on the scratch stack. */
void identify(Worker *w, const Value *state, Value *identity);
void take_initial_state(Worker *w, Chunk *chunk, Step *step);
void expand_chunk(Worker *w, size_t index, void *search);

/* numbering.c. Adds a batch's new states and its edges to the graph, and checks those states. */
void number_batch(Worker *w, Search *s);

/* probes.c */
void note_event(Worker *w, Event *event, EventKind kind, const Step *step, uint32_t probe);
void check_probes(Worker *w, ProbeKind kind, const Step *step);
void label_edges(Worker *w, const Step *stutter, Value *const *targets, uint32_t count,
                 uint32_t *edges);

/* registers.c */
void write_back_registers(Worker *w);

/* liveness.c */
typedef struct {
    uint64_t postponed; /* This has a bit for each eventuality that the move puts off. */
    uint32_t target, unused;
} Move;

/* Gives the automaton's moves from a node on an edge with this label, and returns their count. That
 * is negative if Python failed. */
typedef int32_t Automaton(uint32_t node, const uint32_t *label, Move *moves, uint32_t most);

typedef struct {
    Automaton *automaton;
    const uint32_t *automaton_bits; /* The automaton reads these bits of a label. */
    /* A Streett pair asks that a loop with a trigger edge has a response edge too. It is four
     * masks: the bits that a trigger has, and lacks; the bits of which a response has one, or lacks
     * one. */
    const uint32_t *pairs;
    uint32_t pair_count;
    uint32_t loop_start; /* The answer is `lasso`, which loops back to here. */
    /* With this set, the answer is no lasso, but the states that no accepted run goes through. */
    uint32_t counts_excluded, excluded, first_excluded;
    uint32_t has_failed;
    Vector lasso; /* The caller releases it. */
} LassoQuestion;

typedef struct {
    LassoQuestion *questions;
    uint32_t count;
} LassoQuestions;

/* Answers the questions at least up to the first that has a lasso, or that fails. */
void find_lassos(Worker *w, void *questions);

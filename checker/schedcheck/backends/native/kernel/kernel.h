/* A kernel holds what its threads share: the interned values, the search and the memory budget.
 * Each thread has a worker, which holds all that it writes often: a copy of the program, its memos
 * and a scratch stack.
 *
 * An expression that has no value calls `fail`, which jumps to the innermost `attempt`. The kernel
 * has no messages: Python's evaluator runs the same state again to get one. */
#pragma once

#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <string.h>

#include "program.h"

#define EXPORTED __attribute__((visibility("default")))

/* These are the reasons for which all work must end. Whatever is computed after that is thrown
 * away. */
typedef enum { RUNNING, STOPPED, OUT_OF_MEMORY, OUT_OF_WORK } Halt;

enum { SHARD_BITS = 6, CACHE_BITS = 16, RECENT_VALUES = 16384, LARGE_SETS = 8 };

typedef struct Block Block;
typedef struct InternTable InternTable;
typedef struct Search Search;
typedef Value Foreign(Worker *, uint32_t which, Value argument);
typedef void Relay(void (*function)(void *), void *argument); /* Python calls the function. */

typedef struct {
    /* Every look-up reads `table`, so this padding keeps writes off its cache line. */
    char before[64];
    _Atomic(InternTable *) table;
    char after[64];
    uint32_t count;
    InternTable *retired; /* Other threads may still be reading these. */
    pthread_mutex_t lock;
} Shard;

typedef struct {
    uint32_t variables, threads;
    uint64_t memory, arena_bytes, stack_bytes;
    Foreign *foreign;
    Relay *relay;
} Settings;

typedef struct Kernel {
    Settings settings;
    _Atomic int halt;
    uint32_t *arena;
    Value last_ranked; /* The spec's own strings were interned first, in order, up to this one. */
    Worker **workers;  /* Each thread has one, and the last is for calls from Python. */
    uint32_t node_count, switched_on;
    Search *search;
    Shard shards[1 << SHARD_BITS];
    _Atomic uint64_t arena_used, memory_used;
    _Atomic uint64_t callbacks; /* This counts the calls of `foreign`. */
    pthread_mutex_t blocks_lock;
    Block *blocks;
} Kernel;

typedef struct {
    uint32_t tag;
    Value left, right, result;
} CacheEntry;

typedef enum { EVERY_CHOICE, RANDOM_CHOICES, GIVEN_CHOICES } Policy;
typedef struct Choice Choice;
typedef struct Label Label;

/* A chooser decides which branches and members are tried where an action has several. */
typedef struct {
    uint32_t policy;
    /* Each set has `focus` favourite members, which `salt` selects. A focus of 0 turns that off. */
    uint32_t focus, salt;
    uint32_t given_count, largest_taken_whole;
    const uint32_t *given; /* Each is a pair of a site and a value. */
    uint64_t random, tries;
    bool is_partial;       /* Some choice was not tried. */
    const Choice *choices; /* These led to the present point, and the latest is first. */
    const Label *labels;
} Chooser;

/* A split divides an action into branches, which begin at its choices of one depth. They are
 * numbered in the order of the whole enumeration, and only those from `first` to `end` are run. */
typedef struct {
    const Value *next; /* This tells the action's own choices from those under an ENABLED. */
    uint32_t depth, first, end, seen;
    uint64_t most_work; /* The enumeration stops at the first branch after this. */
} Split;

/* A large set that has been generated to its end, so many times, and then perhaps been built. */
typedef struct {
    Value set, built;
    uint32_t passes;
} LargeSet;

struct Worker {
    uint32_t *arena;
    const Value *state;
    Value *next;          /* It has NONE where a variable has no value yet. */
    Value *top, *ceiling; /* These delimit the free part of the scratch stack. */
    uint32_t variables, level;
    uint64_t steps_found, picks, members; /* The last counts what quantifiers went through. */
    uint64_t work, most_work;             /* Work is those, calls, and large values. */
    Split *split;                         /* It is NULL within a branch. */
    uintptr_t stack_floor;
    bool needs_a_deep_stack;
    Kernel *kernel;
    CacheEntry *cache;
    sigjmp_buf *escape;
    Node **nodes;
    Value *scratch;
    uint32_t free_word, free_end; /* These delimit its part of the arena. */
    size_t memo_bytes;
    Value *outcomes; /* These are the outcomes of memoized actions. */
    uint32_t outcomes_used, epoch;
    Value *images; /* This caches the renamed values or states of a search with a symmetry. */
    uint32_t image_count, image_misses; /* least_image.c sizes that cache by its misses. */
    LargeSet large_sets[LARGE_SETS];
    Chooser chooser;
    uint64_t *recent; /* This caches entries of the table of interned values. */
};

/* control.c */
/* Fails because an expression has no value, or the kernel cannot compute it. */
_Noreturn void fail(Worker *w);
_Noreturn void out_of_memory(Worker *w);
_Noreturn void out_of_work(Worker *w);
bool attempt(Worker *w, void (*body)(Worker *, void *), void *argument);

/* stacks.c */
_Noreturn void out_of_stack(Worker *w);
bool on_any_stack(Worker *w, void (*body)(Worker *, void *), void *argument);

static inline bool is_halted(const Kernel *k) {
    return atomic_load_explicit(&k->halt, memory_order_relaxed) != RUNNING;
}

/* No other thread may be working. */
static inline uint64_t total_work(const Kernel *k) {
    uint64_t work = 0;
    for (uint32_t i = 0; i <= k->settings.threads; i++)
        work += k->workers[i]->work;
    return work;
}

/* Anything that can go on for long, or can recurse, must call this. */
HOT void check_limits(Worker *w) {
    if (is_halted(w->kernel))
        fail(w);
    if ((uintptr_t)__builtin_frame_address(0) < w->stack_floor)
        out_of_stack(w);
    if (++w->work > w->most_work)
        out_of_work(w);
}

/* memory.c. All of it counts against the budget, and is freed with the kernel. */
void *allocate(Worker *w, size_t bytes); /* The memory is zeroed. */
void *allocate_sparse(Worker *w, size_t bytes);
void *copy_of(Worker *w, const void *memory, size_t bytes);
void *resize(Worker *w, void *memory, size_t bytes);
void release(Kernel *k, void *memory);
void release_all(Kernel *k);
void charge(Worker *w, size_t bytes);

typedef struct {
    uint32_t *words;
    size_t count, capacity;
} Vector;

void grow_vector(Worker *w, Vector *vector, size_t more);

static inline uint32_t *extend(Worker *w, Vector *vector, size_t more) {
    if (vector->count + more > vector->capacity || !vector->words)
        grow_vector(w, vector, more);
    vector->count += more;
    return vector->words + vector->count - more;
}

HOT Value *reserve(Worker *w, size_t count) {
    if (count > (size_t)(w->ceiling - w->top))
        out_of_memory(w);
    w->top += count;
    return w->top - count;
}

HOT void push(Worker *w, Value v) { *reserve(w, 1) = v; }

static inline void push_all(Worker *w, const Value *values, size_t count) {
    memcpy(reserve(w, count), values, count * sizeof(Value));
}

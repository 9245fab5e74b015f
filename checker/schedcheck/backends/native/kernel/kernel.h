/* What all parts of the kernel share. */
#pragma once

#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <string.h>

#include "program.h"

#define EXPORTED __attribute__((visibility("default")))

/* Why all work must end. Whatever was computed after that is thrown away. */
typedef enum { RUNNING, STOPPED, OUT_OF_MEMORY } Halt;

enum { SHARD_BITS = 6, CACHE_BITS = 16 };

typedef struct Block Block;
typedef struct InternTable InternTable;
typedef struct Search Search;
typedef Value Foreign(Worker *, uint32_t which, Value argument);

typedef struct {
    _Atomic(InternTable *) table;
    uint32_t count;
    InternTable *retired; /* others may still be reading these */
    pthread_mutex_t lock;
} Shard;

typedef struct {
    uint32_t variables, threads;
    uint32_t domains_first; /* how two functions compare */
    uint64_t memory, arena_bytes, stack_bytes;
    Foreign *foreign;
} Settings;

typedef struct Kernel {
    Settings settings;
    _Atomic int halt;
    uint32_t *arena;
    Value last_ranked; /* the spec's own strings were interned first, in order */
    Worker **workers;  /* one a thread, and then the host's */
    uint32_t node_count;
    Search *search;
    Shard shards[1 << SHARD_BITS];
    _Atomic uint64_t arena_used, memory_used;
    pthread_mutex_t blocks_lock;
    Block *blocks;
} Kernel;

typedef struct {
    uint32_t tag;
    Value left, right, result;
} CacheEntry;

struct Worker {
    uint32_t *arena;
    const Value *state;
    Value *next;          /* NONE where a variable has no value yet */
    Value *top, *ceiling; /* of the scratch stack */
    uint32_t variables, level;
    uint64_t steps_found, picks, members; /* the last counts what quantifiers went through */
    uintptr_t stack_floor;
    Kernel *kernel;
    CacheEntry *cache;
    sigjmp_buf *escape;
    Node **nodes;
    Value *scratch;
    uint32_t free_word, free_end; /* its part of the arena */
    size_t memo_bytes;
    Value *outcomes; /* of remembered actions */
    uint32_t outcomes_used, epoch;
    Value *orbits;
};

/* control.c */
_Noreturn void fail(Worker *w); /* the expression has no value, or the kernel cannot compute it */
_Noreturn void out_of_memory(Worker *w);
bool attempt(Worker *w, void (*body)(Worker *, void *), void *argument);

static inline bool is_halted(const Kernel *k) {
    return atomic_load_explicit(&k->halt, memory_order_relaxed) != RUNNING;
}

/* In anything that can go on for long, or recur. */
HOT void check_limits(Worker *w) {
    if (is_halted(w->kernel) || (uintptr_t)__builtin_frame_address(0) < w->stack_floor)
        fail(w);
}

/* memory.c. All of it counts against the budget, and is freed with the kernel. */
void *allocate(Worker *w, size_t bytes); /* zeroed */
void *allocate_sparse(Worker *w, size_t bytes);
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

/* arena.c */
bool open_arena(Kernel *k);
void start_arena(Worker *w);
void close_arena(Kernel *k);
void release_retired_tables(Kernel *k); /* only while no other thread runs */
Value intern(Worker *w, Kind kind, const uint32_t *words, size_t count);

/* Interns what was pushed since `start`, and pops it. */
static inline Value intern_pushed(Worker *w, Kind kind, Value *start) {
    Value v = intern(w, kind, start, (size_t)(w->top - start));
    w->top = start;
    return v;
}

static inline uint32_t header(const Worker *w, Value v) { return w->arena[v >> 1]; }
static inline const Value *words(const Worker *w, Value v) { return w->arena + (v >> 1) + 1; }
static inline uint32_t length(const Worker *w, Value v) { return header(w, v) >> LENGTH_SHIFT; }

HOT Kind kind_of(const Worker *w, Value v) {
    return is_small(v) ? KIND_INTEGER : (Kind)(header(w, v) & KIND_MASK);
}

static inline bool has_flag(const Worker *w, Value v, uint32_t flag) {
    return !is_small(v) && header(w, v) & flag;
}

static inline bool is_set(const Worker *w, Value v) {
    return kind_of(w, v) >= KIND_SET && kind_of(w, v) <= KIND_FILTERED_SET;
}

static inline bool is_function(const Worker *w, Value v) {
    return kind_of(w, v) == KIND_SEQUENCE || kind_of(w, v) == KIND_FUNCTION;
}

/* Of a sequence or a function. */
static inline uint32_t key_count(const Worker *w, Value f) {
    return length(w, f) - (kind_of(w, f) == KIND_FUNCTION);
}

static inline const Value *range(const Worker *w, Value f) {
    return words(w, f) + (kind_of(w, f) == KIND_FUNCTION);
}

static inline Value key_at(const Worker *w, Value f, uint32_t i) {
    return kind_of(w, f) == KIND_FUNCTION ? words(w, words(w, f)[0])[i] : small((int32_t)i + 1);
}

HOT int64_t number_of(Worker *w, Value v) {
    if (is_small(v))
        return small_number(v);
    if (kind_of(w, v) != KIND_INTEGER)
        fail(w);
    return (int32_t)words(w, v)[0];
}

HOT Value integer(Worker *w, int64_t number) {
    if (number >= -(1 << 30) && number < 1 << 30)
        return small((int32_t)number);
    if (number < INT32_MIN || number > INT32_MAX)
        fail(w);
    return intern(w, KIND_INTEGER, &(uint32_t){(uint32_t)number}, 1);
}

HOT bool truth(Worker *w, Value v) {
    if (v != TRUE && v != FALSE)
        fail(w);
    return v == TRUE;
}

/* The results of operators, by their operands. A newer one may replace any. */
typedef enum {
    CACHED_BUILD = 1,
    CACHED_INTERVAL,
    CACHED_CONTAINS,
    CACHED_POSITION,
    CACHED_SUBSETEQ,
    CACHED_UNION,
    CACHED_POINT,
    CACHED_SETTLE,
    CACHED_FOREIGN,
    CACHED_PERMUTE,
} CacheTag;

HOT CacheEntry *cache_entry(Worker *w, CacheTag tag, Value left, Value right) {
    uint64_t hash = ((left | (uint64_t)right << 32) + tag * 0x51ed27u) * 0x9e3779b97f4a7c15u;
    return &w->cache[hash >> (64 - CACHE_BITS)];
}

HOT Value recall(Worker *w, CacheTag tag, Value left, Value right) {
    const CacheEntry *e = cache_entry(w, tag, left, right);
    return e->left == left && e->right == right && e->tag == tag ? e->result : NONE;
}

HOT Value cache(Worker *w, CacheTag tag, Value left, Value right, Value result) {
    *cache_entry(w, tag, left, right) = (CacheEntry){tag, left, right, result};
    return result;
}

/* order.c */
int compare(const Worker *w, Value a, Value b);
uint32_t lower_bound(const Worker *w, const Value *sorted, uint32_t count, Value v);
Value set_of_pushed(Worker *w, Value *start); /* in any order, with repeats */

/* lazy_sets.c */
bool is_finite(Worker *w, Value set);
uint64_t cardinality(Worker *w, Value set); /* it saturates */
bool lazily_contains(Worker *w, Value set, Value v);
Value build_lazy_set(Worker *w, Value set);
Value store_lazy(Worker *w, Value v);

static inline Value built(Worker *w, Value set) {
    return kind_of(w, set) == KIND_SET ? set : build_lazy_set(w, set);
}

/* The one form of a value, as it must be to be compared or to be a part of another. */
HOT Value stored(Worker *w, Value v) { return kind_of(w, v) <= KIND_SET ? v : store_lazy(w, v); }

static inline Value checked_set(Worker *w, Value v) {
    if (!is_set(w, v))
        fail(w);
    return v;
}

/* A set's members, least first. A large lazy set is not built for this. */
typedef struct {
    const Value *members; /* or NULL */
    uint64_t index, count;
    Value set, last;
} Cursor;

Cursor lazy_cursor(Worker *w, Value set);
Value generate(Worker *w, Cursor *cursor);

HOT Cursor cursor_over(Worker *w, Value set) {
    check_limits(w);
    if (kind_of(w, set) != KIND_SET)
        return lazy_cursor(w, set);
    w->members += length(w, set);
    return (Cursor){words(w, set), 0, length(w, set), set, NONE};
}

HOT Value advance(Worker *w, Cursor *cursor) {
    if (cursor->index == cursor->count)
        return NONE;
    return cursor->members ? cursor->members[cursor->index++] : generate(w, cursor);
}

/* sets.c */
enum { ABSENT = -1, LONGEST_SCAN = 48 };
int32_t search_position(Worker *w, Value set, Value v);
bool subseteq(Worker *w, Value inner, Value outer);
Value interval(Worker *w, Value least, Value greatest);
Value set_union(Worker *w, Value left, Value right);
Value big_union(Worker *w, Value parts);
Value intersection(Worker *w, Value left, Value right);
Value difference(Worker *w, Value left, Value right);
Value members_by(Worker *w, Value set, Value other, bool inside);

HOT int32_t position(Worker *w, Value set, Value v) {
    const Value *members = words(w, set);
    uint32_t count = length(w, set);
    if (count > LONGEST_SCAN)
        return search_position(w, set, v);
    for (uint32_t i = 0; i < count; i++)
        if (members[i] == v)
            return (int32_t)i;
    return ABSENT;
}

/* A closure cannot be compared with anything. */
HOT Value comparable(Worker *w, Value v) {
    v = stored(w, v);
    if (has_flag(w, v, HAS_CLOSURE))
        fail(w);
    return v;
}

HOT bool contains(Worker *w, Value set, Value v) {
    if (kind_of(w, set) != KIND_SET)
        return lazily_contains(w, set, v);
    return position(w, set, comparable(w, v)) != ABSENT;
}

bool equal_objects(Worker *w, Value a, Value b);

HOT bool equal(Worker *w, Value a, Value b) {
    if (is_small(a & b))
        return a == b;
    Kind kind = kind_of(w, a);
    return kind <= KIND_BOOLEAN && kind == kind_of(w, b) ? a == b : equal_objects(w, a, b);
}

/* functions.c */
Value function_of_pushed(Worker *w, Value *start); /* a built domain, then its keys' values */
Value domain_of(Worker *w, Value f);
int32_t key_position(Worker *w, Value f, Value key);
Value apply(Worker *w, Value f, Value key);

/* closures.c */
Value call_closure(Worker *w, Value closure, Value point);

/* The interpreter. */
Value force(Worker *w, Slot *slot);

HOT Value evaluate(Worker *w, Node *node, Slot *frame) {
    if (node->opcode > OP_PRIMED || (node->opcode == OP_PRIMED && !w->next[node->a]))
        return node->evaluate(w, node, frame);
    if (node->opcode == OP_NAME)
        return frame[node->a].value ? frame[node->a].value : force(w, &frame[node->a]);
    if (node->opcode == OP_CONSTANT)
        return node->a;
    return node->opcode == OP_VARIABLE ? w->state[node->a] : w->next[node->a];
}

HOT Value operand(Worker *w, Node *node, uint32_t i, Slot *frame) {
    return evaluate(w, node->child[i], frame);
}

HOT bool holds(Worker *w, Node *node, Slot *frame) { return truth(w, evaluate(w, node, frame)); }

HOT bool act(Worker *w, Node *node, Slot *frame, Rest *rest) {
    for (; node->opcode == OP_GUARD; node = node->child[THEN])
        if (!truth(w, node->child[1]->evaluate(w, node->child[1], frame)))
            return false;
    return node->act(w, node, frame, rest);
}

HOT void pass(Worker *w, Node *argument, Slot *frame, Slot *to) {
    if (argument->opcode == OP_FORWARD)
        *to = (Slot){frame[argument->a].value, argument, frame};
    else if (argument->opcode == OP_DEFER)
        *to = (Slot){NONE, argument, frame};
    else
        to->value = evaluate(w, argument, frame);
}

/* memo.c */
void forget_outcomes_if_full(Worker *w); /* only while no action runs */

/* actions.c. Both take a procedure without parameters. */
Value run_expression(Worker *w, Node *procedure);
void run_action(Worker *w, Node *procedure, Rest *sink);

/* threads.c */
typedef struct Team Team;
typedef void Job(Worker *, size_t index, void *argument);
bool on_a_deep_stack(Worker *w, void (*body)(Worker *, void *), void *argument);
Team *start_team(Worker *leader);
void share_out(Team *team, Job *job, size_t count, void *argument, bool is_worth_waking);
void end_team(Team *team);

/* This file memoizes what an expression or an action gave, by the values that it read. Most
 * variables take few values, so most of a state's work has been done for another state.
 *
 * A key holds all that its result depends on, and is compared in full. So a hit gives what the body
 * would. Each worker has its own memos, which need no lock. */
#include "interpreter.h"

/* A short key is read without a branch, from offsets in the two states and the frame. */
enum { LONGEST_SHORT_KEY = 12 };
enum { IN_THE_STATE, IN_THE_NEXT_STATE, IN_THE_FRAME };

typedef struct {
    uint16_t base, offset;
} Source;

/* A memo is a direct-mapped table, whose entries are a key and then a result. It grows while it
 * misses. If it does not pay, it is bypassed for the next `resting` look-ups. */
struct Memo {
    uint32_t size, hits, misses, resting, epoch;
    uint64_t work; /* The misses took this much. */
    Source sources[LONGEST_SHORT_KEY];
    Value entries[];
};

/* A look-up that misses the processor's cache is slower than most bodies. So a table gets large
 * only if its body has been seen to take much work. */
enum { FIRST_SIZE = 64, USUAL_SIZE = 1 << 10, LARGEST_SIZE = 1 << 16 };
enum { COST_OF_A_LOOK = 10, WORK_FOR_A_LARGE_TABLE = 64 };
/* These cap a worker's tables, its recorded outcomes, and the outcomes of one entry. What does not
 * fit is computed again each time. */
enum { WORKER_BYTES = 64 << 20, OUTCOME_WORDS = 4 << 20, MOST_OUTCOMES = 256 };

static size_t bytes_for(uint32_t size, uint32_t keys) {
    return sizeof(Memo) + (size_t)size * (keys + 1) * sizeof(Value);
}

HOT Value *memo_entry(Memo *memo, const Value *key, uint32_t keys) {
    return memo->entries + (size_t)(hash_words(0, key, keys) & (memo->size - 1)) * (keys + 1);
}

static void specialize(Node *node, uint32_t keys);

static void resize_memo(Worker *w, Node *node, uint32_t keys, uint32_t size) {
    Memo *old = node->memo, *memo = allocate(w, bytes_for(size, keys));
    memo->size = size;
    memo->epoch = w->epoch;
    node->memo = memo;
    specialize(node, keys);
    w->memo_bytes += bytes_for(size, keys);
    if (old) {
        Value *end = old->entries + (size_t)old->size * (keys + 1);
        for (Value *entry = old->entries; entry < end; entry += keys + 1)
            if (entry[keys])
                memcpy(memo_entry(memo, entry, keys), entry, (keys + 1) * sizeof(Value));
        w->memo_bytes -= bytes_for(old->size, keys);
        release(w->kernel, old);
    }
}

static void review(Worker *w, Node *node, uint32_t keys) {
    Memo *memo = node->memo;
    uint64_t looks = (uint64_t)memo->hits + memo->misses;
    bool pays = (uint64_t)memo->hits * node->a >= looks * COST_OF_A_LOOK;
    bool has_room = memo->size < LARGEST_SIZE &&
                    w->memo_bytes + bytes_for(4 * memo->size, keys) <= WORKER_BYTES;
    bool is_costly = memo->work >= (uint64_t)memo->misses * WORK_FOR_A_LARGE_TABLE;
    if (has_room && (memo->size < USUAL_SIZE || (pays && is_costly))) {
        resize_memo(w, node, keys, 4 * memo->size);
    } else {
        memo->resting = pays ? 0 : 16 * memo->size;
        memo->work = memo->hits = memo->misses = 0;
    }
}

/* Reads the key, and returns false if the memo is not to be used now. */
HOT bool read_key(Worker *w, Node *node, uint32_t keys, Slot *frame, Value *key) {
    if (!node->memo)
        resize_memo(w, node, keys, FIRST_SIZE);
    if (node->memo->resting) {
        node->memo->resting--;
        return false;
    }
    Node **reads = node->child + node->count - keys;
    for (uint32_t i = 0; i < keys; i++) {
        if (reads[i]->opcode == OP_FORWARD) {
            if (!(key[i] = frame[reads[i]->a].value))
                return false; /* Computing it might fail where the body would not. */
        } else {
            key[i] =
                reads[i]->opcode == OP_PRIMED ? w->next[reads[i]->a] : evaluate(w, reads[i], frame);
        }
    }
    return true;
}

HOT Value look_up(Memo *memo, const Value *key, uint32_t keys) {
    const Value *entry = memo_entry(memo, key, keys);
    if (!entry[keys] || !same_words(entry, key, keys))
        return NONE;
    memo->hits++;
    return entry[keys];
}

HOT void remember(Worker *w, Node *node, const Value *key, uint32_t keys, Value result,
                  uint64_t work_before) {
    node->memo->work += w->work - work_before;
    if (++node->memo->misses > node->memo->size)
        review(w, node, keys);
    Value *entry = memo_entry(node->memo, key, keys);
    memcpy(entry, key, keys * sizeof(Value));
    entry[keys] = result;
}

HOT Value evaluate_after_a_miss(Worker *w, Node *node, Slot *frame, const Value *key,
                                uint32_t keys) {
    uint64_t work = w->work;
    Value result = operand(w, node, 0, frame);
    remember(w, node, key, keys, result, work);
    return result;
}

Value evaluate_memo(Worker *w, Node *node, Slot *frame) {
    uint32_t keys = node->count - 1;
    Value key[keys + 1];
    if (!read_key(w, node, keys, frame, key))
        return operand(w, node, 0, frame);
    Value result = look_up(node->memo, key, keys);
    return result ? result : evaluate_after_a_miss(w, node, frame, key, keys);
}

/* An action's result is a place in `w->outcomes`: a count, and then that many next states. */
enum { BODY = THEN + 1, FIRST_KEY };
enum { NO_OUTCOME = 1, NOT_RECORDED, FIRST_PLACE };

typedef struct {
    Rest rest;
    uint32_t count;
} Recording;

static bool record_outcome(Worker *w, Rest *rest) {
    push_all(w, w->next, w->variables);
    return ++((Recording *)rest)->count > MOST_OUTCOMES;
}

/* The body sees only the variables of its key, so what it copies is recorded as KEPT. */
static void run_recording(Worker *w, void *argument) {
    Rest *rest = argument;
    const Value *state = w->state;
    Value seen[w->variables + 1], blank[w->variables + 1], *next = w->next;
    for (uint32_t i = 0; i < w->variables; i++)
        seen[i] = KEPT, blank[i] = NONE;
    for (uint32_t i = FIRST_KEY; i < rest->node->count; i++)
        if (rest->node->child[i]->opcode == OP_VARIABLE)
            seen[rest->node->child[i]->a] = state[rest->node->child[i]->a];
    w->state = seen;
    w->next = blank;
    act(w, rest->node->child[BODY], rest->frame, rest);
    w->state = state;
    w->next = next;
}

static Value record(Worker *w, Node *node, Slot *frame) {
    Recording recording = {{record_outcome, node, frame, NULL}, 0};
    Value *start = w->top;
    bool is_whole = attempt(w, run_recording, &recording) && recording.count <= MOST_OUTCOMES;
    size_t size = (size_t)(w->top - start);
    w->top = start;
    if (!is_whole || size >= OUTCOME_WORDS / 4 || w->outcomes_used + size >= OUTCOME_WORDS)
        return NOT_RECORDED;
    if (!recording.count)
        return NO_OUTCOME;
    if (!w->outcomes)
        w->outcomes = allocate_sparse(w, (FIRST_PLACE + OUTCOME_WORDS) * sizeof(Value));
    Value place = FIRST_PLACE + w->outcomes_used;
    w->outcomes[place] = recording.count;
    memcpy(w->outcomes + place + 1, start, size * sizeof(Value));
    w->outcomes_used += (uint32_t)size + 1;
    return place;
}

void forget_outcomes_if_full(Worker *w) {
    if (w->outcomes_used > OUTCOME_WORDS / 4 * 3) {
        w->outcomes_used = 0;
        w->epoch++;
    }
}

void forget_results(Worker *w) {
    for (Node **node = w->nodes; node && node < w->nodes + w->kernel->node_count; node++) {
        release(w->kernel, (*node)->memo);
        (*node)->memo = NULL;
        if ((*node)->opcode == OP_MEMO)
            (*node)->evaluate = evaluate_memo;
        if ((*node)->opcode == OP_REMEMBER)
            (*node)->act = act_remember;
        if ((*node)->opcode == OP_CONSTANT && (*node)->count)
            **node = (Node){.evaluate = evaluate_once, .opcode = OP_ONCE, .count = 1};
        if ((*node)->opcode == OP_NOTE)
            (*node)->b = false;
    }
    memset(w->cache, 0, sizeof(CacheEntry) << CACHE_BITS);
    memset(w->large_sets, 0, sizeof w->large_sets);
    w->memo_bytes = w->outcomes_used = 0;
}

HOT void restore_kept(Value *restrict next, const Value *outcome, const Value *state,
                      uint32_t count) {
    for (uint32_t i = 0; i < count; i++) /* It has no branch, which would often be mispredicted. */
        next[i] = outcome[i] ^ ((state[i] ^ KEPT) & -(uint32_t)(outcome[i] == KEPT));
}

static bool resume_after(Worker *w, Rest *rest) {
    return act(w, rest->node->child[THEN], rest->frame, rest->outer);
}

static bool replay(Worker *w, Node *node, Slot *frame, Rest *rest, Value place) {
    uint32_t variables = w->variables;
    if (place == NOT_RECORDED)
        return act(w, node->child[BODY], frame, &(Rest){resume_after, node, frame, rest});
    const Value *outcome = w->outcomes + place + 1, *state = w->state;
    Value *next = w->next;
    bool is_over = false;
    for (uint32_t left = w->outcomes[place]; left && !is_over; left--, outcome += variables) {
        restore_kept(next, outcome, state, variables);
        is_over = act(w, node->child[THEN], frame, rest);
    }
    memset(next, 0, variables * sizeof(Value));
    return is_over;
}

/* No variable has been assigned when this starts. */
bool act_remember(Worker *w, Node *node, Slot *frame, Rest *rest) {
    uint32_t keys = node->count - FIRST_KEY;
    Value key[keys + 1], place = NOT_RECORDED;
    if (read_key(w, node, keys, frame, key)) {
        Memo *memo = node->memo;
        if (memo->epoch != w->epoch) {
            memset(memo->entries, 0, bytes_for(memo->size, keys) - sizeof(Memo));
            memo->epoch = w->epoch;
        }
        uint64_t work = w->work;
        if (!(place = look_up(memo, key, keys)))
            remember(w, node, key, keys, place = record(w, node, frame), work);
    }
    return place != NO_OUTCOME && replay(w, node, frame, rest, place);
}

/* Most look-ups hit, and have a short key. Each such length has its own code, with no loops. It
 * reads a name that has no value yet as NONE, which no entry has there, and so misses. */
HOT bool read_short_key(Worker *w, const Memo *memo, Slot *frame, uint32_t keys, Value *key) {
    const Value *bases[] = {w->state, w->next, (const Value *)frame};
    bool is_whole = true;
#pragma GCC unroll 12
    for (uint32_t i = 0; i < keys; i++) {
        key[i] = bases[memo->sources[i].base][memo->sources[i].offset];
        is_whole &= key[i] != NONE;
    }
    return is_whole;
}

HOT Value evaluate_short_memo(Worker *w, Node *node, Slot *frame, uint32_t keys) {
    if (node->memo->resting) {
        node->memo->resting--;
        return node->child[0]->evaluate(w, node->child[0], frame);
    }
    Value key[LONGEST_SHORT_KEY];
    bool is_whole = read_short_key(w, node->memo, frame, keys, key);
    Value result = look_up(node->memo, key, keys);
    if (result)
        return result;
    return is_whole ? evaluate_after_a_miss(w, node, frame, key, keys)
                    : evaluate_memo(w, node, frame);
}

HOT bool act_short_memo(Worker *w, Node *node, Slot *frame, Rest *rest, uint32_t keys) {
    Memo *memo = node->memo;
    Value key[LONGEST_SHORT_KEY], place = NONE;
    if (!memo->resting && memo->epoch == w->epoch) {
        read_short_key(w, memo, frame, keys, key);
        place = look_up(memo, key, keys);
    }
    if (place == NO_OUTCOME)
        return false;
    return place ? replay(w, node, frame, rest, place) : act_remember(w, node, frame, rest);
}

#define SHORT_KEYS(X) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12)
#define DEFINE_MEMOS(keys)                                                                         \
    static Value evaluate_memo_##keys(Worker *w, Node *node, Slot *frame) {                        \
        return evaluate_short_memo(w, node, frame, keys);                                          \
    }                                                                                              \
    static bool act_remember_##keys(Worker *w, Node *node, Slot *frame, Rest *rest) {              \
        return act_short_memo(w, node, frame, rest, keys);                                         \
    }
#define AS_MEMOS(keys) [keys] = {evaluate_memo_##keys, act_remember_##keys},
SHORT_KEYS(DEFINE_MEMOS)

static const struct {
    Expression *evaluate;
    Action *act;
} short_memos[LONGEST_SHORT_KEY + 1] = {SHORT_KEYS(AS_MEMOS)};

static void specialize(Node *node, uint32_t keys) {
    if (!keys || keys > LONGEST_SHORT_KEY)
        return;
    for (uint32_t i = 0; i < keys; i++) {
        const Node *read = node->child[node->count - keys + i];
        uint16_t base = read->opcode == OP_VARIABLE ? IN_THE_STATE
                        : read->opcode == OP_PRIMED ? IN_THE_NEXT_STATE
                                                    : IN_THE_FRAME;
        size_t offset = read->a * (base == IN_THE_FRAME ? sizeof(Slot) / sizeof(Value) : 1);
        if (read->opcode == OP_LEVEL || offset > UINT16_MAX)
            return;
        node->memo->sources[i] = (Source){base, (uint16_t)offset};
    }
    if (node->opcode == OP_MEMO)
        node->evaluate = short_memos[keys].evaluate;
    else
        node->act = short_memos[keys].act;
}

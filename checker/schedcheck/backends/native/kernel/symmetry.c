/* This file computes a state's identity, by which two states count as one under a SYMMETRY and a
 * VIEW. It is symmetry reduction by canonical representatives, as in Ip and Dill's Murphi and in
 * TLC: the representative is the least image of the state under all the permutations. The VIEW is
 * applied to that.
 *
 * The image is found one variable at a time, keeping only the permutations that tie for the least
 * so far. All the states of an orbit get the same representative. */
#include "search.h"

/* Each worker's cache of permuted values takes this many words. */
enum { ORBIT_WORDS = 2 << 20 };

static Value permuted(Worker *w, Value v, uint32_t permutation);

static Value permuted_function(Worker *w, Value f, uint32_t permutation) {
    Value *start = reserve(w, length(w, f));
    start[0] = permuted(w, words(w, f)[0], permutation);
    for (uint32_t i = 0; i < key_count(w, f); i++) {
        int32_t place = position(w, start[0], permuted(w, key_at(w, f, i), permutation));
        start[1 + place] = permuted(w, range(w, f)[i], permutation);
    }
    return intern_pushed(w, KIND_FUNCTION, start);
}

static Value permuted(Worker *w, Value v, uint32_t permutation) {
    const Plan *plan = &w->kernel->search->plan;
    if (!has_flag(w, v, HAS_MODEL_VALUE))
        return v;
    Kind kind = kind_of(w, v);
    if (kind == KIND_MODEL_VALUE) {
        uint32_t rank = words(w, v)[0], width = plan->permutation_width;
        Value image = rank < width ? plan->permutations[(size_t)permutation * width + rank] : NONE;
        return image ? image : v;
    }
    Value image = recall(w, CACHED_PERMUTE, v, permutation), *start = w->top;
    if (image)
        return image;
    check_limits(w);
    if (kind > KIND_SET)
        fail(w);
    if (kind == KIND_FUNCTION)
        return cache(w, CACHED_PERMUTE, v, permutation, permuted_function(w, v, permutation));
    for (uint32_t i = 0; i < length(w, v); i++)
        push(w, permuted(w, words(w, v)[i], permutation));
    image = kind == KIND_SET ? set_of_pushed(w, start) : intern_pushed(w, kind, start);
    return cache(w, CACHED_PERMUTE, v, permutation, image);
}

/* Returns the cache of a value's images under each permutation, with NONE where not yet known. */
static Value *orbit_of(Worker *w, Value v, uint32_t size) {
    uint32_t count = ORBIT_WORDS / (size + 1) + 1;
    if (!w->orbits)
        w->orbits = allocate(w, (size_t)count * (size + 1) * sizeof(Value));
    Value *orbit = w->orbits + ((uint64_t)hash_words(0, &v, 1) * count >> 32) * (size + 1);
    if (orbit[0] != v) {
        memset(orbit + 1, 0, size * sizeof(Value));
        orbit[0] = v;
    }
    return orbit + 1;
}

/* These permutations may still give a state's least image. */
typedef struct {
    uint32_t *each, count;
} Candidates;

HOT Value image_in(Worker *w, Value *orbit, Value v, uint32_t permutation) {
    return orbit[permutation] ? orbit[permutation]
                              : (orbit[permutation] = permuted(w, v, permutation));
}

/* Keeps the candidates whose image of the set has the least hash, to avoid building the others. */
static void narrow_by_hash(Worker *w, const Plan *plan, Value set, Candidates *candidates) {
    uint32_t count = candidates->count, *sums = reserve(w, count), least = UINT32_MAX;
    memset(sums, 0, count * sizeof(uint32_t));
    for (uint32_t member = 0; member < length(w, set); member++) {
        Value v = words(w, set)[member], *orbit = orbit_of(w, v, plan->permutation_count);
        for (uint32_t i = 0; i < count; i++)
            sums[i] += hash_words(0, (Value[]){image_in(w, orbit, v, candidates->each[i]), 0}, 2);
    }
    for (uint32_t i = 0; i < count; i++) {
        if (!i || sums[i] < least)
            least = sums[i], candidates->count = 0;
        if (sums[i] == least)
            candidates->each[candidates->count++] = candidates->each[i];
    }
    w->top = sums;
}

/* Keeps the candidates that give the least image of the value, and returns that image. */
static Value narrow(Worker *w, const Plan *plan, Value v, Candidates *candidates) {
    if (!has_flag(w, v, HAS_MODEL_VALUE))
        return v;
    if (!plan->view_count && kind_of(w, v) == KIND_SET && candidates->count > 1)
        narrow_by_hash(w, plan, v, candidates);
    Value *orbit = orbit_of(w, v, plan->permutation_count), best = NONE;
    uint32_t tied = 0;
    for (uint32_t i = 0; i < candidates->count; i++) {
        Value image = image_in(w, orbit, v, candidates->each[i]);
        if (!best || (plan->view_count ? compare(w, image, best) < 0 : image < best))
            best = image, tied = 0;
        if (image == best)
            candidates->each[tied++] = candidates->each[i];
    }
    candidates->count = tied;
    return best;
}

/* Any fixed order on the images will do, unless a view makes TLC's own matter. So sets, which tend
 * to be large and to take many values, come last, when few candidates are left. */
static void least_image(Worker *w, const Plan *plan, const Value *state, Value *least) {
    Candidates candidates = {reserve(w, plan->permutation_count), plan->permutation_count};
    for (uint32_t i = 0; i < candidates.count; i++)
        candidates.each[i] = i;
    for (int round = 0; round < 2; round++)
        for (uint32_t i = 0; i < w->variables; i++)
            if (round == (!plan->view_count && kind_of(w, state[i]) == KIND_SET))
                least[i] = narrow(w, plan, state[i], &candidates);
    w->top = candidates.each;
}

void identify(Worker *w, const Value *state, Value *identity) {
    const Plan *plan = &w->kernel->search->plan;
    Value least[w->variables + 1];
    if (plan->permutation_count) {
        least_image(w, plan, state, least);
        state = least;
    }
    if (!plan->view_count) {
        memcpy(identity, state, w->variables * sizeof(Value));
        return;
    }
    const Value *outer = w->state;
    w->state = state;
    for (uint32_t i = 0; i < plan->view_count; i++)
        identity[i] = comparable(w, run_expression(w, w->nodes[plan->views[i]]));
    w->state = outer;
}

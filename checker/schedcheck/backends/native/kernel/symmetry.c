/* When two states count as one, under a VIEW and a SYMMETRY. */
#include "search.h"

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

/* A variable's images under each permutation, NONE where not yet known. */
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

/* The least of the state's images. Each variable in turn rules out some permutations. */
static void least_image(Worker *w, const Plan *plan, const Value *state, Value *least) {
    uint32_t count = plan->permutation_count, *candidates = reserve(w, count);
    for (uint32_t i = 0; i < count; i++)
        candidates[i] = i;
    for (uint32_t variable = 0; variable < w->variables; variable++) {
        Value v = least[variable] = state[variable];
        if (!has_flag(w, v, HAS_MODEL_VALUE))
            continue;
        Value *orbit = orbit_of(w, v, plan->permutation_count), best = NONE;
        uint32_t tied = 0;
        for (uint32_t i = 0; i < count; i++) {
            uint32_t permutation = candidates[i];
            if (!orbit[permutation])
                orbit[permutation] = permuted(w, v, permutation);
            Value image = orbit[permutation];
            /* Any fixed order will do, unless a view makes TLC's own choice matter. */
            if (!best || (plan->view_count ? compare(w, image, best) < 0 : image < best))
                best = image, tied = 0;
            if (image == best)
                candidates[tied++] = permutation;
        }
        least[variable] = best;
        count = tied;
    }
    w->top = candidates;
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

/* This file draws random members of sets without listing them. A focused run keeps to a few
 * favourite members of each set, such as two of many nodes, since a race needs several steps of the
 * same ones. */
#include "choices.h"

/* A larger lazy set is sampled and not built. Atoms that lie deeper do not count for favourites. */
enum { LARGEST_DRAWN_FROM_A_LIST = 4096, DEEPEST_ATOM = 3 };

bool is_listable(Worker *w, Value set) {
    switch (kind_of(w, checked_set(w, set))) {
    case KIND_INTERVAL:
    case KIND_POWERSET:
    case KIND_FUNCTION_SET:
        return cardinality(w, set) <= LARGEST_DRAWN_FROM_A_LIST;
    case KIND_INTERSECTION:
    case KIND_DIFFERENCE:
        return is_listable(w, words(w, set)[0]);
    case KIND_UNION:
        for (uint32_t i = 0; i < length(w, set); i++)
            if (!is_listable(w, words(w, set)[i]))
                return false;
        return true;
    default:
        return true;
    }
}

/* Returns a score that is least for the favourites. It is a sum of the salted hashes of the value's
 * atoms, so that a message about a favourite node is a favourite too. */
static uint64_t disfavour(const Worker *w, Value v, uint32_t depth) {
    Kind kind = kind_of(w, v);
    if (kind <= KIND_BOOLEAN) {
        /* Other handles vary from run to run. */
        bool is_fixed = is_small(v) || kind == KIND_BOOLEAN;
        uint32_t atom = is_fixed ? v : hash_words(kind + 1, words(w, v), length(w, v));
        return mix((uint64_t)w->chooser.salt << 32 | atom) >> 32;
    }
    uint64_t sum = 0;
    for (uint32_t i = kind == KIND_FUNCTION; kind <= KIND_SET && depth && i < length(w, v); i++)
        sum += disfavour(w, words(w, v)[i], depth - 1);
    return sum;
}

Value favourites(Worker *w, Value listed) {
    Value known = recall(w, CACHED_FAVOURITES, listed, w->chooser.salt);
    if (known)
        return known;
    Value best[LARGEST_FOCUS + 1];
    uint64_t scores[LARGEST_FOCUS + 1];
    uint32_t count = 0;
    for (uint32_t i = 0; i < length(w, listed); i++) {
        uint64_t score = disfavour(w, words(w, listed)[i], DEEPEST_ATOM);
        uint32_t place = count;
        for (; place && scores[place - 1] > score; place--)
            best[place] = best[place - 1], scores[place] = scores[place - 1];
        best[place] = words(w, listed)[i], scores[place] = score;
        count += count < w->chooser.focus;
    }
    return cache(w, CACHED_FAVOURITES, listed, w->chooser.salt,
                 intern(w, KIND_SEQUENCE, best, count));
}

/* Draws the size first, and favours small ones. A uniform subset would nearly always have about
 * half of the base. */
static Value random_subset(Worker *w, Value base) {
    Value *start = w->top, from = built(w, base);
    if (w->chooser.focus && random_below(w, 4))
        from = favourites(w, from);
    uint32_t left = length(w, from), most = left > 3 && random_below(w, 2) ? 3 : left;
    uint64_t wanted = random_below(w, most + 1);
    for (const Value *member = words(w, from); wanted; member++, left--)
        if (random_below(w, left) < wanted)
            push(w, *member), wanted--;
    return set_of_pushed(w, start);
}

static Value random_function(Worker *w, Value set) {
    const Value *parts = words(w, set);
    Value *start = reserve(w, length(w, set));
    /* Most keys then get one value, as most nodes of a cluster do. */
    bool is_even = random_below(w, 2);
    start[0] = parts[0];
    for (uint32_t i = 1, usual = 1; i < length(w, set); i++) {
        if (is_even && i > usual && parts[i] == parts[usual] && random_below(w, length(w, set)) > 1)
            start[i] = start[usual];
        else if (!(start[i] = random_member(w, parts[i]))) {
            w->top = start;
            return NONE;
        }
    }
    return function_of_pushed(w, start);
}

Value random_member(Worker *w, Value set) {
    const Value *parts = words(w, checked_set(w, set));
    Value drawn;
    check_limits(w);
    switch (kind_of(w, set)) {
    case KIND_INTERVAL:
        return integer(w, number_of(w, parts[0]) + (int64_t)random_below(w, cardinality(w, set)));
    case KIND_POWERSET:
        return random_subset(w, parts[0]);
    case KIND_FUNCTION_SET:
        return random_function(w, set);
    case KIND_UNION:
        return random_member(w, parts[random_below(w, length(w, set))]);
    case KIND_INTERSECTION:
    case KIND_DIFFERENCE:
        drawn = random_member(w, parts[0]);
        return drawn && contains(w, set, drawn) ? drawn : NONE;
    default:
        set = built(w, set);
        return length(w, set) ? words(w, set)[random_below(w, length(w, set))] : NONE;
    }
}

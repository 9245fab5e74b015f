/* A lazy set answers membership without being built, as Nat and SUBSET S must. */
#include "interpreter.h"

enum { LARGEST_SMALL_SET = 4096, PASSES_BEFORE_BUILDING = 16 }; /* See `built_if_in_demand`. */
enum { WORK_TO_GENERATE = 8 }; /* A subset or a function is likely to be new, and is then stored. */

static bool is_empty(Worker *w, Value set) { return is_finite(w, set) && !cardinality(w, set); }

static bool has_an_empty_range(Worker *w, Value functions) {
    for (uint32_t i = 1; i < length(w, functions); i++)
        if (is_empty(w, words(w, functions)[i]))
            return true;
    return false;
}

static bool are_finite(Worker *w, Value whole) {
    for (uint32_t i = 0; i < length(w, whole); i++)
        if (!is_finite(w, words(w, whole)[i]))
            return false;
    return true;
}

bool is_finite(Worker *w, Value set) {
    switch (kind_of(w, checked_set(w, set))) {
    case KIND_SET:
    case KIND_INTERVAL:
        return true;
    case KIND_POWERSET:
    case KIND_INTERSECTION:
    case KIND_DIFFERENCE:
        return is_finite(w, words(w, set)[0]);
    case KIND_FUNCTION_SET:
        return are_finite(w, set) || has_an_empty_range(w, set);
    case KIND_SEQUENCE_SET:
        return is_empty(w, words(w, set)[0]);
    case KIND_UNION:
        return are_finite(w, set);
    default:
        return false;
    }
}

uint64_t cardinality(Worker *w, Value set) {
    const Value *parts = words(w, checked_set(w, set));
    uint64_t size = 1;
    switch (kind_of(w, set)) {
    case KIND_INTERVAL:
        return (uint64_t)(number_of(w, parts[1]) - number_of(w, parts[0]) + 1);
    case KIND_POWERSET:
        size = cardinality(w, parts[0]);
        return size < 64 ? (uint64_t)1 << size : UINT64_MAX;
    case KIND_FUNCTION_SET:
        if (has_an_empty_range(w, set))
            return 0;
        for (uint32_t i = 1; i < length(w, set); i++)
            if (__builtin_mul_overflow(size, cardinality(w, parts[i]), &size))
                size = UINT64_MAX;
        return size;
    default:
        return length(w, built(w, set));
    }
}

static bool is_in_function_set(Worker *w, Value set, Value f) {
    const Value *parts = words(w, set);
    if (!is_function(w, f) || key_count(w, f) != length(w, set) - 1)
        return false;
    for (uint32_t i = 0; i < key_count(w, f); i++)
        if (key_at(w, f, i) != words(w, parts[0])[i] || !contains(w, parts[i + 1], range(w, f)[i]))
            return false;
    return true;
}

static bool is_in_named_set(Worker *w, NamedSet name, Value v) {
    if (name == SET_ANY)
        return true;
    if (name == SET_STRING)
        return kind_of(w, v) == KIND_STRING;
    return kind_of(w, v) == KIND_INTEGER && (name == SET_INT || number_of(w, v) >= 0);
}

static bool is_member(Worker *w, Value set, Value v) {
    const Value *parts = words(w, set);
    switch (kind_of(w, set)) {
    case KIND_INTERVAL:
        return kind_of(w, v) == KIND_INTEGER && number_of(w, parts[0]) <= number_of(w, v) &&
               number_of(w, v) <= number_of(w, parts[1]);
    case KIND_POWERSET:
        return is_set(w, v) && subseteq(w, v, parts[0]);
    case KIND_FUNCTION_SET:
        return is_in_function_set(w, set, v);
    case KIND_SEQUENCE_SET:
        for (uint32_t i = 0; kind_of(w, v) == KIND_SEQUENCE && i < length(w, v); i++)
            if (!contains(w, parts[0], words(w, v)[i]))
                return false;
        return kind_of(w, v) == KIND_SEQUENCE;
    case KIND_UNION:
        for (uint32_t i = 0; i < length(w, set); i++)
            if (contains(w, parts[i], v))
                return true;
        return false;
    case KIND_INTERSECTION:
        return contains(w, parts[0], v) && contains(w, parts[1], v);
    case KIND_DIFFERENCE:
        return contains(w, parts[0], v) && !contains(w, parts[1], v);
    case KIND_NAMED_SET:
        return is_in_named_set(w, (NamedSet)small_number(parts[0]), v);
    default:
        return contains(w, parts[0], v) && truth(w, call_closure(w, set, stored(w, v)));
    }
}

bool lazily_contains(Worker *w, Value set, Value v) {
    Kind kind = kind_of(w, checked_set(w, set));
    if (kind == KIND_NAMED_SET || kind == KIND_INTERVAL)
        return is_member(w, set, v);
    Value known = recall(w, CACHED_CONTAINS, set, v);
    if (!known)
        known = cache(w, CACHED_CONTAINS, set, v, boolean(is_member(w, set, v)));
    return known == TRUE;
}

/* Returns the subset after `last`. Subsets are ordered by size, and then lexicographically. */
static Value next_subset(Worker *w, Value base, Value last) {
    const Value *members = words(w, base), *chosen = words(w, last);
    uint32_t count = length(w, base), size = length(w, last), kept = size;
    while (kept && chosen[kept - 1] == members[count - 1 - (size - kept)])
        kept--;
    if (!kept)
        return intern(w, KIND_SET, members, size + 1);
    Value *start = w->top;
    push_all(w, chosen, kept - 1);
    push_all(w, members + position(w, base, chosen[kept - 1]) + 1, size - kept + 1);
    return intern_pushed(w, KIND_SET, start);
}

static Value nth_function(Worker *w, Value set, uint64_t index) {
    Value *start = reserve(w, length(w, set));
    start[0] = words(w, set)[0];
    for (uint32_t i = length(w, set) - 1; i > 0; i--) {
        Value choices = built(w, words(w, set)[i]);
        start[i] = words(w, choices)[index % length(w, choices)];
        index /= length(w, choices);
    }
    return function_of_pushed(w, start);
}

Value generate(Worker *w, Cursor *cursor) {
    Value set = cursor->set, first = words(w, set)[0];
    uint64_t index = cursor->index++;
    w->members++;
    check_limits(w);
    for (uint32_t i = 0; cursor->index == cursor->count && i < LARGE_SETS; i++)
        w->large_sets[i].passes += w->large_sets[i].set == set;
    if (kind_of(w, set) == KIND_INTERVAL)
        return integer(w, number_of(w, first) + (int64_t)index);
    w->work += WORK_TO_GENERATE;
    if (kind_of(w, set) == KIND_FUNCTION_SET)
        return nth_function(w, set, index);
    return cursor->last = index ? next_subset(w, built(w, first), cursor->last) : EMPTY_SET;
}

static bool is_generated(Kind kind) {
    return kind == KIND_INTERVAL || kind == KIND_POWERSET || kind == KIND_FUNCTION_SET;
}

/* Returns the set's entry, which it may take from another set that was not built, or else NULL. */
static LargeSet *entry_of_large_set(Worker *w, Value set) {
    LargeSet *spare = NULL;
    for (LargeSet *entry = w->large_sets; entry < w->large_sets + LARGE_SETS; entry++) {
        if (entry->set == set)
            return entry;
        if (!entry->built && (!spare || entry->passes < spare->passes))
            spare = entry;
    }
    if (spare)
        *spare = (LargeSet){.set = set};
    return spare;
}

/* What is built is never freed, and a set such as S \X T may be new in every state. So a small set
 * is built only when it is gone through again. A large one must have been gone through to its end
 * many times, and only a few are built. Returns NONE for a set that is to be generated. */
static Value built_if_in_demand(Worker *w, Value set, uint64_t count) {
    if (count <= LARGEST_SMALL_SET) {
        if (recall(w, CACHED_GENERATED, set, NONE))
            return built(w, set);
        cache(w, CACHED_GENERATED, set, NONE, TRUE);
        return NONE;
    }
    LargeSet *entry = count <= MAX_SET_SIZE ? entry_of_large_set(w, set) : NULL;
    if (entry && !entry->built && entry->passes >= PASSES_BEFORE_BUILDING) {
        Value whole = built(w, set); /* This may give the entry to one of the set's parts. */
        *entry = (LargeSet){.set = set, .built = whole};
    }
    return entry ? entry->built : NONE;
}

Cursor lazy_cursor(Worker *w, Value set) {
    Value known = recall(w, CACHED_BUILD, set, NONE);
    if (!known && is_generated(kind_of(w, set))) {
        uint64_t count = cardinality(w, set);
        if (!(known = built_if_in_demand(w, set, count)))
            return (Cursor){NULL, 0, count, set, NONE};
    }
    return cursor_over(w, known ? known : built(w, set));
}

static Value build(Worker *w, Value set) {
    const Value *parts = words(w, set);
    Kind kind = kind_of(w, set);
    Value *start = w->top;
    if (is_generated(kind)) {
        Cursor cursor = {NULL, 0, cardinality(w, set), set, NONE};
        if (cursor.count > MAX_SET_SIZE)
            fail(w);
        for (Value v; (v = advance(w, &cursor));)
            push(w, v);
        return intern_pushed(w, KIND_SET, start);
    }
    if (kind == KIND_SEQUENCE_SET)
        return intern(w, KIND_SET, (Value[]){EMPTY_SEQUENCE}, 1);
    if (kind != KIND_UNION)
        return members_by(w, parts[0], parts[1], kind == KIND_INTERSECTION);
    for (uint32_t i = 0; i < length(w, set); i++) {
        Value part = built(w, parts[i]);
        push_all(w, words(w, part), length(w, part));
    }
    return set_of_pushed(w, start);
}

Value build_lazy_set(Worker *w, Value set) {
    Value whole = recall(w, CACHED_BUILD, set, NONE);
    if (whole)
        return whole;
    if (!is_finite(w, set) || length(w, whole = build(w, set)) > MAX_SET_SIZE)
        fail(w);
    return cache(w, CACHED_BUILD, set, NONE, whole);
}

Value store_lazy(Worker *w, Value v) {
    if (kind_of(w, v) == KIND_NOTHING)
        fail(w);
    return is_set(w, v) && is_finite(w, v) ? build_lazy_set(w, v) : v;
}

Value representative(Worker *w, Value v) {
    Kind kind = kind_of(w, v);
    if (kind == KIND_SET)
        return v; /* Its members were made comparable when they were put in. */
    if (kind > KIND_SET)
        return foreign(w, ASK_REPRESENTATIVE, v);
    Value *start = w->top;
    for (uint32_t i = 0; i < length(w, v); i++)
        push(w, comparable(w, words(w, v)[i]));
    return intern_pushed(w, kind, start);
}

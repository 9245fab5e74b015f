/* This file has the operators of sets. Each gives a lazy set exactly where tla/sets.py does. */
#include "sets.h"

/* This must equal `built_interval` in limits/language.py. */
enum { LARGEST_BUILT_INTERVAL = 512 };

int32_t search_position(Worker *w, Value set, Value v) {
    Value known = recall(w, CACHED_POSITION, set, v);
    if (known)
        return small_number(known);
    uint32_t i = lower_bound(w, words(w, set), length(w, set), v);
    int32_t found = i < length(w, set) && words(w, set)[i] == v ? (int32_t)i : ABSENT;
    cache(w, CACHED_POSITION, set, v, small(found));
    return found;
}

bool subseteq(Worker *w, Value inner, Value outer) {
    Value known = recall(w, CACHED_SUBSETEQ, inner, outer);
    if (known)
        return known == TRUE;
    if (kind_of(w, inner) != KIND_SET && !is_finite(w, inner))
        return foreign(w, ASK_SUBSETEQ, intern(w, KIND_SEQUENCE, (Value[]){inner, outer}, 2)) ==
               TRUE;
    Value members = built(w, inner);
    uint32_t i = 0, count = length(w, members);
    checked_set(w, outer);
    while (i < count && contains(w, outer, words(w, members)[i]))
        i++;
    cache(w, CACHED_SUBSETEQ, inner, outer, boolean(i == count));
    return i == count;
}

Value interval(Worker *w, Value least, Value greatest) {
    Value known = recall(w, CACHED_INTERVAL, least, greatest), *start = w->top;
    if (known)
        return known;
    int64_t low = number_of(w, least), high = number_of(w, greatest);
    if (high - low >= LARGEST_BUILT_INTERVAL)
        return intern(w, KIND_INTERVAL, (Value[]){least, greatest}, 2);
    for (int64_t number = low; number <= high; number++)
        push(w, integer(w, number));
    return cache(w, CACHED_INTERVAL, least, greatest, intern_pushed(w, KIND_SET, start));
}

/* Most unions add a member or two, so this uses binary search and copies the members between. */
static Value with_members(Worker *w, Value large, Value few) {
    const Value *members = words(w, large);
    uint32_t copied = 0, count = length(w, large);
    Value *start = w->top;
    for (uint32_t i = 0; i < length(w, few); i++) {
        Value v = words(w, few)[i];
        if (position(w, large, v) == ABSENT) {
            uint32_t run = lower_bound(w, members + copied, count - copied, v);
            push_all(w, members + copied, run);
            push(w, v);
            copied += run;
        }
    }
    if (w->top == start)
        return large;
    push_all(w, members + copied, count - copied);
    return intern_pushed(w, KIND_SET, start);
}

Value set_union(Worker *w, Value left, Value right) {
    if (kind_of(w, left) != KIND_SET || kind_of(w, right) != KIND_SET)
        return intern(w, KIND_UNION, (Value[]){checked_set(w, left), checked_set(w, right)}, 2);
    Value both = recall(w, CACHED_UNION, left, right);
    if (both)
        return both;
    both = length(w, left) < length(w, right) ? with_members(w, right, left)
                                              : with_members(w, left, right);
    return cache(w, CACHED_UNION, left, right, both);
}

Value big_union(Worker *w, Value parts) {
    parts = built(w, parts);
    const Value *each = words(w, parts);
    bool is_lazy = false;
    for (uint32_t i = 0; i < length(w, parts); i++)
        is_lazy |= kind_of(w, checked_set(w, each[i])) != KIND_SET;
    if (is_lazy)
        return intern(w, KIND_UNION, each, length(w, parts));
    Value *start = w->top;
    for (uint32_t i = 0; i < length(w, parts); i++)
        push_all(w, words(w, each[i]), length(w, each[i]));
    return set_of_pushed(w, start);
}

/* Returns the set's members that are in the other set or, unless `inside`, those that are not. */
Value members_by(Worker *w, Value set, Value other, bool inside) {
    Value *start = w->top;
    Cursor cursor = cursor_over(w, set);
    checked_set(w, other);
    for (Value v; (v = advance(w, &cursor));) {
        if (contains(w, other, v) == inside)
            push(w, v);
        if (!cursor.members && w->top - start > MAX_SET_SIZE)
            fail(w);
    }
    if (kind_of(w, set) == KIND_SET && w->top - start == length(w, set)) {
        w->top = start;
        return set;
    }
    return intern_pushed(w, KIND_SET, start);
}

static Value restricted(Worker *w, Kind kind, Value left, Value right) {
    if (kind_of(w, left) == KIND_SET)
        return members_by(w, left, right, kind == KIND_INTERSECTION);
    return intern(w, kind, (Value[]){checked_set(w, left), checked_set(w, right)}, 2);
}

Value intersection(Worker *w, Value left, Value right) {
    if (kind_of(w, right) == KIND_SET || !is_finite(w, left))
        return restricted(w, KIND_INTERSECTION, right, left);
    return restricted(w, KIND_INTERSECTION, left, right);
}

Value difference(Worker *w, Value left, Value right) {
    return restricted(w, KIND_DIFFERENCE, left, right);
}

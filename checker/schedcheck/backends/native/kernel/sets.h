/* This header declares the comparison of values, and the operators of sets. */
#pragma once

#include "arena.h"
#include "cache.h"

/* order.c */
int compare(const Worker *w, Value a, Value b);
uint32_t lower_bound(const Worker *w, const Value *sorted, uint32_t count, Value v);
Value set_of_pushed(Worker *w, Value *start); /* The members may be in any order, with repeats. */

/* lazy_sets.c */
bool is_finite(Worker *w, Value set);
uint64_t cardinality(Worker *w, Value set); /* It saturates at UINT64_MAX. */
bool lazily_contains(Worker *w, Value set, Value v);
Value build_lazy_set(Worker *w, Value set);
Value store_lazy(Worker *w, Value v);
/* Returns the canonical form of a value that has an infinite set in it. */
Value representative(Worker *w, Value v);

/* operators.c. The kernel asks these of Python. `SetQuery` in operators.py mirrors them. */
enum { ASK_REPRESENTATIVE, ASK_IS_FINITE_SET, ASK_SUBSETEQ };
Value foreign(Worker *w, uint32_t which, Value argument);
Value effect(Worker *w, uint32_t which, Value argument); /* Its result is never cached. */

static inline Value built(Worker *w, Value set) {
    return kind_of(w, set) == KIND_SET ? set : build_lazy_set(w, set);
}

/* Builds a lazy set if it is finite, as a value must be to become a part of another. */
HOT Value stored(Worker *w, Value v) { return kind_of(w, v) <= KIND_SET ? v : store_lazy(w, v); }

static inline Value checked_set(Worker *w, Value v) {
    if (!is_set(w, v))
        fail(w);
    return v;
}

/* A cursor goes through a set's members, least first. A large lazy set is not built for this. */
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
    w->work += length(w, set);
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

/* A scan that stops at the member would mispredict a branch nearly every time, so this has none. */
static inline int32_t scan_position(const Value *members, uint32_t count, Value v) {
    typedef int32_t Four __attribute__((vector_size(16)));
    Four places = {1, 2, 3, 4}, found = {0}, four;
    uint32_t i = 0;
    for (; i + 4 <= count; i += 4, places += 4) {
        memcpy(&four, members + i, sizeof four);
        found |= (four == (int32_t)v) & places;
    }
    int32_t place = found[0] | found[1] | found[2] | found[3];
    for (; i < count; i++)
        place |= -(members[i] == v) & (int32_t)(i + 1);
    return place - 1;
}

HOT int32_t position(Worker *w, Value set, Value v) {
    const Value *members = words(w, set);
    uint32_t count = length(w, set);
    if (!count)
        return ABSENT;
    /* The handles of an interval's numbers are 2 apart, and mostly those of model values are 4. */
    uint32_t guess = (v - members[0]) >> (is_small(v) ? 1 : 2);
    if (guess < count && members[guess] == v)
        return (int32_t)guess;
    return count > LONGEST_SCAN ? search_position(w, set, v) : scan_position(members, count, v);
}

/* Returns the value's canonical form, so that handles can be compared. An infinite set can be
 * written in many ways, and a closure cannot be compared with anything. */
HOT Value comparable(Worker *w, Value v) {
    v = stored(w, v);
    return has_flag(w, v, HAS_LAZY_PART) ? representative(w, v) : v;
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

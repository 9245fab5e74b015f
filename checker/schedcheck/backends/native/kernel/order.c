/* This is TLC's order on values, as tla/order.py has it. Sets are kept in this order, so that
 * nothing that a user sees depends on which thread interned a value first. */
#include "sets.h"

static int sign(int64_t a, int64_t b) { return (a > b) - (a < b); }

static int compare_strings(const Worker *w, Value a, Value b) {
    if (a <= w->kernel->last_ranked || b <= w->kernel->last_ranked)
        return sign(a, b);
    uint32_t shorter = length(w, a) < length(w, b) ? length(w, a) : length(w, b);
    for (uint32_t i = 0; i < shorter; i++)
        if (words(w, a)[i] != words(w, b)[i])
            return sign(words(w, a)[i], words(w, b)[i]);
    return sign(length(w, a), length(w, b));
}

static int compare_each(const Worker *w, const Value *a, const Value *b, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (a[i] != b[i])
            return compare(w, a[i], b[i]);
    return 0;
}

static int compare_functions(const Worker *w, Value a, Value b) {
    uint32_t count = key_count(w, a);
    if (count != key_count(w, b))
        return sign(count, key_count(w, b));
    Kind kind = kind_of(w, a);
    if (kind == kind_of(w, b) && (kind == KIND_SEQUENCE || words(w, a)[0] == words(w, b)[0]))
        return compare_each(w, range(w, a), range(w, b), count);
    for (uint32_t i = 0;; i++) /* The domains differ, and decide before any value. */
        if (key_at(w, a, i) != key_at(w, b, i))
            return compare(w, key_at(w, a, i), key_at(w, b, i));
}

static int32_t any_number(const Worker *w, Value v) {
    return is_small(v) ? small_number(v) : (int32_t)words(w, v)[0];
}

int compare(const Worker *w, Value a, Value b) {
    if (a == b)
        return 0;
    if (is_small(a & b))
        return sign((int32_t)a, (int32_t)b);
    if (is_function(w, a) && is_function(w, b))
        return compare_functions(w, a, b);
    Kind kind = kind_of(w, a);
    if (kind != kind_of(w, b))
        return sign(kind, kind_of(w, b));
    if (kind == KIND_MODEL_VALUE || kind == KIND_INTEGER)
        return sign(any_number(w, a), any_number(w, b));
    if (kind == KIND_STRING)
        return compare_strings(w, a, b);
    if (kind == KIND_BOOLEAN)
        return sign(a, b);
    if (length(w, a) != length(w, b))
        return sign(length(w, a), length(w, b));
    return compare_each(w, words(w, a), words(w, b), length(w, a));
}

uint32_t lower_bound(const Worker *w, const Value *sorted, uint32_t count, Value v) {
    uint32_t low = 0, high = count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (compare(w, sorted[middle], v) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* This is a merge sort, since qsort passes no context. It is quick on what is nearly in order. */
static void sort(const Worker *w, Value *values, size_t count, Value *spare) {
    if (count < 2)
        return;
    size_t half = count / 2;
    sort(w, values, half, spare);
    sort(w, values + half, count - half, spare);
    if (compare(w, values[half - 1], values[half]) <= 0)
        return;
    memcpy(spare, values, half * sizeof(Value));
    for (size_t left = 0, right = half, out = 0; left < half; out++)
        values[out] = right < count && compare(w, values[right], spare[left]) < 0 ? values[right++]
                                                                                  : spare[left++];
}

Value set_of_pushed(Worker *w, Value *start) {
    size_t count = (size_t)(w->top - start), distinct = 0;
    sort(w, start, count, reserve(w, count / 2));
    for (size_t i = 0; i < count; i++)
        if (!distinct || start[i] != start[distinct - 1])
            start[distinct++] = start[i];
    w->top = start + distinct;
    return intern_pushed(w, KIND_SET, start);
}

bool equal_objects(Worker *w, Value a, Value b) {
    if (kind_of(w, a) == KIND_MODEL_VALUE || kind_of(w, b) == KIND_MODEL_VALUE) {
        if (kind_of(w, a) > KIND_FILTERED_SET || kind_of(w, b) > KIND_FILTERED_SET)
            fail(w);
        return a == b;
    }
    if (!(is_set(w, a) && is_set(w, b)) && !(is_function(w, a) && is_function(w, b)))
        fail(w);
    return comparable(w, a) == comparable(w, b);
}

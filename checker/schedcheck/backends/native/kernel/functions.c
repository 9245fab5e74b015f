/* This file has the operators of functions and records. */
#include "interpreter.h"

Value function_of_pushed(Worker *w, Value *start) {
    uint32_t count = length(w, start[0]);
    const Value *keys = words(w, start[0]);
    if (count && (keys[0] != small(1) || keys[count - 1] != small((int32_t)count)))
        return intern_pushed(w, KIND_FUNCTION, start);
    Value sequence = intern(w, KIND_SEQUENCE, start + 1, count);
    w->top = start;
    return sequence;
}

static bool is_lazy_function(const Worker *w, Value f) {
    return kind_of(w, f) == KIND_LAZY_FUNCTION || kind_of(w, f) == KIND_UPDATED;
}

Value domain_of(Worker *w, Value f) {
    if (kind_of(w, f) == KIND_SEQUENCE)
        return interval(w, small(1), small((int32_t)length(w, f)));
    if (kind_of(w, f) != KIND_FUNCTION && !is_lazy_function(w, f))
        fail(w);
    return words(w, f)[0];
}

/* Returns the key's index in the range of a sequence or a function, or ABSENT. */
int32_t key_position(Worker *w, Value f, Value key) {
    if (kind_of(w, f) == KIND_FUNCTION) {
        int32_t found = position(w, words(w, f)[0], key);
        return found != ABSENT ? found : position(w, words(w, f)[0], comparable(w, key));
    }
    if (kind_of(w, f) != KIND_SEQUENCE)
        fail(w);
    uint32_t index = (uint32_t)small_number(key) - 1;
    return is_small(key) && index < length(w, f) ? (int32_t)index : ABSENT;
}

static Value apply_lazily(Worker *w, Value f, Value key) {
    key = comparable(w, key);
    for (; kind_of(w, f) == KIND_UPDATED; f = words(w, f)[1])
        if (words(w, f)[2] == key)
            return words(w, f)[3];
    Value known = recall(w, CACHED_POINT, f, key);
    if (known)
        return known;
    if (!contains(w, words(w, f)[0], key))
        fail(w);
    return cache(w, CACHED_POINT, f, key, call_closure(w, f, key));
}

Value apply(Worker *w, Value f, Value key) {
    if (is_lazy_function(w, f))
        return apply_lazily(w, f, key);
    int32_t index = key_position(w, f, key);
    if (index == ABSENT)
        fail(w);
    return range(w, f)[index];
}

HOT Value application(Worker *w, Node *node, Slot *frame) {
    Value f = operand(w, node, 0, frame), key = operand(w, node, 1, frame);
    if (kind_of(w, f) == KIND_FUNCTION) {
        int32_t index = position(w, words(w, f)[0], key);
        if (index != ABSENT)
            return words(w, f)[1 + index];
    } else if (kind_of(w, f) == KIND_SEQUENCE && is_small(key) && key / 2 - 1 < length(w, f)) {
        return words(w, f)[key / 2 - 1];
    }
    return apply(w, f, key);
}

Value evaluate_apply(Worker *w, Node *node, Slot *frame) { return application(w, node, frame); }

/* Most guards have this form. */
Value evaluate_maps_to(Worker *w, Node *node, Slot *frame) {
    Value v = application(w, node, frame);
    return boolean(v == node->a || equal(w, v, node->a));
}

/* The node caches the last domain that it met, and the key's index in it (an inline cache). */
Value evaluate_field(Worker *w, Node *node, Slot *frame) {
    Value f = operand(w, node, 0, frame), key = node->child[1]->a;
    if (kind_of(w, f) != KIND_FUNCTION)
        return apply(w, f, key);
    if (words(w, f)[0] != node->a) {
        int32_t index = position(w, words(w, f)[0], key);
        if (index == ABSENT)
            fail(w);
        node->a = words(w, f)[0];
        node->b = (uint32_t)index + 1;
    }
    return words(w, f)[node->b];
}

Value evaluate_domain(Worker *w, Node *node, Slot *frame) {
    return domain_of(w, operand(w, node, 0, frame));
}

Value evaluate_record(Worker *w, Node *node, Slot *frame) {
    Value *start = w->top;
    push(w, node->a);
    for (uint32_t i = 0; i < node->count; i++)
        push(w, stored(w, operand(w, node, i, frame)));
    return intern_pushed(w, KIND_FUNCTION, start);
}

Value evaluate_maplet(Worker *w, Node *node, Slot *frame) {
    Value key = comparable(w, operand(w, node, 0, frame)), *start = w->top;
    push(w, intern(w, KIND_SET, &key, 1));
    push(w, stored(w, operand(w, node, 1, frame)));
    return function_of_pushed(w, start);
}

Value evaluate_merge(Worker *w, Node *node, Slot *frame) {
    Value preferred = operand(w, node, 0, frame), other = operand(w, node, 1, frame);
    if (!is_function(w, preferred) || !is_function(w, other))
        fail(w);
    Value keys = set_union(w, built(w, domain_of(w, preferred)), built(w, domain_of(w, other)));
    Value *start = w->top;
    push(w, keys);
    for (uint32_t i = 0; i < length(w, keys); i++) {
        int32_t index = key_position(w, preferred, words(w, keys)[i]);
        push(w, index == ABSENT ? apply(w, other, words(w, keys)[i]) : range(w, preferred)[index]);
    }
    return function_of_pushed(w, start);
}

static Value updated(Worker *w, Node *node, Slot *frame, Value f, const Value *key, uint32_t depth);

static Value replacement(Worker *w, Node *node, Slot *frame, Value old, const Value *key,
                         uint32_t depth) {
    if (depth > 1)
        return updated(w, node, frame, old, key + 1, depth - 1);
    frame[node->a].value = old;
    return stored(w, operand(w, node, 1, frame));
}

/* As in TLC, a key outside the domain changes nothing, and gets a warning. */
static Value unchanged(Worker *w, Node *node, Value f, uint32_t depth) {
    foreign(w, node->b, small((int32_t)depth));
    return f;
}

static Value updated(Worker *w, Node *node, Slot *frame, Value f, const Value *key,
                     uint32_t depth) {
    if (is_lazy_function(w, f)) {
        if (!contains(w, domain_of(w, f), *key))
            return unchanged(w, node, f, depth);
        Value new = replacement(w, node, frame, apply(w, f, *key), key, depth);
        return intern(w, KIND_UPDATED, (Value[]){domain_of(w, f), f, comparable(w, *key), new}, 4);
    }
    int32_t index = key_position(w, f, *key);
    if (index == ABSENT)
        return unchanged(w, node, f, depth);
    const Value *old = range(w, f) + index;
    Value new = replacement(w, node, frame, *old, key, depth), *start = w->top;
    if (new == *old)
        return f;
    push_all(w, words(w, f), length(w, f));
    start[old - words(w, f)] = new;
    return intern_pushed(w, kind_of(w, f), start);
}

Value evaluate_except(Worker *w, Node *node, Slot *frame) {
    Value base = operand(w, node, 0, frame), path[node->count];
    for (uint32_t i = 2; i < node->count; i++)
        path[i] = operand(w, node, i, frame);
    return updated(w, node, frame, base, path + 2, node->count - 2);
}

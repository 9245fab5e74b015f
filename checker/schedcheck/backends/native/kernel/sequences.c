/* This file has the operators of sequences. Like TLC's, some of them take strings too. */
#include "interpreter.h"

static Value sequence(Worker *w, Value v) {
    if (kind_of(w, v) != KIND_SEQUENCE)
        fail(w);
    return v;
}

static Value sequence_or_string(Worker *w, Value v) {
    return kind_of(w, v) == KIND_STRING ? v : sequence(w, v);
}

Value evaluate_tuple(Worker *w, Node *node, Slot *frame) {
    Value *start = w->top;
    for (uint32_t i = 0; i < node->count; i++)
        push(w, stored(w, operand(w, node, i, frame)));
    return intern_pushed(w, KIND_SEQUENCE, start);
}

Value evaluate_len(Worker *w, Node *node, Slot *frame) {
    return small((int32_t)length(w, sequence_or_string(w, operand(w, node, 0, frame))));
}

Value evaluate_append(Worker *w, Node *node, Slot *frame) {
    Value items = sequence(w, operand(w, node, 0, frame)), *start = w->top;
    push_all(w, words(w, items), length(w, items));
    push(w, stored(w, operand(w, node, 1, frame)));
    return intern_pushed(w, KIND_SEQUENCE, start);
}

Value evaluate_head(Worker *w, Node *node, Slot *frame) {
    return apply(w, sequence(w, operand(w, node, 0, frame)), small(1));
}

Value evaluate_tail(Worker *w, Node *node, Slot *frame) {
    Value items = sequence_or_string(w, operand(w, node, 0, frame));
    if (!length(w, items))
        fail(w);
    return intern(w, kind_of(w, items), words(w, items) + 1, length(w, items) - 1);
}

Value evaluate_concatenate(Worker *w, Node *node, Slot *frame) {
    Value left = sequence_or_string(w, operand(w, node, 0, frame));
    Value right = operand(w, node, 1, frame), *start = w->top;
    if (kind_of(w, left) != kind_of(w, right))
        fail(w);
    push_all(w, words(w, left), length(w, left));
    push_all(w, words(w, right), length(w, right));
    return intern_pushed(w, kind_of(w, left), start);
}

Value evaluate_sub_seq(Worker *w, Node *node, Slot *frame) {
    Value items = sequence_or_string(w, operand(w, node, 0, frame));
    int64_t first = number_of(w, operand(w, node, 1, frame));
    int64_t last = number_of(w, operand(w, node, 2, frame));
    if (first > last)
        return intern(w, kind_of(w, items), words(w, items), 0);
    if (first < 1 || last > length(w, items))
        fail(w);
    return intern(w, kind_of(w, items), words(w, items) + first - 1, (size_t)(last - first + 1));
}

Value evaluate_select_seq(Worker *w, Node *node, Slot *frame) {
    Value items = sequence(w, operand(w, node, 0, frame)), *start = w->top;
    for (uint32_t i = 0; i < length(w, items); i++) {
        frame[node->a].value = words(w, items)[i];
        if (holds(w, node->child[1], frame))
            push(w, words(w, items)[i]);
    }
    return intern_pushed(w, KIND_SEQUENCE, start);
}

/* This is TLC's insertion sort, since the operator need not be a strict order. */
Value evaluate_sort_seq(Worker *w, Node *node, Slot *frame) {
    Value items = sequence(w, operand(w, node, 0, frame)), *sorted = reserve(w, length(w, items));
    for (uint32_t i = 0; i < length(w, items); i++) {
        uint32_t place = i;
        check_limits(w);
        frame[node->a].value = words(w, items)[i];
        for (; place; place--) {
            frame[node->a + 1].value = sorted[place - 1];
            if (!holds(w, node->child[1], frame))
                break;
            sorted[place] = sorted[place - 1];
        }
        sorted[place] = words(w, items)[i];
    }
    return intern_pushed(w, KIND_SEQUENCE, sorted);
}

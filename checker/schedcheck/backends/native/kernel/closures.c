/* This file evaluates function constructors and set filters. Each runs a procedure at every point
 * of a set. For a recursive function or an infinite set, it makes a closure instead, which holds
 * the procedure and all that it reads. */
#include "interpreter.h"

enum { ITSELF, POINT, FIRST_CAPTURE }; /* These are the procedure's slots. */
enum { DOMAIN_CHILD, PROCEDURE_CHILD, FIRST_ARGUMENT };
/* Each member is interned and never freed, so a filter of a larger set is an error. The first must
 * equal `streamed_members` in limits/language.py. What the filter keeps must fit on the stack. */
enum { MOST_STREAMED = 100 * MAX_SET_SIZE, MOST_KEPT = 10 * MAX_SET_SIZE };

static void force_slot(Worker *w, void *slot) { force(w, slot); }

static Value closure(Worker *w, Kind kind, Value domain, Node *node, Slot *frame) {
    Value *start = w->top;
    push(w, checked_set(w, domain));
    push(w, small((int32_t)node->a));
    for (uint32_t i = FIRST_ARGUMENT; i < node->count; i++) {
        Node *read = node->child[i];
        if (read->opcode == OP_FORWARD) {
            if (!frame[read->a].value)
                attempt(w, force_slot, &frame[read->a]); /* The body may never need its value. */
            push(w, frame[read->a].value);
        } else {
            push(w, read->opcode == OP_PRIMED ? w->next[read->a] : evaluate(w, read, frame));
        }
    }
    return intern_pushed(w, kind, start);
}

Value call_closure(Worker *w, Value f, Value point) {
    const Value *captured = words(w, f), *outer_state = w->state;
    Node *node = w->nodes[small_number(captured[1])], *procedure = node->child[PROCEDURE_CHILD];
    Value state[w->variables + 1], next[w->variables + 1], *outer_next = w->next;
    uint32_t outer_level = w->level;
    Slot frame[procedure->a];
    check_limits(w);
    frame[ITSELF].value = f;
    frame[POINT].value = point;
    for (uint32_t i = FIRST_ARGUMENT; i < node->count; i++) {
        Node *read = node->child[i];
        if (read->opcode == OP_FORWARD)
            frame[FIRST_CAPTURE + i - FIRST_ARGUMENT] = (Slot){captured[i], NULL, NULL};
        else if (read->opcode == OP_LEVEL)
            w->level = (uint32_t)number_of(w, captured[i]);
        else
            (read->opcode == OP_PRIMED ? next : state)[read->a] = captured[i];
    }
    w->state = state;
    w->next = next;
    Value result = operand(w, procedure, 0, frame);
    w->state = outer_state;
    w->next = outer_next;
    w->level = outer_level;
    return result;
}

static inline Value at_every_point(Worker *w, Node *node, Slot *frame, Kind lazy_kind) {
    Value domain = operand(w, node, DOMAIN_CHILD, frame), *start = w->top;
    if (kind_of(w, domain) != KIND_SET && !is_finite(w, domain))
        return closure(w, lazy_kind, domain, node, frame);
    Node *procedure = node->child[PROCEDURE_CHILD];
    Slot inner[procedure->a];
    for (uint32_t i = 0; i < node->b; i++)
        pass(w, node->child[FIRST_ARGUMENT + i], frame, &inner[FIRST_CAPTURE + i]);
    /* A filter streams its domain, which is not built. */
    Cursor cursor = cursor_over(w, lazy_kind == KIND_LAZY_FUNCTION ? built(w, domain) : domain);
    if (cursor.count > MOST_STREAMED)
        fail(w);
    if (lazy_kind == KIND_LAZY_FUNCTION)
        push(w, cursor.set);
    for (Value point; (point = advance(w, &cursor));) {
        inner[POINT].value = point;
        Value result = operand(w, procedure, 0, inner);
        if (lazy_kind == KIND_LAZY_FUNCTION)
            push(w, stored(w, result));
        else if (truth(w, result))
            push(w, point);
        if (!cursor.members && w->top - start > MOST_KEPT)
            fail(w);
    }
    return lazy_kind == KIND_LAZY_FUNCTION ? function_of_pushed(w, start)
                                           : intern_pushed(w, KIND_SET, start);
}

Value evaluate_filter(Worker *w, Node *node, Slot *frame) {
    return at_every_point(w, node, frame, KIND_FILTERED_SET);
}

Value evaluate_function(Worker *w, Node *node, Slot *frame) {
    return at_every_point(w, node, frame, KIND_LAZY_FUNCTION);
}

Value evaluate_lazy_function(Worker *w, Node *node, Slot *frame) {
    return closure(w, KIND_LAZY_FUNCTION, operand(w, node, DOMAIN_CHILD, frame), node, frame);
}

Value evaluate_settle(Worker *w, Node *node, Slot *frame) {
    Value f = operand(w, node, 0, frame), *start = w->top;
    if (kind_of(w, f) != KIND_LAZY_FUNCTION || !is_finite(w, domain_of(w, f)))
        return f;
    Value known = recall(w, CACHED_SETTLE, f, NONE);
    if (known)
        return known;
    Cursor cursor = cursor_over(w, built(w, domain_of(w, f)));
    push(w, cursor.set);
    for (Value point; (point = advance(w, &cursor));)
        push(w, stored(w, apply(w, f, point)));
    return cache(w, CACHED_SETTLE, f, NONE, function_of_pushed(w, start));
}

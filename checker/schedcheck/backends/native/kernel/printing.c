/* This file computes ToString, as `show` in tla/printing.py does. A call into Python for each new
 * value would make all threads wait, so Python is asked only about strings, Booleans, model values
 * and infinite values. */
#include <stdio.h>

#include "interpreter.h"

static void push_ascii(Worker *w, const char *text) {
    while (*text)
        push(w, (Value)*text++);
}

static void push_string(Worker *w, Value string) {
    push_all(w, words(w, string), length(w, string));
}

/* A record's field is made of letters, digits and underscores, and has a letter. */
static bool is_field_name(const Worker *w, Value key) {
    bool has_a_letter = false;
    for (uint32_t i = 0; kind_of(w, key) == KIND_STRING && i < length(w, key); i++) {
        uint32_t c = words(w, key)[i];
        if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'))
            has_a_letter = true;
        else if (c != '_' && (c < '0' || c > '9'))
            return false;
    }
    return has_a_letter;
}

static void push_text(Worker *w, uint32_t to_string, Value v);

static void push_items(Worker *w, uint32_t to_string, Value v, const char *open,
                       const char *close) {
    push_ascii(w, open);
    for (uint32_t i = 0; i < length(w, v); i++) {
        push_ascii(w, i ? ", " : "");
        push_text(w, to_string, words(w, v)[i]);
    }
    push_ascii(w, close);
}

static void push_function(Worker *w, uint32_t to_string, Value f) {
    bool is_record = true;
    for (uint32_t i = 0; i < key_count(w, f); i++)
        is_record &= is_field_name(w, key_at(w, f, i));
    push_ascii(w, is_record ? "[" : "(");
    for (uint32_t i = 0; i < key_count(w, f); i++) {
        push_ascii(w, !i ? "" : is_record ? ", " : " @@ ");
        if (is_record)
            push_string(w, key_at(w, f, i));
        else
            push_text(w, to_string, key_at(w, f, i));
        push_ascii(w, is_record ? " |-> " : " :> ");
        push_text(w, to_string, range(w, f)[i]);
    }
    push_ascii(w, is_record ? "]" : ")");
}

static void push_text(Worker *w, uint32_t to_string, Value v) {
    char digits[sizeof "-2147483648"];
    check_limits(w);
    switch (kind_of(w, v)) {
    case KIND_INTEGER:
        snprintf(digits, sizeof digits, "%d", (int)number_of(w, v));
        push_ascii(w, digits);
        break;
    case KIND_SEQUENCE:
        push_items(w, to_string, v, "<<", ">>");
        break;
    case KIND_SET:
        push_items(w, to_string, v, "{", "}");
        break;
    case KIND_FUNCTION:
        push_function(w, to_string, v);
        break;
    default:
        push_string(w, foreign(w, to_string, v));
    }
}

Value evaluate_to_string(Worker *w, Node *node, Slot *frame) {
    Value v = stored(w, operand(w, node, 0, frame)), *start = w->top;
    if (has_flag(w, v, HAS_LAZY_PART))
        return foreign(w, node->a, v);
    Value known = recall(w, CACHED_FOREIGN, node->a, v);
    if (known)
        return known;
    push_text(w, node->a, v);
    return cache(w, CACHED_FOREIGN, node->a, v, intern_pushed(w, KIND_STRING, start));
}

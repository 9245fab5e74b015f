/* This file has the operators of logic, integers and sets. */
#include <stdlib.h>

#include "interpreter.h"

#define UNARY(function, result)                                                                    \
    Value evaluate_##function(Worker *w, Node *node, Slot *frame) {                                \
        Value x = operand(w, node, 0, frame);                                                      \
        return result;                                                                             \
    }

#define BINARY(function, result)                                                                   \
    Value evaluate_##function(Worker *w, Node *node, Slot *frame) {                                \
        Value x = operand(w, node, 0, frame), y = operand(w, node, 1, frame);                      \
        return result;                                                                             \
    }

Value evaluate_and(Worker *w, Node *node, Slot *frame) {
    for (uint32_t i = 0; i < node->count; i++)
        if (!holds(w, node->child[i], frame))
            return FALSE;
    return TRUE;
}

Value evaluate_or(Worker *w, Node *node, Slot *frame) {
    for (uint32_t i = 0; i < node->count; i++)
        if (holds(w, node->child[i], frame))
            return TRUE;
    return FALSE;
}

Value evaluate_if(Worker *w, Node *node, Slot *frame) {
    return operand(w, node, holds(w, node->child[0], frame) ? 1 : 2, frame);
}

UNARY(not, boolean(!truth(w, x)))
BINARY(iff, boolean(truth(w, x) == truth(w, y)))
BINARY(eq, boolean(equal(w, x, y)))

/* It rounds down, where C rounds towards zero. */
static int64_t quotient(Worker *w, int64_t dividend, int64_t divisor) {
    if (!divisor)
        fail(w);
    return dividend / divisor - (dividend % divisor && (dividend < 0) != (divisor < 0));
}

static int64_t modulo(Worker *w, int64_t dividend, int64_t divisor) {
    if (divisor <= 0)
        fail(w);
    int32_t rest = (int32_t)dividend % (int32_t)divisor;
    return rest < 0 ? rest + divisor : rest;
}

static int64_t power(Worker *w, int64_t base, int64_t exponent) {
    if (exponent < 0 || (!base && !exponent))
        fail(w);
    if (base >= -1 && base <= 1)
        return exponent % 2 ? base : base * base;
    int64_t result = 1;
    while (exponent-- && result >= INT32_MIN && result <= INT32_MAX)
        result *= base;
    return result;
}

/* A search up to symmetry folds a set in one of its orders only. So these two fail, and leave the
 * spec to the plain search, unless no other order can overflow.
 *
 * A fold has under 2^20 terms: 16 for each member, and under 2^16 members, since the arena holds
 * each rest of the set. So the negative terms add up to more than -2^30. With a total under 2^30,
 * the positive ones then add up to less than 2^31. */
enum { LEAST_FOLDED_TERM = -1000, FOLDED_RESULTS = 1 << 30 };

HOT Value sum(Worker *w, int64_t a, int64_t b, bool is_unordered) {
    if (is_unordered && (a < LEAST_FOLDED_TERM || b < LEAST_FOLDED_TERM || a + b >= FOLDED_RESULTS))
        fail(w);
    return integer(w, a + b);
}

/* No partial product is further from 0 than the whole one, unless a 0 hides a larger factor. */
HOT Value product(Worker *w, int64_t a, int64_t b, bool is_unordered) {
    if (is_unordered && (a && b ? llabs(a * b) >= FOLDED_RESULTS : llabs(a + b) > 1))
        fail(w);
    return integer(w, a * b);
}

BINARY(lt, boolean(number_of(w, x) < number_of(w, y)))
BINARY(le, boolean(number_of(w, x) <= number_of(w, y)))
BINARY(add, sum(w, number_of(w, x), number_of(w, y), node->b))
BINARY(subtract, integer(w, number_of(w, x) - number_of(w, y)))
BINARY(multiply, product(w, number_of(w, x), number_of(w, y), node->b))
BINARY(divide, integer(w, quotient(w, number_of(w, x), number_of(w, y))))
BINARY(modulo, integer(w, modulo(w, number_of(w, x), number_of(w, y))))
BINARY(power, integer(w, power(w, number_of(w, x), number_of(w, y))))

Value evaluate_set(Worker *w, Node *node, Slot *frame) {
    Value *start = w->top;
    for (uint32_t i = 0; i < node->count; i++)
        push(w, comparable(w, operand(w, node, i, frame)));
    return set_of_pushed(w, start);
}

Value evaluate_in_interval(Worker *w, Node *node, Slot *frame) {
    Value v = operand(w, node, 0, frame);
    int64_t least = number_of(w, operand(w, node, 1, frame));
    int64_t greatest = number_of(w, operand(w, node, 2, frame));
    return boolean(kind_of(w, v) == KIND_INTEGER && least <= number_of(w, v) &&
                   number_of(w, v) <= greatest);
}

Value evaluate_record_set(Worker *w, Node *node, Slot *frame) {
    Value *start = w->top;
    push(w, node->a);
    for (uint32_t i = 0; i < node->count; i++)
        push(w, checked_set(w, operand(w, node, i, frame)));
    return intern_pushed(w, KIND_FUNCTION_SET, start);
}

static Value function_set(Worker *w, Value domain, Value codomain) {
    Value *start = w->top;
    push(w, domain);
    for (uint32_t i = 0; i < length(w, domain); i++)
        push(w, checked_set(w, codomain));
    return intern_pushed(w, KIND_FUNCTION_SET, start);
}

static Value set_over(Worker *w, Kind kind, Value base) {
    return intern(w, kind, (Value[]){checked_set(w, base)}, 1);
}

static Value size(Worker *w, Value set) {
    uint64_t count = kind_of(w, set) == KIND_SET ? length(w, set) : cardinality(w, set);
    if (count > INT32_MAX)
        fail(w);
    return integer(w, (int64_t)count);
}

BINARY(in, boolean(contains(w, y, x)))
BINARY(subseteq, boolean(subseteq(w, x, y)))
BINARY(interval, interval(w, x, y))
BINARY(union, set_union(w, x, y))
BINARY(intersection, intersection(w, x, y))
BINARY(difference, difference(w, x, y))
BINARY(function_set, function_set(w, built(w, x), y))
UNARY(big_union, big_union(w, x))
UNARY(powerset, set_over(w, KIND_POWERSET, x))
UNARY(seq, set_over(w, KIND_SEQUENCE_SET, x))
UNARY(cardinality, size(w, x))
UNARY(is_finite_set, is_finite(w, x) ? TRUE : foreign(w, ASK_IS_FINITE_SET, x))

Value effect(Worker *w, uint32_t which, Value argument) {
    w->kernel->callbacks++;
    Value result = w->kernel->settings.foreign(w, which, argument);
    if (!result)
        fail(w);
    return result;
}

Value foreign(Worker *w, uint32_t which, Value argument) {
    Value result = recall(w, CACHED_FOREIGN, which, argument);
    return result ? result : cache(w, CACHED_FOREIGN, which, argument, effect(w, which, argument));
}

UNARY(effect, effect(w, node->a, x))
UNARY(foreign, foreign(w, node->a, stored(w, x)))

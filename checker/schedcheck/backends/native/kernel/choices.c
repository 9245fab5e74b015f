/* At these nodes of an action, the worker's chooser decides what is tried: every branch or member,
 * random ones, or those that it was given. Each step is recorded with its choices and the names of
 * its actions.
 *
 * Whenever a choice is left untried for lack of tries or by sampling, `is_partial` is set. So
 * finding no step shows a deadlock only if it is clear. */
#include "choices.h"

struct Choice {
    uint32_t site;
    Value value;
    const Choice *earlier;
};

struct Label {
    Node *node;
    Slot *frame;
    const Label *outer;
};

/* Only this many members are drawn from a set that is too large to list. A focused run looks beyond
 * its favourites at one choice in ODDS_OF_LOSING_FOCUS. */
enum { DRAWS_FROM_A_LARGE_SET = 16, ODDS_OF_LOSING_FOCUS = 16 };

bool act_label(Worker *w, Node *node, Slot *frame, Rest *rest) {
    Label label = {node, frame, w->chooser.labels};
    w->chooser.labels = &label;
    bool is_over = act(w, node->child[0], frame, rest);
    w->chooser.labels = label.outer;
    return is_over;
}

/* Goes on with a branch's index, or with a member. Running out of tries stops the enumeration. */
static bool take(Worker *w, Node *node, Slot *frame, Rest *rest, Value v) {
    Chooser *c = &w->chooser;
    Choice choice = {node->b, v, c->choices};
    bool is_over;
    if (!c->tries)
        return c->is_partial = true;
    c->tries--;
    c->choices = &choice;
    check_limits(w);
    if (node->opcode == OP_ANY_BRANCH) {
        is_over = act(w, node->child[small_number(v)], frame, rest);
    } else if (node->opcode == OP_ANY_MEMBER) {
        frame[node->a].value = v;
        is_over = act(w, node->child[1], frame, rest);
    } else {
        w->next[node->a] = v;
        is_over = act(w, node->child[THEN], frame, rest);
        w->next[node->a] = NONE;
    }
    c->choices = choice.earlier;
    return is_over;
}

static uint32_t common_divisor(uint32_t a, uint32_t b) { return b ? common_divisor(b, a % b) : a; }

/* Tries each of the values or, if there are none, each index. A random policy starts at a random
 * one and goes by a random stride that is coprime to the count, which visits each once. */
static bool take_each(Worker *w, Node *node, Slot *frame, Rest *rest, const Value *values,
                      uint32_t count) {
    uint32_t index = 0, stride = 1;
    if (w->chooser.policy == RANDOM_CHOICES && count > 1) {
        index = (uint32_t)random_below(w, count);
        stride += (uint32_t)random_below(w, count - 1);
        while (common_divisor(count, stride) != 1)
            stride++;
    }
    for (uint32_t left = count; left--; index = (index + stride) % count)
        if (take(w, node, frame, rest, values ? values[index] : small((int32_t)index)))
            return true;
    return false;
}

bool act_any_branch(Worker *w, Node *node, Slot *frame, Rest *rest) {
    const Chooser *c = &w->chooser;
    bool is_given = false;
    for (uint32_t i = 0; c->policy == GIVEN_CHOICES && i < c->given_count; i++)
        if (c->given[2 * i] == node->b) {
            is_given = true;
            if (take(w, node, frame, rest, c->given[2 * i + 1]))
                return true;
        }
    return !is_given && take_each(w, node, frame, rest, NULL, node->count);
}

static bool take_given(Worker *w, Node *node, Slot *frame, Rest *rest, Value set) {
    const Chooser *c = &w->chooser;
    for (const uint32_t *pair = c->given; pair < c->given + 2 * c->given_count; pair += 2)
        if ((pair[0] == node->b || pair[0] == ANY_SITE) && contains(w, set, pair[1]) &&
            take(w, node, frame, rest, pair[1]))
            return true;
    return false;
}

static bool take_members(Worker *w, Node *node, Slot *frame, Rest *rest, Value set) {
    Chooser *c = &w->chooser;
    if (is_listable(w, set)) {
        set = built(w, set);
        if (c->policy == GIVEN_CHOICES && length(w, set) > c->largest_taken_whole)
            return take_given(w, node, frame, rest, set);
        if (c->focus && length(w, set) > c->focus && random_below(w, ODDS_OF_LOSING_FOCUS)) {
            c->is_partial = true;
            set = favourites(w, set);
        }
        return take_each(w, node, frame, rest, words(w, set), length(w, set));
    }
    if (c->policy == GIVEN_CHOICES)
        return take_given(w, node, frame, rest, set);
    c->is_partial = true;
    for (uint32_t i = 0; c->policy == RANDOM_CHOICES && i < DRAWS_FROM_A_LARGE_SET; i++) {
        Value drawn = random_member(w, set);
        if (drawn && take(w, node, frame, rest, drawn))
            return true;
    }
    return c->policy == EVERY_CHOICE;
}

bool act_any_member(Worker *w, Node *node, Slot *frame, Rest *rest) {
    return take_members(w, node, frame, rest, operand(w, node, 0, frame));
}

bool act_any_pick(Worker *w, Node *node, Slot *frame, Rest *rest) {
    if (w->next[node->a])
        return act_pick(w, node, frame, rest);
    return take_members(w, node, frame, rest, operand(w, node, 1, frame));
}

typedef struct {
    const Label *label;
    uint32_t child;
    Value value;
} Argument;

static void compute_argument(Worker *w, void *given) {
    Argument *argument = given;
    const Label *label = argument->label;
    argument->value = comparable(w, operand(w, label->node, argument->child, label->frame));
}

static bool record_step(Worker *w, Rest *rest) {
    Recorder *recorder = (Recorder *)rest;
    if (!is_complete(w, w->next))
        fail(w);
    if (recorder->skips_stuttering && same_words(w->state, w->next, w->variables)) {
        recorder->has_stuttered = true;
        return false;
    }
    push(w, recorder->action);
    Value *count = reserve(w, 1);
    for (const Choice *choice = w->chooser.choices; choice; choice = choice->earlier)
        push_all(w, (Value[]){choice->site, choice->value}, 2);
    *count = (uint32_t)(w->top - count) / 2;
    count = reserve(w, 1);
    for (const Label *label = w->chooser.labels; label; label = label->outer) {
        push(w, label->node->a);
        for (uint32_t i = 1; i < label->node->count; i++) {
            Argument argument = {label, i, NONE};
            /* The action may never have needed its value. */
            attempt(w, compute_argument, &argument);
            push(w, argument.value);
        }
    }
    *count = (uint32_t)(w->top - count) - 1;
    push_all(w, w->next, w->variables);
    recorder->end = w->top;
    return recorder->wants_one;
}

bool record_steps(Worker *w, Recorder *recorder, uint32_t action, uint32_t procedure) {
    Value *start = recorder->end = w->top;
    recorder->rest.resume = record_step;
    recorder->action = action;
    w->chooser.choices = NULL; /* A failure may have left some behind. */
    w->chooser.labels = NULL;
    run_action(w, w->nodes[procedure], &recorder->rest);
    return recorder->end > start;
}

/* Records every step or, with a random policy, one step of the first action that has any. */
void find_steps(Worker *w, void *argument) {
    StepsQuestion *question = argument;
    Recorder recorder = {.wants_one = question->policy == RANDOM_CHOICES};
    Chooser *c = &w->chooser;
    c->policy = question->policy; /* The given choices stay as they were set. */
    c->random = question->seed;
    c->tries = question->tries;
    c->focus = c->is_partial = false;
    for (uint32_t i = 0; i < question->action_count; i++) {
        bool is_found = record_steps(w, &recorder, i, question->actions[i]);
        if (recorder.wants_one ? is_found : c->is_partial)
            break;
        c->tries = recorder.wants_one ? question->tries : c->tries;
    }
    question->is_partial = c->is_partial;
}

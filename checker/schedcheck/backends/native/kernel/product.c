/* This file builds the product of the state graph and an automaton, breadth first. The automaton is
 * Python's, and is asked once for its moves from each node on each class of labels. */
#include "product.h"

/* Python's automaton may give this many moves from one node on one label. */
enum { MOST_MOVES = 4096 };

/* Notes which labels trigger the pair and which answer it. Its masks have few words that are not 0,
 * and a fairness condition for each node of a cluster makes the labels many and long. */
static void read_pair(Product *p, uint32_t pair, const uint32_t *labels) {
    uint32_t width = p->s->plan.label_words, count = p->s->labels.rows.count, bit = 1u << pair % 32;
    const uint32_t *masks = p->question->pairs + (size_t)pair * 4 * width;
    uint32_t *triggers = p->triggers + pair / 32, *responses = p->responses + pair / 32;
    p->unconditional[pair / 32] |= bit;
    p->unanswerable[pair / 32] |= bit;
    for (size_t number = 0; number < count; number++)
        triggers[number * p->words] |= bit;
    for (uint32_t i = 0; i < width; i++) {
        uint32_t has = masks[i], lacks = masks[width + i];
        uint32_t has_one = masks[2 * width + i], lacks_one = masks[3 * width + i];
        p->unconditional[pair / 32] &= has | lacks ? ~bit : ~0u;
        p->unanswerable[pair / 32] &= has_one | lacks_one ? ~bit : ~0u;
        if (!(has | lacks | has_one | lacks_one))
            continue;
        for (size_t number = 0; number < count; number++) {
            uint32_t word = labels[number * width + i];
            triggers[number * p->words] &= (has & ~word) | (lacks & word) ? ~bit : ~0u;
            responses[number * p->words] |= (has_one & word) | (lacks_one & ~word) ? bit : 0;
        }
    }
}

void read_labels(Product *p) {
    uint32_t width = p->s->plan.label_words, count = p->s->labels.rows.count;
    uint32_t *labels = new_words(p, (size_t)count * width);
    p->triggers = new_words(p, (size_t)count * p->words);
    p->responses = new_words(p, (size_t)count * p->words);
    p->classes = new_words(p, count);
    p->unconditional = new_words(p, p->words);
    p->unanswerable = new_words(p, p->words);
    open_row_set(p->w, &p->class_labels, width);
    for (uint32_t number = 0; number < count; number++)
        read_row(&p->s->labels.rows, number, labels + (size_t)number * width);
    for (uint32_t pair = 0; pair < p->question->pair_count; pair++)
        read_pair(p, pair, labels);
    for (uint32_t number = 0; number < count; number++) {
        uint32_t *label = labels + (size_t)number * width;
        for (uint32_t i = 0; i < width; i++)
            label[i] &= p->question->automaton_bits[i];
        p->classes[number] =
            add_row(p->w, &p->class_labels, label, hash_row(&p->class_labels, label));
    }
    release(p->w->kernel, labels);
}

static uint32_t reach(Product *p, uint32_t state, uint32_t node, uint32_t parent) {
    while (p->node_count <= node) {
        p->nodes = resize(p->w, p->nodes, (p->node_count + 1) * sizeof(AutomatonNode));
        p->nodes[p->node_count].positions = new_words(p, p->s->parents.count);
        p->nodes[p->node_count++].moves = new_words(p, 2 * (size_t)p->class_labels.rows.count);
    }
    uint32_t *known = &p->nodes[node].positions[state];
    if (!*known) {
        if (position_count(p) == UINT32_MAX - 1)
            out_of_memory(p->w);
        *(Position *)extend(p->w, &p->positions, 4) = (Position){state, node, parent, 0};
        *known = position_count(p);
    }
    return *known - 1;
}

static const uint32_t *moves_on(Product *p, uint32_t node, uint32_t label) {
    uint32_t *span = p->nodes[node].moves + 2 * (size_t)p->classes[label];
    if (!span[0]) {
        uint32_t bits[p->s->plan.label_words];
        read_row(&p->class_labels.rows, p->classes[label], bits);
        p->moves = resize(p->w, p->moves, ((size_t)p->move_count + MOST_MOVES) * sizeof(Move));
        int32_t count = p->question->automaton(node, bits, p->moves + p->move_count, MOST_MOVES);
        if (count < 0)
            fail(p->w);
        span[0] = p->move_count + 1;
        span[1] = p->move_count += (uint32_t)count;
    }
    return span;
}

/* A state that has not been expanded yet has no edges, so any loop that is found is real. */
void multiply(Product *p) {
    const Search *s = p->s;
    for (uint32_t state = 0; state < s->counts.initial; state++)
        reach(p, state, 0, NO_ROW);
    for (uint32_t from = 0; from < position_count(p); from++) {
        Position here = *position_at(p, from);
        bool is_expanded = here.state < s->edge_ends.count;
        size_t end = is_expanded ? s->edge_ends.words[here.state] : 0;
        check_limits(p->w);
        for (size_t i = is_expanded && here.state ? s->edge_ends.words[here.state - 1] : 0; i < end;
             i++) {
            uint32_t state = s->edges.words[2 * i], label = s->edges.words[2 * i + 1];
            const uint32_t *span = moves_on(p, here.node, label);
            bool is_kept = p->question->counts_excluded ||
                           !overlap(triggers_of(p, label), p->unanswerable, p->words);
            for (uint32_t move = span[0] - 1; move < span[1]; move++) {
                uint32_t target = reach(p, state, p->moves[move].target, from);
                if (is_kept)
                    *(Edge *)extend(p->w, &p->edges, 3) = (Edge){target, label, move};
            }
        }
        if (p->edges.count / 3 >= UINT32_MAX)
            out_of_memory(p->w);
        position_at(p, from)->edge_end = (uint32_t)(p->edges.count / 3);
    }
}

void release_product(Product *p) {
    Kernel *k = p->w->kernel;
    for (uint32_t i = 0; i < p->node_count; i++) {
        release(k, p->nodes[i].positions);
        release(k, p->nodes[i].moves);
    }
    void *blocks[] = {p->triggers,     p->responses,   p->classes, p->unconditional,
                      p->unanswerable, p->nodes,       p->moves,   p->positions.words,
                      p->edges.words,  p->best_banned, p->marks,   p->is_fair};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        release(k, blocks[i]);
    close_row_set(k, &p->class_labels);
}

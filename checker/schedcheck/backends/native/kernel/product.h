/* This header describes the product of the state graph and an automaton, in which liveness.c looks
 * for an accepted loop. */
#pragma once

#include "search.h"

typedef struct {
    uint32_t target, label, move;
} Edge;

/* A position is a vertex of the product: a state, and a node of the automaton. Positions are
 * numbered breadth first. */
typedef struct {
    uint32_t state, node, parent, edge_end;
} Position;

typedef struct {
    uint32_t component; /* A component is named by one of its positions. */
    uint32_t index, low;
} Mark;

typedef struct {
    uint32_t *positions; /* Each state has its position plus one here, or 0. */
    /* Each class of labels has its first move plus one, and the end of its moves. */
    uint32_t *moves;
} AutomatonNode;

typedef struct {
    Worker *w;
    Search *s;
    LassoQuestion *question;
    uint32_t words; /* A mask with a bit for each pair has this many words. */
    /* These are indexed by label. Labels that the automaton cannot tell apart share a class. */
    uint32_t *triggers, *responses, *classes;
    /* These mask the pairs that every edge triggers, and those that no edge can answer. */
    uint32_t *unconditional, *unanswerable;
    RowSet class_labels;
    AutomatonNode *nodes;
    uint32_t node_count;
    Move *moves;
    uint32_t move_count;
    Vector positions, edges;
    Mark *marks;
    /* This is the first position of an accepted component, and the pairs that are banned in it. */
    uint32_t best, *best_banned;
    bool *is_fair; /* If every accepted component is wanted, this marks their positions. */
} Product;

static inline Position *position_at(const Product *p, uint32_t i) {
    return (Position *)p->positions.words + i;
}

static inline uint32_t position_count(const Product *p) {
    return (uint32_t)(p->positions.count / 4);
}
static inline const Edge *edge_at(const Product *p, uint32_t i) {
    return (Edge *)p->edges.words + i;
}

static inline uint32_t first_edge(const Product *p, uint32_t i) {
    return i ? position_at(p, i - 1)->edge_end : 0;
}

static inline uint32_t *new_words(const Product *p, size_t count) {
    return allocate(p->w, count * sizeof(uint32_t));
}

static inline bool overlap(const uint32_t *a, const uint32_t *b, uint32_t words) {
    for (uint32_t i = 0; i < words; i++)
        if (a[i] & b[i])
            return true;
    return false;
}

static inline const uint32_t *triggers_of(const Product *p, uint32_t label) {
    return p->triggers + (size_t)label * p->words;
}

static inline const uint32_t *responses_of(const Product *p, uint32_t label) {
    return p->responses + (size_t)label * p->words;
}

static inline bool is_inside(const Product *p, const Edge *edge, uint32_t component,
                             const uint32_t *banned) {
    return p->marks[edge->target].component == component &&
           !overlap(triggers_of(p, edge->label), banned, p->words);
}

/* A summary says what a set of edges triggers, answers and postpones. */
typedef struct {
    bool has_edge;
    uint64_t postponed; /* Every one of the edges postpones these. */
    uint32_t *triggered, *answered;
} Summary;

static inline void summarize(const Product *p, Summary *summary, const Edge *edge) {
    summary->has_edge = true;
    summary->postponed &= p->moves[edge->move].postponed;
    for (uint32_t i = 0; i < p->words; i++) {
        summary->triggered[i] |= triggers_of(p, edge->label)[i];
        summary->answered[i] |= responses_of(p, edge->label)[i];
    }
}

static inline bool find_unanswered(const Product *p, const Summary *summary, uint32_t *unanswered) {
    for (uint32_t i = 0; i < p->words; i++)
        unanswered[i] = summary->triggered[i] & ~summary->answered[i];
    return overlap(unanswered, unanswered, p->words);
}

/* product.c */
void read_labels(Product *p);
void multiply(Product *p);
void release_product(Product *p);

/* lasso.c */
uint32_t write_lasso(Product *p);

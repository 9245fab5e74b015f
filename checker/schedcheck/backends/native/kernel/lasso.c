/* This file writes out a lasso, once liveness.c has found an accepted component of the product. */
#include "product.h"

typedef struct {
    uint32_t *queue, *via, *from; /* `via` is the edge by which a position was reached, plus one. */
    Summary summary;
    uint32_t *unanswered;
    bool has_obligations;
} Walk;

static bool is_wanted(const Product *p, const Walk *walk, const Edge *edge) {
    if (!walk->has_obligations)
        return edge->target == p->best;
    return walk->summary.postponed & ~p->moves[edge->move].postponed ||
           overlap(responses_of(p, edge->label), walk->unanswered, p->words);
}

/* Adds a shortest path that ends with a wanted edge to the lasso, and returns its last position. */
static uint32_t walk_on(Product *p, Walk *walk, uint32_t start) {
    uint32_t component = p->marks[start].component, queued = 1, found = NO_ROW, here = start;
    walk->queue[0] = start;
    for (uint32_t taken = 0; found == NO_ROW; taken++) {
        here = walk->queue[taken];
        for (uint32_t e = first_edge(p, here); e < position_at(p, here)->edge_end; e++) {
            const Edge *edge = edge_at(p, e);
            if (!is_inside(p, edge, component, p->best_banned))
                continue;
            if (is_wanted(p, walk, edge)) {
                found = e;
                break;
            }
            if (!walk->via[edge->target] && edge->target != start) {
                walk->via[edge->target] = e + 1;
                walk->from[edge->target] = here;
                walk->queue[queued++] = edge->target;
            }
        }
    }
    uint32_t steps = 1;
    for (uint32_t back = here; back != start; back = walk->from[back])
        steps++;
    uint32_t *states = extend(p->w, &p->question->lasso, steps);
    for (uint32_t e = found; steps--; e = walk->via[here] - 1, here = walk->from[here]) {
        states[steps] = position_at(p, edge_at(p, e)->target)->state;
        summarize(p, &walk->summary, edge_at(p, e));
    }
    while (queued)
        walk->via[walk->queue[--queued]] = 0;
    return edge_at(p, found)->target;
}

/* Writes the states from an initial one to the loop, and round it. The loop is built greedily: it
 * goes to the nearest edge that meets an open obligation, until none is left, and then returns. The
 * result is the index of the loop's start. */
uint32_t write_lasso(Product *p) {
    uint32_t count = position_count(p), steps = 0, masks[3][p->words], here = p->best;
    for (uint32_t back = p->best; back != NO_ROW; back = position_at(p, back)->parent)
        steps++;
    uint32_t *states = extend(p->w, &p->question->lasso, steps);
    for (uint32_t back = p->best, i = steps; i--; back = position_at(p, back)->parent)
        states[i] = position_at(p, back)->state;
    uint32_t *room = new_words(p, 3 * (size_t)count);
    Walk walk = {
        room,     room + count, room + 2 * (size_t)count, {false, UINT64_MAX, masks[0], masks[1]},
        masks[2], true};
    memset(masks, 0, sizeof masks);
    do {
        here = walk_on(p, &walk, here);
        walk.has_obligations =
            find_unanswered(p, &walk.summary, walk.unanswered) || walk.summary.postponed;
    } while (walk.has_obligations || here != p->best);
    release(p->w->kernel, room);
    return steps - 1;
}

/* This file looks for a lasso, which is a path into a loop, that is fair and breaks a temporal
 * property. It is the automata-theoretic method of Vardi and Wolper, with an emptiness check for
 * Streett conditions by repeated decomposition into strongly connected components (Emerson and
 * Lei).
 *
 * product.c builds the product of the state graph and an automaton for the property's negation. A
 * loop in it is accepted if no eventuality is postponed by all of its edges, and if each Streett
 * pair with a trigger on the loop also has a response on it. `split` finds the components by
 * Tarjan's algorithm, and `judge` tests each. Where a pair is triggered and never answered, no
 * accepted loop in that component can use its triggers. So those edges are banned, and the rest is
 * split again. No edge of an accepted loop is ever banned, so none is missed.
 *
 * The accepted component nearest to an initial state gives the lasso, which lasso.c writes. The
 * same product, with the fairness alone, tells which states no fair run goes through.
 *
 * Each question has a product of its own and only reads the graph, so threads answer several at
 * once. A property of each node of a cluster gives a question for each. */
#include "product.h"

enum { ONLY_PAIRS = 2 }; /* `counts_excluded` has this value if the automaton accepts every run. */
/* A product seldom takes more than five times the memory of its graph. A further one is built at
 * the same time only if there is this many times that memory for each. */
enum { ROOM_FOR_A_PRODUCT = 16 };
#define UNDECIDED UINT32_MAX /* A position has this until its component is known. */

/* Finds the components by Tarjan's algorithm, without recursion. It reorders the members so that
 * each component's are together. */
static void split(Product *p, uint32_t *members, uint32_t count, const uint32_t *banned) {
    uint32_t *roots = new_words(p, 4 * (size_t)count), *stack = roots + count;
    uint32_t *path = stack + count, *cursor = path + count;
    uint32_t visited = 0, stacked = 0, depth = 0, placed = 0;
    Mark *marks = p->marks;
    for (uint32_t i = 0; i < count; i++)
        marks[roots[i] = members[i]] = (Mark){UNDECIDED, 0, 0};
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t next = marks[roots[i]].index ? NO_ROW : roots[i]; next != NO_ROW || depth;) {
            if (next != NO_ROW) {
                check_limits(p->w);
                marks[next].index = marks[next].low = ++visited;
                stack[stacked++] = path[depth] = next;
                cursor[depth++] = first_edge(p, next);
                next = NO_ROW;
            }
            uint32_t here = path[depth - 1];
            while (next == NO_ROW && cursor[depth - 1] < position_at(p, here)->edge_end) {
                const Edge *edge = edge_at(p, cursor[depth - 1]++);
                if (!is_inside(p, edge, UNDECIDED, banned))
                    continue;
                if (!marks[edge->target].index)
                    next = edge->target;
                else if (marks[edge->target].index < marks[here].low)
                    marks[here].low = marks[edge->target].index;
            }
            if (next != NO_ROW)
                continue;
            if (--depth && marks[here].low < marks[path[depth - 1]].low)
                marks[path[depth - 1]].low = marks[here].low;
            while (marks[here].low == marks[here].index && marks[here].component == UNDECIDED)
                marks[members[placed++] = stack[--stacked]].component = here;
        }
    }
    release(p->w->kernel, roots);
}

static void search_among(Product *p, uint32_t *members, uint32_t count, const uint32_t *banned);

static void judge(Product *p, uint32_t *members, uint32_t count, const uint32_t *banned) {
    uint32_t masks[3][p->words], *unanswered = masks[2], first = NO_ROW;
    uint32_t component = p->marks[members[0]].component;
    Summary summary = {false, UINT64_MAX, masks[0], masks[1]};
    memset(masks, 0, sizeof masks);
    for (uint32_t i = 0; i < count; i++) {
        first = members[i] < first ? members[i] : first;
        for (uint32_t e = first_edge(p, members[i]); e < position_at(p, members[i])->edge_end; e++)
            if (is_inside(p, edge_at(p, e), component, banned))
                summarize(p, &summary, edge_at(p, e));
    }
    if (!summary.has_edge || summary.postponed || first >= p->best)
        return;
    bool has_obligations = find_unanswered(p, &summary, unanswered);
    if (!has_obligations && p->is_fair) {
        p->is_fair[first] = true;
    } else if (!has_obligations) {
        p->best = first;
        memcpy(p->best_banned, banned, p->words * sizeof(uint32_t));
    } else if (!overlap(unanswered, p->unconditional, p->words)) {
        for (uint32_t i = 0; i < p->words; i++)
            unanswered[i] |= banned[i];
        search_among(p, members, count, unanswered);
    }
}

static void search_among(Product *p, uint32_t *members, uint32_t count, const uint32_t *banned) {
    split(p, members, count, banned);
    for (uint32_t start = 0, end = 0; start < count; start = end) {
        while (end < count &&
               p->marks[members[end]].component == p->marks[members[start]].component)
            end++;
        judge(p, members + start, end - start, banned);
    }
}

/* Returns whether each state that triggers a pair has an edge that answers it. A run can then go on
 * from any state to a terminal component and take all of its edges in turn, which meets every
 * pair. */
static bool is_answered_at_once(const Product *p) {
    const Search *s = p->s;
    uint32_t masks[3][p->words];
    for (size_t state = 0, edge = 0; state < s->edge_ends.count; state++) {
        memset(masks, 0, sizeof masks);
        for (; edge < s->edge_ends.words[state]; edge++)
            for (uint32_t i = 0; i < p->words; i++) {
                masks[0][i] |= triggers_of(p, s->edges.words[2 * edge + 1])[i];
                masks[1][i] |= responses_of(p, s->edges.words[2 * edge + 1])[i];
            }
        if (find_unanswered(p, &(Summary){.triggered = masks[0], .answered = masks[1]}, masks[2]))
            return false;
    }
    return true;
}

/* Counts the states with no position that leads to a fair component. Tarjan's algorithm places
 * each component after all that it leads to, so one pass spreads `is_fair` backwards. */
static void count_excluded(Product *p, uint32_t *members, LassoQuestion *question) {
    uint32_t count = position_count(p), states = (uint32_t)p->s->parents.count;
    split(p, members, count, p->best_banned); /* Nothing is banned, as no best was chosen. */
    for (uint32_t i = 0; i < count; i++) {
        uint32_t here = members[i];
        bool *is_fair = &p->is_fair[p->marks[here].component];
        *is_fair |= p->is_fair[here];
        for (uint32_t e = first_edge(p, here); e < position_at(p, here)->edge_end; e++)
            *is_fair |= p->is_fair[p->marks[edge_at(p, e)->target].component];
    }
    bool *is_included = allocate(p->w, states);
    for (uint32_t i = 0; i < count; i++)
        is_included[position_at(p, i)->state] |= p->is_fair[p->marks[i].component];
    for (uint32_t state = states; state--;)
        if (!is_included[state]) {
            question->excluded++;
            question->first_excluded = state;
        }
    release(p->w->kernel, is_included);
}

static void find_lasso(Worker *w, void *argument) {
    LassoQuestion *question = argument;
    Product p = {.w = w, .s = w->kernel->search, .question = question, .best = NO_ROW};
    p.words = question->pair_count / 32 + 1;
    read_labels(&p);
    if (question->counts_excluded == ONLY_PAIRS && is_answered_at_once(&p)) {
        release_product(&p);
        return;
    }
    multiply(&p);
    uint32_t count = position_count(&p), *members = new_words(&p, count);
    for (uint32_t i = 0; i < count; i++)
        members[i] = i;
    p.marks = allocate(w, count * sizeof(Mark));
    p.best_banned = new_words(&p, p.words);
    p.is_fair = question->counts_excluded ? allocate(w, count) : NULL;
    search_among(&p, members, count, p.unanswerable);
    if (question->counts_excluded)
        count_excluded(&p, members, question);
    release(w->kernel, members);
    if (p.best != NO_ROW)
        question->loop_start = write_lasso(&p);
    release_product(&p);
}

static void answer_question(Worker *w, size_t index, void *questions) {
    LassoQuestion *question = (LassoQuestion *)questions + index;
    question->has_failed = !attempt(w, find_lasso, question);
}

void find_lassos(Worker *w, void *argument) {
    const LassoQuestions *all = argument;
    const Settings *settings = &w->kernel->settings;
    uint64_t at_once = settings->memory / ROOM_FOR_A_PRODUCT / w->kernel->memory_used;
    at_once = at_once < 1 ? 1 : at_once < settings->threads ? at_once : settings->threads;
    Team *team = start_team(w);
    bool is_settled = false;
    for (uint32_t first = 0; first < all->count && !is_settled;) {
        uint32_t count = all->count - first < at_once ? all->count - first : (uint32_t)at_once;
        share_out(team, answer_question, count, all->questions + first, count > 1);
        for (; count--; first++)
            is_settled |= all->questions[first].has_failed || all->questions[first].lasso.count;
    }
    end_team(team);
}

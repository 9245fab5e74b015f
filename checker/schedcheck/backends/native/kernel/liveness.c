/* This file looks for a lasso, which is a path into a loop, that is fair and breaks a temporal
 * property. It is the automata-theoretic method of Vardi and Wolper, with an emptiness check for
 * Streett conditions by repeated decomposition into strongly connected components (Emerson and
 * Lei).
 *
 * `multiply` builds the product of the state graph and an automaton for the property's negation. A
 * loop in it is accepted if no eventuality is postponed by all of its edges, and if each Streett
 * pair with a trigger on the loop also has a response on it. `split` finds the components by
 * Tarjan's algorithm, and `judge` tests each. Where a pair is triggered and never answered, no
 * accepted loop in that component can use its triggers. So those edges are banned, and the rest is
 * split again. No edge of an accepted loop is ever banned, so none is missed.
 *
 * The accepted component nearest to an initial state gives the lasso. The same product, with the
 * fairness alone, tells which states no fair run goes through.
 *
 * Each question has a product of its own and only reads the graph, so threads answer several at
 * once. A property of each node of a cluster gives a question for each. */
#include "search.h"

/* Python's automaton may give this many moves from one node on one label. */
enum { MOST_MOVES = 4096 };
enum { ONLY_PAIRS = 2 }; /* `counts_excluded` has this value if the automaton accepts every run. */
/* A product seldom takes more than five times the memory of its graph. A further one is built at
 * the same time only if there is this many times that memory for each. */
enum { ROOM_FOR_A_PRODUCT = 16 };
#define UNDECIDED UINT32_MAX /* A position has this until its component is known. */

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

static Position *position_at(const Product *p, uint32_t i) {
    return (Position *)p->positions.words + i;
}

static uint32_t position_count(const Product *p) { return (uint32_t)(p->positions.count / 4); }
static const Edge *edge_at(const Product *p, uint32_t i) { return (Edge *)p->edges.words + i; }

static uint32_t first_edge(const Product *p, uint32_t i) {
    return i ? position_at(p, i - 1)->edge_end : 0;
}

static uint32_t *new_words(const Product *p, size_t count) {
    return allocate(p->w, count * sizeof(uint32_t));
}

static bool overlap(const uint32_t *a, const uint32_t *b, uint32_t words) {
    for (uint32_t i = 0; i < words; i++)
        if (a[i] & b[i])
            return true;
    return false;
}

static const uint32_t *triggers_of(const Product *p, uint32_t label) {
    return p->triggers + (size_t)label * p->words;
}

static const uint32_t *responses_of(const Product *p, uint32_t label) {
    return p->responses + (size_t)label * p->words;
}

static void read_labels(Product *p) {
    uint32_t width = p->s->plan.label_words, count = p->s->labels.rows.count, label[width];
    p->triggers = new_words(p, (size_t)count * p->words);
    p->responses = new_words(p, (size_t)count * p->words);
    p->classes = new_words(p, count);
    p->unconditional = new_words(p, p->words);
    p->unanswerable = new_words(p, p->words);
    open_row_set(p->w, &p->class_labels, width);
    for (uint32_t number = 0; number < count; number++) {
        read_row(&p->s->labels.rows, number, label);
        for (uint32_t pair = 0; pair < p->question->pair_count; pair++) {
            const uint32_t *masks = p->question->pairs + (size_t)pair * 4 * width;
            uint32_t missed = 0, met = 0, conditions = 0, answers = 0, bit = 1u << pair % 32;
            for (uint32_t i = 0; i < width; i++) {
                missed |= (masks[i] & ~label[i]) | (masks[width + i] & label[i]);
                met |= (masks[2 * width + i] & label[i]) | (masks[3 * width + i] & ~label[i]);
                conditions |= masks[i] | masks[width + i];
                answers |= masks[2 * width + i] | masks[3 * width + i];
            }
            p->triggers[(size_t)number * p->words + pair / 32] |= missed ? 0 : bit;
            p->responses[(size_t)number * p->words + pair / 32] |= met ? bit : 0;
            p->unconditional[pair / 32] |= conditions ? 0 : bit;
            p->unanswerable[pair / 32] |= answers ? 0 : bit;
        }
        for (uint32_t i = 0; i < width; i++)
            label[i] &= p->question->automaton_bits[i];
        p->classes[number] =
            add_row(p->w, &p->class_labels, label, hash_row(&p->class_labels, label));
    }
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
static void multiply(Product *p) {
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

static bool is_inside(const Product *p, const Edge *edge, uint32_t component,
                      const uint32_t *banned) {
    return p->marks[edge->target].component == component &&
           !overlap(triggers_of(p, edge->label), banned, p->words);
}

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

/* A summary says what a set of edges triggers, answers and postpones. */
typedef struct {
    bool has_edge;
    uint64_t postponed; /* Every one of the edges postpones these. */
    uint32_t *triggered, *answered;
} Summary;

static void summarize(const Product *p, Summary *summary, const Edge *edge) {
    summary->has_edge = true;
    summary->postponed &= p->moves[edge->move].postponed;
    for (uint32_t i = 0; i < p->words; i++) {
        summary->triggered[i] |= triggers_of(p, edge->label)[i];
        summary->answered[i] |= responses_of(p, edge->label)[i];
    }
}

static bool find_unanswered(const Product *p, const Summary *summary, uint32_t *unanswered) {
    for (uint32_t i = 0; i < p->words; i++)
        unanswered[i] = summary->triggered[i] & ~summary->answered[i];
    return overlap(unanswered, unanswered, p->words);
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
static uint32_t write_lasso(Product *p) {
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

static void release_product(Product *p) {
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

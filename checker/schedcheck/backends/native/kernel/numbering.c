/* This file adds a batch's new states to the graph, with all the threads at work.
 *
 * An arrival is a successor that was not known when the batch began. Each first claims its entry of
 * the hash table by compare-and-swap, and of equal ones the earliest wins. A prefix sum then gives
 * the winners the numbers that one thread alone would give them. All memory is taken beforehand, so
 * no failure can leave a claim in the table. */
#include "search.h"

enum { PREFETCHED = 8 };
/* For less work than this, waking the other threads costs more than it saves. */
enum { ARRIVALS_WORTH_WAKING = 1024, STATES_WORTH_CHECKING = 32, ENTRIES_IN_A_PART = 1 << 15 };

static inline Arrival *arrival_at(const Chunk *chunk, size_t word) {
    return (Arrival *)(chunk->arrivals.words + word);
}

static inline uint32_t *claim_record(const Search *s, uint64_t entry) {
    return s->claims.words + 2 * (size_t)((uint32_t)entry - 1 - s->identities.rows.count);
}

/* A claim is an entry whose number is past the known states'. Returns the index of the entry. */
HOT uint32_t claim_entry(Search *s, Arrival *arrival, uint32_t number, uint32_t *repeats) {
    RowSet *set = &s->identities;
    uint64_t own = (uint64_t)arrival->hash << 32 | (number + 1);
    size_t mask = ((size_t)1 << set->bits) - 1;
    for (size_t i = arrival->hash >> (32 - set->bits);;) {
        uint64_t entry = load_entry(&set->table[i]);
        Chunk *rival_chunk = NULL;
        Arrival *rival = NULL;
        if (entry >> 32 == own >> 32 && (uint32_t)entry > set->rows.count) {
            rival_chunk = &s->chunks[claim_record(s, entry)[0]];
            rival = arrival_at(rival_chunk, claim_record(s, entry)[1]);
        }
        if (entry && !(rival && same_words(rival->identity, arrival->identity, set->rows.width))) {
            i = (i + 1) & mask;
        } else if (entry && entry < own) {
            arrival->is_new = false, ++*repeats;
            return (uint32_t)i;
        } else if (replace_entry(&set->table[i], entry, own)) {
            if (rival)
                rival->is_new = false, rival_chunk->repeats++;
            return (uint32_t)i;
        }
    }
}

static void claim_entries(Worker *w, size_t index, void *search) {
    Search *s = search;
    Chunk *chunk = &s->chunks[index];
    size_t stride = arrival_words(w, s), count = chunk->arrivals.count;
    uint32_t number = s->identities.rows.count + chunk->first_claim, repeats = 0;
    for (size_t i = 0; i < count; i += stride, number++) {
        if (i + PREFETCHED * stride < count)
            prefetch_entry(&s->identities, arrival_at(chunk, i + PREFETCHED * stride)->hash);
        uint32_t *record = claim_record(s, number + 1);
        record[0] = (uint32_t)index, record[1] = (uint32_t)i;
        Arrival *arrival = arrival_at(chunk, i);
        arrival->slot = claim_entry(s, arrival, number, &repeats);
    }
    chunk->repeats += repeats;
}

static void store_states(Worker *w, size_t index, void *search) {
    Search *s = search;
    const Chunk *chunk = &s->chunks[index];
    size_t stride = arrival_words(w, s), count = chunk->arrivals.count;
    uint32_t number = chunk->first_number;
    for (size_t i = 0; i < count; i += stride) {
        if (i + PREFETCHED * stride < count && arrival_at(chunk, i + PREFETCHED * stride)->is_new)
            __builtin_prefetch(
                &s->identities.table[arrival_at(chunk, i + PREFETCHED * stride)->slot]);
        Arrival *arrival = arrival_at(chunk, i);
        if (!arrival->is_new)
            continue;
        write_row(&s->identities.rows, number, arrival->identity);
        if (s->is_reduced)
            write_row(&s->states, number, arrival_state(s, arrival));
        s->parents.words[number++] = arrival->source;
        uint64_t *entry = &s->identities.table[arrival->slot];
        *entry = *entry >> 32 << 32 | number;
    }
}

/* A label that is not known yet is left as NO_ROW. */
static void store_edges(Worker *w, Search *s, Chunk *chunk) {
    for (size_t i = 0; i < chunk->arrivals.count; i += arrival_words(w, s)) {
        const Arrival *arrival = arrival_at(chunk, i);
        chunk->edges.words[arrival->edge] = (uint32_t)s->identities.table[arrival->slot] - 1;
    }
    const uint32_t *edge = chunk->edges.words;
    size_t place = chunk->first_edge;
    for (size_t i = 0; i < chunk->degrees.count; i++) {
        for (uint32_t left = chunk->degrees.words[i]; left--; edge += 1 + s->plan.label_words) {
            uint32_t label = find_row(&s->labels, edge + 1, hash_row(&s->labels, edge + 1));
            chunk->has_a_new_label |= label == NO_ROW;
            s->edges.words[2 * place] = edge[0];
            s->edges.words[2 * place++ + 1] = label;
        }
        s->edge_ends.words[chunk->first_source + i] = (uint32_t)place;
    }
}

static void add_new_labels(Worker *w, Search *s, Chunk *chunk) {
    uint32_t *kept = s->edges.words + 2 * chunk->first_edge + 1;
    for (size_t i = 1; i < chunk->edges.count; i += 1 + s->plan.label_words, kept += 2)
        if (*kept == NO_ROW) {
            const uint32_t *label = chunk->edges.words + i;
            *kept = add_row(w, &s->labels, label, hash_row(&s->labels, label));
        }
    chunk->has_a_new_label = false;
}

static void check_new_states(Worker *w, const Search *s, const Chunk *chunk) {
    for (size_t i = 0; i < chunk->arrivals.count; i += arrival_words(w, s)) {
        Arrival *arrival = arrival_at(chunk, i);
        Step step = {arrival->source, arrival->ordinal, NULL, arrival_state(s, arrival)};
        if (arrival->is_new)
            check_probes(w, PROBE_ALWAYS, &step);
    }
}

static void count_orbits(Worker *w, Search *s, const Chunk *chunk) {
    uint32_t count_words = s->plan.group.count_words, *sum = reserve(w, count_words);
    memset(sum, 0, count_words * sizeof(uint32_t));
    for (size_t i = 0; i < chunk->arrivals.count; i += arrival_words(w, s))
        if (arrival_at(chunk, i)->is_new)
            add_orbit_size(w, &s->group, arrival_at(chunk, i)->identity, sum);
    pthread_mutex_lock(&s->events_lock);
    add_words(s->orbit_sum, sum, count_words);
    pthread_mutex_unlock(&s->events_lock);
    w->top = sum;
}

static void finish_chunk(Worker *w, size_t index, void *search) {
    Search *s = search;
    Chunk *chunk = &s->chunks[index];
    if (chunk->edges.count)
        store_edges(w, s, chunk);
    check_new_states(w, s, chunk);
    if (s->plan.group.count_words)
        count_orbits(w, s, chunk);
}

/* Grows a vector's capacity, and leaves its count. */
static void reserve_words(Worker *w, Vector *vector, size_t more) {
    extend(w, vector, more);
    vector->count -= more;
}

/* Takes all the memory that the batch may need, and returns the number of its arrivals. */
static size_t make_room_for_batch(Worker *w, Search *s) {
    uint32_t values = arrival_values(w, s), *bits = s->chunks[0].bits;
    size_t arrivals = 0, edges = s->edges.count / 2, sources = s->edge_ends.count;
    for (Chunk *chunk = s->chunks; chunk < s->chunks + s->chunk_count; chunk++) {
        chunk->first_claim = (uint32_t)arrivals;
        chunk->first_edge = edges;
        chunk->first_source = sources;
        arrivals += chunk->arrivals.count / arrival_words(w, s);
        edges += chunk->edges.count / (1 + s->plan.label_words);
        sources += chunk->degrees.count;
        for (uint32_t i = 0; i < values; i++)
            bits[i] |= chunk->bits[i];
        if (edges >= UINT32_MAX || chunk->arrivals.count >= UINT32_MAX)
            out_of_memory(w);
    }
    Growth growth;
    if (start_growth(w, &s->identities, arrivals, &growth)) {
        growth.parts = growth.old_size / ENTRIES_IN_A_PART + 1;
        share_out(s->team, move_entries, growth.parts, &growth, growth.parts > 1);
        end_growth(w, &growth);
    }
    reserve_rows(w, &s->identities.rows, arrivals, bits);
    if (s->is_reduced)
        reserve_rows(w, &s->states, arrivals, bits + s->identities.rows.width);
    reserve_words(w, &s->parents, arrivals);
    reserve_words(w, &s->claims, 2 * arrivals);
    reserve_words(w, &s->edges, 2 * edges - s->edges.count);
    reserve_words(w, &s->edge_ends, sources - s->edge_ends.count);
    s->edges.count = 2 * edges;
    s->edge_ends.count = sources;
    return arrivals;
}

void number_batch(Worker *w, Search *s) {
    bool is_large = make_room_for_batch(w, s) >= ARRIVALS_WORTH_WAKING;
    uint32_t known = s->identities.rows.count, count = known;
    share_out(s->team, claim_entries, s->chunk_count, s, is_large);
    for (Chunk *chunk = s->chunks; chunk < s->chunks + s->chunk_count; chunk++) {
        chunk->first_number = count;
        count += (uint32_t)(chunk->arrivals.count / arrival_words(w, s)) - chunk->repeats;
        chunk->repeats = 0;
    }
    share_out(s->team, store_states, s->chunk_count, s, is_large);
    s->parents.count = s->identities.rows.count = count;
    s->states.count = s->is_reduced ? count : 0;
    s->counts.distinct = count;
    if (count > known)
        s->counts.depth = s->level;
    share_out(s->team, finish_chunk, s->chunk_count, s,
              is_large || s->has_costly_states || count - known >= STATES_WORTH_CHECKING);
    for (Chunk *chunk = s->chunks; chunk < s->chunks + s->chunk_count; chunk++)
        if (chunk->has_a_new_label)
            add_new_labels(w, s, chunk);
}

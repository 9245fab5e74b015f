/* This file finds a state's canonical form under a group whose permutations are listed, as Ip and
 * Dill's Murphi and TLC do: it is the least of the state's images. That is the quickest way for a
 * small group, since each value's images are cached.
 *
 * The image is found one variable at a time, keeping only the permutations that tie for the least
 * so far. All the states of an orbit get the same form. */
#include "symmetry.h"

/* Each worker's cache of images grows between these sizes, in words. Clearing the largest takes
 * milliseconds, for which the other threads would wait at the start of a search. */
enum { FIRST_IMAGE_WORDS = 1 << 14, MOST_IMAGE_WORDS = 1 << 20, IMAGE_GROWTH = 8 };
enum { CACHED_VALUE, CACHED_TYPE, FIRST_IMAGE };

/* Replaces the cache by an empty and larger one, unless it has its full size. */
static void grow_images(Worker *w, uint32_t entry_words) {
    uint32_t size = w->images ? w->image_count * entry_words : 0;
    w->image_misses = 0;
    if (size >= MOST_IMAGE_WORDS)
        return;
    size = size ? size * IMAGE_GROWTH : FIRST_IMAGE_WORDS;
    uint32_t count = (size < MOST_IMAGE_WORDS ? size : MOST_IMAGE_WORDS) / entry_words + 1;
    Value *larger = allocate(w, (size_t)count * entry_words * sizeof(Value));
    release(w->kernel, w->images);
    w->images = larger, w->image_count = count;
}

/* Returns the cache of a value's images under each permutation, with NONE where not yet known. */
HOT Value *images_of(Worker *w, const Group *g, uint32_t type, Value v) {
    uint32_t size = FIRST_IMAGE + g->plan.permutation_count;
    if (!w->images || w->image_misses > w->image_count / 2)
        grow_images(w, size);
    Value *entry = w->images + ((uint64_t)hash_words(type, &v, 1) * w->image_count >> 32) * size;
    if (entry[CACHED_VALUE] != v || entry[CACHED_TYPE] != type) {
        w->image_misses++;
        memset(entry, 0, size * sizeof(Value));
        entry[CACHED_VALUE] = v;
        entry[CACHED_TYPE] = type;
    }
    return entry;
}

HOT Value image_in(Worker *w, const Group *g, Value *entry, uint32_t permutation) {
    Value *image = &entry[FIRST_IMAGE + permutation];
    if (!*image) {
        const uint32_t *images = g->plan.permutations + (size_t)permutation * g->plan.point_count;
        *image = renamed(w, &(Renaming){g, images, permutation}, entry[CACHED_TYPE],
                         entry[CACHED_VALUE]);
    }
    return *image;
}

/* These permutations may still give a state's least image. */
typedef struct {
    uint32_t *each, count;
} Candidates;

/* Keeps the candidates whose image of the set has the least hash, to avoid building the others. */
static void narrow_by_hash(Worker *w, const Group *g, uint32_t member_type, Value set,
                           Candidates *candidates) {
    uint32_t count = candidates->count, *sums = reserve(w, count), least = UINT32_MAX;
    memset(sums, 0, count * sizeof(uint32_t));
    for (uint32_t member = 0; member < length(w, set); member++) {
        Value *entry = images_of(w, g, member_type, words(w, set)[member]);
        for (uint32_t i = 0; i < count; i++)
            sums[i] += hash_words(0, (Value[]){image_in(w, g, entry, candidates->each[i]), 0}, 2);
    }
    for (uint32_t i = 0; i < count; i++) {
        if (!i || sums[i] < least)
            least = sums[i], candidates->count = 0;
        if (sums[i] == least)
            candidates->each[candidates->count++] = candidates->each[i];
    }
    w->top = sums;
}

/* Keeps the candidates that give the least image of the value, and returns that image. */
HOT Value narrow(Worker *w, const Group *g, bool in_tlc_order, uint32_t type, Value v,
                 Candidates *candidates) {
    if (!may_move(w, g, type, v))
        return v;
    if (!in_tlc_order && kind_of(w, v) == KIND_SET && candidates->count > 1)
        narrow_by_hash(w, g, g->plan.types[type].member, v, candidates);
    Value *entry = images_of(w, g, type, v), best = NONE;
    uint32_t tied = 0;
    for (uint32_t i = 0; i < candidates->count; i++) {
        Value image = image_in(w, g, entry, candidates->each[i]);
        if (!best || (in_tlc_order ? compare(w, image, best) < 0 : image < best))
            best = image, tied = 0;
        if (image == best)
            candidates->each[tied++] = candidates->each[i];
    }
    candidates->count = tied;
    return best;
}

/* Any fixed order on the images will do, unless a view makes TLC's own matter. So sets, which tend
 * to be large and to take many values, come last, when few candidates are left. */
uint32_t least_image(Worker *w, const Group *g, bool in_tlc_order, const Value *row, Value *least) {
    Candidates candidates = {reserve(w, g->plan.permutation_count), g->plan.permutation_count};
    for (uint32_t i = 0; i < candidates.count; i++)
        candidates.each[i] = i;
    for (int round = 0; round < 2; round++)
        for (uint32_t i = 0; i < g->width; i++)
            if (round == (!in_tlc_order && kind_of(w, row[i]) == KIND_SET))
                least[i] = narrow(w, g, in_tlc_order, g->plan.columns[i], row[i], &candidates);
    w->top = candidates.each;
    return candidates.count;
}

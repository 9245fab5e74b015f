/* Each worker caches the results of operators by their operands. The cache is direct-mapped, so a
 * newer result may replace any other. */
#pragma once

#include "kernel.h"

typedef enum {
    CACHED_BUILD = 1,
    CACHED_GENERATED,
    CACHED_INTERVAL,
    CACHED_CONTAINS,
    CACHED_POSITION,
    CACHED_SUBSETEQ,
    CACHED_UNION,
    CACHED_POINT,
    CACHED_SETTLE,
    CACHED_FOREIGN,
    CACHED_PERMUTE,
    CACHED_FAVOURITES,
} CacheTag;

HOT CacheEntry *cache_entry(Worker *w, CacheTag tag, Value left, Value right) {
    uint64_t hash = ((left | (uint64_t)right << 32) + tag * 0x51ed27u) * 0x9e3779b97f4a7c15u;
    return &w->cache[hash >> (64 - CACHE_BITS)];
}

HOT Value recall(Worker *w, CacheTag tag, Value left, Value right) {
    const CacheEntry *e = cache_entry(w, tag, left, right);
    return e->left == left && e->right == right && e->tag == tag ? e->result : NONE;
}

HOT Value cache(Worker *w, CacheTag tag, Value left, Value right, Value result) {
    *cache_entry(w, tag, left, right) = (CacheEntry){tag, left, right, result};
    return result;
}

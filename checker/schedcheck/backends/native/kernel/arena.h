/* This header declares the arena of interned objects, and reads their parts. */
#pragma once

#include "kernel.h"

bool open_arena(Kernel *k);
void start_arena(Worker *w);
void close_arena(Kernel *k);
void release_retired_tables(Kernel *k); /* No other thread may be running. */
Value intern(Worker *w, Kind kind, const uint32_t *words, size_t count);

/* Interns what was pushed since `start`, and pops it. */
static inline Value intern_pushed(Worker *w, Kind kind, Value *start) {
    Value v = intern(w, kind, start, (size_t)(w->top - start));
    w->top = start;
    return v;
}

static inline uint32_t header(const Worker *w, Value v) { return w->arena[v >> 1]; }
static inline const Value *words(const Worker *w, Value v) { return w->arena + (v >> 1) + 1; }
static inline uint32_t length(const Worker *w, Value v) { return header(w, v) >> LENGTH_SHIFT; }

HOT Kind kind_of(const Worker *w, Value v) {
    return is_small(v) ? KIND_INTEGER : (Kind)(header(w, v) & KIND_MASK);
}

static inline bool has_flag(const Worker *w, Value v, uint32_t flag) {
    return !is_small(v) && header(w, v) & flag;
}

static inline bool is_set(const Worker *w, Value v) {
    return kind_of(w, v) >= KIND_SET && kind_of(w, v) <= KIND_FILTERED_SET;
}

static inline bool is_function(const Worker *w, Value v) {
    return kind_of(w, v) == KIND_SEQUENCE || kind_of(w, v) == KIND_FUNCTION;
}

/* Counts the keys of a sequence or a function. */
static inline uint32_t key_count(const Worker *w, Value f) {
    return length(w, f) - (kind_of(w, f) == KIND_FUNCTION);
}

static inline const Value *range(const Worker *w, Value f) {
    return words(w, f) + (kind_of(w, f) == KIND_FUNCTION);
}

static inline Value key_at(const Worker *w, Value f, uint32_t i) {
    return kind_of(w, f) == KIND_FUNCTION ? words(w, words(w, f)[0])[i] : small((int32_t)i + 1);
}

HOT int64_t number_of(Worker *w, Value v) {
    if (is_small(v))
        return small_number(v);
    if (kind_of(w, v) != KIND_INTEGER)
        fail(w);
    return (int32_t)words(w, v)[0];
}

HOT Value integer(Worker *w, int64_t number) {
    if (number >= -(1 << 30) && number < 1 << 30)
        return small((int32_t)number);
    if (number < INT32_MIN || number > INT32_MAX)
        fail(w);
    return intern(w, KIND_INTEGER, &(uint32_t){(uint32_t)number}, 1);
}

HOT bool truth(Worker *w, Value v) {
    if (v != TRUE && v != FALSE)
        fail(w);
    return v == TRUE;
}

/* A value is a 32-bit handle: a small integer, or the place of an interned object.
 * Each value that `comparable` gives has one form, so two values are equal exactly if their handles
 * are. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HOT static inline __attribute__((always_inline))

typedef uint32_t Value;

/* Every arena starts with these objects. KEPT stands for a variable that an action only copies. */
enum { NONE = 0, FALSE = 2, TRUE = 4, KEPT = 6, EMPTY_SET = 8, EMPTY_SEQUENCE = 10 };

/* Beside each kind of object is what follows its header. */
#define KINDS(X)                                                                                   \
    X(MODEL_VALUE)   /* its rank */                                                                \
    X(INTEGER)       /* one that is too large for a handle */                                      \
    X(STRING)        /* UTF-16 units */                                                            \
    X(BOOLEAN)       /* nothing */                                                                 \
    X(SEQUENCE)      /* items */                                                                   \
    X(FUNCTION)      /* the domain, which is not 1..n, then a value for each key */                \
    X(SET)           /* members, in TLC's order */                                                 \
    X(INTERVAL)      /* least, greatest */                                                         \
    X(POWERSET)      /* base */                                                                    \
    X(FUNCTION_SET)  /* the domain, then a set for each key */                                     \
    X(SEQUENCE_SET)  /* base */                                                                    \
    X(UNION)         /* parts */                                                                   \
    X(INTERSECTION)  /* a lazy set, another set */                                                 \
    X(DIFFERENCE)    /* the same */                                                                \
    X(NAMED_SET)     /* a NamedSet */                                                              \
    X(FILTERED_SET)  /* a closure: an infinite set, a node, what the node reads */                 \
    X(LAZY_FUNCTION) /* a closure: the domain, a node, what the node reads */                      \
    X(UPDATED)       /* a lazy function's domain, the function, a key, its new value */            \
    X(NOTHING)

#define AS_KIND(name) KIND_##name,
typedef enum { KINDS(AS_KIND) } Kind;
typedef enum { SET_NAT, SET_INT, SET_STRING, SET_ANY } NamedSet;

/* A header is the kind, these flags, and the number of words that follow. */
enum { KIND_MASK = 31, HAS_MODEL_VALUE = 32, HAS_LAZY_PART = 64, LENGTH_SHIFT = 7 };
/* MAX_SET_SIZE must equal `set_members` in limits/language.py. */
enum { MAX_LENGTH = (1 << (32 - LENGTH_SHIFT)) - 1, MAX_SET_SIZE = 1000000 };

static inline bool is_small(Value v) { return v & 1; }
static inline Value small(int32_t number) { return (uint32_t)number << 1 | 1; }
static inline int32_t small_number(Value v) { return (int32_t)v >> 1; }
static inline Value boolean(bool condition) { return condition ? TRUE : FALSE; }

HOT uint32_t hash_words(uint32_t seed, const uint32_t *words, uint32_t count) {
    uint64_t hash = seed * 0x9e3779b97f4a7c15u;
    uint32_t i = 0;
    for (; i + 1 < count; i += 2) {
        hash = (hash ^ (words[i] | (uint64_t)words[i + 1] << 32)) * 0xff51afd7ed558ccdu;
        hash ^= hash >> 32;
    }
    if (i < count)
        hash ^= words[i];
    return (uint32_t)(hash * 0xc4ceb9fe1a85ec53u >> 32);
}

/* Most vectors are a few words long, too short for a call of memcmp to pay. */
HOT bool same_words(const uint32_t *a, const uint32_t *b, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (a[i] != b[i])
            return false;
    return true;
}

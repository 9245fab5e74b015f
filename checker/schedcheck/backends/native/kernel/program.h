/* Python compiles a spec to this program: a graph of nodes, each with two numbers, `a` and `b`, and
 * any number of children. Beside each opcode are its children, and then what its numbers mean.
 * Python checks its list of the opcodes against this one when it loads the kernel. */
#pragma once

#include "values.h"

#define EXPRESSIONS(X)                                                                             \
    X(CONSTANT, constant)           /* a: the value */                                             \
    X(NAME, name)                   /* a: the slot */                                              \
    X(VARIABLE, variable)           /* a: its index */                                             \
    X(PRIMED, primed)               /* a: its index */                                             \
    X(LEVEL, level)                 /* TLCGet("level") */                                          \
    X(SWITCH, switch)               /* a: the switch that it asks about */                         \
    X(FORWARD, name)                /* a: a slot, passed on without being computed */              \
    X(DEFER, defer)                 /* an argument that is computed when first read */             \
    X(ONCE, once)                   /* a constant; b is set if it was costly */                    \
    X(MEMO, memo)                   /* body, keys...; a: the body's cost */                        \
    X(PROCEDURE, fail)              /* body; a: the size of its frame */                           \
    X(CALL, call)                   /* procedure, arguments... */                                  \
    X(LET, let)                     /* argument, body; a: the slot */                              \
    X(UNPACK, unpack)               /* body; the b items of slot a go to the slots after it */     \
    X(ATTEMPT, attempt)             /* a test that is false where it has no value */               \
    X(FAIL, fail)                   /* has no value */                                             \
    X(FOREIGN, foreign)             /* argument; a: which of Python's operators */                 \
    X(TO_STRING, to_string)         /* value; a: as FOREIGN's */                                   \
    X(EFFECT, effect)               /* as FOREIGN, but the result is never cached */               \
    X(TLC_GET, tlc_get)             /* register; a: as EFFECT's */                                 \
    X(TLC_SET, tlc_set)             /* register, value; a: the same */                             \
    X(ENABLED, enabled)             /* action; a: 2 * abstract variables + primed; b as below */   \
    X(SUCCESSORS, successors)       /* action */                                                   \
    X(FORALL, forall)               /* set, body; a: the slot; b: order must not matter */         \
    X(EXISTS, exists)               /* the same */                                                 \
    X(CHOOSE, choose)               /* the same */                                                 \
    X(MAP, map)                     /* set, body; a: the slot; b: the body is a MAP too */         \
    X(FILTER, filter)               /* set, procedure, b arguments..., variables...; a: itself */  \
    X(FUNCTION, function)           /* the same */                                                 \
    X(LAZY_FUNCTION, lazy_function) /* the same */                                                 \
    X(SETTLE, settle)               /* a function that may be lazy */                              \
    X(EXCEPT, except)               /* base, value, path...; a: @'s slot; b: the warning */        \
    X(RECORD, record)               /* values...; a: the domain */                                 \
    X(RECORD_SET, record_set)       /* sets...; a: the domain */                                   \
    X(FIELD, field)                 /* function, constant key */                                   \
    X(MAPS_TO, maps_to)             /* function, key; a: an atom. f[key] = a. */                   \
    X(SELECT_SEQ, select_seq)       /* sequence, test; a: the slot */                              \
    X(SORT_SEQ, sort_seq)           /* sequence, test; a: the first of two slots */                \
    X(IN_INTERVAL, in_interval)     /* element, least, greatest */                                 \
    X(AND, and)                     /* from here on, children are the operands */                  \
    X(OR, or)                                                                                      \
    X(NOT, not)                                                                                    \
    X(IFF, iff)                                                                                    \
    X(IF, if)                                                                                      \
    X(EQ, eq)                                                                                      \
    X(IN, in)                                                                                      \
    X(SUBSETEQ, subseteq)                                                                          \
    X(LT, lt)                                                                                      \
    X(LE, le)                                                                                      \
    X(ADD, add) /* b, here and in MULTIPLY: it is a fold's, whose order must not matter */         \
    X(SUBTRACT, subtract)                                                                          \
    X(MULTIPLY, multiply)                                                                          \
    X(DIVIDE, divide)                                                                              \
    X(MODULO, modulo)                                                                              \
    X(POWER, power)                                                                                \
    X(SET, set)                                                                                    \
    X(INTERVAL, interval)                                                                          \
    X(UNION, union)                                                                                \
    X(INTERSECTION, intersection)                                                                  \
    X(DIFFERENCE, difference)                                                                      \
    X(POWERSET, powerset)                                                                          \
    X(BIG_UNION, big_union)                                                                        \
    X(FUNCTION_SET, function_set)                                                                  \
    X(CARDINALITY, cardinality)                                                                    \
    X(IS_FINITE_SET, is_finite_set)                                                                \
    X(TUPLE, tuple)                                                                                \
    X(APPLY, apply)                                                                                \
    X(DOMAIN, domain)                                                                              \
    X(MAPLET, maplet)                                                                              \
    X(MERGE, merge)                                                                                \
    X(SEQ, seq)                                                                                    \
    X(LEN, len)                                                                                    \
    X(APPEND, append)                                                                              \
    X(HEAD, head)                                                                                  \
    X(TAIL, tail)                                                                                  \
    X(CONCATENATE, concatenate)                                                                    \
    X(SUB_SEQ, sub_seq)

enum { THEN }; /* This child is the continuation of an action's node. */

#define ACTIONS(X)                                                                                 \
    X(RETURN, return)         /* on to what follows the procedure */                               \
    X(GUARD, guard)           /* then, test */                                                     \
    X(ASSIGN, assign)         /* then, value; a: the variable */                                   \
    X(PICK, pick)             /* then, set; a: the variable */                                     \
    X(KEEP, keep)             /* then, variables... */                                             \
    X(EITHER, either)         /* branches... */                                                    \
    X(BRANCH, branch)         /* test, if true, if false */                                        \
    X(SOME, some)             /* set, body; a: the slot */                                         \
    X(EVERY, every)           /* then, set, procedure, arguments...; b: as FORALL's */             \
    X(INVOKE, invoke)         /* then, procedure, arguments... */                                  \
    X(NOTE, note)             /* then; b is set once this has led to a step */                     \
    X(REMEMBER, remember)     /* then, body, keys...; a: the body's cost */                        \
    X(LABEL, label)           /* body, arguments...; a: which action */                            \
    X(ANY_BRANCH, any_branch) /* as EITHER, PICK and SOME, by the chooser; b: the site */          \
    X(ANY_PICK, any_pick)                                                                          \
    X(ANY_MEMBER, any_member)

#define AS_OPCODE(name, function) OP_##name,
typedef enum { EXPRESSIONS(AS_OPCODE) ACTIONS(AS_OPCODE) OPCODE_COUNT } Opcode;

typedef struct Worker Worker;
typedef struct Node Node;
typedef struct Memo Memo;

/* A slot holds a bound name. While it has no value, `thunk` computes one in `frame`. */
typedef struct Slot {
    Value value;
    Node *thunk;
    struct Slot *frame;
} Slot;

/* This is a continuation: what runs after an action's procedure, once for each outcome. Like an
 * action, it returns true to stop the enumeration of outcomes. */
typedef struct Rest {
    bool (*resume)(Worker *, struct Rest *);
    Node *node;
    Slot *frame;
    struct Rest *outer;
} Rest;

typedef Value Expression(Worker *, Node *, Slot *);
typedef bool Action(Worker *, Node *, Slot *, Rest *);

/* Each worker has its own copy of a node, so the node may cache things in its fields. */
struct Node {
    union {
        Expression *evaluate;
        Action *act;
    };
    uint32_t opcode, count, a, b;
    Memo *memo;
    Node *child[];
};

#define DECLARE_EXPRESSION(name, function) Value evaluate_##function(Worker *, Node *, Slot *);
#define DECLARE_ACTION(name, function) bool act_##function(Worker *, Node *, Slot *, Rest *);
EXPRESSIONS(DECLARE_EXPRESSION)
ACTIONS(DECLARE_ACTION)

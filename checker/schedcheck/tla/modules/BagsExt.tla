------------------------------- MODULE BagsExt ------------------------------
LOCAL INSTANCE Integers
LOCAL INSTANCE Folds
LOCAL AsJava == INSTANCE SchedcheckOverrides

BagRemoveAll(bag, item) == [other \in DOMAIN bag \ {item} |-> bag[other]]
BagAdd(bag, item) ==
    [other \in DOMAIN bag \cup {item} |-> IF other \notin DOMAIN bag THEN 1 ELSE bag[other] + (IF other = item THEN 1 ELSE 0)]
BagRemove(bag, item) ==
    IF item \notin DOMAIN bag THEN bag ELSE IF bag[item] = 1 THEN BagRemoveAll(bag, item) ELSE [bag EXCEPT ![item] = @ - 1]

\* The copies of each item are folded from `base` on their own, and then the items. `pick` is not used.
MapThenFoldBag(op(_, _), base, map(_), pick(_), bag) ==
    LET Copies(item) == AsJava!BagsExt_FoldBag(op, base, [only \in {map(item)} |-> bag[item]])
    IN  MapThenFoldSet(op, base, Copies, LAMBDA rest : CHOOSE item \in rest : TRUE, DOMAIN bag)

\* `op` takes the total first.
FoldBag(op(_, _), base, bag) == AsJava!BagsExt_FoldBag(op, base, bag)
SumBag(bag) == FoldBag(LAMBDA total, item : total + item, 0, bag)
ProductBag(bag) == FoldBag(LAMBDA total, item : total * item, 1, bag)
=============================================================================

---- MODULE WellFoundedInduction ----
EXTENDS NaturalsInduction

IsTransitivelyClosedOn(R, S) == \A a, b, c \in S : <<a, b>> \in R /\ <<b, c>> \in R => <<a, c>> \in R
IsWellFoundedOn(R, S) == \A chain \in [Nat -> S] : \E n \in Nat : <<chain[n + 1], chain[n]>> \notin R
SetLessThan(x, R, S) == {lesser \in S : <<lesser, x>> \in R}
WFDefOn(R, S, Step(_, _)) ==
  \A f, g : \A x \in S : Step(f, x) = Step(g, x) \/ \E y \in SetLessThan(x, R, S) : f[y] # g[y]
WFInductiveDefines(f, S, Step(_, _)) == f = [x \in S |-> Step(f, x)]
OpDefinesFcn(f, S, Step(_, _)) == f = CHOOSE g : WFInductiveDefines(g, S, Step)
WFInductiveUnique(S, Step(_, _)) == \A f, g : f = g \/ ~WFInductiveDefines(f, S, Step) \/ ~WFInductiveDefines(g, S, Step)
TransitiveClosureOn(R, S) ==
  LET closed == {C \in SUBSET (S \X S) : R \cap (S \X S) \subseteq C /\ IsTransitivelyClosedOn(C, S)}
  IN {pair \in S \X S : \A C \in closed : pair \in C}
OpToRel(Precedes(_, _), S) == {<<a, b>> \in S \X S : Precedes(a, b)}
PreImage(Image(_), S, R) == {<<a, b>> \in S \X S : <<Image(a), Image(b)>> \in R}
LexPairOrdering(R1, R2, S1, S2) ==
  {<<a, b>> \in (S1 \X S2) \X (S1 \X S2) : <<a[1], b[1]>> \in R1 \/ (a[1] = b[1] /\ <<a[2], b[2]>> \in R2)}
LexProductOrdering(R, S, n) ==
  {<<a, b>> \in [1..n -> S] \X [1..n -> S] : \E i \in 1..n : <<a[i], b[i]>> \in R /\ \A j \in 1..i - 1 : a[j] = b[j]}

\* The theorems, by name alone: only proofs cite them, and no proof is checked here.
EmptyIsWellFounded == TRUE  IsWellFoundedOnSubrelation == TRUE  IsWellFoundedOnSubset == TRUE  MinWF == TRUE
NatLessThanWellFounded == TRUE  PreImageWellFounded == TRUE  RTCTC == TRUE  SetLessTransitive == TRUE  TCRTC == TRUE
TCTCTC == TRUE  TransitiveClosureChopLast == TRUE  TransitiveClosureMinimal == TRUE  TransitiveClosureThm == TRUE
TransitiveClosureWF == TRUE  WFDefOnUnique == TRUE  WFInduction == TRUE  WFInductiveDef == TRUE
WFInductiveDefLemma == TRUE  WFInductiveDefType == TRUE  WFLexPairOrdering == TRUE  WFLexProductOrdering == TRUE
WFMin == TRUE  WFSetLessThanIrreflexive == TRUE  WellFoundedIsAsymmetric == TRUE  WellFoundedIsIrreflexive == TRUE
====

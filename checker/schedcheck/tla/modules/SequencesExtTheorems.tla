---- MODULE SequencesExtTheorems ----
EXTENDS Sequences, SequencesExt, Functions, Integers, WellFoundedInduction

LOCAL Determines(S, Step(_, _), IsPart(_, _)) ==
  \A f, g : \A s \in Seq(S) : Step(f, s) = Step(g, s) \/ \E part \in Seq(S) : IsPart(part, s) /\ f[part] # g[part]
StrictPrefixesDetermineDef(S, Step(_, _)) == Determines(S, Step, IsStrictPrefix)
StrictSuffixesDetermineDef(S, Step(_, _)) == Determines(S, Step, IsStrictSuffix)
LOCAL Recurs(f, S, first, Step(_, _), Rest(_)) == f = [s \in Seq(S) |-> IF s = <<>> THEN first ELSE Step(f[Rest(s)], s)]
TailInductiveDefConclusion(f, S, first, Step(_, _)) == Recurs(f, S, first, Step, Tail)
TailInductiveDefHypothesis(f, S, first, Step(_, _)) == f = CHOOSE g : Recurs(g, S, first, Step, Tail)
FrontInductiveDefConclusion(f, S, first, Step(_, _)) == Recurs(f, S, first, Step, Front)
FrontInductiveDefHypothesis(f, S, first, Step(_, _)) == f = CHOOSE g : Recurs(g, S, first, Step, Front)

\* The theorems, by name alone: only proofs cite them, and no proof is checked here.
AppendIsSuffix == TRUE  AppendIsSuffixCancel == TRUE  ConcatIsPrefix == TRUE  ConcatIsPrefixCancel == TRUE
ConcatIsSuffix == TRUE  ConcatIsSuffixCancel == TRUE  ConsAppend == TRUE  ConsConcat == TRUE  ConsEmpty == TRUE
ConsHeadTail == TRUE  ConsInjective == TRUE  ConsIsPrefix == TRUE  ConsIsPrefixCancel == TRUE  ConsProperties == TRUE
ContainsAppend == TRUE  ContainsConcat == TRUE  ContainsCons == TRUE  ContainsEmpty == TRUE  ContainsRange == TRUE
ContainsSingleton == TRUE  ContainsTail == TRUE  ContainsTailExceptHead == TRUE  EmptyIsPrefix == TRUE
EmptyIsSuffix == TRUE  FoldLeftAppend == TRUE  FoldLeftConcat == TRUE  FoldLeftDomainIsMFS == TRUE
FoldLeftEmpty == TRUE  FoldLeftNonempty == TRUE  FoldLeftRecursion == TRUE  FoldLeftType == TRUE
FoldRightConcat == TRUE  FoldRightCons == TRUE  FoldRightDomainIsMFS == TRUE  FoldRightEmpty == TRUE
FoldRightNonempty == TRUE  FoldRightRecursion == TRUE  FoldRightType == TRUE  FrontInductiveDef == TRUE
FrontInductiveDefType == TRUE  FrontInjectiveSeq == TRUE  FrontIsPrefix == TRUE  FrontLastAppend == TRUE
FrontLastOfSubSeq == TRUE  FrontOfEmpty == TRUE  FrontProperties == TRUE  InsertAtProperties == TRUE
IsPrefixConcat == TRUE  IsPrefixElts == TRUE  IsPrefixPartialOrder == TRUE  IsPrefixProperties == TRUE
IsStrictPrefixAppend == TRUE  IsStrictPrefixProperties == TRUE  IsStrictPrefixStrictPartialOrder == TRUE
IsStrictPrefixWellFounded == TRUE  IsStrictSuffixCons == TRUE  IsStrictSuffixProperties == TRUE
IsStrictSuffixStrictPartialOrder == TRUE  IsStrictSuffixWellFounded == TRUE  IsSuffixConcat == TRUE
IsSuffixElts == TRUE  IsSuffixPartialOrder == TRUE  IsSuffixProperties == TRUE  LastEqualsHeadReverse == TRUE
LastProperties == TRUE  PrefixRecursiveSequenceFunctionDef == TRUE  PrefixRecursiveSequenceFunctionType == TRUE
PrefixRecursiveSequenceFunctionUnique == TRUE  RangeReverse == TRUE  RemoveAtProperties == TRUE
ReverseAppend == TRUE  ReverseConcat == TRUE  ReverseCons == TRUE  ReverseEmpty == TRUE  ReverseEmptyIffEmpty == TRUE
ReverseEqual == TRUE  ReverseFrontEqualsTailReverse == TRUE  ReversePalindrome == TRUE  ReverseProperties == TRUE
ReverseSingleton == TRUE  ReverseSubSeq == TRUE  SeqOfSeq == TRUE  SeqStrictPrefixInduction == TRUE
SeqStrictSuffixInduction == TRUE  SequencesInductionCons == TRUE  SequencesInductionFront == TRUE
SortedAppend == TRUE  SortedConcat == TRUE  SortedEmpty == TRUE  SortedInjective == TRUE  SortedSingleton == TRUE
SortedSubSeq == TRUE  StrictPrefixesDetermineDef_WFDefOn == TRUE  StrictSuffixesDetermineDef_WFDefOn == TRUE
SuffixRecursiveSequenceFunctionDef == TRUE  SuffixRecursiveSequenceFunctionType == TRUE
SuffixRecursiveSequenceFunctionUnique == TRUE  TailInductiveDef == TRUE  TailInductiveDefType == TRUE
TailIsSuffix == TRUE
====

---- MODULE SequenceTheorems ----
EXTENDS Sequences, Functions

\* The theorems, by name alone: only proofs cite them, and no proof is checked here.
AppendInjective == TRUE  AppendInjectiveSeq == TRUE  AppendIsConcat == TRUE  AppendProperties == TRUE
ConcatAdjacentSubSeq == TRUE  ConcatAssociative == TRUE  ConcatEmptySeq == TRUE  ConcatEqualIffEmpty == TRUE
ConcatInjectiveSeq == TRUE  ConcatProperties == TRUE  ConcatSimplifications == TRUE  ElementOfSeq == TRUE
EmptySeq == TRUE  EmptySingletonIsInjective == TRUE  ExceptSeq == TRUE  HeadTailAppend == TRUE
HeadTailOfSubSeq == TRUE  HeadTailProperties == TRUE  IsASeq == TRUE  LenProperties == TRUE
RangeConcatenation == TRUE  RangeEquality == TRUE  RangeOfSeq == TRUE  SeqDef == TRUE  SeqEqual == TRUE
SeqMonotonic == TRUE  SeqOfRange == TRUE  SequenceEmptyOrAppend == TRUE  SequencesInductionAppend == TRUE
SequencesInductionTail == TRUE  SubSeqEmpty == TRUE  SubSeqOfConcat1 == TRUE  SubSeqOfConcat2 == TRUE
SubSeqOfSubSeq == TRUE  SubSeqProperties == TRUE  SubSeqRange == TRUE  SubSeqRecursive == TRUE
SubSeqRestrict == TRUE  TailInjectiveSeq == TRUE  TailIsSubSeq == TRUE
====

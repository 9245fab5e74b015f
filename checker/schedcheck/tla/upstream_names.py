"""This lists the names in the standard and community modules of April 2026, by first use.

They decide the order of strings in TLC (see `tla.names`). The embedded jar's standard modules and
the modules that ship have other private names, which must not count.
"""

from typing import Final, NamedTuple


class ModuleNames(NamedTuple):
    """Each field is a list of words between spaces: the module's imports, and its names."""

    extends: str
    instances: str
    names: str


# SANY knows these before it reads a module.
BUILT_IN: Final = "STRING FALSE TRUE BOOLEAN = . [ ^ / * - + < > ... .. | & $ % ~ # @"

MODULES: Final = {
    "Naturals": ModuleNames(
        "",
        "",
        "Naturals Nat a b n",
    ),
    "Integers": ModuleNames(
        "Naturals",
        "",
        "Integers Naturals Int a 0",
    ),
    "Reals": ModuleNames(
        "Integers",
        "",
        "Reals Integers Real a b m Infinity i r",
    ),
    "RealTime": ModuleNames(
        "Reals",
        "",
        "RealTime Reals now RTBound A v D E TNext t 0 Timer MaxTime MinTime RTnow NowNext r Real",
    ),
    "Sequences": ModuleNames(
        "",
        "Naturals",
        "Sequences Naturals Seq S 1 n Nat Len s t i Append e Head Tail SubSeq m SelectSeq Test F 0",
    ),
    "FiniteSets": ModuleNames(
        "",
        "Naturals Sequences",
        "FiniteSets Naturals Sequences IsFiniteSet S seq Seq s n 1 Len Cardinality CS T 0 x",
    ),
    "Bags": ModuleNames(
        "TLC",
        "Naturals",
        "Bags TLC Naturals IsABag B n Nat 0 BagToSet SetToBag S e 1 BagIn EmptyBag B1 B2 d Sum f "
        "DSum elt BagUnion SubBag RemoveFromDom x y Combine BagSet i Biggest Range r s RSB BB "
        "BagOfAll F BagCardinality CopiesIn",
    ),
    "TLC": ModuleNames(
        "",
        "Naturals Sequences FiniteSets",
        "TLC Naturals Sequences FiniteSets Print out val PrintT Assert v JavaTime n Nat TLCGet i "
        "TLCSet d e x f g Permutations S w SortSeq s Op Perm p 1 Len j RandomElement Any "
        "ToString a b TLCEval",
    ),
    "Randomization": ModuleNames(
        "",
        "Naturals FiniteSets",
        "Randomization Naturals FiniteSets RandomSubset k S T Cardinality RandomSetOfSubsets n "
        "TestRandomSetOfSubsets i 1 5",
    ),
    "TLCExt": ModuleNames(
        "",
        "TLC Integers",
        "TLCExt TLC Integers AssertEq a b PrintT AssertError err exp FailsEval e TLCError s "
        "Assert TLCGetOrDefault key defaultVal n TLCGetAndSet Op val oldVal v TLCSet Trace "
        "CounterExample ToTrace CE TLCModelValue str ToString TLCDefer expression TLCNoOp "
        "PickSuccessor bool TLCCache closure TLCFP var i Int TLCEvalDefinition definitionName",
    ),
    "Json": ModuleNames(
        "",
        "Sequences FiniteSets TLC",
        "Json Sequences FiniteSets TLC IsSequence F D ToJsonKeyValue d ToString "
        "ToJsonObjectString ToJsonArrayString ToJsonString IsFiniteSet ToJson value ToJsonArray "
        "ToJsonObject JsonSerialize absoluteFilename JsonDeserialize val ndJsonSerialize "
        "ndJsonDeserialize",
    ),
    "BagsExt": ModuleNames(
        "",
        "Bags Integers Folds",
        "BagsExt Bags Integers Folds BagAdd B x e 1 BagRemove BagRemoveAll MapThenFoldBag op "
        "base f choose handle pow n Nat 0 MapThenFoldSet S FoldBag SumBag y ProductBag",
    ),
    "Bitwise": ModuleNames(
        "",
        "Integers",
        "Bitwise Integers And x y n m exp 2 0 1 Or xdm ydm Xor NotR Not a shiftR pos odd z",
    ),
    "CSV": ModuleNames(
        "",
        "TLC Integers",
        "CSV TLC Integers CSVWrite template val file CSVWriteRecord record delim headers CSVRead "
        "columns delimiter CSVRecords n Nat",
    ),
    "Combinatorics": ModuleNames(
        "Naturals",
        "",
        "Combinatorics Naturals factorial n Nat 0 1 choose k",
    ),
    "DyadicRationals": ModuleNames(
        "",
        "FiniteSets Integers Sequences FiniteSetsExt TLC",
        "DyadicRationals FiniteSets Integers Sequences FiniteSetsExt TLC Divides p q d 1 "
        "Divisors GCD n m Max Rational num den Reduce gcd IsDyadicRational r i 0 2 Zero One Add "
        "lcn qq pp Half PrettyPrint ToString",
    ),
    "FiniteSetsExt": ModuleNames(
        "Integers FiniteSets Folds Functions",
        "",
        "FiniteSetsExt Integers FiniteSets Folds Functions FoldSet op base set MapThenFoldSet x "
        "s SumSet 0 ProductSet y 1 ReduceSet acc MapThenSumSet FlattenSet S SymDiff A B Quantify "
        "P Cardinality kSubset k Max Min Choices Sets ChoiceFunction Ts f T Range ChooseUnique",
    ),
    "Folds": ModuleNames(
        "",
        "",
        "Folds MapThenFoldSet op base f choose S iter s x",
    ),
    "Functions": ModuleNames(
        "Integers Folds",
        "",
        "Functions Integers Folds Restrict f S x RestrictDomain Test RestrictValues "
        "IsRestriction narrow wide Range Pointwise g T e Inverse t s AntiFunction IsInjective a "
        "b Injection M Surjection Bijection ExistsInjection ExistsSurjection ExistsBijection "
        "FoldFunctionOnSet op base fun indices MapThenFoldSet i FoldFunction SumFunctionOnSet 0 "
        "SumFunction",
    ),
    "Graphs": ModuleNames(
        "Naturals Sequences FiniteSets SequencesExt Relation",
        "",
        "Graphs Naturals Sequences FiniteSets SequencesExt Relation IsDirectedGraph G node edge "
        "DirectedSubgraph H Transpose e 2 1 IsUndirectedGraph UndirectedSubgraph Path p Seq i "
        "Len SimplePath j AreConnectedIn m n IsStronglyConnected ConnectionsIn C N u Cu "
        "IsTreeWithRoot r f GraphUnion IsBipartiteWithPartitions U V HasCycle IsDag Successors "
        "AllSuccessors S Predecessors AllPredecessors Ancestors EdgeRelation TransitiveClosure "
        "Descendants InDegree Cardinality OutDegree Roots Leaves EmptyGraph",
    ),
    "IOUtils": ModuleNames(
        "",
        "TLC Integers Sequences SequencesExt",
        "IOUtils TLC Integers Sequences SequencesExt IOSerialize val absoluteFilename compress "
        "IODeserialize compressed Serialize value dest options r exitValue Int stdout stderr "
        "Deserialize src IOExec command IOEnvExec env IOExecTemplate commandTemplate parameters "
        "IOEnvExecTemplate IOEnv atoi str i ToString zeroPadN n width s padLen Len zeros 1 "
        "FoldLeft acc z",
    ),
    "Quorum": ModuleNames(
        "",
        "",
        "Quorum QuorumSystem S QS Q1 Q2",
    ),
    "Relation": ModuleNames(
        "Naturals FiniteSets",
        "",
        "Relation Naturals FiniteSets IsReflexive R S x IsReflexiveUnder op p 1 2 IsIrreflexive "
        "IsIrreflexiveUnder IsSymmetric y IsSymmetricUnder IsAntiSymmetric IsAntiSymmetricUnder "
        "IsAsymmetric IsAsymmetricUnder IsTransitive z IsTransitiveUnder "
        "IsStrictlyPartiallyOrdered IsStrictlyPartiallyOrderedUnder IsPartiallyOrdered "
        "IsPartiallyOrderedUnder IsStrictlyTotallyOrdered IsStrictlyTotallyOrderedUnder "
        "IsTotallyOrdered IsTotallyOrderedUnder TransitiveClosure N Cardinality trcl n Nat 0 "
        "ReflexiveTransitiveClosure IsConnected rtrcl",
    ),
    "SequencesExt": ModuleNames(
        "Sequences Naturals FiniteSets FiniteSetsExt Folds Functions Bags TLC",
        "",
        "SequencesExt Sequences Naturals FiniteSets FiniteSetsExt Folds Functions Bags TLC ToSet "
        "s i ToBag x Range Cardinality SetToSeq S f 1 IsInjective SetToSeqs D j SetToSortSeq op "
        "SortSeq SetToAllKPermutations TupleOf set n SeqOf m 0 BoundedSeq Contains e Len "
        "IsSorted Reverse Remove SelectSeq t ReplaceAll old new SelectInSeq seq Test I Min "
        "SelectInSubSeq from to SubSeq SelectLastInSeq Max SelectLastInSubSeq InsertAt ReplaceAt "
        "RemoveAt RemoveFirst v RemoveFirstMatch Cons elt Snoc Append Front Last IsPrefix "
        "IsStrictPrefix IsSuffix IsStrictSuffix Prefixes l CommonPrefixes P prefix "
        "LongestCommonPrefix longest other Suffixes SeqMod a b FoldSeq base FoldFunction "
        "FoldLeft MapThenFoldSet y FoldRight FoldLeftDomain FoldRightDomain FlattenSeq seqs "
        "flatten Zip Interleave u SubSeqs AllSubSeqs IndexFirstSubSeq last ReplaceSubSeqAt r "
        "suffix ReplaceFirstSubSeq ReplaceAllSubSeqs z match comp p q R T g",
    ),
    "Statistics": ModuleNames(
        "Naturals",
        "",
        "Statistics Naturals ChiSquare expected actual alpha",
    ),
    "UndirectedGraphs": ModuleNames(
        "",
        "Naturals Sequences SequencesExt FiniteSets Folds Functions",
        "UndirectedGraphs Naturals Sequences SequencesExt FiniteSets Folds Functions "
        "IsUndirectedGraph G node edge e a b IsLoopFreeUndirectedGraph UndirectedSubgraph H Path "
        "p Seq i 1 Len SimplePath j AreConnectedIn m n ConnectedComponents IsCC S T "
        "IsStronglyConnected s t",
    ),
    "VectorClocks": ModuleNames(
        "Naturals Sequences Functions",
        "",
        "VectorClocks Naturals Sequences Functions concurrent v1 v2 i j happenedBefore "
        "IsCausalOrder log clock 1 Len Fill c D d 0 vci vcj CausalOrder node domain newlog f "
        "Range",
    ),
}

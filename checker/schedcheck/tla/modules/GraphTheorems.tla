---- MODULE GraphTheorems ----
EXTENDS Graphs, Sequences

\* The theorems, by name alone: only proofs cite them, and no proof is checked here.
AddLeafToTransposedTree == TRUE  AddLeafToTree == TRUE  AreConnectedInTranspose == TRUE  AttachTransposedTree == TRUE
AttachTree == TRUE  ConnectedReflexive == TRUE  ConnectedTransitive == TRUE  ExistsPathIffExistsSimplePath == TRUE
IsStronglyConnectedTranspose == TRUE  PathConcatenation == TRUE  PathTranspose == TRUE
RemoveLeafFromTransposedTree == TRUE  RemoveLeafFromTree == TRUE  RemoveSubtree == TRUE
RemoveTransposedSubtree == TRUE  SimplePathTranspose == TRUE  SingletonIsTransposedTreeWithRoot == TRUE
SingletonIsTreeWithRoot == TRUE  SubPath == TRUE  TransposeAreConnectedIn == TRUE  TransposeIsDirectedGraph == TRUE
TransposeIsStronglyConnected == TRUE  TransposePath == TRUE  TransposeSimplePath == TRUE  TransposeTranspose == TRUE
TreeAcyclic == TRUE  TreeConnectedAntisymmetric == TRUE  TreeIrreflexive == TRUE  TreeSimplePath == TRUE
====

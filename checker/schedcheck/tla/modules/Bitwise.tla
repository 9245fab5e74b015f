------------------------------- MODULE Bitwise ------------------------------
LOCAL AsJava == INSTANCE SchedcheckOverrides

left & right == AsJava!Bitwise_And(left, right, 0, 0)
left | right == AsJava!Bitwise_Or(left, right, 0, 0)
left ^^ right == AsJava!Bitwise_Xor(left, right, 0, 0)
Not(number) == AsJava!Bitwise_Not(number)   \* of the bits up to its highest
shiftR(number, places) == AsJava!Bitwise_shiftR(number, places)
=============================================================================

------------------------------ MODULE Functions -----------------------------
EXTENDS Integers, Folds

Range(function) == {function[key] : key \in DOMAIN function}
Restrict(function, keys) == [key \in keys |-> function[key]]
RestrictDomain(function, Test(_)) == Restrict(function, {key \in DOMAIN function : Test(key)})
RestrictValues(function, Test(_)) == RestrictDomain(function, LAMBDA key : Test(function[key]))
IsRestriction(part, whole) == \A key \in DOMAIN part : key \in DOMAIN whole /\ part[key] = whole[key]
Pointwise(left, right, op(_, _)) == [key \in DOMAIN left |-> op(left[key], right[key])]

\* A value that the function never has gets the least key.
Inverse(function, keys, values) ==
    [value \in values |-> CHOOSE key \in keys : value \notin Range(function) \/ function[key] = value]
AntiFunction(function) == [value \in Range(function) |-> CHOOSE key \in DOMAIN function : function[key] = value]

IsInjective(function) == \A one \in DOMAIN function : \A other \in DOMAIN function \ {one} : function[one] # function[other]
Injection(keys, values) == {function \in [keys -> values] : IsInjective(function)}
Surjection(keys, values) == {function \in [keys -> values] : values \subseteq Range(function)}
Bijection(keys, values) == {function \in Injection(keys, values) : values \subseteq Range(function)}
ExistsInjection(keys, values) == \E function \in [keys -> values] : IsInjective(function)
ExistsSurjection(keys, values) == \E function \in [keys -> values] : values \subseteq Range(function)
ExistsBijection(keys, values) == ExistsInjection(keys, values) /\ ExistsSurjection(keys, values)

LOCAL AsJava == INSTANCE SchedcheckOverrides
FoldFunctionOnSet(op(_, _), base, function, keys) == AsJava!Functions_FoldFunctionOnSet(op, base, function, keys)
FoldFunction(op(_, _), base, function) == AsJava!Functions_FoldFunction(op, base, function)
SumFunctionOnSet(function, keys) == FoldFunctionOnSet(LAMBDA value, total : value + total, 0, function, keys)
SumFunction(function) == SumFunctionOnSet(function, DOMAIN function)
=============================================================================

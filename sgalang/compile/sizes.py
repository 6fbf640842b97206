"""How large indexed names may be, and from what size they are arrays.

A size is counted in terms, as if every member, sum and function were written out.
"""

MOST_TERMS = 1_000_000  # that are in fact written out
MOST_IN_AN_INDEX = 10_000
MOST_MEMBERS = 100_000  # that each have a declaration

FEW_MEMBERS, FEW_TERMS = 100, 300  # a name or a sum as small as this is always written out
WORTH_ARRAYS = 3_000  # formulas that read each other are tried as arrays from this size on
AFFORDABLE = 50_000  # up to this, a formula is still written out if that could serve it better
MOST_STORED = 10_000  # members, past which a formula is worked out wherever it is read

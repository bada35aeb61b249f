"""How accurate and how honest a method is, on photos that it has not seen. Knows no database.

`splits` holds photos out, `runs` trains and scores, `outcomes` records what became of each photo,
and `scorecards` sums that up. `tables` and `report` present it.
"""

"""English words that carry grammar, and name nothing."""

FUNCTION_WORDS = frozenset(
    """a about after all also am an and any are as at be been before but by can did do does for from had has
    have he her him his how i if in into is it its may me more most my no nor not of off on one or other our
    out over per same she so some than that the their them then there these they this those to too two under
    up us via was we were what when which who why will with within without yes yet you""".split()
)

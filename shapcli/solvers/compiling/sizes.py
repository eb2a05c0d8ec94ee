"""How much a kernel works on at once."""

LANE_BITS = 3
#: Floats in a vector.
LANES = 1 << LANE_BITS
#: Two vectors of rows share each factor that is loaded.
STEP = 2 * LANES
#: Rows in the bits of an integer.
WORD = 64

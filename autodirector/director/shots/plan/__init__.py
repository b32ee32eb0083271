"""Written shot plans: their timing, their constraints, and the takes that satisfy them."""

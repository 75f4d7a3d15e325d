"""Q⁻¹ and D'Agostini's iteration on wide bins of true energy, and their comparison with the posterior."""

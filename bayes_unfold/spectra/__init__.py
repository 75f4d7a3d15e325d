"""Each class's flux against true energy, unfolded in mass and energy together."""

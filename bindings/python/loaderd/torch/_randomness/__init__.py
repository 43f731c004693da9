"""Seeds, and the generators that the user's code draws from."""

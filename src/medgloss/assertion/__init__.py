"""What a text says of each mention: that it is absent, doubtful, past, a relative's, or an allergen."""
